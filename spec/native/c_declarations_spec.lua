local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"
local assert_raises = support.assert_raises

local libc = albedo.library()

describe("C declarations", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  local function get_field_type(declaration)
    for _, row in ipairs(vm:loader():define("struct S", { declaration }):layout()) do
      if row.kind == "field" then return row.type, row.name end
    end
  end

  it("map each spelling of a field to its type", function()
    local plain_char = get_field_type "char c;"
    assert.matches("^u?byte$", plain_char)
    for declaration, expected in pairs {
      ["uint32_t x"] = "uint",
      ["unsigned x;"] = "uint",
      ["long unsigned int x"] = "ulong",
      ["signed long long x"] = "long",
      ["short int x"] = "short",
      ["unsigned char x"] = "ubyte",
      ["signed char x"] = "byte",
      ["const volatile bool x"] = "boolean",
      ["public ssize_t x"] = "long",
      ["__uint16_t x"] = "ushort",
      ["enum color x"] = "int",
      ["struct node *x"] = "pointer",
      ["long double **const x"] = "pointer",
      ["void (*x)(int, unknown_t)"] = "pointer",
      ["int (*x[3])(void)"] = "pointer[3]",
      ["const char *x[2]"] = "pointer[2]",
      ["float x[4][0x4]"] = "float[16]",
      ["long x[64 / (8 * (int) sizeof (uint16_t)) + sizeof(void *)]"] = "long[12]",
      ["uint8_t[010] x"] = "ubyte[8]",
      ["char x[(1 << 4) + 2 * 3 - 10 % 4];"] = plain_char .. "[20]",
      ["\tunsigned  x : 3 ; /* flags */\r\n"] = "uint : 3",
      ["int x __attribute__((deprecated));"] = "int",
    } do
      assert.same({ expected, "x" }, { get_field_type(declaration) }, declaration)
    end
  end)

  it("may name a member or a parameter with a Java keyword", function()
    for name in ("class default final native this interface boolean ref pointer throws"):gmatch "%S+" do
      local value = vm:loader():define("struct S", { ("int %s;"):format(name) })()
      value[name] = 7
      assert.equal(7, value[name])
      assert.equal(3, vm:import(libc, ("int abs(int %s);"):format(name))(-3))
    end
  end)

  it("may declare several members, or a nested type, in one string", function()
    local Shape = vm.app:define("struct Shape", {
      "double x, y; /* origin, in points */",
      "unsigned char *name, flags : 3, tag[2]; short size;",
      "union { int sides; float radius; } kind;",
      { "int last", 7 },
      ["public int add(int, int)"] = function(_, a, b) return a + b end,
    })
    local shape = Shape(1, 2, nil, 5, "ab", 6, { 4 })
    assert.same({ 2, 5, "ab", 6, 4 }, { shape.y, shape.flags, shape.tag:string(), shape.size, shape.kind.sides })
    assert.same({ 40, 7, 3 }, { Shape.size, shape.last, shape:add(1, 2) })
  end)

  it("give the address of a flexible array member", function()
    local Message = vm.app:define("struct Message", { "uint16_t length;", "uint32_t words[];" })
    local memory = vm:buffer("uint", { 2, 10, 20 })
    local message = Message:at(memory)
    assert.equal(4, Message.size)
    assert.equal(20, vm:view_array("uint", message.words, message.length)[2])
    assert.equal(albedo.pointer(memory, 4), message.words)
    assert.is_nil(vm:array(Message, 1)[1].words)
    assert_raises("IllegalArgumentException", "flexible", function() message.words = nil end)
    assert_raises("UnsupportedOperationException", "flexible", vm.import, vm, libc, "int abs(Message);")
  end)

  it("pass a va_list on as a pointer", function()
    local source = "#include <stdarg.h>\nvoid log_with(void (*f)(const char *, va_list), const char *format, ...) {"
      .. " va_list rest; va_start(rest, format); f(format, rest); va_end(rest); }"
    local library = albedo.library(native.compile_library(source, support.create_temp_directory() .. "/log.so"))
    local format_list = vm:import(libc, "int vsnprintf(char *str, size_t size, const char *format, va_list ap);")
    local text = vm:array("byte", 16)
    local log <close> = vm:create_callback(
      "void (const char *, va_list)",
      function(format, rest) format_list(text, #text, format, rest) end
    )
    vm:import(library, "void log_with(void (*)(const char *, va_list), const char *, ... int, double);")(
      log,
      "%d %g",
      1,
      2.5
    )
    assert.equal("1 2.5\0", text:string(6))
  end)

  it("refuse what has no layout here, with the cause", function()
    for declaration, pattern in pairs {
      ["long double x"] = "long double is not supported",
      ["unsigned float x"] = "do not combine",
      ["struct item x[];"] = "flexible array member holds primitives",
      ["char x[sizeof(struct item)];"] = "size of item",
      ["int x[COUNT]"] = "unknown constant 'COUNT'.*#define COUNT",
      ["int x[1 / 0]"] = "divides by zero",
      ["uint8_t x[65536][65536]"] = "from 1 to",
      ["int x __attribute__((aligned(16)))"] = "'aligned' changes the layout",
      ["_Alignas(16) int x"] = "changes the layout",
      ["uint8_t x : 9"] = "width 9 exceeds",
      ["bool x : 2"] = "width 2 exceeds",
      ["int x : 0"] = "width of a bit field",
      ["float x : 3"] = "one integer or boolean",
      ["static int x : 3"] = "not static",
      ["guint x : 3"] = "'guint' is a typedef",
      ["int " .. ("(*"):rep(40) .. "x" .. (")"):rep(40)] = "nest at most",
    } do
      assert_raises("ClassFormatError", pattern, get_field_type, declaration)
    end
  end)

  it("name an unknown typedef or macro, and say how to declare it", function()
    for declaration, name in pairs {
      ["uLong labs(long x);"] = "uLong",
      ["int abs(gint x);"] = "gint",
      ["ZEXTERN int abs(int x);"] = "ZEXTERN",
      ["int ZEXPORT abs(int x);"] = "ZEXPORT",
      ["cairo_public cairo_t *abs(int x);"] = "cairo_public",
      ["int abs(int x) NOTHROW;"] = "NOTHROW",
      ["int abs OF((int x));"] = "OF",
      ["int abs(const char FAR *x);"] = "FAR",
      ["YAML_DECLARE(int) abs(int x);"] = "YAML_DECLARE",
    } do
      local is_imported, failure = pcall(vm.import, vm, libc, declaration)
      assert.is_false(is_imported)
      assert.matches(('vm:declare_c "#define %s"'):format(name), failure.message, nil, true)
    end
    assert_raises("NoClassDefFoundError", "guint.*vm:declare_c", get_field_type, "guint x;")
  end)

  it("take glibc's prototypes and any declarator", function()
    local declaration = "extern size_t strlen (const char *__restrict __s) __THROW __attribute_pure__ __nonnull ((1));"
    assert.equal(3, vm:import(libc, declaration) "abc")
    assert.equal(3, vm:import(libc, "[[nodiscard]] int (abs) (int);")(-3))
    local signal = vm:import(libc, "void (*signal(int sig, void (*handler)(int)))(int);")
    assert.equal(albedo.pointer(-1), signal(-1, nil))
    assert_raises("ClassFormatError", "must declare a function", vm.import, vm, libc, "int (*)(int)")
  end)

  it("keep Java's char unless the declaration is C", function()
    local fixture = native.load_fixture()
    assert.equal(0x4142, vm:import(fixture, "char same_word(ulong)")(0x4142))
    assert.equal(0x42, vm:import(fixture, "char same_word(ulong);")(0x4142))
    assert.equal(0x42, vm:import(fixture, "char same_word(uint64_t)")(0x4142))
  end)

  it("apply to the names of types", function()
    vm:declare_c "typedef unsigned short Word; typedef struct point_s { int x; } point_t;"
    for name, expected in pairs { uint32_t = "uint", ["void *"] = "pointer", Word = "ushort", point_t = "point_s" } do
      assert.equal(expected .. "[]", albedo.class_of(vm:array(name, 1)).name)
    end
    assert.equal(255, albedo.peek(vm:buffer("byte", { -1 }), "unsigned char"))
  end)

  describe("in vm:declare_c", function()
    it("give typedefs and macros to later declarations", function()
      vm:declare_c [[
        #define ZEXPORT
        #define OF(arguments) arguments
        #define DECLARE(type, ...) extern type __VA_ARGS__
        #define abs abs
        typedef unsigned long uLong, *uLongp;
        typedef char *text;
      ]]
      assert.equal(3, vm:import(libc, "DECLARE(uLong, ZEXPORT abs) OF((int x));")(-3))
      assert.equal("pointer", (get_field_type "uLongp x"))
      local strlen = vm:import(libc, "size_t strlen(const text s);")
      assert_raises(
        "IllegalArgumentException",
        "only a pointer to const takes a string",
        strlen,
        "the pointer is const"
      )
    end)

    it("evaluate constants as C does", function()
      local names = vm:declare_c [[
        enum mode { FIRST, SECOND, TENTH = 10, NEXT, BOTH = SECOND | (1 << 4), };
        #define ALL (~0U)
        #define HIGH (1U << 31)
        #define NEGATIVE (-7 / 2)
        #define WIDE (1UL << 40 | 0b11)
        #define RATIO 0.5f
        #define TEXT "a;b // c"
        struct options { enum mode mode : 5; };
      ]]
      assert.equal(31, names.options(31).mode)
      names.options = nil
      local expected = { FIRST = 0, SECOND = 1, TENTH = 10, NEXT = 11, BOTH = 17, ALL = 0xffffffff, HIGH = 1 << 31 }
      expected.NEGATIVE, expected.WIDE, expected.RATIO = -3, (1 << 40) + 3, 0.5
      assert.same(expected, names)
    end)

    it("define nested types, and bind functions and variables", function()
      local text = '\u{feff}#include <stdlib.h>\r\nextern "C" {\r\ntypedef struct node node_t; // forward\r\n'
        .. "struct node { node_t *next, *previous; union { struct { short a, b[2]; } pair; double d; } data; };\r\n"
        .. "typedef struct __attribute__((packed)) { char tag; int value; } record_t;\r\n"
        .. "#define SIZE \\\r\n  4\r\nextern int optind; int abs(int), toupper(int c);\r\n}\r\n"
      local c = vm:declare_c(text, libc)
      assert.same({ 24, 5, 4, 65 }, { c.node_t.size, c.record_t.size, c.SIZE, c.toupper(97) })
      assert.equal(3, c.node({ data = { pair = { b = { 2, 3 } } } }).data.pair.b[2])
      assert.equal(albedo.get_symbol_address(libc, "optind"), c.optind)
      assert.equal(c.node, vm:declare_c(text, libc).node)
      assert_raises("LinkageError", "node", vm.declare_c, vm, "struct node { int other; };")
    end)

    it("take the size of a struct, character constants and variable-length array parameters", function()
      local c = vm:declare_c(
        [[
        struct header { int words[4]; }; typedef struct { short port; } port_t;
        #define REST (sizeof (struct header) - sizeof(port_t))
        struct address { port_t port; unsigned char zero[REST]; };
        enum { LETTER = 'a', SEPARATOR = ';', NEWLINE = '\n', QUOTE = '\'', SIZE = sizeof(struct address) };
        int abs(int count, double matrix[count][count + 1], const int other[*]) __fortified_attr_access (1, 2);
      ]],
        libc
      )
      assert.same({ 97, 59, 10, 39, 16 }, { c.LETTER, c.SEPARATOR, c.NEWLINE, c.QUOTE, c.SIZE })
      assert.equal(17, vm.app:define("struct Padded", { "char bytes[sizeof(struct header) + 1];" }).size)
      assert.equal(2, c.abs(-2, vm:array("double", 6), nil))
      assert_raises("ClassFormatError", "unknown constant 'N'", vm.import, vm, libc, "int abs(int n, int a[N]);")
    end)

    it("refuse what they cannot declare", function()
      for text, pattern in pairs {
        ["#if 1\nint x;\n#endif"] = "'#if 1' is not supported",
        ["union { int x; };"] = "anonymous union needs a tag",
        ["struct b { int x; union { float x; }; };"] = "b#x:int is declared twice",
        ["struct a { int x; "] = "brackets",
        ["/* open"] = "comment is not closed",
        ["static inline int f(void) { return 1; }"] = "function bodies",
        ["struct a { int x; } __attribute__((aligned(64)));"] = "aligned",
        ["enum { A B };"] = "bad enumerator 'A B'",
        ["typedef int;"] = "expected a typedef",
      } do
        assert_raises("ClassFormatError", pattern, vm.declare_c, vm, text)
      end
      assert_raises("IllegalArgumentException", "needs a library", vm.declare_c, vm, "int abs(int);")
      assert_raises("IllegalArgumentException", "argument 2.*expected library", vm.declare_c, vm, "", "c")
      assert_raises("UnsatisfiedLinkError", "absent", vm.declare_c, vm, "int absent(int);", libc)
    end)

    it("bound the expansion of macros", function()
      local lines = { "#define M0" }
      for level = 1, 25 do
        lines[level + 1] = ("#define M%d M%d M%d"):format(level, level - 1, level - 1)
      end
      vm:declare_c(table.concat(lines, "\n"))
      assert_raises("ClassFormatError", "expand to more than", vm.import, vm, libc, "M25 int abs(int);")
    end)
  end)
end)

local TIERS = {
  ["the generic tier"] = { inflation_threshold = false, compile_threshold = false },
  ["stubs"] = { inflation_threshold = 0, compile_threshold = false },
  ["compiled code"] = { inflation_threshold = 0, compile_threshold = 0 },
}

for tier, options in pairs(TIERS) do
  describe("in " .. tier, function()
    local vm, c
    before_each(function()
      vm = support.create_runtime(options)
      c = vm:declare_c(
        [[
          struct timespec { time_t tv_sec; long tv_nsec; };
          struct other { int x; };
          void *memset(void *s, int c, size_t n);
          int memcmp(const void *a, const uint8_t *b, size_t n);
          size_t strlen(const char *s);
          long strtol(const char *text, char **end, int base);
          int getsubopt(char **options, char *const *tokens, char **value);
          int pipe(int fds[2]);
          double erand48(unsigned short seed[3]);
          int clock_getres(clockid_t clock, struct timespec *resolution);
          struct timespec *memcpy(struct timespec *target, const struct timespec *source, size_t n);
          int fileno(FILE *stream);
        ]],
        libc
      )
    end)

    -- Runs `fn` several times, so that it is also compiled with the profile of an earlier call.
    local function run(fn, ...)
      local compiled = vm:compile_function(fn)
      pcall(compiled, ...)
      pcall(compiled, ...)
      return compiled(...)
    end

    local function call(fn, a, b, d)
      if d then
        return run(function() return (fn(a, b, d)) end)
      end
      return run(b == nil and function() return (fn(a)) end or function() return (fn(a, b)) end)
    end

    it("a pointer parameter takes memory of its type, which may move", function()
      local numbers, time = vm:array("int", 2), c.timespec()
      call(c.memset, numbers, 1, 4)
      assert.same({ 0x01010101, 0 }, native.convert_to_list(numbers))
      assert.equal(0, call(c.clock_getres, 0, time))
      local times = vm:array(c.timespec, 2)
      assert.equal(times[2], call(c.memcpy, times[2], time, 16))
      assert.is_true(times[2].tv_nsec > 0)
      assert.equal(0, call(c.clock_getres, 0, times))
      assert.equal(0, call(c.clock_getres, 0, vm:buffer("byte", 16)))
      assert.equal(0, call(c.clock_getres, 0, albedo.pointer(time)))
      assert.equal(0, run(function() return (c.clock_getres(0, nil)) end))
      assert.equal(2, call(c.strlen, vm:array("byte", "ab\0")))
      assert.equal("number", type(call(c.erand48, vm:array("short", 3))))
    end)

    it("a pointer to const takes a string, without a copy", function()
      assert.equal(0, call(c.memcmp, "a\0b", "a\0b", 3))
      assert.is_true(call(c.memcmp, "a\0b", "a\0c", 3) < 0)
      local text = ("x"):rep(100)
      local get_address = vm:import(native.load_fixture(), "void *same_word(const void *)")
      assert.equal(call(get_address, text), vm:import(native.load_fixture(), "pointer same_word(String)")(text))
    end)

    it("char ** takes an array of pointers or of strings", function()
      local rest, text = vm:array("pointer", 1), "12 monkeys"
      assert.equal(12, call(c.strtol, text, rest, 10))
      assert.equal(" monkeys", albedo.string(rest[1]))
      local cursor = vm:array("pointer", { vm:buffer("byte", "rw\0") })
      assert.equal(1, c.getsubopt(cursor, vm:array("String", { "ro", "rw" }), rest))
    end)

    it("a pointer parameter refuses memory of another type or size", function()
      local function assert_refused(pattern, ...) assert_raises("IllegalArgumentException", pattern, call, ...) end
      assert_refused("expected pointer to timespec, got other", c.clock_getres, 0, c.other())
      assert_refused("at least 16 bytes of timespec, got byte%[%] of 15", c.clock_getres, 0, vm:buffer("byte", 15))
      assert_refused("at least 8 bytes of int", c.pipe, vm:array("int", 1))
      assert_refused("expected pointer to int, got double%[%]", c.pipe, vm:buffer("double", 2))
      assert_refused("got number 3.*'ref'", c.pipe, 3)
      assert_refused("only a pointer to const", c.memset, "text", 0, 4)
      assert_refused("got java.lang.Object%[%]", c.memset, vm:array("Object", 1), 0, 4)
      assert_refused("NUL inside", c.strlen, "a\0b")
      assert_refused("may move", c.fileno, vm:array("byte", 512))
    end)

    it("a ref parameter takes nil for NULL", function()
      local get_resolution = vm:import(libc, "int clock_getres(int, ref timespec)")
      assert.equal(0, run(function() return (get_resolution(0, nil)) end))
      local get_address = vm:import(native.load_fixture(), "ulong same_word(ref int)")
      assert.same({ 0, nil, n = 2 }, run(function() return table.pack(get_address(nil)) end))
      assert.equal(5, select(2, get_address(5)))
      local Class = vm.app:define("public class A", {
        ["public static boolean test(ref timespec, ref int)"] = function(time, count) return time == nil, count end,
        ["public static void forget(ref int)"] = function() end,
      })
      assert.same({ true, nil, n = 2 }, run(function() return table.pack(Class.static.test(nil, nil)) end))
      assert_raises("IllegalArgumentException", "a ref result", Class.static.forget, 1)
    end)

    it("bit fields keep their neighbours, and refuse what does not fit", function()
      local Flags = vm.app:define("struct Flags", { "uint32_t a : 3", "int : 2", "int b : 4", { "bool c : 1", true } })
      local Holder = vm.app:define("public class Holder", { "public Flags flags" })
      local holder, get_b, set_b = Holder(), Holder:compile "flags.b"
      local function exchange()
        local flags = Flags(7, -8)
        flags.a = flags.a - 2
        holder.flags = flags
        set_b(holder, get_b(holder) + 15)
        return { holder.flags.a, holder.flags.b, holder.flags.c, Flags:get_field("b"):get(flags) }
      end
      assert.same({ 5, 7, true, -8 }, run(exchange))
      assert_raises("IllegalArgumentException", "0 to 7 .* width 3, got 8", run, function() holder.flags.a = 8 end)
      assert_raises("IllegalArgumentException", "%-8 to 7 .* got %-9", run, function() set_b(holder, -9) end)
      assert_raises("IllegalArgumentException", "got 4", vm.app.define, vm.app, "struct B", { { "uint x : 2", 4 } })
    end)

    it("the members of a union overlap", function()
      vm.app:define("struct Halves", { "ushort low", "ushort high" })
      local Word = vm.app:define("union Word", { "float number", "uint bits", "Halves halves", "ubyte[4] bytes" })
      local function convert()
        local word = Word()
        word.bits = 1
        word.number = 1
        local high = word.halves.high
        word.bytes[1] = 2
        return { high, word.bits, Word(word).halves.low }
      end
      assert.same({ 0x3f80, 0x3f800002, 2 }, run(convert))
      assert_raises("IllegalArgumentException", "at most 1 value", Word, 1, 2)
    end)

    it("a pointer field to const takes a string, and keeps it alive", function()
      local Option = vm.app:define("struct Option", { "const char *name", "const void *data", "char *output" })
      local option = Option()
      run(function()
        option.name, option.data = ("n"):rep(100), ("d\0"):rep(100)
      end)
      vm:collect()
      for _ = 1, 100 do
        local _ = { ("x"):rep(100), ("x"):rep(200) }
      end
      assert.equal(("n"):rep(100), run(function() return option.name end))
      assert.equal(("d\0"):rep(100), albedo.string(option.data, 200))
      assert_raises("IllegalArgumentException", "NUL inside", run, function() option.name = "a\0" end)
      assert_raises("IllegalArgumentException", "got string", run, function() option.output = "a" end)
      option.name = nil
      assert.is_nil(option.name)
    end)

    it("a struct's initial values apply in arrays and fields", function()
      local Pen = vm.app:define("struct Pen", { { "int width", 2 }, { "byte[2] tag", "ab" }, "static Pen shared" })
      local Kit = vm.app:define("struct Kit", { "Pen[2] pens", { "Pen custom", Pen(5) } })
      local Desk = vm.app:define("public class Desk", { "public Kit kit", "public static Pen[2] spares" })
      local function read_widths()
        local desk = Desk()
        return {
          vm:array(Pen, 3)[3].width,
          vm:buffer(Kit, 2)[2].pens[2].width,
          desk.kit.pens[2].tag:string(),
          desk.kit.custom.width,
          Desk.static.spares[2].width,
          Pen.static.shared.width,
        }
      end
      assert.same({ 2, 2, "ab", 5, 2, 2 }, run(read_widths))
      local desk = Desk()
      Desk:redefine { "public Pen added", "public static Pen added_static" }
      assert.same({ 2, 2, 2 }, { desk.added.width, Desk().added.width, Desk.static.added_static.width })
    end)
  end)
end
