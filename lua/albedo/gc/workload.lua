-- Infers from a log the heap that it was written on, and how the application allocated and retained memory.
local events = require "albedo.gc.events"
local metaspace = require "albedo.gc.metaspace"
local statistics = require "albedo.gc.statistics"

local workload = {}

local MAX_AGE = 15 -- the most scavenges before HotSpot promotes a survivor
local DEFAULT_SURVIVOR_RATIO = 8

---Causes that a lack of heap space gives. A replay must find these collections by itself.
local HEAP_CAUSES = {
  ["Allocation Failure"] = true,
  ["Ergonomics"] = true,
  ["Promotion Failure"] = true,
  ["GCLocker Initiated GC"] = true,
  ["G1 Evacuation Pause"] = true,
  ["G1 Compaction Pause"] = true,
  ["G1 Humongous Allocation"] = true,
  ["G1 Preventive Collection"] = true,
  ["Last ditch collection"] = true,
}

---@param event table
---@return boolean
local function is_caused_by_heap(event) return event.cause == nil or HEAP_CAUSES[event.cause] == true end

---@class albedo.Interval what the application did before one collection, in bytes
---@field event table the collection
---@field allocated number
---@field transient number of those, what survives the collection and dies without being promoted
---@field tenured number of those, what is promoted now or later
---@field live_limit number the most tenured data that can be live, by the next collection of the old generation
---@field is_requested boolean whether something other than heap space caused the collection
---@field is_metadata_trigger boolean whether metadata caused it, except for Parallel's preceding scavenge

---@param list table[]
---@return albedo.Interval[]
local function list_intervals(list)
  local intervals, previous, is_trigger = {}, nil, {}
  for _, event in ipairs(metaspace.find_triggers(list)) do
    is_trigger[event] = true
  end
  for index = 1, #list do
    local event = list[index]
    if event.kind ~= "other" and event.before and event.after then
      local is_same_run = previous and not (event.time and previous.time and event.time < previous.time / 2)
      local allocated = previous and is_same_run and events.get_allocated_bytes(previous, event)
        or event.eden_before
        or event.young_before
        or event.before - event.after
      intervals[#intervals + 1] = {
        event = event,
        allocated = math.max(allocated, 0),
        is_requested = not is_caused_by_heap(event),
        is_metadata_trigger = is_trigger[event] == true,
      }
      previous = event
    end
  end
  return intervals
end

---Without the generations' sizes, all growth of the occupancy counts as promotion.
---@param intervals albedo.Interval[]
---@param index integer
---@return number
local function get_promoted_bytes(intervals, index)
  local event, previous = intervals[index].event, intervals[index - 1]
  if event.kind == "young" and event.promoted and not event.promotion_failed then return event.promoted end
  if not previous then return 0 end
  -- A collection of the old generation hides what was promoted, so the previous rate continues.
  if event.kind == "full" or event.phase == "Mixed" or event.promotion_failed or event.after >= event.before then
    return previous.allocated > 0 and previous.tenured * intervals[index].allocated / previous.allocated or 0
  end
  return math.max(event.after - previous.event.after, 0)
end

---Survivors are tenured data as far as the next collections promote as much. The rest is transient.
---@param intervals albedo.Interval[]
local function divide_survivors(intervals)
  local promoted_sums, previous_backlog, previous_transient = { [0] = 0 }, 0, 0
  for index, interval in ipairs(intervals) do
    interval.tenured = math.min(get_promoted_bytes(intervals, index), interval.event.before)
    promoted_sums[index] = promoted_sums[index - 1] + interval.tenured
  end
  for index, interval in ipairs(intervals) do
    local event, backlog = interval.event, previous_backlog
    interval.transient = previous_transient
    if event.kind == "young" and event.copied and event.young_after then
      local last = math.min(index + MAX_AGE, #intervals)
      backlog = math.min(event.young_after, promoted_sums[last] - promoted_sums[math.max(last - MAX_AGE, 0)])
      interval.transient = event.young_after - backlog
    end
    interval.tenured = math.min(math.max(interval.tenured + backlog - previous_backlog, 0), interval.allocated)
    previous_backlog, previous_transient = backlog, interval.transient
  end
end

---@param event table
---@param previous? table
---@return boolean
local function has_collected_old(event, previous)
  if event.kind == "full" or event.phase == "Mixed" then return true end
  if not previous then return false end
  if event.old_before and previous.old_after then return event.old_before < 0.8 * previous.old_after end
  return event.after < 0.8 * previous.after and previous.after - event.after > (event.before - event.after) / 4
end

---Until the old generation is first collected nothing shows that promoted data dies, so without that all of it lives.
---@param intervals albedo.Interval[]
local function set_live_limits(intervals)
  local limit, first_index = math.huge, 1
  for index, interval in ipairs(intervals) do
    local event, following = interval.event, intervals[index + 1]
    local is_last_of_cycle = not (following and following.event.phase == "Mixed")
    if is_last_of_cycle and has_collected_old(event, intervals[index - 1] and intervals[index - 1].event) then
      limit = event.after
      for earlier_index = first_index, index do
        intervals[earlier_index].live_limit = limit
      end
      first_index = index + 1
    end
    interval.live_limit = limit
  end
end

---@param list table[]
---@return albedo.Interval[] intervals empty if no collection has sizes
function workload.infer_intervals(list)
  local intervals = list_intervals(list)
  divide_survivors(intervals)
  set_live_limits(intervals)
  return intervals
end

---@class albedo.LoggedHeap sizes in bytes
---@field heap number
---@field young number
---@field eden number on average: a fixed eden of this size fills as often as one that is resized
---@field transient number the transient survivors, on average
---@field max_live number the most tenured data that was live; infinite if no collection of the old generation shows it
---@field is_adaptive boolean whether the collector fits the survivor spaces to what survives

---@param intervals albedo.Interval[]
---@return albedo.Interval[] intervals those that end with a full eden, and start with an empty one
local function list_full_edens(intervals)
  local result = {}
  for index, interval in ipairs(intervals) do
    local is_full = interval.event.kind == "young" and not interval.is_requested and interval.allocated > 0
    if is_full and (index > 1 or #intervals == 1) then result[#result + 1] = interval end
  end
  return result
end

---@param intervals albedo.Interval[]
---@param get_value fun(interval: albedo.Interval): number?
---@return number? mean
local function get_mean(intervals, get_value)
  local values = {}
  for _, interval in ipairs(intervals) do
    values[#values + 1] = get_value(interval)
  end
  return values[1] and statistics.get_mean(values, 1, #values)
end

---A log's capacities leave out the empty survivor space, which G1 does not have.
---@param interval albedo.Interval
---@param collector? string
---@return number? bytes
local function get_empty_survivor_bytes(interval, collector)
  local event = interval.event
  if collector == "G1" then return 0 end
  return event.young_capacity and math.max(event.young_capacity - (event.eden_capacity or interval.allocated), 0)
end

---@param intervals albedo.Interval[] at least one
---@param collector? string
---@return albedo.LoggedHeap
function workload.infer_heap(intervals, collector)
  local capacity, max_after, max_live = 0, 0, 0
  for _, interval in ipairs(intervals) do
    local event = interval.event
    capacity =
      math.max(capacity, event.capacity or (event.young_capacity or 0) + (event.old_capacity or 0), event.before)
    max_after, max_live = math.max(max_after, event.after), math.max(max_live, interval.live_limit)
  end
  local first, full_edens = intervals[1], list_full_edens(intervals)
  local is_adaptive = collector == "G1" or collector == "Parallel"
  local eden = get_mean(full_edens, function(interval) return interval.allocated end)
    or first.event.eden_capacity
    or (first.event.young_capacity or capacity / 3) * DEFAULT_SURVIVOR_RATIO / (DEFAULT_SURVIVOR_RATIO + 1)
  local young = get_mean(full_edens, function(interval)
    local young_capacity = interval.event.young_capacity
    return young_capacity and young_capacity + get_empty_survivor_bytes(interval, collector)
  end) or eden + 2 * math.min(eden / DEFAULT_SURVIVOR_RATIO, is_adaptive and max_after or math.huge)
  -- Parallel's two survivor spaces differ in size, but start out equal.
  if
    collector == "Parallel"
    and first.event.kind == "young"
    and first.event.young_capacity
    and not first.is_requested
  then
    young = math.max(young, 2 * first.event.young_capacity - first.allocated)
  end
  return {
    heap = capacity + (collector == "G1" and 0 or math.max(young - eden, 0) / 2),
    young = math.max(young, eden),
    eden = eden,
    transient = get_mean(full_edens, function(interval) return interval.transient end) or 0,
    max_live = max_live,
    is_adaptive = is_adaptive,
  }
end

return workload
