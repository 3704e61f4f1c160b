local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"
local assert_raises = support.assert_raises

local libc = albedo.library()

describe("raw memory", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  it("has offsets, checked where the size is known", function()
    local bytes = vm:buffer("byte", "hello")
    assert.equal("llo", albedo.string(albedo.pointer(bytes, 2), 3))
    assert.equal(albedo.pointer(bytes, 4), albedo.pointer(albedo.pointer(bytes, 5), -1))
    assert.equal(albedo.pointer(24), albedo.pointer(16, 8))
    assert_raises("ArrayIndexOutOfBoundsException", "offset 6 .* 5 bytes", albedo.pointer, bytes, 6)
    assert_raises("ArrayIndexOutOfBoundsException", "offset %-1", albedo.pointer, bytes, -1)
    assert_raises("NullPointerException", "nil", albedo.pointer, nil, 1)
    assert_raises("IllegalArgumentException", "may move", albedo.pointer, vm:array("byte", 2), 1)
  end)

  it("is read and written alike through an address and through a buffer", function()
    local buffer = vm:buffer("long", 2)
    local address = albedo.pointer(buffer)
    local values = { boolean = true, byte = -2, ubyte = 254, short = -3, ushort = 65534, char = 65533, int = -4 }
    values.uint, values.long, values.ulong, values.size_t = 0xfffffffb, -6, -7, 8
    values.float, values.double, values.pointer = 1.5, 0.1, address
    for type, value in pairs(values) do
      albedo.poke(address, type, value, 1)
      albedo.poke(buffer, type, value)
      assert.same({ value, value }, { albedo.peek(buffer, type, 1), albedo.peek(address, type) }, type)
      assert_raises("IllegalArgumentException", "not a primitive", albedo.peek, address, type .. "s")
      assert_raises("IllegalArgumentException", "fits " .. type, albedo.poke, address, type, "text")
    end
    assert_raises("IllegalArgumentException", "fits ubyte", albedo.poke, address, "ubyte", 256)
    assert_raises("IllegalArgumentException", "too many arguments", albedo.peek, address, "int", 0, 0)
  end)

  it("is copied between strings, arrays, structs and pointers", function()
    local bytes, vec = vm:buffer("byte", "abcdef"), native.define_vec(vm)()
    albedo.copy_memory(albedo.pointer(bytes, 1), bytes, 4)
    assert.equal("aabcdf", bytes:string())
    albedo.copy_memory(vec, string.pack("dd", 1, 2))
    local numbers = vm:array("double", 3)
    albedo.copy_memory(numbers, vec, 16)
    assert.same({ 1, 2, 0 }, native.convert_to_list(numbers))
    albedo.copy_memory(nil, nil, 0)
  end)

  it("is not copied past known bounds, into a string, or over references", function()
    local bytes, copy = vm:buffer("byte", "abc"), albedo.copy_memory
    assert_raises("ArrayIndexOutOfBoundsException", "count 4 .* target of 3 bytes", copy, bytes, "wxyz", 4)
    assert_raises("ArrayIndexOutOfBoundsException", "count 3 .* source of 2 bytes", copy, bytes, "xy", 3)
    assert_raises("IllegalArgumentException", "%-1 is negative", copy, bytes, "xy", -1)
    assert_raises("IllegalArgumentException", "integer", copy, bytes, albedo.pointer(bytes))
    assert_raises("IllegalArgumentException", "got string", copy, "abc", bytes, 1)
    assert_raises("IllegalArgumentException", "references", copy, vm:array("Object", 1), bytes, 1)
    assert_raises("IllegalArgumentException", "references", copy, bytes, vm:array("Object", 1), 1)
    assert_raises("IllegalArgumentException", "expected pointer", copy, vm.boot:load "Object"(), bytes, 1)
    assert_raises("NullPointerException", "source is nil", copy, bytes, nil, 1)
    assert.equal("abc", bytes:string())
  end)

  it("is viewed as an array, which keeps its buffer alive", function()
    local Vec = native.define_vec(vm)
    local vectors = vm:view_array(Vec, vm:buffer("double", { 1, 2, 3, 4 }), 2)
    native.move_all_objects(vm)
    vectors[1], vectors[2] = vectors[2], vectors[1]
    local numbers = vm:view_array("double", vectors, 4)
    assert.same({ 3, 4, 1, 2 }, native.convert_to_list(numbers))
    numbers[4] = 9
    assert.equal(9, vectors[2].y)
    assert.equal(0, #vm:view_array("int", nil, 0))
    assert_raises("ArrayIndexOutOfBoundsException", "index 5", function() numbers[5] = 0 end)
    assert_raises("ArrayIndexOutOfBoundsException", "index 0", function() return numbers[0] end)
    assert_raises("ArrayIndexOutOfBoundsException", "length 5 .* 32 bytes", vm.view_array, vm, "double", vectors, 5)
    assert_raises("NegativeArraySizeException", "%-1", vm.view_array, vm, "double", vectors, -1)
    assert_raises("IllegalArgumentException", "not java.lang.Object", vm.view_array, vm, "Object", vectors, 1)
    assert_raises("NullPointerException", "nil", vm.view_array, vm, "int", nil, 1)
  end)

  it("has a library's variables", function()
    local fileno = vm:import(libc, "int fileno(FILE *stream);")
    assert.equal(2, fileno(albedo.peek(albedo.get_symbol_address(albedo.library "c", "stderr"), "pointer")))
    assert.equal(albedo.get_symbol_address(libc, "stderr"), albedo.get_symbol_address(albedo.library "c", "stderr"))
    assert.equal(3, vm:import(albedo.get_symbol_address(libc, "abs"), "int (*)(int)")(-3))
    assert_raises("UnsatisfiedLinkError", "undefined symbol: absent", albedo.get_symbol_address, libc, "absent")
  end)

  it("is kept alive by a misaligned pointer in a packed struct", function()
    local Event = vm.app:define("packed struct Event", { "uint32_t mask", "void *data" })
    local Holder = vm.app:define("public class Holder", { "public Event event", "public static Event shared" })
    local holder = Holder()
    local events = { Event(), vm:array(Event, 1)[1], vm:buffer(Event, 1)[1], holder.event, Holder.static.shared }
    local references = {}
    for index, event in ipairs(events) do
      local buffer = vm:buffer("int", 1)
      event.data, references[index] = buffer, vm:weak(buffer)
    end
    vm:collect()
    for index, event in ipairs(events) do
      assert.equal(event.data, albedo.pointer(references[index]:get()), index)
    end
  end)
end)

describe("an owned pointer", function()
  local vm, destroyed
  before_each(function()
    vm, destroyed = support.create_runtime(), {}
  end)

  local function create_owned(address)
    return vm:create_owned_pointer(albedo.pointer(address), function(pointer)
      assert.equal(albedo.pointer(address), pointer)
      destroyed[#destroyed + 1] = address
    end)
  end

  it("fits pointer until it is closed, which runs its destructor once", function()
    local get_address, owned = vm:import(native.load_fixture(), "long same_word(void *)"), create_owned(8)
    do
      local scoped <close> = owned
      assert.equal(8, get_address(scoped))
    end
    owned:close()
    assert.same({ 8 }, destroyed)
    assert_raises("IllegalArgumentException", "got a closed pointer", get_address, owned)
    assert_raises("IllegalStateException", "closed", owned.release, owned)
  end)

  it("is destroyed when it is collected, unless it was released", function()
    create_owned(8)
    assert.equal(albedo.pointer(16), create_owned(16):release())
    vm:collect()
    assert.same({ 8 }, destroyed)
  end)

  it("is kept alive by a view or a pointer field", function()
    local Vec, slots = native.define_vec(vm), vm:array("pointer", 2)
    local views = { vm:view_array("int", create_owned(1024), 4), Vec:at(create_owned(2048), 1) }
    slots[1], slots[2] = create_owned(3072), Vec:at(create_owned(4096))
    vm:collect()
    assert.same({ 4, {} }, { #views[1], destroyed })
    views[1], views[2], slots[1], slots[2] = nil, nil, nil, nil
    vm:collect()
    vm:collect()
    assert.equal(4, #destroyed)
  end)

  it("is kept alive by a view of an address that had another owner", function()
    local first = create_owned(1024)
    local stale = vm:view_array("int", first, 4)
    first:release()
    local view = vm:view_array("int", create_owned(1024), 4)
    vm:collect()
    assert.same({}, destroyed)
    assert.equal(stale, view)
  end)

  it("closes its views and their parts after its destructor", function()
    local Vec, memory = native.define_vec(vm), vm:buffer("double", { 1, 2, 3, 4 })
    local vectors, last_value
    local owned = vm:create_owned_pointer(albedo.pointer(memory), function() last_value = vectors[2].y end)
    vectors = vm:view_array(Vec, owned, 2)
    local second = vectors[2]
    owned:close()
    assert.equal(4, last_value)
    assert_raises("IllegalStateException", "closed", function() return vectors[1] end)
    assert_raises("IllegalStateException", "closed", function() second.x = 0 end)
    assert_raises("IllegalArgumentException", "expected pointer", vm:import(libc, "long labs(void *)"), second)
    for index = 1, 100 do -- resizes the table of views
      Vec:at(albedo.pointer(16 * index))
    end
    assert.equal(3, vm:view_array(Vec, albedo.pointer(memory), 2)[2].x)
  end)

  it("is closed for the rest of a compiled body that closes it", function()
    vm = support.create_runtime { compile_threshold = 2, inflation_threshold = 0 }
    local Vec, memory = native.define_vec(vm), vm:buffer("double", { 1, 2 })
    local get_address = vm:import(libc, "long labs(void *)")
    local function keep_open() end
    local function close(owned) owned:close() end
    local readers = {
      function(owned, _, action) return get_address(owned), action(owned), get_address(owned) end,
      function(owned, vector, action) return vector.x, action(owned), vector.x end,
      function(owned, _, action, numbers) return numbers[1], action(owned), numbers[1] end,
    }
    for _, read in ipairs(readers) do
      local owned = vm:create_owned_pointer(albedo.pointer(memory), keep_open)
      local vector, numbers, round = Vec:at(owned), vm:view_array("double", owned, 2), 0
      local function act(pointer) return pcall(round == 50 and close or keep_open, pointer) end
      local Reader = vm:loader():define("public class Reader", {
        ["public static void run()"] = function() read(owned, vector, act, numbers) end,
      })
      for _ = 1, 49 do
        round = round + 1
        Reader.static.run()
      end
      round = 50
      assert.error_matches(Reader.static.run, "closed")
    end
  end)

  it("is destroyed, newest first, while its runtime still works, even if another destructor fails", function()
    local abs = vm:import(libc, "int abs(int)")
    local held = { create_owned(8), vm:create_owned_pointer(albedo.pointer(1), function() error("failed", 0) end) }
    held[3] = vm:create_owned_pointer(albedo.pointer(1), function() destroyed[#destroyed + 1] = abs(-3) end)
    assert.same({ false, "failed" }, { pcall(vm.close, vm) })
    held[1]:close()
    assert.same({ 3, 8 }, destroyed)
  end)

  it("takes a symbol as its destructor, which leaves errno alone", function()
    local fopen = vm:import(libc, "FILE *fopen(const char *path, const char *mode);")
    local file = vm:create_owned_pointer(fopen("/dev/null", "r"), libc.fclose)
    local descriptor = vm:import(libc, "int fileno(FILE *);")(file)
    assert.is_nil(fopen("/no/such/file", "r"))
    file:close()
    assert.equal(2, albedo.errno())
    assert.equal(-1, vm:import(libc, "int close(int);")(descriptor))
  end)

  it("needs a pointer without an owner, and a destructor", function()
    local create = vm.create_owned_pointer
    assert_raises("NullPointerException", "nil", create, vm, nil, print)
    assert_raises("IllegalArgumentException", "expected pointer, got number 8", create, vm, 8, print)
    assert_raises("IllegalArgumentException", "has an owner", create, vm, create_owned(8), print)
    assert_raises("IllegalArgumentException", "a function", create, vm, albedo.pointer(8), nil)
  end)
end)

describe("vm:create_callback", function()
  support.describe_each_tier(describe, function(options)
    local vm
    before_each(function() vm = support.create_runtime(options) end)

    it("takes a prototype, a function pointer type or a typedef", function()
      vm:declare_c "typedef int (*step_t)(int count);"
      for _, declaration in ipairs { "int step(int)", "int (int)", "int (*)(int32_t n)", "int (*f)(int);", "step_t" } do
        local callback <close> = vm:create_callback(declaration, function(count) return count + 1 end)
        vm:collect()
        assert.equal(3, vm:import(albedo.pointer(callback), declaration)(2))
      end
    end)

    it("converts typed pointers, and NULL to nil", function()
      local Vec, seen = native.define_vec(vm), nil
      local callback = vm:create_callback(
        "void (const char *, Vec *, int *, ref int)",
        function(text, vec, cells, count)
          seen = { text, vec and vec.y, cells, count }
          return count and count + 1
        end
      )
      local call, cells = vm:import(callback, "void (const char *, Vec *, int *, ref int)"), vm:buffer("int", 1)
      assert.equal(5, call("text", Vec(1, 2), cells, 4))
      assert.same({ "text", 2, albedo.pointer(cells), 4 }, seen)
      assert.is_nil(call(nil, nil, nil, nil))
      assert.same({}, seen)
      callback:close()
      assert_raises("IllegalStateException", "closed", call, nil, nil, nil, nil)
    end)

    it("takes a spy, and leaves no class once closed", function()
      local body = spy.new(function() end)
      do
        local callback <close> = vm:create_callback("void (double)", body)
        vm:import(callback, "void (double)")(1.5)
        assert.equal(1.5, body.calls[1].vals[1])
      end
      local classes = vm:collect() and vm:stats().classes
      for _ = 1, 10 do
        vm:create_callback("void (void)", function() end):close()
      end
      assert.equal(classes, vm:collect() and vm:stats().classes)
    end)

    it("refuses a bad declaration or body", function()
      assert_raises("ClassFormatError", "must declare a function", vm.create_callback, vm, "int x", print)
      assert_raises("ClassFormatError", "variadic", vm.create_callback, vm, "int (const char *, ...)", print)
      assert_raises("NoClassDefFoundError", "'gint'", vm.create_callback, vm, "int (gint)", print)
      assert_raises("IllegalArgumentException", "expected function", vm.create_callback, vm, "void (void)", 1)
    end)
  end)
end)
