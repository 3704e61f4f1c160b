-- A stateful API fuzzer for sequences_spec.lua: generates random values, classes and callbacks, and runs random actions
-- on them.
local albedo = require "albedo"
local get_kind = require("albedo.core").kind

local Fuzzer = {}
Fuzzer.__index = Fuzzer

local function pick_random(list) return list[math.random(list.n or #list)] end
Fuzzer.pick_random = pick_random

Fuzzer.CLASSES = { "a.A", "a.B", "b.C", "a.S", "a.I" }
Fuzzer.TYPES =
  { "int", "byte", "double", "String", "Object", "Object", "Integer", "a.A", "a.I", "a.S", "int[]", "a.A[]" }
Fuzzer.HEADERS = {
  ["a.A"] = "public class a.A",
  ["a.B"] = "public class a.B extends a.A implements a.I",
  ["b.C"] = "public class b.C extends a.B",
  ["a.I"] = "public interface a.I",
  ["a.S"] = "public struct a.S",
}

-- A small set, so that the generated methods often override and overload each other.
local SIGNATURES = {
  "int m(int)",
  "Object m(Object)",
  "void m()",
  "a.A n(a.I, String)",
  "a.S n(a.S)",
  "String toString()",
  "int[] " .. ("long"):rep(12) .. "(Integer, double)",
}
local EDGE_VALUES =
  table.pack(nil, true, false, 0, 1, -1, 300, 0.5, 0 / 0, math.mininteger, "", "f", "a\0b", io.stdout, type)
local VALUE_BY_TYPE = { int = 1, byte = 2, double = 0.5, boolean = true, String = "text", Integer = 3 }
local POOL_KINDS = { "runtime", "loader", "class", "object", "object", "array", "method", "field", "function", "other" }
local POOL_BY_KIND = { struct = "object", constructor = "method" }

function Fuzzer.new(actions)
  return setmetatable(
    { actions = actions, pools = {}, failures = {}, remaining_steps = 0, success_count = 0, callback_count = 0 },
    Fuzzer
  )
end

function Fuzzer:add_to_pools(value, ...)
  local kind = get_kind(value) or type(value)
  kind = POOL_BY_KIND[kind] or self.pools[kind] and kind or "other"
  local pool = self.pools[kind]
  if value ~= nil then pool[math.min(#pool + 1, math.random(12))] = value end
  if ... then self:add_to_pools(...) end
end

-- Switches to `vm`. Some values of the previous runtime stay in the pools, to test cross-runtime arguments.
function Fuzzer:switch_runtime(vm)
  local foreign_values = {}
  for _, kind in ipairs(self.vm and POOL_KINDS or {}) do
    foreign_values[#foreign_values + 1] = self.pools[kind][1]
  end
  self.vm, self.pools = vm, { reference = {}, thread = {} }
  for _, kind in ipairs(POOL_KINDS) do
    self.pools[kind] = {}
  end
  self.pools.runtime, self.pools.other = { vm }, foreign_values
  local loader = vm:loader { find = function(...) return self:find_class(...) end }
  self:add_to_pools(loader, vm:array("int", 2))
  for _, name in ipairs(Fuzzer.CLASSES) do
    self:add_to_pools(loader:load(name))
    self:call_protected(loader:load(name).allocate, loader:load(name))
  end
end

function Fuzzer:pick_any_value()
  local pool = self.pools[pick_random(POOL_KINDS)]
  if pool[1] and math.random(3) > 1 then return pick_random(pool) end
  return pick_random(EDGE_VALUES)
end

-- Returns `value`, or with probability 1/15 an arbitrary value.
function Fuzzer:maybe_replace(value)
  if math.random(15) > 1 then return value end
  return self:pick_any_value()
end

function Fuzzer:pick_from_pool(kind)
  local pool = self.pools[kind]
  return self:maybe_replace(pool[1] and pick_random(pool))
end

-- Calls the method `name` of a pooled value of this `kind`, usually with that value as the receiver.
function Fuzzer:call_method(kind, name, ...)
  local receiver = self:pick_from_pool(kind)
  return receiver[name](self:maybe_replace(receiver), ...)
end

function Fuzzer:call_runtime(...) return self:call_method("runtime", ...) end

-- Usually returns a value of the type `class`, which is a class or a type name.
function Fuzzer:pick_value_of_type(class)
  local name = (class.name or class):gsub("java%.lang%.", "")
  if name == "Object" then return self:pick_any_value() end
  for _ = 1, VALUE_BY_TYPE[name] and 0 or 8 do
    local value = self:pick_from_pool(name:find "%[" and "array" or "object")
    local ok, actual = pcall(albedo.class_of, value)
    if ok and (actual.name == name or class.name and class:is_instance(value)) then return value end
  end
  return self:maybe_replace(VALUE_BY_TYPE[name])
end

function Fuzzer:generate_arguments(method)
  local values = method.parameter_types
  local count = math.random(15) > 1 and #values or math.random(0, 3)
  for i = 1, count do
    values[i] = self:pick_value_of_type(values[i] or "Object")
  end
  return table.unpack(values, 1, count)
end

-- Returns a function that runs nested actions, may raise an error or yield, and otherwise returns `result(...)`.
function Fuzzer:create_callback(result)
  return function(...)
    if self.remaining_steps > 0 then
      self.callback_count = self.callback_count + 1
      for _ = 1, math.random(0, 2) do
        self:run_action()
      end
      local exit_choice = math.random(30)
      if exit_choice == 1 then error(self:pick_any_value()) end
      if exit_choice == 2 or exit_choice < 10 and coroutine.isyieldable() then coroutine.yield() end
    end
    if result then return result(...) end
  end
end

function Fuzzer:generate_methods()
  local members = {}
  for index, signature in ipairs(SIGNATURES) do
    local result = signature:match "%S+"
    local modifier = index == 2 and pick_random { "public", "private" } or index == 5 and "public static" or "public"
    if math.random(2) == 1 then
      members[modifier .. " " .. signature] = self:create_callback(
        function() return self:pick_value_of_type(result) end
      )
    end
  end
  return members
end

function Fuzzer:generate_members(name)
  if name == "a.S" then return { "public int f", "public byte[4] g" } end
  local members = self:generate_methods()
  if name == "a.I" then return members end
  members[1] = ("public %s f"):format(pick_random(Fuzzer.TYPES))
  members[2] = ("%s %s g"):format(pick_random { "public", "private", "public static" }, pick_random(Fuzzer.TYPES))
  members[3] = math.random(2) == 1 and "public Object held" or { "public static Object held", self:pick_any_value() }
  members[4] = { "public static double c(double)", albedo.library("m").fabs }
  members[5] = { ("public %s()"):format(name:sub(3)), self:create_callback() }
  members.static = math.random(3) == 1 and self:create_callback() or nil
  return members
end

function Fuzzer:find_class(loader, name)
  return Fuzzer.HEADERS[name] and loader:define(Fuzzer.HEADERS[name], self:generate_members(name))
end

-- Calls `fn`. Every error is acceptable except an InternalError, which is recorded in `failures`.
function Fuzzer:call_protected(fn, ...)
  local ok, result, second = pcall(fn, ...)
  if ok then
    self.success_count = self.success_count + 1
    self:add_to_pools(result, second)
  end
  while not ok and get_kind(result) == "error" do
    if result.kind == "InternalError" then self.failures[#self.failures + 1] = result.message end
    result = result.cause
  end
end

function Fuzzer:run_action()
  if self.remaining_steps <= 0 then return end
  self.remaining_steps = self.remaining_steps - 1
  self:call_protected(pick_random(self.actions), self)
end

-- Runs one action and its nested actions. If the coroutine yields, it is pooled for a later action to resume or close.
function Fuzzer:run_round(in_coroutine)
  self.remaining_steps = 12
  if in_coroutine then
    local thread = coroutine.create(self.run_action)
    coroutine.resume(thread, self)
    if coroutine.status(thread) == "suspended" then self:add_to_pools(thread) end
  else
    self:run_action()
  end
  self.remaining_steps = 0
end

return Fuzzer
