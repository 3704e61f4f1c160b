local harness = require "spec.compiler.harness"
local support = require "spec.support"

-- In busted, globals are behind an `__index` function.
local coroutine, error, math, setmetatable = coroutine, error, math, setmetatable

-- Runs `action(self, index)` in a loop, under a helper, a constructor and a method, and fails at the last index.
local function define_nested_calls(vm, action)
  local function call_action(self, index)
    local result = action(self, index)
    return result
  end
  local Worker = vm.app:define("public class Worker", {
    "private int secret",
    "public byte small",
    "public int[] items",
    ["public Worker(int)"] = function(self, index) self.secret = call_action(self, index) or 0 end,
    ["public int get_secret()"] = function(self) return self.secret end,
  })
  return harness.define_body(vm, function()
    local total = 0
    for index = 1, 5 do
      total = total + Worker(index):get_secret()
    end
    return total
  end)
end

-- The part of a traceback that is below the scenario's caller.
local function format_traceback(err) return (debug.traceback(tostring(err), 2):gsub("\n[^\n]*xpcall.*", "")) end

describe("compiled code leaves unchanged", function()
  local failures = {
    ["Lua's own errors"] = function(self, index) return index == 5 and self.items[1] or 0 end,
    ["the names in messages"] = function(_, index) return index + (index < 5 and 1 or nil) end,
    ["a failed store"] = function(self, index) self.small = index * 30 end,
    ["a missing member"] = function(self, index) return index == 5 and self.missing or 0 end,
    ["error with a level"] = function(_, index) return index == 5 and error("failed", 3) or 0 end,
    ["a library's argument error"] = function(_, index) return #("x"):rep(index < 5 and index or {}) end,
    ["a tail call"] = function(_, index) return math.floor(index < 5 and index or false) end,
  }
  for name, action in pairs(failures) do
    it("the position and the traceback of " .. name, function()
      harness.assert_same_outcomes(function(vm)
        local run = define_nested_calls(vm, action)
        return function() return assert.is_string(select(2, xpcall(run, format_traceback))) end
      end)
    end)
  end

  it("the caller's class in an inlined method and after it", function()
    harness.assert_same_outcomes(function(vm)
      local function read_secret(target)
        return select(2, pcall(function() return target.secret end))
      end
      local vault = vm.app:define("public class Vault", {
        { "private int secret", 42 },
        ["public Object reveal()"] = function(self) return read_secret(self) end,
      })()
      return harness.define_body(vm, function() return { vault:reveal(), read_secret(vault).kind, vault.secret } end)
    end)
  end)

  it("access checks of one helper that two classes call", function()
    harness.assert_same_outcomes(function(vm)
      local function read_secret(target) return target.secret end
      local vault = vm.app:define("public class Vault", {
        { "private int secret", 42 },
        ["public int reveal()"] = function(self) return read_secret(self) end,
      })()
      return harness.define_body(vm, function() return vault:reveal() + read_secret(vault) end)
    end)
  end)

  it("yields from inlined and direct calls", function()
    harness.assert_same_outcomes(function(vm)
      local run = define_nested_calls(vm, function(_, index) return index % 2 == 0 and coroutine.yield(index) or 1 end)
      return function()
        local resume = coroutine.wrap(run)
        return resume(), resume(10), resume(20)
      end
    end)
  end)

  it("the locals that a debugger sees", function()
    harness.assert_same_outcomes(function(vm)
      return harness.define_body(vm, function()
        local unused, locals = 1.5, {} -- luacheck: ignore unused
        for index = 1, 3 do
          local square = index * index -- luacheck: ignore square
          for position = 1, index == 3 and 8 or 0 do
            local name, value = debug.getlocal(1, position)
            locals[position] = name .. "=" .. (type(value) == "table" and "" or value)
          end
        end
        return locals
      end)
    end)
  end)

  it("the events of a line and call hook", function()
    harness.assert_same_outcomes(function(vm)
      local run = define_nested_calls(vm, function(_, index) return index end)
      return function()
        local events = {}
        run()
        debug.sethook(function() end, "l") -- so that the interpreter has filled its own caches
        run()
        debug.sethook()
        debug.sethook(function(event, line) events[#events + 1] = line or event end, "lcr")
        run()
        debug.sethook()
        return table.concat(events, " ")
      end
    end)
  end)

  it("StackOverflowError, and recursion that is deep but finite #inplace #nosan", function()
    local vm = support.create_runtime { compile_threshold = 0 }
    local walker = vm.app:define("public class Walker", {
      ["public long descend(long)"] = function(self, depth) return depth == 0 and 0 or 1 + self:descend(depth - 1) end,
    })()
    local depth = 4000
    assert.equal(depth, walker:descend(depth))
    support.assert_raises("StackOverflowError", "nest too deeply", walker.descend, walker, -1)
    assert.equal(depth, walker:descend(depth))
  end)

  it("a tail call's constant use of the stack", function()
    local vm = support.create_runtime { compile_threshold = 0 }
    local function count_down(count)
      if count == 0 then return "done" end
      return count_down(count - 1)
    end
    assert.equal("done", harness.define_body(vm, function() return count_down(1000000) end)())
  end)

  it("an interrupt of a loop that never ends", function()
    local script = [[
      local terminal = require "albedo.terminal"
      terminal.catch_interrupts()
      local vm = require("albedo").new()
      local spin = vm.app:define("public class Spinner", {
        ["public static void spin(boolean)"] = function(forever) for _ = 1, 1000 do end while forever do end end,
      }).static.spin
      spin(false)
      local shell = io.popen "sleep 0.2; kill -INT $PPID"
      print(terminal.xpcall(spin, tostring, true))
      shell:close()]]
    local output =
      support.run_shell(("timeout 60 %s -e %s"):format(support.command_path, support.quote_shell_argument(script)))
    assert.matches("false%s+interrupted!", output)
  end)

  it("the effect of redefining an inlined method, between calls and inside a loop", function()
    harness.assert_same_outcomes(function(vm)
      local Base = vm.app:define("public class Base", { ["public int get()"] = support.create_constant_function(1) })
      local Derived = vm.app:define "public class Derived extends Base"
      local instance, version = Derived(), 1
      local run = harness.define_body(vm, function()
        local total = 0
        for index = 1, 6 do
          total = total + instance:get()
          if index == 3 and version % 5 == 0 then
            Base:redefine { ["public int get()"] = support.create_constant_function(version) }
          end
        end
        return total
      end)
      return function()
        version = version + 1
        if version == 9 then Derived:redefine { ["public int get()"] = function() return -version end } end
        return run()
      end
    end)
  end)

  it("the members of a subclass that is defined later", function()
    harness.assert_same_outcomes(function(vm)
      local Base = vm.app:define("public class Base", {
        { "public int size", 1 },
        "public Base[] parts",
        ["public int get_size()"] = function(self) return self.size + (self.parts and self.parts[1].size or 0) end,
      })
      local whole, run_count = Base(), 0
      whole.parts = vm:array(Base, { Base() })
      return function()
        run_count = run_count + 1
        if run_count == 8 then
          local Derived = vm.app:define("public class Derived extends Base", { { "public double size", 20 } })
          whole.parts = vm:array(Derived, { Derived() })
        end
        return whole:get_size(), whole.parts[1]:get_size()
      end
    end)
  end)

  it("the steps of vm:explain", function()
    harness.assert_same_outcomes(function(vm)
      local run = define_nested_calls(vm, function(_, index) return index end)
      return function()
        run()
        local details = tostring(vm:explain(run))
        return select(2, details:gsub("direct access", ""))
      end
    end)
  end)

  it("finalizers that run while a loop allocates Lua values", function()
    local vm = support.create_runtime { compile_threshold = 0 }
    local finalized_count = 0
    local metatable = { __gc = function() finalized_count = finalized_count + 1 end }
    local run = harness.define_body(vm, function()
      local kept = { "first" }
      for index = 1, 60000 do
        kept = { kept[1], index .. "", setmetatable({}, metatable) }
      end
      return kept[1] .. kept[2]
    end)
    -- How much Lua allocates before its next cycle depends on the size of the suite's heap.
    for _ = 1, 100 do
      assert.equal("first60000", run())
      if finalized_count > 0 then break end
    end
    assert.is_true(finalized_count > 0)
  end)
end)
