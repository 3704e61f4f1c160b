-- The ways to a private member, from the one that resolves everything in advance to the one that resolves nothing.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

local arguments = runner.parse_arguments("The access ladder, and the pitfalls of unsafe accessors.", {
  { "reads", "Reads whose garbage is counted.", default = 100000, minimum = 1 },
}, { "seconds" })

-- .NET scans a class's members at each lookup, and never inlines GetValue or Invoke: get_boxed and invoke_boxed.
local vm <close> = albedo.new { method_cache = "linear" }
local Secret = vm.app:define("public class vault.Secret", {
  { "private String token", "TopSecret" },
  { "private int counter", 4200 },
  ["private String get_token()"] = function(self) return self.token end,
  ["private int reveal(int)"] = function(self, times) return self.counter * times end,
})
local secret = Secret()

-- Every access mode runs with Secret as the caller, which direct access requires.
local function compare_access_modes(title, expected, modes)
  runner.print_section(title)
  vm:as(Secret, function()
    local correct_count = 0
    for _, mode in ipairs(modes) do
      correct_count = correct_count + (tostring(mode[2]()) == tostring(expected) and 1 or 0)
    end
    runner.run_benchmark(vm, modes)
    runner.check_equal("access modes that read " .. expected, correct_count, #modes)
  end)
end

local token_reference = albedo.unsafe.field(Secret, "ref String token")
local token_path = vm:as(Secret, Secret.compile, Secret, "token")
local token_delegate = Secret:get_declared_method("get_token"):set_accessible(true):bind()
local token_field = Secret:get_declared_field("token"):set_accessible(true)
compare_access_modes("1. A string field", "TopSecret", {
  { "direct", function() return secret.token end },
  { "unsafe accessor", function() return token_reference(secret).value end },
  { "compiled path", function() return token_path(secret) end },
  { "delegate of a getter", function() return token_delegate(secret) end },
  { "reflection, cached field", function() return token_field:get_boxed(secret) end },
  { "reflection, with lookup", function() return Secret:get_declared_field("token"):get_boxed(secret) end },
})

local counter_reference = albedo.unsafe.field(Secret, "ref int counter")
local counter_field = Secret:get_declared_field("counter"):set_accessible(true)
local function read_unsafely() return counter_reference(secret).value end
local function read_boxed() return counter_field:get_boxed(secret) end
compare_access_modes("2. An int field", 4200, {
  { "direct", function() return secret.counter end },
  { "unsafe accessor", read_unsafely },
  { "reflection, boxed", read_boxed },
  { "Albedo's field:get", function() return counter_field:get(secret) end },
})

local function measure_allocated_bytes(read)
  return runner.measure_counter_delta(vm, "allocated_bytes", function()
    for _ = 1, arguments.reads do
      read()
    end
  end)
end
local box_bytes = vm.boot:load("Integer"):layout().size
runner.check_equal("bytes from boxed reads", measure_allocated_bytes(read_boxed), arguments.reads * box_bytes)
runner.check_equal("bytes from unsafe reads", measure_allocated_bytes(read_unsafely), 0)

local reveal = Secret:get_declared_method("reveal", "int"):set_accessible(true)
local unsafe_reveal, reveal_delegate = albedo.unsafe.method(Secret, "int reveal(int)"), reveal:bind()
compare_access_modes("3. A method", 8400, {
  { "direct", function() return secret:reveal(2) end },
  { "unsafe accessor", function() return unsafe_reveal(secret, 2) end },
  { "delegate", function() return reveal_delegate(secret, 2) end },
  { "reflection, boxed", function() return reveal:invoke_boxed(secret, 2) end },
  { "Albedo's method:invoke", function() return reveal:invoke(secret, 2) end },
})

runner.print_section "One declaration reads and writes, wherever the object moves"
local token = token_reference(secret)
vm:scavenge()
token.value = "Changed"
runner.check_equal("the field after a write through its reference", token_field:get(secret), "Changed")

runner.print_section "Pitfalls: an unsafe accessor is declared without complaint, and fails at its first call"
local Subclass = vm.app:define("public class vault.Subclass extends Secret", {})
runner.check_raises("a misspelt name", "MissingFieldException", (albedo.unsafe.field(Secret, "String tokenn")), secret)
runner.check_raises(
  "a field of a base class",
  "MissingFieldException",
  (albedo.unsafe.field(Subclass, "int counter")),
  Subclass()
)
runner.check_raises(
  "another result type",
  "MissingMethodException",
  albedo.unsafe.method(Secret, "long reveal(int)"),
  secret,
  2
)

local Counter = vm.app:define("public struct vault.Counter", { "private int count" })
local get, set = albedo.unsafe.field(Counter, "int count")
local Updater = vm.app:define("public class vault.Updater", {
  ["public static void by_value(Counter)"] = function(counter_struct) set(counter_struct, 7) end,
  ["public static void by_reference(ref Counter)"] = function(counter_struct) set(counter_struct, 7) end,
})
local counter_struct = Counter()
Updater.static.by_value(counter_struct)
runner.check_equal("a struct passed by value loses the write", get(counter_struct), 0)
Updater.static.by_reference(counter_struct)
runner.check_equal("passed by reference, it keeps it", get(counter_struct), 7)
