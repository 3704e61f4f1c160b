---@meta _
-- Compiled code

---@class albedo.Runtime
local vm = {}

---A function that behaves as `fn` does and is compiled as a body is, for loops outside any class. It has its caller's
---access rights. If `fn` cannot be compiled, the result is `fn` itself, and `vm:get_compilation` gives the reason.
---
---```lua
---local sum_squares = vm:compile_function(function(count)
---  local sum = 0
---  for index = 1, count do sum = sum + index * index end
---  return sum
---end)
---print(sum_squares(1000), vm:get_compilation(sum_squares).state) --> 333833500 compiled
---```
---@generic F: function
---@param fn F
---@return F compiled
function vm:compile_function(fn) end

---The compilation state of a method's body or of a function, with the reason if it is interpreted.
---
---```lua
---local Counter = vm:loader():define("public class Counter", {
---  "private long count",
---  ["public void add(int)"] = function(self, amount) self.count = self.count + amount end,
---})
---local counter, add = Counter(), Counter:get_method("add", "int")
---print(vm:get_compilation(add).reason) --> it has not reached compile_threshold
---for _ = 1, 1000 do counter:add(1) end
---print(vm:get_compilation(add).state) --> compiled
---```
---@param subject albedo.Method|albedo.Constructor|function
---@return albedo.Compilation compilation
function vm:get_compilation(subject) end

---Everything that has been compiled, with its call sites and the lines that exit most, as HotSpot's
---`-XX:+PrintCompilation` and `-XX:+PrintInlining` give. A row is a `Compilation` of one entry point, without `exits`.
---It also has `name`, and `entry`: `"body"` from the interpreter, `"direct"` from compiled code, or `"loop"` in the
---middle of a function. The totals are `compiled_count`, `code_bytes`, `exit_count`, and `exits`, the most frequent
---first.
---
---```lua
---local function square(x) return x * x end
---vm:compile_function(function()
---  for index = 1, 1000 do square(index) end
---end)()
---print(vm:list_compilations())
---```
---@return albedo.Report
function vm:list_compilations() end

---The compiled code of one function. The counts are sums over its entry points.
---
---```lua
---local count_to = vm:compile_function(function(limit) for _ = 1, limit do end end)
---count_to(1000)
---local compilation = vm:get_compilation(count_to)
---print(compilation.compile_count, compilation.exit_count, compilation.code_bytes > 0) --> 1 0 true
---```
---@class albedo.Compilation
---@field state "interpreted"|"compiled" whether it has code of its own now. An inlined function needs none
---@field reason? string why it is interpreted, or one of its loops is
---@field compile_count integer how often it has been compiled
---@field exit_count integer how often its code has exited to the interpreter
---@field code_bytes integer the size of its machine code, which counts as metadata
---@field call_sites albedo.CallSite[] the calls in its code, those of inlined functions included
---@field exits albedo.Exit[] its instructions that have exited, also where they were inlined
local compilation = {}

---One call in compiled code. A reflective call has two: one named as `invoke` is, and one for the method.
---
---```lua
---local function square(x) return x * x end
---local run = vm:compile_function(function() for index = 1, 1000 do square(index) end end)
---vm:set { inlining = false }
---run()
---local site = vm:get_compilation(run).call_sites[1]
---print(site.inlined, site.reason) --> false inlining is off
---```
---@class albedo.CallSite
---@field line integer the line of the call, in the function that contains it
---@field name string the method or function that it calls
---@field receiver_count integer the classes, functions or reflected methods in its profile
---@field inlined boolean whether the callee's code is part of the caller's
---@field reason? string why it is not inlined
local call_site = {}

---An instruction at which compiled code has exited to the interpreter, as at an uncommon trap of HotSpot.
---
---```lua
---local run = vm:compile_function(function() for _ = 1, 300 do os.time() end end)
---run()
---print(vm:get_compilation(run).exits[1].reason) --> a call of a function that only the interpreter runs
---```
---@class albedo.Exit
---@field source string the name of its chunk
---@field line integer its line, or 0 without debug information
---@field count integer how often it has exited
---@field reason string the cause of its last exit
local exit = {}
