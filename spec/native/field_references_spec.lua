local albedo = require "albedo"
local support = require "spec.support"

describe("an unsafe accessor that returns a reference", function()
  local vm, Secret
  before_each(function()
    vm = support.create_runtime()
    Secret = vm:loader():define("public class Secret", {
      { "private int counter", 42 },
      { "private final String token", "TopSecret" },
      { "private static long total", 5 },
      "private int ref",
    })
  end)

  it("reads and writes a field, wherever the object moves", function()
    local counter = albedo.unsafe.field(Secret, "ref int counter")
    local secret = Secret()
    local reference = counter(secret)
    vm:scavenge()
    reference.value = reference.value + 1
    vm:collect()
    assert.same({ 43, 43, 42 }, { reference.value, counter(secret).value, counter(Secret()).value })
    assert.matches("^ref Secret.counter", tostring(reference))
  end)

  it("keeps its object and its class alive, and only while it lives", function()
    local holder = { albedo.unsafe.field(Secret, "ref String token")(Secret()) }
    local weak_class = vm:weak(Secret)
    Secret = nil
    vm:collect()
    holder[1].value = "Changed"
    assert.equal("Changed", holder[1].value)
    holder[1] = nil
    vm:collect()
    assert.is_nil(weak_class:get())
  end)

  it("reaches static fields and the fields of structs", function()
    local total = albedo.unsafe.field(Secret, "private static ref long total")
    total().value = total(nil).value + 1
    assert.equal(6, total().value)
    local Pair = vm:loader():define("struct Pair", { "int first", "int second" })
    local pair = Pair()
    albedo.unsafe.field(Pair, "ref int second")(pair).value = 3
    assert.same({ 0, 3 }, { pair.first, pair.second })
  end)

  it(
    "is not made for a field that is named ref",
    function() assert.equal(0, albedo.unsafe.field(Secret, "int ref")(Secret())) end
  )

  it("resolves at its first call, and checks everything but access", function()
    local counter = albedo.unsafe.field(Secret, "ref int counter")
    support.assert_raises("MissingFieldException", "absent", albedo.unsafe.field(Secret, "ref int count"), Secret())
    support.assert_raises("NullPointerException", "receiver", counter)
    support.assert_raises("IllegalArgumentException", "receiver", counter, "text")
    support.assert_raises("IllegalArgumentException", "expected 1, got 2", counter, Secret(), 1)
    local reference = counter(Secret())
    support.assert_raises("IllegalArgumentException", "expected int", function() reference.value = 1 << 31 end)
    support.assert_raises("NoSuchFieldException", "'value'", function() return reference.counter end)
    support.assert_raises("NoSuchFieldException", "'value'", function() reference[1] = 1 end)
    assert.equal(42, reference.value)
  end)

  it("refuses use after the runtime has closed", function()
    local reference = albedo.unsafe.field(Secret, "ref int counter")(Secret())
    vm:close()
    support.assert_raises("IllegalStateException", "closed", function() return reference.value end)
    assert.matches("closed runtime", tostring(reference))
  end)
end)
