local support = require "spec.support"

describe("references", function()
  local vm, Node
  before_each(function()
    vm = support.create_runtime { heap = "16m" }
    Node = vm.app:define("public class Node", { "public Object next", { "public int id", 7 } })
  end)

  describe("that are weak", function()
    it("follow the object, not its userdata", function()
      local holder = Node()
      holder.next = Node()
      local weak = vm:weak(holder.next)
      vm:collect()
      assert.equal(7, weak:get().id)
      holder.next = nil
      vm:collect()
      assert.is_nil(weak:get())
    end)

    it("are cleared by a scavenge, once Lua has seen the userdata die #nostress", function()
      support.set_lua_gc_mode "stopped"
      local weak = vm:weak(Node())
      vm:scavenge()
      assert.equal(7, weak:get().id)
      collectgarbage()
      vm:scavenge()
      assert.is_nil(weak:get())
    end)

    it("hold a class or a loader for as long as an instance lives", function()
      local instance = vm:loader():define("public class A", {})()
      local class = vm:weak(require("albedo").class_of(instance))
      local loader = vm:weak(class:get().loader)
      vm:collect()
      assert.is_true(class:get():is_instance(instance))
      assert.equal(loader:get(), class:get().loader)
      instance = nil -- luacheck: ignore 311
      vm:collect()
      assert.same({}, { class:get(), loader:get() })
    end)
  end)

  describe("that are soft", function()
    it("last a second since their last use for each free megabyte", function()
      local soft = vm:soft(Node())
      vm:collect()
      for _ = 1, 3 do
        vm:advance(8000)
        vm:collect()
        vm:collect()
        assert.equal(7, soft:get().id)
      end
      vm:advance(17000)
      assert.is_true(vm:collect().soft_cleared + vm:collect().soft_cleared >= 1)
      assert.is_nil(soft:get())
    end)

    it("have zero idle time if used since the last collection #nostress", function()
      vm:set { soft_ref_ms_per_mb = 0 }
      local soft = vm:soft(Node())
      for _ = 1, 3 do
        vm:advance(1e6)
        vm:collect()
        assert.is_true(soft:get() ~= nil)
      end
      vm:collect()
      assert.equal(1, vm:collect().soft_cleared)
      assert.is_nil(soft:get())
    end)

    it("share that policy with cached reflection data #nostress", function()
      vm:set { soft_ref_ms_per_mb = 0 }
      Node:get_field "id"
      vm:advance(1e6)
      assert.equal(0, vm:scavenge().soft_cleared)
      assert.equal(1, vm:scavenge().soft_cleared)
    end)

    it("are not cleared while the object is held", function()
      local node = Node()
      local soft = vm:soft(node)
      vm:advance(1e9)
      vm:collect()
      vm:collect()
      assert.equal(node, soft:get())
    end)

    it("are cleared before an OutOfMemoryError", function()
      local soft = vm:soft(vm:array("byte", 9 << 20))
      assert.equal(9 << 20, #vm:array("byte", 9 << 20))
      assert.is_nil(soft:get())
    end)

    it("keep the Lua values and the loader that their object needs", function()
      local function create_soft_reference()
        local A = vm:loader():define("public class A", {
          "public Object held",
          ["public int m()"] = function(self) return self.held[1] end,
        })
        local a = A()
        a.held = { 7 }
        return vm:soft(a)
      end
      local soft = create_soft_reference()
      vm:collect()
      assert.equal(7, soft:get():m())
    end)
  end)
end)
