-- `require "albedo.assertions"` extends luassert for specs that use Albedo. docs/testing.md describes it.
local core = require "albedo.core"
local luassert = require "luassert"
local options = require "albedo.options"
local runtime = require "albedo.runtime"
local say = require "say"
local text = require "albedo.text"
local util = require "luassert.util"

require "albedo.assertions.comparison"
require "albedo.assertions.spies"

---An assertion's arguments by type, so that they may come in any order.
---@class albedo.AssertionArguments
---@field vm? albedo.Runtime
---@field subject any a function, or another of Albedo's values
---@field [integer] string|number the others, in order

---@param arguments table luassert's list
---@return albedo.AssertionArguments
local function classify_arguments(arguments)
  local classified = {}
  for index = 1, arguments.n do
    local value = arguments[index]
    if core.kind(value) == "runtime" then
      classified.vm = value
    elseif type(value) == "string" or type(value) == "number" then
      classified[#classified + 1] = value
    elseif classified.subject == nil then
      classified.subject = value
    end
  end
  return classified
end

---@param condition any
---@param usage string
local function check_usage(condition, usage)
  if not condition then options.raise_argument_error("usage: assert.%s", usage) end
end

---@param vm? albedo.Runtime
---@return albedo.Runtime[] runtimes `vm`, or else every open one
local function list_runtimes(vm)
  local runtimes = { vm }
  for candidate in pairs(vm and {} or runtime.instances) do
    if not core.state(candidate).closed then runtimes[#runtimes + 1] = candidate end
  end
  return runtimes
end

---Registers an assertion. `check` returns whether it holds, what is expected, the evidence, and the assertion's result.
---@param name string
---@param check fun(arguments: albedo.AssertionArguments): boolean, string, string, any
local function register_assertion(name, check)
  luassert:register("assertion", name, function(_, arguments)
    local holds, expectation, evidence, result = check(classify_arguments(arguments))
    arguments[1], arguments[2], arguments.n, arguments.nofmt = expectation, evidence, 2, { true, true }
    return holds, { result, n = 1 }
  end, "assertion.albedo.positive", "assertion.albedo.negative")
end

say:set("assertion.albedo.positive", "Expected %s, but %s")
say:set("assertion.albedo.negative", "Did not expect %s, but %s")

register_assertion("raises_kind", function(arguments)
  local kind, pattern = arguments[1], arguments[2]
  check_usage(type(kind) == "string" and util.callable(arguments.subject), "raises_kind(kind, fn [, message_pattern])")
  local succeeded, problem = pcall(arguments.subject)
  local holds = core.kind(problem) == "error" and not succeeded and problem.kind == kind
  local expectation = pattern and ("%s with a message that matches %q"):format(kind, pattern) or kind
  local evidence = succeeded and "nothing was raised" or "it raised " .. tostring(problem)
  return holds and problem.message:find(pattern or "") ~= nil, expectation, evidence, problem
end)

local UNLOADS_USAGE = "unloads(fn), where fn returns a loader, a class or an object, or assert.unloads(vm:weak(x));"
  .. " an argument that is the loader itself would keep it alive"

---The target is a local of this function only, so no frame holds it afterwards.
---@param subject any
---@return albedo.Reference
local function create_weak_reference(subject)
  check_usage(core.kind(subject) == "reference" or type(subject) == "function", UNLOADS_USAGE)
  local target = type(subject) == "function" and subject() or subject
  local kind = core.kind(target)
  if kind == "reference" then return target end
  check_usage(kind == "loader" or kind == "class" or kind == "object" or kind == "array", UNLOADS_USAGE)
  return core.runtime_of(target):weak(target)
end

register_assertion("unloads", function(arguments)
  local reference = create_weak_reference(arguments.subject)
  local vm = core.runtime_of(reference)
  vm:collect()
  -- A finalizer that ran in the first collection keeps what it refers to until the next.
  if not tostring(reference):find "cleared" then vm:collect() end
  local path = not tostring(reference):find "cleared" and (vm:why(reference) or "it is still alive")
  return not path, "it to be unloaded", tostring(path or "it was")
end)

---@param runtimes albedo.Runtime[]
---@return table<string, { count: integer, bytes: integer }> totals by class name, garbage included
local function count_objects(runtimes)
  local totals = {}
  for _, vm in ipairs(runtimes) do
    for _, row in ipairs(vm:histogram { limit = math.maxinteger }) do
      local total = totals[row.class] or { count = 0, bytes = 0 }
      totals[row.class] = { count = total.count + row.count, bytes = total.bytes + row.bytes }
    end
  end
  return totals
end

---@param before table<string, { count: integer, bytes: integer }>
---@param after table<string, { count: integer, bytes: integer }>
---@return string
local function format_new_objects(before, after)
  local lines = {}
  for _, name in ipairs(text.get_sorted_keys(after)) do
    local previous = before[name] or { count = 0, bytes = 0 }
    local count, bytes = after[name].count - previous.count, after[name].bytes - previous.bytes
    if count > 0 then
      lines[#lines + 1] = ("\n  %s: %s, %s"):format(
        name,
        text.format_quantity(count, "object"),
        text.format_quantity(bytes, "byte")
      )
    end
  end
  return (lines[1] and "; still in the heap:" or "") .. table.concat(lines)
end

register_assertion("allocates_at_most", function(arguments)
  local limit = options.parse_size(arguments[1])
  check_usage(type(limit) == "number" and util.callable(arguments.subject), "allocates_at_most(byte_count, fn [, vm])")
  ---@cast limit integer
  local initial_bytes, bytes = {}, 0
  local runtimes = list_runtimes(arguments.vm)
  local objects = count_objects(runtimes)
  for _, vm in ipairs(runtimes) do
    initial_bytes[vm] = vm:stats().allocated_bytes
  end
  arguments.subject()
  runtimes = list_runtimes(arguments.vm)
  for _, vm in ipairs(runtimes) do
    bytes = bytes + vm:stats().allocated_bytes - (initial_bytes[vm] or 0)
  end
  local details = bytes > limit and format_new_objects(objects, count_objects(runtimes)) or ""
  return bytes <= limit,
    ("an allocation of at most %s"):format(text.format_quantity(limit, "byte")),
    ("it allocated %s%s"):format(text.format_quantity(bytes, "byte"), details)
end)

-- luassert reads `is_compiled` as the modifier `is` and this name.
register_assertion("compiled", function(arguments)
  local subject = arguments.subject
  local kind = core.kind(subject)
  check_usage(type(subject) == "function" or kind == "method" or kind == "constructor", "is_compiled(method or fn)")
  local expectation = (kind and subject.id or "the function") .. " to be compiled"
  local closest = { reason = "no runtime is open", compile_count = -1, exits = {} }
  for _, vm in ipairs(list_runtimes(core.runtime_of(subject) or arguments.vm)) do
    local compilation = vm:get_compilation(subject)
    if compilation.state == "compiled" then return true, expectation, "it is" end
    if compilation.compile_count > closest.compile_count then closest = compilation end
  end
  local evidence = "it is interpreted: " .. tostring(closest.reason)
  for _, exit in ipairs(closest.exits) do
    evidence = ("%s\n  %s:%d: %s: %s"):format(
      evidence,
      exit.source,
      exit.line,
      text.format_quantity(exit.count, "exit"),
      exit.reason
    )
  end
  return false, expectation, evidence
end)

return luassert
