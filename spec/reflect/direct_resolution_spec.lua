local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function

describe("a direct call", function()
  support.describe_each_tier(describe, function(options)
    local vm
    before_each(function() vm = support.create_runtime(options) end)

    local function call_step(receiver, ...) return receiver:step(...) end

    it("is checked against the resolved method, across packages and loaders", function()
      local Task = vm.app:define("public abstract class a.Task", { "protected abstract String step()" })
      local Runner = vm.app:define("public class a.Runner", {})
      local Job =
        vm:loader()
          :define("public class b.Job extends a.Task", { ["protected String step()"] = create_constant_function "job" })
      assert.equal("job", vm:as(Task, call_step, Job()))
      assert.equal("job", vm:as(Runner, call_step, Job()))
      assert_raises("IllegalAccessError", "protected", call_step, Job())
    end)

    it("prefers the overloads of the caller's class on its own instances", function()
      local Base =
        vm.app:define("public class Base", { ["public String step(long)"] = create_constant_function "long" })
      local Sub = vm.app:define("public class Sub extends Base", {
        ["public String step(int)"] = create_constant_function "int",
        ["public String step(String)"] = create_constant_function "string",
      })
      for _ = 1, 2 do
        assert.equal("int", call_step(Sub(), 1))
        assert.equal("long", vm:as(Base, call_step, Sub(), 1))
        assert.equal("string", vm:as(Base, call_step, Sub(), "x"))
      end
    end)

    it("resolves a static member from the class that is named", function()
      local Base = vm.app:define(
        "public class Base",
        { ["private static int f"] = 1, ["private static int m()"] = create_constant_function(1) }
      )
      local Sub = vm.app:define(
        "public class Sub extends Base",
        { ["public static int f"] = 2, ["public static int m()"] = create_constant_function(2) }
      )
      assert.same({ 2, 2 }, vm:as(Base, function() return { Sub.static.f, Sub.static.m() } end))
    end)

    it("selects a covariant method, not its bridge, in any order and from any class", function()
      local bridge = { "public Object step()", function(self) return self:step() end }
      local specific = { "public String step()", create_constant_function "specific" }
      local Base = vm.app:define("public class Base", { ["public Object step()"] = create_constant_function "base" })
      vm.app:define("public class Parent", { specific })
      for header, members in pairs {
        ["A"] = { bridge, specific },
        ["B"] = { specific, bridge },
        ["C extends Base"] = { specific },
        ["D extends Parent"] = { bridge },
      } do
        local receiver = vm.app:define("public class " .. header, members)()
        assert.equal("specific", call_step(receiver))
        assert.equal("specific", vm:as(Base, call_step, receiver))
      end
    end)

    it("loads no type of an overload that the arguments cannot fit", function()
      local requested_names = {}
      local loader = vm:loader { find = function(_, name) requested_names[name] = true end }
      local Logger = loader:define("public class Logger", {
        ["public Logger(long)"] = create_constant_function(),
        ["public Logger(optional.Absent)"] = create_constant_function(),
        ["public String step(long)"] = create_constant_function "long",
        ["public String step(Object)"] = create_constant_function "object",
        ["public String step(optional.Absent)"] = create_constant_function "absent",
        ["public optional.Result step(boolean)"] = create_constant_function(),
      })
      local logger = Logger(1)
      assert.same({ "long", "object", "object" }, { logger:step(1), logger:step "x", logger:step(logger) })
      assert.is_nil(requested_names["optional.Absent"])
      assert.equal("object", logger:step(nil))
      assert_raises("NoClassDefFoundError", "optional%.Result", call_step, logger, true)
      assert_raises("NoClassDefFoundError", "optional%.Absent", Logger, nil)
      assert.equal("absent", logger:step(loader:define("public class optional.Absent", {})()))
    end)

    it("chooses in a large overload set as in a small one", function()
      vm.app:define("public interface Marker", {})
      vm.app:define("public class Base", {})
      local Sub = vm.app:define("public class Sub extends Base", {})
      local Marked = vm.app:define("public class Marked implements Marker", {})
      local types = { "int", "long", "double", "boolean", "String", "Object", "Base", "Marker", "Base[]", "int[]" }
      types[#types + 1], types[#types + 2] = "Integer", "Object[]"
      local values = { 1, 1 << 40, 0.5, true, "x", {}, Sub(), Marked(), vm:array(Sub, 1), vm:array("int", 1) }
      values[#values + 1], values[#values + 2] = vm:box("int", 1), vm:array("String", 1)
      math.randomseed(support.seed + 1)
      for _ = 1, 10 do
        local members = {}
        for _ = 1, 12 do
          local parameters = types[math.random(#types)] .. ", " .. types[math.random(#types)]
          members[("public String step(%s)"):format(parameters)] = create_constant_function(parameters)
        end
        local small = vm:loader():define("public class Small", members)()
        for index = 1, 20 do
          members[("public String step(absent.T%d, int)"):format(index)] = create_constant_function "absent"
        end
        local large = vm:loader():define("public class Large", members)()
        local function get_outcome(...)
          local succeeded, result = pcall(call_step, ...)
          return succeeded and result or result.kind
        end
        for _, first in ipairs(values) do
          for _, second in ipairs(values) do
            assert.equal(get_outcome(small, first, second), get_outcome(large, first, second))
          end
        end
      end
    end)

    it("finds each default method among many interfaces, and one that is added later", function()
      local names, interfaces = {}, {}
      for index = 1, 20 do
        names[index] = "I" .. index
        interfaces[index] = vm.app:define(
          "public interface I" .. index,
          { [("default int m%d()"):format(index)] = create_constant_function(index) }
        )
      end
      vm.app:define("public interface Override extends I3", { ["default int m3()"] = create_constant_function(-3) })
      local Class = vm.app:define("public class C implements Override, " .. table.concat(names, ", "), {})
      local receiver = Class()
      for index = 1, 20 do
        local expected = index == 3 and -3 or index
        assert.equal(expected, receiver["m" .. index](receiver))
        assert.equal(expected, Class:get_method("m" .. index):invoke(receiver))
      end
      interfaces[5]:redefine {
        ["default int step()"] = create_constant_function(0),
        ["default int m6()"] = create_constant_function(0),
      }
      assert.equal(0, receiver:step())
      assert.equal(0, Class:get_method("step"):invoke(receiver))
      assert_raises("IncompatibleClassChangeError", "conflicting", function() receiver:m6() end)
    end)
  end)

  it("names the member's kind when it is used as the other", function()
    local vm = support.create_runtime()
    vm.app:define("public interface Task", { ["default void run()"] = create_constant_function() })
    vm.app:define("public class Base", { "public int count" })
    local Sub = vm.app:define("public class Sub extends Base implements Task", {})
    assert_raises(
      "NoSuchFieldError",
      "has no field 'run': that is a method.*redefine",
      function() Sub().run = print end
    )
    assert_raises("NoSuchMethodError", "has no method 'count': that is a field", function() return Sub.super.count end)
  end)
end)
