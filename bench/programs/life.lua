-- Runs Conway's Game of Life on a torus: arrays of arrays, short inner loops and modulo by a variable.

---@param model bench.ObjectModel
return function(model)
  local function create_grid(size)
    local grid = model.create_array("int[]", size)
    for row = 1, size do
      grid[row] = model.create_array("int", size)
    end
    return grid
  end
  local game = model.define("public class Game", {
    "public int[][] cells",
    "public int[][] next_cells",
    ["private int count_neighbors(int, int)"] = function(self, row, column)
      local size, count = #self.cells, -self.cells[row][column]
      for row_offset = -1, 1 do
        for column_offset = -1, 1 do
          count = count + self.cells[(row + row_offset - 1) % size + 1][(column + column_offset - 1) % size + 1]
        end
      end
      return count
    end,
    ["public int run(int)"] = function(self, generation_count)
      local size, population = #self.cells, 0
      for row = 1, size do
        for column = 1, size do
          self.cells[row][column] = (row * row + 3 * column * row + column) % 5 < 2 and 1 or 0
        end
      end
      for _ = 1, generation_count do
        for row = 1, size do
          for column = 1, size do
            local count = self:count_neighbors(row, column)
            local is_alive = count == 3 or count == 2 and self.cells[row][column] == 1
            self.next_cells[row][column] = is_alive and 1 or 0
            population = population + self.next_cells[row][column]
          end
        end
        self.cells, self.next_cells = self.next_cells, self.cells
      end
      return population
    end,
  })()
  game.cells, game.next_cells = create_grid(48), create_grid(48)
  return function() return game:run(20) end
end
