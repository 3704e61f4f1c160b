local class_files = require "spec.class_files.support"
local harness = require "spec.compiler.harness"
local support = require "spec.support"

local function list_bridges(class)
  local ids = {}
  for _, method in ipairs(class:get_declared_methods()) do
    if method.is_bridge and method.is_synthetic then table.insert(ids, (method.id:gsub("java%.lang%.", ""))) end
  end
  table.sort(ids)
  return ids
end

local function return_constant(value)
  return function() return value end
end

describe("a bridge method", function()
  local vm, loader, Sink

  before_each(function()
    vm = support.create_runtime()
    loader = vm:loader()
    Sink = loader:define("public interface a.Sink<K, V>", { "String put(K)", "String find(Object)", "V get()" })
  end)

  it("calls the override that the type argument selects, and no other overload", function()
    local A = loader:define("public class a.A implements Sink<String, A>", {
      ["public String put(A)"] = return_constant "overload",
      ["public String put(String)"] = function(_, text) return text .. "!" end,
      ["public String find(String)"] = return_constant "overload",
      ["public boolean equals(A)"] = return_constant(true),
      ["public A get()"] = function(self) return self end,
    })
    local a, put = A(), Sink:get_method("put", "Object"):bind()
    assert.same({ "a.A#get():Object", "a.A#put(Object):String" }, list_bridges(A))
    assert.same({ "x!", "x!", "overload" }, { put(a, "x"), a:put "x", a:put(a) })
    assert.equal(a, Sink:get_method("get"):invoke(a))
    assert.equal(a, a:get())
    support.assert_raises("IllegalArgumentException", "java.lang.String", put, a, a)
  end)

  it("follows type arguments through supertypes, arrays and bounds", function()
    loader:define(
      "public interface a.Swapped<X, Y extends Number> extends Sink<Y, X>",
      { "<U extends X> void all(U[])" }
    )
    loader:define "public interface a.Fixed extends Swapped<int[], Long>"
    local B = loader:define("public class b.B implements a.Fixed", {
      ["public String put(Long)"] = function(_, value) return "long " .. value end,
      ["public void all(int[][])"] = function() end,
    })
    assert.same({ "b.B#all(Object[]):void", "b.B#put(Object):String" }, list_bridges(B))
    assert.equal("long 5", Sink:get_method("put", "Object"):invoke(B(), 5))
  end)

  it("overrides a concrete method, and reaches subclasses' and redefined bodies", function()
    local Base = loader:define("public class a.Base<T>", { ["public int rank(T)"] = return_constant(0) })
    local Middle = loader:define("public class a.Middle extends Base<String>", {
      ["public int rank(String)"] = return_constant(1),
    })
    local Leaf =
      loader:define("public class a.Leaf extends Middle", { ["public int rank(String)"] = return_constant(2) })
    local rank = Base:get_method("rank", "Object"):bind()
    assert.same({ 0, 1, 2 }, { rank(Base(), ""), rank(Middle(), ""), rank(Leaf(), "") })
    Middle:redefine { ["public int rank(String)"] = return_constant(3) }
    assert.equal(3, rank(Middle(), ""))
  end)

  it("is not generated for a raw supertype, or if the class declares the erased method", function()
    local Raw = loader:define("abstract class a.Raw implements Sink", { "public native String put(String)" })
    local Explicit = loader:define(
      "abstract class a.Explicit implements Sink<String, Object>",
      { "public native String put(String)", "public native String put(Object)" }
    )
    assert.same({ {}, {} }, { list_bridges(Raw), list_bridges(Explicit) })
  end)

  it("loads the types of its target at its first call", function()
    local A = loader:define("public class a.A implements Sink<Absent, A>", { ["public String put(Absent)"] = tostring })
    support.assert_raises("NoClassDefFoundError", "Absent", Sink:get_method("put", "Object"):bind(), A(), nil)
  end)

  it("cannot override a final method", function()
    loader:define("public class a.Base<T>", { "public final native void take(T)" })
    local header, members = "class a.Derived extends Base<String>", { "public native void take(String)" }
    support.assert_raises("IncompatibleClassChangeError", "final", loader.define, loader, header, members)
  end)

  it("implements an abstract method of a class file", function()
    local runtime = support.create_runtime { jdk = class_files.jdk }
    local Version = runtime.app:define("public record a.Version(int major) implements Comparable<Version>", {
      ["public int compareTo(Version)"] = function(self, other) return self.major - other.major end,
    })
    local compare = runtime.boot:load("java.lang.Comparable"):get_method("compareTo", "Object")
    assert.equal(2, compare:invoke(Version(5), Version(3)))
    local Names = runtime.app:define(
      "abstract class a.Names extends java.util.AbstractList<String>",
      { "public native String get(int)", "public native boolean contains(String)" }
    )
    assert.same({ "a.Names#get(int):Object" }, list_bridges(Names))
  end)

  it("behaves the same in compiled code", function()
    harness.assert_same_outcomes(function(runtime)
      local Source = runtime.app:define("public interface Source<T>", { "int size(T)" })
      local Text = runtime.app:define("public class Text implements Source<String>", {
        ["public int size(String)"] = function(_, text) return #text end,
      })
      local size, text = Source:get_method("size", "Object"), Text()
      return harness.define_body(runtime, function() return size:invoke(text, "four") end)
    end)
  end)
end)
