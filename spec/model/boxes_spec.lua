-- The texts and hash codes are OpenJDK 25's.
local support = require "spec.support"

describe("a box", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  it("is written as Java writes it", function()
    for text, box in pairs {
      A = { "char", 65 },
      ["é"] = { "char", 0xe9 },
      ["€"] = { "char", 0x20ac },
      ["\0"] = { "char", 0 },
      ["0.30000000000000004"] = { "double", 0.1 + 0.2 },
      ["0.3"] = { "float", 0.1 + 0.2 },
      ["-0.0"] = { "double", -1 / math.huge },
      ["1200.0"] = { "double", 1200 },
      ["123.456"] = { "double", 123.456 },
      ["0.001"] = { "double", 1e-3 },
      ["9.99E-4"] = { "double", 9.99e-4 },
      ["1.0E7"] = { "double", 1e7 },
      ["4.9E-324"] = { "double", 2 ^ -1074 },
      ["-Infinity"] = { "double", -math.huge },
      NaN = { "float", 0 / 0 },
    } do
      assert.equal(text, vm:box(table.unpack(box)):toString())
    end
  end)

  it("of one NaN equals that of another, and hashes alike", function()
    for type, hash in pairs { float = 2143289344, double = 2146959360 } do
      local one, other = vm:box(type, 0 / 0), vm:box(type, -(0 / 0))
      assert.same({ true, hash, hash }, { one:equals(other), one:hashCode(), other:hashCode() })
      assert.is_false(one:equals(vm:box(type, 1)))
    end
  end)

  it("of a string is hashed by its UTF-16 units", function()
    local hash = vm.boot:load("Object"):get_method "hashCode"
    assert.same({ 96354, 519312283 }, { hash:invoke "abc", hash:invoke "é€😀a" })
    assert.equal(0xe2 * 31 + 0x82, hash:invoke "\xe2\x82")
  end)

  it("of an unsigned value goes back where it came from, if it is in range", function()
    for type, most in pairs { ubyte = 255, ushort = 65535, uint = (1 << 32) - 1, ulong = -1, size_t = -1 } do
      local Holder = vm:loader():define("public class Holder", { { ("public %s n"):format(type), most } })
      local field, holder = Holder:get_field "n", Holder()
      local box = field:get_boxed(holder)
      holder.n = 0
      field:set(holder, box)
      assert.equal(most, holder.n)
      if most > 0 then
        support.assert_raises("IllegalArgumentException", type, field.set, field, holder, vm:box("long", most + 1))
      end
    end
  end)

  support.describe_each_tier(describe, function(options)
    it("equals itself, and no box of another class", function()
      vm:set(options)
      local box = vm:box("int", 1000)
      for _ = 1, 2 do
        assert.same({ true, false }, { box:equals(box), box:equals(vm:box("long", 1000)) })
      end
    end)

    it("reaches a Lua body as its value, whatever the other arguments need", function()
      vm:set(options)
      local function format_values(...) return ("%s %s %s %s"):format(...) end
      local declaration = "public static String show(Integer, Object, Float, Double)"
      local call = vm.app:define("public class A", { [declaration] = format_values }).static.show
      for _ = 1, 2 do
        assert.equal("1 true 0.5 2.0", call(vm:box("int", 1), vm:box("boolean", true), vm:box("float", 0.5), 2))
        assert.equal("1 65 nil 2.5", call(1, vm:box("char", 65), nil, vm:box("double", 2.5)))
        support.assert_raises("IllegalArgumentException", "argument 1", call, vm:box("long", 1), nil, nil, nil)
        support.assert_raises("IllegalArgumentException", "argument 1", call, 1 << 31, nil, nil, nil)
      end
    end)
  end)

  it("of a struct is a copy", function()
    vm.app:define("struct V", { "int x" })
    local Holder = vm.app:define("public class Holder", { "public V v" })
    local holder = Holder()
    holder.v.x = 1
    local before = vm:stats().allocated_bytes
    local box = Holder:get_field("v"):get_boxed(holder)
    holder.v.x = 2
    assert.equal(1, box.x)
    assert.is_true(vm:stats().allocated_bytes > before)
  end)
end)
