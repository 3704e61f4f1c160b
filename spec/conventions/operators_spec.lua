local conventions = require "spec.conventions.support"
local support = require "spec.support"

local assert_raises, run_repeatedly = support.assert_raises, conventions.run_repeatedly

local BINARY_OPERATORS = {
  add = "+",
  sub = "-",
  mul = "*",
  div = "/",
  mod = "%",
  pow = "^",
  idiv = "//",
  band = "&",
  bor = "|",
  bxor = "~",
  shl = "<<",
  shr = ">>",
  concat = "..",
}

conventions.describe_each_mode(describe, function(create_runtime)
  local vm
  before_each(function() vm = create_runtime() end)

  for _, kind in ipairs { "class", "struct" } do
    it("each operator of a " .. kind .. " calls the method of its name", function()
      local members = { { "public int id", 7 } }
      for name in pairs(BINARY_OPERATORS) do
        members[("public String __%s(int)"):format(name)] = function(self, n) return name .. self.id .. n end
      end
      for index, name in ipairs { "unm", "bnot", "len" } do
        members[("public int __%s()"):format(name)] = function(self) return self.id + index end
      end
      members["public int __call(int, int)"] = function(self, a, b) return self.id * a + b end
      local value = vm.app:define(("public %s Operand"):format(kind), members)()
      for name, symbol in pairs(BINARY_OPERATORS) do
        assert.same(
          { name .. "72" },
          run_repeatedly(vm, load(("return function(a) return a %s 2 end"):format(symbol))(), value)
        )
      end
      assert.same({ 8, 9, 10, 17 }, run_repeatedly(vm, function(a) return -a, ~a, #a, a(2, 3) end, value))
    end)
  end

  it("operators are inherited, overridden, overloaded and redefined", function()
    vm.app:define("public interface Sized", { ["default int __len()"] = function() return 3 end })
    local Base = vm.app:define("public class Base implements Sized", {
      ["public String __add(int)"] = function() return "int" end,
      ["public String __add(Base)"] = function() return "Base" end,
    })
    local Derived = vm.app:define(
      "public class Derived extends Base",
      { ["public String __add(int)"] = function() return "override" end }
    )
    local function apply(a, b) return a + 1, a + b, b + 1, #b end
    assert.same({ "int", "Base", "override", 3 }, run_repeatedly(vm, apply, Base(), Derived()))
    Base:redefine {
      ["public int __len()"] = function() return 4 end,
      ["public String __add(Base)"] = function() return "new" end,
    }
    assert.same({ "int", "new", "override", 4 }, run_repeatedly(vm, apply, Base(), Derived()))
  end)

  it("comparisons sort, __le defaults to __lt, and == stays identity", function()
    local Money = vm.app:define("public class Money", {
      "public int cents",
      ["public Money(int)"] = function(self, cents) self.cents = cents end,
      ["public boolean __lt(Money)"] = function(self, other) return self.cents < other.cents end,
      ["public boolean __eq(Money)"] = function() return true end,
    })
    local list = { Money(3), Money(1), Money(2) }
    table.sort(list)
    assert.same({ 1, 2, 3 }, { list[1].cents, list[2].cents, list[3].cents })
    local function compare(a, b) return a < b, a <= b, a > b, a >= b, a == b end
    assert.same({ true, true, false, false, false }, run_repeatedly(vm, compare, Money(1), Money(2)))
    assert.same({ false, true, false, true, false }, run_repeatedly(vm, compare, Money(1), Money(1)))
    Money:redefine { ["public boolean __le(Money)"] = function() return false end }
    assert.is_false(Money(1) <= Money(2))
  end)

  it("a right operand uses a static method, or commutes with a number", function()
    local Scale = vm.app:define("public class Scale", {
      ["public int __mul(int)"] = function(_, factor) return 10 * factor end,
      ["public int __sub(int)"] = function(_, amount) return 10 - amount end,
      ["public static int __div(int, Scale)"] = function(dividend) return dividend // 10 end,
      ["public static String __concat(Object, Object)"] = function(a, b) return type(a) .. type(b) end,
    })
    assert.same(
      { 30, 5, "stringuserdata", "userdatastring" },
      run_repeatedly(vm, function(a) return 3 * a, 50 / a, "" .. a, a .. "" end, Scale())
    )
    assert_raises("NoSuchMethodError", "static __sub", function() return 1 - Scale() end)
  end)

  it("an operand without the method defers to the other, or raises an error that names it", function()
    local plain = vm.app:define("public class Plain", {})()
    assert.equal(plain, plain + setmetatable({}, { __add = function(left) return left end }))
    for name, fn in pairs {
      __add = function() return plain + "1" end,
      __mul = function() return 2 * plain end,
      __le = function() return plain <= plain end,
      __concat = function() return "text" .. plain end,
      __len = function() return #plain end,
      __call = function() return plain() end,
      __close = function() local _ <close> = plain end,
    } do
      assert_raises("NoSuchMethodError", "Plain value: its class has no method " .. name, fn)
    end
    local foreign = create_runtime().app:define("public class Foreign", {})()
    assert_raises("NoSuchMethodError", "__add", function() return plain + foreign end)
    assert_raises("IllegalArgumentException", "an object or a struct", debug.getmetatable(plain).__add, 1, 2)
    vm:close()
    assert_raises("IllegalStateException", "closed", function() return -plain end)
  end)

  it("an operator checks access and arguments, and may yield", function()
    local Guarded = vm.app:define("public class Guarded", {
      ["private int __unm()"] = function() return 1 end,
      ["public int negate()"] = function(self) return -self end,
      ["public int __add(int)"] = function(_, amount) return coroutine.yield(amount) end,
    })
    local guarded = Guarded()
    assert.equal(1, guarded:negate())
    assert_raises("IllegalAccessError", "__unm", function() return -guarded end)
    assert_raises("IllegalArgumentException", "__add", function() return guarded + {} end)
    local resume = coroutine.wrap(function() return guarded + 5 end)
    assert.same({ 5, 6 }, { resume(), resume(6) })
  end)

  it("__close gets the error only if it has a parameter", function()
    local log = {}
    local Plain =
      vm.app:define("public class Plain", { ["public void __close()"] = function() log[#log + 1] = "closed" end })
    local Aware = vm.app:define("public class Aware", {
      ["public void __close(Object)"] = function(_, problem) log[#log + 1] = problem or "no error" end,
    })
    local function run(problem)
      local _ <close> = Plain()
      local _ <close> = Aware()
      if problem then error(problem, 0) end
    end
    run()
    assert.same({ false, "failed" }, { pcall(run, "failed") })
    assert.same({ "no error", "closed", "failed", "closed" }, log)
  end)

  it("__index and __newindex get the keys that name no member", function()
    local items = { 10, 20 }
    local list = vm.app:define("public class List", {
      { "public int size", 2 },
      "private int secret",
      ["public Object __index(Object)"] = function(_, key) return items[key] end,
      ["public void __newindex(Object, Object)"] = function(_, key, value) items[key] = value end,
      ["public String __tostring()"] = function() return "a list" end,
    })()
    assert.same(
      { 2, 20, "x", 30 },
      run_repeatedly(vm, function(a)
        a[3], a.name = 30, "x"
        return a.size, a[2], a.name, a[3]
      end, list)
    )
    local visited = {}
    for index, item in ipairs(list) do
      visited[index] = item
    end
    assert.same({ 10, 20, 30 }, visited)
    assert.equal("a list", tostring(list))
    assert_raises("IllegalAccessError", "secret", function() return list.secret end)
  end)
end)
