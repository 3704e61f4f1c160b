-- Class shapes that javac rejects. A duplicate is a static or private method with an instance method's descriptor.
-- Each expected result is OpenJDK 17's, unless the test says otherwise.
local support = require "spec.support"
local get_selected_class = support.get_selected_class
local create_constant_function = support.create_constant_function

describe("a corner of", function()
  local vm

  -- A class with one method for each declaration, whose body returns the class's name.
  local function define_class(header, ...)
    local name, members = header:match "^%a+ (%S+)", {}
    for i, declaration in ipairs { ... } do
      members[i] = declaration:find "abstract" and declaration or { declaration, create_constant_function(name) }
    end
    return vm.app:define("public " .. header, members)
  end

  describe("dispatch", function()
    support.describe_each_tier(describe, function(options)
      local Default
      before_each(function()
        vm = support.create_runtime(options)
        Default = define_class("interface Default", "String m()")
        define_class("interface Rival", "String m()")
        define_class("interface Settled extends Default, Rival", "String m()")
        define_class("interface Bare", "abstract String m()")
        define_class("interface Unrelated", "String other()")
      end)

      it("passes over a private duplicate of a default, as the specification says and HotSpot does not", function()
        define_class "class A implements Default"
        assert.equal("Default", get_selected_class(Default, define_class("class B extends A", "private String m()")))
      end)

      it("passes over a static duplicate of a default", function()
        define_class "class A implements Default"
        assert.equal(
          "Default",
          get_selected_class(Default, define_class("class B extends A", "public static String m()"))
        )
      end)

      it("keeps the conflict of the class above a static duplicate", function()
        define_class "class A implements Default, Rival"
        assert.equal("Settled", get_selected_class(Default, define_class "class B extends A implements Settled"))
        local C = define_class("class C extends A implements Settled", "public static String m()")
        assert.equal("IncompatibleClassChangeError", get_selected_class(Default, C))
      end)

      it("keeps the missing method of the class above a static duplicate, if that class has any default", function()
        define_class "class A implements Bare, Unrelated"
        define_class("class B extends A", "static String m()")
        assert.equal(
          "AbstractMethodError",
          get_selected_class(Default, define_class "class C extends B implements Default")
        )
        define_class "class D implements Bare"
        define_class("class E extends D", "static String m()")
        assert.equal("Default", get_selected_class(Default, define_class "class F extends E implements Default"))
      end)

      it("counts an interface's private instance method as such a default", function()
        define_class("interface Quiet", "private String other()")
        define_class "class A implements Bare, Quiet"
        define_class("class B extends A", "static String m()")
        assert.equal(
          "AbstractMethodError",
          get_selected_class(Default, define_class "class C extends B implements Default")
        )
      end)

      it("keeps no error of a class that gained its defaults apart from the method", function()
        define_class "class A implements Bare"
        define_class "class B extends A implements Unrelated"
        define_class("class C extends B", "static String m()")
        assert.equal("Default", get_selected_class(Default, define_class "class D extends C implements Default"))
      end)

      it("keeps no error under a private instance duplicate", function()
        define_class "class A implements Bare, Unrelated"
        define_class("class B extends A", "private String m()")
        define_class("class C extends B", "static String m()")
        assert.equal("Default", get_selected_class(Default, define_class "class D extends C implements Default"))
      end)

      it("prefers a class's method to an error above a static duplicate", function()
        define_class "class A implements Default, Rival"
        define_class("class B extends A", "public static String m()")
        assert.equal("C", get_selected_class(Default, define_class("class C extends B", "public String m()")))
      end)

      it("overrides from any package once a method was public, though it narrows again", function()
        local A = define_class("class a.A", "public String m()")
        local B = define_class("class a.B extends a.A", "String m()")
        local C = define_class("class b.C extends a.B", "String m()")
        assert.same({ "b.C", "a.B" }, { get_selected_class(A, C), get_selected_class(B, C) })
      end)

      it("overrides a package-private method across a class of another package", function()
        local A = define_class("class a.A", "String m()")
        local B = define_class("class b.B extends a.A", "String m()")
        local C = define_class("class a.C extends b.B", "String m()")
        assert.same({ "a.C", "b.B" }, { get_selected_class(A, C), get_selected_class(B, C) })
      end)
    end)
  end)

  describe("lookup", function()
    before_each(function() vm = support.create_runtime() end)

    it("finds a method that an interface's static duplicate hides, but does not list it", function()
      local I = define_class("interface I", "String m()")
      define_class("interface J extends I", "static String m()")
      local K = define_class "interface K extends J"
      assert.equal(I, K:get_method("m").class)
      assert.same({}, K:get_methods())
    end)

    it("stops at the first class that has the parameters, though one above has a narrower result", function()
      define_class("class A", "public String m()")
      local B = define_class("class B extends A", "public Object m()")
      assert.equal(B, B:get_method("m").class)
    end)
  end)
end)
