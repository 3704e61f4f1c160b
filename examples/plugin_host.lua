-- A host defines an interface, and loads each version of a plugin from its directory with a separate loader. Reloading
-- creates a new loader; unloading drops the old one. The plugins, in plugins/, call zlib.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

local arguments = runner.parse_arguments("A plugin host with hot reload.", {
  { "reloads", "Times that the plugin is reloaded.", default = 200, minimum = 1 },
  { "kilobytes", "The size of the text to compress.", default = 64, minimum = 1 },
})

local vm <close> = albedo.new()
local Codec = vm.app:define("public interface host.Codec", { "String name()", "int pack(byte[], byte[])" })
local uncompress = vm:import(albedo.library "z", "int uncompress(byte[], ref ulong, byte[], ulong)")

local function load_plugin(version)
  local directory = arg[0]:match "^(.-)[^/]*$" .. "plugins"
  local path = ("%s/%s/?.lua;%s/common/?.lua"):format(directory, version, directory)
  local loader = vm:loader { name = "codec-" .. version, path = path }
  return Codec:cast(loader:load "codec.Plugin"())
end

local text = ("a loader, a class, an object; "):rep(arguments.kilobytes * 35):sub(1, arguments.kilobytes * 1024)
local input, packed, output = vm:array("byte", text), vm:array("byte", 2 * #text), vm:array("byte", #text)

local function check_round_trip(codec)
  local size = codec:pack(input, packed)
  local status, length = uncompress(output, #output, packed, size)
  assert(status == 0 and output:string(length) == text, "the decompressed text differs from the input")
  return size
end

local current
local function reload_plugin(version)
  if current then albedo.class_of(current).loader:close() end
  current = load_plugin(version)
end

runner.print_section "Reloading changes the behaviour"
local sizes = {}
for index, version in ipairs { "v1", "v2" } do
  reload_plugin(version)
  sizes[index] = check_round_trip(current)
  print(("%s packs %d bytes into %d"):format(current:name(), #text, sizes[index]))
end
runner.check_equal("the new version packs tighter", sizes[2] < sizes[1], true)

runner.print_section "A small fix needs no reload"
albedo.class_of(current):redefine { ["public String name()"] = function() return "best, patched" end }
runner.check_equal("the same object now answers", current:name(), "best, patched")

runner.print_section "Old versions pile up until a full collection"
vm:collect()
local baseline = vm:stats()
for index = 1, arguments.reloads do
  reload_plugin(index % 2 == 0 and "v1" or "v2")
  check_round_trip(current)
end
print(vm:loaders())
runner.check_equal("more classes than before", vm:stats().classes > baseline.classes, true)
vm:collect()
runner.check_equal("more classes after it", vm:stats().classes - baseline.classes, 0)
runner.check_equal("leaks", #vm:leaks(), 0)
