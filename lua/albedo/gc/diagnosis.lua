-- albedo.diagnose_gc: does the young pause grow, and if so, with what is copied or without it? docs/gc-logs.md explains
-- each rule.
local advice_by_finding = require "albedo.gc.advice"
local events = require "albedo.gc.events"
local evidence = require "albedo.gc.evidence"
local metaspace = require "albedo.gc.metaspace"
local options = require "albedo.options"
local text = require "albedo.text"
local trends = require "albedo.gc.trends"

local diagnosis = {}

local KIB, MIB = 1 << 10, 1 << 20

local MIN_SAMPLE_COUNT, MIN_TIMED_ROOT_COUNT = 8, 4
local MIN_Z_SCORE = 2.33 -- a one-sided significance level of 1%
local MIN_RATIO, MAX_STEADY_RATIO = 1.25, 1.6
local MIN_GROWTH_SECONDS, MIN_DOUBTFUL_GROWTH_SECONDS = 50e-6, 500e-6
local MIN_SETTLED_GROWTH = 0.1
local MAX_COPY_SECONDS_PER_BYTE = 25e-9 -- several cache misses for each smallest object
local USUAL_COPY_SECONDS_PER_BYTE = 3e-9
local MIN_CYCLIC_TAU = 0.6 -- higher than significance needs, since the order by age is a second chance to find a trend
local MIN_CPU_SECONDS = 0.3 -- in a window, since CPU times are logged in ticks of 10 ms
local MIN_STEADY_TAU, MIN_NOISY_TAU, MAX_PAUSE_SPREAD = 0.8, 0.5, 2
local MAX_FULL_SHARE = 0.25 -- of all collections

local REQUESTED_CAUSE_PATTERNS = { "^System", "^Explicit", "Initiated GC", "^Diagnostic", "^WhiteBox", "^Stress" }

---@param trend? albedo.Trend
---@return boolean
local function is_rising(trend) return trend ~= nil and trend.z_score >= MIN_Z_SCORE and trend.ratio >= MIN_RATIO end

---@param pause albedo.Trend
---@return boolean
local function is_pause_rising(pause) return is_rising(pause) and pause.growth >= MIN_GROWTH_SECONDS end

---A root group's timer is less noisy than the pause, and stands for it where it takes most of it.
---@param measurements albedo.Measurements
---@return albedo.Trend
local function get_clearest_trend(measurements)
  local root, pause = measurements.root, measurements.pause
  return root and root.tau > pause.tau and root.late >= pause.late / 2 and root or pause
end

---Whether the growth of `work` could account for half of that of the pause. A pause is a fixed cost plus a cost for
---each unit of work, so it grows by at most the work's ratio.
---@param work albedo.Trend
---@param pause albedo.Trend
---@return boolean
local function could_explain(work, pause) return work.ratio - 1 >= (pause.ratio - 1) / 2 end

---@param byte_count number
---@param pause albedo.Trend
---@return boolean
local function could_take_as_long(byte_count, pause)
  local max_seconds = byte_count * MAX_COPY_SECONDS_PER_BYTE
  return max_seconds >= pause.growth / 2
end

---@param measurements albedo.Measurements
---@return string? summary
local function explain_by_root_time(measurements)
  local root, pause = measurements.root, measurements.pause
  if not root or root.growth < pause.growth / 2 then return nil end
  local share = math.floor(100 * root.growth / math.max(pause.growth, root.growth))
  return ("The young pause grows, and scanning the %s roots takes %d%% of that growth."):format(
    measurements.root_group,
    share
  )
end

---@param measurements albedo.Measurements
---@param trend albedo.Trend
---@return boolean
local function follows_resizing(measurements, trend)
  local allocated = measurements.allocated
  return allocated ~= nil and allocated.ratio >= MIN_RATIO and trend.ratio < MIN_RATIO * allocated.ratio
end

---@param measurements albedo.Measurements
---@return boolean
local function has_cpu_times(measurements)
  return measurements.cpu ~= nil and measurements.pause.late * measurements.pause.window_size >= MIN_CPU_SECONDS
end

---Dead loaders and interned strings take heap space too, so root growth usually shows in the occupancy.
---@param measurements albedo.Measurements
---@return boolean
local function is_accumulating(measurements)
  local occupancy = measurements.occupancy
  return occupancy ~= nil and occupancy.tau >= MIN_STEADY_TAU and occupancy.growth >= MIB
end

---Reasons for a longer pause that are neither survivors nor roots.
---@param measurements albedo.Measurements
---@return string? summary
local function find_confounder(measurements)
  local pause = measurements.pause
  if has_cpu_times(measurements) and measurements.cpu.ratio < MIN_RATIO then
    return "The young pause grows, but its CPU time does not: the JVM waits for processors, paging or I/O."
  elseif follows_resizing(measurements, pause) then
    return "The young pause grows, but so does the young generation. Fix its size with -Xmn to tell them apart."
  elseif math.min(pause.middle - pause.early, pause.late - pause.middle) < pause.growth / 20 then
    return "The young pause rises in one step, not steadily, as it does when the load on the machine changes."
  elseif pause.tau < MIN_NOISY_TAU and pause.spread >= MAX_PAUSE_SPREAD and not is_accumulating(measurements) then
    return "The young pause rises irregularly, and nothing accumulates in the heap: check the load on the machine."
  end
  return nil
end

---@param measurements albedo.Measurements
---@param settled albedo.Measurements
---@return boolean
local function grows_with_copying(measurements, settled)
  local pause, work =
    measurements.pause, measurements.copied or is_rising(measurements.retained) and measurements.retained
  if not (work and is_pause_rising(pause)) then return false end
  if follows_resizing(measurements, work) or explain_by_root_time(measurements) then return false end
  -- Copying must go on growing after the ageing, at least a little.
  local settled_work = settled.copied or settled.retained or work
  return (could_explain(work, pause) or is_rising(settled_work) and could_explain(settled_work, settled.pause))
    and could_take_as_long(work.growth, pause)
    and settled_work.ratio - 1 >= math.max(MIN_SETTLED_GROWTH, (settled.pause.ratio - 1) / 5)
end

---@param ordering albedo.Ordering
---@return albedo.Measurements? measurements in which growing survivors explain a growing pause
local function find_survivor_growth(ordering)
  local whole, settled = ordering.whole, ordering.settled
  return grows_with_copying(whole, settled) and whole or grows_with_copying(settled, settled) and settled or nil
end

---Whether the survivors might grow enough to explain the pause, and the log would not show it.
---@param measurements albedo.Measurements
---@return boolean
local function could_hide_survivors(measurements)
  local pause, copied, region_bytes = measurements.pause, measurements.copied, measurements.region_bytes
  if copied then -- G1 rounds the survivors up to regions
    return region_bytes ~= nil
      and copied.early <= 2 * region_bytes
      and pause.growth < region_bytes * USUAL_COPY_SECONDS_PER_BYTE
  end
  -- A growing occupancy is steady promotion or growing survivors, but a survivor space is much smaller than eden.
  local occupancy, allocated = measurements.occupancy, measurements.allocated
  if not (occupancy and allocated) then return true end
  local max_growth = occupancy.growth + MIB -- sizes may be rounded
  return occupancy.growth < allocated.late / 2 and could_take_as_long(max_growth, pause)
end

---@param ordering albedo.Ordering
---@return string? finding nil if the pause does not grow
---@return string? summary
local function attribute_growth(ordering)
  local settled = ordering.settled
  if find_survivor_growth(ordering) then
    return "survivor_growth",
      "The young pause grows with what is copied: more and more objects survive each collection."
  elseif not is_pause_rising(get_clearest_trend(settled)) then
    return nil
  end
  local root_summary = explain_by_root_time(settled)
  if root_summary then return "root_growth", root_summary end
  local confounder = find_confounder(settled)
    or could_hide_survivors(settled)
      and "The young pause grows, but the log's sizes are too few or too coarse to tell whether copying does."
  if confounder then
    return settled.pause.growth >= MIN_DOUBTFUL_GROWTH_SECONDS and "inconclusive" or nil, confounder
  end
  return "root_growth",
    "The young pause grows and what is copied does not keep up, so the time goes to scanning roots, such as class "
      .. "loaders, the SystemDictionary or the string table."
end

---@param list table[]
---@return boolean
local function is_heap_exhausted(list)
  local forced_count, collection_count = 0, 0
  for _, event in ipairs(list) do
    local is_forced = event.kind == "full"
    for _, pattern in ipairs(is_forced and REQUESTED_CAUSE_PATTERNS or {}) do
      is_forced = is_forced and not (event.cause or ""):find(pattern)
    end
    forced_count, collection_count =
      forced_count + (is_forced and 1 or 0), collection_count + (event.kind == "other" and 0 or 1)
  end
  return forced_count >= 3 and forced_count > MAX_FULL_SHARE * collection_count
end

---Too few pauses show no trend, but a root group's own timer needs no statistics.
---@param sample_count integer
---@param measurements? albedo.Measurements
---@return string finding
---@return string summary
local function judge_short_log(sample_count, measurements)
  local root = measurements and sample_count >= MIN_TIMED_ROOT_COUNT and measurements.root
  if measurements and root and root.tau == 1 and measurements.pause.ratio >= MAX_STEADY_RATIO then
    local summary = measurements.pause.growth >= MIN_GROWTH_SECONDS and explain_by_root_time(measurements)
    if summary then return "root_growth", summary end
  end
  local count = text.format_quantity(sample_count, "comparable young collection")
  return "inconclusive",
    ("There %s %s, and a trend needs %d."):format(sample_count == 1 and "is" or "are", count, MIN_SAMPLE_COUNT)
end

---@param ordering albedo.Ordering
---@return boolean
local function is_copying_rising(ordering)
  local whole, settled = ordering.whole.copied, ordering.settled.copied
  if not (whole and settled) or follows_resizing(ordering.settled, settled) then return false end
  if is_rising(settled) and settled.tau >= MIN_STEADY_TAU and settled.growth >= 256 * KIB then return true end
  return is_rising(whole)
    and whole.ratio >= MAX_STEADY_RATIO
    and whole.growth >= MIB
    and settled.ratio - 1 >= MIN_SETTLED_GROWTH
end

---@param list table[]
---@return boolean
local function has_heap_shrunk(list)
  local peak_bytes = 0
  for _, event in ipairs(list) do
    if event.after and event.after < 0.8 * peak_bytes and peak_bytes - event.after > 2 * MIB then return true end
    if event.kind ~= "other" then peak_bytes = math.max(peak_bytes, event.after or 0) end
  end
  return false
end

---While the heap only grows, a weak or a late trend may be the start of root growth, and noise may hide one.
---@param list table[]
---@param ordering albedo.Ordering
---@return string? summary
local function find_early_root_growth(list, ordering)
  local settled, recent = ordering.settled, ordering.recent or ordering.settled
  if not is_accumulating(settled) or has_heap_shrunk(list) then return nil end
  for _, trend in pairs { settled.pause, recent.pause, settled.root } do
    if trend.z_score >= MIN_Z_SCORE and trend.growth >= MIN_GROWTH_SECONDS then
      return "The heap grows steadily, and the young pause tends to rise, but too little so far to name a cause."
    end
  end
  if settled.pause.spread < MAX_PAUSE_SPREAD or settled.pause.ratio < 1 / MAX_PAUSE_SPREAD then return nil end
  return "The heap grows steadily, and the young pauses vary too much to rule out a slow growth."
end

---@param list table[]
---@param ordering albedo.Ordering
---@return string finding
---@return string summary
local function judge_without_trend(list, ordering)
  local measurements, pause = ordering.settled, ordering.settled.pause
  if is_heap_exhausted(list) then
    return "inconclusive",
      "The young pause does not grow, but full collections are frequent: the heap is too small, or leaks."
  elseif has_cpu_times(measurements) and measurements.cpu.late < pause.late / 2 then
    return "inconclusive", "The young pauses are mostly waiting for processors, paging or I/O, which hides any trend."
  elseif pause.ratio >= MAX_STEADY_RATIO and pause.growth >= MIN_DOUBTFUL_GROWTH_SECONDS then
    return "inconclusive", "The last young pauses are longer than the first, but vary too much to show a trend."
  elseif is_copying_rising(ordering) then
    return "inconclusive", "More and more is copied, but the young pauses do not clearly follow yet."
  end
  local doubt = find_early_root_growth(list, ordering)
  if doubt then return "inconclusive", doubt end
  return "healthy", "The young pause does not grow significantly."
end

---@param samples albedo.Sample[]
---@param by_time albedo.Ordering
---@param reset? { before: number, after: number }
---@return albedo.Ordering? by_age if the pause follows the cycles between full collections more closely than time
local function find_cyclic_growth(samples, by_time, reset)
  local by_age = reset and reset.before >= MIN_RATIO * reset.after and trends.measure_by_age(samples)
  local min_tau = math.max(get_clearest_trend(by_time.settled).tau, MIN_CYCLIC_TAU)
  if not by_age or get_clearest_trend(by_age.settled).tau <= min_tau then return nil end
  local finding = attribute_growth(by_age)
  return (finding == "root_growth" or finding == "survivor_growth" and by_age.is_past_ageing) and by_age or nil
end

---Sets the finding and the summary of `analysis`, and the measurements that they rest on.
---@param analysis albedo.Analysis
---@param samples albedo.Sample[]
---@param by_time? albedo.Ordering
local function judge_pauses(analysis, samples, by_time)
  if #samples < MIN_SAMPLE_COUNT or not by_time then
    analysis.measurements = by_time and by_time.whole
    analysis.finding, analysis.summary = judge_short_log(#samples, analysis.measurements)
    return
  end
  local by_age = find_cyclic_growth(samples, by_time, analysis.reset)
  local ordering = by_age or by_time
  local finding, summary = attribute_growth(ordering)
  if not (finding and summary) then
    finding, summary = judge_without_trend(analysis.events, by_time)
  end
  analysis.finding, analysis.summary, analysis.is_by_age = finding, summary, by_age ~= nil
  analysis.measurements = find_survivor_growth(ordering) or ordering.settled
end

---@param all_events table[]
---@return table report
function diagnosis.diagnose(all_events, ...)
  options.check_argument_count("diagnose_gc", 1, all_events, ...)
  events.check_list("diagnose_gc", all_events)
  local list, run_count = trends.find_longest_run(all_events)
  local samples = trends.list_samples(list)
  local by_time = samples[1] and trends.measure_by_time(samples)
  ---@type albedo.Analysis
  local analysis = {
    events = list,
    run_count = run_count,
    triggers = metaspace.find_triggers(list),
    measurements = by_time and by_time.settled,
    reset = trends.measure_reset(samples),
    finding = "metaspace_churn",
    summary = "Class metadata causes collections again and again: classes are defined and then discarded.",
  }
  if not analysis.triggers.is_churn then judge_pauses(analysis, samples, by_time) end
  return evidence.create_report(analysis, advice_by_finding[analysis.finding])
end

return diagnosis
