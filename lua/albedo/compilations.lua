-- vm:list_compilations: each entry point that has been compiled, its call sites, and the lines that exit most.
local core = require "albedo.core"
local report = require "albedo.report"
local text = require "albedo.text"

local compilations = {}

local PRINTED_EXITS = 10 -- the report's `exits` has all of them

local create_table = report.define_report {
  columns = {
    { "name", title = "function", show = function(name, row) return row.state and name or "  " .. name end },
    { "entry" },
    { "state" },
    { "compile_count", title = "compilations" },
    { "code_bytes" },
    { "exit_count", title = "exits" },
    { "reason", title = "remark" },
  },
}

local create_exit_table = report.define_report {
  columns = {
    { "source", title = "exits at", show = function(source, exit) return source .. ":" .. exit.line end },
    { "count" },
    { "reason" },
  },
}

---@param site albedo.CallSite
---@return table row
local function create_call_site_row(site)
  local remark = site.inlined and "inlined" or "not inlined: " .. site.reason
  if site.receiver_count > 1 then remark = ("%s (%d receivers)"):format(remark, site.receiver_count) end
  return { name = ("@ line %d  %s"):format(site.line, site.name), reason = remark }
end

---@param rows table
---@return string
local function format_report(rows)
  local lines = {}
  for _, row in ipairs(rows) do
    lines[#lines + 1] = row
    for _, site in ipairs(row.call_sites) do
      lines[#lines + 1] = create_call_site_row(site)
    end
  end
  local summary = ("%s compiled, %s interpreted, %s of code, %s"):format(
    text.format_count(rows.compiled_count),
    text.format_count(#rows - rows.compiled_count),
    text.format_quantity(rows.code_bytes, "byte"),
    text.format_quantity(rows.exit_count, "exit")
  )
  local sections = { #rows > 0 and tostring(create_table(lines)) .. "\n" .. summary or summary }
  if #rows.exits > 0 then sections[2] = tostring(create_exit_table(table.move(rows.exits, 1, PRINTED_EXITS, 1, {}))) end
  return table.concat(sections, "\n\n")
end

local create_report = report.define_report {
  columns = {
    { "name" },
    { "entry" },
    { "state" },
    { "compile_count" },
    { "code_bytes" },
    { "exit_count" },
    { "reason" },
  },
  print = format_report,
}

---@param vm albedo.Runtime
---@return albedo.Report
function compilations.list(vm)
  local rows = core.list_compilations(vm)
  rows.compiled_count, rows.code_bytes, rows.exit_count = 0, 0, 0
  for _, row in ipairs(rows) do
    rows.compiled_count = rows.compiled_count + (row.state == "compiled" and 1 or 0)
    rows.code_bytes, rows.exit_count = rows.code_bytes + row.code_bytes, rows.exit_count + row.exit_count
  end
  table.sort(rows.exits, function(first, second)
    if first.count ~= second.count then return first.count > second.count end
    return first.line < second.line
  end)
  return create_report(rows)
end

return compilations
