local support = require "spec.support"

describe("a weak map", function()
  local vm, Node, map
  before_each(function()
    vm = support.create_runtime()
    Node = vm.app:define("public class Node", { "public Object next" })
    map = vm:create_weak_map()
  end)

  local function count_after_collection()
    collectgarbage()
    vm:scavenge()
    vm:collect()
    assert(vm:verify())
    local count = 0
    for _ in pairs(map) do
      count = count + 1
    end
    return count
  end

  local KEY_FACTORIES = {
    object = function() return Node() end,
    array = function() return vm:array("int", 1) end,
    buffer = function() return vm:buffer("int", 1) end,
    loader = function() return vm:loader() end,
    class = function() return vm:loader():define("public class Plugin", {}) end,
  }

  for kind, create_key in pairs(KEY_FACTORIES) do
    it(("keeps an entry while only the heap holds its %s, and not for its own value"):format(kind), function()
      local holder = Node();
      (function()
        local key = create_key()
        holder.next, map[key] = key, { key = key, note = kind }
      end)()
      assert.equal(1, count_after_collection())
      assert.equal(kind, map[holder.next].note)
      holder.next = nil
      assert.equal(0, count_after_collection())
    end)
  end

  it("keeps the entry of a loader while one of its children lives", function()
    local child = (function()
      local parent = vm:loader()
      map[parent] = "parent"
      return vm:loader { parent = parent }
    end)()
    assert.equal(1, count_after_collection())
    assert.equal("parent", map[child.parent])
  end)

  it("follows chains through values and fields, also across a redefinition", function()
    local head = { Node() }
    (function()
      local key = head[1]
      for _ = 1, 20 do
        local value = Node()
        map[key], value.next = value, Node()
        key = value.next
      end
    end)()
    Node:redefine { "public int id" }
    assert.equal(20, count_after_collection())
    local reference = vm:weak(map[map[head[1]].next])
    assert.matches("weak", tostring(vm:why(reference)))
    head[1] = nil
    assert.equal(0, count_after_collection())
  end)

  it("releases its values when an entry is removed or it dies", function()
    local first, second = Node(), Node()
    map[first], map[second] = Node(), Node()
    local removed, remaining = vm:weak(map[first]), vm:weak(map[second])
    map[first] = nil
    vm:collect()
    assert.same({ false, true }, { removed:get() ~= nil, remaining:get() ~= nil })
    map = nil
    vm:collect()
    assert.is_nil(remaining:get())
  end)

  it("does not grow with dead keys #nostress", function()
    local function add_entries()
      for index = 1, 100000 do
        map[Node()] = ("x"):rep(200) .. index
      end
    end
    add_entries()
    local count = 0
    for _ in pairs(map) do
      count = count + 1
    end
    assert.is_true(count < 60000)
  end)

  it("rejects other keys", function()
    for _, key in ipairs { "text", 1, {}, support.create_runtime().app } do
      support.assert_raises("IllegalArgumentException", "key of a weak map", function() map[key] = true end)
      assert.is_nil(map[key])
    end
  end)
end)
