-- The options that each JDK profile sets. The sizes of a JDK's objects and metadata are in core/model/jdk_profile.c.
local MIB = 1 << 20

---How each JDK works. Selecting a profile always sets these.
---@type table<string, table<string, any>>
local BEHAVIOURS = {
  jdk7 = { root_scan = "dictionary", method_cache = "linear", reflection_profile = "shared", reflection_boxing = true },
  jdk8 = { root_scan = "loaders", method_cache = "linear", reflection_profile = "shared", reflection_boxing = true },
  jdk17 = { root_scan = "loaders", method_cache = "linear", reflection_profile = "shared", reflection_boxing = true },
  jdk25 = { root_scan = "loaders", method_cache = "linear", reflection_profile = "per_site", reflection_boxing = true },
}

---The defaults of each JDK's flags, with the Serial collector. A value that the user has changed stays.
---@type table<string, table<string, any>>
local FLAG_DEFAULTS = {
  jdk7 = { tenuring_threshold = 15, metaspace = 21757952, dictionary_buckets = 1009 },
  jdk8 = { tenuring_threshold = 15, metaspace = 21807104, dictionary_buckets = 1009 },
  jdk17 = { tenuring_threshold = 15, metaspace = 21 * MIB, gc_log_format = "unified" },
  jdk25 = { tenuring_threshold = 15, metaspace = 21 * MIB, gc_log_format = "unified", inflation_threshold = 0 },
}
local FLAG_OPTIONS = { "tenuring_threshold", "metaspace", "dictionary_buckets", "gc_log_format", "inflation_threshold" }

---Changes `settings` from their current profile to the profile `name`.
---@param settings table
---@param name string|false
---@param defaults table the settings without a profile
local function apply_profile(settings, name, defaults)
  for option in pairs(BEHAVIOURS.jdk17) do
    settings[option] = (BEHAVIOURS[name] or defaults)[option]
  end
  local previous_flags, flags = FLAG_DEFAULTS[settings.profile] or {}, FLAG_DEFAULTS[name] or {}
  for _, option in ipairs(FLAG_OPTIONS) do
    if settings[option] == (previous_flags[option] or defaults[option]) then
      settings[option] = flags[option] or defaults[option]
    end
  end
end

return apply_profile
