local support = require "spec.support"
local assert_raises = support.assert_raises

describe("annotations", function()
  local vm, loader, Column

  before_each(function()
    vm = support.create_runtime()
    loader = vm:loader()
    Column = loader:define("public @interface a.Column", { "String name()", "int width() default 8" })
  end)

  local function get_type_names(annotations)
    local names = {}
    for index, annotation in ipairs(annotations) do
      names[index] = annotation.type.name
    end
    return names
  end

  local class_count = 0
  -- The value that `literal` has as an element of type `element_type`.
  local function decode(element_type, literal)
    class_count = class_count + 1
    local Type = loader:define("@interface a.T" .. class_count, { element_type .. " value()" })
    local header = ("@T%d(%s) class a.C%d"):format(class_count, literal, class_count)
    return loader:define(header):get_annotation(Type).values.value
  end

  it("are found on classes, members and parameters, with defaults filled in", function()
    local Row = loader:define('@Column(name = "rows") public class a.Row', {
      '@a.Column(name = "id") private long id',
      'public @Column(width = 2, name = "m") static void m(int a, final @Column(name = "b") int b, int c)',
      '@Column(name = "new") Row(@Column(name = "p") int p)',
      "int plain",
    })
    local id, m = Row:get_declared_field "id", Row:get_method("m", "int", "int", "int")
    assert.equal(Column, id:get_annotation(Column).type)
    assert.same({ name = "id", width = 8 }, id:get_annotations()[1].values)
    assert.same({ name = "m", width = 2 }, m:get_annotation("a.Column").values)
    assert.equal("public static", m.modifiers)
    assert.equal("rows", Row:get_declared_annotations()[1].values.name)
    local parameters = m:get_parameter_annotations()
    assert.same({ 0, 1, 0, "b" }, { #parameters[1], #parameters[2], #parameters[3], parameters[2][1].values.name })
    local constructor = Row:get_declared_constructor "int"
    assert.equal("new", constructor:get_annotation("Column").values.name)
    assert.equal("p", constructor:get_parameter_annotations()[1][1].values.name)
    assert.same({}, Row:get_declared_field("plain"):get_annotations())
    assert.is_nil(Row:get_declared_field("plain"):get_annotation(Column))
  end)

  it("have a type that is an interface", function()
    assert.same({ "interface", true, 0x2601 }, { Column.kind, Column.is_annotation, Column.flags })
    assert.equal("java.lang.annotation.Annotation", Column.interfaces[1].name)
  end)

  it("take Java's literals", function()
    for _, case in ipairs {
      { "int", "1_000", 1000 },
      { "int", "-0x10", -16 },
      { "int", "0xFFFFFFFF", -1 },
      { "int", "0b101", 5 },
      { "int", "017", 15 },
      { "int", "-2147483648", -2147483648 },
      { "long", "-9223372036854775808L", math.mininteger },
      { "long", "0xFFFFFFFFL", 0xffffffff },
      { "double", "1", 1.0 },
      { "double", "-.5e-1", -0.05 },
      { "double", "0x1p-2", 0.25 },
      { "float", "0.1f", string.unpack("f", string.pack("f", 0.1)) },
      { "boolean", "false", false },
      { "char", [['\n']], 10 },
      { "char", "'é'", 0xe9 },
      { "String", [["a\"\\\t\0\101 // , ) é\u00e9\ud83d\ude00"]], 'a"\\\t\0A // , ) éé😀' },
    } do
      local value = decode(case[1], case[2])
      assert.equal(case[3], value, case[2])
      assert.equal(math.type(case[3]), math.type(value), case[2])
    end
  end)

  it("take classes, enum constants, annotations and arrays", function()
    local Color = loader:define("public enum a.Paint$Color", { "RED", "GREEN" })
    for _, literal in ipairs { "GREEN", "Color.GREEN", "a.Paint.Color.GREEN", "a.Paint$Color.GREEN" } do
      assert.equal(Color.static.GREEN, decode("Paint$Color", literal))
    end
    assert.equal(Column, decode("Class<?>", "Column.class"))
    assert.equal("int[][]", decode("Class", "int[][].class").name)
    assert.equal("void", decode("Class", "void.class").name)
    assert.same({ "x", "y" }, decode("String[]", '{ "x", "y", }'))
    assert.same({ "x" }, decode("String[]", '"x"'))
    assert.same({}, decode("int[]", "{}"))
    assert.same({ name = "x", width = 8 }, decode("Column[]", '{ @Column(name = "x") }')[1].values)
  end)

  it("are inherited from superclasses only if their type is @Inherited", function()
    loader:define("@Inherited @interface a.Role", { "String value()" })
    loader:define "@java.lang.annotation.Inherited @interface a.Marker"
    loader:define "@Marker interface a.Marked"
    loader:define '@Role("base") @Marker @Column(name = "x") class a.Base'
    loader:define '@Role("middle") class a.Middle extends Base'
    local Leaf = loader:define "@Deprecated class a.Leaf extends Middle"
    assert.same({ "a.Role", "a.Marker", "java.lang.Deprecated" }, get_type_names(Leaf:get_annotations()))
    assert.same({ "java.lang.Deprecated" }, get_type_names(Leaf:get_declared_annotations()))
    assert.equal("middle", Leaf:get_annotation("Role").values.value)
    assert.is_nil(Leaf:get_annotation(Column))
    assert.same({}, loader:define("class a.Other implements Marked"):get_annotations())
  end)

  it("are left out while their type is absent, or if it lacks runtime retention", function()
    loader:define "@Retention(RetentionPolicy.SOURCE) @interface a.Note"
    local A = loader:define '@Override @SuppressWarnings("all") @Note @Later(3) class a.A'
    assert.same({}, A:get_annotations())
    loader:define("@interface a.Later", { "int value()" })
    assert.equal(3, A:get_annotations()[1].values.value)
  end)

  it("do not match a type of the same name from another loader", function()
    local Foreign = vm:loader():define "public @interface a.Column"
    assert.is_nil(loader:define('@Column(name = "x") class a.A'):get_annotation(Foreign))
  end)

  it("may name the class that is being defined, and its subclasses", function()
    loader:define("@interface a.Subtypes", { "Class[] value()" })
    local Base = loader:define "@Subtypes({ Base.class, Derived.class }) class a.Base"
    assert_raises("NoClassDefFoundError", "element 'value' of @a.Subtypes: Derived", Base.get_annotations, Base)
    local Derived = loader:define "class a.Derived extends Base"
    assert.same({ Base, Derived }, Base:get_annotations()[1].values.value)
  end)

  it("are rejected with the cause, and define nothing", function()
    loader:define("enum a.Color", { "RED" })
    loader:define("@interface a.Paint", { "Color value()" })
    loader:define "@Target({ ElementType.FIELD, METHOD }) @interface a.ForMembers"
    for annotation, pattern in pairs {
      ["@Column"] = "element 'name' of @a.Column: it has no value",
      ['@Column(nmae = "x")'] = "has no element 'nmae'",
      ['@Column(name = "x", name = "y")'] = "two values for 'name'",
      ["@Column(name = 1)"] = "expected java.lang.String, got a number",
      ['@Column(name = "x", width = 3000000000)'] = "expected int",
      ['@Column(name = "x", width = 1.0)'] = "expected int",
      ['@Column(name = "x", width = 1e)'] = "'1e' is not a number",
      ['@Column(name = "x", width = 09)'] = "'09' is not a number",
      ["@Column(name = 'xy')"] = "a string has double quotes",
      ["@Column(name = null)"] = "cannot be null",
      ['@Column(name = "x)'] = "not closed",
      ['@Column(name = "\\q")'] = "escape",
      ["@Paint(BLUE)"] = "a.Color has no constant BLUE",
      ["@Paint(Shade.RED)"] = "expected a.Color",
      ["@Paint(RED) @Paint(RED)"] = "is repeated",
      ["@Color"] = "not an annotation type",
      ["@ForMembers"] = "@Target",
      ["@Paint(" .. ("{"):rep(100)] = "nest at most 64",
    } do
      assert_raises("ClassFormatError", pattern, loader.define, loader, annotation .. " class a.Bad")
    end
    assert.is_nil(loader:find_loaded "a.Bad")
    assert_raises("ClassFormatError", "expected int", loader.define, loader, "@interface B", { 'int n() default "x"' })
    assert_raises("ClassFormatError", "no parameters", loader.define, loader, "@interface B", { "int n(int)" })
    assert_raises("ClassFormatError", "default value", loader.define, loader, "interface B", { "int n() default 1" })
    assert_raises("IllegalArgumentException", "not an annotation type", Column.get_annotation, Column, "String")
  end)

  it("stay as they are when a body is redefined, and come with an added method", function()
    local A = loader:define("public class a.A", { '@Column(name = "m") public void m()' })
    A:redefine { ["public void m()"] = print, ['@Column(name = "n") public void n()'] = print }
    A:redefine { ['@Column( name="m" ) public void m()'] = print }
    local changed = { ['@Column(name = "x") public void m()'] = print }
    assert_raises("UnsupportedOperationException", "annotations of a.A#m", A.redefine, A, changed)
    for _, name in ipairs { "m", "n" } do
      assert.equal(name, A:get_method(name):get_annotation(Column).values.name)
    end
  end)

  it("refuse defaults that are cyclic or expand exponentially #nostress", function()
    loader:define("@interface a.Ping", { "Pong value() default @Pong" })
    loader:define("@interface a.Pong", { "Ping value() default @Ping" })
    local Cyclic = loader:define "@Ping class a.Cyclic"
    assert_raises("ClassFormatError", "limit of 64", Cyclic.get_annotations, Cyclic)
    for level = 1, 8 do
      local next_level = "@L" .. level + 1
      local member = ("L%d[] value() default { %s }"):format(level + 1, next_level:rep(10, ", "))
      loader:define("@interface a.L" .. level, level < 8 and { member } or {})
    end
    local Wide = loader:define "@L1 class a.Wide"
    assert_raises("ClassFormatError", "limit of %d+ values", Wide.get_annotations, Wide)
  end)
end)
