local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function

describe("a reflective call", function()
  support.describe_each_tier(describe, function(options)
    local vm, A
    local thrown = {}
    before_each(function()
      vm = support.create_runtime(options)
      A = vm.app:define("public class a.A", {
        "public int x",
        { "public final int fixed", 1 },
        ["public static final int CONSTANT"] = 1,
        ["public A()"] = create_constant_function(),
        ["public A(int)"] = function() error(thrown) end,
        ["public int add(int)"] = function(self, n) return self.x + n end,
        ["private void secret(int)"] = create_constant_function(),
        ["public static int same(int)"] = function(n) return n end,
        ["public static void run(Object)"] = function(fn) fn() end,
      })
    end)

    it("ignores the receiver of a static member", function()
      for _, receiver in ipairs { false, 1, "text", {}, A() } do
        assert.equal(2, A:get_method("same", "int"):invoke(receiver, 2))
        assert.equal(1, A:get_field("CONSTANT"):get(receiver))
      end
    end)

    it("checks for null, then access, then the receiver's class, then the arguments", function()
      local secret, unrelated_object = A:get_declared_method("secret", "int"), vm.app:load "Object"()
      assert_raises("NullPointerException", "secret", secret.invoke, secret, nil, "text")
      assert_raises("IllegalAccessException", "secret", secret.invoke, secret, unrelated_object, "text")
      secret:set_accessible(true)
      assert_raises("IllegalArgumentException", "Object", secret.invoke, secret, unrelated_object, "text")
      assert_raises("IllegalArgumentException", "[Ss]tring", secret.invoke, secret, A(), "text")
      assert_raises("IllegalArgumentException", "secret", secret.invoke, secret, A())
    end)

    it("checks a field's receiver", function()
      local x = A:get_field "x"
      assert_raises("NullPointerException", "a%.A#x", x.get, x, nil)
      assert_raises("IllegalArgumentException", "a%.A#x", x.set, x, vm:array("int", 4), 1)
      assert_raises("IllegalArgumentException", "a%.A#x", x.get, x, "text")
    end)

    it("takes a Lua value as the receiver of Object's methods", function()
      local equals = vm.app:load("Object"):get_method("equals", "Object")
      assert.is_false(equals:invoke("text", A()))
    end)

    it("wraps the body's error, whatever it is, and leaves it untouched", function()
      local run = A:get_method("run", "Object")
      for _, value in ipairs { thrown, "text", 7, false, A() } do
        local err = assert_raises(
          "InvocationTargetException",
          "run",
          run.invoke,
          run,
          nil,
          function() error(value, 0) end
        )
        assert.equal(value, err.cause)
      end
      local constructor = A:get_constructor "int"
      assert.equal(
        thrown,
        assert_raises("InvocationTargetException", nil, constructor.new_instance, constructor, 1).cause
      )
    end)

    it("wraps once for each call, so that a body's bad arguments differ from the caller's", function()
      local run, same = A:get_method("run", "Object"), A:get_method("same", "int")
      local function invoke_with_wrong_type() same:invoke(nil, "text") end
      local err = assert_raises(
        "InvocationTargetException",
        nil,
        run.invoke,
        run,
        nil,
        function() run:invoke(nil, invoke_with_wrong_type) end
      )
      assert.same({ "InvocationTargetException", "IllegalArgumentException" }, { err.cause.kind, err.cause.cause.kind })
    end)

    it("writes a final field only when it is accessible and not static", function()
      local a, fixed, constant = A(), A:get_field "fixed", A:get_field("CONSTANT"):set_accessible(true)
      assert_raises("IllegalAccessException", "final", fixed.set, fixed, a, 2)
      assert_raises("IllegalAccessException", "final", vm.as, vm, A, fixed.set, fixed, a, 2)
      assert_raises("IllegalAccessException", "final", constant.set, constant, nil, 2)
      fixed:set_accessible(true):set(a, 2)
      assert.same({ 2, 1 }, { a.fixed, A.static.CONSTANT })
    end)

    it("does not instantiate an abstract class", function()
      local constructor = vm.app:define("public abstract class B", {}):get_constructor()
      assert_raises("InstantiationException", "B", constructor.new_instance, constructor)
    end)

    it("allocates nothing in either heap for primitives", function()
      local a, add, x = A(), A:get_method("add", "int"), A:get_field "x"
      local function run_workload()
        for i = 1, 100 do
          x:set(a, add:invoke(a, i) - x:get(a))
        end
      end
      support.set_lua_gc_mode "stopped"
      run_workload()
      local core = vm:stats().allocated_bytes
      local lua = collectgarbage "count"
      run_workload()
      local grown = collectgarbage "count" - lua
      assert.equal(0, grown)
      assert.equal(core, vm:stats().allocated_bytes)
    end)
  end)
end)
