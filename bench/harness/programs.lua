-- Finds each program that can run a variant, compiles the optional peers, and gives a variant's command line.
local dir = require "pl.dir"
local path = require "pl.path"
local pretty = require "pl.pretty"
local utils = require "pl.utils"

local build = path.abspath(os.getenv "ALBEDO_BUILD" or "build")
local output_directory = build .. "/bench"
local quote = utils.quote_arg

local programs = { build = build }

-- The class hierarchies of the get_method rows, as { methods per class, inheritance depth of the lookup }.
programs.shapes = { { 10, 0 }, { 200, 0 }, { 200, 5 }, { 2000, 0 }, { 10, 20 } }

---@param command string
---@return string? output nil if it failed
local function capture_output(command)
  local ok, _, output, errors = utils.executeex("(" .. command .. ")")
  return ok and output .. errors or nil
end

--- Runs `command` unless `product` is newer than the peers' sources and this file.
local function compile_if_stale(product, command)
  local newest = 0
  for _, directory in ipairs { "bench/peers", "bench/c" } do
    for _, file in ipairs(dir.getfiles(directory)) do
      newest = math.max(newest, path.getmtime(file), path.getmtime "bench/harness/programs.lua")
    end
  end
  if (path.getmtime(product) or 0) > newest then return end
  local ok, _, output, errors = utils.executeex(command)
  if not ok then error(command .. "\n" .. output .. errors, 0) end
end

--- Writes the classes of `programs.shapes`, in Java or C#.
local function write_shapes(file, class_keyword, extends_keyword)
  local lines, written = { "public class Shapes {" }, {}
  for _, shape in ipairs(programs.shapes) do
    local methods, depth = table.unpack(shape)
    for level = 0, depth do
      local name = ("C%d_%d"):format(methods, level)
      if not written[name] then
        written[name] = true
        local parent = level > 0 and ("%s C%d_%d"):format(extends_keyword, methods, level - 1) or ""
        lines[#lines + 1] = ("public %s %s %s {"):format(class_keyword, name, parent)
        for index = 0, methods - 1 do
          lines[#lines + 1] = ("public int m%d_%d(int from) { return from + 1; }"):format(level, index)
        end
        lines[#lines + 1] = "}"
      end
    end
  end
  dir.makepath(path.dirname(file))
  assert(utils.writefile(file, table.concat(lines, "\n") .. "\n}\n"))
  return quote(file)
end

local function concat_lists(...)
  local all = {}
  for _, list in ipairs { ... } do
    table.move(list, 1, #list, #all + 1, all)
  end
  return all
end

local function create_lua_command(interpreter)
  local environment = {
    "env",
    "ALBEDO_BUILD=" .. build,
    ("LUA_PATH=%s/lua/?.lua;%s/lua/?/init.lua;./?.lua;;"):format(build, build),
    ("LUA_CPATH=%s/lua/?.so;%s/?.so;;"):format(build, output_directory),
  }
  local worker = { interpreter, "bench/lua/worker.lua" }
  return function(variant) return concat_lists(environment, worker, { (pretty.write(variant.job, "")) }) end
end

local function create_c_command(name)
  return function(variant) return concat_lists({ output_directory .. "/" .. name }, variant.arguments) end
end

---@param executable string
---@param variant bench.Variant
local function create_process_command(executable, variant)
  return concat_lists({ output_directory .. "/whole_process", executable }, variant.arguments)
end

---The JDK at `JAVA<release>_HOME`, or on `PATH`, if it is of that release.
---@param release integer
---@return string? bin the prefix of its commands
---@return string? version
function programs.locate_jdk(release)
  local home = os.getenv(("JAVA%d_HOME"):format(release))
  local bin = home and home .. "/bin/" or ""
  local version = (capture_output(quote(bin .. "javac") .. " -version") or ""):match "javac (%S+)"
  if not version or version:gsub("^1%.", ""):match "%d+" ~= tostring(release) then return end
  return bin, version
end

local function find_jdk(release)
  local bin, version = programs.locate_jdk(release)
  if not bin then return end
  local directory = output_directory .. "/jdk" .. release
  local shapes = write_shapes(directory .. "/Shapes.java", "static class", "extends")
  compile_if_stale(
    directory .. "/Peer.class",
    quote { bin .. "javac", "-d", directory, "bench/peers/Peer.java", "bench/peers/ListMethods.java" } .. " " .. shapes
  )
  return version,
    function(variant)
      if variant.tool then return create_process_command(bin .. variant.tool, variant) end
      local heap, young = variant.heap or 1024, variant.young or 32
      local sizes = { ("-Xms%dm"):format(heap), ("-Xmx%dm"):format(heap), ("-Xmn%dm"):format(young) }
      -- Use huge pages, as Albedo does. Metaspace is too large to trigger a collection. JDK 8's dictionary does not
      -- resize, so it starts large.
      local flags = { "-XX:+UseSerialGC", "-XX:+UseTransparentHugePages", "-XX:MetaspaceSize=8g", "-cp", directory }
      if release == 8 then
        flags = concat_lists(flags, { "-XX:+UnlockExperimentalVMOptions", "-XX:PredictedLoadedClassCount=1000000" })
      end
      if variant.pretouch then flags = concat_lists(flags, { "-XX:+AlwaysPreTouch" }) end
      local generic_flags =
        { "-Dsun.reflect.inflationThreshold=2147483647", "-Djdk.reflect.useNativeAccessorOnly=true" }
      return concat_lists(
        { bin .. "java" },
        sizes,
        flags,
        variant.generic and generic_flags or {},
        { "Peer" },
        variant.arguments
      )
    end
end

local function find_dotnet()
  local root = os.getenv "DOTNET_ROOT"
  local dotnet = root and root .. "/dotnet" or "dotnet"
  local dotnet_command = "DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 "
    .. quote(dotnet)
  local version = (capture_output(dotnet_command .. " --list-runtimes") or ""):match "NETCore.App (10%.%S+)"
  if not version then return end
  local directory = output_directory .. "/dotnet"
  local product = directory .. "/bin/Peer.dll"
  write_shapes(directory .. "/Shapes.cs", "class", ":")
  local options = { "-c", "Release", "-o", directory .. "/bin", "--disable-build-servers", directory }
  compile_if_stale(
    product,
    ("cp bench/peers/Peer.cs* %s && %s build %s"):format(quote(directory), dotnet_command, quote(options))
  )
  return version,
    function(variant)
      return concat_lists({
        "env",
        ("DOTNET_GCHeapHardLimit=%x"):format((variant.heap or 1024) << 20),
        ("DOTNET_GCgen0size=%x"):format((variant.young or 32) << 20),
        "PEER_GENERIC=" .. (variant.generic and 1 or 0),
        dotnet,
        product,
      }, variant.arguments)
    end
end

local function find_swig()
  local version = (capture_output "c++ --version && swig -version" or ""):match "SWIG Version (%S+)"
  if not version then return end
  local wrapper, product = output_directory .. "/swigged.cpp", output_directory .. "/swigged.so"
  local include = "-I" .. (os.getenv "LUA_INCDIR" or "/usr/include/lua5.4")
  compile_if_stale(product, table.concat({
    quote { "swig", "-c++", "-lua", "-O", "-squash-bases", "-o", wrapper, "bench/peers/bodies.i" },
    quote { "c++", "-O2", "-fno-plt", "-shared", "-fPIC", "-Ibench/c", include, wrapper, "-o", product },
  }, " && ") .. " " .. quote { "-L" .. output_directory, "-lbodies", "-Wl,-rpath,$ORIGIN" })
  return version, create_lua_command "lua5.4"
end

local function find_boehm()
  local header = capture_output "echo '#include <gc/gc.h>' | cc -dM -E -"
  if not header then return end
  local product = output_directory .. "/boehm"
  compile_if_stale(
    product,
    quote { "cc", "-O2", "-fno-plt", "-Ibench/c", "bench/peers/boehm.c", "-lgc", "-o", product }
  )
  return header:match "GC_TMP_VERSION_MAJOR (%d+)" .. "." .. header:match "GC_TMP_VERSION_MINOR (%d+)",
    create_c_command "boehm"
end

local function get_version(command) return (capture_output(command) or ""):match "%d+%.%d+[%w.-]*" end

-- `find` returns a version and a function that builds a variant's command, or nothing. `warmup_seconds` is the time
-- that the program's JIT compiler needs.
local PROGRAMS = {
  lua = { title = "Lua", find = function() return get_version "lua5.4 -v", create_lua_command "lua5.4" end },
  native = {
    title = "cc",
    find = function() return get_version "cc -dumpfullversion -dumpversion", create_c_command "native" end,
  },
  command = {
    title = "Albedo",
    find = function()
      local executable = build .. "/albedo"
      return get_version(quote(executable) .. " --version"),
        function(variant) return create_process_command(executable, variant) end
    end,
  },
  luajit = { title = "LuaJIT", find = function() return get_version "luajit -v", create_lua_command "luajit" end },
  swig = { title = "SWIG", find = find_swig },
  boehm = { title = "Boehm GC", find = find_boehm },
  jdk8 = { title = "OpenJDK 8", warmup_seconds = 0.8, find = function() return find_jdk(8) end },
  jdk17 = { title = "OpenJDK 17", warmup_seconds = 0.8, find = function() return find_jdk(17) end },
  jdk25 = { title = "OpenJDK 25", warmup_seconds = 0.8, find = function() return find_jdk(25) end },
  dotnet = { title = ".NET 10", warmup_seconds = 1, find = find_dotnet },
}

---@class bench.Program
---@field title string
---@field warmup_seconds? number
---@field version? string nil when it is missing
---@field command? fun(variant: bench.Variant): string[]

---@type table<string, bench.Program> the programs that rows have requested
programs.requested = {}

---@param name string
---@return bench.Program
function programs.get_program(name)
  if not programs.requested[name] then
    local version, command = PROGRAMS[name].find()
    programs.requested[name] = {
      title = PROGRAMS[name].title,
      warmup_seconds = PROGRAMS[name].warmup_seconds,
      version = version,
      command = command,
    }
  end
  return programs.requested[name]
end

return programs
