-- vm:bench. Samples of the cases are interleaved, so that a change in system load affects all cases equally.
local core = require "albedo.core"
local options = require "albedo.options"
local report = require "albedo.report"
local text = require "albedo.text"
local timing_loop = require "albedo.timing_loop"

local bench = {}

local DEFAULT_SECONDS, DEFAULT_REPEATS = 0.25, 7 -- per case: stable, yet short enough for the REPL
local MAX_SECONDS, MAX_REPEATS = 3600, 10000 -- larger values are assumed to be typing errors
local ALLOCATION_SAMPLE_CALLS = 1024 -- amortizes table growth, and bounds garbage while the GC is stopped
local OVERHEAD_SAMPLE_CALLS = 16384 -- amortizes the entry into a compiled loop
local ALLOCATION_SAMPLE_COUNT = 3 -- the median discards a sample in which a runtime table was resized

local raise_argument_error, quote_value = options.raise_argument_error, options.quote_value
local time_calls = timing_loop.measure_seconds

---@param format string
---@param scale? number
---@return fun(value: number): string
local function create_formatter(format, scale)
  return function(value) return format:format(value * (scale or 1)) end
end

local create_report = report.define_report {
  columns = {
    { "name", title = "case" },
    { "ns", title = "ns/op", show = function(ns) return (ns < 10 and "%.2f" or "%.1f"):format(ns) end },
    { "spread", show = create_formatter("%.0f%%", 100) },
    { "ratio", show = create_formatter "%.2f" },
    { "bytes", hidden = true },
    { "heap_bytes", title = "heap B/op", show = create_formatter "%.0f" },
    { "lua_bytes", title = "Lua B/op", show = create_formatter "%.0f" },
    { "iterations", hidden = true },
    { "compiled", hidden = true },
    { "reason", hidden = true },
  },
  summary = function(result)
    local runs = text.format_quantity(result.repeats, "run")
    local loop = result.compiled and "the compiled loop" or "the loop and its call"
    local lines = { ("medians of %s; each time includes %.1f ns for %s"):format(runs, result.overhead, loop) }
    for _, row in ipairs(result.compiled and result or {}) do
      if row.reason then
        lines[#lines + 1] = ('"%s" is interpreted: %s'):format(report.format_cell(row.name), row.reason)
      end
    end
    return table.concat(lines, "\n")
  end,
}

---Warms `loop` up, and finds how many calls fill `seconds`. The first call may load and initialise, so it is not timed.
---@param loop albedo.TimingLoop
---@param seconds number
---@return integer
local function calibrate_call_count(loop, seconds)
  loop(1)
  local call_count, min_seconds_per_call = 1, math.huge
  while true do
    local elapsed = time_calls(loop, call_count)
    if elapsed > 0 then min_seconds_per_call = math.min(min_seconds_per_call, elapsed / call_count) end
    if elapsed >= seconds / 2 then
      return math.max(1, math.floor(seconds / math.max(min_seconds_per_call, elapsed / call_count / 4)))
    end
    call_count = call_count * 2
  end
end

---@param values number[]
---@param fraction number
---@return number
local function get_quantile(values, fraction)
  table.sort(values)
  local rank = 1 + (#values - 1) * fraction
  local lower, upper = values[math.floor(rank)], values[math.ceil(rank)]
  return lower + (upper - lower) * (rank % 1)
end

---@param loop albedo.TimingLoop
---@param call_count integer
---@return number bytes
local function count_lua_bytes(loop, call_count)
  local before = collectgarbage "count"
  loop(call_count)
  return (collectgarbage "count" - before) * 1024
end

---A full collection also runs Lua's collector, so a sample that includes one is repeated with half the calls.
---@param vm albedo.Runtime
---@param loop albedo.TimingLoop
---@param call_count integer
---@return number bytes that one call takes from Lua's heap
local function measure_lua_bytes(vm, loop, call_count)
  local was_running = collectgarbage "isrunning"
  local _ <close> = setmetatable({}, { __close = function() collectgarbage(was_running and "restart" or "stop") end })
  collectgarbage "stop"
  local samples = {}
  while #samples < ALLOCATION_SAMPLE_COUNT do
    local collection_count = vm:stats().full_collections
    local bytes = count_lua_bytes(loop, call_count + 1) - count_lua_bytes(loop, 1) -- a compiled loop's end allocates
    if call_count == 1 or vm:stats().full_collections == collection_count then
      samples[#samples + 1] = math.max(0, bytes) / call_count
    else
      call_count = call_count // 2
    end
  end
  return get_quantile(samples, 0.5)
end

---Returns a callable that overwrites one line on stderr and erases it on close. It does nothing unless stderr is a
---terminal.
---@return table
local function create_progress_line()
  local is_terminal = core.inspect.stderr_is_terminal()
  local function show_message(_, message)
    if is_terminal then io.stderr:write("\r\27[K", message or "") end
  end
  return setmetatable({}, { __call = show_message, __close = function() show_message() end })
end

---@class albedo.BenchCase
---@field name string
---@field fn function
---@field samples number[]
---@field heap_bytes integer
---@field call_count integer of each sample
---@field loop? albedo.TimingLoop
---@field reason? string why it is interpreted although compilation was requested

---@param arguments any
---@return albedo.BenchCase[]
local function parse_cases(arguments)
  if type(arguments) ~= "table" then
    raise_argument_error("bench takes a list of { name, fn }, not %s", quote_value(arguments))
  end
  options.check_names("bench option", arguments, { "seconds", "repeats", "compiled" })
  if #arguments == 0 then raise_argument_error "bench needs at least one case, written { name, fn }" end
  local cases = {}
  for index = 1, #arguments do
    local case = type(arguments[index]) == "table" and arguments[index] or {}
    local name, fn = case.name or case[1], case.fn or case[case.name and 1 or 2]
    if type(name) ~= "string" or type(fn) ~= "function" then
      raise_argument_error("bench case %d must be { name, fn }, with a string and a function", index)
    end
    cases[index] = { name = name, fn = fn, samples = {}, heap_bytes = 0, call_count = 0 }
  end
  return cases
end

---@param arguments table
---@return number seconds
---@return integer repeats
local function parse_sampling_options(arguments)
  local seconds, repeats = arguments.seconds or DEFAULT_SECONDS, arguments.repeats or DEFAULT_REPEATS
  if not (type(seconds) == "number" and seconds > 0 and seconds <= MAX_SECONDS) then
    raise_argument_error(
      "bench option seconds must be above 0 and at most %d, not %s",
      MAX_SECONDS,
      quote_value(seconds)
    )
  end
  return seconds, options.check_value("bench option repeats", repeats, { kind = "integer", min = 1, max = MAX_REPEATS })
end

---@param vm albedo.Runtime
---@param arguments table
---@return albedo.Report
function bench.run(vm, arguments)
  core.check(vm)
  local cases = parse_cases(arguments)
  local seconds, repeats = parse_sampling_options(arguments)
  local is_compiled = arguments.compiled == nil
    or options.check_value("bench option compiled", arguments.compiled, { kind = "boolean" })
  if not collectgarbage "count" then core.raise("IllegalStateException", "bench cannot run inside a finalizer") end
  local show_progress <close> = create_progress_line()

  local function create_loop(fn)
    if not is_compiled then return timing_loop.create_interpreted(fn) end
    return timing_loop.create_compiled(vm, fn, seconds / 2)
  end
  local empty_loop, empty_loop_reason = create_loop(function() end)
  for _, case in ipairs(cases) do
    show_progress("warming up " .. report.format_cell(case.name))
    case.loop, case.reason = create_loop(case.fn)
    case.call_count = calibrate_call_count(case.loop, seconds / repeats)
  end
  local overheads = {}
  for round = 1, repeats do
    show_progress(("run %d of %d"):format(round, repeats))
    overheads[round] = time_calls(empty_loop, OVERHEAD_SAMPLE_CALLS) * 1e9 / OVERHEAD_SAMPLE_CALLS
    for _, case in ipairs(cases) do
      local allocated = vm:stats().allocated_bytes
      case.samples[round] = time_calls(case.loop, case.call_count) * 1e9 / case.call_count
      case.heap_bytes = case.heap_bytes + vm:stats().allocated_bytes - allocated
    end
  end

  local result = { overhead = get_quantile(overheads, 0.5), repeats = repeats }
  result.compiled = is_compiled and not empty_loop_reason
  for index, case in ipairs(cases) do
    local row = { name = case.name, ns = get_quantile(case.samples, 0.5), iterations = case.call_count * repeats }
    result[index] = row
    row.compiled, row.reason = is_compiled and not case.reason, case.reason
    row.spread = (get_quantile(case.samples, 0.75) - get_quantile(case.samples, 0.25)) / row.ns
    row.ratio = row.ns / result[1].ns
    row.heap_bytes = case.heap_bytes / row.iterations
    row.lua_bytes = measure_lua_bytes(vm, case.loop, math.min(case.call_count, ALLOCATION_SAMPLE_CALLS))
    row.bytes = row.heap_bytes + row.lua_bytes
  end
  return create_report(result)
end

return bench
