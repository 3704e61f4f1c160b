-- albedo.parse_jvm_flags: translates a JVM's command line into runtime options.
local options = require "albedo.options"

local jvm_flags = {}

---Each `-X` flag as the `-XX:` flags that HotSpot sets for it.
local SIZE_ALIASES = { mx = { "MaxHeapSize" }, ms = { "InitialHeapSize" }, mn = { "NewSize", "MaxNewSize" } }
local SWITCH_ALIASES = { ["-Xnoclassgc"] = "-XX:-ClassUnloading", ["-Xint"] = "-XX:-UseCompiler" }

---The launcher's options whose value is the next word.
local TAKES_NEXT_WORD = {}
for flag in
  ([[-cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules --limit-modules --add-opens
     --add-exports --add-reads --patch-module --enable-native-access -jar -m --module]]):gmatch "%S+"
do
  TAKES_NEXT_WORD[flag] = true
end
local STARTS_APPLICATION = { ["-jar"] = true, ["-m"] = true, ["--module"] = true }

---JDK 7 and 8 choose the first of these sizes that gives at most three classes to a bucket.
---@param class_count integer
---@return integer
local function get_bucket_count(class_count)
  for _, bucket_count in ipairs { 1009, 2017, 4049, 5051, 10103, 20201, 40423 } do
    if class_count // 3 <= bucket_count then return bucket_count end
  end
  return 99991
end

---Flags and system properties whose value is that of an option. Of two for one option, the later row wins. Values up to
---`maximum` mean in HotSpot what the option's own maximum does.
---@type { name: string, option: string, maximum: integer?, convert: (fun(value: integer): integer)? }[]
local VALUE_FLAGS = {
  { name = "MaxHeapSize", option = "heap" },
  { name = "MaxNewSize", option = "young" },
  { name = "SurvivorRatio", option = "survivor_ratio" },
  { name = "MaxTenuringThreshold", option = "tenuring_threshold", maximum = 16 },
  {
    name = "ParallelGCThreads",
    option = "gc_threads",
    maximum = math.maxinteger,
    convert = function(count) return math.max(count, 1) end,
  },
  { name = "PermSize", option = "metaspace" },
  { name = "MetaspaceSize", option = "metaspace" },
  { name = "MaxPermSize", option = "max_metaspace" },
  { name = "MaxMetaspaceSize", option = "max_metaspace", maximum = math.maxinteger },
  { name = "MinMetaspaceFreeRatio", option = "min_metaspace_free_ratio" },
  { name = "MaxMetaspaceFreeRatio", option = "max_metaspace_free_ratio" },
  { name = "PredictedLoadedClassCount", option = "dictionary_buckets", convert = get_bucket_count },
  { name = "SoftRefLRUPolicyMSPerMB", option = "soft_ref_ms_per_mb" },
  { name = "CompileThreshold", option = "compile_threshold" },
  { name = "sun.reflect.inflationThreshold", option = "inflation_threshold" },
}

---Boolean flags, with the options that each state implies. They apply in this order, after the values.
---@type { name: string, [boolean]: table }[]
local SWITCHES = {
  { name = "UseSerialGC", [true] = { gc_threads = 1 } },
  { name = "AlwaysTenure", [true] = { tenuring_threshold = 0 }, [false] = {} },
  { name = "ClassUnloading", [true] = { class_unloading = true }, [false] = { class_unloading = false } },
  { name = "Inline", [true] = { inlining = true }, [false] = { inlining = false } },
  { name = "UseCompiler", [true] = {}, [false] = { compile_threshold = false } },
  { name = "sun.reflect.noInflation", [true] = { inflation_threshold = 0 }, [false] = {} },
}

---Splits at white space outside quotes, as a shell does.
---@param text string
---@return string[]
local function split_words(text)
  local words, word, quote = {}, nil, nil
  for character in (text:gsub("^\u{FEFF}", ""):gsub("\\\r?\n", " "):gsub("\u{A0}", " ") .. " "):gmatch "." do
    if character == quote or not quote and character:find "['\"]" then
      word, quote = word or {}, not quote and character or nil
    elseif quote or character:find "%S" then
      word = word or {}
      word[#word + 1] = character
    elseif word then
      words[#words + 1], word = table.concat(word), nil
    end
  end
  if quote then options.raise_argument_error("the JVM flags have an unclosed %s", quote) end
  return words
end

---@class albedo.JvmFlag
---@field text string as it was written
---@field names string[] the `-XX:` flags or the system property that it sets
---@field value? string|boolean

---@param word string
---@return albedo.JvmFlag
local function parse_flag(word)
  local suffix, size = word:match "^%-X(m[xsn])(.*)$"
  if suffix then return { text = word, names = SIZE_ALIASES[suffix], value = size } end
  local sign, name = (SWITCH_ALIASES[word] or word):match "^%-XX:([+-])(.+)$"
  if sign then return { text = word, names = { name }, value = sign == "+" } end
  local key, value = word:match "^%-XX:([^=]+)=(.*)$"
  if not key then
    key, value = word:match "^%-D(sun%.reflect%.[^=]+)=(.*)$"
    if key == "sun.reflect.noInflation" then value = value == "true" end
  end
  return { text = word, names = { key }, value = value }
end

---@param text string
---@return albedo.JvmFlag[] flags up to the main class or the jar, after which the words are the application's
local function list_flags(text)
  local words = split_words(text)
  local assigned = #words == 1 and words[1]:match "^[%u_]+=(.*)" -- JAVA_OPTS="..."
  if assigned then words = split_words(assigned) end
  local has_launcher = (words[1] or ""):gsub("%.exe$", ""):find "%f[%w]javaw?$" and not words[1]:find "^%-"
  local flags, index = {}, has_launcher and 2 or 1
  while words[index] do
    local word = words[index]
    if STARTS_APPLICATION[word] or has_launcher and not word:find "^[-@]" then break end
    if TAKES_NEXT_WORD[word] and words[index + 1] then
      word, index = word .. " " .. words[index + 1], index + 1
    end
    flags[#flags + 1], index = parse_flag(word), index + 1
  end
  return flags
end

---HotSpot takes a unit on any integer flag. A value beyond 63 bits is how it prints "no limit".
---@param flag albedo.JvmFlag
---@return integer
local function parse_integer(flag)
  local value = type(flag.value) == "string" and flag.value --[[@as string]] or ""
  if not value:find "^%d+[kKmMgGtT]?$" then
    options.raise_argument_error("JVM flag %s needs an integer, such as 8 or 512m", options.quote_value(flag.text))
  end
  return options.parse_size(value) or math.maxinteger
end

---@param flag albedo.JvmFlag
---@param option_name string
---@param value integer
---@return integer value
local function check_range(flag, option_name, value)
  local label = ("option %s, from JVM flag %s,"):format(option_name, options.quote_value(flag.text))
  return options.check_value(label, value, options.by_name[option_name])
end

---@param flags_by_name table<string, albedo.JvmFlag>
---@param result table
---@param modelled_names table<string, boolean>
local function apply_values(flags_by_name, result, modelled_names)
  for _, mapping in ipairs(VALUE_FLAGS) do
    local flag = flags_by_name[mapping.name]
    if flag then
      local value = parse_integer(flag)
      if value <= (mapping.maximum or -1) then value = math.min(value, options.by_name[mapping.option].max) end
      if mapping.convert then value = mapping.convert(value) end
      result[mapping.option], modelled_names[mapping.name] = check_range(flag, mapping.option, value), true
    end
  end
end

---Albedo's generations have a fixed size, so an initial size is modelled only where it is also the maximum.
---@param flags_by_name table<string, albedo.JvmFlag>
---@param result table
---@param modelled_names table<string, boolean>
local function apply_generation_sizes(flags_by_name, result, modelled_names)
  local initial_heap, initial_young, ratio =
    flags_by_name.InitialHeapSize, flags_by_name.NewSize, flags_by_name.NewRatio
  local heap = result.heap or options.parse_size(options.by_name.heap.default)
  modelled_names.InitialHeapSize = initial_heap and parse_integer(initial_heap) == result.heap
  modelled_names.NewRatio = true
  if not result.young and (ratio or initial_young) then
    local share = heap // (math.min(ratio and parse_integer(ratio) or 2, heap) + 1) // 1024 * 1024
    local young = math.max(share, initial_young and parse_integer(initial_young) or 0)
    result.young = check_range(young == share and ratio or initial_young, "young", young)
  end
  modelled_names.NewSize = initial_young and parse_integer(initial_young) == result.young
end

---@param text string
---@return table options
---@return string[] unmodelled_flags
function jvm_flags.parse_flags(text, ...)
  options.check_argument_count("parse_jvm_flags", 1, text, ...)
  local flags = list_flags(options.check_value("the JVM flags", text, { kind = "string" }))
  local flags_by_name, result, modelled_names, unmodelled_flags = {}, {}, {}, {}
  for _, flag in ipairs(flags) do
    for _, name in ipairs(flag.names) do
      flags_by_name[name] = flag -- the last one wins, as in HotSpot
    end
  end
  -- CMS itself is not modelled, but it changes this default.
  if (flags_by_name.UseConcMarkSweepGC or {}).value == true then result.tenuring_threshold = 6 end
  apply_values(flags_by_name, result, modelled_names)
  apply_generation_sizes(flags_by_name, result, modelled_names)
  for _, switch in ipairs(SWITCHES) do
    local value = (flags_by_name[switch.name] or {}).value
    local implied = type(value) == "boolean" and switch[value] or nil
    modelled_names[switch.name] = implied and options.merge_tables(result, implied) ~= nil
  end
  for _, flag in ipairs(flags) do
    if not modelled_names[flag.names[#flag.names]] then unmodelled_flags[#unmodelled_flags + 1] = flag.text end
  end
  return result, unmodelled_flags
end

return jvm_flags
