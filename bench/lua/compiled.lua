-- Albedo's fixtures for the loops of the "compiled" suite. They add to those of targets.lua.
local albedo = require "albedo"

local factories = setmetatable({}, { __index = require "bench.lua.targets" })

--- Loops take their subjects from an array in rotation, so that the compiler cannot hoist the work out.
function factories.points(fixtures)
  local points = fixtures.vm:array(fixtures.Point, 8)
  for index = 1, #points do
    points[index] = fixtures.Point()
    points[index].x = 1
  end
  return points
end

function factories.x_field(fixtures) return fixtures.Point:get_field "x" end
function factories.x_path(fixtures) return (fixtures.Point:compile "x") end
function factories.x_reference(fixtures) return albedo.unsafe.field(fixtures.Point, "ref int x") end

--- `m0` to `m7` are as in Peer.java.
function factories.Eight(fixtures)
  local members = { { "public int x", 1 } }
  for index = 0, 7 do
    members[("public int m%d(int)"):format(index)] = function(self, from) return from + self.x end
  end
  return fixtures.app:define("public class Eight", members)
end

function factories.eight(fixtures) return fixtures.Eight() end
function factories.m0(fixtures) return fixtures.Eight:get_method("m0", "int") end
function factories.bound_m0(fixtures) return fixtures.m0:bind(fixtures.eight) end
function factories.unsafe_m0(fixtures) return albedo.unsafe.method(fixtures.Eight, "int m0(int)") end

--- Its handler forwards each call, as that of Peer.java does.
function factories.forwarding_proxy(fixtures)
  local Stepper = fixtures.app:define("public interface Stepper", { "int step(int)" })
  local target = fixtures.app:define("public class Target implements Stepper", {
    { "public int x", 1 },
    ["public int step(int)"] = function(self, from) return from + self.x end,
  })()
  return fixtures.app:create_proxy({ Stepper }, function(_, method, ...) return method:invoke(target, ...) end)
end

function factories.method_names() return { "m0", "m1", "m2", "m3", "m4", "m5", "m6", "m7" } end

function factories.methods(fixtures)
  local methods = {}
  for index, name in ipairs(fixtures.method_names) do
    methods[index] = fixtures.Eight:get_method(name, "int")
  end
  return methods
end

--- `job.statement` in a compiled loop. It sees `r`, `i`, `slot` (1 to 8 in rotation), and fixtures as upvalues.
function factories.run_compiled(fixtures)
  local statement, lines = fixtures.job.statement, { "local fixtures = ..." }
  for name in (" " .. statement):gmatch '[^%w_.:"]([%a_][%w_]*)' do
    if factories[name] then lines[#lines + 1] = ("local %s = fixtures.%s"):format(name, name) end
  end
  lines[#lines + 1] = "return function(n) local r = 0 for i = 1, n do local slot = (i & 7) + 1"
  lines[#lines + 1] = statement .. " end return r end"
  return fixtures.vm:compile_function(assert(load(table.concat(lines, "\n"), "=statement"))(fixtures))
end

--- Returns a function that makes a new body of over 100 instructions: 9 in each statement, and a loop.
function factories.create_body(fixtures)
  local statements = ("total = total + points[index].x * point.y - index "):rep(11)
  local source = "local point, points = ... local total = 0 for index = 1, #points do " .. statements .. "end"
  return function() return fixtures.vm:compile_function(assert(load(source .. " return total"))) end
end

function factories.bodies_to_compile() return {} end

return factories
