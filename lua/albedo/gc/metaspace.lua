-- Finds the collections that class metadata caused, and tells churn from the growth of a program that is starting.
local metaspace = {}

local CAUSES = {
  ["Metadata GC Threshold"] = true,
  ["Metadata GC Clear Soft References"] = true,
  ["Permanent Generation Full"] = true,
}

local MIN_TRIGGER_COUNT = 3
-- Live metadata raises the threshold by two thirds each time, so a start from the default 21 MB has fewer than this.
local MAX_STARTUP_TRIGGER_COUNT = 7
local MIN_THRESHOLD_GROWTH, MAX_INTERVAL_GROWTH = 1.4, 8
-- CMS starts a cycle for its old generation's sake at half of the capacity or more.
local MAX_IDLE_OLD_SHARE = 0.3

---@param event table
---@return boolean
function metaspace.is_metadata_cause(event) return CAUSES[event.cause] == true end

---@param event table
---@return boolean
local function has_unloaded(event)
  return event.metadata_before and event.metadata_bytes and event.metadata_bytes < 0.9 * event.metadata_before or false
end

---CMS and JDK 7 name no cause, so it is inferred from an old generation that is far from full.
---@param event table
---@param previous? table
---@return boolean
local function is_unnamed_trigger(event, previous)
  local is_candidate = event.phase == "Initial Mark" and not (previous and previous.cause == "System.gc()")
    or event.kind == "full" and not event.cause and has_unloaded(event)
  local used, capacity = event.old_before or event.before, event.old_capacity or event.capacity
  return is_candidate and used and capacity and used < MAX_IDLE_OLD_SHARE * capacity or false
end

---Parallel scavenges before its full collection, under the same cause.
---@param first? table
---@param second? table
---@return boolean
local function is_parallel_pair(first, second)
  return first ~= nil
    and second ~= nil
    and first.kind == "young"
    and second.kind == "full"
    and first.cause == second.cause
end

---@param list table[]
---@param index integer
---@return boolean
local function is_trigger(list, index)
  local event = list[index]
  if not CAUSES[event.cause] then return is_unnamed_trigger(event, list[index - 1]) end
  return not is_parallel_pair(event, list[index + 1])
end

---While a program starts, the triggers come early, and ever further apart.
---@param list table[]
---@param indices integer[] of at least three triggers
---@return boolean
local function is_sustained(list, indices)
  if #indices > MAX_STARTUP_TRIGGER_COUNT then return true end
  local first, second, third = table.unpack(indices, #indices - 2)
  if third <= #list / 2 then return false end
  if list[first].time and list[second].time and list[third].time then
    first, second, third = list[first].time, list[second].time, list[third].time
  end
  return third - second <= MAX_INTERVAL_GROWTH * (second - first)
end

---@class albedo.MetaspaceTriggers
---@field [integer] table the events
---@field is_churn boolean

---@param list table[]
---@return albedo.MetaspaceTriggers
function metaspace.find_triggers(list)
  local triggers, indices, peak_bytes, recurring_count = {}, {}, 0, 0
  for index = 1, #list do
    if is_trigger(list, index) then
      local event = list[index]
      local bytes = event.metadata_before
      -- Metadata that only grows is live. A threshold that is reached again was relieved by unloading.
      -- Unlike Serial in JDK 8, Parallel logs the size after unloading, so its growth needs no such inference.
      local is_reached_again = bytes and bytes < MIN_THRESHOLD_GROWTH * peak_bytes
      local has_grown = bytes and bytes > 1.1 * peak_bytes and is_parallel_pair(list[index - 1], event)
      local is_recurring = not bytes or has_unloaded(event) or is_reached_again and not has_grown
      triggers[#triggers + 1], indices[#indices + 1], peak_bytes = event, index, math.max(peak_bytes, bytes or 0)
      recurring_count = recurring_count + (is_recurring and 1 or 0)
    end
  end
  triggers.is_churn = #triggers >= MIN_TRIGGER_COUNT
    and recurring_count * 2 >= #triggers
    and is_sustained(list, indices)
  return triggers
end

return metaspace
