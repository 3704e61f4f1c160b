-- The report of albedo.diagnose_gc: a row for each piece of evidence, then the finding and the advice.
local report = require "albedo.report"
local text = require "albedo.text"

local evidence = {}

---@class albedo.Analysis
---@field events table[] of the run that was analysed
---@field run_count integer
---@field triggers albedo.MetaspaceTriggers
---@field measurements? albedo.Measurements
---@field is_by_age? boolean whether the measurements follow the cycles between full collections, not time
---@field reset? { before: number, after: number, count: integer }
---@field finding string
---@field summary string

---@param value? number
---@param row table
---@return string
local function format_value(value, row)
  if not value then return "" end
  if row.unit == "seconds" then return text.format_number(value < 0.1 and "%.3f ms" or "%.0f ms", value * 1e3) end
  return value < 1 << 20 and text.format_number("%.0f KiB", value / 1024)
    or text.format_number("%.1f MiB", value / 2 ^ 20)
end

---@param format string
---@return fun(value: number?): string
local function create_formatter(format)
  return function(value) return value and text.format_number(format, value) or "" end
end

local create_table = report.define_report {
  columns = {
    { "measure", title = "evidence" },
    { "count" },
    { "early", show = format_value },
    { "late", show = format_value },
    { "ratio", show = create_formatter "%.2f" },
    { "tau", title = "trend", show = create_formatter "%+.2f" },
  },
}

---@param diagnosis table
---@return string
local function format_diagnosis(diagnosis)
  local paragraphs = { text.wrap_words(("Finding: %s. %s"):format(diagnosis.finding, diagnosis.summary)) }
  if diagnosis[1] then table.insert(paragraphs, tostring(create_table(table.move(diagnosis, 1, #diagnosis, 1, {})))) end
  table.insert(
    paragraphs,
    ("To confirm: %s\n%s"):format(diagnosis.command, text.wrap_words(diagnosis.confirmation, "  ", "  "))
  )
  local cures = { "Cures:" }
  for index, cure in ipairs(diagnosis.cures) do
    cures[index + 1] = text.wrap_words(cure, "  - ", "    ")
  end
  if cures[2] then table.insert(paragraphs, table.concat(cures, "\n")) end
  return table.concat(paragraphs, "\n\n")
end

local create_report = report.define_report {
  columns = { { "measure" }, { "count" }, { "unit" }, { "early" }, { "late" }, { "ratio" }, { "tau" } },
  print = format_diagnosis,
}

---@param measure string
---@param unit "seconds"|"bytes"
---@param count integer
---@param early? number
---@param late? number
---@return table row
local function create_row(measure, unit, count, early, late)
  local ratio = early and late and early > 0 and late / early or nil
  return { measure = measure, unit = unit, count = count, early = early, late = late, ratio = ratio }
end

---@param rows table[]
---@param measurements albedo.Measurements
local function add_trend_rows(rows, measurements)
  for _, entry in ipairs {
    { "pause", "young pause", "seconds" },
    { "root", ("scanning %s roots"):format(measurements.root_group), "seconds" },
    { "copied", "copied in a pause", "bytes" },
    { "occupancy", "heap in use after a pause", "bytes" },
    { "retained", "added to it by a pause", "bytes" },
    { "allocated", "allocated between pauses", "bytes" },
  } do
    local trend = measurements[entry[1]]
    if trend then
      rows[#rows + 1] = create_row(entry[2], entry[3], measurements.sample_count, trend.early, trend.late)
      rows[#rows].tau = trend.tau
    end
  end
end

---@param analysis albedo.Analysis
---@return string
local function format_summary(analysis)
  local sentences = { analysis.summary }
  if analysis.is_by_age then
    table.insert(sentences, "Each full collection or remark resets it, so early and late count from the last of those.")
  end
  if analysis.finding == "root_growth" and not analysis.is_by_age then
    local reset = analysis.reset
    local sentence = not reset and "No full collection shows whether it would be reset."
      or reset and reset.after < 0.8 * reset.before and "A full collection or remark shortens it."
      or "A full collection or remark does not reset it, so the roots are live: look for a leak."
    table.insert(sentences, sentence)
  end
  if analysis.run_count > 1 then
    table.insert(sentences, ("The log holds %d runs, and this is of the longest."):format(analysis.run_count))
  end
  return table.concat(sentences, " ")
end

---@param analysis albedo.Analysis
---@param advice albedo.Advice
---@return table report
function evidence.create_report(analysis, advice)
  local rows, triggers, reset = {}, analysis.triggers, analysis.reset
  if triggers[1] then
    rows[1] = create_row(
      "collections for class metadata",
      "bytes",
      #triggers,
      triggers[1].metadata_before,
      triggers[#triggers].metadata_before
    )
  end
  if analysis.measurements then add_trend_rows(rows, analysis.measurements) end
  if reset then
    rows[#rows + 1] =
      create_row("young pause around a full GC or remark", "seconds", reset.count, reset.before, reset.after)
  end
  rows.finding, rows.summary = analysis.finding, format_summary(analysis)
  rows.command, rows.confirmation = advice.command, advice.confirmation
  rows.cures = table.move(advice.cures, 1, #advice.cures, 1, {})
  return create_report(rows)
end

return evidence
