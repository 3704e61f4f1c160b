-- Creates runtimes. Every program parses this file at start-up, so whatever `albedo.new()` does not run is in other
-- modules, which load at first use.
local core = require "albedo.core"

local runtime = {}

---@type table<albedo.Runtime, true>
runtime.instances = setmetatable({}, { __mode = "k" })

local package, require, initial_path = package, require, package.path

---As `require`, even if the program has replaced `package.path` since it required Albedo.
---@param name string
---@return any
local function require_module(name)
  if package.loaded[name] then return package.loaded[name] end
  local current_path = package.path
  package.path = initial_path .. ";" .. current_path
  local is_loaded, result = pcall(require, name)
  package.path = current_path
  return is_loaded and result or error(result, 0)
end

---Returns a wrapper that requires `module` when it is first called.
---@param module string
---@param name string
---@return function
local function load_lazily(module, name)
  return function(...) return require_module(module)[name](...) end
end
runtime.load_lazily = load_lazily

local call_method = load_lazily("albedo.runtime_methods", "call_method")

local layer = {
  runtime = {},
  class = { layout = load_lazily("albedo.runtime_methods", "get_class_layout") },
  size = load_lazily("albedo.options", "parse_size"),
  deliver = load_lazily("albedo.runtime_methods", "deliver_event"),
  generate_body = load_lazily("albedo.generated_bodies", "generate"),
  create_event_report = load_lazily("albedo.gc.events", "create_report"),
  -- Lua runs debug hooks, such as that of Ctrl-C, only in Lua code.
  run_debug_hooks = function() end,
  create_linkage_report = load_lazily("albedo.linkage", "create_report"),
  separate_members = load_lazily("albedo.header", "separate_members"),
  path_finder = function(find, template) return require "albedo.path"(find, template) end,
}

-- The methods that are written in Lua, with the number of arguments that each takes after the runtime.
-- stylua: ignore
local MAX_ARGUMENTS = {
  options = 0, set = 1, on = 2, why = 1, leaks = 0, loaders = 1, dictionary = 1, histogram = 1, accessors = 1,
  list_compilations = 0, explain = math.maxinteger, declare_c = 3, bench = 1,
}
for name, max_count in pairs(MAX_ARGUMENTS) do
  layer.runtime[name] = function(...) return call_method(name, max_count, ...) end
end

---@param vm albedo.Runtime
function layer.closed(vm)
  local state = core.state(vm)
  state.closed = true
  if state.log then state.log:close() end
  state.log = nil
end

---@param given? table
---@return albedo.Runtime vm
function runtime.new(given, ...)
  if select("#", ...) > 0 then require_module("albedo.options").check_argument_count("new", 1, given, ...) end
  local settings = given == nil and core.get_default_settings()
    or require_module("albedo.options").resolve_settings(given)
  local vm = core.new(settings, layer)
  runtime.instances[vm] = true
  core.state(vm).settings = settings
  if settings.gc_log then require_module("albedo.runtime_methods").open_log(vm) end
  return vm
end

return runtime
