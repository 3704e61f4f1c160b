local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"

local libc = albedo.library "c"

describe("what C gives back", function()
  support.describe_each_tier(describe, function(options)
    local vm
    before_each(function() vm = support.create_runtime(options) end)

    it("keeps the free-standing struct that a ref result points into", function()
      local S = vm.app:define("struct S", { "public long a" })
      local memset, seen = vm:import(libc, "ref S memset(ref S, int, size_t)"), setmetatable({}, { __mode = "k" })
      local function fill(struct)
        seen[struct] = true
        return memset(struct, 255, 8)
      end
      local view = fill(S())
      collectgarbage()
      assert.truthy(next(seen))
      assert.equal(-1, view.a)
    end)

    it("keeps the class of a ref result inside an array", function()
      local function find()
        local loader = vm:loader()
        local weak = vm:weak(loader:define("struct p.S", { "public byte first" }))
        return weak, vm:import(libc, "ref p.S memchr(byte[], int, size_t)", loader)(vm:array("byte", "ab"), 98, 2)
      end
      local weak, view = find()
      vm:collect()
      assert.truthy(weak:get())
      assert.equal(98, view.first)
    end)

    it("lets C pass NULL for a callback's ref pointer", function()
      local compare = native.create_callback(vm, "int f(ref pointer, pointer)", function(_, item) return 0, item end)
      local bsearch = vm:import(libc, "pointer bsearch(pointer, int[], size_t, size_t, pointer)")
      assert.truthy(bsearch(nil, vm:array("int", 1), 1, 4, compare))
    end)

    it("returns zero from a callback that was closed during a call, even after its class has unloaded", function()
      local function create()
        local pointer, method = native.create_callback(vm, "int f(int)", function() return 1 end)
        return pointer, vm:weak(method.class)
      end
      local other, weak = create()
      local call_other = vm:import(albedo.pointer(other), "int f(int)")
      local closer = native.create_callback(vm, "int f(int)", function()
        other:close()
        vm:collect()
        assert.is_nil(weak:get())
        return call_other(0) + 5
      end)
      assert.equal(5, vm:import(albedo.pointer(closer), "int f(int)")(0))
    end)

    it("frees the callbacks that are closed under a main loop, but not one that is running #nostress", function()
      local _, method = native.create_callback(vm, "int f(int)", function(n) return n end)
      local loop, growth
      loop = native.create_callback(vm, "int f(int)", function()
        loop:close()
        local before = vm:stats().metadata_bytes
        for _ = 1, 20000 do
          method:pointer():close()
        end
        growth = vm:stats().metadata_bytes - before
        return 7
      end)
      assert.equal(7, vm:import(native.load_fixture(), "int apply(pointer, int)")(loop, 0))
      assert.is_true(growth < 1 << 20)
    end)

    it("takes as a pointer's initial value only what never moves", function()
      vm.app:define("struct S", { "public int x" })
      local inner = vm.app:define("public class Outer", { "public S s" })().s
      local members = { { "public pointer p", inner } }
      support.assert_raises("IllegalArgumentException", "may move", vm.app.define, vm.app, "class A", members)
      local buffer = vm:buffer("byte", 1)
      local B = vm.app:define("public class B", { { "public static pointer p", buffer } })
      assert.equal(albedo.pointer(buffer), B.static.p)
    end)
  end)

  it("extends the sign of a narrow argument that comes through libffi", function()
    local vm = support.create_runtime { inflation_threshold = false }
    local negative = native.create_callback(vm, "boolean f(int)", function(n) return n == -1 end)
    vm:set { inflation_threshold = 0 }
    local call = vm:import(albedo.pointer(negative), "boolean f(int)")
    assert.same({ true, true }, { call(-1), call(-1) })
  end)
end)

describe("an event handler in the middle of an operation", function()
  it("may take away the body of the method being called", function()
    local vm = support.create_runtime { inflation_threshold = 1 }
    local C = vm.app:define("public class C", { ["public static Object f()"] = support.create_constant_function(1) })
    vm:on("inflate", function() C:redefine { "public static Object f()" } end)
    C.static.f()
    support.assert_raises("UnsatisfiedLinkError", "has no body", C.static.f)
  end)

  -- It takes hundreds of full collections, each of which would also traverse the whole suite's Lua heap.
  it("may redefine a class at every collection of a first access to it", function()
    local script = [[
      local vm, events = require("albedo").new(), 0
      local C = vm.app:define("public class C", { "public int x" })
      local object = C()
      vm:on("gc", function()
        events = events + 1
        assert(events < 2000, "the access never ends")
        C:redefine { ["public void m()"] = function() end }
      end)
      vm:collect()
      vm:set { max_metaspace = vm:stats().metadata_bytes + 700 }
      print(object.x, events > 1)]]
    local command = ("%s -e %s"):format(support.command_path, support.quote_shell_argument(script))
    assert.same({ "0\ttrue\n", 0 }, { support.run_shell(command) })
  end)

  it("may allocate under stress without feeding itself", function()
    local vm, events = support.create_runtime { stress = true }, 0
    vm:on("gc", function()
      events = events + 1
      return vm:array("int", 1), vm:array("int", 1)
    end)
    vm:scavenge()
    assert.equal(1, events)
  end)

  it("may write a static field whose initial value is being stored", function()
    local vm = support.create_runtime { stress = true }
    local C, written = vm.app:define("public class C", { { "public static String s", "initial" } }), false
    vm:on("gc", function()
      if written then return end
      written = true
      C.static.s = "written"
    end)
    assert.equal("written", C.static.s)
  end)
end)
