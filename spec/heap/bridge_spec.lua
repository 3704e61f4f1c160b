local support = require "spec.support"

for _, mode in ipairs { "incremental", "generational", "stopped" } do
  describe("a full collection, with Lua's collector " .. mode .. ",", function()
    local vm, Node
    before_each(function()
      support.set_lua_gc_mode(mode)
      vm = support.create_runtime { inflation_threshold = 0 }
      Node = vm.app:define("public class Node", { "public Object next", "public int id" })
    end)

    -- A class whose body, initialiser, static and loader's `find` all lead back to it.
    local function define_plugin(parent)
      local Plugin
      local loader =
        vm:loader { parent = parent, find = function(_, name) return name == "Plugin" and Plugin or nil end }
      Plugin = loader:define("public class Plugin", {
        "public static Object state",
        ["public static int m()"] = function() return Plugin.static.state.answer end,
        ["public int n()"] = function() return Plugin.static.m() end,
        static = function() Plugin.static.state = { answer = 42, loader = loader } end,
      })
      assert.equal(42, Plugin:get_method("m"):invoke(nil))
      return Plugin
    end

    it("unloads a loader whose bodies capture their class, and frees its metadata and code", function()
      define_plugin()
      vm:collect()
      local before = vm:stats()
      local class = vm:weak(define_plugin())
      local event, after = vm:collect(), vm:stats()
      assert.is_nil(class:get())
      assert.is_true(event.unloaded_loaders >= 1 and event.unloaded_classes >= 1)
      for _, name in ipairs { "loaders", "classes", "dictionary_entries", "metadata_bytes", "code_bytes" } do
        assert.equal(before[name], after[name], name)
      end
      assert.equal(mode ~= "stopped", collectgarbage "isrunning")
    end)

    -- Each returns a function that holds the class in one way only, and calls it.
    for holder, hold in pairs {
      ["a function value"] = function(Plugin) return Plugin.static.m end,
      ["a bound method"] = function(Plugin) return Plugin:get_method("n"):bind(Plugin()) end,
      ["a method"] = function(Plugin)
        local m = Plugin:get_method "m"
        return function() return m:invoke(nil) end
      end,
      ["a field"] = function(Plugin)
        local state = Plugin:get_field "state"
        return function() return state:get(nil).answer end
      end,
      ["its statics"] = function(Plugin)
        local static = Plugin.static
        return function() return static.m() end
      end,
      ["an instance in a field"] = function(Plugin)
        local node = Node()
        node.next = Plugin()
        return function() return node.next:n() end
      end,
      ["an empty array"] = function(Plugin)
        local array = vm:array(Plugin, 0)
        return function() return #array + 42 end
      end,
      ["a child loader"] = function(Plugin)
        local child = vm:loader { parent = Plugin.loader }
        return function() return child:load("Plugin").static.m() end
      end,
      ["a loader that initiated it"] = function(Plugin)
        local pending_classes = { Plugin }
        local other = vm:loader { find = function() return table.remove(pending_classes) end }
        other:load "Plugin"
        return function() return other:load("Plugin").static.m() end
      end,
      ["a suspended call"] = function(Plugin)
        Plugin:redefine { ["public static int wait()"] = function() return coroutine.yield() or 42 end }
        local resume = coroutine.wrap(Plugin.static.wait)
        resume()
        return resume
      end,
    } do
      it("keeps a class that only " .. holder .. " holds, and no longer", function()
        local class = { define_plugin() }
        local weak = vm:weak(class[1])
        local held = { hold(table.remove(class)) }
        vm:collect()
        vm:collect()
        assert.truthy(weak:get())
        assert.equal(42, table.remove(held)())
        vm:collect()
        assert.is_nil(weak:get())
      end)
    end

    it("unloads a hidden class with its loader", function()
      local held = { vm:loader() }
      local class = vm:weak(held[1]:define("class Hidden", { ["void m()"] = print }, { hidden = true }))
      held[1] = nil
      vm:collect()
      assert.is_nil(class:get())
    end)

    it("unloads a hidden class while its loader lives, but not while an instance or an array of it does", function()
      local held = {}
      local function define_class()
        local Hidden = vm.app:define("public class Hidden", { "public static Object kept" }, { hidden = true })
        Hidden.static.kept = { Hidden }
        held[1], held[2] = vm:array(Hidden, 1), Hidden()
        assert.equal(vm.app, Hidden.loader)
        return vm:weak(Hidden)
      end
      local class = define_class()
      for _ = 1, 2 do
        vm:collect()
        assert.is_true((function() return class:get().static.kept[1] == class:get() end)())
        table.remove(held)
      end
      local event = vm:collect()
      assert.same({ 1, 0, 2 }, { event.unloaded_classes, event.unloaded_loaders, vm:stats().loaders })
      assert.is_nil(class:get())
    end)

    it("releases a callback's receiver once it is closed", function()
      local function bind_method()
        local object = vm.app:define("public class Hook", { ["public void m()"] = print })()
        return vm:weak(object), vm.app:load("Hook"):get_method("m"):pointer(object)
      end
      local receiver, callback = bind_method()
      callback:close()
      vm:collect()
      assert.is_nil(receiver:get())
      assert.matches("closed", tostring(callback))
    end)

    it("frees a long cycle that changes heap at every link, in one collection", function()
      local link_count = support.stress and 30 or 3000
      local function create_ring()
        local first = Node()
        local last = first
        for id = 1, link_count do
          last.next = { Node() }
          last = last.next[1]
          last.id = id
        end
        last.next = { first }
        return { first }, vm:weak(last)
      end
      local held, last = create_ring()
      vm:collect()
      assert.equal(link_count, last:get().id)
      assert.equal(held[1], last:get().next[1])
      held[1] = nil
      vm:collect()
      assert.is_nil(last:get())
    end)

    it("releases a wrapped Lua value with its holder", function()
      local values = setmetatable({}, { __mode = "v" })
      local function create_holder()
        local outer = Node()
        outer.next = Node()
        outer.next.next = { "kept" }
        values[1] = outer.next.next
        return { outer }
      end
      local held = create_holder()
      vm:collect()
      assert.same({ "kept" }, values[1])
      held[1] = nil
      vm:collect()
      assert.is_nil(values[1])
    end)

    describe("and a Lua finalizer", function()
      local saved
      local function drop_finalizable_owner()
        local owner = setmetatable({}, { __gc = function(self) saved = self.node end })
        owner.node = Node()
        owner.node.next = Node()
        owner.node.next.next = define_plugin()()
        return vm:weak(owner.node.next)
      end

      it("lets it use and save what it can reach, which then takes another collection", function()
        local weak = drop_finalizable_owner()
        vm:collect()
        assert.equal(42, saved.next.next:n())
        assert.equal(saved.next, weak:get() or saved.next)
        saved = nil
        vm:collect()
        assert.is_nil(weak:get())
      end)

      it("keeps one userdata for an object that it saved", function()
        local holder = Node()
        local function create_garbage()
          holder.next = Node()
          setmetatable({ holder.next }, { __gc = function(self) saved = self[1] end })
        end
        create_garbage()
        collectgarbage()
        assert.is_true(rawequal(saved, holder.next))
      end)

      it("loses nothing when it runs inside one", function()
        local holder = Node()
        holder.next = define_plugin()()
        support.call_in_finalizer(function() vm:collect() end)
        assert.equal(42, holder.next:n())
        assert.is_true(vm:verify())
      end)

      it("gives it no freed object through a weak reference", function()
        local function create_garbage()
          local node = Node()
          node.next = define_plugin()()
          local weak = vm:weak(node)
          node = Node()
          node.next = setmetatable({}, { __gc = function() saved = weak:get() or false end })
        end
        saved = nil
        create_garbage()
        vm:collect()
        vm:collect()
        assert.is_true(saved == false or saved.next:n() == 42)
      end)

      it("keeps what it stores into a live object", function()
        local holder = Node()
        local function create_garbage()
          local node = Node()
          node.next = setmetatable({ define_plugin()() }, {
            __gc = function(self)
              holder.next = Node()
              holder.next.next = { self[1], define_plugin()() }
            end,
          })
        end
        create_garbage()
        vm:collect()
        vm:collect()
        assert.same({ 42, 42 }, { holder.next.next[1]:n(), holder.next.next[2]:n() })
      end)
    end)

    it("gives a finalizer whose runtime dies with it a result or a clear error", function()
      local saved
      local function create_garbage()
        local owner = setmetatable({}, { __gc = function(self) saved = self end })
        owner.node = require("albedo").new().app:define("public class A", { { "public int x", 7 } })()
      end
      create_garbage()
      collectgarbage()
      local ok, result = pcall(function() return saved.node.x end)
      assert.equal(ok and 7 or "IllegalStateException", ok and result or result.kind)
    end)

    it("lets Lua's collector free a whole runtime that was never closed", function()
      local runtimes = setmetatable({}, { __mode = "k" })
      local function create_garbage()
        local other = require("albedo").new()
        local A = other.app:define("public class A", { ["public static Object m()"] = function() return other end })
        runtimes[A.static.m()] = true
      end
      create_garbage()
      collectgarbage()
      collectgarbage()
      assert.is_nil(next(runtimes))
    end)
  end)
end
