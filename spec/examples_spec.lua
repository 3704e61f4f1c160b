local command = require "spec.command.support"
local core = require "albedo.core"
local support = require "spec.support"

-- Each example checks its own results. Here it runs at small sizes, and must report the expected number of checks.
local EXAMPLES = {
  access_ladder = { "100 --seconds 0.002", checks = 11 },
  container = { "20 --seconds 0.002", checks = 16 },
  delegation = { "5", checks = 6 },
  demo = { "500 20 20", checks = 6, chart = "shared loader" },
  inflation = { "2 20", checks = 6, chart = "threshold 15" },
  lookup = { "50 --seconds 0.002", checks = 8, chart = "hashed" },
  plugin_host = { "20 4", checks = 5 },
  redeploy_leak = { "2 16", checks = 5 },
  slow_reflection = { "3 --seconds 0.002", checks = core.uses_lua_internals and 13 or 5 },
  soft_references = { "10 50", checks = 8, chart = "the default policy" },
  version_conflict = { "", checks = 8, tags = " #slow" },
  xstream = { "2 500", checks = 9, chart = "young unloading" },
}

local function run_example(name, arguments, directory)
  return command.run_with_arguments(
    support.quote_shell_argument(("%s/examples/%s.lua"):format(command.root, name)) .. " " .. arguments,
    directory
  )
end

describe("the example #nostress", function()
  for name in support.run_shell("ls examples"):gmatch "([%w_]+)%.lua" do
    local example = EXAMPLES[name]
    if support.read_file("examples/" .. name .. ".lua"):find "support/example_runner.lua" then
      it(name .. " passes its checks" .. (example.tags or ""), function()
        local directory = support.create_temp_directory()
        local output, errors, status =
          run_example(name, example[1] .. (example.chart and " --save chart.svg" or ""), directory)
        assert.same({ "", 0 }, { errors, status })
        assert.equal(example.checks, select(2, output:gsub("\nok  ", "")))
        if example.chart then assert.matches(example.chart, support.read_file(directory .. "/chart.svg"), 1, true) end
        assert.matches(name .. ".lua", support.read_file "docs/experiments.md", 1, true)
      end)
    end
  end

  it("xstream logs each round, with root timings", function()
    local directory = support.create_temp_directory()
    run_example("xstream", "3 10 --log gc.log", directory)
    local log = support.read_file(directory .. "/gc.log")
    assert.equal(3, select(2, log:gsub("%[Times: ", "")))
    assert.matches("[GC [ParNew: 819", log, 1, true)
    assert.matches("dictionary", log)
  end)

  it("rejects a non-numeric size", function()
    local _, errors, status = run_example("xstream", "3 many")
    assert.matches("loaders must be an integer", errors)
    assert.equal(2, status)
  end)
end)
