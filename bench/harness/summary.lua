-- The headline figures of a full run: a table for the README and docs/performance.md, and the README's chart.
local albedo = require "albedo"
local report = require "bench.harness.report"

local summary = {}

-- A row's name, the index of its goal, the work and the baseline.
local HEADLINES = {
  { "programs/mean", 1, "whole programs on objects and arrays, geometric mean", "Lua 5.4 on tables" },
  { "programs/mean", 2, "the same", "LuaJIT" },
  { "slowest program", 1, "the slowest program", "Lua 5.4 on tables" },
  { "lua/method", 1, "`obj:m(int)` from Lua's interpreter into C", "a hand-written binding" },
  { "lua/construct-lua", 1, "constructing an object from Lua's interpreter", "a hand-written binding" },
  { "compiled/invoke-rotation", 1, "`method:invoke` on 8 methods in rotation", "the fastest JDK" },
  { "scaling/pause-1000000", 1, "a young pause with 1,000,000 dead loaders", "the fastest JDK" },
  { "class_files/check-classpath", 1, "`--check-classpath`", "`jdeps --missing-deps`" },
}

local function find_variant(row, name)
  for _, variant in ipairs(row.variants) do
    if variant.name == name then return variant end
  end
end

--- The rows of single programs that also ran on Lua's tables, fastest first.
local function list_programs(run)
  local programs = {}
  for _, suite in ipairs(run.suites) do
    for _, row in ipairs(suite.name == "programs" and suite.rows or {}) do
      if row.name ~= "programs/mean" and find_variant(row, "tables") then table.insert(programs, row) end
    end
  end
  table.sort(programs, function(a, b) return a.goals[1].value < b.goals[1].value end)
  return programs
end

---@param run table
---@return string
function summary.format_table(run)
  local programs = list_programs(run)
  local rows = { ["slowest program"] = programs[#programs] }
  for _, suite in ipairs(run.suites) do
    for _, row in ipairs(suite.rows) do
      rows[row.name] = row
    end
  end
  local lines = { "| work | against | Albedo's time |", "| --- | --- | --- |" }
  for _, headline in ipairs(HEADLINES) do
    local name, goal_index, work, baseline = table.unpack(headline)
    if name == "slowest program" then work = work .. ": " .. rows[name].description end
    local ratio = rows[name].goals[goal_index].value
    if ratio then table.insert(lines, ("| %s | %s | %s |"):format(work, baseline, report.format_ratio(ratio))) end
  end
  return table.concat(lines, "\n")
end

---@param run table
---@param path string
function summary.save_chart(run, path)
  local series = { { "Albedo", {} }, { "LuaJIT", {} } }
  for _, row in ipairs(list_programs(run)) do
    for index, name in ipairs { "albedo", "luajit" } do
      local ratio = find_variant(row, name).ratio
      if ratio then table.insert(series[index][2], { row.name:match "/(.*)", 1 / ratio }) end
    end
  end
  if #series[2][2] == 0 then table.remove(series) end
  albedo
    .chart({ title = "Whole programs", y = "speedup over Lua 5.4 on tables", log_y = true, series = series })
    :save(path)
end

return summary
