local support = require "spec.support"

local function run_example(name)
  local command = '"$ALBEDO_BUILD/examples/%s" 2>&1; echo "exit $?"'
  return (support.run_shell(command:format(name)))
end

describe("the C example #nostress", function()
  it(
    "with no Lua inflates a method, rejects an invalid argument and unloads its class",
    function()
      assert.equal(
        "count 210, tier generated\n"
          .. "IllegalArgumentException: argument 1 of demo.Counter#bump(int):int: expected int, got string\n"
          .. "unloaded 1 class\nexit 0\n",
        run_example "standalone"
      )
    end
  )

  it(
    "with its own Lua state shares a struct and its functions with a script",
    function() assert.equal("health in Lua\t70\nAda is at 10, 5 with health 70\nexit 0\n", run_example "host") end
  )
end)
