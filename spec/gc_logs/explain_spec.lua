local albedo = require "albedo"
local command = require "spec.command.support"
local logs = require "spec.gc_logs.support"
local support = require "spec.support"

local GROWING_LOG = logs.format_par_new_log(20, function(index) return 5 + index, 100, 10 end) .. "done\n"

local function explain_log(arguments, content)
  local directory = support.create_temp_directory { ["gc.log"] = content or GROWING_LOG }
  local output, errors, status = command.run_with_arguments("--explain-gc-log " .. arguments, directory)
  return output, errors, status, directory
end

describe("--explain-gc-log", function()
  it("prints the summary, a chart and the diagnosis, and saves the chart", function()
    local output, errors, status, directory = explain_log "gc.log --save chart.svg"
    assert.same({ "", 0 }, { errors, status })
    assert.matches("collector: ParNew; 20 young collections, 0 full collections; 1 line skipped", output, 1, true)
    assert.matches(
      "young +Allocation Failure +20 +15.500 ms +25.000 ms +0.310 s.*pause %(ms%).*Finding: root_growth",
      output
    )
    assert.matches("<svg.*if proportional to the bytes copied", support.read_file(directory .. "/chart.svg"))
    assert.not_matches("Replay", output)
  end)

  it("prints a replay's counts beside the log's, and leaves a log that the flags name alone", function()
    local output, errors, status, directory = explain_log "gc.log --jvm-flags '-Xmx100m -Xmn20m -Xloggc:gc.log'"
    assert.same({ "albedo: these JVM flags are not modelled: -Xloggc:gc.log\n", 0 }, { errors, status })
    assert.matches("young 20m.*\nyoung +20 +10\nfull +0 +0\n", output)
    assert.equal(GROWING_LOG, support.read_file(directory .. "/gc.log"))
  end)

  it("reads the standard input, and a log without collections", function()
    assert.matches("20 young collections", (explain_log "- <gc.log"))
    assert.matches("0 young collections.*inconclusive", (explain_log("gc.log", "[0.1s][info][gc] Using G1\n")))
  end)

  it("fails with a message", function()
    for arguments, expected in pairs {
      ["absent.log"] = { 1, "cannot read the GC log absent.log" },
      ["gc.log --save absent/chart.png"] = { 1, "cannot save the chart" },
      ["gc.log --save chart.jpg"] = { 2, "ends in .svg or .png" },
      ["gc.log other.log"] = { 2, "takes one file" },
    } do
      local _, errors, status = explain_log(arguments)
      assert.equal(expected[1], status, arguments)
      assert.matches("^albedo: [^\n]*" .. expected[2], errors)
    end
  end)
end)

describe("a list of events", function()
  it("exports every field, with columns for the root groups", function()
    local vm = support.create_runtime { stress = false }
    vm:scavenge()
    vm:collect()
    local events = vm:events()
    assert.matches(
      "^id,time,kind,cause,seconds,[^\n]*,cards_visited,[^\n]*\n1,[^,]+,young,[^\n]*\n2,[^,]+,full,[^\n]*\n$",
      events:csv()
    )
    assert.equal(events[2].roots.cards.visited, require("dkjson").decode(events:json()).rows[2].roots.cards.visited)
    assert.matches("^id +kind +cause.*\n 2 +full", tostring(events))
  end)

  it("charts any of its fields", function()
    local log = logs.read_text(GROWING_LOG)
    local chart = albedo.chart(log)
    assert.same(
      { "time (s)", "pause (ms)", "young", 25 },
      { chart.x_label, chart.y_label, chart.series[1].name, chart.series[1].y[20] }
    )
    chart = log:chart { x = "id", y = { "copied", "after" }, title = "sizes" }
    assert.same(
      { "copied", "after", 300 / 1024 },
      { chart.series[1].name, chart.series[2].name, chart.series[2].y[20] }
    )
    assert.same(chart, albedo.chart { series = log, x = "id", y = { "copied", "after" }, title = "sizes" })
    support.assert_raises("IllegalArgumentException", 'did you mean "copied"', log.chart, log, { y = "copyed" })
    support.assert_raises(
      "IllegalArgumentException",
      "no events",
      albedo.chart,
      support.create_runtime({ stress = false }):events()
    )
  end)

  it("keeps the longest pause when it merges the points of a long log", function()
    local log =
      logs.read_text(logs.format_par_new_log(5000, function(index) return index == 3333 and 99 or 1, 0, 0 end))
    local pauses = log:chart().series[1].y
    assert.same({ 2000, 99 }, { #pauses, math.max(table.unpack(pauses)) })
  end)
end)

describe("the installed JDK's log #slow #nostress", function()
  local function record_log(flags, workload)
    local directory = support.create_temp_directory()
    local output, status = support.run_shell(
      ("java -XX:TieredStopAtLevel=1 -Xms48m -Xmx48m %s spec/gc_logs/Workloads.java %s"):format(
        flags:gsub("FILE", directory .. "/gc.log"),
        workload
      )
    )
    assert(status == 0, output)
    return albedo.read_gc_log(directory .. "/gc.log"), support.read_file(directory .. "/gc.log")
  end

  it("has every pause that it prints, and shows metaspace churn", function()
    local flags = "-XX:+UseG1GC -Xmn8m -XX:MetaspaceSize=16m '-Xlog:gc*=debug:file=FILE:time,uptimenanos,pid,tags'"
    local log, content = record_log(flags, "define 500")
    assert.same(
      { "G1", 0, select(2, content:gsub("%) Pause [^\n]*ms\n", "")) },
      { log.collector, log.skipped_line_count, #log }
    )
    assert.equal("metaspace_churn", albedo.diagnose_gc(log).finding)
  end)

  it("predicts the counts of a run with another young generation", function()
    local logged = record_log("-XX:+UseSerialGC -Xmn16m '-Xlog:gc*:file=FILE'", "cache 600")
    local actual = record_log("-XX:+UseSerialGC -Xmn8m -Xlog:gc:file=FILE", "cache 600")
    local replay = albedo.replay_gc(logged, (albedo.parse_jvm_flags "-Xmx48m -Xmn8m"))
    assert.near(1, logs.count_kind(replay, "young") / logs.count_kind(actual, "young"), 0.1)
    assert.near(logs.count_kind(actual, "full"), logs.count_kind(replay, "full"), 1)
  end)
end)
