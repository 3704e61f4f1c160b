-- Generates a program from a seed: a class hierarchy, helper functions, an entry function and its inputs.
--
-- A program is a tree of strings and lists. A list with a `minimal` field stays valid if that text replaces it. Every
-- program terminates: loops are bounded, and a function calls only earlier ones, or itself with a smaller depth.
local grammar = require "spec.compiler.random_bodies.grammar"
local prelude = require "spec.compiler.random_bodies.prelude"

local random = math.random
local SUBCLASS_COUNT, INPUT_COUNT, MAX_ITERATIONS, MAX_CALL_COST, MAX_LOCALS = 5, 4, 5, 1500, 60
local VARIABLE_TYPES = { "integer", "float", "number", "boolean", "string", "object", "any", "array", "vector", "list" }
local ENTRY_PARAMETERS = { "long", "long", "double", "Number", "String", "Base", "Object", "boolean" }

local declared_types = {}
for _, row in ipairs(grammar.declared_types) do
  declared_types[row[1]] = { name = row[1], value_type = row[2], template = row[3] }
end

local function choose_element(list) return list[random(#list)] end
local function is_chosen(probability) return random() < probability end
local function get_field_name(type_name) return type_name:gsub("long%[%]", "array") .. "_field" end

local function join_nodes(nodes)
  local list = {}
  for i, node in ipairs(nodes) do
    list[i] = { i > 1 and ", " or "", node }
  end
  return list
end

local Generator = {}
Generator.__index = Generator

local nonterminals = {} -- those that depend on the scope

function Generator:choose_declared_type()
  if is_chosen(0.4) then return choose_element { "long", "long", "double", "Base" } end
  local name = choose_element(grammar.declared_types)[1]
  return name == "Vec" and self.weights.struct == 0 and "int" or name
end

-- Biased towards numbers.
function Generator:choose_variable_type()
  local name = VARIABLE_TYPES[random(is_chosen(0.5) and 3 or #VARIABLE_TYPES)]
  return name == "vector" and self.weights.struct == 0 and "object" or name
end

function Generator:create_name(prefix)
  self.name_count = self.name_count + 1
  return prefix .. self.name_count
end

function Generator:declare_variable(name, value_type, is_constant)
  self.variables = { name = name, type = value_type, is_constant = is_constant, next = self.variables }
  self.variables.count = self.variables.next and self.variables.next.count + 1 or 1
  return name
end

function Generator:find_variable(value_type, must_be_assignable)
  local candidates, variable = {}, self.variables
  while variable do
    if (variable.type == value_type or not value_type) and not (must_be_assignable and variable.is_constant) then
      candidates[#candidates + 1] = variable
    end
    variable = variable.next
  end
  return candidates[1] and choose_element(candidates)
end

-- Calls `generate` with the fields of `overrides` set, and then restores those and the variables in scope.
function Generator:enter_scope(overrides, generate)
  local saved = { variables = self.variables }
  for name, value in pairs(overrides) do
    saved[name], self[name] = self[name], value
  end
  local node = generate()
  for name, value in pairs(saved) do
    self[name] = value
  end
  return node
end

function Generator:expand_template(template)
  template = template:gsub("`(.-)`", function(choices)
    local words = {}
    for word in choices:gmatch "%S+" do
      words[#words + 1] = word
    end
    return choose_element(words)
  end)
  local node, offset = {}, 1
  for first, name, after in template:gmatch "()%$([%a_]+)()" do
    node[#node + 1] = template:sub(offset, first - 1)
    node[#node + 1] = nonterminals[name] and nonterminals[name](self) or self:generate_expression(name)
    offset = after
  end
  node[#node + 1] = template:sub(offset)
  return node
end

function Generator:expand_production(name)
  while true do
    local production = choose_element(grammar.productions[name])
    if is_chosen(self.weights[production[1]]) then return self:expand_template(production[2]) end
  end
end

function Generator:generate_leaf(value_type)
  local variable, literals = self:find_variable(value_type), grammar.literals[value_type]
  if variable and is_chosen(0.75) then return { variable.name } end
  if literals then return { choose_element(literals) } end
  return value_type == "int" and { choose_element(grammar.literals.small) } or self:generate_leaf "integer"
end

function Generator:generate_expression(value_type)
  self.cost = self.cost + self.frequency
  local subtypes = grammar.subtypes[value_type]
  if subtypes and is_chosen(0.55) then return self:generate_expression(choose_element(subtypes)) end
  local node
  if self.depth > 0 and is_chosen(0.7) then
    node = self:enter_scope({ depth = self.depth - 1 }, function()
      local callee = is_chosen(0.3 * self.weights.call) and self:find_callee(value_type)
      return callee and { "(", self:generate_call(callee), ")" } or self:expand_production(value_type)
    end)
  else
    node = self:generate_leaf(value_type)
  end
  node.minimal = (grammar.literals[value_type] or grammar.literals.index)[1]
  return node
end

-- A type is a declared type's name, or else a type of values.
function Generator:generate_values(types)
  local values = {}
  for i, name in ipairs(types) do
    local template = declared_types[name] and declared_types[name].template or "$" .. name
    values[i] = self:expand_template(is_chosen(0.1 * self.weights.fault) and "$any" or template)
  end
  return values
end

local function get_value_type(name) return declared_types[name] and declared_types[name].value_type or name end

function Generator:find_callee(result_type)
  local candidates = {}
  for _, callee in ipairs(self.callees) do
    local is_accessible = not callee.is_private or self.owner == "Base" or is_chosen(self.weights.fault)
    local has_type = not result_type or get_value_type(callee.results[1]) == result_type
    if is_accessible and has_type and callee.cost * self.frequency < MAX_CALL_COST then
      candidates[#candidates + 1] = callee
    end
  end
  return candidates[1] and choose_element(candidates)
end

-- The start of a call, up to its arguments, and any that precede the declared ones.
function Generator:choose_call_form(callee)
  if callee.kind == "helper" then return callee.name .. "(" end
  if callee.kind == "super" then return ("%s.super.%s("):format(callee.owner, callee.name), "self" end
  local is_static = callee.kind == "static"
  if not is_chosen(0.5 * self.weights.reflection) then
    return (is_static and "Base.static.%s(" or "$object:%s("):format(callee.name)
  elseif is_chosen(0.5) then
    return ("methods.%s:invoke("):format(callee.name), is_static and "nil" or "$object"
  end
  return ("`delegates accessors`.%s("):format(callee.name), not is_static and "$object"
end

function Generator:generate_call(callee, depth_argument)
  self.cost = self.cost + callee.cost * self.frequency
  local start, receiver = self:choose_call_form(callee)
  local arguments = self:generate_values(callee.parameters)
  if callee.is_recursive then arguments[1] = depth_argument or self:expand_template "$small" end
  if callee.is_vararg and is_chosen(0.7) then table.insert(arguments, self:expand_template "$number, $any") end
  if receiver then table.insert(arguments, 1, self:expand_template(receiver)) end
  return { self:expand_template(start), join_nodes(arguments), ")" }
end

function Generator:generate_statements(count)
  local statements = { minimal = "" }
  for i = 1, count do
    statements[i] = { ("  "):rep(self.nesting), self:expand_production "statement", ";\n", minimal = "" }
  end
  return statements
end

function nonterminals.class() return choose_element { "Base", "Class" .. random(SUBCLASS_COUNT - 1) } end

function nonterminals:private_field()
  return self:expand_template(self.owner == "Base" and "$object.secret" or "$object.long_field")
end

function nonterminals:field_store()
  local declared = declared_types[self:choose_declared_type()]
  return self:expand_template(("$object.%s = %s"):format(get_field_name(declared.name), declared.template))
end

function nonterminals:assignment()
  local first = self:find_variable(nil, true)
  if not first then return "" end
  local second = self:find_variable(first.type, true)
  local template = is_chosen(0.2) and "A, B = B, $TYPE" or "A = $TYPE"
  if first.type:find "^[ifn]" and is_chosen(0.4) then template = "A = A `+ - *` $TYPE" end
  return self:expand_template((template:gsub("%u+", { A = first.name, B = second.name, TYPE = first.type })))
end

function Generator:generate_locals(types, values)
  if self.variables.count > MAX_LOCALS then return "" end
  local names = {}
  for i, name in ipairs(types) do
    names[i] = self:declare_variable(self:create_name "v", get_value_type(name))
  end
  return { "local ", table.concat(names, ", "), " = ", values }
end

function nonterminals:declaration()
  local value_type = self:choose_variable_type()
  return self:generate_locals({ value_type }, self:generate_expression(value_type))
end

function nonterminals:call()
  local callee = self:find_callee()
  if not callee then return "" end
  local call = self:generate_call(callee)
  if #callee.results == 0 or is_chosen(0.2) then return call end
  if is_chosen(0.1) then return { "log(", call, ")" } end
  if is_chosen(self.weights.interpreter) then return { "log(count_arguments(", call, "))" } end
  return self:generate_locals(callee.results, call)
end

function nonterminals:protected_call()
  local callee = self:find_callee()
  if not callee or callee.kind == "super" then return "" end
  self.cost = self.cost + callee.cost * self.frequency
  local start = ({ helper = "%s", static = "Base.static.%s", instance = "first.%s" })[callee.kind]:format(callee.name)
  local arguments = self:generate_values(callee.parameters)
  if callee.is_recursive then arguments[1] = self:expand_template "$small" end
  if callee.kind == "instance" then table.insert(arguments, 1, self:expand_template "$object") end
  local has_handler = is_chosen(0.3)
  table.insert(arguments, 1, has_handler and start .. ", debug.traceback" or start)
  local call = { has_handler and "xpcall(" or "pcall(", join_nodes(arguments), ")" }
  return { "do local has_succeeded, result = ", call, " log(has_succeeded) log(result) end" }
end

function nonterminals:block()
  local count = self.nesting < 4 and random(self.nesting < 2 and 4 or 2) or 0
  local statements = self:enter_scope(
    { nesting = self.nesting + 1 },
    function() return self:generate_statements(count) end
  )
  return { "\n", statements, ("  "):rep(self.nesting) }
end

nonterminals["return"] = function(self)
  local callee = #self.results == 1 and is_chosen(0.3) and self:find_callee(get_value_type(self.results[1]))
  if callee and table.concat(callee.results) == self.results[1] then
    return { "return ", self:generate_call(callee) }
  end
  return { "return ", join_nodes(self:generate_values(self.results)) }
end

function nonterminals:jump()
  if self.is_in_loop and is_chosen(0.5) then return "break" end
  return self.labels[1] and "goto " .. choose_element(self.labels) or ""
end

function nonterminals:labeled_block()
  local label = self:create_name "skip"
  local block = self:enter_scope(
    { labels = { label, table.unpack(self.labels) } },
    function() return nonterminals.block(self) end
  )
  return { "do do", block, "end ::", label, ":: end" }
end

function nonterminals:loop()
  local loop = choose_element(grammar.loops)
  local names = { I = self:create_name "i", V = self:create_name "v" }
  local function expand_line(line) return self:expand_template((line:gsub("%f[%w][IV]%f[%W]", names))) end
  local counter, label = self:create_name "count", self:create_name "done"
  local first_line = expand_line(loop[1])
  local overrides = { frequency = self.frequency * 4, is_in_loop = not loop[1]:find "^::" or self.is_in_loop }
  local body = self:enter_scope(overrides, function()
    for i, value_type in ipairs(loop[2]) do
      self:declare_variable(i == 1 and names.I or names.V, value_type, true)
    end
    return is_chosen(0.3) and { " ", nonterminals.labeled_block(self) } or { " do", nonterminals.block(self), "end" }
  end)
  if loop.is_bounded then return { first_line, body, " ", expand_line(loop[3]) } end
  local exit = loop[1]:find "^::" and "goto " .. label or "break"
  local limit = (" %s = %s + 1 if %s > %d then %s end"):format(counter, counter, counter, MAX_ITERATIONS, exit)
  return { "do local ", counter, " = 0 ", first_line, limit, body, " ", expand_line(loop[3]), " ::", label, ":: end" }
end

-- A function expression. It sets `callee.cost`, the approximate count of expressions that one call evaluates.
function Generator:generate_function(callee, owner, statement_count)
  local overrides =
    { results = callee.results, owner = owner, cost = 1, frequency = 1, is_in_loop = false, labels = {} }
  overrides.nesting, overrides.callees = self.nesting + 1, table.move(self.callees, 1, #self.callees, 1, {})
  return self:enter_scope(overrides, function()
    local names, has_receiver = {}, callee.kind == "instance" or callee.kind == "constructor"
    for i, name in ipairs(callee.parameters) do
      names[i] = self:declare_variable(self:create_name "p", get_value_type(name), callee.is_recursive and i == 1)
    end
    local node = { "function(", has_receiver and (names[1] and "self, " or "self") or "", table.concat(names, ", ") }
    node[#node + 1] = callee.is_vararg and (names[1] and ", ...)\n" or "...)\n") or ")\n"
    if has_receiver then self:declare_variable("self", "object", true) end
    node[#node + 1] = callee.prologue and callee.prologue(names) or ""
    node[#node + 1] = callee.is_vararg and '  log(select("#", ...)) log((...))\n' or ""
    if callee.kind == "instance" and owner ~= "Base" and not callee.is_recursive then
      local inherited = setmetatable({ kind = "super", owner = owner }, { __index = callee })
      table.move({ inherited, inherited }, 1, 2, #self.callees + 1, self.callees)
    end
    node[#node + 1] = self:generate_statements(statement_count)
    local recursion_count = callee.is_recursive and random(2) or 0
    if callee.is_recursive then
      node[#node + 1] = { "  if ", names[1], " <= 0 then ", nonterminals["return"](self), " end\n" }
    end
    for _ = 1, recursion_count do
      local call = self:generate_call(setmetatable({ cost = 0 }, { __index = callee }), names[1] .. " - 1")
      node[#node + 1] = { "  ", callee.results[1] and self:generate_locals(callee.results, call) or call, ";\n" }
    end
    node[#node + 1] = callee.epilogue and callee.epilogue() or { "  ", nonterminals["return"](self), "\n" }
    node[#node + 1] = "end"
    callee.cost = math.max(callee.cost, self.cost * ({ 1, 5, 31 })[recursion_count + 1])
    return node
  end)
end

function Generator:create_signature(kind, name, choose_type, max_result_count)
  local callee = { kind = kind, name = name, parameters = {}, results = {}, cost = 0, is_recursive = is_chosen(0.15) }
  callee.parameters[1] = callee.is_recursive and "int" or nil
  for _ = 1, is_chosen(0.05) and 12 or random(0, 3) do
    table.insert(callee.parameters, choose_type(self))
  end
  for i = 1, is_chosen(0.1) and 0 or random(max_result_count) do
    callee.results[i] = choose_type(self)
  end
  return callee
end

function Generator:generate_helper(statement_count)
  local callee = self:create_signature("helper", self:create_name "helper", self.choose_variable_type, 3)
  callee.is_vararg = is_chosen(0.15)
  local body = self:generate_function(callee, false, statement_count)
  return callee, { "local ", callee.name, " ", callee.name, " = ", body }
end

function nonterminals:closure()
  if self.nesting > 2 or self.variables.count > MAX_LOCALS then return "" end
  local callee, definition = self:generate_helper(random(2))
  local call = self:generate_call(callee)
  return { definition, "; ", callee.results[1] and self:generate_locals(callee.results, call) or call }
end

-- It calls nothing, since `saved_closure` could otherwise recurse.
function nonterminals:escaping_closure()
  return self:enter_scope(
    { depth = 0 },
    function() return self:expand_template "function() $assignment return $any end" end
  )
end

function Generator:add_member(owner, declaration, body)
  table.insert(
    self.members[owner],
    { '  ["', declaration, '"] = ', body, ",\n", minimal = owner ~= "Base" and "" or nil }
  )
end

-- Appends the statements that look the method up to `lookups`.
function Generator:generate_method(lookups)
  local callee = self:create_signature(
    is_chosen(0.25) and "static" or "instance",
    self:create_name "m",
    self.choose_declared_type,
    1
  )
  callee.is_private = is_chosen(0.15)
  local signature = ("%s %s(%s)"):format(
    callee.results[1] or "void",
    callee.name,
    table.concat(callee.parameters, ", ")
  )
  local static = callee.kind == "static" and "static " or ""
  local owners = { "Base" }
  for i = 1, (callee.is_private or static ~= "") and 0 or SUBCLASS_COUNT do
    owners[#owners + 1] = is_chosen(0.4) and "Class" .. i or nil
  end
  for _, owner in ipairs(owners) do
    local body = self:generate_function(callee, owner, random(0, self.size // 3))
    self:add_member(owner, (callee.is_private and "private " or "public ") .. static .. signature, body)
  end
  local declaring_class = "Base"
  if not callee.is_private and static == "" and is_chosen(0.4) then
    declaring_class = "Shape"
    table.insert(self.members.Shape, ("  %q,\n"):format(signature))
  end
  self.callees[#self.callees + 1] = callee
  local lookup = [[
methods.NAME = CLASS:get_declared_method("NAME"TYPES):set_accessible(true)
delegates.NAME, accessors.NAME = methods.NAME:bind(), albedo.unsafe.method(Base, "SIGNATURE")
]]
  local types = table.concat(callee.parameters, " "):gsub("%S+", ', "%0"')
  local fields = { NAME = callee.name, CLASS = declaring_class, TYPES = types, SIGNATURE = static .. signature }
  lookups[#lookups + 1] = { (lookup:gsub("%u%u+", fields)), minimal = "" }
end

-- A constructor has only simple statements, since others could construct.
function Generator:generate_constructor(owner)
  local callee = { kind = "constructor", parameters = { "long", "double" }, results = {}, cost = 0 }
  function callee.prologue(names)
    local format = owner == "Base" and "  self.id, self.double_field = %s, %s\n"
      or "  " .. owner .. ".super(self, %s, %s)\n"
    return format:format(names[1], names[2])
  end
  function callee.epilogue()
    local weights = setmetatable({ construction = 0, reflection = 0, fault = 0 }, { __index = self.weights })
    return self:enter_scope({ weights = weights, depth = 0 }, function()
      local template = "  self.long_field, self.`float_field Object_field Number_field` = $integer, $number\n"
      return { is_chosen(0.6) and self:expand_template(template) or "", minimal = "" }
    end)
  end
  self:add_member(owner, ("public %s(long, double)"):format(owner), self:generate_function(callee, owner, 0))
end

function Generator:generate_classes()
  local fields = {}
  for i, declared in ipairs(grammar.declared_types) do
    fields[i] = ('  "public %s %s",\n'):format(declared[1], get_field_name(declared[1]))
  end
  local node = {
    { 'local Shape = loader:define("public interface Shape", {\n', self.members.Shape, "})\n" },
    { 'Base = loader:define("public class Base implements Shape", {\n', fields, prelude.base_members },
    { self.members.Base, "})\n" },
  }
  for i = 1, SUBCLASS_COUNT do
    local name, parent_index = "Class" .. i, random(0, i - 1)
    local header = ("public class %s extends %s"):format(name, parent_index == 0 and "Base" or "Class" .. parent_index)
    node[#node + 1] = { name, ' = loader:define("', header, '", {\n', self.members[name], "})\n" }
  end
  -- The last subclass is defined at its first use, when code may have been compiled without it.
  local override = ' Class5:redefine { ["public long get_version()"] = negate_id }'
  node[#node] = { "function create_late(id) if not Class5 then ", node[#node], is_chosen(0.5) and override or "" }
  node[#node + 1] = " end return Class5(id, 0.25) end\n"
  return node
end

-- The entry returns its variables, so that no computation is dead.
function Generator:generate_entry()
  local is_method = is_chosen(0.6)
  local callee = { kind = "static", parameters = ENTRY_PARAMETERS, results = { "Object" }, cost = 0 }
  function callee.epilogue()
    local node, variable = {}, self.variables
    while variable.next do
      node[#node + 1] = is_chosen(0.6) and { "  log(", variable.name, ")\n", minimal = "" } or nil
      variable = variable.next
    end
    return { node, "  ", nonterminals["return"](self), "\n" }
  end
  local body = self:generate_function(callee, is_method and "Base", self.size)
  if not is_method then return { "local body = ", body, "\nlocal entry = vm:compile_function(body)\n" } end
  local declaration = ("public static Object run(%s)"):format(table.concat(ENTRY_PARAMETERS, ", "))
  self:add_member("Base", declaration, body)
  local entry = is_chosen(0.8) and "Base.static.run" or "function(...) return body:invoke(nil, ...) end"
  local lookup = ('local body = Base:get_method("run", "%s")\n'):format(table.concat(ENTRY_PARAMETERS, '", "'))
  return { lookup, "local entry = ", entry, "\n" }
end

function Generator:generate_inputs()
  local node = {}
  for i = 1, INPUT_COUNT do
    local object = i == INPUT_COUNT and is_chosen(0.5) and "create_late(5)" or "$object"
    local values = "$integer, $integer, $float, $number, $string, " .. object .. ", $any, $boolean"
    node[i] = { "  function() return ", self:expand_template(values), " end,\n", minimal = "" }
  end
  return node
end

local function generate_weights()
  local weights = { core = 1 }
  for _, feature in ipairs(grammar.features) do
    weights[feature[1]] = is_chosen(feature[2]) and 0.2 + 0.8 * random() or 0
  end
  weights.fault, weights.interpreter = weights.fault / 6, weights.interpreter / 3
  return weights
end

-- The first line of a program is a comment with a table of runtime options and of parameters for Lua's collector.
local function generate_settings()
  local format = "-- { compile_threshold = %d, inlining = %s, inflation_threshold = %s, young = %q, collector = %q, "
    .. "reflection_profile = %q, reflection_boxing = %s }\n"
  return format:format(
    choose_element { 0, 0, 0, 0, 1, 3 },
    is_chosen(0.8),
    choose_element { 0, 0, 2, 15, false },
    choose_element { "64k", "1m" },
    choose_element { "incremental", "generational" },
    choose_element { "per_site", "per_site", "shared" },
    is_chosen(0.3)
  )
end

local function generate_program(seed)
  math.randomseed(seed)
  local generator = setmetatable({ name_count = 0, callees = {}, members = { Shape = {}, Base = {} } }, Generator)
  generator.weights, generator.size, generator.depth =
    generate_weights(), random(2, is_chosen(0.05) and 40 or 10), random(1, 3)
  generator.nesting, generator.cost, generator.frequency = 0, 0, 1
  generator.owner, generator.results, generator.labels, generator.is_in_loop = false, {}, {}, false
  generator:declare_variable("constant_integer", "integer", true)
  generator:generate_constructor "Base"
  for i = 1, SUBCLASS_COUNT do
    generator.members["Class" .. i] = {}
    generator:generate_constructor("Class" .. i)
  end
  local helpers, lookups = {}, {}
  for _ = 1, random(0, 7) do
    if is_chosen(0.35) then
      local callee, definition = generator:generate_helper(random(0, generator.size // 3))
      table.insert(generator.callees, callee)
      helpers[#helpers + 1] = { definition, "\n", minimal = "" }
    else
      generator:generate_method(lookups)
    end
  end
  local entry = generator:generate_entry()
  local inputs = generator:enter_scope({ depth = 0 }, function() return generator:generate_inputs() end)
  return {
    { generate_settings(), prelude.declarations, helpers, generator:generate_classes(), lookups, prelude.state, entry },
    { "return { entry = entry, body = body, reset_state = reset_state, list_state = list_state,\n" },
    { "take_trace = take_trace, inputs = {\n", inputs, "} }\n" },
  }
end

local function append_text(node, parts)
  if type(node) == "string" or node.is_minimized then
    parts[#parts + 1] = type(node) == "string" and node or node.minimal
    return
  end
  for _, child in ipairs(node) do
    append_text(child, parts)
  end
end

local function format_program(program)
  local parts = {}
  append_text(program, parts)
  return table.concat(parts)
end

return { generate_program = generate_program, format_program = format_program }
