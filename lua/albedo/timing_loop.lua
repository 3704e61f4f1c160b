-- The loops in which vm:bench calls its cases.
local core = require "albedo.core"

local timing_loop = {}

---@alias albedo.TimingLoop fun(call_count: integer)

-- The compiler keeps one profile for each prototype, so each case loads a prototype of its own. `consume` keeps the
-- compiler from removing the case's result, and from moving its reads out of the loop.
local COMPILED_LOOP_SOURCE = [[
local run_case, consume = ...
return function(call_count)
  for _ = 1, call_count do consume((run_case())) end
end]]

local RECOMPILATION_CALLS = 1000 -- after the threshold, for the exits that complete the profile
local MAX_EXITS_PER_CALL = 0.01

---@param loop albedo.TimingLoop
---@param call_count integer
---@return number seconds
function timing_loop.measure_seconds(loop, call_count)
  local start = core.clock()
  loop(call_count)
  return core.clock() - start
end

---@param fn function
---@return albedo.TimingLoop
function timing_loop.create_interpreted(fn)
  return function(call_count)
    for _ = 1, call_count do
      fn()
    end
  end
end

---Runs `loop` in growing batches until it has made `max_call_count` calls, or `max_seconds` have passed.
---@param loop albedo.TimingLoop
---@param max_call_count integer
---@param max_seconds number
---@return integer call_count of the last batch
local function warm_up(loop, max_call_count, max_seconds)
  local call_count, seconds = 1, timing_loop.measure_seconds(loop, 1)
  while call_count < max_call_count and seconds < max_seconds do
    call_count = call_count * 2
    seconds = seconds + timing_loop.measure_seconds(loop, call_count)
  end
  return call_count
end

---Compiles `fn` into a loop. If that exits so often that it is slower, the result is an interpreted loop.
---@param vm albedo.Runtime
---@param fn function
---@param warm_up_seconds number
---@return albedo.TimingLoop loop
---@return string? reason why `fn` is interpreted
function timing_loop.create_compiled(vm, fn, warm_up_seconds)
  local case = vm:compile_function(fn)
  local source_loop = assert(load(COMPILED_LOOP_SOURCE, "=vm:bench", "t"))(case, core.consume)
  local loop, interpreted_loop = vm:compile_function(source_loop), timing_loop.create_interpreted(fn)
  if loop == source_loop then return interpreted_loop, vm:get_compilation(loop).reason end

  local call_count = warm_up(loop, vm:options().compile_threshold + RECOMPILATION_CALLS, warm_up_seconds)
  local exit_count = vm:get_compilation(loop).exit_count
  local seconds = timing_loop.measure_seconds(loop, call_count)
  local compilation = vm:get_compilation(loop)
  -- A slow case leaves the timing loop cold, but its own loops may be compiled.
  if compilation.compile_count == 0 then return loop, vm:get_compilation(case).reason end
  if compilation.reason then return interpreted_loop, compilation.reason end
  local exits_often = compilation.exit_count - exit_count > call_count * MAX_EXITS_PER_CALL
  if exits_often and timing_loop.measure_seconds(interpreted_loop, call_count) < seconds then
    return interpreted_loop, "it exits too often"
  end
  return loop
end

return timing_loop
