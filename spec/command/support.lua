-- Runs the command for the specs: with arguments, on a pipe, or in a terminal.
local assert = require "luassert"
local support = require "spec.support"

local quote_shell_argument = support.quote_shell_argument
local command = {}

command.root = support.run_shell("pwd"):match "[^\n]+"
command.path = support.command_path:find "^/" and support.command_path or command.root .. "/" .. support.command_path

-- Runs `albedo arguments` in `directory` or an empty one. Returns the output, the error output and the exit status.
function command.run_with_arguments(arguments, directory)
  directory = directory or support.create_temp_directory()
  local output, status = support.run_shell(
    ("cd %s && %s %s 2>.errors"):format(quote_shell_argument(directory), quote_shell_argument(command.path), arguments)
  )
  return output, support.read_file(directory .. "/.errors"), status
end

function command.run_with_input(input, arguments)
  return command.run_with_arguments((arguments or "") .. " <input", support.create_temp_directory { input = input })
end

-- Asserts that each `--> text` in the code is a line of the output, in order. Tabs count as spaces.
function command.assert_prints(code, output)
  local lines, offset = "\n" .. output:gsub("\t", " "), 1
  for expected in code:gmatch "%-%-> *([^\n]*)" do
    local _, match_end = lines:find("\n" .. expected:gsub("%s+", " ") .. "\n", offset, true)
    offset = match_end or error(("expected the line %q in:\n%s"):format(expected, output), 0)
  end
end

local Terminal = {}
Terminal.__index = Terminal

local TIMEOUT_SECONDS = 60 -- reached only on failure

-- The REPL in a tmux server of its own, with `home` as its home directory.
function command.open_terminal(home, prefix)
  local terminal = setmetatable({ socket = support.create_temp_directory() .. "/tmux" }, Terminal)
  local line = ("env -u NO_COLOR -u ALBEDO_HISTORY HOME=%s %s %s; echo status $?; read _"):format(
    quote_shell_argument(home),
    prefix or "",
    quote_shell_argument(command.path)
  )
  terminal:run_tmux("-u -f /dev/null new-session -d -x 100 -y 60 sh -c " .. quote_shell_argument(line))
  support.defer_cleanup(function() terminal:run_tmux "kill-server" end)
  terminal:wait_for_screen "albedo>$"
  return terminal
end

function Terminal:run_tmux(arguments)
  local output, status = support.run_shell(("tmux -S %s %s"):format(quote_shell_argument(self.socket), arguments))
  assert(status == 0, output)
  return output
end

function Terminal:capture_screen(flags)
  return (self:run_tmux("capture-pane -p -J " .. (flags or "")):gsub(" +\n", "\n"):gsub("%s+$", ""))
end

-- Waits until the screen, without trailing whitespace, matches the Lua pattern. Presses `keys`, if given, each second.
function Terminal:wait_for_screen(pattern, keys)
  local deadline, last_press_time = os.time() + TIMEOUT_SECONDS, nil
  while not self:capture_screen():find(pattern) do
    assert(os.time() < deadline, ("expected %q on the screen:\n%s"):format(pattern, self:capture_screen()))
    if keys and last_press_time ~= os.time() then self:press_keys(keys) end
    last_press_time = os.time()
    support.run_shell "sleep 0.02"
  end
end

function Terminal:type_text(text) self:run_tmux("send-keys -l " .. quote_shell_argument(text)) end

function Terminal:press_keys(keys) self:run_tmux("send-keys " .. keys) end

-- Enters a line, and waits for the pattern, by default an empty prompt.
function Terminal:enter_line(line, pattern)
  self:type_text(line .. "\n")
  self:wait_for_screen(line:gsub("%p", "%%%0") .. ".-" .. (pattern or "\nalbedo>$"))
end

return command
