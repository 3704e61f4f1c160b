-- Someone sets -XX:SoftRefLRUPolicyMSPerMB=0 to save memory. A service has many bean classes, so each is idle for a few
-- young collections, which now clear its softly held reflection data. Its getters inflate again, each into a new class
-- with a new loader, and those fill metaspace.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

local arguments = runner.parse_arguments("The soft-reference incident: methods that inflate over and over.", {
  { "rounds", "Times that the requests go through all bean classes.", default = 20, minimum = 10 },
  { "getters", "Getters that a serialiser calls reflectively.", default = 1000, minimum = 50 },
}, { "save" })

local GETTERS_PER_CLASS, BEANS_PER_REQUEST = 5, 20
local ROUND_BYTES = 32 << 20 -- five edens
local class_count = arguments.getters // GETTERS_PER_CLASS
local getter_count = class_count * GETTERS_PER_CLASS
-- Room for the classes of the JDK, and for two accessors of each getter.
local JVM_FLAGS = ("-Xmx256m -Xmn8m -XX:MetaspaceSize=%dk"):format(6 * 1024 + 12 * getter_count)

local members = {}
for index = 1, GETTERS_PER_CLASS do
  members[index] = { ("public int get%d()"):format(index), function() return index end }
end

-- One request serialises a list of beans of one class.
local function serialise(bean, kept_getters)
  for index = 1, GETTERS_PER_CLASS do
    local getter = kept_getters and kept_getters[index] or albedo.class_of(bean):get_method("get" .. index)
    if kept_getters then kept_getters[index] = getter end
    for _ = 1, BEANS_PER_REQUEST do
      getter:invoke(bean)
    end
  end
end

local series = {}

-- Returns the inflations, and the full collections that metaspace caused.
local function serve_requests(case)
  local flags = JVM_FLAGS .. (case.uses_default_policy and "" or " -XX:SoftRefLRUPolicyMSPerMB=0")
  runner.print_section(("%s: %s"):format(case.name, flags))
  local options = albedo.parse_jvm_flags(flags)
  options.profile = case.profile
  local vm <close> = albedo.new(options)
  local beans, kept_getters, metaspace_kibibytes, full_count = {}, {}, {}, 0
  for index = 1, class_count do
    beans[index] = vm.app:define("public class Bean" .. index, members)()
    kept_getters[index] = case.keeps_methods and {}
  end
  vm:on("gc", function(event)
    full_count = full_count + (event.cause == "Metadata GC Threshold" and 1 or 0)
    metaspace_kibibytes[#metaspace_kibibytes + 1] = event.kind == "young" and event.metadata_bytes / 1024 or nil
  end)
  for _ = 1, arguments.rounds do
    for index, bean in ipairs(beans) do
      serialise(bean, kept_getters[index])
      vm:churn(ROUND_BYTES // class_count)
    end
  end
  series[#series + 1] = { case.name, metaspace_kibibytes }
  local stats = vm:stats()
  print(
    ("%d young collections, %d inflations, %d full collections for metaspace"):format(
      stats.young_collections,
      stats.inflations,
      full_count
    )
  )
  return stats.inflations, full_count
end

local inflation_count, full_count = serve_requests { name = "JDK 8, 0 ms per MB", profile = "jdk8" }
runner.check_equal("most getters inflate in every round", inflation_count > getter_count * arguments.rounds / 2, true)
runner.check_equal("metaspace fills", full_count > 0, true)

for _, cure in ipairs {
  { name = "the default policy", profile = "jdk8", uses_default_policy = true, inflation_count = getter_count },
  { name = "methods kept", profile = "jdk8", keeps_methods = true, inflation_count = getter_count },
  { name = "JDK 25, which does not inflate", profile = "jdk25", inflation_count = 0 },
} do
  inflation_count, full_count = serve_requests(cure)
  runner.check_equal("inflations", inflation_count, cure.inflation_count)
  runner.check_equal("full collections for metaspace", full_count, 0)
end

runner.print_chart { title = "Metaspace in use", x = "young collection", y = "KiB", series = series }
