-- A loader's `path`: a template of Lua files, each of which defines the class that it is named after.
local core = require "albedo.core"

---Creates a loader's class finder. The core validates `name` first, so it contains only identifiers and single dots,
---and cannot escape the directory of `template`.
---@param find? fun(loader: albedo.Loader, name: string): albedo.Class? called when no file matches
---@param template string
---@return fun(loader: albedo.Loader, name: string): albedo.Class?
return function(find, template)
  if not template:find("?", 1, true) or template:find "%z" then
    core.raise("IllegalArgumentException", "option 'path' is a template with a '?', as in 'plugins/?.lua'")
  end
  local globals = setmetatable({}, { __index = _G })
  globals._G = globals

  return function(loader, name)
    local file = not loader.closed and package.searchpath(name, template)
    if not file then return find and find(loader, name) end
    local chunk, reason = loadfile(file, "t", globals)
    if not chunk then return core.raise("ClassFormatError", ("cannot load %s: %s"):format(name, reason)) end
    local result = chunk(loader)
    local class = loader:find_loaded(name) or core.kind(result) == "class" and result
    return class or core.raise("NoClassDefFoundError", ("%s (wrong name: %s does not define it)"):format(name, file))
  end
end
