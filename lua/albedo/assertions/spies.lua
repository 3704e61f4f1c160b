-- Makes `spy.on`, `stub` and `mock` work on the methods of an object, a class or `Class.static`. A method is no table
-- entry, so they redefine it, with a body that passes other receivers to the previous one.
local core = require "albedo.core"
local mock = require "luassert.mock"
local namespaces = require "luassert.namespaces"
local options = require "albedo.options"
local patch = require "albedo.assertions.patch"
local spy = require "luassert.spy"
local stub = require "luassert.stub"
local util = require "luassert.util"

---@param value any
---@return boolean
local function is_instance_value(value) return core.kind(value) == "object" or core.kind(value) == "struct" end

---@param target any
---@return albedo.Class? class nil unless `target` is an instance, a class or `Class.static`
local function get_target_class(target)
  if is_instance_value(target) then return core.class_of(target) end
  local kind = core.kind(target)
  return kind == "class" and target or kind == "statics" and debug.getuservalue(target, 1) or nil
end

---The nearest declaration of each method in `class` and its supertypes, by name.
---@param class albedo.Class
---@return table<string, albedo.Method[]>
local function group_methods(class)
  local methods, signatures = {}, {}
  local function add_methods(candidates)
    for _, method in ipairs(candidates) do
      local signature = method.name .. method.id:match "%b()"
      if not signatures[signature] then
        signatures[signature] = true
        methods[method.name] = methods[method.name] or {}
        table.insert(methods[method.name], method)
      end
    end
  end
  local owner = class ---@type albedo.Class?
  while owner do
    add_methods(owner:get_declared_methods())
    owner = owner.superclass
  end
  add_methods(class:get_methods())
  return methods
end

---@param method albedo.Method
---@return boolean
local function can_intercept(method)
  return not method.modifiers:find "abstract" and (method.class.superclass ~= nil or method.class.kind ~= "class")
end

---@param method albedo.Method
---@param body? function
local function set_body(method, body)
  local parameters, result = method.id:match "(%b()):(.*)"
  local modifiers = method.modifiers:gsub("native", "")
  local declaration = ("%s %s %s%s"):format(modifiers, result, method.name, parameters)
  method.class:redefine { { declaration, body } }
end

---Returns a table whose entry `name` is what the methods call for `target`, at first their previous bodies, and a
---function that restores those. Returns nil if `target` is not Albedo's, or has no such method.
---@param target any
---@param name any
---@return table?, function?
local function intercept_methods(target, name)
  local is_instance, class = is_instance_value(target), get_target_class(target)
  local methods = class and group_methods(class)[name]
  if not (class and methods) then return nil end

  local previous_bodies, current_body, is_active = {}, nil, true
  local entries = {
    [name] = function(...) return assert(current_body, "the spied method has no body")(...) end,
  }
  for _, method in ipairs(methods) do
    if not can_intercept(method) then
      options.raise_argument_error("cannot spy on %s; spy on an instance whose own class implements it", method.id)
    end
    method:set_accessible(true)
  end
  local installed_bodies = {}
  for index, method in ipairs(methods) do
    local previous, is_static = method:get_body(), method.modifiers:find "static"
    previous_bodies[index] = previous
    installed_bodies[index] = function(...)
      local receiver = ...
      local is_target = is_static
        or is_instance and receiver == target
        or not is_instance and class:is_instance(receiver)
      if not (is_active and is_target) then return assert(previous, "the method has no body")(...) end
      current_body = previous
      return entries[name](...)
    end
    set_body(method, installed_bodies[index])
  end
  return entries,
    function()
      is_active = false
      if core.state(core.runtime_of(class)).closed then return end
      for index, method in ipairs(methods) do -- a later spy or redefinition stays in place
        if method:get_body() == installed_bodies[index] then set_body(method, previous_bodies[index]) end
      end
    end
end

---The spies that are not reverted. A method's installed body keeps its spy alive.
---@type table<table, { target: any, name: string, sequence_number: integer }>
local active_spies = setmetatable({}, { __mode = "k" })
local spy_count = 0

---The latest spy for `obj.name` or `Class.static.name`, which gives the method's own function.
---@param method_function any
---@return table? spy
local function find_spy(method_function)
  local found
  for candidate, entry in pairs(type(method_function) == "function" and active_spies or {}) do
    local succeeded, value = pcall(function() return entry.target[entry.name] end)
    if succeeded and value == method_function then
      if found and active_spies[found].target ~= entry.target then
        options.raise_argument_error("several objects have a spy on %s; pass the result of spy.on instead", entry.name)
      end
      if not found or active_spies[found].sequence_number < entry.sequence_number then found = candidate end
    end
  end
  return found
end

-- While a spy is active, its method's function has the spy's members, so that `obj.name:revert()` works as on a table.
local FUNCTION_METATABLE = {
  is_albedo_metatable = true, -- busted may have loaded this module before
  __index = function(method_function, key)
    local found = find_spy(method_function) or error("attempt to index a function value", 2)
    local value = found[key]
    if type(value) ~= "function" then return value end
    return function(...)
      if ... == method_function then return value(found, select(2, ...)) end
      return value(...)
    end
  end,
}

---All functions share one metatable. One that the program has set stays in place.
local function update_function_metatable()
  local current = debug.getmetatable(print)
  if current and not current.is_albedo_metatable then return end
  debug.setmetatable(print, next(active_spies) and FUNCTION_METATABLE or nil)
end

---@param original function `spy.on` or `stub.new`
---@return function
local function create_replacement(original)
  return function(target, name, ...)
    local entries, restore = intercept_methods(target, name)
    if not (entries and restore) then return original(target, name, ...) end
    local created = original(entries, name, ...)
    local revert = created.revert
    spy_count = spy_count + 1
    active_spies[created] = { target = target, name = name, sequence_number = spy_count }
    update_function_metatable()
    function created.revert(self)
      active_spies[self] = nil
      update_function_metatable()
      restore()
      return revert(self)
    end
    return created
  end
end

patch(spy, "on", create_replacement)
patch(stub, "new", create_replacement)

for _, modifier in ipairs { "spy", "stub" } do
  patch(namespaces.modifier[modifier], "callback", function(original)
    return function(state, arguments, ...)
      if arguments then arguments[1] = find_spy(arguments[1]) or arguments[1] end
      return original(state, arguments, ...)
    end
  end)
end

-- All instances share a metatable with `__call`. Without this, `stub(obj, "name", result)` would call an instance that
-- is its result.
patch(util, "callable", function(original)
  return function(value)
    if not is_instance_value(value) then return original(value) end
    return group_methods(core.class_of(value)).__call ~= nil
  end
end)

---@type table<any, table[]>
local spies_by_mock = setmetatable({}, { __mode = "k" })

---Whether `mock(target)` covers these overloads. `equals`, `hashCode` and `toString` stay, even where overridden.
---@param target any
---@param overloads albedo.Method[]
---@return boolean
local function is_mocked(target, overloads)
  local name = overloads[1].name
  for _, method in ipairs(overloads) do
    if not can_intercept(method) then return false end
  end
  return (overloads[1].modifiers:find "static" ~= nil) == (core.kind(target) == "statics")
    and name ~= "equals"
    and name ~= "hashCode"
    and name ~= "toString"
end

patch(mock, "new", function(original)
  return function(target, uses_stubs, ...)
    local class = get_target_class(target)
    if not class then return original(target, uses_stubs, ...) end
    spies_by_mock[target] = spies_by_mock[target] or {}
    for name, overloads in pairs(group_methods(class)) do
      if is_mocked(target, overloads) then
        table.insert(spies_by_mock[target], 1, (uses_stubs and stub.new or spy.on)(target, name, (...)))
      end
    end
    return target
  end
end)

for _, action in ipairs { "clear", "revert" } do
  patch(mock, action, function(original)
    return function(target)
      if not spies_by_mock[target] then return original(target) end
      for _, created in ipairs(spies_by_mock[target]) do
        created[action](created)
      end
      return target
    end
  end)
end
