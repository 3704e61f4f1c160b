local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"
local assert_raises = support.assert_raises

local TYPES = [[
  struct event {
    char tag;
    union {
      struct { short x, y; unsigned mode : 3, level : 9; };
      double real;
      const char *text;
      unsigned char bytes[8];
    };
    struct __attribute__((packed)) { char flag; int count; };
    char last;
  };
  union vector { struct { float x, y; }; float items[2]; };
]]

local FUNCTIONS = [[
  int get_size(void) { return sizeof(struct event); }
  struct event create_event(void) { return (struct event){1, .x = 2, 3, 4, 300, .flag = 6, 7, .last = 8}; }
  union vector swap_items(union vector v) { return (union vector){.x = v.y, .y = v.x}; }
]]

describe("an anonymous struct or union member", function()
  local vm, c
  before_each(function()
    vm = support.create_runtime { inflation_threshold = 1, compile_threshold = 2 }
    c = vm:declare_c(TYPES)
  end)

  it("is laid out and passed as the C compiler does", function()
    local library =
      albedo.library(native.compile_library(TYPES .. FUNCTIONS, support.create_temp_directory {} .. "/a.so"))
    local functions = vm:declare_c((FUNCTIONS:gsub(" %b{}\n", ";")), library)
    assert.equal(functions.get_size(), c.event.size)
    for _ = 1, 3 do
      local e = functions.create_event()
      assert.same({ 1, 2, 3, 4, 300, 6, 7, 8 }, { e.tag, e.x, e.y, e.mode, e.level, e.flag, e.count, e.last })
      assert.same({ 2, 1 }, native.convert_to_list(functions.swap_items(c.vector(1, 2)).items))
    end
  end)

  it("gives its fields to the initializers and to pairs", function()
    local event, names = c.event(1, 2, 3, 4, 5, 6, 7, 8), {}
    assert.same({ 2, 5, 6, 8 }, { event.bytes[1], event.level, event.flag, event.last })
    for name in pairs(event) do
      names[#names + 1] = name
    end
    assert.equal("tag x y mode level real text bytes flag count last", table.concat(names, " "))
    assert.equal("userdata", type(event.text))
    assert.equal(2, c.vector({ x = 1, y = 2 }).items[2])
    assert_raises("IllegalArgumentException", "overlap", c.event, { level = 1, real = 1 })
    assert_raises("IllegalArgumentException", "overlap", c.vector, { 1, items = { 1 } })
  end)

  it("can be one string of a struct, and overlaps in a compiled body", function()
    local Word = vm.app:define("struct Word", { "int tag", "union { uint32_t bits; float number; };" })
    local Test = vm.app:define("public class Test", {
      ["public static long get_bits(ref Word, float)"] = function(word, number)
        word.bits = 0
        word.number = number
        return word.bits
      end,
    })
    for _ = 1, 10 do
      assert.equal(0x3f800000, Test.static.get_bits(Word(), 1))
    end
  end)
end)
