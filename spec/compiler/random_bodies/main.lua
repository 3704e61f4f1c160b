-- Compares compiled and interpreted runs of random programs. Run it with spec/support/interpreter.sh.
local USAGE = [[
Usage: main.lua run FIRST_SEED PROGRAM_COUNT SECONDS MAX_EXIT_COUNT    stops at a difference, or at either limit
       main.lua shrink SEED MAX_EXIT_COUNT FILE                        writes a small program that still fails
       main.lua replay FILE MAX_EXIT_COUNT
]]
local comparison = require "spec.compiler.random_bodies.comparison"
local generator = require "spec.compiler.random_bodies.generator"

local DIFFERENCE_STATUS, INVALID_PROGRAM_STATUS = 3, 1
local commands = {}

local function exit_if_different(difference)
  if not difference then return end
  print(difference)
  os.exit(DIFFERENCE_STATUS)
end

-- Each seed is printed first, so that the last one is known after a crash.
function commands.run(first_seed, program_count, seconds, max_exit_count)
  local statistics, start_time = comparison.create_statistics(), os.time()
  for seed = first_seed, first_seed + program_count - 1 do
    if os.time() - start_time >= seconds then break end
    io.stdout:write("seed ", seed, "\n"):flush()
    local source = generator.format_program(generator.generate_program(seed))
    exit_if_different(comparison.compare_program(source, max_exit_count, statistics))
  end
  local counts = {}
  for name, count in pairs(statistics) do
    counts[#counts + 1] = name .. "=" .. count
  end
  table.sort(counts)
  print(("%s seconds=%d"):format(table.concat(counts, " "), os.time() - start_time))
end

function commands.replay(path, max_exit_count)
  local file <close> = assert(io.open(path))
  exit_if_different(comparison.compare_program(file:read "a", max_exit_count, comparison.create_statistics()))
end

-- Each candidate runs in a process of its own, so that crashes shrink too.
function commands.shrink(seed, max_exit_count, path)
  local program = generator.generate_program(seed)
  local function replay_program(redirection)
    local file = assert(io.open(path, "w"))
    assert(file:write(generator.format_program(program)):close())
    local command = ("timeout 10 lua5.4 %s replay '%s' %d %s"):format(arg[0], path, max_exit_count, redirection)
    return select(3, os.execute("exec " .. command))
  end
  local expected_status = replay_program ""
  if expected_status == 0 or expected_status == INVALID_PROGRAM_STATUS then
    error("seed " .. seed .. " has no difference")
  end
  local function minimize_node(node)
    if type(node) == "string" or node.is_minimized then return end
    if node.minimal and #generator.format_program(node) > #node.minimal + 8 * math.min(#node.minimal, 1) then
      node.is_minimized = true
      node.is_minimized = replay_program ">/dev/null 2>&1" == expected_status
    end
    for i = node.is_minimized and 0 or #node, 1, -1 do -- uses go before their declarations
      minimize_node(node[i])
    end
  end
  minimize_node(program)
  replay_program ""
end

local arguments = {}
for i = 2, #arg do
  arguments[i - 1] = math.tointeger(tonumber(arg[i])) or arg[i]
end
if not commands[arg[1]] then error(USAGE, 0) end
commands[arg[1]](table.unpack(arguments))
