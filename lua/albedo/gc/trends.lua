-- Measures how young pauses, and the work that might explain them, change over a log. albedo.gc.diagnosis judges them.
local events = require "albedo.gc.events"
local statistics = require "albedo.gc.statistics"

local trends = {}

---The root groups whose size a scavenge's time depends on, whatever survives. "external" is G1's sum of them.
local ROOT_GROUPS = { "dictionary", "loaders", "strings", "external" }

-- An object stays in the survivor spaces for at most this many scavenges. Until then, copying grows in any program.
local AGEING_COUNT = 16
local MIN_SETTLED_COUNT = 6
local MAX_SAMPLE_COUNT = 10000 -- more would not change an average
local RESET_WINDOW_SIZE = 5

---@class albedo.Sample one young collection
---@field event table
---@field previous? table the collection before it
---@field age integer the young collections since classes could last be unloaded

---@param event table
---@return boolean
local function can_unload_classes(event) return event.kind == "full" or event.phase == "Remark" end

---Whether the pause does the usual work: it neither collects old regions nor gives up.
---@param event table
---@param following? table
---@return boolean
local function is_comparable(event, following)
  if event.kind ~= "young" or event.phase == "Mixed" or event.promotion_failed then return false end
  return not (following and following.kind == "full" and event.before and event.after == event.before)
end

---A file may hold several runs of a JVM, each with uptimes from zero.
---@param list table[]
---@return table[] run the events of the longest
---@return integer run_count
function trends.find_longest_run(list)
  local best_first, best_last, first, run_count, previous_time = 1, 0, 1, 1, 0
  for index = 1, #list do
    local time = list[index].kind == "young" and list[index].time
    if time and time < previous_time - math.min(1, previous_time / 2) then
      first, run_count = index, run_count + 1
    end
    previous_time = time or previous_time
    if index - first > best_last - best_first then
      best_first, best_last = first, index
    end
  end
  return run_count == 1 and list or table.move(list, best_first, best_last, 1, {}), run_count
end

---@param list table[]
---@return albedo.Sample[]
function trends.list_samples(list)
  local samples, age, previous = {}, 0, nil
  for index = 1, #list do
    local event = list[index]
    age = can_unload_classes(event) and 0 or event.kind == "young" and age + 1 or age
    if is_comparable(event, list[index + 1]) then
      samples[#samples + 1] = { event = event, previous = previous, age = age }
    end
    if event.kind ~= "other" then previous = event end
  end
  return samples
end

---@param samples albedo.Sample[]
---@param get_value fun(event: table, previous: table?): number?
---@param get_average albedo.Average
---@return albedo.Trend? trend nil if the log lacks the value in more than a fifth of the samples
local function measure_value(samples, get_value, get_average)
  local values = {}
  for index = 1, #samples do
    values[#values + 1] = get_value(samples[index].event, samples[index].previous)
  end
  return values[1] and #values >= #samples * 0.8 and statistics.measure_trend(values, get_average) or nil
end

---@class albedo.Measurements
---@field sample_count integer
---@field pause albedo.Trend
---@field copied? albedo.Trend
---@field region_bytes? integer the unit to which the survivors are rounded, if that is a megabyte or more
---@field cpu? albedo.Trend user and system seconds
---@field allocated? albedo.Trend between two collections
---@field occupancy? albedo.Trend of the heap after a collection
---@field retained? albedo.Trend what each collection adds to the occupancy
---@field root? albedo.Trend seconds of the root group that grows most
---@field root_group? string

---A root group's time may include copying, so it counts only if the group itself grows, where the log tells.
---@param samples albedo.Sample[]
---@param measurements albedo.Measurements
local function measure_roots(samples, measurements)
  for _, group in ipairs(ROOT_GROUPS) do
    local function measure_field(field)
      return measure_value(
        samples,
        function(event) return events.get_root_value(event, group, field) end,
        statistics.get_lower_quartile
      )
    end
    local seconds = measure_field "seconds"
    local visited = seconds and measure_field "visited"
    local is_largest = seconds and seconds.growth > (measurements.root and measurements.root.growth or 0)
    if is_largest and (not visited or visited.growth > 0) then
      measurements.root, measurements.root_group = seconds, group
    end
  end
end

---@param samples albedo.Sample[]
---@return integer? bytes
local function infer_region_bytes(samples)
  local bits = 0
  for index = 1, #samples do
    bits = bits | math.floor(samples[index].event.survivor_after or 0)
  end
  return bits & -bits >= 1 << 20 and bits & -bits or nil
end

---The choice within a block varies, so that it does not follow a period of the log.
---@param samples albedo.Sample[]
---@param first integer
---@param last integer
---@return albedo.Sample
local function pick_sample(samples, first, last)
  local hash = first * 2654435761 >> 16
  return samples[first + hash % (last - first + 1)]
end

---Sizes and CPU times are averaged by the mean, since logs round them to regions, megabytes or clock ticks.
---@param all_samples albedo.Sample[] at least one
---@return albedo.Measurements
local function measure_samples(all_samples)
  local samples = statistics.merge_blocks(all_samples, MAX_SAMPLE_COUNT, pick_sample)
  local get_mean, get_median = statistics.get_mean, statistics.get_median
  local measurements = {
    sample_count = #all_samples,
    region_bytes = infer_region_bytes(samples),
    pause = measure_value(samples, function(event) return event.seconds end, statistics.get_lower_quartile),
    copied = measure_value(samples, function(event) return event.copied end, get_mean),
    occupancy = measure_value(samples, function(event) return event.after end, get_mean),
    cpu = measure_value(
      samples,
      function(event) return event.user_seconds and event.user_seconds + (event.system_seconds or 0) end,
      get_mean
    ),
    allocated = measure_value(
      samples,
      function(event, previous) return previous and events.get_allocated_bytes(previous, event) end,
      get_median
    ),
  }
  if not measurements.copied then
    measurements.retained = measure_value(
      samples,
      function(event, previous)
        return previous and previous.after and event.after and math.max(event.after - previous.after, 0)
      end,
      get_mean
    )
  end
  measure_roots(samples, measurements)
  return measurements
end

---The first samples of a series, in which the survivor spaces fill and copying grows whatever the program does.
---@param samples albedo.Sample[]
---@return integer count
local function count_ageing(samples)
  local count, copied = math.min(AGEING_COUNT, #samples // 2), {}
  for index = count + 1, #samples do
    copied[#copied + 1] = samples[index].event.copied
  end
  local settled_bytes = statistics.get_median(copied)
  if not settled_bytes then return math.min(count, #samples // 4) end
  for index = 1, count do
    if (samples[index].event.copied or 0) >= 0.9 * settled_bytes then return index end
  end
  return count
end

---@class albedo.Ordering the measurements of the samples in one order
---@field whole albedo.Measurements
---@field settled albedo.Measurements without the samples of ageing
---@field recent? albedo.Measurements of the second half, in the order of time
---@field is_past_ageing? boolean of cycles: whether they are so long that ageing cannot explain a growth in copying

---@param samples albedo.Sample[] at least one
---@return albedo.Ordering
function trends.measure_by_time(samples)
  local whole = measure_samples(samples)
  if #samples <= MIN_SETTLED_COUNT then return { whole = whole, settled = whole } end
  local first = math.min(count_ageing(samples), #samples - MIN_SETTLED_COUNT) + 1
  local function measure_from(index) return measure_samples(table.move(samples, index, #samples, 1, {})) end
  return { whole = whole, settled = measure_from(first), recent = measure_from(math.max(#samples // 2, first)) }
end

---Overlays the cycles between the collections that unload classes. A pause that each of those resets has no trend in
---time.
---@param samples albedo.Sample[] at least one
---@return albedo.Ordering? ordering nil without two cycles, one of which outlasts the ageing
function trends.measure_by_age(samples)
  local samples_by_age, max_age, longest_end, cycle_count = {}, 0, 0, 1
  for index, sample in ipairs(samples) do
    if index > 1 and sample.age <= samples[index - 1].age then cycle_count = cycle_count + 1 end
    if sample.age > max_age then
      max_age, longest_end = sample.age, index
    end
    samples_by_age[sample.age] = samples_by_age[sample.age] or {}
    table.insert(samples_by_age[sample.age], sample)
  end
  local longest_start = longest_end
  while longest_start > 1 and samples[longest_start - 1].age < samples[longest_start].age do
    longest_start = longest_start - 1
  end
  local ageing_count = count_ageing(table.move(samples, longest_start, longest_end, 1, {}))
  if cycle_count < 2 or max_age - ageing_count < MIN_SETTLED_COUNT then return nil end
  local ordered = {}
  for age = ageing_count + 1, max_age do
    local peers = samples_by_age[age] or {}
    table.move(peers, 1, #peers, #ordered + 1, ordered)
  end
  local settled = measure_samples(ordered)
  return { whole = settled, settled = settled, is_past_ageing = max_age >= 2 * AGEING_COUNT }
end

---Compares the young pauses just before and just after the collections that unload classes.
---@param samples albedo.Sample[]
---@return { before: number, after: number, count: integer }? reset medians; nil if there is no such collection
function trends.measure_reset(samples)
  local pauses_before, pauses_after, count = {}, {}, 0
  for index = RESET_WINDOW_SIZE + 1, #samples do
    local age_before = samples[index - 1].age
    if samples[index].age <= age_before and age_before >= RESET_WINDOW_SIZE then
      count = count + 1
      for offset = 1, RESET_WINDOW_SIZE do
        pauses_before[#pauses_before + 1] = samples[index - offset].event.seconds
        pauses_after[#pauses_after + 1] = samples[index + offset - 1] and samples[index + offset - 1].event.seconds
      end
    end
  end
  return count > 0
      and { before = statistics.get_median(pauses_before), after = statistics.get_median(pauses_after), count = count }
    or nil
end

return trends
