-- Checks albedo.diagnose_gc and albedo.replay_gc against real JVMs, and prints the tables of docs/gc-logs.md.
local albedo = require "albedo"
local argparse = require "argparse"
local gc_events = require "albedo.gc.events"
local metaspace = require "albedo.gc.metaspace"
local utils = require "pl.utils"

local parser = argparse("bench/gc_logs.lua", "It runs the JDKs in JAVA8_HOME, JAVA17_HOME and JAVA25_HOME.")
parser:argument("check"):choices { "diagnosis", "replay", "metaspace" }
parser:option("-d --directory", "Keep the logs here, and reuse those that it has.", "build/bench/gc_logs")
local arguments = parser:parse()

local COLLECTORS = { "Serial", "Parallel", "G1", "ConcMarkSweep" }

local function run_command(command)
  local succeeded, _, output, errors = utils.executeex(utils.quote_arg(command))
  assert(succeeded, output .. errors)
end

---Calls `visit(jdk, collector)` for each pair that can run.
local function for_each_collector(visit)
  for _, release in ipairs { 8, 17, 25 } do
    local home = os.getenv(("JAVA%d_HOME"):format(release))
    local jdk = { release = release, home = home, classes = ("%s/jdk%d"):format(arguments.directory, release) }
    if home then
      run_command { "mkdir", "-p", jdk.classes }
      run_command { home .. "/bin/javac", "-d", jdk.classes, "spec/gc_logs/Workloads.java" }
      for index = 1, release == 8 and #COLLECTORS or #COLLECTORS - 1 do
        visit(jdk, COLLECTORS[index])
      end
    end
  end
end

local function record_log(jdk, collector, workload, flags)
  local path = ("%s/%d-%s-%s.log"):format(
    arguments.directory,
    jdk.release,
    collector,
    (workload .. flags):gsub("%W", "")
  )
  if not utils.readfile(path) then
    local logging = jdk.release == 8 and { "-XX:+PrintGCDetails", "-Xloggc:" .. path } or { "-Xlog:gc*:file=" .. path }
    local command = { jdk.home .. "/bin/java", "-cp", jdk.classes, table.unpack(logging) }
    local words = ("-XX:TieredStopAtLevel=1 -XX:+Use%sGC %s Workloads %s"):format(collector, flags, workload)
    for word in words:gmatch "%S+" do
      command[#command + 1] = word
    end
    run_command(command)
  end
  return albedo.read_gc_log(path)
end

local function print_row(...) print("| " .. table.concat({ ... }, " | ") .. " |") end

local function print_heading(...)
  print_row(...)
  print("|" .. (" --- |"):rep(select("#", ...)))
end

local function check_diagnosis()
  local heap = "-Xms256m -Xmx256m -XX:+AlwaysPreTouch "
  local cases = {
    { "garbage 800", heap .. "-Xmn12m", "healthy" },
    { "cache 1000", "-Xms64m -Xmx64m -XX:+AlwaysPreTouch -Xmn12m", "healthy" },
    { "loaders 600", heap .. "-Xmn8m", "root_growth" },
    { "loaders-gc 1200", heap .. "-Xmn8m", "root_growth" },
    { "queue 600", heap .. "-Xmn64m", "survivor_growth" },
    { "define 700", heap .. "-Xmn16m -XX:MetaspaceSize=8m", "metaspace_churn" },
  }
  local titles = {}
  for index, case in ipairs(cases) do
    titles[index] = ("%s (`%s`)"):format(case[1]:match "%S+", case[3])
  end
  print_heading("JDK", "collector", table.unpack(titles))
  for_each_collector(function(jdk, collector)
    local cells = {}
    for index, case in ipairs(cases) do
      local finding = albedo.diagnose_gc(record_log(jdk, collector, case[1], case[2])).finding
      cells[index] = finding == case[3] and "yes" or ("`%s`"):format(finding)
    end
    print_row(jdk.release, collector, table.unpack(cells))
  end)
end

local function format_heap_flags(heap, young) return ("-Xms%dm -Xmx%dm -Xmn%dm"):format(heap, heap, young) end

local function format_counts(events)
  local counts = gc_events.sum_by_kind(events)
  return ("%d, %d"):format(counts.young, counts.full)
end

local function check_replay()
  local cases = {
    { "cache 1000", format_heap_flags(48, 16), format_heap_flags(48, 8) },
    { "cache 1000", format_heap_flags(48, 16), format_heap_flags(96, 48) },
    { "window 1000", format_heap_flags(32, 6), format_heap_flags(64, 32) },
    { "window 1000", format_heap_flags(64, 32), format_heap_flags(32, 6) },
  }
  local titles = {}
  for index, case in ipairs(cases) do
    titles[index] = ("%s, %s to %s"):format(case[1]:match "%S+", case[2]:match "-Xmx.*", case[3]:match "-Xmx.*")
  end
  print_heading("JDK", "collector", table.unpack(titles))
  for_each_collector(function(jdk, collector)
    local cells = {}
    for index, case in ipairs(cases) do
      local replay = albedo.replay_gc(record_log(jdk, collector, case[1], case[2]), (albedo.parse_jvm_flags(case[3])))
      cells[index] = ("%s / %s"):format(
        format_counts(replay),
        format_counts(record_log(jdk, collector, case[1], case[3]))
      )
    end
    print_row(jdk.release, collector, table.unpack(cells))
  end)
end

local function check_metaspace()
  local cases = { { "define 700", 8, 32 }, { "define 700", 32, 8 }, { "define 700", 8, 256 }, { "startup 700", 8, 32 } }
  local titles = {}
  for index, case in ipairs(cases) do
    titles[index] = ("%s, %dm to %dm"):format(case[1]:match "%S+", case[2], case[3])
  end
  local function format_flags(size) return ("%s -XX:MetaspaceSize=%dm"):format(format_heap_flags(256, 16), size) end
  print_heading("JDK", "collector", table.unpack(titles))
  for_each_collector(function(jdk, collector)
    local cells = {}
    for index, case in ipairs(cases) do
      local log = record_log(jdk, collector, case[1], format_flags(case[2]))
      local replay = albedo.replay_gc(log, (albedo.parse_jvm_flags(format_flags(case[3]))))
      cells[index] = ("%s / %d"):format(
        replay.metaspace_limitation and "none" or #metaspace.find_triggers(replay),
        #metaspace.find_triggers(record_log(jdk, collector, case[1], format_flags(case[3])))
      )
    end
    print_row(jdk.release, collector, table.unpack(cells))
  end)
end

io.stdout:setvbuf "line"
local checks = { diagnosis = check_diagnosis, replay = check_replay, metaspace = check_metaspace }
checks[arguments.check]()
