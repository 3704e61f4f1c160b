-- Compiled code changes nothing that a script can observe. Most specs run one scenario with and without the compiler.
local albedo = require "albedo"
local command = require "spec.command.support"
local support = require "spec.support"

local ITERATION_COUNT = support.stress and 300 or 1000 -- above the default compile_threshold

-- The scenario runs in a coroutine, so that its tracebacks have no frames of the caller.
local function run_scenario(scenario, options, compile_threshold)
  local settings, compile_count = { compile_threshold = compile_threshold }, 0
  for name, value in pairs(options or {}) do
    settings[name] = value
  end
  local vm = support.create_runtime(settings)
  vm:on("compile", function() compile_count = compile_count + 1 end)
  local thread = coroutine.create(scenario)
  local has_succeeded, result = coroutine.resume(thread, vm)
  if not has_succeeded then
    error(debug.traceback(thread, ("compile_threshold = %s: %s"):format(compile_threshold, result)), 0)
  end
  return result, compile_count
end

-- Returns the result of `scenario(vm)`, which must be the same with each compile_threshold, and compile something.
local function assert_invisible(scenario, options)
  local expected = run_scenario(scenario, options, false)
  for _, compile_threshold in ipairs { 0, 200 } do
    local actual, compile_count = run_scenario(scenario, options, compile_threshold)
    assert.same(expected, actual, "compile_threshold = " .. compile_threshold)
    assert(compile_count > 0, "nothing was compiled with compile_threshold = " .. compile_threshold)
  end
  return expected
end

-- A static method with a Lua body, as a function and as a Method.
local function define_function(loader, declaration, body)
  local class = loader:define("public class Main", { ["public static " .. declaration] = body })
  local method = class:get_declared_methods()[1]
  return class.static[method.name], method
end

local function warm_up(fn, ...)
  for _ = 1, ITERATION_COUNT do
    fn(...)
  end
end

local function describe_error(fn, ...)
  local has_succeeded, description = xpcall(fn, function(problem)
    if type(problem) ~= "table" then return { message = problem, traceback = debug.traceback() } end
    local kind, message, where = problem.kind, problem.message, problem.where
    return { kind = kind, message = message, where = where, traceback = debug.traceback(problem.traceback) }
  end, ...)
  assert(not has_succeeded, "expected an error")
  return description
end

-- `Main.sum(Counter, int count)` adds up `counter:step(i)` in a loop. `step` calls `on_step` once, near the end.
local function define_loop(vm, on_step)
  local loader = vm:loader()
  local Counter = loader:define("public class Counter", {
    "public long total",
    ["public long step(int)"] = function(self, index)
      local doubled = 2 * index
      if index == ITERATION_COUNT - 20 then on_step(self) end
      self.total = self.total + doubled
      return 1
    end,
  })
  local sum, method = define_function(loader, "long sum(Counter, int)", function(counter, count)
    local result = 0
    for index = 1, count do
      result = result + counter:step(index)
    end
    return result
  end)
  return function() return sum(Counter(), ITERATION_COUNT) end, Counter, method
end

describe("compiled code #inplace", function()
  describe("checks access", function()
    local function define_safe(loader, read)
      return loader:define("public class bank.Safe", {
        { "private long secret", 42 },
        "public final long id",
        ["public Safe(long)"] = function(self, id) self.id = id end,
        ["public long read()"] = function(self) return read(self) end,
        ["public void renumber(boolean)"] = function(self, must_write)
          if must_write then self.id = 2 end
        end,
        ["private long open()"] = function(self) return self.secret end,
      })
    end

    it("of one helper function for each class that calls it", function()
      local problem = assert_invisible(function(vm)
        local loader = vm:loader()
        local function read(safe)
          local total = 0
          for _ = 1, 3 do
            total = total + safe.secret + safe:open()
          end
          return total
        end
        local safe = define_safe(loader, read)(1)
        warm_up(safe.read, safe)
        local steal = define_function(
          loader,
          "long steal(bank.Safe, boolean)",
          function(target, is_direct) return is_direct and read(target) or target:read() end
        )
        warm_up(steal, safe, false)
        return describe_error(steal, safe, true)
      end)
      assert.equal("IllegalAccessError", problem.kind)
    end)

    it("of vm:compile_function for each caller", function()
      local results = assert_invisible(function(vm)
        local Safe = define_safe(vm:loader())
        local read = vm:compile_function(function(safe) return safe.secret end)
        warm_up(vm.as, vm, Safe, read, Safe(1))
        return { vm:as(Safe, read, Safe(1)), describe_error(read, Safe(1)) }
      end)
      assert.same({ 42, "IllegalAccessError" }, { results[1], results[2].kind })
    end)

    it("with the class of an inlined method after an exit from it", function()
      local total = assert_invisible(function(vm)
        local loader = vm:loader()
        local safe = define_safe(loader, function(self)
          return select(2, assert(pcall(function() return self.secret end)))
        end)(1)
        local read = define_function(loader, "long read(bank.Safe)", function(target) return target:read() + 1 end)
        warm_up(read, safe)
        return read(safe)
      end)
      assert.equal(43, total)
    end)

    it("of a Field whose accessible flag is cleared later", function()
      local problem = assert_invisible(function(vm)
        local loader = vm:loader()
        local Safe = define_safe(loader)
        local field = Safe:get_declared_field("secret"):set_accessible(true)
        local read = define_function(loader, "long read(bank.Safe)", function(safe) return field:get(safe) end)
        warm_up(read, Safe(1))
        field:set_accessible(false)
        return describe_error(read, Safe(1))
      end)
      assert.equal("IllegalAccessException", problem.kind)
    end)

    it("of a Method whose accessible flag is cleared later", function()
      local problem = assert_invisible(function(vm)
        local loader = vm:loader()
        local Safe = define_safe(loader)
        local method = Safe:get_declared_method("open"):set_accessible(true)
        local read = define_function(loader, "long read(bank.Safe)", function(safe) return method:invoke(safe) end)
        warm_up(read, Safe(1))
        method:set_accessible(false)
        return describe_error(read, Safe(1))
      end)
      assert.equal("IllegalAccessException", problem.kind)
    end)

    it("to a final field", function()
      local problem = assert_invisible(function(vm)
        local safe = define_safe(vm:loader())(1)
        warm_up(safe.renumber, safe, false)
        return describe_error(safe.renumber, safe, true)
      end)
      assert.matches("is final", problem.message)
    end)

    it("through the security hook at each lookup", function()
      local request_count = assert_invisible(function(vm)
        local loader, count = vm:loader(), 0
        local Safe = define_safe(loader)
        local read = define_function(
          vm:loader { parent = loader },
          "long read(bank.Safe)",
          function(safe) return Safe:get_declared_field("secret"):set_accessible(true):get(safe) end
        )
        warm_up(read, Safe(1))
        vm:set {
          security = function()
            count = count + 1
            return true
          end,
        }
        warm_up(read, Safe(1))
        return count
      end)
      assert.equal(2 * ITERATION_COUNT, request_count)
    end)
  end)

  describe("in the middle of a loop", function()
    it("raises an error with the positions and the traceback of the interpreter", function()
      local problem = assert_invisible(function(vm)
        return describe_error((define_loop(vm, function(counter) counter.total = 0.5 end)))
      end)
      assert.matches("in method 'step'", problem.traceback)
    end)

    it("names a module's function in a traceback", function()
      support.defer_cleanup(function() package.loaded.summation = nil end)
      local problem = assert_invisible(function(vm)
        local summation = {}
        package.loaded.summation = summation
        function summation.add_all(list, count)
          local total = 0
          for index = 1, count do
            total = total + list[index]
          end
          return total
        end
        local run = define_function(
          vm.app,
          "long run(int)",
          function(count) return 1 + summation.add_all({ 1 }, count) end
        )
        warm_up(run, 1)
        return describe_error(run, 2)
      end)
      assert.matches("in function 'summation.add_all'", problem.traceback)
    end)

    it("lets pcall catch an error, and runs again", function()
      local results = assert_invisible(function(vm)
        local must_fail = true
        local run = define_loop(vm, function() assert(not must_fail, "refused") end)
        local _, problem = pcall(run)
        must_fail = false
        return { problem, run() }
      end)
      assert.equal(ITERATION_COUNT, results[2])
    end)

    it("yields through inlined frames while another coroutine runs the same code", function()
      local results = assert_invisible(function(vm)
        local run = define_loop(vm, function(counter) counter.total = coroutine.yield(counter.total) end)
        local first, second = coroutine.create(run), coroutine.wrap(run)
        local _, total = coroutine.resume(first)
        second()
        vm:collect()
        return { select(2, coroutine.resume(first, 1)), second(2), total, debug.traceback(first) }
      end)
      assert.same({ ITERATION_COUNT, ITERATION_COUNT }, { results[1], results[2] })
    end)

    it("runs the new body after redefine", function()
      local total = assert_invisible(function(vm)
        return define_loop(vm, function(counter)
          albedo.class_of(counter):redefine { ["public long step(int)"] = function() return 100 end }
        end)()
      end)
      assert.equal(ITERATION_COUNT - 20 + 20 * 100, total)
    end)

    for name, change in pairs {
      ["a new subclass"] = function(loader, _, override)
        return loader:define("public class Leaf extends Middle", override)()
      end,
      ["a method that redefine adds to a superclass"] = function(loader, receiver, override)
        loader:load("Middle"):redefine(override)
        return receiver
      end,
    } do
      it("dispatches to " .. name, function()
        local total = assert_invisible(function(vm)
          local loader, override = vm:loader(), { ["public int get()"] = function() return 100 end }
          loader:define("public class Root", { ["public int get()"] = function() return 1 end })
          loader:define("public class Middle extends Root", {})
          return define_function(loader, "long sum(Root)", function(receiver)
            local result = 0
            for index = 1, ITERATION_COUNT do
              result = result + receiver:get()
              if index == ITERATION_COUNT - 20 then receiver = change(loader, receiver, override) end
            end
            return result
          end)(loader:define("public class Bottom extends Middle", {})())
        end)
        assert.equal(ITERATION_COUNT - 20 + 20 * 100, total)
      end)
    end

    it("selects an overload that redefine adds", function()
      local result = assert_invisible(function(vm)
        local loader = vm:loader()
        local Root = loader:define("public class Root", { ["public int get(double)"] = function() return 1 end })
        local receiver = loader:define("public class Leaf extends Root", {})()
        local get = define_function(loader, "int get(Leaf)", function(leaf) return leaf:get(7) end)
        warm_up(get, receiver)
        Root:redefine { ["public int get(long)"] = function() return 2 end }
        return get(receiver)
      end)
      assert.equal(2, result)
    end)

    it("finishes the call if a callee closes the runtime", function()
      local results = assert_invisible(function(vm)
        local run = define_loop(vm, function() vm:close() end)
        return { run(), describe_error(run) }
      end)
      assert.same({ ITERATION_COUNT, "IllegalStateException" }, { results[1], results[2].kind })
    end)

    it("survives a change of the compiler's options", function()
      for _, options in ipairs { { compile_threshold = false }, { inlining = false }, { stress = true } } do
        assert.equal(
          ITERATION_COUNT,
          assert_invisible(function(vm)
            return define_loop(vm, function() vm:set(options) end)()
          end)
        )
      end
    end)

    it("shows the locals of each frame to debug.getlocal, and sees debug.setlocal", function()
      local results = assert_invisible(function(vm)
        local locals = {}
        local total = define_loop(vm, function()
          for level = 2, 4 do
            local index, name, value = 1, debug.getlocal(level, 1)
            while name do
              if not name:find "temporary" then
                locals[#locals + 1] = { name, type(value) == "userdata" and albedo.class_of(value).name or value }
              end
              if name == "result" then debug.setlocal(level, index, 0) end
              index = index + 1
              name, value = debug.getlocal(level, index)
            end
          end
        end)()
        return { total, locals }
      end)
      assert.same({ 21, { "doubled", 2 * (ITERATION_COUNT - 20) } }, { results[1], results[2][3] })
    end)

    -- A frame that has a loop may run a copy of its closure, so `func` and `nups` are not compared.
    it("shows each frame's source, lines and name to debug.getinfo", function()
      assert_invisible(function(vm)
        local frames = {}
        define_loop(vm, function()
          for level = 2, 5 do
            frames[level] = debug.getinfo(level, "lnStL")
          end
        end)()
        return frames
      end)
    end)

    -- A call hook also sees one call of a loop stub in each frame that is running. It has no source.
    for _, mask in ipairs { "l", "cr" } do
      it(("reports the events of Lua source to a hook with the mask %q that a callee sets"):format(mask), function()
        local events = assert_invisible(function(vm)
          local list = {}
          local function record_event(event, line)
            local first_line = debug.getinfo(2, "S").linedefined
            if line or first_line > 0 or event == "line" then list[#list + 1] = event .. (line or first_line) end
          end
          define_loop(vm, function() debug.sethook(record_event, mask) end)()
          debug.sethook()
          return table.concat(list, " ")
        end)
        assert.is_true(#events > 200)
      end)
    end

    it("counts the interpreter's instructions for a count hook that is set before the call", function()
      assert_invisible(function(vm)
        local run, count = define_loop(vm, function() end), 0
        run()
        debug.sethook(function() count = count + 1 end, "", 10)
        run()
        debug.sethook()
        return count
      end)
    end)
  end)

  describe("sees a change of", function()
    it("an upvalue, by assignment, debug.setupvalue and debug.upvaluejoin", function()
      local results = assert_invisible(function(vm)
        local factor, other_factor, list = 1, 4, {}
        local function body(count)
          local total = 0
          for _ = 1, count do
            total = total + factor
          end
          return total
        end
        local run = define_function(vm:loader(), "Number run(int)", body)
        for i, change in ipairs {
          function() factor = 2 end,
          function() debug.setupvalue(body, 1, 0.5) end,
          function()
            debug.upvaluejoin(body, 1, function() return other_factor end, 1)
          end,
        } do
          warm_up(run, 10)
          change()
          list[i] = run(10)
        end
        return list
      end)
      assert.same({ 20, 5, 40 }, results)
    end)

    it("a global, a library table and the metatable of strings", function()
      local results = assert_invisible(function(vm)
        local globals, list = { math = { abs = math.abs }, offset = 1 }, {}
        local body =
          load("return function(text) return math.abs(-2) + offset + text:len() end", "=body", "t", globals)()
        local run = define_function(vm:loader(), "long run(String)", body)
        local string_metatable = getmetatable ""
        for i, change in ipairs {
          function() globals.offset = 10 end,
          function() globals.math.abs = math.floor end,
          function() globals.math = { abs = support.create_constant_function(100) } end,
          function() setmetatable(globals, { __index = { offset = 20 } }).offset = nil end,
          function()
            string_metatable.__index = setmetatable({ len = support.create_constant_function(7) }, { __index = string })
          end,
        } do
          warm_up(run, "abc")
          change()
          list[i] = run "abc"
        end
        string_metatable.__index = string
        return list
      end)
      assert.same({ 15, 11, 113, 123, 127 }, results)
    end)
  end)

  describe("leaves memory management as it is:", function()
    it("a loader unloads, although compiled code of another loader has inlined its method", function()
      local results = assert_invisible(function(vm)
        vm.app:define("public interface Task", { "int run()" })
        local call = define_function(vm.app, "int call(Task)", function(task) return task:run() end)
        local function use_plugin(result)
          local loader, Plugin = vm:loader(), nil
          Plugin = loader:define("public class Plugin implements Task", {
            ["public int run()"] = function()
              for _ = 1, 2 do
                Plugin()
              end
              return result
            end,
          })
          warm_up(call, Plugin())
          return vm:weak(loader), call(Plugin())
        end
        local list = {}
        for i = 1, 3 do
          local reference, result = use_plugin(i)
          vm:collect()
          list[i] = reference:get() == nil and result
        end
        return list
      end)
      assert.same({ 1, 2, 3 }, results)
    end)

    it("a value that was a constant of compiled code is finalized", function()
      assert.is_true(assert_invisible(function(vm)
        local is_finalized = false
        local settings = setmetatable({ factor = 2 }, { __gc = function() is_finalized = true end })
        warm_up((define_function(vm.app, "int run()", function() return settings.factor end)))
        settings = nil
        collectgarbage()
        return is_finalized
      end))
    end)

    it("a local that is not read again keeps its object", function()
      assert.is_true(assert_invisible(function(vm)
        local Item = vm.app:define("public class Item", {})
        local function is_kept(reference) return vm:collect() and reference:get() ~= nil end
        return define_function(vm.app, "boolean run()", function()
          local item = Item()
          local reference = vm:weak(item)
          for _ = 1, ITERATION_COUNT do
            Item()
          end
          return (is_kept(reference))
        end)()
      end))
    end)

    it("vm:why finds the same path through an upvalue of a body", function()
      local path = assert_invisible(function(vm)
        local captured = vm.app:define("public class Item", {})()
        local reference = vm:weak(captured)
        local function create_body(item)
          return function()
            for _ = 1, ITERATION_COUNT do
              assert(item)
            end
          end
        end
        define_function(vm.app, "void run()", create_body(captured))()
        captured = nil -- luacheck: no unused
        return (tostring(vm:why(reference)):gsub("0x%x+", ""))
      end)
      assert.matches("item", path)
    end)

    it("finalizers run during a loop that allocates only tables, and may collect and redefine", function()
      assert.is_true(assert_invisible(function(vm)
        local loader, finalizer_count = vm:loader(), 0
        local Source =
          loader:define("public class Source", { ["public boolean is_done()"] = function() return false end })
        local metatable = {}
        function metatable.__gc()
          finalizer_count = finalizer_count + 1
          vm:collect()
          if finalizer_count < 3 then return setmetatable({}, metatable) end
          Source:redefine { ["public boolean is_done()"] = function() return true end }
        end
        return define_function(loader, "boolean run(Source)", function(source)
          for index = 1, 1e8 do
            if index == ITERATION_COUNT then setmetatable({}, metatable) end
            local _ = { index, index, index, index, index, index, index, index }
            if source:is_done() then return true end
          end
          return false
        end)(Source())
      end))
    end)

    it("a gc handler gets each collection of a loop that allocates", function()
      assert.is_true(assert_invisible(function(vm)
        local Node, event_count = vm.app:define("public class Node", { "public Node next", "public long value" }), 0
        local run = define_function(vm.app, "void run(Node)", function(head)
          for _ = 1, 10 * ITERATION_COUNT do
            head.next = Node()
          end
        end)
        run(Node())
        local first_count = vm:stats().young_collections
        vm:on("gc", function() event_count = event_count + 1 end)
        run(Node())
        return event_count > 0 and event_count == vm:stats().young_collections - first_count
      end, { young = "64k", stress = false }))
    end)

    it("a full heap is an OutOfMemoryError at the same line, after which the runtime is usable", function()
      local problem = assert_invisible(function(vm)
        local Node = vm.app:define("public class Node", { "public Node next", "public long value" })
        local fill = define_function(vm.app, "void fill(long)", function(count)
          local head
          for _ = 1, count do
            local node = Node()
            node.next, head = head, node
          end
        end)
        local description = describe_error(fill, 1 << 40)
        fill(1000)
        return { description.kind, description.where, vm:verify() }
      end, { heap = "2m", stress = false })
      assert.equal("OutOfMemoryError", problem[1])
    end)

    it("code counts as metadata until its loader unloads", function()
      local vm = support.create_runtime { compile_threshold = false }
      local function measure_growth()
        local run, _, method = define_loop(vm, function() end)
        vm:set { compile_threshold = false }
        run()
        local before = vm:stats()
        vm:set { compile_threshold = 0 }
        run()
        local code_bytes, after = vm:get_compilation(method).code_bytes, vm:stats()
        assert.is_true(code_bytes > 0 and after.metadata_bytes - before.metadata_bytes >= code_bytes)
        assert.is_true(after.code_bytes - before.code_bytes >= code_bytes)
      end
      local totals = {}
      for i = 1, 4 do
        measure_growth()
        vm:collect()
        vm:collect()
        totals[i] = { vm:stats().metadata_bytes, vm:stats().code_bytes }
      end
      assert.same(totals[2], totals[4])
    end)
  end)

  describe("overflows the stack", function()
    it("of recursive methods with a StackOverflowError, past 5,000 calls", function()
      local results = assert_invisible(function(vm)
        local recurse
        recurse = define_function(
          vm.app,
          "long recurse(long)",
          function(depth) return depth == 0 and 0 or 1 + recurse(depth - 1) end
        )
        return { recurse(5000), select(2, pcall(recurse, -1)).kind, recurse(5000) }
      end)
      assert.same({ 5000, "StackOverflowError", 5000 }, results)
    end)

    it("of a recursive helper function with Lua's error, and never in tail calls", function()
      local results = assert_invisible(function(vm)
        local function recurse(depth) return depth == 0 and 0 or 1 + recurse(depth - 1) end
        local function count_down(depth)
          if depth == 0 then return 0 end
          return count_down(depth - 1)
        end
        local run = define_function(
          vm.app,
          "long run(long, long)",
          function(depth, tail_call_count) return recurse(depth) + count_down(tail_call_count) end
        )
        warm_up(run, 3, 3)
        return { run(100000, 1100000), select(2, pcall(run, -1, 0)) }
      end)
      assert.equal(100000, results[1])
      assert.matches("stack overflow", results[2])
    end)
  end)

  describe("leaves reflection's bookkeeping as it is:", function()
    local function define_invoker(vm)
      local loader = vm:loader()
      local Target = loader:define("public class Target", {
        ["public static int twice(int)"] = function(number) return 2 * number end,
        ["public static int abs(int)"] = albedo.library().abs,
      })
      local twice, abs = Target:get_method("twice", "int"), Target:get_method("abs", "int")
      local run = define_function(loader, "void run(int)", function(count)
        for index = 1, count do
          twice:invoke(nil, abs:invoke(nil, index))
        end
      end)
      return run, twice, abs
    end

    it("vm:explain reports each step of a hot body", function()
      local steps = assert_invisible(function(vm)
        local run = define_invoker(vm)
        warm_up(run, 2)
        return tostring((vm:explain(run, 2)))
      end)
      assert.matches("twice", steps)
    end)

    for _, inflation_threshold in ipairs { 0, 15, 600, false } do
      it(("accessors count calls and inflate with inflation_threshold = %s"):format(inflation_threshold), function()
        assert_invisible(function(vm)
          local run, twice, abs = define_invoker(vm)
          local history = {}
          for i, count in ipairs { 1, 14, 1, 584, 1, 100 } do
            run(count)
            local first, second = twice:accessor(), abs:accessor()
            history[i] = { first.tier, first.calls, second.tier, second.calls, vm:stats().loaders }
          end
          return history
        end, { inflation_threshold = inflation_threshold, stress = false })
      end)
    end
  end)

  describe("runs a callback of a library function once:", function()
    for name, operation in pairs {
      tostring = function(item) return tostring(item) end,
      ["string.format"] = function(item) return ("%s%s"):format(item, item) end,
      ["string.gsub with a method"] = function(item, _, bump) return (("abc"):gsub(".", bump)) .. item.count end,
      ["string.gsub with a table"] = function(item, proxy) return (("abc"):gsub(".", proxy)) .. item.count end,
      ["string.gsub that fails"] = function(item, _, bump)
        return select(2, pcall(string.gsub, "ab\0", ".", bump)) .. item.count
      end,
      ["table.concat"] = function(item, proxy) return table.concat(proxy, "", 1, 2) .. item.count end,
      ["table.unpack"] = function(item, proxy) return table.unpack(proxy, 1, 2) .. item.count end,
      ["a concatenation"] = function(item, proxy) return item.count .. proxy .. "x" .. item.count end,
    } do
      it(name, function()
        assert_invisible(function(vm)
          local Item = vm.app:define("public class Item", {
            "public int count",
            ["public String toString()"] = function(self)
              self.count = self.count + 1
              return "item " .. self.count
            end,
            ["public Object bump(Object)"] = function(self, key)
              self.count = self.count + 1
              return key == "\0" or self.count
            end,
            ["public Object bump(Object, Object)"] = function(self, _, key) return self:bump(key) end,
          })
          local item, results = Item(), {}
          local bump = Item:get_method("bump", "Object"):bind(item)
          local metamethod = Item:get_method("bump", "Object", "Object"):bind(item)
          local proxy = setmetatable({}, { __index = metamethod, __concat = metamethod, __len = metamethod })
          define_function(vm.app, "void run(Item)", function(receiver)
            for index = 1, ITERATION_COUNT do
              results[index] = receiver.count .. operation(receiver, proxy, bump) .. receiver.count
            end
          end)(item)
          return table.concat(results)
        end)
      end)
    end
  end)

  describe("allocates and collects", function()
    local function define_allocator(vm)
      local Node = vm.app:define("public class Node", { "public Node next", "public long value" })
      return (
        define_function(vm.app, "long sum_list(int)", function(count)
          local head, total = nil, 0
          for index = 1, count do
            local node = Node()
            node.next, node.value, head = head, index, node
          end
          while head do
            total, head = total + head.value, head.next
          end
          return total
        end)
      )
    end

    for name, call_within in pairs {
      ["a finalizer"] = function(_, fn) support.call_in_finalizer(fn) end,
      ["a class initializer"] = function(vm, fn) vm.app:define("public class Lazy", { static = fn })() end,
      ["a loader's find"] = function(vm, fn)
        local loader = vm:loader { find = fn }
        pcall(loader.load, loader, "Absent")
      end,
      ["a gc handler"] = function(vm, fn)
        local unsubscribe
        unsubscribe = vm:on("gc", function()
          unsubscribe()
          fn()
        end)
        vm:scavenge()
      end,
      ["a callback of C that has pinned an array"] = function(vm, fn)
        local _, method = define_function(vm:loader(), "int compare(pointer, pointer)", function(left, right)
          fn()
          return albedo.peek(left, "int") - albedo.peek(right, "int")
        end)
        local callback <close> = method:pointer()
        local numbers = vm:array("int", { 2, 1 })
        vm:import(albedo.library "c", "void qsort(int[], size_t, size_t, pointer)")(numbers, 2, 4, callback)
        assert.equal(1, numbers[1])
      end,
    } do
      it("inside " .. name, function()
        local total = assert_invisible(function(vm)
          local sum_list, result = define_allocator(vm), nil
          sum_list(ITERATION_COUNT)
          call_within(vm, function() result = sum_list(6000) end)
          return vm:verify() and result
        end, { young = "64k", gc_threads = 2, stress = false })
        assert.equal(3000 * 6001, total)
      end)
    end
  end)

  it("keeps the objects of two runtimes apart in one body", function()
    assert_invisible(function(vm)
      local other_vm, results = support.create_runtime { compile_threshold = vm:options().compile_threshold }, {}
      local function sum_values(item)
        local total = 0
        for _ = 1, ITERATION_COUNT do
          total = total + item.value
        end
        return total
      end
      local item = vm.app:define("public class Item", { { "public long value", 1 } })()
      local other_item =
        other_vm.app:define("public class Item", { "public long padding", { "public int value", 2 } })()
      local run = define_function(vm.app, "long run(Object)", sum_values)
      local run_other = define_function(other_vm.app, "long run(Object)", sum_values)
      for _ = 1, 3 do
        results[#results + 1] = { run(item), run(other_item), run_other(item), run_other(other_item) }
      end
      other_vm:close()
      return { results, describe_error(run, other_item) }
    end)
  end)

  it("lets a function of vm:compile_function outlive its runtime", function()
    local results = assert_invisible(function(vm)
      local item = vm.app:define("public class Item", { { "public long value", 1 } })()
      local sum_values = vm:compile_function(function(source, must_close)
        local total = 0
        for index = 1, ITERATION_COUNT do
          total = total + source.value
          if must_close and index == ITERATION_COUNT - 20 then vm:close() end
        end
        return total
      end)
      return { sum_values(item), describe_error(sum_values, item, true).kind, sum_values { value = 2 } }
    end)
    assert.same({ ITERATION_COUNT, "IllegalStateException", 2 * ITERATION_COUNT }, results)
  end)

  it("does not use a class whose initializer has failed after running it", function()
    local problem = assert_invisible(function(vm)
      local Broken
      local run = define_function(vm.app, "long run()", function() return Broken.static.get() + Broken().value end)
      Broken = vm.app:define("public class Broken", {
        "public long value",
        ["public static long get()"] = function() return 1 end,
        static = function()
          warm_up(run)
          error "failed"
        end,
      })
      assert.is_false(pcall(run))
      return describe_error(run)
    end)
    assert.equal("NoClassDefFoundError", problem.kind)
  end)

  it("gives an object that did not escape one identity", function()
    assert.is_true(assert_invisible(function(vm)
      local Item = vm.app:define("public class Item", { "public Item next" })
      return define_function(vm.app, "boolean run()", function()
        for index = 1, ITERATION_COUNT do
          local first, second = Item(), Item()
          first.next, second.next = second, first
          if index == ITERATION_COUNT then
            local hash = first:hashCode()
            vm:collect()
            return rawequal(first.next.next, first) and second.next:hashCode() == hash
          end
        end
      end)()
    end))
  end)

  it("keeps the caller's errno, and the sign of a NaN", function()
    assert_invisible(function(vm)
      local fail_with = vm:import(albedo.library(support.get_fixture_path "native"), "int fail_with(int)")
      local run = define_function(vm.app, "String run(double)", function(zero)
        fail_with(7)
        local nan = zero / zero
        local texts = { nan, -nan, 0 / 0, -(0 / 0), nan * 1, nan * -1, 0 - nan, math.abs(nan), math.log(zero - 1) }
        return table.concat(texts, " ") .. albedo.errno()
      end)
      warm_up(run, 0)
      return run(0)
    end)
  end)

  it("runs a generic for with an empty body", function()
    assert.equal(
      4 * ITERATION_COUNT,
      assert_invisible(function(vm)
        local call_count = 0
        local function iterate(...)
          call_count = call_count + 1
          return next(...)
        end
        warm_up((define_function(vm.app, "void run()", function()
          for _ in iterate, { 1, 2, 3 } do
          end
        end)))
        return call_count
      end)
    )
  end)

  it("initializes a class at its first use, not when its user is compiled", function()
    local order = assert_invisible(function(vm)
      local loader, list = vm:loader(), {}
      local Lazy = loader:define(
        "public class Lazy",
        { "public static int value", static = function() list[#list + 1] = "initialized" end }
      )
      local run = define_function(
        loader,
        "int run(boolean)",
        function(is_used) return is_used and Lazy.static.value or 0 end
      )
      warm_up(run, false)
      list[#list + 1] = "hot"
      run(true)
      return list
    end)
    assert.same({ "hot", "initialized" }, order)
  end)

  it("is never writable and executable at once", function()
    local function count_mappings() return select(2, support.read_file("/proc/self/maps"):gsub(" rwx", "")) end
    local expected_count = count_mappings()
    assert.equal(
      expected_count,
      assert_invisible(function(vm)
        local count
        define_loop(vm, function() count = count_mappings() end)()
        return count
      end)
    )
  end)

  describe("is not needed", function()
    local SCRIPT = [[
      local albedo = require "albedo"
      local vm <close> = albedo.new { compile_threshold = 0 }
      local refuse = arg[1] and vm:import(albedo.library(arg[1]), "boolean refuse_by_prctl()")
      if refuse and not refuse() then return print "unsupported" end
      local Main = vm.app:define("public class Main", {
        ["public static long sum(int)"] = function(count)
          local total = 0
          for index = 1, count do total = total + index end
          return total
        end,
      })
      local total, compilation = Main.static.sum(1000), vm:get_compilation(Main:get_method("sum", "int"))
      print(total, compilation.state, compilation.reason)
    ]]

    local function run_script(environment, argument)
      local script = support.quote_shell_argument(support.create_temp_directory { ["sum.lua"] = SCRIPT } .. "/sum.lua")
      return (
        support.run_shell(
          table.concat({ environment, support.quote_shell_argument(support.command_path), script, argument }, " ")
        )
      )
    end

    it("where executable memory is refused", function()
      local output = run_script("", support.quote_shell_argument(support.get_fixture_path "native_sandbox"))
      if output == "unsupported\n" then return pending "this kernel cannot refuse executable memory" end
      assert.matches("^500500\tinterpreted\t.*refuses executable memory", output)
    end)

    it(
      "on Lua's public API",
      function() assert.matches("^500500\tinterpreted\t.*in%-place access", run_script "ALBEDO_PUBLIC_API=1") end
    )
  end)

  it("stops at Ctrl-C", function()
    local terminal = command.open_terminal(support.create_temp_directory())
    terminal:enter_line "vm:set { compile_threshold = 0 }"
    for i, loop in ipairs {
      "while true do end",
      "local sum = 0 for i = 1, math.huge do sum = sum + i end",
      "::again:: goto again",
      "for _ = 1, 9 do fork(99) end",
      "for _ = 1, 9 do recur() end",
    } do
      terminal:enter_line "function fork(n) return n > 0 and fork(n - 1) + fork(n - 1) or 1 end"
      terminal:enter_line "function recur() return recur() end"
      terminal:enter_line(("spin = vm:compile_function(function() print 'spinning' %s end)"):format(loop))
      terminal:enter_line(i % 2 == 0 and "coroutine.wrap(spin)()" or "spin()", "\nspinning$")
      terminal:press_keys "C-c"
      terminal:wait_for_screen "interrupted!.*\nalbedo>$"
      terminal:enter_line("vm:get_compilation(spin).compile_count > 1", "\ntrue\nalbedo>$")
    end
  end)
end)
