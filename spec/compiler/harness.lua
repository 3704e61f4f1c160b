-- Runs a scenario with and without the compiler. A scenario takes a new runtime, and returns the function to run.
local assert = require "luassert"
local core = require "albedo.core"
local support = require "spec.support"

local harness = {}

local WARM_UP_RUNS = 12
local SETTLING_RUNS = 2000 -- enough for the delayed recompilations too
local MAX_FORCED_EXITS = support.stress and 15 or 150

local function describe_value(value)
  if math.type(value) == "float" then return value ~= value and "nan" or ("%a"):format(value) end
  if type(value) == "string" then return ("%q"):format(value) end
  if type(value) ~= "table" or value.kind then return (tostring(value):gsub("0x%x+", ""):gsub("@%x+", "")) end
  local items = {}
  for key, item in pairs(value) do
    items[#items + 1] = describe_value(key) .. "=" .. describe_value(item)
  end
  table.sort(items)
  return "{" .. table.concat(items, ",") .. "}"
end

-- The results of `fn(...)`, or its error, as text that tells integers from floats and keeps nils.
function harness.describe_call(fn, ...)
  local outcome = table.pack(pcall(fn, ...))
  for index = 1, outcome.n do
    outcome[index] = describe_value(outcome[index])
  end
  return table.concat(outcome, " ", 1, outcome.n)
end

local function record_runs(scenario, options, run_count, before_run)
  local vm = support.create_runtime(options)
  local run, outcomes = scenario(vm), {}
  for index = 1, run_count do
    if before_run then before_run(vm, index) end
    outcomes[index] = harness.describe_call(run)
  end
  assert(vm:verify())
  return outcomes
end

-- Asserts that each run has the interpreter's outcome, whether or not calls are inlined, and whichever guard fails.
function harness.assert_same_outcomes(scenario)
  local run_count = WARM_UP_RUNS + MAX_FORCED_EXITS
  local expected = record_runs(scenario, { compile_threshold = false }, run_count)
  local function force_exit(vm, index) core.force_exit(vm, math.max(index - WARM_UP_RUNS, 0)) end
  for _, options in ipairs { { compile_threshold = 0 }, { compile_threshold = 3, inlining = false } } do
    assert.same(table.move(expected, 1, WARM_UP_RUNS, 1, {}), record_runs(scenario, options, WARM_UP_RUNS))
    assert.same(expected, record_runs(scenario, options, run_count, force_exit))
  end
end

-- The same, and that `subject`, the scenario's second result, ends up in compiled code that never exits.
function harness.assert_fully_compiled(scenario)
  harness.assert_same_outcomes(scenario)
  if not core.uses_lua_internals then return end
  local vm = support.create_runtime { compile_threshold = 0, stress = false }
  local run, subject = scenario(vm)
  for _ = 1, SETTLING_RUNS do
    run()
  end
  local exit_count = vm:get_compilation(subject).exit_count
  run()
  local compilation = vm:get_compilation(subject)
  assert.equal("compiled", compilation.state, compilation.reason)
  assert.equal(exit_count, compilation.exit_count, describe_value(compilation.exits))
end

-- Makes `body` a static method that takes `parameters` and returns any value. Returns a function that calls it, and
-- `body`, so that a scenario can end in this call.
function harness.define_body(vm, body, parameters)
  local declaration = ("public static Object run(%s)"):format(parameters or "")
  return vm.app:define("public class Subject", { [declaration] = body }).static.run, body
end

return harness
