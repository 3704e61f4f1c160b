-- The API fuzzer's actions. Raw pointers and incorrect C declarations are excluded: the runtime trusts them.
local Fuzzer = require "spec.robust.api_fuzzer"
local albedo = require "albedo"

local pick_random, CLASSES, TYPES = Fuzzer.pick_random, Fuzzer.CLASSES, Fuzzer.TYPES

local OPTIONS = {
  { root_scan = "dictionary", method_cache = "linear", inflation_threshold = 0, soft_ref_ms_per_mb = 0 },
  { root_scan = "loaders", method_cache = false, inflation_threshold = false, class_unloading = false },
  { root_scan = "dirty", method_cache = "hashed", inflation_threshold = 2, class_unloading = true, security = false },
  { record_initiating = "chain", dictionary_buckets = 3, gc_threads = 2, tenuring_threshold = 0 },
}
local METAMETHODS = { "__index", "__newindex", "__call", "__len", "__eq", "__tostring", "__pairs", "__gc", "__close" }
local PROPERTIES = { "static", "super", "loader", "parent", "type", "class", "superclass", "id", "size" }

-- An object, one of its class's methods or fields, and the class.
local function pick_member(fuzzer, lookup)
  local object = fuzzer:pick_from_pool "object"
  local class = albedo.class_of(object)
  return fuzzer:maybe_replace(object), pick_random(class[lookup](class)), class
end

local function get_member_owner(object, member)
  if member.modifiers:find "static" then return member.class.static end
  return object
end

local function format_declaration(method)
  local name, parameters, result = method.id:match "#(.*)(%(.*%)):(.*)"
  return ("%s %s %s%s"):format(method.modifiers:match "static" or "", result, name, parameters)
end

local function invoke_random_method(fuzzer)
  local object, method, class = pick_member(fuzzer, "get_methods")
  local access_mode = math.random(6)
  if access_mode == 1 then
    return method[pick_random { "invoke", "invoke_boxed" }](method, object, fuzzer:generate_arguments(method))
  end
  if access_mode == 2 then return method:bind(object)(fuzzer:generate_arguments(method)) end
  if method.modifiers:find "static" then return class.static[method.name](fuzzer:generate_arguments(method)) end
  local fn = access_mode == 3 and class.super[method.name]
    or access_mode == 4 and albedo.unsafe.method(method.class, format_declaration(method))
    or object[method.name]
  fuzzer:add_to_pools(fn, method)
  return fn(object, fuzzer:generate_arguments(method))
end

local function access_random_field(fuzzer)
  local object, field, class = pick_member(fuzzer, "get_fields")
  local access_mode, value = math.random(4), fuzzer:pick_value_of_type(field.type)
  if access_mode == 1 then
    field:set(object, value)
    return field[pick_random { "get", "get_boxed" }](field, object), field
  elseif access_mode == 2 then
    local get, set = class:compile(field.name .. pick_random { "", "", ".f" })
    fuzzer:add_to_pools(get, set)
    set(object, value)
    return get(object)
  end
  get_member_owner(object, field)[field.name] = value
  return get_member_owner(object, field)[field.name]
end

local function call_metamethod_directly(fuzzer)
  local owner =
    fuzzer:pick_from_pool(pick_random { "runtime", "loader", "class", "object", "array", "method", "other" })
  if owner == io.stdout or owner == fuzzer.vm and math.random(10) > 1 then return end
  local metamethod = debug.getmetatable(owner)[pick_random { "__index", "__newindex", pick_random(METAMETHODS) }]
  local arguments = {
    pick_random { owner, fuzzer:pick_any_value() },
    pick_random { "f", "m", 1, fuzzer:pick_any_value() },
    fuzzer:pick_any_value(),
  }
  return metamethod(table.unpack(arguments, 1, math.random(0, 4)))
end

local function create_loader(fuzzer)
  local find = fuzzer:create_callback(function(...) return fuzzer:maybe_replace(fuzzer:find_class(...)) end)
  local order = fuzzer:maybe_replace(pick_random { "child-first", "parent-first" })
  local loader = fuzzer:call_runtime(
    "loader",
    { find = find, order = order, parent = pick_random { fuzzer.vm.app, fuzzer:pick_from_pool "loader" } }
  )
  return loader, loader:load(pick_random(CLASSES))()
end

local function define_class(fuzzer)
  local name = pick_random(CLASSES)
  return fuzzer:call_method(
    "loader",
    "define",
    fuzzer:maybe_replace(Fuzzer.HEADERS[name]),
    fuzzer:maybe_replace(fuzzer:generate_members(name)),
    { hidden = true }
  )
end

local function access_array(fuzzer)
  local array = fuzzer:pick_from_pool "array"
  array[fuzzer:maybe_replace(1)] = fuzzer:pick_value_of_type(albedo.class_of(array).name:sub(1, -3))
  return array[fuzzer:maybe_replace(1)]
end

-- The function pointer is not pooled: another action could close it, and C must not call a closed callback.
local function sort_in_c(fuzzer)
  local vm = fuzzer.vm
  local Sorter = vm:loader():define("public class Sorter", {
    ["public static void sort(int[], size_t, size_t, pointer)"] = albedo.library().qsort,
    ["public static int compare(pointer, pointer)"] = fuzzer:create_callback(
      function() return fuzzer:maybe_replace(1) end
    ),
  })
  local array = vm:array("int", { 1, 1, 1 })
  local compare <close> = Sorter:get_method("compare", "pointer", "pointer"):pointer()
  Sorter.static.sort(array, 3, 4, compare)
  if array[1] * array[2] * array[3] ~= 1 then table.insert(fuzzer.failures, "an array moved while C held it") end
  return array
end

local actions = {
  sort_in_c,
  function(fuzzer) return fuzzer.vm:array(pick_random { "byte", "Object" }, math.random(100000)) end,
  create_loader,
  define_class,
  access_array,
  call_metamethod_directly,
  function(fuzzer)
    return fuzzer:call_method(
      "loader",
      "load",
      fuzzer:maybe_replace(pick_random(CLASSES)),
      fuzzer:maybe_replace { initialize = true }
    )
  end,
  function(fuzzer) return fuzzer:call_method("class", "redefine", fuzzer:maybe_replace(fuzzer:generate_methods())) end,
  function(fuzzer) return fuzzer:pick_from_pool "class"() end,
  function(fuzzer) return fuzzer:call_method("class", "allocate") end,
  function(fuzzer) return fuzzer:call_method("class", "get_constructor"):new_instance() end,
  function(fuzzer) return albedo.class_of(fuzzer:pick_from_pool(pick_random { "object", "array" })) end,
  function(fuzzer) return fuzzer:pick_from_pool("class").super(fuzzer:pick_from_pool "object") end,
  function(fuzzer)
    local members = fuzzer:call_method("class", "get_declared_" .. pick_random { "methods", "fields" })
    return pick_random(members):set_accessible(true)
  end,
  function(fuzzer)
    return fuzzer:call_method(
      "class",
      pick_random { "get_method", "find_method" },
      "m",
      fuzzer:maybe_replace(pick_random(TYPES))
    )
  end,
  function(fuzzer)
    return fuzzer:call_method(
      "class",
      pick_random { "cast", "is_instance", "is_assignable_from", "layout" },
      fuzzer:pick_any_value()
    )
  end,
  function(fuzzer)
    return fuzzer:call_method("method", "invoke", fuzzer:pick_from_pool "object", fuzzer:pick_any_value())
  end,
  function(fuzzer) return fuzzer:call_method("method", "accessor").loader end,
  function(fuzzer)
    local object = fuzzer:pick_from_pool "object"
    return fuzzer:call_method("field", "set", object, fuzzer:pick_any_value())
  end,
  function(fuzzer) return fuzzer:pick_any_value()[pick_random(PROPERTIES)] end,
  function(fuzzer)
    return fuzzer:pick_from_pool "function"(
      table.unpack({ fuzzer:pick_from_pool "object", fuzzer:pick_any_value() }, 1, math.random(0, 3))
    )
  end,
  function(fuzzer)
    return albedo.unsafe.field(
      fuzzer:maybe_replace(pick_random(CLASSES)),
      "Object held",
      fuzzer:pick_from_pool "loader"
    )
  end,
  function(fuzzer)
    return fuzzer:call_runtime(
      pick_random { "array", "buffer" },
      pick_random { pick_random(TYPES), fuzzer:pick_from_pool "class" },
      fuzzer:maybe_replace(2)
    )
  end,
  function(fuzzer)
    local elements = { fuzzer:pick_any_value(), fuzzer:pick_any_value() }
    return fuzzer:call_runtime("array", "Object", elements)
  end,
  function(fuzzer)
    return fuzzer:call_runtime(
      "box",
      fuzzer:maybe_replace(pick_random { "int", "byte", "double" }),
      fuzzer:maybe_replace(1)
    )
  end,
  function(fuzzer)
    return fuzzer:call_runtime("as", fuzzer:pick_from_pool "class", fuzzer:maybe_replace(fuzzer:create_callback()))
  end,
  function(fuzzer)
    return fuzzer:call_runtime(
      pick_random { "weak", "soft", "where", "why" },
      fuzzer:pick_from_pool(pick_random { "object", "class" })
    )
  end,
  function(fuzzer) return fuzzer:call_method("reference", "get") end,
  function(fuzzer) return fuzzer:call_runtime(pick_random { "scavenge", "scavenge", "collect", "stats", "events" }) end,
  function(fuzzer)
    return fuzzer:call_runtime(pick_random { "intern", "advance" }, fuzzer:maybe_replace(pick_random { "8k", 1000000 }))
  end,
  -- An arbitrary integer would be gigabytes to churn, which takes minutes under stress.
  function(fuzzer) return fuzzer:call_protected(fuzzer.vm.churn, fuzzer.vm, pick_random { "8k", 1000000, -1 }) end,
  function(fuzzer)
    return fuzzer:call_runtime(pick_random { "loaders", "dictionary", "histogram", "accessors", "leaks" })
  end,
  function(fuzzer) return fuzzer:call_runtime("explain", fuzzer:create_callback()) end,
  function(fuzzer)
    return fuzzer:call_runtime(
      "set",
      pick_random { pick_random(OPTIONS), pick_random(OPTIONS), { security = fuzzer:create_callback(type) } }
    )
  end,
  function(fuzzer)
    return fuzzer:call_runtime(
      "on",
      fuzzer:maybe_replace(pick_random { "gc", "load", "unload", "inflate" }),
      fuzzer:create_callback()
    )
  end,
  function(fuzzer) return tostring(fuzzer:pick_any_value()), fuzzer:pick_any_value() == fuzzer:pick_any_value() end,
  function(fuzzer)
    setmetatable(
      { fuzzer:pick_any_value() },
      { __gc = fuzzer:create_callback(function(self) fuzzer:add_to_pools(self[1]) end) }
    )
  end,
  function() collectgarbage("step", pick_random { 0, 0, 0, 1000 }) end,
  function(fuzzer)
    local operation = pick_random { coroutine.resume, coroutine.resume, coroutine.close }
    operation(fuzzer:pick_from_pool "thread")
  end,
  function(fuzzer)
    return math.random(10) == 1 and fuzzer:call_method(pick_random { "runtime", "loader" }, "close") or nil
  end,
}

for _ = 1, 10 do
  actions[#actions + 1] = invoke_random_method
  actions[#actions + 1] = access_random_field
end

return actions
