-- Whole programs: the same bodies on Albedo's classes, on Lua 5.4's tables and on LuaJIT's.
local variants = require "bench.suites.variants"

-- Name, description and result. `target` replaces the limit of the ratio to Lua 5.4, and leaves the program out of the
-- geometric means.
local PROGRAMS = {
  { "expressions", "polymorphic recursion over an expression tree", 1690 },
  { "linked_list", "merge sort of a linked list", 829894 },
  { "particles", "particles with struct fields", 5149 },
  { "payroll", "`ipairs` over arrays, with overridden methods", 977087360 },
  { "ray_tracer", "a ray tracer with temporary vectors", 1513 },
  { "matrices", "matrix multiplication through accessors", 16503 },
  { "quicksort", "quicksort with local helper functions", 203204 },
  { "search_tree", "an AVL tree", 781816 },
  { "shortest_paths", "Dijkstra's algorithm with a binary heap", 2014642 },
  { "queens", "nine queens", 352 },
  { "life", "the Game of Life on arrays of arrays", 4421 },
  { "stack_machine", "a bytecode interpreter", 243432 },
  { "lru_cache", "an LRU cache of linked entries", 135274205 },
  { "flood_fill", "flood fill with a Lua table as its worklist", 177 },
  { "reflective_copy", "a reflective copier whose fields are not constants", 224499, target = 0.5 },
  { "word_count", "strings and tables", 12995, target = 1.2 },
  { "event_bus", "closures and tables", 123040000, target = 1.2 },
  { "iterators", "a closure for each iteration over a node's children", 664044, target = 1.2 },
  { "json", "a JSON parser that builds objects", 79176, target = 1.2 },
  { "simulation", "a discrete event simulation whose events are closures", 23802, target = 1.2 },
  { "entities", "an entity system with interfaces and string keys", 17593067, target = 1.2 },
}
local MAX_LUA_RATIO, MEAN_LUA_RATIO, MEAN_LUAJIT_RATIO = 0.33, 0.10, 0.50
-- LuaJIT's choice of traces differs between processes.
local SAMPLING = { count = 1, rounds = 5, forks = 3, warmup_seconds = 0.1 }

local function create_variant(name, program, result, job)
  -- Processor time, as LuaJIT's is: the slow variants' samples are too long to escape preemption.
  local shared = { fixtures = "object_models", code = "run_program()", check = result, processor_time = true }
  shared.program = program
  return variants.create_lua(name, shared, job or {})
end

local function create_goal(peer, target) return { variant = "albedo", baselines = { peer }, target = target } end

local function create_program_row(entry)
  local program, description, result = table.unpack(entry)
  local luajit = create_variant("luajit", program, result, { is_plain = true })
  luajit.program = "luajit"
  local row = {
    name = program:gsub("_", "-"),
    description = description,
    variants = {
      create_variant("tables", program, result, { is_plain = true }),
      luajit,
      create_variant("albedo", program, result),
    },
    goals = { create_goal("tables", entry.target or MAX_LUA_RATIO) },
  }
  if (entry.target or 0) > 1 then
    table.insert(
      row.variants,
      create_variant("uncompiled", program, result, { options = { compile_threshold = false } })
    )
    table.insert(row.goals, create_goal("uncompiled", 1))
  end
  return require("pl.tablex").update(row, SAMPLING)
end

local function create_binary_trees_row(max_depth)
  local node_count = variants.count_binary_trees_nodes(max_depth)
  -- The worker's result is the count of samples, and the JVM's is the count of nodes.
  local albedo = create_variant("albedo", "binary_trees", node_count, { size = max_depth, processor_time = false })
  albedo.result_per_operation = 1
  return {
    name = "binary-trees",
    description = ("binary-trees %d, as Lua bodies"):format(max_depth),
    variants = { variants.create_program("jdk17", "jdk17", "binary_trees " .. max_depth, { pretouch = true }), albedo },
    goals = { create_goal("jdk17", 1.5) },
    count = 1,
    result_per_operation = node_count,
    rounds = 5,
    warmup_seconds = 2,
  }
end

---@param quick boolean
---@return bench.Row[]
return function(quick)
  local rows, averaged_rows = {}, {}
  for index, entry in ipairs(PROGRAMS) do
    rows[index] = create_program_row(entry)
    if not entry.target then table.insert(averaged_rows, rows[index]) end
  end
  table.insert(rows, {
    name = "mean",
    description = ("geometric mean of the first %d"):format(#averaged_rows),
    variants = rows[1].variants,
    averaged_rows = averaged_rows,
    goals = { create_goal("tables", MEAN_LUA_RATIO), create_goal("luajit", MEAN_LUAJIT_RATIO) },
  })
  table.insert(rows, create_binary_trees_row(quick and 16 or 18))
  return rows
end
