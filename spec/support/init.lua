-- Helpers shared by the specs: `local support = require "spec.support"`.
local albedo = require "albedo"
local assert = require "luassert"
local busted = require "busted"

local support = {}

support.build_directory = os.getenv "ALBEDO_BUILD" or "build"
support.command_path = support.build_directory .. "/albedo"
support.stress = os.getenv "ALBEDO_STRESS" == "1"
support.seed = tonumber(os.getenv "ALBEDO_SEED") or 0 -- shifts the seeds of the random specs

local cleanups = {}

busted.subscribe({ "test", "end" }, function()
  while #cleanups > 0 do
    table.remove(cleanups)()
  end
  return nil, true -- lets the other subscribers run
end)

-- Runs `fn` when the current test ends, in reverse order of registration.
function support.defer_cleanup(fn) cleanups[#cleanups + 1] = fn end

-- A runtime that is closed when the test ends, so make it in `it` or `before_each`, not in `setup`.
-- ALBEDO_STRESS=1 turns `stress` on, and ALBEDO_COMPILE_THRESHOLD sets that option, unless `options` has them.
function support.create_runtime(options)
  local settings = { stress = support.stress, compile_threshold = tonumber(os.getenv "ALBEDO_COMPILE_THRESHOLD") }
  for name, value in pairs(options or {}) do
    settings[name] = value
  end
  local vm = albedo.new(settings)
  support.defer_cleanup(function() vm:close() end)
  return vm
end

-- Asserts that `fn(...)` raises an error of this kind whose message matches the Lua pattern (nil matches any), and
-- returns the error.
function support.assert_raises(kind, pattern, fn, ...)
  local ok, err = pcall(fn, ...)
  assert(not ok, ("expected %s, but nothing was raised"):format(kind))
  assert(type(err) == "table" and err.kind == kind, ("expected %s, got %s"):format(kind, err))
  assert(err.message:find(pattern or ""), ("expected a message that matches %q, got %q"):format(pattern, err.message))
  return err
end

-- Describes the same tests once for each tier. `tests` gets the options that select it.
function support.describe_each_tier(describe, tests)
  describe("in the generic tier", function() tests { inflation_threshold = false } end)
  describe("in the generated tier", function() tests { inflation_threshold = 0 } end)
end

-- A function that returns `value`.
function support.create_constant_function(value)
  return function() return value end
end

-- The sorted `id`s of a list of members.
function support.get_sorted_ids(members)
  local ids = {}
  for i, member in ipairs(members) do
    ids[i] = member.id
  end
  table.sort(ids)
  return ids
end

-- Invokes `declarer`'s method `m` on a new instance of `class`. Returns its result, or the kind of the error's cause.
function support.get_selected_class(declarer, class)
  local method = declarer:get_declared_method("m"):set_accessible(true)
  local ok, result = pcall(method.invoke, method, class:allocate())
  return ok and result or result.cause.kind
end

-- Calls `fn` from a Lua finalizer, and returns its results or raises its error.
function support.call_in_finalizer(fn)
  local results
  local function create_garbage()
    setmetatable({}, { __gc = function() results = table.pack(pcall(fn)) end })
  end
  create_garbage()
  collectgarbage()
  assert(results, "the finalizer did not run")
  if not results[1] then error(results[2], 0) end
  return table.unpack(results, 2, results.n)
end

-- Puts Lua's collector in a mode ("incremental", "generational" or "stopped") until the test ends.
function support.set_lua_gc_mode(mode)
  local previous_mode = collectgarbage(mode == "stopped" and "incremental" or mode)
  if mode == "stopped" then collectgarbage "stop" end
  support.defer_cleanup(function()
    collectgarbage "restart"
    collectgarbage(previous_mode)
  end)
end

-- The path of the shared library built from spec/fixtures/NAME.c.
function support.get_fixture_path(name) return ("%s/fixtures/lib%s.so"):format(support.build_directory, name) end

-- Quotes `text` as one argument of a shell command.
function support.quote_shell_argument(text) return "'" .. text:gsub("'", [['\'']]) .. "'" end

-- Runs a shell command. Returns what it wrote to both streams, and its exit status (128 + n for signal n).
function support.run_shell(command)
  local pipe = assert(io.popen(("exec 2>&1; %s"):format(command)))
  local output = pipe:read "a"
  local _, exit_kind, code = pipe:close()
  return output, exit_kind == "signal" and 128 + code or code
end

function support.read_file(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function support.write_file(path, content)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(content))
end

-- Creates a directory that is removed when the test ends. `files` maps relative paths to contents.
function support.create_temp_directory(files)
  local root = support.run_shell("mktemp -d"):match "[^\n]+"
  support.defer_cleanup(function() support.run_shell("rm -rf " .. support.quote_shell_argument(root)) end)
  for name, content in pairs(files or {}) do
    local path = root .. "/" .. name
    support.run_shell("mkdir -p " .. support.quote_shell_argument(path:match "^(.*)/"))
    support.write_file(path, content)
  end
  return root
end

return support
