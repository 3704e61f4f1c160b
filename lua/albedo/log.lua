-- GC logs. A record contains no user-supplied text, and is written and flushed in one piece.
local core = require "albedo.core"
local get_sorted_keys = require("albedo.text").get_sorted_keys

---@class albedo.Log
---@field target string|file* as the option gave it
---@field file file*
---@field format? string of the last record
local Log = {}
Log.__index = Log

local standard_streams = { stdout = io.stdout, stderr = io.stderr }

local KIB, MIB = 1 << 10, 1 << 20

---"before->after(capacity)", as HotSpot writes a change in use.
---@param before integer
---@param after integer
---@param capacity integer
---@param unit? integer
---@return string
local function format_change(before, after, capacity, unit)
  unit = unit or KIB
  local suffix = unit == MIB and "M" or "K"
  return ("%d%s->%d%s(%d%s)"):format(before // unit, suffix, after // unit, suffix, capacity // unit, suffix)
end

---@param event table
---@param space "young"|"eden"|"survivor"|"old"
---@return integer before, integer after, integer capacity
local function get_space_sizes(event, space)
  return event[space .. "_before"], event[space .. "_after"], event[space .. "_capacity"]
end

---@param event table
---@param settings table
---@param unit? integer
---@return string
local function format_heap_change(event, settings, unit)
  return format_change(
    event.before,
    event.after,
    math.min(event.young_capacity + event.old_capacity, settings.heap),
    unit
  )
end

---@param event table
---@param settings table
---@return integer before, integer after, integer capacity
local function get_metadata_sizes(event, settings)
  local before, after = event.metadata_before, event.metadata_bytes
  return before, after, math.max(settings.max_metaspace or settings.metaspace, before, after)
end

---@alias albedo.CollectorNames { name: string, young: string, old: string }
local SERIAL = { name = "Serial", young = "DefNew", old = "Tenured" }
local PAR_NEW = { name = "ParNew", young = "ParNew", old = "Tenured" }
local PARALLEL = { name = "Parallel", young = "PSYoungGen", old = "ParOldGen" }

---JDK 14 removed ParNew, so later profiles name the parallel scavenger that remains. JDK 8's format has its own syntax
---for that one, which is not written.
---@param event table
---@param settings table
---@return albedo.CollectorNames
local function get_collector_names(event, settings)
  if (settings.profile and settings.gc_threads or event.workers) == 1 then return SERIAL end
  local has_par_new = settings.profile ~= "jdk17" and settings.profile ~= "jdk25" or settings.gc_log_format == "jdk8"
  return has_par_new and PAR_NEW or PARALLEL
end

---@class albedo.LogFormat
---@field format_pause? fun(event: table, settings: table, is_first_record: boolean): string the record of a collection
---@field format_root? fun(event: table, group: string, root: table): string the line of one root group

---@type table<string, albedo.LogFormat>
local FORMATS = { jdk8 = {}, unified = {}, jsonl = {} }

---The causes of later JDKs that readers of this format know by another name.
local JDK8_CAUSES = { ["Metadata GC Clear Soft References"] = "Last ditch collection" }

function FORMATS.jdk8.format_pause(event, settings)
  local second = math.floor(event.date)
  local milliseconds = math.floor((event.date - second) * 1000)
  local timestamp = os.date(("%%Y-%%m-%%dT%%H:%%M:%%S.%03d%%z: "):format(milliseconds), second)
  local names, is_jdk7 = get_collector_names(event, settings), settings.profile == "jdk7"
  local name, generation, space, metadata = "GC", names.young, "young", ""
  if event.kind == "full" then
    name, generation, space = "Full GC", names.old, "old"
    metadata = (is_jdk7 and " [Perm : %s]," or " [Metaspace: %s],"):format(
      format_change(get_metadata_sizes(event, settings))
    )
  elseif event.promotion_failed then
    generation = generation .. " (promotion failed) "
  end
  local cause = ("(%s) %s"):format(JDK8_CAUSES[event.cause] or event.cause, timestamp)
  -- JDK 7 prints no cause but that of an explicit collection, and one timestamp.
  if is_jdk7 then cause = event.cause == "System.gc()" and "(System) " or "" end
  return ("%s[%s %s"):format(timestamp, name, cause)
    .. ("[%s: %s, %.7f secs] "):format(generation, format_change(get_space_sizes(event, space)), event.seconds)
    .. ("%s,%s %.7f secs] "):format(format_heap_change(event, settings), metadata, event.seconds)
    .. ("[Times: user=%.2f sys=%.2f, real=%.2f secs] \n"):format(
      event.user_seconds,
      event.system_seconds,
      event.seconds
    )
end

-- HotSpot starts its own per-worker timings with "Finished", so log readers know to skip such a line.
function FORMATS.jdk8.format_root(_, group, root)
  return ("Finished %s roots in worker %d: %d visited, %.7f secs\n"):format(
    group,
    root.worker,
    root.visited,
    root.seconds
  )
end

---@param event table
---@param level string
---@param tags string
---@param message string
---@return string
local function format_unified_line(event, level, tags, message)
  local time = tags == "gc,start" and event.time or event.time + event.seconds
  return ("[%.3fs][%s][%-12s] GC(%d) %s\n"):format(time, level, tags, event.id - 1, message)
end

---"before(capacity)->after(capacity)", as JDK 17 writes a change in one space.
---@param before integer
---@param after integer
---@param capacity integer
---@return string
local function format_unified_change(before, after, capacity)
  return ("%dK(%dK)->%dK(%dK)"):format(before // KIB, capacity // KIB, after // KIB, capacity // KIB)
end

function FORMATS.unified.format_pause(event, settings, is_first_record)
  local function format_space(name) return format_unified_change(get_space_sizes(event, name)) end
  local names = get_collector_names(event, settings)
  local pause = ("Pause %s (%s)"):format(event.kind == "full" and "Full" or "Young", event.cause)
  local young = ("%s: %s Eden: %s From: %s"):format(
    names.young,
    format_space "young",
    format_space "eden",
    format_space "survivor"
  )
  local metadata = format_unified_change(get_metadata_sizes(event, settings))
  local cpu = ("User=%.2fs Sys=%.2fs Real=%.2fs"):format(event.user_seconds, event.system_seconds, event.seconds)
  return (is_first_record and ("[%.3fs][info][gc] Using %s\n"):format(event.time, names.name) or "")
    .. format_unified_line(event, "info", "gc,start", pause)
    .. format_unified_line(event, "info", "gc,heap", young)
    .. format_unified_line(event, "info", "gc,heap", names.old .. ": " .. format_space "old")
    .. format_unified_line(event, "info", "gc,metaspace", "Metaspace: " .. metadata)
    .. format_unified_line(
      event,
      "info",
      "gc",
      ("%s %s %.3fms"):format(pause, format_heap_change(event, settings, MIB), event.seconds * 1000)
    )
    .. format_unified_line(event, "info", "gc,cpu", cpu)
end

function FORMATS.unified.format_root(event, group, root)
  local timing = ("%s: %d visited by worker %d %.3fms"):format(group, root.visited, root.worker, root.seconds * 1000)
  return format_unified_line(event, "debug", "gc,roots", timing)
end

-- The event includes its root groups, so each line is one event.
function FORMATS.jsonl.format_pause(event)
  local line = require("dkjson").encode(event, { keyorder = get_sorted_keys(event) })
  return line .. "\n"
end

--- Maps each shared path to its open file, or to false before it is opened.
---@type table<string, file*|false>
local shared_files = {}

---Makes all logs at `path` share one file, which is truncated once and stays open.
---@param path string
function Log.share_file(path) shared_files[path] = false end

---It is opened for appending, so that two logs of one file never overwrite each other's records. The file behind an
---inherited descriptor belongs to whoever opened it, and is not truncated. A standard stream is used as it is, since a
---second file offset would make the log and `print` overwrite each other.
---@param path string
---@return file*
local function open_truncated(path)
  local stream_name = core.find_standard_stream(path)
  if stream_name then return standard_streams[stream_name] end
  local file, error_message = io.open(path, "a")
  if file and not (path:find "^/dev/fd/" or path:find "^/proc/[^/]+/fd/") then
    local _ <close>, truncate_error = io.open(path, "w")
    error_message = truncate_error
  end
  if error_message then core.raise("IOException", "cannot open gc_log " .. error_message) end
  return file --[[@as file*]]
end

---@param target string|file*
---@return albedo.Log
function Log.open(target)
  local file = type(target) == "string" and (shared_files[target] or open_truncated(target)) or target
  if shared_files[target] == false then shared_files[target] = file end
  return setmetatable({ target = target, file = file }, Log)
end

---@param file file*
---@param record string
---@return string? error_message
local function write_and_flush(file, record)
  if io.type(file) ~= "file" then return "the file is closed" end
  local _, write_error = file:write(record)
  return write_error or select(2, file:flush())
end

---@param event table
---@param settings table
function Log:write(event, settings)
  local format = FORMATS[settings.gc_log_format]
  local record = format.format_pause(event, settings, self.format ~= settings.gc_log_format)
  if settings.gc_log_roots and format.format_root then
    for _, group in ipairs(get_sorted_keys(event.roots)) do
      record = record .. format.format_root(event, group, event.roots[group])
    end
  end
  local error_message = write_and_flush(self.file, record)
  if error_message then
    local name = self.file == self.target and "" or " " .. self.target
    core.raise("IOException", ("cannot write gc_log%s: %s"):format(name, error_message))
  end
  self.format = settings.gc_log_format
end

---Every record has been flushed, so closing has no failure left to report. A file that the user opened stays open,
---and Lua never closes a standard stream.
function Log:close()
  if self.file ~= self.target and not shared_files[self.target] and io.type(self.file) == "file" then
    self.file:close()
  end
end

return Log
