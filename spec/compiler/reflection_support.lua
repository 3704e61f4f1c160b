-- Helpers of the specs of compiled reflection and of the compiler's reports.
local assert = require "luassert"
local support = require "spec.support"

local reflection_support = {}

reflection_support.ITERATIONS = 500

-- A runtime that compiles early. Counts of exits and bytes hold only without stress.
function reflection_support.create_runtime(options)
  local settings = { compile_threshold = 20, stress = false }
  for name, value in pairs(options or {}) do
    settings[name] = value
  end
  return support.create_runtime(settings)
end

-- A compiled loop, with a profile of its own, that returns the last result of `operation(index)`.
function reflection_support.compile_loop(vm, operation)
  local source = [[
    local operation = ...
    return function(count)
      local result
      for index = 1, count do result = operation(index) end
      return result
    end]]
  return vm:compile_function(assert(load(source))(operation))
end

-- Warms up a loop over `operation`, and runs it again. Returns `result`, and that run's `exit_count`, `heap_bytes` and
-- `lua_bytes` for each iteration, rounded down; also `call_sites` by name, and the `loop`.
function reflection_support.measure_loop(vm, operation)
  local loop, iterations = reflection_support.compile_loop(vm, operation), reflection_support.ITERATIONS
  loop(4 * iterations)
  collectgarbage "stop"
  local function run_loop(count)
    local kilobytes = collectgarbage "count"
    return loop(count), (collectgarbage "count" - kilobytes) * 1024
  end
  local _, loop_end_bytes = run_loop(1)
  local exit_count, heap_bytes = vm:get_compilation(loop).exit_count, vm:stats().allocated_bytes
  local result, lua_bytes = run_loop(iterations)
  collectgarbage "restart"
  local compilation, call_sites = vm:get_compilation(loop), {}
  assert.same({ "compiled" }, { compilation.state, compilation.reason })
  for _, site in ipairs(compilation.call_sites) do
    call_sites[site.name] = site
  end
  return {
    result = result,
    exit_count = compilation.exit_count - exit_count,
    heap_bytes = (vm:stats().allocated_bytes - heap_bytes) // iterations,
    lua_bytes = math.max(0, lua_bytes - loop_end_bytes) // iterations,
    call_sites = call_sites,
    loop = loop,
  }
end

-- Asserts that `operation` runs without exits or allocation, and that its last result is `expected`.
function reflection_support.assert_optimized(vm, expected, operation)
  local run = reflection_support.measure_loop(vm, operation)
  assert.same({ expected, 0, 0, 0 }, { run.result, run.exit_count, run.heap_bytes, run.lua_bytes })
  return run
end

return reflection_support
