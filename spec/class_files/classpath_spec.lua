local albedo = require "albedo"
local class_files = require "spec.class_files.support"
local lfs = require "lfs"
local support = require "spec.support"

local build_class, build_jar = class_files.build_class, class_files.build_jar
local MANIFEST = "META-INF/MANIFEST.MF"

-- A jar with an empty class of each of `names`.
local function build_library(names, manifest)
  local files = { [MANIFEST] = manifest }
  for name in names:gmatch "%S+" do
    files[name .. ".class"] = build_class(name)
  end
  return build_jar(files)
end

local function count_open_files()
  local count = 0
  for _ in lfs.dir "/proc/self/fd" do
    count = count + 1
  end
  return count
end

describe("a classpath", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  -- Returns a loader for the entries `...` of a new directory that has `files`, and that directory.
  local function create_loader(files, ...)
    local root, entries = support.create_temp_directory(files), {}
    for index, entry in ipairs { ... } do
      entries[index] = root .. "/" .. entry
    end
    return vm:loader { classpath = entries }, root
  end

  it("gives each class from its first entry that has it, on demand", function()
    local loader, root = create_loader({
      ["one.jar"] = build_library "a/A",
      ["classes/a/A.class"] = build_class "a/A",
      ["classes/a/B.class"] = build_class("a/B", { super = "a/C" }),
      ["two.jar"] = build_jar({ ["a/B.class"] = build_class "a/B", ["a/C.class"] = build_class "a/C" }, { method = 0 }),
    }, "absent.jar", "one.jar", "classes", "two.jar")
    assert.is_nil(loader:find_loaded "a.A")
    assert.equal(root .. "/one.jar", loader:load("a.A").code_source)
    assert.equal(root .. "/classes", loader:load("a.B").code_source)
    assert.equal(root .. "/two.jar", loader:find_loaded("a.C").code_source)
    support.assert_raises("ClassNotFoundException", "a.D", loader.load, loader, "a.D")
  end)

  it("may be a string, with wildcards, and keeps its meaning in another working directory", function()
    local root = support.create_temp_directory {
      ["lib/b.jar"] = build_library "A B",
      ["lib/a.JAR"] = build_library "A",
      ["lib/c.zip"] = build_library "C",
      ["lib/empty.jar"] = build_jar {},
      ["D.class"] = build_class "D",
    }
    local original_directory = lfs.currentdir()
    assert(lfs.chdir(root))
    local _, loader = pcall(vm.loader, vm, { classpath = "\xef\xbb\xbflib/*:\r\n" })
    assert(lfs.chdir(original_directory))
    assert.same(
      { "lib/a.JAR", "lib/b.jar", "." },
      { loader:load("A").code_source, loader:load("B").code_source, loader:load("D").code_source }
    )
    support.assert_raises("ClassNotFoundException", "C", loader.load, loader, "C")
  end)

  it("follows delegation, and precedes the finder", function()
    local parent, root =
      create_loader({ ["parent.jar"] = build_library "A", ["child.jar"] = build_library "A B" }, "parent.jar")
    local function find(loader, name) return loader:define("class " .. name, {}) end
    local child = vm:loader { parent = parent, classpath = root .. "/child.jar", find = find }
    local isolated = vm:loader { parent = parent, classpath = root .. "/child.jar", order = "child-first" }
    assert.equal(parent, child:load("A").loader)
    assert.equal(isolated, isolated:load("A").loader)
    assert.equal(root .. "/child.jar", child:load("B").code_source)
    assert.is_nil(child:load("C").code_source)
  end)

  it("follows the Class-Path of manifests, depth first", function()
    local loader, root = create_loader({
      ["app.jar"] = build_library(
        "Main",
        "\xef\xbb\xbfclass-path: gone.jar  lib/first%20o\r\n ne.jar app.jar classes/\r\n\r\nClass-Path: ignored.jar\r\n"
      ),
      ["lib/first one.jar"] = build_library("A", "Class-Path: ../app.jar nested.jar\r"),
      ["lib/nested.jar"] = build_library "B",
      ["classes/B.class"] = build_class "B",
      ["classes/C.class"] = build_class "C",
      ["last.jar"] = build_library "C",
      ["ignored.jar"] = build_library "D",
    }, "app.jar", "last.jar")
    assert.matches("/lib/first one.jar$", loader:load("A").code_source)
    assert.matches("/lib/nested.jar$", loader:load("B").code_source)
    assert.matches("/classes/$", loader:load("C").code_source)
    support.assert_raises("ClassNotFoundException", "D", loader.load, loader, "D")
    assert(lfs.link(root .. "/app.jar", root .. "/classes/link.jar", true))
    assert.truthy(vm:loader({ classpath = root .. "/classes/link.jar" }):load "A")
  end)

  it("takes the newest entry of a multi-release jar that the JDK may use", function()
    local files = {}
    for _, release in ipairs { 0, 9, 11, 25, 26 } do
      local directory = release > 0 and ("META-INF/versions/%d/"):format(release) or ""
      files[directory .. "A.class"] = build_class("A", { fields = { { "public", "release" .. release, "I" } } })
    end
    local function get_field_name(manifest)
      files[MANIFEST] = manifest
      return create_loader({ ["a.jar"] = build_jar(files) }, "a.jar"):load("A"):get_fields()[1].name
    end
    assert.equal("release0", get_field_name "Multi-Release: false\n")
    assert.equal("release25", get_field_name "Multi-Release: true\n")
    vm = support.create_runtime { jdk = class_files.jdk }
    local release = tonumber(support.run_shell("cat " .. class_files.jdk .. "/release"):match 'JAVA_VERSION="(%d+)')
    assert.equal(release < 25 and "release11" or "release25", get_field_name "Multi-Release: true\n")
  end)

  it("reads a jar that follows a shell script, and no file outside a directory", function()
    local loader = create_loader({
      ["run.jar"] = "#!/bin/sh\nexec java -jar $0\n" .. build_library "A",
      ["classes/B.class"] = build_class "B",
      ["C.class"] = build_class "C",
    }, "run.jar", "classes")
    assert.truthy(loader:load "A")
    for _, name in ipairs { "../C", "...C", "B.class\0" } do
      support.assert_raises("ClassNotFoundException", nil, loader.load, loader, name)
    end
  end)

  it("that is not strings is refused", function()
    for _, classpath in ipairs { 1, true, { 1 }, { first = "a.jar" }, { "a\0b" } } do
      support.assert_raises("IllegalArgumentException", "classpath", vm.loader, vm, { classpath = classpath })
    end
  end)

  it("with a damaged jar creates no loader", function()
    local jar, loader_count, file_count = build_library "A B", vm:stats().loaders, count_open_files()
    for _, bytes in ipairs { "", "not a jar", jar:sub(1, #jar // 2), (jar:gsub("PK\1\2", "PK\1\3")) } do
      support.assert_raises("IOException", "/bad.jar: ", create_loader, { ["bad.jar"] = bytes }, "bad.jar")
    end
    assert.same({ loader_count, file_count }, { vm:stats().loaders, count_open_files() })
  end)

  local files = { ["a/A.class"] = build_class "a/A" }
  for pattern, case in pairs {
    ["CRC%-32"] = { "IOException", (build_jar(files):gsub("lang", "lung")) },
    ["local header"] = { "IOException", (build_jar(files):gsub("PK\3\4", "PK\3\5")) },
    ["does not expand to its stated size"] = { "IOException", build_jar(files, { expanded_size = 10 }) },
    ["more than the limit of 67108864"] = { "IOException", build_jar(files, { expanded_size = 0x7fffffff }) },
    ["encrypted"] = { "IOException", build_jar(files, { flags = 1 }) },
    ["compression method 14"] = { "IOException", build_jar(files, { method = 14 }) },
    ["truncated"] = { "ClassFormatError", build_jar { ["a/A.class"] = files["a/A.class"]:sub(1, -2) } },
    ["version is 70"] = {
      "UnsupportedClassVersionError",
      build_jar { ["a/A.class"] = build_class("a/A", { version = 70 }) },
    },
    ["wrong name: b%.B"] = { "NoClassDefFoundError", build_jar { ["a/A.class"] = build_class "b/B" } },
  } do
    it("names the jar and the entry of: " .. pattern, function()
      local loader = create_loader({ ["bad.jar"] = case[2] }, "bad.jar")
      support.assert_raises(case[1], "^a/A%.class in /.*/bad%.jar: .*" .. pattern, loader.load, loader, "a.A")
      assert.is_nil(loader:find_loaded "a.A" or loader:find_loaded "b.B")
    end)
  end

  it("survives any changed byte of a jar #nostress", function()
    local jar = build_library("A", "Class-Path: b.jar\n")
    local path, outcomes = support.create_temp_directory() .. "/a.jar", {}
    for index = 1, #jar do
      support.write_file(path, jar:sub(1, index - 1) .. string.char(jar:byte(index) ~ 0xff) .. jar:sub(index + 1))
      local succeeded, result = pcall(function()
        local loader <close> = vm:loader { classpath = path }
        return loader:load "A"
      end)
      outcomes[succeeded and "loaded" or result.kind] = true
    end
    assert.same({ ClassNotFoundException = true, IOException = true, loaded = true }, outcomes)
  end)

  it("keeps reading a jar that is replaced, and reports one that is truncated", function()
    local loader, root = create_loader({
      ["a.jar"] = build_library "A",
      ["b.jar"] = build_jar { ["B.class"] = build_class "B", padding = ("x"):rep(5000) },
      new = "",
    }, "a.jar", "b.jar")
    assert(os.rename(root .. "/new", root .. "/a.jar"))
    assert.truthy(loader:load "A")
    support.write_file(root .. "/b.jar", "")
    support.assert_raises("IOException", "B.class in .*b.jar: ", loader.load, loader, "B")
  end)

  it("holds a bounded number of files open, and none once its loader is closed or unloaded #nostress", function()
    local root, file_count = support.create_temp_directory(), count_open_files()
    for index = 1, 400 do
      support.write_file(("%s/%d.jar"):format(root, index), build_library("C" .. index))
    end
    local loader = vm:loader { classpath = root .. "/*" }
    for index = 1, 400 do
      loader:load("C" .. index)
    end
    assert.is_true(count_open_files() <= file_count + 256)
    loader:close()
    assert.equal(file_count, count_open_files())
    local metadata_bytes = vm:stats().metadata_bytes
    local function load_and_drop() vm:loader({ classpath = root .. "/*" }):load "C1" end
    load_and_drop()
    vm:collect()
    assert.equal(file_count, count_open_files())
    assert.is_true(vm:stats().metadata_bytes <= metadata_bytes + 1024)
  end)

  it("loads a hierarchy up to the limit of its depth #nostress", function()
    local root = support.create_temp_directory()
    for depth = 1, 1100 do
      local bytes = build_class("C" .. depth, { super = depth > 1 and "C" .. depth - 1 or nil })
      support.write_file(("%s/C%d.class"):format(root, depth), bytes)
    end
    local loader = vm:loader { classpath = root }
    support.assert_raises("LinkageError", "limit of 1024", loader.load, loader, "C1100")
    assert.equal("C999", loader:load("C1000").superclass.name)
  end)
end)

describe("the option jdk", function()
  local vm
  before_each(function() vm = support.create_runtime { jdk = class_files.jdk } end)

  it("makes the boot loader define the JDK's classes on demand", function()
    assert.is_nil(vm.boot:find_loaded "java.sql.Driver")
    local Driver = vm:loader():load "java.sql.Driver"
    assert.same({ vm.boot, "jrt:/java.sql" }, { Driver.loader, Driver.code_source })
    assert.equal(math.maxinteger, vm.boot:load("Long").static.MAX_VALUE)
    support.assert_raises("ClassNotFoundException", nil, vm.boot.load, vm.boot, "java.lang.Absent")
  end)

  it("gives strings and boxes the JDK's supertypes, and keeps their built-in methods", function()
    local Text = vm.app:define("public class Text extends Number", {
      ["public static boolean accept(CharSequence, Comparable)"] = support.create_constant_function(true),
    })
    assert.is_true(Text.static.accept("text", 1))
    assert.matches("^Text@", Text():toString())
    assert.equal(97, vm.boot:load("String"):get_method("hashCode"):invoke "a")
    assert.equal("7", vm.boot:load("Long"):get_method("toString"):invoke(7))
  end)

  it("lists the fields of strings and boxes, and reads only those that have storage", function()
    local value = vm.boot:load("Long"):get_declared_field("value"):set_accessible(true)
    assert.equal(math.mininteger, value:get(value.class:get_field("MIN_VALUE"):get_boxed()))
    support.assert_raises("IllegalArgumentException", "unboxed", value.get, value, 7)
    local hash = vm.boot:load("String"):get_declared_field("hash"):set_accessible(true)
    support.assert_raises("UnsupportedOperationException", "UTF%-8", hash.set, hash, "text", 1)
  end)

  it("must name a JDK", function()
    local root =
      support.create_temp_directory { ["damaged/lib/modules"] = ("\0"):rep(100), ["old/lib/rt.jar"] = build_jar {} }
    support.assert_raises("IllegalArgumentException", "not the home directory of a JDK", albedo.new, { jdk = root })
    support.assert_raises("IOException", "lib/modules: ", albedo.new, { jdk = root .. "/damaged" })
    support.assert_raises("IOException", "no java.lang.Object", albedo.new, { jdk = root .. "/old" })
  end)

  it("reads an image that jlink has compressed #slow", function()
    local home = support.create_temp_directory() .. "/image"
    class_files.run_tool(
      "jlink",
      "--add-modules",
      "java.base",
      "--compress",
      "2:filter=/java.base/java/util/**",
      "--output",
      home
    )
    local ArrayList = support.create_runtime({ jdk = home }).boot:load "java.util.ArrayList"
    assert.same(
      support.get_sorted_ids(vm.boot:load(ArrayList.name):get_methods()),
      support.get_sorted_ids(ArrayList:get_methods())
    )
  end)
end)
