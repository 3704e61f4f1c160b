-- The worker for Lua 5.4 and LuaJIT (harness/process.lua has the protocol). Its argument is a job, as a Lua table.

---@class bench.Job also holds the sizes that its fixtures read
---@field code string a statement, or a value for `r`; it sees the count `n`, the index `i`, and fixtures as locals
---@field check? string|number a condition on `r` after the loop, or its expected value; by default `r == n`
---@field fixtures? string a module in bench/lua that maps fixture names to factories
---@field required_fixtures? string fixtures that must exist, although the code does not name them
---@field setup? string a statement to run before each sample, untimed
---@field has_own_loop? boolean the code has a loop of its own
---@field processor_time? boolean for samples so long that other processes would interrupt them all
---@field measures_allocation? boolean count the bytes allocated in both heaps
---@field measures_resident? boolean count the growth of resident memory
local job = assert(load("return " .. arg[1]))()

-- Enough operations to average over, and few enough to run with Lua's collector stopped.
local ALLOCATION_SAMPLE_OPERATIONS = 1000

local clock = (job.processor_time or _VERSION == "Lua 5.1") and os.clock or require("handwritten").clock
local factories = job.fixtures and require("bench.lua." .. job.fixtures) or {}
local fixtures = setmetatable({ job = job }, {
  __index = function(self, name)
    self[name] = factories[name](self)
    return rawget(self, name)
  end,
})

--- Creates the fixtures that `source` references, and returns code that declares them as locals.
local function declare_fixture_locals(source)
  local lines = {}
  for previous, name in (" " .. source):gsub('%b""', ""):gmatch "([^%w_])([%a_][%w_]*)" do
    if factories[name] and previous ~= "." and previous ~= ":" and fixtures[name] ~= nil then
      lines[#lines + 1] = ("local %s = fixtures.%s "):format(name, name)
    end
  end
  return table.concat(lines)
end

local function compile_snippet(parameters, source)
  return assert(load("local fixtures, " .. parameters .. " = ... " .. declare_fixture_locals(source) .. source, "=job"))
end

declare_fixture_locals(job.required_fixtures or "")
local code = load("return " .. job.code) and "r = " .. job.code or job.code
local run_loop =
  compile_snippet("n", ("local r = 0 %s %s end return r"):format(job.has_own_loop and "do" or "for i = 1, n do", code))
local run_setup = compile_snippet("n", job.setup or "")
local check_result =
  compile_snippet("n, r", "return " .. (type(job.check) == "number" and "r == " or "") .. (job.check or "r == n"))

local function get_resident_bytes()
  if not job.measures_resident then return 0 end
  local file = assert(io.open "/proc/self/smaps_rollup")
  local kibibytes = file:read("*a"):match "Rss:%s*(%d+)"
  file:close()
  return kibibytes * 1024
end

local function measure_bytes_per_operation(count)
  collectgarbage "stop"
  local core_bytes, lua_bytes = fixtures.vm:stats().allocated_bytes, collectgarbage "count"
  run_loop(fixtures, count)
  lua_bytes = (collectgarbage "count" - lua_bytes) * 1024
  core_bytes = fixtures.vm:stats().allocated_bytes - core_bytes
  collectgarbage "restart"
  return math.floor((core_bytes + lua_bytes) / count + 0.5)
end

io.stdout:setvbuf "line"
print "ready"
for line in io.lines() do
  local count, retained = assert(tonumber(line)), get_resident_bytes()
  run_setup(fixtures, count)
  local start = clock()
  local result = run_loop(fixtures, count)
  local seconds = clock() - start
  retained = get_resident_bytes() - retained
  result = check_result(fixtures, count, result) and count or -1
  local bytes = job.measures_allocation
      and " bytes=" .. measure_bytes_per_operation(math.min(count, ALLOCATION_SAMPLE_OPERATIONS)) * count
    or ""
  print(
    ("result=%d seconds=%.9f%s%s"):format(
      result,
      seconds,
      bytes,
      job.measures_resident and " retained=" .. retained or ""
    )
  )
end
