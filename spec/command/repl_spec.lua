local command = require "spec.command.support"

describe("the REPL on a pipe #nostress", function()
  local function assert_output(expected, input) assert.same({ expected, "", 0 }, { command.run_with_input(input) }) end

  it(
    "prints each expression's values, and nothing else",
    function()
      assert_output(
        "3\nyoung\n1\tnil\tb\n2\n",
        "1 + 2\nx = 5\n\n-- note\nvm:scavenge().kind\n1, nil, 'b'\nvm:scavenge();\n1 + 1;"
      )
    end
  )

  it("joins the lines of an unfinished entry", function()
    local input = "function f(n) -- twice\n  return 2 * n\nend\nf(\n3)\n1 +\n2\n[[a\nb]]\n"
    assert_output("6\n3\na\nb\n", input)
  end)

  it(
    "accepts a byte order mark, a shebang and CRLF line endings",
    function() assert_output("3\n", "\u{FEFF}#!/usr/bin/env albedo\r\n#[[a\r\nb]]\r\n") end
  )

  it("continues after any error", function()
    local input = "function f() f() end error 'x'\nx = = 1\n'open\nerror {}\nvm:set { heep = 1 }\nf()\n'alive'\nif"
    local output, errors, status = command.run_with_input(input)
    assert.same({ "alive\n", 0 }, { output, status })
    assert.matches(
      "^stdin:1: x\nstdin:1: unexpected symbol near '='\nstdin:1: unfinished string.-\n%(error object is a table",
      errors
    )
    assert.matches(
      "\nstdin:1: IllegalArgumentException: [^\n]*heap[^\n]*\nstdin:1: stack overflow.*near <eof>\n$",
      errors
    )
  end)

  it(
    "works after every global is removed",
    function()
      assert_output(
        "{ 1, a = 2 }\n3\n",
        "for name in pairs(_G) do _ENV[name] = nil end\n{ 1, a = 2 }\nlocal x = 3\nx\n"
      )
    end
  )

  it("quits on `exit`, unless that is a variable", function()
    assert_output("", "exit\n1\n")
    assert_output("5\n", "exit = 5\nexit\n/exit\n1\n")
  end)

  describe("keeps a local", function()
    it(
      "for later entries, and out of the globals",
      function()
        assert_output(
          "1\t2\tnil\tnil\n120\n",
          "local a, b, c = 1, 2\na, b, c, _G.a\nlocal function f(n) return n < 2 and 1 or n * f(n - 1) end\nf(5)\n"
        )
      end
    )

    it(
      "as the variable that closures share",
      function()
        assert_output(
          "11\n0\t12\n",
          "local n = 0 function bump() n = n + 1 return n end\nn = 10\nbump()\nlocal n = 0\nn, bump()\n"
        )
      end
    )

    it("only from the top level", function()
      assert_output("nil\tnil\tnil\t4\n", "do local a = 1 end -- local b\nx = 'local c' local d = 4\na, b, c, d\n")
      assert_output("1\n1\n", "local a = 1 return a\na\n")
    end)

    it("with its <const> attribute", function()
      local output, errors = command.run_with_input "local k <const> = 5\nk = 6\nk\n"
      assert.equal("5\n", output)
      assert.matches("const variable 'k'", errors)
    end)

    it("with <close> open until the session ends", function()
      local input = [[
        function create_closable(name) return setmetatable({}, { __close = function() print(name) end }) end
        local a <close> = create_closable "a"
        local b <close> = create_closable "b"
        "last"]]
      assert_output("last\nb\na\n", input)
    end)

    it("past Lua's limit for one function", function()
      local lines = {}
      for index = 1, 300 do
        lines[index] = ("local v%d = %d"):format(index, index)
      end
      assert_output("301\n", table.concat(lines, "\n") .. "\nv1 + v300")
    end)
  end)

  it("lists the variables", function()
    local output = command.run_with_input "local t = { 1 }\ng = 'text'\nvars\n"
    assert.matches('^g = "text"\nlocal t = {%.%.%.}\nvm = [^\n]+\n$', output)
  end)

  it("keeps nothing alive but the variables", function()
    local output = command.run_with_input [[
      vm:loader():define("public class Printed", { "int x" })()
      error(vm:loader())
      local hidden = vm:loader()
      local hidden = 1
      local held = vm:loader()
      vm:collect().unloaded_loaders
      vm:why(held)
      held = nil
      vm:collect().unloaded_loaders]]
    assert.matches("\n3\n.*held.*\n1\n$", output)
  end)

  it("shows a local as one step of a path", function()
    local path = "loader 'p' is kept alive by\n  local held (REPL) -> table\n  index 1 -> loader 'p'\n"
    for _, attribute in ipairs { "", "<const>" } do
      local input = ("local held %s = { vm:loader { name = 'p' } }\n"):format(attribute)
        .. "w = vm:weak(held[1]) held[1]:close()\n"
        .. "vm:why(w)\n"
        .. "vm:why(held[1])\n" -- here the running entry holds the variable too
        .. "coroutine.wrap(function() return vm:why(w) end)()\n"
        .. "vm:leaks()\n"
        .. "#vm:leaks()[1]\n"
      assert_output(path:rep(4) .. "1 closed loader kept alive\n2\n", input)
    end
  end)

  it("shows a shadowed local as an upvalue", function()
    local output = command.run_with_input "local t = {}\nfunction f() return t end\nlocal t\nvm:why(f())"
    assert.equal("table is kept alive by\n  global f -> function at stdin:1\n  upvalue t -> table\n", output)
  end)

  it("does not echo the runtime after vm:set", function()
    assert_output("2\n", "vm:set { gc_threads = 3 }\nvm:set({\ngc_threads = 2 })\nvm:set({}):options().gc_threads")
    assert_output("1\n", "t = { set = function() return 1 end }\nt:set {}")
    assert.matches("^runtime ", (command.run_with_input "vm"))
  end)

  it("shows help by name, by value and by search", function()
    for input, pattern in pairs {
      help = "help tour",
      ["help()"] = "help tour",
      ["help vm:scavenge"] = "^vm:scavenge%(%)\n.*young collection.*\n    local event",
      ["help 'root_scan'"] = 'Default: `"dirty"`',
      ["help method:set_accessible"] = "^member:set_accessible%(flag%)",
      ["help(vm.collect)"] = "^vm:collect",
      ["help(vm.app)"] = "^Loader\n.*loader:define",
      ["help Event"] = "eden_capacity",
      ["help collecting"] = "vm:scavenge",
      ["help close"] = "vm:close.*loader:close",
      ["help ParNew"] = "gc_threads",
      ["help MetaspaceSize"] = "options.metaspace",
      ["help systemdictionary"] = "vm:dictionary.*root_scan",
      ["help -XX:SoftRefLRUPolicyMSPerMB=0"] = "soft_ref_ms_per_mb",
      ["help -Dsun.reflect.inflationThreshold=0"] = "inflation_threshold",
      ["help -Xmn100m"] = "options.young",
      ["help Metadata GC Threshold"] = "options.metaspace",
      ["help zzz"] = "^Nothing mentions",
    } do
      assert.matches(pattern, (command.run_with_input(input)))
    end
  end)
end)
