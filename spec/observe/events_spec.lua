local support = require "spec.support"

describe("vm:on", function()
  local vm
  before_each(function() vm = support.create_runtime { stress = false } end)

  local function record_events(name)
    local received = {}
    return received, vm:on(name, function(data) received[#received + 1] = data end)
  end

  it("delivers each collection until it is unsubscribed", function()
    local received, unsubscribe = record_events "gc"
    local events = { vm:scavenge(), vm:collect() }
    unsubscribe()
    unsubscribe()
    vm:scavenge()
    assert.same(events, received)
  end)

  it("subscribes and unsubscribes in time proportional to the handlers", function()
    local function count_instructions(handler_count)
      local hook_count, unsubscribers = 0, {}
      debug.sethook(function() hook_count = hook_count + 1 end, "", 100)
      for index = 1, handler_count do
        unsubscribers[index] = vm:on("load", print)
      end
      for _, unsubscribe in ipairs(unsubscribers) do
        unsubscribe()
      end
      debug.sethook()
      return hook_count
    end
    assert.is_true(count_instructions(2000) < 12 * count_instructions(200))
  end)

  it("delivers loads, inflations and unloads as plain data", function()
    local loads, inflations, unloads = record_events "load", record_events "inflate", record_events "unload"
    local function define_and_call()
      local A = vm:loader({ name = "plugin" }):define("public class p.A", { ["public static void m()"] = print })
      vm:set { inflation_threshold = 0 }
      A:redefine { ["public static void m()"] = function() end }
      A.static.m()
    end
    define_and_call()
    vm:collect()
    assert.same({ "p.A", "plugin" }, { loads[1].name, loads[1].loader })
    assert.equal("p.A#m():void", inflations[1].id)
    assert.same({ "p.A", "plugin" }, { unloads[1].name, unloads[1].loader })
  end)

  it("lets handlers subscribe and unsubscribe while they run", function()
    local calls, unsubscribe_first, unsubscribe_second = {}, nil, nil
    local function create_recorder(name)
      return function() calls[#calls + 1] = name end
    end
    unsubscribe_first = vm:on("gc", function()
      calls[#calls + 1] = "first"
      vm:on("gc", create_recorder "late")
      unsubscribe_first()
      unsubscribe_second()
    end)
    unsubscribe_second = vm:on("gc", create_recorder "second")
    vm:on("gc", create_recorder "third")
    vm:scavenge()
    vm:scavenge()
    assert.same({ "first", "third", "third", "late" }, calls)
  end)

  it("delivers an event to the other handlers and the log when a handler fails, then raises the first error", function()
    local log, failure = io.tmpfile(), {}
    vm:set { gc_log = log }
    vm:on("gc", function() error(failure) end)
    vm:on("gc", function() error "second" end)
    local received = record_events "gc"
    assert.equal(failure, select(2, pcall(vm.scavenge, vm)))
    assert.equal(1, #received)
    assert.is_true(log:seek "end" > 0)
  end)

  it("delivers the events of a handler's own collections after its own", function()
    vm:on("gc", function(event) return event.kind == "young" and vm:collect() end)
    local received = record_events "gc"
    vm:scavenge()
    assert.same({ "young", "full" }, { received[1].kind, received[2].kind })
  end)

  it("does not loop on a handler that always collects #nostress", function()
    local unsubscribe = vm:on("gc", function() vm:scavenge() end)
    vm:scavenge()
    unsubscribe()
    assert.equal(9, vm:stats().young_collections)
  end)

  it("lets a handler close the runtime", function()
    local unsubscribe = vm:on("gc", function() vm:close() end)
    pcall(vm.scavenge, vm)
    unsubscribe()
    support.assert_raises("IllegalStateException", nil, vm.on, vm, "gc", print)
  end)

  it("releases a handler that is unsubscribed", function()
    local weak = setmetatable({}, { __mode = "k" })
    local function subscribe_handler()
      local function handler() return weak end
      weak[handler] = true
      return vm:on("gc", handler)
    end
    subscribe_handler()()
    collectgarbage()
    assert.is_nil(next(weak))
  end)

  it("rejects an unknown event and a handler that is not a function", function()
    support.assert_raises("IllegalArgumentException", 'did you mean "unload"', vm.on, vm, "unloaded", print)
    support.assert_raises("IllegalArgumentException", "unknown event nil", vm.on, vm)
    support.assert_raises("IllegalArgumentException", "must be a function", vm.on, vm, "gc", "print")
  end)
end)
