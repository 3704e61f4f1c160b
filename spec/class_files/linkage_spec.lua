-- The report and the command. spec/jdk/linkage_spec.lua checks each kind of error against a JVM.
local class_files = require "spec.class_files.support"
local command = require "spec.command.support"
local support = require "spec.support"

local function build_jar(classes) return class_files.build_jar(class_files.build_classes(classes)) end
local function create_caller(...) return { methods = { { "public static", "main", "()V", code = { ... } } } } end

local CONFLICT = {
  ["app.jar"] = build_jar {
    ["app/Main"] = create_caller("invokestatic lib/Api added ()V", "invokestatic lib/Api kept ()V", "new lib/Same"),
  },
  ["lib-1.jar"] = build_jar { ["lib/Api"] = { methods = { { "public static", "kept", "()V" } } }, ["lib/Same"] = {} },
  ["lib-2.jar"] = build_jar {
    ["lib/Api"] = { super = "lib/Base", methods = { { "public static", "kept", "()V" } } },
    ["lib/Base"] = { methods = { { "public static", "added", "()V" } } },
    ["lib/Same"] = {},
  },
}

describe("check_linkage", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  local function check_classes(classes)
    return vm:loader({ classpath = support.create_temp_directory(class_files.build_classes(classes)) }):check_linkage()
  end

  it("names the jars of a failure, and the shadowed copy that would have linked", function()
    local root = support.create_temp_directory(CONFLICT)
    local report = vm:loader({ classpath = { root .. "/*", root .. "/typo.jar" } }):check_linkage()
    assert.same({
      {
        kind = "NoSuchMethodError",
        message = "lib.Api#added():void does not exist",
        class = "app.Main",
        method = "main",
        code_source = root .. "/app.jar",
        target_class = "lib.Api",
        target_member = "lib.Api#added():void",
        target_source = root .. "/lib-1.jar",
        working_copy = root .. "/lib-2.jar",
      },
    }, { table.unpack(report) })
    assert.equal(
      table.concat({
        "NoSuchMethodError: 1 reference in app.jar to lib-1.jar; the shadowed copy in lib-2.jar would link",
        "  lib.Api#added():void does not exist",
        "    from app.Main.main",
        "lib-1.jar shadows 2 classes of lib-2.jar (1 identical): lib.Api, lib.Same",
        "Classpath entries that do not exist: " .. root .. "/typo.jar",
        "4 classes and 3 references checked: 1 error, 2 shadowed classes.",
      }, "\n"),
      tostring(report)
    )
    assert.matches("\nNoSuchMethodError,app.Main,main,", report:csv())
  end)

  it("reports the copies that a parent shadows, or that a child-first loader does", function()
    local root = support.create_temp_directory(CONFLICT)
    local parent = vm:loader { classpath = root .. "/lib-1.jar" }
    local classpath = { root .. "/app.jar", root .. "/lib-2.jar" }
    local report = vm:loader({ parent = parent, classpath = classpath }):check_linkage()
    assert.same({ classpath[2], classpath[2] }, { report[1].working_copy, report.shadowed[1].shadowed_source })
    report = vm:loader({ parent = parent, classpath = classpath, order = "child-first" }):check_linkage()
    assert.same({ 0, root .. "/lib-1.jar" }, { #report, report.shadowed[1].shadowed_source })
  end)

  it("blames a missing superclass for the references to its subclasses", function()
    local report = check_classes {
      Main = create_caller("new Leaf", "invokestatic Leaf run ()V"),
      Leaf = { super = "Middle" },
      Middle = { super = "optional/Base" },
    }
    assert.equal(3, #report)
    for _, row in ipairs(report) do
      assert.same({ "NoClassDefFoundError", "optional.Base" }, { row.kind, row.target_class })
    end
  end)

  it("reports damaged files and cycles, and checks the other classes", function()
    local files = class_files.build_classes {
      A = { super = "B" },
      B = { super = "A" },
      C = create_caller "\xfe",
      E = create_caller "getstatic E absent I",
    }
    files["D.class"] = "\xca\xfe"
    local kinds = {}
    for index, row in ipairs(vm:loader({ classpath = support.create_temp_directory(files) }):check_linkage()) do
      kinds[index] = row.class .. " " .. row.kind
    end
    assert.same({
      "A ClassCircularityError",
      "B ClassCircularityError",
      "C VerifyError",
      "D ClassFormatError",
      "E NoSuchFieldError",
    }, kinds)
  end)

  it("checks classes that were defined from bytes against declared ones", function()
    local loader = vm:loader()
    loader:define("public class lib.Api", { "public static void run(Api)", "private static int count" })
    local caller = create_caller("invokestatic lib/Api run (Llib/Api;)V", "getstatic lib/Api count I")
    loader:define_class_file(class_files.build_class("Main", caller))
    local report = loader:check_linkage()
    assert.same({ 1, "IllegalAccessError", "lib.Api#count:int" }, { #report, report[1].kind, report[1].target_member })
  end)

  it("counts the references that only a JDK could resolve, and checks versions against one", function()
    local main = create_caller("new java/util/ArrayList", "invokevirtual java/lang/String absent ()V")
    local report = check_classes { Main = main }
    assert.same({ 0, 2 }, { #report, report.unchecked_count })
    assert.matches("Without the option jdk, 2 references", tostring(report))
    vm = support.create_runtime { jdk = class_files.jdk }
    report = check_classes { Main = main }
    assert.same({ 1, "jrt:/java.base", 0 }, { #report, report[1].target_source, report.unchecked_count })
  end)

  it("passes a finder's error through", function()
    local root = support.create_temp_directory(CONFLICT)
    local loader = vm:loader { classpath = root .. "/app.jar", find = function() error("from the finder", 0) end }
    assert.has_error(function() loader:check_linkage() end, "from the finder")
  end)

  it("prints a screenful however much fails, with conflicts before missing classes #nostress", function()
    local root = support.create_temp_directory()
    for jar_index = 1, 60 do
      local name, code = "app/Main\27" .. jar_index, {}
      for index = 1, 20 do
        table.insert(code, ("new optional/library%d/Class"):format(index))
        table.insert(code, ("getstatic %s absent%d I"):format(name, index))
      end
      support.write_file(
        ("%s/%02d.jar"):format(root, jar_index),
        build_jar { [name] = create_caller(table.unpack(code)) }
      )
    end
    local report = vm:loader({ classpath = root .. "/*" }):check_linkage()
    local text = tostring(report)
    assert.equal(2400, #report)
    assert.is_true(select(2, text:gsub("\n", "")) < 50)
    assert.matches(
      "^NoSuchFieldError: 20 references in 01.jar.*20 missing classes, in optional.library1, .*more groups",
      text
    )
    assert.is_nil(text:find "\27")
  end)
end)

describe("albedo --check-classpath #nostress", function()
  local function run_check(arguments)
    return command.run_with_arguments("--check-classpath " .. arguments, support.create_temp_directory(CONFLICT))
  end

  it("has the status 1 if a reference fails, and 0 if classes are only shadowed", function()
    local output, errors, status = run_check "app.jar:lib-1.jar:lib-2.jar"
    assert.same({ "", 1 }, { errors, status })
    assert.matches("^NoSuchMethodError", output)
    output, errors, status = run_check "'lib-2.jar:*' --verbose"
    assert.same({ "", 0 }, { errors, status })
    assert.matches("lib-2.jar shadows 2 classes of lib-1.jar", output, 1, true)
  end)

  for arguments, pattern in pairs {
    ["typo.jar"] = "no class files: typo.jar",
    ["app.jar --jdk ."] = "not the home directory of a JDK",
    ["*.jar"] = "quote a wildcard",
  } do
    it("has the status 2 for " .. arguments, function()
      local output, errors, status = run_check(arguments)
      assert.same({ "", 2 }, { output, status })
      assert.matches(pattern, errors)
    end)
  end

  it("takes the JDK from JAVA_HOME, or else from PATH", function()
    local line = "%s %s --check-classpath /usr/share/java/commons-lang3.jar"
    local path = support.quote_shell_argument(command.path)
    assert.matches("/absent is not the home", (support.run_shell(line:format("JAVA_HOME=/absent", path))))
    assert.matches("no errors", (support.run_shell(line:format("JAVA_HOME=", path))))
  end)

  it("shows its progress on a terminal, and erases it #slow", function()
    local line = support.quote_shell_argument(command.path) .. " --check-classpath /usr/share/java/commons-lang3.jar"
    local output = support.run_shell(("script -qec %s /dev/null </dev/null"):format(support.quote_shell_argument(line)))
    assert.matches("\rChecking linkage: 0 of %d+ classes.*\r\27%[K%d+ classes", output)
  end)
end)
