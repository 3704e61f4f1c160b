-- Reading a large GC log beside one pass of awk, and how reading, diagnosis and replay grow with the log.
local variants = require "bench.suites.variants"

local READ = { code = "#albedo.read_gc_log(log_file.path)", check = "r == record_count", setup = "collectgarbage()" }
local AWK = { code = "run_awk(log_file.path)", check = "r == record_count" }
local DIAGNOSE = { code = "albedo.diagnose_gc(log_events).finding", check = 'r == "healthy"' }
local REPLAY = { code = '#albedo.replay_gc(log_events, { young = "24m" })', check = "r > record_count / 2" }

local function create_variant(name, job, format, megabytes)
  return variants.create_lua(name, job, { fixtures = "gc_log", format = format, megabytes = megabytes })
end

local function create_row(name, description, row_variants, goals)
  return { name = name, description = description, variants = row_variants, goals = goals, count = 1, rounds = 5 }
end

local function create_reading_row(format, megabytes)
  return create_row("read-" .. format, ("`read_gc_log` of %d MB in the format `%s`"):format(megabytes, format), {
    create_variant("awk", AWK, format, megabytes),
    create_variant("albedo", READ, format, megabytes),
    create_variant("a tenth", READ, format, megabytes // 10),
  }, {
    { variant = "albedo", baselines = { "awk" }, target = 3 },
    { label = "linear", variant = "albedo", baselines = { "a tenth" }, target = variants.MAX_LINEAR_RATIO },
  })
end

local function create_growth_row(name, description, job, megabytes)
  return create_row(
    name,
    description,
    { create_variant("a tenth", job, "jdk8", megabytes / 10), create_variant("albedo", job, "jdk8", megabytes) },
    { { label = "linear", variant = "albedo", baselines = { "a tenth" }, target = variants.MAX_LINEAR_RATIO } }
  )
end

---@param quick boolean
---@return bench.Row[]
return function(quick)
  local megabytes = quick and 10 or 100
  return {
    create_reading_row("jdk8", megabytes),
    create_reading_row("unified", megabytes),
    create_growth_row("diagnose", ("`diagnose_gc` of %d MB"):format(megabytes), DIAGNOSE, megabytes),
    create_growth_row("replay", "`replay_gc` of 200 collections of 20 MB", REPLAY, 0.05),
  }
end
