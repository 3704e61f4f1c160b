local support = require "spec.support"

describe("vm:bench", function()
  local vm
  before_each(function() vm = support.create_runtime { stress = false } end)

  local function do_nothing() end

  it("reports each case, with the bytes it takes from both heaps", function()
    local result = vm:bench {
      { "nothing", do_nothing },
      { name = "table", fn = function() return {} end },
      { name = "array", function() return vm:array("byte", 1008) end },
      seconds = 0.02,
    }
    assert.same({ "nothing", "table", "array" }, { result[1].name, result[2].name, result[3].name })
    assert.same({ 1, 0, 0 }, { result[1].ratio, result[1].bytes, result[2].heap_bytes })
    assert.is_true(result[2].lua_bytes >= 32)
    assert.equal(1024, result[3].heap_bytes)
    for _, row in ipairs(result) do
      assert.equal(row.ns / result[1].ns, row.ratio)
      assert.equal(row.heap_bytes + row.lua_bytes, row.bytes)
      assert.is_true(row.ns > 0 and row.spread >= 0 and row.iterations >= result.repeats)
    end
    assert.matches("^case +ns/op +spread +ratio +heap B/op +Lua B/op\nnothing .* 1%.00 ", tostring(result))
    assert.matches("^name,ns,spread,ratio,bytes,", result:csv())
  end)

  it("counts Lua's bytes though the case fills the heap", function()
    local small_vm = support.create_runtime { stress = false, heap = "8m" }
    local function allocate_buffer() return small_vm:buffer("byte", 1 << 20) end
    assert.is_true(small_vm:bench({ { "buffer", allocate_buffer }, seconds = 0.05, repeats = 3 })[1].lua_bytes >= 64)
  end)

  it("interleaves the cases", function()
    local call_order = {}
    local function create_case(name)
      return {
        name,
        function() call_order[call_order[#call_order] == name and #call_order or #call_order + 1] = name end,
      }
    end
    vm:bench { create_case "a", create_case "b", seconds = 0.001, repeats = 3 }
    assert.equal(("ab"):rep(1 + 3 + 1), table.concat(call_order)) -- warming up, timing, counting bytes
  end)

  it("leaves Lua's collector as it was, even after an error", function()
    local function fail_while_counting() assert(collectgarbage "isrunning", "in the case") end
    assert.error_matches(function() vm:bench { { "a", fail_while_counting }, seconds = 0.001 } end, "in the case")
    assert.is_true(collectgarbage "isrunning")
    support.set_lua_gc_mode "stopped"
    vm:bench { { "a", do_nothing }, seconds = 0.001 }
    assert.is_false(collectgarbage "isrunning")
  end)

  it("writes no progress to a pipe", function()
    local script = 'require("albedo").new():bench { { "a", os.time }, seconds = 0.001 }'
    assert.same({ "", 0 }, {
      support.run_shell(
        support.quote_shell_argument(support.command_path) .. " -e " .. support.quote_shell_argument(script)
      ),
    })
  end)

  it("rejects bad cases before it runs any", function()
    local function assert_illegal_argument(pattern, cases)
      support.assert_raises("IllegalArgumentException", pattern, vm.bench, vm, cases)
    end
    assert_illegal_argument("takes a list", do_nothing)
    assert_illegal_argument("at least one case", {})
    assert_illegal_argument("case 2 must be", { { "a", error }, { "b" } })
    assert_illegal_argument("case 1 must be", { "a", do_nothing })
    assert_illegal_argument('did you mean "repeats"', { { "a", error }, repeat_s = 1 })
    assert_illegal_argument("repeats must be", { { "a", error }, repeats = 0 })
    assert_illegal_argument("seconds must be", { { "a", error }, seconds = 0 / 0 })
  end)
end)
