-- Runs the same workloads with the same flags on each installed JDK and on Albedo under that JDK's profile, and
-- compares their counts. docs/experiments.md gives the method.
local albedo = require "albedo"
local argparse = require "argparse"
local dir = require "pl.dir"
local path = require "pl.path"
local programs = require "bench.harness.programs"
local report = require "bench.harness.report"
local utils = require "pl.utils"
local workloads = require "bench.calibration.workloads"

local PAGE = "docs/experiments.md"
local KIB, MIB = 1 << 10, 1 << 20
local RELEASES = { 8, 17, 25 }

local FLAG_SETS = {
  { name = "A", flags = "-Xms256m -Xmx256m -Xmn16m" },
  {
    name = "B",
    flags = "-Xms256m -Xmx256m -Xmn8m -XX:SurvivorRatio=4 -XX:MaxTenuringThreshold=2 -XX:MetaspaceSize=8m",
  },
  { name = "C", flags = "-Xms20m -Xmx20m -Xmn12m -XX:MetaspaceSize=64m -Dsun.reflect.inflationThreshold=5" },
  {
    name = "D",
    flags = "-Xms256m -Xmx256m -Xmn32m -XX:MaxTenuringThreshold=1 -XX:MetaspaceSize=12m -XX:MaxMetaspaceSize=16m",
  },
}

---A count agrees if it differs from the JVM's by at most `fraction` of that, or by at most `absolute`.
local METRICS = {
  { key = "young_count", title = "young collections", fraction = 0.1, absolute = 0 },
  { key = "promoted_bytes", title = "promoted MiB", fraction = 0.3, absolute = 128 * KIB, unit = MIB },
  { key = "full_count", title = "full collections", fraction = 0.1, absolute = 1 },
  { key = "inflation_count", title = "inflations", fraction = 0.1, absolute = 1 },
}

local parser =
  argparse("bench/calibrate.lua", "Compare the profiles with real JDKs. Run it from the repository's root.")
parser
  :argument("rows", "Run the rows whose workload/flags/jdk, such as define/B/jdk8, has one of these texts.")
  :args "*"
parser:flag("--reuse", "Read the JVMs' logs of an earlier run, where there are any.")
parser:flag("--docs", "Rewrite the table of " .. PAGE .. ". It takes a full run.")
local arguments = parser:parse()
if arguments.docs and #arguments.rows > 0 then parser:error "--docs takes a full run" end

---@param name string
---@return boolean
local function is_selected(name)
  for _, text in ipairs(arguments.rows) do
    if name:find(text, 1, true) then return true end
  end
  return #arguments.rows == 0
end

---@param command string
local function run_command(command)
  local succeeded, _, output, errors = utils.executeex("(" .. command .. ")")
  if not succeeded then error(command .. "\n" .. output .. errors, 0) end
end

---@param counts table<string, integer>
---@param event table
local function add_collection(counts, event)
  if event.kind == "full" then counts.full_count = counts.full_count + 1 end
  if event.kind ~= "young" then return end
  counts.young_count = counts.young_count + 1
  -- JDK 17 logs no sizes for a young collection that it abandons for a full one.
  counts.promoted_bytes = counts.promoted_bytes + (event.old_after and event.old_after - event.old_before or 0)
end

local function create_counts() return { young_count = 0, promoted_bytes = 0, full_count = 0, inflation_count = 0 } end

---@param jdk table
---@param workload bench.CalibrationWorkload
---@param flags string
---@param prefix string of the paths of the GC log and the standard output
local function run_jvm(jdk, workload, flags, prefix)
  local command = utils.split(flags)
  local log_flags = jdk.release == 8
      and { "-XX:+PrintGCDetails", "-Xloggc:" .. prefix .. ".log", "-XX:+TraceClassLoading" }
    or { ('-Xlog:gc*:file="%s.log"::filecount=0'):format(prefix), "-verbose:class" }
  local class_path = jdk.directory .. (workload.jar and ":" .. workload.jar or "")
  local operands = { "-cp", class_path, "Calibration", workload.name, workload.operation_count, workload.garbage_bytes }
  table.insert(command, 1, jdk.bin .. "java")
  for _, words in ipairs { log_flags, operands } do
    for _, word in ipairs(words) do
      command[#command + 1] = tostring(word)
    end
  end
  run_command(("%s > %s"):format(utils.quote_arg(command), utils.quote_arg(prefix .. ".partial")))
  assert(os.rename(prefix .. ".partial", prefix .. ".out"))
end

---@param prefix string
---@return table<string, integer>
local function read_jvm_counts(prefix)
  local counts, has_started = create_counts(), false
  for _, event in ipairs(albedo.read_gc_log(prefix .. ".log")) do
    if has_started then add_collection(counts, event) end
    has_started = has_started or event.cause == "System.gc()"
  end
  local loaded_classes = assert(utils.readfile(prefix .. ".out")):match "\nSTART\n(.*)"
  counts.inflation_count = select(2, loaded_classes:gsub("reflect%.Generated%a+Accessor%d+ [fs]", ""))
  return counts
end

---@param release integer
---@param workload bench.CalibrationWorkload
---@param flags string
---@return table<string, integer>
local function run_albedo(release, workload, flags)
  local options = albedo.parse_jvm_flags(flags)
  options.profile = "jdk" .. release
  local vm <close> = albedo.new(options)
  local run_operation, counts = workload.prepare(vm), create_counts()
  vm:collect()
  vm:on("gc", function(event) add_collection(counts, event) end)
  for operation = 0, workload.operation_count - 1 do
    run_operation(operation)
    vm:churn(workload.garbage_bytes)
  end
  counts.inflation_count = vm:stats().inflations
  return counts
end

---@param expected table<string, integer>
---@param actual table<string, integer>
---@return string[] cells
---@return boolean agrees
local function compare_counts(expected, actual)
  local cells, agrees = {}, true
  for index, metric in ipairs(METRICS) do
    local jvm_value, albedo_value = expected[metric.key], actual[metric.key]
    local is_within = math.abs(albedo_value - jvm_value) <= math.max(metric.fraction * jvm_value, metric.absolute)
    local unit = metric.unit or 1
    local cell = (metric.unit and "%.1f / %.1f" or "%.0f / %.0f"):format(jvm_value / unit, albedo_value / unit)
    cells[index], agrees = is_within and cell or ("**%s**"):format(cell), agrees and is_within
  end
  return cells, agrees
end

local function find_jdks()
  local jdks = {}
  for _, release in ipairs(RELEASES) do
    local bin, version = programs.locate_jdk(release)
    if bin then
      local directory = ("%s/bench/calibration/jdk%d"):format(programs.build, release)
      dir.makepath(directory)
      if not (arguments.reuse and path.isfile(directory .. "/Calibration.class")) then
        run_command(utils.quote_arg { bin .. "javac", "-d", directory, "bench/calibration/Calibration.java" })
      end
      jdks[#jdks + 1] = { release = release, bin = bin, version = version, directory = directory }
    else
      print(("JDK %d is missing: set JAVA%d_HOME"):format(release, release))
    end
  end
  return jdks
end

local lines, row_count, miss_count = {}, 0, 0
local function add_line(format, ...)
  lines[#lines + 1] = format:format(...)
  print(lines[#lines])
end

local function run_row(workload, flag_set, jdk)
  local flags = ("-XX:+UseSerialGC %s %s"):format(flag_set.flags, workload.flags or "")
  local prefix = ("%s/%s-%s"):format(jdk.directory, workload.name, flag_set.name)
  if not (arguments.reuse and path.isfile(prefix .. ".out")) then run_jvm(jdk, workload, flags, prefix) end
  local cells, agrees = compare_counts(read_jvm_counts(prefix), run_albedo(jdk.release, workload, flags))
  row_count, miss_count = row_count + 1, miss_count + (agrees and 0 or 1)
  add_line("| %s | %s | %d | %s |", workload.name, flag_set.name, jdk.release, table.concat(cells, " | "))
end

io.stdout:setvbuf "line"
local jdks, versions, titles = find_jdks(), {}, {}
for index, jdk in ipairs(jdks) do
  versions[index] = jdk.version
end
for index, metric in ipairs(METRICS) do
  titles[index] = metric.title
end
for _, flag_set in ipairs(FLAG_SETS) do
  add_line("- %s: `%s`", flag_set.name, flag_set.flags)
end
add_line("\n| workload | flags | JDK | %s |\n%s|", table.concat(titles, " | "), ("| --- "):rep(3 + #METRICS))
for _, workload in ipairs(workloads) do
  for _, flag_set in ipairs(FLAG_SETS) do
    local can_run = not workload.jar or path.isfile(workload.jar)
    for _, jdk in ipairs(can_run and jdks or {}) do
      if is_selected(("%s/%s/jdk%d"):format(workload.name, flag_set.name, jdk.release)) then
        run_row(workload, flag_set, jdk)
      end
    end
  end
end
if row_count == 0 then parser:error "no row has such a name, or no JDK was found" end
add_line("\n%d of %d rows agree, on OpenJDK %s.", row_count - miss_count, row_count, table.concat(versions, ", "))
if arguments.docs then
  assert(
    utils.writefile(PAGE, report.replace_block(assert(utils.readfile(PAGE)), "calibration", table.concat(lines, "\n")))
  )
end
os.exit(miss_count == 0)
