local albedo = require "albedo"
local support = require "spec.support"
local assert_raises, create_constant_function, get_sorted_ids =
  support.assert_raises, support.create_constant_function, support.get_sorted_ids

describe("declarations", function()
  local vm, app
  before_each(function()
    vm = support.create_runtime()
    app = vm.app
  end)

  describe("a header", function()
    it("gives the name, the modifiers and the supertypes in order", function()
      local A, I, J = app:define("class a.A", {}), app:define("interface a.I", {}), app:define("interface a.J", {})
      local B = app:define("final public class a.B extends a.A implements a.J, a.I", {})
      assert.equal("a.B", B.name)
      assert.equal("public final", B.modifiers)
      assert.equal(app, B.loader)
      assert.equal(A, B.superclass)
      assert.same({ J, I }, B.interfaces)
      assert.equal(0, B.redefinitions)
    end)

    it("has Object as the default superclass, and an interface has none", function()
      assert.equal(vm.boot:load "Object", app:define("class A", {}).superclass)
      assert.is_nil(app:define("interface I", {}).superclass)
      assert.is_nil(vm.boot:load("Object").superclass)
    end)

    it("looks for a simple name in its package, then in no package, then in java.lang", function()
      app:define("public class a.Number", {})
      app:define("public class Number", {})
      assert.equal("a.Number", app:define("class a.B extends Number", {}).superclass.name)
      assert.equal("Number", app:define("class b.B extends Number", {}).superclass.name)
      assert.equal("java.lang.String", app:define("class b.C", { "String s" }):get_declared_field("s").type.name)
    end)

    it("takes a nested class's binary name, in its constructor too", function()
      local Entry = app:define("public class a.Map$Entry", { ["public Map$Entry(int)"] = create_constant_function() })
      assert.same({ "a.Map$Entry#<init>(int):void" }, get_sorted_ids(Entry:get_constructors()))
    end)
  end)

  describe("a member", function()
    it("is a string, a pair or a keyed body", function()
      local A = app:define("public class A", {
        "public int plain",
        { "public int paired", 2 },
        { "public int one()", create_constant_function(1) },
        ["public static int keyed"] = 3,
        ["public int four()"] = create_constant_function(4),
      })
      local a = A()
      assert.same({ 0, 2, 1, 3, 4 }, { a.plain, a.paired, a:one(), A.static.keyed, a:four() })
    end)

    it("may name its parameters and what it throws", function()
      local A = app:define("class a.A", { "native long[] m(final int count, byte b[], String... rest) throws X, y.Z" })
      assert.same({ "a.A#m(int,byte[],java.lang.String[]):long[]" }, get_sorted_ids(A:get_declared_methods()))
    end)

    it("may be named by one of Albedo's type words", function()
      for _, word in ipairs { "ubyte", "ushort", "uint", "ulong", "size_t", "pointer", "ref", "struct" } do
        local A = vm:loader():define("public class A", { { "public int " .. word, 1 } })
        local B = vm:loader()
          :define("public class B", { [("public int %s()"):format(word)] = create_constant_function(2) })
        assert.equal(3, A()[word] + B()[word](B()))
      end
    end)

    it("comes in list order, then in the sorted order of the keys", function()
      local A = app:define("class A", { "static int z", "static int y", ["static int b"] = 1, ["static int a"] = 1 })
      local names = {}
      for i, field in ipairs(A:get_declared_fields()) do
        names[i] = field.name
      end
      assert.same({ "z", "y", "a", "b" }, names)
    end)

    it("may mention a type that is defined later", function()
      local A = app:define("public class A", { ["public static Later same(Later)"] = function(x) return x end })
      local later = app:define("public class Later", {})()
      assert.equal(later, A.static.same(later))
    end)

    it("starts as zero, false or nil", function()
      local a = app:define("public class A", { "public long i", "public float f", "public boolean b", "public A a" })()
      assert.same({ 0, "float", false }, { a.i, math.type(a.f), a.b, a.a })
    end)

    it("has its initial value in every instance, allocated ones too", function()
      app:define("public class A", { { "public String s", "text" }, { "public boolean b", true } })
      local B = app:define("public class B extends A", { { "public double d", 0.5 } })
      for _, b in ipairs { B(), B:allocate() } do
        assert.same({ "text", true, 0.5 }, { b.s, b.b, b.d })
      end
    end)

    it("of an interface is public, and abstract unless it has a body", function()
      local I =
        app:define("interface I", { "void bare()", ["void full()"] = create_constant_function(), ["int LIMIT"] = 3 })
      assert.equal("public abstract", I:get_method("bare").modifiers)
      assert.equal("public", I:get_method("full").modifiers)
      assert.equal("public static final", I:get_field("LIMIT").modifiers)
    end)

    it("is not read again from the table that declared it", function()
      local pair = { "public static int m()", create_constant_function(1) }
      local A = app:define("public class A", { pair })
      pair[2] = create_constant_function(2)
      assert.equal(1, A.static.m())
    end)
  end)

  describe("the JVM's checks, not javac's,", function()
    it("let members differ in type alone", function()
      local A = app:define("class A", { "int f", "long f", "native int m()", "native long m()" })
      assert.same({ "A#f:int", "A#f:long" }, get_sorted_ids(A:get_declared_fields()))
      assert.same({ "A#m():int", "A#m():long" }, get_sorted_ids(A:get_declared_methods()))
    end)

    it("let a concrete class keep an abstract method", function()
      local a = app:define("public class A", { "public abstract void m()" })()
      assert_raises("AbstractMethodError", "m", a.m, a)
    end)

    it("let an override narrow access", function()
      local A = app:define("public class A", { ["public int m()"] = create_constant_function(1) })
      local B = app:define("public class B extends A", { ["protected int m()"] = create_constant_function(2) })
      assert.equal(2, A:get_method("m"):invoke(B()))
    end)

    it("let a constructor leave out super", function()
      app:define("public class A", { ["public A()"] = function() error "not called" end })
      local B = app:define("public class B extends A", { ["public B()"] = create_constant_function() })
      assert.equal(B, albedo.class_of(B()))
    end)

    it("let a concrete method have no body until it is called", function()
      local A = app:define("public class A", { "public static void m()" })
      assert_raises("UnsatisfiedLinkError", "A#m", A.static.m)
    end)
  end)

  describe("a rejected definition", function()
    local FORMAT, CHANGE = "ClassFormatError", "IncompatibleClassChangeError"
    local body = create_constant_function()
    local cases = {
      { "no kind", FORMAT, "a%.X", "public a.X" },
      { "a bad name", FORMAT, "a%.%.X", "class a..X" },
      { "final and abstract", FORMAT, "final", "final abstract class a.X" },
      { "a final interface", FORMAT, "final", "final interface a.X" },
      { "an interface twice", FORMAT, "b%.I", "class a.X implements b.I, b.I" },
      { "a final superclass", CHANGE, "b%.Final", "class a.X extends b.Final" },
      { "String as superclass", CHANGE, "String", "class a.X extends String" },
      { "an interface as superclass", CHANGE, "b%.I", "class a.X extends b.I" },
      { "a class as interface", CHANGE, "b%.Open", "class a.X implements b.Open" },
      { "a hidden superclass", "IllegalAccessError", "b%.Hidden", "class a.X extends b.Hidden" },
      { "a missing superclass", "NoClassDefFoundError", "b%.Gone", "class a.X extends b.Gone" },
      { "itself as superclass", "ClassCircularityError", "a%.X", "class a.X extends a.X" },
      { "a final method overridden", CHANGE, "sealed", "class a.X extends b.Open", { "public native void sealed()" } },
      { "a field twice", FORMAT, "duplicate", "class a.X", { "int duplicate", "private int duplicate" } },
      {
        "a method twice",
        FORMAT,
        "duplicate",
        "class a.X",
        { "void duplicate(int a)", ["void duplicate(int b)"] = body },
      },
      {
        "one type spelt two ways",
        FORMAT,
        "duplicate",
        "class a.X",
        { "String duplicate", "java.lang.String duplicate" },
      },
      { "two visibilities", FORMAT, "private", "class a.X", { "public private int x" } },
      { "a final volatile field", FORMAT, "volatile", "class a.X", { "final volatile int x" } },
      { "a void field", FORMAT, "void", "class a.X", { "void x" } },
      { "a private abstract method", FORMAT, "abstract", "class a.X", { "private abstract void m()" } },
      { "an abstract method's body", FORMAT, "abstract", "class a.X", { ["abstract void m()"] = body } },
      { "a static constructor", FORMAT, "static", "class a.X", { ["static X()"] = body } },
      { "another class's constructor", FORMAT, "Y", "class a.X", { ["Y()"] = body } },
      { "an interface's constructor", FORMAT, "constructor", "interface a.X", { ["X()"] = body } },
      { "a keyed instance field", FORMAT, "list", "class a.X", { ["int x"] = 1 } },
      { "a private class", FORMAT, "modifiers", "private class a.X" },
      { "an abstract field", FORMAT, "abstract", "class a.X", { "abstract int x" } },
      { "an interface's private field", FORMAT, "public", "interface a.X", { "private int x" } },
      { "an interface's final method", FORMAT, "final", "interface a.X", { ["final void m()"] = body } },
      { "a class's default method", FORMAT, "default", "class a.X", { ["default void m()"] = body } },
      { "another class as receiver", FORMAT, "receiver", "class a.X", { "void m(b.Open this)" } },
      { "a number as member", "IllegalArgumentException", "member 2", "class a.X", { "int x", 7 } },
      { "a table as key", "IllegalArgumentException", "key", "class a.X", { [{}] = body } },
      { "a table as initialiser", "IllegalArgumentException", "static", "class a.X", { static = {} } },
      { "a package of the JDK's", "SecurityException", "java%.lang", "class java.lang.X" },
      { "unclosed type arguments", FORMAT, "',' or '>'", "class a.X", { "List<String names" } },
      { "an unclosed annotation", FORMAT, "'%)'", "class a.X", { "@A(1 void m()" } },
    }
    for _, case in ipairs(cases) do
      local fault, kind, pattern, header, members = table.unpack(case)
      it("names " .. fault .. ", and leaves the name free", function()
        app:define("public interface b.I", {})
        app:define("public final class b.Final", {})
        app:define("public class b.Open", { ["public final void sealed()"] = body })
        app:define("class b.Hidden", {})
        local classes = vm:stats().classes
        assert_raises(kind, pattern, app.define, app, header, members or {})
        assert.is_nil(app:find_loaded "a.X")
        assert.equal(classes, vm:stats().classes)
        assert.equal("a.X", app:define("class a.X", {}).name)
        assert.is_true(vm:verify())
      end)
    end

    it("names a member whose body or value is of the wrong type", function()
      for declaration, value in pairs { ["void m()"] = 7, ["static int x"] = "7", ["static byte x"] = 300 } do
        local ok, err = pcall(app.define, app, "class A", { [declaration] = value })
        assert.is_false(ok)
        assert.matches(declaration:match "[mx]%f[^%a]", err.message)
        assert.is_nil(app:find_loaded "A")
      end
    end)

    it("does not skip members after a hole in the list", function()
      assert.has_error(function() app:define("class A", { [1] = "int a", [3] = "int c" }) end)
    end)
  end)

  it("take tabs, line breaks, a trailing semicolon and non-ASCII names", function()
    local A = app:define("\r\n public\tclass  géo.Größe\r\n", {
      { "public\tint\n größe ;", 2 },
      ["public int\r\n\t两倍 ( int  数 ) ;"] = function(self, n) return self["größe"] * n end,
    })
    assert.equal("géo.Größe", A.name)
    assert.equal(6, A:get_method("两倍", "int"):invoke(A(), 3))
  end)
end)
