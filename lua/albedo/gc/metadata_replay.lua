-- Allocates a log's class metadata in a runtime's metaspace, so that a replay finds the collections for it by itself.
local core = require "albedo.core"
local metadata_workload = require "albedo.gc.metadata_workload"
local metaspace = require "albedo.gc.metaspace"
local runtime = require "albedo.runtime"

local metadata_replay = {}

local KIB, GIB = 1 << 10, 1 << 30

local LOADER_BYTES = 96 * KIB -- one loader of the replay stands for many small ones
local MAX_TOTAL_BYTES, MAX_RESIDENT_BYTES = 16 * GIB, 2 * GIB
local MAX_OVERHEAD, FIT_STEP_COUNT, MAX_FIT_TRIGGER_COUNT = 32, 8, 12

local OPTION_NAMES =
  { "metaspace", "max_metaspace", "min_metaspace_free_ratio", "max_metaspace_free_ratio", "class_unloading" }

---@class albedo.MetadataAllocator
---@field vm albedo.Runtime
---@field workload albedo.MetadataWorkload
---@field live_loader albedo.Loader
---@field live_bytes number still to be allocated; negative after a chunk that was larger
---@field dead_bytes number likewise
local MetadataAllocator = {}
MetadataAllocator.__index = MetadataAllocator

---@param vm albedo.Runtime
---@param workload albedo.MetadataWorkload
---@return albedo.MetadataAllocator
function metadata_replay.create_allocator(vm, workload)
  local allocator = { vm = vm, workload = workload, live_loader = vm:loader(), live_bytes = 0, dead_bytes = 0 }
  return setmetatable(allocator, MetadataAllocator)
end

---@param index integer of an interval
---@return number step_count the steps that allocate one loader's metadata each
function MetadataAllocator:count_steps(index)
  return (self.workload.live_bytes[index] + self.workload.dead_bytes[index]) / LOADER_BYTES
end

---@param index integer of an interval
---@param share number of that interval's metadata
function MetadataAllocator:allocate_share(index, share)
  self.live_bytes = self.live_bytes + self.workload.live_bytes[index] * share
  self.dead_bytes = self.dead_bytes + self.workload.dead_bytes[index] * share
  while self.live_bytes > 0 do
    self.live_bytes = self.live_bytes - core.allocate_metadata(self.vm, self.live_loader, LOADER_BYTES)
  end
  while self.dead_bytes > 0 do
    self.dead_bytes = self.dead_bytes - core.allocate_metadata(self.vm, self.vm:loader(), LOADER_BYTES)
  end
end

---@param workload albedo.MetadataWorkload
---@param overhead number committed over used bytes. Under churn it applies only to the dead loaders
---@return albedo.MetadataWorkload
local function apply_overhead(workload, overhead)
  local result = { live_bytes = {}, dead_bytes = {}, has_unloading = workload.has_unloading, is_committed = true }
  for index, bytes in ipairs(workload.live_bytes) do
    result.live_bytes[index] = workload.has_unloading and bytes or bytes * overhead
    result.dead_bytes[index] = workload.dead_bytes[index] * overhead
  end
  return result
end

---@param workload albedo.MetadataWorkload
---@param threshold number
---@return boolean
local function is_too_large(workload, threshold)
  local live_bytes, total_bytes = 0, 0
  for index, bytes in ipairs(workload.live_bytes) do
    live_bytes, total_bytes = live_bytes + bytes, total_bytes + bytes + workload.dead_bytes[index]
  end
  return total_bytes > MAX_TOTAL_BYTES
    or math.min(total_bytes, math.max(threshold, 2 * live_bytes)) > MAX_RESIDENT_BYTES
end

---Whether the metadata alone starts as many collections as the log has, by the end of the last of them.
---@param workload albedo.MetadataWorkload
---@param intervals albedo.Interval[]
---@param settings table those of the logged JVM
---@return boolean
local function reaches_triggers(workload, intervals, settings)
  if is_too_large(workload, settings.metaspace) then return true end
  local vm <close> = runtime.new(settings)
  local allocator, expected_count, actual_count = metadata_replay.create_allocator(vm, workload), 0, 0
  local is_reached = false
  vm:on("gc", function(event) actual_count = actual_count + (metaspace.is_metadata_cause(event) and 1 or 0) end)
  for index, interval in ipairs(intervals) do
    allocator:allocate_share(index, 1)
    if interval.is_metadata_trigger then
      expected_count = expected_count + 1
      is_reached = actual_count >= expected_count
    elseif interval.event.kind == "full" then
      vm:collect()
    end
    if actual_count >= MAX_FIT_TRIGGER_COUNT then return true end
    if expected_count == MAX_FIT_TRIGGER_COUNT then break end
  end
  return is_reached
end

---Before JDK 14 a log has only the used bytes. This finds the least overhead that reproduces the log's collections.
---@param workload albedo.MetadataWorkload
---@param intervals albedo.Interval[]
---@param settings table those of the logged JVM
---@return albedo.MetadataWorkload? workload nil if none does
local function fit_overhead(workload, intervals, settings)
  local low, high = 1, MAX_OVERHEAD
  for _ = 1, FIT_STEP_COUNT do
    local overhead = math.sqrt(low * high)
    if reaches_triggers(apply_overhead(workload, overhead), intervals, settings) then
      high = overhead
    else
      low = overhead
    end
  end
  return high < MAX_OVERHEAD and apply_overhead(workload, high) or nil
end

---@param given table options
---@return boolean
function metadata_replay.has_metaspace_option(given)
  for _, name in ipairs(OPTION_NAMES) do
    if given[name] ~= nil then return true end
  end
  return false
end

---@param log table
---@param intervals albedo.Interval[]
---@param flags table the options from the log's header
---@param settings table those of the replay
---@return albedo.MetadataWorkload? workload in committed bytes
---@return string? limitation why the collections for metadata cannot be predicted
function metadata_replay.prepare_workload(log, intervals, flags, settings)
  if not settings.profile then return nil, "only a profile has a JDK's metaspace" end
  local boot_vm <close> = runtime.new { profile = settings.profile }
  local workload, limitation = metadata_workload.infer_workload(log, intervals, flags, boot_vm:stats().metadata_bytes)
  if not workload then return nil, limitation end
  local threshold = workload.threshold
  if not workload.is_committed then
    workload = fit_overhead(workload, intervals, {
      profile = settings.profile,
      metaspace = threshold,
      min_metaspace_free_ratio = flags.min_metaspace_free_ratio,
      max_metaspace_free_ratio = flags.max_metaspace_free_ratio,
    })
    if not workload then return nil, "the log's metaspace sizes do not explain its own collections" end
  end
  workload.threshold = threshold
  if is_too_large(workload, settings.class_unloading and settings.metaspace or math.huge) then
    return nil, "the log has more than 16 GiB of class metadata, or more than 2 GiB at once"
  end
  return workload
end

return metadata_replay
