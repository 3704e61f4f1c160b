-- The command line. Each runtime option that can be written as text is a flag.
local argparse = require "argparse"
local options = require "albedo.options"

-- argparse captures the global `arg` when it loads, so a script must load its own instance.
package.loaded.argparse = nil

local flags = {}

---@class albedo.CommandLine
---@field chunks string[] the code of each -e
---@field options table runtime options
---@field unmodelled_flags? string[] those of --jvm-flags that set no option
---@field gc_log_path? string of --explain-gc-log
---@field chart_path? string of --save
---@field script_index? integer the index of the script name in the arguments
---@field classpath? string of --check-classpath
---@field is_verbose? boolean
---@field interactive? boolean
---@field output? string text to print instead of running anything

---@param option albedo.OptionInfo
---@return string
local function describe_option(option)
  local choices = option.choices and ": " .. table.concat(option.choices, ", ") or ""
  return ("%s. Takes %s%s%s. Default: %s."):format(
    option.meaning:gsub("^(%l)(%l*[ ,])", function(first, rest) return first:upper() .. rest end),
    ({ size = "a size such as 64m", integer = "an integer", file = "a path", directory = "a path" })[option.kind]
      or "one of",
    choices,
    option.can_be_false and ", or false" or "",
    option.default == nil and "none" or option.default
  )
end

---@return table parser
---@return table<string, boolean> takes_value for each flag
local function create_parser()
  local parser = argparse("albedo", "Runs a Lua script, or with none the REPL, where `albedo` and a `vm` are ready.")
    :usage("Usage: albedo [flags] [script [arguments]]\nA script named - is the standard input.")
    :epilog("Exit status: 0; 1 for an error in a script; 2 for wrong usage.")
    :add_help(false)
    :help_max_width(100)
    :help_description_margin(33)
  parser:group(
    "Flags",
    parser:option("-e", "Run this code, with `albedo` and a `vm` ready."):target("chunks"):argname("<code>"):count "*",
    parser:flag("-i --interactive", "Enter the REPL after the code and the script."),
    parser:flag("-h --help", "Show this text."),
    parser:flag("-v --version", "Show the version."),
    parser
      :option("--check-classpath", "Report the references that a JVM would fail to link; the status is then 1.")
      :argname "<path>",
    parser:flag("--verbose", "Make --check-classpath print every cause, not a screenful."),
    parser:flag("--reference", "Print the Lua reference, in Markdown."),
    parser
      :option("--explain-gc-log", "Summarize, chart and diagnose a GC log; with options, replay it.")
      :argname "<file>",
    parser:option("--save", "Write the chart of --explain-gc-log to a .svg or .png file."):argname "<chart>",
    parser:option("--jvm-flags", "Take runtime options from a JVM's flags, such as '-Xmx1g -Xmn100m'."):argname "<text>"
  )

  local takes_value, group = { ["-e"] = true, ["--jvm-flags"] = true, ["--check-classpath"] = true }, {}
  takes_value["--explain-gc-log"], takes_value["--save"] = true, true
  for _, option in ipairs(options.list) do
    local flag_name = option.name:gsub("_", "-")
    if option.kind == "boolean" then
      local flag = (option.default and "--no-" or "--") .. flag_name
      local description = (option.default and "Turns off " or "Turns on ")
        .. option.name
        .. ": "
        .. option.meaning
        .. "."
      group[#group + 1] =
        parser:flag(flag, description):target(option.name):action(option.default and "store_false" or "store_true")
    end
    if option.choices or option.kind ~= "boolean" and option.kind ~= "function" then
      takes_value["--" .. flag_name] = true
      local argument_name = "<" .. (option.choices and "choice" or option.kind) .. ">"
      group[#group + 1] = parser:option("--" .. flag_name, describe_option(option)):argname(argument_name)
    end
  end
  parser:group("Runtime options, the defaults of every albedo.new", table.unpack(group))
  return parser, takes_value
end

---Separates the command's arguments from the script's, which argparse would otherwise parse as flags.
---@param arguments string[]
---@param takes_value table<string, boolean>
---@return string[] command_arguments
---@return integer? script_index
local function split_arguments(arguments, takes_value)
  local command_arguments, index = {}, 1
  while arguments[index] and arguments[index]:find "^%-." and arguments[index] ~= "--" do
    local argument = arguments[index]:gsub("^%-%-[^=]+", function(name) return (name:gsub("_", "-")) end)
    if takes_value[argument] and arguments[index + 1] then
      -- Joined, so that a value may start with a dash, as a Lua comment does.
      index = index + 1
      argument = argument .. (argument == "-e" and " " or "=") .. arguments[index]
    end
    command_arguments[#command_arguments + 1], index = argument, index + 1
  end
  if arguments[index] == "--" then index = index + 1 end
  return command_arguments, arguments[index] and index
end

---@param arguments string[]
---@return albedo.CommandLine? command_line
---@return string? error_message
function flags.parse_arguments(arguments)
  local parser, takes_value = create_parser()
  local command_arguments, script_index = split_arguments(arguments, takes_value)
  local parsed, values = parser:pparse(command_arguments)
  if not parsed then return nil, values end

  local command_line =
    { chunks = values.chunks, options = {}, script_index = script_index, interactive = values.interactive }
  command_line.classpath, command_line.is_verbose = values.check_classpath, values.verbose
  if values.check_classpath and (script_index or values.chunks[1] or values.interactive) then
    return nil, "--check-classpath takes one classpath and no script; quote a wildcard, as in 'lib/*'"
  end
  command_line.gc_log_path, command_line.chart_path = values.explain_gc_log, values.save
  if values.save and not values.explain_gc_log then return nil, "--save needs --explain-gc-log" end
  if values.explain_gc_log and (script_index or values.chunks[1] or values.interactive) then
    return nil, "--explain-gc-log takes one file, and runs no script"
  end
  if values.jvm_flags then
    local accepted, result, unmodelled_flags = pcall(require("albedo").parse_jvm_flags, values.jvm_flags)
    if not accepted then
      return nil, (result --[[@as albedo.Error]]).message
    end
    command_line.options, command_line.unmodelled_flags = result, unmodelled_flags
  end
  for name, value in pairs(values) do
    if options.by_name[name] then
      local accepted, result = pcall(options.parse_argument, name, tostring(value))
      if not accepted then return nil, result.message end
      command_line.options[name] = result
    end
  end
  command_line.output = values.help and parser:get_help()
    or values.version and ("Albedo %s (%s)"):format(require("albedo").version, _VERSION)
    or values.reference and require("albedo.help.reference").render_markdown()
    or nil
  return command_line
end

return flags
