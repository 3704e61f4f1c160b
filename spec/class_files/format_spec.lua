local class_files = require "spec.class_files.support"
local support = require "spec.support"

local build_class = class_files.build_class

local function encode_index(add, value)
  return function(pool) return string.pack(">I2", pool[add](pool, value)) end
end

local function create_constant(name, descriptor, add, value)
  return { "public static final", name, descriptor, attributes = { { "ConstantValue", encode_index(add, value) } } }
end

-- An annotation whose value is `depth - 1` nested arrays.
local function create_nested_annotation(depth)
  return {
    "RuntimeVisibleAnnotations",
    function(pool)
      local start = string.pack(">I2I2I2I2", 1, pool:add_text "La/Tag;", 1, pool:add_text "value")
      return start .. ("[\0\1"):rep(depth - 2) .. "[\0\0"
    end,
  }
end

local SAMPLE = build_class("a/Sample", {
  interfaces = { "java/io/Serializable" },
  fields = { create_constant("LIMIT", "I", "add_integer", 7), { "public", "grid", "[[J" } },
  methods = {
    { "public", "<init>", "()V" },
    { "static", "<clinit>", "()V" },
    { "public", "run", "(I[Ljava/lang/String;)La/Sample;", code = { "new a/Sample" } },
  },
  attributes = { create_nested_annotation(3) },
})

describe("define_class_file", function()
  local vm, loader
  before_each(function()
    vm = support.create_runtime()
    loader = vm:loader()
  end)

  local function assert_rejects(kind, pattern, bytes)
    local class_count = vm:stats().classes
    support.assert_raises(kind, pattern, loader.define_class_file, loader, bytes)
    assert.equal(class_count, vm:stats().classes)
  end

  it("defines a class whose methods have no bodies until they are redefined", function()
    local Sample = loader:define_class_file(SAMPLE)
    assert.equal(Sample, loader:load "a.Sample")
    assert.is_nil(Sample.code_source)
    assert.same(
      { "a.Sample#run(int,java.lang.String[]):a.Sample" },
      support.get_sorted_ids(Sample:get_declared_methods())
    )
    assert.equal("long[][]", Sample:get_field("grid").type.name)
    assert.equal(7, Sample.static.LIMIT)
    support.assert_raises("UnsatisfiedLinkError", "<init>", Sample)
    Sample:redefine {
      ["public Sample()"] = function() end,
      ["public a.Sample run(int, String[])"] = function(self) return self end,
    }
    local sample = Sample()
    assert.equal(sample, sample:run(1, nil))
  end)

  it("narrows a constant to its field's type, and converts modified UTF-8", function()
    local Constants = loader:define_class_file(build_class("Constants", {
      fields = {
        create_constant("BYTE", "B", "add_integer", 0x1ff),
        create_constant("TRUTH", "Z", "add_integer", 2),
        create_constant("TEXT", "Ljava/lang/String;", "add_string", "a\xc0\x80\xed\xa0\xbd\xed\xb8\x80"),
      },
    }))
    assert.same({ -1, false, "a\0\u{1f600}" }, { Constants.static.BYTE, Constants.static.TRUTH, Constants.static.TEXT })
  end)

  it("takes names literally, as an obfuscator writes them", function()
    local Int = loader:define_class_file(build_class "int")
    loader:define_class_file(build_class "a/String")
    local User = loader:define_class_file(build_class("a/user-1", {
      fields = { { "public", "if", "Lint;" }, { "private", "text", "LString;" } },
    }))
    assert.equal(User, loader:load "a.user-1")
    assert.equal(Int, User:get_field("if").type)
    support.assert_raises("NoClassDefFoundError", "^String", User.get_declared_fields, User)
  end)

  it("needs the classes of `throws` to reflect on a method, but not to call it", function()
    local function encode_exceptions(pool) return string.pack(">I2I2", 1, pool:add_class "a/Absent") end
    local method = { "public static", "run", "()I", attributes = { { "Exceptions", encode_exceptions } } }
    local Task = loader:define_class_file(build_class("Task", { methods = { method } }))
    support.assert_raises("NoClassDefFoundError", "a.Absent, which Task#run%(%):int throws", Task.get_methods, Task)
    Task:redefine { ["public static int run()"] = support.create_constant_function(1) }
    assert.equal(1, Task.static.run())
  end)

  it("prints an instance whose toString has no body", function()
    local methods = { { "public", "toString", "()Ljava/lang/String;" } }
    assert.matches(
      "^Named@%x+$",
      tostring(loader:define_class_file(build_class("Named", { methods = methods })):allocate())
    )
  end)

  it("accepts the versions of JDK 1.1 to 25", function()
    for _, version in ipairs { 45, 69 } do
      assert.truthy(vm:loader():define_class_file(build_class("A", { version = version })))
    end
    assert_rejects("UnsupportedClassVersionError", "70%.0.*69%.0", build_class("A", { version = 70 }))
    assert_rejects("UnsupportedClassVersionError", "44%.0", build_class("A", { version = 44 }))
  end)

  it("rejects every truncation, and extra bytes", function()
    for length = 0, #SAMPLE - 1 do
      assert_rejects("ClassFormatError", "truncated", SAMPLE:sub(1, length))
    end
    assert_rejects("ClassFormatError", "1 extra bytes", SAMPLE .. "\0")
    assert.truthy(loader:define_class_file(SAMPLE))
  end)

  it("defines a class or raises a linkage error, whichever byte is changed #nostress", function()
    local outcomes = {}
    for index = 1, #SAMPLE do
      for _, mask in ipairs { 0x01, 0x80 } do
        local bytes = SAMPLE:sub(1, index - 1) .. string.char(SAMPLE:byte(index) ~ mask) .. SAMPLE:sub(index + 1)
        local fresh_loader = vm:loader()
        local succeeded, result = pcall(fresh_loader.define_class_file, fresh_loader, bytes)
        outcomes[succeeded and "defined" or result.kind] = true
        if succeeded then assert.equal(1, fresh_loader:check_linkage().class_count) end
      end
    end
    outcomes.IncompatibleClassChangeError, outcomes.ClassCircularityError = nil, nil
    assert.same(
      { "ClassFormatError", "NoClassDefFoundError", "UnsupportedClassVersionError", "defined" },
      require("albedo.text").get_sorted_keys(outcomes)
    )
  end)

  for pattern, class in pairs {
    ["illegal access flags 0x0411"] = { flags = "public final abstract" },
    ["field x has the illegal access flags"] = { fields = { { "public private", "x", "I" } } },
    ["method m has the illegal access flags"] = { methods = { { "abstract static", "m", "()V" } } },
    ["not a valid field descriptor"] = { fields = { { "public", "x", "V" } } },
    ["not a valid method descriptor"] = { methods = { { "public", "m", "(" .. ("I"):rep(256) .. ")V" } } },
    ["not a valid method name"] = { methods = { { "public", "<m>", "()V" } } },
    ["not a valid class name"] = { super = "../Outside" },
    ["not valid modified UTF%-8"] = { fields = { { "public", "\xff", "I" } } },
    ["must return void"] = { methods = { { "public", "<init>", "()I" } } },
    ["has no Code attribute"] = { methods = { { "public", "m", "()V", code = false } } },
    ["is declared twice"] = { fields = { { "public", "x", "I" }, { "private", "x", "I" } } },
    ["constant of type Long"] = { fields = { create_constant("X", "J", "add_integer", 1) } },
    ["not a primitive or a String"] = { fields = { create_constant("X", "[I", "add_integer", 1) } },
    ["superclass of an interface"] = { flags = "interface abstract", super = "java/lang/Number" },
    ["nest deeper than the limit of 64"] = { attributes = { create_nested_annotation(65) } },
  } do
    it(
      "rejects a file with: " .. pattern,
      function() assert_rejects("ClassFormatError", pattern, build_class("A", class)) end
    )
  end

  it(
    "accepts annotations that nest 64 deep",
    function()
      assert.truthy(loader:define_class_file(build_class("A", { attributes = { create_nested_annotation(64) } })))
    end
  )

  it("rejects a small file whose annotations would expand without bound", function()
    local function encode_annotation(pool)
      local start = string.pack(">I2I2I2I2", 1, pool:add_text "La/Tag;", 1, pool:add_text "value")
      return start .. "[\xff\xff" .. string.pack(">c1I2", "s", pool:add_text(("x"):rep(65535))):rep(65535)
    end
    local attributes = { { "RuntimeVisibleAnnotations", encode_annotation } }
    assert_rejects("ClassFormatError", "expand to more than the limit", build_class("A", { attributes = attributes }))
  end)

  it("defers the error of an annotation value that no longer fits until it is read", function()
    loader:define("public enum a.Color", { "RED" })
    local Tag = loader:define("public @interface a.Tag", {
      "int kept()",
      "long widened()",
      "int[] listed()",
      "Color color()",
      "Class<?> type()",
      "int added()",
    })
    local function encode_annotation(pool)
      local seven = string.pack(">c1I2", "I", pool:add_integer(7))
      local elements = {
        kept = seven,
        widened = seven,
        listed = seven,
        removed = seven,
        color = string.pack(">c1I2I2", "e", pool:add_text "La/Color;", pool:add_text "BLUE"),
        type = string.pack(">c1I2", "c", pool:add_text "La/Absent;"),
      }
      local parts = {}
      for name, value in pairs(elements) do
        table.insert(parts, string.pack(">I2", pool:add_text(name)) .. value)
      end
      return string.pack(">I2I2I2", 1, pool:add_text "La/Tag;", #parts) .. table.concat(parts)
    end
    local bytes = build_class("A", { attributes = { { "RuntimeVisibleAnnotations", encode_annotation } } })
    local values = loader:define_class_file(bytes):get_annotation(Tag).values
    assert.equal(7, values.kept)
    assert.is_nil(values.removed)
    for name, expected in pairs {
      widened = { "IncompatibleClassChangeError", "expected long" },
      listed = { "IncompatibleClassChangeError", "expected int" },
      added = { "IncompatibleClassChangeError", "no value and no default" },
      color = { "NoSuchFieldError", "no constant BLUE" },
      type = { "NoClassDefFoundError", "a.Absent" },
    } do
      support.assert_raises(expected[1], expected[2], function() return values[name] end)
    end
  end)

  it("applies the rules of any definition", function()
    assert_rejects("SecurityException", "Prohibited", build_class "java/lang/Fake")
    assert_rejects("NoClassDefFoundError", "a.Absent", build_class("A", { super = "a/Absent" }))
    assert_rejects("IncompatibleClassChangeError", "final", build_class("A", { super = "java/lang/String" }))
    assert_rejects("ClassCircularityError", "A", build_class("A", { super = "A" }))
    assert_rejects("NoClassDefFoundError", "module", build_class("module-info", { flags = 0x8000, version = 53 }))
    loader:define_class_file(SAMPLE)
    assert_rejects("LinkageError", "a.Sample", SAMPLE)
    loader:close()
    assert_rejects("IllegalStateException", "closed", build_class "A")
  end)
end)
