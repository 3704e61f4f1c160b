local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function
local get_selected_class = support.get_selected_class

describe("dispatch", function()
  support.describe_each_tier(describe, function(options)
    local vm
    before_each(function() vm = support.create_runtime(options) end)

    -- A class whose `m`, if it has these modifiers, returns the class's name.
    local function define_class(header, modifiers, loader)
      local name = header:match "class (%S+)" or header:match "interface (%S+)"
      local member = modifiers and modifiers .. " String m()"
      if member and not modifiers:find "abstract" then member = { member, create_constant_function(name) } end
      return (loader or vm.app):define("public " .. header, { member })
    end

    it("runs the nearest override", function()
      local A, B = define_class("class A", "public"), define_class("class B extends A", "public")
      local C = define_class "class C extends B"
      assert.same(
        { "A", "B", "B", "B" },
        { get_selected_class(A, A), get_selected_class(A, B), get_selected_class(A, C), C():m() }
      )
    end)

    it("selects again for each receiver of one function value", function()
      local A, B = define_class("class A", "public"), define_class("class B extends A", "public")
      local m = A().m
      assert.same({ "A", "B", "A" }, { m(A()), m(B()), m(A()) })
      assert_raises("IllegalArgumentException", "Other", m, define_class("class Other", "public")())
      assert_raises("NullPointerException", "A#m", m, nil)
    end)

    it("does not override a private method, nor with a private or static one", function()
      local A = define_class("class A", "private")
      assert.equal("A", get_selected_class(A, define_class("class B extends A", "public")))
      local C = define_class("class C", "public")
      assert.equal("C", get_selected_class(C, define_class("class D extends C", "private")))
      assert.equal("C", get_selected_class(C, define_class("class E extends C", "public static")))
    end)

    it("gives a body its own private method, though a subclass declares the same name", function()
      vm.app:define("public class A", {
        ["private String m()"] = create_constant_function "A",
        ["public String call()"] = function(self) return self:m() end,
      })
      assert.equal("A", define_class("class B extends A", "public")():call())
    end)

    it("does not override with another return type", function()
      local A = vm.app:define("public class A", { ["public Object m()"] = create_constant_function "A" })
      assert.equal("A", get_selected_class(A, define_class("class B extends A", "public")))
    end)

    it("overrides a package-private method only from its package and loader", function()
      local A = define_class("class a.A", "")
      assert.equal("a.B", get_selected_class(A, define_class("class a.B extends a.A", "")))
      assert.equal("a.A", get_selected_class(A, define_class("class b.B extends a.A", "public")))
      assert.equal("a.A", get_selected_class(A, define_class("class a.C extends a.A", "public", vm:loader())))
      assert.equal("a.D", get_selected_class(A, define_class("class a.D extends b.B", "public")))
    end)

    it("overrides a package-private method through a public override", function()
      local A = define_class("class a.A", "")
      define_class("class a.B extends a.A", "public")
      assert.equal("b.C", get_selected_class(A, define_class("class b.C extends a.B", "public")))
    end)

    it("prefers a class's method, even an abstract one, to a default", function()
      local I = define_class("interface I", "default")
      define_class("class A", "public")
      define_class("class B", "public abstract")
      assert.equal("I", get_selected_class(I, define_class "class Plain implements I"))
      assert.equal("A", get_selected_class(I, define_class "class C extends A implements I"))
      assert.equal("AbstractMethodError", get_selected_class(I, define_class "class D extends B implements I"))
    end)

    it("takes the most specific default of a diamond", function()
      local Top = define_class("interface Top", "default")
      define_class "interface Left extends Top"
      define_class("interface Right extends Top", "default")
      local A = define_class "class A implements Left, Right"
      assert.same({ "Right", "Right" }, { get_selected_class(Top, A), A():m() })
    end)

    it("lets an interface make a default abstract again", function()
      local I = define_class("interface I", "default")
      define_class("interface J extends I", "abstract")
      assert.equal("AbstractMethodError", get_selected_class(I, define_class "class A implements I, J"))
    end)

    it("takes the one default among unrelated abstract methods", function()
      local I = define_class("interface I", "abstract")
      define_class("interface J", "default")
      local A = define_class "class A implements I, J"
      assert.same({ "J", "J" }, { get_selected_class(I, A), A():m() })
    end)

    it("rejects two unrelated defaults", function()
      local I = define_class("interface I", "default")
      define_class("interface J", "default")
      local a = define_class "class A implements I, J"()
      assert.equal("IncompatibleClassChangeError", get_selected_class(I, vm.app:load "A"))
      assert_raises("IncompatibleClassChangeError", "m", function() a:m() end)
    end)

    it("rejects an interface call that selects a package-private method", function()
      local I = define_class("interface I", "abstract")
      assert.equal("IllegalAccessError", get_selected_class(I, define_class("class A implements I", "")))
    end)

    it("does not inherit an interface's static methods", function()
      local I = define_class("interface I", "static")
      assert.equal("I", I.static.m())
      assert.has_error(function() define_class("class A implements I").static.m() end)
    end)

    describe("through super", function()
      it("runs each level's constructor and method once", function()
        vm.app:define("public class L0", {
          "public int sum",
          ["protected L0(int)"] = function(self, n) self.sum = n end,
          ["protected String m()"] = create_constant_function "0",
        })
        local top
        for level = 1, 3 do
          local class
          class = vm.app:define(("public class L%d extends L%d"):format(level, level - 1), {
            [("public L%d(int)"):format(level)] = function(self, n) class.super(self, n + level) end,
            ["public String m()"] = function(self) return class.super.m(self) .. level end,
          })
          top = class
        end
        assert.same({ 16, "0123" }, { top(10).sum, top(0):m() })
      end)

      it("finds an inherited method, and rejects an abstract one", function()
        define_class("class A", "public")
        define_class "class B extends A"
        local C = define_class("class C extends B", "public")
        assert.equal("A", vm:as(C, C.super.m, C()))
        define_class("class D extends A", "public abstract")
        local E = define_class("class E extends D", "public")
        assert_raises("AbstractMethodError", "D#m", vm.as, vm, E, E.super.m, E())
      end)

      it("takes a Lua value as the receiver of a box's", function()
        local to_string = vm.boot:load("Long").super.toString
        assert.same({ "-1", "0" }, { to_string(-1), to_string(0) })
      end)

      it("checks the receiver and access", function()
        define_class("class A", "private")
        local B = define_class "class B extends A"
        assert_raises("IllegalAccessError", "A#m", vm.as, vm, B, function() return B.super.m(B()) end)
        assert_raises(
          "IllegalArgumentException",
          nil,
          vm.as,
          vm,
          B,
          function() B.super(define_class "class Other"()) end
        )
      end)
    end)

    describe("among overloads", function()
      local function define_overloads(...)
        local members = {}
        for i, parameters in ipairs { ... } do
          members[i] = { ("public static String m(%s)"):format(parameters), create_constant_function(parameters) }
        end
        return vm:loader():define("public class Overloaded", members).static.m
      end

      it("goes by the count and the Lua types", function()
        local m = define_overloads("", "long", "double", "boolean", "String", "Object", "long, long")
        assert.same(
          { "", "long", "double", "boolean", "String", "Object", "long, long" },
          { m(), m(1), m(1.0), m(true), m "1", m {}, m(1, 2) }
        )
      end)

      it("skips a type that the number does not fit", function()
        local m = define_overloads("byte", "double")
        assert.same({ "byte", "double", "double" }, { m(1), m(300), m(0.5) })
      end)

      it("takes an integer as Java takes a literal, and keeps a float's precision", function()
        local m = define_overloads("short", "int", "long", "float", "double")
        assert.same({ "int", "long", "double" }, { m(1), m(1 << 40), m(1.0) })
      end)

      it("takes a real box's own type, else the nearest wider one", function()
        local m = define_overloads("int", "long", "double")
        assert.same({ "int", "long", "double" }, { m(vm:box("short", 1)), m(vm:box("long", 1)), m(vm:box("float", 1)) })
      end)

      it("takes the most specific class, for nil too", function()
        define_class "class A"
        local B = define_class "class B extends A"
        local m = define_overloads("Object", "B", "A")
        assert.same(
          { "A", "B", "B", "B" },
          { m(B.superclass()), m(B()), m(define_class "class C extends B"()), m(nil) }
        )
      end)

      it("names the arguments that fit none, and both loaders of a same-named class", function()
        define_class "class T"
        local m = define_overloads("T", "int")
        assert_raises("IllegalArgumentException", "takes %(string%); there are", m, "text")
        local other_loader_instance = vm:loader({ name = "other" }):define("public class T", {})()
        assert_raises(
          "IllegalArgumentException",
          "argument 1 .*expected T .*'app'.*got T .*'other'",
          m,
          other_loader_instance
        )
      end)

      it("rejects a tie, and names the candidates", function()
        define_class "interface I"
        define_class "interface J"
        local both = define_class "class A implements I, J"()
        assert.matches(
          "m%(J%)",
          assert_raises("IllegalArgumentException", "m%(I%)", define_overloads("I", "J"), both).message
        )
        assert_raises("IllegalArgumentException", nil, define_overloads("A, Object", "Object, A"), both, both)
      end)

      it(
        "rejects arguments that fit none",
        function() assert_raises("IllegalArgumentException", "m", define_overloads("int", "boolean"), "text") end
      )

      it("counts inherited ones, and constructors", function()
        vm.app:define("public class A", { ["public String m(int)"] = create_constant_function "A" })
        local B = vm.app:define("public class B extends A", {
          "public String made",
          ["public B(int)"] = function(self) self.made = "int" end,
          ["public B(String)"] = function(self) self.made = "String" end,
          ["public String m(String)"] = create_constant_function "B",
        })
        assert.same({ "int", "String", "A", "B" }, { B(1).made, B("").made, B(1):m(1), B(1):m "" })
      end)

      it("passes over one that the caller may not use", function()
        local A = vm.app:define("public class A", {
          ["private static String m(long)"] = create_constant_function "private",
          ["public static String m(Object)"] = create_constant_function "public",
        })
        assert.same({ "public", "private" }, { A.static.m(1), vm:as(A, A.static.m, 1) })
      end)
    end)
  end)
end)
