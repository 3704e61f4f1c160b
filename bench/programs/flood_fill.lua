-- Labels the regions of a grid: a Lua table as a worklist, a table of directions, and helpers with two results.

---@param model bench.ObjectModel
return function(model)
  local DIRECTIONS = { { 1, 0 }, { -1, 0 }, { 0, 1 }, { 0, -1 } }
  local SIDE = 150
  local function split_index(index)
    local column = (index - 1) % SIDE
    return column, math.floor((index - 1) / SIDE)
  end
  local grid = model.define("public class Grid", {
    "public int[] cells",
    ["private boolean is_open(int, int)"] = function(self, column, row)
      return column >= 0 and column < SIDE and row >= 0 and row < SIDE and self.cells[row * SIDE + column + 1] == 0
    end,
    ["private void fill_region(int, int)"] = function(self, start, label)
      local worklist = { start }
      self.cells[start] = label
      while #worklist > 0 do
        local column, row = split_index(table.remove(worklist))
        for _, direction in ipairs(DIRECTIONS) do
          local next_column, next_row = column + direction[1], row + direction[2]
          if self:is_open(next_column, next_row) then
            local index = next_row * SIDE + next_column + 1
            self.cells[index] = label
            worklist[#worklist + 1] = index
          end
        end
      end
    end,
    ["public int count_regions()"] = function(self)
      local seed, region_count = 3, 0
      for index = 1, #self.cells do
        seed = seed * 16807 % 2147483647
        self.cells[index] = seed % 10 < 3 and -1 or 0
      end
      for index = 1, #self.cells do
        if self.cells[index] == 0 then
          region_count = region_count + 1
          self:fill_region(index, region_count)
        end
      end
      return region_count
    end,
  })()
  grid.cells = model.create_array("int", SIDE * SIDE)
  return function() return grid:count_regions() end
end
