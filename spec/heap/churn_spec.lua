local support = require "spec.support"

describe("vm:churn with a survival rate", function()
  local function create_empty_runtime(options)
    local vm = support.create_runtime(options)
    vm:churn(1000, 0.5)
    vm:collect()
    return vm
  end

  for _, rate in ipairs { 0, 0.01, 0.3, 1 } do
    it(("keeps the share %g for exactly one scavenge #nostress"):format(rate), function()
      local vm = create_empty_runtime { gc_threads = 2 }
      vm:churn("2m", rate)
      assert.near(rate * (2 << 20), vm:scavenge().copied, 256)
      assert.is_true(vm:verify())
      assert.equal(0, vm:scavenge().copied)
    end)
  end

  it("keeps the share of many small calls #nostress", function()
    local vm = create_empty_runtime()
    for _ = 1, 10000 do
      vm:churn(64, 0.1)
    end
    assert.near(64000, vm:scavenge().copied, 256)
  end)

  it("keeps the share of each eden, and promotes what overflows the survivor space #nostress", function()
    local vm = create_empty_runtime { young = "1m" }
    vm:churn("5m", 0.5)
    local event = vm:events()[4]
    assert.near(event.eden_before / 2, event.copied, 512)
    assert.near(event.copied - (64 << 10), event.promoted, 512)
  end)

  it("allocates more than the heap holds, since the survivors die", function()
    local vm = create_empty_runtime { heap = "1m", young = "256k" }
    vm:churn("3m", 1)
    assert.is_true(vm:verify())
    assert.is_true(vm:collect().after < 4096)
  end)

  it("refuses a rate outside 0 to 1, and allocates nothing", function()
    local vm = support.create_runtime()
    local allocated_bytes = vm:stats().allocated_bytes
    for _, rate in ipairs { -0.1, 1.5, 0 / 0, "0.5", true } do
      support.assert_raises("IllegalArgumentException", "survival rate from 0 to 1", vm.churn, vm, "1k", rate)
    end
    assert.equal(allocated_bytes, vm:stats().allocated_bytes)
  end)
end)
