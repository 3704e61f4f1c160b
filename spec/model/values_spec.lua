local albedo = require "albedo"
local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function

local RANGES = {
  byte = { -128, 127 },
  short = { -32768, 32767 },
  char = { 0, 65535 },
  int = { -(1 << 31), (1 << 31) - 1 },
  ubyte = { 0, 255 },
  ushort = { 0, 65535 },
  uint = { 0, (1 << 32) - 1 },
}
local WIDER = {
  boolean = "boolean",
  byte = "byte short int long float double",
  short = "short int long float double",
  char = "char int long float double",
  int = "int long float double",
  long = "long float double",
  float = "float double",
  double = "double",
}

describe("values", function()
  support.describe_each_tier(describe, function(options)
    local vm
    before_each(function() vm = support.create_runtime(options) end)

    -- Every operation that stores a value of `type`, each as a function that returns the stored value.
    local function list_store_paths(type)
      local pending
      local A = vm:loader():define("public class A", {
        ("public %s field"):format(type),
        ("public static %s shared"):format(type),
        [("public static %s same(%s)"):format(type, type)] = function(x) return x end,
        [("public %s result()"):format(type)] = function() return pending end,
      })
      local a, array, field, method = A(), vm:array(type, 1), A:get_field "field", A:get_method("same", type)
      local function create_store_path(holder, key)
        return function(x)
          holder[key] = x
          return holder[key]
        end
      end
      return {
        A.static.same,
        method:bind(),
        function(x) return method:invoke(nil, x) end,
        function(x)
          field:set(a, x)
          return field:get(a)
        end,
        function(x)
          pending = x
          return a:result()
        end,
        create_store_path(a, "field"),
        create_store_path(A.static, "shared"),
        create_store_path(array, 1),
      }
    end

    local function assert_accepted(type, pairs_of_values)
      for _, route in ipairs(list_store_paths(type)) do
        for _, pair in ipairs(pairs_of_values) do
          local expected, got = pair[#pair], route(pair[1])
          assert.equal(expected, got)
          assert.equal(math.type(expected or ""), math.type(got or ""))
        end
      end
    end

    local function assert_rejected(type, ...)
      for _, route in ipairs(list_store_paths(type)) do
        for i = 1, select("#", ...) do
          local ok, err = pcall(route, (select(i, ...)))
          assert.is_false(ok, ("%s took %s"):format(type, select(i, ...)))
          assert.matches(err.kind, "IllegalArgumentException ArrayStoreException")
        end
      end
    end

    for type, range in pairs(RANGES) do
      it("fit " .. type .. " when whole and in range", function()
        assert_accepted(type, { { range[1] }, { range[2] }, { 3.0, 3 }, { -0.0, 0 } })
        assert_rejected(
          type,
          range[1] - 1,
          range[2] + 1,
          range[2] + 1.0,
          1 << 32,
          1.5,
          0 / 0,
          math.huge,
          "1",
          true,
          nil
        )
      end)
    end

    it("fit a 64-bit type with all their bits", function()
      for _, type in ipairs { "long", "ulong", "size_t" } do
        assert_accepted(type, { { math.maxinteger }, { math.mininteger }, { -1 }, { 2.0 ^ 53, 1 << 53 } })
        assert_rejected(type, 2.0 ^ 64, 0.5, 0 / 0, "1", nil)
      end
      assert_rejected("long", 2.0 ^ 63)
      assert_accepted("ulong", { { 2.0 ^ 63, math.mininteger } })
    end)

    it("fit any floating type, rounded once", function()
      assert_accepted("double", { { 0.1 }, { 3, 3.0 }, { -math.huge } })
      assert_accepted("float", { { 0.1, 0x1.99999ap-4 }, { (1 << 24) + 1, 0x1p24 }, { 1e300, math.huge } })
      assert_accepted("float", { { (1 << 60) + (1 << 36) + 1, 0x1.000002p60 } })
      assert_rejected("double", "1", true, nil, {})
    end)

    it("are booleans only when true or false", function()
      assert_accepted("boolean", { { true }, { false } })
      assert_rejected("boolean", 0, 1, "true", nil)
    end)

    it("are strings only when they are strings, of any bytes", function()
      assert_accepted("String", { { "" }, { "a\0b" }, { "\255é" }, { ("long"):rep(1000) }, { nil } })
      assert_rejected("String", 1, true, {})
    end)

    it("come back from an Object as they went in", function()
      assert_accepted(
        "Object",
        { { 1 }, { 1.0 }, { true }, { false }, { "s" }, { {} }, { print }, { io.stdout }, { nil } }
      )
      assert_accepted("Object", { { coroutine.create(print) }, { vm }, { vm.app }, { vm.app:load "String" } })
    end)

    it("are boxed as the box asked for", function()
      assert_accepted("Integer", { { 7 }, { 7.0, 7 }, { nil } })
      assert_accepted("Float", { { 7, 7.0 } })
      assert_accepted("Number", { { 7 }, { 0.5 } })
      assert_rejected("Byte", 128, 0.5, "1", true)
      assert_rejected("Number", "1", true, {})
    end)

    for from, wider in pairs(WIDER) do
      it("in a real " .. from .. " box are unboxed, then only widened", function()
        local box = vm:box(from, from == "boolean" or 1)
        for to in pairs(WIDER) do
          if wider:find("%f[%a]" .. to) then
            assert_accepted(to, { { box, to == "boolean" or (to == "float" or to == "double") and 1.0 or 1 } })
          else
            assert_rejected(to, box)
          end
        end
      end)
    end

    it("in a real box do not become another box", function() assert_rejected("Long", vm:box("int", 1)) end)

    it("must be as many as the parameters", function()
      local A = vm.app:define("public class A", { ["public static void m(Object)"] = create_constant_function() })
      A.static.m(nil)
      assert_raises("IllegalArgumentException", "A#m", A.static.m)
      assert_raises("IllegalArgumentException", "A#m", A.static.m, nil, nil)
    end)

    it("that do not fit are named with the member, the position and both types", function()
      local A = vm.app:define("public class A", { ["public static void m(int, short)"] = create_constant_function() })
      local message = assert_raises("IllegalArgumentException", "A#m", A.static.m, 1, "text").message
      assert.matches("2", message)
      assert.matches("short.*[Ss]tring", message)
    end)

    it("reach a Lua body converted", function()
      local got
      local A = vm.app:define("public class A", {
        ["public static void m(int, double, float, Object)"] = function(...) got = ("%s %s %s %s"):format(...) end,
      })
      A.static.m(1.0, 2, (1 << 24) + 1, vm:box("short", 4))
      assert.equal("1 2.0 16777216.0 4", got)
    end)

    it("are not returned by a void method, and only one is by any other", function()
      local A = vm.app:define("public class A", {
        ["public static void none()"] = create_constant_function(1),
        ["public static int one()"] = function() return 1, 2 end,
      })
      assert.is_nil((A.static.none()))
      assert.same({ 1 }, { A.static.one() })
    end)
  end)

  it("keep their box's class in a field", function()
    local vm = support.create_runtime()
    local A = vm.app:define("public class A", { "public Object held" })
    local a, field = A(), A:get_field "held"
    for name, value in pairs { Long = 1, Double = 0.5, Boolean = true, Character = vm:box("char", 65) } do
      a.held = value
      assert.equal("java.lang." .. name, albedo.class_of(field:get_boxed(a)).name)
    end
  end)

  it("leave a field as it was when they do not fit", function()
    local a = support.create_runtime().app:define("public class A", { { "public byte b", 5 } })()
    assert_raises("IllegalArgumentException", "A#b", function() a.b = 256 end)
    assert.equal(5, a.b)
  end)

  it("of another runtime are not instances here", function()
    local A = support.create_runtime().app:define("public class A", { "public A next" })
    local other_runtime_instance = support.create_runtime().app:define("public class A", { "public A next" })()
    assert.is_false(A:is_instance(other_runtime_instance))
    assert_raises("IllegalArgumentException", nil, function() A().next = other_runtime_instance end)
  end)
end)
