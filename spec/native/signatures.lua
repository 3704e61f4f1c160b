-- Generates C functions with random signatures, over random structs, unions and bit fields. Each writes the
-- arguments that it gets into a trace and returns a value chosen by the global `turn`; each has a driver that calls any
-- function of its signature with values chosen likewise.
-- A value is a type and a number, from which both C and Lua make it.
local albedo = require "albedo"

local signatures = {}

local function list_integer_values(bits, signed)
  local low = signed and -(1 << bits - 1) or 0
  local high = low + (1 << bits) - 1
  if bits == 64 then return { 0, 1, -1, math.maxinteger, math.mininteger, 1 << 32, 0x123456789abcdef } end
  return { 0, 1, low, high, high // 2, high // 2 + 1, signed and -1 or high - 1 }, { low - 1, high + 1 }
end

local function create_scalar_type(name, c, values, invalid_values)
  return { name = name, c = c, values = values, invalid_values = invalid_values }
end

local SCALARS = {
  create_scalar_type("boolean", "_Bool", { true, false }, { 0, 1 }),
  create_scalar_type("byte", "int8_t", list_integer_values(8, true)),
  create_scalar_type("ubyte", "uint8_t", list_integer_values(8)),
  create_scalar_type("short", "int16_t", list_integer_values(16, true)),
  create_scalar_type("ushort", "uint16_t", list_integer_values(16)),
  create_scalar_type("char", "uint16_t", list_integer_values(16)),
  create_scalar_type("int", "int32_t", list_integer_values(32, true)),
  create_scalar_type("uint", "uint32_t", list_integer_values(32)),
  create_scalar_type("long", "int64_t", list_integer_values(64), { 0.5, 2 ^ 64 }),
  create_scalar_type("ulong", "uint64_t", list_integer_values(64), { 0.5, 2 ^ 65 }),
  create_scalar_type("size_t", "size_t", list_integer_values(64), { 0 / 0, math.huge }),
  create_scalar_type("float", "float", { 0.0, -0.0, 1.5, 0x1.fffffep127, -0x1p-149, math.huge, 0x1p24 }, { false }),
  create_scalar_type(
    "double",
    "double",
    { 0.0, -0.0, 0.1, 0x1.fffffffffffffp1023, -0x1p-1074, -math.huge, 0x1p53 },
    { true }
  ),
  create_scalar_type("pointer", "void *", { 0, 8, -1, 1 << 47, math.mininteger }, { 8, "text" }),
  create_scalar_type("String", "const char *", { "", "text", false, "héllo", ("long "):rep(10) }, { 1, "a\0b" }),
}
local TYPES = {}
for _, type in ipairs(SCALARS) do
  TYPES[type.name] = type
  type.floating = type.name == "float" or type.name == "double"
end

local function format_literal(type, value)
  if type.name == "String" then return value and ('"%s"'):format(value) or "0" end
  if type.name == "boolean" then return value and "1" or "0" end
  if type.floating then return (("%a"):format(value):gsub("inf", "__builtin_inf()")) end
  return ("(%s)0x%xULL"):format(type.c, value)
end

local function join_formatted(list, format, separator)
  local parts = {}
  for i, item in ipairs(list) do
    parts[i] = format(item, i)
  end
  return table.concat(parts, separator or "")
end

-- Whether field `index` gets a value. Only one member of a union does.
local function has_value(struct, index)
  return not struct.fields[index].is_unnamed and (struct.active_index or index) == index
end

-- The Lua value that C's make_TYPE(n) gives. `classes` has the runtime's structs by name.
function signatures.value(type, n, vm, classes)
  if type.fields then
    local struct = classes[type.name]()
    for i, field in ipairs(type.fields) do
      for k = 1, has_value(type, i) and (field.length or 1) or 0 do
        local holder, key = field.length and struct["f" .. i] or struct, field.length and k or "f" .. i
        holder[key] = signatures.value(field.type, n + i + k, vm, classes)
      end
    end
    return struct
  end
  local value = type.values[n % #type.values + 1]
  if type.name == "pointer" then return value ~= 0 and albedo.pointer(value) or nil end
  if type.name == "String" then return value or nil end
  return value
end

-- What C's note_TYPE(value) writes.
function signatures.note(type, value)
  if type.fields then
    return join_formatted(type.fields, function(field, i)
      if not has_value(type, i) then return "" end
      if not field.length then return signatures.note(field.type, value["f" .. i]) end
      local parts = {}
      for k = 1, field.length do
        parts[k] = signatures.note(field.type, value["f" .. i][k])
      end
      return table.concat(parts)
    end)
  end
  if type.name == "pointer" then return value and ("%p "):format(value) or "(nil) " end
  if type.name == "String" then return (value or "NULL") .. " " end
  if type.name == "boolean" then return ({ [true] = "1 ", [false] = "0 " })[value] end
  assert(math.type(value) == (type.floating and "float" or "integer"), "a number of the wrong kind")
  return (type.floating and "%a " or "%d "):format(value)
end

local function scalar_source(type)
  local note = type.floating and 'note("%a ", (double)v)'
    or type.name == "pointer" and 'note("%p ", v)'
    or type.name == "String" and 'note("%s ", v ? v : "NULL")'
    or 'note("%lld ", (long long)v)'
  return (
    (
      "typedef $C t_$N; static t_$N make_$N(int n) { static t_$N v[] = {$V}; return v[n % $L]; }\n"
      .. "static void note_$N(t_$N v) { $W; }\n"
    ):gsub("%$(%u)", {
      C = type.c,
      N = type.name,
      V = join_formatted(type.values, function(value) return format_literal(type, value) end, ", "),
      L = #type.values,
      W = note,
    })
  )
end

local function format_bit_field(field, index)
  return ("%s %s : %d"):format(field.type.c, field.is_unnamed and "" or "f" .. index, field.width)
end

-- layout_TYPE() writes the size, the alignment, each offset, and for each bit field the bytes with only its bits set.
local function layout_source(type)
  local statements = join_formatted(type.fields, function(field, i)
    if field.is_unnamed then return "" end
    if not field.width then return ('note("%%zu ", offsetof(t_$N, f%d)); '):format(i) end
    return ("memset(&v, 0, sizeof v); v.f%d = -1; note_bytes(&v, sizeof v); "):format(i)
  end)
  local source = 'void layout_$N(void) { t_$N v; note("%zu %zu ", sizeof v, _Alignof(t_$N)); ' .. statements .. "}\n"
  return (source:gsub("%$N", type.name))
end

-- What layout_TYPE() writes, from Albedo's layout of `class`.
function signatures.describe_layout(type, vm, class)
  local offsets = {}
  for _, row in ipairs(class:layout()) do
    offsets[row.name or ""] = row.offset
  end
  local Probe = vm:loader():define("struct Probe", { "byte first", type.name .. " second" })
  return ("%d %d "):format(class.size, Probe.size - class.size)
    .. join_formatted(type.fields, function(field, i)
      if field.is_unnamed then return "" end
      if not field.width then return offsets["f" .. i] .. " " end
      local value = class()
      value["f" .. i] = field.type.name == "boolean" or field.type.all_ones
      return albedo.string(value, class.size):gsub(".", function(byte) return ("%02x"):format(byte:byte()) end) .. " "
    end)
end

local function struct_source(type)
  local function each_element(statement)
    return join_formatted(type.fields, function(field, i)
      if not has_value(type, i) then return "" end
      local words = { T = field.type.name, I = i, E = "v.f" .. i .. (field.length and "[k - 1]" or "") }
      return ("for (int k = 1; k <= %d; k++) %s; "):format(field.length or 1, (statement:gsub("%$(%u)", words)))
    end)
  end
  return (
    (
      "typedef $K { $F} t_$N;\nstatic t_$N make_$N(int n) { t_$N v; $Mreturn v; }\n"
      .. "static void note_$N(t_$N v) { $W}\n"
    ):gsub("%$(%u)", {
      K = (type.active_index and "union" or "struct") .. (type.is_packed and " __attribute__((packed))" or ""),
      N = type.name,
      F = join_formatted(type.fields, function(field, i)
        if field.width then return format_bit_field(field, i) .. "; " end
        return ("t_%s f%d%s; "):format(field.type.name, i, field.length and "[" .. field.length .. "]" or "")
      end),
      M = each_element "$E = make_$T(n + $I + k)",
      W = each_element "note_$T($E)",
    })
  ) .. layout_source(type)
end

-- A parameter has a `type`, and a `passing_mode`: nil for by value, "ref" or "array". Parameter i gets value
-- `turn` + i, the result value `turn`, and C gives what a `ref` points at value `turn` + 2i.
local function function_source(case)
  local function c_type(p) return "t_" .. p.type.name .. (p.passing_mode and " *" or " ") end
  local fixed, result = case.fixed or #case.parameters, case.result and "t_" .. case.result.name or "void"
  local head = join_formatted(
    { table.unpack(case.parameters, 1, fixed) },
    function(p, i) return c_type(p) .. "a" .. i end,
    ", "
  )
  head = case.fixed and head .. ", ..." or head == "" and "void" or head
  local body = join_formatted(case.parameters, function(p, i)
    local name = p.type.name
    if i > fixed then
      local promoted = p.type.floating and "double" or p.type.fields and c_type(p) or "__typeof__(+(t_" .. name .. ")0)"
      if name == "pointer" or name == "String" then promoted = c_type(p) end
      return ("note_%s(va_arg(rest, %s)); "):format(name, promoted)
    end
    local write = p.passing_mode == "ref" and ("*a%d = make_%s(turn + %d); "):format(i, name, 2 * i) or ""
    return ("note_%s(%sa%d); %s"):format(name, p.passing_mode and "*" or "", i, write)
  end)
  if case.fixed then body = ("va_list rest; va_start(rest, a%d); %sva_end(rest); "):format(fixed, body) end
  local call = ("f(%s)"):format(join_formatted(case.parameters, function(p, i)
    local value = ("make_%s(turn + %d)"):format(p.type.name, i)
    return p.passing_mode and ("(t_%s[]){%s}"):format(p.type.name, value) or value
  end, ", "))
  if case.result then
    body, call =
      body .. ("return make_%s(turn); "):format(case.result.name), ("note_%s(%s)"):format(case.result.name, call)
  end
  return ("%s %s(%s) { %s}\n"):format(result, case.name, head, body)
    .. ("void drive_%s(__typeof__(%s) *f) { if (!f) f = %s; %s; }\n"):format(case.name, case.name, case.name, call)
end

local PRELUDE = [[
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
static char text[1 << 16];
static int length, turn;
#define note(...) (length += sprintf(text + length, __VA_ARGS__))
static void note_bytes(void *bytes, int count) {
  for (int i = 0; i < count; i++) note("%02x", ((unsigned char *)bytes)[i]);
  note(" ");
}
void set_turn(int n) { turn = n; }
const char *take_trace(void) { text[length] = 0; length = 0; return text; }
]]

local function pick_random(list) return list[math.random(#list)] end

local function random_field_type(structs)
  local roll = math.random(10)
  if roll == 1 and #structs > 0 then return structs[math.random(math.min(#structs, 12))] end
  -- The last scalar type, String, is excluded.
  local type = roll <= 4 and pick_random { TYPES.float, TYPES.double } or SCALARS[math.random(#SCALARS - 1)]
  return type == TYPES.char and TYPES.ushort or type
end

-- `bit_field_types` collects a type for the values of each bit field.
local function random_bit_field(bit_field_types, may_be_unnamed)
  if math.random(10) == 1 then return { type = TYPES.boolean, width = 1 } end
  local bits, is_signed = pick_random { 8, 16, 32, 64 }, math.random(2) == 1
  local c, width = ("%sint%d_t"):format(is_signed and "" or "u", bits), math.random(bits)
  if may_be_unnamed and math.random(6) == 1 then
    return { type = { c = c }, width = pick_random { 0, width }, is_unnamed = true }
  end
  local type = create_scalar_type("b" .. #bit_field_types + 1, c, {})
  for i, value in ipairs((list_integer_values(width, is_signed))) do
    type.values[i] = is_signed and width == 1 and -(value & 1) or value
  end
  type.all_ones = is_signed and -1 or (1 << width) - 1
  bit_field_types[#bit_field_types + 1] = type
  return { type = type, width = width }
end

-- Small ones, which travel in registers, are the hard ones.
local function random_struct(structs, bit_field_types)
  local fields, usual = {}, math.random(4) == 1 and random_field_type(structs)
  local struct =
    { name = "S" .. #structs + 1, fields = fields, invalid_values = { 1 }, is_packed = math.random(5) == 1 }
  local has_bit_fields, is_union = math.random(3) == 1, math.random(4) == 1
  struct.may_be_refused = struct.is_packed
  for i = 1, math.random(pick_random { 2, 3, 5 }) + (has_bit_fields and 1 or 0) do
    fields[i] = has_bit_fields and math.random(4) > 1 and random_bit_field(bit_field_types, i > 1)
      or { type = usual or random_field_type(structs), length = math.random(6) == 1 and math.random(4) or nil }
    struct.may_be_refused = struct.may_be_refused or fields[i].is_unnamed or fields[i].type.may_be_refused
  end
  while is_union and (not struct.active_index or fields[struct.active_index].is_unnamed) do
    struct.active_index = math.random(#fields)
  end
  return struct
end

-- Sets `by_value_error` to the error for each struct that Albedo does not pass by value, and returns the others.
local function select_passable_structs(structs)
  local vm <close> = albedo.new()
  signatures.define_structs(vm, structs)
  local passable = {}
  for _, struct in ipairs(structs) do
    local is_passable, failure = pcall(vm.import, vm, albedo.library().abs, ("void f(%s)"):format(struct.name))
    passable[#passable + 1], struct.by_value_error = is_passable and struct or nil, not is_passable and failure or nil
  end
  return passable
end

-- A case is `scalar` when all that it passes fits in a register, and `plain` when it passes everything by value.
local function random_case(structs, passable_structs)
  local case = { parameters = {}, scalar = math.random(2) == 1, plain = math.random(3) > 1 }
  local usual = math.random(4) == 1 and pick_random(SCALARS)
  local function random_type()
    if not case.scalar and math.random(3) == 1 then return pick_random(passable_structs) end
    return math.random(4) > 1 and usual
      or math.random(5) == 1 and pick_random { TYPES.float, TYPES.double }
      or pick_random(SCALARS)
  end
  local count = math.random(0, 24)
  if not case.plain and count > 0 and math.random(3) == 1 then case.fixed = math.random(count) end
  for i = 1, count do
    local type, passing_mode = random_type(), nil
    if not case.plain and i <= (case.fixed or count) and type ~= TYPES.String and math.random(4) == 1 then
      passing_mode = case.scalar and "array" or pick_random { "array", "ref" }
      if type.fields then type = pick_random(structs) end
    end
    if passing_mode and type == TYPES.char then type = TYPES.ushort end
    case.parameters[i] = { type = type, passing_mode = passing_mode }
  end
  case.result = math.random(10) > 1 and random_type() or nil
  return case
end

-- Structs that take several registers, of one kind or both, at each position up to and past the last of each kind.
local BOUNDARY_STRUCTS = {
  { "long", "double" },
  { "double", "int" },
  { "int", "float", "float" },
  { "long", "byte" },
  { "float", "float", "float" },
  { "double", "double", "double", "double" },
}

local function boundary_cases(structs, cases)
  for _, names in ipairs(BOUNDARY_STRUCTS) do
    local struct = { name = "S" .. #structs + 1, fields = {}, invalid_values = { 1 } }
    for i, name in ipairs(names) do
      struct.fields[i] = { type = TYPES[name] }
    end
    structs[#structs + 1] = struct
    for _, filler in ipairs { TYPES.long, TYPES.double } do
      for count = 4, 8 do
        local parameters = { { type = TYPES.double } }
        for i = 1, count do
          parameters[1 + i] = { type = filler }
        end
        table.move({ { type = struct }, { type = TYPES.int }, { type = TYPES.float } }, 1, 3, count + 2, parameters)
        cases[#cases + 1] = { parameters = parameters, result = struct, plain = true }
      end
    end
  end
end

local function format_declaration(case)
  return ("%s %s(%s%s)"):format(
    case.result and case.result.name or "void",
    case.name,
    join_formatted(case.parameters, function(p, i)
      local format = p.passing_mode == "ref" and "ref %s" or p.passing_mode == "array" and "%s[]" or "%s"
      return (i - 1 == case.fixed and "... " or "") .. format:format(p.type.name)
    end, ", "),
    case.fixed == #case.parameters and ", ..." or ""
  )
end

-- Returns the cases, the struct types in the order to define them, and the C source.
function signatures.generate(seed, count)
  math.randomseed(seed)
  local structs, cases, bit_field_types = {}, {}, {}
  for i = 1, 120 do
    structs[i] = random_struct(structs, bit_field_types)
  end
  boundary_cases(structs, cases)
  local passable_structs = select_passable_structs(structs)
  for i = #cases + 1, count do
    cases[i] = random_case(structs, passable_structs)
  end
  for i, case in ipairs(cases) do
    case.name = "f" .. i
    case.declaration = format_declaration(case)
  end
  return cases,
    structs,
    PRELUDE
      .. join_formatted(SCALARS, scalar_source)
      .. join_formatted(bit_field_types, scalar_source)
      .. join_formatted(structs, struct_source)
      .. join_formatted(cases, function_source)
end

function signatures.define_structs(vm, structs)
  local classes = {}
  for _, struct in ipairs(structs) do
    local members = {}
    for i, field in ipairs(struct.fields) do
      members[i] = field.width and format_bit_field(field, i)
        or ("public %s%s f%d"):format(field.type.name, field.length and "[" .. field.length .. "]" or "", i)
    end
    local keyword = (struct.is_packed and "packed " or "") .. (struct.active_index and "union" or "struct")
    classes[struct.name] = vm.app:define(("public %s %s"):format(keyword, struct.name), members)
  end
  return classes
end

return signatures
