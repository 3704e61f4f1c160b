local Session = require "albedo.repl.session"
local Style = require "albedo.repl.style"
local albedo = require "albedo"
local completion = require "albedo.repl.complete"
local value_format = require "albedo.repl.value_format"
local support = require "spec.support"

describe("the REPL's view of values", function()
  local vm, session, Point, side_effect_count
  local style = setmetatable({ columns = 80, terminal = true }, Style)

  local function define_local(name, value)
    session.locals[name] = function() return value end
  end

  before_each(function()
    side_effect_count, session = 0, Session.new {}
    local function record_side_effect()
      side_effect_count = side_effect_count + 1
      return true
    end
    vm = support.create_runtime()
    local loader = vm:loader { name = "geo" }
    loader:define("public interface geo.Shape", { ["default int area()"] = record_side_effect })
    loader:define("public class geo.Base", { { "protected int id", 7 }, ["public void draw()"] = record_side_effect })
    Point = loader:define("public class geo.Point extends Base implements Shape", {
      "public Point next",
      { "private String label", "p" },
      "public static Missing origin",
      ["public static void reset(int[])"] = record_side_effect,
      ["public String toString()"] = record_side_effect,
    })
    define_local(
      "Lazy",
      loader:define("public class geo.Lazy", { "public static int count", static = record_side_effect })
    )
    define_local("Sealed", loader:define "public sealed interface geo.Sealed permits Absent")
    define_local("Inner", loader:define "public class geo.Absent$Inner")
    define_local("owned", vm:create_owned_pointer(albedo.pointer(1), type))
    define_local("trap", setmetatable({ own = 1 }, { __index = record_side_effect, __call = record_side_effect }))
    define_local("p", Point())
    define_local("Point", Point)
    define_local("vm", vm)
    define_local("albedo", albedo)
    vm:set { security = record_side_effect }
  end)

  local function assert_no_side_effects(fn)
    local before = vm:stats()
    fn()
    assert.same(before, vm:stats())
    assert.equal(0, side_effect_count)
  end

  it("completes names without running or loading anything", function()
    local p = session.locals.p()
    p.next = p
    assert_no_side_effects(function()
      for text, insertion in pairs {
        ["Poi"] = "nt",
        ["x = string.fo"] = "rmat",
        ["('a'):up"] = "per",
        ["'a' .. tos"] = "tring",
        ["vm.app:de"] = "fine",
        ["vm:loader():load('a.B'):get_declared_me"] = "thod",
        ["vm:scavenge().roots.dictionary.vi"] = "sited",
        ["albedo.unsafe.me"] = "thod",
        ["p.la"] = "bel",
        ["p.next.next:dr"] = "aw",
        ["p:ar"] = "ea",
        ["p:res"] = "",
        ["Point().ne"] = "xt",
        ["Point.static.or"] = "igin",
        ["Lazy.static.co"] = "unt",
        ["Point.superclass.na"] = "me",
        ['Point:get_method("res'] = 'et"',
        ["Point:get_methods()[1]:get_parameter_a"] = "nnotations",
        ["Point:get_field('next'):set_accessible(true):get_b"] = "oxed",
        ["Point:get_annotations()[1].val"] = "ues",
        ["Sealed.permitted_subclasses[1].is_rec"] = "ord",
        ["Inner.nest_host.code_"] = "source",
        ["albedo.read_gc_log('gc.log')[1].prom"] = "ot",
        ["vm:get_compilation(print).call_sites[1].inl"] = "ined",
        ["owned:rel"] = "ease",
        ['vm:on("deo'] = 'ptimize"',
        ["vm:loader { classp"] = "ath = ",
        ['vm:set { class_unloading = "y'] = 'oung"',
        ["trap.o"] = "wn",
        ["trap.missing.o"] = "",
        ["trap().o"] = "",
        ["albedo.new { heap = '1g',\n  root_s"] = "can = ",
        ["vm:set({ gc_th"] = "reads = ",
        ["vm:loader { par"] = "ent = ",
        ['vm:set { root_scan = "dic'] = 'tionary"',
        ["help vm:scav"] = "enge",
        ["help 'to"] = "ur'",
        ['vm.app:load("getm'] = "",
        ['print("a\\"", getm'] = "etatable",
        ["do\n"] = "  ",
      } do
        assert.equal(insertion, (completion.complete_input(text, session, style)), text)
      end
    end)
  end)

  it("lists the choices, or a call's parameters", function()
    assert.same({ "", "id     label  next" }, { completion.complete_input("p.", session, style) })
    assert.matches(
      "^vm:churn%(size, %[survival_rate%]%)",
      select(2, completion.complete_input("vm:churn(", session, style))
    )
  end)

  it("prints objects and classes without running or loading anything", function()
    local p = session.locals.p()
    p.next = p
    assert_no_side_effects(function()
      assert.equal('geo.Point { id = 7, next = <cycle>, label = "p" }', value_format.format_value(p, style))
      local text = value_format.format_value(Point, style)
      assert.matches("^public class geo.Point extends geo.Base implements geo.Shape  %-%- in loader geo\n", text)
      assert.matches("\n  private String label\n.*\n  public static void reset%(int%[%]%)\n", text)
    end)
  end)

  it("prints a class with the keyword that declared it", function()
    for _, header in ipairs {
      "public enum Color",
      "public @interface Column",
      "public union Word",
      "public packed struct Record",
      "public final class Leaf",
    } do
      assert.equal(header, value_format.format_value(vm.app:define(header), style):match "^(.-)  %-%-")
    end
    assert.matches("^record Pair ", value_format.format_value(vm.app:define "record Pair(int x)", style))
    assert.matches("^public sealed interface geo.Sealed ", value_format.format_value(session.locals.Sealed(), style))
    local Flags = vm.app:define("struct Flags", { "uint32_t mode : 3", "uint32_t : 5" })
    assert.matches("\n  public uint mode : 3\n  uint : 5\n", value_format.format_value(Flags, style))
  end)

  it("prints the fields of a class in java.lang that is not a box", function()
    local constant = vm.boot:load("java.lang.annotation.RetentionPolicy"):get_enum_constants()[1]
    assert.matches('name = "SOURCE"', value_format.format_value(constant, style))
    local java = support.create_runtime { jdk = "/usr/lib/jvm/default-java" }
    assert.equal("java.lang.Void {}", value_format.format_value(java.boot:load("Void"):allocate(), style))
  end)

  it("prints arrays, structs and boxes", function()
    assert.equal("int[2] { 1, 2 }", value_format.format_value(vm:array("int", { 1, 2 }), style))
    assert.equal("V { x = 0.0 }", value_format.format_value(vm.app:define("public struct V", { "double x" })(), style))
    assert.equal("java.lang.Integer 7", value_format.format_value(vm:box("int", 7), style))
  end)

  it("prints an event as a summary with units, and leaves it as it was", function()
    local event = vm:collect()
    event.id, event.seconds, event.before, event.after, event.unloaded_loaders = 7, 0.00125, 20000, 1000, 3
    event.roots.cards = { visited = 1234, seconds = 4e-8, worker = 0 }
    local json = require "dkjson"
    local before, text = json.encode(event), value_format.format_value(event, style)
    assert.matches("^full collection 7 %(System.gc%(%)%): 1.250 ms\n  heap 20,000 %-> 1,000 bytes; ", text)
    assert.matches("\n  3 loaders and 0 classes unloaded\n", text)
    assert.matches("\n  roots +visited +time +worker\n  cards +1,234 +0.04 us +0\n  dictionary ", text)
    assert.is_true(select(2, text:gsub("\n", "")) < 14)
    assert.equal(
      "{ last = full collection 7 (System.gc()): 1.250 ms }",
      value_format.format_value({ last = event }, style)
    )
    assert.equal(before, json.encode(event))
    assert.is_nil(getmetatable(event))

    event.seconds = "soon"
    assert.matches('\n  seconds = "soon",\n', value_format.format_value(event, style))
  end)

  it("prints the latest of a list of events, one on each line", function()
    local list = {}
    for index = 1, 52 do
      list[index] = vm:scavenge()
    end
    local text = value_format.format_value(list, style)
    assert.matches("^... 2 earlier collections\n *id +kind +cause +pause +bytes before +after", text)
    assert.matches(("\n *%d +young +Explicit +[%%d.]+ ms[%%d, ]+$"):format(list[52].id), text)
    assert.equal(51, select(2, text:gsub("\n", "")))
    assert.is_nil(getmetatable(list))
    assert.matches('^{.*young collection.*note = "kept"', value_format.format_value({ list[1], note = "kept" }, style))
  end)

  it("prints tables in order, and within bounds", function()
    assert.equal(
      '{ 1, nil, 3, [5.5] = true, a = { b = {} }, ["c d"] = "\\n" }',
      value_format.format_value({ 1, nil, 3, [5.5] = true, a = { b = {} }, ["c d"] = "\n" }, style)
    )
    assert.matches("%.%.%. 99900 more\n}$", value_format.format_value(vm:array("byte", 100000), style))
    local wide = {}
    for _ = 1, 10 do
      wide = { table.unpack(setmetatable({}, { __index = function() return wide end }), 1, 100) }
    end
    assert.is_true(#value_format.format_value(wide, style) < 20000)
  end)

  it("escapes control characters and invalid UTF-8 on a terminal", function()
    assert.equal("\\x1B[2J\\xFF", value_format.format_value("\27[2J\255", style))
    assert.equal("é\n", value_format.format_value("é\n", style))
  end)

  it("prints the values of a closed runtime", function()
    local p = Point()
    vm:close()
    for _, value in ipairs { vm, Point, p } do
      assert.matches("closed", value_format.format_value(value, style))
    end
  end)
end)
