-- The report of GC events that vm:events(), albedo.read_gc_log and albedo.replay_gc return.
local options = require "albedo.options"
local report = require "albedo.report"
local text = require "albedo.text"

local events = {}

local KINDS = { young = true, full = true, other = true }
local FIRST_CSV_COLUMNS = { "id", "time", "kind", "cause", "seconds", "before", "after", "copied", "promoted" }

-- stylua: ignore
local NUMBER_FIELDS = {
  "time", "user_seconds", "system_seconds", "before", "after", "capacity", "copied", "promoted", "metadata_before",
  "metadata_bytes", "young_before", "young_after", "young_capacity", "old_before", "old_after", "old_capacity",
  "eden_before", "eden_capacity", "survivor_after", "metadata_committed_before", "metadata_committed_after",
}

---@param value any
---@return boolean
local function is_quantity(value) return type(value) == "number" and value >= 0 and value < 2 ^ 53 end

---Checks the fields that the analyses use. All but `kind` and `seconds` are optional.
---@param event any
---@return string? problem
function events.find_problem(event)
  if type(event) ~= "table" then return "is not a table" end
  if not KINDS[event.kind] then return 'has no kind "young", "full" or "other"' end
  if not is_quantity(event.seconds) then return "has no non-negative number in field seconds" end
  if event.cause ~= nil and type(event.cause) ~= "string" then return "has no string in field cause" end
  if event.roots ~= nil and type(event.roots) ~= "table" then return "has no table in field roots" end
  for index = 1, #NUMBER_FIELDS do
    local value = event[NUMBER_FIELDS[index]]
    if value ~= nil and not is_quantity(value) then
      return "has no non-negative number in field " .. NUMBER_FIELDS[index]
    end
  end
  return nil
end

---@param function_name string
---@param list any
function events.check_list(function_name, list)
  if type(list) ~= "table" or list.kind then
    options.raise_argument_error(
      "argument 1 of %s: expected a list of events, as from albedo.read_gc_log or vm:events(), got %s",
      function_name,
      type(list) == "table" and "one event" or options.quote_value(list)
    )
  end
  for index = 1, #list do
    local problem = events.find_problem(list[index])
    if problem then options.raise_argument_error("argument 1 of %s: event %d %s", function_name, index, problem) end
  end
end

---@param event table
---@param group string
---@param field "seconds"|"visited"
---@return number?
function events.get_root_value(event, group, field)
  local root = event.roots and event.roots[group]
  return type(root) == "table" and is_quantity(root[field]) and root[field] or nil
end

---The bytes that the application allocated between two pauses. The old generation's sizes are used only if the young
---generation's are unknown, since a concurrent collector changes them between pauses.
---@param previous table
---@param event table
---@return number?
function events.get_allocated_bytes(previous, event)
  local young_bytes = event.young_before and previous.young_after and event.young_before - previous.young_after
  local heap_bytes = event.before and previous.after and event.before - previous.after
  return young_bytes and math.max(young_bytes, 0) or heap_bytes and math.max(heap_bytes, 0)
end

---@param list table[]
---@return table<string, integer> counts by kind
---@return table<string, number> seconds by kind
function events.sum_by_kind(list)
  local counts, seconds = { young = 0, full = 0, other = 0 }, { young = 0, full = 0, other = 0 }
  for index = 1, #list do
    local kind = list[index].kind
    counts[kind], seconds[kind] = counts[kind] + 1, seconds[kind] + list[index].seconds
  end
  return counts, seconds
end

---@param seconds number
---@return string
function events.format_milliseconds(seconds) return text.format_number("%.3f ms", seconds * 1e3) end

local create_printed_rows = report.define_report {
  columns = {
    { "id" },
    { "kind" },
    { "cause" },
    { "phase" },
    { "seconds", title = "pause", show = events.format_milliseconds },
    { "before", title = "bytes before" },
    { "after" },
    { "copied" },
    { "promoted" },
  },
}

---The latest events, one on each line.
---@param list table[]
---@return string
function events.format_list(list)
  if #list == 0 then return "no collections" end
  local omitted_count = math.max(#list - report.PRINTED_ROWS, 0)
  local rows = tostring(create_printed_rows(table.move(list, omitted_count + 1, #list, 1, {})))
  if omitted_count == 0 then return rows end
  return ("... %s\n%s"):format(text.format_quantity(omitted_count, "earlier collection"), rows)
end

---One line of counts, which for a log also names its collector and the lines that were skipped.
---@param list table
---@return string
function events.format_totals(list)
  local counts = events.sum_by_kind(list)
  local totals = ("%s, %s"):format(
    text.format_quantity(counts.young, "young collection"),
    text.format_quantity(counts.full, "full collection")
  )
  if counts.other > 0 then totals = totals .. ", " .. text.format_quantity(counts.other, "other pause") end
  if not list.skipped_line_count then return totals end
  local skipped_lines = text.format_quantity(list.skipped_line_count, "line")
  return ("collector: %s; %s; %s skipped"):format(report.format_cell(list.collector), totals, skipped_lines)
end

---Gives each root group's numbers columns of their own, such as `dictionary_seconds`.
---@param event table
---@return table
local function flatten_event(event)
  if type(event.roots) ~= "table" then return event end
  local row = options.merge_tables({}, event)
  for group in pairs(event.roots) do
    row[group .. "_seconds"] = events.get_root_value(event, group, "seconds")
    row[group .. "_visited"] = events.get_root_value(event, group, "visited")
  end
  row.roots = nil
  return row
end

---@param list table[]
---@return table[] rows
---@return albedo.Column[] columns the usual ones, then every other field that a row has
local function flatten_events(list)
  local rows, columns, names = {}, {}, {}
  for index, event in ipairs(list) do
    rows[index] = flatten_event(event)
    for name in pairs(rows[index]) do
      if type(name) == "string" then names[name] = true end
    end
  end
  for index, name in ipairs(FIRST_CSV_COLUMNS) do
    columns[index], names[name] = { name }, nil
  end
  for _, name in ipairs(text.get_sorted_keys(names)) do
    columns[#columns + 1] = { name }
  end
  return rows, columns
end

---@type fun(list: table): table
events.create_report = report.define_report {
  columns = {},
  flatten = flatten_events,
  print = function(list)
    return events.format_list(list) .. (list.collector and "\n" .. events.format_totals(list) or "")
  end,
  methods = { chart = function(...) return require("albedo.gc.event_chart").chart_fields(...) end },
}

return events
