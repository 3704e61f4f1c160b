---@meta _
-- The heap and its collections

---@class albedo.Runtime
local vm = {}

---Runs a young collection. An object is a root until Lua has collected its userdata, even if that is unreachable.
---
---```lua
---local event = vm:scavenge()
---print(event.kind, event.roots.dictionary.visited) --> young 0
---```
---@return albedo.Event event
function vm:scavenge() end

---Runs a full collection, which compacts the heap and unloads dead loaders. It frees all unreachable objects, including
---cycles through Lua closures and tables. An object that is reachable from a Lua value with a pending finalizer is
---freed by the following collection.
---
---```lua
---for _ = 1, 100 do vm:loader():load "Object" end
---print(vm:collect().unloaded_loaders) --> 100
---```
---@return albedo.Event event
function vm:collect() end

---The recent collections, oldest first, as a report that can be charted and exported.
---
---```lua
---vm:churn "100m"
---for _, event in ipairs(vm:events()) do print(event.id, event.cause, event.seconds) end
---```
---@return albedo.Events events
function vm:events() end

---Calls a function at each event, once it is safe to run Lua. It gets plain data, which keeps nothing alive: for `"gc"`
---an `Event`; for `"load"` and `"unload"` the class's `name` and its loader's name, `loader`; for `"inflate"` the
---method's `id`, `name` and `class`, the stub's `loader` and `code_bytes`; for `"compile"` and `"deoptimize"` the
---function's `name` and `code_bytes`, and for the second a `reason`. For `"callback_error"` it gets the error of a
---callback from C, which is otherwise written to standard error.
---
---```lua
---local stop = vm:on("load", function(event) print("loaded", event.name) end)
---vm:loader():define("class Late", {}) --> loaded Late
---stop()
---```
---@param name "gc"|"load"|"unload"|"inflate"|"compile"|"deoptimize"|"callback_error"
---@param handler fun(event: any)
---@return fun() unsubscribe
function vm:on(name, handler) end

---Allocates garbage, which triggers young collections as an application would. With `survival_rate`, that fraction of
---the bytes survives the next scavenge, and is garbage after it. A full collection frees all of them.
---
---```lua
---vm:churn "64m"
---print(vm:events()[1].cause) --> Allocation Failure
---vm:scavenge()
---vm:churn("1m", 0.25)
---print(vm:scavenge().copied // 1024) --> 256
---```
---@param size integer|string
---@param survival_rate? number from 0, the default, to 1
function vm:churn(size, survival_rate) end

---Adds a string to the string table. Full collections prune the table, and scavenges scan all of it unless `root_scan`
---is `"dirty"`.
---
---```lua
---vm:set { root_scan = "loaders" }
---for id = 1, 1000 do vm:intern("key" .. id) end
---print(vm:scavenge().roots.strings.visited >= 1000) --> true
---```
---@param text string
function vm:intern(text) end

---A weak reference. It tracks the object itself, where a Lua weak table would track its userdata.
---
---```lua
---local watched = vm:weak(vm:loader())
---vm:collect()
---print(watched:get()) --> nil
---```
---@param target albedo.Object|albedo.Array|albedo.Class|albedo.Loader
---@return albedo.Reference reference
function vm:weak(target) end

---A soft reference. It retains its target until it has been unused for longer than `soft_ref_ms_per_mb` allows, or
---memory runs out. As in HotSpot, idle time is measured up to the previous collection, so it is zero for one used since
---then.
---
---```lua
---local cache = vm:soft(vm:array("byte", 1024))
---vm:collect()
---print(#cache:get()) --> 1024
---```
---@param target albedo.Object|albedo.Array|albedo.Class|albedo.Loader
---@return albedo.Reference reference
function vm:soft(target) end

---Advances the clock by which soft references age. One that was used since the last collection has no idle time.
---
---```lua
---local cache = vm:soft(vm:array("byte", 1024))
---vm:advance(24 * 60 * 60 * 1000)
---vm:collect() -- idle time is measured up to the previous collection
---vm:collect()
---vm:collect()
---print(cache:get()) --> nil
---```
---@param ms integer
function vm:advance(ms) end

---The runtime's counters.
---
---```lua
---local before = vm:stats().loaders
---local loader = vm:loader()
---print(vm:stats().loaders - before) --> 1
---```
---@return albedo.Stats stats
function vm:stats() end

---The space that contains an object, and its age.
---
---```lua
---local bytes = vm:array("byte", 8)
---print(vm:where(bytes)) --> eden 0
---vm:scavenge()
---print(vm:where(bytes)) --> survivor 1
---```
---@param object albedo.Object|albedo.Array
---@return "eden"|"survivor"|"old" space
---@return integer age its age, in scavenges
function vm:where(object) end

---Verifies the heap, the card table and the dictionary, and raises an error if one is inconsistent.
---
---```lua
---print(vm:verify()) --> true
---```
---@return true
function vm:verify() end

---A weak or a soft reference.
---
---```lua
---print(vm:weak(vm.app):get() == vm.app) --> true
---```
---@class albedo.Reference
local reference = {}

---The target, or nil once it has been collected. For a soft reference this counts as a use.
---
---```lua
---local bytes = vm:array("byte", 8)
---local watched = vm:weak(bytes)
---vm:collect()
---print(watched:get() == bytes) --> true
---```
---@return any target
function reference:get() end

---One collection. Sizes are in bytes.
---
---```lua
---local kept = vm:array("byte", 1000)
---local event = vm:scavenge()
---print(event.cause, event.copied >= 1000) --> Explicit true
---```
---@class albedo.Event
---@field id integer counts from 1
---@field time number seconds from the runtime's start
---@field date number seconds since 1970
---@field kind "young"|"full" the type of collection
---@field cause string such as `"Allocation Failure"`, `"Metadata GC Threshold"` or `"System.gc()"`
---@field seconds number the whole pause
---@field user_seconds? number user CPU time, measured only for a log or a `"gc"` handler
---@field system_seconds? number system CPU time, measured likewise
---@field workers integer the threads that took part
---@field roots albedo.Roots each root group's work
---@field before integer the heap in use at the start
---@field after integer the heap in use at the end
---@field copied integer the bytes copied
---@field promoted integer the bytes promoted to the old generation
---@field promotion_failed boolean whether the old generation had too little free space
---@field metadata_before integer class metadata at the start
---@field metadata_bytes integer class metadata at the end
---@field dictionary_entries integer entries at the end
---@field soft_cleared integer soft references cleared
---@field unloaded_loaders integer loaders unloaded
---@field unloaded_classes integer classes unloaded
---@field young_before integer the young generation in use at the start
---@field young_after integer the young generation in use at the end
---@field young_capacity integer the young generation's capacity
---@field eden_before integer eden in use at the start
---@field eden_after integer eden in use at the end
---@field eden_capacity integer eden's capacity
---@field survivor_before integer the survivor space in use at the start
---@field survivor_after integer the survivor space in use at the end
---@field survivor_capacity integer the capacity of one survivor space
---@field old_before integer the old generation in use at the start
---@field old_after integer the old generation in use at the end
---@field old_capacity integer `heap` minus `young`, or more once the old generation has overflowed that
local event = {}

---The root groups of a collection.
---
---```lua
---for name, group in pairs(vm:scavenge().roots) do print(name, group.visited, group.seconds) end
---```
---@class albedo.Roots
---@field dictionary albedo.RootGroup dictionary entries, with `root_scan = "dictionary"`
---@field loaders albedo.RootGroup loaders, and the static fields of their classes
---@field handles albedo.RootGroup objects that Lua or C references through a handle
---@field cards albedo.RootGroup dirty cards: ranges of the old generation that may point at young objects
---@field strings albedo.RootGroup the string table
---@field stack albedo.RootGroup objects that active calls reference
---@field wrappers albedo.RootGroup the objects that wrap Lua values
local roots = {}

---One root group's work in a collection.
---
---```lua
---local event = vm:set({ root_scan = "dictionary" }):scavenge()
---print(("%.0f%% of the pause"):format(100 * event.roots.dictionary.seconds / event.seconds))
---```
---@class albedo.RootGroup
---@field visited integer the entries, loaders, handles or cards scanned
---@field seconds number the time it took
---@field worker integer the worker that claimed it
local group = {}

---What `vm:stats()` returns.
---
---```lua
---local before = vm:stats().allocated_bytes
---vm:box("int", 1000)
---print(vm:stats().allocated_bytes > before) --> true
---```
---@class albedo.Stats
---@field loaders integer loaders not yet unloaded, including unreachable ones and those of stubs
---@field classes integer classes not yet unloaded
---@field dictionary_entries integer pairs of a loader and a name
---@field allocated_bytes integer the total allocation since the runtime was created
---@field heap_bytes integer the heap in use
---@field metadata_bytes integer class metadata in use
---@field code_bytes integer generated code in use
---@field inflations integer stubs generated so far
---@field cache_hits integer lookups that found cached reflection data
---@field cache_misses integer lookups that had to build it
---@field collection_seconds number the sum of all pauses
---@field young_collections integer scavenges so far
---@field full_collections integer full collections so far
local stats = {}
