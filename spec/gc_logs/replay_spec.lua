local albedo = require "albedo"
local logs = require "spec.gc_logs.support"
local support = require "spec.support"

local KIB, MIB, count_kind = logs.KIB, logs.MIB, logs.count_kind

local function read_steady_log(count, survived, promoted)
  return logs.read_text(logs.format_par_new_log(count, function() return 1, survived, promoted end))
end

describe("albedo.replay_gc", function()
  it("reproduces a log on its own heap", function()
    local replay = albedo.replay_gc(read_steady_log(20, 512, 0))
    assert.same(
      { 10 * MIB, 100 * MIB, 8 },
      { replay.options.young, replay.options.heap, replay.options.survivor_ratio }
    )
    assert.same({ 20, 1, false }, { #replay, replay.scale, replay.out_of_memory })
    assert.near(512 * KIB, replay[20].young_after, 50 * KIB)
    assert.near(replay[17].old_after, replay[20].old_after, 50 * KIB)
  end)

  it("promotes what the log did", function()
    local replay = albedo.replay_gc(read_steady_log(20, 1000, 2048))
    assert.near(41 * MIB, replay[#replay].after, 3 * MIB)
  end)

  it("predicts the counts of another run of the same program #nostress", function()
    local function run_program(options)
      local vm, cache = support.create_runtime(options), {}
      for index = 1, 1600 do
        vm:churn "36k"
        cache[index % 400 + 1] = vm:array("byte", 4 * KIB)
        if index % 20 == 0 then collectgarbage() end -- a userdata is a root until Lua has collected it
      end
      assert.equal(400, #cache)
      return vm:events()
    end
    local other_options = { profile = "jdk17", heap = "4m", young = "1m" }
    local logged, actual = run_program { profile = "jdk17", heap = "6m", young = "2m" }, run_program(other_options)
    local replay = albedo.replay_gc(logged, other_options)
    assert.is_true(count_kind(actual, "full") > count_kind(logged, "full") + 1)
    assert.near(count_kind(actual, "young"), count_kind(replay, "young"), 4)
    assert.near(count_kind(actual, "full"), count_kind(replay, "full"), 1)
  end)

  it("keeps the survivor spaces of an adaptive collector as large as its transient survivors", function()
    local function get_survivor_ratio(generation)
      local content = logs.format_par_new_log(5, function() return 1, 1024, 0 end):gsub("ParNew", generation)
      return albedo.replay_gc(logs.read_text(content), { young = "20m" }).options.survivor_ratio
    end
    assert.same({ 8, 18 }, { get_survivor_ratio "ParNew", get_survivor_ratio "PSYoungGen" })
  end)

  it("keeps the survivor spaces of an adaptive collector no larger than the live data", function()
    local function get_survivor_ratio(live_bytes)
      local log =
        logs.read_text((logs.format_par_new_log(5, function() return 1, 0, 512 end):gsub("ParNew", "PSYoungGen")))
      log[6] = { kind = "full", seconds = 1, before = 11 * MIB, after = live_bytes }
      return albedo.replay_gc(log, { young = "40m" }).options.survivor_ratio
    end
    assert.same({ 18, 8 }, { get_survivor_ratio(2 * MIB), get_survivor_ratio(8 * MIB) })
  end)

  it(
    "gives young a third of a heap that is given alone, as a JVM does",
    function() assert.equal(20 * MIB, albedo.replay_gc(read_steady_log(2, 0, 0), { heap = "60m" }).options.young) end
  )

  it("repeats the collections that heap space did not cause", function()
    local log = logs.read_text [[
GC(0) Pause Young (Allocation Failure) 8M->1M(30M) 1.0ms
GC(1) Pause Full (System.gc()) 3M->1M(30M) 1.0ms
]]
    local replay = albedo.replay_gc(log, { young = "20m" })
    assert.same({ { "full" }, 1 }, { logs.list_field(replay, "kind"), replay.requested_count })
  end)

  describe("with a metaspace option", function()
    -- Each cycle has one scavenge, and a full collection at the threshold. `get_sizes(cycle)` returns its metaspace.
    local function read_cycles(cycle_count, get_sizes)
      local lines = {}
      for cycle = 1, cycle_count do
        local id, sizes = 2 * cycle, get_sizes(cycle)
        lines[cycle] = ("GC(%d) Pause Young (Allocation Failure) 2M->0M(30M) 1.0ms\n"):format(id - 1)
          .. (sizes and ("GC(%d) Metaspace: %s\n"):format(id, sizes) or "")
          .. ("GC(%d) Pause Full (Metadata GC Threshold) 1M->0M(30M) 1.0ms\n"):format(id)
      end
      return logs.read_text(table.concat(lines))
    end

    local function count_full(log, options) return count_kind(albedo.replay_gc(log, options), "full") end

    it("predicts the collections for dead metadata from the committed sizes", function()
      local log = read_cycles(12, function() return "500K(2048K)->100K(320K)" end)
      assert.same({ 2048 * KIB, 320 * KIB }, { log[2].metadata_committed_before, log[2].metadata_committed_after })
      assert.near(12, count_full(log, { metaspace = "2m" }), 1)
      assert.near(3, count_full(log, { metaspace = "6m" }), 1)
      assert.near(3, count_full(log, { metaspace = "6m", class_unloading = "young" }), 1)
      local replay = albedo.replay_gc(log, { metaspace = "64m" })
      assert.same({ 0, 0, true }, { count_kind(replay, "full"), replay.requested_count, replay.predicts_metaspace })
    end)

    it("keeps the metadata that the log's collections did not unload", function()
      local sizes = { 2048, 3456, 5760, 9600 }
      local log = read_cycles(4, function(cycle) return ("9K(%dK)->9K(%dK)"):format(sizes[cycle], sizes[cycle]) end)
      assert.same({ 1, 0 }, { count_full(log, { metaspace = "8m" }), count_full(log, { metaspace = "12m" }) })
      assert.is_true(albedo.replay_gc(log, { max_metaspace = "8m" }).out_of_memory)
    end)

    it("infers the committed sizes of JDK 8 from the log's own threshold #nostress", function()
      local function run_program(metaspace)
        local path = logs.write_log ""
        local vm = support.create_runtime { profile = "jdk8", young = "2m", metaspace = metaspace, gc_log = path }
        for _ = 1, 4000 do
          vm:loader():define("public class Bean", {})
          vm:churn "2k"
        end
        return albedo.read_gc_log(path)
      end
      local log, expected_count = run_program "6m", count_kind(run_program "16m", "full")
      log.jvm_flags = "-XX:MetaspaceSize=6m"
      assert.is_true(count_kind(log, "full") > expected_count + 1)
      assert.near(expected_count, count_full(log, { metaspace = "16m" }), 1)
    end)

    it("tells what the log lacks, and repeats its collections", function()
      for pattern, sizes in pairs { ["no metaspace sizes"] = false, ["MetaspaceSize"] = "500K->100K(1056768K)" } do
        local replay = albedo.replay_gc(read_cycles(4, function() return sizes end), { metaspace = "64m" })
        assert.matches(pattern, replay.metaspace_limitation)
        assert.same({ 4, 4, false }, { count_kind(replay, "full"), replay.requested_count, replay.predicts_metaspace })
      end
    end)
  end)

  it(
    "reports a heap that is too small",
    function() assert.is_true(albedo.replay_gc(read_steady_log(10, 0, 2048), { heap = "8m" }).out_of_memory) end
  )

  it("scales a heap of many gigabytes down", function()
    local lines = {}
    for index = 1, 4 do
      lines[index] = ("GC(%d) Pause Young (Allocation Failure) 64M->0M(900000M) 1.0ms\n"):format(index)
    end
    local replay = albedo.replay_gc(logs.read_text(table.concat(lines)), { young = "512g" })
    assert.same({ 0, 256 }, { #replay, replay.scale })
  end)

  it("rejects what it cannot replay", function()
    local log = read_steady_log(2, 0, 0)
    support.assert_raises("IllegalArgumentException", "needs a collection", albedo.replay_gc, {})
    support.assert_raises("IllegalArgumentException", 'did you mean "young"', albedo.replay_gc, log, { yung = 1 })
    support.assert_raises("IllegalArgumentException", "options must be a table", albedo.replay_gc, log, "-Xmx1g")
    log[2].young_before = 1 << 50
    support.assert_raises("IllegalArgumentException", "too small to replay", albedo.replay_gc, log, { young = "1m" })
  end)
end)
