-- The runtime's options: one table of names and descriptions, and the validation that turns user input into
-- complete settings. No function here has side effects, so an error changes no state.
local core = require "albedo.core"

local options = {}

local KIB, MIB, GIB, TIB = 1 << 10, 1 << 20, 1 << 30, 1 << 40
local UNITS = { [""] = 1, k = KIB, m = MIB, g = GIB, t = TIB }
local MAX_QUOTED_BYTES = 60 -- bounds quoted values in messages, and the edit distance computation

---@class albedo.OptionInfo
---@field name string
---@field kind "size"|"integer"|"choice"|"boolean"|"function"|"file"|"directory"
---@field default any as a user would write it
---@field meaning string
---@field min? integer
---@field max? integer
---@field choices? string[]
---@field can_be_false? boolean
---@field fixed? boolean whether `vm:set` rejects a change

---`albedo.core` supplies every default, and the range and `fixed` of each numeric option that C programs also have.
---@type albedo.OptionInfo[]
-- stylua: ignore
options.list = {
  { name = "heap", kind = "size",
    meaning = "the maximum heap size, reserved at startup and committed on use" },
  { name = "young", kind = "size",
    meaning = "the young generation: at most three quarters of the heap, and by default at most a third" },
  { name = "survivor_ratio", kind = "integer",
    meaning = "the size of eden divided by the size of one survivor space" },
  { name = "tenuring_threshold", kind = "integer",
    meaning = "the maximum number of scavenges that an object survives in the young generation" },
  { name = "gc_threads", kind = "integer",
    meaning = "the workers that claim root groups and share the copying" },
  { name = "root_scan", kind = "choice", choices = { "dictionary", "loaders", "dirty" },
    meaning = "what a scavenge visits: every entry, every loader, or only loaders that may point at young objects" },
  { name = "metaspace", kind = "size",
    meaning = "the metadata size that starts a full collection; it rises if the metadata is live" },
  { name = "max_metaspace", kind = "size",
    meaning = "the metadata limit; exceeding it is an OutOfMemoryError" },
  { name = "min_metaspace_free_ratio", kind = "integer", min = 0, max = 99,
    meaning = "under a profile, the percentage of the metaspace threshold that a full collection leaves free" },
  { name = "max_metaspace_free_ratio", kind = "integer", min = 0, max = 100,
    meaning = "under a profile, the free percentage above which full collections lower the metaspace threshold" },
  { name = "class_unloading", kind = "boolean", choices = { "young" },
    meaning = "whether a full collection unloads dead loaders; with young, scavenges unload those that have no class" },
  { name = "dictionary_buckets", kind = "integer",
    meaning = "a fixed size for the dictionary's table; false lets it grow" },
  { name = "record_initiating", kind = "choice", choices = { "first", "chain" },
    meaning = "which loaders a load records: the initiating and the defining one, or also all between them" },
  { name = "inflation_threshold", kind = "integer",
    meaning = "the generic calls before a stub is generated; 0 generates at once, false never" },
  { name = "compile_threshold", kind = "integer", min = 0, max = 0x7fffffff, can_be_false = true,
    meaning = "the calls and loop iterations before a Lua body is compiled; 0 compiles at once, false never" },
  { name = "inlining", kind = "boolean",
    meaning = "whether compiled code inlines methods, accessors and reflective calls" },
  { name = "reflection_profile", kind = "choice", choices = { "per_site", "shared" },
    meaning = "whether each call of invoke has a type profile of its own, or all share one, as in JDK 17 and earlier" },
  { name = "reflection_boxing", kind = "boolean",
    meaning = "whether invoke and get allocate boxes and argument arrays, which only inlining removes" },
  { name = "method_cache", kind = "choice", choices = { "hashed", "linear" }, can_be_false = true,
    meaning = "how lookups find members: by hash, by scanning cached lists, or (false) by rebuilding the lists" },
  { name = "soft_ref_ms_per_mb", kind = "integer",
    meaning = "the milliseconds an unused soft reference lasts for each free megabyte of heap" },
  { name = "security", kind = "function", can_be_false = true,
    meaning = "function(permission, caller); a false result is a SecurityException" },
  { name = "gc_log", kind = "file", can_be_false = true,
    meaning = "a path or an open file that gets a record of each collection" },
  { name = "gc_log_format", kind = "choice", choices = { "jdk8", "unified", "jsonl" },
    meaning = "the log's format: JDK 8's, that of JDK 9 and later, or a JSON object on each line" },
  { name = "gc_log_roots", kind = "boolean",
    meaning = "whether the log gives each root group's time, on lines of their own" },
  { name = "jdk", kind = "directory", can_be_false = true, fixed = true,
    meaning = "the home directory of a JDK, whose classes the boot loader defines on demand" },
  { name = "stress", kind = "boolean",
    meaning = "collect, move and verify at every allocation" },
  { name = "profile", kind = "choice", choices = { "jdk7", "jdk8", "jdk17", "jdk25" }, can_be_false = true,
    meaning = "the JDK whose allocations, GC policy, reflection and log to reproduce; other options override it" },
}

---@param bytes integer
---@return string
local function format_size(bytes)
  for unit in ("gmk"):gmatch "." do
    if bytes % UNITS[unit] == 0 then return bytes // UNITS[unit] .. unit end
  end
  return tostring(bytes)
end

---@type table<string, albedo.OptionInfo>
options.by_name = {}
local names, defaults, ranges = {}, core.get_default_settings(), core.get_option_ranges()
for index, option in ipairs(options.list) do
  options.by_name[option.name], names[index] = option, option.name
  local default = defaults[option.name]
  option.default = option.kind == "size" and default and format_size(default) or default
  for key, value in pairs(ranges[option.name] or {}) do
    option[key] = value
  end
end

---Raises an IllegalArgumentException.
---@param format string
---@param ... any
function options.raise_argument_error(format, ...) core.raise("IllegalArgumentException", format:format(...)) end

---Formats an invalid value for an error message, without calling metamethods.
---@param value any
---@return string
function options.quote_value(value)
  local kind = type(value)
  if kind == "string" then
    local quoted = ("%q"):format(value:sub(1, MAX_QUOTED_BYTES)):gsub("\n", "n")
    return #value > MAX_QUOTED_BYTES and quoted .. "..." or quoted
  end
  if kind == "number" or kind == "boolean" or kind == "nil" then return tostring(value) end
  return io.type(value) == "closed file" and "a closed file" or "a " .. kind
end

local raise_argument_error, quote_value = options.raise_argument_error, options.quote_value

---Trailing nils do not count, so that a wrapper may forward its optional parameters.
---@param function_name string
---@param max_count integer
---@param ... any the arguments, without a method's receiver
function options.check_argument_count(function_name, max_count, ...)
  for index = select("#", ...), 1, -1 do
    if index <= max_count then return end
    if select(index, ...) ~= nil then
      raise_argument_error("too many arguments for %s: expected at most %d, got %d", function_name, max_count, index)
    end
  end
end

---The Levenshtein distance between `input` and `name`.
---@param input string
---@param name string
---@return number
local function get_edit_distance(input, name)
  local previous_row = {}
  for column = 0, #name do
    previous_row[column] = column
  end
  for input_index = 1, #input do
    local row = { [0] = input_index }
    for column = 1, #name do
      local substitution_cost = input:byte(input_index) == name:byte(column) and 0 or 1
      row[column] =
        math.min(previous_row[column] + 1, row[column - 1] + 1, previous_row[column - 1] + substitution_cost)
    end
    previous_row = row
  end
  return previous_row[#name]
end

---Raises an error for the unknown `name`, and suggests the closest of `valid_names`.
---@param label string such as "option"
---@param name any
---@param valid_names string[]
function options.raise_unknown_name(label, name, valid_names)
  if type(name) ~= "string" then
    raise_argument_error("unknown %s %s; expected one of %s", label, quote_value(name), table.concat(valid_names, ", "))
  end
  local input, nearest, min_distance = name:sub(1, MAX_QUOTED_BYTES):lower(), nil, math.huge
  for _, candidate in ipairs(valid_names) do
    local distance = get_edit_distance(input, candidate)
    -- A substring match ranks after an edit distance of 2 and before one of 3.
    if #input > 2 and candidate:find(input, 1, true) then distance = math.min(distance, 2 + distance / 100) end
    if distance < min_distance then
      nearest, min_distance = candidate, distance
    end
  end
  raise_argument_error('unknown %s %s; did you mean "%s"?', label, quote_value(name), nearest)
end

---Raises an error if `values` has a key that is not in `valid_names`. The caller validates its array part.
---@param label string
---@param values table
---@param valid_names string[]
function options.check_names(label, values, valid_names)
  for name in pairs(values) do
    local found = math.type(name) == "integer" and name >= 1 and name <= #values
    for _, candidate in ipairs(valid_names) do
      found = found or name == candidate
    end
    if not found then options.raise_unknown_name(label, name, valid_names) end
  end
end

---@param value any
---@return integer?
local function to_integer(value) return type(value) == "number" and math.tointeger(value) or nil end

---Converts a number, or a string such as "64m" or "1.5 GiB", to bytes. Every unit is a power of 1024.
---@param value any
---@return integer? bytes nil if the value is not a valid size
function options.parse_size(value)
  if type(value) ~= "string" then return to_integer(value) end
  if #value > MAX_QUOTED_BYTES then return nil end
  local digits, unit = value:lower():match "^%s*([%d.]+)%s*(%a*)%s*$"
  local count = tonumber(digits or "")
  local scale = count and UNITS[unit:match "^([kmgt])ib$" or unit:match "^([kmgt]?)b?$"]
  if not scale then return nil end
  return to_integer(scale == 1 and count or math.floor((count + 0.0) * scale))
end

---Describes the values that the option accepts.
---@param option albedo.OptionInfo
---@return string
function options.describe_valid_values(option)
  local description = ({ boolean = "true or false", file = "a path or an open file" })[option.kind]
    or ("a " .. option.kind)
  if option.kind == "size" then
    description = ('a size from %s to %s (bytes, or a text such as "64m")'):format(
      format_size(option.min),
      format_size(option.max)
    )
  elseif option.kind == "integer" then
    description = ("an integer from %d to %d"):format(option.min, option.max)
  elseif option.choices then
    local prefix = option.kind == "boolean" and "true, false or " or ""
    description = prefix .. '"' .. table.concat(option.choices, '" or "') .. '"'
  end
  return option.can_be_false and description .. ", or false" or description
end

---@param option albedo.OptionInfo
---@param value any
---@return any normalized nil if the option does not take the value
local function normalize_value(option, value)
  local kind = option.kind
  if value == false and option.can_be_false then return false end
  if kind == "size" or kind == "integer" then
    local number = (kind == "size" and options.parse_size or to_integer)(value)
    if number and number >= option.min and number <= option.max then return number end
  elseif option.choices and type(value) == "string" then
    for _, choice in ipairs(option.choices) do
      if rawequal(value, choice) then return choice end
    end
  elseif kind == "file" or kind == "directory" then
    if kind == "file" and io.type(value) == "file" then return value end
    if type(value) == "string" and value ~= "" and not value:find "\0" then return value end
  elseif kind == "function" and type(value) == "table" and rawget(debug.getmetatable(value) or {}, "__call") then
    return function(...) return value(...) end -- such as a busted spy
  elseif type(value) == kind then
    return value
  end
  return nil
end

---Raises an error if `value` does not match `description`. Other modules also validate their arguments with this.
---@param label string the value's name in a message
---@param value any
---@param description table `kind` and its limits, as in an entry of `options.list`
---@return any normalized
function options.check_value(label, value, description)
  local normalized = normalize_value(description, value)
  if normalized == nil then
    raise_argument_error("%s must be %s, not %s", label, options.describe_valid_values(description), quote_value(value))
  end
  return normalized
end

---@param name any
---@param value any
---@return any normalized
local function check_option(name, value)
  local option = options.by_name[name] or options.raise_unknown_name("option", name, names)
  return options.check_value("option " .. name, value, option)
end

---Parses and validates the command-line argument `text` as a value of the option `name`.
---@param name string
---@param text string
---@return any
function options.parse_argument(name, text)
  if text == "true" or text == "false" then return check_option(name, text == "true") end
  local option = options.by_name[name]
  return check_option(name, option and option.kind == "integer" and tonumber(text) or text)
end

---@param target table
---@param source table
---@return table target
function options.merge_tables(target, source)
  for name, value in pairs(source) do
    target[name] = value
  end
  return target
end

---Returns complete settings. In order of precedence: `values`, their profile, then `current` or the defaults.
---@param values any
---@param current? table the settings of a running runtime
---@return table
function options.resolve_settings(values, current)
  if type(values) ~= "table" then raise_argument_error("options must be a table, not %s", quote_value(values)) end
  local explicit = {}
  for name, value in pairs(values) do
    local normalized = check_option(name, value)
    if current and options.by_name[name].fixed and normalized ~= current[name] then
      raise_argument_error("option %s cannot change while the runtime runs; give it to albedo.new", name)
    end
    explicit[name] = normalized
  end

  local settings = options.merge_tables({}, current or defaults)
  if explicit.profile ~= nil then require "albedo.profiles"(settings, explicit.profile, defaults) end
  options.merge_tables(settings, explicit)
  settings.profile = settings.profile or nil
  local default_young, max_young = core.get_young_limits(settings.heap)
  if not (current or explicit.young) then settings.young = default_young end
  if settings.young > max_young then
    raise_argument_error(
      "option young (%s) must be at most 3/4 of heap (%s)",
      format_size(settings.young),
      format_size(settings.heap)
    )
  end
  if settings.min_metaspace_free_ratio > settings.max_metaspace_free_ratio then
    raise_argument_error(
      "option min_metaspace_free_ratio (%d) must be at most max_metaspace_free_ratio (%d)",
      settings.min_metaspace_free_ratio,
      settings.max_metaspace_free_ratio
    )
  end
  return settings
end

return options
