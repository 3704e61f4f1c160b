local albedo = require "albedo"
local support = require "spec.support"

local KIB, MIB = 1 << 10, 1 << 20
local PROFILES = { "jdk7", "jdk8", "jdk17", "jdk25" }
local INFLATING_PROFILES = { "jdk7", "jdk8", "jdk17" }

local function create_runtime(profile, options)
  options = options or {}
  options.profile, options.stress = profile, false
  return support.create_runtime(options)
end

local function define_bean(vm)
  return vm:loader():define("public class Bean", {
    ["public static int get()"] = support.create_constant_function(1),
    ["public static int echo(int)"] = function(value) return value end,
  })
end

local function invoke_getter(Bean, call_count)
  local getter = Bean:get_method "get"
  for _ = 1, call_count do
    getter:invoke(nil)
  end
  return getter
end

local function measure_stat_delta(vm, name, fn)
  local before = vm:stats()[name]
  fn()
  return vm:stats()[name] - before
end

local function record_causes(vm)
  local causes = {}
  vm:on("gc", function(event) causes[event.cause] = (causes[event.cause] or 0) + 1 end)
  return causes
end

-- Two scavenges: the first finds reflection data used, and the second finds it idle.
local function expire_soft_references(vm)
  vm:scavenge()
  vm:scavenge()
end

describe("a profile", function()
  for _, profile in ipairs(PROFILES) do
    describe(profile, function()
      it("takes no metaspace for a loader that only initiates loads", function()
        local vm = create_runtime(profile, { metaspace = "5m", dictionary_buckets = false })
        local growth = measure_stat_delta(vm, "metadata_bytes", function()
          for _ = 1, 20000 do
            vm:loader():load "Object"
          end
        end)
        assert.same({ 0, 0 }, { growth, vm:stats().full_collections })
      end)

      it("ages a dead loader's objects through the survivor spaces, and frees them in a full collection", function()
        local vm = create_runtime(profile, { tenuring_threshold = 3 })
        local live_bytes = vm:collect().after
        for _ = 1, 1000 do
          vm:loader():load "Object"
        end
        for _ = 1, 3 do
          assert.equal(0, vm:scavenge().promoted)
        end
        assert.near(560, vm:scavenge().promoted / 1000, 30)
        assert.equal(live_bytes, vm:collect().after)
      end)

      it("makes no accessor for direct calls", function()
        local vm = create_runtime(profile)
        local Bean = define_bean(vm)
        local loader_count = vm:stats().loaders
        for _ = 1, 100 do
          Bean.static.get()
        end
        local accessor = Bean:get_method("get"):accessor()
        assert.same({ 0, loader_count }, { vm:stats().inflations, vm:stats().loaders })
        assert.same({ "generic", 0, 0 }, { accessor.tier, accessor.calls, #vm:accessors() })
      end)

      it("shares the boxes from -128 to 127", function()
        local vm = create_runtime(profile)
        vm:collect()
        for value, is_shared in pairs { [-129] = false, [-128] = true, [0] = true, [127] = true, [128] = false } do
          for _, type_name in ipairs { "short", "int", "long" } do
            local box = vm:box(type_name, value)
            assert.equal(is_shared, rawequal(box, vm:box(type_name, value)))
            assert.equal(tostring(value), box:toString())
          end
        end
        assert.is_true(rawequal(vm:box("boolean", true), vm:box("boolean", true)))
        assert.is_false(rawequal(vm:box("boolean", true), vm:box("boolean", false)))
        assert.is_false(rawequal(vm:box("double", 0), vm:box("double", 0)))
      end)

      it("raises OutOfMemoryError at max_metaspace only for classes that are live", function()
        local vm, kept = create_runtime(profile, { max_metaspace = "6m" }), {}
        for _ = 1, 3000 do
          define_bean(vm)
        end
        support.assert_raises("OutOfMemoryError", profile == "jdk7" and "^PermGen space" or "^Metaspace", function()
          while true do
            kept[#kept + 1] = define_bean(vm)
          end
        end)
        kept = {}
        assert.equal(1, define_bean(vm).static.get())
      end)

      it("keeps the heap consistent under stress, and when it is replaced", function()
        local vm = support.create_runtime { profile = profile, stress = true, soft_ref_ms_per_mb = 0 }
        local beans = {}
        for index, next_profile in ipairs { false, "jdk8", "jdk25", profile, false } do
          beans[index] = define_bean(vm)
          for _, Bean in ipairs(beans) do
            assert.equal(1, invoke_getter(Bean, 17):invoke(nil))
            assert.equal(7, Bean.static.echo(7))
          end
          vm:intern("key" .. index)
          vm:set { profile = next_profile }
          vm:collect()
        end
      end)
    end)
  end

  for _, profile in ipairs(INFLATING_PROFILES) do
    it(profile .. " inflates at reflective call 16, whatever the direct calls", function()
      local vm = create_runtime(profile)
      local Bean = define_bean(vm)
      for _ = 1, 100 do
        Bean.static.get()
      end
      local getter = invoke_getter(Bean, 15)
      assert.same({ 0, "generic" }, { vm:stats().inflations, getter:accessor().tier })
      assert.is_true(measure_stat_delta(vm, "metadata_bytes", function() getter:invoke(nil) end) > 2 * KIB)
      assert.same({ 1, "DelegatingClassLoader" }, { vm:stats().inflations, getter:accessor().loader.name })
    end)
  end

  it("counts the reflective calls of compiled code, and of constructors", function()
    local vm = create_runtime("jdk17", { compile_threshold = 0 })
    local Bean = define_bean(vm)
    local getter, constructor = Bean:get_method "get", Bean:get_constructor()
    vm:compile_function(function()
      for _ = 1, 1000 do
        Bean.static.get()
        Bean()
      end
    end)()
    assert.equal(0, vm:stats().inflations)
    vm:compile_function(function()
      for _ = 1, 1000 do
        getter:invoke(nil)
        constructor:new_instance()
      end
    end)()
    assert.equal(2, vm:stats().inflations)
  end)

  it("allocates as much for the boxes of an invoke in compiled code as in the interpreter", function()
    local vm = create_runtime("jdk17", { inlining = false })
    local echo = define_bean(vm):get_method("echo", "int")
    local function sum_results(value)
      local sum = 0
      for _ = 1, 1000 do
        sum = sum + echo:invoke(nil, value)
      end
      return sum
    end
    for _, run in ipairs { sum_results, vm:compile_function(sum_results) } do
      run(0)
      for value, call_bytes in pairs { [-128] = 24, [127] = 24, [128] = 56 } do
        local bytes = measure_stat_delta(vm, "allocated_bytes", function() assert.equal(1000 * value, run(value)) end)
        assert.equal(1000 * call_bytes, bytes)
      end
    end
  end)

  it("jdk25 makes no loader for a reflective call", function()
    local vm = create_runtime "jdk25"
    local Bean = define_bean(vm)
    assert.equal(0, measure_stat_delta(vm, "loaders", function() invoke_getter(Bean, 200) end))
    local accessor = Bean:get_method("get"):accessor()
    assert.same({ 0, "generated", false }, { vm:stats().inflations, accessor.tier, accessor.loader ~= nil })
  end)

  it("jdk25 takes metaspace for a method handle at call 128, and frees it with the reflection data", function()
    local vm = create_runtime("jdk25", { soft_ref_ms_per_mb = 0 })
    local Bean = define_bean(vm)
    local initial_bytes = vm:stats().metadata_bytes
    assert.equal(0, measure_stat_delta(vm, "metadata_bytes", function() invoke_getter(Bean, 127) end))
    assert.is_true(measure_stat_delta(vm, "metadata_bytes", function() invoke_getter(Bean, 1) end) > 2 * KIB)
    expire_soft_references(vm)
    assert.equal(initial_bytes, vm:collect().metadata_bytes)
  end)

  it("inflates again after a scavenge clears young reflection data, but not promoted data", function()
    local vm = create_runtime("jdk17", { soft_ref_ms_per_mb = 0 })
    local Bean = define_bean(vm)
    for round = 1, 3 do
      Bean.static.get()
      invoke_getter(Bean, 20)
      assert.equal(round, vm:stats().inflations)
      expire_soft_references(vm)
    end
    invoke_getter(Bean, 20)
    assert.equal(3, vm:collect().unloaded_loaders)
    expire_soft_references(vm)
    invoke_getter(Bean, 20)
    assert.equal(4, vm:stats().inflations)
  end)

  it("keeps the reflection data that a scavenge promotes", function()
    for tenuring_threshold = 1, 2 do
      local vm = create_runtime("jdk8", { soft_ref_ms_per_mb = 0, tenuring_threshold = tenuring_threshold })
      local Bean = define_bean(vm)
      invoke_getter(Bean, 20)
      expire_soft_references(vm)
      invoke_getter(Bean, 20)
      assert.equal(tenuring_threshold, vm:stats().inflations)
    end
  end)

  it("charges a loader for whole chunks, so that many loaders fill metaspace sooner than one", function()
    local shared, separate =
      create_runtime("jdk17", { metaspace = "4m" }), create_runtime("jdk17", { metaspace = "4m" })
    for index = 1, 2000 do
      shared.app:define("class C" .. index, {})
      separate:loader():define("class C", {})
    end
    assert.same({ 0, 3 }, { shared:stats().full_collections, separate:stats().full_collections })
  end)

  it("raises the metaspace threshold by min_metaspace_free_ratio", function()
    for percent, growth_factor in pairs { [40] = 1 / 0.6, [75] = 4 } do
      local vm =
        create_runtime("jdk17", { metaspace = "1m", min_metaspace_free_ratio = percent, max_metaspace_free_ratio = 90 })
      local kept, sizes = {}, {}
      vm:on("gc", function(event) sizes[#sizes + 1] = event.kind == "full" and event.metadata_bytes or nil end)
      while #sizes < 3 do
        kept[#kept + 1] = define_bean(vm)
      end
      assert.near(growth_factor, sizes[3] / sizes[2], 0.15)
    end
  end)

  it(
    "refuses a min_metaspace_free_ratio above the maximum",
    function()
      support.assert_raises(
        "IllegalArgumentException",
        "at most max_metaspace_free_ratio",
        albedo.new,
        { min_metaspace_free_ratio = 80 }
      )
    end
  )

  it("frees interned strings in a scavenge only after JDK 8", function()
    for profile, string_bytes in pairs { jdk8 = 80, jdk17 = 0 } do
      local vm = create_runtime(profile)
      vm:collect()
      for index = 1, 1000 do
        vm:intern(("%020d"):format(index))
      end
      assert.equal(1000 * string_bytes, vm:scavenge().copied)
    end
  end)

  it("collects the old generation only when it is full, with HotSpot's causes", function()
    local vm = create_runtime("jdk17", { heap = "160m", young = "8m", tenuring_threshold = 0 })
    local causes = record_causes(vm)
    vm:churn("135m", 1)
    assert.equal(0, vm:stats().full_collections)
    vm:churn("30m", 1)
    vm:scavenge()
    assert.equal(1, vm:stats().full_collections)
    causes["Allocation Failure"] = nil
    assert.same({ ["WhiteBox Initiated Young GC"] = 1 }, causes)
  end)

  for _, profile in ipairs { "jdk17", "jdk25" } do
    it(profile .. " runs full collections instead of scavenges only until the average promotion has decayed", function()
      local vm, arrays = create_runtime(profile, { heap = "4m", young = "2m", tenuring_threshold = 0 }), {}
      for index = 1, 96 do
        arrays[index] = vm:array("byte", 16 * KIB)
      end
      vm:scavenge()
      vm:churn "40m"
      local events = vm:events()
      assert.same({ "young", "full", "full" }, { events[1].kind, events[2].kind, events[3].kind })
      assert.same({ "young", 96 }, { events[#events].kind, #arrays })
    end)
  end

  it("sets the defaults of the JDK's flags, and keeps those that the user changed", function()
    local vm = support.create_runtime { metaspace = "8m" }
    local function get_flags()
      local options = vm:options()
      return { options.metaspace, options.tenuring_threshold, options.dictionary_buckets, options.gc_log_format }
    end
    vm:set { profile = "jdk8" }
    assert.same({ 8 * MIB, 15, 1009, "jdk8" }, get_flags())
    vm:set { profile = "jdk17" }
    assert.same({ 8 * MIB, 15, false, "unified" }, get_flags())
    vm:set { profile = false }
    assert.same({ 8 * MIB, 6, false, "jdk8" }, get_flags())
  end)

  it("names the JDK's collectors in the log", function()
    for profile, patterns in pairs {
      jdk7 = { "%d: %[GC %[ParNew: ", "%[Full GC %(System%) %[Tenured: .*%[Perm : " },
      jdk8 = { "%[GC %(Allocation Failure%) .*%[ParNew: ", "%[Metaspace: " },
      jdk17 = { "Using Parallel\n", "GC%(0%) PSYoungGen: ", "GC%(1%) ParOldGen: " },
    } do
      local log <close> = io.tmpfile()
      local vm = create_runtime(profile, { young = "1m", gc_threads = 2, gc_log = log })
      vm:churn "1m"
      vm:collect()
      log:seek "set"
      local text = log:read "a"
      for _, pattern in ipairs(patterns) do
        assert.matches(pattern, text)
      end
    end
  end)
end)
