local albedo = require "albedo"
local support = require "spec.support"

describe("pinned arrays that fill eden #nostress", function()
  for _, garbage_bytes in ipairs { 64, 40000 } do
    it(("leave collections half an eden apart, for garbage of %d bytes"):format(garbage_bytes), function()
      local vm = support.create_runtime { young = "1m", heap = "64m" }
      local eden_bytes = vm:scavenge().eden_capacity
      local arrays = {}
      for index = 1, 16 do
        arrays[index] = vm:array("int", eden_bytes // 16 // 4 - 64)
      end
      local Order = vm.app:define("public class Order", {
        ["public static int compare(pointer, pointer)"] = function()
          for _ = 1, 4 * eden_bytes // (garbage_bytes + 16) do
            vm:array("byte", garbage_bytes)
          end
          return 0
        end,
      })
      local compare <close> = Order:get_method("compare", "pointer", "pointer"):pointer()
      -- qsort ignores the surplus arguments, which are pinned all the same.
      local declaration = "void qsort(int[], size_t, size_t, pointer" .. (", int[]"):rep(15) .. ")"
      local before = vm:stats()
      vm:import(albedo.library "c", declaration)(arrays[1], 2, 4, compare, table.unpack(arrays, 2))
      local after = vm:stats()
      assert.equal(before.full_collections, after.full_collections)
      assert.is_true(after.young_collections - before.young_collections <= 10)
      assert.is_true(vm:verify())
    end)
  end
end)
