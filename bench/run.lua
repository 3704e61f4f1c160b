-- Runs Albedo and its peers side by side. docs/performance.md gives the method.
local argparse = require "argparse"
local json = require "dkjson"
local measure_row = require "bench.harness.measure"
local programs = require "bench.harness.programs"
local report = require "bench.harness.report"
local summary = require "bench.harness.summary"
local tablex = require "pl.tablex"
local utils = require "pl.utils"

local SUITES =
  { "programs", "compiled", "lua", "native", "scaling", "class_files", "gc_logs", "ladder", "width-lua", "width-c" }
local SUITE_MODULES = { ladder = "access_modes", ["width-lua"] = "api_coverage_lua", ["width-c"] = "api_coverage_c" }
local PEERS = { "swig", "luajit", "boehm", "jdk8", "jdk17", "jdk25", "dotnet" }
local PAGE, CHART = "docs/performance.md", "docs/programs.svg"

local parser = argparse("bench/run.lua", "Measure Albedo beside its peers. Run it from the repository's root.")
parser:argument("rows", "Run the rows whose suite/name starts with one of these; * stands for any text."):args "*"
parser:flag("-q --quick", "Take fewer samples, with a tenth of the largest sizes.")
parser:flag("-l --list", "List the rows, and run none.")
parser:flag("-c --commands", "Print each variant's command, which reads counts from its input: for a profiler.")
parser:option("-w --without", "Leave a peer out."):count("*"):choices(PEERS)
parser:flag("-n --no-peers", "Leave all of those out.")
parser:option("-j --json", "Write the results to this file."):argname "<file>"
parser:flag("--docs", "Rewrite the tables of " .. PAGE .. " and README.md, and " .. CHART .. ". It takes a full run.")
local arguments = parser:parse()
if arguments.docs and (arguments.quick or #arguments.rows > 0) then parser:error "--docs takes a full run" end

local function is_selected(name)
  for _, pattern in ipairs(arguments.rows) do
    if name:find("^" .. utils.escape(pattern):gsub("%%%*", ".*")) then return true end
  end
  return #arguments.rows == 0
end

local function describe_hardware()
  local processors = assert(utils.readfile "/proc/cpuinfo")
  local kibibytes = assert(utils.readfile "/proc/meminfo"):match "MemTotal:%s*(%d+)"
  return ("%s, %d cores, %.0f GiB, %s"):format(
    processors:match "model name%s*: ([^\n]+)" or "an unnamed processor",
    select(2, processors:gsub("processor%s*:", "")),
    kibibytes / 2 ^ 20,
    select(3, utils.executeex "uname -sm"):match "[^\n]+"
  )
end

local quoted_arguments = utils.quote_arg { table.unpack(arg) }
local run = { command = #arg > 0 and ('make bench ARGS="%s"'):format(quoted_arguments) or "make bench", suites = {} }
local options = { quick = arguments.quick, without = tablex.makeset(arguments.no_peers and PEERS or arguments.without) }
local counts = { rows = 0, met = 0, missed = 0, ["not judged"] = 0, failed = 0, missing = 0, measured = 0 }

local function run_row(suite, row)
  local result = measure_row(row, options)
  row.result = result
  print(report.format_row(suite.style, result))
  for _, variant in ipairs(result.variants) do
    counts[variant.status] = counts[variant.status] + 1
    if arguments.commands and variant.command then
      print("  " .. variant.name .. ": " .. utils.quote_arg(variant.command))
    end
  end
  for _, goal in ipairs(result.goals) do
    counts[goal.status] = counts[goal.status] + 1
  end
  table.insert(suite.rows, result)
end

io.stdout:setvbuf "line"
local start_time = os.time()
for _, name in ipairs(SUITES) do
  local rows = require("bench.suites." .. (SUITE_MODULES[name] or name))(arguments.quick)
  local suite = { name = name, style = rows.style or "targets", rows = {} }
  for _, row in ipairs(rows) do
    row.name = name .. "/" .. row.name
    if is_selected(row.name) then
      counts.rows = counts.rows + 1
      if arguments.list then
        print(row.name)
      else
        run_row(suite, row)
      end
    end
  end
  if #suite.rows > 0 then table.insert(run.suites, suite) end
end
if counts.rows == 0 then parser:error "no row has such a name; --list gives them" end
if arguments.list then return end

run.hardware, run.seconds, run.counts, run.programs = describe_hardware(), os.time() - start_time, counts, {}
for _, program in tablex.sort(programs.requested) do
  table.insert(run.programs, { title = program.title, version = program.version })
end
print("\n" .. report.format_environment(run):gsub("\n\n", "\n"))
local totals = "Goals: %d met, %d missed, %d not judged. Variants that failed: %d. Took %d s."
print(totals:format(counts.met, counts.missed, counts["not judged"], counts.failed, run.seconds))
if arguments.json then assert(utils.writefile(arguments.json, json.encode(run, { indent = true }) .. "\n")) end
if counts.failed > 0 then os.exit(1) end
if not arguments.docs then return end
assert(utils.writefile(PAGE, report.update_page(assert(utils.readfile(PAGE)), run)))
for _, path in ipairs { PAGE, "README.md" } do
  assert(
    utils.writefile(path, report.replace_block(assert(utils.readfile(path)), "summary", summary.format_table(run)))
  )
end
summary.save_chart(run, CHART)
