-- vm:why and vm:leaks: formats the retention paths that the binding finds through the Lua heap and Albedo's.
local core = require "albedo.core"
local report = require "albedo.report"
local text = require "albedo.text"

local why = {}

local MAX_PRINTED_GROUPS = 10 -- one cause usually retains many loaders, so a few groups cover nearly all

local STEP_COLUMNS = { { "heap" }, { "edge" }, { "name" }, { "where" }, { "value" } }

---@param step table
---@return string
local function format_step(step)
  local line = step.name and step.edge .. " " .. report.format_cell(tostring(step.name)) or step.edge
  if step.where then line = ("%s (%s)"):format(line, report.format_cell(step.where)) end
  return step.value and line .. " -> " .. report.format_cell(step.value) or line
end

---Formats one step per line. The middle of a long path is elided.
---@param path table
---@return string
local function format_steps(path)
  local lines, half = {}, report.PRINTED_ROWS // 2
  for index, step in ipairs(path) do
    if index <= half or index > #path - half then
      lines[#lines + 1] = "  " .. format_step(step)
    elseif index == half + 1 then
      lines[#lines + 1] = "  ... " .. text.format_quantity(#path - 2 * half, "more step")
    end
  end
  return table.concat(lines, "\n")
end

local path_report = report.define_report {
  columns = STEP_COLUMNS,
  print = function(path)
    local target = report.format_cell(path.target)
    return ("%s is kept alive by\n%s"):format(target, format_steps(path))
  end,
}

---The REPL holds a variable as the upvalue of a function: its cell, or the running entry. That is one step to a user.
---@param path table
---@return table path
local function fold_repl_variable(path)
  local root = path[1].edge == "local" and path[1].name
  local last = root == "repl_variables" and 3 or root == "_repl_entry" and 2
  if not (path[last] and path[last].edge == "upvalue") then return path end
  path[1] = { edge = "local", heap = "lua", name = path[2].name, where = "REPL", value = path[last].value }
  for _ = 2, last do
    table.remove(path, 2)
  end
  return path
end

---Groups the leaks whose paths differ only in their digits, largest group first.
---@param leaks table
---@return { first: table, count: integer, order: integer }[]
local function group_leaks(leaks)
  local groups, by_shape, shapes = {}, {}, {}
  for _, path in ipairs(leaks) do
    local parts = {}
    for index, step in ipairs(path) do -- paths share their steps, so most shapes are known
      local name = type(step.name) == "string" and step.name or ""
      shapes[step] = shapes[step] or (step.edge .. name):gsub("%d+", "")
      parts[index] = shapes[step]
    end
    local shape = table.concat(parts, "\n")
    if not by_shape[shape] then
      by_shape[shape] = { first = path, count = 0, order = #groups }
      groups[#groups + 1] = by_shape[shape]
    end
    by_shape[shape].count = by_shape[shape].count + 1
  end
  table.sort(groups, function(a, b) return a.count > b.count or a.count == b.count and a.order < b.order end)
  return groups
end

---@param leaks table
---@return string
local function print_leaks(leaks)
  if #leaks == 0 then return "no closed loader is kept alive" end
  local lines, unprinted = {}, #leaks
  for index, group in ipairs(group_leaks(leaks)) do
    if index > MAX_PRINTED_GROUPS then break end
    lines[#lines + 1] = tostring(group.first)
    if group.count > 1 then
      lines[#lines + 1] = ("  (and %s more in the same way)"):format(text.format_count(group.count - 1))
    end
    unprinted = unprinted - group.count
  end
  if unprinted > 0 then lines[#lines + 1] = ("... and %s more in other ways"):format(text.format_count(unprinted)) end
  lines[#lines + 1] = text.format_quantity(#leaks, "closed loader") .. " kept alive"
  return table.concat(lines, "\n")
end

---@param leaks table
---@return table[] one row for each step of each path
local function flatten_leaks(leaks)
  local rows = {}
  for _, path in ipairs(leaks) do
    for index, step in ipairs(path) do
      rows[#rows + 1] = setmetatable({ loader = path.loader, step = index }, { __index = step })
    end
  end
  return rows
end

local leaks_report = report.define_report {
  columns = { { "loader" }, { "step" }, table.unpack(STEP_COLUMNS) },
  print = print_leaks,
  flatten = flatten_leaks,
}

-- The search excludes its caller's stack frame from the roots, so these two functions must call it directly.

---@param vm albedo.Runtime
---@param target any
---@return albedo.Report?
function why.why(vm, target)
  local path = core.inspect.why(vm, target)
  return path and path_report(fold_repl_variable(path))
end

---@param vm albedo.Runtime
---@return albedo.Report
function why.leaks(vm)
  local leaks = core.inspect.leaks(vm)
  for _, path in ipairs(leaks) do
    path_report(fold_repl_variable(path))
  end
  return leaks_report(leaks)
end

return why
