-- Generates random class hierarchies, and writes them as Java source for DirectCalls.java.
local hierarchies = {}

local VISIBILITIES = { "private", "", "", "protected", "protected", "public" }

-- Each has Java source, in which $ is the static type, and the equivalent in Lua.
hierarchies.operations = {
  { kind = "virtual", java = "(($) o).m(1)", run = function(receiver) return receiver:m(1) end },
  { kind = "virtual", java = '(($) o).m("")', run = function(receiver) return receiver:m "" end },
  { kind = "virtual", java = "(($) o).f", run = function(receiver) return receiver.f end },
  { kind = "static", java = "$.s(1)", run = function(_, class) return class.static.s(1) end },
  { kind = "static", java = "$.g", run = function(_, class) return class.static.g end },
  { kind = "super", java = "super.m(1)", run = function(receiver, class) return class.super.m(receiver, 1) end },
}

local function choose_item(list) return list[math.random(#list)] end

local function add_member(class, member)
  member.id = ("%s#%d"):format(class.name, #class.members + 1)
  table.insert(class.members, member)
end

local function add_members(class, parameter_types, result_types)
  local function choose_modifiers(suffix)
    if class.is_interface then return suffix == "" and "public default" or "public static" end
    return choose_item(VISIBILITIES) .. suffix
  end
  local probability = class.is_interface and 0.3 or 0.6
  for _, parameter in ipairs(parameter_types) do
    for _, method in ipairs { { "m", "" }, { "s", " static" } } do
      if math.random() < probability then
        local result = choose_item(result_types)
        add_member(
          class,
          { name = method[1], modifiers = choose_modifiers(method[2]), type = result, parameter = parameter }
        )
      end
    end
  end
  if not class.is_interface and math.random() < probability then
    add_member(class, { name = "f", modifiers = choose_modifiers "", type = "String" })
  end
  if math.random() < probability then
    add_member(class, { name = "g", modifiers = choose_modifiers " static", type = "String" })
  end
end

local function add_class(hierarchy, simple_name, superclass, interface)
  local class = { simple_name = simple_name, superclass = superclass, interface = interface, members = {} }
  class.is_interface = simple_name:sub(1, 1) == "I"
  class.is_public = class.is_interface or math.random() < 0.85
  class.package = hierarchy.name .. "." .. choose_item { "a", "a", "b", "c" }
  class.loader = math.random(hierarchy.loader_count)
  if superclass and not superclass.is_public then
    class.package, class.loader = superclass.package, superclass.loader
  end
  class.name = class.package .. "." .. simple_name
  table.insert(hierarchy.classes, class)
  return class
end

function hierarchies.generate_hierarchy(seed)
  math.randomseed(seed)
  local hierarchy = { name = "h" .. seed, classes = {}, loader_count = math.random(2) }
  -- Across loaders, a bridge can override a method that the covariant method itself does not.
  hierarchy.has_bridges = seed % 2 == 0 or hierarchy.loader_count > 1
  local parameter_types = choose_item { { "int" }, { "int" }, { "int", "long" }, { "long", "Object", "String" } }
  hierarchy.has_overloads, hierarchy.has_covariance = #parameter_types > 1, math.random(2) == 1
  local interfaces = { add_class(hierarchy, "I1") }
  interfaces[2] = add_class(hierarchy, "I2", nil, interfaces[1])
  local classes = {}
  for index = 1, math.random(3, 5) do
    local superclass = classes[math.random() < 0.8 and index - 1 or 1]
    classes[index] = add_class(hierarchy, "C" .. index, superclass, interfaces[math.random(8)])
  end
  for _, class in ipairs(hierarchy.classes) do
    add_members(class, parameter_types, hierarchy.has_covariance and { "Object", "String" } or { "Object" })
  end
  add_class(hierarchy, "Unrelated")
  return hierarchy
end

function hierarchies.is_subtype(class, supertype)
  if not class or class == supertype then return class ~= nil end
  return hierarchies.is_subtype(class.superclass, supertype) or hierarchies.is_subtype(class.interface, supertype)
end

function hierarchies.format_header(class, name)
  local header = ("%s %s %s"):format(
    class.is_public and "public" or "",
    class.is_interface and "interface" or "class",
    name
  )
  if class.superclass then header = header .. " extends " .. class.superclass.name end
  if not class.interface then return header end
  return header .. (class.is_interface and " extends " or " implements ") .. class.interface.name
end

function hierarchies.format_member(member, result_type)
  local declaration = ("%s %s %s"):format(member.modifiers, result_type or member.type, member.name)
  return member.parameter and ("%s(%s x)"):format(declaration, member.parameter) or declaration
end

function hierarchies.get_probe_id(caller, operation_index, static_type)
  return ("%s_%d_%s"):format(caller.name:gsub("%.", "_"), operation_index, static_type.simple_name)
end

local function add_probes(lines, hierarchy, caller)
  for index, operation in ipairs(hierarchies.operations) do
    for _, static_type in ipairs(hierarchy.classes) do
      local id = hierarchies.get_probe_id(caller, index, static_type)
      local body = ("{ return %s; }"):format((operation.java:gsub("%$", static_type.name)))
      if operation.kind == "super" then
        body = ("{ return ((%s) o).call%s(); } private Object call%s() %s"):format(caller.name, id, id, body)
      end
      if static_type.simple_name ~= "Unrelated" and (operation.kind ~= "super" or static_type == caller) then
        table.insert(lines, ("static Object probe%s(Object o) %s //probe %s"):format(id, body, id))
      end
    end
  end
end

-- Each member evaluates to its own id.
function hierarchies.format_source(hierarchy)
  local lines = {}
  for _, class in ipairs(hierarchy.classes) do
    table.insert(lines, ("//class %s %s %d"):format(hierarchy.name, class.name, class.loader))
    table.insert(lines, ("package %s; %s {"):format(class.package, hierarchies.format_header(class, class.simple_name)))
    for _, member in ipairs(class.members) do
      local definition = (member.parameter and '{ return "%s"; }' or '= "%s".intern();'):format(member.id)
      table.insert(lines, ("%s %s //member %s"):format(hierarchies.format_member(member), definition, member.id))
    end
    if not class.is_interface then add_probes(lines, hierarchy, class) end
    table.insert(lines, "}")
  end
  return table.concat(lines, "\n")
end

return hierarchies
