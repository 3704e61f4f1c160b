local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"
local assert_raises, new = support.assert_raises, native.create_instance

describe("a struct", function()
  support.describe_each_tier(describe, function(options)
    local vm, lib, Vec, Record, Body
    before_each(function()
      vm, lib = support.create_runtime(options), native.load_fixture()
      Vec = native.define_vec(vm)
      Record = vm.app:define(
        "public struct Record",
        { "public byte kind", "public Vec at", "public byte[5] name", "public short[3] scores", "public pointer next" }
      )
      Body =
        vm.app:define("public class Body", { "public Vec pos", "public Record record", "public static Vec origin" })
    end)

    it("is laid out as C lays it out", function()
      assert.equal(vm:import(lib, "size_t record_size()")(), Record.size)
      local record = vm:import(lib, "Record record_make()")()
      assert.same({ 7, 1.5, 2.5, "Ada" }, { record.kind, record.at.x, record.at.y, record.name:string(3) })
      assert.same({ 10, 20, 30 }, native.convert_to_list(record.scores))
      assert.is_nil(record.next)
      record.scores[3] = 100
      assert.equal(7 + 2.5 + 3 + 100, vm:import(lib, "double record_total(Record)")(record))
    end)

    it("goes to C and comes back by value", function()
      local v = new(Vec, { x = 1, y = 2 })
      local swapped = vm:import(lib, "Vec vec_swapped(Vec)")
      local first, second = swapped(v), swapped(new(Vec, { x = 5, y = 6 }))
      assert.same({ 1, 2, 2, 1, 6, 5 }, { v.x, v.y, first.x, first.y, second.x, second.y })
      assert.equal(4, vm:import(lib, "double vec_dot(Vec, Vec)")(v, first))
    end)

    it("goes to C by reference from wherever it lies", function()
      local double, body, array = vm:import(lib, "void vec_double(ref Vec)"), Body(), vm:array(Vec, 3)
      for _, v in ipairs { Vec(), body.pos, body.record.at, array[2], Body.static.origin } do
        v.x = 21
        double(v)
        assert.equal(42, v.x)
      end
      assert.same({ 42, 42, 0, 42, 0 }, { body.pos.x, body.record.at.x, array[1].x, array[2].x, array[3].x })
      assert.equal(42, Body.static.origin.x)
    end)

    it("that C points back at is still a view of its object", function()
      local body = Body()
      local pos = vm:import(lib, "ref Vec same_word(ref Vec)")(body.pos)
      native.move_all_objects(vm)
      pos.y = 8
      assert.equal(8, body.pos.y)
    end)

    it("is the receiver of its C methods, by reference", function()
      local Pair = vm.app:define("public struct Pair", {
        "public double x",
        "public double y",
        ["public void double_up(Pair this)"] = lib.vec_double,
      })
      local pair = new(Pair, { y = 4 })
      pair:double_up()
      Pair:get_method("double_up"):invoke(pair)
      assert.equal(16, pair.y)
    end)

    it("is copied on assignment and when passed to a Lua body", function()
      local body, v = Body(), new(Vec, { x = 1 })
      body.pos = v
      v.x = 2
      assert.equal(1, body.pos.x)
      local Mover = vm.app:define("public class Mover", {
        ["public static Vec moved(Vec)"] = function(copy)
          copy.x = copy.x + 10
          return copy
        end,
      })
      assert.same({ 12, 2 }, { Mover.static.moved(v).x, v.x })
    end)

    it("inside an object stays a view of it, wherever that moves", function()
      local body = Body()
      local pos, scores, orphan = body.pos, body.record.scores, Body().record.at
      orphan.y = 9
      collectgarbage()
      native.move_all_objects(vm)
      pos.x, scores[2] = 1, 2
      assert.same({ 1, 2, 9 }, { body.pos.x, body.record.scores[2], orphan.y })
    end)

    it("checks the bounds and the values of an inline array", function()
      local name = Record().name
      assert.equal(5, #name)
      assert_raises("ArrayIndexOutOfBoundsException", nil, function() name[6] = 1 end)
      assert_raises("ArrayIndexOutOfBoundsException", nil, function() name[0] = 1 end)
      assert_raises("IllegalArgumentException", "byte", function() name[1] = 128 end)
      assert.has_error(function() name:string(6) end)
    end)

    it("is no other struct, and never nil by value", function()
      local dot, double = vm:import(lib, "double vec_dot(Vec, Vec)"), vm:import(lib, "void vec_double(ref Vec)")
      assert_raises("IllegalArgumentException", "Vec.*Record", dot, Vec(), Record())
      assert_raises("IllegalArgumentException", "Vec", dot, nil, Vec())
      assert_raises("IllegalArgumentException", "Vec", dot, { x = 1, y = 2 }, Vec())
      assert_raises("IllegalArgumentException", "Vec.*Record", double, Record())
      assert_raises("IllegalArgumentException", "Vec", function() Body().pos = nil end)
    end)

    it("fits a pointer when it is free-standing, and then never moves", function()
      local address, v = vm:import(lib, "pointer same_word(pointer)"), Vec()
      local before = address(v)
      native.move_all_objects(vm)
      assert.equal(before, address(v))
      Vec:at(before).y = 3
      assert.same({ 3, 3 }, { v.y, albedo.peek(before, "double", 1) })
      assert_raises("IllegalArgumentException", "pointer", address, Body().pos)
    end)
  end)

  describe("by value in a stub", function()
    local vm, lib
    setup(function()
      local path = os.tmpname()
      lib = albedo.library(native.compile_library(
        [[
        typedef struct { long n[400]; } Large;
        typedef struct { long n[600]; } Huge;
        Large fill(long *self, long step, int *count) {
          Large large;
          for (*count = 0; *count < 400; ++*count) large.n[*count] = *self + step * *count;
          return large;
        }
        long last_of_large(Large large) { return large.n[399]; }
        long last_of_huge(Huge huge) { return huge.n[599]; }
        ]],
        path
      ))
      os.remove(path)
      os.remove(path .. ".c")
    end)
    teardown(function() lib = nil end)
    before_each(function() vm = support.create_runtime { inflation_threshold = 0 } end)

    it("comes back through memory, beside a receiver and a ref primitive", function()
      vm.app:define("public struct Large", { "public long[400] n" })
      local Filler = vm.app:define("public class Filler", {
        { "public long first", 5 },
        ["public Large fill(Filler this, long, ref int)"] = lib.fill,
      })
      local large, count = Filler():fill(2, 0)
      assert.same({ 5, 803, 400 }, { large.n[1], large.n[400], count })
      assert.equal("generated", Filler:get_declared_methods()[1]:accessor().tier)
      assert.equal(803, vm:import(lib, "long last_of_large(Large)")(large))
    end)

    it("must fit its frame, or the method stays generic and says why", function()
      local huge = vm.app:define("public struct Huge", { "public long[600] n" })()
      local Reader = vm.app:define("public class Reader", { ["public static long last(Huge)"] = lib.last_of_huge })
      huge.n[600] = 7
      assert.equal(7, Reader.static.last(huge))
      assert.matches("4 KB", Reader:get_declared_methods()[1]:accessor().reason)
    end)

    it("is copied for a Lua body while finalizers move the heap and the stack", function()
      native.define_vec(vm)
      local body = vm.app:define("public class Body", {
        "public Vec pos",
        ["public double spoil(Body this, Vec, Vec)"] = function(self, a, b)
          a.x = a.x + 1
          return self.pos.x + a.x + b.x
        end,
      })()
      local function grow_stack(n) return n > 0 and grow_stack(n - 1) + 1 or 0 end
      local shakes, shaker = 0, {}
      function shaker.__gc()
        shakes = shakes + 1
        vm:scavenge()
        grow_stack(200)
      end
      local pos, turn = body.pos, 0
      while shakes < 30 do
        turn = turn + 1
        pos.x = turn
        if turn % 50 == 1 then setmetatable({}, shaker) end
        if turn % 2000 == 0 then collectgarbage() end
        assert(body:spoil(pos, pos) == 3 * turn + 1 and pos.x == turn)
      end
      collectgarbage()
    end)
  end)

  it("holds no references, and not itself", function()
    local vm = support.create_runtime()
    for _, field in ipairs { "String text", "int[] numbers", "Bad again" } do
      local _, err = pcall(function() return vm:loader():define("public struct Bad", { field })() end)
      assert.matches("Bad", err.message)
    end
  end)
end)
