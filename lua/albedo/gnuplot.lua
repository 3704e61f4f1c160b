-- Draws a chart with gnuplot. User text appears in the script only as octal escapes. No user path is passed to gnuplot
-- or the shell: the image is read from a pipe.
local core = require "albedo.core"
local fonts = require "albedo.fonts"
local text = require "albedo.text"

local gnuplot = {}

local COMMAND_NOT_FOUND = 127 -- the shell's exit status
local BAR_GROUP_WIDTH = 0.8 -- of the distance between neighbouring x values
local MAX_MARKED_POINTS = 60 -- marks on more points than this would hide the line

local WIDTH, HEIGHT = 900, 540 -- of an image, in pixels
local LABEL_HEIGHT, MARGINS, MAX_HEIGHT = 20, 140, 10000 -- the height grows to give each bar label a line

local TERMINALS = {
  text = "dumb nofeed noenhanced size %d,%d",
  svg = 'svg noenhanced size %d,%d font "sans-serif,14" background "white"',
  png = 'pngcairo noenhanced size %d,%d font "sans,11" background "white"',
}

-- Okabe and Ito's colours, which colour-blind readers can tell apart.
local COLOURS = { "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000" }
local MARKERS = { 7, 5, 9, 13, 11, 15 } -- gnuplot's filled shapes
local TEXT_MARKERS = { "*", "o", "#", "x", "@", "%", "=" }

-- gnuplot 6 decodes `\U+XXXX` in any string, and has no escape for it. Printable text has no DEL, so that stands in for
-- the backslash until the image is drawn. A PNG cannot be edited then, so an invisible word joiner splits the sequence.
local BACKSLASH_PLACEHOLDER, SPLIT_BACKSLASH = "\127", "\\\u{2060}"

---@param label string
---@param format string
---@return string
local function quote_string(label, format)
  label = text.escape_unprintable(label)
  if format == "png" then label = fonts.escape_missing_glyphs(label) end
  label = label:gsub("\\U%+", (format == "png" and SPLIT_BACKSLASH or BACKSLASH_PLACEHOLDER) .. "U+")
  return '"' .. label:gsub(".", function(byte) return ("\\%03o"):format(byte:byte()) end) .. '"'
end

---@param value number
---@return string
local function format_number(value) return text.format_number("%.17g", value) end

---@param chart albedo.Plot
---@return number minimum
---@return number maximum
local function get_y_range(chart)
  local minimum, maximum = math.huge, -math.huge
  for _, series in ipairs(chart.series) do
    for _, y in ipairs(series.y) do
      minimum, maximum = math.min(minimum, y), math.max(maximum, y)
    end
  end
  return minimum, maximum
end

---@param chart albedo.Plot
---@return number step the minimum distance between two x values
---@return number first
---@return number last
local function get_x_spacing(chart)
  local xs, step = {}, math.huge
  for _, series in ipairs(chart.series) do
    table.move(series.x, 1, #series.x, #xs + 1, xs)
  end
  table.sort(xs)
  for index = 2, #xs do
    if xs[index] > xs[index - 1] then step = math.min(step, xs[index] - xs[index - 1]) end
  end
  return step < math.huge and step or 1, xs[1], xs[#xs]
end

---Bars with category labels are horizontal, so that each label has its own line.
---@param chart albedo.Plot
---@return boolean
local function is_horizontal(chart) return chart.style == "bars" and #chart.categories > 0 end

---@param chart albedo.Plot
---@param format string
---@return string[] commands
local function build_axis_commands(chart, format)
  local x, y = "x", "y"
  if is_horizontal(chart) then
    x, y = y, x
  end
  local commands = { 'set format "%.10g"' }
  local function add_command(command, ...) commands[#commands + 1] = command:format(...) end
  add_command(
    "set %slabel %s; set %slabel %s",
    x,
    quote_string(chart.x_label, format),
    y,
    quote_string(chart.y_label, format)
  )
  add_command('set grid %stics linetype 1 linecolor "#E0E0E0"', y)
  if chart.log_x then add_command("set logscale %s", x) end
  local minimum, maximum = get_y_range(chart)
  if chart.log_y then
    add_command("set logscale %s; base = %s", y, format_number(10 ^ (math.ceil(math.log(minimum, 10)) - 1)))
    if chart.style == "bars" then add_command("set %srange [base:*]", y) end
  else
    add_command(
      "base = 0; set %srange [%s:%s]",
      y,
      minimum >= 0 and "0" or "*",
      maximum > 0 and "*" or minimum < 0 and "0" or "1"
    )
  end
  if chart.style == "bars" or #chart.categories > 0 then
    local step, first, last = get_x_spacing(chart)
    add_command("bar = real(%s)", format_number(step * BAR_GROUP_WIDTH / #chart.series))
    local from, to = format_number(first - step / 2), format_number(last + step / 2)
    add_command("set %srange [%s]", x, is_horizontal(chart) and to .. ":" .. from or from .. ":" .. to)
  end
  return commands
end

---@param list any[]
---@param index integer
---@return any
local function get_cyclic_element(list, index) return list[(index - 1) % #list + 1] end

---@param chart albedo.Plot
---@param index integer
---@param format string
---@return string
local function build_series_style(chart, index, format)
  local colour = ('linecolor "%s"'):format(get_cyclic_element(COLOURS, index))
  if chart.style == "bars" then
    local center = ("($1 + bar * %s)"):format(format_number(index - (#chart.series + 1) / 2))
    local half_width = format == "text" and is_horizontal(chart) and "0" or "bar / 2" -- one row of characters
    local edges, ends = ("(%s - %s):(%s + %s)"):format(center, half_width, center, half_width), "(base):2"
    local box = is_horizontal(chart) and { 2, center, ends, edges } or { center, 2, edges, ends }
    local fill = format == "text" and "empty" or "solid noborder" -- gnuplot 6 fills every series with one character
    return ("using %s with boxxyerror fill %s %s"):format(table.concat(box, ":"), fill, colour)
  end
  if chart.series[index].is_vertical_lines and format ~= "text" then
    return ("using 1:(%s) with impulses dashtype 2 %s"):format(format_number(select(2, get_y_range(chart))), colour)
  end
  local marker_style = format == "text"
      and "pointtype " .. quote_string(get_cyclic_element(TEXT_MARKERS, index), format)
    or ("pointtype %d pointsize 0.7 %s"):format(get_cyclic_element(MARKERS, index), colour)
  if chart.style == "points" then return "with points " .. marker_style end
  if format == "text" then return "with linespoints linetype 0 " .. marker_style end
  return #chart.series[index].y > MAX_MARKED_POINTS and "with lines linewidth 2 " .. colour
    or "with linespoints linewidth 2 " .. marker_style
end

---`set xtics` would treat a label with a "%" as a format string and truncate it, so an invisible plot carries them.
---@param lines string[] of the script
---@param chart albedo.Plot
---@param format string
---@return string plot
local function add_category_labels(lines, chart, format)
  lines[#lines + 1] = ("array categories[%d]"):format(#chart.categories)
  for index, category in ipairs(chart.categories) do
    lines[#lines + 1] = ("categories[%d] = %s"):format(index, quote_string(category, format))
  end
  local _, maximum = get_y_range(chart)
  local columns = is_horizontal(chart) and "(%s):1:yticlabels" or "1:(%s):xticlabels"
  return ("categories using %s(categories[int($1)]) with lines linetype nodraw notitle"):format(
    columns:format(format_number(maximum))
  )
end

---@param chart albedo.Plot
---@param format string
---@return string
local function build_script(chart, format)
  local lines, plots = build_axis_commands(chart, format), {}
  local width, height = chart.width, chart.height
  if format ~= "text" then
    local label_count = is_horizontal(chart) and #chart.categories or 0
    width, height = WIDTH, math.min(math.max(HEIGHT, MARGINS + LABEL_HEIGHT * label_count), MAX_HEIGHT)
  end
  table.insert(lines, 1, "set encoding utf8; set terminal " .. TERMINALS[format]:format(width, height))
  lines[#lines + 1] = "set border 3 back; set tics nomirror out; set rmargin 6; set key below Left reverse samplen 2"
  lines[#lines + 1] = format == "text" and "unset grid; unset ylabel; set tics scale 0"
    or "set key height 1; set title " .. quote_string(chart.title, format)
  for index, series in ipairs(chart.series) do
    lines[#lines + 1] = ("$series%d << END"):format(index)
    for point_index, x in ipairs(series.x) do
      lines[#lines + 1] = format_number(x) .. " " .. format_number(series.y[point_index])
    end
    lines[#lines + 1] = "END"
    plots[index] = ("$series%d %s title %s"):format(
      index,
      build_series_style(chart, index, format),
      quote_string(series.name, format)
    )
  end
  if #chart.categories > 0 then plots[#plots + 1] = add_category_labels(lines, chart, format) end
  return ("%s\nplot %s\n"):format(table.concat(lines, "\n"), table.concat(plots, ", "))
end

---Works around the defects of each gnuplot terminal.
---@type table<string, fun(image: string, chart: albedo.Plot): string>
local POSTPROCESSORS = { png = function(image) return image end }

-- The SVG terminal passes these two through unescaped, and never writes them itself.
function POSTPROCESSORS.svg(image) return (image:gsub("&#x", "&amp;#x"):gsub("]]>", "]]&gt;")) end

-- The text terminal cannot rotate text, so the label of the vertical axis is printed above the plot.
function POSTPROCESSORS.text(image, chart)
  local heading = ""
  for _, label in ipairs { chart.title, is_horizontal(chart) and chart.x_label or chart.y_label } do
    if label ~= "" then heading = heading .. text.escape_unprintable(label) .. "\n" end
  end
  return heading .. image:gsub("\f", ""):gsub(" +\n", "\n"):match "^\n*(.*%S)"
end

---@param path string
---@param bytes string
---@return boolean written
---@return string? reason with the path
function gnuplot.write_file(path, bytes)
  local file, open_failure = io.open(path, "wb")
  if not file then return false, open_failure end
  local written, write_failure = file:write(bytes)
  local closed, close_failure = file:close()
  if written and closed then return true end
  return false, path .. ": " .. (write_failure or close_failure)
end

---@return { path: string } file removed when it is closed
local function create_temp_file()
  return setmetatable({ path = os.tmpname() }, { __close = function(file) os.remove(file.path) end })
end

---@param chart albedo.Plot
---@param format "text"|"svg"|"png"
---@return string image
function gnuplot.draw_chart(chart, format)
  local input <close> = create_temp_file()
  local messages <close> = create_temp_file()
  local written, reason = gnuplot.write_file(input.path, build_script(chart, format))
  if not written then core.raise("IOException", "cannot write gnuplot's script to " .. reason) end
  local pipe = assert(io.popen(("gnuplot --default-settings <'%s' 2>'%s'"):format(input.path, messages.path)))
  local image = pipe:read "a"
  local drawn, _, status = pipe:close()
  if status == COMMAND_NOT_FOUND then
    core.raise("UnsupportedOperationException", "charts need gnuplot on the PATH (on Debian: apt install gnuplot-nox)")
  elseif not drawn then
    local file <close> = assert(io.open(messages.path))
    core.raise(
      "IOException",
      "gnuplot failed: " .. text.escape_unprintable(file:read("a"):sub(-300):match "([^\n]*)%s*$")
    )
  end
  if format ~= "png" then image = image:gsub(BACKSLASH_PLACEHOLDER, "\\") end
  return POSTPROCESSORS[format](image, chart)
end

return gnuplot
