local albedo = require "albedo"
local harness = require "spec.compiler.harness"
local support = require "spec.support"
local assert_raises = support.assert_raises

local vm, loader

local function assert_rejected(pattern, header, members)
  assert_raises("ClassFormatError", pattern, loader.define, loader, header, members)
end

support.describe_each_tier(describe, function(options)
  before_each(function()
    vm = support.create_runtime(options)
    loader = vm:loader()
  end)

  describe("an enum", function()
    it("has constants with names and ordinals", function()
      local Color = loader:define("public enum a.Color", { "RED", "@Deprecated GREEN,", "public static int other" })
      local red, green = table.unpack(Color:get_enum_constants())
      vm:collect()
      assert.same({ "RED", 0, "GREEN", 1 }, { red:name(), red:ordinal(), tostring(green), green:ordinal() })
      assert.equal(green, Color.static.GREEN)
      assert.equal(green, Color.static.valueOf "GREEN")
      assert.equal(green, Color.static.values()[2])
      assert.equal(-1, red:compareTo(green))
      assert.same({ true, "public final", "java.lang.Enum" }, { Color.is_enum, Color.modifiers, Color.superclass.name })
      local field = Color:get_field "GREEN"
      assert.same(
        { true, "public static final", 1 },
        { field.is_enum_constant, field.modifiers, #field:get_annotations() }
      )
      assert_raises("IllegalArgumentException", "no constant other", Color.static.valueOf, "other")
      assert_raises("ClassCastException", nil, red.compareTo, red, loader:define("public enum B", { "X" }).static.X)
      assert.is_nil(Color.superclass:get_enum_constants())
    end)

    it("runs the constructor that fits each constant's arguments, before its initializer", function()
      local seen
      local Coin = loader:define("public enum a.Coin", {
        'PENNY(1, "copper")',
        "HALF(0.5)",
        "DIME(10)",
        "private final String name",
        ["Coin(int cents, String metal)"] = function(self, cents, metal) self.name = cents .. metal end,
        ["Coin(double)"] = function(self, value) self.name = "double " .. value end,
        ["Coin(int)"] = function(self, value) self.name = self:ordinal() .. " int " .. value end,
        ["public String describe()"] = function(self) return self.name end,
        static = function(class) seen = class.static.DIME:describe() end,
      })
      assert.same({ "1copper", "double 0.5" }, { Coin.static.PENNY:describe(), Coin.static.HALF:describe() })
      assert.same({ "2 int 10", "DIME" }, { seen, Coin.static.DIME:name() })
    end)

    it("fails to initialize if a constructor raises or is missing", function()
      local Raising = loader:define("public enum Raising", { "A", ["Raising()"] = function() error "no" end })
      assert_raises("ExceptionInInitializerError", "Raising", Raising.get_enum_constants, Raising)
      assert_raises("NoClassDefFoundError", "Could not initialize", Raising.get_enum_constants, Raising)
      local Missing = loader:define("public enum Missing", { "A(1)" })
      assert_raises("NoSuchMethodError", "1 arguments of A", Missing.get_enum_constants, Missing)
    end)

    it("has no other instances", function()
      local Color = loader:define("public enum Color", { "RED" })
      local constructor = Color:get_declared_constructor():set_accessible(true)
      assert_raises("IllegalArgumentException", "is an enum", constructor.new_instance, constructor)
      assert_raises("IllegalArgumentException", "is an enum", Color.allocate, Color)
      assert_raises("IncompatibleClassChangeError", "final", loader.define, loader, "class B extends Color")
      assert_raises("ClassFormatError", "cannot add an enum constant", Color.redefine, Color, { "BLUE" })
    end)

    it("is rejected with the cause", function()
      assert_rejected("declaration of its own", "enum E", { "A, B" })
      assert_rejected("declared twice", "enum E", { "A", "A" })
      assert_rejected("takes no value", "enum E", { { "A", 1 } })
      assert_rejected("constructors are private", "enum E", { "public E()" })
      assert_rejected("no superclass", "enum E extends Object")
    end)
  end)

  describe("a record", function()
    it("has a constructor, accessors and components", function()
      loader:define "@interface a.Key"
      loader:define "@Target(FIELD) @interface a.Stored"
      local Point = loader:define "public record a.Point(@Key @Stored int x, String[] end)"
      local point = Point(3, vm:array("String", { "a" }))
      assert.same({ 3, "a" }, { point:x(), point["end"](point)[1] })
      local x, last = table.unpack(Point:get_record_components())
      assert.same({ "x", "int", "end", "java.lang.String[]" }, { x.name, x.type.name, last.name, last.type.name })
      assert.equal(3, x.accessor:invoke(point))
      assert.same({ 1, 1, 2 }, { #x.annotations, #x.accessor:get_annotations(), #x.field:get_annotations() })
      assert.same({ "x", "end" }, Point:get_constructors()[1].parameter_names)
      assert.same({ true, "public final", "private final" }, { Point.is_record, Point.modifiers, x.field.modifiers })
      assert_raises("IllegalAccessException", "final", x.field.set, x.field:set_accessible(true), point, 4)
      assert.is_nil(Point.superclass:get_record_components())
      assert.equal("Empty[]", tostring(loader:define "public record Empty()"()))
    end)

    it("compares, hashes and prints its components as the JDK does", function()
      local Point = loader:define "public record a.Shape$Point(int x, int y)"
      local All = loader:define "public record a.All(long l, double d, char c, boolean b, String s, Object o)"
      local function create(d, o) return All(-2, d, 65, false, nil, o) end
      assert.equal(
        "All[l=-2, d=1.0E10, c=A, b=false, s=null, o=Point[x=1, y=-2]]",
        tostring(create(1e10, Point(1, -2)))
      )
      assert.same({ 29, 2147483617 }, { Point(1, -2):hashCode(), Point(0x7fffffff, 0):hashCode() })
      assert.equal(31754723, create(0.0, Point(0, 400)):hashCode())
      assert.is_true(create(0 / 0, Point(1, 2)):equals(create(0 / 0, Point(1, 2))))
      assert.is_false(create(0.0):equals(create(-0.0)))
      assert.is_false(create(0.0, 1):equals(create(0.0, 1.0)))
      assert.is_false(create(0.0):equals(create(0.0, "x")))
      assert.is_false(Point(1, 2):equals(nil))
      assert.is_false(Point(1, 2):equals "Point")
    end)

    it("keeps the members that it declares itself", function()
      local Range = loader:define("public record Range(int low, int high)", {
        ["public Range(int, int)"] = function(self, a, b)
          self.low, self.high = math.min(a, b), math.max(a, b)
        end,
        ["public int high()"] = function(self) return self.high + 100 end,
        ["public String toString()"] = function(self) return self.low .. ".." .. self.high end,
      })
      local range = Range(5, 2)
      assert.same({ 2, 105, "2..5" }, { range:low(), range:high(), tostring(range) })
    end)

    it("keeps a body that it was given before its first use", function()
      local Box = loader:define "public record Box<T>(T value)"
      Box:redefine { ["public T value()"] = function() return "replaced" end }
      assert.equal("replaced", Box(1):value())
    end)

    it("has up to 255 components", function()
      local components, values = {}, {}
      for index = 1, 255 do
        components[index], values[index] = "int c" .. index, index
      end
      local Wide = loader:define(("public record Wide(%s)"):format(table.concat(components, ", ")))
      local wide = Wide(table.unpack(values))
      assert.equal(255, wide:c255())
      assert.is_true(wide:equals(Wide(table.unpack(values))))
      assert.equal(Wide, albedo.class_of(wide))
    end)

    it("is rejected with the cause", function()
      assert_rejected("record's components", "record R")
      assert_rejected("a type and a name", "record R(int)")
      assert_rejected("declared twice", "record R(int x, long x)")
      assert_rejected("only instance fields", "record R(int x)", { "int y" })
      assert_rejected("must match", "record R(int x)", { "public long x()" })
      assert_rejected("must match", "record R(int x)", { "int x()" })
      assert_rejected("cannot be abstract", "abstract record R()")
    end)
  end)
end)

it("compiles the generated methods of records and enums", function()
  harness.assert_fully_compiled(function(runtime)
    local Point = runtime.app:define "public record Point(int x, int y)"
    local green = runtime.app:define("public enum Color", { "RED", "GREEN" }).static.GREEN
    return harness.define_body(runtime, function() return Point(3, 4):y() + green:ordinal() end)
  end)
end)
