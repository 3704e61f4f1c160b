local command = require "spec.command.support"
local support = require "spec.support"

describe("an error's traceback", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  local function load_missing_class()
    local class = vm.app:load "a.Missing"
    return class
  end

  it("is part of its text under xpcall with debug.traceback", function()
    local _, failure = xpcall(function() return (load_missing_class()) end, debug.traceback)
    assert.equal("ClassNotFoundException", failure.kind)
    assert.matches("is not known to loader 'app'\nstack traceback:.*load_missing_class", tostring(failure))
  end)

  it("is only a field under another message handler", function()
    local _, failure = xpcall(load_missing_class, function(raised) return raised end)
    assert.matches("^stack traceback:.*traceback_spec", failure.traceback)
    assert.not_matches("traceback:", tostring(failure))
  end)

  it("follows coroutine.wrap to the handler, but not coroutine.resume", function()
    local function call_wrapped() return coroutine.wrap(load_missing_class)() end
    local _, failure = xpcall(coroutine.wrap(call_wrapped), debug.traceback)
    assert.matches("\nstack traceback:.*traceback_spec", tostring(failure))
    _, _, failure = coroutine.resume(coroutine.create(pcall), call_wrapped)
    assert.is_nil(failure.traceback)
    _, _, failure = xpcall(coroutine.resume, debug.traceback, coroutine.create(call_wrapped))
    assert.is_string(failure.traceback)
    assert.not_matches("traceback:", tostring(failure))
  end)

  it("is not built for pcall", function()
    local _, _, failure = xpcall(pcall, debug.traceback, load_missing_class)
    assert.is_nil(failure.traceback)
    assert.not_matches("traceback:", tostring(failure))
  end)

  it("is that of the cause in a wrapping error, and is shown once", function()
    local Job = vm.app:define("public class Job", {
      ["public static void run()"] = function() load_missing_class() end,
    })
    local run = Job:get_method "run"
    local _, failure = xpcall(run.invoke, debug.traceback, run, nil)
    assert.equal("InvocationTargetException", failure.kind)
    assert.matches("load_missing_class", failure.traceback)
    assert.equal(1, select(2, tostring(failure):gsub("stack traceback:", "")))
  end)

  it("is printed once by the command and by lua5.4 #nostress", function()
    local directory =
      support.create_temp_directory { ["script.lua"] = [[require("albedo").new().app:load "a.Missing"]] }
    for _, program in ipairs { support.quote_shell_argument(command.path), "lua5.4" } do
      local output = support.run_shell(("%s %s/script.lua"):format(program, support.quote_shell_argument(directory)))
      assert.equal(1, select(2, output:gsub("stack traceback:", "")), output)
    end
  end)
end)
