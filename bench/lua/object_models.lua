-- Fixtures for the programs in bench/programs. A program is a function from an object model to its entry point, so the
-- same bodies run on Albedo's classes and on plain metatables. The plain model also runs on LuaJIT.

---@class bench.ObjectModel
---@field define fun(header: string, members: table): function as `loader:define`; returns something to construct with
---@field create_array fun(element_type: string, length: integer): table
---@field get_field fun(class: any, name: string): table an object with `get` and `set`, as `Class:get_field` returns

---@return bench.ObjectModel
local function create_albedo_model(options)
  local vm = require("albedo").new(options)
  return {
    define = function(header, members) return vm.app:define(header, members) end,
    create_array = function(element_type, length) return vm:array(element_type, length) end,
    get_field = function(class, name) return class:get_field(name) end,
  }
end

local ZEROES = { boolean = false, byte = 0, int = 0, long = 0, double = 0.0 }

--- A plain class is a constructor function. It builds each instance from a table constructor that has every field.
---@return bench.ObjectModel
local function create_plain_model()
  local classes = {}

  local function format_initial_value(field_type)
    local class = classes[field_type]
    return class and class.is_struct and "{" .. class.initializers .. "}" or tostring(ZEROES[field_type])
  end

  local function define_class(header, members)
    local kind, name = header:match "^public%s*%l-%s+(%l+) (%u%w*)"
    local parent = classes[header:match "extends (%w+)"] or { initializers = "", methods = {} }
    local class, constructor, parameters = { is_struct = kind == "struct", initializers = parent.initializers }, nil, {}
    class.methods, classes[name] = {}, class
    for method_name, body in pairs(parent.methods) do
      class.methods[method_name] = body
    end
    for key, member in pairs(members) do
      if type(key) == "string" and key:match "(%S+)%(" == name then
        constructor = member
        for _ in key:match("%((.*)%)"):gmatch "[^,]+" do
          parameters[#parameters + 1] = "p" .. #parameters
        end
      elseif type(key) == "string" then
        class.methods[key:match "(%S+)%("] = member
      elseif not member:find "%(" then
        local field_type, field_name = member:match "(%S+) (%S+)$"
        class.initializers = ("%s%s = %s, "):format(class.initializers, field_name, format_initial_value(field_type))
      end
    end
    local list = table.concat(parameters, ", ")
    local source = ("local setmetatable, metatable, initialize = ... return function(%s) "):format(list)
      .. ("local self = setmetatable({%s}, metatable) "):format(class.initializers)
      .. (constructor and ("initialize(self%s%s) "):format(#parameters > 0 and ", " or "", list) or "")
      .. "return self end"
    return assert(load(source))(setmetatable, { __index = class.methods }, constructor)
  end

  local function create_array(element_type, length)
    local array, zero = {}, ZEROES[element_type]
    for index = 1, length do
      array[index] = zero or false
    end
    return array
  end

  local Field = {}
  Field.__index = Field
  function Field:get(object) return object[self.name] end
  function Field:set(object, value) object[self.name] = value end

  return {
    define = define_class,
    create_array = create_array,
    get_field = function(_, name) return setmetatable({ name = name }, Field) end,
  }
end

return {
  run_program = function(fixtures)
    local job = fixtures.job
    local model = job.is_plain and create_plain_model() or create_albedo_model(job.options)
    return require("bench.programs." .. job.program)(model, job.size)
  end,
}
