-- Counts the solutions of the nine queens problem: backtracking over boolean arrays.

---@param model bench.ObjectModel
return function(model)
  local SIZE = 9
  local board = model.define("public class Board", {
    "public boolean[] columns",
    "public boolean[] diagonals",
    "public boolean[] antidiagonals",
    ["private boolean is_attacked(int, int)"] = function(self, row, column)
      return self.columns[column] or self.diagonals[row + column] or self.antidiagonals[row - column + SIZE]
    end,
    ["private void mark(int, int, boolean)"] = function(self, row, column, is_taken)
      self.columns[column] = is_taken
      self.diagonals[row + column] = is_taken
      self.antidiagonals[row - column + SIZE] = is_taken
    end,
    ["public int count_solutions(int)"] = function(self, row)
      if row > SIZE then return 1 end
      local solution_count = 0
      for column = 1, SIZE do
        if not self:is_attacked(row, column) then
          self:mark(row, column, true)
          solution_count = solution_count + self:count_solutions(row + 1)
          self:mark(row, column, false)
        end
      end
      return solution_count
    end,
  })()
  board.columns = model.create_array("boolean", SIZE)
  board.diagonals, board.antidiagonals =
    model.create_array("boolean", 2 * SIZE), model.create_array("boolean", 2 * SIZE)
  return function() return board:count_solutions(1) end
end
