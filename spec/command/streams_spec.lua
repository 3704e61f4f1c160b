local command = require "spec.command.support"
local support = require "spec.support"

describe("the command's standard streams #nostress", function()
  local function run_in_shell(directory, arguments)
    return support.run_shell(
      ("cd %s && %s %s"):format(
        support.quote_shell_argument(directory),
        support.quote_shell_argument(command.path),
        arguments
      )
    )
  end

  for _, case in ipairs {
    { path = "/dev/stderr", redirection = "2>>out" },
    { path = "/dev/stdout", redirection = ">>out" },
    { path = "/dev/fd/3", redirection = "3>>out" },
    { path = "/proc/self/fd/3", redirection = "3>>out" },
    { path = "out", redirection = ">>out" },
  } do
    it(("keep the file behind %s when the log is %s"):format(case.redirection, case.path), function()
      local directory = support.create_temp_directory { out = "first line\n" }
      run_in_shell(directory, ("--gc-log %s -e 'vm:scavenge()' %s"):format(case.path, case.redirection))
      assert.matches("^first line\n[^\n]*%[GC %(Explicit%)[^\n]*\n$", support.read_file(directory .. "/out"))
    end)
  end

  it("interleave print and a log on standard output", function()
    local directory = support.create_temp_directory()
    run_in_shell(directory, [[--gc-log /dev/stdout -e 'print "before" vm:scavenge() print "after"' >out]])
    assert.matches("^before\n[^\n]*%[GC %(Explicit%)[^\n]*\nafter\n$", support.read_file(directory .. "/out"))
  end)

  for _, arguments in ipairs {
    "-e 'print(1)'",
    "-e 'io.write(1)'",
    "-e 'io.write(1) os.exit(0)'",
    "-e 'kept = setmetatable({}, { __gc = function() print(1) end })'",
    "--help",
    "</dev/null -i -e 'print(1)'",
  } do
    it("exit with 1 after a failed write: " .. arguments, function()
      local errors, status = run_in_shell(support.create_temp_directory(), arguments .. " >/dev/full")
      assert.matches("albedo: cannot write to standard output", errors)
      assert.equal(1, status)
    end)
  end

  it("still flush a script's other files then", function()
    local directory = support.create_temp_directory()
    run_in_shell(directory, [[-e 'file = io.open("out", "w") file:write "kept" print(1) os.exit(0)' >/dev/full]])
    assert.equal("kept", support.read_file(directory .. "/out"))
  end)
end)
