local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"
local assert_raises = support.assert_raises

describe("a library", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  it("is found by short name or soname, or is the process", function()
    for _, library in ipairs { albedo.library "m", albedo.library "libm.so.6", albedo.library() } do
      assert.equal(1, vm:import(library, "double cos(double)")(0))
    end
  end)

  it("that is missing or broken is an UnsatisfiedLinkError with the reason", function()
    local directory = support.create_temp_directory { ["text.so"] = "not a library" }
    assert_raises("UnsatisfiedLinkError", "no_such_thing.*No such file", albedo.library, "no_such_thing")
    assert_raises("UnsatisfiedLinkError", "absent%.so.*No such file", albedo.library, directory .. "/absent.so")
    assert_raises("UnsatisfiedLinkError", "text%.so.*ELF", albedo.library, directory .. "/text.so")
    assert.has_error(function() albedo.library "m\0ore" end)
  end)

  it("refuses a missing symbol, and a variable", function()
    local lib = native.load_fixture()
    assert_raises("UnsatisfiedLinkError", "undefined symbol: absent", function() return lib.absent end)
    assert_raises("UnsatisfiedLinkError", "undefined symbol: absent", vm.import, vm, lib, "void absent()")
    assert_raises("UnsatisfiedLinkError", "variable", function() return lib.variable end)
    assert.has_error(function() return lib["add\0more"] end)
  end)

  describe("that is rebuilt", function()
    local path
    before_each(function() path = support.create_temp_directory() .. "/librebuilt.so" end)

    local function build(version, to)
      local source = "int count; int bump(void) { return ++count; } int version(void) { return %d; }"
        .. "int after(void (*callback)(void)) { callback(); return version(); }"
        .. "void *address_of_after(void) { return after; }"
        .. "int *counter(void (*callback)(void)) { bump(); if (callback) callback(); return &count; }"
      return native.compile_library(source:format(version), to or path)
    end

    local function is_mapped()
      local maps <close> = assert(io.open "/proc/self/maps")
      return maps:read("a"):find("librebuilt.so", 1, true) ~= nil
    end

    local function assert_unloads()
      assert(os.remove(path))
      vm:collect()
      collectgarbage()
      assert.is_false(is_mapped())
    end

    it("gives the new code, and leaves the old to those who use it", function()
      local old = vm:import(albedo.library(build(1)), "int version()")
      assert.equal(1, vm:import(albedo.library(path), "int bump()")())
      assert.equal(2, vm:import(albedo.library(path), "int bump()")())
      local new = vm:import(albedo.library(build(2)), "int version()")
      support.run_shell(("cp %s %s"):format(build(3, path .. ".next"), path))
      local overwritten = vm:import(albedo.library(path), "int version()")
      collectgarbage()
      assert.same({ 1, 2, 3 }, { old(), new(), overwritten() })
    end)

    support.describe_each_tier(describe, function(options)
      it("replaces a body that is running", function()
        vm:set(options)
        local declaration = "public static int after(pointer)"
        local Plugin = vm.app:define("public class Plugin", { [declaration] = albedo.library(build(1)).after })
        local after = Plugin.static.after
        local reload = native.create_callback(vm, "void f()", function()
          Plugin:redefine { [declaration] = albedo.library(build(2)).after }
          collectgarbage()
          vm:collect()
        end)
        assert.equal(1, after(reload))
        assert.equal(2, after((native.create_callback(vm, "void f()", function() end))))
      end)

      it("replaces a body whose library is running through a raw pointer", function()
        vm:set(options)
        local declaration = "public static pointer address()"
        local Plugin =
          vm.app:define("public class Plugin", { [declaration] = albedo.library(build(1)).address_of_after })
        local reload = native.create_callback(vm, "void f()", function()
          Plugin:redefine { [declaration] = albedo.library(build(2)).address_of_after }
          collectgarbage()
          vm:collect()
        end)
        assert.equal(1, vm:import(Plugin.static.address(), "int after(pointer)")(reload))
      end)

      it("stays while a ref result points into it", function()
        vm:set(options)
        vm.app:define("struct Counter", { "public int count" })
        local function counter() return (vm:import(albedo.library(build(1)), "ref Counter counter(pointer)")(nil)) end
        local read
        local owner = { setmetatable({}, { __gc = function(self) read = self.view.count end }) }
        owner[1].view = counter()
        collectgarbage()
        vm:collect()
        collectgarbage()
        assert.same({ true, 1 }, { is_mapped(), owner[1].view.count })
        owner[1] = nil
        collectgarbage()
        assert.equal(1, read)
        assert_unloads()
      end)

      it("stays while a ref result points into it, though its method was redefined meanwhile", function()
        vm:set(options)
        vm.app:define("struct Counter", { "public int count" })
        local function counter()
          local declaration = "public static ref Counter counter(pointer)"
          local Plugin = vm:loader():define("public class Plugin", { [declaration] = albedo.library(build(1)).counter })
          local reload = native.create_callback(
            vm,
            "void f()",
            function() Plugin:redefine { [declaration] = albedo.library(build(2)).counter } end
          )
          local view = Plugin.static.counter(reload)
          reload:close()
          return view
        end
        local held = { counter() }
        collectgarbage()
        vm:collect()
        collectgarbage()
        assert.equal(1, held[1].count)
        held[1] = nil
        assert_unloads()
      end)
    end)

    describe("again and again #nostress", function()
      local image
      before_each(function()
        local file <close> = assert(io.open(build(1), "rb"))
        image = file:read "a"
      end)

      -- The peak number of mapped copies, when each iteration passes a new copy to `use`.
      local function count_peak_mappings(use)
        local peak_count = 0
        for round = 1, 1500 do
          assert(io.open(path, "wb")):write(image, round):close()
          use(albedo.library(path))
          if round % 100 == 0 then
            local maps <close> = assert(io.open "/proc/self/maps")
            peak_count = math.max(peak_count, select(2, maps:read("a"):gsub("r%-xp[^\n]*librebuilt", "")))
          end
        end
        return peak_count
      end

      it("does not pile up behind dropped imports", function()
        assert.is_true(count_peak_mappings(function(library) vm:import(library, "int version()")() end) < 600)
      end)

      it("does not pile up behind dropped classes that were redefined", function()
        local function redefine(library)
          vm:loader():define("class Plugin", {}):redefine { ["static int version()"] = library.version }
        end
        assert.is_true(count_peak_mappings(redefine) < 600)
      end)

      it("does not pile up behind redefinitions of a method that is running", function()
        local declaration, peak_count = "public static int after(pointer)", nil
        local Plugin = vm.app:define("public class Plugin", { [declaration] = albedo.library(path).after })
        local loop = native.create_callback(vm, "void f()", function()
          peak_count = count_peak_mappings(function(library) Plugin:redefine { [declaration] = library.after } end)
        end)
        assert.equal(1, Plugin.static.after(loop))
        assert.is_true(peak_count > 0 and peak_count < 600)
      end)
    end)

    it("is unloaded with the last class that uses it, once its file is removed", function()
      collectgarbage()
      local function load_plugin()
        local members = { ["public static int version()"] = albedo.library(build(1)).version }
        return vm:loader():define("public class Plugin", members).static.version
      end
      local held = { load_plugin() }
      vm:collect()
      collectgarbage()
      assert.same({ true, 1 }, { is_mapped(), held[1]() })
      held[1] = nil
      assert_unloads()
    end)
  end)
end)

describe("where executable memory is refused", function()
  local SCRIPT = [[
    local albedo = require "albedo"
    local vm, lib = albedo.new { inflation_threshold = 0 }, albedo.library(arg[1])
    local A = vm.app:define("public class A", {
      ["public static int before(int, int)"] = lib.add,
      ["public static int after(int, int)"] = lib.add,
      ["public static int twice(int)"] = function(n) return 2 * n end,
    })
    local refuse = vm:import(albedo.library(arg[2]), "boolean " .. arg[3] .. "()")
    A.static.before(1, 2)
    if not refuse() then return print "unsupported" end
    local apply = vm:import(lib, "int apply(pointer, int)")
    print(A.static.before(1, 2), A.static.after(3, 4), apply(A:get_method("twice", "int"):pointer(), 5))
    local before, after = A:get_method("before", "int", "int"), A:get_method("after", "int", "int")
    print(before:accessor().tier, after:accessor().tier, after:accessor().reason)
    vm:close()
  ]]

  for _, restriction_name in ipairs { "refuse_by_seccomp", "refuse_by_prctl" } do
    it("calls go on through libffi, and the accessor says why: " .. restriction_name .. " #nostress", function()
      local script = support.create_temp_directory { ["refused.lua"] = SCRIPT } .. "/refused.lua"
      local words = {
        support.command_path,
        script,
        support.get_fixture_path "native",
        support.get_fixture_path "native_sandbox",
        restriction_name,
      }
      for i, word in ipairs(words) do
        words[i] = support.quote_shell_argument(word)
      end
      local output = support.run_shell(table.concat(words, " "))
      if output == "unsupported\n" then return pending "this kernel cannot refuse it in that way" end
      assert.equal("3\t7\t10\ngenerated\tgeneric\tthe system refuses executable memory\n", output)
    end)
  end
end)
