local support = require "spec.support"
local assert_raises, create_constant_function, get_sorted_ids =
  support.assert_raises, support.create_constant_function, support.get_sorted_ids

for _, cache in ipairs { "hashed", "linear", false } do
  describe("lookup with method_cache = " .. tostring(cache), function()
    local vm
    before_each(function() vm = support.create_runtime { method_cache = cache } end)

    local function define_class(header, ...) return vm.app:define("public " .. header, { ... }) end

    local function filter_own_members(members)
      local list = {}
      for _, id in ipairs(get_sorted_ids(members)) do
        if not id:find "^java%.lang" then list[#list + 1] = id end
      end
      return list
    end

    it("finds public members above, and declared ones only in the class", function()
      define_class("class A", "public int f", "int g", "public void m()", "protected void p()")
      local B = define_class("class B extends A", "private int h", "private void q()")
      assert.same({ "A#m():void" }, filter_own_members(B:get_methods()))
      assert.same({ "B#q():void" }, get_sorted_ids(B:get_declared_methods()))
      assert.same({ "A#f:int" }, get_sorted_ids(B:get_fields()))
      assert.same({ "B#h:int" }, get_sorted_ids(B:get_declared_fields()))
      assert.equal("A#m():void", B:get_method("m").id)
      assert_raises("NoSuchMethodException", "B.*p", B.get_method, B, "p")
      assert_raises("NoSuchMethodException", "B.*m", B.get_declared_method, B, "m")
      assert_raises("NoSuchFieldException", "h", B.get_field, B, "h")
      assert_raises("NoSuchFieldException", "f", B.get_declared_field, B, "f")
    end)

    it("returns nil for a miss from find_method and find_field", function()
      local A = define_class("class A", "public int f", "public void m(int)")
      assert.equal(A:get_method("m", "int"), A:find_method("m", "int"))
      assert.equal(A:get_field "f", A:find_field "f")
      assert.is_nil(A:find_method "m")
      assert.is_nil(A:find_field "m")
    end)

    it("caches a miss only for the same query, and only until a redefinition", function()
      local A = define_class("class A", "public void m(int)", "private void hidden()")
      local B = define_class "class B extends A"
      for _ = 1, 2 do
        assert.is_nil(B:find_method("m", "long"))
        assert.is_nil(A:find_method "hidden")
        assert.is_nil(B:find_method "late")
      end
      assert.equal("A#m(int):void", B:find_method("m", "int").id)
      assert.equal("A#hidden():void", A:get_declared_method("hidden").id)
      A:redefine { "public void late()" }
      assert.equal("A#late():void", B:find_method("late").id)
    end)

    it("matches parameter types exactly, given as classes or names", function()
      local A = define_class("class a.A", "public void m(a.A, long, String[])")
      local method = A:get_method("m", A, "long", "java.lang.String[]")
      assert.equal(method, A:get_method("m", "a.A", "long", "String []"))
      assert.equal(method, A:get_method("m", table.unpack(method.parameter_types)))
      assert.is_nil(A:find_method("m", A, "int", "String[]"))
      assert.is_nil(A:find_method("m", define_class "class a.B extends a.A", "long", "String[]"))
      assert.is_nil(A:find_method("m", vm:loader():define("class a.A", {}), "long", "String[]"))
    end)

    it("finds constructors only in the class, and never as methods", function()
      local A = define_class("class A", "public A()", "private A(int)")
      assert.same({ "A#<init>():void" }, get_sorted_ids(A:get_constructors()))
      assert.equal(2, #A:get_declared_constructors())
      assert.equal("A#<init>(int):void", A:get_declared_constructor("int").id)
      assert_raises("NoSuchMethodException", "int", A.get_constructor, A, "int")
      assert.is_nil(A:find_method "<init>")
    end)

    it("takes the most specific return type", function()
      define_class("class A", "public Object m()", "public Integer m()", "public Number m()")
      assert.equal("java.lang.Integer", define_class("class B extends A"):get_method("m").return_type.name)
    end)

    it("prefers a class's method to an interface's, and a subinterface's to its parent's", function()
      define_class("interface I", "void m()", "void n()")
      define_class("interface J extends I", "void n()")
      define_class("class A", "public void m()")
      local B = define_class "class B extends A implements I, J"
      assert.same({ "A#m():void", "J#n():void" }, filter_own_members(B:get_methods()))
      assert.equal("J#n():void", B:get_method("n").id)
    end)

    it("lists a method of two unrelated interfaces twice, and of a diamond once", function()
      define_class("interface I", "void m()")
      define_class("interface J", "void m()")
      define_class "interface K extends I"
      assert.same(
        { "I#m():void", "J#m():void" },
        filter_own_members(define_class("class A implements I, J, K"):get_methods())
      )
    end)

    it("gives an interface neither Object's methods nor its parents' statics", function()
      local I = define_class("interface I", { "static void s()", create_constant_function() })
      assert.same({ "I#s():void" }, get_sorted_ids(I:get_methods()))
      assert.same({}, define_class("interface J extends I"):get_methods())
      assert.is_nil(I:find_method "toString")
    end)

    it("looks for a field in the interfaces before the superclass", function()
      define_class("interface I", "int f")
      define_class("class A", "public int f")
      local B = define_class "class B extends A implements I"
      assert.equal("I#f:int", B:get_field("f").id)
      assert.same({ "A#f:int", "I#f:int" }, get_sorted_ids(B:get_fields()))
    end)

    it("lists a field of a diamond once, though a `find` searches meanwhile", function()
      local searches = 0
      local loader = vm:loader {
        find = function(self, name)
          local class = self:define("public class " .. name, {})
          searches = searches + #self:load("Other"):get_fields()
          return class
        end,
      }
      loader:define("public interface I", { "int k" })
      loader:define("public interface Other extends I", {})
      loader:define("public interface J extends I", { "T j" })
      loader:define("public interface K extends I", { "U u" })
      local fields = loader:define("public class A implements J, K", {}):get_fields()
      assert.same({ "I#k:int", "J#j:T", "K#u:U" }, get_sorted_ids(fields))
      assert.is_true(searches > 0)
    end)

    it("describes a member", function()
      local A = define_class("class a.A", "static public byte[] m(int, a.A)", "protected volatile String f")
      local m, f = A:get_method("m", "int", A), A:get_declared_field "f"
      assert.same({ "m", A, "public static", "a.A#m(int,a.A):byte[]" }, { m.name, m.class, m.modifiers, m.id })
      assert.same(
        { "int", "a.A", "byte[]" },
        { m.parameter_types[1].name, m.parameter_types[2].name, m.return_type.name }
      )
      assert.same({ "f", "protected volatile", "java.lang.String" }, { f.name, f.modifiers, f.type.name })
    end)

    it("returns fresh, equal copies, each with its own flag", function()
      local A =
        define_class("class A", { "private static int m()", create_constant_function(1) }, "private void other()")
      local opened, closed = A:get_declared_method("m"):set_accessible(true), A:get_declared_method "m"
      assert.is_true(opened == closed and not rawequal(opened, closed))
      assert.is_false(opened == A:get_declared_method "other")
      assert.equal(1, opened:invoke(nil))
      assert_raises("IllegalAccessException", "A#m", closed.invoke, closed, nil)
      assert_raises("IllegalAccessException", "A#m", opened.invoke, opened:set_accessible(false), nil)
    end)

    it("returns lists that the script may change", function()
      local A = define_class("class A", "public void m(int)")
      table.remove(A:get_declared_methods())
      table.remove(A:get_method("m", "int").parameter_types)
      assert.equal(1, #A:get_declared_methods()[1].parameter_types)
    end)

    it("counts hits and misses, and misses again after a redefinition", function()
      local A = define_class("class A", "public void m()")
      local function get_cache_counts()
        local before = vm:stats()
        A:get_declared_method "m"
        return { vm:stats().cache_hits - before.cache_hits, vm:stats().cache_misses - before.cache_misses }
      end
      assert.same({ 0, 1 }, get_cache_counts())
      assert.same(cache and { 1, 0 } or { 0, 1 }, get_cache_counts())
      A:redefine { ["public void m()"] = create_constant_function() }
      assert.same({ 0, 1 }, get_cache_counts())
    end)

    it("keeps no loader alive, and does not answer for a class that has gone", function()
      local Base =
        define_class("class Base", { "public int m()", create_constant_function(0) }, "public void take(Object)")
      local m = Base:get_method "m"
      local function run_lookups(round)
        local A = vm:loader():define("public class A extends Base", {
          "public int f" .. round,
          ["public int m()"] = create_constant_function(round),
        })
        assert.is_nil(Base:find_method("take", A))
        assert.is_nil(A:find_field("f" .. round - 1))
        assert.equal(0, A()["f" .. round])
        for _ = 1, 20 do
          assert.same({ round, round, round }, { A():m(), m:invoke(A()), A:get_method("m"):invoke(A()) })
        end
        return vm:weak(A)
      end
      for round = 1, 3 do
        local class = run_lookups(round)
        vm:collect()
        assert.is_nil(class:get())
      end
    end)
  end)
end
