-- Builds the rows of an API coverage suite. A case runs at each size of an axis, along which its cost must be constant
-- ("flat") or linear.
local variants = require "bench.suites.variants"

-- Cache misses may raise a constant cost; a ratio above this indicates a missed fast path.
local MAX_FAST_PATH_RATIO = 3

-- The last size of an axis is ten times the one before it. Quick runs divide the `large` ones by ten.
local AXES = {
  members = { 1, 200, 2000 },
  depth = { 1, 5, 50 },
  chain = { 1, 10, 100 },
  receivers = { 1, 6, 64 },
  length = { 1000, 10000 },
  loaders = { 100000, 1000000, large = true },
  live_mib = { 50, 500, large = true },
  lua_mib = { 20, 200, large = true },
}

local growth = {}

local function create_row(name, row_variants, goals, large)
  return { name = name, variants = row_variants, goals = goals, retries_on_miss = true, rounds = large and 3 or 11 }
end

---@param name string
---@param scaling string such as "flat members" or "linear depth"
---@param quick boolean
---@param create_variant fun(name: string, axis: string, size: integer): bench.Variant
---@return bench.Row
function growth.create_scaling_row(name, scaling, quick, create_variant)
  local complexity, axis = scaling:match "(%S+) (%S+)"
  local sizes, row_variants, goals = AXES[axis], {}, {}
  for index, size in ipairs(sizes) do
    size = quick and sizes.large and size // 10 or size
    row_variants[index] = create_variant(tostring(size), axis, size)
    if complexity == "flat" and index > 1 then
      goals[index - 1] = {
        variant = row_variants[index].name,
        baselines = { row_variants[1].name },
        target = MAX_FAST_PATH_RATIO,
        label = "CLIFF",
      }
    end
  end
  if complexity == "linear" then
    goals[1] = {
      variant = row_variants[#row_variants].name,
      baselines = { row_variants[#row_variants - 1].name },
      target = variants.MAX_LINEAR_RATIO,
      label = "SUPERLINEAR",
    }
  end
  return create_row(("%s by %s"):format(name, axis), row_variants, goals, sizes.large)
end

--- A variant of a plain operation, which should cost about as much.
---@param name string
---@param plain bench.Variant
---@param variant bench.Variant
---@return bench.Row
function growth.create_comparison_row(name, plain, variant)
  return create_row(
    name,
    { plain, variant },
    { { variant = variant.name, baselines = { plain.name }, target = MAX_FAST_PATH_RATIO, label = "CLIFF" } }
  )
end

return growth
