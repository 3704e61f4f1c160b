-- The reports on a runtime's loaders, dictionary, heap and accessors, on a class's layout, and on the steps of a call.
local core = require "albedo.core"
local options = require "albedo.options"
local report = require "albedo.report"
local text = require "albedo.text"

local inspect = {}

local DEFAULT_ROW_LIMIT = 200 -- beyond this limit, rows with generated names are grouped
local ROW_LIMIT = { kind = "integer", min = 1, max = math.maxinteger }
local PRINTED_CHAIN_LENGTHS = 12 -- enough for a resizable table; a fixed-size one may have many more
local MAX_INDENT = 20 -- levels of the loader tree; deeper names would not fit on the screen

local format_count, format_quantity = text.format_count, text.format_quantity

---Calls `core.inspect[name]`, and sums the columns in `total_names`.
---@param name string
---@param vm albedo.Runtime
---@param report_options? { limit: integer? }
---@param total_names table<string, string> the name of each total, by its column
---@return table rows
local function collect_rows(name, vm, report_options, total_names)
  report_options =
    options.check_value("a report's options", report_options == nil and {} or report_options, { kind = "table" })
  options.check_names("report option", report_options, { "limit" })
  local rows = core.inspect[name](
    vm,
    options.check_value("a report's limit", report_options.limit or DEFAULT_ROW_LIMIT, ROW_LIMIT)
  )
  for column, total in pairs(total_names) do
    rows[total] = 0
    for _, row in ipairs(rows) do
      rows[total] = rows[total] + row[column]
    end
  end
  return rows
end

---@param value integer
---@return integer?
local function omit_zero(value) return value ~= 0 and value or nil end

local create_loaders_report = report.define_report {
  columns = {
    {
      "name",
      title = "loader",
      show = function(name, row) return ("  "):rep(math.min(row.depth, MAX_INDENT)) .. name end,
    },
    { "parent", hidden = true },
    { "depth", hidden = true },
    { "count" },
    { "closed", show = omit_zero },
    { "classes" },
    { "entries" },
    { "bytes" },
  },
  summary = function(rows)
    local classes = format_quantity(rows.classes, "class", "classes")
    return ("%s, %s, %s of metadata"):format(
      format_quantity(rows.loaders, "loader"),
      classes,
      format_quantity(rows.bytes, "byte")
    )
  end,
}

---@param vm albedo.Runtime
---@param report_options? table
---@return albedo.Report
function inspect.loaders(vm, report_options)
  local rows = collect_rows("loaders", vm, report_options, { count = "loaders", classes = "classes", bytes = "bytes" })
  local children = {}
  for _, row in ipairs(rows) do
    local parent_id = row.parent_id or 0
    children[parent_id] = children[parent_id] or {}
    table.insert(children[parent_id], row)
  end
  local row_count = 0
  local function append_children(id, parent) -- recursion is bounded by the delegation depth limit
    for _, row in ipairs(children[id] or {}) do
      local row_id = row.id
      row.id, row.parent_id, row.parent, row.depth = nil, nil, parent and parent.name, parent and parent.depth + 1 or 0
      row_count = row_count + 1
      rows[row_count] = row
      append_children(row_id, row)
    end
  end
  append_children(0)
  return create_loaders_report(rows)
end

local create_dictionary_report = report.define_report {
  columns = { { "class" }, { "loader", title = "defined by" }, { "entries" }, { "defining" }, { "initiating" } },
  summary = function(rows)
    local chains = {}
    for index, chain in ipairs(rows.chains) do
      chains[index] = ("%s with %s"):format(format_count(chain.buckets), format_count(chain.length))
    end
    local distribution = #chains <= PRINTED_CHAIN_LENGTHS and table.concat(chains, ", ")
      or ("chains of %s to %s entries"):format(format_count(rows.chains[1].length), format_count(rows.longest_chain))
    return ("%s: %s defining, %s initiating\n%s: %s"):format(
      format_quantity(rows.entries, "entry", "entries"),
      format_count(rows.defining),
      format_count(rows.initiating),
      format_quantity(rows.buckets, "bucket"),
      distribution
    )
  end,
}

---@param vm albedo.Runtime
---@param report_options? table
---@return albedo.Report
function inspect.dictionary(vm, report_options)
  local rows = collect_rows(
    "dictionary",
    vm,
    report_options,
    { entries = "entries", defining = "defining", initiating = "initiating" }
  )
  rows.longest_chain = rows.chains[#rows.chains].length
  return create_dictionary_report(rows)
end

local create_histogram_report = report.define_report {
  columns = { { "class" }, { "loader" }, { "count" }, { "bytes" } },
  summary = function(rows)
    return ("%s in %s, uncollected garbage included"):format(
      format_quantity(rows.count, "object"),
      format_quantity(rows.bytes, "byte")
    )
  end,
}

---@param vm albedo.Runtime
---@param report_options? table
---@return albedo.Report
function inspect.histogram(vm, report_options)
  return create_histogram_report(collect_rows("histogram", vm, report_options, { count = "count", bytes = "bytes" }))
end

local create_accessors_report = report.define_report {
  columns = {
    { "id", title = "target" },
    { "loader" },
    { "tier" },
    { "count", show = function(value) return value ~= 1 and value or nil end },
    { "calls", title = "generic calls" },
    { "code_bytes", show = omit_zero },
    { "reason" },
  },
  summary = function(rows)
    local code = format_quantity(rows.code_bytes, "byte")
    return ("%s generic, %s generated, %s of code"):format(
      format_count(rows.generic),
      format_count(rows.generated),
      code
    )
  end,
}

---@param vm albedo.Runtime
---@param report_options? table
---@return albedo.Report
function inspect.accessors(vm, report_options)
  local rows = collect_rows(
    "accessors",
    vm,
    report_options,
    { count = "generic", generated = "generated", code_bytes = "code_bytes" }
  )
  rows.generic = rows.generic - rows.generated
  for _, row in ipairs(rows) do
    row.tier = row.generated == 0 and "generic" or row.generated == row.count and "generated" or "both"
    row.generated = nil
  end
  return create_accessors_report(rows)
end

local create_layout_report = report.define_report {
  columns = {
    { "offset" },
    { "size" },
    { "kind", hidden = true },
    { "type" },
    { "name", show = function(name, row) return name or ("(%s)"):format(row.kind) end },
    { "class", title = "declared in" },
  },
  summary = function(rows)
    return ("%s: %s, %s of them padding"):format(
      report.format_cell(rows.class),
      format_quantity(rows.size, "byte"),
      format_count(rows.padding)
    )
  end,
}

---@param class albedo.Class
---@return albedo.Report
function inspect.layout(class)
  local parts = core.inspect.layout(class)
  local order = {} -- the members of a union, and adjacent bit fields, share an offset
  for index, part in ipairs(parts) do
    order[part] = index
  end
  table.sort(parts, function(a, b) return a.offset < b.offset or a.offset == b.offset and order[a] < order[b] end)
  local rows, end_offset = { class = parts.class, size = parts.size, padding = 0 }, 0
  for index = 1, #parts + 1 do
    local part = parts[index]
    local gap = (part and part.offset or parts.size) - end_offset
    if gap > 0 then
      rows[#rows + 1], rows.padding = { kind = "padding", offset = end_offset, size = gap }, rows.padding + gap
    end
    rows[#rows + 1], end_offset = part, part and math.max(end_offset, part.offset + part.size)
  end
  return create_layout_report(rows)
end

local create_explain_report = report.define_report {
  columns = { { "step" }, { "detail", width = 400 } },
  summary = function(rows) return #rows == 0 and "no loads, lookups or calls" or format_quantity(#rows, "step") end,
}

---@param steps table
---@param ... any
---@return albedo.Report, any ...
local function wrap_explain_results(steps, ...) return create_explain_report(steps), ... end

---@param vm albedo.Runtime
---@param fn function
---@param ... any its arguments
---@return albedo.Report, any ... the report, then the function's results
function inspect.explain(vm, fn, ...)
  return wrap_explain_results(
    core.explain(vm, options.check_value("what explain runs", fn, { kind = "function" }), ...)
  )
end

return inspect
