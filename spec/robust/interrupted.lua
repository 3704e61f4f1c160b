-- Any Lua allocation may run a finalizer, and any call a debug hook. This script disrupts the runtime from the first
-- such event of each step, then from the second, and so on. reentry_spec.lua runs it in a separate process, where a
-- full Lua collection is fast.
-- Usage: interrupted.lua INTERRUPTER DISRUPTION
local scenario = require "spec.support.scenario"

local DISRUPTIONS = {}

function DISRUPTIONS.scavenge(state)
  state.vm:scavenge()
  state.vm:churn "4k"
end

function DISRUPTIONS.collect(state)
  state.vm:advance(1e9)
  state.vm:collect()
  state.vm:collect()
end

function DISRUPTIONS.redefine(state)
  if not state.Base then return end
  state.Base:redefine {
    ["public Object m(Pair, Object)"] = function(_, _, x) return x end,
    ["public static double fabs(double)"] = math.abs,
    ["public Object m()"] = print,
  }
end

function DISRUPTIONS.reenter(state, step)
  if step then step(state) end
end

function DISRUPTIONS.close(state) state.vm:close() end

local disrupt = DISRUPTIONS[arg[2]]
local remaining_events, pending_action, failure

-- Runs `pending_action` when `remaining_events` reaches 0. Returns whether the action is still pending.
local function count_down()
  remaining_events = remaining_events - 1
  if not pending_action or remaining_events > 0 then return pending_action ~= nil end
  local action = pending_action
  pending_action = nil
  failure = select(2, pcall(action))
end

local finalizer_metatable = {}
function finalizer_metatable.__gc()
  if count_down() then setmetatable({}, finalizer_metatable) end
end

-- Each calls `step(state)`, with `count_down` running at every allocation or at every call and return.
local INTERRUPTERS = {}

function INTERRUPTERS.finalizer(step, state)
  collectgarbage("incremental", 4, 1000, 40) -- a whole cycle at each allocation
  collectgarbage()
  setmetatable({}, finalizer_metatable)
  local ok, err = pcall(step, state)
  collectgarbage("incremental", 200, 100, 13)
  return ok, err
end

function INTERRUPTERS.hook(step, state)
  debug.sethook(count_down, "cr")
  local ok, err = pcall(step, state)
  debug.sethook()
  return ok, err
end

-- Returns the leak summary, and whether the step was interrupted.
local function run_scenario(target_step, interruption_index)
  local state, interrupted = scenario.create_state(), false
  for index, step in ipairs(scenario.steps) do
    local ok, err
    if index == target_step then
      local repeatable_step = state.Derived and step -- an earlier one would define a class twice
      remaining_events, pending_action = interruption_index, function() disrupt(state, repeatable_step) end
      ok, err = INTERRUPTERS[arg[1]](step, state)
      interrupted, pending_action = not pending_action, nil
    else
      ok, err = pcall(step, state)
    end
    assert(not failure, tostring(failure))
    if interrupted and arg[2] == "close" then
      assert(ok or scenario.get_root_cause(err).kind == "IllegalStateException", tostring(err))
      return nil, true
    end
    assert(ok and state.vm:verify(), tostring(err))
  end
  return scenario.get_leak_summary(state), interrupted
end

local expected, run_count = run_scenario(), 0
for target_step = 2, #scenario.steps do
  for interruption_index = 1, math.maxinteger do
    local _, leak_summary, interrupted = pcall(run_scenario, target_step, interruption_index)
    assert(
      leak_summary == nil or leak_summary == expected,
      ("step %d, point %d: %s"):format(target_step, interruption_index, leak_summary)
    )
    if not interrupted then break end
    run_count = run_count + 1
  end
end
assert(run_count > 3 * #scenario.steps, "too few steps were interrupted")
print(run_count .. " runs")
