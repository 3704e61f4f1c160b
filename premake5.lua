-- The one description of the build, in the subset that Premake 5 and Premake 4.3 both accept: no `filter`, no
-- `configuration`, and Lua 5.1 syntax. The Makefile runs it once for each variant.

local assertions = "-DALBEDO_ASSERTIONS=1 "
local sanitizing = assertions .. "-O1 -fno-omit-frame-pointer "
local variants = {
  release = { compile = "-O2 -fno-plt -ffunction-sections", link = "" },
  aarch64 = { compile = "-O2 -fno-plt", link = "" }, -- spec/aarch64.sh supplies the compiler
  debug = { compile = assertions .. "-O0", link = "" },
  asan = {
    compile = sanitizing .. "-fsanitize=address,undefined -fno-sanitize-recover=all",
    link = "-fsanitize=address,undefined",
    sanitized = true,
  },
  tsan = { compile = sanitizing .. "-fsanitize=thread", link = "-fsanitize=thread", sanitized = true },
  fuzz = {
    compile = sanitizing .. "-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all",
    link = "-fsanitize=fuzzer,address,undefined",
  },
  coverage = { compile = assertions .. "-O0 --coverage -fprofile-update=atomic", link = "--coverage" },
}

newoption { trigger = "variant", value = "NAME", description = "The kind of build; release by default" }
newoption { trigger = "lto", description = "Optimise the libraries at link time (GCC)" }
newoption { trigger = "lua-include", value = "DIR", description = "The directory of Lua 5.4's headers" }

local variant_name = _OPTIONS.variant or "release"
local variant = variants[variant_name] or error("there is no variant called " .. variant_name, 0)
local out = variant_name == "release" and "build" or "build/" .. variant_name
local makefiles = out .. "/make"
local lua_include = _OPTIONS["lua-include"] or "/usr/include/lua5.4"
local header = assert(io.open "core/include/albedo.h")
-- A minor version may change the ABI, so the soname includes it.
local soname = "libalbedo.so." .. header:read("*a"):match 'ALBEDO_VERSION "(%d+%.%d+)'
header:close()

solution "albedo"
configurations { "default" }
location(makefiles)
language "C"
defines { "_GNU_SOURCE" }
includedirs { "core", "core/include" }
buildoptions { "-std=gnu23 -Wall -Wextra -pthread -fPIC", variant.compile }
linkoptions { "-pthread -Wl,--as-needed", variant.link }
if symbols then
  symbols "On"
else
  flags { "Symbols" }
end

-- Starts a project whose output is `file`, under the variant's directory.
local function add_target(name, target_kind, file, sources)
  local directory = path.getdirectory(out .. "/" .. file)
  local objects = makefiles .. "/objects/" .. name
  project(name)
  kind(target_kind)
  files(sources)
  targetdir(directory)
  -- In three parts, from which Premake 4 makes the -l option of a library.
  local prefix, base, extension = path.getname(file):match "^(lib)(.+)(%.so)$"
  targetprefix(prefix or "")
  targetname(base or path.getname(file))
  targetextension(extension or "")
  objdir(objects)
  -- Premake 4's makefiles race to create these when run in parallel.
  os.mkdir(directory)
  os.mkdir(objects .. "/default")
end

local function use_product_flags()
  buildoptions { "-fvisibility=hidden -fno-semantic-interposition" }
  -- Fat objects let test programs link without optimising the whole core again.
  if _OPTIONS.lto then buildoptions { "-flto -ffat-lto-objects" } end
end

local function use_lua_headers()
  includedirs { "lua" }
  buildoptions { '-isystem "' .. lua_include .. '"' }
end

-- One archive for each directory under `root`, since Premake 4 names an object after its file's base name alone.
local function add_archives(root, configure)
  local names, seen = {}, {}
  for _, file in ipairs(os.matchfiles(root .. "/**.c")) do
    local directory = path.getdirectory(file)
    if not seen[directory] then
      seen[directory] = true
      local name = directory:gsub("/", "_")
      project(name)
      kind "StaticLib"
      files { directory .. "/*.c" }
      targetdir(makefiles)
      objdir(makefiles .. "/objects/" .. name)
      os.mkdir(makefiles .. "/objects/" .. name .. "/default")
      use_product_flags()
      if configure then configure() end
      table.insert(names, name)
    end
  end
  return names
end

local function link_archives(names, opening, closing)
  if #names == 0 then return end
  links(names)
  linkoptions { opening .. " lib" .. table.concat(names, ".a lib") .. ".a " .. closing }
  links { "ffi", "dl", "m" }
end

-- A library of the product: whole archives and `sources`, showing only the symbols that match `exported`.
local function add_library(name, file, exported, archive_names, sources)
  add_target(name, "SharedLib", file, sources or {})
  use_product_flags()
  link_archives(archive_names, "-Wl,--whole-archive", "-Wl,--no-whole-archive")
  local script = assert(io.open(makefiles .. "/" .. name .. ".map", "w"))
  script:write("{ global: ", exported, "; local: *; };\n")
  script:close()
  linkoptions { "-Wl,--version-script=" .. name .. ".map" }
  if _OPTIONS.lto then linkoptions { "-flto=auto -g " .. variant.compile } end
  -- A leak is reported at exit, and its stack has names only while the library is mapped.
  if variant.sanitized then linkoptions { "-Wl,-z,nodelete" } end
end

-- Links the functions that `list_file` names next to each other. They are a small part of the code, and each page
-- fault maps a whole range of it. The plain .text sections are the C library's initialization.
local function group_functions(list_file)
  local list, script = assert(io.open(list_file)), assert(io.open(makefiles .. "/function_order.ld", "w"))
  local sections = list:read("*a"):gsub("%S+", ".text.%0 .text.%0.*")
  script:write("SECTIONS { .text.grouped : { *(.text .text.startup.* ", sections, ") } } INSERT BEFORE .text;\n")
  list:close()
  script:close()
  linkoptions { "-Wl,-T,function_order.ld" }
end

-- A project for each file that matches `pattern`. `output` is a format for the file's base name.
local function add_each_file(pattern, target_kind, output, configure)
  for _, source in ipairs(os.matchfiles(pattern)) do
    local name = source:gsub("%.c$", ""):gsub("/", "_")
    add_target(name, target_kind, output:format(path.getbasename(source)), { source })
    use_lua_headers()
    if _OPTIONS.lto then linkoptions { "-fno-lto" } end
    if configure then configure() end
    -- A program keeps those that it calls.
    if target_kind == "ConsoleApp" then links { "lua5.4" } end
    if target_kind == "ConsoleApp" and variant_name == "tsan" then files { "spec/support/runner_longjmp.c" } end
    links { "ffi", "dl", "m" }
  end
end

if variant_name == "fuzz" then
  add_target(
    "fuzzer",
    "ConsoleApp",
    "declaration_fuzzer",
    { "spec/fuzz/declaration_fuzzer.c", "core/parser/*.c", "core/base/*.c" }
  )
  add_target(
    "gc_log_fuzzer",
    "ConsoleApp",
    "gc_log_fuzzer",
    { "spec/fuzz/gc_log_fuzzer.c", "core/gclog/*.c", "core/base/assert.c" }
  )
  add_target("class_file_fuzzer", "ConsoleApp", "class_file_fuzzer", {
    "spec/fuzz/class_file_fuzzer.c",
    "core/classfile/*.c",
    "core/parser/attributes.c",
    "core/base/*.c",
  })
  return
end

-- Only the module that reads GC logs links their parser.
local core = add_archives "core"
for index, name in ipairs(core) do
  if name == "core_gclog" then table.remove(core, index) end
end
local binding = table.join(add_archives("lua/binding", use_lua_headers), add_archives("lua/compiler", use_lua_headers))

local function link_shared(names)
  links(names)
  linkoptions { "-Wl,-rpath,'$$ORIGIN:$$ORIGIN/../lib'" }
end

add_library("libalbedo", "lib/libalbedo.so", "albedo_*", core)
linkoptions { "-Wl,-soname," .. soname }
postbuildcommands { "@ln -sf libalbedo.so ../lib/" .. soname }

-- Lua modules take Lua from the program that loads them.
add_library("module_core", "lua/albedo/core.so", "luaopen_albedo_core", table.join(binding, core))
if variant_name == "release" then group_functions "lua/binding/startup_functions.txt" end

add_library("module_terminal", "lua/albedo/terminal.so", "luaopen_albedo_terminal", {}, { "lua/terminal/*.c" })
use_lua_headers()
links { "edit" }

add_library(
  "module_gc_log_reader",
  "lua/albedo/gc_log_reader.so",
  "luaopen_albedo_gc_log_reader",
  { "core_gclog", "core_base" },
  { "lua/gclog/*.c" }
)
use_lua_headers()
links { "z" }

add_each_file("spec/fixtures/*.c", "SharedLib", "fixtures/lib%s.so")
add_each_file("spec/c/*_test.c", "ConsoleApp", "tests/%s", function()
  link_archives(core, "-Wl,--start-group", "-Wl,--end-group")
  linkoptions { "-rdynamic" } -- a test may replace malloc for the modules that it loads
end)
add_each_file("examples/*.c", "ConsoleApp", "examples/%s", function() link_shared { "libalbedo" } end)
if variant.sanitized then add_each_file("spec/support/runner_host.c", "ConsoleApp", "bin/lua5.4") end

if variant_name == "release" and os.isfile "bench/c/bodies.c" then
  add_each_file("bench/c/bodies.c", "SharedLib", "bench/lib%s.so")
  add_each_file("bench/c/handwritten.c", "SharedLib", "bench/%s.so", function() link_shared { "bench_c_bodies" } end)
  add_target("bench_whole_process", "ConsoleApp", "bench/whole_process", { "bench/c/whole_process.c" })
  add_target("bench_native", "ConsoleApp", "bench/native", { "bench/c/native/*.c" })
  includedirs { "bench/c" }
  link_shared { "libalbedo", "bench_c_bodies" }
  links { "ffi", "dl", "m" }
end
