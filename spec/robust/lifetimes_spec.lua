local albedo = require "albedo"
local support = require "spec.support"

describe("what a call depends on stays alive:", function()
  it("a buffer that a Lua body got as a pointer", function()
    local vm = support.create_runtime()
    local function read_first_element(pointer)
      vm:collect()
      vm:buffer("long", { 2, 2 })
      return albedo.peek(pointer, "long")
    end
    local Reader = vm.app:define("public class Reader", { ["public static long first(pointer)"] = read_first_element })
    assert.equal(1, Reader.static.first(vm:buffer("long", { 1, 1 })))
  end)

  it("the accessor of a method that a finalizer resurrected", function()
    local vm = support.create_runtime { inflation_threshold = 0, soft_ref_ms_per_mb = 0 }
    local Math = vm.app:define("public class Math", { ["public static int abs(int)"] = albedo.library().abs })
    local abs
    setmetatable({ Math:get_method("abs", "int") }, { __gc = function(owner) abs = owner[1] end })
    collectgarbage()
    collectgarbage()
    assert.equal(3, abs:invoke(nil, -3))
    vm:collect()
    assert.equal("generated", abs:accessor().tier)
  end)
end)
