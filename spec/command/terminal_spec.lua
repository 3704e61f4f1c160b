local command = require "spec.command.support"
local support = require "spec.support"

describe("the REPL in a terminal #nostress", function()
  it("completes with Tab, and lists ambiguous candidates", function()
    local terminal = command.open_terminal(support.create_temp_directory())
    terminal:type_text "vm:scav\t().ki\t\n"
    terminal:wait_for_screen "albedo> vm:scavenge%(%)%.kind\nyoung\nalbedo>$"
    terminal:type_text "vm:c\t"
    terminal:wait_for_screen "\nchurn +close +collect +compile_function\ncreate_callback [^\n]*\nalbedo> vm:c$"
  end)

  it("recalls whole entries, from earlier sessions and from concurrent ones", function()
    local home = support.create_temp_directory()
    local first, second = command.open_terminal(home), command.open_terminal(home)
    first:enter_line("for i = 1, 2 do", "\n   %.%.%.>$")
    first:enter_line "print('é' .. i) end"
    second:enter_line "6 * 7"
    first:press_keys "C-d"
    first:wait_for_screen "status 0$"

    local third = command.open_terminal(home)
    third:press_keys "Up Up Enter"
    third:wait_for_screen "\né1\né2\nalbedo>$"
    third:press_keys "C-r 6 Enter"
    third:wait_for_screen "\n42\nalbedo>$"
  end)

  it("warns when the history cannot be saved", function()
    local terminal = command.open_terminal(support.create_temp_directory() .. "/missing")
    terminal:enter_line("1 + 1", "will not be saved: .*No such file or directory\n2\nalbedo>$")
  end)

  it("drops an unfinished entry at Ctrl-C", function()
    local terminal = command.open_terminal(support.create_temp_directory())
    terminal:enter_line("if true then", "\n   %.%.%.>$")
    terminal:type_text "abandoned"
    terminal:wait_for_screen "abandoned$"
    -- libedit misses a signal that comes between its echo and its next read
    terminal:wait_for_screen("\nalbedo>$", "C-c")
    terminal:enter_line("1 + 1", "\n2\nalbedo>$")
  end)

  it("stops each running loop at Ctrl-C, and the runtime stays consistent", function()
    local terminal = command.open_terminal(support.create_temp_directory())
    terminal:enter_line "function spin() print 'spinning' while true do vm:loader():load 'Object' end end"
    terminal:enter_line "Job = vm.app:define('public class Job', { ['public static void run()'] = spin })"
    for _, loop in ipairs {
      "spin()",
      "print 'spinning' while true do end",
      "print 'spinning' vm:churn '1000g'",
      "Job:get_method('run'):invoke(nil)",
      "coroutine.wrap(function() coroutine.wrap(spin)() end)()",
      "while true do coroutine.resume(coroutine.create(spin)) end",
    } do
      terminal:enter_line(loop, "\nspinning$")
      terminal:press_keys "C-c"
      terminal:wait_for_screen "interrupted!.*\nalbedo>$"
    end
    terminal:enter_line("vm:verify(), vm:collect().kind", "\ntrue%s+full\nalbedo>$")
  end)

  it("stops a loop that catches errors at the second Ctrl-C", function()
    local terminal = command.open_terminal(support.create_temp_directory())
    terminal:enter_line("for n = 1, 9 do pcall(function() print(n) while true do end end) end", "\n1$")
    terminal:press_keys "C-c"
    terminal:wait_for_screen "2$"
    terminal:press_keys "C-c"
    terminal:wait_for_screen "2\n[^3]*interrupted!\nalbedo>$"
    terminal:enter_line("1 + 1", "\n2\nalbedo>$")
  end)

  it("uses colour unless NO_COLOR is set", function()
    for prefix, uses_color in pairs { [""] = true, ["NO_COLOR=1"] = false } do
      local terminal = command.open_terminal(support.create_temp_directory(), prefix)
      terminal:enter_line "{ 1, 'a' }"
      assert.equal(uses_color, terminal:capture_screen("-e"):find "\27%[" ~= nil)
    end
  end)
end)
