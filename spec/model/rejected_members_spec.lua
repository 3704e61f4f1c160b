local albedo = require "albedo"
local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function

describe("a definition", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  local function define_class(members) return vm:loader():define("public class A", members) end

  it("rejects a mutable initial value in an instance field, but not in a static one", function()
    local Vector, Item = vm.app:define("struct Vector", { "int x" }), vm.app:define("public class Item", {})
    for _, case in ipairs {
      { "Object", {} },
      { "Object", Item() },
      { "Object", Vector() },
      { "Object", io.stdout },
      { "Object", coroutine.create(print) },
      { "Item", Item() },
      { "int[]", vm:array("int", 1) },
      { "pointer", vm:buffer("int", 1) },
      { "pointer", Vector() },
    } do
      assert_raises("IllegalArgumentException", "A#f.*constructor", define_class, { { case[1] .. " f", case[2] } })
      assert.is_not_nil(define_class({ { ("public static %s f"):format(case[1]), case[2] } }).static.f)
    end
  end)

  it("accepts initial values that are immutable or copied", function()
    local Vector = vm.app:define("struct Vector", { "int x" })
    local Class = define_class {
      { "public Object text", "x" },
      { "public Object boxed", vm:box("int", 1) },
      { "public Object fn", print },
      { "public Object type", Vector },
      { "public Vector position", Vector() },
      { "public int numbers[2]", { 1, 2 } },
    }
    local first, second = Class(), Class()
    first.position.x, first.numbers[1] = 5, 5
    assert.same({ "x", 1, 0, 1 }, { second.text, second.boxed, second.position.x, second.numbers[1] })
  end)

  it("rejects char wherever C would see its storage", function()
    local library, pattern = albedo.library(), "byte.*ushort"
    for _, field in ipairs { "char c", "char name[8]" } do
      assert_raises("ClassFormatError", pattern, vm.app.define, vm.app, "struct S", { field })
    end
    local signatures = { "int abs(char[])", "int abs(int, ref char)", "char[] abs(int)", "int abs(char[][])" }
    for _, signature in ipairs(signatures) do
      local declaration = "public static " .. signature
      assert_raises("ClassFormatError", pattern, vm.import, vm, library, signature)
      assert_raises("ClassFormatError", pattern, define_class, { [declaration] = library.abs })
      local Class = define_class { [declaration] = create_constant_function() }
      assert_raises("ClassFormatError", pattern, Class.redefine, Class, { [declaration] = library.abs })
      local method = Class:get_declared_methods()[1]
      assert_raises("ClassFormatError", pattern, method.pointer, method)
    end
    assert.equal(65, vm:import(library, "char abs(char)")(65))
    assert.equal(4, define_class({ "char pair[2]" }).size)
  end)

  it("rejects a redefinition that changes a result type, and changes nothing", function()
    local Class = define_class {
      ["public String m(int)"] = create_constant_function "old",
      ["public int other()"] = create_constant_function(1),
    }
    for _, result_type in ipairs { "long", "Object", "void" } do
      local members = {
        [("public %s m(int)"):format(result_type)] = create_constant_function(),
        ["public int other()"] = create_constant_function(2),
      }
      assert_raises("UnsupportedOperationException", "result type of A#m", Class.redefine, Class, members)
    end
    assert.same({ "old", 1 }, { Class():m(0), Class():other() })
  end)

  it("names a mistyped type in an import", function()
    local pattern = "unknown type 'doubel' in 'double cos%(doubel%)'.*spelling"
    assert_raises("NoClassDefFoundError", pattern, vm.import, vm, albedo.library "m", "double cos(doubel)")
  end)
end)
