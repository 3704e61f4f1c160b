-- Calls from Lua, against a hand-written binding or against a simpler operation of Albedo.
local variants = require "bench.suites.variants"

-- A workload defines the job that every variant runs, and each peer's overrides of it.
local add = {
  job = { code = "add(1, r)" },
  floor = { check = 0 },
  swig = {},
  luajit = { code = "bodies.add(1, r)" },
}
local mixed = {
  job = { code = "mixed(1, 0.5, -1, 0.5, true, r)" },
  floor = { check = 0 },
  swig = {},
  luajit = { code = "bodies.mixed(1, 0.5, -1, 0.5, true, r)" },
}
local method = {
  job = { code = "point:step(r)" },
  floor = { code = "receiver:step(r)", check = 0 },
  swig = {},
  luajit = {},
}
local inherited = { job = { code = "derived:step(r)" }, floor = method.floor, swig = {} }
local invoke = { job = method.job, floor = method.floor }
local lua_method = { job = method.job, plain = {} }
local read = {
  job = { code = "point.x", check = 1 },
  floor = { check = 'r == "x"' },
  plain = {},
  swig = {},
  luajit = { code = "r + points[band(i, 7)].x", check = "r == n" },
}
local bare_read = { job = read.job, floor = read.floor }
local write = {
  job = { code = "point.x = i", check = "point.x == n" },
  floor = { check = 'point.x == "x"' },
  plain = {},
  swig = {},
  luajit = { code = "points[band(i, 7)].x = i", check = "points[band(n, 7)].x == n" },
}
local construct = {
  job = { code = "Point(i, 2)", check = "r.x == n and r.y == 2", processor_time = true },
  floor = { check = 'type(r) == "userdata"' },
  swig = {},
  luajit = { code = "r = Point() bodies.point_init(r, i, 2) points[band(i, 7)] = r" },
}
local lua_construct = { job = construct.job, plain = {} }
local callback = {
  job = { code = "repeat_call(callback, n)", has_own_loop = true },
  floor = {},
  luajit = { code = "bodies.repeat_call(callback, n)" },
}

-- Name, description, target, workload, and Albedo's code where it differs.
local ROWS = {
  { "add-static", "`add(int, int)`, static", 0.70, add },
  { "add-bound", "`add(int, int)`, bound", 0.70, add, "bound_add(1, r)" },
  { "mixed", "six mixed arguments", 0.60, mixed },
  { "method", "`obj:m(int)`, on a class with fields", 0.35, method },
  { "inherited", "the same, inherited from three levels up", 0.35, inherited },
  { "invoke", "`method:invoke(obj, int)`", 0.45, invoke, "step:invoke(point, r)" },
  { "body", "`obj:m(int)` with a Lua body", 0.65, lua_method, "point:next(r)" },
  { "read", "read `obj.x`", 0.42, read },
  { "unsafe-get", "an unsafe getter", 0.42, bare_read, "get_x(point)" },
  { "write", "write `obj.x`", 0.42, write },
  {
    "private",
    "private `self.x` inside an interpreted body",
    0.55,
    bare_read,
    "point:read_hidden(n)",
    has_own_loop = true,
    options = { compile_threshold = false },
  },
  { "construct-c", "construct a two-field object and drop it, C constructor", 1.5, construct, "CPair(i, 2)" },
  { "construct-lua", "the same, Lua constructor", 2.0, lua_construct, "LuaPair(i, 2)" },
  { "callback", "C calling back into Lua", 1.0, callback },
}

-- Name, target, the job, and the job that it is compared with.
local RELATIVE_ROWS = {
  { "nested-read", 1.5, { code = "particle.position.x", check = 1 }, { code = "point.x and point.x", check = 1 } },
  { "element", 1.2, { code = "ints[2]", check = 0 }, read.job },
  { "peek", 1.2, { code = 'peek(address, "int")', check = 0 }, read.job },
  { "poke", 1.2, { code = 'poke(address, "int", i)', check = 'peek(address, "int") == n' }, read.job },
  {
    "get-method",
    1.0,
    { code = 'Point:get_method("step", "int")', check = "r == step" },
    { code = "CPair(i, 2)", check = construct.job.check },
  },
}

---@param entry table an element of RELATIVE_ROWS
---@return bench.Row
local function create_relative_row(entry)
  local name, target, job, baseline_job = table.unpack(entry)
  return {
    name = name,
    description = ("`%s`, with `%s` as the baseline"):format(job.code, baseline_job.code),
    variants = { variants.create_lua("baseline", baseline_job), variants.create_lua("albedo", job) },
    goals = { { variant = "albedo", baselines = { "baseline" }, target = target } },
    forks = 3,
  }
end

---@return bench.Row[]
return function()
  local rows = {}
  for index, entry in ipairs(ROWS) do
    local name, description, target, workload, code = table.unpack(entry)
    local row_variants = {
      variants.create_lua("handwritten", workload.job, { fixtures = "handwritten" }),
      variants.create_lua(
        "albedo",
        workload.job,
        { code = code, has_own_loop = entry.has_own_loop, options = entry.options }
      ),
    }
    for _, peer in ipairs { "floor", "plain", "swig", "luajit" } do
      if workload[peer] then
        row_variants[#row_variants + 1] = variants.create_lua(peer, workload.job, workload[peer], { fixtures = peer })
      end
    end
    local goals = { { variant = "albedo", baselines = { "handwritten" }, target = target } }
    rows[index] = { name = name, description = description, variants = row_variants, goals = goals, forks = 5 }
    -- A sample allocates more than one eden of objects, so that it includes the work of both collectors.
    if workload.job == construct.job then
      rows[index].count, rows[index].rounds, rows[index].forks = 2000000, 3, 2
    end
  end
  for _, entry in ipairs(RELATIVE_ROWS) do
    rows[#rows + 1] = create_relative_row(entry)
  end
  return rows
end
