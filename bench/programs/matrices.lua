-- Multiplies matrices that are stored in double arrays, through accessor methods.

---@param model bench.ObjectModel
return function(model)
  local Matrix = model.define("public class Matrix", {
    "private double[] cells",
    "public int size",
    ["public Matrix(double[], int)"] = function(self, cells, size)
      self.cells, self.size = cells, size
    end,
    ["public double get(int, int)"] = function(self, row, column) return self.cells[(row - 1) * self.size + column] end,
    ["public void set(int, int, double)"] = function(self, row, column, value)
      self.cells[(row - 1) * self.size + column] = value
    end,
    ["public double multiply(Matrix, Matrix)"] = function(self, left, right)
      local trace = 0.0
      for row = 1, self.size do
        for column = 1, self.size do
          local sum = 0.0
          for index = 1, self.size do
            sum = sum + left:get(row, index) * right:get(index, column)
          end
          self:set(row, column, sum)
        end
        trace = trace + self:get(row, row)
      end
      return trace
    end,
  })
  local function create_matrix(size, seed)
    local cells = model.create_array("double", size * size)
    for index = 1, #cells do
      cells[index] = index * seed % 17 / 4
    end
    return Matrix(cells, size)
  end
  local left, right, product = create_matrix(64, 3), create_matrix(64, 5), create_matrix(64, 0)
  return function() return math.floor(product:multiply(left, right)) end
end
