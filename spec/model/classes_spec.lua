local albedo = require "albedo"
local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function

describe("classes", function()
  local vm, app
  before_each(function()
    vm = support.create_runtime()
    app = vm.app
  end)

  describe("construction", function()
    it("gives a class with no constructor a public one that runs its superclass's", function()
      app:define("public class A", { "public int x", ["public A()"] = function(self) self.x = 1 end })
      local B = app:define("public class B extends A", {})
      assert.equal(1, B().x)
      assert.equal("public", B:get_constructor().modifiers)
    end)

    it("looks for the superclass's constructor only when called", function()
      app:define("public class A", { ["public A(int)"] = create_constant_function() })
      assert_raises("NoSuchMethodError", "A", app:define("public class B extends A", {}))
    end)

    it("does not reach a superclass's constructor that is private or in another package", function()
      app:define("public class a.A", { ["A()"] = create_constant_function() })
      assert_raises("IllegalAccessError", "a%.A#<init>", app:define("public class b.B extends a.A", {}))
      assert.truthy(app:define("public class a.B extends a.A", {})())
    end)

    it("does not inherit constructors", function()
      app:define(
        "public class A",
        { ["public A()"] = create_constant_function(), ["public A(int)"] = create_constant_function() }
      )
      assert_raises("IllegalArgumentException", "B", app:define("public class B extends A", {}), 1)
    end)

    it("checks access, while allocate runs no constructor and checks nothing", function()
      local A = app:define("class a.A", { ["private A()"] = function() error "not called" end })
      assert_raises("IllegalAccessError", "a%.A", A)
      assert.equal(A, albedo.class_of(A:allocate()))
    end)

    it("is rejected for an abstract class or an interface", function()
      for _, header in ipairs { "public abstract class A", "public interface I" } do
        local class = app:define(header, {})
        assert_raises("InstantiationException", class.name, class)
        assert_raises("InstantiationException", class.name, class.allocate, class)
      end
    end)
  end)

  describe("fields", function()
    it("share one static between a class and its subclasses", function()
      local A = app:define("public class A", { "public static String s" })
      app:define("public class B extends A", {}).static.s = "shared"
      assert.equal("shared", A.static.s)
    end)

    it("keep a hidden field apart from the one that hides it", function()
      local A = app:define("public class A", { { "public int x", 1 } })
      local b = app:define("public class B extends A", { { "public int x", 2 } })()
      assert.same({ 2, 1 }, { b.x, A:get_field("x"):get(b) })
    end)

    it("give a body its own private field, though a subclass declares the same name", function()
      app:define("public class A", { { "private int x", 1 }, ["public int get()"] = function(self) return self.x end })
      assert.equal(1, app:define("public class B extends A", { { "private int x", 2 } })():get())
    end)

    it("do not overlap, whatever their widths", function()
      app:define("public class A", { "public byte a", "public long b", "public byte c" })
      local b = app:define("public class B extends A", { "public short d", "public Object e", "public int f" })()
      b.a, b.b, b.c, b.d, b.e, b.f = -1, -2, -3, -4, "e", -6
      vm:scavenge()
      assert.same({ -1, -2, -3, -4, "e", -6 }, { b.a, b.b, b.c, b.d, b.e, b.f })
    end)

    it("are written, if final, only by their class's constructor or initialiser", function()
      local A = app:define("public class A", {
        "public final int x",
        "public static final int S",
        ["public A()"] = function(self) self.x = 1 end,
        ["public void change()"] = function(self) self.x = 2 end,
        static = function(class) class.static.S = 3 end,
      })
      local a = A()
      assert_raises("IllegalAccessError", "final", a.change, a)
      assert_raises("IllegalAccessError", "final", function() a.x = 2 end)
      assert_raises("IllegalAccessError", "final", function() A.static.S = 4 end)
      assert.same({ 1, 3 }, { a.x, A.static.S })
    end)

    it("win over a method of the same name only for a caller that may read them", function()
      local A = app:define("public class A", {
        { "private int size", 3 },
        ["public int size()"] = function(self) return self.size end,
      })
      assert.equal(3, A():size())
    end)

    it("are laid out the same if a loader uses the class while it resolves their types", function()
      local A
      local loader = vm:loader { find = function() A:allocate() end }
      loader:define("public struct Pair", { "public int x" })
      A = loader:define("public class A", { "public Absent absent", "public Pair pair" })
      assert.equal(0, A().pair.x)
    end)

    it("may have names too long for Lua to intern", function()
      local name = ("long"):rep(20)
      local A = app:define(
        "public class A",
        { "public int " .. name, [("public int %sm()"):format(name)] = create_constant_function(2) }
      )
      local a = A()
      a[("long"):rep(20)] = 1
      assert.equal(3, a[("lo" .. "ng"):rep(20)] + a[name .. "m"](a))
    end)

    it("are an error when unknown", function()
      local A = app:define("public class A", { "public int x", ["public void m()"] = create_constant_function() })
      assert_raises("NoSuchFieldError", "absent", function() A().absent = 1 end)
      assert_raises("NoSuchFieldError", "m", function() A().m = 1 end)
      assert.matches("^NoSuch", select(2, pcall(function() return A().absent end)).kind)
      assert.has_error(function() return A.static.x end)
    end)
  end)

  describe("assignability", function()
    it("follows superclasses and interfaces, however indirect", function()
      local I, J = app:define("public interface I", {}), app:define("public interface J extends I", {})
      local A, B = app:define("public class A implements J", {}), app:define("public class B extends A", {})
      for _, above in ipairs { B, A, J, I, app:load "Object" } do
        assert.is_true(above:is_assignable_from(B))
        assert.is_true(above:is_instance(B()))
      end
      assert.is_true(app:load("Object"):is_assignable_from(I))
      assert.is_false(B:is_assignable_from(A))
      assert.is_false(J:is_assignable_from(I))
      assert.is_false(B:is_instance(A()))
      assert.is_false(A:is_instance(nil))
    end)

    it("casts nil and instances, and names both loaders when the names are equal", function()
      local One = vm:loader({ name = "one" }):define("public class A", {})
      local Two = vm:loader({ name = "two" }):define("public class A", {})
      local one = One()
      assert.equal(one, One:cast(one))
      assert.is_nil(One:cast(nil))
      assert.matches("two", assert_raises("ClassCastException", "one", Two.cast, Two, one).message)
    end)
  end)

  describe("Object", function()
    it("has a constructor and three methods", function()
      local Object = vm.boot:load "java.lang.Object"
      assert.same({
        "java.lang.Object#equals(java.lang.Object):boolean",
        "java.lang.Object#hashCode():int",
        "java.lang.Object#toString():java.lang.String",
      }, support.get_sorted_ids(Object:get_declared_methods()))
      assert.same({ "java.lang.Object#<init>():void" }, support.get_sorted_ids(Object:get_constructors()))
    end)

    it("compares by identity, and keeps its hash code when it moves", function()
      local A = app:define("public class a.A", {})
      local a = A()
      local hash = a:hashCode()
      vm:scavenge()
      vm:collect()
      assert.equal(hash, a:hashCode())
      assert.equal(("a.A@%x"):format(hash), a:toString())
      assert.same({ true, false, false }, { a:equals(a), a:equals(A()), a:equals(nil) })
    end)

    it("may be of a static class only if that is nested", function()
      local Entry = app:define("public static class a.Map$Entry", {})
      assert.same({ "public static", true }, { Entry.modifiers, Entry:is_instance(Entry()) })
      assert_raises("ClassFormatError", "private if it is nested", app.define, app, "public static class a.Map", {})
    end)

    it("says so when a method is called without ':'", function()
      local a = app:define("public class A", { ["public void m(int)"] = function() end })()
      assert_raises("IllegalArgumentException", "receiver.*called with ':'", function() a.m(1) end)
      local S = app:define("public class S", { ["public static void g(int)"] = function() end })
      assert_raises("IllegalArgumentException", "called with '%.'", function() S.static:g(1) end)
      assert_raises("IllegalArgumentException", "nil for a static", function() S:get_method("g", "int"):invoke(1) end)
      assert_raises("IllegalArgumentException", "of set.*called with ':'", function() vm.set { stress = true } end)
      assert_raises("IllegalArgumentException", "of leaks.*called with ':'", function() vm.leaks() end)
    end)

    it("gives a Lua table one identity", function()
      local Object, t = app:load "Object", {}
      local equals, hash = Object:get_method("equals", "Object"), Object:get_method "hashCode"
      assert.same({ true, false }, { equals:invoke(t, t), equals:invoke(t, {}) })
      assert.equal(hash:invoke(t), hash:invoke(t))
    end)
  end)

  describe("arrays", function()
    it("are made from a length, a list or a string, and indexed from 1", function()
      assert.equal(0, vm:array("long", 3)[3])
      assert.equal(0, #vm:array("int", 0))
      local seen = {}
      for i, value in ipairs(vm:array("double", { 1.5, 2, 3 })) do
        seen[i] = value
      end
      assert.same({ 1.5, 2.0, 3.0 }, seen)
      local bytes = vm:array("byte", "a\0\255")
      assert.same({ 3, -1, "a\0\255", "a" }, { #bytes, bytes[3], bytes:string(), bytes:string(1) })
    end)

    it("give pairs every element, nil too", function()
      local indexes = {}
      for index in pairs(vm:array("String", table.pack("a", nil, "c", nil))) do
        indexes[#indexes + 1] = index
      end
      assert.same({ 1, 2, 3, 4 }, indexes)
    end)

    it("reject an index outside them", function()
      local array = vm:array("int", 2)
      for _, index in ipairs { 0, -1, 3, math.maxinteger, math.mininteger } do
        assert_raises("ArrayIndexOutOfBoundsException", nil, function() array[index] = 1 end)
      end
      assert_raises("ArrayIndexOutOfBoundsException", nil, function() return array[0] end)
      assert_raises("ArrayIndexOutOfBoundsException", "3", function() vm:array("byte", 2):string(3) end)
      assert_raises("NegativeArraySizeException", "%-1", vm.array, vm, "int", -1)
    end)

    it("check their elements", function()
      assert_raises("IllegalArgumentException", "bytes", function() vm:array("int", 1):string() end)
      assert_raises("IllegalArgumentException", "byte", vm.array, vm, "byte", { 1, 200 })
      assert_raises("IllegalArgumentException", "int", function() vm:array("int", 1)[1] = "1" end)
    end)

    it("are covariant, with a check at each store", function()
      local A = app:define("public class A", { "public static A[] all", "public static long[] wide" })
      local B = app:define("public class B extends A", {})
      A.static.all = vm:array(B, 1)
      A.static.all[1] = B()
      assert_raises("ArrayStoreException", "A", function() A.static.all[1] = A() end)
      assert_raises("IllegalArgumentException", "int%[%]", function() A.static.wide = vm:array("int", 1) end)
    end)

    it("nest, and have one class for each element type", function()
      local rows = vm:array("int[]", { vm:array("int", { 7 }) })
      assert.equal(7, rows[1][1])
      assert.equal("int[][]", albedo.class_of(rows).name)
      assert.equal(albedo.class_of(rows[1]), albedo.class_of(vm:array("int", 0)))
      assert.is_true(albedo.class_of(vm:array("Object", 0)):is_instance(rows))
      assert.is_false(albedo.class_of(vm:array("Object", 0)):is_instance(rows[1]))
    end)
  end)

  it("raise errors that give the script's position, the kind and the message", function()
    local line = debug.getinfo(1, "l").currentline + 1
    local err = assert_raises("ClassNotFoundException", "a%.Gone", function() app:load "a.Gone" end)
    assert.matches("classes_spec.lua:" .. line .. ": ClassNotFoundException: " .. err.message, tostring(err), 1, true)
    assert.equal("failed: " .. tostring(err), "failed: " .. err)
  end)
end)
