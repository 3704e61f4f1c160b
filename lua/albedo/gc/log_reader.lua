-- albedo.read_gc_log. The parser is in core/gclog; this module decodes JSON lines, and raises the errors.
local core = require "albedo.core"
local events = require "albedo.gc.events"
local native = require "albedo.gc_log_reader"
local options = require "albedo.options"
local text = require "albedo.text"

local log_reader = {}

---@param line string
---@return table? event nil if the line is cut, or is other JSON
local function decode_event(line)
  local is_decoded, event = pcall(require("dkjson").decode, line, 1, nil, nil, nil) -- the nils omit metatables
  return is_decoded and not events.find_problem(event) and event --[[@as table]] or nil
end

---Albedo's JSON lines name no collector, so it is the one that its other formats name.
---@param log table
local function infer_json_collector(log)
  if log.format ~= "jsonl" or log.collector ~= "unknown" then return end
  local workers = log[#log].workers
  log.collector = type(workers) == "number" and workers > 1 and "ParNew" or "Serial"
end

---@param path string
---@return table log
function log_reader.read_log(path, ...)
  options.check_argument_count("read_gc_log", 1, path, ...)
  if options.check_value("the path of a GC log", path, { kind = "string" }):find "\0" then
    options.raise_argument_error "the path of a GC log must not contain a NUL byte"
  end
  local log, outcome = native.read_log(path, decode_event)
  local name = text.escape_unprintable(path)
  if not log then core.raise("IOException", ("cannot read the GC log %s: %s"):format(name, outcome)) end
  if not outcome then
    local message =
      "%s is a log of %s, which is not supported; Albedo reads logs of Serial, Parallel, ParNew, CMS and G1"
    core.raise("UnsupportedOperationException", message:format(name, log.collector))
  end
  if #log == 0 and log.collector == "unknown" and not log.jvm_flags then
    local reason = log.line_count == 0 and "it is empty"
      or ("no record of a collection is among its %s"):format(text.format_quantity(log.line_count, "line"))
    options.raise_argument_error(
      "%s is not a GC log: %s. A JVM writes one with -Xlog:gc*:FILE, or up to JDK 8 with -Xloggc:FILE",
      name,
      reason
    )
  end
  infer_json_collector(log)
  return events.create_report(log)
end

return log_reader
