-- The bodies of proxies, and those that javac gives enums and records. A body that should inline is built from source
-- text, so that it has a fixed arity, constant field names, and a profile of its own in the compiler.
local core = require "albedo.core"

-- Lua allows a function 200 locals, and a call needs as many registers again.
local MAX_NAMED_PARAMETERS = 100

---@alias albedo.ComponentDescription { name: string, type: string }

---@param source string the body, which sees `...` by the names in `upvalue_names`
---@param upvalue_names? string
---@return function body
local function load_body(source, upvalue_names, ...)
  local chunk = ("local %s = ... return %s"):format(upvalue_names or "_", source)
  return assert(load(chunk, "=[generated]", "t", {}))(...)
end

---Formats each element of `list` by `format_element(element, index)`, and joins the results.
---@param list table
---@param separator string
---@param format_element fun(element: any, index: integer): string
---@return string
local function join_formatted(list, separator, format_element)
  local parts = {}
  for index, element in ipairs(list) do
    parts[index] = format_element(element, index)
  end
  return table.concat(parts, separator)
end

---@param parameter_count integer
---@return string text such as ", a1, a2"
local function format_parameters(parameter_count)
  if parameter_count > MAX_NAMED_PARAMETERS then return ", ..." end
  return parameter_count == 0 and "" or format_parameters(parameter_count - 1) .. ", a" .. parameter_count
end

---Returns a function that gives a component as the JDK's records see it, in a box of its own type, and a delegate of
---Object's method `name`.
---@param class albedo.Class
---@param vm albedo.Runtime
---@param name string
---@return fun(record: albedo.Object, component_name: string): any
---@return function
local function bind_object_method(class, vm, name, ...)
  local fields = {}
  local function get_boxed(record, component_name)
    fields[component_name] = fields[component_name] or class:get_declared_field(component_name)
    local field = fields[component_name]
    if field.type.kind == "struct" then
      core.raise(
        "UnsupportedOperationException",
        ("%s is a struct, so declare %s in the record"):format(field.id, name)
      )
    end
    return field:get_boxed(record)
  end
  return get_boxed, vm.boot:load("java.lang.Object"):get_method(name, ...):bind()
end

-- The component types whose Lua value is its own hash code, and those for which Lua's `==` is `equals`.
local IS_OWN_HASH = { byte = true, short = true, char = true, int = true }
local HAS_LUA_EQUALITY =
  { byte = true, short = true, char = true, int = true, long = true, boolean = true, ["java.lang.String"] = true }

---@type table<string, fun(subject: any, class: albedo.Class, vm: albedo.Runtime): function>
local generators = {}

---@param method albedo.Method
function generators.proxy(method)
  local parameters = format_parameters(#method.parameter_types)
  local source = 'function(self%s) return self["$handler"](self, method%s) end'
  return load_body(source:format(parameters, parameters), "method", method)
end

---@param target { bind: (fun(): function), parameter_count: integer }
function generators.bridge(target)
  local parameters = format_parameters(target.parameter_count)
  local source = "function(self%s) if not delegate then delegate = bind() end return delegate(self%s) end"
  return load_body(source:format(parameters, parameters), "bind, delegate", target.bind)
end

---@param field_name string
function generators.getter(field_name) return load_body(("function(self) return self[%q] end"):format(field_name)) end

function generators.enum_compare()
  return function(self, other)
    if other == nil then core.raise("NullPointerException", "the argument of compareTo is nil") end
    return self.ordinal - core.class_of(self):cast(other).ordinal
  end
end

function generators.enum_values(_, class, vm)
  return function() return vm:array(class, assert(class:get_enum_constants())) end
end

function generators.enum_value_of(_, class)
  local constants = {}
  return function(name)
    if name == nil then core.raise("NullPointerException", "the argument of valueOf is nil") end
    if not constants[name] then
      local field = class:find_field(name)
      if not (field and field.is_enum_constant) then
        return core.raise("IllegalArgumentException", ("%s has no constant %s"):format(class.name, name))
      end
      constants[name] = field:get(nil)
    end
    return constants[name]
  end
end

---@param components albedo.ComponentDescription[]
function generators.record_constructor(components)
  local has_names = #components <= MAX_NAMED_PARAMETERS
  local stores = join_formatted(
    components,
    " ",
    function(component, index)
      return (has_names and "self[%q] = a%d" or "self[%q] = select(%d, ...)"):format(component.name, index)
    end
  )
  return load_body(("function(self%s) %s end"):format(format_parameters(#components), stores), "select", select)
end

---@param components albedo.ComponentDescription[]
function generators.record_equals(components, class, vm)
  local get_boxed, equals = bind_object_method(class, vm, "equals", "java.lang.Object")
  local function are_equal(a, b, name)
    a, b = get_boxed(a, name), get_boxed(b, name)
    if a == nil then return b == nil end
    return equals(a, b)
  end
  local tests = join_formatted(components, "", function(component)
    local test = HAS_LUA_EQUALITY[component.type] and " and self[%q] == other[%q]" or " and are_equal(self, other, %q)"
    return test:format(component.name, component.name)
  end)
  local source = ("function(self, other) return class:is_instance(other)%s end"):format(tests)
  return load_body(source, "class, are_equal", class, are_equal)
end

---@param components albedo.ComponentDescription[]
function generators.record_hash_code(components, class, vm)
  local get_boxed, hash_code = bind_object_method(class, vm, "hashCode")
  local function hash_component(record, name)
    local box = get_boxed(record, name)
    return box == nil and 0 or hash_code(box)
  end
  local steps = join_formatted(components, " ", function(component)
    local term = IS_OWN_HASH[component.type] and "self[%q]" or "hash_component(self, %q)"
    return "hash = 31 * hash + " .. term:format(component.name)
  end)
  local source = "function(self) local hash = 0 %s return ((hash + 0x80000000) & 0xffffffff) - 0x80000000 end"
  return load_body(source:format(steps), "hash_component", hash_component)
end

---@param components albedo.ComponentDescription[]
function generators.record_to_string(components, class, vm)
  local get_boxed, to_string = bind_object_method(class, vm, "toString")
  local simple_name = class.name:match "[^.$]+$" or class.name
  return function(self)
    local text = join_formatted(components, ", ", function(component)
      local box = get_boxed(self, component.name)
      return component.name .. "=" .. (box ~= nil and to_string(box) or "null")
    end)
    return simple_name .. "[" .. text .. "]"
  end
end

local generated_bodies = {}

---@param kind string
---@param subject any the interface's method, the bridge's target, the field's name or the record's components
---@param class albedo.Class the class that gets the body
---@param vm albedo.Runtime
---@return function body
function generated_bodies.generate(kind, subject, class, vm) return generators[kind](subject, class, vm) end

return generated_bodies
