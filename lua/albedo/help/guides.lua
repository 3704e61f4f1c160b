-- The REPL's guides. Indented blocks are code; the specs run each guide's code in a new session.

---@class albedo.Guide
---@field name string
---@field title string
---@field text string

---@type albedo.Guide[]
return {
  {
    name = "tour",
    title = "Make young collections slow, find the cause, and fix it",
    text = [[
Paste each block in turn. JDK 7 visits every entry of its class dictionary in each young collection. Select that root
scan, and define a class to load:

    vm:set { root_scan = "dictionary" }
    vm.app:define("public class tour.Mapper", {})

Each round loads that class 50,000 times, then times a young collection, as the shortest of five:

    function pauses(get_loader)
      local ms = {}
      for round = 1, 8 do
        for _ = 1, 50000 do get_loader():load "tour.Mapper" end
        collectgarbage() -- frees the userdata of the unreachable loaders
        ms[round] = math.huge
        for _ = 1, 5 do ms[round] = math.min(ms[round], vm:scavenge().seconds * 1000) end
      end
      return ms
    end

With a new loader each time, as in `new XStream()`, the pause grows:

    growing = pauses(function() return vm:loader() end)
    albedo.chart { title = "young pause", x = "round", y = "ms", series = { growing = growing } }

Each dead loader has left an entry in the dictionary, and the collector visits them all:

    vm:scavenge().roots.dictionary
    vm:dictionary()

The same diagnosis works on these events as on a JVM's GC log:

    albedo.diagnose_gc(vm:events())

One fix is to visit only the loaders that may point at young objects. That is Albedo's default:

    vm:set { root_scan = "dirty" }
    print(vm:scavenge().roots.dictionary.visited) --> 0

On a JVM, a full collection unloads the dead loaders, and sharing one loader prevents the growth:

    vm:set { root_scan = "dictionary" }
    print(vm:collect().unloaded_loaders) --> 400000
    flat = pauses(function() return vm.app end)
    albedo.chart { title = "young pause", x = "round", y = "ms", series = { growing = growing, flat = flat } }

Next, for the JVM: `help jvm_logs`, `help classpath`, `help inflation`, `help leaking`. For Lua programs:
`help compiler`, `help annotations`, `help operators`, `help reload`, `help ffi`, `help assertions`.]],
  },
  {
    name = "jvm_logs",
    title = "Diagnose a GC log, and predict its counts under other flags",
    text = [[
`albedo.read_gc_log` reads HotSpot's logs. To try it without one, have a runtime write a log in the same format:

    local jvm = albedo.new { young = "10m", gc_log = "example-gc.log" }
    jvm:churn "164m"
    local log = albedo.read_gc_log "example-gc.log"
    print(#log, log.collector) --> 20 Serial

The diagnosis tells whether young pauses grow, and why:

    albedo.diagnose_gc(log)

A replay repeats the log's allocation on a real heap. With twice the young generation, it needs half the collections:

    local options = albedo.parse_jvm_flags "-Xmx256m -Xmn20m"
    print(#albedo.replay_gc(log, options)) --> 10

In a shell, `albedo --explain-gc-log FILE` does all this. See also `help gc_logs` and `help profile`.]],
  },
  {
    name = "classpath",
    title = "Load real jars, and check that they link",
    text = [[
This needs a JDK and a jar. The paths are those of Debian's `default-jdk-headless` and `libxstream-java`:

    local java = albedo.new { jdk = "/usr/lib/jvm/default-java" }
    local loader = java:loader { classpath = "/usr/share/java/xstream.jar" }
    local XStream = loader:load "com.thoughtworks.xstream.XStream"
    print(XStream:get_method("toXML", "Object").return_type.name) --> java.lang.String

No bytecode runs. The linkage check resolves every reference in it, and here finds absent optional dependencies:

    loader:check_linkage()

In a shell, this is `albedo --check-classpath CLASSPATH`. See also `help class_files`.]],
  },
  {
    name = "inflation",
    title = "Watch a reflective call turn into machine code",
    text = [[
A method's body is a Lua function or a C function. This one is libm's:

    local libm = albedo.library "m"
    local Trig = vm:loader():define("public class Trig", { ["public static double cos(double)"] = libm.cos })
    local cos = Trig:get_method("cos", "double")

The first 15 calls go through libffi. Call 16 generates a stub, in a small loader of its own:

    for _ = 1, 15 do cos:invoke(nil, 0) end
    print(cos:accessor().tier) --> generic
    vm:explain(function() cos:invoke(nil, 0) end)
    print(cos:accessor().tier) --> generated

Measure it beside a delegate, and beside a call that boxes, as the JDK's does:

    local bound = cos:bind()
    vm:bench {
      { "invoke", function() return cos:invoke(nil, 1) end },
      { "bind", function() return bound(1) end },
      { "invoke_boxed", function() return cos:invoke_boxed(nil, 1) end },
    }

See also `help inflation_threshold` and `help reflection`.]],
  },
  {
    name = "compiler",
    title = "Watch a loop compile, inline a reflective call, and deoptimize",
    text = [[
Hot bodies are compiled to machine code. `vm:compile_function` does the same for a function outside any class:

    local Adder = vm.app:define("public class Adder", { ["public int add(int)"] = function(_, x) return x + 1 end })
    local adder, add = Adder(), Adder:get_method("add", "int")
    local count_to = vm:compile_function(function(limit)
      local count = 0
      while count < limit do count = add:invoke(adder, count) end
      return count
    end)
    print(count_to(1000000)) --> 1000000

The method is a constant, so both `invoke` and its target are inlined:

    vm:list_compilations()

Compiled code depends on the classes that it has inlined:

    vm:on("deoptimize", function(event) print(event.reason) end);
    Adder:redefine { ["public int add(int)"] = function(_, x) return x + 2 end }; --> a class was redefined

See also `help compile_threshold`, `help reflection_profile` and `help compilation`.]],
  },
  {
    name = "annotations",
    title = "Declare annotations, enums and records, and create a proxy",
    text = [[
Declarations have Java's syntax, and reflection answers as the JDK's does:

    local loader = vm:loader()
    loader:define("public enum Level", { "LOW", "HIGH" })
    local Audit = loader:define("public @interface Audit", { "Level value() default LOW" })
    local Item = loader:define "public record Item(String name, int price)"
    local Shop = loader:define("public interface Shop", { "@Audit(HIGH) int buy(Item)" })

A proxy passes each call to one function:

    local shop = loader:create_proxy({ Shop }, function(_, method, item)
      print(method.name, method:get_annotation(Audit).values.value:name())
      return item:price()
    end)
    shop:buy(Item("tea", 3)); --> buy HIGH

See also `help metadata`.]],
  },
  {
    name = "operators",
    title = "Use Lua's operators and pairs on objects and structs",
    text = [[
A method with the name of a metamethod, such as `__add`, `__len` or `__close`, is that operator. A struct that declares
no constructor takes its fields in order or by name:

    local Vec = vm:loader():define("struct Vec", { "double x", "double y" })
    Vec:redefine { ["Vec __add(Vec)"] = function(a, b) return Vec(a.x + b.x, a.y + b.y) end }
    Vec(1, 2) + Vec { x = 3 } --> Vec { x = 4.0, y = 2.0 }

`pairs` gives the fields that its caller may read:

    for name, value in pairs(Vec(1, 2)) do print(name, value) end --> x 1.0

See also `help Object` and `help vm:create_weak_map`.]],
  },
  {
    name = "reload",
    title = "Change a class that has live instances",
    text = [[
`redefine` replaces bodies, and adds methods and fields:

    local Account = vm:loader():define("public class Account", { { "public long cents", 250 } })
    local account = Account()
    Account:redefine { { "public String currency", "EUR" } }
    account --> Account { cents = 250, currency = "EUR" }

See also `help Class:redefine` and `help method:get_body`.]],
  },
  {
    name = "ffi",
    title = "Call C with declarations from its headers",
    text = [[
Paste prototypes, typedefs, structs and unions:

    local libc = albedo.library()
    local c = vm:declare_c([=[
      typedef struct { int quot, rem; } div_t;
      div_t div(int numerator, int denominator);
      void *calloc(size_t count, size_t size);
      void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *));
    ]=], libc)
    c.div(17, 5) --> div_t { quot = 3, rem = 2 }

An owned pointer has a destructor, and a view gives its memory a type and bounds:

    local memory <close> = vm:create_owned_pointer(c.calloc(3, 4), libc.free)
    local numbers = vm:view_array("int", memory, 3)
    numbers[1], numbers[2], numbers[3] = 30, 10, 20

A callback is a C function pointer to a Lua function:

    local compare <close> = vm:create_callback("int (*)(const void *, const void *)", function(a, b)
      return albedo.peek(a, "int") - albedo.peek(b, "int")
    end)
    c.qsort(memory, 3, 4, compare)
    numbers --> int[3] { 10, 20, 30 }

See also `help native`.]],
  },
  {
    name = "assertions",
    title = "Test with busted: error kinds, unloading, allocation and compilation",
    text = [[
`albedo.assertions` extends luassert, the assertion library of busted. In a spec, `assert` is luassert already:

    require "albedo.assertions";
    local assert = require "luassert"
    assert.raises_kind("ClassNotFoundException", function() vm.app:load "Absent" end);
    assert.unloads(function() return vm:loader() end);
    assert.allocates_at_most("1k", function() return vm:array("int", 8) end);

`assert.is_compiled` takes a method or a function. `assert.are.same` compares objects by their fields, and `spy.on` and
`stub` work on objects and classes. A failure shows the evidence, such as the retention path.]],
  },
  {
    name = "leaking",
    title = "Find what keeps a loader alive",
    text = [[
A plugin registers one object with its host, and is closed:

    listeners = {}
    plugin = vm:loader { name = "plugin" }
    listeners.on_save = plugin:define("public class Listener", {})()
    plugin:close()
    plugin = nil

The object references its class, and the class its loader. `vm:leaks()` gives the retention path, through both heaps:

    print(vm:collect().unloaded_loaders) --> 0
    vm:leaks()

Without that reference, the loader unloads:

    listeners.on_save = nil
    print(vm:collect().unloaded_loaders) --> 1

`vm:why(x)` does the same for any object, class or loader. `vars` lists this session's variables.]],
  },
  {
    name = "repl",
    title = "Keys, commands and variables",
    text = [[
An expression prints its values, unless a semicolon ends it. An incomplete entry continues on the next line.

A `local` lasts for the session, as it would in a file, and a `<close>` one is closed when the session ends:

    local answer = 6 * 7
    answer --> 42

`vars` lists the variables. The REPL keeps nothing else: there is no variable for the last value, as it would keep
loaders alive. `exit` or Ctrl-D quits. If a variable has a command's name, write `/vars`, `/help` or `/exit`.

Tab completes globals, members, options and help topics, and after an opening parenthesis it shows the parameters.
Up, Down and Ctrl-R recall entries, from earlier sessions too.

Ctrl-C discards the entry being typed, or stops the code that is running. If that catches the error, press it again.]],
  },
}
