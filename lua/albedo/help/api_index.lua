-- Parses the LuaCATS definitions into an index of the API, for help, completion and the reference. A comment belongs to
-- the `@class`, `@field` or function that follows it. Its fenced code block is the example.
local core = require "albedo.core"

local api_index = {}

local FILES = {
  "module",
  "options",
  "loading",
  "classes",
  "reflection",
  "metadata",
  "class_files",
  "conventions",
  "native",
  "compilation",
  "collecting",
  "observing",
  "gc_logs",
}

---@class albedo.Typed
---@field name string
---@field type string
---@field description string

---@class albedo.Entry
---@field kind "type"|"field"|"function"
---@field name string the help topic: "Loader", "loader.name", "loader:define"
---@field key string the last word of the name
---@field description string
---@field example? string a field without one is listed as a table row of its owner
---@field type? string
---@field owner? albedo.Entry
---@field parameters? albedo.Typed[]
---@field returns? albedo.Typed[]
---@field members? albedo.Entry[] of a type, in order
---@field parent? string a type's supertype
---@field element_type? string the type of a type's list part
---@field variable? string the variable name that the definitions use for the type

---@class albedo.Section
---@field name string
---@field title string
---@field [integer] albedo.Entry

---@type albedo.Section[]
api_index.sections = {}
---@type albedo.Entry[]
api_index.entries = {}
---@type table<string, albedo.Entry>
api_index.types = {}

---Splits "type description", where the type may have spaces inside brackets and after a colon.
---@param text string
---@return string type
---@return string description
local function split_type(text)
  local function mask_text(part) return ("x"):rep(#part) end
  local length =
    #text:gsub("%b()", mask_text):gsub("%b{}", mask_text):gsub("%b<>", mask_text):gsub(": ", mask_text):match "^%S*"
  return text:sub(1, length), text:sub(length + 2)
end

---@param name string
---@return albedo.Section
local function read_section(name)
  local section, types_by_variable = { name = name }, {}
  local current_type ---@type albedo.Entry the type being described
  local comment, parameters, returns = {}, {}, {}

  local function add_entry(entry)
    local text = table.concat(comment, "\n")
    entry.example = text:match "```lua\n(.-)\n```"
    entry.description = text:gsub("```lua\n.-\n```", ""):match "^%s*(.-)%s*$"
    comment, parameters, returns = {}, {}, {}
    if entry.owner then table.insert(entry.owner.members, entry) end
    table.insert(section, entry)
    table.insert(api_index.entries, entry)
    return entry
  end

  local tag_parsers = {}
  function tag_parsers.class(text)
    local full_name, parent = text:match "^([%w.]+):? ?(.*)"
    local key = full_name:match "%w+$"
    current_type = api_index.types[full_name]
      or add_entry { kind = "type", key = key, type = full_name, parent = parent, members = {} }
    api_index.types[full_name] = current_type
  end
  function tag_parsers.field(text)
    current_type.element_type = text:match "^%[integer%] (%S+)" or current_type.element_type
    local key, type_and_description = text:match "^([%w_]+)%?? (.*)"
    if not key then return end
    local field_type, description = split_type(type_and_description)
    comment[#comment + 1] = description
    add_entry { kind = "field", key = key, type = field_type, owner = current_type }
  end
  function tag_parsers.param(text)
    local parameter, type_and_description = text:match "^(%S+) (.*)"
    if parameter == "self" then return end
    local parameter_type, description = split_type(type_and_description)
    parameters[#parameters + 1] = { name = parameter, type = parameter_type, description = description }
  end
  tag_parsers["return"] = function(text)
    local result_type, name_and_description = split_type(text)
    returns[#returns + 1] = {
      type = result_type,
      name = name_and_description:match "^%S*",
      description = name_and_description:match "^%S* ?(.*)",
    }
  end

  for line in io.lines(assert(package.searchpath("albedo.definitions." .. name, package.path)), "L") do
    local tag, rest = line:match "^%-%-%-@(%a+) ?([^\r\n]*)"
    local table_name, separator, key = line:match "^function ([%w_]+)([.:])([%w_]+)%("
    local variable = line:match "^local ([%w_]+) = {}"
    if tag_parsers[tag] then
      tag_parsers[tag](rest)
    elseif table_name then
      local entry = add_entry {
        kind = "function",
        key = key,
        owner = types_by_variable[table_name],
        parameters = parameters,
        returns = returns,
      }
      entry.name = entry.owner.variable .. separator .. key
    elseif variable then
      current_type.variable, types_by_variable[variable] = variable:gsub("^albedo_", "albedo."), current_type
    elseif line:find "^%-%-%-" then
      comment[#comment + 1] = not tag and line:match "^%-%-%-([^\r\n]*)" or nil
    else
      section.title = section.title or line:match "^%-%- ([^\r\n]*)"
    end
  end
  return section
end

for index, name in ipairs(FILES) do
  api_index.sections[index] = read_section(name)
end
for _, entry in ipairs(api_index.entries) do
  entry.name = entry.name or entry.owner and entry.owner.variable .. "." .. entry.key or entry.key
end

---The fields and functions of a type, inherited ones too.
---@param type_name? string
---@return table<string, albedo.Entry>
function api_index.get_members(type_name)
  local definition = api_index.types[type_name and type_name:gsub("%?$", "")]
  if not definition then return {} end
  local members = api_index.get_members(definition.parent)
  for _, member in ipairs(definition.members) do
    members[member.key] = member
  end
  return members
end

---The type of the elements of a list type, or of the rows of a report.
---@param type_name? string
---@return string?
function api_index.get_element_type(type_name)
  local required_type = type_name and type_name:gsub("%?$", "") or ""
  local definition = api_index.types[required_type]
  if not definition then return required_type:match "^(.*)%[%]$" end
  return definition.element_type or api_index.get_element_type(definition.parent)
end

---The name in the definitions of a value's type, if it is one of Albedo's.
---@param value any
---@return string?
function api_index.get_type_name(value)
  if rawequal(value, package.loaded.albedo) then return "albedo" end
  if rawequal(value, core.unsafe) then return "albedo.Unsafe" end
  local kind = core.kind(value) or rawget(debug.getmetatable(value) or {}, "__name")
  local name = type(kind) == "string"
    and "albedo." .. kind:gsub("^albedo%.", ""):gsub("%f[%l]%l", string.upper):gsub(" ", "")
  return api_index.types[name] and name or nil
end

return api_index
