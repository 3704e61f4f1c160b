-- Every way to reach a private member, from direct access to a boxed call with a lookup each time.
local variants = require "bench.suites.variants"

-- Each access mode: its name, its Lua code and its C workload. `@` is the member's name. `generic` disables inflation.
local FIELD_MODES = {
  { "direct, inside the class", "secret:direct_@(n)", "direct_field", has_own_loop = true },
  { "unsafe accessor", "unsafe_get(secret)", "unsafe_field" },
  { "compiled path", "compiled_get(secret)", "compiled_field" },
  { "cached reflection", "field:get(secret)", "field_get" },
  { "boxed reflection", "field:get_boxed(secret)", "field_get_boxed", boxed = true },
  { "reflection with a lookup", 'Secret:get_declared_field("@"):set_accessible(true):get(secret)', "field_lookup" },
}
local METHOD_MODES = {
  { "direct, inside the class", "secret:direct_@(n)", "direct_call", has_own_loop = true },
  { "unsafe accessor", "unsafe_call(secret, r)", "unsafe_call" },
  { "delegate", "delegate(r)", "bound_call" },
  { "reflection, generated accessor", "method:invoke(secret, r)", "invoke" },
  { "reflection, generic accessor", "method:invoke(secret, r)", "invoke", generic = true },
  { "boxed reflection", "method:invoke_boxed(secret, r)", "invoke_boxed", boxed = true },
  {
    "reflection with a lookup",
    'Secret:get_declared_method("@", "int"):set_accessible(true):invoke(secret, r)',
    "invoke_lookup",
  },
}

-- `condition` must be true of the last value read, which is `@`.
local TARGETS = {
  { "string", "a `String` field", FIELD_MODES, member = "token", type = "String", condition = '@ == "TopSecret"' },
  { "int", "an `int` field", FIELD_MODES, member = "counter", type = "int", condition = "@ == 1" },
  { "method", "a method", METHOD_MODES, member = "reveal", type = "int", condition = "@ == n" },
}

local function create_lua_variant(target, mode)
  return variants.create_lua(mode[1], {
    code = mode[2]:gsub("@", target.member),
    check = target.condition:gsub("@", mode.boxed and "unboxed(r)" or "r"),
    has_own_loop = mode.has_own_loop,
    measures_allocation = true,
    member = target.member,
    declaration = target.type .. " " .. target.member,
    -- The other modes run in the interpreter, so the direct access must too.
    options = { compile_threshold = false, inflation_threshold = not mode.generic and 15 },
  })
end

local function create_c_variant(target, mode)
  local settings = (" private=1 text=%d generic=%d"):format(target.type == "String" and 1 or 0, mode.generic and 1 or 0)
  return variants.create_native(mode[1], mode[3] .. settings)
end

---@return bench.Row[]
return function()
  local rows = { style = "access_modes" }
  for _, language in ipairs { { "lua", "Lua", create_lua_variant }, { "c", "C", create_c_variant } } do
    for _, target in ipairs(TARGETS) do
      local row_variants = {}
      for index, mode in ipairs(target[3]) do
        row_variants[index] = language[3](target, mode)
      end
      local description = ("%s, from %s"):format(target[2], language[2])
      rows[#rows + 1] =
        { name = language[1] .. "-" .. target[1], description = description, variants = row_variants, goals = {} }
    end
  end
  return rows
end
