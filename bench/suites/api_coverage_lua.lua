-- Every call of the Lua API, at sizes that the target suites do not cover. lua/api_coverage.lua has the fixtures.
local growth = require "bench.suites.growth"
local variants = require "bench.suites.variants"

-- Each group starts with its complexities and axes. Each case is a bench.Job: `code`, `check`, then named fields.
local GROUPS = {
  {
    { "flat members", "flat depth" },
    { "obj.x", 1 },
    { "obj.x = i", "obj.x == n" },
    { "obj:step(r)" },
    { "obj:by_default(r)" },
    { "obj:pick(r)" },
    { "obj:call_inner(r)" },
    { "child:next(r)" },
    { "Leaf.static.shared", 1 },
    { "Leaf.static.add(1, r)" },
    { "step:invoke(obj, r)" },
    { "field:get(obj)", 1 },
    { 'Leaf:get_method("step", "int")', "r == step" },
    { 'Leaf:get_field("x")', "r == field" },
    { 'Leaf:find_method("absent")', "r == nil" },
    { 'Leaf:find_field("absent")', "r == nil" },
    { 'pcall(Leaf.get_method, Leaf, "absent")', "r == false" },
  },
  {
    { "flat members" },
    { "Base.static.shared = i", "Base.static.shared == n" },
    { "obj.any_value = obj", "obj.any_value == obj" },
    { "obj.position.x = i", "obj.position.x == n" },
    { 'Base:get_declared_method("inner", "int")', 'r.name == "inner"' },
    { 'Base:get_declared_field("hidden")', 'r.name == "hidden"' },
    { "Base:get_constructor()", "r == constructor" },
    { "Base:get_declared_constructor()", "r == constructor" },
    { "#Base:get_constructors()", 1 },
    { "#Base:get_declared_constructors()", 1 },
    { "step.name and step.class and step.modifiers and step.return_type and step.id", 'r == "Base#step(int):int"' },
    { "#step.parameter_types", 1 },
    { "field.type", "r == field.type" },
    { "step:set_accessible(true)", "r == step" },
    { "step:accessor()", "r.tier" },
    { "step:invoke_boxed(obj, r)", "unboxed(r) == n" },
    { "field:get_boxed(obj)", "unboxed(r) == 1" },
    { "field:set(obj, i)", "obj.x == n" },
    { "step:bind(obj)", "r(1) == 2" },
    { "delegate(r)" },
    { "virtual:get_body()", "r == successor" },
    { "constructor:get_body()", 'type(r) == "function"' },
    { "get_x(obj)", 1 },
    { "set_x(obj, i)", "obj.x == n" },
    { "unsafe_call(obj, r)" },
    { 'albedo.unsafe.field(Base, "int x")(obj)', 1 },
    { 'albedo.unsafe.method("Base", "int inner(int)", app)(obj, r)' },
    { "virtual:pointer(obj):close()", "r == nil" },
    { 'Base:compile("link.x")(obj)', 1 },
    { "obj:hashCode()", "r == obj:hashCode()" },
    { "obj:equals(obj)", "r == true" },
    { "obj:toString()", 'r:find("Base@")' },
  },
  {
    { "linear members" },
    { "Base()", "r.x == 1" },
    { "Base:allocate()", "r.x == 0" },
    { "constructor:new_instance()", "r.x == 1" },
    { "unsafe_new()", "r.x == 1" },
    { 'albedo.unsafe.constructor(Base, "()")()', "r.x == 1" },
    { 'vm:loader():define("class Wide", extra_members)', 'r.name == "Wide"' },
    { 'vm:loader():define("public class Wide", extra_members, { hidden = true })():m1(r)' },
    { 'vm:loader():define("public class Sub extends Base", small)():next(r)', required_fixtures = "Base" },
    { 'Base:redefine { { "public int next(int)", successor } }', "Base.redefinitions >= n" },
    { "#Base:get_declared_methods()", "r > members // 2" },
    { "#Base:get_declared_fields()", "r > members // 2" },
    { "#Base:layout()", "r > members // 2" },
    { "summary:csv()", 'r:find("hidden")' },
    { "summary:json()", 'r:find("hidden")' },
    { "tostring(summary)", 'r:find("offset")' },
  },
  {
    { "linear members", "linear depth" },
    { "#Leaf:get_methods()", "r > members // 2 + depth" },
    { "#Leaf:get_fields()", "r > members // 2 + depth" },
  },
  {
    { "flat depth" },
    { "Base:is_assignable_from(Leaf)", "r == true" },
    { "Marker:cast(obj)", "r == obj" },
    { "albedo.class_of(obj)", "r == Leaf" },
    { "Leaf.name and Leaf.loader and Leaf.interfaces and Leaf.modifiers and Leaf.superclass", "r ~= Leaf" },
    { "obj:take_marker(r, obj)" },
    { "object_array[1] = obj", "object_array[1] == obj" },
  },
  {
    { "linear depth" },
    { "Child()", "r.x == 1" },
    { "follow(obj)", 1 },
    { "Base:compile(path)(obj)", 1 },
    { 'vm:loader():define("class Sub extends " .. Leaf.name, small)', "r.superclass == Leaf" },
  },
  {
    { "flat receivers" },
    { "objs[i % 64 + 1]:next(r)" },
    { "objs[i % 64 + 1]:step(r)" },
    { "objs[i % 64 + 1].x", 1 },
    { "virtual:invoke(objs[i % 64 + 1], r)" },
    { "step:invoke(objs[i % 64 + 1], r)" },
    { "field:get(objs[i % 64 + 1])", 1 },
    { "get_x(objs[i % 64 + 1])", 1 },
  },
  {
    { "flat chain" },
    { 'leaf_loader:load("Base", { initialize = true })', "r == Base" },
    { 'leaf_loader:find_loaded("Base")', "r == Base" },
    { "vm:loader { parent = leaf_loader }", "r.parent == leaf_loader" },
    {
      'vm:loader { parent = leaf_loader, order = "child-first", find = function() return Base end }:load "Base"',
      "r == Base",
    },
    { "leaf_loader.name and leaf_loader.parent", "r == leaf_loader.parent" },
    { "vm:loader({ parent = leaf_loader }):close()", "r == nil" },
  },
  {
    { "linear chain" },
    { 'vm:loader({ parent = leaf_loader }):load "Marker"', "r == Marker" },
    { 'vm:loader({ parent = leaf_loader }):define("class Small", small)', 'r.name == "Small"' },
    { 'pcall(leaf_loader.load, leaf_loader, "Absent")', "r == false" },
    { 'pcall(leaf_loader.load, vm:loader { parent = leaf_loader, path = "bench/?.lua" }, "Absent")', "r == false" },
  },
  {
    { "flat length" },
    { "ints[i % length + 1]", 1 },
    { "ints[i % length + 1] = i", "ints[n % length + 1] == n" },
    { "#ints", "r == length" },
    { "obj:take_byte(r, bytes)" },
    { "c_bytes(bytes)", 97 },
    { "c_pointer(buffer)", 97 },
    { 'albedo.peek(address, "byte", i % length)', 97 },
    { 'albedo.poke(address, "byte", 98, i % length)', "buffer[n % length + 1] == 98" },
    { "Blob:at(address).data[Blob.size]", 97 },
    { "albedo.pointer(i)", "r == albedo.pointer(n)" },
    { "albedo.pointer(buffer, length)", "albedo.peek(r, 'byte', -1) == 97" },
    { 'vm:view_array("byte", address, length)', "#r == length" },
    { "view[i % length + 1]", 97, setup = 'view = vm:view_array("byte", address, length)' },
    { "c_const(text)", 97 },
    { 'albedo.copy_memory(buffer, "b", 1)', "buffer[1] == 98" },
    { "albedo.errno()", 'math.type(r) == "integer"' },
    { "albedo.clock()", "r > 0" },
  },
  {
    { "linear length" },
    { 'vm:array("int", length)', "#r == length" },
    { 'vm:array("int", list)', "r[length] == 1" },
    { 'vm:array("byte", text)', "r[length] == 97" },
    { 'vm:buffer("byte", length)', "#r == length" },
    { "bytes:string()", "r == text" },
    { "r = 0 for _, one in ipairs(ints) do r = r + one end", "r == length" },
    { "obj.label = text r = obj.label", "r == text" },
    { "obj:take_string(r, text)" },
    { "obj:take_blob(r, blob)" },
    { "c_text(text)", 97 },
    { "c_echo(text)", "r == text" },
    { "albedo.string(address)", "r == text" },
    { "vm:intern(text)", "r == text" },
    { "vm:churn(length * 1000)", "vm:stats().allocated_bytes >= n * length * 1000" },
    { "obj:recurse(length // 2)", "r == length // 2" },
    { "repeat_call(callback, length)", "r == length" },
    { "#vm:why(leak.reference)", "r > 0" },
    { "#vm:leaks()", 1, required_fixtures = "leak" },
    { "#vm:explain(function() for _ = 1, length do step:invoke(obj, 1) end end)", "r > 0" },
    { "#tostring(albedo.chart { series = list })", "r > 100" },
  },
  {
    { "flat loaders" },
    { 'vm:loader():load "Base"', "r == Base", required_fixtures = "live_loaders" },
    {
      "vm:scavenge()",
      'r.kind == "young"',
      required_fixtures = "live_loaders",
      setup = "for _ = 1, 7 do vm:scavenge() end",
    },
    { "vm:stats()", "r.loaders > loaders", required_fixtures = "live_loaders" },
  },
  {
    { "linear loaders" },
    { "vm:collect()", "r.dictionary_entries > #live_loaders" },
    { "vm:loaders()", "r.loaders > #live_loaders" },
    { "vm:dictionary()", "r.entries > #live_loaders" },
    { "vm:accessors()", "r.generic", required_fixtures = "live_loaders" },
    { "#vm:why(live_loaders[#live_loaders])", "r > 0" },
  },
  {
    { "flat live_mib" },
    { "vm:scavenge()", 'r.kind == "young"', required_fixtures = "live" },
    { "CPair(i, 2)", "r.x == n", required_fixtures = "live" },
  },
  {
    { "linear live_mib" },
    { "vm:collect()", "r.after > #live << 20" },
    { "vm:verify()", "r == true", required_fixtures = "live" },
    { "vm:histogram()", "r.bytes > #live << 20" },
  },
  { { "flat lua_mib" }, { "vm:scavenge()", 'r.kind == "young"', required_fixtures = "lua_heap" } },
  {
    { "linear lua_mib" },
    { "vm:collect()", 'r.kind == "full"', required_fixtures = "lua_heap Base" },
    { "#vm:leaks()", 1, required_fixtures = "lua_heap leak" },
  },
  {
    { "flat members" },
    { "albedo.new():close()", "r == nil", required_fixtures = "Base" },
    { "vm:set { tenuring_threshold = 5 }", "vm:options().tenuring_threshold == 5", required_fixtures = "Base" },
    { "vm:options()", "r.heap > 0", required_fixtures = "Base" },
    { 'albedo.parse_jvm_flags "-Xmx1g -Xmn100m"', "r.heap == 1 << 30", required_fixtures = "Base" },
    { "vm:advance(2000000)", "vm:collect() and soft:get() == nil", setup = "soft = vm:soft(Base:allocate())" },
    { "#vm:events()", "r > 0", setup = "for _ = 1, 300 do vm:scavenge() end", required_fixtures = "Base" },
    { 'r = vm:on("gc", noop) r()', 'type(r) == "function"', required_fixtures = "Base" },
    { "vm:as(Base, noop)", "r == true" },
    { 'vm:box("int", i)', "unboxed(r) == n", required_fixtures = "Base" },
    { "vm:weak(obj)", "r:get() == obj" },
    { "vm:soft(obj)", "r:get() == obj" },
    { "weak:get()", "r == obj" },
    { "vm:where(obj)", 'type(r) == "string"' },
    { "albedo.library(library_path).add", "r ~= nil", required_fixtures = "Base" },
    { 'vm:import(bodies, "int add(int, int)")(1, r)', required_fixtures = "Base" },
    { 'albedo.get_symbol_address(bodies, "add")', "r == albedo.pointer(bodies.add)", required_fixtures = "Base" },
    { 'vm:import(albedo.pointer(bodies.add), "int (*)(int, int)")(1, r)', required_fixtures = "Base" },
    { 'vm:declare_c("typedef int num; num add(num a, num b);", bodies).add(1, r)', required_fixtures = "Base" },
    { 'r = vm:create_callback("bool (*)(void)", noop) r:close()', 'tostring(r) == "closed callback"' },
    { "r = vm:create_owned_pointer(buffer, noop) r:close()", 'tostring(r) == "closed pointer"' },
    { "vm:create_owned_pointer(buffer, noop):release()", "r == buffer" },
    { '#vm:bench { { "case", noop }, seconds = 0.001 }', 1, required_fixtures = "Base" },
  },
}

local function wrap_in_coroutine(loop) return ("coroutine.wrap(function() %s return r end)()"):format(loop) end

-- Each group is a baseline operation, followed by variants that should cost about the same.
local VARIANTS = {
  {
    { "obj:next(r)" },
    { "obj:pick(r)" },
    { 'obj:take_string(r, "text")' },
    { "obj:take_byte(r, bytes)" },
    { "obj:take_vec(r, vec)" },
    { "obj:take_refvec(r, vec)" },
    { "obj:take_base(r, obj)" },
    { "obj:take_object(r, obj)" },
    { "obj:take_object(r, i)" },
    { "obj:take_object(r, list)" },
    { "obj:take_integer(r, box)" },
    { "virtual:invoke(obj, r)" },
    { wrap_in_coroutine "for _ = 1, n do r = obj:next(r) end", has_own_loop = true },
  },
  {
    { "c_add(1, r)" },
    { 'c_text("a")', 97 },
    { "c_bytes(bytes)", 97 },
    { "c_pointer(buffer)", 97 },
    { "c_const(bytes)", 97 },
    { "c_sum(vec)", 0 },
    { "c_step(vec, i)" },
    { "c_increment(r)" },
    { wrap_in_coroutine "for _ = 1, n do r = c_add(1, r) end", has_own_loop = true },
  },
  { { "obj:next(obj:next(r)) - 1" }, { "obj:call_inner(r)" }, { "child:next(r)" } },
  { { "r + resume_plain(0)" }, { "r + resume_body(0)" } },
  { { "obj.x and obj.x", 1 }, { "obj.link.x", 1 }, { "obj.position.x", 0 }, { "Base.static.shared", 1 } },
  { { "CPair(i, 2)", "r.x == n" }, { "c_make(i, 2)", "r.x == n" }, { "Vec()", "r.x == 0" } },
  { { '#("%d"):format(i)', "r == #tostring(n)" }, { 'snprintf(bytes, 20, "%d", i)', "r == #tostring(n)" } },
  {
    { "obj.x", 1 },
    { "obj.link", "r == obj" },
    { "obj.label", 'r == "text"', setup = 'obj.label = "text"' },
    { "obj.any_value", 7, setup = "obj.any_value = 7" },
    { "vec.x", 0 },
    { "flags.mode", 5, setup = 'flags = vm.app:define("struct Flags", { "uint32_t mode : 3" })(5)' },
    { "ints[1]", 1 },
    { "field:get(obj)", 1 },
    { "obj.link = obj", "obj.link == obj" },
    { 'obj.label = "text"', 'obj.label == "text"' },
    { "obj.position = vec", "obj.position.x == 0" },
  },
}

local function create_variant(name, case, sizes)
  local job = {
    code = case[1],
    check = case[2],
    required_fixtures = case.required_fixtures,
    setup = case.setup,
    has_own_loop = case.has_own_loop,
  }
  return variants.create_lua(name, job, { fixtures = "api_coverage" }, sizes or {})
end

---@param quick boolean
---@return bench.Row[]
return function(quick)
  local rows = { style = "api_coverage" }
  for _, group in ipairs(GROUPS) do
    for _, scaling in ipairs(group[1]) do
      for _, case in ipairs { table.unpack(group, 2) } do
        local function create_sized_variant(name, axis, size) return create_variant(name, case, { [axis] = size }) end
        rows[#rows + 1] = growth.create_scaling_row(case[1], scaling, quick, create_sized_variant)
      end
    end
  end
  for _, group in ipairs(VARIANTS) do
    for _, case in ipairs { table.unpack(group, 2) } do
      rows[#rows + 1] = growth.create_comparison_row(
        case[1] .. " beside " .. group[1][1],
        create_variant("plain", group[1]),
        create_variant("this", case)
      )
    end
  end
  return rows
end
