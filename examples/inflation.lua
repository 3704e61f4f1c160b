-- Generating code costs more than a few slow calls, and most methods are called only a few times. So a method starts on
-- a generic tier, and gets a stub of its own once it has proved to be hot.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

local arguments = runner.parse_arguments("Inflation: the cost of a reflective call, by its number.", {
  { "batches", "Batches of fresh methods to measure.", default = 100, minimum = 1 },
  { "calls", "Calls of each method.", default = 32, minimum = 17 },
}, { "save" })

local BATCH_SIZE = 32 -- methods timed together: one call is shorter than a reading of the clock
local libm = albedo.library "m"

local function create_methods(vm)
  local methods = {}
  for index = 1, BATCH_SIZE do
    local Trig = vm:loader():define("public class Trig", { ["public static double fabs(double)"] = libm.fabs })
    methods[index] = Trig:get_method("fabs", "double")
  end
  return methods
end

-- The median cost in nanoseconds of each call by its number, and the number of the call that generated the stubs.
local function measure_call_costs(threshold)
  local vm <close> = albedo.new { inflation_threshold = threshold }
  local samples, generated_at = {}, nil
  for batch = 1, arguments.batches do
    local methods = create_methods(vm)
    for call = 1, arguments.calls do
      local start = albedo.clock()
      for index = 1, BATCH_SIZE do
        methods[index]:invoke(nil, -1.5)
      end
      samples[call] = samples[call] or {}
      samples[call][batch] = (albedo.clock() - start) * 1e9 / BATCH_SIZE
      generated_at = generated_at or vm:stats().inflations > 0 and call
    end
  end
  for call, batches in ipairs(samples) do
    samples[call] = runner.get_median(batches)
  end
  return samples, generated_at, vm:stats().inflations
end

local series, methods = {}, arguments.batches * BATCH_SIZE
for _, case in ipairs {
  { name = "threshold 15", threshold = 15, generated_at = 16, stubs = methods },
  { name = "threshold 0", threshold = 0, generated_at = 1, stubs = methods },
  { name = "never", threshold = false, generated_at = false, stubs = 0 },
} do
  runner.print_section(case.name)
  local ns, generated_at, stubs = measure_call_costs(case.threshold)
  print(("call 1: %.0f ns, call 15: %.0f ns, call 16: %.0f ns, last: %.0f ns"):format(ns[1], ns[15], ns[16], ns[#ns]))
  runner.check_equal("the call that generates", generated_at, case.generated_at)
  runner.check_equal("stubs, each with a loader", stubs, case.stubs)
  series[#series + 1] = { case.name, ns }
end

runner.print_chart { title = "The cost of each call", x = "call number", y = "ns", log_y = true, series = series }
