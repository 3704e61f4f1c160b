-- Five reasons are usually given for the cost of Method.invoke. Each section changes one thing, and measures it.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

local arguments = runner.parse_arguments("Why reflection is slow: five reasons, one at a time.", {
  { "methods", "Other methods that go through invoke.", default = 3, minimum = 2 },
}, { "seconds" })

local vm <close> = albedo.new()
local libc = albedo.library()
local function do_nothing() end

local Target = vm.app:define("public class lab.Target", {
  ["public static long labs(long)"] = libc.labs,
  ["protected static long hidden(long)"] = libc.labs,
  ["public static void none()"] = do_nothing,
  ["public static void four(Target, Target, Target, Target)"] = do_nothing,
})
local labs = Target:get_method("labs", "long")

print "The first three are paid at each call unless a compiler removes them, so they are measured in the interpreter."

runner.print_section "1. Arguments and results are boxed"
local function invoke_boxed() labs:invoke_boxed(nil, -1000) end
local function invoke_unboxed() labs:invoke(nil, -1000) end
runner.run_benchmark(vm, { { "invoke", invoke_unboxed }, { "invoke_boxed", invoke_boxed }, compiled = false })
runner.check_equal(
  "an array and boxes are allocated",
  runner.measure_counter_delta(vm, "allocated_bytes", invoke_boxed) > 0,
  true
)
runner.check_equal("bytes without them", runner.measure_counter_delta(vm, "allocated_bytes", invoke_unboxed), 0)

runner.print_section "2. Each call checks that the caller may see the method"
local checked = Target:get_declared_method("hidden", "long")
local trusted = Target:get_declared_method("hidden", "long"):set_accessible(true)
vm:as(vm.app:define("class lab.Neighbour", {}), runner.run_benchmark, vm, {
  { "accessible", function() trusted:invoke(nil, -1) end },
  { "checked", function() checked:invoke(nil, -1) end },
  compiled = false,
})
runner.check_raises(
  "after all those calls a caller without access is still rejected",
  "IllegalAccessException",
  checked.invoke,
  checked,
  nil,
  -1
)
runner.check_equal("an accessible copy skips the check", trusted:invoke(nil, -1), 1)

runner.print_section "3. Each argument is checked against its parameter"
local none, four, target = Target:get_method "none", Target:get_method("four", Target, Target, Target, Target), Target()
runner.run_benchmark(vm, {
  { "no arguments", function() none:invoke(nil) end },
  { "four objects", function() four:invoke(nil, target, target, target, target) end },
  compiled = false,
})
runner.check_raises(
  "the stub checks them too",
  "IllegalArgumentException",
  four.invoke,
  four,
  nil,
  target,
  target,
  target,
  "text"
)

-- A runtime with `options`, a direct and a reflective call of one method, and a function that invokes other methods.
local function create_experiment(options)
  local runtime = albedo.new(options)
  local members = {
    { "public int base", 1000 },
    ["public int add(int)"] = function(self, amount) return self.base + amount end,
  }
  for index = 1, arguments.methods do
    members[("public void other%d()"):format(index)] = do_nothing
  end
  local Adder = runtime.app:define("public class lab.Adder", members)
  local adder, add = Adder(), Adder:get_method("add", "int")
  local function invoke_other_methods()
    for index = 1, arguments.methods do
      Adder:get_method("other" .. index):invoke(adder)
    end
  end
  local cases = {
    { "direct", function() return adder:add(500) end },
    { "invoke", function() return add:invoke(adder, 500) end },
  }
  return runtime, cases, invoke_other_methods
end

local function find_invoke_site(runtime, fn)
  for _, site in ipairs(runtime:get_compilation(fn).call_sites) do
    if site.name == "invoke" then return site end
  end
end

-- Measures the cases, and checks what the compiler reports of `invoke` in a hot loop, and what that loop allocates.
local function check_inlining(runtime, cases, expected_state, expected_bytes)
  runner.run_benchmark(runtime, cases)
  local CALL_COUNT, invoke = 10000, cases[2][2]
  local loop = runtime:compile_function(function()
    for _ = 1, CALL_COUNT do
      invoke()
    end
  end)
  loop()
  local bytes = runner.measure_counter_delta(runtime, "allocated_bytes", loop)
  local site = find_invoke_site(runtime, loop) or find_invoke_site(runtime, invoke)
  if not site then return print("Nothing is compiled: " .. runtime:get_compilation(loop).reason) end
  runner.check_equal("the report says that invoke is", site.inlined and "inlined" or "not inlined", expected_state)
  if site.reason then print("      " .. site.reason) end
  runner.check_equal("bytes for each invoke", bytes // CALL_COUNT, expected_bytes)
end

local BOXED_CALL_BYTES = 24 + 16 + 16 -- an Object[1], the argument's Integer and the result's

runner.print_section "4. Every invoke feeds one type profile, so other methods stop this one from being inlined"
print "As on JDK 17. So far only one method has gone through invoke, and inlining removes its boxes:"
do
  local runtime <close>, cases, invoke_other_methods = create_experiment { profile = "jdk17" }
  check_inlining(runtime, cases, "inlined", 0)
  print(("\nThe same calls, after %d other methods have each gone through invoke once:"):format(arguments.methods))
  invoke_other_methods()
  check_inlining(runtime, cases, "not inlined", BOXED_CALL_BYTES)
end

runner.print_section "5. A call that is not inlined cannot be optimised"
print "Without inlining, a direct call pays only for the call. An invoke also keeps its array, boxes and checks:"
do
  local runtime <close>, cases = create_experiment { profile = "jdk17", inlining = false }
  check_inlining(runtime, cases, "not inlined", BOXED_CALL_BYTES)
end

runner.print_section "The cure is Albedo's default: a profile for each call site, and no boxes"
do
  local runtime <close>, cases, invoke_other_methods = create_experiment {}
  invoke_other_methods()
  check_inlining(runtime, cases, "inlined", 0)
end
