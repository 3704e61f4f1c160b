local native = require "spec.native.support"
local support = require "spec.support"

describe("an error in a callback", function()
  support.describe_each_tier(describe, function(options)
    local vm, run_loop, apply, reported
    before_each(function()
      vm, reported = support.create_runtime(options), {}
      run_loop = vm:import(native.load_fixture(), "int run_loop(pointer)")
      apply = vm:import(native.load_fixture(), "int apply(pointer, int)")
      vm:on("callback_error", function(err) reported[#reported + 1] = err end)
    end)

    local function create_callback(body) return (native.create_callback(vm, "int f(int)", body)) end

    it("is reported before the next callback runs, and the first is raised", function()
      local errors, report_counts = { {}, {} }, {}
      local callback = create_callback(function(tick)
        report_counts[tick] = #reported
        return errors[tick] and error(errors[tick]) or 1
      end)
      assert.equal(errors[1], select(2, pcall(run_loop, callback)))
      assert.same({ 0, 1, 2 }, report_counts)
      assert.equal(errors[2], reported[2])
    end)

    it("is not raised by the C calls of later callbacks or of handlers", function()
      local identity, results = create_callback(function(n) return n end), {}
      vm:on("callback_error", function() results[1] = apply(identity, 5) end)
      local callback = create_callback(function(tick)
        if tick == 1 then error("first", 0) end
        results[2] = apply(identity, 7)
        return 1
      end)
      assert.same({ false, "first" }, { pcall(run_loop, callback) })
      assert.same({ 5, 7 }, results)
    end)

    it("that is an interrupt unwinds a loop that never returns, and leaves the runtime usable", function()
      local call_count = 0
      local callback = create_callback(function()
        call_count = call_count + 1
        error("interrupted!", 0)
      end)
      local outer = create_callback(function() return #select(2, pcall(run_loop, callback)) end)
      assert.equal(#"interrupted!", apply(outer, 0))
      assert.same({ 1, 0, true }, { call_count, #reported, vm:verify() })
      assert.equal(3, run_loop(create_callback(function(tick) return tick // 3 end)))
    end)

    it("includes a call from another thread #threads", function()
      local apply_on_thread = vm:import(native.load_fixture(), "int apply_on_thread(pointer)")
      support.assert_raises("IllegalStateException", "another thread", apply_on_thread, create_callback(error))
      assert.same({ 1, "IllegalStateException" }, { #reported, reported[1].kind })
    end)
  end)

  local function run_script(body)
    local source = [[
      local albedo = require "albedo"
      local vm = albedo.new()
      local function create_callback(body)
        local class = vm:loader():define("public class C", { ["public static int f(int)"] = body })
        return class:get_method("f", "int"):pointer()
      end
      local run_loop = vm:import(albedo.library(arg[1]), "int run_loop(pointer)")
    ]] .. body
    local script = support.create_temp_directory { ["loop.lua"] = source } .. "/loop.lua"
    local words = {
      support.quote_shell_argument(support.command_path),
      support.quote_shell_argument(script),
      support.quote_shell_argument(support.get_fixture_path "native"),
    }
    return support.run_shell("timeout -s KILL 60 " .. table.concat(words, " "))
  end

  it("goes to standard error without a handler, as does the error of a handler", function()
    local output = run_script [[
      local callback = create_callback(function(tick) return tick > 1 and 1 or error("tick failed", 0) end)
      pcall(run_loop, callback)
      vm:on("callback_error", function() error("handler failed", 0) end)
      print(pcall(run_loop, callback))
    ]]
    assert.matches("^albedo: [^\n]*C.f[^\n]*tick failed\nalbedo: [^\n]*handler failed\nfalse\ttick failed\n$", output)
  end)

  it("from SIGINT ends a script that is in a loop #nosan", function()
    local output, status = run_script [[
      local raise = vm:import(albedo.library "c", "int raise(int)")
      run_loop(create_callback(function(tick) return tick == 3 and raise(2) or 0 end))
    ]]
    assert.matches("interrupted!", output)
    assert.equal(1, status)
  end)

  it("from SIGINT ends a script whose loop runs in a coroutine #nosan", function()
    local output, status = run_script [[
      local raise = vm:import(albedo.library "c", "int raise(int)")
      local callback = create_callback(function(tick)
        if tick > 3 then os.exit(2) end
        return tick == 3 and raise(2) or 0
      end)
      coroutine.resume(coroutine.create(run_loop), callback)
    ]]
    assert.matches("interrupted!", output)
    assert.equal(1, status)
  end)
end)
