local harness = require "spec.compiler.harness"
local support = require "spec.support"

-- In busted, globals are behind an `__index` function.
local os = os

describe("a body #inplace", function()
  it("is compiled after compile_threshold calls, or at once in a long loop", function()
    local vm = support.create_runtime { compile_threshold = 10 }
    local statics = vm.app:define("public class Subject", {
      ["public static int add(int)"] = function(value) return value + 1 end,
      ["public static void spin()"] = function()
        for _ = 1, 50 do
        end
      end,
    })
    for _ = 1, 10 do
      statics.static.add(1)
    end
    local add = statics:get_method("add", "int")
    assert.matches("compile_threshold", vm:get_compilation(add).reason)
    statics.static.add(1)
    statics.static.spin()
    assert.equal("compiled", vm:get_compilation(add).state)
    assert.equal("compiled", vm:get_compilation(statics:get_method "spin").state)
    vm:set { compile_threshold = false }
    assert.equal("interpreted", vm:get_compilation(add).state)
  end)

  it("stays interpreted, with the reason, if it exits on every iteration", function()
    local vm = support.create_runtime { compile_threshold = 0 }
    local run, body = harness.define_body(vm, function()
      for _ = 1, 20 do
        os.time()
      end
    end)
    for _ = 1, 1000 do
      run()
    end
    local compilation = vm:get_compilation(body)
    assert.matches("exits too often: a call", compilation.reason)
    assert.is_true(compilation.exit_count < 3000)
  end)

  it("stays compiled if it does much work between exits", function()
    local vm = support.create_runtime { compile_threshold = 0 }
    local run, body = harness.define_body(vm, function()
      local total = 0
      for _ = 1, 3000 do
        os.time()
        for index = 1, 200 do
          total = total + index
        end
      end
      return total
    end)
    assert.equal(3000 * 20100, run())
    assert.is_true(vm:get_compilation(body).exit_count >= 3000)
  end)

  it("is recompiled a bounded number of times under constant redefinition", function()
    local vm = support.create_runtime { compile_threshold = 1, stress = false }
    local Target =
      vm.app:define("public class Target", { ["public static int get()"] = support.create_constant_function(0) })
    local run, body = harness.define_body(vm, function() return Target.static.get() end)
    for version = 1, 2000 do
      Target:redefine { ["public static int get()"] = support.create_constant_function(version) }
      assert.equal(version, run())
    end
    assert.is_true(vm:get_compilation(body).compile_count < 15)
  end)

  it("reports its call sites, and posts events", function()
    local vm, events = support.create_runtime { compile_threshold = 0 }, {}
    vm:on("compile", function(event) events[event.name] = event.code_bytes end)
    vm:on("deoptimize", function(event) events.reason = event.reason end)
    local Base = vm.app:define("public class Base", { ["public int get()"] = support.create_constant_function(1) })
    local items = vm:array(Base, { Base(), vm.app:define "public class Derived extends Base"() })
    local run, body = harness.define_body(vm, function() return items[1]:get() + items[2]:get() end)
    for _ = 1, 6 do
      run()
    end
    local site = vm:get_compilation(body).call_sites[1]
    assert.same({ "get", 1, true }, { site.name, site.receiver_count, site.inlined })
    assert.is_true(events["Subject#run():java.lang.Object"] > 0)
    Base:redefine { ["public int get()"] = support.create_constant_function(2) }
    assert.equal("a class was redefined", events.reason)
  end)
end)

describe("compiled code keeps alive", function()
  local function define_plugin(vm)
    local Plugin
    Plugin = vm:loader():define("public class Plugin implements Service", {
      ["public int serve()"] = function()
        local total = 0
        for _ = 1, 3 do
          total = total + (Plugin() and 1)
        end
        return total
      end,
    })
    return Plugin
  end

  it("no loader whose class it inlined, guarded or held in an upvalue, and no metadata after it", function()
    local vm, Current = support.create_runtime { compile_threshold = 0 }, nil
    vm.app:define("public interface Service", { "int serve()" })
    local run = harness.define_body(vm, function(service) return service:serve() + Current():serve() end, "Service")
    local function serve_once()
      Current = define_plugin(vm)
      for _ = 1, 6 do
        assert.equal(6, run(Current()))
      end
      Current = nil
    end
    local sizes = {}
    for round = 1, 12 do
      serve_once()
      assert.equal(1, vm:collect().unloaded_classes)
      vm:collect()
      sizes[round] = vm:stats().metadata_bytes
    end
    assert.is_true(sizes[12] - sizes[6] < 1024)
  end)

  it("no value that an upvalue no longer holds", function()
    local vm, weak = support.create_runtime { compile_threshold = 0 }, setmetatable({}, { __mode = "v" })
    local source
    local run = harness.define_body(vm, function() return source[1] end)
    for round = 1, 20 do
      source = { round }
      weak[1] = source
      assert.equal(round, run())
      source = nil
      collectgarbage()
      assert.is_nil(weak[1])
    end
  end)

  it("no function that vm:compile_function was given #inplace", function()
    local vm = support.create_runtime { compile_threshold = 0 }
    local function compile_many()
      for index = 1, 200 do
        assert.equal(index + 1, vm:compile_function(load("return function(a) return a + " .. index .. " end")())(1))
      end
      vm:collect()
      return vm:stats().code_bytes
    end
    compile_many()
    assert.equal(0, compile_many())
  end)

  it("nothing of a runtime that closes while its function runs", function()
    local vm = support.create_runtime { compile_threshold = 0 }
    local sum = vm:compile_function(function(close_at)
      local total = 0
      for index = 1, 20 do
        if index == close_at then vm:close() end
        total = total + index
      end
      return total
    end)
    assert.same({ 210, 210, 210 }, { sum(0), sum(10), sum(0) })
  end)
end)

describe("a function that another runtime has compiled #inplace", function()
  it("runs as that runtime's, whether it is compiled again, is a body or is called by one", function()
    local owner = support.create_runtime { compile_threshold = 0 }
    local vm = support.create_runtime { compile_threshold = 0 }
    local sum = owner:compile_function(function(count)
      local total = 0
      for index = 1, count do
        total = total + index
      end
      return total
    end)
    local statics = vm.app:define("public class Subject", {
      ["public static long sum(int)"] = sum,
      ["public static long call_sum(int)"] = function(count) return sum(count) + 0 end,
    }).static
    for _ = 1, 3 do
      assert.same({ 55, 55, 55 }, { vm:compile_function(sum)(10), statics.sum(10), statics.call_sum(10) })
    end
    assert.equal("it belongs to another runtime", vm:get_compilation(sum).reason)
    assert.equal("compiled", owner:get_compilation(sum).state)
  end)
end)
