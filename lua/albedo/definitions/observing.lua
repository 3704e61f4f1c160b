---@meta _
-- Reports, measurements and charts

---A table of plain data that prints as formatted text and keeps no loader alive. Its rows are in the list part, and its
---totals are named fields. Reports stay short by grouping: past `limit` rows, names that differ only in digits merge,
---then the smallest rows do.
---
---```lua
---local report = vm:loaders()
---print(report)
---print(report[1].name == vm.boot.name) --> true
---```
---@class albedo.Report
---@field [integer] table
---@field [string] any
local report = {}

---The rows as CSV, with a header line.
---
---```lua
---print(vm:loaders():csv())
---```
---@return string
function report:csv() end

---The rows and totals as JSON.
---
---```lua
---print(vm:loaders():json())
---```
---@return string
function report:json() end

---@class albedo.Runtime
local vm = {}

---The shortest retention path from a root to the target, through both heaps, by field, key, upvalue and local names. A
---row is one step: `heap`, `edge`, `name` and `value`.
---
---```lua
---registry = { plugin = vm:loader():define("public class Plugin", {})() }
---print(vm:why(vm:weak(albedo.class_of(registry.plugin).loader)))
---```
---@param target any an object, a class or a loader, or a weak reference to one
---@return albedo.Report? path the path, or nil if the target is unreachable
function vm:why(target) end

---Finds leaked loaders. A row is a `vm:why` report for one closed loader that is still alive, with its name in
---`loader`.
---
---```lua
---cache = { vm:loader({ name = "webapp" }):define("public class Session", {}) }
---cache[1].loader:close()
---print(vm:leaks())
---```
---@return albedo.Report leaks
function vm:leaks() end

---The tree of loaders. Siblings with similar names share a row: `name`, `parent`, `depth`, `count`, `closed`,
---`classes`, `entries` and `bytes`. The totals are `loaders`, `classes` and `bytes`.
---
---```lua
---for _ = 1, 1000 do vm:loader({ name = "request" }):load "Object" end
---print(vm:loaders())
---```
---@param options? albedo.ReportOptions
---@return albedo.Report
function vm:loaders(options) end

---The dictionary, by class. A row has `class`, `loader` (the defining one), `entries`, `defining` and `initiating`. The
---totals are those three counts, `buckets`, `longest_chain`, and `chains`, a list of `{ length, buckets }`.
---
---```lua
---for _ = 1, 1000 do vm:loader():load "Object" end
---print(vm:dictionary())
---```
---@param options? albedo.ReportOptions
---@return albedo.Report
function vm:dictionary(options) end

---The heap, by class, as `jmap -histo` gives it. A row has `class`, `loader`, `count` and `bytes`; the last two are
---also totals.
---
---```lua
---local big = vm:array("double", 100000)
---print(vm:histogram()[1].class) --> double[]
---```
---@param options? albedo.ReportOptions
---@return albedo.Report
function vm:histogram(options) end

---The accessors that exist. A row has `id`, `loader`, `tier`, `count`, `calls`, `code_bytes` and `reason`. The totals
---are `generic`, `generated` and `code_bytes`.
---
---```lua
---local Math = vm:loader():define("public class Math", { ["public static int abs(int)"] = albedo.library().abs })
---for _ = 1, 20 do Math.static.abs(-1) end
---print(vm:accessors())
---```
---@param options? albedo.ReportOptions
---@return albedo.Report
function vm:accessors(options) end

---Runs a function, and reports each step of its loads, lookups and calls. A row has `step` and `detail`: a loader
---asked, a cache hit or miss, a check, boxing, the tier.
---
---```lua
---print(vm:explain(function()
---  local Object = vm:loader():load "Object"
---  Object:get_method("hashCode"):invoke_boxed(Object())
---end))
---```
---@param fn function
---@param ... any its arguments
---@return albedo.Report steps
---@return any ... its results
function vm:explain(fn, ...) end

---Measures operations side by side, after a warm-up. A case is a name and a function that does the operation once. A
---row has `name`, `ns`, `spread`, `ratio` (to the first case), `iterations`, and `bytes`, which is `heap_bytes` plus
---`lua_bytes`, for each operation. The total `overhead` is the time of an empty case, which `ns` includes.
---
---Each case is compiled into its timing loop. Its result is computed at each call, so return what you measure. A row's
---`compiled` is false, with a `reason`, if the case was faster in the interpreter.
---
---```lua
---local Object = vm.boot:load "Object"
---print(vm:bench {
---  { "construct", function() return Object() end },
---  { "look up", function() return Object:get_method "toString" end },
---  seconds = 0.05,
---})
---```
---@param cases albedo.BenchCases
---@return albedo.Report
function vm:bench(cases) end

---@class albedo.Class
local Class = {}

---How an instance is laid out. A row has `offset`, `size`, `kind` (`"header"`, `"field"` or `"padding"`), `type`,
---`name` and `class`. The totals are `size` and `padding`.
---
---```lua
---print(vm:loader():define("class Loose", { "byte a", "long b", "byte c" }):layout())
---```
---@return albedo.Report
function Class:layout() end

---The options of the reports that group their rows.
---
---```lua
---for id = 1, 500 do vm:loader { name = "plugin-" .. id } end
---print(vm:loaders { limit = 10 })
---```
---@class albedo.ReportOptions
---@field limit? integer the maximum row count; by default 200
local report_options = {}

---The argument of `vm:bench`: a list of `{ name, fn }`, with these options.
---
---```lua
---print(#vm:bench { { "clock", albedo.clock }, seconds = 0.02, repeats = 3 }) --> 1
---```
---@class albedo.BenchCases
---@field [integer] table
---@field seconds? number the time for each case; by default 0.25
---@field repeats? integer the samples of each case; by default 7
---@field compiled? boolean `false` calls the cases from an interpreted loop; by default `true`
local cases = {}

---@class albedo
local albedo = {}

---Seconds on a monotonic clock.
---
---```lua
---local start = albedo.clock()
---vm:churn "10m"
---print(albedo.clock() > start) --> true
---```
---@return number seconds
function albedo.clock() end

---Creates a chart, which gnuplot draws.
---
---```lua
---print(albedo.chart { title = "growth", x = "n", series = { linear = { 1, 2, 3 }, square = { 1, 4, 9 } } })
---```
---@param description albedo.ChartSpec
---@return albedo.Chart chart
function albedo.chart(description) end

---The argument of `albedo.chart`. A series's data is a list of numbers, a list of `{ x, y }`, or `{ x = list, y = list
---}`. Strings as x values give a bar chart.
---
---```lua
---print(albedo.chart { y = "ms", series = { { "pause", { { "young", 2 }, { "full", 40 } } } }, height = 12 })
---```
---@class albedo.ChartSpec
---@field title? string shown above it
---@field x? string|any[] the x axis's label, or the x values of every series
---@field y? string the y axis's label
---@field series table a list of `{ name, data }`, a table from names to data, or one series's data
---@field style? "lines"|"points"|"bars" by default lines
---@field log_x? boolean a logarithmic x axis
---@field log_y? boolean a logarithmic y axis
---@field width? integer of the text rendering, in characters
---@field height? integer of the text rendering, in lines
local description = {}

---A chart. Printing it draws it in text.
---
---```lua
---print(albedo.chart { series = { 3, 1, 4, 1, 5 }, height = 12 })
---```
---@class albedo.Chart
local chart = {}

---Writes the chart to a file.
---
---```lua
---albedo.chart({ title = "young pause", series = { 1, 2, 3 } }):save "pauses.svg"
---```
---@param path string ending in `.svg` or `.png`
---@return albedo.Chart chart
function chart:save(path) end
