-- Each case is compiled against one version of a library and run against another. check_linkage must report what the
-- JVM raises, and nothing if the case runs.
local class_files = require "spec.class_files.support"
local support = require "spec.support"

local ACCESS, CHANGE, MISSING = "IllegalAccessError", "IncompatibleClassChangeError", "NoClassDefFoundError"

-- Each case is its outcome and its statements. `old` and `new` are the members of the class `Lib` in the two versions,
-- or its whole source; `new = false` removes it. `header` and `members` belong to the class `Case` of the statements.
-- stylua: ignore
local CASES = {
  removed_method = { "NoSuchMethodError", "Lib.m();", old = "public static void m() {}", new = "" },
  changed_result = { "NoSuchMethodError", "Lib.m();", old = "public static void m() {}",
    new = "public static int m() { return 0; }" },
  inherited_constructor = { "NoSuchMethodError", "new Lib();", old = "", new = "public Lib(int i) {}" },
  method_reference = { "NoSuchMethodError", "Runnable r = Lib::m;", old = "public static void m() {}", new = "" },
  static_in_superinterface = { "NoSuchMethodError", "Lib.m();", old = "public static void m() {}",
    new = "public class Lib implements I {} interface I { static void m() {} }" },
  changed_field = { "NoSuchFieldError", "long x = Lib.x;", old = "public static int x;",
    new = "public static long x;" },
  removed_class = { MISSING, "new Lib();", old = "", new = false },
  removed_superclass = { MISSING, "", header = "extends Lib", old = "", new = false },
  removed_element = { MISSING, "Object o = new Lib[1][1];", old = "", new = false },
  removed_literal = { MISSING, "Object o = Lib.class;", old = "", new = false },
  removed_exception = { MISSING, "try { throw new Error(); } catch (Lib e) {}", new = false,
    old = "public class Lib extends Error {}" },
  removed_lambda_type = { MISSING, "java.util.function.Consumer<Lib> c = lib -> {};", old = "", new = false },
  private_method = { ACCESS, "Lib.m();", old = "public static void m() {}", new = "private static void m() {}" },
  package_field = { ACCESS, "int x = Lib.x;", old = "public static int x;", new = "static int x;" },
  protected_method = { ACCESS, "Lib.m();", old = "public static void m() {}", new = "protected static void m() {}" },
  protected_of_sibling = { ACCESS, "new Lib.Other().m();", header = "extends Lib",
    old = "public void m() {} public static class Other extends Lib {}",
    new = "protected void m() {} public static class Other extends Lib {}" },
  package_class = { ACCESS, "new Lib();", old = "", new = "class Lib { public Lib() {} }" },
  package_superclass = { ACCESS, "", header = "extends Lib", old = "", new = "class Lib { public Lib() {} }" },
  final_field = { ACCESS, "Lib.x = 1;", old = "public static int x;", new = "public static final int x = 0;" },
  internal_package = { ACCESS, "new sun.security.x509.X509CertImpl[0].toString();", old = "" },
  now_static = { CHANGE, "new Lib().m();", old = "public void m() {}", new = "public static void m() {}" },
  now_instance = { CHANGE, "int x = Lib.x;", old = "public static int x;", new = "public int x;" },
  now_interface = { CHANGE, "Lib.m();", old = "public static void m() {}",
    new = "public interface Lib { static void m() {} }" },
  now_class = { CHANGE, "Lib.m();", old = "public interface Lib { static void m() {} }",
    new = "public static void m() {}" },
  final_superclass = { CHANGE, "", header = "extends Lib", old = "", new = "public final class Lib {}" },
  final_method = { CHANGE, "", header = "extends Lib", members = "public void m() {}", old = "public void m() {}",
    new = "public final void m() {}" },
  sealed_superclass = { CHANGE, "", header = "extends Lib", old = "",
    new = "public sealed class Lib {} final class Only extends Lib {}" },
  now_abstract = { "InstantiationError", "new Lib();", old = "", new = "public abstract class Lib {}" },
  constrained_call = { "LinkageError", "Lib.m(null);", in_plugin = true, old = "public static void m(lib.Token t) {}" },
  constrained_field = { "LinkageError", "Lib.x = null;", in_plugin = true, old = "public static lib.Token x;" },
  constrained_override = { "LinkageError", "", in_plugin = true, header = "extends Lib",
    members = "public void m(lib.Token t) {}", old = "public void m(lib.Token t) {}" },

  unconstrained_call = { "links", "Lib.m(new lib.Token());", in_plugin = true,
    old = "public static void m(Object o) {}" },
  moved_to_supertypes = { "links", "new Lib().m(); new Lib().d(); Object x = Lib.x;",
    old = "public void m() {} public void d() {} public static Object x;",
    new = [[public class Lib extends Base implements I {} class Base { public void m() {} }
      interface I { Object x = null; default void d() {} }]] },
  inlined_constant = { "links", "int x = Lib.X;", old = "public static final int X = 1;", new = false },
  unused_signature = { "links", "Helper.m(null);", old = "", new = false,
    members = "static class Helper { static void m(Lib lib) {} }" },
  signature_polymorphic = { "links", [[int x = (int) java.lang.invoke.MethodHandles.constant(int.class, 1)
      .invokeExact();
    java.lang.invoke.MethodHandles.arrayElementVarHandle(int[].class).set(new int[1], 0, 1);]], old = "" },
  array_clone = { "links", "new int[0].clone(); new Lib[0][].clone();", old = "" },
  object_method_of_interface = { "links", "Runnable r = () -> {}; r.toString(); r.getClass();", old = "" },
  nestmates = { "links", "new Inner().x = 1; Inner.m();", old = "",
    members = "static class Inner { private int x; private Inner() {} private static void m() { Case.secret(); } }"
      .. " private static void secret() {}" },
  protected_access = { "links", "new Case().call(); Lib.s(); Lib.Nested.s();", header = "extends Lib",
    members = "int x; void call() { super.m(); m(); super.x = 1; }",
    old = [[protected int x; protected void m() {} protected static void s() {}
      protected static class Nested { public static void s() {} }]] },
  switches = { "links", [[int i = 0; i += 1000; switch (i) { case 1: case 2: case 3: i++; }
    switch ("a" + i) { case "x": case "y": Lib.m(); }]], old = "public static void m() {}" },
}

local function format_library(name, source)
  local is_whole = source:find "^[%a ]*class Lib" or source:find "^[%a ]*interface Lib"
  return ("package lib.%s; %s"):format(name, is_whole and source or "public class Lib { " .. source .. " }")
end

local function get_case_class(name) return ("%s.%s.Case"):format(CASES[name].in_plugin and "plugin" or "app", name) end

local function write_sources()
  local token = "package lib; public class Token {}"
  local files = { ["old/lib/Token.java"] = token, ["new/lib/Token.java"] = token, ["plugin/lib/Token.java"] = token }
  for name, case in pairs(CASES) do
    local directory = case.in_plugin and "plugin" or "app"
    files[("old/lib/%s/Lib.java"):format(name)] = format_library(name, case.old)
    if case.new ~= false then
      files[("new/lib/%s/Lib.java"):format(name)] = format_library(name, case.new or case.old)
    end
    files[("%s/%s/%s/Case.java"):format(directory, directory, name)] = ([[
      package %s.%s; import lib.%s.Lib;
      public class Case %s { %s static void run() throws Throwable { %s } }
    ]]):format(directory, name, name, case.header or "", case.members or "", case[2])
  end
  return support.create_temp_directory(files)
end

describe("check_linkage agrees with the JVM #slow", function()
  it("on each kind of error, and on code that links", function()
    local root, expected = write_sources(), {}
    for name, case in pairs(CASES) do
      expected[get_case_class(name)] = case[1]
    end
    local names, raised, reported = require("albedo.text").get_sorted_keys(expected), {}, {}
    local output = class_files.run_tool("java", "spec/jdk/Linkage.java", root, table.unpack(names))
    for name, outcome in output:gmatch "(%S+%.Case) (%a+)\n" do
      raised[name], reported[name] = outcome, "links"
    end
    assert.same(expected, raised)

    local vm = support.create_runtime { jdk = class_files.jdk }
    local application = vm:loader { classpath = { root .. "/app", root .. "/new" } }
    local plugin = vm:loader { parent = application, classpath = root .. "/plugin", order = "child-first" }
    for _, loader in ipairs { application, plugin } do
      for _, row in ipairs(loader:check_linkage()) do
        local name = row.class:gsub("%$.*", "")
        reported[name] = (reported[name] == "links" or reported[name] == row.kind) and row.kind or tostring(row.message)
      end
    end
    assert.same(raised, reported)
  end)

  it("on jars that run cleanly", function()
    local vm = support.create_runtime { jdk = class_files.jdk }
    local classpath = "/usr/share/java/xstream.jar:/usr/share/java/commons-lang3.jar:/usr/share/java/guava.jar"
    local root = support.create_temp_directory {
      ["Main.java"] = [[public class Main { public static void main(String[] arguments) {
        var stream = new com.thoughtworks.xstream.XStream();
        var words = com.google.common.base.Splitter.on(' ')
            .splitToList(org.apache.commons.lang3.StringUtils.trim(" a b "));
        System.out.println(stream.fromXML(stream.toXML(new java.util.ArrayList<>(words))));
      } }]],
    }
    class_files.run_tool("javac", "-cp", classpath, root .. "/Main.java")
    local log_option = ("-Xlog:class+init=info:file=%s/initialized"):format(root)
    assert.equal("[a, b]\n", class_files.run_tool("java", log_option, "-cp", classpath .. ":" .. root, "Main"))
    local initialized = {}
    for name in support.run_shell("cat " .. root .. "/initialized"):gmatch "Initializing '(.-)'" do
      initialized[name:gsub("/", ".")] = true
    end
    assert.is_true(initialized["com.thoughtworks.xstream.XStream"])
    local report = vm:loader({ classpath = classpath .. ":" .. root }):check_linkage()
    assert.is_true(report.class_count > 2000)
    for _, row in ipairs(report) do
      -- XStream's optional drivers need libraries that are not on the classpath.
      assert.same({ MISSING, "/usr/share/java/xstream.jar" }, { row.kind, row.code_source })
      assert.is_nil(initialized[row.class], row.class)
    end
  end)
end)
