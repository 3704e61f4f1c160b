local albedo = require "albedo"
local core = require "albedo.core"
local reflection = require "spec.compiler.reflection_support"
local support = require "spec.support"

local ITERATIONS, assert_optimized, measure_loop =
  reflection.ITERATIONS, reflection.assert_optimized, reflection.measure_loop

local FIELD_VALUES = {
  boolean = true,
  byte = -128,
  char = 65535,
  double = 0.1,
  float = 0.5,
  int = -2147483648,
  long = math.maxinteger,
  short = -32768,
  uint = 4294967295,
}

local function define_sample(vm)
  vm.app:define("public struct lab.Vec", { "int x", "int y" })
  local members = {
    { "private int secret", 42 },
    { "public int count", 7 },
    { "public final int fixed", 1 },
    { "public static long total", 5 },
    "public Sample next",
    "public Vec position",
    "public Object any",
    "public String text",
    ["public Sample()"] = function() end,
    ["public Sample(int)"] = function(self, count) self.count = count end,
    ["public int add(int)"] = function(self, amount) return self.count + amount end,
    ["public int length(String)"] = function(_, text) return #text end,
    ["private int reveal(int)"] = function(self, times) return self.secret * times end,
    ["public static double half(double)"] = function(value) return value / 2 end,
    ["public int check(int)"] = function(_, value) return value > ITERATIONS and error "too large" or value end,
    ["public int pause(int)"] = function(_, value) return value > ITERATIONS and coroutine.yield(value) or value end,
  }
  for type in pairs(FIELD_VALUES) do
    members[#members + 1] = ("public %s %s_value"):format(type, type)
  end
  for index = 1, 8 do
    members[("public int add%d(int)"):format(index)] = function(_, amount) return amount + index end
  end
  return vm.app:define("public class lab.Sample", members)
end

local function get_rotating_methods(Sample)
  local methods = {}
  for index = 1, 8 do
    methods[index] = Sample:get_method("add" .. index, "int")
  end
  return methods
end

describe("compiled reflection #inplace", function()
  local vm, Sample, sample
  local function start_runtime(options)
    vm = reflection.create_runtime(options)
    Sample = define_sample(vm)
    sample = Sample()
  end
  before_each(start_runtime)

  describe("of a constant member", function()
    it("reads and writes fields", function()
      local count, total = Sample:get_field "count", Sample:get_field "total"
      local run = assert_optimized(vm, ITERATIONS + 1, function(index)
        count:set(sample, index)
        total:set(nil, count:get(sample) + 1)
        return total:get()
      end)
      assert.same({ true, true }, { run.call_sites.get.inlined, run.call_sites.set.inlined })
    end)

    it("inlines methods", function()
      local add, half = Sample:get_method("add", "int"), Sample:get_method("half", "double")
      local run = assert_optimized(vm, 253.5, function(index) return half:invoke(nil, add:invoke(sample, index)) end)
      assert.same({ true, true }, { run.call_sites.invoke.inlined, run.call_sites.add.inlined })
    end)

    it("selects an override", function()
      local Derived = vm.app:define("public class lab.Derived extends Sample", {
        ["public int add(int)"] = function(_, amount) return -amount end,
      })
      local add, receivers = Sample:get_method("add", "int"), { sample, Derived() }
      assert_optimized(vm, 7, function(index)
        local first, second = receivers[index % 2 + 1], receivers[2 - index % 2]
        return add:invoke(first, index) + add:invoke(second, index)
      end)
    end)

    it("eliminates an instance that does not escape", function()
      local constructor, create = Sample:get_constructor "int", albedo.unsafe.constructor(Sample, "(int)")
      assert_optimized(
        vm,
        ITERATIONS + 3,
        function(index) return constructor:new_instance(index).count + create(3).count end
      )
    end)

    it("follows paths through references and structs", function()
      sample.next = Sample()
      local get, set = Sample:compile "next.position.y"
      assert_optimized(vm, ITERATIONS, function(index)
        set(sample, index)
        return get(sample)
      end)
      assert.same({ 0, ITERATIONS }, { sample.next.position.x, sample.next.position.y })
    end)

    it("calls unsafe accessors and delegates", function()
      local get, set = albedo.unsafe.field(Sample, "int secret")
      local reveal, half = albedo.unsafe.method(Sample, "int reveal(int)"), "static double half(double)"
      local add = Sample:get_method("add", "int"):bind(sample)
      half = albedo.unsafe.method(Sample, half)
      assert_optimized(vm, 3.0 * ITERATIONS + 9, function(index)
        set(sample, index)
        return get(sample) + reveal(sample, 2) + add(0) + half(2) + half(nil, 2)
      end)
    end)
  end)

  describe("of a variable member", function()
    it("copies fields of every primitive type", function()
      local fields, target = { Sample:get_field "next", Sample:get_field "total" }, Sample()
      for type, value in pairs(FIELD_VALUES) do
        fields[#fields + 1], sample[type .. "_value"] = Sample:get_field(type .. "_value"), value
      end
      sample.next = sample
      local run = assert_optimized(vm, nil, function(index)
        local field = fields[index % #fields + 1]
        field:set(target, field:get(sample))
      end)
      assert.equal("the field is not a constant", run.call_sites.get.reason)
      target = Sample()
      run.loop(ITERATIONS)
      for type, value in pairs(FIELD_VALUES) do
        assert.equal(value, target[type .. "_value"])
      end
      assert.equal(sample, target.next)
    end)

    it("copies strings and boxes", function()
      local fields, target = { Sample:get_field "text", Sample:get_field "any" }, Sample()
      sample.text, sample.any = "text", 2.5
      local run = measure_loop(vm, function(index)
        local field = fields[index % 2 + 1]
        field:set(target, field:get(sample))
      end)
      assert.same({ 0, "text", 2.5 }, { run.exit_count, target.text, target.any })
    end)

    it("invokes methods in rotation", function()
      local methods = get_rotating_methods(Sample)
      local run = assert_optimized(
        vm,
        ITERATIONS + ITERATIONS % 8 + 1,
        function(index) return methods[index % 8 + 1]:invoke(sample, index) end
      )
      assert.same({ 8, true }, { run.call_sites.invoke.receiver_count, run.call_sites.invoke.inlined })
    end)
  end)

  describe("with a lookup", function()
    it("allocates no member, and counts each hit", function()
      local run = assert_optimized(vm, ITERATIONS + 7 + 4, function(index)
        local add = Sample:get_method("add", "int")
        return add:invoke(sample, index) + Sample:get_method("length", "String"):invoke(sample, "four")
      end)
      local hit_count = vm:stats().cache_hits
      run.loop(100)
      assert.equal(200, vm:stats().cache_hits - hit_count)
    end)

    it("gives each escaping result its own accessible flag", function()
      local kept = {}
      local run = measure_loop(vm, function(index)
        local reveal = Sample:get_declared_method("reveal", "int")
        kept[index % 2 + 1] = reveal
        return index % 2 == 0 and reveal:set_accessible(true):invoke(sample, 2)
      end)
      assert.same({ 84, 0, true, false }, { run.result, run.exit_count, kept[1].accessible, kept[2].accessible })
    end)

    it("asks a security hook that is set later", function()
      local Foreign = vm:loader():define("public class Foreign", { "public static int value" })
      local run = assert_optimized(vm, 0, function() return Foreign:get_declared_field("value"):get() end)
      vm:set { security = function() return false end }
      support.assert_raises("SecurityException", nil, run.loop, 100)
    end)

    it("keeps no loader alive", function()
      local function run_plugin()
        local Plugin = vm:loader()
          :define("public class Plugin", { ["public static int run()"] = function() return 1 end })
        assert_optimized(vm, 1, function() return Plugin:get_method("run"):invoke() end)
        return vm:weak(Plugin)
      end
      local plugin = run_plugin()
      vm:collect()
      assert.is_nil(plugin:get())
    end)
  end)

  describe("of a ref accessor", function()
    it("eliminates a reference that is used only for its value", function()
      local secret = albedo.unsafe.field(Sample, "ref int secret")
      assert_optimized(vm, ITERATIONS + 3, function(index)
        secret(sample).value = index
        local reference = secret(sample)
        for _ = 1, 3 do
          reference.value = reference.value + 1
        end
        return secret(sample).value
      end)
    end)

    it("creates the reference at an exit", function()
      local secret = albedo.unsafe.field(Sample, "ref int secret")
      local loop = reflection.compile_loop(vm, function(index)
        local reference = secret(sample)
        if index == ITERATIONS then vm:scavenge() end
        reference.value = index
        return reference.value
      end)
      assert.equal(ITERATIONS, loop(ITERATIONS))
      assert.equal(ITERATIONS, secret(sample).value)
    end)

    it("uses references that the interpreter made", function()
      local references = {
        albedo.unsafe.field(Sample, "ref int secret")(sample),
        albedo.unsafe.field(Sample, "static ref long total")(),
      }
      local constant = references[1]
      assert_optimized(vm, 2 * ITERATIONS, function(index)
        references[index % 2 + 1].value = index
        return references[index % 2 + 1].value + constant.value
      end)
      assert.equal(ITERATIONS - 1, Sample.static.total)
    end)

    it("allocates a reference that escapes", function()
      local secret = albedo.unsafe.field(Sample, "ref int secret")
      local run = measure_loop(vm, function() return (secret(sample)) end)
      assert.same({ 42, 0 }, { run.result.value, run.exit_count })
      assert.equal("the reference escapes", run.call_sites["ref accessor"].reason)
    end)
  end)

  describe("keeps", function()
    it("the access check", function()
      local reveal = Sample:get_declared_method("reveal", "int"):set_accessible(true)
      local secret = Sample:get_declared_field("secret"):set_accessible(true)
      local fields = { Sample:get_field "count", secret }
      local runs = {
        assert_optimized(vm, 84, function() return reveal:invoke(sample, 2) end),
        assert_optimized(vm, 42, function() return secret:get(sample) end),
        assert_optimized(vm, 7, function(index) return fields[index % 2 + 1]:get(sample) end),
      }
      reveal:set_accessible(false)
      secret:set_accessible(false)
      for _, run in ipairs(runs) do
        support.assert_raises("IllegalAccessException", "it is private", run.loop, 100)
        assert.equal(run.result, vm:as(Sample, run.loop, 100))
      end
    end)

    it("final fields final", function()
      local fixed = Sample:get_field("fixed"):set_accessible(true)
      local fields = { Sample:get_field "count", fixed }
      local constant = assert_optimized(vm, nil, function(index) fixed:set(sample, index) end)
      local variable = assert_optimized(vm, nil, function(index) fields[index % 2 + 1]:set(sample, index) end)
      fixed:set_accessible(false)
      support.assert_raises("IllegalAccessException", "final", constant.loop, 100)
      support.assert_raises("IllegalAccessException", "final", variable.loop, 100)
    end)

    it("the checks of receivers and values", function()
      local fields, values = { Sample:get_field "byte_value", Sample:get_field "next" }, { 1, sample }
      local receivers = { sample, sample }
      local run = assert_optimized(
        vm,
        nil,
        function(index) fields[index % 2 + 1]:set(receivers[index % 2 + 1], values[index % 2 + 1]) end
      )
      local unrelated_object = vm.boot:load "Object"()
      local cases =
        { { values, 1, 128 }, { values, 2, unrelated_object }, { values, 2, "" }, { receivers, 1, unrelated_object } }
      for _, case in ipairs(cases) do
        local list, index, value = table.unpack(case)
        list[index], value = value, list[index]
        support.assert_raises("IllegalArgumentException", "expected", run.loop, 100)
        list[index] = value
      end
    end)

    it("the conversions of values for a variable field", function()
      local fields, values = {}, { 2.0, 3, 4.0, true }
      for index, type in ipairs { "int", "double", "long", "boolean" } do
        fields[index] = Sample:get_field(type .. "_value")
      end
      local run = assert_optimized(
        vm,
        nil,
        function(index) fields[index % 4 + 1]:set(sample, values[index % 4 + 1]) end
      )
      assert.equal("2 3.0 4", table.concat({ sample.int_value, sample.double_value, sample.long_value }, " "))
      for index, value in ipairs { 1 << 31, true, 0.5, 1 } do
        values[index], value = value, values[index]
        support.assert_raises("IllegalArgumentException", "expected", run.loop, 100)
        values[index] = value
      end
    end)

    it("the wrapping of errors", function()
      local check = Sample:get_method("check", "int")
      local loop = reflection.compile_loop(vm, function(index) return check:invoke(sample, index) end)
      assert.matches("too large", support.assert_raises("InvocationTargetException", nil, loop, ITERATIONS + 1).cause)
    end)

    for _, threshold in ipairs { 15, 100, false } do
      it(("the count of generic calls, with inflation_threshold = %s"):format(threshold), function()
        local function count_calls(compile_threshold)
          start_runtime { inflation_threshold = threshold, compile_threshold = compile_threshold }
          local add = Sample:get_method("add", "int")
          reflection.compile_loop(vm, function(index) return add:invoke(sample, index) end)(ITERATIONS)
          return { add:accessor().calls, add:accessor().tier }
        end
        assert.same(count_calls(false), count_calls(0))
      end)
    end
  end)

  describe("with the JDK's options", function()
    local BOXED_CALL_BYTES = 56

    local function invoke_others(count)
      for _, method in ipairs { table.unpack(get_rotating_methods(Sample), 1, count) } do
        method:invoke(sample, 1)
      end
    end

    it("stops inlining once the shared profile has seen three accessors", function()
      start_runtime { profile = "jdk17" }
      local add, reasons = Sample:get_method("add", "int"), {}
      local function invoke_add(index) return add:invoke(sample, index + 128) - 128 end -- beyond the box cache
      invoke_others(1)
      local before = assert_optimized(vm, ITERATIONS + 7, invoke_add)
      vm:on("deoptimize", function(event) reasons[#reasons + 1] = event.reason end)
      invoke_others(2)
      before.loop(100)
      assert.matches("three accessors", reasons[1])
      local after = measure_loop(vm, invoke_add)
      assert.same({ ITERATIONS + 7, 0, BOXED_CALL_BYTES }, { after.result, after.exit_count, after.heap_bytes })
      assert.same({ false, false }, { after.call_sites.invoke.inlined, after.call_sites.add.inlined })
      assert.matches("three accessors", after.call_sites.invoke.reason)
    end)

    it("boxes nothing with the shared profile alone, and inlines with boxing alone", function()
      for option, value in pairs { reflection_profile = "shared", reflection_boxing = true } do
        start_runtime { [option] = value }
        invoke_others(3)
        local add = Sample:get_method("add", "int")
        local run = assert_optimized(vm, ITERATIONS + 7, function(index) return add:invoke(sample, index) end)
        assert.equal(option == "reflection_boxing", run.call_sites.invoke.inlined)
      end
    end)

    it("keeps the boxes without inlining, and follows a change of the options", function()
      start_runtime { reflection_boxing = true, inlining = false }
      local half, count = Sample:get_method("half", "double"), Sample:get_field "count"
      local function halve_count() return half:invoke(nil, count:get(sample)) end
      local run = measure_loop(vm, halve_count)
      assert.same({ 3.5, 0, BOXED_CALL_BYTES + 16 }, { run.result, run.exit_count, run.heap_bytes })
      vm:set { reflection_boxing = false }
      local allocated_bytes = vm:stats().allocated_bytes
      run.loop(100)
      assert.equal(allocated_bytes, vm:stats().allocated_bytes)
    end)

    it("never inlines invoke_boxed or get_boxed", function()
      local add, count = Sample:get_method("add", "int"), Sample:get_field "count"
      local run = measure_loop(vm, function() return add:invoke_boxed(sample, count:get_boxed(sample) and 1) end)
      assert.same({ "8", 0, BOXED_CALL_BYTES + 16 }, { tostring(run.result), run.exit_count, run.heap_bytes })
      assert.equal("java.lang.Integer", albedo.class_of(run.result).name)
    end)

    it("yields through a call with boxes", function()
      start_runtime { reflection_boxing = true, inlining = false }
      local pause = Sample:get_method("pause", "int")
      local resume = coroutine.wrap(reflection.compile_loop(vm, function(index) return pause:invoke(sample, index) end))
      assert.equal(ITERATIONS + 1, resume(ITERATIONS + 1))
      assert.equal(-1, resume(-1))
    end)
  end)

  for name, options in pairs {
    defaults = {},
    ["no inlining"] = { inlining = false },
    ["JDK options"] = { reflection_profile = "shared", reflection_boxing = true },
  } do
    it(("has the same results after an exit at each guard, with %s"):format(name), function()
      start_runtime(options)
      vm:set { stress = support.stress }
      local methods, fields =
        get_rotating_methods(Sample), { Sample:get_field "int_value", Sample:get_field "long_value" }
      local secret, get_y = albedo.unsafe.field(Sample, "ref int secret"), Sample:compile "position.y"
      local loop = reflection.compile_loop(vm, function(index)
        local reference, field = secret(sample), fields[index % 2 + 1]
        field:set(sample, field:get(sample) + methods[index % 3 + 1]:invoke(sample, index))
        reference.value = reference.value + Sample:get_method("add", "int"):invoke(sample, get_y(sample) + index)
      end)
      local function run_loop()
        sample.int_value, sample.long_value, secret(sample).value = 0, 0, 0
        loop(3)
        return { sample.int_value, sample.long_value, secret(sample).value }
      end
      core.force_exit(vm, 0)
      loop(300)
      local guard_index = 0
      repeat
        guard_index = guard_index + 1
        core.force_exit(vm, guard_index)
        assert.same({ 5, 7, 27 }, run_loop(), guard_index)
      until core.force_exit(vm, 0) > 0
      assert.is_true(guard_index > 20)
    end)
  end
end)

describe("reflection_boxing in the interpreter", function()
  it("allocates an array and boxes, and returns plain values", function()
    local vm = support.create_runtime { reflection_boxing = true, compile_threshold = false }
    local Sample = define_sample(vm)
    local sample, add = Sample(), Sample:get_method("add", "int")
    for _ = 1, 20 do -- in both tiers
      local allocated_bytes = vm:stats().allocated_bytes
      assert.equal(9, add:invoke(sample, 2))
      assert.is_true(vm:stats().allocated_bytes - allocated_bytes >= 56)
    end
    for type, value in pairs(FIELD_VALUES) do
      local field, allocated_bytes = Sample:get_field(type .. "_value"), vm:stats().allocated_bytes
      field:set(sample, value)
      assert.equal(value, field:get(sample))
      assert.equal(16, vm:stats().allocated_bytes - allocated_bytes)
    end
  end)

  it("is part of the JDK profiles", function()
    for _, profile in ipairs { "jdk7", "jdk17" } do
      local vm = support.create_runtime { profile = profile }
      assert.same({ "shared", true }, { vm:options().reflection_profile, vm:options().reflection_boxing })
      vm:set { profile = false }
      assert.same({ "per_site", false }, { vm:options().reflection_profile, vm:options().reflection_boxing })
    end
  end)
end)
