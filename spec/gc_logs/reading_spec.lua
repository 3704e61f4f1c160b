-- luacheck: no max line length
-- Records are as long as a JVM writes them.
local albedo = require "albedo"
local logs = require "spec.gc_logs.support"
local support = require "spec.support"

local KIB, MIB, list_field, read_text = logs.KIB, logs.MIB, logs.list_field, logs.read_text

local PAR_NEW = "2020-02-29T12:00:01.500+0100: 2.250: [GC (Allocation Failure) 2020-02-29T12:00:01.500+0100: 2.250: "
  .. "[ParNew: 900K->60K(1000K), 0.0120000 secs] 1400K->600K(5000K), 0.0125000 secs] "
  .. "[Times: user=0.03 sys=0.01, real=0.01 secs] \n"

local UNIFIED = [[
[1.000s][info][gc,start    ] GC(4) Pause Young (Allocation Failure)
[1.004s][info][gc,heap     ] GC(4) DefNew: 900K(1000K)->60K(1000K) Eden: 800K(800K)->0K(800K) From: 100K(200K)->60K(200K)
[1.004s][info][gc,heap     ] GC(4) Tenured: 500K(4000K)->540K(4000K)
[1.004s][info][gc,metaspace] GC(4) Metaspace: 70K(128K)->71K(128K) NonClass: 60K(64K)->61K(64K) Class: 10K(64K)->10K(64K)
[1.004s][info][gc          ] GC(4) Pause Young (Allocation Failure) 1M->0M(4M) 4.500ms
[1.004s][info][gc,cpu      ] GC(4) User=0.02s Sys=0.01s Real=0.00s
]]

local function assert_fields(expected, event)
  for name, value in pairs(expected) do
    if math.type(value) == "float" then
      assert.near(value, event[name], 1e-6, name)
    else
      assert.same(value, event[name], name)
    end
  end
end

describe("albedo.read_gc_log, in the format of JDK 7 and 8,", function()
  it("gives a record's fields, and those that follow from them", function()
    local log = read_text(PAR_NEW)
    assert.same({ "ParNew", "jdk8", 1, 0 }, { log.collector, log.format, log.line_count, log.skipped_line_count })
    assert.same({
      id = 1,
      kind = "young",
      cause = "Allocation Failure",
      time = 2.25,
      date = 1582974001.5,
      seconds = 0.0125,
      user_seconds = 0.03,
      system_seconds = 0.01,
      before = 1400 * KIB,
      after = 600 * KIB,
      capacity = 5000 * KIB,
      young_before = 900 * KIB,
      young_after = 60 * KIB,
      young_capacity = 1000 * KIB,
      old_before = 500 * KIB,
      old_after = 540 * KIB,
      old_capacity = 4000 * KIB,
      promoted = 40 * KIB,
      copied = 100 * KIB,
      promotion_failed = false,
    }, log[1])
    assert.equal("integer", math.type(log[1].copied))
  end)

  it("reads records that span lines, and a timer of the dictionary inside them", function()
    local record = "2020-01-01T00:00:%s.000-0500: [GC2020-01-01T00:00:%s.001-0500: [ParNew2020-01-01T00:00:%s.002-0500: "
      .. "[SystemDictionary_OOPS_DO, 0.0300000 secs]\nDesired survivor size 1024 bytes, new threshold 1 (max 4)\n"
      .. "- age   1:    2048 bytes,    2048 total\n: 800K->20K(900K), 0.0400000 secs] 800K->30K(2000K), 0.0410000 secs]\n"
    local log = read_text(record:format(10, 10, 10) .. record:format(14, 14, 14))
    assert.same({ 0, 4 }, list_field(log, "time"))
    assert_fields({ seconds = 0.041, copied = 30 * KIB, roots = { dictionary = { seconds = 0.03 } } }, log[2])
    assert.same({ 0 }, { log.skipped_line_count, log[2].cause })
  end)

  it("separates CMS's pauses from its concurrent phases, which may interrupt a record", function()
    local log = read_text [[
1.000: [GC (CMS Initial Mark) [1 CMS-initial-mark: 300K(400K)] 350K(500K), 0.0010000 secs] [Times: user=0.01 sys=0.00, real=0.00 secs]
1.001: [CMS-concurrent-mark-start]
1.100: [GC (Allocation Failure) 1.100: [ParNew1.101: [CMS-concurrent-mark: 0.050/0.100 secs] [Times: user=9.00 sys=0.00, real=0.10 secs]
: 90K->10K(100K), 0.0020000 secs] 390K->320K(500K), 0.0021000 secs] [Times: user=0.02 sys=0.00, real=0.00 secs]
1.200: [GC (CMS Final Remark) [YG occupancy: 50 K (100 K)]1.200: [GC (CMS Final Remark) 1.200: [ParNew: 50K->5K(100K), 0.0030000 secs] 360K->315K(500K), 0.0030000 secs] [Times: user=0.03 sys=0.00, real=0.00 secs]
1.203: [Rescan (parallel) , 0.0010000 secs]1.204: [class unloading[Unloading class A 0x01]
[Unloading class B 0x02]
, 0.0020000 secs][1 CMS-remark: 310K(400K)] 315K(500K), 0.0080000 secs] [Times: user=0.04 sys=0.00, real=0.01 secs]
1.300: [CMS-concurrent-sweep: 0.001/0.001 secs] [Times: user=8.00 sys=0.00, real=0.00 secs]
]]
    assert.same({ "other", "young", "young", "other" }, list_field(log, "kind"))
    assert.same({ 0.01, 0.02, 0.03, 0.04 }, list_field(log, "user_seconds"))
    assert_fields({ phase = "Remark", seconds = 0.005, unloaded_classes = 2, old_before = 310 * KIB }, log[4])
    assert.same({ "ParNew with CMS", 0 }, { log.collector, log.skipped_line_count })
  end)

  it("counts a failed scavenge and the full collection in the same record separately", function()
    local log = read_text [[
5.000: [GC (Allocation Failure) 5.000: [ParNew (promotion failed): 90K->95K(100K), 0.0100000 secs]5.010: [CMS5.020: [CMS-concurrent-mark: 0.1/0.2 secs] [Times: user=1.00 sys=0.00, real=0.20 secs]
 (concurrent mode failure): 390K->200K(400K), 0.0900000 secs] 470K->200K(500K), [CMS Perm : 50K->40K(80K)], 0.1000000 secs]
]]
    assert_fields(
      { kind = "young", seconds = 0.01, promotion_failed = true, before = 470 * KIB, after = 485 * KIB },
      log[1]
    )
    assert_fields({ kind = "full", time = 5.01, seconds = 0.09, after = 200 * KIB, metadata_bytes = 40 * KIB }, log[2])
    assert.same({ 2 }, { #log, log[1].copied })
  end)

  it("reads Parallel, with references and GC ids", function()
    local log = read_text [[
0.500: #0: [GC (System.gc()) 0.501: #0: [SoftReference, 0 refs, 0.0000100 secs][PSYoungGen: 80K->8K(100K)] 80K->16K(500K), 0.0020000 secs]
0.502: #1: [Full GC (System.gc()) [PSYoungGen: 8K->0K(100K)] [ParOldGen: 8K->12K(400K)] 16K->12K(500K), [Metaspace: 30K->30K(90K)], 0.0050000 secs]
0.600: [GC (Allocation Failure) --[PSYoungGen: 90K->90K(100K)] 480K->490K(500K), 0.0030000 secs]
]]
    assert.same({ "young", "full", "young" }, list_field(log, "kind"))
    assert.same({ "System.gc()", "System.gc()", "Allocation Failure" }, list_field(log, "cause"))
    assert.same({ 0.5, 0.502, 0.6 }, list_field(log, "time"))
    assert.same({ false, false, true }, list_field(log, "promotion_failed"))
    assert.same({ 0.002, "Parallel" }, { log[1].seconds, log.collector })
  end)

  it("reads G1, whose sizes follow the pause", function()
    local log = read_text [[
0.900: [GC pause (G1 Evacuation Pause) (young) (initial-mark), 0.0040000 secs]
   [Parallel Time: 3.0 ms, GC Workers: 4]
      [Ext Root Scanning (ms): Min: 0.1, Avg: 1.5, Max: 2.0, Diff: 1.9, Sum: 6.0]
      [GC Worker End (ms): Min: 903.0, Avg: 903.0, Max: 903.0, Diff: 0.0]
   [Eden: 10.0M(10.0M)->0.0B(9216.0K) Survivors: 1024.0K->2048.0K Heap: 15.0M(1.0G)->7168.0K(1.0G)]
 [Times: user=0.01 sys=0.00, real=0.00 secs]
0.904: [GC concurrent-mark-start]
0.950: [GC remark 0.950: [Finalize Marking, 0.0001000 secs] 0.950: [GC ref-proc, 0.0002000 secs] 0.951: [Unloading, 0.0003000 secs], 0.0010000 secs]
0.960: [GC cleanup 9M->8M(1024M), 0.0002000 secs]
1.000: [GC pause (G1 Evacuation Pause) (mixed) (to-space exhausted) 20M->6M(1024M), 0.0060000 secs]
]]
    assert.same({ "young", "other", "other", "young" }, list_field(log, "kind"))
    assert.same({ "Concurrent Start", "Remark", "Cleanup", "Mixed" }, list_field(log, "phase"))
    assert.same({ 0.004, 0.001, 0.0002, 0.006 }, list_field(log, "seconds"))
    assert_fields(
      { workers = 4, promoted = MIB, copied = 3 * MIB, roots = { external = { seconds = 0.0015 } } },
      log[1]
    )
    assert.same({ "G1", 0, true }, { log.collector, log.skipped_line_count, log[4].promotion_failed })
  end)

  it("reads -verbose:gc alone, and takes the collector from the header", function()
    local records =
      "[GC 900K->100K(2000K), 0.001 secs]\n[GC 500K(2000K), 0.002 secs]\n[Full GC 900K->50K(2000K), 0.003 secs]\n"
    assert.same({ "young", "other", "full" }, list_field(read_text(records), "kind"))
    assert.equal("unknown", read_text(records).collector)
    local log = read_text("CommandLine flags: -XX:MaxHeapSize=1048576 -XX:+UseSerialGC \n" .. records)
    assert.same({ "Serial", "-XX:MaxHeapSize=1048576 -XX:+UseSerialGC" }, { log.collector, log.jvm_flags })
  end)
end)

describe("albedo.read_gc_log, in unified logging,", function()
  it("joins the lines of a pause", function()
    local log = read_text("[0.003s][info][gc] Using Serial\n" .. UNIFIED)
    assert.same({ "Serial", "unified", 1, 0 }, { log.collector, log.format, #log, log.skipped_line_count })
    assert_fields({
      kind = "young",
      cause = "Allocation Failure",
      time = 1.0,
      seconds = 0.0045,
      before = 1400 * KIB,
      after = 600 * KIB,
      eden_capacity = 800 * KIB,
      survivor_after = 60 * KIB,
      copied = 100 * KIB,
      promoted = 40 * KIB,
      metadata_bytes = 71 * KIB,
      user_seconds = 0.02,
    }, log[1])
  end)

  it("takes the start of a pause from any decorators", function()
    for decorators, expected in pairs {
      [""] = {},
      ["[info][gc] "] = {},
      ["[2.500s] "] = { time = 2.0 },
      ["[2500ms][host][77][78] "] = { time = 2.0 },
      ["[91000000000ns][2500000000ns] "] = { time = 2.0 },
      ["[1582974001500ms] "] = { time = 0.0, date = 1582974001.0 },
      ["[2020-02-29T06:00:01.500-0500][2,500s][info ] "] = { time = 2.0, date = 1582974001.0 },
      ["Feb 29 12:00:01 host java[77]: [2.500s][info][gc] "] = { time = 2.0 },
    } do
      local event = read_text(decorators .. "GC(0) Pause Full (System.gc()) 9M->1M(20M) 500.000ms\n")[1]
      assert.same(expected, { time = event.time, date = event.date }, decorators)
    end
  end)

  it("converts G1's regions, with or without the header that gives their size", function()
    local pause = [[
GC(7) Using 3 workers of 4 for evacuation
GC(7) Eden regions: 10->0(9)
GC(7) Survivor regions: 1->2(2)
GC(7) Old regions: 3->4
GC(7) Humongous regions: 2->0
GC(7) Pause Young (Concurrent Start) (G1 Humongous Allocation) (Evacuation Failure: Allocation) 62M->22M(256M) 3.000ms
]]
    for _, header in ipairs { "Heap Region Size: 4M\n", "" } do
      local log = read_text(header .. pause)
      assert.equal("G1", log.collector)
      assert_fields({
        cause = "G1 Humongous Allocation",
        phase = "Concurrent Start",
        workers = 3,
        young_before = 44 * MIB,
        old_before = 20 * MIB,
        promoted = 4 * MIB,
        promotion_failed = true,
      }, log[1])
    end
  end)

  it("knows the pauses of each release", function()
    local titles = {
      "Young (Mixed) (G1 Evacuation Pause)",
      "Mixed (G1 Evacuation Pause)",
      "Initial Mark (Metadata GC Threshold)",
      "Initial Mark",
      "Remark",
      "Cleanup",
    }
    local lines = {}
    for index, title in ipairs(titles) do
      lines[index] = ("GC(%d) Pause %s 9M->8M(20M) 1.000ms\nGC(%d) Concurrent Mark 5.000ms\n"):format(
        index,
        title,
        index
      )
    end
    assert.same(
      { "young", "young", "young", "other", "other", "other" },
      list_field(read_text(table.concat(lines)), "kind")
    )
  end)

  it("orders a scavenge before the full collection that its record encloses", function()
    local log =
      read_text "GC(9) Pause Full (Allocation Failure) 40M->9M(50M) 7.000ms\nGC(8) Pause Young (Allocation Failure) 40M->9M(50M) 8.000ms\n"
    assert_fields({ kind = "young", seconds = 0.001, after = 40 * MIB }, log[1])
    assert_fields({ kind = "full", seconds = 0.007, after = 9 * MIB }, log[2])
  end)
end)

describe("albedo.read_gc_log, on a file as people bring it,", function()
  for format, record in pairs { jdk8 = PAR_NEW, unified = UNIFIED } do
    it(("reads %s with CRLF, a BOM, decimal commas, UTF-16 or leading NULs"):format(format), function()
      local expected = read_text(record)[1]
      for _, variant in ipairs {
        "\u{FEFF}" .. record:gsub("\n", "\r\n"),
        (record:gsub("(%d)%.(%d)", "%1,%2")),
        "\255\254" .. record:gsub(".", "%0\0"),
        ("\0"):rep(300000) .. record,
        record:sub(1, -2),
      } do
        local log = read_text(variant)
        assert.same({ expected, 1, 0 }, { log[1], #log, log.skipped_line_count })
      end
    end)

    it(("counts the application's lines in %s, even inside a record"):format(format), function()
      local output = "[main] INFO took 5K->1K [ms], 0.5 secs (young\n"
        .. '{"kind":"order"}\n'
        .. ("x"):rep(300000)
        .. "\n"
      local interrupted = record:gsub("%[ParNew", "%0\n[pool-1] done\n"):gsub("0K%(200K%)\n", "%0[pool-1] done\n")
      local log = read_text(output .. record .. "\n" .. interrupted .. output)
      assert.same({ 2, 7 }, { #log, log.skipped_line_count })
      assert.equal(log[1].copied, log[2].copied)
    end)

    it(("gives no wrong number for %s that is cut at any byte"):format(format), function()
      local path, expected = logs.write_log "", read_text(record)[1]
      for offset = 1, #record do
        for _, content in ipairs { record .. record:sub(1, offset), record:sub(offset) .. record } do
          support.write_file(path, content)
          local log = albedo.read_gc_log(path)
          assert.is_true(#log == 1 or #log == 2)
          for _, event in ipairs(log) do
            assert.same({ expected.seconds, expected.copied }, { event.seconds, event.copied or expected.copied })
          end
        end
      end
    end)
  end

  it("counts a cut first and last line", function()
    local log = read_text(PAR_NEW:sub(130) .. PAR_NEW .. PAR_NEW:sub(1, 130))
    assert.same({ 1, 2 }, { #log, log.skipped_line_count })
    log = read_text(UNIFIED .. "[2.000s][info][gc] GC(5) Pause Young (Allocation Failure) 1M->0M(4M) 4.5")
    assert.same({ 1, 1 }, { #log, log.skipped_line_count })
  end)

  it("reads gzip by its content: whole, concatenated or cut, but not corrupt", function()
    local content = logs.format_par_new_log(5000, function(index) return index, index % 100, 1 end)
    local compressed = support.run_shell("gzip -c " .. support.quote_shell_argument(logs.write_log(content)))
    assert.same(list_field(read_text(content), "seconds"), list_field(read_text(compressed), "seconds"))
    assert.equal(10000, #read_text(compressed .. compressed))
    assert.near(2500, #read_text(compressed:sub(1, #compressed // 2)), 500)
    local corrupt = compressed:sub(1, -9) .. "\1\2\3\4" .. compressed:sub(-4)
    support.assert_raises("IOException", "gzip data is corrupt", read_text, corrupt)
  end)

  it(
    "gives no events for a JVM that never collected",
    function() assert.equal(0, #read_text "[0.003s][info][gc] Using G1\n") end
  )

  it("says what it cannot read", function()
    support.assert_raises(
      "IllegalArgumentException",
      "not a GC log: no record .* 2 lines",
      read_text,
      "Using G1 fonts\n[GC]\n"
    )
    support.assert_raises("IllegalArgumentException", "not a GC log: it is empty", read_text, "")
    support.assert_raises("IOException", "/absent/gc.log: No such file", albedo.read_gc_log, "/absent/gc.log")
    support.assert_raises("IOException", "Is a directory", albedo.read_gc_log, support.create_temp_directory())
    support.assert_raises("IllegalArgumentException", "must be a string", albedo.read_gc_log, 1)
    support.assert_raises("IllegalArgumentException", "NUL", albedo.read_gc_log, "a\0b")
    for content, collector in pairs {
      ["[0.1s][info][gc] Using The Z Garbage Collector\n"] = "ZGC",
      ["[9.1s][info][gc] GC(70) Minor Collection (Allocation Rate) 90M(9%)->10M(1%) 0.010s\n"] = "ZGC",
      ["Using Shenandoah\n"] = "Shenandoah",
      ["[9.1s][info][gc] GC(70) Pause Init Mark (unload classes) 0.100ms\n"] = "Shenandoah",
      ["1.500: [Pause Init Mark, 0.100 ms]\n"] = "Shenandoah",
    } do
      support.assert_raises("UnsupportedOperationException", "is a log of " .. collector, read_text, content)
    end
  end)

  it("leaves Lua's collector as it was", function()
    read_text(PAR_NEW)
    pcall(read_text, "")
    assert.is_true(collectgarbage "isrunning")
    support.set_lua_gc_mode "stopped"
    read_text(PAR_NEW)
    assert.is_false(collectgarbage "isrunning")
  end)
end)

describe("albedo.read_gc_log, on Albedo's own log #nostress,", function()
  for _, format in ipairs { "jdk8", "unified", "jsonl" } do
    for _, profile in ipairs { false, "jdk7", "jdk25" } do
      it(("gives the runtime's events from %s, under profile %s"):format(format, profile), function()
        local path = logs.write_log ""
        local vm = support.create_runtime {
          young = "1m",
          profile = profile,
          gc_log = path,
          gc_log_format = format,
          gc_log_roots = true,
        }
        vm:churn("4m", 0.2)
        vm:collect()
        local events, log = vm:events(), albedo.read_gc_log(path)
        assert.same(
          { list_field(events, "kind"), 0, format },
          { list_field(log, "kind"), log.skipped_line_count, log.format }
        )
        for index, event in ipairs(events) do
          assert.near(event.seconds, log[index].seconds, 1e-6)
          assert.equal(event.roots.cards.visited, log[index].roots.cards.visited)
          for _, field in ipairs {
            "before",
            "after",
            "young_after",
            "old_after",
            event.kind == "young" and "copied" or nil,
          } do
            assert.near(event[field], log[index][field], 4 * KIB, field)
          end
        end
      end)
    end
  end
end)
