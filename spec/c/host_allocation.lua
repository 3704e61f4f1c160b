-- Runs each step with its first allocation failing, then its second, and so on, each time in a new runtime. The step
-- must succeed or raise an out-of-memory error; its retry and all later steps must succeed; nothing may leak.
local call_with_failing_allocator = ...
local scenario = require "spec.support.scenario"

local function is_out_of_memory(err) return err == "not enough memory" or err.kind == "OutOfMemoryError" end

-- Returns the leak summary, and whether any allocation failed.
local function run_scenario(target_step, allocator, first_failure, last_failure)
  local state, failed = scenario.create_state(), false
  for index, step in ipairs(scenario.steps) do
    local ok, err
    if index == target_step then
      failed, ok, err = call_with_failing_allocator(allocator, first_failure, last_failure, step, state)
      assert(ok or failed and is_out_of_memory(scenario.get_root_cause(err)), tostring(err))
      assert(not state.vm or state.vm:verify())
    end
    if not ok then step(state) end
  end
  return scenario.get_leak_summary(state), failed
end

local expected, failures = run_scenario(), {}

-- After one failed allocation Lua collects and retries, so an error needs two consecutive failures.
for _, plan in ipairs { { "lua", 1 }, { "lua", 2 }, { "lua", 1 << 40 }, { "core", 1 }, { "core", 1 << 40 } } do
  local allocator, failure_count = table.unpack(plan)
  local run_count = 0
  for target_step = 1, #scenario.steps do
    for first_failure = 1, math.maxinteger do
      local _, leak_summary, failed =
        pcall(run_scenario, target_step, allocator, first_failure, first_failure + failure_count - 1)
      if leak_summary ~= expected then
        failures[#failures + 1] = ("step %d, %d failing from %s's %d: %s"):format(
          target_step,
          failure_count,
          allocator,
          first_failure,
          leak_summary
        )
      end
      if not failed then break end
      run_count = run_count + 1
    end
  end
  assert(run_count > #scenario.steps, "the allocator was not replaced")
  print(("%s, %d in a row: %d runs"):format(allocator, failure_count, run_count))
end
assert(#failures == 0, table.concat(failures, "\n"))
