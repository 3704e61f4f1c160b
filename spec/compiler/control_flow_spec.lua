local harness = require "spec.compiler.harness"

-- In busted, globals are behind an `__index` function.
local ipairs, math, pairs, setmetatable, table, tostring = ipairs, math, pairs, setmetatable, table, tostring
local error, pcall, xpcall = error, pcall, xpcall

local function it_compiles(name, create_body)
  it(name, function()
    harness.assert_fully_compiled(function(vm) return harness.define_body(vm, create_body(vm)) end)
  end)
end

local function it_matches(name, create_body)
  it(name, function()
    harness.assert_same_outcomes(function(vm) return harness.define_body(vm, create_body(vm)) end)
  end)
end

describe("compiled code runs", function()
  it_compiles("nested loops of every kind, with break and goto", function()
    return function()
      local total = 0
      for row = 1, 4 do
        local column = 0
        while column < 5 do
          column = column + 1
          if column == row then goto continue end
          repeat
            local step = column * 2
            total = total + step
          until total % 3 == 0 or step > 4
          if total > 60 then break end
          ::continue::
        end
        for fraction = 1, 0, -0.25 do
          total = total + math.floor(fraction * 4)
        end
      end
      return total
    end
  end)

  it_compiles("a loop whose variables change their types", function()
    return function()
      local sum, last, flag = 0, nil, false
      for index = 1, 6 do
        sum, last = sum + index / 2, index % 2 == 0 and "even" or index
        flag = not flag and 1.5
      end
      return sum .. last .. tostring(flag)
    end
  end)

  it_compiles("a loop that assigns its own variable", function()
    return function()
      local total = 0
      for index = 1, 5 do
        index = index * 2 -- luacheck: ignore
        total = total + index
      end
      return total
    end
  end)

  it_compiles("ipairs, pairs and an iterator written in Lua", function(vm)
    local list, map, array = { 3, 4.5, 5, nil, 7 }, { a = 1, b = 2, [10] = 3 }, vm:array("short", { 1, 2, 3 })
    local function count_down(limit, value)
      if value > limit then return value - 1, value * value end
    end
    return function()
      local total = 0
      for index, value in ipairs(list) do
        total = total + index * value
      end
      for _, value in pairs(map) do
        total = total + value
      end
      for index, value in ipairs(array) do
        total = total + index * value
      end
      for value, square in count_down, 1, 4 do
        total = total + value * square
      end
      return total
    end
  end)

  it_compiles("helpers with several results, tail calls and recursion", function()
    local function divide(a, b) return a // b, a % b end
    local function add(a, b, c) return a + b + (c or 100) end
    local function compute_gcd(a, b)
      if b == 0 then return a end
      return compute_gcd(b, a % b)
    end
    local function compute_fibonacci(n) return n < 2 and n or compute_fibonacci(n - 1) + compute_fibonacci(n - 2) end
    return function()
      local quotient, remainder, missing = divide(17, 5)
      return add(divide(9, 2))
        + add(1, divide(quotient, remainder))
        + compute_gcd(84, 36)
        + compute_fibonacci(6)
        + (missing or 0)
    end
  end)

  it_compiles("a traversal that clears its table", function()
    return function()
      local map, total = { 1, 2, 3, [0.5] = 4 }, 0
      for index = -10, 10 do
        map[index * 1000], map["key" .. index] = 5, 6
      end
      for key, value in pairs(map) do
        map[key], total = nil, total + value
      end
      return total, next(map) == nil
    end
  end)

  it_compiles("upvalues and tables that it changes", function()
    local call_count, latest, cache = 0, nil, {}
    return function()
      call_count = call_count + 1
      local record = { call_count, "two", size = call_count % 3, nested = { x = 1.5 } }
      record.size, record[3] = record.size + #record, latest and latest.size
      table.insert(record, ("%d:%s"):format(record.size, record[2]:upper()))
      cache[call_count % 4], cache["key" .. call_count % 2] = record, true
      latest = record
      return record[#record] .. record.nested.x, #cache[call_count % 4]
    end
  end)

  it_compiles("closures of one prototype, and methods of plain tables", function()
    local Counter = {}
    Counter.__index = Counter
    function Counter:add(amount) self.count = self.count + amount end
    local adders = {}
    for index = 1, 30 do
      adders[index] = function(value) return value + index end
    end
    return function()
      local counter = setmetatable({ count = 0 }, Counter)
      for _, adder in ipairs(adders) do
        counter:add(adder(1))
      end
      return counter.count
    end
  end)

  it_compiles("protected calls that succeed", function(vm)
    local Box = vm.app:define("public class Box", {
      "public int size",
      ["public Box(int)"] = function(self, size) self.size = size end,
    })
    local function divide(a, b) return a // b, a % b end
    local function protect(a) return pcall(divide, a, 2) end
    return function()
      local is_made, box = pcall(Box, 9)
      local is_divided, quotient, remainder = xpcall(divide, tostring, box.size, 4)
      pcall(math.abs, 1)
      local _, half = protect(box.size)
      return { is_made, is_divided, quotient, remainder, half }
    end
  end)

  it_matches("protected calls that fail", function()
    local function check(index) return index % 2 == 0 and error { index } or 6 // (index % 3) end
    local function describe_error(err) return debug.traceback(tostring(err), 1):gsub("0x%x+", ""):sub(1, 400) end
    return function()
      local outcomes = {}
      for index = 1, 4 do
        outcomes[index] = { { pcall(check, index) }, { xpcall(check, describe_error, index) }, { pcall(nil) } }
      end
      return outcomes
    end
  end)

  it_matches("a recursive helper that the body defines", function()
    return function()
      local call_count = 0
      local function visit(depth)
        call_count = call_count + 1
        return depth == 0 and 1 or visit(depth - 1) + visit(depth - 1)
      end
      return visit(4) * 100 + call_count
    end
  end)

  it_matches("locals that closures share with a loop", function()
    return function()
      local total, getters = 0, {}
      local function add(amount) total = total + amount end
      for index = 1, 8 do
        add(index)
        total = total * 2
      end
      for index = 1, 3 do
        getters[index] = function() return index + total end
      end
      return getters[1]() + getters[3]()
    end
  end)

  it_matches("to-be-closed variables", function()
    local log = {}
    local closable = setmetatable({}, { __close = function() log[#log + 1] = #log end })
    local function count_to_three(_, value) return value < 3 and value + 1 or nil end
    return function()
      local total = 0
      for value in count_to_three, nil, 0, closable do
        local _ <close> = closable
        for step = 1, 3 do
          total = total + value * step
        end
      end
      return total + #log
    end
  end)

  it_matches("metamethods and coercions", function()
    local log = {}
    local function log_event(name)
      return function()
        log[#log + 1] = name
        return #log
      end
    end
    local metatable = {}
    for name in ("index newindex add len lt eq concat call tostring"):gmatch "%S+" do
      metatable["__" .. name] = log_event(name)
    end
    local first, second = setmetatable({}, metatable), setmetatable({}, metatable)
    return function()
      first.x, first[1] = 1, 2
      return { first.x, first[1], first + 1, #first, first < second, first == second, first .. "", first(), "2" * 3 }
    end
  end)

  it_matches("a vararg function's loop", function(vm)
    local sum = vm:compile_function(function(scale, ...)
      local total = 0
      for index = 1, select("#", ...) do
        for _ = 1, 3 do
          total = total + scale * index
        end
      end
      return total, ...
    end)
    return function() return { sum(2, "a", nil, "c") } end
  end)

  it_matches("a loop that goto enters in the middle", function()
    return function()
      local count = 0
      if count == 0 then goto middle end
      ::top::
      count = count + 2
      ::middle::
      count = count + 1
      if count < 20 then goto top end
      return count
    end
  end)

  it("with the new value of an upvalue, a global or a library function", function()
    harness.assert_same_outcomes(function(vm)
      local environment = { math = { abs = math.abs }, offset = 1 }
      local source =
        "local factor = 2; return function() return math.abs(-factor) + offset end, function(v) factor = v end"
      local body, set_factor = load(source, "=source", "t", environment)()
      local run, run_count = harness.define_body(vm, body), 0
      return function()
        run_count = run_count + 1
        if run_count == 5 then set_factor(2.5) end
        if run_count == 7 then environment.math.abs = math.floor end
        if run_count == 9 then environment.math = { abs = math.ceil } end
        if run_count == 10 then environment.offset = nil end
        if run_count == 11 then setmetatable(environment, { __index = { offset = 7 } }) end
        if run_count == 12 then debug.upvaluejoin(body, 2, function() return run_count end, 1) end
        return run()
      end
    end)
  end)
end)
