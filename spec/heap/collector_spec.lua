local support = require "spec.support"
local assert_raises = support.assert_raises

local function define_node(vm) return vm.app:define("public class Node", { "public int id", "public Object next" }) end

describe("the collector", function()
  describe("with generations #nostress", function()
    it("ages an object at each scavenge, and promotes it at the threshold", function()
      local vm = support.create_runtime { tenuring_threshold = 2 }
      local node, locations = define_node(vm)(), {}
      for i = 1, 3 do
        locations[i] = table.concat({ vm:where(node) }, " ")
        vm:scavenge()
      end
      assert.same({ "eden 0", "survivor 1", "survivor 2" }, locations)
      assert.equal("old", vm:where(node))
    end)

    it("scavenges when eden is full, and promotes no garbage", function()
      local vm = support.create_runtime { young = "1m" }
      vm:churn "10m"
      local events = vm:events()
      assert.near(12, vm:stats().young_collections, 2)
      assert.same({ "young", "Allocation Failure", 0 }, { events[5].kind, events[5].cause, events[5].promoted })
      assert.is_true(vm:stats().allocated_bytes >= 10 << 20)
    end)

    it("allocates a large array directly in the old generation", function()
      local vm = support.create_runtime { young = "1m" }
      assert.equal("old", vm:where(vm:array("byte", 2 << 20)))
    end)

    for name, allocate_garbage in pairs {
      ["promoted objects"] = function(vm) return vm:array("byte", 100000) end,
      ["large arrays"] = function(vm) return vm:array("byte", 4 << 20) end,
      buffers = function(vm) return vm:buffer("byte", 4 << 20) end,
    } do
      it("collects dead " .. name .. " long before they fill the heap", function()
        local vm, maximum = support.create_runtime { young = "1m", tenuring_threshold = 0 }, 0
        while vm:stats().allocated_bytes < 300 << 20 do
          allocate_garbage(vm)
          maximum = math.max(maximum, vm:stats().heap_bytes)
        end
        assert.is_true(maximum < 140 << 20)
        assert.is_true(vm:stats().full_collections <= 2)
      end)
    end

    it("releases a dead old generation's pages in an explicit collection #nosan", function()
      local function get_resident_mib()
        local status <close> = assert(io.open "/proc/self/status")
        return status:read("a"):match "VmRSS:%s*(%d+)" // 1024
      end
      local vm = support.create_runtime()
      local held = { vm:array("byte", 200 << 20) }
      for i = 1, #held[1], 4096 do
        held[1][i] = 1
      end
      local before = get_resident_mib()
      held[1] = nil
      vm:collect()
      assert.is_true(before - get_resident_mib() > 180)
    end)

    it("lets a live old generation double between full collections", function()
      local vm, retained, sizes = support.create_runtime(), {}, {}
      vm:on("gc", function(event) sizes[#sizes + 1] = ("%s %d"):format(event.cause, event.after >> 20) end)
      for i = 1, 30 do
        retained[i] = vm:array("byte", 20 << 20)
      end
      assert.same({ "Ergonomics 140", "Ergonomics 300" }, sizes)
      assert.equal("old", vm:where(retained[1]))
    end)

    it("counts what it copies, promotes and frees", function()
      local vm = support.create_runtime { tenuring_threshold = 1 }
      vm:collect()
      local retained = vm:array("byte", 100000)
      vm:churn "1m"
      local first, second = vm:scavenge(), vm:scavenge()
      assert.near(#retained, first.copied, 1000)
      assert.near(1 << 20, first.before - first.after, 5000)
      assert.same({ 0, first.id + 1 }, { first.promoted, second.id })
      assert.near(#retained, second.promoted, 1000)
      for _, group in ipairs { "dictionary", "loaders", "handles", "cards", "strings" } do
        assert.is_true(first.roots[group].seconds <= first.seconds)
      end
    end)

    it("charges dropped arrays to Lua's collector, so that few are promoted", function()
      local vm, promoted = support.create_runtime(), 0
      vm:on("gc", function(event) promoted = promoted + event.promoted end)
      for _ = 1, 200 do
        vm:array("byte", 1 << 20)
      end
      assert.is_true(promoted < 50 << 20, promoted)
    end)
  end)

  it("finds young objects that only old objects, arrays and statics hold", function()
    local vm = support.create_runtime()
    local Node, Holder = define_node(vm), vm:loader():define("public class Holder", { "public static Node held" })
    local old, array = Node(), vm:array(Node, 1000)
    Holder.static.held = nil
    vm:collect()
    old.next, array[1000], Holder.static.held = Node(), Node(), Node()
    old.next.id, array[1000].id, Holder.static.held.id = 1, 2, 3
    for _ = 1, 8 do
      collectgarbage()
      vm:scavenge()
      vm:churn "1k"
    end
    assert.same({ 1, 2, 3 }, { old.next.id, array[1000].id, Holder.static.held.id })
  end)

  it("finds the initial values of an instance that is allocated in the old generation #nostress", function()
    local vm = support.create_runtime { young = "64k" }
    local Large = vm.app:define("public class Large", { "long[20000] padding", { "public String name", "large" } })
    local large = Large()
    assert.equal("old", vm:where(large))
    for _ = 1, 3 do
      vm:churn "64k"
    end
    assert.equal("large", large.name)
  end)

  it("keeps one userdata for an object, wherever it moves", function()
    local vm = support.create_runtime()
    local Node = define_node(vm)
    local holder, keyed = Node(), {}
    holder.next = Node()
    keyed[holder.next] = "found"
    vm:scavenge()
    vm:collect()
    assert.equal("found", keyed[holder.next])
  end)

  it("lets a Lua weak table lose the userdata while the object lives", function()
    local vm = support.create_runtime()
    local Node = define_node(vm)
    local holder, weak = Node(), setmetatable({}, { __mode = "k" })
    local function link_node()
      holder.next = Node()
      holder.next.id, weak[holder.next] = 7, true
    end
    link_node()
    collectgarbage()
    assert.is_nil(next(weak))
    assert.equal(7, holder.next.id)
  end)

  describe("scanning roots #nostress", function()
    local function count_visited_roots(vm, scan)
      vm:set { root_scan = scan }
      local roots = vm:scavenge().roots
      return { roots.dictionary.visited // 1000, roots.loaders.visited // 1000, roots.strings.visited // 1000 }
    end

    it("visits every entry, every loader, or neither, until a full collection prunes them", function()
      local vm = support.create_runtime { tenuring_threshold = 0 }
      vm.app:define("class A", {})
      for i = 1, 2000 do
        local loader = vm:loader()
        loader:load "A"
        loader:load "String"
        vm:intern("text " .. i)
      end
      collectgarbage()
      vm:scavenge()
      assert.equal(4, count_visited_roots(vm, "dictionary")[1])
      assert.same({ 0, 2, 2 }, count_visited_roots(vm, "loaders"))
      assert.same({ 0, 0, 0 }, count_visited_roots(vm, "dirty"))
      assert.equal(2000, vm:collect().unloaded_loaders)
      assert.same({ 0, 0, 0 }, count_visited_roots(vm, "dictionary"))
    end)

    it("reports which worker scanned each group #threads", function()
      local vm = support.create_runtime { gc_threads = 3 }
      for _, group in pairs(vm:scavenge().roots) do
        assert.is_true(group.worker >= 1 and group.worker <= 3)
      end
    end)
  end)

  describe("at its limits", function()
    it("raises OutOfMemoryError when the heap is full, and recovers once objects are dropped #nostress", function()
      local vm = support.create_runtime { heap = "2m" }
      local Node, head = define_node(vm), nil
      local count = 0
      assert_raises("OutOfMemoryError", "heap", function()
        while true do
          local node = Node()
          node.next, node.id = vm:array("Object", { head, vm:array("byte", 1000) }), count
          head, count = node, count + 1
        end
      end)
      assert.is_true(count > 1000, count)
      assert.is_true(vm:verify())
      assert.equal(count - 2, head.next[1].id)
      head = nil
      assert.equal(1 << 20, #vm:array("byte", 1 << 20))
    end)

    it("frees what only a cycle through Lua holds before raising OutOfMemoryError", function()
      local vm = support.create_runtime { heap = "4m" }
      local Node = define_node(vm)
      support.set_lua_gc_mode "stopped"
      for _ = 1, 40 do
        local node = Node()
        node.next = { node, vm:array("byte", 500000) }
      end
      assert.is_true(vm:stats().full_collections > 0)
    end)

    it("collects when Lua's heap grows through values that only dead objects hold #nostress", function()
      local vm = support.create_runtime { metaspace = "1m" }
      local Node, causes = define_node(vm), {}
      vm:on("gc", function(event) causes[event.cause] = true end)
      for _ = 1, 200 do
        local node = Node()
        node.next = { node, ("x"):rep(math.floor(collectgarbage "count" * 10)) }
      end
      assert.is_true(causes["Lua Heap Growth"])
    end)

    it("survives a scavenge whose survivors exceed the old generation's capacity #nostress", function()
      local vm = support.create_runtime { heap = "3m", young = "1m", tenuring_threshold = 0 }
      local ring = vm:array("int[]", 600)
      for i = 1, 6000 do
        ring[i % #ring + 1] = vm:array("int", 500)
        ring[i % #ring + 1][500] = i
      end
      for i = 5401, 6000 do
        assert.equal(i, ring[i % #ring + 1][500])
      end
      assert.is_true(vm:stats().full_collections > 0 and vm:verify())
    end)

    local function define_plugin(vm)
      local loader = vm:loader()
      return loader:define("class A", { ["void m()"] = function() return loader end })
    end

    it("collects when metadata passes `metaspace`, and raises the threshold if it is live #nostress", function()
      local vm = support.create_runtime { metaspace = "256k" }
      for _ = 1, 3000 do
        define_plugin(vm)
      end
      assert.is_true(vm:stats().metadata_bytes < 1 << 20)
      assert.equal("Metadata GC Threshold", vm:events()[1].cause)
      local retained, before = {}, vm:stats().full_collections
      for i = 1, 3000 do
        retained[i] = define_plugin(vm)
      end
      assert.is_true(vm:stats().full_collections - before < 20)
      assert.equal("A", retained[1].name)
    end)

    it("raises OutOfMemoryError at `max_metaspace` only for live metadata #nostress", function()
      local vm, retained = support.create_runtime { max_metaspace = "256k" }, {}
      for _ = 1, 2000 do
        define_plugin(vm)
      end
      assert_raises("OutOfMemoryError", "[Mm]etaspace", function()
        for i = 1, 2000 do
          retained[i] = define_plugin(vm)
        end
      end)
      assert.equal("A", retained[1].name)
      table.move({}, 1, #retained, 1, retained)
      assert.equal("A", define_plugin(vm).name)
    end)

    it("bounds the number of collections below and at `max_metaspace` #nostress", function()
      local vm, retained = support.create_runtime { max_metaspace = "1m" }, {}
      local C = vm.app:define("public class C", { ["public static int f()"] = support.create_constant_function(1) })
      local f = C:get_method "f"
      f:invoke(nil)
      assert_raises("OutOfMemoryError", "[Mm]etaspace", function()
        for i = 1, 1000000 do
          retained[i] = vm:loader():define("class K", {})
        end
      end)
      local at_limit = vm:stats().full_collections
      assert.is_true(at_limit < 20 and #retained > 100)
      for _ = 1, 1000 do
        assert.equal(1, f:invoke(nil))
      end
      assert.is_true(vm:stats().full_collections - at_limit < 20)
      table.move({}, 1, #retained, 1, retained)
      for _ = 1, 2000 do
        f:invoke(nil)
      end
      assert.equal("generated", f:accessor().tier)
    end)

    for name, use in pairs {
      lookup = function(_, C) return C:get_method "m" end,
      listing = function(_, C) return C:get_methods() end,
      call = function(_, C) return C():m() end,
      array = function(vm, C) return vm:array(C, 1) end,
    } do
      it("collects for a first " .. name .. " once what filled metaspace is dropped #nostress", function()
        local vm, retained = support.create_runtime { max_metaspace = "256k" }, {}
        local C = vm.app:define("public class C", { ["public int m()"] = support.create_constant_function(1) })
        assert_raises("OutOfMemoryError", nil, function()
          for i = 1, 1000000 do
            retained[i] = vm:loader()
          end
        end)
        pcall(vm.loader, vm)
        table.move({}, 1, #retained, 1, retained)
        assert.truthy(use(vm, C))
      end)
    end

    it("unloads classes before a small heap runs out of shapes #nostress", function()
      local vm = support.create_runtime { heap = "1m", young = "256k" }
      for _ = 1, 3400 do -- 68,000 classes, and this heap has 65,536 shapes
        local loader = vm:loader()
        for i = 1, 20 do
          loader:define("public class C" .. i, {})()
        end
      end
      assert.is_true(vm:stats().classes < 65536)
    end)

    it("has Lua finalize dropped runtimes before 30 accumulate #nostress", function()
      support.set_lua_gc_mode "incremental"
      local pause = collectgarbage("setpause", 1000)
      support.defer_cleanup(function() collectgarbage("setpause", pause) end)
      collectgarbage()
      local alive, maximum = setmetatable({}, { __mode = "v" }), 0
      for i = 1, 100 do
        alive[i] = require("albedo").new()
        local count = 0
        for _ in pairs(alive) do
          count = count + 1
        end
        maximum = math.max(maximum, count)
      end
      assert.is_true(maximum < 30)
    end)

    it("never reports an old generation larger than its capacity #nostress", function()
      local vm, retained, overflowed = support.create_runtime { heap = "16m", young = "6m" }, {}, false
      assert_raises("OutOfMemoryError", nil, function()
        for i = 1, 1000 do
          retained[i] = vm:array("byte", 100000)
        end
      end)
      for _, event in ipairs(vm:events()) do
        assert.is_true(math.max(event.old_before, event.old_after) <= event.old_capacity)
        overflowed = overflowed or event.old_after > 10 << 20
      end
      assert.is_true(overflowed and #retained > 100)
    end)

    it("releases the static values of dropped loaders as Lua's heap grows #nostress", function()
      local vm, values = support.create_runtime(), setmetatable({}, { __mode = "k" })
      for _ = 1, 100 do
        local Plugin = vm:loader():define("public class Plugin", { "public static Object cache" })
        local cache = { ("x"):rep(1 << 19) }
        Plugin.static.cache, values[cache] = cache, true
      end
      collectgarbage()
      local count = 0
      for _ in pairs(values) do
        count = count + 1
      end
      assert.is_true(count < 50, count)
    end)

    it("unloads nothing while `class_unloading` is off", function()
      local vm = support.create_runtime { class_unloading = false }
      define_plugin(vm)
      assert.equal(0, vm:collect().unloaded_loaders)
      assert.is_true(vm:verify())
      vm:set { class_unloading = true }
      assert.equal(1, vm:collect().unloaded_loaders)
    end)
  end)
end)
