-- Turns results into text for the terminal, and into the tables of docs/performance.md.
local report = {}

-- How many passing rows of an API coverage suite the page shows, in addition to the flagged rows.
local MAX_PASSING_ROWS = 5

local function format_number(number)
  return (number >= 100 and "%.0f" or number >= 10 and "%.1f" or "%.2f"):format(number)
end

local function format_duration(seconds)
  for _, unit in ipairs { { 1, " s" }, { 1e-3, " ms" }, { 1e-6, " µs" } } do
    if seconds >= unit[1] then return format_number(seconds / unit[1]) .. unit[2] end
  end
  return format_number(seconds * 1e9) .. " ns"
end

local function format_size(bytes)
  return bytes >= 1e5 and format_number(bytes / 2 ^ 20) .. " MiB" or ("%.0f B"):format(bytes)
end
local function format_ratio(ratio)
  return (
    ratio < 0.1 and ("%." .. math.ceil(1 - math.log(ratio + 1e-9, 10)) .. "f"):format(ratio) or format_number(ratio)
  ) .. "×"
end
report.format_ratio = format_ratio

local function format_percent(spread) return spread and ("%.0f%%"):format(spread * 100) or "" end
local function pad_left(text, width) return (" "):rep(width - utf8.len(text)) .. text end

local METRICS = { seconds = "time", collecting = "time collecting", bytes = "allocated", retained = "memory held" }

---@return string label, string value, string target
local function format_goal(goal)
  local format = goal.baseline and format_ratio or goal.metric == "seconds" and format_duration or format_size
  local label = goal.label or METRICS[goal.metric]
  if goal.baseline then label = ("%s: %s ÷ %s"):format(label, goal.variant, goal.baseline) end
  if not goal.value then return label, "", "" end
  return label, format(goal.value), format(goal.target)
end

local function format_variant_time(variant)
  return variant.seconds and format_duration(variant.seconds) or variant.status
end

--- Formats the metrics other than time that the row's goals use.
local function format_extra_metrics(style, row, variant)
  local extras = {}
  for _, goal in ipairs(style == "access_modes" and { { metric = "bytes" } } or row.goals) do
    local metric = goal.metric
    if metric ~= "seconds" and variant[metric] then
      extras[#extras + 1] = (metric == "collecting" and format_duration or format_size)(variant[metric])
        .. " "
        .. METRICS[metric]
    end
  end
  return table.concat(extras, ", ")
end

local function format_row_times(row)
  local parts = {}
  for index, variant in ipairs(row.variants) do
    parts[index] = variant.name .. ": " .. format_variant_time(variant)
  end
  return table.concat(parts, "; ")
end

--- The goal that is nearest to its limit, or furthest past it.
local function get_worst_goal(row)
  local worst = row.goals[1]
  for _, goal in ipairs(row.goals) do
    if (goal.value or 0) / goal.target > (worst.value or 0) / worst.target then worst = goal end
  end
  return worst
end

local function format_goal_status(goal) return ({ missed = goal.label, met = "ok" })[goal.status] or goal.status end

---@param style "targets"|"access_modes"|"api_coverage"
---@param row table
---@return string
function report.format_row(style, row)
  local lines = {}
  local function add_line(format, ...) lines[#lines + 1] = format:format(...):gsub(" +$", "") end
  if style == "api_coverage" then
    local goal = get_worst_goal(row)
    add_line(
      "%-12s %s  %s  [%s]",
      format_goal_status(goal),
      pad_left(select(2, format_goal(goal)), 7),
      row.name,
      format_row_times(row)
    )
  else
    add_line("\n%s: %s", row.name, row.description)
    for _, variant in ipairs(row.variants) do
      local ratio, spread =
        variant.ratio and format_ratio(variant.ratio) or "",
        variant.spread and "+" .. format_percent(variant.spread) or ""
      add_line(
        "  %-34s%s%s%s  %s",
        variant.name,
        pad_left(format_variant_time(variant), 10),
        pad_left(spread, 7),
        pad_left(ratio, 10),
        format_extra_metrics(style, row, variant)
      )
    end
    for _, goal in ipairs(row.goals) do
      local label, value, target = format_goal(goal)
      add_line("  %-7s %s  %s", goal.status:upper(), label, goal.value and value .. ", target " .. target or "")
    end
  end
  for _, variant in ipairs(row.variants) do
    if variant.failure then add_line("  FAILED  %s: %s", variant.name, variant.failure) end
  end
  return table.concat(lines, "\n")
end

local function create_table_writer(lines, ...)
  local function add_line(...)
    local cells = { ... }
    for index, cell in ipairs(cells) do
      cells[index] = cell:gsub("|", "\\|")
    end
    lines[#lines + 1] = "| " .. table.concat(cells, " | ") .. " |"
  end
  add_line(...)
  lines[#lines + 1] = ("| --- "):rep(select("#", ...)) .. "|"
  return add_line
end

local table_formatters = {}

function table_formatters.targets(lines, rows)
  local add_row =
    create_table_writer(lines, "work", "minimum time of each variant", "goal", "result", "target", "spread", "status")
  for _, row in ipairs(rows) do
    if #row.goals == 0 then add_row(row.description, format_row_times(row), "", "", "", "", "") end
    for index, goal in ipairs(row.goals) do
      local label, value, target = format_goal(goal)
      local description, variants = index == 1 and row.description or "", index == 1 and format_row_times(row) or ""
      add_row(
        description,
        variants,
        label,
        value,
        target,
        format_percent(goal.spread),
        goal.status == "missed" and "**missed**" or goal.status
      )
    end
  end
end

function table_formatters.access_modes(lines, rows)
  for index, row in ipairs(rows) do
    if index > 1 then lines[#lines + 1] = "" end
    local add_row = create_table_writer(lines, row.description, "time", "ratio", "allocated", "spread")
    for _, variant in ipairs(row.variants) do
      local ratio, bytes =
        variant.ratio and format_ratio(variant.ratio) or "", variant.bytes and format_size(variant.bytes) or ""
      add_row(variant.name, format_variant_time(variant), ratio, bytes, format_percent(variant.spread))
    end
  end
end

function table_formatters.api_coverage(lines, rows)
  local sorted = table.move(rows, 1, #rows, 1, {})
  local function get_limit_fraction(row)
    local goal = get_worst_goal(row)
    return (goal.value or math.huge) / goal.target
  end
  table.sort(sorted, function(a, b) return get_limit_fraction(a) > get_limit_fraction(b) end)
  lines[#lines + 1] = ("Of %d rows, those that are flagged and those nearest to their limit:\n"):format(#rows)
  local add_row, passed_count =
    create_table_writer(lines, "call and shape", "minimum time at each size", "growth", "limit", "status"), 0
  for _, row in ipairs(sorted) do
    local goal = get_worst_goal(row)
    passed_count = passed_count + (goal.status == "met" and 1 or 0)
    local _, value, target = format_goal(goal)
    if passed_count <= MAX_PASSING_ROWS then
      add_row("`" .. row.name .. "`", format_row_times(row), value, target, format_goal_status(goal))
    end
  end
end

---@param run table
---@return string
function report.format_environment(run)
  local peers = {}
  for _, program in ipairs(run.programs) do
    peers[#peers + 1] = ("%s (%s)"):format(program.title, program.version or "missing")
  end
  return ("Command: `%s`\n\nHardware: %s.\n\nPrograms: %s."):format(
    run.command,
    run.hardware,
    table.concat(peers, ", ")
  )
end

--- Replaces the text between `<!-- bench NAME -->` and `<!-- end -->`.
---@param page string
---@param name string
---@param block string
---@return string
function report.replace_block(page, name, block)
  local marker = ("<!-- bench %s -->\n"):format(name)
  local _, block_start = page:find(marker, 1, true)
  local block_end = block_start and page:find("<!-- end -->", block_start, true)
  if not block_end then error("the page has no markers for " .. name, 0) end
  return page:sub(1, block_start) .. "\n" .. block .. "\n\n" .. page:sub(block_end)
end

--- Replaces the blocks for the environment and for each suite.
---@param page string
---@param run table
---@return string
function report.update_page(page, run)
  local blocks = { setting = report.format_environment(run) }
  for _, suite in ipairs(run.suites) do
    local lines = {}
    table_formatters[suite.style](lines, suite.rows)
    blocks[suite.name] = table.concat(lines, "\n")
  end
  for name, block in pairs(blocks) do
    page = report.replace_block(page, name, block)
  end
  return page
end

return report
