local harness = require "spec.compiler.harness"

-- In busted, globals are behind an `__index` function.
local math, table, setmetatable, ipairs = math, table, setmetatable, ipairs

describe("compiled code", function()
  it("reads strings that Lua has, has dropped or never had", function()
    harness.assert_same_outcomes(function(vm)
      local Token = vm.app:define("public class Token", { "public String text", "public Object any" })
      local token, run_count = Token(), 0
      local run = harness.define_body(vm, function(index)
        local text = token.text
        return { text, text == "known", token.any, text:sub(index, index + 1), text:sub(2, 60), text:sub(index, 0) }
      end, "int")
      return function()
        run_count = run_count + 1
        token.text = ({ "known", "dropped " .. run_count, ("long "):rep(20), "", "a\0b" })[run_count % 5 + 1]
        token.any = ({ 7, 2.5, true, "text", ipairs })[run_count % 7]
        collectgarbage "step"
        return run(run_count % 9 - 3)
      end
    end)
  end)

  it("adds string keys to tables, and notices new metamethods", function()
    harness.assert_same_outcomes(function(vm)
      return harness.define_body(vm, function()
        local record, metatable, log = { a = 1, b = nil, c = 3 }, { placeholder = true, other = true }, {}
        local proxy = setmetatable({ present = 1 }, metatable)
        log[1] = proxy.missing -- Lua now caches that there is no __index
        metatable.placeholder, metatable.other = nil, nil
        metatable.__index, metatable.__newindex = record, record
        for _, key in ipairs { "a", "b", "d", "e", "present", "f" } do
          proxy[key] = #key
          record.c = nil
          record.c = key
        end
        return { record, log, proxy, proxy.d }
      end)
    end)
  end)

  it("pushes and pops objects on a table", function()
    harness.assert_fully_compiled(function(vm)
      local Item = vm.app:define("public class Item", { "public int number" })
      local items, stack = vm:array(Item, { Item(), Item(), Item() }), {}
      return harness.define_body(vm, function()
        local total = 0
        for index = 1, 9 do
          items[index % 3 + 1].number = index
          stack[#stack + 1] = items[index % 3 + 1]
        end
        while #stack > 0 do
          total = 2 * total + table.remove(stack).number
        end
        return table.remove(stack) or total
      end)
    end)
  end)

  it("rounds an integer quotient down as the float quotient does", function()
    harness.assert_same_outcomes(function(vm)
      local run = harness.define_body(
        vm,
        function(n)
          return { math.floor(n / 2), math.floor(n / 3), math.floor(n / 0x7fffffff), math.ceil(n / 3), math.type(n) }
        end,
        "long"
      )
      local dividends = { 0, 7, -7, -6, (1 << 52) - 2, -(1 << 52), 2147483646, (1 << 53) + 1, math.mininteger + 1 }
      local run_count = 0
      return function()
        run_count = run_count + 1
        return run(dividends[run_count % #dividends + 1])
      end
    end)
  end)

  it("draws the interpreter's random numbers", function()
    harness.assert_fully_compiled(function(vm)
      math.randomseed(42)
      return harness.define_body(vm, function()
        local text = math.random() .. " " .. math.random(1) .. " " .. math.random(5) .. " " .. math.random(-3, 1000)
        return text .. " " .. math.random(0) .. " " .. math.random(math.mininteger, math.maxinteger)
      end)
    end)
  end)

  it("tests and casts classes", function()
    harness.assert_fully_compiled(function(vm)
      local Named = vm.app:define("public interface Named", {})
      local Base = vm.app:define("public class Base", {})
      local Derived = vm.app:define("public class Derived extends Base implements Named", {})
      local values = vm:array(Base, 3)
      values[1], values[2] = Base(), Derived()
      return harness.define_body(vm, function()
        local bits = 0
        for index = 1, #values do
          local value = Base:cast(values[index])
          bits = 8 * bits + (Base:is_instance(value) and 4 or 0) + (Named:is_instance(value) and 2 or 0)
          if Derived:is_instance(value) and Named:cast(value) == value then bits = bits + 1 end
        end
        return bits
      end)
    end)
  end)

  it("leaves a failing cast to the interpreter", function()
    harness.assert_same_outcomes(function(vm)
      local Base = vm.app:define("public class Base", {})
      local Derived = vm.app:define("public class Derived extends Base", {})
      local run = harness.define_body(vm, function(value) return Derived:cast(value) == value end, "Object")
      local values, run_count = { Derived(), Derived(), Base(), 7, "text" }, 0
      return function()
        run_count = run_count + 1
        return run(values[run_count % 6])
      end
    end)
  end)
end)
