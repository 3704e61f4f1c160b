-- Formats the parts of an API entry, for both the REPL's help and the reference.
local options = require "albedo.options"

local format = {}

---@param type_name string
---@return string
function format.format_type(type_name) return (type_name:gsub("albedo%.", "")) end

---@param entry albedo.Entry
---@return string
function format.format_signature(entry)
  if entry.kind ~= "function" then return entry.name end
  local names = {}
  for index, parameter in ipairs(entry.parameters) do
    names[index] = parameter.name:gsub("^(.*)%?$", "[%1]")
  end
  return ("%s(%s)"):format(entry.name, table.concat(names, ", "))
end

---The description's paragraphs, each on one line.
---@param text string
---@return string[]
function format.split_paragraphs(text)
  local paragraphs = {}
  for paragraph in (text .. "\n\n"):gmatch "(.-)\n\n+" do
    paragraphs[#paragraphs + 1] = paragraph:gsub("\n", " ")
  end
  return paragraphs
end

---Whether the entry is shown as one row of its owner.
---@param entry albedo.Entry
---@return boolean
function format.is_row(entry) return entry.kind == "field" and not entry.example end

---The entry's parameters, results or fields, as rows of name, type and description.
---@param entry albedo.Entry
---@return string[][]
function format.build_rows(entry)
  local rows = {}
  local function add_row(name, typed) rows[#rows + 1] = { name, format.format_type(typed.type), typed.description } end
  for _, parameter in ipairs(entry.parameters or {}) do
    add_row(parameter.name:gsub("%?$", ""), parameter)
  end
  for _, result in ipairs(entry.returns or {}) do
    add_row(
      "returns",
      { type = result.type, description = result.description ~= "" and result.description or result.name }
    )
  end
  for _, member in ipairs(entry.members or {}) do
    if format.is_row(member) then add_row(member.key, member) end
  end
  return rows
end

---A sentence that states a field's type. An option's range and default come from `options.list`, which enforces them.
---@param entry albedo.Entry
---@return string?
function format.describe_field_type(entry)
  if entry.kind ~= "field" then return nil end
  local option = entry.owner.type == "albedo.Options" and options.by_name[entry.key]
  if not option then return ("Type: `%s`."):format(format.format_type(entry.type)) end
  local default = option.default == nil and "none" or ("`%q`"):format(option.default)
  return ("It takes %s. Default: %s.%s"):format(
    options.describe_valid_values(option),
    default,
    option.fixed and " `vm:set` cannot change it." or ""
  )
end

return format
