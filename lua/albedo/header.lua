-- vm:declare_c: splits the text of a C header into declarations, and hands each to the declaration parser. This file
-- knows only braces, commas, semicolons and directives.
local core = require "albedo.core"
local options = require "albedo.options"

local header = {}

---@class albedo.HeaderScope
---@field vm albedo.Runtime
---@field loader albedo.Loader
---@field names table<string, any> the result
---@field prototypes string[] those of functions and variables, which wait for every type to be defined
---@field typedefs table<string, string> from each name to the last word of its type
---@field macros string[] the names of those that may be constants

---@class albedo.Aggregate
---@field keyword string "struct", "union" or "enum"
---@field tag? string
---@field body string without its braces
---@field prefix string the specifiers before the keyword
---@field declarators string
---@field is_packed boolean

local IDENTIFIER = "[%a_$\128-\255][%w_$\128-\255]*"
local MAX_NESTING = 64

---@param format string
---@param ... any
local function raise_syntax_error(format, ...) core.raise("ClassFormatError", format:format(...)) end

---@param text string
---@return string
local function trim_whitespace(text) return text:match "^%s*(.*%S)" or "" end

local CHARACTER_ESCAPES = { a = 7, b = 8, t = 9, n = 10, v = 11, f = 12, r = 13, ["0"] = 0 }

---@param literal string such as 'a', with its quotes
---@return string code
local function convert_character(literal)
  local character = literal:sub(-2, -2)
  return (" %d "):format(#literal == 4 and CHARACTER_ESCAPES[character] or character:byte())
end

---Replaces each comment with a space, and each character constant with its code. A string is kept, with its separators
---escaped so that nothing splits there.
---@param text string
---@return string
local function remove_comments(text)
  local parts, position = {}, 1
  while true do
    local start = text:find("[/\"']", position)
    parts[#parts + 1] = text:sub(position, (start or 0) - 1)
    if not start then return table.concat(parts) end
    local opening = text:sub(start, start + 1)
    local character = text:match("^'[^\\]'", start) or text:match("^'\\[^1-9]'", start)
    local stop
    if opening == "/*" then
      stop = select(2, text:find("*/", start + 2, true)) or raise_syntax_error "a comment is not closed"
      parts[#parts + 1] = " "
    elseif opening == "//" then
      stop = (text:find("\n", start, true) or #text + 1) - 1
    elseif character then
      parts[#parts + 1], stop = convert_character(character), start + #character - 1
    else
      stop = select(2, text:find('^"[^"\n]*"', start)) or start
      parts[#parts + 1] = text
        :sub(start, stop)
        :gsub("[;,{}()]", function(byte) return ("\\%03o"):format(byte:byte()) end)
    end
    position = stop + 1
  end
end

---Splits `text` at each `separator` that is outside all brackets, and drops empty items.
---@param text string
---@param separator string
---@return string[]
local function split_top_level(text, separator)
  local items, start, depth = {}, 1, 0
  for position, character in (text .. separator):gmatch("()([%(%)%[%]{}" .. separator .. "])") do
    depth = depth + (character:find "[%(%[{]" and 1 or character == separator and 0 or -1)
    if depth == 0 and character == separator then
      local item = trim_whitespace(text:sub(start, position - 1))
      items[#items + 1], start = item ~= "" and item or nil, position + 1
    end
  end
  if depth ~= 0 then
    raise_syntax_error("the brackets of '%s' do not match", trim_whitespace(text:sub(start, start + 200)))
  end
  return items
end

---Turns "int x, *y" into "int x" and "int *y".
---@param declaration string
---@return string[]
local function separate_declarators(declaration)
  local items = split_top_level(declaration, ",")
  if #items < 2 then return items end
  local first = items[1]
  local stop = first:find "[*(%[:]" or #first + 1
  local specifiers = first:sub(1, stop - 1)
  if not first:find("^%(?%s*%*", stop) then specifiers = specifiers:gsub(IDENTIFIER .. "%s*$", "") end
  for index = 2, #items do
    items[index] = specifiers .. " " .. items[index]
  end
  return items
end

---Removes the attributes of a type from `text`.
---@param text string
---@return string text, boolean is_packed
local function remove_attributes(text)
  local is_packed = false
  text = text:gsub("__attribute__%s*(%b())", function(attribute)
    is_packed = is_packed or attribute:find "packed" ~= nil
    if attribute:find "aligned" then raise_syntax_error("the attribute %s is not supported", attribute) end
    return " "
  end)
  return text, is_packed
end

---@param scope albedo.HeaderScope
---@param declaration string
---@return albedo.Aggregate? aggregate nil if the declaration has no body
local function parse_aggregate(scope, declaration)
  local head, body, tail = declaration:match "^([^{]*)(%b{})(.*)$"
  if not head then return nil end
  local is_head_packed, is_tail_packed
  head, is_head_packed = remove_attributes(core.expand_macros(scope.vm, head))
  tail, is_tail_packed = remove_attributes(core.expand_macros(scope.vm, tail))
  for _, keyword in ipairs { "struct", "union", "enum" } do
    local prefix, tag = head:match("^(.-)%f[%w_]" .. keyword .. "%f[^%w_](.*)$")
    tag = tag and trim_whitespace(tag)
    if tag == "" or tag and tag:find("^" .. IDENTIFIER .. "$") then
      return {
        keyword = keyword,
        tag = tag ~= "" and tag or nil,
        body = body:sub(2, -2),
        prefix = prefix,
        declarators = trim_whitespace(tail),
        is_packed = is_head_packed or is_tail_packed,
      }
    end
  end
  raise_syntax_error(
    "'%s { ... }' defines no struct, union or enum; leave out function bodies, and #define its macros first",
    trim_whitespace(head)
  )
end

---Replaces each `sizeof` of a struct with its size, which the declaration parser does not know.
---@param scope albedo.HeaderScope
---@param text string
---@return string
local function replace_struct_sizes(scope, text)
  local expanded = core.expand_macros(scope.vm, text)
  local replaced = expanded:gsub("%f[%w_]sizeof%s*(%b())", function(operand)
    local name = operand:match("^%(%s*%l*%s*%f[%w_](" .. IDENTIFIER .. ")%s*%)$")
    local class = name and (scope.names[name] or scope.loader:find_loaded(name))
    return core.kind(class) == "class" and class.kind == "struct" and class.size .. "UL"
  end)
  return replaced == expanded and text or replaced
end

---Returns the integer type that C gives the enum.
---@param scope albedo.HeaderScope
---@param aggregate albedo.Aggregate
---@return string
local function define_enum(scope, aggregate)
  if aggregate.is_packed then raise_syntax_error "a packed enum is not supported; write its integer type" end
  local value, minimum, maximum = -1, 0, 0
  for _, enumerator in ipairs(split_top_level(aggregate.body, ",")) do
    local name, expression = enumerator:match("^(" .. IDENTIFIER .. ")%s*(.*)$")
    if not name or expression:find "^[^=]" then
      raise_syntax_error("bad enumerator '%s': expected NAME or NAME = value", enumerator)
    end
    value = expression == "" and value + 1
      or core.evaluate_constant(scope.vm, replace_struct_sizes(scope, expression:sub(2)))
    core.declare_alias(scope.vm, name, value)
    scope.names[name], minimum, maximum = value, math.min(minimum, value), math.max(maximum, value)
  end
  local type_name = minimum < 0 and "int" or "unsigned int"
  if minimum < -(1 << 31) or maximum >= (minimum < 0 and 1 << 31 or 1 << 32) then type_name = "long" end
  -- The parser looks for `enum tag` under this name.
  if aggregate.tag then core.declare_alias(scope.vm, ("typedef %s enum$%s"):format(type_name, aggregate.tag)) end
  return type_name
end

local resolve_body

---Defines a struct once for each loader, so that a text can be declared again, as after an error further down.
---@param scope albedo.HeaderScope
---@param name string
---@param class_header string
---@param members string[]
---@return albedo.Class
local function define_once(scope, name, class_header, members)
  local state = core.state(scope.vm)
  state.struct_sources = state.struct_sources or setmetatable({}, { __mode = "k" })
  local source = (class_header .. ";" .. table.concat(members, ";")):gsub("%s+", " ")
  local class = scope.loader:find_loaded(name)
  if class and state.struct_sources[class] == source then return class end
  class = scope.loader:define(class_header, members)
  state.struct_sources[class] = source
  return class
end

---Appends the members that `text` declares to `members`.
---@param scope albedo.HeaderScope
---@param text string
---@param name string of the struct
---@param depth integer
---@param members any[]
local function append_members(scope, text, name, depth, members)
  if depth > MAX_NESTING then raise_syntax_error("%s nests more than %d deep", name, MAX_NESTING) end
  for _, declaration in ipairs(split_top_level(text, ";")) do
    local resolved = resolve_body(scope, declaration, depth + 1, name, #members + 1)
    for _, member in ipairs(separate_declarators(resolved or "")) do
      members[#members + 1] = replace_struct_sizes(scope, member) .. ";"
    end
  end
end

---@param scope albedo.HeaderScope
---@param aggregate albedo.Aggregate
---@param name string
---@param depth integer
local function define_struct(scope, aggregate, name, depth)
  local members = {}
  append_members(scope, aggregate.body, name, depth, members)
  local class_header = ("%s%s %s"):format(aggregate.is_packed and "packed " or "", aggregate.keyword, name)
  scope.names[name] = define_once(scope, name, class_header, members)
end

---Defines the type that `declaration` has a body for, if any. A type with no tag is named after its first declarator.
---@param scope albedo.HeaderScope
---@param declaration string
---@param depth integer
---@param outer_name? string the struct that the declaration is a member of
---@param member_index? integer its index there, which names the type of an anonymous member
---@return string? declaration without the body; nil if it declares nothing more
function resolve_body(scope, declaration, depth, outer_name, member_index)
  local aggregate = parse_aggregate(scope, declaration)
  if not aggregate then return declaration end
  local type_name
  if aggregate.keyword == "enum" then
    type_name = define_enum(scope, aggregate)
  else
    local name = aggregate.tag or aggregate.declarators:match(IDENTIFIER) or member_index
    if not name then
      raise_syntax_error("an anonymous %s needs a tag or a declarator, unless it is a member", aggregate.keyword)
    end
    if outer_name and not aggregate.tag then name = outer_name .. "$" .. name end
    define_struct(scope, aggregate, name, depth)
    type_name = "struct " .. name
    if not aggregate.tag and aggregate.declarators == "" then return type_name end
  end
  return aggregate.declarators ~= "" and ("%s%s %s"):format(aggregate.prefix, type_name, aggregate.declarators) or nil
end

---@param scope albedo.HeaderScope
---@param declaration string
local function declare_typedef(scope, declaration)
  core.declare_alias(scope.vm, replace_struct_sizes(scope, declaration))
  local type_name, name = declaration:match(("(%s)%%s+(%s)$"):format(IDENTIFIER, IDENTIFIER))
  if name and core.kind(scope.names[type_name]) == "class" then
    scope.names[name] = scope.names[type_name]
  elseif name then
    scope.typedefs[name] = type_name
  end
end

---@param scope albedo.HeaderScope
---@param text string
local function declare_statement(scope, text)
  local statement = resolve_body(scope, text, 1)
  local keyword = statement and statement:match("^(%l+)%s+" .. IDENTIFIER .. "$")
  if not statement or keyword == "struct" or keyword == "union" or keyword == "enum" then return end
  for _, declaration in ipairs(separate_declarators(statement)) do
    if declaration:find "%f[%w_]typedef%f[^%w_]" then
      declare_typedef(scope, declaration)
    else
      scope.prototypes[#scope.prototypes + 1] = declaration .. ";"
    end
  end
end

---Declares each `#define`, and returns the text without its directives.
---@param scope albedo.HeaderScope
---@param text string
---@return string
local function declare_directives(scope, text)
  return (
    ("\n" .. text):gsub("\n[ \t]*(#[^\n]*)", function(line)
      local directive = line:match "^#%s*(%w*)"
      if directive == "define" then
        core.declare_alias(scope.vm, line)
        scope.macros[#scope.macros + 1] = line:match("define%s+(" .. IDENTIFIER .. ")%s+%S")
      elseif directive ~= "include" and not line:find "^#%s*pragma%s+once" and not line:find "^#%s*pragma%s+GCC" then
        raise_syntax_error(
          "'%s' is not supported; the only directives are #define and #include, which is ignored",
          line
        )
      end
      return "\n"
    end)
  )
end

---The number that a macro stands for, or nil.
---@param vm albedo.Runtime
---@param name string
---@return number?
local function evaluate_macro(vm, name)
  local is_integer, value = pcall(core.evaluate_constant, vm, name)
  if is_integer then return value end
  local is_expanded, text = pcall(core.expand_macros, vm, name)
  return is_expanded and tonumber(text:match "^%(?(-?%d*%.[%de+-]*)[fF]?%)?$" or "") or nil
end

---@param scope albedo.HeaderScope
---@param library? albedo.Library
local function bind_prototypes(scope, library)
  for _, declaration in ipairs(scope.prototypes) do
    local name, is_function = core.get_declared_name(scope.vm, declaration)
    if not library then
      options.raise_argument_error("'%s' needs a library, as argument 2 of declare_c", declaration)
    end
    scope.names[name or ""] = is_function and scope.vm:import(library, declaration, scope.loader)
      or core.get_symbol_address(library, name)
  end
end

---@param vm albedo.Runtime
---@param loader albedo.Loader
---@return albedo.HeaderScope
local function create_scope(vm, loader)
  return { vm = vm, loader = loader, names = {}, prototypes = {}, macros = {}, typedefs = {} }
end

---Whether `member` may declare several fields or a nested type, and has no syntax that is only Java's.
---@param member any
---@return boolean
local function is_compound_member(member)
  if type(member) ~= "string" then return false end
  local text = remove_comments(member)
  return (text:find "," or text:find ";%s*%S" or text:find "sizeof%s*%(") ~= nil
    and not text:find "[@<][%a?]"
    and not text:find "%)%s*throws"
end

---For loader:define, copies the members of a struct with each C declaration separated, as "int x, y;" is into two.
---@param name string
---@param members table
---@param vm albedo.Runtime
---@param loader albedo.Loader
---@return table members
function header.separate_members(name, members, vm, loader)
  local scope, separated, count = create_scope(vm, loader), {}, rawlen(members)
  for key, member in next, members do
    if math.type(key) == "integer" and (key < 1 or key > count) then return members end -- which define refuses
    if type(key) ~= "number" then separated[key] = member end
  end
  for index = 1, count do
    local member = rawget(members, index)
    if member == nil then return members end
    if is_compound_member(member) then
      append_members(scope, remove_comments(member), name, 1, separated)
    else
      separated[#separated + 1] = member
    end
  end
  return separated
end

---@param index integer
---@param value any
---@param expected string
local function check_argument(index, value, expected)
  local actual = core.kind(value) or type(value)
  if actual == expected then return end
  options.raise_argument_error("argument %d of declare_c: expected %s, got %s", index, expected, actual)
end

---@param vm albedo.Runtime
---@param text string
---@param library? albedo.Library
---@param loader? albedo.Loader
---@return table<string, any> names
function header.declare(vm, text, library, loader)
  check_argument(1, text, "string")
  if library ~= nil then check_argument(2, library, "library") end
  if loader ~= nil then check_argument(3, loader, "loader") end
  local scope = create_scope(vm, loader or vm.app)
  text = text:gsub("^\u{feff}", ""):gsub("\r\n?", "\n"):gsub("\\\n", " ")
  text = declare_directives(scope, remove_comments(text))
  text = text:gsub('extern%s*"C"%s*(%b{})', function(block) return block:sub(2, -2) end):gsub('extern%s*"C"', "")
  for _, statement in ipairs(split_top_level(text, ";")) do
    declare_statement(scope, statement)
  end
  for name, type_name in pairs(scope.typedefs) do -- those that precede the definition of their struct
    if core.kind(scope.names[type_name]) == "class" then scope.names[name] = scope.names[type_name] end
  end
  for _, name in ipairs(scope.macros) do
    scope.names[name] = evaluate_macro(vm, name) or scope.names[name]
  end
  bind_prototypes(scope, library)
  return scope.names
end

return header
