local support = require "spec.support"

describe("handles", function()
  it("of temporary objects are reused, while retained objects keep their identity and contents", function()
    local vm = support.create_runtime { stress = false }
    local Item = vm.app:define("public class Item", { "public int id" })
    -- `heap_array` reaches the same objects without their handles.
    local retained, heap_array = {}, vm:array(Item, 20000)
    for index = 1, #heap_array do
      retained[index] = Item()
      retained[index].id, heap_array[index] = index, retained[index]
    end

    local function measure_kilobytes_after(temporary_count)
      for index = 1, temporary_count do
        Item()
        if index % 20000 == 0 then collectgarbage() end
      end
      return collectgarbage "count"
    end
    local baseline_kilobytes = measure_kilobytes_after(60000)
    local growth_kilobytes = measure_kilobytes_after(100000) - baseline_kilobytes
    assert.is_true(growth_kilobytes < 100, ("the Lua heap grew by %.0f KiB"):format(growth_kilobytes))

    for _, move_objects in ipairs { vm.scavenge, vm.collect } do
      move_objects(vm)
      for index, item in ipairs(retained) do
        if item.id ~= index then error(("the object at index %d has id %d"):format(index, item.id)) end
        if not rawequal(item, heap_array[index]) then
          error(("the object at index %d lost its identity"):format(index))
        end
      end
    end
  end)
end)
