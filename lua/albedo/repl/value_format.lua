-- Formats values for the REPL. It runs no user code except `__tostring`, and changes no runtime state.
local Style = require "albedo.repl.style"
local core = require "albedo.core"
local events = require "albedo.repl.events"
local text_utils = require "albedo.text"

local ipairs, next, pcall, rawget, rawlen, tostring, type = ipairs, next, pcall, rawget, rawlen, tostring, type
local concat, sort, min, getmetatable = table.concat, table.sort, math.min, debug.getmetatable

local value_format = {}

-- These limits bound the output for any value to a few screens.
local MAX_DEPTH, MAX_ITEMS, MAX_VALUES, MAX_NESTED_TEXT = 4, 100, 1000, 200

local BOX_NAMES = {
  Boolean = true,
  Byte = true,
  Character = true,
  Double = true,
  Float = true,
  Integer = true,
  Long = true,
  Short = true,
}
local ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t", ['"'] = '\\"', ["\\"] = "\\\\" }

---@param text string
---@return string
local function quote_string(text) return '"' .. text_utils.escape_unprintable((text:gsub(".", ESCAPES))) .. '"' end

---Escapes every control character except newline and tab.
---@param text string
---@return string
local function escape_control_characters(text) return (text:gsub("[^\n\t]+", text_utils.escape_unprintable)) end

---@param value any
---@return string
local function call_tostring(value)
  local converted, text = pcall(tostring, value)
  return converted and escape_control_characters(text) or ("(a %s whose __tostring fails)"):format(type(value))
end

---A member of `core.members`, as Java declares it.
---@param member table
---@param class_name string
---@return string
local function format_declaration(member, class_name)
  local text = member.kind == "constructor" and class_name:match "[^.]*$" or member.type .. " " .. member.name
  local base_type, bit_width = member.type:match "^(.*)( : %d+)$"
  if base_type and member.name:find "^%(" then return member.type end -- an unnamed bit field
  if base_type then text = base_type .. " " .. member.name .. bit_width end
  if member.kind ~= "field" then text = ("%s(%s)"):format(text, concat(member.parameters, ", ")) end
  return (member.modifiers .. " " .. text):gsub("java%.lang%.", ""):match "^ ?(.*)"
end

---The header as it would be declared, without the modifiers and supertypes that its keyword implies.
---@param class albedo.Class
---@param struct_keyword? string of a union or a packed struct
---@param style albedo.Style
---@return string
local function format_header(class, struct_keyword, style)
  local keyword = struct_keyword
    or class.is_enum and "enum"
    or class.is_record and "record"
    or class.is_annotation and "@interface"
    or class.kind
  local modifiers, names = class.modifiers, {}
  if keyword ~= "class" then modifiers = modifiers:gsub("abstract", ""):gsub("interface", ""):gsub("final", "") end
  if class.is_sealed and not class.is_enum then modifiers = modifiers .. " sealed" end
  local header = style:apply_color("keyword", (modifiers .. " " .. keyword):gsub(" +", " "):match "^ ?(.*)")
  header = header .. " " .. style:apply_color("name", class.name)
  local superclass = keyword == "class" and class.superclass
  if superclass and superclass.superclass then header = header .. " extends " .. superclass.name end
  for index, interface in ipairs(class.is_annotation and {} or class.interfaces) do
    names[index] = interface.name
  end
  if not names[1] then return header end
  return header .. (keyword == "interface" and " extends " or " implements ") .. concat(names, ", ")
end

---@param class albedo.Class
---@param style albedo.Style
---@return string
local function format_class(class, style)
  local members = core.members(class)
  if class.kind == "primitive" or class.kind == "array" then return style:apply_color("name", class.name) end
  local header = format_header(class, members.keyword, style)
  local lines =
    { header .. style:apply_color("faint", "  -- in loader " .. escape_control_characters(class.loader.name)) }
  for index = 1, min(#members, MAX_ITEMS) do
    lines[index + 1] = format_declaration(members[index], class.name)
  end
  if #members > MAX_ITEMS then lines[#lines + 1] = ("... %d more"):format(#members - MAX_ITEMS) end
  return concat(lines, "\n  ")
end

---@param vm albedo.Runtime
---@param style albedo.Style
---@return string
local function format_runtime(vm, style)
  local stats, format_quantity = vm:stats(), text_utils.format_quantity
  local parts = {
    format_quantity(stats.loaders, "loader"),
    format_quantity(stats.classes, "class", "classes"),
    format_quantity(stats.heap_bytes, "byte"),
  }
  return ('%s (root_scan "%s"): %s'):format(
    style:apply_color("name", "runtime"),
    vm:options().root_scan,
    concat(parts, ", ")
  )
end

---@class albedo.Contents
---@field count integer the total item count; the array part has at most MAX_ITEMS
---@field title? string
---@field text? string shown when there are no items
---@field [integer] { key: any, value: any } with no key in a sequence

---@param value table
---@return albedo.Contents
local function get_table_contents(value)
  local contents, keys, length = {}, {}, rawlen(value)
  for key in next, value do
    if not (type(key) == "number" and key % 1 == 0 and key >= 1 and key <= length) then keys[#keys + 1] = key end
    if #keys > MAX_VALUES then break end
  end
  sort(keys, function(a, b)
    if type(a) ~= type(b) then return type(a) < type(b) end
    return (type(a) == "string" or type(a) == "number") and a < b
  end)
  for index = 1, min(length + #keys, MAX_ITEMS) do
    local key = keys[index - length]
    contents[index] = { key = key, value = rawget(value, key == nil and index or key) }
  end
  contents.count = 0
  for _ in next, value do
    contents.count = contents.count + 1
  end
  return contents
end

---The items of a table, array, object or struct; nil for a value that `tostring` formats.
---@param value any
---@return albedo.Contents?
local function get_contents(value)
  local kind = core.kind(value)
  if kind == "array" then
    local contents = { count = #value, title = core.class_of(value).name:gsub("%[%]", "[" .. #value .. "]", 1) }
    for index = 1, min(#value, MAX_ITEMS) do
      contents[index] = { value = value[index] }
    end
    return contents
  elseif kind == "object" or kind == "struct" then
    local class, fields = core.class_of(value), core.fields(value)
    if BOX_NAMES[class.name:match "^java%.lang%.(%a+)$"] then
      return { count = 0, title = class.name, text = tostring(fields[1].value) }
    end
    local contents = { count = #fields, title = class.name }
    for index = 1, min(#fields, MAX_ITEMS) do
      contents[index] = { key = fields[index].name, value = fields[index].value }
    end
    return contents
  elseif type(value) == "table" and not rawget(getmetatable(value) or {}, "__tostring") then
    return get_table_contents(value)
  end
end

---@class albedo.RenderContext
---@field style albedo.Style
---@field ancestors table<any, true> the containers being printed
---@field remaining_values integer

---@param value any
---@param depth integer
---@param context albedo.RenderContext
---@return string
local function render_value(value, depth, context)
  local style, indent = context.style, ("  "):rep(depth)
  context.remaining_values = context.remaining_values - 1
  if type(value) == "string" then
    return style:apply_color("string", quote_string(value:sub(1, MAX_NESTED_TEXT)))
      .. (#value > MAX_NESTED_TEXT and "..." or "")
  elseif type(value) == "number" then
    return style:apply_color("number", tostring(value))
  elseif not value or value == true then
    return style:apply_color("keyword", tostring(value))
  elseif context.ancestors[value] then
    return style:apply_color("faint", "<cycle>")
  elseif events.is_event(value) then
    local is_valid, headline = pcall(events.format_headline, value) -- a script may have changed its fields
    if is_valid then return headline end
  end

  local succeeded, contents = pcall(get_contents, value) -- its runtime may be closed
  if not (succeeded and contents) then return (call_tostring(value):gsub("\n", "\n" .. indent)) end
  local title = contents.title and style:apply_color("name", contents.title) .. " " or ""
  if contents.count == 0 then return title .. (contents.text and style:apply_color("number", contents.text) or "{}") end
  if depth >= MAX_DEPTH or context.remaining_values <= 0 then return title .. "{...}" end

  local items, is_flat = {}, true
  context.ancestors[value] = true
  for index, item in ipairs(contents) do
    local text = render_value(item.value, depth + 1, context)
    if type(item.key) == "string" and item.key:find "^[%a_][%w_]*$" then
      text = item.key .. " = " .. text
    elseif item.key ~= nil then
      text = ("[%s] = %s"):format(render_value(item.key, MAX_DEPTH, context), text)
    end
    items[index], is_flat = text .. ",", is_flat and item.key == nil and not text:find "[\n{]"
  end
  context.ancestors[value] = nil
  if contents.count > #items then
    items[#items + 1] = style:apply_color("faint", ("... %d more"):format(contents.count - #items))
  end

  local line = ("%s{ %s }"):format(title, concat(items, " "):gsub(",$", ""))
  local available_columns = style.columns - #indent - (depth > 0 and #"a_long_key = " or 0)
  if not line:find "\n" and Style.get_display_width(line) < available_columns then return line end
  local body = is_flat and style:wrap_lines(items, indent .. "  ") or indent .. "  " .. concat(items, "\n  " .. indent)
  return ("%s{\n%s\n%s}"):format(title, body, indent)
end

---A string is not quoted. On a terminal, its control characters are escaped.
---@param value any
---@param style albedo.Style
---@return string
function value_format.format_value(value, style)
  if type(value) == "string" then
    return style.terminal and style:apply_color("string", escape_control_characters(value)) or value
  end
  local formatter = ({ class = format_class, runtime = format_runtime })[core.kind(value)]
    or events.is_event(value) and events.format_summary
    or events.is_list(value) and events.format_list
  if formatter then
    local succeeded, text = pcall(formatter, value, style)
    if succeeded then return text end
  end
  return render_value(value, 0, { style = style, ancestors = {}, remaining_values = MAX_VALUES })
end

---Formats a value on one line, without its items.
---@param value any
---@param style albedo.Style
---@return string
function value_format.format_brief(value, style)
  return (render_value(value, MAX_DEPTH, { style = style, ancestors = {}, remaining_values = 1 }):gsub("\n.*", " ..."))
end

return value_format
