-- Runs a program with and without the compiler, and compares the results, errors and side effects of each call.
local albedo = require "albedo"
local core = require "albedo.core"

local ROUND_COUNT, NO_FORCED_EXIT = 4, math.maxinteger
local library = albedo.library((os.getenv "ALBEDO_BUILD" or "build") .. "/fixtures/libnative.so")

-- Appends a description of `value` and of all that it reaches to `lines`. Identities become serial numbers.
local function describe_value(value, lines, serial_numbers, readers)
  local value_type = type(value)
  if value_type ~= "table" and value_type ~= "userdata" then
    lines[#lines + 1] = value_type == "function" and value_type or ("%q"):format(value)
    return
  end
  if serial_numbers[value] then
    lines[#lines + 1] = serial_numbers[value]
    return
  end
  serial_numbers[value] = "@" .. #lines
  local function describe_child(name, child)
    lines[#lines + 1] = "\n" .. name
    describe_value(child, lines, serial_numbers, readers)
  end
  if value_type == "table" then
    lines[#lines + 1] = getmetatable(value) and "table with a metatable" or "table"
    local names, children = {}, {}
    for key, child in next, value do
      names[#names + 1] = ("[%q]"):format(key)
      children[names[#names]] = child
    end
    table.sort(names)
    for _, name in ipairs(names) do
      describe_child(name, children[name])
    end
    return
  end
  local class = albedo.class_of(value)
  if not class then -- an inline array
    for i = 1, #value do
      describe_child(i, value[i])
    end
    return
  end
  lines[#lines + 1] = class.name
  for _, reader in ipairs(readers[class]) do
    describe_child(reader.name, reader.field:get(value))
  end
  for i = 1, class.kind == "array" and #value or 0 do
    describe_child(i, value[i])
  end
end

local readers_metatable = {}
function readers_metatable.__index(readers, class)
  local list, owner = {}, class
  while owner and owner.loader.name == "random" do
    for _, field in ipairs(owner:get_declared_fields()) do
      if not field.modifiers:find "static" then
        list[#list + 1] = { name = owner.name .. "." .. field.name, field = field:set_accessible(true) }
      end
    end
    owner = owner.superclass
  end
  readers[class] = list
  return list
end

local function handle_error(problem) return { problem, debug.traceback("", 2) } end

local Instance = {}
Instance.__index = Instance

local function create_instance(source, options)
  local vm = albedo.new(options)
  local instance = setmetatable({ vm = vm, readers = setmetatable({}, readers_metatable) }, Instance)
  local globals = {}
  for name, value in pairs(_G) do
    globals[name] = value
  end
  instance.program = assert(load(source, "=program", "t", globals))(albedo, vm, library)
  return instance
end

function Instance:__close() self.vm:close() end

-- Calls the entry in a coroutine, whose traceback has no frame of the harness. Returns the results, with the values
-- that were yielded, and whether there was no error.
function Instance:call_entry(input_index)
  local thread, yielded = coroutine.create(xpcall), {}
  local results =
    table.pack(coroutine.resume(thread, self.program.entry, handle_error, self.program.inputs[input_index]()))
  while coroutine.status(thread) == "suspended" do
    yielded[#yielded + 1] = results[2]
    results = table.pack(coroutine.resume(thread, #yielded))
  end
  return { results, yielded }, results[2]
end

-- Describes the results and the trace, and with `includes_state` all that is mutable, which takes far longer.
function Instance:describe_outcome(results, includes_state)
  local lines, state = {}, includes_state and self.program.list_state()
  describe_value({ results, self.program.take_trace(), state }, lines, {}, self.readers)
  local text = table.concat(lines, " ")
  if text:find("-nan", 1, true) then text = text:gsub("%-nan", "nan") end
  return text:find(": 0x", 1, true) and text:gsub(": 0x%x+", "") or text
end

-- The lines around the first difference.
local function format_difference(context, expected, actual)
  local offset = 1
  while expected:byte(offset) == actual:byte(offset) do
    offset = offset + 1
  end
  local first, last = math.max(1, offset - 300), offset + 300
  return ("%s differs\n== interpreted\n%s\n== compiled\n%s"):format(
    context,
    expected:sub(first, last),
    actual:sub(first, last)
  )
end

-- Calls the entry with each input ROUND_COUNT times. The state carries over, and the profile grows between the calls.
local function compare_sequence(interpreted, compiled, statistics)
  local outcomes, input_count = {}, #compiled.program.inputs
  interpreted.program.reset_state()
  for i = 1, ROUND_COUNT * input_count do
    outcomes[i] = interpreted:describe_outcome(interpreted:call_entry((i - 1) % input_count + 1), i % input_count == 0)
  end
  compiled.program.reset_state()
  for i, expected in ipairs(outcomes) do
    local before = compiled.vm:get_compilation(compiled.program.body)
    local results, has_succeeded = compiled:call_entry((i - 1) % input_count + 1)
    local after = compiled.vm:get_compilation(compiled.program.body)
    local actual = compiled:describe_outcome(results, i % input_count == 0)
    if actual ~= expected then return format_difference("call " .. i, expected, actual) end
    statistics.calls = statistics.calls + 1
    if not has_succeeded then statistics.errors = statistics.errors + 1 end
    if after.state == "compiled" and after.exit_count == before.exit_count then
      statistics.calls_without_exit = statistics.calls_without_exit + 1
    end
  end
  if compiled.vm:get_compilation(compiled.program.body).state == "compiled" then
    statistics.compiled_programs = statistics.compiled_programs + 1
  end
end

-- Calls the entry from the initial state, failing the first guard that it executes, then the second, and so on. If it
-- executes more than `max_exit_count`, the guards are sampled at a regular interval.
local function compare_forced_exits(interpreted, compiled, input_index, max_exit_count, statistics)
  interpreted.program.reset_state()
  local expected = interpreted:describe_outcome(interpreted:call_entry(input_index), true)
  local guard_index, interval = NO_FORCED_EXIT, nil
  for _ = 0, max_exit_count do
    compiled.program.reset_state()
    core.force_exit(compiled.vm, guard_index)
    local results = compiled:call_entry(input_index)
    local remaining = core.force_exit(compiled.vm, NO_FORCED_EXIT)
    local actual = compiled:describe_outcome(results, true)
    if actual ~= expected then
      return format_difference(("input %d with an exit at guard %d"):format(input_index, guard_index), expected, actual)
    end
    if not interval then
      interval = (NO_FORCED_EXIT - remaining) // max_exit_count + 1
      guard_index = interval - input_index % interval
      if interval == 1 then statistics.exhaustive_inputs = statistics.exhaustive_inputs + 1 end
    elseif remaining > 0 then
      return nil
    else
      guard_index, statistics.forced_exits = guard_index + interval, statistics.forced_exits + 1
    end
  end
end

local function create_statistics()
  return {
    programs = 0,
    compiled_programs = 0,
    calls = 0,
    calls_without_exit = 0,
    errors = 0,
    forced_exits = 0,
    exhaustive_inputs = 0,
  }
end

-- Returns a description of the first difference, or nil.
local function compare_program(source, max_exit_count, statistics)
  local options = load("return " .. source:match "^%-%- ([^\n]*)")()
  if options.collector == "incremental" then
    collectgarbage("incremental", 110, 100, 10)
  else
    collectgarbage("generational", 5, 100)
  end
  options.collector, options.heap, options.stress = nil, "16m", os.getenv "ALBEDO_STRESS" == "1"
  local compiled <close> = create_instance(source, options)
  options.compile_threshold, options.stress = false, false
  local interpreted <close> = create_instance(source, options)
  statistics.programs = statistics.programs + 1
  local difference = compare_sequence(interpreted, compiled, statistics)
  if not difference and max_exit_count > 0 and compiled.program.inputs[1] then
    difference = compare_forced_exits(interpreted, compiled, #compiled.program.inputs, max_exit_count, statistics)
  end
  assert(compiled.vm:verify())
  return difference
end

return { compare_program = compare_program, create_statistics = create_statistics }
