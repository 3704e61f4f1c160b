-- albedo --explain-gc-log: a log's summary, chart and diagnosis, and a replay's counts beside its own.
local albedo = require "albedo"
local event_chart = require "albedo.gc.event_chart"
local events = require "albedo.gc.events"
local metaspace = require "albedo.gc.metaspace"
local report = require "albedo.report"
local text = require "albedo.text"

local explain = {}

local create_pause_table = report.define_report {
  columns = {
    { "kind", title = "pause" },
    { "cause" },
    { "count" },
    { "median", show = events.format_milliseconds },
    { "maximum", show = events.format_milliseconds },
    { "total", show = function(seconds) return text.format_number("%.3f s", seconds) end },
  },
}

local create_replay_table = report.define_report { columns = { { "collections" }, { "log" }, { "replay" } } }

---@param log table
---@return string table a row for each kind and cause
local function format_pauses(log)
  local rows, pauses_by_kind = {}, { young = {}, full = {}, other = {} }
  for _, event in ipairs(log) do
    local pauses_by_cause, cause = pauses_by_kind[event.kind], event.cause or event.phase or ""
    pauses_by_cause[cause] = pauses_by_cause[cause] or {}
    table.insert(pauses_by_cause[cause], event.seconds)
  end
  for _, kind in ipairs { "young", "full", "other" } do
    for _, cause in ipairs(text.get_sorted_keys(pauses_by_kind[kind])) do
      local pauses, total = pauses_by_kind[kind][cause], 0
      table.sort(pauses)
      for _, seconds in ipairs(pauses) do
        total = total + seconds
      end
      local median = (pauses[(#pauses + 1) // 2] + pauses[#pauses // 2 + 1]) / 2
      rows[#rows + 1] =
        { kind = kind, cause = cause, count = #pauses, median = median, maximum = pauses[#pauses], total = total }
    end
  end
  return tostring(create_pause_table(rows))
end

---@param bytes any an option's value
---@return string
local function format_mebibytes(bytes) return text.format_number("%.1f", bytes / 2 ^ 20):gsub("%.0$", "") .. "m" end

---@param log table
---@param replayed table
---@return string[] notes what the counts do not predict
local function list_replay_notes(log, replayed)
  local notes = {}
  if replayed.out_of_memory then
    notes[1] = "The replay ran out of memory: this heap or metaspace cannot hold what the log retained."
  end
  if replayed.metaspace_limitation then
    notes[#notes + 1] = ("The effect of the metaspace flags cannot be predicted: %s."):format(
      replayed.metaspace_limitation
    )
  end
  if replayed.requested_count > 0 then
    local count = text.format_quantity(replayed.requested_count, "collection")
    notes[#notes + 1] = ("The replay repeats, and does not predict, the %s that heap space did not cause."):format(
      count
    )
  end
  if log.collector == "G1" or log.collector == "Parallel" then
    notes[#notes + 1] = ("Its spaces have fixed sizes, which %s adapts."):format(log.collector)
  end
  if log.collector == "G1" or log.collector:find "CMS" then
    notes[#notes + 1] = "It has no concurrent collector, so its full collections stand for concurrent cycles too."
  end
  if replayed.scale > 1 then notes[#notes + 1] = ("It ran with all sizes divided by %d."):format(replayed.scale) end
  notes[#notes + 1] = "Pause times are not predicted."
  return notes
end

---@param log table
---@param replay_options table
---@return string
local function format_replay(log, replay_options)
  local replayed = albedo.replay_gc(log, replay_options)
  local logged_counts, replayed_counts, settings =
    events.sum_by_kind(log), events.sum_by_kind(replayed), replayed.options
  local heading = ("Replay with heap %s, young %s, survivor ratio %d, tenuring threshold %d%s:"):format(
    format_mebibytes(settings.heap),
    format_mebibytes(settings.young),
    settings.survivor_ratio,
    settings.tenuring_threshold,
    replayed.predicts_metaspace and ", metaspace " .. format_mebibytes(settings.metaspace) or ""
  )
  local rows = create_replay_table {
    { collections = "young", log = logged_counts.young, replay = replayed_counts.young },
    { collections = "full", log = logged_counts.full, replay = replayed_counts.full },
    replayed.predicts_metaspace and {
      collections = "for metadata",
      log = #metaspace.find_triggers(log),
      replay = #metaspace.find_triggers(replayed),
    } or nil,
  }
  return ("%s\n%s\n%s"):format(heading, rows, text.wrap_words(table.concat(list_replay_notes(log, replayed), " ")))
end

---@param failure any
---@return string
local function get_message(failure) return tostring(type(failure) == "table" and failure.message or failure) end

---@param paragraph string
local function print_paragraph(paragraph) io.stdout:write("\n", paragraph, "\n") end

---The diagnosis does not need gnuplot, so a chart that cannot be drawn fails the command only if it was to be saved.
---@param chart? albedo.Plot
local function print_chart(chart)
  if not chart then return end
  local is_drawn, drawing = pcall(tostring, chart)
  print_paragraph(is_drawn and drawing or "No chart: " .. get_message(drawing))
end

---Raises an error if the log cannot be read, replayed or charted.
---@param path string
---@param replay_options? table
---@param chart_path? string
local function print_explanation(path, replay_options, chart_path)
  local log = albedo.read_gc_log(path == "-" and "/dev/stdin" or path)
  local diagnosis = albedo.diagnose_gc(log)
  local chart = event_chart.chart_diagnosis(log, ("%s: %s"):format(path:match "[^/]*$", diagnosis.finding))
  io.stdout:write(text.escape_unprintable(path), "\n", events.format_totals(log), "\n")
  if log[1] then print_paragraph(format_pauses(log)) end
  print_chart(chart)
  print_paragraph(tostring(diagnosis))
  if replay_options then print_paragraph(format_replay(log, replay_options)) end
  if chart_path then (chart or log:chart()):save(chart_path) end
end

---@param command_line albedo.CommandLine
---@return integer status 1 for a log that cannot be explained, 2 for wrong usage
function explain.run_command(command_line)
  local function report_failure(status, failure)
    io.stdout:flush()
    io.stderr:write("albedo: ", get_message(failure), "\n")
    return status
  end
  local replay_options = (command_line.unmodelled_flags or next(command_line.options)) and command_line.options or nil
  local is_valid, usage_error = pcall(require("albedo.chart").get_image_format, command_line.chart_path or ".png")
  if not is_valid then return report_failure(2, usage_error) end
  local is_explained, failure =
    pcall(print_explanation, command_line.gc_log_path, replay_options, command_line.chart_path)
  return is_explained and 0 or report_failure(1, failure)
end

return explain
