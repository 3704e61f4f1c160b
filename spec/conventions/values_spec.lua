local conventions = require "spec.conventions.support"
local support = require "spec.support"

local assert_raises, run_repeatedly = support.assert_raises, conventions.run_repeatedly

local function format_fields(value)
  local text = ""
  for name, field_value in pairs(value) do
    text = ("%s%s=%s;"):format(text, name, field_value)
  end
  return text
end

conventions.describe_each_mode(describe, function(create_runtime)
  local vm, Vec
  before_each(function()
    vm = create_runtime()
    Vec = vm.app:define("struct Vec", { "double x", { "final double y", 9 } })
  end)

  describe("pairs", function()
    it("gives the fields that the caller may read, in layout order, null ones too", function()
      local Base = vm.app:define("public class a.Base", {
        { "public int z", 1 },
        { "private int secret", 2 },
        { "public int hidden", 3 },
        "public static int count",
        ["public String describe()"] = format_fields,
      })
      local object =
        vm.app:define("public class a.Derived extends a.Base", { "public String name", { "public int hidden", 4 } })()
      assert.same({ "z=1;name=nil;hidden=4;" }, run_repeatedly(vm, format_fields, object))
      assert.equal("z=1;secret=2;hidden=3;name=nil;", object:describe())
      assert.equal("z=1;secret=2;hidden=3;", vm:as(Base, format_fields, Base()))
      assert.equal("x=0.0;y=9.0;", format_fields(Vec()))
    end)

    it("gives a struct field as a view, and defers to __pairs", function()
      local Ship = vm.app:define("public class Ship", { "public Vec position" })
      local ship = Ship()
      for _, view in pairs(ship) do
        view.x = 5
      end
      assert.equal(5, ship.position.x)
      Ship:redefine { ["public Object __pairs()"] = function() return ("a1b2"):gmatch "(%a)(%d)" end }
      assert.equal("a=1;b=2;", format_fields(ship))
    end)
  end)

  describe("a struct without a constructor", function()
    it("takes values in order, by name, or from another", function()
      assert.same(
        { "x=1.0;y=2.0;", "x=1.0;y=9.0;", "x=0.0;y=3.0;", "x=4.0;y=5.0;", "x=0.0;y=9.0;" },
        run_repeatedly(
          vm,
          function()
            return format_fields(Vec(1, 2)),
              format_fields(Vec(1)),
              format_fields(Vec { y = 3 }),
              format_fields(Vec { 4, y = 5 }),
              format_fields(Vec {})
          end
        )
      )
      local original = Vec(1, 2)
      local copy = Vec(original)
      original.x = 7
      assert.equal("x=1.0;y=2.0;", format_fields(copy))
    end)

    it("takes tables for nested structs, and lists or strings for inline arrays", function()
      local Path = vm.app:define("struct Path", { "Vec origin", "Vec[2] points", "byte[4] tag", "pointer data" })
      local path = Path { origin = { x = 1 }, points = { { 2, 3 }, Vec(4, 5) }, tag = "ab" }
      assert.same({ 1, 3, 4, 98, 0 }, { path.origin.x, path.points[1].y, path.points[2].x, path.tag[2], path.tag[3] })
      assert.equal(2, Path(Vec(1, 2), nil, { 1 }, nil).origin.y)
      assert_raises("IllegalArgumentException", "holds 2 elements", Path, { points = { Vec(), Vec(), Vec() } })
    end)

    it("rejects what does not fit", function()
      assert_raises("IllegalArgumentException", "at most 2 values", Vec, 1, 2, 3)
      assert_raises("IllegalArgumentException", "at most 2 values", Vec, { 1, 2, 3 })
      assert_raises("IllegalArgumentException", "Vec#y", Vec, 1, "2")
      assert_raises("IllegalArgumentException", "both by position and by name", Vec, { 1, x = 2 })
      assert_raises("IllegalArgumentException", "not a boolean", Vec, { [true] = 2 })
      assert_raises("NoSuchFieldError", "'z'", Vec, { z = 1 })
      assert_raises("IllegalAccessError", "key", vm.app:define("struct Secret", { "private int key" }), 1)
    end)

    it("skips padding, and takes one member of a union", function()
      local Flags = vm.app:define("struct Flags", { "uint32_t low : 3", "int : 2", "uint32_t high : 3" })
      assert.equal("low=1;high=2;", vm:as(Flags, format_fields, Flags(1, 2)))
      local Word = vm.app:define("union Word", { "int bits", "float real" })
      assert.same({ 7, 0x3f800000 }, { Word(7).bits, Word({ real = 1 }).bits })
      assert_raises("IllegalArgumentException", "overlap", Word, { bits = 1, real = 1 })
    end)

    it("loses these forms when it gets a constructor", function()
      Vec:redefine {
        ["Vec(double)"] = function(self, value)
          self.x, self.y = value, value
        end,
      }
      assert.equal(3, Vec(3).y)
      assert.has_error(function() Vec(1, 2) end)
    end)
  end)

  describe("a callable value", function()
    it("is a body, an initializer, or a field's value", function()
      local body, initializer = spy.new(function(_, amount) return amount + 1 end), spy.new()
      local Doubler =
        vm.app:define("public class Doubler", { ["public int __call(int)"] = function(_, n) return 2 * n end })
      local Host = vm.app:define("public class Host", {
        { "public static Object handler", body },
        ["public int bump(int)"] = body,
        ["public static int twice(int)"] = Doubler(),
        ["public static Vec create(double, double)"] = Vec,
        static = initializer,
      })
      local host = Host()
      assert.same(
        { 2, 6, 4 },
        run_repeatedly(vm, function() return host:bump(1), Host.static.twice(3), Host.static.create(3, 4).y end)
      )
      assert.spy(body).was.called(4)
      assert.spy(body).was.called_with(host, 1)
      assert.spy(initializer).was.called(1)
      assert.equal(body, Host.static.handler)
      assert.equal("interpreted", vm:get_compilation(Host:get_method("bump", "int")).state)
    end)

    it("is not a table or an object without __call", function()
      for _, body in ipairs { setmetatable({}, {}), Vec() } do
        assert_raises(
          "ClassFormatError",
          "must be a function",
          vm.app.define,
          vm.app,
          "class Bad",
          { ["void run()"] = body }
        )
      end
      assert_raises("IllegalArgumentException", "expected function", vm.as, vm, Vec, Vec())
    end)
  end)
end)

describe("an error object", function()
  it("has the methods of its text, and concatenates", function()
    local vm = support.create_runtime()
    local _, problem = pcall(vm.app.load, vm.app, "a.Absent")
    local text = tostring(problem)
    assert.same({ text:find("a.Absent", 1, true) }, { problem:find("a.Absent", 1, true) })
    assert.same(
      { "ClassNotFound", text:upper(), #text },
      { problem:match "(%a+)Exception", problem:upper(), problem:len() }
    )
    assert.equal("<" .. text .. ">", "<" .. problem .. ">")
    assert.is_nil(problem.cause)
  end)
end)
