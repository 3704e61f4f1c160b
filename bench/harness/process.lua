-- A worker is a process that runs one workload for one variant. After setup it prints "ready". It then reads one count
-- per line, runs the workload that many times, and prints "result=… seconds=…", optionally with `collecting`, `bytes`
-- and `retained`. Any other output is used as the error message if it fails.
local utils = require "pl.utils"

-- Longer than the slowest row, so that only a hung worker times out.
local TIMEOUT_SECONDS = 300

---@class bench.Process
---@field requests file*
---@field responses file*
local Process = {}
Process.__index = Process

---@param pattern string
---@return string line the next line that matches
function Process:wait_for_line(pattern)
  local unmatched_lines = {}
  for line in self.responses:lines() do
    if line:find(pattern) then return line end
    unmatched_lines[#unmatched_lines + 1] = line
  end
  local _, exit_kind, code = self.requests:close()
  error(
    ("%s %d: %s"):format(exit_kind, code, table.concat(unmatched_lines, " | ", 1, math.min(#unmatched_lines, 3))),
    0
  )
end

---@param count integer
---@return table<string, number>
function Process:request_sample(count)
  self.requests:write(count, "\n"):flush()
  local response = {}
  for key, value in self:wait_for_line("^result="):gmatch "(%a+)=(%S+)" do
    response[key] = tonumber(value)
  end
  return response
end

function Process:close()
  if io.type(self.requests) == "file" then self.requests:close() end
  self.responses:close()
end

---@param command string[]
---@return bench.Process
function Process.start_worker(command)
  local pipe = os.tmpname()
  assert(os.remove(pipe) and os.execute("mkfifo " .. utils.quote_arg(pipe)))
  local line = ("exec timeout --foreground %d %s >%s 2>&1"):format(
    TIMEOUT_SECONDS,
    utils.quote_arg(command),
    utils.quote_arg(pipe)
  )
  local requests = assert(io.popen(line, "w"))
  local responses = assert(io.open(pipe))
  os.remove(pipe)
  return setmetatable({ requests = requests, responses = responses }, Process)
end

return Process
