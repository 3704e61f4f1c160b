-- Each `new XStream()` makes a class loader, which loads classes that the application already has. The object dies
-- young, but each load has left an entry in the dictionary, and only a full collection removes those.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

-- XStream 1.4.20 allocates about 155 KiB, so 520 of them fill this eden, and each asks its loader for 47 classes.
local JVM_FLAGS = "-Xms512m -Xmx512m -Xmn100m -XX:+UseConcMarkSweepGC"
local EDEN_BYTES, REAL_LOADER_COUNT, REAL_CLASS_COUNT = 80 << 20, 520, 47

local arguments = runner.parse_arguments("The XStream loop: how short-lived loaders lengthen young collections.", {
  { "rounds", "Young collections in each run.", default = 8, minimum = 2 },
  { "loaders", "XStreams that fill eden.", default = REAL_LOADER_COUNT, minimum = 1, maximum = 50000 },
}, { "save", "log" })

-- Smaller XStreams ask for fewer classes, so that the dictionary grows about as fast.
local class_count = math.max(1, math.min(REAL_CLASS_COUNT, REAL_CLASS_COUNT * REAL_LOADER_COUNT // arguments.loaders))
local class_names = {}
for index = 1, class_count do
  class_names[index] = "xstream.Converter" .. index
end

local function create_runtime(overrides)
  local options = albedo.parse_jvm_flags(JVM_FLAGS)
  options.gc_threads, options.tenuring_threshold = 2, 4 -- ParNew, with the default threshold of CMS on JDK 7
  for name, value in pairs(overrides) do
    options[name] = value
  end
  local vm = albedo.new(options)
  for _, name in ipairs(class_names) do
    vm.app:define("public class " .. name, {})
  end
  return vm
end

local function create_xstream(vm, loader)
  for _, name in ipairs(class_names) do
    loader:load(name)
  end
  vm:churn(EDEN_BYTES // arguments.loaders)
end

-- `while (true) new XStream();` until its allocation has caused enough young collections, whose events it returns.
local function run_loop(vm, shared_loader)
  local events = {}
  local unsubscribe = vm:on("gc", function(event) events[#events + 1] = event.kind == "young" and event or nil end)
  while #events < arguments.rounds do
    create_xstream(vm, shared_loader or vm:loader { name = "CompositeClassLoader" })
  end
  unsubscribe()
  vm:set { gc_log = false }
  return events
end

local function count_visited_roots(event) return event.roots.dictionary.visited + event.roots.loaders.visited end

local series = {}

-- Adds the pauses to the chart, and returns the first and the last collection.
local function report_pauses(name, events)
  local pauses, first, last = {}, events[1], events[arguments.rounds]
  for round = 1, arguments.rounds do
    pauses[round] = events[round].seconds * 1000
  end
  series[#series + 1] = { name, pauses }
  print(("pause: %.2f ms, then %.2f ms"):format(pauses[1], pauses[#pauses]))
  print(
    ("interval: %.0f ms, then %.0f ms"):format(
      (events[2].time - first.time) * 1000,
      (last.time - events[#pauses - 1].time) * 1000
    )
  )
  print(("roots visited: %d, then %d"):format(count_visited_roots(first), count_visited_roots(last)))
  return first, last
end

print("JVM flags: " .. JVM_FLAGS)
for _, run in ipairs {
  {
    title = "JDK 7 visits every dictionary entry, and its 1,009 buckets make each load slower than the last",
    options = { profile = "jdk7", gc_log = arguments.log or io.stdout, gc_log_roots = arguments.log ~= nil },
    roots_per_loader = class_count,
  },
  {
    title = "JDK 8 and later visit every loader, and JDK 17's dictionary grows",
    options = { profile = "jdk17" },
    roots_per_loader = 1,
  },
} do
  runner.print_section(run.title)
  local vm <close> = create_runtime(run.options)
  local first, last = report_pauses(run.options.profile, run_loop(vm))
  local added_loaders = (last.dictionary_entries - first.dictionary_entries) / class_count
  local added_roots = count_visited_roots(last) - count_visited_roots(first)
  runner.check_equal(
    ("each dead loader adds %d to the roots visited"):format(run.roots_per_loader),
    added_loaders > 0 and math.abs(added_roots / run.roots_per_loader - added_loaders) <= 1,
    true
  )
  runner.check_equal("full collections that the loop caused", vm:stats().full_collections, 0)
  vm:collect() -- as `jmap -histo:live` does
  runner.check_equal("after a full collection the roots are few again", count_visited_roots(vm:scavenge()) < 100, true)
end

runner.print_section "The fix on any JDK: give every XStream the application's loader"
local shared <close> = create_runtime { profile = "jdk7" }
local first, last = report_pauses("jdk7, one loader", run_loop(shared, shared.app))
runner.check_equal("growth in the roots visited", count_visited_roots(last) - count_visited_roots(first), 0)

runner.print_section "A cure that no JDK has: scavenges unload the loaders that die young"
local cured <close> = create_runtime { class_unloading = "young" }
last = select(2, report_pauses("young unloading", run_loop(cured)))
runner.check_equal("the dictionary stays small", last.dictionary_entries < 100 + 3 * class_count, true)
runner.check_equal("full collections", cured:stats().full_collections, 0)

runner.print_chart {
  title = "The young pause in the XStream loop",
  x = "young collection",
  y = "ms",
  log_y = true,
  series = series,
}
