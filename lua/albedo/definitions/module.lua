---@meta albedo
-- The module, runtimes and errors

---The module: `local albedo = require "albedo"`.
---
---```lua
---local runtime = albedo.new { profile = "jdk7" }
---print(runtime:options().root_scan) --> dictionary
---```
---@class albedo
---Albedo's version.
---
---```lua
---print(albedo.version)
---```
---@field version string
---Accessors that skip access checks, as .NET's `UnsafeAccessor` does.
---
---```lua
---local Box = vm:loader():define("public class Box", { { "private int secret", 42 } })
---print(albedo.unsafe.field(Box, "int secret")(Box())) --> 42
---```
---@field unsafe albedo.Unsafe
local albedo = {}

---Creates a runtime with its own heap, loaders and dictionary. Runtimes share nothing: an object of another runtime is
---an opaque Lua value, assignable only to `Object`. An unknown option is an error that suggests the closest known one.
---
---```lua
---local small = albedo.new { heap = "64m", young = "8m" }
---print(small:options().young) --> 8388608
---```
---@param options? albedo.Options
---@return albedo.Runtime vm
function albedo.new(options) end

---A runtime. In the REPL one is ready, as `vm`. A `<close>` variable closes it.
---
---```lua
---do
---  local scratch <close> = albedo.new()
---  print(scratch:scavenge().kind) --> young
---end
---```
---@class albedo.Runtime
---The root loader. It defines `java.lang.Object` (a public constructor, `equals`, `hashCode` and `toString`), `String`,
---`Number`, the eight boxes, `Cloneable`, `Serializable`, and the basic classes of enums, records and annotations. With
---the option `jdk` it defines all of that JDK's classes. `java.lang.` may be omitted from names.
---
---```lua
---print(vm.boot:load("Integer").superclass.name) --> java.lang.Number
---```
---@field boot albedo.Loader
---The application loader: a child of `vm.boot`, and the default parent of new loaders. It is never unloaded.
---
---```lua
---print(vm.app.parent == vm.boot) --> true
---```
---@field app albedo.Loader
local vm = {}

---Changes options of an open runtime. If one is invalid, none changes.
---
---```lua
---vm:set { root_scan = "loaders", gc_threads = 2 }
---print(vm:options().gc_threads) --> 2
---```
---@param options albedo.Options any but `heap`, `young`, `survivor_ratio` and `jdk`
---@return albedo.Runtime vm
function vm:set(options) end

---A copy of the current options. Sizes are in bytes.
---
---```lua
---print(vm:options().inflation_threshold) --> 15
---```
---@return albedo.Options options
function vm:options() end

---Frees the runtime. Any later use of it or its objects is an `IllegalStateException`, but closing twice is harmless.
---Inside a call, freeing is deferred until the call returns.
---
---```lua
---local scratch = albedo.new()
---scratch:close()
---local _, problem = pcall(scratch.scavenge, scratch)
---print(problem.kind) --> IllegalStateException
---```
function vm:close() end

---The error object that Albedo raises. `tostring` gives the source location, the kind and the message. It adds the
---traceback under `xpcall(f, debug.traceback)`, and when no script catches the error. A message about two classes of
---one name gives both loaders.
---
---```lua
---local Job = vm:loader():define("public class Job", { ["public static void run()"] = function() error("no", 0) end })
---local run = Job:get_method "run"
---local _, problem = pcall(run.invoke, run, nil)
---print(problem.kind, problem.cause) --> InvocationTargetException no
---```
---@class albedo.Error
---@field kind string the JDK's or .NET's simple name, such as `"NoSuchMethodException"`
---@field message string what went wrong
---@field cause any the original error that this one wraps
---@field class_name? string in a `ClassNotFoundException` from `loader:load`, the requested name
---@field where? string the source file and line
---@field traceback? string the stack where it was raised, unless `pcall` catches it
local problem = {}

return albedo
