local support = require "spec.support"

describe("redefining one of many overloads before each call", function()
  local function define_arguments(vm, count)
    local arguments = {}
    for index = 1, count do
      arguments[index] = vm.app:define(("public class T%d"):format(index), {})()
    end
    return arguments
  end

  local function set_overload(class, modifiers, index, result)
    class:redefine { [("%s int pick(T%d)"):format(modifiers, index)] = function() return result end }
  end

  -- Each overload set is a userdata as large as its overloads, so Lua's allocations measure the work.
  local function measure_kilobytes(count)
    local vm = support.create_runtime { stress = false }
    local arguments, Host = define_arguments(vm, count), vm.app:define("public class Host", {})
    local host = Host()
    collectgarbage()
    local initial_kilobytes = collectgarbage "count"
    for _, sign in ipairs { 1, -1 } do
      for index = 1, count do
        set_overload(Host, "public", index, sign * index)
        assert(host:pick(arguments[index]) == sign * index)
      end
    end
    return collectgarbage "count" - initial_kilobytes
  end

  it("takes linear work", function()
    support.set_lua_gc_mode "stopped"
    assert.is_true(measure_kilobytes(1000) < 12 * measure_kilobytes(100))
  end)

  for _, modifiers in ipairs { "public", "public static" } do
    it(("selects as a fresh class does, among %s methods"):format(modifiers), function()
      local vm = support.create_runtime()
      local arguments, Host = define_arguments(vm, 41), vm.app:define("public class Host", {})
      local subclass_instance, host = vm.app:define("public class Sub extends T3", {})(), Host()
      for index = 1, 40 do
        set_overload(Host, modifiers, index, index)
      end
      local function pick(...)
        if modifiers == "public" then return host:pick(...) end
        return Host.static.pick(...)
      end
      assert.same({ 7, 3 }, { pick(arguments[7]), pick(subclass_instance) })
      set_overload(Host, modifiers:gsub("public", "private"), 41, 41)
      support.assert_raises("IllegalAccessError", "pick", pick, arguments[41])
      Host:redefine { [modifiers .. " int pick(long)"] = function() return -1 end }
      assert.equal(-1, pick(1))
      support.assert_raises("IllegalArgumentException", "no overload", pick, "text")
    end)
  end
end)
