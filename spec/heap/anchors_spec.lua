local support = require "spec.support"

local function define_node(loader)
  return loader:define("public class Node", { "public Object value", "public static Object shared" })
end

local function count_collections(vm)
  local stats = vm:stats()
  return stats.young_collections + stats.full_collections
end

local function run_lua_cycles(cycle_count)
  for _ = 1, cycle_count do
    collectgarbage()
  end
end

for _, mode in ipairs { "incremental", "generational" } do
  describe("Lua values in dead objects, with Lua's collector " .. mode .. ",", function()
    local vm, Node, open_count
    local resource_metatable = { __gc = function(resource) resource.on_close() end }
    before_each(function()
      support.set_lua_gc_mode(mode)
      vm = support.create_runtime { stress = false }
      Node = define_node(vm.app)
      open_count = { 0 }
    end)

    local function open_resource(owner)
      local counter = open_count
      counter[1] = counter[1] + 1
      return setmetatable({ owner = owner, on_close = function() counter[1] = counter[1] - 1 end }, resource_metatable)
    end

    local function create_owner()
      local owner = Node()
      owner.value = Node()
      owner.value.value = open_resource()
      return owner
    end

    for _, space in ipairs { "eden", "old" } do
      it("are finalized by collectgarbage() alone when the object is in " .. space, function()
        local owners = { create_owner(), create_owner() }
        if space == "old" then vm:collect() end
        assert.equal(space, (vm:where(owners[1])))
        local collection_count = count_collections(vm)
        owners[2] = nil
        run_lua_cycles(2)
        assert.equal(1, open_count[1])
        assert.is_function(owners[1].value.value.on_close)
        assert.equal(collection_count, count_collections(vm))
        assert.is_true(vm:verify())
      end)
    end

    it("are finalized by collectgarbage() beside a heap that is too large to trace on each cycle", function()
      local large_array, owners = vm:array("Object", 1 << 20), { create_owner() }
      run_lua_cycles(1)
      table.remove(owners)
      pcall(collectgarbage, "collect")
      pcall(collectgarbage)
      assert.equal(0, open_count[1])
      assert.equal(1 << 20, #large_array)
    end)

    it("are finalized by automatic cycles", function()
      local padding_bytes = math.floor(collectgarbage "count") * 10 -- 1% of Lua's heap for each owner
      for _ = 1, 1200 do
        create_owner()
        assert.equal(padding_bytes, #("x"):rep(padding_bytes))
      end
      assert.is_true(open_count[1] < 600)
      assert.equal(0, count_collections(vm))
    end)

    it("do not accumulate across collectgarbage() calls when they refer to their owners", function()
      for index = 1, 1000 do
        local owner = Node()
        owner.value = open_resource(owner)
        if index % 100 == 0 then collectgarbage() end
      end
      assert.is_true(open_count[1] <= 200)
      assert.equal(0, count_collections(vm))
    end)

    it("stay while a static field, a soft reference or a class that has not unloaded reaches them", function()
      local function store_value()
        Node.static.shared = create_owner()
        define_node(vm:loader { parent = vm.boot }).static.shared = open_resource()
        return vm:soft(create_owner())
      end
      local soft = store_value()
      run_lua_cycles(3)
      assert.equal(3, open_count[1])
      assert.is_function(soft:get().value.value.on_close)
    end)

    it("cannot be reached through a weak reference once released", function()
      local weak = (function() return vm:weak(create_owner()) end)()
      run_lua_cycles(1)
      assert.is_nil(weak:get())
    end)

    it("do not release a new value that reuses their id", function()
      create_owner()
      run_lua_cycles(2)
      local owner = create_owner()
      vm:scavenge()
      vm:collect()
      assert.is_function(owner.value.value.on_close)
    end)

    for kind, expression in pairs { acyclic = "{ index }", cyclic = "{ node }" } do
      it("take bounded memory when they are " .. kind .. " #slow", function()
        local script = ([[
          collectgarbage %q
          local Node = require("albedo").new().app:define("public class Node", { "public Object value" })
          local peak_kilobytes = 0
          for index = 1, 1500000 do
            local node = Node()
            node.value = %s
            peak_kilobytes = math.max(peak_kilobytes, collectgarbage "count")
          end
          print(peak_kilobytes // 1024)]]):format(mode, expression)
        assert.is_true(
          tonumber((support.run_shell(support.command_path .. " -e " .. support.quote_shell_argument(script)))) < 60
        )
      end)
    end
  end)

  describe("a cycle through several runtimes, with Lua's collector " .. mode .. ",", function()
    before_each(function() support.set_lua_gc_mode(mode) end)

    for runtime_count = 2, 4 do
      it("of " .. runtime_count .. " objects stays while held, and is freed by one collection", function()
        local runtimes, references, held = {}, {}, {}
        local function create_ring()
          local nodes = {}
          for index = 1, runtime_count do
            runtimes[index] = support.create_runtime()
            nodes[index] = define_node(runtimes[index].app)()
            references[index] = runtimes[index]:weak(nodes[index])
          end
          for index, node in ipairs(nodes) do
            node.value = { nodes[index % runtime_count + 1] }
          end
          held[1] = nodes[2]
        end
        create_ring()
        runtimes[1]:collect()
        assert.is_true((function() return references[1]:get().value[1] == held[1] end)())
        local peer_collection_count = count_collections(runtimes[2])
        held[1] = nil
        runtimes[1]:collect()
        for index, reference in ipairs(references) do
          assert.is_nil(reference:get())
          assert.is_true(runtimes[index]:verify())
        end
        assert.equal(peer_collection_count, count_collections(runtimes[2]))
      end)
    end

    it("of classes unloads once each runtime has collected", function()
      local runtimes, references = { support.create_runtime(), support.create_runtime() }, {}
      local function create_cycle()
        local classes = {}
        for index, vm in ipairs(runtimes) do
          classes[index] = define_node(vm:loader())
          references[index] = vm:weak(classes[index])
        end
        classes[1].static.shared, classes[2].static.shared = classes[2], classes[1]
      end
      create_cycle()
      runtimes[1]:collect()
      assert.is_true((function() return references[2]:get().static.shared == references[1]:get() end)())
      runtimes[2]:collect()
      for index, reference in ipairs(references) do
        assert.is_nil(reference:get())
        assert.is_true(runtimes[index]:verify())
      end
    end)
  end)

  describe("garbage beside a large Lua heap, with Lua's collector " .. mode .. ",", function()
    local function measure_promotion(allocate, allocation_count)
      support.set_lua_gc_mode(mode)
      local vm, rows, promoted_bytes = support.create_runtime { young = "256k", heap = "2m", stress = false }, {}, 0
      for index = 1, 100 do
        rows[index] = ("x"):rep(100000) .. index
      end
      local Node = define_node(vm.app)
      vm:on("gc", function(event) promoted_bytes = promoted_bytes + event.promoted end)
      -- An incremental collector changes mode once. The round in which it does depends on the phase of Lua's cycle.
      local minimum_bytes = math.huge
      for round = 1, 3 do
        promoted_bytes = 0
        for _ = 1, allocation_count do
          allocate(vm, Node)
        end
        if round > 1 then minimum_bytes = math.min(minimum_bytes, promoted_bytes) end
      end
      assert.equal(100, #rows)
      return minimum_bytes
    end

    it("is not promoted when it is arrays", function()
      assert.is_true(measure_promotion(function(vm) vm:array("byte", 5000) end, 1000) < 256 << 10)
    end)

    it("is not promoted when it is small objects", function()
      assert.is_true(measure_promotion(function(_, Node) Node() end, 175000) < 256 << 10)
    end)
  end)
end

describe("a count hook", function()
  it("fires although collections come more often than its period", function()
    local vm, call_count = support.create_runtime(), 0
    local holder = define_node(vm.app)()
    holder.value = {}
    local thread = coroutine.create(function()
      for _ = 1, 20 do
        for _ = 1, 10000 do
        end
        vm:collect()
      end
    end)
    debug.sethook(thread, function() call_count = call_count + 1 end, "", 50000)
    assert(coroutine.resume(thread))
    assert.is_true(call_count >= 4)
  end)
end)

describe("albedo.new", function()
  it("collects dropped runtimes when the address space is exhausted", function()
    if support.build_directory:find "san" then return pending "sanitizers reserve more address space than the limit" end
    local script = [[
      local albedo = require "albedo"
      local Node = vm.app:define("public class Node", { "public Object value" })
      local function drop_runtime()
        local node = Node()
        node.value = { node, albedo.new() }
      end
      for _ = 1, 20 do drop_runtime() end
      print "done"]]
    assert.equal(
      "done\n",
      (
        support.run_shell(
          ("ulimit -v 4500000; %s -e %s"):format(support.command_path, support.quote_shell_argument(script))
        )
      )
    )
  end)
end)

describe("live objects that each hold a Lua value #nostress", function()
  -- With the collector in incremental mode, only the bridge runs two whole cycles inside one store.
  local function count_bridge_runs(create_value)
    support.set_lua_gc_mode "incremental"
    collectgarbage()
    local Node, nodes = define_node(support.create_runtime().app), {}
    local cycle_count, run_count, is_counting = 0, 0, true
    local function count_next_cycle()
      cycle_count = cycle_count + 1
      if is_counting then setmetatable({}, { __gc = count_next_cycle }) end
    end
    count_next_cycle()
    for index = 1, 3000 do
      local node = Node()
      local value = create_value(node, ("x"):rep(5000))
      local previous_count = cycle_count
      nodes[index], node.value = node, value
      if cycle_count >= previous_count + 2 then run_count = run_count + 1 end
    end
    is_counting = false
    return run_count, #nodes
  end

  it("need no run of the bridge while the values are plain tables", function()
    assert.equal(0, (count_bridge_runs(function(_, text) return { 1, nested = { text } } end)))
  end)

  for name, create_value in pairs {
    ["a nested value"] = function(node, text) return { text, { { node } } } end,
    ["a key"] = function(node, text) return { [node] = text } end,
    ["a metatable"] = function(node, text) return setmetatable({ text }, { node }) end,
    ["an upvalue"] = function(node, text)
      return { text, function() return node end }
    end,
  } do
    it(
      "need one if " .. name .. " may form a cycle",
      function() assert.is_true(count_bridge_runs(create_value) > 0) end
    )
  end
end)
