local support = require "spec.support"

local NAMES = { "x.AnnotationMapper", "x.EnumMapper", "x.LambdaMapper" }

local function create_runtime(options)
  options = options or {}
  options.class_unloading = "young"
  local vm = support.create_runtime(options)
  for _, name in ipairs(NAMES) do
    vm.app:define("public class " .. name, {})
  end
  local XStream = vm.app:define("public class x.XStream", { "public Object loader" })
  return vm, XStream
end

local function load_mappers(loader)
  for _, name in ipairs(NAMES) do
    loader:load(name)
  end
  return loader
end

-- Runs `fn` in a coroutine, so that no stale slot of this stack holds its values.
local function run_isolated(fn) coroutine.wrap(fn)() end

describe("class_unloading = 'young'", function()
  local create_loader_by_kind = {
    plain = function(vm) return vm:loader { name = "CompositeClassLoader" } end,
    ["with a young parent"] = function(vm) return vm:loader { parent = vm:loader() } end,
    ["with a path"] = function(vm) return vm:loader { path = "/nonexistent/?.lua" } end,
    ["with a classpath"] = function(vm) return vm:loader { classpath = "spec/heap" } end,
    ["with a find"] = function(vm)
      return vm:loader { parent = vm.boot, find = function(_, name) return vm.app:load(name) end }
    end,
  }

  for kind, create_loader in pairs(create_loader_by_kind) do
    for _, root_scan in ipairs { "dirty", "loaders", "dictionary" } do
      it(("unloads a loader %s with root_scan %s #nostress"):format(kind, root_scan), function()
        local vm, XStream = create_runtime { root_scan = root_scan, gc_threads = 3, record_initiating = "chain" }
        local kept = XStream()
        kept.loader = create_loader(vm)
        load_mappers(kept.loader)
        local before = vm:stats()
        run_isolated(function() XStream().loader = load_mappers(create_loader(vm)) end)
        vm:scavenge()
        local after = vm:stats()
        assert.same({ before.loaders, before.dictionary_entries }, { after.loaders, after.dictionary_entries })
        assert.equal(0, after.full_collections)
        assert.equal(XStream, kept.loader:load "x.XStream")
        assert.is_true(vm:verify())
      end)
    end
  end

  for name, case in pairs {
    ["that allocates"] = { options = { young = "2m" }, count = 600, churn_bytes = 150000 },
    ["that allocates only loaders"] = { options = { metaspace = "256k" }, count = 10000, churn_bytes = 0 },
    ["under a profile"] = { options = { young = "2m", profile = "jdk8" }, count = 600, churn_bytes = 150000 },
    ["beside a large Lua heap"] = { options = { young = "2m" }, count = 600, churn_bytes = 150000, lua_count = 1e5 },
  } do
    it("runs the XStream loop " .. name .. " with a bounded dictionary #nostress", function()
      support.set_lua_gc_mode "incremental"
      local vm, XStream = create_runtime(case.options)
      local lua_values, base_count, max_count = {}, vm:stats().dictionary_entries, 0
      for i = 1, case.lua_count or 0 do
        lua_values[i] = {}
      end
      for _ = 1, case.count do
        local xstream = XStream()
        xstream.loader = load_mappers(vm:loader())
        vm:churn(case.churn_bytes)
        max_count = math.max(max_count, vm:stats().dictionary_entries - base_count)
      end
      assert.equal(0, vm:stats().full_collections)
      assert.is_true(max_count < case.count * #NAMES / 10, max_count)
      assert.equal(case.lua_count or 0, #lua_values)
    end)
  end

  for _, compile_threshold in ipairs { 0, false } do
    it("reads a stored loader back as that loader, with compile_threshold " .. tostring(compile_threshold), function()
      local vm = create_runtime { compile_threshold = compile_threshold }
      local loader = vm:loader { name = "stored" }
      local Holder = vm.app:define("public class Holder", {
        "public Object value",
        ["public Object swap(Object)"] = function(self, value)
          local previous = self.value
          self.value = value
          return previous
        end,
        ["public String getType()"] = function(self) return type(self.value) .. tostring(self.value.closed) end,
        ["public String describe(Object)"] = function(self, other)
          return self.value.name .. " " .. tostring(self.value == loader) .. " " .. tostring(self.value == other)
        end,
      })
      local holder = Holder()
      for _ = 1, 30 do
        holder:swap(Holder())
        holder:swap(loader)
        assert.equal(loader, holder:swap(loader))
        assert.equal("userdatafalse", holder:getType())
        assert.equal("stored true true", holder:describe(loader))
        assert.equal(loader, Holder:get_field("value"):get(holder))
      end
    end)
  end

  it("visits only the young loaders #nostress", function()
    local vm, old_loaders = create_runtime(), {}
    for i = 1, 2000 do
      old_loaders[i] = load_mappers(vm:loader())
    end
    vm:collect()
    run_isolated(function()
      for _ = 1, 10 do
        load_mappers(vm:loader())
      end
    end)
    local event = vm:scavenge()
    assert.same({ 10, 0, 10 }, { event.roots.loaders.visited, event.roots.dictionary.visited, event.unloaded_loaders })
    assert.equal(#old_loaders + 2, vm:stats().loaders)
  end)

  it("leaves promoted loaders and those that defined a class to a full collection #nostress", function()
    local vm = create_runtime { tenuring_threshold = 1 }
    run_isolated(function()
      local promoted = vm:loader()
      vm:scavenge()
      assert.equal("survivor", vm:where(promoted))
      vm:scavenge()
      assert.equal("old", vm:where(promoted))
      vm:loader({ parent = vm:loader() }):define("class Defined", {})
    end)
    assert.equal(0, vm:scavenge().unloaded_loaders)
    assert.equal(3, vm:collect().unloaded_loaders)
  end)

  it("keeps the `find` of a loader whose userdata was collected, and lets it define a class", function()
    local vm, child = create_runtime(), nil
    run_isolated(function()
      local function find(loader, name) return loader:define("public class " .. name, {}) end
      child = vm:loader { parent = vm:loader { find = find } }
    end)
    for _, name in ipairs { "First", "Second" } do
      vm:scavenge()
      vm:collect()
      assert.equal(child.parent, child:load(name).loader)
    end
  end)

  it("clears a weak reference to the loader, and releases its `find` #nostress", function()
    local vm, finders, reference = create_runtime(), setmetatable({}, { __mode = "k" }), nil
    run_isolated(function()
      local function find() return finders.absent end
      finders[find], reference = true, vm:weak(vm:loader { find = find })
    end)
    vm:scavenge()
    collectgarbage()
    assert.same({}, { reference:get(), (next(finders)) })
  end)

  it("keeps a reachable loader's entry in a weak map", function()
    local vm, XStream = create_runtime()
    local map, holder = vm:create_weak_map(), XStream()
    run_isolated(function()
      holder.loader = vm:loader { find = function() end }
      map[holder.loader] = "value"
    end)
    vm:scavenge()
    assert.equal("value", map[holder.loader])
  end)

  it("survives a finalizer that closes the runtime before the scavenge #nostress", function()
    local vm = create_runtime()
    local loader = vm:loader()
    run_isolated(function()
      setmetatable({}, { __gc = function() vm:close() end })
    end)
    pcall(vm.scavenge, vm)
    support.assert_raises("IllegalStateException", "closed", loader.load, loader, NAMES[1])
  end)

  it("keeps a loader that a finalizer resurrects", function()
    local vm, resurrected = create_runtime(), nil
    run_isolated(function()
      setmetatable({ load_mappers(vm:loader()) }, { __gc = function(holder) resurrected = holder[1] end })
    end)
    vm:scavenge()
    vm:scavenge()
    assert.equal(NAMES[1], resurrected:find_loaded(NAMES[1]).name)
  end)

  for seed = 1, 4 do
    it("keeps every reachable loader intact in random program " .. seed, function()
      math.randomseed(seed)
      local random, SLOT_COUNT = math.random, 12
      local vm, XStream = create_runtime {
        young = "64k",
        gc_threads = seed,
        tenuring_threshold = seed - 1,
        dictionary_buckets = seed % 2 == 0 and 7,
      }
      -- Each holder's loader is named by its chain of parents, which is therefore the expected result.
      local holders, chains, unloaded_count = vm:array(XStream, SLOT_COUNT), {}, 0
      vm:on("gc", function(event)
        if event.kind == "young" then unloaded_count = unloaded_count + event.unloaded_loaders end
      end)
      local function find(loader, name) return loader:define("public class " .. name, {}) end
      local function create_loader(index, step)
        local parent_index = random(2 * SLOT_COUNT)
        local parent = chains[parent_index] and holders[parent_index].loader
        local holder, name = XStream(), "loader" .. step
        holder.loader = vm:loader { name = name, parent = parent, find = random(3) == 1 and find or nil }
        holders[index], chains[index] = holder, name .. " " .. (chains[parent_index] or "app boot")
      end
      local actions = {
        create_loader,
        create_loader,
        create_loader,
        function(index) load_mappers(chains[index] and holders[index].loader or vm:loader()) end,
        function(index, step)
          if chains[index] and random(4) == 1 then pcall(vm.app.load, holders[index].loader, "Found" .. step) end
        end,
        function(index)
          holders[index], chains[index] = nil, nil
        end,
        function() vm:churn(random(8000), random() / 4) end,
        function(_, step)
          if step % 9 == 0 then vm:collect() end
          vm:set { class_unloading = step % 7 == 0 or "young", root_scan = random(2) == 1 and "dirty" or "dictionary" }
        end,
      }
      for step = 1, 400 do
        actions[random(#actions)](random(SLOT_COUNT), step)
        assert.is_true(vm:verify())
      end
      for index, expected in pairs(chains) do
        local names, loader = {}, load_mappers(holders[index].loader)
        while loader do
          names[#names + 1], loader = loader.name, loader.parent
        end
        assert.equal(expected, table.concat(names, " "))
      end
      assert.is_true(unloaded_count > 0 or seed == 1 or vm:options().stress)
    end)
  end
end)
