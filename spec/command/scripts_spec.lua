local command = require "spec.command.support"
local support = require "spec.support"

describe("the command #nostress", function()
  local function run_command(arguments, files)
    return command.run_with_arguments(arguments, support.create_temp_directory(files))
  end

  local function assert_same_as_lua(arguments, files)
    local directory = support.create_temp_directory(files)
    local expected, expected_status =
      support.run_shell(("cd %s && lua5.4 %s 2>/dev/null"):format(support.quote_shell_argument(directory), arguments))
    local output, _, status = command.run_with_arguments(arguments, directory)
    assert.same({ expected, expected_status }, { output, status })
    return output
  end

  it("passes the script's arguments unchanged", function()
    local files = { ["s.lua"] = "print(arg[0], #arg, select('#', ...), ...)" }
    assert.equal(
      "s.lua\t6\t6\t--help\t-e\t\ta b\t--\t--heap\n",
      assert_same_as_lua("s.lua --help -e '' 'a b' -- --heap", files)
    )
    assert.equal("s.lua\t1\t1\t-i\n", (run_command("--young 8m s.lua -i", files)))
  end)

  it(
    "puts its own arguments at negative indices of arg",
    function()
      assert.equal("--young\t8m\n", (run_command("--young 8m s.lua", { ["s.lua"] = "print(arg[-2], arg[-1])" })))
    end
  )

  it("gives a script's argparse the script's own arguments", function()
    local script = [[local parser = require "argparse"() parser:argument("words"):args "*"
      print(table.concat(parser:parse().words, " "))]]
    assert.equal("a b\n", (run_command("--young 8m -- s.lua a b", { ["s.lua"] = script })))
  end)

  it("logs every runtime to the file of --gc-log, which it truncates once", function()
    local script = [[local albedo = require "albedo"
      local first, second = albedo.new(), albedo.new()
      first:scavenge() second:scavenge() second:scavenge() first:scavenge()
      first:close() second:close()
      albedo.new():scavenge()
      for line in io.lines "gc.log" do io.write(line:match '"id":(%d)') end]]
    local files = { ["s.lua"] = script, ["gc.log"] = "stale\n" }
    assert.equal("11221", (run_command("--gc-log gc.log --gc-log-format jsonl s.lua", files)))
  end)

  it("runs a script with a byte order mark, a shebang and CRLF line endings", function()
    local files = { ["é b.lua"] = "\u{FEFF}#!/usr/bin/env albedo\r\nprint(debug.getinfo(1, 'l').currentline)\r\n" }
    assert.equal("2\n", assert_same_as_lua("'é b.lua'", files))
  end)

  it("reads - from the standard input, and a file after --", function()
    local files = { input = "print('piped', ...)", ["-x.lua"] = "print 'dashed'" }
    assert.equal("piped\ta\n", (run_command("- a <input", files)))
    assert.equal("dashed\n", (run_command("-- -x.lua", files)))
  end)

  it("gives a script no globals, and the main coroutine", function()
    local files = { ["s.lua"] = "print(albedo, vm, help, (select(2, coroutine.running())))" }
    assert.equal("nil\tnil\tnil\ttrue\n", assert_same_as_lua("s.lua", files))
  end)

  it("runs finalizers at the end, and passes on os.exit", function()
    assert.equal(
      "finalized\n",
      assert_same_as_lua("s.lua", { ["s.lua"] = "x = setmetatable({}, { __gc = function() print 'finalized' end })" })
    )
    assert.equal(7, select(3, run_command "-e 'os.exit(7)'"))
  end)

  it("finds modules by LUA_PATH", function()
    local directory =
      support.create_temp_directory { ["lib/m.lua"] = "return 'found'", ["s.lua"] = "print((require 'm'))" }
    local line = "cd %s && LUA_PATH='lib/?.lua' %s s.lua"
    assert.equal(
      "found\n",
      (
        support.run_shell(
          line:format(support.quote_shell_argument(directory), support.quote_shell_argument(command.path))
        )
      )
    )
  end)

  -- A sanitizer build's command is a shell script around another interpreter.
  for _, setting in ipairs { "LUA_PATH='lib/?.lua' LUA_CPATH='lib/?.so'", "PATH=/nowhere", "-i" } do
    it(("runs code and a script with flags under env %s #nosan"):format(setting), function()
      local code = "local vm = require('albedo').new() print(vm:options().young, vm:loaders():json():sub(1, 1))"
      local directory = support.create_temp_directory { ["s.lua"] = code }
      support.run_shell(
        ("ln -s %s %s/link"):format(support.quote_shell_argument(command.path), support.quote_shell_argument(directory))
      )
      for _, program in ipairs { support.quote_shell_argument(command.path), "./link" } do
        for _, arguments in ipairs { "-e " .. support.quote_shell_argument(code), "s.lua" } do
          local line = "cd %s && env -u LUA_PATH -u LUA_CPATH %s %s --young 8m %s"
          assert.same(
            { "8388608\t{\n", 0 },
            { support.run_shell(line:format(support.quote_shell_argument(directory), setting, program, arguments)) }
          )
        end
      end
    end)
  end

  it(
    "runs each -e in turn, with albedo and a vm",
    function()
      assert.equal(
        "1\tyoung\ttrue\n",
        (run_command [[-e '-- a comment' -e x=1 -e 'print(x, vm:scavenge().kind, albedo == require "albedo")']])
      )
    end
  )

  it("exits with 1 and the script's own frames for an error", function()
    local output, errors, status =
      run_command("s.lua", { ["s.lua"] = "print 'before'\nlocal vm = require('albedo').new()\nvm.app:load 'No'" })
    assert.same({ "before\n", 1 }, { output, status })
    assert.matches("^albedo: s.lua:3: ClassNotFoundException: .*\nstack traceback:.*s.lua:3: in main chunk\n$", errors)
  end)

  it("exits with 1 for a missing script, bad syntax, and any error value", function()
    for arguments, pattern in pairs {
      ["missing.lua"] = "cannot open missing.lua",
      ["-e 'x ='"] = "unexpected symbol",
      ["-e 'error {}'"] = "error object is a table value",
      ["-e 'error()'"] = "error object is a nil value",
      ["-e 'error(setmetatable({}, { __tostring = error }))'"] = "error object is a table value",
      ["-i -e 'error(42)' </dev/null"] = "albedo: 42",
    } do
      local _, errors, status = run_command(arguments)
      assert.matches(pattern, errors)
      assert.equal(1, status)
    end
  end)

  it("exits with 2 for a usage error, and runs nothing", function()
    for arguments, pattern in pairs {
      ["--hepa 1m s.lua"] = "Did you mean.*%-%-heap",
      ["--heap lots s.lua"] = "option heap must be a size",
      ["--gc-threads -1 s.lua"] = "option gc_threads must be",
      ["--root-scan all s.lua"] = '"dictionary"',
      ["--heap 8m --young 8m s.lua"] = "at most 3/4",
      ["--gc-log no/such/directory s.lua"] = "no/such/directory",
      ["-e"] = "requires an argument",
    } do
      local output, errors, status = run_command(arguments, { ["s.lua"] = "print 'ran'" })
      assert.matches(pattern, errors)
      assert.same({ "", 2 }, { output, status })
    end
  end)

  it("makes flags the defaults of a script's runtimes", function()
    local script = [[
      local o = require("albedo").new({ gc_threads = 3 }):options()
      print(o.root_scan, o.young, o.gc_threads, o.inflation_threshold, o.class_unloading, o.gc_log_roots)]]
    local arguments =
      "--profile jdk7 --young=8m --gc-threads 2 --inflation_threshold false --no-class-unloading --gc-log-roots s.lua"
    assert.equal("dictionary\t8388608\t3\tfalse\tfalse\ttrue\n", (run_command(arguments, { ["s.lua"] = script })))
  end)

  it(
    "enters the REPL after a script with -i",
    function()
      assert.equal(
        "a\tyoung\n",
        (run_command("-i s.lua a <input", { ["s.lua"] = "got = ...", input = "got, vm:scavenge().kind" }))
      )
    end
  )

  it("lists every option in --help, and gives its version", function()
    local output, _, status = run_command "--help"
    assert.equal(0, status)
    for _, option in ipairs(require("albedo.options").list) do
      assert.equal(option.kind ~= "function", output:find("-" .. option.name:gsub("_", "-"), 1, true) ~= nil)
    end
    assert.equal(("Albedo %s (Lua 5.4)\n"):format(require("albedo").version), (run_command "--version"))
  end)
end)
