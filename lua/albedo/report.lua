-- A report is a table of plain data: rows in its array part, totals in named fields. Its metatable defines the columns.
local options = require "albedo.options"
local text = require "albedo.text"

local report = {}

report.PRINTED_ROWS = 50 -- about a screen; the table, :csv() and :json() have every row
local MAX_CELL_WIDTH = 100 -- of one cell, so that a long name cannot push the other columns away

---@class albedo.Column
---@field [1] string the key in each row
---@field title? string
---@field show? fun(value: any, row: table): any formats the value
---@field width? integer the maximum number of characters printed per cell
---@field hidden? boolean left out of the printed table

---@class albedo.ReportDefinition
---@field columns albedo.Column[]
---@field summary? fun(report: table): string printed below the rows
---@field print? fun(report: table): string replaces the printed table
---@field flatten? fun(report: table): table[], albedo.Column[]? the rows of its CSV, and their columns if they differ
---@field methods? table<string, function> besides `csv` and `json`

---Formats a value on one line, truncated to `width` characters.
---@param value any
---@param width? integer
---@return string
function report.format_cell(value, width)
  if math.type(value) == "integer" then return text.format_count(value) end
  local escaped = text.escape_unprintable(tostring(value or ""))
  local cut_offset = utf8.offset(escaped, (width or MAX_CELL_WIDTH) + 1)
  return cut_offset and cut_offset <= #escaped and escaped:sub(1, cut_offset - 1) .. "..." or escaped
end

---@param rows table[]
---@param column albedo.Column
---@param row_count integer
---@return string[]? cells the title and `row_count` rows, of one width; nil if all are empty
local function format_column(rows, column, row_count)
  local cells, is_numeric, has_content = { column.title or (column[1]:gsub("_", " ")) }, false, false
  local width = #cells[1]
  for index = 1, row_count do
    local value = rows[index][column[1]]
    is_numeric = is_numeric or type(value) == "number"
    if column.show then value = column.show(value, rows[index]) end
    local cell = report.format_cell(value, column.width)
    cells[index + 1], has_content, width = cell, has_content or cell ~= "", math.max(width, utf8.len(cell) or 0)
  end
  for index, cell in ipairs(cells) do
    local padding = (" "):rep(width - utf8.len(cell))
    cells[index] = is_numeric and padding .. cell or cell .. padding
  end
  return has_content and cells or nil
end

---@param rows table
---@param definition albedo.ReportDefinition
---@return string
local function format_table(rows, definition)
  local row_count, lines = math.min(#rows, report.PRINTED_ROWS), {}
  for _, column in ipairs(definition.columns) do
    for index, cell in ipairs(not column.hidden and format_column(rows, column, row_count) or {}) do
      lines[index] = lines[index] and lines[index] .. "  " .. cell or cell
    end
  end
  for index, line in ipairs(lines) do
    lines[index] = line:match "^.*%S" or ""
  end
  if #rows > row_count then
    lines[#lines + 1] = ("... and %s"):format(text.format_quantity(#rows - row_count, "more row"))
  end
  if definition.summary then lines[#lines + 1] = definition.summary(rows) end
  return table.concat(lines, "\n")
end

---@param value any
---@return string
local function format_csv_cell(value)
  if math.type(value) == "float" then return text.format_number("%.14g", value) end
  if type(value) ~= "string" then return value == nil and "" or tostring(value) end
  local cell = text.escape_unprintable(value)
  -- A spreadsheet would run these as formulas; an apostrophe makes it read text.
  if cell:find "^ *[=+@-]" then cell = "'" .. cell end
  return cell:find '[",;]' and '"' .. cell:gsub('"', '""') .. '"' or cell
end

---@param rows table[]
---@param columns albedo.Column[]
---@return string
local function format_csv(rows, columns)
  local lines, cells = {}, {}
  for index = 0, #rows do
    for column_index, column in ipairs(columns) do
      cells[column_index] = format_csv_cell(index == 0 and column[1] or rows[index][column[1]])
    end
    lines[index + 1] = table.concat(cells, ",") .. "\n"
  end
  return table.concat(lines)
end

---A copy that JSON can hold: a report's list part goes under "rows", and strings are valid UTF-8.
---@param value any
---@param keys table<string, boolean> collects every string key
---@return any
local function copy_for_json(value, keys)
  if type(value) == "string" then return text.escape_invalid_utf8(value) end
  if type(value) ~= "table" then return value end
  local copy = {}
  local list = getmetatable(value) and {} or copy
  for key, item in pairs(value) do
    if type(key) == "string" then
      copy[key], keys[key] = copy_for_json(item, keys), true
    else
      list[key] = copy_for_json(item, keys)
    end
  end
  if list ~= copy then copy.rows = list end
  return copy
end

---@param rows table
---@return string
local function format_json(rows)
  local keys = {}
  local document = copy_for_json(rows, keys)
  return require("dkjson").encode(document, { keyorder = text.get_sorted_keys(keys) }) --[[@as string]]
end

---Returns a function that turns a table of rows into a report with this `definition`.
---@param definition albedo.ReportDefinition
---@return fun(rows: table): table
function report.define_report(definition)
  local methods = options.merge_tables({}, definition.methods or {})
  function methods.json(rows, ...)
    options.check_argument_count("json", 0, ...)
    return format_json(rows)
  end
  function methods.csv(rows, ...)
    options.check_argument_count("csv", 0, ...)
    if not definition.flatten then return format_csv(rows, definition.columns) end
    local flat_rows, columns = definition.flatten(rows)
    return format_csv(flat_rows, columns or definition.columns)
  end
  local metatable = {
    __name = "albedo.report",
    __index = methods,
    __tostring = definition.print or function(rows) return format_table(rows, definition) end,
  }
  return function(rows) return setmetatable(rows, metatable) end
end

return report
