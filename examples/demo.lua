-- Albedo in a few seconds. Every figure is measured as it runs.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

local arguments = runner.parse_arguments(
  "Albedo: compiled bodies, inflating reflection, and the cost of class loaders to a young collection.",
  {
    { "loaders", "Loaders made in each round.", default = 25000, minimum = 1 },
    { "methods", "Fresh methods that are timed.", default = 2000, minimum = 1 },
    { "steps", "Steps of the compiled program.", default = 3000, minimum = 10 },
  },
  { "save" }
)

runner.print_section "One program, 100 bouncing balls: the same Lua bodies on plain tables and on Albedo's classes"
local BALL_COUNT, BOX_SIZE = 100, 500

local function initialize_ball(self, seed)
  self.x, self.y, self.dx, self.dy = seed * 37 % BOX_SIZE, seed * 91 % BOX_SIZE, seed % 7 + 1, seed % 11 + 1
end

local function move_ball(self)
  local x, y, has_bounced = self.x + self.dx, self.y + self.dy, false
  if x < 0 or x > BOX_SIZE then
    self.dx, has_bounced = -self.dx, true
  end
  if y < 0 or y > BOX_SIZE then
    self.dy, has_bounced = -self.dy, true
  end
  self.x, self.y = x, y
  return has_bounced
end

local function count_bounces(balls, step_count)
  local bounce_count = 0
  for _ = 1, step_count do
    for index = 1, #balls do
      if balls[index]:move() then bounce_count = bounce_count + 1 end
    end
  end
  return bounce_count
end

local function run_on_tables()
  local balls, metatable = {}, { __index = { move = move_ball } }
  for index = 1, BALL_COUNT do
    balls[index] = setmetatable({}, metatable)
    initialize_ball(balls[index], index)
  end
  return count_bounces(balls, arguments.steps)
end

local function run_on_classes(options)
  local vm <close> = albedo.new(options)
  local Ball = vm.app:define("public class Ball", {
    "private int x",
    "private int y",
    "private int dx",
    "private int dy",
    ["public Ball(int)"] = initialize_ball,
    ["public boolean move()"] = move_ball,
    ["public static long count_bounces(Ball[], int)"] = count_bounces,
  })
  local balls = vm:array(Ball, BALL_COUNT)
  for index = 1, BALL_COUNT do
    balls[index] = Ball(index)
  end
  return Ball.static.count_bounces(balls, arguments.steps), vm:list_compilations()
end

local function time_program(name, run, options)
  local start = albedo.clock()
  local bounce_count, compilations = run(options)
  print(("%-22s %8.2f ms"):format(name, (albedo.clock() - start) * 1000))
  return bounce_count, compilations
end
local expected_bounces = time_program("plain tables", run_on_tables)
local interpreted_bounces = time_program("classes, interpreted", run_on_classes, { compile_threshold = false })
local compiled_bounces, compilations = time_program("classes, compiled", run_on_classes)
print("\n" .. tostring(compilations))
runner.check_equal("bounces before compilation", interpreted_bounces, expected_bounces)
runner.check_equal("and after it", compiled_bounces, expected_bounces)

runner.print_section "C functions, called reflectively: libffi for 15 calls, then generated code"
print(("%-12s %14s %14s %14s"):format("ns per call", "calls 2 to 15", "call 16", "calls 18 to 31"))
local function time_calls(method, count, ...)
  local start = albedo.clock()
  for _ = 1, count do
    method:invoke(nil, ...)
  end
  return (albedo.clock() - start) * 1e9 / count
end
for _, case in ipairs {
  { "m", "cos", "double cos(double)", { 0.5 } },
  { "z", "crc32", "ulong crc32(ulong, String, uint)", { 0, "123456789", 9 } },
} do
  local vm <close> = albedo.new { inflation_threshold = 15 }
  local native_function, call_arguments = albedo.library(case[1])[case[2]], case[4]
  local before, during, after = {}, {}, {}
  for index = 1, arguments.methods do
    local Native = vm:loader():define("public class Native", { ["public static " .. case[3]] = native_function })
    local method = Native:get_declared_methods()[1]
    time_calls(method, 1, table.unpack(call_arguments))
    before[index] = time_calls(method, 14, table.unpack(call_arguments))
    assert(method:accessor().tier == "generic")
    during[index] = time_calls(method, 1, table.unpack(call_arguments))
    assert(method:accessor().tier == "generated", method:accessor().reason)
    time_calls(method, 1, table.unpack(call_arguments))
    after[index] = time_calls(method, 14, table.unpack(call_arguments))
  end
  print(
    ("%-12s %14.0f %14.0f %14.0f"):format(
      case[2],
      runner.get_median(before),
      runner.get_median(during),
      runner.get_median(after)
    )
  )
end

local ROUNDS, FULL_GC_ROUND = 10, 7
local SAMPLE_COUNT = 5 -- another process, or a page's first use, can only lengthen a pause
local LIVE_DATA = {} -- the application's own young objects
for index = 1, 100000 do
  LIVE_DATA[index] = 1000 + index
end
local series = {}

-- Each round loads one class many times, and then has a young collection. Returns how many dictionary entries each
-- visited.
local function measure_pauses(name, root_scan, shares_loader)
  local vm <close> = albedo.new { root_scan = root_scan, metaspace = "16g" }
  local Mapper = vm.app:define("public class Mapper", { "public static Object live" })
  local function measure_shortest_pause()
    local shortest
    for _ = 1, SAMPLE_COUNT do
      Mapper.static.live = vm:array("Long", LIVE_DATA)
      local event = vm:scavenge()
      shortest = shortest and shortest.seconds < event.seconds and shortest or event
      Mapper.static.live = nil
      collectgarbage()
    end
    return shortest
  end

  local rows, pauses, visits = { "pause, ms     ", "dictionary, % " }, {}, {}
  for round = 1, ROUNDS do
    for _ = 1, arguments.loaders do
      (shares_loader and vm.app or vm:loader()):load "Mapper"
    end
    collectgarbage()
    vm:scavenge() -- promotes the new loaders, so that each measured pause has the same amount to copy
    local event = measure_shortest_pause()
    pauses[round], visits[round] = event.seconds * 1000, event.roots.dictionary.visited
    rows[1] = rows[1] .. ("%6.2f"):format(pauses[round])
    rows[2] = rows[2] .. ("%6.0f"):format(100 * event.roots.dictionary.seconds / event.seconds)
    if round == FULL_GC_ROUND then
      vm:collect()
      rows[1], rows[2] = rows[1] .. " |", rows[2] .. " |"
    end
  end
  print(table.concat(rows, "\n"))
  series[#series + 1] = { name, pauses }
  return visits
end

runner.print_section(
  ("A new loader for each of %d loads a round, on JDK 7's collector (| is a full collection)"):format(arguments.loaders)
)
local visits = measure_pauses("new loaders", "dictionary", false)
runner.check_equal(
  "more entries visited in round 7 than in round 1",
  visits[FULL_GC_ROUND] - visits[1],
  (FULL_GC_ROUND - 1) * arguments.loaders
)
runner.check_equal("and in round 8, after the full collection", visits[FULL_GC_ROUND + 1] - visits[1], 0)

runner.print_section "One shared loader"
visits = measure_pauses("shared loader", "dictionary", true)
runner.check_equal("more entries visited in round 7", visits[FULL_GC_ROUND] - visits[1], 0)

runner.print_section(
  'New loaders again, with root_scan = "dirty": ' .. "only loaders that may point at young objects are visited"
)
visits = measure_pauses('new loaders, "dirty"', "dirty", false)
runner.check_equal("entries visited in round 7", visits[FULL_GC_ROUND], 0)

print()
runner.print_chart { title = "The young pause, shortest of " .. SAMPLE_COUNT, x = "round", y = "ms", series = series }
print "Next: start build/albedo and type `help tour`, or see docs/experiments.md."
