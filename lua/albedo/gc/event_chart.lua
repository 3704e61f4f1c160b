-- Charts of GC events: any of their fields, and the one that --explain-gc-log draws.
local chart = require "albedo.chart"
local events = require "albedo.gc.events"
local metaspace = require "albedo.gc.metaspace"
local options = require "albedo.options"
local statistics = require "albedo.gc.statistics"
local text = require "albedo.text"
local trends = require "albedo.gc.trends"

local event_chart = {}

local MAX_POINT_COUNT = 2000 -- more than an image has pixels across
local MAX_LINE_COUNT = 50 -- more vertical lines would hide the pauses, so they become marks on the axis
local KINDS = { "young", "full", "other" }
local SETTINGS = { "title", "x", "y", "kind", "style", "log_x", "log_y", "width", "height" }
local STRING = { kind = "string" }

---@param event table
---@param field string a field of the event, or a root group's, such as "dictionary_seconds"
---@return number?
local function get_field(event, field)
  if type(event[field]) == "number" then return event[field] end
  local group, root_field = field:match "^(.+)_(%a+)$"
  return group and events.get_root_value(event, group, root_field)
end

---@param field string
---@param is_vertical boolean
---@return number scale
---@return string? unit
local function get_unit(field, is_vertical)
  if field == "time" or field == "date" or field:find "seconds$" and not is_vertical then return 1, "s" end
  if field:find "seconds$" then return 1e3, "ms" end
  for _, suffix in ipairs { "before", "after", "capacity", "bytes", "copied", "promoted" } do
    if field:sub(-#suffix) == suffix then return 2 ^ -20, "MiB" end
  end
  return 1, nil
end

---@param values number[]
---@param first integer
---@param last integer
---@return number
local function get_maximum(values, first, last)
  local maximum = values[first]
  for index = first + 1, last do
    maximum = math.max(maximum, values[index])
  end
  return maximum
end

---Adds a series, unless it has no points. Neighbouring points of a long one are merged.
---@param all_series table[]
---@param name string
---@param list table[]
---@param get_point fun(event: table): number?, number?
---@param merge_values albedo.Average
local function add_series(all_series, name, list, get_point, merge_values)
  local xs, ys = {}, {}
  for index = 1, #list do
    local x, y = get_point(list[index])
    if x and y then
      xs[#xs + 1], ys[#ys + 1] = x, y
    end
  end
  if #xs == 0 then return end
  all_series[#all_series + 1] = {
    name = name,
    x = statistics.merge_blocks(xs, MAX_POINT_COUNT, statistics.get_mean),
    y = statistics.merge_blocks(ys, MAX_POINT_COUNT, merge_values),
  }
end

---@param list table[]
---@return string field
local function choose_x_field(list)
  return list[#list].time and select(2, trends.find_longest_run(list)) == 1 and "time" or "id"
end

---@param field string
---@param unit? string
---@return string
local function format_label(field, unit)
  local name = field == "seconds" and "pause" or field == "id" and "collection" or field:gsub("_", " ")
  return unit and ("%s (%s)"):format(name, unit) or name
end

---@param list table[]
---@param field string
local function check_field(list, field)
  local names = {}
  for _, event in ipairs(list) do
    if get_field(event, field) then return end
    for name, value in pairs(event) do
      if type(value) == "number" and type(name) == "string" then names[name] = true end
    end
  end
  options.raise_unknown_name("numeric field of these events", field, text.get_sorted_keys(names))
end

---events:chart. With one field there is a series for each kind of pause; with several, one for each field.
---@param list table[]
---@param settings? table
---@return albedo.Plot
function event_chart.chart_fields(list, settings, ...)
  options.check_argument_count("chart", 1, settings, ...)
  events.check_list("chart", list)
  if #list == 0 then options.raise_argument_error "there are no events to chart" end
  settings = options.check_value("a chart's settings", settings == nil and {} or settings, { kind = "table" })
  options.check_names("chart setting", settings, SETTINGS)
  local x_field = options.check_value("a chart's x", settings.x or choose_x_field(list), STRING)
  local y_fields = type(settings.y) == "table" and settings.y or { settings.y or "seconds" }
  local only_kind = settings.kind
    and options.check_value("a chart's kind", settings.kind, { kind = "choice", choices = KINDS })
  check_field(list, x_field)
  local x_scale, x_unit = get_unit(x_field, false)
  local all_series, y_labels = {}, {}
  for _, y_field in ipairs(y_fields) do
    check_field(list, options.check_value("a chart's y", y_field, STRING))
    local y_scale, y_unit = get_unit(y_field, true)
    y_labels[#y_labels + 1] = format_label(y_field, y_unit)
    for _, kind in ipairs(only_kind and { only_kind } or #y_fields == 1 and KINDS or { false }) do
      add_series(all_series, #y_fields == 1 and kind or y_field, list, function(event)
        local x, y = get_field(event, x_field), get_field(event, y_field)
        if x and y and (not kind or event.kind == kind) then return x * x_scale, y * y_scale end
      end, get_maximum)
    end
  end
  local specification = options.merge_tables({ style = "points" }, settings)
  specification.x, specification.y = format_label(x_field, x_unit), table.concat(y_labels, ", ")
  specification.series, specification.kind = all_series, nil
  return chart.new(specification)
end

---@param samples albedo.Sample[]
---@return number? seconds_per_byte
local function get_early_copy_rate(samples)
  local measurements = trends.measure_by_time(samples).settled
  local copied = measurements.copied
  return copied and copied.early > 0 and measurements.pause.early / copied.early or nil
end

---The young pauses beside what copying alone would make them, with marks for the collections that might reset them.
---@param all_events table[]
---@param title string
---@return albedo.Plot? chart nil without young collections
function event_chart.chart_diagnosis(all_events, title)
  local list = trends.find_longest_run(all_events)
  local samples, all_series = trends.list_samples(list), {}
  if #samples == 0 then return nil end
  local x_field, seconds_per_byte, max_seconds = choose_x_field(list), get_early_copy_rate(samples), 0
  add_series(all_series, "young pause", samples, function(sample)
    max_seconds = math.max(max_seconds, sample.event.seconds)
    return sample.event[x_field], sample.event.seconds * 1e3
  end, statistics.get_median)
  add_series(all_series, "if proportional to the bytes copied", seconds_per_byte and samples or {}, function(sample)
    local seconds = sample.event.copied and sample.event.copied * seconds_per_byte
    -- A much larger value would flatten the pauses.
    if seconds and seconds < 2 * max_seconds then return sample.event[x_field], seconds * 1e3 end
  end, statistics.get_median)
  local first_marker_index = #all_series + 1
  local triggers, is_trigger = metaspace.find_triggers(list), {}
  add_series(all_series, "GC for class metadata", triggers, function(event)
    is_trigger[event] = true
    return event[x_field], 0
  end, get_maximum)
  add_series(all_series, "full GC", list, function(event)
    if event.kind == "full" and not is_trigger[event] then return event[x_field], 0 end
  end, get_maximum)
  local x_label = format_label(x_field, select(2, get_unit(x_field, false)))
  if #all_series == 0 then return nil end
  local plot = chart.new { title = title, x = x_label, y = "pause (ms)", series = all_series, style = "points" }
  for index = first_marker_index, #plot.series do
    plot.series[index].is_vertical_lines = #plot.series[index].x <= MAX_LINE_COUNT
  end
  return plot
end

return event_chart
