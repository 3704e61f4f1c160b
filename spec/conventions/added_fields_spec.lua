local albedo = require "albedo"
local conventions = require "spec.conventions.support"
local native = require "spec.native.support"
local support = require "spec.support"

local assert_raises = support.assert_raises

local function assert_refused(pattern, class, members)
  local size, redefinitions, field_count = class.size, class.redefinitions, #class:get_declared_fields()
  assert_raises("UnsupportedOperationException", pattern, class.redefine, class, members)
  assert.same({ size, redefinitions, field_count }, { class.size, class.redefinitions, #class:get_declared_fields() })
end

conventions.describe_each_mode(describe, function(create_runtime)
  local vm, loader, Vec, Base, Derived
  before_each(function()
    vm = create_runtime()
    support.defer_cleanup(function() assert.is_true(vm:verify()) end)
    loader = vm:loader()
    Vec = loader:define("struct Vec", { "double x", "double y" })
    Base =
      loader:define("public class Base", { "public Base next", { "public byte tag", 1 }, "public static Vec origin" })
    Derived = loader:define("public class Derived extends Base", { "public Vec position", "public int count" })
  end)

  describe("an added field", function()
    it("appears in live instances, which keep their values, identity and hashes", function()
      local base, derived = Base(), Derived()
      base.next, derived.next, derived.count = derived, base, 5
      local array, weak, hash = vm:array(Base, { derived }), vm:weak(derived), derived:hashCode()
      Base:redefine {
        { "public byte flag", 2 },
        { "public String name", "new" },
        { "public Vec size", Vec(3, 4) },
        "public Object extra",
      }
      native.move_all_objects(vm)
      for _, instance in ipairs { base, derived, Base(), Derived() } do
        assert.same({ 1, 2, "new", 4 }, { instance.tag, instance.flag, instance.name, instance.size.y, instance.extra })
      end
      assert.same(
        { derived, base, derived, derived, hash, 5 },
        { base.next, derived.next, array[1], weak:get(), derived:hashCode(), derived.count }
      )
      assert.equal("new", Derived:get_field("name"):get(derived))
    end)

    it("leaves views, references, paths and accessors on their fields", function()
      local derived = Derived()
      local view, reference = derived.position, albedo.unsafe.field(Derived, "ref int count")(derived)
      local get_y, set_y = Derived:compile "position.y"
      local get_count, set_count = albedo.unsafe.field(Derived, "int count")
      local field = Derived:get_field "count"
      local read = vm:compile_function(function()
        local sum = 0
        for _ = 1, 3 do
          sum = view.y + get_y(derived) + get_count(derived) + reference.value + field:get(derived) + derived.count
        end
        return sum
      end)
      view.y, reference.value = 100, 1
      assert.equal(204, read())
      Base:redefine { { "public long[5] padding", { -1, -1, -1, -1, -1 } } }
      assert.equal(204, read())
      set_y(derived, 200)
      set_count(derived, 2)
      assert.equal(408, read())
      assert.is_true(rawequal(view, derived.position))
      assert.same({ -1, -1, -1, -1, -1 }, native.convert_to_list(derived.padding))
    end)

    it("may be static, and the other static fields keep their addresses", function()
      local origin, list = Base.static.origin, {}
      Base:redefine {
        { "public static Object list", list },
        ["public static final int LIMIT"] = 3,
        "public static Base first",
      }
      Base:redefine { "public static Vec corner", "public int id" }
      Base.static.first, Base.static.corner.x, origin.x = Derived(), 7, 8
      native.move_all_objects(vm)
      assert.same(
        { 3, 7, 8, 1 },
        conventions.run_repeatedly(
          vm,
          function() return Derived.static.LIMIT, Base.static.corner.x, Base.static.origin.x, Base.static.first.tag end
        )
      )
      assert.is_true(rawequal(list, Base.static.list) and rawequal(origin, Base.static.origin))
      assert.matches("Base.first", tostring(vm:why(vm:weak(Base.static.first))))
    end)

    it("keeps what its pointers and references refer to alive", function()
      local derived = Derived()
      Base:redefine { "public pointer data", "public Object value" }
      local weak = (function()
        local buffer = vm:buffer("int", 1)
        derived.data, derived.value = buffer, { 42 }
        return vm:weak(buffer)
      end)()
      vm:collect()
      assert.same({ true, 42 }, { weak:get() ~= nil, derived.value[1] })
    end)

    it("may come from under a running body, or beside a suspended one", function()
      local on_step
      Derived:redefine {
        ["public int run(int)"] = function(self, limit)
          local position = self.position
          for index = 1, limit do
            self.count, position.x = self.count + 1, position.x + 1
            if index % 20 == 0 then on_step(index) end
          end
          return self.count + position.x + self.position.x
        end,
        ["public int run_nested(int)"] = function(self, limit) return self:run(limit) + self.count end,
      }
      on_step = function(index) coroutine.yield(index) end
      local resume = coroutine.wrap(function() return Derived():run_nested(30) end)
      assert.equal(20, resume())
      on_step = function(index) Base:redefine { { "public long added" .. index, -1 } } end
      assert.equal(4 * 70, Derived():run_nested(70))
      assert.equal(4 * 30, resume())
    end)

    it("reaches subclasses in any state and loader, and unloads with its class", function()
      local child = vm:loader { parent = loader }
      local Unused = child:define("public class Unused extends Derived", { { "public String label", "a" } })
      local Measured = child:define("public class Measured extends Derived", { { "public short own", 3 } })
      local size = Measured.size
      Base:redefine { { "public long id", 9 } }
      assert.same(
        { size + 8, 9, 3, 9, "a" },
        { Measured.size, Measured().id, Measured().own, Unused().id, Unused().label }
      )
      local weak = vm:weak(loader)
      loader, child, Vec, Base, Derived, Unused, Measured = nil, nil, nil, nil, nil, nil, nil -- luacheck: ignore 311
      vm:collect()
      assert.is_nil(weak:get())
    end)
  end)

  describe("a redefinition with fields", function()
    it("may repeat the existing ones unchanged", function()
      local base = Base()
      base.tag, Base.static.origin.x = 5, 6
      for _ = 1, 2 do
        Base:redefine {
          "public Base next",
          { "public byte tag", 1 },
          { "public static Vec origin", Vec(1, 1) },
          { "public String name", "n" },
        }
      end
      assert.same({ 5, 6, "n", 4 }, { base.tag, Base.static.origin.x, base.name, #Base:get_declared_fields() })
      assert_refused("type or the modifiers of Base#tag", Base, { "public int tag" })
      assert_refused("type or the modifiers of Base#tag", Base, { "private byte tag" })
      assert_refused("initial value of Base#tag", Base, { { "public byte tag", 2 } })
      assert_refused("initial value of Base#name", Base, { { "public String name", "m" } })
    end)

    it("may not change a constant, an annotation or a bit field's width", function()
      local function declare_constants(limit, name)
        return { { "public static final int LIMIT", limit }, { "public static final String NAME", name } }
      end
      local Defined = loader:define("public class Defined", declare_constants(1, "a"))
      for _, class in ipairs { Defined, Base:redefine(declare_constants(1, "a")) } do
        class:redefine(declare_constants(1, "a"))
        assert_refused("value of the constant %a+#LIMIT", class, declare_constants(2, "a"))
        assert_refused("value of the constant %a+#NAME", class, declare_constants(1, "b"))
        assert.same({ 1, "a" }, { class.static.LIMIT, class.static.NAME })
      end
      loader:define("public @interface Marker", {})
      assert_refused("annotations of Base#tag", Base, { "@Marker public byte tag" })
      local Flags = loader:define("struct Flags", { "int mode : 3" })
      Flags:redefine { "int mode : 3" }
      assert_refused("type or the modifiers of Flags#mode", Flags, { "int mode : 4" })
    end)

    it("changes nothing if any member is bad", function()
      local derived = Derived()
      for _, bad in ipairs {
        { "public int[2] pair", { 1, 2, 3 } },
        { "public Object shared", {} },
        { "public Absent absent", "x" },
        "public Absent absent",
        "public static Absent[] absent",
        "public int first",
        "public long[200000000] huge",
      } do
        assert.is_false(
          pcall(
            Base.redefine,
            Base,
            { "public int first", { "public static Object held", derived }, bad, ["public void run()"] = print }
          )
        )
      end
      assert.same({ 0, 3, 0 }, { Base.redefinitions, #Base:get_declared_fields(), #Base:get_declared_methods() })
      assert_refused("every copy of a struct", Vec, { "double z" })
    end)

    it("is refused while a C body depends on the layout", function()
      local library = native.load_fixture()
      local Root = loader:define("public class Root", {})
      local Counter = loader:define("public class Counter extends Root", {
        "public long count",
        { "public byte step", 2 },
        ["public long bump(Counter this, int)"] = library.counter_bump,
      })
      local counter = Counter()
      assert_refused("C body of Counter#bump", Root, { "public int id" })
      assert_refused("C body of Counter#bump", Counter, { "public int id" })
      Counter:redefine { "public static int total" }
      Counter:redefine { "public int id", ["public long bump(Counter this, int)"] = library.counter_bump }
      assert.equal(6, counter:bump(3))
      Counter:redefine { ["public long bump(int)"] = function() return 0 end }
      local imports = { vm:import(library, "long counter_peek(Counter)", loader) }
      assert_refused("C body of C#counter_peek", Root, { "public int id" })
      assert.is_function(table.remove(imports))
      Root:redefine { "public int first" }
      assert.equal(6, counter.count)
    end)

    it("is refused while C points at an instance", function()
      local derived, call_count = Derived(), 0
      local sort = vm:import(albedo.library "c", "void qsort(ref Vec, size_t, size_t, pointer)", loader)
      local compare <close> = native.create_callback(vm, "int compare(pointer, pointer)", function()
        call_count = call_count + 1
        assert_refused("Derived is pinned", Base, { "public int id" })
        return 0
      end)
      sort(derived.position, 2, 8, compare)
      Base:redefine { "public int id" }
      assert.same({ 1, 0 }, { call_count, derived.id })
    end)

    it("in a finalizer moves everything but structs", function()
      local derived = Derived()
      support.call_in_finalizer(function()
        assert_refused("finalizer", Base, { "public long id" })
        Derived:redefine { { "public long id", 4 } }
      end)
      assert.equal(4, derived.id)
    end)
  end)

  describe("get_body", function()
    it("gives a Lua body that its replacement can call, with the class's access", function()
      local Account = loader:define("public class Account", {
        "private int cents",
        ["public int add(int)"] = function(self, amount)
          self.cents = self.cents + amount
          return self.cents
        end,
        ["private void audit()"] = print,
        "public void absent()",
      })
      local account, add = Account(), Account:get_method("add", "int")
      for _ = 1, 2 do
        local previous = add:get_body()
        Account:redefine { ["public int add(int)"] = function(self, amount) return previous(self, 2 * amount) end }
      end
      assert.same({ 16 }, conventions.run_repeatedly(vm, function() return account:add(1) end))
      assert.is_nil(Account:get_method("absent"):get_body())
      local audit = Account:get_declared_method "audit"
      assert_raises("IllegalAccessException", "audit", audit.get_body, audit)
    end)

    it("gives a C body too", function()
      local library = native.load_fixture()
      local Counter = loader:define("public class Counter", {
        "public long count",
        "public byte step",
        ["public Counter(Counter this, byte)"] = library.counter_init,
        ["public long bump(Counter this, int)"] = library.counter_bump,
        ["public static int divide(int, int, ref int)"] = library.divide,
      }, { hidden = true })
      local construct, bump = Counter:get_constructors()[1]:get_body(), Counter:get_method("bump", "int"):get_body()
      Counter:redefine {
        ["public Counter(byte)"] = function(self, step) construct(self, step + 1) end,
        ["public long bump(int)"] = function(self, times) return -bump(self, times) end,
      }
      vm:collect()
      assert.same({ -6 }, conventions.run_repeatedly(vm, function() return Counter(1):bump(3) end))
      assert_raises("IllegalArgumentException", "Counter", bump, Base(), 1)
      for _, method in ipairs(Counter:get_declared_methods()) do
        if method.name == "divide" then assert.same({ 3, 1 }, { method:get_body()(7, 2, 0) }) end
      end
    end)
  end)
end)

describe("adding a field to more instances than fit #nostress", function()
  it("collects first, and then fails without a change", function()
    local vm = support.create_runtime { heap = "8m", young = "2m" }
    local Item = vm.app:define("public class Item", { { "public int id", 1 } })
    local items = vm:array(Item, 10000)
    for index = 1, #items do
      items[index] = Item()
    end
    assert_raises("OutOfMemoryError", "heap space", Item.redefine, Item, { "public byte[1000] data" })
    assert.same({ 4, 1 }, { Item.size, items[1].id })
    for index = 2, #items do
      items[index] = nil
    end
    Item:redefine { "public byte[1000] data" }
    assert.same({ 1, 1000, true }, { items[1].id, #items[1].data, vm:verify() })
  end)
end)
