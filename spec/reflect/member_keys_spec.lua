local harness = require "spec.compiler.harness"
local support = require "spec.support"

describe("a member as a table key", function()
  local vm, Base, Derived

  before_each(function()
    vm = support.create_runtime()
    Base = vm.app:define(
      "public class Base",
      { "private int secret", "public final int id", "public int size", "public native void run()" }
    )
    Derived = vm.app:define "public class Derived extends Base"
  end)

  it("is found through any lookup, across collections", function()
    local names = {
      [Base:get_method "run"] = "run",
      [Base:get_field("size"):set_accessible(true)] = "size",
      [Base:get_constructor()] = "new",
    }
    vm:collect()
    assert.equal("run", names[Derived:get_method "run"])
    assert.equal("run", names[Base:get_declared_methods()[1]])
    assert.equal("size", names[Base:get_declared_fields()[3]])
    assert.equal("new", names[Base:get_constructors()[1]])
    assert.is_nil(names[Derived:get_constructor()])
  end)

  it("is a copy wherever the accessible flag has an effect", function()
    local Internal = vm.app:define("class Internal", { "public int size" })
    for name, class in pairs { secret = Base, id = Base, size = Internal } do
      local earlier, opened = class:get_declared_field(name), class:get_declared_field(name)
      opened:set_accessible(true)
      opened:set(class:allocate(), 1)
      for _, closed in ipairs { earlier, class:get_declared_field(name) } do
        support.assert_raises("IllegalAccessException", name, closed.set, closed, class:allocate(), 1)
      end
    end
  end)

  it("behaves the same in compiled code", function()
    harness.assert_same_outcomes(function(runtime)
      local A = runtime.app:define("public class A", { "public int x" })
      local names = { [A:get_field "x"] = "x" }
      return harness.define_body(runtime, function() return names[A:get_field "x"] end)
    end)
  end)
end)
