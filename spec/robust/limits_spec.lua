-- Each limit of docs/limits.md: the last size that works, and the first that is rejected.
local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function

local ERROR_KINDS = {
  ["transitive interfaces"] = "LinkageError",
  ["inheritance depth"] = "LinkageError",
  ["struct nesting depth"] = "ClassCircularityError",
  ["delegation depth"] = "IllegalArgumentException",
  ["a loader's name"] = "IllegalArgumentException",
  ["a compiled path"] = "IllegalArgumentException",
}

local function create_numbered_list(count, format)
  local items = {}
  for i = 1, count do
    items[i] = format:gsub("#", i)
  end
  return items
end

describe("the limit on", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  -- `build(loader, size)` must work at `limit`, and fail one past it with a message that gives the limit.
  local function test_limit(limit_name, limit, build)
    it(("%s is %d #nostress"):format(limit_name, limit), function()
      build(vm:loader(), limit)
      assert_raises(ERROR_KINDS[limit_name] or "ClassFormatError", tostring(limit), build, vm:loader(), limit + 1)
      assert.is_true(vm:verify())
    end)
  end

  test_limit("a class's name", 1024, function(loader, size) loader:define("class " .. ("A"):rep(size), {}) end)
  test_limit(
    "a member's name",
    1024,
    function(loader, size) loader:define("class A", { "int " .. ("x"):rep(size) }) end
  )

  test_limit("parameters", 255, function(loader, size)
    local types = table.concat(create_numbered_list(size, "long p#"), ", ")
    local A = loader:define("public class A", {
      [("public static long last(%s)"):format(types)] = function(...) return (select(-1, ...)) end,
    })
    local arguments = { (("\0"):rep(size - 1) .. "\7"):byte(1, -1) }
    for _ = 1, 20 do
      assert.equal(7, A.static.last(table.unpack(arguments)))
      assert.equal(7, A:get_declared_methods()[1]:invoke(nil, table.unpack(arguments)))
    end
  end)

  test_limit("dimensions", 255, function(loader, size) loader:define("class A", { "int a" .. ("[]"):rep(size) }) end)
  test_limit(
    "members",
    65535,
    function(loader, size) loader:define("interface A", create_numbered_list(size, "void m#()")) end
  )
  test_limit(
    "overloads",
    4096,
    function(loader, size) loader:define("class A", create_numbered_list(size, "void m(a#.T)")) end
  )
  test_limit(
    "overloads after a redefinition",
    4096,
    function(loader, size)
      loader
        :define("class A", create_numbered_list(4090, "void m(a#.T)"))
        :redefine(create_numbered_list(size - 4090, "void m(b#.T)"))
    end
  )

  local function define_interfaces(loader, names)
    for _, name in ipairs(names) do
      loader:define("interface " .. name, {})
    end
    return table.concat(names, ", ")
  end

  test_limit(
    "direct interfaces",
    255,
    function(loader, size)
      loader:define("class A implements " .. define_interfaces(loader, create_numbered_list(size, "I#")), {})
    end
  )

  test_limit("transitive interfaces", 4096, function(loader, size)
    local groups = create_numbered_list(32, "G#")
    for i, group in ipairs(groups) do
      local count = i == 1 and size - 31 * 128 - 1 or 127
      local supertypes = define_interfaces(loader, create_numbered_list(count, group .. "_#"))
      loader:define(("interface %s extends %s"):format(group, supertypes), {})
    end
    loader:define("class A implements " .. table.concat(groups, ", "), {})
  end)

  test_limit("inheritance depth", 1024, function(loader, size)
    local class = vm.boot:load "Object"
    for level = 1, size do
      class = loader:define(("class C%d extends %s"):format(level, class.name), {})
    end
  end)

  test_limit("delegation depth", 1024, function(_, size)
    local loader = vm.boot
    for _ = 1, size do
      loader = vm:loader { parent = loader }
    end
    assert.equal(vm.boot, loader:load("String").loader)
  end)

  test_limit("struct nesting depth", 64, function(loader, size)
    local struct = loader:define("public struct S1", { "int x" })
    for level = 2, size do
      struct = loader:define("public struct S" .. level, { struct.name .. " inner" })
    end
    assert.equal(4, struct.size)
  end)

  test_limit(
    "an inline array",
    1 << 24,
    function(loader, size)
      assert.equal(size, loader:define("public struct S", { ("byte[%d] bytes"):format(size) }).size)
    end
  )

  test_limit(
    "a compiled path",
    64,
    function(loader, size) loader:define("public class A", { "public A a" }):compile(("a"):rep(size, ".")) end
  )

  test_limit("a loader's name", 1024, function(_, size) vm:loader { name = ("n"):rep(size) } end)

  it("an array's length, an instance's size and the heap rejects at once", function()
    for _, length in ipairs { 1 << 31, 1 << 40, 1 << 61, math.maxinteger } do
      assert_raises("OutOfMemoryError", nil, vm.array, vm, "long", length)
      assert_raises("OutOfMemoryError", nil, vm.buffer, vm, "long", length)
    end
    assert_raises("OutOfMemoryError", "heap", vm.array, vm, "long", (1 << 31) - 1)
    local _, err = pcall(
      function() return vm.app:define("public struct S", create_numbered_list(40, "long[16777216] f#")).size end
    )
    assert.matches(tostring(1 << 30), err.message)
  end)

  it("arguments rejects any excess count", function()
    local A =
      vm.app:define("public class A", { ["public static void m(int)"] = create_constant_function(), "static void m()" })
    local type_names = create_numbered_list(100000, "int")
    assert_raises("IllegalArgumentException", nil, A.static.m, table.unpack(type_names))
    assert_raises("IllegalArgumentException", nil, A, table.unpack(type_names))
    assert.is_string(select(2, pcall(A.get_method, A, "m", table.unpack(type_names))).kind)
  end)

  it("a message keeps it short, however long the input", function()
    local long_name = ("é"):rep(1 << 20)
    for _, fn in ipairs { vm.app.load, vm.app.define } do
      local message = select(2, pcall(fn, vm.app, long_name, {})).message
      assert.is_true(#message < 4096)
      assert.truthy(utf8.len(message))
    end
  end)
end)

describe("with a small stack, and caps on memory and time, #nosan #nostress", function()
  for _, case in ipairs { "graphs", "hierarchies", "overrides", "diamonds", "recursion" } do
    it("deep " .. case .. " work or are rejected", function()
      local script = "ulimit -s 512; ulimit -v 2000000; ulimit -t 20; lua5.4 spec/robust/deep_structures.lua " .. case
      assert.same({ "done\n", 0 }, { support.run_shell(script) })
    end)
  end
end)
