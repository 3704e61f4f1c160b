#!/usr/bin/env lua5.4
-- The `albedo` command. It puts the modules that were built or installed with it first on the search paths.

--- Lua and C modules, relative to the command: in a build directory, then under a prefix.
local layouts = { { "lua/", "lua/" }, { "../share/lua/5.4/", "../lib/lua/5.4/" } }

---@param command string
---@return boolean found
local function use_modules_beside(command)
  local directory = command:match "^.*/" or "./"
  for _, layout in ipairs(layouts) do
    local lua_directory, c_directory = directory .. layout[1], directory .. layout[2]
    if package.searchpath("albedo.core", c_directory .. "?.so") then
      package.path = lua_directory .. "?.lua;" .. lua_directory .. "?/init.lua;" .. package.path
      package.cpath = c_directory .. "?.so;" .. package.cpath
      return true
    end
  end
  return false
end

-- Resolving a relative path or a symbolic link starts a process, so it is the fallback. A LuaRocks wrapper has already
-- set the paths.
if not (arg[0]:find "^/" and use_modules_beside(arg[0])) then
  local readlink <close> = assert(io.popen("command -p readlink -f -- '" .. arg[0]:gsub("'", [['\'']]) .. "'"))
  use_modules_beside(readlink:read "l" or arg[0])
end

-- Albedo's dependencies must load even if LUA_PATH omits the system directories.
local SYSTEM_PATH = "/usr/local/share/lua/5.4/?.lua;/usr/share/lua/5.4/?.lua"
table.insert(package.searchers, function(name)
  local file = (name == "argparse" or name == "dkjson") and package.searchpath(name, SYSTEM_PATH)
  if file then return assert(loadfile(file)), file end
end)

os.exit(require("albedo.command").main(arg), true)
