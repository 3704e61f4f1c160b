-- Builders of the variants that the suites share.
local tablex = require "pl.tablex"

local variants = { MANAGED_RUNTIMES = { "jdk8", "jdk17", "jdk25", "dotnet" } }

-- The maximum ratio for a constant cost: above the noise of a time of a few microseconds, far below real growth.
variants.MAX_CONSTANT_RATIO = 1.5
-- The maximum cost ratio for ten times the size.
variants.MAX_LINEAR_RATIO = 12

---@param name string
---@param ... table parts of a bench.Job; later ones win
---@return bench.Variant
function variants.create_lua(name, ...)
  local job = { fixtures = "targets" }
  for _, part in ipairs { ... } do
    tablex.update(job, part)
  end
  local program = (job.fixtures == "swig" or job.fixtures == "luajit") and job.fixtures or "lua"
  return { name = name, program = program, job = job }
end

---@param name string
---@param program string
---@param arguments string separated by spaces
---@param extra? table more fields of a bench.Variant
---@return bench.Variant
function variants.create_program(name, program, arguments, extra)
  return tablex.update(
    { name = name, program = program, arguments = require("pl.utils").split(arguments) },
    extra or {}
  )
end

---@param name string
---@param arguments string the workload, and settings as `key=value`
---@return bench.Variant
function variants.create_native(name, arguments) return variants.create_program(name, "native", arguments) end

--- The variants of the managed runtimes, followed by `others`. `extra` has the fields that all runtimes share;
--- `extra[runtime]` has one runtime's overrides, or false to omit it.
---@param arguments string
---@param extra table
---@param others bench.Variant[]
---@return bench.Variant[]
function variants.create_managed(arguments, extra, others)
  local row_variants = {}
  for _, name in ipairs(variants.MANAGED_RUNTIMES) do
    if extra[name] ~= false then
      local shared = {}
      for _, field in ipairs { "heap", "young", "generic", "runs_alone", "pretouch" } do
        shared[field] = extra[field]
      end
      row_variants[#row_variants + 1] =
        variants.create_program(name, name, arguments, tablex.update(shared, extra[name] or {}))
    end
  end
  return tablex.insertvalues(row_variants, others)
end

---@param depth integer
---@return integer
function variants.count_tree_nodes(depth) return (2 << depth) - 1 end

---@param max_depth integer
---@return integer
function variants.count_binary_trees_nodes(max_depth)
  local nodes = variants.count_tree_nodes(max_depth + 1) + variants.count_tree_nodes(max_depth)
  for depth = 4, max_depth, 2 do
    nodes = nodes + (1 << (max_depth - depth + 4)) * variants.count_tree_nodes(depth)
  end
  return nodes
end

return variants
