local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"
local assert_raises = support.assert_raises

describe("a C function", function()
  support.describe_each_tier(describe, function(options)
    local vm, lib, libc
    before_each(function()
      vm, lib, libc = support.create_runtime(options), native.load_fixture(), albedo.library "c"
    end)

    local function import(declaration) return vm:import(lib, declaration) end

    it("is imported as a plain function that outlives collections", function()
      local add = import "int add(int a, int b)"
      assert.equal("function", type(add))
      collectgarbage()
      native.move_all_objects(vm)
      assert.equal(5, add(2, 3))
      assert_raises("IllegalArgumentException", "add", add, 1)
      assert_raises("IllegalArgumentException", "add", add, 1, 2, 3)
    end)

    it("gets a String[] as a list of C strings that ends in NULL", function()
      local join = import "String join(String[], pointer)"
      local shake = native.create_callback(vm, "void f()", function() native.move_all_objects(vm) end)
      for _ = 1, 2 do
        assert.equal("abc,,é,", join(vm:array("String", { "abc", "", "é" }), shake))
        assert.equal("a,", join(vm:array("String", table.pack("a", nil, "b")), nil))
        assert.equal("", join(vm:array("String", 0), nil))
        assert_raises("IllegalArgumentException", "argument 1 .*NUL", join, vm:array("String", { "a\0b", "c" }), nil)
      end
      assert.is_true(vm:verify())
    end)

    it("takes its types from the loader that it is given", function()
      local plugin = vm:loader()
      plugin:define("struct div_t", { "int quot", "int rem" })
      assert_raises(
        "NoClassDefFoundError",
        "unknown type 'div_t'.*loader 'app'",
        vm.import,
        vm,
        libc,
        "div_t div(int, int)"
      )
      assert.equal(2, vm:import(libc, "div_t div(int, int)", plugin)(17, 5).rem)
    end)

    it("may be given as a light userdata", function()
      local address = vm:import(libc, "pointer dlsym(pointer, String)")(nil, "abs")
      assert.equal(3, vm.app:define("public class A", { ["public static int abs(int)"] = address }).static.abs(-3))
    end)

    it("has the upper bits of a narrow result ignored", function()
      local word = 0x7fffffff80008080
      for type, expected in pairs { byte = -128, ubyte = 128, short = -32640, char = 32896, uint = 0x80008080 } do
        assert.equal(expected, import(type .. " same_word(ulong)")(word))
      end
      assert.equal(0x80008080 - (1 << 32), import "int same_word(ulong)"(word))
      assert.is_false(import "boolean same_word(ulong)"(0x100))
    end)

    describe("with strings", function()
      it("passes and returns them, with nil for NULL", function()
        local length, greeting = import "int length_or_minus_one(String)", import "String greeting(boolean)"
        assert.same({ 0, 6, 1000, -1 }, { length "", length "héllo", length(("x"):rep(1000)), length(nil) })
        assert.equal("hello", greeting(true))
        assert.is_nil(greeting(false))
      end)

      it(
        "copies a result that points into an argument",
        function() assert.equal("world", import "String skip(String, int)"("hello world", 6)) end
      )

      it("refuses a NUL inside one, and a number", function()
        local length = import "int length_or_minus_one(String)"
        assert_raises("IllegalArgumentException", "NUL", length, "a\0b")
        assert_raises("IllegalArgumentException", "NUL", length, ("a"):rep(100) .. "\0")
        assert_raises("IllegalArgumentException", "String", length, 1)
      end)
    end)

    describe("with arrays", function()
      it("reads and writes their elements", function()
        local scale = import "double scale(double[], int, double)"
        for _, numbers in ipairs { vm:array("double", { 1, 2, 3 }), vm:buffer("double", { 1, 2, 3 }) } do
          assert.equal(12, scale(numbers, 3, 2))
          assert.same({ 2, 4, 6 }, native.convert_to_list(numbers))
        end
        assert.equal(0, scale(nil, 0, 2))
        assert_raises("IllegalArgumentException", "double%[%].*float%[%]", scale, vm:array("float", 3), 3, 2)
        assert_raises("IllegalArgumentException", "double%[%]", scale, { 1, 2, 3 }, 3, 2)
      end)

      it("takes a buffer as a pointer, but not an array that can move", function()
        local address, buffer = import "pointer same_word(pointer)", vm:buffer("ubyte", "abc")
        local before = address(buffer)
        native.move_all_objects(vm)
        assert.equal(before, address(buffer))
        assert.equal("abc", albedo.string(before, 3))
        for _, misfit in ipairs { vm:array("ubyte", 3), "abc", 4096, io.stdout } do
          assert_raises("IllegalArgumentException", "pointer", address, misfit)
        end
      end)
    end)

    it("takes and gives pointers, with nil for NULL", function()
      local same = import "pointer same_word(pointer)"
      assert.equal(albedo.pointer(4096), same(albedo.pointer(4096)))
      assert.equal(-1, import "long same_word(pointer)"(albedo.pointer(-1)))
      assert.equal(1, select("#", same(nil)))
      assert.is_nil(same(nil))
      assert.is_nil(same(albedo.pointer(0)))
    end)

    it("returns each ref primitive as an extra result", function()
      assert.same({ 3, 2 }, { import "int divide(int, int, ref int)"(17, 5, 0) })
      local step = import "void step_each(ref byte, ref float, ref boolean, ref ulong)"
      assert.same({ -1, 3, true, math.mininteger }, { step(0, 1.5, false, math.maxinteger) })
      assert_raises("IllegalArgumentException", "byte", step, 128, 1.5, false, 0)
      assert_raises("IllegalArgumentException", "byte", step, "1", 1.5, false, 0)
      local _, rest = vm:import(libc, "long strtol(String, ref pointer, int)")("12 monkeys", nil, 10)
      assert.equal(" monkeys", albedo.string(rest))
    end)

    it("promotes variadic arguments", function()
      local text = vm:array("ubyte", 200)
      local snprintf = vm:import(libc, "int snprintf(ubyte[], size_t, String, ... byte, float, String, boolean, ulong)")
      local length = snprintf(text, #text, "%d %.9f %s %d %lu", -1, 0.1, "x", true, -1)
      assert.equal("-1 0.100000001 x 1 18446744073709551615", text:string(length))
      assert.equal(2, vm:import(libc, "int snprintf(ubyte[], size_t, String, ...)")(text, #text, "%%!"))
    end)

    it("takes 255 arguments", function()
      local values, text = {}, vm:array("ubyte", 2000)
      for i = 1, 252 do
        values[i] = i
      end
      local snprintf =
        vm:import(libc, ("int snprintf(ubyte[], size_t, String, ... %s)"):format(("int, double"):rep(126, ", ")))
      local length = snprintf(text, #text, ("%d %g"):rep(126, " "), table.unpack(values))
      assert.equal(table.concat(values, " "), text:string(length))
    end)

    it("leaves its errno until the next C call", function()
      local fail_with, add = import "int fail_with(int)", import "int add(int, int)"
      fail_with(34)
      assert.is_nil(io.open "/no/such/file")
      native.move_all_objects(vm)
      assert.equal(34, albedo.errno())
      add(1, 2)
      assert.equal(0, albedo.errno())
      assert.equal(-1, vm:import(libc, "int chdir(String)") "/no/such/directory")
      assert.equal(2, albedo.errno())
    end)

    describe("as an instance method", function()
      local Counter
      before_each(
        function()
          Counter = vm.app:define("public class Counter", {
            "public long count",
            "public byte step",
            ["public Counter(Counter this, byte step)"] = lib.counter_init,
            ["public long bump(Counter this, int times)"] = lib.counter_bump,
            ["public static long peek(Counter)"] = lib.counter_peek,
            ["public Counter larger(Counter this, Counter other)"] = lib.counter_larger,
          })
        end
      )

      it("gets the fields of its receiver and of an argument", function()
        local counter = Counter(3)
        assert.equal(6, counter:bump(2))
        native.move_all_objects(vm)
        assert.equal(9, Counter:get_method("bump", "int"):invoke(counter, 1))
        assert.same({ 9, 9, -1 }, { counter.count, Counter.static.peek(counter), Counter.static.peek(nil) })
        assert.equal(counter, Counter(1):larger(counter))
        assert.equal(counter, counter:larger(Counter(1)))
      end)

      it("sees the superclass as the first member of a struct", function()
        local Limited = vm.app:define("public class Limited extends Counter", {
          { "public byte limit", 10 },
          ["public Limited(Limited this, byte step)"] = lib.counter_init,
          ["public long get_remaining(Limited this)"] = lib.limited_get_remaining,
        })
        local limited = Limited(2)
        limited:bump(2)
        assert.equal(6, limited:get_remaining())
      end)

      it("must name its receiver", function()
        for _, declaration in ipairs { "public long bump(int)", "public A(byte)" } do
          local members = { [declaration] = lib.counter_bump }
          assert_raises("ClassFormatError", "this", vm.app.define, vm.app, "public class A", members)
        end
      end)

      it("cannot make an object out of any address", function()
        assert.has_error(function() import "Counter same_word(long)"(4096) end)
        assert.is_nil(import "Counter same_word(long)"(0))
      end)
    end)
  end)
end)

describe("raw access", function()
  it("peeks and pokes every type, counting from 0", function()
    local vm = support.create_runtime()
    local memory = vm:import(albedo.library "c", "pointer calloc(size_t, size_t)")(4, 8)
    support.defer_cleanup(function() vm:import(albedo.library "c", "void free(pointer)")(memory) end)
    for type, case in pairs {
      byte = { "b", -2 },
      ubyte = { "B", 254 },
      short = { "h", -2 },
      ushort = { "H", 65534 },
      char = { "H", 65534 },
      int = { "i4", -2 },
      uint = { "I4", 0xfffffffe },
      long = { "i8", math.mininteger },
      ulong = { "i8", -2 },
      size_t = { "T", 1 << 40 },
      float = { "f", 1.5 },
      double = { "d", 0.1 },
    } do
      local format, value = case[1], case[2]
      local size = format:packsize()
      albedo.poke(memory, type, value, 2)
      assert.equal(value, albedo.peek(memory, type, 2))
      assert.equal(format:pack(value), albedo.string(memory, 3 * size):sub(2 * size + 1))
    end
    albedo.poke(memory, "pointer", memory)
    assert.equal(memory, albedo.peek(memory, "pointer"))
    albedo.poke(memory, "pointer", nil)
    albedo.poke(memory, "boolean", true, 1)
    assert.same({ false, true }, { albedo.peek(memory, "boolean"), albedo.peek(memory, "boolean", 1) })
  end)

  it("reads a C string, or a number of bytes", function()
    local buffer = support.create_runtime():buffer("ubyte", "ab\0cd")
    assert.same({ "ab", "ab\0c", "" }, { albedo.string(buffer), albedo.string(buffer, 4), albedo.string(buffer, 0) })
  end)

  it("refuses NULL, an unknown type and a value that does not fit", function()
    local vm = support.create_runtime()
    local buffer, Vec = vm:buffer("ubyte", 8), native.define_vec(vm)
    assert_raises("NullPointerException", nil, albedo.peek, nil, "int")
    assert_raises("NullPointerException", nil, albedo.poke, albedo.pointer(0), "int", 1)
    assert_raises("NullPointerException", nil, Vec.at, Vec, nil)
    assert_raises("IllegalArgumentException", "integer", albedo.peek, buffer, "integer")
    assert_raises("IllegalArgumentException", "ubyte", albedo.poke, buffer, "ubyte", 256)
    assert_raises("IllegalArgumentException", nil, albedo.string, buffer, -1)
    assert_raises("ArrayIndexOutOfBoundsException", nil, albedo.poke, buffer, "int", 0, 2)
    assert_raises("ArrayIndexOutOfBoundsException", nil, albedo.string, buffer, 9)
    assert_raises("ArrayIndexOutOfBoundsException", nil, Vec.at, Vec, buffer)
  end)
end)
