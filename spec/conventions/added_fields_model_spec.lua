-- Random hierarchies gain fields while their instances are created, changed, dropped and moved.
-- Plain tables are the model.
local albedo = require "albedo"
local support = require "spec.support"

local STEP_COUNT = 120
local TYPES = { "byte", "short", "int", "long", "double", "boolean", "String", "Object", "Root", "Vec", "short[3]" }

local function run_model(seed, options)
  math.randomseed(seed)
  local vm = support.create_runtime(options)
  local Vec = vm.app:define("struct Vec", { "byte tag", "float y" })
  local classes, instances, field_count = {}, {}, 0
  local function choose(list) return list[math.random(#list)] end

  -- A model value of a struct or an inline array is the number in its last element.
  local function create_value(field, may_be_instance)
    local number = math.random(100)
    if field.type == "boolean" then return number > 50 end
    if field.type == "String" then return "text" .. number end
    if field.type ~= "Root" and field.type ~= "Object" then return number end
    if may_be_instance and instances[1] then return choose(instances).object end
    return field.type == "Object" and number or nil
  end
  local function to_field_value(field, value)
    return field.type == "Vec" and Vec(0, value) or field.type == "short[3]" and { 0, 0, value } or value
  end
  local function from_field_value(field, value)
    return field.type == "Vec" and value.y or field.type == "short[3]" and value[3] or value
  end

  local function declare_fields(class)
    local members = {}
    for index = 1, math.random(3) do
      field_count = field_count + 1
      local field = { name = "f" .. field_count, type = choose(TYPES), is_static = math.random(5) == 1 }
      local declaration = ("public %s%s %s"):format(field.is_static and "static " or "", field.type, field.name)
      local initial = math.random(2) == 1 and create_value(field, field.is_static) or nil
      local is_reference = field.type == "String" or field.type == "Object" or field.type == "Root"
      field.default = initial or not is_reference and 0 or nil
      if field.type == "boolean" then field.default = initial or false end
      field.read = vm:compile_function(
        load(("return function(owner) local v for _ = 1, 2 do v = owner.%s end return v end"):format(field.name))()
      )
      members[index] = { declaration, initial and to_field_value(field, initial) }
      table.insert(class.fields, field)
      table.insert(class.declarations, declaration)
    end
    return members
  end

  local function define_class(parent)
    local class = { parent = parent, fields = {}, declarations = {}, statics = { values = {}, views = {} } }
    class.header = parent and ("public class C%d extends %s"):format(#classes, parent.class.name) or "public class Root"
    class.class = vm.app:define(class.header, declare_fields(class))
    table.insert(classes, class)
  end

  -- Calls `visit(field, owner, state)` for each field of the instance, and each static one of its classes.
  local function visit_fields(instance, visit)
    local class = instance.class
    while class do
      for _, field in ipairs(class.fields) do
        visit(
          field,
          field.is_static and class.class.static or instance.object,
          field.is_static and class.statics or instance
        )
      end
      class = class.parent
    end
  end

  local function check_field(field, owner, state)
    local expected = (state.values[field] or { field.default })[1]
    local value = field.read(owner)
    assert(from_field_value(field, value) == expected, ("seed %d: %s differs"):format(seed, field.name))
    if field.type ~= "Vec" and field.type ~= "short[3]" then return end
    assert(rawequal(state.views[field] or value, value), ("seed %d: the view of %s differs"):format(seed, field.name))
    state.views[field] = value
  end

  local function check_instance(instance)
    visit_fields(instance, check_field)
    assert(instance.hash == instance.object:hashCode() and instance.holder[1] == instance.object)
  end

  local actions = {
    function() define_class(choose(classes)) end,
    function()
      local class = choose(classes)
      class.class:redefine(declare_fields(class))
    end,
    function()
      local class = choose(classes)
      local object = class.class()
      table.insert(instances, {
        class = class,
        object = object,
        hash = object:hashCode(),
        holder = vm:array("Object", { object }),
        values = {},
        views = {},
      })
    end,
    function()
      visit_fields(choose(instances), function(field, owner, state)
        if math.random(4) > 1 then return end
        local value = create_value(field, true)
        owner[field.name], state.values[field], state.views[field] = to_field_value(field, value), { value }, nil
      end)
    end,
    function() check_instance(choose(instances)) end,
    function()
      if #instances > 5 then table.remove(instances, math.random(#instances)) end
      vm[choose { "scavenge", "scavenge", "collect" }](vm)
    end,
  }

  define_class()
  actions[3]()
  for _ = 1, STEP_COUNT do
    choose(actions)()
    assert(vm:verify())
  end
  for _, instance in ipairs(instances) do
    check_instance(instance)
  end

  local fresh_vm <close> = albedo.new()
  fresh_vm.app:define("struct Vec", { "byte tag", "float y" })
  for _, class in ipairs(classes) do
    local fresh = fresh_vm.app:define(class.header, class.declarations)
    assert.equal(tostring(fresh:layout()), tostring(class.class:layout()))
  end
end

describe("random additions of fields agree with a model", function()
  local seed_count = tonumber(os.getenv "ALBEDO_SEED_COUNT") or 2
  for _, mode in ipairs {
    { "in the interpreter", { compile_threshold = false } },
    { "in compiled code", { compile_threshold = 0 } },
    { "under stress", { stress = true } },
  } do
    it(mode[1], function()
      for seed = 1, seed_count do
        run_model(support.seed + seed, mode[2])
      end
    end)
  end
end)
