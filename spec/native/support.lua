-- Helpers for the specs of native calls.
local albedo = require "albedo"
local assert = require "luassert"
local support = require "spec.support"

local native = {}

function native.load_fixture() return albedo.library(support.get_fixture_path "native") end

-- Compiles C source into the shared library at `path`, with $CC.
function native.compile_library(source, path)
  support.write_file(path .. ".c", source)
  local quoted = support.quote_shell_argument(path)
  local output, status = support.run_shell(("${CC:-cc} -w -pipe -shared -fPIC %s.c -o %s"):format(quoted, quoted))
  assert(status == 0, output)
  return path
end

-- A C function pointer to a Lua function, such as ("int f(int)", fn), and the method behind it.
function native.create_callback(vm, declaration, body)
  local class = vm:loader():define("public class Callback", { ["public static " .. declaration] = body })
  local method = class:get_declared_methods()[1]
  return method:pointer(), method
end

function native.define_vec(vm) return vm.app:define("public struct Vec", { "public double x", "public double y" }) end

function native.create_instance(class, fields)
  local value = class()
  for name, field in pairs(fields) do
    value[name] = field
  end
  return value
end

function native.convert_to_list(array)
  local list = {}
  for i, element in ipairs(array) do
    list[i] = element
  end
  return list
end

-- Moves every movable object and overwrites its old address.
function native.move_all_objects(vm)
  vm:scavenge()
  vm:collect()
  vm:array("byte", ("\xff"):rep(4096))
  vm:scavenge()
end

return native
