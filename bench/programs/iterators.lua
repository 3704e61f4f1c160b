-- Walks a tree through closures: an iterator for each node's children, and a visitor function.

---@param model bench.ObjectModel
return function(model)
  local Node
  Node = model.define("public class Node", {
    "public int weight",
    "public Node first_child",
    "public Node next_sibling",
    ["public Node(int, int)"] = function(self, depth, weight)
      self.weight = weight
      for index = 1, depth do
        local child = Node(depth - 1, (weight * 7 + index) % 100)
        child.next_sibling, self.first_child = self.first_child, child
      end
    end,
    ["public Object iterate_children()"] = function(self)
      local cursor = self.first_child
      return function()
        local child = cursor
        cursor = child and child.next_sibling
        return child
      end
    end,
    ["public void visit(Object)"] = function(self, visitor)
      visitor(self)
      for child in self:iterate_children() do
        child:visit(visitor)
      end
    end,
  })
  local root = Node(7, 1)
  return function()
    local total = 0
    root:visit(function(node) total = total + node.weight end)
    return total
  end
end
