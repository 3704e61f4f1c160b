---@meta _
-- GC logs and flags of real JVMs

---@class albedo
local albedo = {}

---Translates a JVM's flags into options: `-Xmx`, `-Xmn`, `-XX:SurvivorRatio`, `-XX:MetaspaceSize`,
---`-Dsun.reflect.inflationThreshold` and the others that Albedo models. The last of two flags wins. No flag opens a
---file, so `-Xloggc` is not modelled.
---
---```lua
---local options, unmodelled = albedo.parse_jvm_flags "-Xmx512m -Xmn100m -XX:+UseCompressedOops"
---print(albedo.new(options):options().young, unmodelled[1]) --> 104857600 -XX:+UseCompressedOops
---```
---@param text string flags, or a whole `java` command line
---@return albedo.Options options
---@return string[] unmodelled the flags that have no effect on `options`, as they were written
function albedo.parse_jvm_flags(text) end

---Reads a GC log of HotSpot (Serial, Parallel, ParNew with CMS, or G1; JDK 7 and later) or of Albedo, also from gzip.
---Text that is no part of a GC log is skipped. A file without any record is an `IllegalArgumentException`, and a log
---of ZGC or Shenandoah an `UnsupportedOperationException`.
---
---```lua
---vm:set({ gc_log = "gc.log" }):churn "100m"
---local log = albedo.read_gc_log "gc.log"
---print(log[1].kind, log[1].cause, log.skipped_line_count) --> young Allocation Failure 0
---```
---@param path string
---@return albedo.GcLog log
function albedo.read_gc_log(path) end

---Tells whether young pauses grow, and why: with what is copied, or without it.
---
---```lua
---vm:set { root_scan = "dictionary" }
---for _ = 1, 12 do
---  for _ = 1, 5000 do vm:loader():load "Object" end
---  vm:scavenge()
---end
---print(albedo.diagnose_gc(vm:events()))
---```
---@param events albedo.Event[] from `albedo.read_gc_log` or `vm:events()`
---@return albedo.Diagnosis diagnosis
function albedo.diagnose_gc(events) end

---Allocates and retains as the events show, in a new runtime, to predict the collection counts under other options.
---Its pause times are Albedo's, and predict nothing.
---
---```lua
---local small = albedo.new { young = "10m" }
---small:churn "84m"
---print(#small:events(), #albedo.replay_gc(small:events(), { young = "20m" })) --> 10 5
---```
---@param events albedo.Event[]
---@param options? albedo.Options by default the log's heap and the profile of its JDK
---@return albedo.Replay replay
function albedo.replay_gc(events, options) end

---A report whose rows are events, oldest first. It prints the latest, and has `csv` and `json` like any report.
---
---```lua
---vm:churn "100m"
---io.write(vm:events():csv())
---```
---@class albedo.Events: albedo.Report
---@field [integer] albedo.Event
local events = {}

---Charts fields of the events: by default the pauses over time, with a series for each kind. `albedo.chart(events)`
---does the same. A root group's fields have names such as `"dictionary_seconds"`.
---
---```lua
---vm:churn("200m", 0.01)
---print(vm:events():chart { x = "id", y = { "copied", "after" }, height = 12 })
---```
---@param settings? table `x`, a field; `y`, a field or a list; `kind`; and the other settings of `albedo.chart`
---@return albedo.Chart chart
function events:chart(settings) end

---What `albedo.read_gc_log` returns. Its events have the fields of `Event` that the log gives or implies, and `id`
---counts them from 1. `kind` is `"young"` (G1's mixed pauses too), `"full"` or `"other"`. They may also have
---`capacity`, the heap's; `metadata_committed_before` and `metadata_committed_after`; and `phase`:
--- `"Concurrent Start"`, `"Mixed"`, `"Initial Mark"`, `"Remark"` or `"Cleanup"`.
---
---```lua
---vm:set({ gc_log = "gc.log", gc_log_format = "unified" }):collect()
---local log = albedo.read_gc_log "gc.log"
---print(log.collector, log.format) --> Serial unified
---```
---@class albedo.GcLog: albedo.Events
---@field collector string `"Serial"`, `"Parallel"`, `"ParNew"`, `"ParNew with CMS"`, `"G1"` or `"unknown"`
---@field format? "jdk8"|"unified"|"jsonl" of the last record; `"jdk8"` includes JDK 7
---@field jvm_flags? string the flags in the header of a JDK 7 or 8 log
---@field line_count integer the lines that are not blank
---@field skipped_line_count integer those that are no part of a GC log, or of a record that was cut
local log = {}

---What `albedo.diagnose_gc` returns. Each row is a piece of evidence: its `measure` and `unit`, the `count` of
---collections, the `early` and the `late` value, their `ratio`, and `tau`, the rank correlation with time.
---
---```lua
---print(albedo.diagnose_gc({}).finding) --> inconclusive
---```
---@class albedo.Diagnosis: albedo.Report
---@field finding "metaspace_churn"|"survivor_growth"|"root_growth"|"healthy"|"inconclusive" the first that applies
---@field summary string the reasoning
---@field command string the JVM command that would confirm the finding
---@field confirmation string what to look for in its output
---@field cures string[] what to change
local diagnosis = {}

---What `albedo.replay_gc` returns: the events of the replay.
---
---```lua
---vm:churn "100m"
---print(albedo.replay_gc(vm:events()).out_of_memory) --> false
---```
---@class albedo.Replay: albedo.Events
---@field options albedo.Options those in force, before scaling
---@field scale integer what all sizes were divided by, to keep a large replay short; usually 1
---@field requested_count integer the collections that heap space did not cause, which are repeated and not predicted
---@field predicts_metaspace boolean whether a metaspace option made it predict the collections for class metadata
---@field metaspace_limitation? string why they are not, although such an option was given
---@field out_of_memory boolean whether the heap or the metaspace was too small, which ends the replay
local replay = {}
