-- The REPL's input: the line editor on a terminal, otherwise plain standard input.
local Style = require "albedo.repl.style"
local completion = require "albedo.repl.complete"
local terminal = require "albedo.terminal"

local io_type, stderr, stdin, stdout = io.type, io.stderr, io.stdin, io.stdout

local input = {}

---@class albedo.Reader
---@field read_line fun(unfinished: string?): string|false|nil a line; false if the user cancels; nil at the end
---@field add_history fun(entry: string)

---@return albedo.Reader
local function create_pipe_reader()
  local is_first_line = true
  return {
    read_line = function()
      local line = io_type(stdin) == "file" and stdin:read "l" or nil
      if line and is_first_line then
        line, is_first_line = line:gsub("^\u{FEFF}", ""):gsub("^#!.*", ""), false
      end
      return line and (line:gsub("\r$", ""))
    end,
    add_history = function() end,
  }
end

---@return string? path nil if the history is not to be kept
local function get_history_path()
  local path = os.getenv "ALBEDO_HISTORY" or os.getenv "HOME" and os.getenv "HOME" .. "/.albedo_history"
  return path ~= "" and path or nil
end

---@param session albedo.Session
---@return albedo.Reader
local function create_editor_reader(session)
  local path = get_history_path()
  local editor = terminal.editor(path)
  local output_stream = terminal.columns(stdout) and stdout or stderr
  local function format_prompt(text)
    return Style.create_for_stream(output_stream):apply_color("strong", text):gsub("\27%[%d+m", "\1%0\1") .. " "
  end
  output_stream:write(
    ("Albedo %s. `albedo` and `vm` are ready. Type help, or help tour.\n"):format(require("albedo").version)
  )
  return {
    read_line = function(unfinished)
      local before = unfinished and unfinished .. "\n" or ""
      local function on_tab(line)
        return completion.complete_input(before .. line, session, Style.create_for_stream(output_stream))
      end
      return editor:read(format_prompt(unfinished and "   ...>" or "albedo>"), on_tab)
    end,
    add_history = function(entry)
      if not entry:find "%S" then return end
      local saved, error_message = editor:add_history(entry, path)
      if not saved then
        stderr:write("albedo: the history will not be saved: ", error_message, "\n")
        path = nil
      end
    end,
  }
end

---@param session albedo.Session
---@return albedo.Reader
function input.open_reader(session)
  if terminal.columns(stdin) then return create_editor_reader(session) end
  return create_pipe_reader()
end

return input
