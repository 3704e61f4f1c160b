-- Albedo's side of each calibration workload; Calibration.java is the JVM's.

local KIB = 1 << 10
local BEAN_CLASS_COUNT, GETTER_COUNT, CALLS_PER_GETTER = 200, 5, 20
-- Measured on XStream 1.4.20: the classes that it asks its new loader for, the fields that CompositeClassLoader adds
-- to a ClassLoader, and the rest of what its constructor allocates.
local XSTREAM_CLASS_COUNT, XSTREAM_LOADER_FIELD_BYTES = 47, 224
local XSTREAM_BYTES = { jdk8 = 156 * KIB, jdk17 = 144 * KIB, jdk25 = 138 * KIB }
-- The JVM's startup and the first XStreams, measured with flags C: for each interval between two collections, the KiB
-- allocated and the KiB that stay live. JDK 25 also starts with archived objects in its old generation:
-- 1,166 KiB, here with the 63 KiB of the last interval, so that the array is large enough to be allocated there.
local XSTREAM_STARTUP = {
  jdk8 = { { 9856, 2535 }, { 2642, 0 } },
  jdk17 = { { 9856, 3771 }, { 9856, 2535 }, { 4000, 217 } },
  jdk25 = { { 9856, 2863 }, { 9856, 1826 }, { 9856, 1377 }, { 3000, 0 }, archived_bytes = 1232 * KIB },
}
local STARTUP_ARRAY_BYTES = 16 * KIB

local bean_members = {}
for index = 1, GETTER_COUNT do
  bean_members[index] = { ("public static int get%d()"):format(index), function() return index end }
end

---@param vm albedo.Runtime
---@return albedo.Class
local function define_bean(vm) return vm:loader():define("public class Calibration$Bean", bean_members) end

---Defines `class_count` application classes, and returns a function that asks a loader for each.
---@param vm albedo.Runtime
---@param class_count integer
---@return fun(loader: albedo.Loader)
local function prepare_loads(vm, class_count)
  local names = {}
  for index = 1, class_count do
    names[index] = vm.app:define("public class Calibration$C" .. index, {}).name
  end
  return function(loader)
    for _, name in ipairs(names) do
      loader:load(name)
    end
  end
end

---@param vm albedo.Runtime
---@param startup { [integer]: integer[], archived_bytes: integer? }
local function allocate_startup_data(vm, startup)
  local arrays = { vm:array("byte", startup.archived_bytes or 0) }
  for _, interval in ipairs(startup) do
    local array_count = interval[2] * KIB // STARTUP_ARRAY_BYTES
    for _ = 1, array_count do
      arrays[#arrays + 1] = vm:array("byte", STARTUP_ARRAY_BYTES)
    end
    vm:churn(interval[1] * KIB - array_count * STARTUP_ARRAY_BYTES)
  end
  vm.app:define("public class Calibration$Startup", { "public static Object data" }).static.data =
    vm:array("Object", arrays)
end

---@class bench.CalibrationWorkload
---@field name string
---@field operation_count integer
---@field garbage_bytes integer allocated after each operation, on both sides
---@field flags? string
---@field jar? string
---@field prepare fun(vm: albedo.Runtime): fun(operation: integer)

---@type bench.CalibrationWorkload[]
return {
  {
    name = "loaders",
    operation_count = 40000,
    garbage_bytes = 8 * KIB,
    prepare = function(vm)
      local load_classes = prepare_loads(vm, 2)
      return function() load_classes(vm:loader()) end
    end,
  },
  {
    name = "shared",
    operation_count = 40000,
    garbage_bytes = 8 * KIB,
    prepare = function(vm)
      local load_classes, loader = prepare_loads(vm, 2), vm:loader()
      return function() load_classes(loader) end
    end,
  },
  {
    name = "define",
    operation_count = 20000,
    garbage_bytes = 32 * KIB,
    prepare = function(vm)
      return function() define_bean(vm) end
    end,
  },
  {
    name = "soft",
    operation_count = 10 * BEAN_CLASS_COUNT,
    garbage_bytes = 512 * KIB,
    flags = "-XX:SoftRefLRUPolicyMSPerMB=0",
    prepare = function(vm)
      local beans = {}
      for index = 1, BEAN_CLASS_COUNT do
        beans[index] = define_bean(vm)
      end
      return function(operation)
        for index = 1, GETTER_COUNT do
          local getter = beans[operation % BEAN_CLASS_COUNT + 1]:get_method("get" .. index)
          for _ = 1, CALLS_PER_GETTER do
            getter:invoke(nil)
          end
        end
      end
    end,
  },
  {
    name = "intern",
    operation_count = 200000,
    garbage_bytes = 2 * KIB,
    prepare = function(vm)
      return function(operation) vm:intern(("%020d"):format(operation)) end
    end,
  },
  {
    name = "xstream",
    operation_count = 2000,
    garbage_bytes = 0,
    jar = "/usr/share/java/xstream.jar",
    flags = "-XX:SoftRefLRUPolicyMSPerMB=1000000", -- or the speed of the machine decides when a small heap drops caches
    prepare = function(vm)
      local load_classes = prepare_loads(vm, XSTREAM_CLASS_COUNT)
      allocate_startup_data(vm, XSTREAM_STARTUP[vm:options().profile])
      local garbage_bytes, loader_fields = XSTREAM_BYTES[vm:options().profile], {}
      vm:on("gc", function(event) loader_fields = event.kind == "full" and {} or loader_fields end)
      return function()
        load_classes(vm:loader())
        table.insert(loader_fields, vm:array("byte", XSTREAM_LOADER_FIELD_BYTES))
        vm:churn(garbage_bytes)
      end
    end,
  },
}
