-- The `albedo` command: it runs scripts as lua5.4 does, and the REPL.
local error_format = require "albedo.repl.error_format"

local command = {}

local SUCCESS, SCRIPT_FAILED, USAGE_ERROR = 0, 1, 2

---@param command_line albedo.CommandLine
---@param arguments table<integer, string> the global `arg` of the launcher
---@param protected_call function xpcall, or one like it
---@return boolean succeeded
local function run_code(command_line, arguments, protected_call)
  local function run_chunk(chunk_arguments, chunk, error_message)
    local succeeded = chunk ~= nil
    if succeeded then
      succeeded, error_message =
        protected_call(chunk, error_format.format_with_traceback, table.unpack(chunk_arguments))
    end
    if not succeeded then
      io.stdout:flush()
      io.stderr:write("albedo: ", error_message, "\n")
    end
    return succeeded
  end

  for _, code in ipairs(command_line.chunks) do
    if not run_chunk({}, load(code, "=(command line)")) then return false end
  end
  local script = arguments[command_line.script_index]
  if not script then return true end
  return run_chunk(arg, loadfile((script ~= "-" or arguments[command_line.script_index - 1] == "--") and script or nil))
end

---Makes the flags the defaults of every runtime in this process, as a JVM's flags are.
---@param defaults table
local function set_default_options(defaults)
  local albedo, merge_tables = require "albedo", require("albedo.options").merge_tables
  if defaults.gc_log then require("albedo.log").share_file(defaults.gc_log) end
  local create_runtime = albedo.new --[[@as function]]
  function albedo.new(explicit_options, ...)
    if explicit_options ~= nil and type(explicit_options) ~= "table" then
      return create_runtime(explicit_options, ...)
    end
    return create_runtime(merge_tables(merge_tables({}, defaults), explicit_options or {}), ...)
  end
end

---@param arguments table<integer, string> the global `arg` of the launcher
---@return integer status
function command.main(arguments)
  require("albedo.core").check_stdout_at_exit()
  ---@type albedo.CommandLine?, string?
  local command_line, error_message = { chunks = {}, options = {}, script_index = 1 }, nil
  -- Loading the flag parser is skipped when the first argument is a script name.
  if not (arguments[1] and arguments[1]:find "^[^-]") then
    command_line, error_message = require("albedo.flags").parse_arguments(arguments)
  end
  if not command_line then
    io.stderr:write("albedo: ", error_message, "\nTry 'albedo --help'.\n")
    return USAGE_ERROR
  elseif command_line.output then
    io.stdout:write(command_line.output, "\n")
    return SUCCESS
  end

  if command_line.unmodelled_flags and command_line.unmodelled_flags[1] then
    local list = require("albedo.text").escape_unprintable(table.concat(command_line.unmodelled_flags, " "))
    io.stderr:write("albedo: these JVM flags are not modelled: ", list, "\n")
  end

  if command_line.classpath then
    return require("albedo.check_classpath").run(command_line.classpath, command_line.options, command_line.is_verbose)
  end
  if command_line.gc_log_path then return require("albedo.gc.explain").run_command(command_line) end

  -- The script is arg[0], and all that came before it has a negative index.
  local shifted = {}
  for index, argument in pairs(arguments) do
    shifted[index - (command_line.script_index or 0)] = argument
  end
  _G.arg = shifted

  local interactive = command_line.interactive or not (command_line.script_index or command_line.chunks[1])
  local needs_globals = interactive or command_line.chunks[1] ~= nil
  if next(command_line.options) then set_default_options(command_line.options) end
  if needs_globals or next(command_line.options) then
    local created, vm = pcall(require("albedo").new)
    if not created then
      io.stderr:write("albedo: ", (vm --[[@as albedo.Error]]).message or vm, "\n")
      return USAGE_ERROR
    elseif needs_globals then
      _G.albedo, _G.vm = require "albedo", vm
    else
      vm:close()
    end
  end

  if not interactive then return run_code(command_line, arguments, xpcall) and SUCCESS or SCRIPT_FAILED end
  local repl = require "albedo.repl"
  if not run_code(command_line, arguments, repl.catch_interrupts()) then return SCRIPT_FAILED end
  repl.run_loop()
  return SUCCESS
end

return command
