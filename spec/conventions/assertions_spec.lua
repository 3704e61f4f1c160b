-- The module changes luassert for the whole process, so these specs run in a busted of their own.
local core = require "albedo.core"
local support = require "spec.support"

it("albedo.assertions passes its specs, loaded anew by each of two files #nosan", function()
  local path = "spec/conventions/assertions_cases.lua"
  local command = ("busted --output=plainTerminal --exclude-tags=%s %s ./%s"):format(
    core.uses_lua_internals and "none" or "inplace",
    path,
    path
  )
  local output, status = support.run_shell(command)
  assert(status == 0 and output:find "%d%d successes / 0 failures / 0 errors", output)
end)
