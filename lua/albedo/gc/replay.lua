-- albedo.replay_gc: allocates and retains as a log did, in a runtime of its own.
local core = require "albedo.core"
local events = require "albedo.gc.events"
local metadata_replay = require "albedo.gc.metadata_replay"
local metaspace = require "albedo.gc.metaspace"
local options = require "albedo.options"
local runtime = require "albedo.runtime"
local workload = require "albedo.gc.workload"

local replay = {}

local KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

-- Collection counts depend only on the ratios of the sizes, so a larger workload is divided by a power of two.
local MAX_ALLOCATED_BYTES, MAX_RESIDENT_BYTES, MIN_SCALED_YOUNG_BYTES = 32 * GIB, 2 * GIB, MIB
local MAX_COLLECTION_COUNT = 2000000
local ARRAYS_PER_EDEN, MIN_ARRAY_BYTES = 512, 128 -- retained data is made of byte arrays of one size

---@param value number
---@param option_name string
---@return integer
local function clamp_to_option(value, option_name)
  local option = options.by_name[option_name]
  return math.floor(math.max(math.min(value + 0.5, option.max), option.min))
end

---The proportions of the log's young generation. An adaptive collector does not scale the part for
---transient survivors, and needs no more than the live data.
---@param logged albedo.LoggedHeap
---@param young integer
---@return number ratio
local function infer_survivor_ratio(logged, young)
  local survivor = (logged.young - logged.eden) / 2
  local fixed_bytes = logged.is_adaptive and math.min(logged.transient, survivor) or 0
  local max_bytes = logged.is_adaptive and math.max(survivor, logged.max_live + logged.transient) or math.huge
  survivor = math.max(math.min(fixed_bytes + (survivor - fixed_bytes) * young / logged.young, max_bytes), 1)
  return math.max(young / survivor - 2, 1)
end

---@param given table
---@param name string
---@return integer? bytes
local function get_given_size(given, name)
  if given[name] == nil then return nil end
  return options.check_value("option " .. name, given[name], options.by_name[name])
end

---@param log table
---@return table options from the flags in the log's header
local function parse_logged_flags(log)
  local is_parsed, flags = pcall(require("albedo.jvm_flags").parse_flags, log.jvm_flags or "")
  return is_parsed and flags or {}
end

---JDK 8's metaspace lasted until JDK 15, and its logs have no committed sizes.
---@param intervals albedo.Interval[]
---@return string profile
local function infer_profile(intervals)
  for _, interval in ipairs(intervals) do
    if interval.event.metadata_before then return interval.event.metadata_committed_before and "jdk17" or "jdk8" end
  end
  return "jdk17"
end

---Completes `given` with the heap of the log.
---@param log table
---@param intervals albedo.Interval[]
---@param flags table the options from the log's header
---@param given table
---@return table settings
local function resolve_settings(log, intervals, flags, given)
  local logged = workload.infer_heap(intervals, log.collector)
  local heap, young = get_given_size(given, "heap"), get_given_size(given, "young")
  local default_young = heap and heap / 3 or logged.young -- as -Xmx without -Xmn does
  heap = heap or flags.heap or clamp_to_option(logged.heap, "heap")
  young = young
    or clamp_to_option(math.min(default_young, select(2, core.get_young_limits(heap))) // KIB * KIB, "young")
  local ratio = infer_survivor_ratio(logged, young)
  local values = {
    profile = infer_profile(intervals),
    metaspace = flags.metaspace,
    heap = heap,
    young = young,
    survivor_ratio = clamp_to_option(ratio, "survivor_ratio"),
    tenuring_threshold = flags.tenuring_threshold or 15,
  }
  return options.resolve_settings(options.merge_tables(values, given))
end

---@param intervals albedo.Interval[]
---@param settings table
---@return integer scale
local function choose_scale(intervals, settings)
  local allocated_bytes, tenured_bytes, scale = 0, 0, 1
  for _, interval in ipairs(intervals) do
    allocated_bytes, tenured_bytes = allocated_bytes + interval.allocated, tenured_bytes + interval.tenured
  end
  if allocated_bytes / settings.young > MAX_COLLECTION_COUNT then
    local message = "option young (%d bytes) is too small to replay %.0f bytes in at most %d collections"
    options.raise_argument_error(message, settings.young, allocated_bytes, MAX_COLLECTION_COUNT)
  end
  local resident_bytes = math.min(settings.heap, settings.young + tenured_bytes)
  local excess = math.max(allocated_bytes / MAX_ALLOCATED_BYTES, resident_bytes / MAX_RESIDENT_BYTES)
  while scale < excess and settings.young // (2 * scale) >= MIN_SCALED_YOUNG_BYTES do
    scale = 2 * scale
  end
  return scale
end

---A queue of live arrays in the runtime's heap. They have no userdata, which would be roots until Lua collected them.
---@class albedo.LiveQueue
---@field vm albedo.Runtime
---@field slots albedo.Array a ring buffer
---@field array_bytes integer
---@field added_count integer
---@field removed_count integer
---@field pending_bytes number still to be added, less than one array
local LiveQueue = {}
LiveQueue.__index = LiveQueue

---@param vm albedo.Runtime
---@param array_bytes integer
---@param max_bytes number
---@return albedo.LiveQueue
local function create_queue(vm, array_bytes, max_bytes)
  local slots = vm:array("Object", math.floor(max_bytes / array_bytes) + 2)
  local queue =
    { vm = vm, slots = slots, array_bytes = array_bytes, added_count = 0, removed_count = 0, pending_bytes = 0 }
  return setmetatable(queue, LiveQueue)
end

---@param max_count number
function LiveQueue:drop_oldest(max_count)
  while self.added_count - self.removed_count > max_count do
    self.slots[self.removed_count % #self.slots + 1], self.removed_count = nil, self.removed_count + 1
  end
end

---Allocates about `byte_count` bytes, and drops the oldest arrays beyond `live_limit` bytes.
---@param byte_count number
---@param live_limit number
---@return integer allocated_bytes
function LiveQueue:add_bytes(byte_count, live_limit)
  local array_count = math.floor((self.pending_bytes + byte_count) / self.array_bytes)
  local max_count = math.min(live_limit / self.array_bytes + 0.5, #self.slots - 1)
  self.pending_bytes = self.pending_bytes + byte_count - array_count * self.array_bytes
  self:drop_oldest(max_count)
  for _ = 1, array_count do
    core.store_byte_array(self.vm, self.slots, self.added_count % #self.slots + 1, self.array_bytes)
    self.added_count = self.added_count + 1
    self:drop_oldest(max_count)
  end
  return array_count * self.array_bytes
end

---@param vm albedo.Runtime
---@param intervals albedo.Interval[]
---@param scale integer
---@return albedo.LiveQueue tenured
---@return albedo.LiveQueue transient
local function create_queues(vm, intervals, scale)
  local settings = vm:options() --[[@as { heap: integer, young: integer }]]
  local tenured_bytes, max_tenured_bytes, max_transient_bytes = 0, 0, 0
  for _, interval in ipairs(intervals) do
    tenured_bytes = tenured_bytes + interval.tenured
    max_tenured_bytes = math.max(max_tenured_bytes, math.min(tenured_bytes, interval.live_limit))
    max_transient_bytes = math.max(max_transient_bytes, interval.transient)
  end
  local array_bytes = math.max(settings.young // ARRAYS_PER_EDEN // 16 * 16, MIN_ARRAY_BYTES)
  return create_queue(vm, array_bytes, math.min(max_tenured_bytes / scale, settings.heap)),
    create_queue(vm, array_bytes, math.min(max_transient_bytes / scale, settings.heap))
end

---@param interval albedo.Interval
---@param metadata? albedo.MetadataWorkload
---@return boolean
local function is_repeated(interval, metadata)
  local is_for_metadata = interval.is_metadata_trigger or metaspace.is_metadata_cause(interval.event)
  return interval.is_requested and not (metadata and is_for_metadata)
end

---@param vm albedo.Runtime
---@param intervals albedo.Interval[]
---@param scale integer
---@param metadata? albedo.MetadataWorkload
local function run_intervals(vm, intervals, scale, metadata)
  local allocator = metadata and metadata_replay.create_allocator(vm, metadata)
  local tenured, transient = create_queues(vm, intervals, scale)
  local garbage_bytes = 0
  local function run_interval(index, share)
    local interval = intervals[index]
    local surviving_bytes = (interval.tenured + interval.transient) * share / scale
    local step_count =
      math.ceil(math.max(surviving_bytes / tenured.array_bytes, allocator and allocator:count_steps(index) or 0, 1))
    local step_share = share / scale / step_count
    for _ = 1, step_count do
      garbage_bytes = garbage_bytes
        + interval.allocated * step_share
        - tenured:add_bytes(interval.tenured * step_share, interval.live_limit / scale)
        - transient:add_bytes(
          math.min(interval.transient, interval.allocated - interval.tenured) * step_share,
          interval.transient / scale
        )
      local churned_bytes = math.max(math.floor(garbage_bytes / 16) * 16, 0)
      vm:churn(churned_bytes)
      garbage_bytes = garbage_bytes - churned_bytes
      if allocator then allocator:allocate_share(index, share / step_count) end
    end
  end
  for index, interval in ipairs(intervals) do
    run_interval(index, 1)
    if is_repeated(interval, metadata) then (interval.event.kind == "full" and vm.collect or vm.scavenge)(vm) end
  end
  -- The application went on after its last collection, on average for half an interval.
  if not intervals[#intervals].is_requested then run_interval(#intervals, 0.5) end
end

---Whether the logged collector starts each of its collections for metadata with a young one, as G1 and Parallel do.
---@param intervals albedo.Interval[]
---@return boolean
local function scavenges_for_metadata(intervals)
  for _, interval in ipairs(intervals) do
    if interval.event.kind == "young" and metaspace.is_metadata_cause(interval.event) then return true end
  end
  return false
end

---@param log table
---@param given? table
---@return table events
function replay.replay(log, given, ...)
  options.check_argument_count("replay_gc", 2, log, given, ...)
  events.check_list("replay_gc", log)
  given = options.check_value("options", given == nil and {} or given, { kind = "table" })
  local intervals = workload.infer_intervals(log)
  if #intervals == 0 then
    options.raise_argument_error "replay_gc needs a collection with the heap's sizes before and after"
  end
  local flags = parse_logged_flags(log)
  local settings = resolve_settings(log, intervals, flags, given)
  local scale = choose_scale(intervals, settings)
  local result = { scale = scale, options = settings, out_of_memory = false, requested_count = 0 }
  local metadata
  if metadata_replay.has_metaspace_option(given) then
    metadata, result.metaspace_limitation = metadata_replay.prepare_workload(log, intervals, flags, settings)
  end
  if metadata and given.metaspace == nil then settings.metaspace = metadata.threshold or settings.metaspace end
  result.predicts_metaspace = metadata ~= nil
  for _, interval in ipairs(intervals) do
    result.requested_count = result.requested_count + (is_repeated(interval, metadata) and 1 or 0)
  end
  local overrides = { heap = settings.heap // scale, young = settings.young // scale }
  -- The log's loaders define classes, so no scavenge may unload those that stand for them.
  if settings.class_unloading == "young" then overrides.class_unloading = true end
  local vm <close> = runtime.new(options.merge_tables(options.merge_tables({}, settings), overrides))
  settings.gc_log, settings.security = nil, nil -- a report is plain data
  local needs_scavenge = metadata and scavenges_for_metadata(intervals)
  vm:on("gc", function(event)
    result[#result + 1] = event
    if needs_scavenge and metaspace.is_metadata_cause(event) then vm:scavenge() end
  end)
  local is_complete, failure = pcall(run_intervals, vm, intervals, scale, metadata)
  result.out_of_memory = not is_complete
  if not is_complete and not (type(failure) == "table" and failure.kind == "OutOfMemoryError") then
    error(failure, 0)
  end
  return events.create_report(result)
end

return replay
