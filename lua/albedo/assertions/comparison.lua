-- Makes `assert.are.same` and `called_with` compare objects, structs and arrays by their contents, and print them so.
local Style = require "albedo.repl.style"
local core = require "albedo.core"
local luassert = require "luassert"
local namespaces = require "luassert.namespaces"
local patch = require "albedo.assertions.patch"
local util = require "luassert.util"
local value_format = require "albedo.repl.value_format"

local PLAIN_STYLE = setmetatable({ columns = 100, terminal = false, uses_color = false }, Style)

---@param value any
---@return boolean
local function has_contents(value)
  local kind = core.kind(value)
  return kind == "object" or kind == "struct" or kind == "array"
end

---Every element or field. A hidden field has its name and a number as its key.
---@param value albedo.Object|albedo.Struct|albedo.Array
---@return table
local function get_contents(value)
  local contents = {}
  if core.kind(value) == "array" then
    return table.move(value --[[@as table]], 1, #value, 1, contents)
  end
  local fields, name_counts = core.fields(value), {}
  for index = #fields, 1, -1 do
    local name = fields[index].name
    name_counts[name] = (name_counts[name] or 0) + 1
    contents[name_counts[name] == 1 and name or name .. "#" .. name_counts[name]] = fields[index].value
  end
  return contents
end

---The contents to compare with a plain table, which may omit the fields that a spec cannot read.
---@param value albedo.Object|albedo.Struct|albedo.Array
---@param expected table
---@return table
local function get_visible_contents(value, expected)
  local contents = get_contents(value)
  for key in pairs(contents) do
    if rawget(expected, key) == nil and not pcall(function() return value[key] end) then contents[key] = nil end
  end
  return contents
end

---The pairs of values that the running comparison has reached. A pair that it reaches again is assumed to be the same,
---which ends cycles; a difference is found at the first visit.
---@type table<any, table<any, true>>?
local visited_pairs

---Returns a value whose `__close` ends the comparison. Lua's collector is stopped until then: otherwise each call of
---`core.fields` restarts it, and the step that follows traverses `visited_pairs` and the stack, in quadratic time.
---@return table
local function begin_comparison()
  local was_running = collectgarbage "isrunning"
  collectgarbage "stop"
  visited_pairs = {}
  return setmetatable({}, {
    __close = function()
      visited_pairs = nil
      if was_running then collectgarbage "restart" end
    end,
  })
end

local NAN_MARKER = function() end -- no field holds it, and luassert compares it by identity

---Makes NaN the same as NaN. The bytes of a union's integer member may be one as its float member.
---@param contents table
---@return table contents
local function mark_nans(contents)
  for key, value in pairs(contents) do
    if value ~= value then contents[key] = NAN_MARKER end
  end
  return contents
end

---@param left any
---@param right any
---@return boolean is_same
---@return table? path the keys that lead to the difference, innermost first
local function compare_contents(left, right)
  if rawequal(left, right) then return true end
  local _ <close> = not visited_pairs and begin_comparison() or nil
  ---@cast visited_pairs -nil
  visited_pairs[left] = visited_pairs[left] or {}
  if visited_pairs[left][right] then return true end
  visited_pairs[left][right] = true
  if type(left) == "table" then return util.deepcompare(left, get_visible_contents(right, left), true) end
  if type(right) == "table" then return util.deepcompare(get_visible_contents(left, right), right, true) end
  if core.class_of(left) ~= core.class_of(right) then return false end
  if core.kind(left) == "array" and #left ~= #right then return false end
  return util.deepcompare(mark_nans(get_contents(left)), mark_nans(get_contents(right)), true)
end

---@param left any
---@param right any
---@return boolean
local function needs_content_comparison(left, right)
  if has_contents(left) then return has_contents(right) or type(right) == "table" end
  return has_contents(right) and type(left) == "table"
end

patch(util, "deepcompare", function(original)
  return function(left, right, ...)
    if needs_content_comparison(left, right) then return compare_contents(left, right) end
    return original(left, right, ...)
  end
end)

---@param path table
---@return string
local function format_path(path)
  local text = ""
  for _, key in ipairs(path) do
    text = (type(key) == "string" and "." .. key or ("[%s]"):format(key)) .. text
  end
  return text
end

-- The original compares anything but two tables with `==`.
patch(namespaces.assertion.same, "callback", function(original)
  return function(state, arguments, level)
    local expected, actual = arguments[1], arguments[2]
    local result = original(state, arguments, (level or 1) + 1)
    if not needs_content_comparison(expected, actual) then return result end
    local is_same, path = compare_contents(expected, actual)
    if path and not rawget(state, "failure_message") then
      state.failure_message = "The first difference is at " .. format_path(path)
    end
    return is_same
  end
end)

patch(namespaces.matcher.same, "callback", function(original)
  return function(state, arguments, level)
    local matches = original(state, arguments, (level or 1) + 1)
    return function(value)
      if needs_content_comparison(value, arguments[1]) then return (compare_contents(value, arguments[1])) end
      return matches(value)
    end
  end
end)

luassert:add_formatter(
  function(value) return has_contents(value) and value_format.format_value(value, PLAIN_STYLE) or nil end
)
