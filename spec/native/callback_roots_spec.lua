local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"

describe("an open callback", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  local function call_address(address, value) return vm:import(address, "int f(int)")(value) end

  local function define_adder()
    return vm:loader():define("public class Adder", {
      "public int base",
      ["public int add(int)"] = function(self, n) return self.base + n end,
    })
  end

  it("keeps its class and its receiver, and vm:why names it", function()
    local function create()
      local Adder = define_adder()
      local adder = native.create_instance(Adder, { base = 10 })
      return albedo.pointer(Adder:get_method("add", "int"):pointer(adder)), vm:weak(adder), vm:weak(Adder.loader)
    end
    local address, receiver, loader = create()
    native.move_all_objects(vm)
    assert.equal(11, call_address(address, 1))
    for _, reference in ipairs { receiver, loader } do
      local root = vm:why(reference)[1]
      assert.equal("open callback", root.edge)
      assert.matches("Adder.add", root.name)
    end
  end)

  it("keeps its runtime until that is closed", function()
    local runtimes = setmetatable({}, { __mode = "v" })
    local function create()
      local other = albedo.new()
      runtimes[1] = other
      return albedo.pointer((native.create_callback(other, "int f(int)", albedo.library("c").abs)))
    end
    local address = create()
    collectgarbage()
    assert.equal(4, call_address(address, -4))
    runtimes[1]:close()
    collectgarbage()
    assert.is_nil(runtimes[1])
  end)

  it("is shared by requests for one method and receiver, until each is closed", function()
    local Adder = define_adder()
    local method, adder = Adder:get_method("add", "int"), Adder()
    local first, second = method:pointer(adder), Adder:get_method("add", "int"):pointer(adder)
    assert.equal(albedo.pointer(first), albedo.pointer(second))
    assert.not_equal(albedo.pointer(first), albedo.pointer(method:pointer(Adder())))
    assert.not_equal(albedo.pointer(first), albedo.pointer(method:pointer()))
    first:close()
    first:close()
    assert.equal(2, call_address(albedo.pointer(second), 2))
    second:close()
    assert.equal(3, call_address(albedo.pointer(method:pointer(adder)), 3))
  end)
end)
