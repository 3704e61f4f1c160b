local albedo = require "albedo"
local command = require "spec.command.support"
local support = require "spec.support"

local MIB = 1 << 20

local function assert_parses(text, expected_options, expected_unmodelled)
  assert.same({ expected_options, expected_unmodelled or {} }, { albedo.parse_jvm_flags(text) })
end

describe("albedo.parse_jvm_flags", function()
  it("gives options that a runtime accepts", function()
    local options, unmodelled = albedo.parse_jvm_flags [[
      -Xms512m -Xmx512m -Xmn100m -XX:SurvivorRatio=6 -XX:MaxTenuringThreshold=4 -XX:ParallelGCThreads=2
      -XX:MetaspaceSize=8m -XX:MaxMetaspaceSize=1G -XX:SoftRefLRUPolicyMSPerMB=0 -Xnoclassgc -Xint -XX:-Inline
      -Dsun.reflect.inflationThreshold=2147483647]]
    assert.same({}, unmodelled)
    local expected = {
      heap = 512 * MIB,
      young = 100 * MIB,
      survivor_ratio = 6,
      tenuring_threshold = 4,
      gc_threads = 2,
      metaspace = 8 * MIB,
      max_metaspace = 1024 * MIB,
      soft_ref_ms_per_mb = 0,
      class_unloading = false,
      compile_threshold = false,
      inlining = false,
      inflation_threshold = 2147483647,
    }
    assert.same(expected, options)
    local settings = support.create_runtime(options):options()
    for name, value in pairs(expected) do
      assert.equal(value, settings[name], name)
    end
  end)

  it(
    "lists what it does not model, in order and as written",
    function()
      assert_parses(
        "-XX:+UseG1GC -Xms1g -Xmx2g -Xss1m -Xloggc:gc.log -cp 'a b.jar' -Dname=x -Xmixed",
        { heap = 2048 * MIB },
        { "-XX:+UseG1GC", "-Xms1g", "-Xss1m", "-Xloggc:gc.log", "-cp a b.jar", "-Dname=x", "-Xmixed" }
      )
    end
  )

  it("lets the last flag win, across aliases", function()
    assert_parses("-Xmx1g -XX:MaxHeapSize=67108864", { heap = 64 * MIB })
    assert_parses("-Xnoclassgc -XX:+ClassUnloading", { class_unloading = true })
  end)

  it("sizes the young generation as HotSpot does", function()
    assert_parses("-XX:NewRatio=3 -Xmx400m", { heap = 400 * MIB, young = 100 * MIB })
    assert_parses("-Xmn10m -XX:NewRatio=3 -Xmx400m", { heap = 400 * MIB, young = 10 * MIB })
    assert_parses("-Xmx300m -XX:NewSize=150m", { heap = 300 * MIB, young = 150 * MIB })
    assert_parses("-Xmx300m -XX:NewSize=10m", { heap = 300 * MIB, young = 100 * MIB }, { "-XX:NewSize=10m" })
  end)

  it("knows the flags of JDK 7 and of CMS", function()
    assert_parses(
      "-XX:PermSize=8m -XX:MaxPermSize=9m -XX:MaxMetaspaceSize=10m",
      { metaspace = 8 * MIB, max_metaspace = 10 * MIB }
    )
    assert_parses("-XX:PredictedLoadedClassCount=30000", { dictionary_buckets = 10103 })
    assert_parses("-XX:+UseConcMarkSweepGC", { tenuring_threshold = 6 }, { "-XX:+UseConcMarkSweepGC" })
  end)

  it("lets switches override values in any order", function()
    assert_parses("-Dsun.reflect.noInflation=true -Dsun.reflect.inflationThreshold=9", { inflation_threshold = 0 })
    assert_parses("-XX:+UseSerialGC -XX:ParallelGCThreads=8", { gc_threads = 1 })
  end)

  it("reads text as people paste it", function()
    local expected = { heap = 64 * MIB, young = 8 * MIB }
    assert_parses("\u{FEFF}  -Xmx64M \\\r\n\t-Xmn8192k\r\n", expected)
    assert_parses('JAVA_OPTS="-Xmx64m -Xmn8m"', expected)
    assert_parses("/usr/bin/java -Xmx64m -Xmn8m -jar app.jar -Xmx1g", expected)
    assert_parses("java -Xmx64m -Xmn8m app.Main -Xmx1g", expected)
    assert_parses("", {})
  end)

  it("takes the values by which HotSpot means no limit", function()
    local options = albedo.parse_jvm_flags "-XX:MaxMetaspaceSize=18446744073709547520 -XX:MaxTenuringThreshold=16"
    assert.same({ 1 << 40, 15 }, { options.max_metaspace, options.tenuring_threshold })
  end)

  it("names the flag that has a bad value", function()
    for text, pattern in pairs {
      ["-Xmx1.5g"] = '"%-Xmx1.5g" needs an integer',
      ["-Xmx"] = '"%-Xmx" needs an integer',
      ["-XX:+SurvivorRatio"] = 'SurvivorRatio" needs an integer',
      ["-XX:SurvivorRatio=0"] = 'survivor_ratio, from JVM flag "%-XX:SurvivorRatio=0", must be an integer from 1',
      ["-Dname='x"] = "unclosed '",
    } do
      support.assert_raises("IllegalArgumentException", pattern, albedo.parse_jvm_flags, text)
    end
    support.assert_raises("IllegalArgumentException", "must be a string", albedo.parse_jvm_flags, {})
  end)
end)

describe("--jvm-flags", function()
  it("sets the defaults, below the command's own flags, and reports what is not modelled", function()
    local code = "-e 'print(vm:options().heap, vm:options().young)'"
    local output, errors, status = command.run_with_arguments("--young 4m --jvm-flags '-Xmx64m -Xmn8m -Xss1m' " .. code)
    assert.same({ "67108864\t4194304\n", 0 }, { output, status })
    assert.equal("albedo: these JVM flags are not modelled: -Xss1m\n", errors)
  end)

  it("treats a bad value as wrong usage", function()
    local _, errors, status = command.run_with_arguments "--jvm-flags -Xmxbig -e ''"
    assert.equal(2, status)
    assert.matches('"%-Xmxbig" needs an integer', errors)
  end)
end)
