-- Shared by the examples: command-line parsing, section headings, checks and charts.
local albedo = require "albedo"
local argparse = require "argparse"

local runner = {}

local arguments

---@param text string
---@return number?
---@return string? error_message
local function parse_seconds(text)
  local number = tonumber(text)
  if number and number > 0 then return number end
  return nil, "--seconds must be a number above 0"
end

---@param path string
---@return string?
---@return string? error_message
local function parse_image_path(path)
  if path:lower():find "%.svg$" or path:lower():find "%.png$" then return path end
  return nil, "--save needs a file name that ends in .svg or .png"
end

---Parses the command line. Each of `sizes` is a positional argument: its name, description, default and range.
---@param description string
---@param sizes { [1]: string, [2]: string, default: integer, minimum: integer, maximum: integer? }[]
---@param flags? ("seconds"|"save"|"log")[]
---@return table<string, any>
function runner.parse_arguments(description, sizes, flags)
  local parser = argparse(arg[0], description)
  for _, size in ipairs(sizes) do
    parser:argument(size[1], size[2], tostring(size.default)):convert(function(text)
      local count = math.tointeger(tonumber(text))
      if count and count >= size.minimum and count <= (size.maximum or count) then return count end
      local maximum_text = size.maximum and " and at most " .. size.maximum or ""
      return nil, ("%s must be an integer, at minimum %d%s"):format(size[1], size.minimum, maximum_text)
    end)
  end
  local flag_definitions = {
    seconds = { "The time for each measurement.", "0.15", parse_seconds },
    save = { "Also write the chart to this .svg or .png file.", nil, parse_image_path },
    log = { "Write the GC log to this file." },
  }
  for _, name in ipairs(flags or {}) do
    parser:option("--" .. name, table.unpack(flag_definitions[name], 1, 3))
  end
  function parser:error(err)
    io.stderr:write(self:get_usage(), "\n", err, "\n")
    os.exit(2)
  end
  arguments = parser:parse()
  print(description)
  return arguments
end

---@param title string
function runner.print_section(title) print("\n== " .. title) end

---Prints `label` if `actual` equals `expected`; otherwise raises an error.
---@param label string
---@param actual any
---@param expected any
function runner.check_equal(label, actual, expected)
  if actual ~= expected then error(("%s: expected %s, found %s"):format(label, expected, actual), 2) end
  print(("ok  %s%s"):format(label, actual == true and "" or ": " .. tostring(actual)))
end

---Checks that `fn(...)` raises an error of this `kind`, and prints its message.
---@param label string
---@param kind string
---@param fn function
---@param ... any
function runner.check_raises(label, kind, fn, ...)
  local succeeded, err = pcall(fn, ...)
  runner.check_equal(label, succeeded and "no error" or err.kind or err, kind)
  print("      " .. err.message)
end

---The increase of `vm:stats()[counter]` while `fn` runs.
---@param vm albedo.Runtime
---@param counter string
---@param fn function
---@return integer
function runner.measure_counter_delta(vm, counter, fn)
  local before = vm:stats()[counter]
  fn()
  return vm:stats()[counter] - before
end

---@param vm albedo.Runtime
---@param cases table
---@return albedo.Report
function runner.run_benchmark(vm, cases)
  cases.seconds = arguments.seconds
  local report = vm:bench(cases)
  print(report)
  return report
end

---@param description albedo.ChartSpec
function runner.print_chart(description)
  local chart = albedo.chart(description)
  print(chart)
  if arguments.save then chart:save(arguments.save) end
end

---@param samples number[]
---@return number
function runner.get_median(samples)
  table.sort(samples)
  return samples[(#samples + 1) // 2]
end

return runner
