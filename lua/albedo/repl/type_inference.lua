-- Infers the value or type of an expression without evaluating it: no call, no metamethod, no lookup that changes a
-- runtime's counters. Where the value is unavailable, it uses the types in the LuaCATS definitions.
local api_index = require "albedo.help.api_index"
local core = require "albedo.core"

local globals, getmetatable = _G, debug.getmetatable

local inference = {}

local MAX_INDEX_CHAIN = 20 -- `__index` tables can form a cycle
local MAX_KEYS = 10000 -- bounds the completion time on large tables
local TYPE_LOADING_PROPERTIES = {
  nest_host = true,
  nest_members = true,
  parameter_types = true,
  permitted_subclasses = true,
  return_type = true,
  type = true,
}

---@class albedo.Inference
---@field value? any
---@field type? string the name of its type in the definitions
---@field entry? albedo.Entry the definition of a function
---@field owner? albedo.Inference the value that was indexed
---@field instance_of? albedo.Class
---@field statics_of? albedo.Class

---@param value any
---@return albedo.Inference
local function infer_value(value)
  local kind = core.kind(value)
  local instance_of = (kind == "object" or kind == "struct") and core.class_of(value) or nil
  return { value = value, type = api_index.get_type_name(value), instance_of = instance_of }
end

---The members of a class and of its supertypes.
---@param class albedo.Class
---@param visit fun(member: table)
---@param seen? table<albedo.Class, true>
function inference.for_each_member(class, visit, seen)
  seen = seen or {}
  if seen[class] then return end
  seen[class] = true
  for _, member in ipairs(core.members(class)) do
    if member.kind ~= "constructor" then visit(member) end
  end
  if class.superclass then inference.for_each_member(class.superclass, visit, seen) end
  for _, interface in ipairs(class.interfaces) do
    inference.for_each_member(interface, visit, seen)
  end
end

---`value`, if it is a table, followed by the tables in its `__index` chain.
---@param value any
---@return table[]
local function get_index_chain(value)
  local tables = {}
  for _ = 1, MAX_INDEX_CHAIN do
    if type(value) == "table" then tables[#tables + 1] = value end
    value = rawget(getmetatable(value) or {}, "__index")
    if type(value) ~= "table" then break end
  end
  return tables
end

---Maps each member name of `inferred` to its usage: "." for data, "(" for a function, ":" for a method, or ":(" for a
---Lua function, which may be either.
---@param inferred albedo.Inference
---@return table<string, string>
function inference.get_member_names(inferred)
  local names = {}
  local class = inferred.instance_of or inferred.statics_of
  if class then
    inference.for_each_member(class, function(member)
      if (member.modifiers:find "static" ~= nil) == (inferred.statics_of ~= nil) then
        names[member.name] = (names[member.name] or "")
          .. (member.kind == "field" and "." or inferred.statics_of and "(" or ":")
      end
    end)
    return names
  end
  for _, indexed_table in ipairs(core.kind(inferred.value) and {} or get_index_chain(inferred.value)) do
    local count = 0
    for key, value in next, indexed_table do
      if type(key) == "string" and not names[key] then names[key] = type(value) == "function" and ":(" or "." end
      count = count + 1
      if count == MAX_KEYS then break end
    end
  end
  for name, entry in pairs(api_index.get_members(inferred.type)) do
    names[name] = entry.kind == "field" and "." or entry.name:find ":" and ":" or "("
  end
  return names
end

---@param inferred albedo.Inference
---@param key string|integer
---@return albedo.Inference
local function infer_index(inferred, key)
  local kind, entry = core.kind(inferred.value), api_index.get_members(inferred.type)[key]
  local result = {}
  if kind == "class" and key == "static" then
    result = { statics_of = inferred.value }
  elseif kind == "class" and key == "super" then
    result = { instance_of = inferred.value.superclass }
  elseif kind == "object" or kind == "struct" then
    for _, field in ipairs(core.fields(inferred.value)) do
      if field.name == key then result = infer_value(field.value) end
    end
  elseif
    kind == "array" and type(key) == "number"
    or kind and entry and entry.kind == "field" and not TYPE_LOADING_PROPERTIES[key]
  then
    result = infer_value(inferred.value[key])
  elseif not kind then
    for _, indexed_table in ipairs(get_index_chain(inferred.value)) do
      if result.value == nil then result = infer_value(rawget(indexed_table, key)) end
    end
  end
  result.owner = inferred
  if type(key) == "number" then result.type = result.type or api_index.get_element_type(inferred.type) end
  if entry and entry.kind == "function" then result.entry = entry end
  if entry and entry.kind == "field" then result.type = result.type or entry.type end
  return result
end

---@param callee albedo.Inference
---@return albedo.Inference
local function infer_call(callee)
  if core.kind(callee.value) == "class" then return { instance_of = callee.value } end
  local result = callee.entry and callee.entry.returns[1]
  if result and result.type == "Self" then return { type = callee.owner.type } end
  return { type = result and result.type }
end

---Splits an expression before its last call, index or name.
---@param text string
---@return string? before
---@return string? suffix
local function split_last_suffix(text)
  local reversed = text:reverse()
  for _, pattern in ipairs { "^%b)(", "^%b}{", "^%b][", '^"[^"]*"', "^'[^']*'", "^[%w_\128-\255]+" } do
    local suffix = reversed:match(pattern)
    if suffix then return text:sub(1, -#suffix - 1):gsub("[ \t]+$", ""), suffix:reverse() end
  end
end

---Infers the expression at the end of `text`.
---@param text string
---@param session albedo.Session
---@return albedo.Inference
function inference.infer_expression(text, session)
  local before, suffix = split_last_suffix((text:gsub("%s+$", "")))
  if not (before and suffix) then return {} end
  if suffix:find "^%[" then
    local key = suffix:match '^%[%s*"(.*)"%s*%]$' or tonumber(suffix:match "%[(.*)%]")
    return key and infer_index(inference.infer_expression(before, session), key) or {}
  elseif suffix:find "^[({\"']" then
    local callee = inference.infer_expression(before, session)
    return not (callee.value or callee.entry) and suffix:find "^%(?[\"']" and { value = "" } or infer_call(callee)
  elseif before:find "[^.][.:]$" then
    return infer_index(inference.infer_expression(before:sub(1, -2), session), suffix)
  elseif session.locals[suffix] then
    return infer_value(session.locals[suffix]())
  end
  return infer_value(rawget(globals, suffix))
end

return inference
