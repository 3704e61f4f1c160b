-- Workloads in C, compared with managed runtimes. An argument list is a workload's name, size, depth and settings.
local variants = require "bench.suites.variants"

local create_native, create_managed = variants.create_native, variants.create_managed

local function create_ratio_goal(target, metric, variant, peers)
  return {
    variant = variant or "albedo",
    baselines = peers or variants.MANAGED_RUNTIMES,
    metric = metric,
    target = target,
  }
end

local function create_limit_goal(metric, bytes) return { variant = "albedo", metric = metric, target = bytes } end
local NO_ALLOCATION = create_limit_goal("bytes", 0)

local count_tree_nodes = variants.count_tree_nodes

-- GCBench counts its two long trees, and the last tree of each depth and build order.
local function count_gcbench_nodes()
  local nodes = count_tree_nodes(18) + count_tree_nodes(16)
  for depth = 4, 16, 2 do
    nodes = nodes + 2 * count_tree_nodes(depth)
  end
  return nodes
end

---@param quick boolean
---@return bench.Row[]
return function(quick)
  local rows = {}
  local function add_row(name, description, row_variants, goals, extra_fields)
    local row = extra_fields or {}
    row.name, row.description, row.variants, row.goals = name, description, row_variants, goals
    rows[#rows + 1] = row
  end

  local direct = create_native("direct", "direct_call")
  add_row(
    "invoke-generated",
    "checked invoke, generated, 8 methods in rotation",
    create_managed("invoke", {}, { create_native("albedo", "invoke"), direct }),
    { create_ratio_goal(0.5), NO_ALLOCATION },
    { forks = 3 }
  )
  add_row(
    "invoke-generic",
    "checked invoke, generic",
    create_managed(
      "invoke",
      { generic = true },
      { create_native("albedo", "invoke generic=1"), create_native("ffi_call", "ffi_call") }
    ),
    { create_ratio_goal(0.5), NO_ALLOCATION }
  )
  -- JDK 18 replaced inflation with method handles.
  add_row(
    "inflate",
    "one inflation",
    create_managed("inflate", { jdk25 = false, dotnet = { count = 200 } }, { create_native("albedo", "inflate") }),
    { create_ratio_goal(0.1), create_limit_goal("retained", 512) },
    { count = 2000, rounds = 5 }
  )

  for _, shape in ipairs(require("bench.harness.programs").shapes) do
    local methods, depth = table.unpack(shape)
    local workload, goals = ("get_method %d %d"):format(methods, depth), { create_ratio_goal(0.5) }
    local row_variants = create_managed(workload, {}, { create_native("albedo", workload) })
    if methods > 10 or depth > 0 then
      row_variants[#row_variants + 1] = create_native("albedo with 10", "get_method 10 0")
      goals[2] =
        { variant = "albedo", baselines = { "albedo with 10" }, target = variants.MAX_CONSTANT_RATIO, label = "flat" }
    end
    local description = depth == 0 and "`get_method`, %d methods" or "`get_method`, %d a level, %d levels up"
    add_row(("get-method-%d-%d"):format(methods, depth), description:format(methods, depth), row_variants, goals)
  end

  add_row(
    "field",
    "reflective `int` field read",
    create_managed("field_get", {}, { create_native("albedo", "field_get") }),
    { create_ratio_goal(0.7), NO_ALLOCATION }
  )
  for _, kind in ipairs { "field", "call" } do
    local row_variants = { create_native("direct", "direct_" .. kind), create_native("albedo", "unsafe_" .. kind) }
    local description = kind == "field" and "unsafe field read" or "unsafe call"
    add_row(
      "unsafe-" .. kind,
      description,
      row_variants,
      { create_ratio_goal(1.1, "seconds", "albedo", { "direct" }) },
      { forks = 3 }
    )
  end

  -- Each AssemblyLoadContext has its own memory mappings, so .NET would exceed the process's mapping limit at
  -- `loader_count`.
  local loader_count, peer_overrides = quick and 10000 or 100000, { dotnet = { count = quick and 200 or 1000 } }
  local function create_lua_variant(code, check)
    return variants.create_lua(
      "albedo from Lua",
      { code = code, check = check, required_fixtures = "Point", setup = "vm:collect()" }
    )
  end
  add_row(
    "load",
    "new loader, then load an existing class",
    create_managed(
      "load",
      peer_overrides,
      { create_native("albedo", "load"), create_lua_variant('vm:loader():load "Point"', "r == Point") }
    ),
    { create_ratio_goal(0.25), create_ratio_goal(0.25, "seconds", "albedo from Lua") },
    { count = loader_count, rounds = 3 }
  )
  local unloading_variant = variants.create_lua("albedo from Lua", {
    code = 'vm:loader():load "Point"',
    check = "r == Point and vm:stats().full_collections == 0",
    required_fixtures = "Point",
    options = { class_unloading = "young" },
  })
  add_row(
    "load-young",
    "the same, with scavenges that unload the loaders",
    create_managed("load", peer_overrides, { unloading_variant }),
    { create_ratio_goal(0.5, "seconds", "albedo from Lua") },
    { count = loader_count, rounds = 3 }
  )
  add_row(
    "define",
    "new loader, then define a small class",
    create_managed("define", peer_overrides, {
      create_native("albedo", "define"),
      create_lua_variant('vm:loader():define("public class Small", small)', 'r.name == "Small" and r():step(1) == 1'),
    }),
    {
      create_ratio_goal(0.25),
      create_ratio_goal(0.5, "seconds", "albedo from Lua"),
      create_limit_goal("retained", 1536),
    },
    { count = loader_count, rounds = 2 }
  )
  add_row(
    "unload",
    ("full collection that unloads %d such loaders, by the loader"):format(loader_count),
    create_managed("unload", peer_overrides, { create_native("albedo", "unload") }),
    { create_ratio_goal(0.25) },
    { count = loader_count, rounds = 2 }
  )

  -- With this young generation, a survivor space holds the whole tree.
  local workers =
    { create_native("albedo", "copy 18 young=256"), create_native("two workers", "copy 18 young=256 gc_threads=2") }
  add_row(
    "copy",
    "young copying of a binary tree, by the object",
    create_managed("copy 18", { young = 256, pretouch = true }, workers),
    { create_ratio_goal(0.5), create_ratio_goal(1 / 1.5, "seconds", "two workers", { "albedo" }) },
    {
      count = 1,
      result_per_operation = count_tree_nodes(18),
      units_per_operation = count_tree_nodes(18),
      rounds = 5,
      forks = 3,
    }
  )

  local function add_tree_row(name, description, workload, nodes, rounds)
    local row_variants = create_managed(
      workload,
      { pretouch = true },
      { variants.create_program("boehm", "boehm", workload), create_native("albedo", workload) }
    )
    -- Every variant's heap needs time to touch the pages that it will go on using.
    local sampling = { count = 1, result_per_operation = nodes, rounds = rounds, warmup_seconds = 2 }
    add_row(name, description, row_variants, { create_ratio_goal(0.9), create_ratio_goal(0.5, "collecting") }, sampling)
  end
  local max_depth = quick and 16 or 18
  add_tree_row(
    "binary-trees",
    "binary-trees " .. max_depth,
    "binary_trees " .. max_depth,
    variants.count_binary_trees_nodes(max_depth),
    5
  )
  add_tree_row("gcbench", "GCBench", "gcbench", count_gcbench_nodes(), 15)
  return rows
end
