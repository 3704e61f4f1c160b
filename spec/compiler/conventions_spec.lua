local albedo = require "albedo"
local harness = require "spec.compiler.harness"
local support = require "spec.support"

-- In busted, globals are behind an `__index` function.
local coroutine, debug, error, ipairs, pcall, tostring = coroutine, debug, error, ipairs, pcall, tostring

local function define_money(vm, observe)
  local Money
  Money = vm.app:define("public class Money", {
    "public long cents",
    ["public Money(long)"] = function(self, cents) self.cents = cents end,
    ["public Money __add(Money)"] = function(self, other) return Money(observe(self.cents) + other.cents) end,
    ["public Money __sub(long)"] = function(self, cents) return Money(observe(self.cents) - cents) end,
    ["public Money __mul(long)"] = function(self, factor) return Money(observe(self.cents) * factor) end,
    ["public static double __div(double, Money)"] = function(left, right) return left / observe(right.cents) end,
    ["public long __shl(int)"] = function(self, count) return observe(self.cents) << count end,
    ["public Money __unm()"] = function(self) return Money(-observe(self.cents)) end,
    ["public int __len()"] = function(self) return observe(self.cents) % 7 end,
    ["public boolean __lt(Money)"] = function(self, other) return observe(self.cents) < other.cents end,
    ["public long __call(int)"] = function(self, offset) return observe(self.cents) + offset end,
    ["public long __index(int)"] = function(self, bit) return observe(self.cents) >> bit & 1 end,
    ["public void __newindex(int, long)"] = function(self, bit, on) self.cents = observe(self.cents) | on << bit end,
  })
  return function()
    local total, step = Money(1), Money(30)
    for factor = 1, 3 do
      total = total + step * factor - 1
      total = 2 * total + total
      total[factor] = step[1]
    end
    return { (-total).cents, 1.5 / step, total << 2, #total, step < total, step > total, total(5), step.cents }
  end
end

describe("compiled code applies the operators of an object", function()
  it("without an exit", function()
    harness.assert_fully_compiled(function(vm)
      return harness.define_body(vm, define_money(vm, function(cents) return cents end))
    end)
  end)

  it("with the interpreter's frames, yields and errors", function()
    harness.assert_same_outcomes(function(vm)
      local call_count, frames = 0, {}
      local run = harness.define_body(
        vm,
        define_money(vm, function(cents)
          call_count = call_count + 1
          if call_count % 5 == 0 then frames[#frames + 1] = debug.traceback():gsub("\n[^\n]*harness.*", "") end
          if call_count % 7 == 0 then coroutine.yield() end
          if call_count % 61 == 0 then error "rejected" end
          return cents
        end)
      )
      return function()
        frames = {}
        local resume, has_succeeded, result = coroutine.wrap(function() return pcall(run) end), nil, nil
        while has_succeeded == nil do
          has_succeeded, result = resume()
        end
        return result, frames
      end
    end)
  end)
end)

describe("compiled code uses", function()
  it("initializers and operators of a struct", function()
    harness.assert_fully_compiled(function(vm)
      local Vec
      Vec = vm.app:define("public struct Vec", {
        "double x",
        { "double y", 7 },
        ["Vec __add(Vec)"] = function(self, other) return Vec(self.x + other.x, self.y + other.y) end,
      })
      return harness.define_body(vm, function()
        local sum = Vec(1)
        for index = 1, 4 do
          sum = sum + Vec(index, nil) + Vec(sum)
        end
        return sum.x * 1000 + sum.y
      end)
    end)
  end)

  local function define_flags(vm)
    vm:declare_c "struct Flags { unsigned kind : 3; int offset : 14; _Bool is_set : 1; unsigned long serial : 40; };"
    return vm.app:load "Flags"
  end

  it("bit fields", function()
    harness.assert_fully_compiled(function(vm)
      local flags = define_flags(vm)()
      return harness.define_body(vm, function()
        flags.kind, flags.offset = (flags.kind + 3) % 8, (flags.offset + 5000) % 16384 - 8192
        flags.is_set, flags.serial = not flags.is_set, (flags.serial * 31 + 7) % (1 << 40)
        return { flags.kind, flags.offset, flags.is_set, flags.serial }
      end)
    end)
  end)

  it("initializers and copies of structs with unnamed bit fields", function()
    harness.assert_fully_compiled(function(vm)
      local Flags = vm.app:define("struct Flags", { "uint32_t mode : 3", "uint32_t : 6", "int32_t delta : 12" })
      local Packet = vm.app:define("struct Packet", { { "uint8_t version : 4", 9 }, "int : 0", "Flags flags" })
      local packets, count = vm:array(Packet, 2), 0
      return harness.define_body(vm, function()
        count = count % 2000 + 7
        packets[1] = Packet(nil, Flags(count % 8, -count))
        local copy = Packet(packets[1])
        packets[1].flags.mode = 0
        return { copy.version, copy.flags.mode, copy.flags.delta, packets[1].flags.delta }
      end)
    end)
  end)

  it("copies of a struct whose anonymous member has a long array", function()
    harness.assert_same_outcomes(function(vm)
      vm:declare_c "struct Outer { struct { char text[200]; short length; }; short kind; };"
      local Outer = vm.app:load "Outer"
      local original = Outer { text = "abc", length = 3, kind = 4 }
      return harness.define_body(vm, function()
        local copy = Outer(original)
        return { copy.text[3], copy.length, copy.kind }
      end)
    end)
  end)

  it("the current text of a String field, across collections of either heap", function()
    harness.assert_same_outcomes(function(vm)
      local holder, count = vm.app:define("public class Holder", { "public String text" })(), 0
      local read_text = vm:compile_function(function() return holder.text end)
      return harness.define_body(vm, function()
        count = count + 1
        holder.text = "first " .. count
        local length = #read_text()
        collectgarbage()
        local other = "other " .. count -- may reuse the memory of the Lua string that was read
        local texts = { length, other, read_text() }
        for index = 1, 3 do
          holder.text = "text " .. index
          texts[#texts + 1] = holder.text .. holder.text
          vm:scavenge()
        end
        return texts
      end)
    end)
  end)

  it("the range check of a bit field", function()
    harness.assert_same_outcomes(function(vm)
      local flags, value = define_flags(vm)(), -3
      return harness.define_body(vm, function()
        value = value % 12 - 1 + 2
        flags.offset = -value
        flags.kind = value - 2
        return flags.kind + flags.offset
      end)
    end)
  end)

  it("views of raw memory, of any length", function()
    harness.assert_fully_compiled(function(vm)
      local buffer = vm:buffer("short", 12)
      local views =
        { vm:view_array("short", buffer, 12), vm:view_array("ubyte", buffer, 5), vm:view_array("short", buffer, 2) }
      return harness.define_body(vm, function()
        local total = 0
        for _, view in ipairs(views) do
          view[#view] = (view[1] + buffer[2] + 3) % 100
          buffer[1] = view[#view]
          for _, element in ipairs(view) do
            total = total + element
          end
        end
        return total
      end)
    end)
  end)

  it("arrays and strings as pointer arguments", function()
    harness.assert_fully_compiled(function(vm)
      local compare = vm:import(albedo.library "c", "int memcmp(const void *, const void *, size_t)")
      local bytes = vm:array("byte", { 97, 98, 99 })
      return harness.define_body(vm, function()
        bytes[3] = 99 + (bytes[3] + 1) % 2
        return compare(bytes, "abc", 3) == 0
      end)
    end)
  end)

  it("Lua values and long strings in fields, and the names of members", function()
    harness.assert_fully_compiled(function(vm)
      local Holder = vm.app:define("public class Holder", { "public Object value", "public String text" })
      local field, method, count = Holder:get_field "text", Holder:get_method "toString", 0
      return harness.define_body(vm, function()
        local first, second = Holder(), Holder()
        count = count % 3 + 1
        first.value, first.text, second.text = { count }, ("a"):rep(50) .. count, ("B"):rep(50) .. count
        second.value = function() return first.value[1] end
        return second.value()
          .. first.text:sub(-3):upper()
          .. second.text:sub(49)
          .. field.name
          .. tostring(method.name)
      end)
    end)
  end)
end)

describe("while a callback exists, compiled code #inplace", function()
  local function run_with_callback(create_loop)
    local vm, call_count = support.create_runtime { compile_threshold = 0, stress = false }, 0
    local Comparator = vm.app:define("public class Comparator", {
      ["public static int compare(pointer, pointer)"] = function()
        call_count = call_count + 1
        return 0
      end,
    })
    local callback <close> = Comparator:get_method("compare", "pointer", "pointer"):pointer()
    local loop = vm:compile_function(create_loop(vm, callback))
    for _ = 1, 10 do
      loop()
    end
    local exit_count = vm:get_compilation(loop).exit_count
    loop()
    return vm:get_compilation(loop).exit_count - exit_count, call_count
  end

  it("directly calls a C function that cannot call it", function()
    local exit_count = run_with_callback(function(vm)
      local abs = vm:import(albedo.library "c", "int abs(int)")
      local sine = vm:import(albedo.library "m", "double sin(double)")
      return function()
        for index = 1, 5 do
          sine(abs(index))
        end
      end
    end)
    assert.equal(0, exit_count)
  end)

  it("leaves any other to the interpreter", function()
    local exit_count, call_count = run_with_callback(function(vm, callback)
      local sort = vm:import(albedo.library "c", "void qsort(int[], size_t, size_t, pointer)")
      local numbers, address = vm:array("int", 2), albedo.pointer(callback)
      return function() sort(numbers, 2, 4, address) end
    end)
    assert.same({ 1, 11 }, { exit_count, call_count })
  end)
end)
