-- Evaluates a random expression tree: deep recursion through call sites that see six classes.

---@param model bench.ObjectModel
return function(model)
  model.define("public interface Expression", { "double evaluate(double)" })
  local function define_operator(name, evaluate)
    return model.define("public class " .. name .. " implements Expression", {
      "public Expression left",
      "public Expression right",
      ["public " .. name .. "(Expression, Expression)"] = function(self, left, right)
        self.left, self.right = left, right
      end,
      ["public double evaluate(double)"] = evaluate,
    })
  end
  local operators = {
    define_operator("Sum", function(self, x) return self.left:evaluate(x) + self.right:evaluate(x) end),
    define_operator("Difference", function(self, x) return self.left:evaluate(x) - self.right:evaluate(x) end),
    define_operator("Mean", function(self, x) return (self.left:evaluate(x) + self.right:evaluate(x)) / 2 end),
    define_operator("Maximum", function(self, x) return math.max(self.left:evaluate(x), self.right:evaluate(x)) end),
  }
  local Literal = model.define("public class Literal implements Expression", {
    "public double value",
    ["public Literal(double)"] = function(self, value) self.value = value end,
    ["public double evaluate(double)"] = function(self) return self.value end,
  })
  local Variable = model.define("public class Variable implements Expression", {
    ["public double evaluate(double)"] = function(_, x) return x end,
  })
  local integrator = model.define("public class Integrator", {
    ["public double integrate(Expression, int)"] = function(_, expression, step_count)
      local total = 0.0
      for step = 1, step_count do
        total = total + expression:evaluate(step / step_count)
      end
      return total
    end,
  })()

  local seed = 1
  local function create_tree(depth)
    seed = seed * 16807 % 2147483647
    if depth == 0 then return seed % 2 == 0 and Variable() or Literal(seed % 16 / 8) end
    local operator = operators[seed % #operators + 1]
    return operator(create_tree(depth - 1), create_tree(depth - 1))
  end
  local tree = create_tree(9)
  return function() return math.floor(integrator:integrate(tree, 500)) end
end
