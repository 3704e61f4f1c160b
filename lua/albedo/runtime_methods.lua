-- The Lua part of a runtime: its settings, event handlers and GC log. Reports and tools load at first use.
local core = require "albedo.core"
local options = require "albedo.options"

local runtime_methods = {}

local EVENTS = { "gc", "load", "unload", "inflate", "compile", "deoptimize", "callback_error" }

---The handlers of one event, in order. A cancelled entry has no handler. Once most are cancelled the list is replaced,
---not edited, since a delivery may be iterating over it.
---@class albedo.Subscriptions
---@field entries { handler: function? }[]
---@field active_count integer

---@class albedo.RuntimeState
---@field settings table
---@field subscriptions? table<string, albedo.Subscriptions> created at first use
---@field log? albedo.Log
---@field closed? boolean

---@param vm albedo.Runtime
---@return albedo.RuntimeState
local function get_open_state(vm)
  local state = core.state(vm)
  core.check(vm)
  return state
end

---@param state albedo.RuntimeState
---@param name any
---@return albedo.Subscriptions
local function get_subscriptions(state, name)
  if not state.subscriptions then
    local subscriptions = {}
    for _, event in ipairs(EVENTS) do
      subscriptions[event] = { entries = {}, active_count = 0 }
    end
    state.subscriptions = state.subscriptions or subscriptions -- a finalizer may have subscribed
  end
  return state.subscriptions[name] or options.raise_unknown_name("event", name, EVENTS)
end

---The core queues the event `name` only while it has a handler or a log.
---@param vm albedo.Runtime
---@param name string
local function update_subscription(vm, name)
  local state = core.state(vm)
  if state.closed then return end
  core.subscribe(vm, name, get_subscriptions(state, name).active_count > 0 or name == "gc" and state.log ~= nil)
end

---Stores `settings` and opens their GC log. If the log cannot be opened, it raises and changes nothing.
---@param vm albedo.Runtime
---@param settings table
local function apply_settings(vm, settings)
  local state = core.state(vm)
  local previous = state.log
  if settings.gc_log ~= (previous and previous.target or false) then
    state.log = settings.gc_log and require("albedo.log").open(settings.gc_log) or nil
    if previous then previous:close() end
  end
  state.settings = settings
  update_subscription(vm, "gc")
end

---Opens the GC log of a new runtime. If that fails, it closes the runtime and raises.
---@param vm albedo.Runtime
function runtime_methods.open_log(vm)
  local is_applied, failure = pcall(apply_settings, vm, core.state(vm).settings)
  if not is_applied then
    vm:close()
    error(failure, 0)
  end
end

-- The module and the function that implement each report or tool.
local TOOLS = {
  why = { "albedo.why", "why" },
  leaks = { "albedo.why", "leaks" },
  loaders = { "albedo.inspect", "loaders" },
  dictionary = { "albedo.inspect", "dictionary" },
  histogram = { "albedo.inspect", "histogram" },
  accessors = { "albedo.inspect", "accessors" },
  list_compilations = { "albedo.compilations", "list" },
  explain = { "albedo.inspect", "explain" },
  declare_c = { "albedo.header", "declare" },
  bench = { "albedo.bench", "run" },
}

local methods = {}

---@param vm albedo.Runtime
---@return table
function methods.options(vm) return options.merge_tables({}, get_open_state(vm).settings) end

---@param vm albedo.Runtime
---@param changes table
---@return albedo.Runtime vm
function methods.set(vm, changes)
  local current = get_open_state(vm).settings
  local settings = options.resolve_settings(changes, current)
  -- Opening a log truncates its file, so it comes last; the core's settings can be restored.
  core.configure(vm, settings)
  local is_applied, failure = pcall(apply_settings, vm, settings)
  if not is_applied then
    core.configure(vm, current)
    error(failure, 0)
  end
  return vm
end

---@param subscriptions albedo.Subscriptions
local function remove_cancelled_entries(subscriptions)
  local active_entries = {}
  for _, entry in ipairs(subscriptions.entries) do
    if entry.handler then active_entries[#active_entries + 1] = entry end
  end
  subscriptions.entries = active_entries
end

---@param vm albedo.Runtime
---@param name string
---@param handler fun(data: table)
---@return function unsubscribe
function methods.on(vm, name, handler)
  local subscriptions = get_subscriptions(get_open_state(vm), name)
  local entry = { handler = options.check_value("a handler", handler, { kind = "function" }) }
  table.insert(subscriptions.entries, entry)
  subscriptions.active_count = subscriptions.active_count + 1
  update_subscription(vm, name)
  return function(...)
    options.check_argument_count("unsubscribe", 0, ...)
    if not entry.handler then return end
    entry.handler = nil
    subscriptions.active_count = subscriptions.active_count - 1
    if subscriptions.active_count * 2 < #subscriptions.entries then remove_cancelled_entries(subscriptions) end
    update_subscription(vm, name)
  end
end

---Checks the receiver and the argument count, and calls the method `name`.
---@param name string
---@param max_count integer the arguments that the method takes after `vm`
---@param vm any
---@param ... any
---@return any ...
function runtime_methods.call_method(name, max_count, vm, ...)
  if vm == nil or not rawequal(core.runtime_of(vm), vm) then
    options.raise_argument_error(
      "argument 1 of %s: expected runtime, got %s; a method is called with ':'",
      name,
      type(vm)
    )
  end
  options.check_argument_count(name, max_count, ...)
  local tool = TOOLS[name]
  return (tool and require(tool[1])[tool[2]] or methods[name])(vm, ...)
end

---@param class albedo.Class
---@param ... any must be nil
---@return table
function runtime_methods.get_class_layout(class, ...)
  options.check_argument_count("layout", 0, ...)
  return require("albedo.inspect").layout(class)
end

---Delivers the event to the log and to every handler, even if one fails, and then raises the first error.
---@param vm albedo.Runtime
---@param name string
---@param data table
function runtime_methods.deliver_event(vm, name, data)
  local state = core.state(vm)
  local delivered, failure = true, nil
  if name == "gc" and state.log then
    delivered, failure = pcall(state.log.write, state.log, data, state.settings)
  end
  local entries = get_subscriptions(state, name).entries
  for index = 1, #entries do
    local handler = entries[index].handler
    if handler then
      local handled, reason = pcall(handler, data)
      if delivered and not handled then
        delivered, failure = false, reason
      end
    end
  end
  if not delivered then error(failure, 0) end
end

return runtime_methods
