-- Formats GC events for the REPL. An event is a plain table, so it is recognized by its fields.
local gc_events = require "albedo.gc.events"
local report = require "albedo.report"
local text = require "albedo.text"

local getmetatable, next, rawget, type = debug.getmetatable, next, rawget, type
local format_count, format_quantity = text.format_count, text.format_quantity

local events = {}

---@param value any
---@return boolean
function events.is_event(value)
  if type(value) ~= "table" or getmetatable(value) then return false end
  return (value.kind == "young" or value.kind == "full") and value.eden_capacity ~= nil and type(value.roots) == "table"
end

---@param value any
---@return boolean whether it holds events, in a sequence, and nothing else
function events.is_list(value)
  if type(value) ~= "table" or getmetatable(value) then return false end
  local length = 0
  for _ in next, value do
    length = length + 1
    if not events.is_event(rawget(value, length)) then return false end
  end
  return length > 0
end

local create_roots_report = report.define_report {
  columns = {
    { "roots" },
    { "visited" },
    { "seconds", title = "time", show = function(seconds) return text.format_number("%.2f us", seconds * 1e6) end },
    { "worker" },
  },
}

---@param event albedo.Event
---@return string
function events.format_headline(event)
  local cause, pause = report.format_cell(event.cause), gc_events.format_milliseconds(event.seconds)
  return ("%s collection %d (%s): %s"):format(event.kind, event.id, cause, pause)
end

---@param event albedo.Event
---@param style albedo.Style
---@return string
function events.format_summary(event, style)
  local lines = {
    style:apply_color("name", events.format_headline(event)) .. (event.promotion_failed and ", promotion failed" or ""),
    ("heap %s -> %s bytes; "):format(format_count(event.before), format_count(event.after))
      .. ("%s copied, %s promoted"):format(format_count(event.copied), format_count(event.promoted)),
    ("metadata %s -> %s bytes; "):format(format_count(event.metadata_before), format_count(event.metadata_bytes))
      .. format_quantity(event.dictionary_entries, "dictionary entry", "dictionary entries"),
  }
  if event.kind == "full" then
    local classes = format_quantity(event.unloaded_classes, "class", "classes")
    lines[#lines + 1] = ("%s and %s unloaded"):format(format_quantity(event.unloaded_loaders, "loader"), classes)
  end
  if event.soft_cleared > 0 then
    lines[#lines + 1] = format_quantity(event.soft_cleared, "soft reference") .. " cleared"
  end
  local rows = {}
  for index, name in ipairs(text.get_sorted_keys(event.roots)) do
    local group = event.roots[name]
    rows[index] = { roots = name, visited = group.visited, seconds = group.seconds, worker = group.worker }
  end
  lines[#lines + 1] = tostring(create_roots_report(rows))
  return (table.concat(lines, "\n"):gsub("\n", "\n  "))
end

events.format_list = gc_events.format_list

return events
