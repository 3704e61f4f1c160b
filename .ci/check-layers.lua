-- Usage: lua5.4 check-layers.lua FILE...
-- Checks the C files against the layers of docs/architecture.md: each includes only what its layer may, no modules
-- under lua/ (a header and the source of the same name) include each other in a cycle, and Lua's private layout stays
-- in one layer.

-- A layer may include itself, the layers that it lists, and whatever those may include.
---@type table<string, string[]>
local LAYERS = {
  ["core/include"] = {},
  ["core/base"] = { "core/include" },
  ["core/codegen"] = { "core/base" },
  ["core/heap"] = { "core/base" },
  ["core/compiler"] = { "core/codegen", "core/heap" },
  ["core/gclog"] = { "core/base" },
  ["core/parser"] = { "core/base" },
  ["core/classfile"] = { "core/parser" },
  ["core/classpath"] = { "core/classfile" },
  ["core/model"] = { "core/heap", "core/parser" },
  ["core/diagnostics"] = { "core/model" },
  ["core/loading"] = { "core/diagnostics" },
  ["core/reflect"] = { "core/loading" },
  ["core/linkage"] = { "core/reflect", "core/classpath" },
  ["core/ffi"] = { "core/model", "core/codegen" },
  ["core/stubs"] = { "core/ffi" },
  ["core/invoke"] = { "core/stubs", "core/reflect" },
  ["core/runtime"] = { "core/invoke", "core/linkage" },
  ["core/api"] = { "core/runtime" },
  ["lua/binding/internals"] = { "core/model" },
  ["lua/binding/support"] = { "lua/binding/internals", "core/runtime" },
  ["lua/binding/gc"] = { "lua/binding/support" },
  ["lua/binding/marshal"] = { "lua/binding/gc" },
  ["lua/binding/call"] = { "lua/binding/marshal" },
  ["lua/binding/api"] = { "lua/binding/call" },
  ["lua/compiler"] = { "lua/binding/api", "core/compiler" },
  ["lua/binding/inspect"] = { "lua/compiler" },
  ["lua/binding/runtime"] = { "lua/binding/inspect" },
  ["lua/binding"] = { "lua/binding/runtime" },
  ["lua/terminal"] = {},
  ["lua/gclog"] = { "core/gclog" },
}

local INTERNALS_LAYER = "lua/binding/internals"
-- The members of Lua's private structs end in an underscore. Their sizes and offsets are private too.
local PRIVATE_NAMES = { "%l[%l_]*_", "get_private_state", "i_ci", "internals/layout", "offsetof%(Lua%a+" }
for struct_name in ("CallInfo CClosure Closure Node Proto State String Table Udata Upvalue"):gmatch "%a+" do
  table.insert(PRIVATE_NAMES, "sizeof%(Lua" .. struct_name .. "%f[)]")
end

local failure_count = 0

---@param format string
local function report_failure(format, ...)
  io.stderr:write(format:format(...), "\n")
  failure_count = failure_count + 1
end

---@param path string
---@return string? layer the longest one that contains the path
local function find_layer(path)
  local directory = path:match "^(.*)/"
  return directory and (LAYERS[directory] and directory or find_layer(directory))
end

---@param layer string
---@param included_layer string?
---@return boolean
local function may_include(layer, included_layer)
  for _, lower_layer in ipairs(LAYERS[layer]) do
    if may_include(lower_layer, included_layer) then return true end
  end
  return layer == included_layer
end

---@param name string as an #include writes it
---@return string? path
local function resolve_include(name)
  for _, root in ipairs { "core/", "core/include/", "lua/" } do
    local file <close> = io.open(root .. name)
    if file then return root .. name end
  end
end

---@type table<string, table<string, true>>
local dependencies = {}

---@param path string
local function check_file(path)
  local layer = find_layer(path)
  if not layer then return report_failure("%s: its directory is in no layer", path) end
  local file <close> = assert(io.open(path))
  local source, module = file:read "a", path:sub(1, -3)
  dependencies[module] = dependencies[module] or {}
  for name in source:gmatch '#include "(.-)"' do
    local included_path = resolve_include(name)
    if not included_path then
      report_failure('%s: "%s" must be written from core/ or lua/', path, name)
    elseif not may_include(layer, find_layer(included_path)) then
      report_failure("%s: %s may not include %s", path, layer, included_path)
    elseif included_path:find "^lua/" and included_path:sub(1, -3) ~= module then
      dependencies[module][included_path:sub(1, -3)] = true
    end
  end
  for _, pattern in ipairs(layer ~= INTERNALS_LAYER and path:find "^lua/" and PRIVATE_NAMES or {}) do
    local name = source:match("%f[%w_]" .. pattern .. "%f[^%w_#]")
    if name then report_failure("%s: only %s may use %s", path, INTERNALS_LAYER, name) end
  end
end

---@type table<string, integer|false> a module's depth while it is being visited, and false afterwards
local depths = {}

---@param module string
---@param chain string[] the modules that lead to it
local function check_cycles(module, chain)
  local depth = depths[module]
  if depth then return report_failure("include cycle: %s -> %s", table.concat(chain, " -> ", depth), module) end
  if depth == false then return end
  table.insert(chain, module)
  depths[module] = #chain
  for dependency in pairs(dependencies[module] or {}) do
    check_cycles(dependency, chain)
  end
  depths[table.remove(chain)] = false
end

for _, path in ipairs(arg) do
  check_file(path)
end
for module in pairs(dependencies) do
  check_cycles(module, {})
end
os.exit(failure_count == 0)
