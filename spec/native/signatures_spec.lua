local albedo = require "albedo"
local native = require "spec.native.support"
local signatures = require "spec.native.signatures"
local support = require "spec.support"
local note = signatures.note

local SEED = tonumber(os.getenv "ALBEDO_SEED") or 1
local COUNT, TURNS = support.stress and 80 or 330, support.stress and 1 or 7 -- no type has more than seven values

describe("C functions with random signatures, seed " .. SEED .. ",", function()
  local cases, structs, lib
  setup(function()
    local source
    cases, structs, source = signatures.generate(SEED, COUNT)
    local path = os.tmpname()
    lib = albedo.library(native.compile_library(source, path))
    os.remove(path)
    os.remove(path .. ".c")
  end)
  teardown(function() lib = nil end)

  local function create_tier(options)
    local vm = support.create_runtime(options)
    local classes = signatures.define_structs(vm, structs)
    local tier = {
      vm = vm,
      classes = classes,
      trace = vm:import(lib, "String take_trace()"),
      set_turn = vm:import(lib, "void set_turn(int)"),
    }
    function tier.value(type, n) return signatures.value(type, n, vm, classes) end
    function tier.method(case, body)
      local members = { ["public static " .. case.declaration] = body or lib[case.name] }
      return vm:loader():define("public class Case", members):get_declared_methods()[1]
    end
    function tier.arguments(case, turn)
      local arguments = { n = #case.parameters }
      for i, p in ipairs(case.parameters) do
        arguments[i] = tier.value(p.type, turn + i)
        if p.passing_mode == "array" then
          local array = vm:array(classes[p.type.name] or p.type.name, 1)
          array[1], arguments[i] = arguments[i], array
        end
      end
      return arguments
    end
    -- Has compiled C make the call, to `callee` or to the C function itself.
    function tier.driver(case)
      local drive = vm:import(lib, ("void drive_%s(pointer)"):format(case.name))
      return function(turn, callee)
        tier.set_turn(turn)
        drive(callee)
        return tier.trace()
      end
    end
    return tier
  end

  -- Plain comparison: luassert's would take most of the time.
  local function assert_equal(expected, actual, case)
    if expected ~= actual then error(("%s\nexpected %s\n     got %s"):format(case.declaration, expected, actual), 2) end
  end

  local function check_tier(options, method, case)
    local accessor = method:accessor()
    assert_equal(options.inflation_threshold and "generated" or "generic", accessor.tier, case)
  end

  local function check_call(tier, case, turn, expected, call, ...)
    local arguments = tier.arguments(case, turn)
    local before = select("#", ...)
    local all = table.move(arguments, 1, arguments.n, before + 1, { ... })
    local results = table.pack(call(table.unpack(all, 1, before + arguments.n)))
    local used = case.result and 1 or 0
    assert_equal(expected, tier.trace() .. (case.result and note(case.result, results[1]) or ""), case)
    for i, p in ipairs(case.parameters) do
      if p.passing_mode == "ref" then
        local written = arguments[i]
        if not p.type.fields then
          used = used + 1
          written = results[used]
        end
        assert_equal(note(p.type, tier.value(p.type, turn + 2 * i)), note(p.type, written), case)
      end
    end
    assert_equal(used, results.n, case)
  end

  it("have structs whose sizes, alignments, offsets and bits are the C compiler's", function()
    local tier = create_tier {}
    for _, struct in ipairs(structs) do
      tier.vm:import(lib, ("void layout_%s(void)"):format(struct.name))()
      assert.equal(tier.trace(), signatures.describe_layout(struct, tier.vm, tier.classes[struct.name]), struct.name)
    end
  end)

  it("take any struct by value, except some with packing or unnamed bit fields, which are refused", function()
    local refused_count = 0
    for _, struct in ipairs(structs) do
      if struct.by_value_error then
        refused_count = refused_count + 1
        assert.is_true(struct.may_be_refused, struct.name)
        assert.equal("UnsupportedOperationException", struct.by_value_error.kind)
        assert.matches(struct.name .. " cannot be passed by value, because .*; use ref", struct.by_value_error.message)
      end
    end
    assert.is_true(refused_count > 0 and refused_count < #structs // 3)
  end)

  support.describe_each_tier(describe, function(options)
    it("get from Lua what they get from C, and return the same", function()
      local tier = create_tier(options)
      for _, case in ipairs(cases) do
        local method, drive = tier.method(case), tier.driver(case)
        local direct = method.class.static[case.name]
        for turn = 1, TURNS do
          local expected = drive(turn)
          check_call(tier, case, turn, expected, direct)
          if turn == 1 then check_call(tier, case, turn, expected, method.invoke, method, nil) end
        end
        check_tier(options, method, case)
      end
    end)

    it("can be replaced by Lua bodies, which get their own copies of structs", function()
      local tier = create_tier(options)
      for _, case in ipairs(cases) do
        local turn, arguments
        local method = not case.fixed
          and tier.method(case, function(...)
            local results, count = { case.result and tier.value(case.result, turn) }, case.result and 1 or 0
            for i, p in ipairs(case.parameters) do
              local actual = select(i, ...)
              if p.passing_mode ~= "array" then assert_equal(note(p.type, arguments[i]), note(p.type, actual), case) end
              if p.type.fields then assert_equal(p.passing_mode ~= nil, rawequal(arguments[i], actual), case) end
              if p.passing_mode == "ref" and not p.type.fields then
                count = count + 1
                results[count] = actual
              end
            end
            return table.unpack(results, 1, count)
          end)
        for n = 1, method and math.min(TURNS, 2) or 0 do
          turn, arguments = n, tier.arguments(case, n)
          local result = method.class.static[case.name](table.unpack(arguments, 1, arguments.n))
          if case.result then
            assert_equal(note(case.result, tier.value(case.result, n)), note(case.result, result), case)
          end
          check_tier(options, method, case)
        end
      end
    end)

    it("can be replaced by callbacks, and C sees no difference", function()
      local tier = create_tier(options)
      for _, case in ipairs(cases) do
        if case.plain and not (case.result and case.result.name == "String") then
          local drive, turn, seen = tier.driver(case), 0, nil
          local pointer = native.create_callback(tier.vm, case.declaration, function(...)
            assert_equal(#case.parameters, select("#", ...), case)
            for i, p in ipairs(case.parameters) do
              seen = seen .. note(p.type, (select(i, ...)))
            end
            if case.result then return tier.value(case.result, turn) end
          end)
          for n = 1, TURNS do
            turn, seen = n, ""
            local result = drive(turn, pointer)
            assert_equal(drive(turn), seen .. result, case)
          end
          pointer:close()
        end
      end
    end)
  end)

  it("treat edge-case arguments alike in both tiers, and never run for a bad one", function()
    local generic, generated = create_tier { inflation_threshold = false }, create_tier { inflation_threshold = 0 }
    local edge_values = { 3, 3.0, 0.1, -1, 1e300, (1 << 60) + (1 << 36) + 1, "3", true, {}, io.stdout, nil, n = 11 }

    local function get_call_outcome(tier, call, case, position, value, count)
      local arguments = tier.arguments(case, 0)
      arguments[position] = value
      local ok, err = pcall(call, table.unpack(arguments, 1, count or arguments.n))
      local trace = tier.trace()
      if ok then return trace, false end
      assert_equal("IllegalArgumentException", trace .. tostring(err.kind), case)
      return err.message, true
    end

    math.randomseed(SEED)
    for _, case in ipairs(cases) do
      local slow, fast = generic.method(case):bind(), generated.method(case):bind()
      local function is_rejected(...)
        local expected, failed = get_call_outcome(generic, slow, case, ...)
        assert_equal(expected, (get_call_outcome(generated, fast, case, ...)), case)
        return failed
      end
      local count = #case.parameters
      assert_equal(true, is_rejected(count + 1, 0, count + 1), case)
      if count > 0 then assert_equal(true, is_rejected(count, nil, count - 1), case) end
      for _ = 1, math.min(count, TURNS // 2 + 1) do
        local position = math.random(count)
        local p = case.parameters[position]
        local invalid_values = p.passing_mode == "array" and { 1 } or p.type.invalid_values
        assert_equal(true, is_rejected(position, invalid_values[math.random(#invalid_values)]), case)
        local edge_value = edge_values[math.random(edge_values.n)]
        local is_null = p.passing_mode == "ref" and edge_value == nil -- which the C function would dereference
        if p.passing_mode ~= "array" and not is_null then is_rejected(position, edge_value) end
      end
    end
  end)
end)
