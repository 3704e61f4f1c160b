local support = require "spec.support"
local assert_raises = support.assert_raises

describe("a Lua body", function()
  support.describe_each_tier(describe, function(options)
    local vm
    before_each(function() vm = support.create_runtime(options) end)

    it("yields through every kind of call, while its receiver moves", function()
      local A = vm.app:define("public class A", {
        "private int x",
        ["public A(int)"] = function(self, x) self.x = coroutine.yield(x) end,
        ["public int add(int)"] = function(self, n) return coroutine.yield(n) + self.x end,
      })
      local add = A:get_method("add", "int")
      local step = coroutine.wrap(function()
        local a, b = A(1), A:get_constructor("int"):new_instance(2)
        return { a:add(3), add:invoke(b, 4), add:bind(a)(5), vm:as(A, b.add, b, 6) }
      end)
      local got = step()
      for expected = 1, 6 do
        assert.equal(expected, got)
        vm:collect()
        got = step(expected * 10)
      end
      assert.same({ 40, 60, 60, 80 }, got)
    end)

    it("has its result checked, and its error wrapped, after a yield", function()
      local A =
        vm.app:define("public class A", { ["public static int m()"] = function() return coroutine.yield()() end })
      local function resumed_with(fn, ...)
        local step = coroutine.wrap(select(1, ...))
        step(select(2, ...))
        return step(fn)
      end
      local m = A:get_method "m"
      assert_raises(
        "IllegalArgumentException",
        "A#m",
        resumed_with,
        support.create_constant_function "text",
        A.static.m
      )
      assert_raises("InvocationTargetException", nil, resumed_with, error, m.invoke, m, nil)
    end)

    it("passes its error through a direct call untouched", function()
      local thrown = {}
      local A = vm.app:define("public class A", { ["public A()"] = function() error(thrown) end })
      assert.equal(thrown, select(2, pcall(A)))
    end)

    it("may be left suspended for ever", function()
      local function suspend_in_body()
        local loader = vm:loader()
        local A = loader:define("public class A", { ["public void m()"] = function() coroutine.yield() end })
        coroutine.wrap(function() A():m() end)()
        return vm:weak(loader)
      end
      local loader = suspend_in_body()
      vm:collect()
      assert.is_nil(loader:get())
    end)

    describe("that recurses", function()
      local A, depth
      before_each(function()
        A = vm.app:define("public class A", {
          ["public int direct(int)"] = function(self, n) return n == 0 and 0 or 1 + self:direct(n - 1) end,
          ["public int depth(int)"] = function(self, n) return n == 0 and 0 or 1 + depth:invoke(self, n - 1) end,
          ["public int nap(int)"] = function(self, n) return n == 0 and coroutine.yield() or 1 + self:nap(n - 1) end,
        })
        depth = A:get_method("depth", "int")
      end)

      it("goes 5,000 deep #inplace", function() assert.equal(5000, A():direct(5000)) end)

      it("goes 5,000 deep through invoke #inplace #nosan", function() assert.equal(5000, depth:invoke(A(), 5000)) end)

      it("yields from 5,000 deep #inplace", function()
        local step = coroutine.wrap(function() return A():nap(5000) end)
        step()
        assert.equal(5001, step(1))
      end)

      it("ends in StackOverflowError, as often as it is tried #inplace", function()
        local a = A()
        for _ = 1, 3 do
          assert_raises("StackOverflowError", nil, a.direct, a, -1)
          assert_raises("StackOverflowError", nil, coroutine.wrap(a.direct), a, -1)
          assert.equal(50, a:direct(50))
        end
      end)

      it("has StackOverflowError as the last cause of a reflective call #inplace", function()
        local err = assert_raises("InvocationTargetException", nil, depth.invoke, depth, A(), -1)
        assert.is_true(#tostring(err) < 100000)
        while err.cause do
          err = err.cause
        end
        assert.equal("StackOverflowError", err.kind)
      end)

      it("leaves Lua's own guard on the C stack in force", function()
        local function nest_c_calls() return (("x"):gsub(".", nest_c_calls)) end
        local a = A()
        pcall(a.direct, a, -1)
        assert.error_matches(nest_c_calls, "stack overflow")
      end)
    end)
  end)
end)
