-- albedo.chart: validates the accepted series formats and normalizes them into one, which albedo.gnuplot draws.
local core = require "albedo.core"
local gnuplot = require "albedo.gnuplot"
local options = require "albedo.options"
local text = require "albedo.text"

local raise_argument_error, quote_value = options.raise_argument_error, options.quote_value

---@class albedo.Series
---@field name string
---@field x number[] in a chart with categories, their 1-based indices
---@field y number[]
---@field is_vertical_lines? boolean an image draws a line across the other series at each x

---@class albedo.Plot
---@field title string
---@field x_label string
---@field y_label string
---@field series albedo.Series[]
---@field categories string[] the x values, when they are strings
---@field style "lines"|"points"|"bars"
---@field log_x boolean
---@field log_y boolean
---@field width integer
---@field height integer
local Chart = { __name = "albedo.chart" }
Chart.__index = Chart

local FIELDS = { "title", "x", "y", "series", "style", "log_x", "log_y", "width", "height" }
local STRING, BOOLEAN, TABLE = { kind = "string" }, { kind = "boolean" }, { kind = "table" }
local STYLE = { kind = "choice", choices = { "lines", "points", "bars" } }
local SIZE_IN_CHARACTERS = { kind = "integer", min = 10, max = 1000 } -- axes need at least 10

---@param value any
---@return boolean
local function is_point(value)
  if type(value) ~= "table" then return type(value) == "number" end
  return value.name == nil and type(value.y or value[2]) == "number" and value[3] == nil
end

---@param entry table a series in any of its forms
---@return any name
---@return any data
local function get_name_and_data(entry)
  local name, list = entry.name, entry
  if type(entry[1]) == "string" then
    name, list = entry[1], table.move(entry, 2, #entry, 1, { x = entry.x, y = entry.y })
  end
  local data = entry.points or entry.values or entry.data
  if data then return name, data end
  if #list == 1 and type(list[1]) == "table" and (list ~= entry or not is_point(list[1])) then return name, list[1] end
  if #list == 2 and type(list[1]) == "table" and #list[1] > 2 then return name, { x = list[1], y = list[2] } end
  return name, list
end

---@param series any
---@return { name: any, data: any }[]
local function list_series(series)
  options.check_value("a chart's series", series, TABLE)
  if is_point(series[1]) or type(series[1]) == "string" or type(series.name) == "string" or series.x and series.y then
    series = { series }
  end
  local list = {}
  for index, entry in ipairs(series) do
    local name, data = get_name_and_data(options.check_value("series " .. index, entry, TABLE))
    list[index] = { name = name or #series > 1 and "series " .. index or "", data = data }
  end
  local series_by_name = {}
  for name, data in pairs(series) do
    if math.type(name) ~= "integer" or name < 1 or name > #list then series_by_name[tostring(name)] = data end
  end
  for _, name in ipairs(text.get_sorted_keys(series_by_name)) do
    list[#list + 1] = {
      name = name,
      data = select(
        2,
        get_name_and_data(options.check_value("series " .. quote_value(name), series_by_name[name], TABLE))
      ),
    }
  end
  return list
end

---@param value any
---@param is_logarithmic boolean
---@return string? expected what the value should have been
local function get_violated_constraint(value, is_logarithmic)
  if type(value) ~= "number" or value - value ~= 0 then return "a finite number" end
  return is_logarithmic and value <= 0 and "above 0 on a logarithmic axis" or nil
end

---@param chart albedo.Plot
---@param name string
---@param data table
---@param shared_x? table
---@param category_indices table<string, integer> of the categories seen so far
---@return albedo.Series
local function parse_series(chart, name, data, shared_x, category_indices)
  local series_label = "series " .. quote_value(name)
  options.check_value(series_label, data, TABLE)
  local xs, ys = data.x or shared_x, options.check_value(series_label .. "'s y", data.y or data, TABLE)
  if #ys == 0 then raise_argument_error("%s has no points", series_label) end
  if xs and #options.check_value(series_label .. "'s x", xs, TABLE) ~= #ys then
    raise_argument_error("%s has %d values for %d of x", series_label, #ys, #xs)
  end
  local series, seen_categories = { name = name, x = {}, y = {} }, {}
  for index = 1, #ys do
    local x, y = xs and xs[index] or not xs and index, ys[index]
    if type(y) == "table" then
      x, y = y.x or y[1], y.y or y[2]
    end
    local is_first_point = index == 1 and #chart.series == 0
    if type(x) == "string" and (is_first_point or #chart.categories > 0) then
      category_indices[x] = category_indices[x] or #chart.categories + 1
      if seen_categories[x] then raise_argument_error("%s has two points at %s", series_label, quote_value(x)) end
      seen_categories[x], chart.categories[category_indices[x]], x = true, x, category_indices[x]
    elseif #chart.categories > 0 then
      raise_argument_error(
        "x of point %d in %s must be a text, as the others are, not %s",
        index,
        series_label,
        quote_value(x)
      )
    end
    local x_constraint, y_constraint = get_violated_constraint(x, chart.log_x), get_violated_constraint(y, chart.log_y)
    if x_constraint then
      raise_argument_error("x of point %d in %s must be %s, not %s", index, series_label, x_constraint, quote_value(x))
    end
    if y_constraint then
      raise_argument_error("y of point %d in %s must be %s, not %s", index, series_label, y_constraint, quote_value(y))
    end
    series.x[index], series.y[index] = x, y
  end
  return series
end

---@param value any
---@return boolean
local function is_event_list(value)
  if type(value) ~= "table" then return false end
  if value[1] == nil then return getmetatable(value) ~= nil and value.chart ~= nil end
  return type(value[1]) == "table" and type(value[1].kind) == "string" and type(value[1].seconds) == "number"
end

---@param specification table
---@return albedo.Plot
function Chart.new(specification, ...)
  options.check_argument_count("chart", 1, specification, ...)
  if is_event_list(specification) then return require("albedo.gc.event_chart").chart_fields(specification) end
  if type(specification) == "table" and is_event_list(specification.series) then
    local settings = options.merge_tables({}, specification)
    settings.series = nil
    return require("albedo.gc.event_chart").chart_fields(specification.series, settings)
  end
  options.check_names("chart field", options.check_value("a chart", specification, TABLE), FIELDS)
  local function get_field(name, description, default)
    if specification[name] == nil then return default end
    return options.check_value("a chart's " .. name, specification[name], description)
  end
  local shared_x = type(specification.x) == "table" and specification.x or nil
  local only_y = specification.series == nil and type(specification.y) == "table" and specification.y
  local chart = setmetatable({
    title = get_field("title", STRING, ""),
    x_label = shared_x and "" or get_field("x", STRING, ""),
    y_label = only_y and "" or get_field("y", STRING, ""),
    log_x = get_field("log_x", BOOLEAN, false),
    log_y = get_field("log_y", BOOLEAN, false),
    width = get_field("width", SIZE_IN_CHARACTERS, 79),
    height = get_field("height", SIZE_IN_CHARACTERS, 24),
    series = {},
    categories = {},
  }, Chart)
  if #specification > 0 then
    raise_argument_error "albedo.chart takes named fields: { title = ..., x = ..., y = ..., series = ... }"
  end
  local category_indices = {}
  for index, entry in ipairs(list_series(only_y or specification.series)) do
    local name = options.check_value("the name of series " .. index, entry.name, STRING)
    chart.series[index] = parse_series(chart, name, entry.data, shared_x, category_indices)
  end
  if #chart.series == 0 then raise_argument_error "a chart needs at least one series" end
  chart.style = get_field("style", STYLE, #chart.categories > 0 and "bars" or "lines")
  if chart.log_x and (chart.style == "bars" or #chart.categories > 0) then
    raise_argument_error "log_x does not fit bars or text on x"
  end
  return chart
end

---@return string
function Chart:__tostring() return gnuplot.draw_chart(self, "text") end

---@param path string
---@return "svg"|"png"
function Chart.get_image_format(path)
  local extension = options.check_value("a chart's path", path, STRING):sub(-4):lower()
  if extension ~= ".svg" and extension ~= ".png" or path:find "\0" then
    raise_argument_error("a chart's path must be a file name that ends in .svg or .png, not %s", quote_value(path))
  end
  return extension:sub(2)
end

---The image is rendered before the file is opened, so a rendering error leaves an existing file unchanged.
---@param path string
---@return albedo.Plot self
function Chart:save(path, ...)
  if getmetatable(self) ~= Chart then raise_argument_error "save is a method: write chart:save(path)" end
  options.check_argument_count("save", 1, path, ...)
  local saved, reason = gnuplot.write_file(path, gnuplot.draw_chart(self, Chart.get_image_format(path)))
  if not saved then core.raise("IOException", "cannot save the chart to " .. reason) end
  return self
end

return Chart
