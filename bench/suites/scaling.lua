-- Young pauses by the number of dead loaders and handles, costs that must not depend on class size or depth, and
-- start-up.
local variants = require "bench.suites.variants"

local function create_goal(label, variant, baselines, target)
  return { label = label, variant = variant, baselines = baselines, target = target }
end

--- The first variant is the simplest shape, and each other must cost the same.
local function create_constant_cost_row(name, description, row_variants)
  local goals = {}
  for index = 2, #row_variants do
    goals[index - 1] =
      create_goal("flat", row_variants[index].name, { row_variants[1].name }, variants.MAX_CONSTANT_RATIO)
  end
  return { name = name, description = description, variants = row_variants, goals = goals, forks = 3 }
end

local function create_scan_variant(name, root_scan, loader_count)
  return variants.create_native(
    name,
    ("pause %d root_scan=%s heap=2048 metaspace=8192"):format(loader_count, root_scan)
  )
end

-- Only the largest size has goals and runs every JDK. .NET has no comparable scan of dead loaders.
local function create_pause_row(loader_count, max_count)
  local albedo_variants = {}
  for index, root_scan in ipairs { "dirty", "loaders", "dictionary" } do
    albedo_variants[index] = create_scan_variant(root_scan, root_scan, loader_count)
  end
  local goals = {}
  if loader_count == max_count then
    table.insert(albedo_variants, create_scan_variant("dirty, none", "dirty", 0))
    goals = {
      create_goal(nil, "dirty", variants.MANAGED_RUNTIMES, 0.01),
      create_goal("flat", "dirty", { "dirty, none" }, variants.MAX_CONSTANT_RATIO),
    }
    for _, root_scan in ipairs { "loaders", "dictionary" } do
      local tenth_name = root_scan .. ", a tenth"
      table.insert(albedo_variants, create_scan_variant(tenth_name, root_scan, loader_count // 10))
      table.insert(goals, create_goal(nil, root_scan, variants.MANAGED_RUNTIMES, 0.5))
      table.insert(goals, create_goal("linear", root_scan, { tenth_name }, variants.MAX_LINEAR_RATIO))
    end
  end
  local peers = { heap = 2048, dotnet = false, runs_alone = loader_count >= 1000000 }
  if loader_count < max_count then
    peers.jdk8, peers.jdk25 = false, false
  end
  return {
    name = "pause-" .. loader_count,
    description = ("young pause with %d dead loaders"):format(loader_count),
    variants = variants.create_managed("pause " .. loader_count, peers, albedo_variants),
    goals = goals,
    count = 1,
    rounds = 15,
  }
end

---@param quick boolean
---@return bench.Row[]
return function(quick)
  local rows = {}
  local sizes = quick and { 0, 10000, 100000 } or { 0, 10000, 100000, 1000000 }
  local max_count = sizes[#sizes]
  for index, loader_count in ipairs(sizes) do
    rows[index] = create_pause_row(loader_count, max_count)
  end

  local function create_lua_variants(job, shapes)
    local row_variants = {}
    for index, shape in ipairs(shapes) do
      row_variants[index] = variants.create_lua(shape[1], job, { fixtures = "api_coverage" }, shape[2])
    end
    return row_variants
  end

  local handles_label = max_count .. " handles"
  local description = "young pause with handles on old objects"
  local handles = {
    variants.create_native("none", "pause 0 handles=0"),
    variants.create_native(handles_label, "pause 0 handles=" .. max_count),
  }
  table.insert(rows, create_constant_cost_row("handles-c", description .. ", from C", handles))
  rows[#rows].count = 1
  local scavenge = { code = "vm:scavenge()", check = 'r.kind == "young"', required_fixtures = "userdata" }
  handles = create_lua_variants(scavenge, { { "none", { handles = 0 } }, { handles_label, { handles = max_count } } })
  table.insert(rows, create_constant_cost_row("handles-lua", description .. ", from Lua", handles))

  local lookup = { code = 'Leaf:get_method("step", "int")', check = 'r.name == "step"' }
  local shapes = { { "10 methods", {} }, { "2000 methods", { members = 2000 } }, { "20 levels up", { depth = 20 } } }
  table.insert(
    rows,
    create_constant_cost_row("lookup-lua", "`get_method` from Lua", create_lua_variants(lookup, shapes))
  )

  for _, kind in ipairs { "class", "interface" } do
    local job = { code = (kind == "class" and "Base" or "Marker") .. ":is_instance(obj)", check = "r == true" }
    local depths, c_variants = {}, {}
    for index, depth in ipairs { 1, 5, 20, 50 } do
      depths[index] = { "depth " .. depth, { depth = depth } }
      c_variants[index] = variants.create_native("depth " .. depth, ("is_%s_instance depth=%d"):format(kind, depth))
    end
    description = kind == "class" and "`is_instance` of a class, from " or "`is_instance` of an interface, from "
    table.insert(
      rows,
      create_constant_cost_row("is-instance-" .. kind .. "-lua", description .. "Lua", create_lua_variants(job, depths))
    )
    table.insert(rows, create_constant_cost_row("is-instance-" .. kind .. "-c", description .. "C", c_variants))
  end

  local startup_job = { code = 'require("albedo").new()', check = 'r.app:load("Object").name == "java.lang.Object"' }
  table.insert(rows, {
    name = "start-up",
    description = '`require "albedo"` and `albedo.new()`',
    variants = { variants.create_lua("albedo", startup_job, { fixtures = false, measures_resident = true }) },
    goals = { { variant = "albedo", target = 1e-3 }, { variant = "albedo", metric = "retained", target = 1 << 20 } },
    count = 1,
    skips_warmup = true,
    rounds = 1,
    forks = 21,
  })
  return rows
end
