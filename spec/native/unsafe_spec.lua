local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"
local assert_raises, unsafe = support.assert_raises, albedo.unsafe

describe("an unsafe accessor", function()
  support.describe_each_tier(describe, function(options)
    local vm, Base, Secret, secret, initialised
    before_each(function()
      vm, initialised = support.create_runtime(options), 0
      Base = vm.app:define("public class vault.Base", {
        { "private int inherited", 1 },
        ["protected int kind()"] = support.create_constant_function(1),
        ["public int only_in_base()"] = support.create_constant_function(0),
      })
      Secret = vm.app:define("public class vault.Secret extends vault.Base", {
        "private int counter",
        "private Object held",
        { "private static long total", 7 },
        ["private Secret(int)"] = function(self, n) self.counter = n end,
        ["private String reveal(int)"] = function(self, times) return tostring(self.counter):rep(times) end,
        ["protected int kind()"] = support.create_constant_function(2),
        ["private void fail()"] = function() error("boom", 0) end,
        ["private static int add(int, int)"] = native.load_fixture().add,
        static = function() initialised = initialised + 1 end,
      })
    end)

    local function construct() secret = unsafe.constructor(Secret, "(int)")(42) end

    it("reaches private fields, methods and constructors", function()
      construct()
      local get, set = unsafe.field(Secret, "int counter")
      assert.equal(Secret, albedo.class_of(secret))
      assert.equal(42, get(secret))
      set(secret, 7)
      assert.equal("777", unsafe.method(Secret, "String reveal(int)")(secret, 3))
      assert_raises("IllegalAccessError", "counter", function() return secret.counter end)
    end)

    it("reaches static members, and initialises their class at the first call", function()
      local get, set = unsafe.field(Secret, "static long total")
      assert.equal(0, initialised)
      set(get() + 1)
      assert.same({ 8, 1 }, { get(), initialised })
      assert.equal(5, unsafe.method(Secret, "static int add(int, int)")(2, 3))
    end)

    it("takes its owner by name, which need not exist until the first call", function()
      local loader = vm:loader()
      local make, get = unsafe.constructor("late.Comer", "()", loader), unsafe.field("late.Comer", "int n", loader)
      loader:define("class late.Comer", { { "private int n", 9 }, ["private Comer()"] = function() end })
      assert.equal(9, get(make()))
      local _, err = pcall(unsafe.method("late.Absent", "static void m()", loader))
      assert.matches("late.Absent", err.message)
    end)

    it("finds a misspelt name at the first call, not when it is made", function()
      construct()
      local get, set = unsafe.field(Secret, "int counterr")
      local reveal = unsafe.method(Secret, "String reveall(int)")
      for _ = 1, 2 do
        assert_raises("MissingFieldException", "counterr", get, secret)
        assert_raises("MissingFieldException", "counterr", set, secret, 1)
        assert_raises("MissingMethodException", "reveall", reveal, secret, 1)
      end
    end)

    it("does not search base classes, and says so", function()
      construct()
      assert_raises("MissingFieldException", "vault%.Base", unsafe.field(Secret, "int inherited"), secret)
      assert_raises("MissingMethodException", "vault%.Base", unsafe.method(Secret, "int only_in_base()"), secret)
      assert.equal(1, unsafe.field(Base, "int inherited")(secret))
    end)

    it("needs the exact type or signature, and names what is there", function()
      construct()
      assert_raises("MissingFieldException", "int", unsafe.field(Secret, "long counter"), secret)
      assert_raises("MissingFieldException", "counter", (unsafe.field(Secret, "static int counter")))
      assert_raises("MissingFieldException", "total", unsafe.field(Secret, "long total"), secret)
      assert_raises("MissingMethodException", "reveal%(int%)", unsafe.method(Secret, "String reveal(long)"), secret, 1)
      assert_raises("MissingMethodException", "String", unsafe.method(Secret, "Object reveal(int)"), secret, 1)
      assert_raises("MissingMethodException", "add", unsafe.method(Secret, "int add(int, int)"), secret, 1, 2)
      assert_raises("MissingMethodException", "int", unsafe.constructor(Secret, "(long)"), 1)
    end)

    it("skips access checks and nothing else", function()
      construct()
      local get, set = unsafe.field(Secret, "int counter")
      local reveal = unsafe.method(Secret, "String reveal(int)")
      assert.same({ 42, "42" }, { get(secret), reveal(secret, 1) })
      assert_raises("NullPointerException", nil, get, nil)
      assert_raises("NullPointerException", nil, reveal, nil, 1)
      for _, invalid_receiver in ipairs { Base(), "text", 1, io.stdout, support.create_runtime():array("int", 1) } do
        assert_raises("IllegalArgumentException", nil, get, invalid_receiver)
        assert_raises("IllegalArgumentException", nil, set, invalid_receiver, 1)
        assert_raises("IllegalArgumentException", nil, reveal, invalid_receiver, 1)
      end
      assert_raises("IllegalArgumentException", "int", set, secret, 1 << 31)
      assert_raises("IllegalArgumentException", "int", reveal, secret, "1")
      assert_raises("IllegalArgumentException", nil, reveal, secret)
      local Shape = vm.app:define("public abstract class Shape", { ["private Shape()"] = function() end })
      assert.matches("^Instantiation", select(2, pcall(unsafe.constructor(Shape, "()"))).kind)
      assert.equal(42, get(secret))
    end)

    it("dispatches, leaves errors unwrapped, and follows redefinition", function()
      construct()
      local kind = unsafe.method(Base, "int kind()")
      assert.same({ 1, 2 }, { kind(Base()), kind(secret) })
      assert.same({ false, "boom" }, { pcall(unsafe.method(Secret, "void fail()"), secret) })
      Secret:redefine { ["protected int kind()"] = support.create_constant_function(3) }
      assert.equal(3, kind(secret))
    end)

    it("tells the collector when it puts a young object into an old one", function()
      construct()
      local get, set = unsafe.field(Secret, "Object held")
      vm:collect()
      set(secret, vm:array("int", { 5 }))
      collectgarbage()
      vm:scavenge()
      assert.is_true(vm:verify())
      assert.equal(5, get(secret)[1])
    end)

    it("writes into a struct, but the write is lost if the struct came by value", function()
      local Value = vm.app:define("public struct Value", { "private int counter" })
      local get, set = unsafe.field(Value, "int counter")
      local Writer = vm.app:define("public class Writer", {
        ["public static void by_value(Value)"] = function(value) set(value, 1) end,
        ["public static void by_reference(ref Value)"] = function(value) set(value, 2) end,
      })
      local value = Value()
      Writer.static.by_value(value)
      assert.equal(0, get(value))
      Writer.static.by_reference(value)
      assert.equal(2, get(value))
    end)
  end)
end)
