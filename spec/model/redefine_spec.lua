local albedo = require "albedo"
local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function

describe("redefine", function()
  support.describe_each_tier(describe, function(options)
    local vm, A, B
    before_each(function()
      vm = support.create_runtime(options)
      A = vm.app:define("public class A", {
        { "public int x", 7 },
        ["public int m()"] = create_constant_function(1),
        ["public static int s()"] = create_constant_function(1),
      })
      B = vm.app:define("public class B extends A", {})
    end)

    it("reaches everything obtained earlier", function()
      local a, b, method = A(), B(), A:get_method "m"
      local value, bound, static, super = a.m, method:bind(b), A.static.s, B.super.m
      local unsafe = albedo.unsafe.method(A, "int m()")
      local function call_all_paths()
        return { a:m(), b:m(), value(a), method:invoke(b), bound(), static(), vm:as(B, super, b), unsafe(a) }
      end
      assert.same({ 1, 1, 1, 1, 1, 1, 1, 1 }, call_all_paths())
      A:redefine {
        ["public int m()"] = create_constant_function(2),
        ["public static int s()"] = create_constant_function(2),
      }
      assert.same({ 2, 2, 2, 2, 2, 2, 2, 2 }, call_all_paths())
      assert.same({ 7, 1 }, { a.x, A.redefinitions })
      assert.equal(method, A:get_method "m")
    end)

    it("swaps between a Lua body and a C body", function()
      local C = vm.app:define("public class C", { ["public static double f(double)"] = albedo.library("m").floor })
      local f, method = C.static.f, C:get_method("f", "double")
      local bodies = { [2] = math.ceil, [1] = albedo.library("m").floor, [3] = create_constant_function(3) }
      for _, expected in ipairs { 2, 1, 3, 1 } do
        C:redefine { ["public static double f(double)"] = bodies[expected] }
        assert.same({ expected, expected }, { f(1.5), method:invoke(nil, 1.5) })
      end
    end)

    it("swaps a constructor", function()
      local constructor = A:get_constructor()
      constructor:new_instance()
      A:redefine { ["public A()"] = function(self) self.x = 8 end }
      assert.same({ 8, 8, 8 }, { A().x, B().x, constructor:new_instance().x })
    end)

    it("adds a method, for existing instances, subclasses and cached lookups", function()
      local b = B()
      assert.is_nil(B:find_method "added")
      assert.has_error(function() b:added() end)
      local count = #B:get_methods()
      A:redefine { ["public int added()"] = create_constant_function(3) }
      assert.same({ 3, 3, count + 1 }, { b:added(), B:get_method("added"):invoke(b), #B:get_methods() })
    end)

    it("adds an override, which earlier copies dispatch to", function()
      local b, method, value = B(), A:get_method "m", A().m
      local bound = method:bind(b)
      assert.same({ 1, 1, 1, 1 }, { b:m(), method:invoke(b), value(b), bound() })
      B:redefine { ["public int m()"] = create_constant_function(2) }
      assert.same({ 2, 2, 2, 2, 1 }, { b:m(), method:invoke(b), value(b), bound(), A():m() })
    end)

    it("adds a method that a subclass already overrides", function()
      local c = vm.app:define("public class C extends B", { ["public int added()"] = create_constant_function(4) })()
      A:redefine { ["public int added()"] = create_constant_function(3) }
      assert.equal(4, A:get_method("added"):invoke(c))
    end)

    it("adds a default method to an interface", function()
      local I = vm.app:define("public interface I", {})
      local c = vm:loader():define("public class C implements I", {})()
      I:redefine { ["default int added()"] = create_constant_function(5) }
      assert.same({ 5, 5 }, { c:added(), I:get_method("added"):invoke(c) })
    end)

    it("adds an overload", function()
      local a = A()
      a:m()
      A:redefine { ["public int m(int)"] = create_constant_function(6) }
      assert.same({ 1, 6 }, { a:m(), a:m(0) })
    end)

    it("lets a running body finish", function()
      A:redefine {
        ["public int m()"] = function(self)
          A:redefine { ["public int m()"] = create_constant_function(10) }
          vm:collect()
          return 1 + self:m()
        end,
      }
      assert.same({ 11, 10 }, { A():m(), A():m() })
    end)

    it("changes nothing if any member is rejected", function()
      local rejected = { "public void y", "public int m(", "public static int m()", { "public int other()", 1 } }
      for _, member in ipairs(rejected) do
        local members = {
          { "public static int s()", create_constant_function(2) },
          { "public int added()", create_constant_function(2) },
          member,
        }
        assert.is_string(select(2, pcall(A.redefine, A, members)).kind)
        assert.same({ 1, 0 }, { A.static.s(), A.redefinitions })
        assert.is_nil(A:find_method "added")
      end
    end)

    it("does not override a final method", function()
      vm.app:define("public class C", { ["public final int m()"] = create_constant_function(1) })
      local D = vm.app:define("public class D extends C", {})
      assert_raises(
        "IncompatibleClassChangeError",
        "m",
        D.redefine,
        D,
        { ["public int m()"] = create_constant_function(2) }
      )
    end)

    it("does not add a final method that a subclass overrides", function()
      local C = vm.app:define("public class C extends B", { ["public int late()"] = create_constant_function(1) })
      assert_raises(
        "IncompatibleClassChangeError",
        "late",
        A.redefine,
        A,
        { ["public final int late()"] = create_constant_function(2) }
      )
      A:redefine { ["public final int other()"] = create_constant_function(3) }
      assert.same({ 1, 3 }, { C():late(), C():other() })
    end)

    it("goes on if a loader it asks unloads a subclass meanwhile", function()
      local held = {}
      local host = vm:loader {
        find = function()
          held[1] = nil
          vm:collect()
        end,
      }
      local C = host:define("public class a.C", {})
      held[1] = vm:loader { parent = host }
      held[1]:define("public class b.D extends a.C", { "public void m(b.Late)" })
      C:redefine { ["public final void m(Late)"] = create_constant_function() }
      assert.same({ 1, 0 }, { C.redefinitions, #held })
    end)

    it("rejects the initializer, a built-in class, and a redefinition inside another", function()
      assert_raises(
        "UnsupportedOperationException",
        "initializer",
        A.redefine,
        A,
        { static = create_constant_function() }
      )
      assert_raises("UnsupportedOperationException", "built in", A.redefine, A.superclass, {})
      local C
      C = vm:loader({ find = function() C:redefine {} end }):define("class a.C", { "void m(a.Late)" })
      assert_raises("IllegalStateException", "a%.C", C.redefine, C, { ["void m(Late)"] = create_constant_function() })
    end)

    it("lets go of the old body", function()
      local held = setmetatable({}, { __mode = "k" })
      local function install_body()
        local captured = {}
        held[captured] = true
        A:redefine { ["public int m()"] = function() return #captured end }
      end
      install_body()
      A():m()
      A:redefine { ["public int m()"] = create_constant_function(2) }
      vm:collect()
      assert.is_nil(next(held))
    end)
  end)
end)
