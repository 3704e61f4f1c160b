-- Infers from a log how much class metadata the application allocated in each interval, and how much of it stayed live.
local metaspace = require "albedo.gc.metaspace"
local statistics = require "albedo.gc.statistics"

local metadata_workload = {}

local DEFAULT_THRESHOLD_BYTES = 21 << 20
local MIN_DENSE_SHARE = 0.8 -- used over committed, for the large loaders of a program that is starting
local LIVE_SHARE_OF_THRESHOLD = 0.6 -- what the default MinMetaspaceFreeRatio leaves

local NO_SIZES = "the log has no metaspace sizes at a collection that unloads classes; -Xlog:gc* of JDK 17 has them"
local NO_THRESHOLD = "the log has neither the committed size of metaspace nor its own -XX:MetaspaceSize"

---@class albedo.MetadataSample the metaspace around one collection, in bytes
---@field index integer of the interval that the collection ends
---@field before number
---@field after number

---@param intervals albedo.Interval[]
---@return albedo.MetadataSample[] samples
---@return boolean is_committed whether the sizes are committed, and not used
local function list_samples(intervals)
  local samples, is_committed = {}, false
  for index, interval in ipairs(intervals) do
    local event = interval.event
    local before = event.metadata_committed_before or event.metadata_before
    local after = event.metadata_committed_after or event.metadata_bytes
    if before and after then samples[#samples + 1] = { index = index, before = before, after = after } end
    is_committed = is_committed or event.metadata_committed_before ~= nil
  end
  return samples, is_committed
end

---Serial and CMS of JDK 8 log the size before they unload, so under churn the live part follows from the threshold.
---@param samples albedo.MetadataSample[]
local function estimate_unloading(samples)
  local sizes = {}
  for index, sample in ipairs(samples) do
    if sample.after < sample.before then return end
    sizes[index] = sample.before
  end
  local live_bytes = LIVE_SHARE_OF_THRESHOLD * statistics.get_median(sizes)
  for _, sample in ipairs(samples) do
    sample.after = math.min(sample.before, live_bytes)
  end
end

---Metadata is live if no later sample is smaller. After the last unloading, new metadata is assumed to die too.
---@param samples albedo.MetadataSample[]
---@return number[] live_bytes after each sample
---@return boolean has_unloading
local function list_live_bytes(samples)
  local last_index
  for index, sample in ipairs(samples) do
    local peak_bytes = math.max(sample.before, index > 1 and samples[index - 1].after or 0)
    if sample.after < 0.9 * peak_bytes then last_index = index end
  end
  local live_bytes = {}
  for index = last_index or #samples, 1, -1 do
    live_bytes[index] = math.min(samples[index].after, live_bytes[index + 1] or math.huge)
  end
  for index = #live_bytes + 1, #samples do
    live_bytes[index] = live_bytes[index - 1]
  end
  return live_bytes, last_index ~= nil
end

---@param intervals albedo.Interval[]
---@param first integer
---@param last integer
---@return number bytes at least 1
local function sum_allocated_bytes(intervals, first, last)
  local bytes = 0
  for index = first, last do
    bytes = bytes + intervals[index].allocated
  end
  return math.max(bytes, 1)
end

---@class albedo.MetadataWorkload
---@field live_bytes number[] for each interval, the metadata that it adds and that stays
---@field dead_bytes number[] for each interval, the metadata that the next full collection unloads
---@field has_unloading boolean
---@field is_committed boolean whether those are committed sizes, and so include the unused parts of chunks
---@field threshold? integer the log's own MetaspaceSize, if metadata caused a collection

---Spreads the growth between two samples over their intervals, in proportion to the heap's allocation. Where
---concurrent unloading hides the growth, and after the last sample, the previous rate continues.
---@param intervals albedo.Interval[]
---@param samples albedo.MetadataSample[]
---@param boot_bytes number
---@return albedo.MetadataWorkload
local function distribute_growth(intervals, samples, boot_bytes)
  local live_bytes, has_unloading = list_live_bytes(samples)
  local result = { live_bytes = {}, dead_bytes = {}, has_unloading = has_unloading, is_committed = false }
  local previous, previous_live_bytes, dead_rate = { index = 0, after = boot_bytes }, boot_bytes, 0
  for sample_index, sample in ipairs(samples) do
    local allocated = sum_allocated_bytes(intervals, previous.index + 1, sample.index)
    local live_growth = math.max(live_bytes[sample_index] - previous_live_bytes, 0)
    if sample.before > previous.after then
      dead_rate = math.max(sample.before - previous.after - live_growth, 0) / allocated
    end
    for index = previous.index + 1, sample.index do
      result.live_bytes[index] = live_growth * intervals[index].allocated / allocated
      result.dead_bytes[index] = dead_rate * intervals[index].allocated
    end
    previous, previous_live_bytes = sample, previous_live_bytes + live_growth
  end
  for index = previous.index + 1, #intervals do
    result.live_bytes[index], result.dead_bytes[index] = 0, dead_rate * intervals[index].allocated
  end
  return result
end

---The threshold never falls below MetaspaceSize, and the first collection starts there.
---@param triggers albedo.MetaspaceTriggers at least one
---@param flags table the options from the log's header
---@param has_header boolean
---@return integer? bytes
local function infer_threshold(triggers, flags, has_header)
  if has_header then return flags.metaspace or DEFAULT_THRESHOLD_BYTES end
  local bytes = math.huge
  for _, event in ipairs(triggers) do
    bytes = math.min(bytes, event.metadata_committed_before or math.huge)
  end
  if bytes < math.huge then return math.floor(bytes) end
  local share = (triggers[1].metadata_before or 0) / DEFAULT_THRESHOLD_BYTES
  return share >= MIN_DENSE_SHARE and share <= 1 and DEFAULT_THRESHOLD_BYTES or nil
end

---@param log table
---@param intervals albedo.Interval[]
---@param flags table the options from the log's header
---@param boot_bytes number the metadata that the replay's runtime starts with
---@return albedo.MetadataWorkload? workload
---@return string? limitation what the log lacks
function metadata_workload.infer_workload(log, intervals, flags, boot_bytes)
  local samples, is_committed = list_samples(intervals)
  local triggers, has_full_sample = metaspace.find_triggers(log), false
  for _, sample in ipairs(samples) do
    has_full_sample = has_full_sample or intervals[sample.index].event.kind == "full"
  end
  if not (has_full_sample or is_committed and triggers[1]) then return nil, NO_SIZES end
  local threshold = triggers[1] and infer_threshold(triggers, flags, log.jvm_flags ~= nil)
  if not (threshold or is_committed) then
    return nil, triggers[1] and NO_THRESHOLD or "the log has no committed size of metaspace, nor a collection for it"
  end
  if triggers.is_churn and not is_committed then estimate_unloading(samples) end
  local result = distribute_growth(intervals, samples, boot_bytes)
  result.is_committed, result.threshold = is_committed, threshold
  return result
end

return metadata_workload
