-- Creates a loader, defines a class whose body captures it, inflates the method and drops it all, over and over, under
-- default options. It fails if resident memory keeps growing, or if a loader outlives the last collection.
local albedo = require "albedo"
local argparse = require "argparse"
local utils = require "pl.utils"

-- Memory rises and falls with each full collection, so the peaks of the two halves of the run are compared. A leak of
-- 100 bytes a cycle would add 50 MB to the second half of a million.
local MAX_GROWTH_RATIO = 1.1
local CALLS_PER_CYCLE = 17
local REPORT_COUNT, SAMPLE_INTERVAL = 10, 1000

local parser = argparse("bench/soak.lua", "Load and drop plugins, and watch resident memory.")
parser:argument("cycles", "Each half must span a few full collections.", "1000000"):convert(math.tointeger)
local cycles = parser:parse().cycles

local function get_resident_mib() return assert(utils.readfile "/proc/self/status"):match "VmRSS:%s*(%d+)" / 1024 end

local vm <close> = albedo.new()

local function run_cycle(number)
  local Plugin
  Plugin = vm:loader():define("public class Plugin", {
    { "public static int number", number },
    ["public int run(int)"] = function(_, from) return from + Plugin.static.number end,
  })
  local plugin, run, sum = Plugin(), Plugin:get_method("run", "int"), 0
  for _ = 1, CALLS_PER_CYCLE do
    sum = run:invoke(plugin, sum)
  end
  assert(sum == CALLS_PER_CYCLE * number, "Plugin.run returned an incorrect sum")
end

local loaders_before, start_time, peaks = vm:stats().loaders, albedo.clock(), { 0, 0 }
print "    cycles  seconds  resident MiB   loaders  full collections"
for number = 1, cycles do
  run_cycle(number)
  if number % SAMPLE_INTERVAL == 0 then
    local half = number <= cycles // 2 and 1 or 2
    peaks[half] = math.max(peaks[half], get_resident_mib())
  end
  if number % math.max(cycles // REPORT_COUNT, 1) == 0 then
    local stats, seconds = vm:stats(), albedo.clock() - start_time
    print(
      ("%10d %8.1f %13.1f %9d %17d"):format(number, seconds, get_resident_mib(), stats.loaders, stats.full_collections)
    )
  end
end

vm:collect()
local stats = vm:stats()
print(("Peak resident memory: %.0f MiB in the first half, %.0f MiB in the second."):format(peaks[1], peaks[2]))
assert(stats.inflations >= cycles, "not every method inflated")
assert(stats.loaders <= loaders_before, stats.loaders - loaders_before .. " loaders outlived the last collection")
assert(peaks[2] <= peaks[1] * MAX_GROWTH_RATIO, "resident memory is still growing")
