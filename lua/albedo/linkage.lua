-- The report of loader:check_linkage. It prints its errors by cause, and summarizes them until they fit a screen.
local report = require "albedo.report"
local text = require "albedo.text"

local linkage = {}

local MAX_ERROR_LINES = 40
local MAX_SHADOWED_LINES = 6
local MAX_LISTED_NAMES = 3

---@class albedo.RowGroup
---@field [integer] table
---@field key string

---Groups `rows` by a key, in the order of each key's first row.
---@param rows table[]
---@param get_key fun(row: table): string
---@return albedo.RowGroup[]
local function group_rows(rows, get_key)
  local groups, groups_by_key = {}, {}
  for _, row in ipairs(rows) do
    local key = get_key(row)
    if not groups_by_key[key] then
      groups_by_key[key] = { key = key }
      groups[#groups + 1] = groups_by_key[key]
    end
    table.insert(groups_by_key[key], row)
  end
  return groups
end

---"a, b, c and 4 more", of the distinct names of `rows`.
---@param rows table[]
---@param get_name fun(row: table): string
---@param max_count integer
---@return string
local function format_names(rows, get_name, max_count)
  local groups, names = group_rows(rows, get_name), {}
  for index = 1, math.min(#groups, max_count) do
    names[index] = groups[index].key
  end
  return table.concat(names, ", ")
    .. (#groups > #names and (" and %s more"):format(text.format_count(#groups - #names)) or "")
end

---Returns a function that shortens a path to its last component, unless another path of `rows` has the same.
---@param rows table the report
---@return fun(path: string?): string
local function create_path_formatter(rows)
  local function get_file_name(path) return path:find "^jrt:" and path or path:match "([^/]+/?)$" or path end
  local paths_by_name = {}
  for _, list in ipairs { rows, rows.shadowed } do
    for _, row in ipairs(list) do
      for _, field in ipairs { "code_source", "target_source", "working_copy", "shadowed_source" } do
        local path = row[field]
        local name = path and get_file_name(path)
        if name then paths_by_name[name] = (paths_by_name[name] == nil or paths_by_name[name] == path) and path end
      end
    end
  end
  return function(path)
    if not path then return "a class defined directly" end
    return paths_by_name[get_file_name(path)] and get_file_name(path) or path
  end
end

---@param row table
---@return boolean
local function is_missing_class(row) return row.kind == "NoClassDefFoundError" and not row.target_source end

---@param row table
---@return string
local function format_referrer(row) return row.method and row.class .. "." .. row.method or row.class end

---The leading components of the package, which usually identify a library.
---@param row table
---@return string
local function get_library_prefix(row)
  local package = row.target_class:match "^(.*)%." or "(no package)"
  return package:match "^org%.[^.]+%.[^.]+"
    or package:match "^com%.[^.]+%.[^.]+"
    or package:match "^[^.]+%.[^.]+"
    or package
end

---@param group albedo.RowGroup
---@param format_path function
---@return string
local function format_heading(group, format_path)
  local first = group[1]
  local heading = ("%s: %s in %s"):format(
    first.kind,
    text.format_quantity(#group, "reference"),
    format_path(first.code_source)
  )
  if not first.target_source or first.target_source == first.code_source and not first.working_copy then
    return heading
  end
  return ("%s to %s%s"):format(
    heading,
    format_path(first.target_source),
    first.working_copy and ("; the shadowed copy in %s would link"):format(format_path(first.working_copy)) or ""
  )
end

---@param lines string[]
---@param group albedo.RowGroup
---@param max_cause_count number
local function append_causes(lines, group, max_cause_count)
  local causes = group_rows(group, function(row) return row.message end)
  if is_missing_class(group[1]) and #causes > max_cause_count then
    local libraries = format_names(group, get_library_prefix, 2 * MAX_LISTED_NAMES)
    local count = text.format_quantity(#causes, "missing class", "missing classes")
    lines[#lines + 1] = ("  %s, in %s"):format(count, libraries)
    return
  end
  for index = 1, math.min(#causes, max_cause_count) do
    lines[#lines + 1] = "  " .. causes[index].key
    lines[#lines + 1] = "    from " .. format_names(causes[index], format_referrer, max_cause_count > 1 and 2 or 1)
  end
  if #causes > max_cause_count then
    lines[#lines + 1] = "  ... and " .. text.format_quantity(#causes - max_cause_count, "more cause")
  end
end

---Version conflicts come first: a missing class is often only an optional dependency.
---@param rows table
---@return albedo.RowGroup[] conflicts
---@return albedo.RowGroup[] missing
local function group_errors(rows)
  local conflicts, missing = {}, {}
  local function get_key(row)
    return table.concat({ row.kind, row.code_source or "", row.target_source or "", row.working_copy or "" }, "\0")
  end
  for _, group in ipairs(group_rows(rows, get_key)) do
    table.insert(is_missing_class(group[1]) and missing or conflicts, group)
  end
  return conflicts, missing
end

---@param groups albedo.RowGroup[]
---@param format_path function
---@param max_cause_count number
---@param max_line_count number
---@return string[] lines
---@return boolean is_complete whether every group is shown
local function format_groups(groups, format_path, max_cause_count, max_line_count)
  local lines = {}
  for index, group in ipairs(groups) do
    if #lines >= max_line_count then
      local omitted = {}
      for omitted_index = index, #groups do
        omitted[#omitted + 1] = groups[omitted_index][1]
      end
      local sources = format_names(omitted, function(row) return format_path(row.code_source) end, MAX_LISTED_NAMES)
      lines[#lines + 1] = ("... and %s, in %s"):format(text.format_quantity(#omitted, "more group"), sources)
      return lines, false
    end
    lines[#lines + 1] = format_heading(group, format_path)
    append_causes(lines, group, max_cause_count)
  end
  return lines, true
end

---Shows as many causes of each group as `max_line_count` allows.
---@param groups albedo.RowGroup[]
---@param format_path function
---@param max_line_count number
---@return string[] lines
local function fit_groups(groups, format_path, max_line_count)
  for _, max_cause_count in ipairs { math.huge, 8, 4, 2 } do
    local lines, is_complete = format_groups(groups, format_path, max_cause_count, max_line_count)
    if is_complete and #lines <= max_line_count then return lines end
  end
  return (format_groups(groups, format_path, 1, max_line_count - 3))
end

---@param lines string[]
---@param shadowed table[]
---@param format_path function
---@param is_complete boolean
local function append_shadowed(lines, shadowed, format_path, is_complete)
  local groups = group_rows(shadowed, function(row) return (row.code_source or "") .. "\0" .. row.shadowed_source end)
  for index, group in ipairs(groups) do
    if index > MAX_SHADOWED_LINES and not is_complete then
      lines[#lines + 1] = "... and "
        .. text.format_quantity(#groups - MAX_SHADOWED_LINES, "more pair")
        .. " with shadowed classes"
      return
    end
    local identical_count = 0
    for _, row in ipairs(group) do
      identical_count = identical_count + (row.is_identical and 1 or 0)
    end
    lines[#lines + 1] = ("%s shadows %s of %s%s: %s"):format(
      format_path(group[1].code_source),
      text.format_quantity(#group, "class", "classes"),
      format_path(group[1].shadowed_source),
      identical_count > 0 and (" (%s identical)"):format(text.format_count(identical_count)) or "",
      format_names(
        group,
        function(row) return row.class end,
        is_complete and #group or #group <= MAX_LISTED_NAMES and #group or 1
      )
    )
  end
end

---@param rows table
---@return string
local function format_summary(rows)
  local summary = ("%s and %s checked: %s, %s."):format(
    text.format_quantity(rows.class_count, "class", "classes"),
    text.format_quantity(rows.reference_count, "reference"),
    #rows == 0 and "no errors" or text.format_quantity(#rows, "error"),
    text.format_quantity(#rows.shadowed, "shadowed class", "shadowed classes")
  )
  if rows.unchecked_count == 0 then return summary end
  return ("%s Without the option jdk, %s could not be checked."):format(
    summary,
    text.format_quantity(rows.unchecked_count, "reference")
  )
end

---@param rows table
---@param is_complete? boolean whether to print every cause, however long the text becomes
---@return string
function linkage.format_report(rows, is_complete)
  local format_path = create_path_formatter(rows)
  local conflicts, missing = group_errors(rows)
  local max_line_count = is_complete and math.huge or MAX_ERROR_LINES
  local reserved_line_count = math.min(3 * #missing, MAX_ERROR_LINES // 3)
  local lines = fit_groups(conflicts, format_path, max_line_count - reserved_line_count)
  local missing_lines = fit_groups(missing, format_path, max_line_count - #lines)
  table.move(missing_lines, 1, #missing_lines, #lines + 1, lines)
  append_shadowed(lines, rows.shadowed, format_path, is_complete or false)
  if rows.missing_paths[1] then
    local max_count = is_complete and #rows.missing_paths or 2 * MAX_LISTED_NAMES
    lines[#lines + 1] = "Classpath entries that do not exist: " .. format_names(rows.missing_paths, tostring, max_count)
  end
  lines[#lines + 1] = format_summary(rows)
  for index, line in ipairs(lines) do
    lines[index] = text.escape_unprintable(line)
  end
  return table.concat(lines, "\n")
end

local COLUMN_NAMES = "kind class method code_source target_class target_member target_source working_copy message"
local columns = {}
for name in COLUMN_NAMES:gmatch "%S+" do
  columns[#columns + 1] = { name }
end

linkage.create_report = report.define_report { columns = columns, print = linkage.format_report }

return linkage
