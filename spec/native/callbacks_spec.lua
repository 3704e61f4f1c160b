local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"
local assert_raises = support.assert_raises

describe("a callback", function()
  support.describe_each_tier(describe, function(options)
    local vm, lib, apply
    before_each(function()
      vm, lib = support.create_runtime(options), native.load_fixture()
      apply = vm:import(lib, "int apply(pointer, int)")
      vm:on("callback_error", function() end)
    end)

    local function callback(declaration, body) return (native.create_callback(vm, declaration, body)) end

    it("runs a Lua body, a C body or a bound instance method", function()
      assert.equal(6, apply(callback("int f(int)", function(n) return n + 1 end), 5))
      assert.equal(5, apply(callback("int f(int)", albedo.library("c").abs), -5))
      local Adder = vm.app:define("public class Adder", {
        "public int base",
        ["public int plus(int)"] = function(self, n) return self.base + n end,
      })
      local bound = Adder:get_method("plus", "int"):pointer(native.create_instance(Adder, { base = 100 }))
      collectgarbage()
      native.move_all_objects(vm)
      assert.equal(105, apply(bound, 5))
    end)

    it("takes strings and structs", function()
      local length = callback("int f(String)", function(text) return text and #text or -1 end)
      local apply_to_text = vm:import(lib, "int apply_to_text(pointer, String)")
      assert.same({ 3, -1 }, { apply_to_text(length, "abc"), apply_to_text(length, nil) })
      local Vec, kept = native.define_vec(vm), nil
      local swap = callback("Vec f(Vec)", function(v)
        kept = v
        return native.create_instance(Vec, { x = v.y, y = v.x })
      end)
      local apply_to_vec = vm:import(lib, "Vec apply_to_vec(pointer, Vec)")
      local swapped, first = apply_to_vec(swap, native.create_instance(Vec, { x = 1, y = 2 })), kept
      apply_to_vec(swap, Vec())
      assert.same({ 2, 1, 1, 2 }, { swapped.x, swapped.y, first.x, first.y })
    end)

    it("returns strings and ref primitives, but nothing that can move", function()
      local text = callback("String f(int)", function(n) return ("x"):rep(n) end)
      assert.equal(100, vm:import(lib, "size_t length_of_result(pointer, int)")(text, 100))
      local step = callback("int f(ref int)", function(n) return 3, n + 1 end)
      assert.equal(305, vm:import(lib, "int apply_to_output(pointer, int)")(step, 4))
      assert_raises(
        "UnsupportedOperationException",
        "move",
        callback,
        "int[] f()",
        support.create_constant_function(nil)
      )
    end)

    it("takes its receiver from C when it is not bound", function()
      local Counter = vm.app:define("public class Counter", {
        { "public long count", 20 },
        ["public long times(int)"] = function(self, n) return self.count * n end,
      })
      local pointer = Counter:get_method("times", "int"):pointer()
      assert.equal(40, vm:import(lib, "long apply_to_counter(pointer, Counter)")(pointer, Counter()))
    end)

    it("may call C again, and works inside a coroutine", function()
      local factorial
      factorial = callback("int f(int)", function(n) return n == 0 and 1 or n * apply(factorial, n - 1) end)
      assert.equal(3628800, apply(factorial, 10))
      assert.equal(120, coroutine.wrap(apply)(factorial, 5))
      collectgarbage()
      assert.equal(6, apply(factorial, 3))
    end)

    it("that recurses without end overflows cleanly #nostress", function()
      local endless
      endless = callback("int f(int)", function(n) return apply(endless, n) end)
      assert.matches("[Ss]tack ?[Oo]verflow", tostring(select(2, pcall(apply, endless, 1))))
      assert.is_true(vm:verify())
    end)

    it("may collect, and nothing that C points at moves", function()
      native.define_vec(vm)
      local Counter = vm.app:define("public class Counter", {
        "public long count",
        "public Vec at",
        "public String text",
        ["public long use_after(Counter this, pointer, String, int[], ref Vec, Counter)"] = lib.use_after,
      })
      for _, collect in ipairs { vm.scavenge, vm.collect, native.move_all_objects, function() vm:churn "70m" end } do
        local self, other, holder, numbers = Counter(), Counter(), Counter(), vm:array("int", 1)
        local ran = false
        local pointer = callback("void f()", function()
          collectgarbage()
          collect(vm)
          ran = vm:verify()
        end)
        assert.equal(50, self:use_after(pointer, ("x"):rep(50), numbers, holder.at, other))
        native.move_all_objects(vm)
        assert.same({ true, 1, 2, 3, 4 }, { ran, self.count, numbers[1], holder.at.x, other.count })
      end
    end)

    describe("that fails", function()
      local finished, sum
      before_each(function()
        finished = vm:array("int", 1)
        local sum_of_calls = vm:import(lib, "int sum_of_calls(pointer, int, int[])")
        sum = function(body) return sum_of_calls(callback("int f(int)", body), 3, finished) end
      end)

      it("lets the C function finish, and then raises the first error untouched", function()
        local errors = { {}, {}, {} }
        local ok, err = pcall(sum, function(n) error(errors[n]) end)
        assert.same({ false, 1 }, { ok, finished[1] })
        assert.equal(errors[1], err)
        assert.equal(6, sum(function(n) return n end))
      end)

      it("by its result is an error too", function()
        assert_raises("IllegalArgumentException", "int", sum, support.create_constant_function "1")
        assert.equal(1, finished[1])
      end)

      it("by yielding is a clear error", function()
        local _, err = coroutine.wrap(pcall)(sum, coroutine.yield)
        assert.matches("yield", tostring(err))
        assert.equal(1, finished[1])
      end)

      it("is raised by the innermost C call, where it can be caught", function()
        local failing = callback("int f(int)", function() error("inner", 0) end)
        assert.equal(15, sum(function(n) return #select(2, pcall(apply, failing, n)) end))
      end)

      it("is wrapped by invoke", function()
        local A = vm.app:define("public class A", { ["public static int apply(pointer, int)"] = lib.apply })
        local method, failing = A:get_declared_methods()[1], callback("int f(int)", function() error("boom", 0) end)
        assert.equal(
          "boom",
          assert_raises("InvocationTargetException", nil, method.invoke, method, nil, failing, 1).cause
        )
      end)
    end)

    it("follows redefinition", function()
      local pointer, method = native.create_callback(vm, "int f(int)", support.create_constant_function(1))
      assert.equal(1, apply(pointer, 0))
      method.class:redefine { ["public static int f(int)"] = support.create_constant_function(2) }
      assert.equal(2, apply(pointer, 0))
    end)

    it("works from an address that C kept, without its userdata", function()
      local A = vm.app:define("public class A", { ["public static int f(int)"] = support.create_constant_function(7) })
      local address = vm:import(lib, "pointer same_word(pointer)")(A:get_method("f", "int"):pointer())
      collectgarbage()
      native.move_all_objects(vm)
      assert.equal(7, apply(address, 0))
    end)

    it("is refused once closed, and may close itself while it runs", function()
      local pointer
      pointer = callback("int f(int)", function(n)
        pointer:close()
        native.move_all_objects(vm)
        callback("double f(double, double, double)", support.create_constant_function(0)) -- would take the same memory
        return n
      end)
      assert.equal(4, apply(pointer, 4))
      pointer:close()
      assert.matches("closed", select(2, pcall(apply, pointer, 4)).message)
    end)

    it("does not keep its loader alive once closed, and its code is freed", function()
      apply(callback("int f(int)", support.create_constant_function(0)), 0)
      vm:collect()
      local before = vm:stats().code_bytes
      local function use()
        local pointer <close>, method = native.create_callback(vm, "int f(int)", support.create_constant_function(1))
        assert.equal(1, apply(pointer, 0))
        return vm:weak(method.class.loader)
      end
      local loader = use()
      vm:collect()
      assert.is_nil(loader:get())
      assert.equal(before, vm:stats().code_bytes)
    end)

    it("may close the runtime, which waits for the C call", function()
      local closing = callback("int f(int)", function(n)
        vm:close()
        return n
      end)
      assert.equal(1, apply(closing, 1))
      assert_raises("IllegalStateException", "closed", apply, nil, 1)
    end)

    it("does not run Lua on another thread #threads", function()
      local ran = false
      local pointer = callback("int f(int)", function()
        ran = true
        return 1
      end)
      support.assert_raises(
        "IllegalStateException",
        "another thread",
        vm:import(lib, "int apply_on_thread(pointer)"),
        pointer
      )
      assert.is_false(ran)
      assert.equal(1, apply(pointer, 0))
    end)
  end)
end)
