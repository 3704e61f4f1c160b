-- getMethod searches lists of members that each class caches. The cache saves building the lists, but not scanning
-- them.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

local arguments = runner.parse_arguments("Lookup: no cache, linear lists, and a hash table.", {
  { "methods", "Methods in the largest class.", default = 2000, minimum = 20, maximum = 60000 },
}, { "seconds", "save" })

local function define_class(vm, count)
  local members = {}
  for index = 1, count do
    members[index] = { ("public static int m%d()"):format(index), function() return 1 end }
  end
  return vm:loader():define("public class Wide", members)
end

local series = {}
for _, mode in ipairs { false, "linear", "hashed" } do
  runner.print_section("method_cache = " .. tostring(mode))
  local vm <close> = albedo.new { method_cache = mode }
  -- Interpreted, since a compiled lookup of a constant name in the hashed cache does not search at all.
  local cases, counts = { compiled = false }, { 10, math.floor(math.sqrt(10 * arguments.methods)), arguments.methods }
  for index, count in ipairs(counts) do
    local Wide, last = define_class(vm, count), "m" .. count
    cases[index] = { count .. " methods", function() return Wide:get_method(last) end }
  end
  local points = {}
  for index, row in ipairs(runner.run_benchmark(vm, cases)) do
    points[index] = { counts[index], row.ns }
  end
  series[#series + 1] = { mode or "no cache", points }
  runner.check_equal(
    "misses in one more lookup",
    runner.measure_counter_delta(vm, "cache_misses", cases[3][2]),
    mode and 0 or 1
  )
end
runner.print_chart { title = "One get_method", x = "methods", y = "ns", log_x = true, log_y = true, series = series }

runner.print_section "Redefinition makes the cached data stale"
local vm <close> = albedo.new { profile = "jdk17" }
local Wide = define_class(vm, arguments.methods)
local cached_method = Wide:get_method "m1"
local function look_up_method() Wide:get_method "m1" end
runner.check_equal("misses before it", runner.measure_counter_delta(vm, "cache_misses", look_up_method), 0)
Wide:redefine { ["public static int m1()"] = function() return 2 end }
runner.check_equal(
  "misses in the first lookup after it",
  runner.measure_counter_delta(vm, "cache_misses", look_up_method),
  1
)
runner.check_equal("misses in the next", runner.measure_counter_delta(vm, "cache_misses", look_up_method), 0)

runner.print_section "The fix in any mode is to cache the method"
runner.check_equal(
  "lookups in a call",
  runner.measure_counter_delta(vm, "cache_hits", function() cached_method:invoke(nil) end),
  0
)
runner.check_equal("it runs the new body, which returns", cached_method:invoke(nil), 2)
