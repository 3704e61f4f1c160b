-- The expected results come from spec/jdk/Initialisation.java.
local albedo = require "albedo"
local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function

describe("class initialisation", function()
  support.describe_each_tier(describe, function(options)
    local vm, log
    before_each(function()
      vm, log = support.create_runtime(options), {}
    end)

    -- A class that logs its name when initialised, then runs `initialiser`.
    local function define_class(header, initialiser, members)
      members = members or { "public static int x", ["public static void m(int)"] = create_constant_function() }
      function members.static(class)
        log[#log + 1] = class.name
        if initialiser then initialiser(class) end
      end
      return vm.app:define("public " .. header, members)
    end

    for use, run in pairs {
      construction = function(A) A() end,
      allocation = function(A) A:allocate() end,
      ["a static read"] = function(A) return A.static.x end,
      ["a static write"] = function(A) A.static.x = 1 end,
      ["a static call"] = function(A) A.static.m(1) end,
      ["a reflective read"] = function(A) A:get_field("x"):get(nil) end,
      ["a reflective write"] = function(A) A:get_field("x"):set(nil, 1) end,
      ["a reflective call"] = function(A) A:get_method("m", "int"):invoke(nil, 1) end,
      ["a bound call"] = function(A) A:get_method("m", "int"):bind()(1) end,
      ["an unsafe read"] = function(A) albedo.unsafe.field(A, "static int x")() end,
      new_instance = function(A) A:get_constructor():new_instance() end,
      ["a load that asks for it"] = function(A) A.loader:load("A", { initialize = true }) end,
    } do
      it("runs once, at " .. use, function()
        local A = define_class "class A"
        run(A)
        run(A)
        assert.same({ "A" }, log)
      end)
    end

    it("does not run for a passive use", function()
      local A = define_class "class A"
      define_class "class B extends A"
      vm.app:load "A"
      A:get_declared_method("m", "int"):set_accessible(true)
      A:get_declared_field "x"
      A:is_instance(vm:array(A, 1))
      assert.same({}, log)
    end)

    it("sees the initial values, and has its class as the caller", function()
      local A = define_class("class A", function(A) A.static.x = A.static.secret + 1 end, {
        "public static int x",
        ["private static int secret"] = 41,
      })
      assert.equal(42, A.static.x)
    end)

    it("takes the superclass, then the interfaces that have defaults, then the class", function()
      define_class("interface Plain", nil, {})
      define_class("interface Top", nil, { ["default void top()"] = create_constant_function() })
      define_class("interface Middle extends Top", nil, {})
      define_class("interface Low", nil, { ["default void low()"] = create_constant_function() })
      define_class "class Base"
      define_class "class Derived extends Base implements Plain, Middle, Low"()
      assert.same({ "Base", "Top", "Low", "Derived" }, log)
    end)

    it("counts a private instance method as a default", function()
      define_class("interface Secret", nil, { ["private void hidden()"] = create_constant_function() })
      define_class "class Keeper implements Secret"()
      assert.same({ "Secret", "Keeper" }, log)
    end)

    it("of an interface leaves its superinterfaces alone", function()
      define_class("interface Upper", nil, { ["default void m()"] = create_constant_function() })
      assert.equal(1, define_class("interface Lower extends Upper", nil, { ["int y"] = 1 }).static.y)
      assert.same({ "Lower" }, log)
    end)

    it("takes only the class that declares an inherited static", function()
      define_class "class Owner"
      local Heir = define_class("class Heir extends Owner", nil, {})
      Heir.static.m(Heir.static.x)
      Heir:get_method("m", "int"):invoke(nil, 1)
      assert.same({ "Owner" }, log)
    end)

    it("comes before the check of a reflective call's arguments", function()
      local m = define_class("class A"):get_method("m", "int")
      assert_raises("IllegalArgumentException", nil, m.invoke, m, nil, "text")
      assert.same({ "A" }, log)
    end)

    it("shows a cycle the values so far", function()
      local Pong
      local Ping = define_class("class Ping", function(Ping) Ping.static.x = Pong.static.x + 1 end)
      Pong = define_class("class Pong", function() Pong.static.x = Ping.static.x + 10 end)
      assert.same({ 11, 10 }, { Ping.static.x, Pong.static.x })
    end)

    it("lets a superclass make an instance of the subclass that waits for it", function()
      local Child
      define_class("class Parent", function() Child() end)
      Child =
        define_class("class Child extends Parent", nil, { ["public Child()"] = function() log[#log + 1] = "new" end })
      Child()
      assert.same({ "Parent", "new", "Child", "new" }, log)
    end)

    describe("that fails", function()
      local thrown = {}
      local function throw_error() error(thrown) end

      it("is an ExceptionInInitializerError, not wrapped by invoke, then a NoClassDefFoundError", function()
        local A = define_class("class A", throw_error)
        local m = A:get_method("m", "int")
        assert.equal(thrown, assert_raises("ExceptionInInitializerError", "A", m.invoke, m, nil, 1).cause)
        assert_raises("NoClassDefFoundError", "A", m.invoke, m, nil, 1)
        assert_raises("NoClassDefFoundError", "A", A)
        assert_raises("NoClassDefFoundError", "A", function() return A.static.x end)
        assert_raises("NoClassDefFoundError", "A", define_class "class B extends A")
        assert.same({ "A" }, log)
      end)

      it("takes the waiting subclass with it", function()
        define_class("class Base", throw_error)
        local Victim = define_class "class Victim extends Base"
        assert.equal(thrown, assert_raises("ExceptionInInitializerError", nil, Victim).cause)
        assert_raises("NoClassDefFoundError", "Victim", Victim)
        assert.same({ "Base" }, log)
      end)

      it("does not wrap an Error", function()
        local A = define_class("class A", function(A) A.static.absent = 1 end)
        assert_raises("NoSuchFieldError", "absent", A)
        assert_raises("NoClassDefFoundError", "A", A)
      end)

      it("spoils what the initialiser itself had already used", function()
        local m
        local A = define_class("class A", function(A)
          m = A.static.m
          m(A.static.x)
          A()
          throw_error()
        end)
        assert_raises("ExceptionInInitializerError", "A", A)
        assert_raises("NoClassDefFoundError", "A", m, 1)
        assert_raises("NoClassDefFoundError", "A", A)
        assert_raises("NoClassDefFoundError", "A", function() return A.static.x end)
      end)
    end)
  end)
end)
