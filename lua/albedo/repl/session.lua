-- Compiles REPL entries so that they behave as one Lua file: a top-level local of one entry is the same variable in
-- later ones. Each local is stored as a getter closure whose only upvalue is that variable; later entries share the
-- upvalue through `debug.upvaluejoin`.
local ipairs, load, pairs, rawget, setmetatable = ipairs, load, pairs, rawget, setmetatable
local concat, sort = table.concat, table.sort
local getmetatable, getupvalue, upvaluejoin = debug.getmetatable, debug.getupvalue, debug.upvaluejoin

---@class albedo.Session
---@field locals table<string, fun(): any> each variable's getter
---@field attributes table<string, "const"|"close"|nil>
---@field declaration_order table<string, integer> the sequence number of each declaration
---@field declaration_count integer
local Session = {}
Session.__index = Session

local CHUNK, NAME = "=stdin", "[%a_][%w_]*"

-- vm:why identifies the running entry by the local `_repl_entry`. The to-be-closed variable prevents tail calls, which
-- would remove the entry's line number from error messages.
local PROLOGUE = ";local function _entry(...) local _repl_entry, _no_tail_call <close> = _entry;"

---@param locals table receives the getters
---@return albedo.Session
function Session.new(locals)
  return setmetatable({ locals = locals, attributes = {}, declaration_order = {}, declaration_count = 0 }, Session)
end

---The start and end offsets of each `keyword` that begins a top-level statement. The text before it must compile as a
---chunk, and must not compile with ")" appended, which would mean that it ends inside a comment.
---@param source string
---@param keyword string
---@return integer[][]
local function find_top_level_keywords(source, keyword)
  local ranges = {}
  for start_offset, end_offset in source:gmatch("()%f[%w_]" .. keyword .. "%f[^%w_]()") do
    local before = source:sub(1, start_offset - 1)
    if load(before) and not load(before .. ")") then ranges[#ranges + 1] = { start_offset, end_offset } end
  end
  return ranges
end

---The top-level locals that the source declares, and the source with their `<close>` made `<const>`.
---@param source string
---@return { name: string, attribute: string? }[]
---@return string
local function parse_local_declarations(source)
  local declared = {}
  for _, keyword in ipairs(find_top_level_keywords(source, "local")) do
    local offset = source:match("^%s+function%f[^%w_]()", keyword[2]) or keyword[2]
    while offset do
      local name, end_offset = source:match("^%s*(" .. NAME .. ")()", offset)
      if not name then break end
      local start_offset, attribute, attribute_end = source:match("^%s*<%s*()(%a+)%s*>()", end_offset)
      if attribute == "close" then
        source = source:sub(1, start_offset - 1) .. "const" .. source:sub(start_offset + #"close")
      end
      if name ~= "_ENV" then declared[#declared + 1] = { name = name, attribute = attribute } end
      offset = source:match("^%s*,()", attribute_end or end_offset)
    end
  end
  return declared, source
end

---@param declared { name: string, attribute: string? }[]
---@param getters function[]
function Session:register_locals(declared, getters)
  for index, variable in ipairs(declared) do
    local name, getter = variable.name, getters[index]
    if variable.attribute then -- a compile-time constant has no upvalue
      local value = getter()
      getter = function() return value end
    end
    self.declaration_count = self.declaration_count + 1
    self.locals[name], self.attributes[name], self.declaration_order[name] =
      getter, variable.attribute, self.declaration_count
  end
end

---@param chunk string which compiles
---@return function? entry
---@return string? error_message
function Session:link_entry(chunk)
  local declared, source = parse_local_declarations(chunk)
  local getters = {}
  for index, variable in ipairs(declared) do
    getters[index] = ("function() return %s end"):format(variable.name)
  end
  if declared[1] then
    local return_range = find_top_level_keywords(source, "return")[1]
    local offset = return_range and return_range[1] or #source + 1
    source = ("%s ;_keep_locals{%s}; %s"):format(source:sub(1, offset - 1), concat(getters, ","), source:sub(offset))
  end

  local outer_declarations, referenced = { "local _keep_locals = ..." }, {}
  for name in source:gmatch(NAME) do
    if self.locals[name] and not referenced[name] then
      outer_declarations[#outer_declarations + 1] = ("local %s %s = ..."):format(
        name,
        self.attributes[name] and "<const>" or ""
      )
      referenced[name] = true
    end
  end
  local create_entry, error_message =
    load(concat(outer_declarations, ";") .. PROLOGUE .. source .. " end return _entry", CHUNK)
  if not create_entry then return nil, error_message end

  local entry = create_entry(function(entry_getters) self:register_locals(declared, entry_getters) end)
  for index = 1, 255 do
    local name = getupvalue(entry, index)
    if referenced[name] then upvaluejoin(entry, index, self.locals[name], 1) end
  end
  return entry
end

---Compiles `text`. The entry of an expression returns its values, unless a semicolon follows it.
---@param text string
---@return function? entry
---@return string? error_message
---@return boolean? unfinished whether more lines could complete it
function Session:compile_entry(text)
  local source = text .. "\n"
  local expression, expression_error = load("return " .. source, CHUNK, "t")
  local statements, error_message = load(source, CHUNK, "t")
  if expression and (not statements or load("return " .. source .. ";")) then
    return self:link_entry("return " .. source)
  end
  if statements then return self:link_entry(source) end
  ---@cast error_message string
  ---@cast expression_error string
  local unfinished = (error_message:find "<eof>$" or expression_error:find "<eof>$") ~= nil
  return nil, source:find "^%s*[%a_:;]" and error_message or expression_error, unfinished
end

---Closes the top-level `<close>` variables that are still in scope, the latest first, as the end of a file does.
function Session:close()
  local names = {}
  for name, getter in pairs(self.locals) do
    if self.attributes[name] == "close" and rawget(getmetatable(getter()) or {}, "__close") then
      names[#names + 1] = name
    end
  end
  sort(names, function(a, b) return self.declaration_order[a] < self.declaration_order[b] end)
  local function close_from(index)
    local _ <close> = names[index] and self.locals[names[index]]()
    if names[index] then close_from(index + 1) end
  end
  close_from(1)
end

return Session
