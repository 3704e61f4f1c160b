local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"

describe("a loaded library", function()
  local vm, directory
  before_each(function()
    vm, directory = support.create_runtime(), support.create_temp_directory()
  end)

  local COUNTER = "int count; int bump(void) { return ++count; } void *get_bump(void) { return bump; }"
    .. "int *get_count(void) { return &count; }"

  local function run_shell(command)
    local output, status = support.run_shell(("cd %s && %s"):format(support.quote_shell_argument(directory), command))
    assert(status == 0, output)
    return output
  end

  local function compile_library(name, source, flags, language)
    run_shell(
      ("printf %%s %s | ${CC:-cc} -w -shared -fPIC -x %s - -o %s -L. %s"):format(
        support.quote_shell_argument(source),
        language or "c",
        name,
        flags or ""
      )
    )
    return directory .. "/" .. name
  end

  local function call(path, name) return vm:import(albedo.library(path), ("int %s()"):format(name))() end

  local function count_copies(name)
    vm:collect()
    collectgarbage()
    local maps <close> = assert(io.open "/proc/self/maps")
    return select(2, maps:read("a"):gsub("r%-xp[^\n]*" .. name, ""))
  end

  it("keeps its variables across collections and runtimes, until it is closed and unused", function()
    local path = compile_library("libkept.so", COUNTER)
    assert.equal(1, call(path, "bump"))
    vm:close()
    vm = support.create_runtime()
    assert.equal(1, count_copies "libkept")
    local library = albedo.library(path)
    local functions = { vm:import(library, "int bump()") }
    albedo.close_library(library)
    albedo.close_library(library)
    support.assert_raises("UnsatisfiedLinkError", "closed", function() return library.bump end)
    assert.same({ 1, 2 }, { count_copies "libkept", functions[1]() })
    functions[1] = nil
    assert.equal(0, count_copies "libkept")
    assert.equal(1, call(path, "bump"))
  end)

  it("leaves its dependencies loaded", function()
    compile_library("libpinned.so", COUNTER)
    local path =
      compile_library("libuser.so", "int bump(); int use() { return bump(); }", "-lpinned -Wl,-rpath," .. directory)
    assert.equal(1, call(path, "use"))
    albedo.close_library(albedo.library(path))
    assert.same({ 0, 1 }, { count_copies "libuser", count_copies "libpinned" })
    assert.equal(2, call(path, "use"))
  end)

  it("is unloaded after its replacement, when the last view of a ref result is unreachable", function()
    vm.app:define("struct Counter", { "int count" })
    local Plugin, views = vm.app:define("public class Plugin", {}), {}
    local function reload_library(version)
      local path = compile_library("libviews.so", COUNTER)
      Plugin:redefine { ["public static ref Counter get()"] = albedo.library(path).get_count }
      views[version] = Plugin.static.get()
      views[version].count = version
    end
    for version = 1, 3 do
      reload_library(version)
    end
    views[2] = nil
    assert.same({ 2, 1 }, { count_copies "libviews", views[1].count })
    views[1] = nil
    assert.equal(1, count_copies "libviews")
  end)

  it("outlasts a main loop that got a pointer into it, whatever is reloaded meanwhile #nostress", function()
    local path = compile_library("liblooped.so", COUNTER)
    local image = run_shell "cat liblooped.so"
    local loop = native.create_callback(vm, "int f(int)", function()
      local address = vm:import(albedo.library(path), "pointer get_bump()")()
      for version = 1, 300 do
        assert(io.open(path, "wb")):write(image, version):close()
        albedo.library(path)
      end
      assert.is_true(count_copies "liblooped" < 300)
      return vm:import(address, "int bump()")()
    end)
    assert.equal(1, vm:import(native.load_fixture(), "int apply(pointer, int)")(loop, 0))
    assert.equal(1, count_copies "liblooped")
  end)

  it("gets new C++ inline variables when it is reloaded, and the old copy unloads", function()
    if select(2, support.run_shell "${CC:-cc} -x c++ -fsyntax-only /dev/null") ~= 0 then
      return pending "no C++ compiler"
    end
    local source = [[inline int version = %d; inline int &get_static() { static int value = version; return value; }
      extern "C" int get_version() { return get_static() * 10 + version; }]]
    for version = 1, 3 do
      assert.equal(
        11 * version,
        call(compile_library("libinline.so", source:format(version), "-lstdc++", "c++"), "get_version")
      )
    end
    assert.equal(1, count_copies "libinline")
  end)

  it("binds to the newest copy of a dependency, with versioned symbols too", function()
    run_shell "echo 'BASE { global: *; };' >versions.map"
    local old_copies, flags = {}, "-Wl,-soname,libbase.so.1,--version-script=versions.map"
    for version = 1, 3 do
      local source = ("int get_version() { return %d; }"):format(version)
      old_copies[version] = albedo.library(compile_library("libbase.so", source, flags))
      if version == 1 then
        compile_library("libdependent.so", "int get_version(); int use() { return get_version(); }", "-lbase")
      end
      assert.equal(version, call(directory .. "/libdependent.so", "use"))
    end
    assert.equal(#old_copies, count_copies "libbase")
  end)

  it("binds to a copy without a soname only if its run path leads to that file", function()
    local source, user = "int get_version() { return %d; }", "int get_version(); int use() { return get_version(); }"
    run_shell "mkdir other"
    for version = 1, 2 do
      albedo.library(compile_library("libplain.so", source:format(version)))
      albedo.library(compile_library("other/libplain.so", source:format(9)))
      assert.equal(version, call(compile_library("libcaller.so", user, "-lplain '-Wl,-rpath,/absent:$ORIGIN'"), "use"))
    end
    support.assert_raises("UnsatisfiedLinkError", "libplain", albedo.library, "plain")
  end)

  describe("with a short name", function()
    local function open_in_child(name)
      local code = ("print(select(2, pcall(function() return vm:import(albedo.library %q, %q)() end)))"):format(
        name,
        "int bump()"
      )
      local command = ("LD_LIBRARY_PATH=%s:$LD_LIBRARY_PATH %s -e %s"):format(
        support.quote_shell_argument(directory),
        support.quote_shell_argument(support.command_path),
        support.quote_shell_argument(code)
      )
      return (support.run_shell(command))
    end

    it("comes from LD_LIBRARY_PATH before the system's", function()
      compile_library("libsqlite3.so.0", COUNTER)
      assert.equal("1\n", open_in_child "sqlite3")
    end)

    it("falls back to a versioned name only from a linker script", function()
      compile_library("libshort.so.1", COUNTER)
      compile_library("libshort.so", "int missing(); int bump() { return missing(); }")
      assert.matches("undefined symbol: missing", open_in_child "short")
      run_shell "echo 'not a library' > libshort.so"
      assert.matches("UnsatisfiedLinkError.*libshort%.so", open_in_child "short")
      run_shell "echo 'INPUT(libshort.so.1)' > libshort.so"
      assert.equal("1\n", open_in_child "short")
    end)
  end)
end)
