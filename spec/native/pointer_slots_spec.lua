local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"

describe("a pointer slot", function()
  local vm, Node, Outer, Holder

  before_each(function()
    vm = support.create_runtime()
    Node = vm.app:define("public struct Node", { "long value", "pointer next" })
    Outer = vm.app:define("public struct Outer", { "Node node", "pointer[2] slots" })
    Holder = vm.app:define("public class Holder", {
      "public pointer next",
      "public Outer outer",
      "public Object item",
      "public static pointer shared",
    })
  end)

  -- Each returns a value that fits a pointer, and a function that tells whether it is alive.
  local function watch_userdata(value)
    local weak_keys = setmetatable({ [value] = true }, { __mode = "k" })
    return value, function() return next(weak_keys) ~= nil end
  end
  local function create_buffer()
    local buffer = vm:buffer("long", { 42 })
    local reference = vm:weak(buffer)
    return buffer, function() return reference:get() ~= nil end
  end
  local function create_struct() return watch_userdata(native.create_instance(Node, { value = 42 })) end

  local function store_target(create_target, store_pointer)
    local target, is_alive = create_target()
    store_pointer(target)
    return is_alive
  end

  local function create_setter(owner, key)
    return function(value) owner[key] = value end
  end

  local function create_poker(owner, index)
    return function(value) albedo.poke(owner, "pointer", value, index) end
  end

  it("refuses a poked buffer of another runtime, which it cannot keep alive", function()
    local slots, target = vm:buffer("pointer", 1), support.create_runtime():buffer("int", 1)
    support.assert_raises("IllegalArgumentException", "another runtime", albedo.poke, slots, "pointer", target)
    assert.is_nil(slots[1])
  end)

  local owners = {
    ["an object"] = function() return create_setter(Holder(), "next") end,
    ["a subclass's object"] = function()
      return create_setter(vm.app:define "public class Sub extends Holder"(), "next")
    end,
    ["a struct in an object"] = function() return create_setter(Holder().outer.node, "next") end,
    ["a free-standing struct"] = function() return create_setter(Node(), "next") end,
    ["an inline array"] = function() return create_setter(Outer().slots, 2) end,
    ["an array"] = function() return create_setter(vm:array("pointer", 2), 2) end,
    ["a buffer"] = function() return create_setter(vm:buffer("pointer", 2), 2) end,
    ["a buffer of structs"] = function() return create_setter(vm:buffer(Node, 2)[2], "next") end,
    ["an overlay of bytes"] = function() return create_setter(Node:at(vm:buffer("byte", 16)), "next") end,
    ["poked bytes"] = function() return create_poker(vm:buffer("byte", 16), 1) end,
    ["unaligned poked bytes"] = function()
      return create_poker(vm.app:define("public struct Raw", { "byte tag", "byte[8] data" })().data, 0)
    end,
    ["a whole inline array"] = function()
      local outer = Outer()
      return function(value) outer.slots = { value } end
    end,
    ["a copy of a struct"] = function()
      local nodes = vm:array(Node, 1)
      return function(value) nodes[1] = native.create_instance(Node, { next = value }) end
    end,
    ["an object that only the heap reaches"] = function()
      local root = native.create_instance(Holder, { item = Holder() })
      return function(value) root.item.next = value end
    end,
  }

  for target_name, create_target in pairs { buffer = create_buffer, struct = create_struct } do
    for owner_name, create_owner in pairs(owners) do
      it(("of %s keeps a %s until it is overwritten or dies"):format(owner_name, target_name), function()
        local setters = { create_owner() }
        local is_alive = store_target(create_target, setters[1])
        native.move_all_objects(vm)
        native.move_all_objects(vm)
        assert.is_true(is_alive())
        setters[1](nil)
        native.move_all_objects(vm)
        collectgarbage()
        assert.is_false(is_alive())
        is_alive = store_target(create_target, table.remove(setters))
        native.move_all_objects(vm)
        collectgarbage()
        assert.is_false(is_alive())
      end)
    end

    it(("keeps a %s through addresses, copies and detached views"):format(target_name), function()
      local holder, node = Holder(), Node()
      local is_alive = store_target(create_target, create_setter(Holder.static, "shared"))
      native.move_all_objects(vm)
      node.next = Holder.static.shared
      Holder.static.shared = nil
      native.move_all_objects(vm)
      holder.outer.node = node
      node.next = nil
      local detached = holder.outer.node
      holder.outer = Outer()
      native.move_all_objects(vm)
      assert.is_true(is_alive())
      assert.equal(42, albedo.peek(detached.next, "long"))
    end)

    it(("keeps an initial %s only while a slot holds it"):format(target_name), function()
      local Config
      local is_alive = store_target(
        create_target,
        function(target) Config = vm.app:define("public class Config", { { "public static pointer data", target } }) end
      )
      native.move_all_objects(vm)
      assert.equal(42, albedo.peek(Config.static.data, "long"))
      native.move_all_objects(vm)
      assert.is_true(is_alive())
      Config.static.data = nil
      native.move_all_objects(vm)
      collectgarbage()
      assert.is_false(is_alive())
    end)
  end

  it("keeps a buffer by an interior address that C stored", function()
    local node = Node()
    local copy = vm:import(albedo.library(), "pointer memcpy(ref Node, ref Node, size_t)")
    local find_byte = vm:import(albedo.library(), "pointer memchr(pointer, int, size_t)")
    local is_alive = store_target(
      create_buffer,
      function(buffer) copy(node, native.create_instance(Node, { next = find_byte(buffer, 0, 8) }), Node.size) end
    )
    native.move_all_objects(vm)
    assert.is_true(is_alive())
    assert.truthy(node.next)
  end)

  it("keeps a symbol", function()
    local holder = Holder()
    local is_alive = store_target(
      function() return watch_userdata(native.load_fixture().same_word) end,
      create_setter(holder, "next")
    )
    native.move_all_objects(vm)
    assert.is_true(is_alive())
    assert.truthy(holder.next)
  end)

  it("keeps a cycle of structs and buffers only while it is reachable", function()
    local holder = Holder()
    local function create_cycle()
      local first, is_alive = create_struct()
      local last = first
      for index = 1, 50 do
        last = index % 2 == 0 and native.create_instance(Node, { next = last }) or vm:buffer("pointer", { last })
      end
      first.next, holder.next = last, last
      return is_alive
    end
    local is_alive = create_cycle()
    native.move_all_objects(vm)
    support.call_in_finalizer(function() vm:collect() end)
    native.move_all_objects(vm)
    assert.is_true(is_alive())
    holder.next = nil
    native.move_all_objects(vm)
    collectgarbage()
    assert.is_false(is_alive())
  end)

  it("appears in the retention path", function()
    local holder, node, reference = Holder(), Node(), nil
    local function link_buffer()
      local buffer = vm:buffer("byte", 1)
      node.next, holder.next, reference = buffer, node, vm:weak(buffer)
      node = nil
    end
    link_buffer()
    assert.matches("pointer", tostring(vm:why(reference)))
    assert.truthy(holder.next)
  end)
end)
