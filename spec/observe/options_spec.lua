local albedo = require "albedo"
local options = require "albedo.options"
local support = require "spec.support"

local MIB = 1 << 20

local function assert_illegal_argument(pattern, fn, ...)
  return support.assert_raises("IllegalArgumentException", pattern, fn, ...)
end

describe("options", function()
  it("have the documented defaults, with sizes in bytes", function()
    local vm <close> = albedo.new()
    assert.same({
      heap = 1024 * MIB,
      young = 32 * MIB,
      survivor_ratio = 8,
      tenuring_threshold = 6,
      gc_threads = 1,
      root_scan = "dirty",
      metaspace = 256 * MIB,
      max_metaspace = false,
      min_metaspace_free_ratio = 40,
      max_metaspace_free_ratio = 70,
      class_unloading = true,
      dictionary_buckets = false,
      record_initiating = "first",
      inflation_threshold = 15,
      compile_threshold = 200,
      inlining = true,
      reflection_profile = "per_site",
      reflection_boxing = false,
      method_cache = "hashed",
      soft_ref_ms_per_mb = 1000,
      security = false,
      gc_log = false,
      gc_log_format = "jdk8",
      gc_log_roots = false,
      jdk = false,
      stress = false,
    }, vm:options())
  end)

  it("are read as a copy, which albedo.new and vm:set accept", function()
    local vm = support.create_runtime { heap = "10m", profile = "jdk17", method_cache = false }
    vm:options().gc_threads = 5
    assert.equal(1, vm:options().gc_threads)
    assert.same(vm:options(), support.create_runtime(vm:options()):options())
    assert.equal(vm, vm:set(vm:options()))
  end)

  it("keep the young generation to a third of a small heap, and to three quarters of any", function()
    assert.equal(4 * MIB, support.create_runtime({ heap = "12m" }):options().young)
    assert.equal(9 * MIB, support.create_runtime({ heap = "12m", young = "9m" }):options().young)
    assert_illegal_argument(
      "young %(10m%) must be at most 3/4 of heap %(12m%)",
      albedo.new,
      { heap = "12m", young = "10m" }
    )
  end)

  it("accept sizes with common unit suffixes", function()
    for _, size in ipairs { 64 * MIB, 2 ^ 26, "64m", "64M", "64 MiB", "64MB", " 65536 k ", "67108864", "0.0625g" } do
      assert.equal(64 * MIB, options.parse_size(size))
      assert.equal("integer", math.type(options.parse_size(size)))
    end
    for _, size in ipairs { "", "m", "6x", "6ib", "-1m", "1.5", "1.2.3m", "0x10m", "9999999999999g", 0.5, 1 / 0 } do
      assert.is_nil(options.parse_size(size))
    end
  end)

  for _, option in ipairs(options.list) do
    it("reject bad values of " .. option.name .. " by name", function()
      local invalid_values = { {}, 0 / 0, -1, 1.5, "", "a\0b", io.stdout, print, true, false }
      local valid_index_by_kind = { file = 7, ["function"] = 8, boolean = 9 }
      if option.kind == "boolean" or option.can_be_false then table.remove(invalid_values) end
      if valid_index_by_kind[option.kind] then table.remove(invalid_values, valid_index_by_kind[option.kind]) end
      if option.min then table.move({ option.min - 1, option.max + 1 }, 1, 2, #invalid_values + 1, invalid_values) end
      for _, value in ipairs(invalid_values) do
        assert_illegal_argument("^option " .. option.name .. " must be ", albedo.new, { [option.name] = value })
      end
    end)

    it("let " .. option.name .. (option.fixed and " only be given at the start" or " change"), function()
      local values = option.choices
        or ({ boolean = { true, false }, ["function"] = { print }, file = { io.tmpfile() } })[option.kind]
        or option.name == "jdk" and { require("albedo.check_classpath").find_default_jdk() }
        or { option.kind == "size" and 100 * MIB or option.name:find "free_ratio$" and 50 or option.min + 1 }
      for _, value in ipairs(values) do
        assert.equal(value, support.create_runtime({ [option.name] = value }):options()[option.name])
        local vm = support.create_runtime()
        if option.fixed then
          assert_illegal_argument(option.name .. " cannot change", vm.set, vm, { [option.name] = value })
        else
          assert.equal(value, vm:set({ [option.name] = value }):options()[option.name])
        end
      end
    end)
  end

  it("suggest the closest name for an unknown one", function()
    local suggestions = {
      heep = "heap",
      rootscan = "root_scan",
      GC_THREADS = "gc_threads",
      threads = "gc_threads",
      inflation = "inflation_threshold",
      inflation_treshold = "inflation_threshold",
      gc_log_fromat = "gc_log_format",
      log = "gc_log",
    }
    for misspelled, expected in pairs(suggestions) do
      assert_illegal_argument(
        ('"%s"; did you mean "%s"'):format(misspelled, expected),
        albedo.new,
        { [misspelled] = 1 }
      )
    end
    assert.is_true(#assert_illegal_argument("unknown option", albedo.new, { [("x"):rep(1000000)] = 1 }).message < 200)
    assert_illegal_argument("unknown option 1", albedo.new, { "jdk7" })
    assert_illegal_argument("must be a table", albedo.new, "jdk7")
  end)

  it("follow a profile unless they are explicit", function()
    local function get_profile_options(vm) return { vm:options().root_scan, vm:options().method_cache } end
    local vm = support.create_runtime { profile = "jdk7" }
    assert.same({ "dictionary", "linear" }, get_profile_options(vm))
    assert.same({ "dirty", "linear" }, get_profile_options(vm:set { root_scan = "dirty" }))
    assert.same({ "dirty", "linear" }, get_profile_options(vm:set { gc_threads = 2 }))
    assert.same({ "loaders", false }, get_profile_options(vm:set { profile = "jdk17", method_cache = false }))
    assert.same({ "dirty", "hashed" }, get_profile_options(vm:set { profile = false }))
  end)

  it("change atomically", function()
    local vm = support.create_runtime()
    local before = vm:options()
    assert_illegal_argument("gc_threads", vm.set, vm, { root_scan = "loaders", gc_threads = 0 })
    support.assert_raises(
      "IOException",
      nil,
      vm.set,
      vm,
      { gc_threads = 2, gc_log = support.create_temp_directory() .. "/no/gc.log" }
    )
    assert.same(before, vm:options())
    assert.equal(1, vm:scavenge().workers)
  end)

  it("are parsed from command-line arguments", function()
    assert.equal(4, options.parse_argument("gc_threads", "4"))
    assert.equal(64 * MIB, options.parse_argument("heap", "64m"))
    assert.is_false(options.parse_argument("method_cache", "false"))
    assert.equal("12", options.parse_argument("gc_log", "12"))
    assert_illegal_argument('not "many"', options.parse_argument, "gc_threads", "many")
    assert_illegal_argument("did you mean", options.parse_argument, "heep", "1")
  end)

  it("are unavailable after the runtime is closed", function()
    local vm = support.create_runtime()
    vm:close()
    support.assert_raises("IllegalStateException", nil, vm.options, vm)
    support.assert_raises("IllegalStateException", nil, vm.set, vm, {})
  end)

  it("load no other library", function()
    local script = 'require("albedo").new() for name in pairs(package.loaded) do print(name) end'
    local loaded = support.run_shell("lua5.4 -e " .. support.quote_shell_argument(script))
    assert.matches("albedo.runtime", loaded)
    assert.is_nil(loaded:match "albedo.options" or loaded:match "albedo.runtime_methods")
    assert.is_nil(loaded:match "dkjson" or loaded:match "albedo.report")
  end)

  it("work after the program has replaced package.path", function()
    local script = 'local vm = require("albedo").new() package.path = "" '
      .. "io.write(vm:set({ gc_threads = 2 }):options().gc_threads, package.path)"
    assert.equal("2", (support.run_shell("lua5.4 -e " .. support.quote_shell_argument(script))))
  end)

  it("are the same with no table as with an empty table", function()
    local with_no_table <close> = require("albedo").new()
    local with_empty_table <close> = require("albedo").new {}
    assert.same(with_empty_table:options(), with_no_table:options())
    for name, value in pairs(with_no_table:options()) do
      assert.equal(value, options.check_value(name, value, options.by_name[name]))
    end
  end)
end)
