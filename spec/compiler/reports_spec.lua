local reflection = require "spec.compiler.reflection_support"
local support = require "spec.support"

local get_time = os.time -- no intrinsic, so a call exits

describe("the compiler's reports #inplace", function()
  local vm, Counter
  before_each(function()
    vm = reflection.create_runtime()
    Counter = vm:loader():define("public class Counter", {
      "public long total",
      ["public void add(int)"] = function(self, amount) self.total = self.total + amount end,
      ["public void add_twice(int)"] = function(self, amount)
        self:add(amount)
        if amount % 10 == 0 then get_time() end
        self:add(amount)
      end,
    })
  end)

  local function run_counter()
    local counter = Counter()
    for amount = 1, 100 do
      counter:add_twice(amount)
    end
  end

  it(
    "are empty before anything is hot",
    function() assert.equal("0 compiled, 0 interpreted, 0 bytes of code, 0 exits", tostring(vm:list_compilations())) end
  )

  it("list each entry point with its call sites, and the lines that exit", function()
    run_counter()
    local report, rows = vm:list_compilations(), {}
    for _, row in ipairs(report) do
      rows[row.name] = row
    end
    local row = rows["Counter#add_twice(int):void"]
    local compilation = vm:get_compilation(Counter:get_method("add_twice", "int"))
    assert.same({ "compiled", "body" }, { row.state, row.entry })
    assert.same(
      { compilation.code_bytes, compilation.exit_count, compilation.call_sites },
      { row.code_bytes, row.exit_count, row.call_sites }
    )
    assert.same({ 8, row.call_sites[1].line + 1 }, { report.exits[1].count, report.exits[1].line })
    assert.matches("@ line %d+  add +inlined\n.*reports_spec.lua:%d+ +8  a call of a function", tostring(report))
    assert.matches("^name,entry,state,", report:csv())
    assert.matches('"call_sites":', report:json())
  end)

  it("name a loop after its method", function()
    Counter:redefine {
      ["public void add(int)"] = function(self, amount)
        for _ = 1, amount do
          self.total = self.total + 1
        end
      end,
    }
    Counter():add(1000)
    local row = vm:list_compilations()[1]
    assert.equal("loop", row.entry)
    assert.matches("^Counter#add%(int%):void at line %d+$", row.name)
  end)

  it("keep no loader alive, and omit what has been unloaded", function()
    run_counter()
    local report, weak_class = vm:list_compilations(), vm:weak(Counter)
    Counter = nil
    vm:collect()
    assert.same({ true, 0 }, { #report > 0, #vm:list_compilations() })
    assert.is_nil(weak_class:get())
  end)

  it("say why a function is interpreted", function()
    local add = Counter:get_method("add", "int")
    assert.matches("compile_threshold", vm:get_compilation(add).reason)
    assert.equal("it is not a Lua function", vm:get_compilation(print).reason)
    local loop = reflection.compile_loop(vm, function() return get_time() end)
    loop(5000)
    assert.matches("^it exits too often: a call", vm:get_compilation(loop).reason)
    assert.matches("interpreted .* it exits too often", tostring(vm:list_compilations()))
    vm:set { compile_threshold = false }
    assert.equal("compile_threshold is false", vm:get_compilation(add).reason)
  end)

  it("are also events", function()
    local events = {}
    for _, kind in ipairs { "compile", "deoptimize" } do
      vm:on(kind, function(event)
        if event.name == "Counter#add(int):void" then
          events[#events + 1] = { kind, event.code_bytes > 0, event.reason }
        end
      end)
    end
    run_counter()
    Counter:redefine { ["public void add(int)"] = function() end }
    assert.same({ { "compile", true }, { "deoptimize", true, "a class was redefined" } }, events)
  end)

  it("include a dump of the IR", function()
    local script = "vm:compile_function(function() for _ = 1, 1000 do end end)()"
    local command = support.quote_shell_argument(support.command_path) .. " -e " .. support.quote_shell_argument(script)
    assert.matches("GUARD", support.run_shell("ALBEDO_DUMP_IR=1 " .. command):upper())
  end)

  it("refuse other arguments", function()
    support.assert_raises(
      "IllegalArgumentException",
      "a method, a constructor or a function",
      vm.get_compilation,
      vm,
      1
    )
    support.assert_raises("IllegalArgumentException", "too many arguments", vm.list_compilations, vm, 1)
  end)
end)

describe("vm:bench #inplace", function()
  local vm, Point
  before_each(function()
    vm = reflection.create_runtime()
    Point = vm:loader():define("public class Point", { "public int x", "public int y" })
  end)

  it("compiles each case, and keeps its result", function()
    local result = vm:bench {
      { "temporary", function() return Point().x end },
      { "result", function() return Point() end },
      seconds = 0.05,
    }
    assert.same({ true, 0, true, 16 }, { result[1].compiled, result[1].bytes, result[2].compiled, result[2].bytes })
  end)

  it("interprets the cases with compiled = false", function()
    local row = vm:bench({ { "temporary", function() return Point().x end }, seconds = 0.01, compiled = false })[1]
    assert.same({ false, 16, 0 }, { row.compiled, row.heap_bytes, #vm:list_compilations() })
    support.assert_raises(
      "IllegalArgumentException",
      "compiled must be",
      vm.bench,
      vm,
      { { "a", error }, compiled = 1 }
    )
  end)

  it("interprets a case that only exits, and says why", function()
    local result = vm:bench { { "time", function() return get_time() end }, seconds = 0.2, repeats = 2 }
    assert.same({ false, 0 }, { result[1].compiled, result[1].bytes })
    assert.matches("exits too often", tostring(result))
  end)
end)
