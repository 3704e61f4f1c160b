local albedo = require "albedo"
local harness = require "spec.compiler.harness"
local support = require "spec.support"

-- In busted, globals are behind an `__index` function.
local ipairs = ipairs

describe("compiled code uses", function()
  it("fields, statics and arrays of every type", function()
    harness.assert_fully_compiled(function(vm)
      local Record = vm.app:define("public class Record", {
        "public byte small",
        "public float single",
        "public String name",
        "public Object any",
        "public Record next",
        "public pointer address",
        { "public int preset", 7 },
        { "public String greeting", "hello" },
        "public static long total",
        "public static Record latest",
      })
      return harness.define_body(vm, function()
        local record, records = Record(), vm:array(Record, 2)
        record.small, record.single, record.name, record.any = -3, 0.1, "name", record
        record.next, Record.static.latest = Record.static.latest, record
        if record.next then record.next.next = nil end
        Record.static.total = Record.static.total + record.any.small + record.preset
        records[2], record.any = record, 2.5
        local values = vm:array("double", 3)
        values[#values] = records[2].any
        return {
          Record.static.total,
          record.single,
          record.name .. record.greeting,
          values[3],
          records[1],
          record.address,
        }
      end)
    end)
  end)

  it("virtual, interface, super, static, private and overloaded methods", function()
    harness.assert_fully_compiled(function(vm)
      vm.app:define(
        "public interface Sized",
        { "int get_size()", ["default int double_size()"] = function(self) return 2 * self:get_size() end }
      )
      local Base = vm.app:define("public class Base implements Sized", {
        "private final int size",
        ["public Base(int)"] = function(self, size) self.size = size end,
        ["private int get_secret()"] = function(self) return self.size end,
        ["public int get_size()"] = function(self) return self:get_secret() end,
        ["public static int pick(int)"] = function() return 1 end,
        ["public static int pick(double)"] = function() return 20 end,
        ["public static int pick(Base)"] = function() return 300 end,
        ["public static int pick(String)"] = function() return 4000 end,
      })
      local shapes = vm:array("Sized", 6)
      for index = 1, #shapes do
        local Derived
        Derived = vm.app:define(("public class Derived%d extends Base"):format(index), {
          [("public Derived%d()"):format(index)] = function(self) Derived.super(self, index) end,
          ["public int get_size()"] = function(self) return Derived.super.get_size(self) * 10 end,
        })
        shapes[index] = index % 3 == 0 and Base(index) or Derived()
      end
      local get_first_size = Base:get_method("get_size"):bind(shapes[1])
      return harness.define_body(vm, function()
        local total, pick = get_first_size(), Base.static.pick
        for _, shape in ipairs(shapes) do
          total = total + shape:double_size() + Base(total % 5):get_size()
        end
        return total + pick(1) + pick(1.5) + pick(shapes[3]) + pick "text"
      end)
    end)
  end)

  it("the identity of an object, whether or not it has a userdata", function()
    harness.assert_fully_compiled(function(vm)
      local Item = vm.app:define("public class Item", { "public Item other" })
      local kept, by_item = Item(), {}
      kept.other = kept
      return harness.define_body(vm, function()
        local fresh = Item()
        local list = { fresh, kept }
        by_item[kept.other] = fresh
        local maybe = list[3] and 1 or fresh
        return { list[1] == fresh, list[2] == fresh, kept.other == list[2], by_item[kept] == maybe, maybe == list }
      end)
    end)
  end)

  it("objects that collections move under recursive calls", function()
    local outcomes = {}
    for _, threshold in ipairs { false, 0 } do
      local vm = support.create_runtime { compile_threshold = threshold, young = "64k", stress = false }
      local Node
      Node = vm.app:define("public class Node", {
        "public Node left",
        "public Node right",
        ["public static Node build(int)"] = function(depth)
          local node = Node()
          if depth > 0 then
            node.left, node.right = Node.static.build(depth - 1), Node.static.build(depth - 1)
          end
          return node
        end,
        ["public int count()"] = function(self)
          if not self.left then return 1 end
          return 1 + self.left:count() + self.right:count()
        end,
      })
      outcomes[threshold] = Node.static.build(13):count()
      assert.is_true(vm:stats().young_collections > 3 and vm:verify())
    end
    assert.same({ [false] = 16383, [0] = 16383 }, outcomes)
  end)

  it("no memory for an object that does not escape #inplace #nostress", function()
    local vm = support.create_runtime { compile_threshold = 0 }
    local Point = vm.app:define("public class Point", {
      "public int x",
      ["public Point(int)"] = function(self, x) self.x = x end,
    })
    local run = harness.define_body(vm, function()
      local total = 0
      for index = 1, 1000 do
        total = total + Point(index).x
      end
      return total
    end)
    run()
    run()
    local allocated_bytes = vm:stats().allocated_bytes
    assert.equal(500500, run())
    assert.equal(allocated_bytes, vm:stats().allocated_bytes)
  end)

  local function define_structs(vm)
    local Pair
    Pair = vm.app:define("public struct Pair", {
      "double x",
      { "int y", 5 },
      ["Pair add(Pair)"] = function(self, other)
        local sum = Pair()
        sum.x, sum.y, other.y = self.x + other.x, (self.y + other.y) % 1000, 0
        return sum
      end,
      ["void swap(ref Pair)"] = function(self, other)
        self.x, other.x = other.x, self.x
      end,
    })
    local members = { "public Pair first", "public Pair second", "public short[3] counts", "public static Pair shared" }
    return Pair, vm.app:define("public class Holder", members)
  end

  it("structs in objects, arrays, statics and userdata, by value and by reference", function()
    harness.assert_fully_compiled(function(vm)
      local Pair, Holder = define_structs(vm)
      local holder, pairs_array, free = Holder(), vm:array(Pair, 3), Pair()
      return harness.define_body(vm, function()
        local best
        for index = 1, #pairs_array do
          pairs_array[index].x = pairs_array[index].x + index
          holder.counts[index] = (holder.counts[index] + index) % 100
          if not best or pairs_array[index].x > best.x then best = pairs_array[index] end
        end
        holder.first:swap(best)
        free.x = free:add(holder.first):add(Holder.static.shared).x % 64
        Holder.static.shared.y = free.y + holder.first.y + #holder.counts
        return { free.x, best.x, holder.counts[2], Holder.static.shared.y }
      end)
    end)
  end)

  it("a struct of which no instance was ever constructed", function()
    harness.assert_fully_compiled(function(vm)
      vm.app:define("public struct Size", { "float width" })
      local sizes = vm:array("Size", 2)
      return harness.define_body(vm, function()
        sizes[2].width = sizes[1].width + 0.1
        return sizes[2].width
      end)
    end)
  end)

  it("the old contents of a struct that was read before it was assigned", function()
    harness.assert_same_outcomes(function(vm)
      local Pair, Holder = define_structs(vm)
      local holder = Holder()
      local function overwrite(target, depth)
        if depth > 0 then return overwrite(target, depth - 1) + 1 end
        target.first = Pair()
        return 0
      end
      return harness.define_body(vm, function()
        holder.first.x, holder.second.x = 1, 2
        holder.first, holder.second = holder.second, holder.first
        local old = holder.first
        overwrite(holder, 4)
        local temporary = Pair()
        local alias, list = temporary, { temporary }
        alias.x = 9
        return { old.x, holder.first.x, holder.second.x, list[1].x, list[1] == alias, holder.first == holder.first }
      end)
    end)
  end)

  it("an assignment of a struct that the interpreter has read since the last one", function()
    harness.assert_fully_compiled(function(vm)
      local Pair, Holder = define_structs(vm)
      local holder, views, count = Holder(), {}, 0
      local run, body = harness.define_body(vm, function()
        local before = views.first.x
        holder.second = holder.second
        holder.first = Pair()
        holder.first.x, holder.second.x = count + 100, count
        return { before, views.first.x, views.second.x, holder.first.x }
      end)
      return function()
        count = count + 1
        views.first, views.second = holder.first, holder.second
        return run(), views.first == holder.first, views.second == holder.second
      end,
        body
    end)
  end)

  it("C functions, with their errno", function()
    harness.assert_fully_compiled(function(vm)
      local libc, libm = albedo.library "c", albedo.library "m"
      local strlen, powf = vm:import(libc, "size_t strlen(String)"), vm:import(libm, "float powf(float, float)")
      local close, memset = vm:import(libc, "int close(int)"), vm:import(libc, "void memset(byte[], int, size_t)")
      local bytes = vm:array("byte", 4)
      local run, body = harness.define_body(vm, function()
        local before = bytes[1]
        memset(bytes, before % 100 + 1, 4)
        return { strlen "four", powf(2, 0.5), bytes[1] - before, close(-1) }
      end)
      return function() return run(), albedo.errno() end, body
    end)
  end)

  it("the interpreter for a C function that may call back", function()
    harness.assert_same_outcomes(function(vm)
      local qsort = vm:import(albedo.library "c", "void qsort(int[], size_t, size_t, pointer)")
      local compare = vm.app
        :define("public class Order", {
          ["public static int compare(pointer, pointer)"] = function(left, right)
            vm:scavenge()
            return albedo.peek(left, "int") - albedo.peek(right, "int")
          end,
        })
        :get_method("compare", "pointer", "pointer")
        :pointer()
      return harness.define_body(vm, function()
        local values = vm:array("int", 2)
        values[1], values[2] = 2, 1
        qsort(values, 2, 4, compare)
        return values[1]
      end)
    end)
  end)
end)
