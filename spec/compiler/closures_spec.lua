local harness = require "spec.compiler.harness"
local support = require "spec.support"

-- In busted, globals are behind an `__index` function.
local collectgarbage, coroutine, debug, error, ipairs, pcall, select, table =
  collectgarbage, coroutine, debug, error, ipairs, pcall, select, table

local function it_compiles(name, body)
  it(name, function()
    harness.assert_fully_compiled(function(vm) return harness.define_body(vm, body) end)
  end)
end

local function it_matches(name, body)
  it(name, function()
    harness.assert_same_outcomes(function(vm) return harness.define_body(vm, body) end)
  end)
end

describe("compiled code creates closures", function()
  it_compiles("that share a variable with their function and with each other", function()
    local total = 0
    local function add(amount) total = total + amount end
    local function get_total() return total end
    for amount = 1, 4 do
      add(amount)
      total = total * 2
    end
    return total + get_total()
  end)

  it("in a generic `for` with a `break`, whose registers a later loop reuses", function()
    local vm = support.create_runtime { compile_threshold = 0 }
    local sum_elements = vm:compile_function(function(text, values)
      for letter in text:gmatch "." do
        if letter == "x" then break end
        values.get_letter = function() return letter end
      end
      local total = 0
      do
        local _, _ = 1, 2
        for index = 1, #values do
          total = total + (values[index + 1] or 0)
        end
      end
      return total
    end)
    assert.equal(9, sum_elements("", { 1, 2, 3, 4 }))
  end)

  it_compiles("with a new variable in each iteration", function()
    local getters, total = {}, 0
    for index = 1, 5 do
      local square = index * index
      getters[index] = function() return index + square end
      square = square + 1
      if index == 4 then break end
    end
    for _, getter in ipairs(getters) do
      total = total * 100 + getter()
    end
    return total
  end)

  it_compiles("on only some paths, and first inside a loop", function()
    local count, increment = 0, nil
    for index = 1, 6 do
      if index == 3 then increment = function() count = count + 10 end end
      if increment then increment() end
      count = count + 1
    end
    return count
  end)

  it_compiles("that are recursive, nested, and assign a variable of their grandparent", function()
    local call_count = 0
    local function sum(depth)
      (function() call_count = call_count + 1 end)()
      return depth == 0 and 0 or depth + sum(depth - 1)
    end
    return sum(6) * 100 + call_count
  end)

  it_matches("whose variables survive an exit, a yield, an error and a collection", function()
    local values = {}
    local function run(step)
      local list = { step }
      local function extend() list = { list[1] + 1, list } end
      extend()
      collectgarbage "step"
      coroutine.yield(extend, function() return list end)
      extend()
      error(list)
    end
    local resume = coroutine.wrap(run)
    local extend, get_list = resume(1)
    extend()
    values[1], values[2] = pcall(resume)
    extend()
    values[3] = get_list()
    return values
  end)

  it_matches("whose variables the debug library reaches after an exit", function()
    local value = 1
    local function get_value() return value end
    debug.setupvalue(get_value, 1, 20)
    local before = value
    debug.setlocal(1, 1, 300)
    return before + get_value()
  end)

  it("that capture a variable of a frame whose loop was entered", function()
    harness.assert_same_outcomes(function(vm)
      return vm:compile_function(function()
        local total, adders = 0, {}
        local function get_total() return total end
        tostring(coroutine.running()) -- exits
        for index = 1, 5 do
          adders[index] = function() total = total + index end
          adders[(index + 1) // 2]()
        end
        return total, get_total()
      end)
    end)
  end)
end)

describe("compiled code inlines a vararg function", function()
  local function sum(first, ...)
    for index = 1, select("#", ...) do
      first = first + (select(index, ...) or 100)
    end
    return first
  end
  local function forward(callee, ...) return callee(...) end
  local function count(...) return #{ ... } + table.pack(select(2, ...)).n end

  it_compiles("with any count of arguments", function() return sum(1) + sum(1, 2.5) + forward(sum, 1, nil, 3) end)
  it_compiles("that lists its arguments", function() return count() + count(1, 2, 3) end)

  it_matches("that exits, with its arguments and its traceback", function()
    local function inspect(first, ...)
      local _, last = debug.getlocal(1, -2)
      return { first, last, debug.getinfo(1, "l").currentline, ... }
    end
    return { forward(inspect, 1, 2, 3), inspect(), pcall(sum, 1, {}) }
  end)
end)

describe("the result of vm:compile_function", function()
  local function create_function(vm)
    local step = 1
    local compiled = vm:compile_function(function(count)
      local total = 0
      for _ = 1, count do
        total = total + step
      end
      return total
    end)
    assert.equal(1000, compiled(1000))
    return compiled
  end

  it("has the upvalues of the original, which debug.upvaluejoin replaces", function()
    local compiled, other_step = create_function(support.create_runtime()), 3
    assert.equal(1, debug.getinfo(compiled, "u").nups)
    debug.upvaluejoin(compiled, 1, function() return other_step end, 1)
    assert.equal(3000, compiled(1000))
  end)

  it("can be dumped, loaded and compiled again", function()
    local vm = support.create_runtime()
    local loaded = assert(load(string.dump(create_function(vm)), "loaded", "b"))
    debug.setupvalue(loaded, 1, 2)
    assert.equal(2000, loaded(1000))
    assert.equal(2000, vm:compile_function(loaded)(1000))
  end)

  it("shares its code with the other closures of its prototype #inplace", function()
    local vm, compile_count = support.create_runtime { compile_threshold = 0 }, 0
    vm:on("compile", function() compile_count = compile_count + 1 end)
    for _ = 1, 20 do
      create_function(vm)
    end
    local previous_count = compile_count
    for _ = 1, 5 do
      collectgarbage()
      create_function(vm)
    end
    assert.is_true(compile_count > 0)
    assert.equal(previous_count, compile_count)
  end)
end)

describe("compiled code has the interpreter's", function()
  local function return_nothing() end
  local function return_three() return 1, nil, 3 end

  it_compiles("border of a table whose constructor ends in a call", function()
    local lists = { { 1, nil, 3, nil, return_nothing() }, { nil, 2, return_nothing() }, { nil, return_three() } }
    return #lists[1] * 100 + #lists[2] * 10 + #lists[3]
  end)

  it("limit on nested protected calls", function()
    local function measure_depth(options)
      local function nest(depth, limit)
        if depth == limit then return depth end
        local has_succeeded, deepest = pcall(nest, depth + 1, limit)
        return has_succeeded and deepest or depth
      end
      local compiled = support.create_runtime(options):compile_function(function(limit) return (nest(1, limit)) end)
      for _ = 1, 50 do
        compiled(20)
      end
      return compiled(400)
    end
    local expected = measure_depth { compile_threshold = false }
    assert.is_true(expected < 200)
    assert.equal(expected, measure_depth { compile_threshold = 0 })
  end)
end)

describe("a runtime that keeps dropping compiled functions #inplace", function()
  it("compiles only those that run long", function()
    local vm, compile_count = support.create_runtime { compile_threshold = 200, stress = false }, 0
    vm:on("compile", function() compile_count = compile_count + 1 end)
    local function run_new_function(iteration_count)
      vm:compile_function(assert(load "local total = 0 for index = 1, ... do total = total + index end"))(
        iteration_count
      )
    end
    for _ = 1, 10 do
      for _ = 1, 20 do
        run_new_function(300)
      end
      collectgarbage()
      vm:collect()
    end
    local previous_count = compile_count
    assert.is_true(previous_count > 0 and previous_count < 100)
    run_new_function(20000)
    assert.equal(previous_count + 1, compile_count)
  end)
end)
