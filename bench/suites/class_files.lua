-- Real jars, as whole processes beside the JDK's own tools.
local programs = require "bench.harness.programs"

local GUAVA, COMMONS_LANG = "/usr/share/java/guava.jar", "/usr/share/java/commons-lang3.jar"
local MIN_GUAVA_METHOD_COUNT = "40000"
local JDKS = { "jdk8", "jdk17", "jdk25" }

local function create_row(name, description, row_variants, goals)
  return {
    name = name,
    description = description,
    variants = row_variants,
    goals = goals,
    count = 1,
    rounds = 7,
    warmup_seconds = 0,
  }
end

local function create_listing_row()
  local row_variants = {}
  for index, jdk in ipairs(JDKS) do
    local classpath = ("%s/bench/%s:%s"):format(programs.build, jdk, GUAVA)
    -- The flags that make a JVM start fastest and smallest.
    local arguments =
      { "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classpath, "ListMethods", GUAVA, MIN_GUAVA_METHOD_COUNT }
    row_variants[index] = { name = jdk, program = jdk, tool = "java", arguments = arguments }
  end
  local arguments = { "bench/lua/list_methods.lua", GUAVA, MIN_GUAVA_METHOD_COUNT }
  table.insert(row_variants, { name = "albedo", program = "command", arguments = arguments })
  return create_row("list-methods", "load every class of Guava and list its methods", row_variants, {
    { variant = "albedo", baselines = JDKS, target = 0.25 },
    { variant = "albedo", baselines = JDKS, target = 0.25, metric = "retained", label = "peak memory" },
  })
end

local function create_check_row()
  local jdeps_arguments = { "--missing-deps", "--multi-release", "base", GUAVA, COMMONS_LANG }
  return create_row("check-classpath", "`--check-classpath` and `jdeps --missing-deps` on Guava and Commons Lang", {
    { name = "jdk17", program = "jdk17", tool = "jdeps", arguments = jdeps_arguments },
    { name = "jdk25", program = "jdk25", tool = "jdeps", arguments = jdeps_arguments },
    { name = "albedo", program = "command", arguments = { "--check-classpath", GUAVA .. ":" .. COMMONS_LANG } },
  }, { { variant = "albedo", baselines = { "jdk17", "jdk25" }, target = 0.1 } })
end

---@return bench.Row[]
return function() return { create_listing_row(), create_check_row() } end
