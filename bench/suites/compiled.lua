-- Reflection, C calls and temporary objects inside compiled code.
local variants = require "bench.suites.variants"

local JDKS = { "jdk8", "jdk17", "jdk25" }
local NO_ALLOCATION = { variant = "albedo", metric = "bytes", target = 0 }
local MAX_DIRECT_RATIO = 1.2

local DIRECT_READ, DIRECT_CALL = "r = r + points[slot].x", "r = eight:m0(r)"
-- Name, description, the direct statement and the one that should cost the same.
local DIRECT_ROWS = {
  { "unsafe-field", "unsafe field accessor", DIRECT_READ, "r = r + get_x(points[slot])" },
  { "field-reference", "field reference", DIRECT_READ, "r = r + x_reference(points[slot]).value" },
  { "path", "compiled path", DIRECT_READ, "r = r + x_path(points[slot])" },
  { "field-get", "constant `field:get`", DIRECT_READ, "r = r + x_field:get(points[slot])" },
  { "unsafe-method", "unsafe method accessor", DIRECT_CALL, "r = unsafe_m0(eight, r)" },
  { "delegate", "delegate", DIRECT_CALL, "r = bound_m0(r)" },
  { "invoke", "constant `method:invoke`", DIRECT_CALL, "r = m0:invoke(eight, r)" },
}

local function create_compiled(name, statement)
  return variants.create_lua(name, {
    fixtures = "compiled",
    code = "run_compiled(n)",
    has_own_loop = true,
    measures_allocation = true,
    statement = statement,
  })
end

local function create_goal(baselines, target) return { variant = "albedo", baselines = baselines, target = target } end

---@return bench.Row[]
return function()
  local rows = {}
  local function add_row(name, description, row_variants, statement, goals)
    table.insert(row_variants, create_compiled("albedo", statement))
    local row = { name = name, description = description, variants = row_variants, goals = goals, forks = 3 }
    -- Albedo recompiles as its profile grows, and a JDK needs longer still.
    row.warmup_seconds = row_variants[1].job and 0.05 or 0.8
    table.insert(rows, row)
  end

  local function create_jdk_variants(workload) return variants.create_managed(workload, { dotnet = false }, {}) end

  for _, entry in ipairs(DIRECT_ROWS) do
    local name, description, direct, statement = table.unpack(entry)
    local goals = { create_goal({ "direct" }, MAX_DIRECT_RATIO), NO_ALLOCATION }
    add_row(name, description, { create_compiled("direct", direct) }, statement, goals)
  end
  add_row(
    "c-call",
    "a C function, `add(int, int)`",
    { variants.create_lua("luajit", { fixtures = "luajit", code = "bodies.add(1, r)" }) },
    "r = add(1, r)",
    { create_goal({ "luajit" }, 1.2) }
  )
  add_row(
    "invoke-rotation",
    "`method:invoke`, 8 methods in rotation",
    create_jdk_variants "invoke",
    "r = methods[slot]:invoke(eight, r)",
    { create_goal(JDKS, 0.5), NO_ALLOCATION }
  )
  add_row(
    "lookup-invoke",
    "`get_method`, then `invoke`",
    create_jdk_variants "lookup_invoke",
    'r = Eight:get_method(method_names[slot], "int"):invoke(eight, r)',
    { create_goal(JDKS, 0.5) }
  )
  add_row(
    "proxy",
    "a call through a proxy that forwards it by `invoke`",
    create_jdk_variants "proxy",
    "r = forwarding_proxy:step(r)",
    { create_goal(JDKS, 0.5), NO_ALLOCATION }
  )
  add_row("temporary", "a temporary object that does not escape", {}, "r = LuaPair(r, i).x + 1", { NO_ALLOCATION })
  local compilation = variants.create_lua("albedo", {
    fixtures = "compiled",
    options = { compile_threshold = 0 },
    setup = "for index = 1, n do bodies_to_compile[index] = create_body() end",
    code = "bodies_to_compile[i](point, points)",
    check = 'vm:get_compilation(bodies_to_compile[n]).state == "compiled"',
  })
  table.insert(rows, {
    name = "compilation",
    description = "compiling one body of 100 instructions",
    variants = { compilation },
    goals = { create_goal(nil, 0.3e-3) },
  })
  return rows
end
