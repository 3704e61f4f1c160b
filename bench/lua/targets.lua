-- Albedo's fixture factories for the target and access mode suites. Each receives `fixtures`, which holds the job and
-- creates other fixtures on demand.
local albedo = require "albedo"

local factories = {}

function factories.albedo() return albedo end
function factories.vm(fixtures) return albedo.new(fixtures.job.options) end
function factories.app(fixtures) return fixtures.vm.app end
function factories.library_path() return os.getenv "ALBEDO_BUILD" .. "/bench/libbodies.so" end
function factories.bodies(fixtures) return albedo.library(fixtures.library_path) end

function factories.Point(fixtures)
  return fixtures.app:define("public class Point", {
    "public int x",
    "public int y",
    { "private int hidden", 1 },
    ["public static int add(int, int)"] = fixtures.bodies.add,
    ["public static double mixed(int, double, long, float, boolean, double)"] = fixtures.bodies.mixed,
    ["public int step(Point this, int from)"] = fixtures.bodies.point_step,
    ["public int next(int)"] = function(_, from) return from + 1 end,
    ["public static int successor(int)"] = function(from) return from + 1 end,
    ["public int read_hidden(int)"] = function(self, times)
      local value
      for _ = 1, times do
        value = self.hidden
      end
      return value
    end,
  })
end

local function initialize_point(point)
  point.x, point.y = 1, 2
  return point
end

function factories.point(fixtures) return initialize_point(fixtures.Point()) end

function factories.derived(fixtures)
  local class = fixtures.Point
  for level = 1, 3 do
    class = fixtures.app:define(("public class Derived%d extends %s"):format(level, class.name), {})
  end
  return initialize_point(class())
end

function factories.CPair(fixtures)
  local constructor = { "public CPair(CPair this, int, int)", fixtures.bodies.point_init }
  return fixtures.app:define("public class CPair", { "public int x", "public int y", constructor })
end

function factories.LuaPair(fixtures)
  local function construct_pair(self, x, y)
    self.x, self.y = x, y
  end
  return fixtures.app:define(
    "public class LuaPair",
    { "public int x", "public int y", { "public LuaPair(int, int)", construct_pair } }
  )
end

function factories.particle(fixtures)
  fixtures.app:define("struct Position", { { "int x", 1 }, "int y" })
  return fixtures.app:define("public class Particle", { "public Position position" })()
end

function factories.ints(fixtures) return fixtures.vm:array("int", 8) end
function factories.buffer(fixtures) return fixtures.vm:buffer("int", 8) end
function factories.address(fixtures) return albedo.pointer(fixtures.buffer) end
function factories.peek() return albedo.peek end
function factories.poke() return albedo.poke end

function factories.add(fixtures) return fixtures.Point.static.add end
function factories.bound_add(fixtures) return fixtures.Point:get_method("add", "int", "int"):bind() end
function factories.mixed(fixtures) return fixtures.Point.static.mixed end
function factories.step(fixtures) return fixtures.Point:get_method("step", "int") end
function factories.get_x(fixtures) return (albedo.unsafe.field(fixtures.Point, "int x")) end
function factories.repeat_call(fixtures) return fixtures.vm:import(fixtures.bodies, "int repeat_call(pointer, int)") end
function factories.callback(fixtures) return fixtures.Point:get_method("successor", "int"):pointer() end

--- The members of the small class that every variant defines.
function factories.small()
  return { "public int x", "public int y", { "public int step(int)", function(self, from) return from + self.x end } }
end

-- Access modes. Every mode accesses a member of `Secret`, whose `direct_*` methods loop inside the class.

function factories.Secret(fixtures)
  local members = {
    "private int counter",
    "private String token",
    ["public Secret()"] = function(self)
      self.counter, self.token = 1, "TopSecret"
    end,
    ["private int reveal(Secret this, int from)"] = fixtures.bodies.point_step,
  }
  for name, mode in pairs { token = "self.token", counter = "self.counter", reveal = "self:reveal(r)" } do
    local source = ("local self, n = ... local r = 0 for _ = 1, n do r = %s end return r"):format(mode)
    members[("public %s direct_%s(int)"):format(name == "token" and "String" or "int", name)] = load(source)
  end
  return fixtures.app:define("public class Secret", members)
end

function factories.secret(fixtures) return fixtures.Secret() end
function factories.field(fixtures)
  local field = fixtures.Secret:get_declared_field(fixtures.job.member)
  return field:set_accessible(true)
end
function factories.method(fixtures) return fixtures.Secret:get_declared_method("reveal", "int"):set_accessible(true) end
function factories.delegate(fixtures) return fixtures.method:bind(fixtures.secret) end
function factories.unsafe_call(fixtures) return albedo.unsafe.method(fixtures.Secret, "int reveal(int)") end
function factories.unsafe_get(fixtures) return (albedo.unsafe.field(fixtures.Secret, fixtures.job.declaration)) end
function factories.compiled_get(fixtures)
  return (fixtures.vm:as(fixtures.Secret, fixtures.Secret.compile, fixtures.Secret, fixtures.job.member))
end

--- Unboxes its argument: a box that a method returns is converted to a Lua value.
function factories.unboxed(fixtures)
  local identity = { "public static Object identity(Object)", function(value) return value end }
  return fixtures.app:define("public class Unboxer", { identity }).static.identity
end

return factories
