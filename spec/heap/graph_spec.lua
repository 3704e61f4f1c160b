-- Mutates a random graph that spans both heaps beside a plain model of it, and compares them after every collection.
local albedo = require "albedo"
local support = require "spec.support"

local ROOT_COUNT, SLOTS = 6, { "a", "b", "c" }

local function get_field(holder, slot) return holder[slot] end
local function set_field(holder, slot, value) holder[slot] = value end

-- Each kind of node has an `id` and three slots. `create` may receive a class node, which the new node keeps alive.
local KINDS = {
  table = { create = function() return {} end, get = get_field, set = set_field },
  object = { create = function(_, class) return class() end, get = get_field, set = set_field, in_core = true },
}

KINDS.closure = {
  create = function()
    local id, a, b, c
    return function(slot, write, value)
      local slots = { id = id, a = a, b = b, c = c }
      if write then slots[slot] = value end
      id, a, b, c = slots.id, slots.a, slots.b, slots.c
      return slots[slot]
    end
  end,
  get = function(closure, slot) return closure(slot) end,
  set = function(closure, slot, value) closure(slot, true, value) end,
}

local INDEX = { id = 1, a = 2, b = 100, c = 200 } -- far enough apart for different cards
KINDS.array = {
  create = function(vm) return vm:array("Object", 200) end,
  get = function(array, slot) return array[INDEX[slot]] end,
  set = function(array, slot, value) array[INDEX[slot]] = value end,
  in_core = true,
}

-- A class in a loader of its own, a child of the given class's. Slot `c` is an upvalue of its bodies.
KINDS.class = {
  create = function(vm, parent)
    local captured = {}
    captured.class = vm:loader({ parent = parent and parent.loader }):define("public class Node", {
      "public int id",
      "public Object a",
      "public Object b",
      "public Object c",
      "public static int shared_id",
      "public static Object shared_a",
      "public static Object shared_b",
      ["public static Object get()"] = function() return captured.c end,
      ["public static void set(Object)"] = function(value) captured.c = value end,
    })
    return captured.class
  end,
  get = function(class, slot)
    if slot == "c" then return class:get_method("get"):invoke(nil) end
    return class.static["shared_" .. slot]
  end,
  set = function(class, slot, value)
    if slot == "c" then return class.static.set(value) end
    class.static["shared_" .. slot] = value
  end,
  in_core = true,
}

local function choose_random(list) return list[math.random(#list)] end

local function run_random_mutations(vm, step_count)
  local nodes = {} -- the model: { kind, id, a, b, c, class }, by id
  local roots, model_roots = {}, {}
  local lua_values, references = setmetatable({}, { __mode = "v" }), {}
  local Shared = KINDS.class.create(vm)

  local function walk_random_path()
    local root = math.random(ROOT_COUNT)
    local value, node = roots[root], model_roots[root]
    for _ = 1, math.random(0, 8) do
      local slot = choose_random(SLOTS)
      if node and node[slot] then
        value, node = node.kind.get(value, slot), node[slot]
      end
    end
    return value, node
  end

  local function create_node()
    local kind = KINDS[choose_random { "object", "object", "object", "array", "table", "closure", "class" }]
    local class, class_node = walk_random_path()
    if not (class_node and class_node.kind == KINDS.class and (kind == KINDS.class or kind == KINDS.object)) then
      class, class_node = Shared, nil
    end
    local value, node = kind.create(vm, class), { kind = kind, id = #nodes + 1, class = class_node }
    kind.set(value, "id", node.id)
    nodes[node.id] = node
    if kind.in_core then
      references[node.id] = vm:weak(value)
    else
      lua_values[node.id] = value
    end
    return value, node
  end

  local function mutate_graph()
    local value, node =
      choose_random { create_node, create_node, create_node, walk_random_path, walk_random_path, function() end }()
    local holder, holder_node = walk_random_path()
    if holder_node and math.random(25) > 1 then
      local slot = choose_random(SLOTS)
      holder_node.kind.set(holder, slot, value)
      holder_node[slot] = node
    else
      local root = math.random(ROOT_COUNT)
      roots[root], model_roots[root] = value, node
    end
  end

  -- Checks that the real graph has the model's shape, and returns the set of reachable nodes.
  local function compare_with_model()
    local seen = {}
    local function visit_node(value, node)
      assert((value == nil) == (node == nil), "a slot differs from the model's")
      if not node then return end
      assert(not seen[node] or rawequal(seen[node], value), "one node has two distinct values")
      if seen[node] then return end
      seen[node] = value
      assert(node.kind.get(value, "id") == node.id, "a slot holds the wrong node")
      for _, slot in ipairs(SLOTS) do
        visit_node(node.kind.get(value, slot), node[slot])
      end
      if node.class then
        local class = node.kind == KINDS.object and albedo.class_of(value) or value.loader.parent:find_loaded "Node"
        visit_node(class, node.class)
      end
    end
    for root = 1, ROOT_COUNT do
      visit_node(roots[root], model_roots[root])
    end
    for node in pairs(seen) do
      seen[node] = true
    end
    return seen
  end

  local function count_survivors()
    local alive, count = {}, 0
    for id in ipairs(nodes) do
      alive[id] = lua_values[id] ~= nil or references[id] ~= nil and references[id]:get() ~= nil
    end
    local reachable = compare_with_model()
    for id, node in ipairs(nodes) do
      assert(
        alive[id] == (reachable[node] or false),
        ("node %d is %s"):format(id, alive[id] and "unreachable but alive" or "reachable but freed")
      )
      count = count + (alive[id] and 1 or 0)
    end
    return count
  end

  local peak_live_count = 0
  for _ = 1, step_count do
    mutate_graph()
    local event = math.random(100)
    if event <= 3 then
      collectgarbage("step", event == 1 and 100000 or 0)
    elseif event <= 8 then
      vm:churn(math.random(100000))
    elseif event <= 12 then
      vm:scavenge()
      compare_with_model()
    elseif event == 13 then
      vm:collect()
      peak_live_count = math.max(peak_live_count, count_survivors())
      assert(vm:verify())
    end
  end
  return peak_live_count, #nodes
end

describe("a random graph across both heaps", function()
  local modes = { "incremental", "generational", "stopped" }
  for i, scan in ipairs { "dirty", "loaders", "dictionary" } do
    for j, workers in ipairs { 1, 2, 5 } do
      local seed, mode = support.seed + i * 3 + j, modes[(i + j) % 3 + 1]
      local name = "matches its model: %s scan, %d workers, Lua's collector %s, seed %d #threads"
      it(name:format(scan, workers, mode, seed), function()
        math.randomseed(seed)
        support.set_lua_gc_mode(mode)
        local vm = support.create_runtime {
          heap = "16m",
          young = "256k",
          root_scan = scan,
          gc_threads = workers,
          tenuring_threshold = seed % 4,
          inflation_threshold = 2,
        }
        local peak_live_count, created_count = run_random_mutations(vm, 2000)
        assert.is_true(peak_live_count > 5 and peak_live_count < created_count)
      end)
    end
  end
end)
