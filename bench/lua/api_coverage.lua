-- Albedo's fixture factories for the API coverage suite. Sizes come from the job, with defaults.
local albedo = require "albedo"

local factories = {}
for name, factory in pairs(require "bench.lua.targets") do
  factories[name] = factory
end

for name, default_size in pairs { members = 10, depth = 0, chain = 1, receivers = 1, length = 1000, loaders = 0 } do
  factories[name] = function(fixtures) return fixtures.job[name] or default_size end
end

local function create_list(count, create_item)
  local list = {}
  for index = 1, count do
    list[index] = create_item(index)
  end
  return list
end

local function get_successor(_, from) return from + 1 end

function factories.successor() return get_successor end

function factories.Vec(fixtures) return fixtures.app:define("public struct Vec", { "public int x", "public int y" }) end
function factories.Blob(fixtures)
  return fixtures.app:define("public struct Blob", { ("public byte[%d] data"):format(fixtures.length) })
end
function factories.Marker(fixtures)
  return fixtures.app:define("public interface Marker", { { "int by_default(int)", get_successor } })
end

function factories.Pair(fixtures)
  return fixtures.app:define '@Deprecated(since = "1") public record Pair(int first, int second)'
end
function factories.Color(fixtures) return fixtures.app:define("public enum Color", { "RED", "GREEN" }) end
function factories.proxy(fixtures)
  return fixtures.app:create_proxy({ fixtures.Marker }, function(_, _, from) return from + 1 end)
end

function factories.extra_members(fixtures)
  return create_list(
    fixtures.members,
    function(index)
      return index % 2 == 0 and "public int f" .. index or { ("public int m%d(int)"):format(index), get_successor }
    end
  )
end

function factories.Base(fixtures)
  local members = {
    "public int x",
    { "private int hidden", 1 },
    "public Object any_value",
    "public String label",
    "public Base link",
    "public Vec position",
    { "public static int shared", 1 },
    ["public Base()"] = function(self) self.x = 1 end,
    ["public int step(Base this, int)"] = fixtures.bodies.point_step,
    ["public static int add(int, int)"] = fixtures.bodies.add,
    ["public int next(int)"] = get_successor,
    ["private int inner(int)"] = get_successor,
    ["public int call_inner(int)"] = function(self, from) return self:inner(from) end,
    ["public int pick(int)"] = get_successor,
    ["public int pick(String)"] = function() return -1 end,
    ["public int pick(double)"] = function() return -1 end,
    ["public int pick(int, int)"] = function() return -1 end,
    ["public int yields(int)"] = function(_, from) return coroutine.yield(from + 1) end,
    ["public int recurse(int)"] = function(self, remaining)
      return remaining == 0 and 0 or self:recurse(remaining - 1) + 1
    end,
  }
  for _, type in ipairs { "String", "byte[]", "Vec", "ref Vec", "Blob", "Base", "Marker", "Object", "Integer" } do
    members[("public int take_%s(int, %s)"):format(type:gsub("%W", ""):lower(), type)] = get_successor
  end
  table.move(fixtures.extra_members, 1, #fixtures.extra_members, #members + 1, members)
  assert(fixtures.Vec and fixtures.Blob and fixtures.Marker)
  return fixtures.app:define("public class Base implements Marker", members)
end

function factories.Leaf(fixtures)
  local class = fixtures.Base
  for level = 1, fixtures.depth do
    local header = ("public class Level%d extends %s"):format(level, class.name)
    class = fixtures.app:define(
      header,
      { "public int own" .. level, { ("public int at%d(int)"):format(level), get_successor } }
    )
  end
  return class
end

function factories.Child(fixtures)
  local child
  child = fixtures.app:define("public class Child extends " .. fixtures.Leaf.name, {
    ["public Child()"] = function(self) child.super(self) end,
    ["public int next(int)"] = function(self, from) return child.super.next(self, from) end,
  })
  return child
end

local function create_instance(class)
  local object = class:allocate()
  object.x = 1
  object.link = object
  return object
end

function factories.obj(fixtures) return create_instance(fixtures.Leaf) end
function factories.child(fixtures) return create_instance(fixtures.Child) end

--- 64 objects, of `receivers` classes that each override `next`.
function factories.objs(fixtures)
  local classes = create_list(fixtures.receivers, function(index)
    local header = ("public class Receiver%d extends %s"):format(index, fixtures.Base.name)
    return fixtures.app:define(header, { { "public int next(int)", function(_, from) return from + 1 end } })
  end)
  return create_list(64, function(index) return create_instance(classes[index % #classes + 1]) end)
end

function factories.weak_map(fixtures) return fixtures.vm:create_weak_map() end
function factories.operand(fixtures)
  return fixtures.app:define("public class Operand extends " .. fixtures.Base.name, {
    ["public int __add(int)"] = get_successor,
    ["public int __call(int)"] = get_successor,
    ["public int __len()"] = function() return 1 end,
  })()
end

function factories.step(fixtures) return fixtures.Leaf:get_method("step", "int") end
function factories.virtual(fixtures) return fixtures.Base:get_method("next", "int") end
function factories.field(fixtures) return fixtures.Leaf:get_field "x" end
function factories.constructor(fixtures) return fixtures.Base:get_constructor() end
function factories.delegate(fixtures) return fixtures.step:bind(fixtures.obj) end
function factories.get_x(fixtures) return (albedo.unsafe.field(fixtures.Base, "int x")) end
function factories.set_x(fixtures) return (select(2, albedo.unsafe.field(fixtures.Base, "int x"))) end
function factories.unsafe_call(fixtures) return albedo.unsafe.method(fixtures.Base, "int inner(int)") end
function factories.unsafe_new(fixtures) return albedo.unsafe.constructor(fixtures.Base, "()") end
function factories.path(fixtures) return ("link."):rep(fixtures.depth) .. "x" end
function factories.follow(fixtures) return (fixtures.Base:compile(fixtures.path)) end

--- The last of `chain` loaders below `vm.app`.
-- The class A, with `members` static fields and a reference to each.
function factories.class_file(fixtures)
  local constants, fields =
    { string.pack(">Bs2 BI2 Bs2 BI2 Bs2", 1, "A", 7, 1, 1, "java/lang/Object", 7, 3, 1, "I") }, {}
  for index = 1, fixtures.members do
    local name_index = 3 * index + 3
    constants[index + 1] = string.pack(">Bs2 BI2I2 BI2I2", 1, "f" .. index, 12, name_index, 5, 9, 2, name_index + 1)
    fields[index] = string.pack(">I2I2I2I2", 0x9, name_index, 5, 0)
  end
  local header = string.pack(">I4I4I2", 0xcafebabe, 52, 3 * #fields + 6) .. table.concat(constants)
  return header .. string.pack(">I2I2I2I2I2", 0x21, 2, 4, 0, #fields) .. table.concat(fields) .. "\0\0\0\0"
end

function factories.class_file_loader(fixtures)
  local class = fixtures.vm:loader():define_class_file(fixtures.class_file)
  return class.loader
end

function factories.leaf_loader(fixtures)
  local loader = fixtures.Base.loader
  for _ = 1, fixtures.chain do
    loader = fixtures.vm:loader { parent = loader }
  end
  loader:load "Base"
  return loader
end

function factories.text(fixtures) return ("a"):rep(fixtures.length) end
function factories.list(fixtures)
  return create_list(fixtures.length, function() return 1 end)
end
function factories.bytes(fixtures) return fixtures.vm:array("byte", fixtures.text) end
function factories.ints(fixtures) return fixtures.vm:array("int", fixtures.list) end
function factories.object_array(fixtures) return fixtures.vm:array("Object", fixtures.length) end
function factories.vec(fixtures) return fixtures.Vec() end
function factories.blob(fixtures) return fixtures.Blob() end
function factories.box(fixtures) return fixtures.vm:box("int", 7) end
function factories.buffer(fixtures) return fixtures.vm:buffer("byte", fixtures.text .. "\0") end
function factories.address(fixtures)
  return fixtures.vm:import(fixtures.bodies, "pointer same_text(pointer)")(fixtures.buffer)
end

for name, declaration in pairs {
  c_add = "int add(int, int)",
  c_text = "int first_byte(String)",
  c_bytes = "int first_byte(byte[])",
  c_pointer = "int first_byte(pointer)",
  c_const = "int first_byte(const void *)",
  c_echo = "String same_text(String)",
  c_sum = "int point_sum(Vec)",
  c_make = "Vec point_make(int, int)",
  c_step = "int point_step(ref Vec, int)",
  c_increment = "void increment(ref int)",
} do
  factories[name] = function(fixtures) return fixtures.Vec and fixtures.vm:import(fixtures.bodies, declaration) end
end

function factories.snprintf(fixtures)
  return fixtures.vm:import(albedo.library(), "int snprintf(byte[], size_t, String, ... int)")
end

--- `loaders` live loaders. Each has loaded a class, and every hundredth has defined one.
function factories.live_loaders(fixtures)
  fixtures.vm:set { metaspace = "8g" }
  return create_list(fixtures.loaders, function(index)
    local loader = fixtures.vm:loader { name = "plugin-" .. index }
    loader:load(fixtures.Base.name)
    if index % 100 == 0 then loader:define("public class Plugin", fixtures.small) end
    return loader
  end)
end

--- `live_mib` of tenured objects. They are 256 bytes each, in lists of one MiB.
function factories.live(fixtures)
  local Cell = fixtures.app:define("public class Cell", { "public Cell link", "public Padding padding" })
  fixtures.app:define("public struct Padding", { "public byte[240] data" })
  local heads, vm = fixtures.vm:array("Cell", fixtures.job.live_mib), fixtures.vm
  for mib = 1, #heads do
    local head
    for _ = 1, (1 << 20) // 256 do
      local cell = Cell:allocate()
      cell.link, head = head, cell
    end
    heads[mib] = head
  end
  vm:collect()
  return heads
end

--- `lua_mib` of Lua tables, about 128 bytes each with their slots.
function factories.lua_heap(fixtures)
  return create_list(fixtures.job.lua_mib << 13, function(index) return { index, index, index } end)
end

--- `handles` userdata, whose objects are tenured.
function factories.userdata(fixtures)
  local objects = create_list(fixtures.job.handles, function() return fixtures.Point:allocate() end)
  fixtures.vm:collect()
  return objects
end

--- A closed loader that a chain of `length` Lua tables retains.
function factories.leak(fixtures)
  local loader = fixtures.vm:loader { name = "leak" }
  local holder = { loader:define("public class Leaked", {})() }
  loader:close()
  for _ = 1, fixtures.length do
    holder = { holder }
  end
  return { holder = holder, reference = fixtures.vm:weak(loader) }
end

local function create_resumer(object)
  return coroutine.wrap(function()
    while true do
      object:yields(0)
    end
  end)
end

function factories.resume_body(fixtures) return create_resumer(fixtures.obj) end
function factories.resume_plain()
  return create_resumer { yields = function(_, from) return coroutine.yield(from + 1) end }
end

function factories.weak(fixtures) return fixtures.vm:weak(fixtures.obj) end
function factories.summary(fixtures) return fixtures.Base:layout() end
function factories.noop()
  return function() return true end
end

return factories
