-- The fixed parts of a random program. They share its chunk, so that bodies reach their names as upvalues.
local prelude = {}

-- Precedes the generated functions.
prelude.declarations = [[
local albedo, vm, library = ...
local loader = vm:loader { name = "random" }
local Base, Class1, Class2, Class3, Class4, Class5, create_late, constructor, trace, first, second, third, counter
local origin, packet, integers, bytes, chars, ints, floats, doubles, flags, strings, objects, covariant, values, matrix
local vectors, packets, numbers, record, visited, instance, prototype, version
local shared_integer, shared_float, shared_number, shared_object, shared_value, shared_function, saved_closure
local long_field, float_field, next_field, secret_field, hidden_field, total_field, integer_fields, all_fields, getters
local get_reference, get_secret, set_secret, get_path, set_path, get_next_path
local methods, delegates, accessors = {}, {}, {}
local constant_integer, constant_float = 12, 0.75
local integer_field_names = { "byte_field", "int_field", "long_field", "char_field" }
local function log(value) trace[#trace + 1] = value == nil and "nil" or value end
local function identity(...) return ... end
local function negate(number) return -number end
local function count_arguments(...) return select("#", ...) end
local function replace_nan(number) return number ~= number and 0.5 or number end
local function read_secret(object) return object.secret end
local function increment_shared() shared_integer = shared_integer + 1 end
local function iterate_squares(limit, index) if index < limit then return index + 1, index * index end end
local function create_range(limit)
  local index = 0
  return function() index = index + 1 return index <= limit and index or nil end
end
local function negate_id(self) return ~self.id end
local versions = { function(self) return self.id end, negate_id }
local function redefine_version()
  version = 3 - version
  Base:redefine { ["public long get_version()"] = versions[version] }
end
local list_metatable = { __index = { 10, 20.5, key = 30 } }
local logging_metatable = { __newindex = function(list, key, value) log(key) rawset(list, key, value) end }
local defaults = setmetatable({ 1, 2.5 }, { __index = function(_, key) log(key) return 7 end })
local closable = setmetatable({}, { __close = function() log "closed" end })
local proxy = setmetatable({}, {
  __index = function(_, key) log(key) return 5 end,
  __newindex = function(_, key, value) log(key) log(value) end,
  __add = function(_, right) return right + 1 end,
  __idiv = function(_, right) log(right) return 2 end,
  __concat = function(_, right) return right end,
  __len = function() return 9 end,
  __call = function(_, argument) return argument end,
  __eq = function() log "__eq" return true end,
  __lt = function() log "__lt" return 1 end,
  __le = function() log "__le" return nil end,
})
local Vec
Vec = loader:define("public struct Vec", {
  ["public Vec()"] = function() end,
  ["public Vec add(Vec)"] = function(self, other) other.x = other.x + self.x return Vec(other.x, self.y + other.y) end,
  ["public void scale(double)"] = function(self, factor) self.x, self.y = self.x * factor, self.y * factor end,
  "public double x", "public double y",
  ["public Vec(double, double)"] = function(self, x, y) self.x, self.y = x, y end,
  ["public double get_norm()"] = function(self) return self.x * self.x + self.y * self.y end,
})
local Packet = loader:define("public struct Packet", { "byte kind", "Vec at", "short[3] scores", "uint count" })
local Lazy = loader:define("public class Lazy", {
  "public static long value", static = function(class) class.static.value = 11 end,
})
local Counter = loader:define("public class Counter", {
  "public long count", { "public byte step", 3 }, ["public long bump(Counter this, int)"] = library.counter_bump,
})
local libm = albedo.library "m"
local Native = loader:define("public class Native", {
  ["public static int add(int, int)"] = library.add,
  ["public static double fabs(double)"] = libm.fabs,
  ["public static float floor(float)"] = libm.floorf,
})
local ldexp = vm:import(libm, "double ldexp(double, int)")
local same_word = vm:import(library, "ulong same_word(ulong)")
local divide = vm:import(library, "int divide(int, int, ref int)")
local fail_with = vm:import(library, "int fail_with(int)")
local length_or_minus_one = vm:import(library, "int length_or_minus_one(String)")
local scale = vm:import(library, "double scale(double[], int, double)")
local vec_dot = vm:import(library, "double vec_dot(Vec, Vec)", loader)
local vec_swapped = vm:import(library, "Vec vec_swapped(Vec)", loader)
local vec_double = vm:import(library, "void vec_double(ref Vec)", loader)
]]

-- The members of Base besides a field of each declared type and the generated methods.
prelude.base_members = [[
  "public Base next", "public Packet packet", "public final long id", "private long secret",
  "public static long total", "public static byte narrow", "public static float ratio", "public static String label",
  "public static Base instance", "public static Object value", { "public static final int LIMIT", 100 },
  ["public long get_version()"] = versions[1],
  ["public long get_long()"] = function(self) return self.long_field end,
  ["public int get_int()"] = function(self) return self.int_field end,
  ["private long get_secret()"] = function(self) return self.secret end,
  ["public Base add(Base)"] = function(self, other) return Base(self.id + other.id, self.double_field) end,
]]

-- Follows the classes. Its functions reset and list all mutable state.
prelude.state = [[
version, constructor = 1, Class1:get_constructor("long", "double")
long_field, float_field, next_field = Base:get_field "long_field", Base:get_field "float_field", Base:get_field "next"
secret_field, hidden_field = Base:get_declared_field("secret"):set_accessible(true), Base:get_declared_field "secret"
total_field, integer_fields, all_fields, getters = Base:get_field "total", {}, {}, {}
for i, name in ipairs(integer_field_names) do integer_fields[i] = Base:get_field(name) end
for _, field in ipairs(Base:get_fields()) do
  if field.name:find "_field$" then all_fields[#all_fields + 1] = field end
end
table.sort(all_fields, function(left, right) return left.name < right.name end)
for i, name in ipairs { "get_version", "get_long", "get_int", "get_secret" } do
  getters[i] = Base:get_declared_method(name):set_accessible(true)
end
get_secret, set_secret = albedo.unsafe.field(Base, "long secret")
get_reference = albedo.unsafe.field(Base, "ref long secret")
get_path, set_path = Base:compile "long_field"
get_next_path = Base:compile "next.next.int_field"
local function reset_state()
  if version ~= 1 then redefine_version() end
  math.randomseed(1)
  trace, first, second, third, counter = {}, Class1(1, 0.5), Class2(-2, 3), Base(1 << 40, -0.0), Counter()
  first.next, second.next, origin, packet = second, third, Vec(1, -2), Packet()
  integers, bytes = vm:array("long", { 3, -1, math.mininteger, 1 << 53 }), vm:array("byte", { -128, 127, 0, 1 })
  chars, ints = vm:array("char", { 65535, 0, 1, 2 }), vm:array("int", { -1 << 31, 5, -6, 7 })
  floats, doubles = vm:array("float", { 0.1, -0.0, 1, 2 }), vm:array("double", { 0.1, 0 / 0, -1, 2 ^ 63 })
  flags, strings = vm:array("boolean", { true, false, true, false }), vm:array("String", { "a", "", "key", "10" })
  objects = vm:array(Base, { first, second, Class3(3, 3), Class4(4, 4) })
  covariant, values = vm:array(Class1, 4), vm:array("Object", { 1, 2.5, "a", first })
  matrix = vm:array("long[]", { integers, integers, vm:array("long", 4), vm:array("long", 6) })
  vectors, packets = vm:array(Vec, 4), vm:array(Packet, 2)
  numbers, record, visited = { 1, 2.5, -3, 4 }, { count = 2, weight = 1.5, owner = first, value = "a" }, {}
  prototype = { inherited = 6, scale = function(self, factor) return self.inherited * factor end }
  instance = setmetatable({}, { __index = prototype })
  shared_integer, shared_float, shared_number = 5, 2.5, 1
  shared_object, shared_value, shared_function, saved_closure = second, nil, negate, identity
  global_integer, global_value, global_function = 8, nil, negate
  local static = Base.static
  static.total, static.narrow, static.ratio, static.label, static.instance, static.value = 0, 1, 0.5, "b", third, nil
end
local function take_trace()
  local previous_trace = trace
  trace = {}
  return previous_trace
end
local function list_state()
  local static = Base.static
  return {
    first, second, third, counter, origin, packet, integers, bytes, chars, ints, floats, doubles, flags,
    strings, objects, covariant, values, matrix, vectors, packets, numbers, record, instance, prototype, version,
    shared_integer, shared_float, shared_number, shared_object, shared_value, global_integer, global_value,
    static.total, static.narrow, static.ratio, static.label, static.instance, static.value,
    visited[first], visited[second], visited[third], math.random(0),
  }
end
]]

return prelude
