local lfs = require "lfs"
local native = require "spec.native.support"
local support = require "spec.support"

local SOURCE = [[
  #include <execinfo.h>
  #include <signal.h>
  #include <time.h>

  int trap_VERSION(int enabled) { return enabled && raise(SIGTRAP); }

  int spin_VERSION(int milliseconds) {
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
      for (volatile int i = 0; i < 100000; i++);
    return 0;
  }

  static void *get_outermost_frame(void) {
    void *frames[1000];
    return frames[backtrace(frames, 1000) - 1];
  }

  void *unwind_VERSION(void *(*callback)(void)) { return callback ? callback() : get_outermost_frame(); }
]]

-- Loads two builds of one library from the same path, and calls the second through a stub.
local SCRIPT = [[
  local albedo = require "albedo"
  local vm = albedo.new { inflation_threshold = 0 }
  local function_name, argument = arg[1], tonumber(arg[2])
  local imports = {}
  for version = 1, 2 do
    assert(os.rename(("version%d.so"):format(version), "libplugin.so"))
    imports[version] = vm:import(albedo.library "./libplugin.so", ("int %s_%d(int)"):format(function_name, version))
    imports[version](0)
  end
  imports[2](argument)
  print("process " .. io.open("/proc/self/stat"):read "n")
]]

local function compile_plugin(version, path)
  local source = '#pragma GCC optimize("omit-frame-pointer")\n' .. SOURCE:gsub("VERSION", version)
  return native.compile_library(source, path)
end

-- Returns a function that runs a shell command in a directory with SCRIPT and both builds.
local function create_workspace()
  local directory = support.create_temp_directory { ["script.lua"] = SCRIPT }
  for version = 1, 2 do
    compile_plugin(version, ("%s/version%d.so"):format(directory, version))
  end
  return function(command)
    return support.run_shell(("cd %s && %s"):format(support.quote_shell_argument(directory), command))
  end
end

local function list_perf_files(process_id)
  local paths = {}
  for name in lfs.dir "/tmp" do
    local prefix, owner = name:match "^(%l+)%-(%d+)[.-]"
    if owner == process_id and (prefix == "perf" or prefix == "jit" or prefix == "jitted" or prefix == "albedo") then
      paths[#paths + 1] = "/tmp/" .. name
    end
  end
  return paths
end

-- The tools need permission to trace, and cannot run a sanitized or emulated interpreter.
local function can_run_tool(probe_command)
  return (support.build_directory:find "build$" or support.build_directory:find "debug$")
    and select(2, support.run_shell(probe_command)) == 0
end

describe("backtrace()", function()
  it("unwinds through stubs and callbacks", function()
    local library = require("albedo").library(compile_plugin(1, support.create_temp_directory() .. "/libplugin.so"))
    local declaration = "pointer unwind_1(pointer)"
    local generic = support.create_runtime({ inflation_threshold = false }):import(library, declaration)
    local vm = support.create_runtime { inflation_threshold = 0 }
    local generated = vm:import(library, declaration)
    local callback = native.create_callback(vm, "pointer f()", function() return generated(nil) end)
    assert.equal(generic(nil), generated(nil))
    assert.equal(generic(nil), generated(callback))
  end)
end)

describe("gdb #slow #nostress", function()
  it("names a stub and a reloaded library, and unwinds through both", function()
    if not can_run_tool "gdb -nx -batch -ex run true" then return pending "gdb cannot run here" end
    local output = create_workspace() "timeout 120 gdb -nx -batch -ex run -ex bt --args lua5.4 script.lua trap 1"
    assert.matches("in trap_2 [^\n]*\n#%d+ +0x%x+ in stub:[^\n]*trap_2%(int%).*__libc_start_main", output)
    assert.not_matches("BFD: reopening", output)
  end)
end)

describe("perf #slow #nostress", function()
  it("names a stub and a reloaded library, and unwinds through both, with ALBEDO_PERF=1", function()
    local record = "perf record -q -N -e cpu-clock:u -F 200 -k mono --call-graph dwarf -o "
    if not can_run_tool(record .. "/dev/null true") then return pending "perf cannot run here" end
    local run = create_workspace()
    local process_id = assert(run("ALBEDO_PERF=1 " .. record .. "raw lua5.4 script.lua spin 200"):match "process (%d+)")
    support.defer_cleanup(function()
      for _, path in ipairs(list_perf_files(process_id)) do
        os.remove(path)
      end
    end)
    local frames = " spin_2\n%s*%x+ stub:[^\n]*spin_2%(int%)[^\n]*\n"
    assert.matches(frames, (run "perf script -F ip,sym -i raw"))
    local output = run "perf --buildid-dir cache inject --jit -i raw -o injected && perf script -F ip,sym -i injected"
    assert.matches(frames .. ".-__libc_start_main", output)
  end)

  it("gets no files by default", function()
    local process_id = assert(create_workspace()("env -u ALBEDO_PERF lua5.4 script.lua spin 0"):match "process (%d+)")
    assert.same({}, list_perf_files(process_id))
  end)
end)
