-- Runs every disruptive operation from every kind of callback. None may crash or leave the runtime inconsistent.
local albedo = require "albedo"
local get_root_cause = require("spec.support.scenario").get_root_cause
local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function

-- Each runs `fn` from one kind of callback, then returns 7 through the operation that the callback interrupted.
local CALLBACKS = {
  body = function(vm, fn)
    return vm.app:define("public class Host", { ["public int m()"] = function() return fn() or 7 end })():m()
  end,
  ["reflective body"] = function(vm, fn)
    local Host =
      vm.app:define("public class Host", { ["public Object m(Object)"] = function(_, x) return fn() or x end })
    return Host:get_method("m", "Object"):invoke(Host(), vm:array("int", { 7 }))[1]
  end,
  constructor = function(vm, fn)
    return vm.app:define("public class Host", { { "public int x", 7 }, ["public Host()"] = fn })().x
  end,
  ["vm:as"] = function(vm, fn) return vm:as(vm.app:define("class Host", {}), fn) or 7 end,
  initialiser = function(vm, fn)
    local Host =
      vm.app:define("public class Host", { static = fn, ["public static int m(int[])"] = function(a) return a[1] end })
    return Host.static.m(vm:array("int", { 7 }))
  end,
  ["find for a superclass"] = function(vm, fn)
    local loader = vm:loader {
      find = function(self) return fn() or self:define("public class Base", { { "public int x", 7 } }) end,
    }
    return loader:define("public class Host extends Base", { ["void m()"] = create_constant_function() })().x
  end,
  ["find for a parameter"] = function(vm, fn)
    local Late = vm:loader():define("public class Late", { { "public int x", 7 } })
    local loader = vm:loader { find = function() return fn() or Late end }
    local Host =
      loader:define("public class Host", { ["public static int m(Late)"] = function(late) return late.x end })
    return Host.static.m(Late())
  end,
  ["find for a lookup"] = function(vm, fn)
    local Late = vm:loader():define("public class Late", {})
    local loader = vm:loader { find = function() return fn() or Late end }
    local Host = loader:define("public class Host", { ["public static int m(Late)"] = create_constant_function(7) })
    return Host:get_declared_methods()[1]:invoke(nil, Late())
  end,
  ["security hook"] = function(vm, fn)
    local Host, pending =
      vm:loader():define("public class Host", { ["public static int m()"] = create_constant_function(7) }), { fn }
    vm:set { security = function() return (table.remove(pending) or create_constant_function())() or true end }
    return Host:get_declared_method("m"):invoke(nil)
  end,
  finalizer = function(_, fn) return support.call_in_finalizer(fn) or 7 end,
  ["finalizer inside a full collection"] = function(vm, fn)
    local results
    vm:array("Object", { setmetatable({}, { __gc = function() results = { pcall(fn) } end }) })
    vm:collect()
    return results[1] and 7 or error(results[2], 0)
  end,
}

for _, event in ipairs { "gc", "load", "unload", "inflate" } do
  CALLBACKS[event .. " handler"] = function(vm, fn)
    local unsubscribe
    vm:set { inflation_threshold = 0 }
    unsubscribe = vm:on(event, function() return unsubscribe(), fn() end)
    local result =
      vm:loader():define("public class Host", { ["public static int m()"] = create_constant_function(7) }).static.m()
    vm:collect()
    return result
  end
end

local DISRUPTIONS = {
  ["define and call"] = function(vm)
    vm:loader():define("public class Guest", { ["public Guest()"] = create_constant_function() })()
  end,
  ["redefine its host"] = function(vm)
    local Host = vm.app:find_loaded "Host" or vm.app:define("class Guest", {})
    Host:redefine {
      ["public int m()"] = create_constant_function(7),
      ["public int m(int[], int)"] = create_constant_function(8),
    }
  end,
  scavenge = function(vm) vm:scavenge() end,
  ["clear soft references and collect"] = function(vm)
    vm:advance(1e12)
    vm:collect()
    vm:collect()
  end,
  ["change options"] = function(vm)
    vm:set { method_cache = false, root_scan = "dictionary", dictionary_buckets = 3, gc_threads = 2 }
  end,
}

describe("re-entry", function()
  support.describe_each_tier(describe, function(options)
    for callback, run_callback in pairs(CALLBACKS) do
      describe("from a " .. callback, function()
        local vm, entered
        before_each(function()
          vm, entered = support.create_runtime(options), false
        end)
        after_each(function() assert.is_true(entered) end)

        local function run_in_callback(action)
          return run_callback(vm, function()
            entered = true
            action(vm)
          end)
        end

        for disruption, action in pairs(DISRUPTIONS) do
          it("may " .. disruption, function()
            assert.equal(7, run_in_callback(action))
            assert.is_true(vm:verify())
          end)
        end

        it("may close the runtime", function()
          local ok, result = pcall(run_in_callback, vm.close)
          assert.equal(ok and 7 or "IllegalStateException", ok and result or get_root_cause(result).kind)
          assert_raises("IllegalStateException", "closed", vm.stats, vm)
        end)

        it("may raise an error, which reaches the caller", function()
          local thrown = {}
          assert.equal(thrown, get_root_cause(select(2, pcall(run_in_callback, function() error(thrown) end))))
          assert.is_true(vm:verify())
          assert.equal("full", vm:collect().kind)
        end)

        it("either yields or raises an error that it cannot yield", function()
          local thread = coroutine.create(run_in_callback)
          local ok, result = coroutine.resume(thread, function() coroutine.yield() end)
          if callback:find "body" or callback == "constructor" or callback == "vm:as" then
            vm:collect()
            assert.same({ true, 7 }, { coroutine.resume(thread) })
          else
            assert.is_false(ok)
            assert.matches("yield", tostring(get_root_cause(result)))
          end
          assert.is_true(vm:verify())
        end)
      end)
    end
  end)
end)

for _, interrupter in ipairs { "finalizer", "hook" } do
  describe("a " .. interrupter .. ", at any point of any call,", function()
    for _, disruption in ipairs { "scavenge", "collect", "redefine", "reenter", "close" } do
      it("may " .. disruption .. " #nostress", function()
        local output, status =
          support.run_shell(("lua5.4 spec/robust/interrupted.lua %s %s"):format(interrupter, disruption))
        assert.equal(0, status, output)
      end)
    end
  end)
end

describe("a closed runtime", function()
  it("releases the Lua values that it held", function()
    local vm, values = support.create_runtime(), setmetatable({}, { __mode = "v" })
    local function populate_runtime()
      local captured = {}
      values[1], values[2] = captured, {}
      vm.app:define("class A", { ["Object m()"] = create_constant_function(captured) })
      return vm:array("Object", { values[2] })
    end
    support.set_lua_gc_mode "stopped"
    local array = populate_runtime()
    vm:close()
    collectgarbage()
    assert.same({}, values, tostring(array))
  end)

  it("is closed even if the handler of a pending event raises", function()
    local vm, thrown = support.create_runtime(), {}
    vm:on("gc", function() error(thrown) end)
    support.call_in_finalizer(function() vm:scavenge() end)
    assert.equal(thrown, select(2, pcall(vm.close, vm)))
    assert.matches("closed", tostring(vm))
  end)

  support.describe_each_tier(describe, function(options)
    it("rejects everything obtained from it, and still prints it", function()
      local vm = support.create_runtime(options)
      local A = vm.app:define("public class A", {
        "public int x",
        "public static int s",
        ["public int m()"] = create_constant_function(1),
        ["public static double c(double)"] = albedo.library("m").fabs,
      })
      local a, app, array, weak, static = A(), vm.app, vm:array("int", 1), vm:weak(A), A.static
      local method, field, value, c = A:get_method "m", A:get_field "x", a.m, static.c
      local bound, compiled, unsafe = method:bind(a), A:compile "x", albedo.unsafe.field(A, "int x")
      local operations = {
        function() return A() end,
        function() return A:get_method "m" end,
        function() return a.x end,
        function() a.x = 1 end,
        function() return a:m() end,
        function() return value(a) end,
        function() return c(1) end,
        function() return static.s end,
        function() return array[1] end,
        function() return #array end,
        function() return method:invoke(a) end,
        function() return field:get(a) end,
        function() return compiled(a) end,
        function() return unsafe(a) end,
        function() return weak:get() end,
        function() return app:load "A" end,
        function() return albedo.class_of(a) end,
        function() return vm:collect() end,
        bound,
      }
      for _, operation in ipairs(operations) do
        operation()
        operation()
      end
      vm:close()
      vm:close()
      for _, operation in ipairs(operations) do
        assert_raises("IllegalStateException", "closed", operation)
      end
      for _, printable in ipairs { vm, app, A, a, array, weak, static, method, field } do
        assert.matches("%S", tostring(printable))
      end
    end)

    it("fails a call that was suspended in it", function()
      local vm = support.create_runtime(options)
      local A =
        vm.app:define("public class A", { ["public A m()"] = function(self) return coroutine.yield() or self end })
      local resume = coroutine.wrap(function() return A():m():m() end)
      resume()
      vm:close()
      collectgarbage()
      assert_raises("IllegalStateException", "closed", resume)
    end)
  end)
end)
