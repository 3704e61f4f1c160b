-- Random programs behave the same with and without the compiler. ALBEDO_RANDOM_SECONDS=N runs them for N seconds, and
-- ALBEDO_SEED selects others. They run in a separate process, so that a crash reports its seed too.
local support = require "spec.support"

local MAIN = "spec/compiler/random_bodies/main.lua"
local SEEDS_PER_RUN = 10000000
local seconds = tonumber(os.getenv "ALBEDO_RANDOM_SECONDS")

-- Returns the counts that MAIN prints last.
local function compare_programs(first_seed, program_count, max_exit_count)
  local arguments = { first_seed, seconds and SEEDS_PER_RUN // 2 or program_count, seconds and seconds // 2 or 600 }
  local output, status =
    support.run_shell(("lua5.4 %s run %s %d"):format(MAIN, table.concat(arguments, " "), max_exit_count))
  local last_seed, report = output:match "^.*%f[^\n\0]seed (%d+)\n(.*)$"
  assert(last_seed, output)
  if status ~= 0 then
    local command = ("spec/support/interpreter.sh %s shrink %d %d small.lua"):format(MAIN, last_seed, max_exit_count)
    error(("seed %d failed with status %d:\n%s\nTo reduce it: %s"):format(last_seed, status, report, command), 0)
  end
  if seconds then io.write(("seeds %d to %d: %s"):format(first_seed, last_seed, report)) end
  local counts = {}
  for name, count in report:gmatch "([%a_]+)=(%d+)" do
    counts[name] = tonumber(count)
  end
  return counts
end

describe("random bodies #inplace", function()
  it("have the same results, errors and side effects when they are compiled", function()
    local counts = compare_programs(support.seed * SEEDS_PER_RUN + 1, support.stress and 30 or 60, 0)
    assert.is_true(counts.compiled_programs > 0.7 * counts.programs)
    assert.is_true(counts.calls_without_exit > 0.05 * counts.calls)
    assert.is_true(counts.errors > 0 and counts.errors < 0.4 * counts.calls)
  end)

  it("have the same with an exit forced at each guard in turn", function()
    local counts = compare_programs(support.seed * SEEDS_PER_RUN + SEEDS_PER_RUN // 2, 10, seconds and 300 or 60)
    assert.is_true(counts.forced_exits > 5 * counts.programs)
    assert.is_true(counts.exhaustive_inputs > 0)
  end)
end)
