local albedo = require "albedo"
local support = require "spec.support"
local create_constant_function = support.create_constant_function

local function define_class(loader, options)
  return loader:define("public class A", {
    ["public A()"] = create_constant_function(),
    ["public static int lua()"] = create_constant_function(1),
    ["public static double c(double)"] = albedo.library("m").fabs,
  }, options)
end

local function call_repeatedly(times, fn, ...)
  for _ = 1, times do
    fn(...)
  end
end

describe("inflation", function()
  it("generates at call 16, for Lua bodies, C bodies and constructors #inplace", function()
    local vm = support.create_runtime()
    local A = define_class(vm.app)
    for member, call in pairs {
      [A:get_method "lua"] = function(m) assert.equal(1, m:invoke(nil)) end,
      [A:get_method("c", "double")] = function(m) assert.equal(2, m:invoke(nil, -2)) end,
      [A:get_constructor()] = function(m) assert.is_true(A:is_instance(m:new_instance())) end,
    } do
      call_repeatedly(15, call, member)
      assert.same({ tier = "generic", calls = 15 }, { tier = member:accessor().tier, calls = member:accessor().calls })
      call(member)
      assert.equal("generated", member:accessor().tier)
      call_repeatedly(5, call, member)
      assert.equal(16, member:accessor().calls)
      assert.is_true(member:accessor().code_bytes > 0)
    end
    assert.equal(3, vm:stats().inflations)
  end)

  it("counts the calls of every copy, and direct ones, together", function()
    local A = define_class(support.create_runtime().app)
    local held = A:get_method "lua"
    call_repeatedly(8, A.static.lua)
    call_repeatedly(7, function() A:get_declared_method("lua"):invoke(nil) end)
    assert.equal(15, held:accessor().calls)
  end)

  it("gives each stub a loader of its own, with a dictionary entry", function()
    local vm = support.create_runtime()
    local m = define_class(vm.app):get_method "lua"
    m:invoke(nil)
    local before = vm:stats()
    call_repeatedly(15, m.invoke, m, nil)
    local after = vm:stats()
    assert.same({ 1, 1 }, { after.loaders - before.loaders, after.dictionary_entries - before.dictionary_entries })
    assert.equal(m:accessor().code_bytes, after.code_bytes - before.code_bytes)
    assert.truthy(m:accessor().loader)
  end)

  it("generates at the first call with threshold 0, and never with false", function()
    local vm = support.create_runtime { inflation_threshold = false }
    local m = define_class(vm.app):get_method "lua"
    call_repeatedly(100, m.invoke, m, nil)
    assert.same({ "generic", 100 }, { m:accessor().tier, m:accessor().calls })
    vm:set { inflation_threshold = 0 }
    m = define_class(vm:loader()):get_method "lua"
    m:invoke(nil)
    assert.equal("generated", m:accessor().tier)
  end)

  it("passes over a hidden class, and says why", function()
    local m = define_class(support.create_runtime().app, { hidden = true }):get_method "lua"
    call_repeatedly(20, m.invoke, m, nil)
    assert.equal("generic", m:accessor().tier)
    assert.matches("hidden", m:accessor().reason)
  end)

  it("makes one stub when the threshold is crossed in a recursion", function()
    local vm = support.create_runtime()
    local A
    A = vm.app:define("public class A", {
      ["public static int depth(int)"] = function(n)
        return n == 0 and 0 or 1 + A:get_method("depth", "int"):invoke(nil, n - 1)
      end,
    })
    assert.equal(40, A.static.depth(40))
    assert.equal(1, vm:stats().inflations)
  end)

  describe("with soft reflection data", function()
    local function inflate_method(A)
      local m = A:get_method "lua"
      call_repeatedly(16, m.invoke, m, nil)
    end

    -- Collects the reflected members, and ages the reflection data past any limit that `soft_ref_ms_per_mb = 0` allows.
    local function expire_soft_data(vm)
      collectgarbage()
      vm:scavenge()
      vm:advance(1000)
      vm:scavenge()
    end

    it("happens once while the data is kept", function()
      local vm = support.create_runtime()
      local A = define_class(vm.app)
      for _ = 1, 5 do
        inflate_method(A)
        expire_soft_data(vm)
      end
      assert.equal(1, vm:stats().inflations)
    end)

    it("happens again after each clearing, and grows the dictionary until a full collection #nostress", function()
      local vm = support.create_runtime { soft_ref_ms_per_mb = 0, compile_threshold = false }
      local A = define_class(vm.app)
      inflate_method(A)
      local entries = vm:stats().dictionary_entries
      for _ = 1, 5 do
        expire_soft_data(vm)
        inflate_method(A)
      end
      assert.same({ 6, entries + 5 }, { vm:stats().inflations, vm:stats().dictionary_entries })
      expire_soft_data(vm)
      assert.equal(6, vm:collect().unloaded_loaders)
      assert.equal(0, vm:stats().code_bytes)
    end)

    it("does not happen again for a method that is held", function()
      local vm = support.create_runtime { soft_ref_ms_per_mb = 0 }
      local A = define_class(vm.app)
      local held = A:get_method "lua"
      for _ = 1, 5 do
        inflate_method(A)
        expire_soft_data(vm)
        vm:collect()
      end
      assert.same({ "generated", 1, 1 }, { held:accessor().tier, held:invoke(nil), vm:stats().inflations })
    end)
  end)
end)
