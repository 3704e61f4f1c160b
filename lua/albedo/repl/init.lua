-- The REPL. It holds no value between entries but the session's variables, which `vars` lists.
local Session = require "albedo.repl.session"
local Style = require "albedo.repl.style"
local core = require "albedo.core"
local error_format = require "albedo.repl.error_format"
local input = require "albedo.repl.input"
local value_format = require "albedo.repl.value_format"
local inference = require "albedo.repl.type_inference"
local terminal = require "albedo.terminal"

-- An entry may replace any global.
local globals, ipairs, next, pcall, rawget, rawset, type = _G, ipairs, next, pcall, rawget, rawset, type
local concat, pack, sort, stderr, stdout = table.concat, table.pack, table.sort, io.stderr, io.stdout

local repl = {}

local builtin_globals = {} -- the globals that `vars` leaves out
for name in next, globals do
  builtin_globals[name] = name ~= "vm"
end

---Returns an xpcall under which Ctrl-C raises an error, also inside coroutines.
---@return function xpcall
function repl.catch_interrupts()
  terminal.catch_interrupts()
  local enter, resume, wrap, getupvalue = terminal.enter, coroutine.resume, coroutine.wrap, debug.getupvalue
  rawset(coroutine, "resume", function(thread, ...)
    if type(thread) ~= "thread" then return resume(thread, ...) end
    return enter(thread, resume, thread, ...)
  end)
  rawset(coroutine, "wrap", function(body)
    local resumer = wrap(body)
    local _, thread = getupvalue(resumer, 1)
    return function(...) return enter(thread, resumer, ...) end
  end)
  return terminal.xpcall
end

---@param message string
local function print_error(message)
  stdout:flush()
  stderr:write(Style.create_for_stream(stderr):apply_color("error", message), "\n")
end

---The frames are shown only if the error came from inside one of the user's functions.
---@param error_value any
---@return string
local function format_entry_error(error_value)
  local frames =
    error_format.format_frames():gsub("\n[^\n]*albedo/[%w_/]+%.lua:[^\n]*", ""):gsub("local 'entry'$", "main chunk")
  return error_format.format_message(error_value)
    .. (frames:find ":%d+: in [^\n]*\n" and "\nstack traceback:" .. frames or "")
end

---@param entry function
---@param text string
local function evaluate_entry(entry, text)
  local values, style = pack(entry()), Style.create_for_stream(stdout)
  -- vm:set returns the runtime only so that calls can be chained.
  if values.n == 1 and core.kind(values[1]) == "runtime" and text:find ":%s*set%s*[({]" then return end
  for index = 1, values.n do
    values[index] = value_format.format_value(values[index], style)
  end
  if values.n > 0 then stdout:write(concat(values, "\t"), "\n") end
end

---@param session albedo.Session
local function list_variables(session)
  local lines, style = {}, Style.create_for_stream(stdout)
  for name, getter in next, session.locals do
    lines[#lines + 1] = ("local %s = %s"):format(name, value_format.format_brief(getter(), style))
  end
  for name, value in next, globals do
    if type(name) == "string" and not builtin_globals[name] then
      lines[#lines + 1] = name .. " = " .. value_format.format_brief(value, style)
    end
  end
  sort(lines)
  for _, line in ipairs(lines) do
    stdout:write(line, "\n")
  end
end

---The topic after `help`, or nil if Lua must evaluate the text. A method is resolved by name, because `help vm:collect`
---is not valid Lua.
---@param text string
---@param session albedo.Session
---@return any topic
local function parse_help_topic(text, session)
  if text:find "^%-[XD]" or text:find "^%a+ [%a ]+$" then return text end -- a JVM flag, or a term of several words
  local chain = text:match "^%(%s*([%w_]+[.:][%w_.:]+)%s*%)$" or text:match "^[%w_.:]*$"
  if not chain then return nil end
  local _, inferred = pcall(inference.infer_expression, chain, session)
  if inferred.entry then return inferred.entry.name end
  return chain == text and (session.locals[text] and inferred.type and inferred.value or text) or nil
end

---Parses a REPL command. With a leading slash it is always a command; without, only if no variable has that name.
---@param text string
---@param session albedo.Session
---@return function|"exit"|nil
local function parse_command(text, session)
  local slash, word, rest = text:match "^%s*(/?)(%a+)%s*(.-)%s*$"
  local shadowed = session.locals[word] or rawget(globals, word) ~= (word == "help" and repl.help or nil)
  if not word or slash == "" and shadowed then return nil end
  local topic = word == "help" and parse_help_topic(rest, session)
  if topic then
    return function() repl.help(topic) end
  end
  if rest ~= "" then return nil end
  if word == "vars" then
    return function() list_variables(session) end
  end
  return (word == "exit" or word == "quit") and "exit" or nil
end

---Reads lines until they form a complete entry.
---@param reader albedo.Reader
---@param session albedo.Session
---@return function|"exit"|nil entry nil if there is nothing to run
---@return string? text
local function read_entry(reader, session)
  ---@type any, function|"exit"|nil, any, boolean?
  local text, entry, error_message, unfinished = nil, nil, nil, true
  while unfinished do
    local line = reader.read_line(text)
    if line == false then return nil end
    if line == nil and not text then return "exit" end
    if line == nil then break end
    entry, unfinished = not text and parse_command(line, session) or nil, false
    text = text and text .. "\n" .. line or line
    if not entry then
      entry, error_message, unfinished = session:compile_entry(text)
    end
  end
  reader.add_history(text)
  if not entry then print_error(error_message) end
  return entry, text
end

---@param reader albedo.Reader
---@param session albedo.Session
---@return boolean should_continue
local function run_next_entry(reader, session)
  local entry, text = read_entry(reader, session)
  if entry == "exit" then return false end
  if entry then
    local succeeded, error_message = terminal.xpcall(evaluate_entry, format_entry_error, entry, text)
    if not succeeded then
      local message = error_format.format_message(error_message)
      local after_echo = message:find "interrupted!" and terminal.columns(stderr) -- the terminal has shown ^C
      print_error(after_echo and "\n" .. message or message)
    end
  end
  stdout:flush()
  return true
end

repl.help = require("albedo.help").show_topic
builtin_globals.help, builtin_globals.albedo = true, true

---Runs until the input ends.
function repl.run_loop()
  local repl_variables = {} -- vm:why identifies the session's variables by this local's name
  local session = Session.new(repl_variables)
  local reader = input.open_reader(session)
  if rawget(globals, "help") == nil then rawset(globals, "help", repl.help) end
  while run_next_entry(reader, session) do
  end
  local closed, error_message = pcall(session.close, session)
  if not closed then print_error(error_format.format_message(error_message)) end
end

return repl
