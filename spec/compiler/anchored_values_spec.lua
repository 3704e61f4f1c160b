local harness = require "spec.compiler.harness"

describe("compiled code that reads a Lua value from an Object field", function()
  local function create_holder(vm, value)
    local holder = vm.app:define("public class Holder", { "public Object value", "public Object other" })()
    holder.value = value
    return holder
  end

  it("calls the handler of each proxy", function()
    harness.assert_fully_compiled(function(vm)
      local Stepper, proxies = vm.app:define("public interface Stepper", { "int step(int)" }), {}
      for index = 1, 3 do
        proxies[index] = vm.app:create_proxy({ Stepper }, function(_, _, from) return from * 10 + index end)
      end
      return harness.define_body(vm, function()
        local total = 0
        for index = 1, #proxies do
          total = proxies[index]:step(total)
        end
        return total
      end)
    end)
  end)

  it("sees the field change to any other kind of value", function()
    harness.assert_same_outcomes(function(vm)
      local holder, run_count = create_holder(vm, { 1 }), 0
      local values = { { 2 }, "text", 5, false, holder, nil, print }
      local read = harness.define_body(vm, function() return holder.value end)
      return function()
        run_count = run_count + 1
        if run_count > 6 then holder.value = values[run_count % 7 + 1] end
        return type(read())
      end
    end)
  end)

  it("reads it again after its own stores have added anchors", function()
    harness.assert_same_outcomes(function(vm)
      local holder = create_holder(vm, { count = 0 })
      return harness.define_body(vm, function()
        for _ = 1, 8 do
          local count = holder.value.count
          holder.other = {}
          holder.value = { count = count + holder.value.count % 2 + 1 }
        end
        return holder.value.count
      end)
    end)
  end)
end)
