local albedo = require "albedo"
local support = require "spec.support"
local assert_raises = support.assert_raises

local vm, loader

before_each(function()
  vm = support.create_runtime()
  loader = vm:loader()
end)

describe("generic syntax", function()
  it("is erased to the first bound", function()
    loader:define "public interface a.Map<K, V>"
    local Cache = loader:define("public class a.Cache<K extends Number & Serializable, V> implements Map<K, V[]>", {
      "public Map<? super K, Map<String, int[]>>[] shards",
      "public V get(K key) throws E",
      "public <V extends W, W extends K> V[] pick(V... values)",
      "public <T> Cache(T seed)",
    })
    assert.equal("a.Cache#shards:a.Map[]", Cache:get_field("shards").id)
    assert.equal("java.lang.Object", Cache:get_method("get", "Number").return_type.name)
    local pick = Cache:get_method("pick", "Number[]")
    assert.same({ "java.lang.Number[]", true, "public" }, { pick.return_type.name, pick.is_varargs, pick.modifiers })
    assert.equal("a.Cache#<init>(java.lang.Object):void", Cache:get_constructors()[1].id)
  end)

  it("is rejected with the cause", function()
    for member, pattern in pairs {
      ["Map<int> x"] = "reference type, not int",
      ["Map<String x"] = "',' or '>'",
      ["<T extends U, U extends T> T m()"] = "cyclic",
      ["<T> T x"] = "a field has no type parameters",
      ["abstract <" .. ("T, "):rep(64) .. "U> void m()"] = "at most 64 type parameters",
      [("Map<"):rep(100)] = "nest at most",
    } do
      assert_raises("ClassFormatError", pattern, loader.define, loader, "class A", { member })
    end
  end)
end)

it("gives parameter names, and the JDK's for those without", function()
  local A = loader:define("class A", { "void named(A this, int count, String[] names)", "void partly(int, int b)" })
  local named, partly = table.unpack(A:get_declared_methods())
  assert.same({ { "count", "names" }, true }, { named.parameter_names, named.has_parameter_names })
  assert.same({ { "arg0", "b" }, false }, { partly.parameter_names, partly.has_parameter_names })
end)

describe("an array class", function()
  it("is Cloneable and Serializable, and has a component type", function()
    local Cloneable, Serializable = vm.boot:load "Cloneable", vm.boot:load "java.io.Serializable"
    local matrix = albedo.class_of(vm:array("int[]", 1))
    assert.same({ Cloneable, Serializable }, matrix.interfaces)
    assert.is_true(vm.boot:load("Cloneable[]"):is_assignable_from(matrix))
    assert.is_false(vm.boot:load("Cloneable[]"):is_assignable_from(matrix.component_type))
    assert.equal("int", matrix.component_type.component_type.name)
    assert.is_nil(Cloneable.component_type)
  end)

  it("fits Serializable, as strings and boxes do", function()
    local holder = loader:define("public class Holder", { "public Serializable value" })()
    for _, value in ipairs { vm:array("int", 1), "text", 1, 1.5, true } do
      holder.value = value
      assert.equal(value, holder.value)
    end
    assert_raises("IllegalArgumentException", "Serializable", function() holder.value = holder end)
  end)
end)

describe("a sealed class", function()
  it("admits only the subtypes that it permits, in its own loader", function()
    local Shape = loader:define "public sealed interface a.Shape permits Circle, a.Polygon, b.Hidden"
    local Circle = loader:define "record a.Circle(double radius) implements Shape"
    assert.same({ Circle }, Shape.permitted_subclasses)
    local child = vm:loader { parent = loader }
    assert_raises(
      "IncompatibleClassChangeError",
      "another loader",
      child.define,
      child,
      "class a.Polygon implements Shape"
    )
    local Polygon = loader:define "public abstract non-sealed class a.Polygon implements Shape"
    loader:define "class a.Square extends Polygon"
    assert.same({ true, false, "public abstract" }, { Shape.is_sealed, Polygon.is_sealed, Shape.modifiers })
    assert.is_nil(Polygon.permitted_subclasses)
    for header, pattern in pairs {
      ["class a.Line implements Shape"] = "does not permit",
      ["public class b.Circle implements a.Shape"] = "does not permit",
      ["class b.Hidden implements a.Shape"] = "only public classes",
    } do
      assert_raises("IncompatibleClassChangeError", pattern, loader.define, loader, header)
    end
    assert_raises("ClassFormatError", "go together", loader.define, loader, "sealed class A")
    assert_raises("ClassFormatError", "sealed", loader.define, loader, "final sealed class A permits B")
  end)
end)

describe("a nest", function()
  it("shares its private members, directly and through reflection", function()
    local Outer = loader:define("public class a.Outer", { { "private int secret", 7 } })
    local Inner =
      loader:define("private static class a.Outer$Inner", { ["private static int m()"] = function() return 1 end })
    local Deep = loader:define "protected class a.Outer$Inner$Deep"
    assert.same({ Outer, Outer, Outer }, { Outer.nest_host, Inner.nest_host, Deep.nest_host })
    assert.same({ Outer, Inner, Deep }, Inner.nest_members)
    assert.same({ "private static", "protected" }, { Inner.modifiers, Deep.modifiers })
    local function read_directly() return Outer().secret + Inner.static.m() end
    local function read_reflectively() return Outer:get_declared_field("secret"):get(Outer()) end
    assert.same({ 8, 7 }, { vm:as(Deep, read_directly), vm:as(Inner, read_reflectively) })
    for _, non_nestmate in ipairs {
      loader:define "class a.OuterMost",
      loader:define "class a.Outer$$Enhancer",
      loader:define("class a.Outer$Hidden", {}, { hidden = true }),
      vm:loader({ parent = loader }):define "class a.Outer$Foreign",
    } do
      assert.equal(non_nestmate, non_nestmate.nest_host)
      assert_raises("IllegalAccessError", "private", vm.as, vm, non_nestmate, read_directly)
      assert_raises("IllegalAccessException", "private", vm.as, vm, non_nestmate, read_reflectively)
    end
  end)
end)
