-- Sorts an int array recursively, with local helper functions.

---@param model bench.ObjectModel
return function(model)
  local function swap(values, first, second)
    values[first], values[second] = values[second], values[first]
  end
  local function partition(values, low, high)
    swap(values, math.floor((low + high) / 2), high)
    local pivot, boundary = values[high], low
    for index = low, high - 1 do
      if values[index] < pivot then
        swap(values, index, boundary)
        boundary = boundary + 1
      end
    end
    swap(values, boundary, high)
    return boundary
  end
  local sorter = model.define("public class Sorter", {
    "public int[] values",
    ["public void sort(int, int)"] = function(self, low, high)
      if low >= high then return end
      local boundary = partition(self.values, low, high)
      self:sort(low, boundary - 1)
      self:sort(boundary + 1, high)
    end,
    ["public long run()"] = function(self)
      local values, seed, checksum = self.values, 11, 0
      for index = 1, #values do
        seed = seed * 16807 % 2147483647
        values[index] = seed
      end
      self:sort(1, #values)
      for index = 1, #values do
        checksum = (checksum * 31 + values[index]) % 1000003
      end
      return checksum
    end,
  })()
  sorter.values = model.create_array("int", 30000)
  return function() return sorter:run() end
end
