-- binary-trees, as bench/c/trees.h and Peer.java have it. The result is the number of nodes.

---@param model bench.ObjectModel
---@param max_depth integer
return function(model, max_depth)
  local Node = model.define("public class Node", {
    "public Node left",
    "public Node right",
    ["public Node(Node, Node)"] = function(self, left, right)
      self.left, self.right = left, right
    end,
    ["public long count_nodes()"] = function(self)
      if self.left == nil then return 1 end
      return 1 + self.left:count_nodes() + self.right:count_nodes()
    end,
  })
  local forest = model.define("public class Forest", {
    ["public Node build_tree(int)"] = function(self, depth)
      if depth == 0 then return Node(nil, nil) end
      return Node(self:build_tree(depth - 1), self:build_tree(depth - 1))
    end,
    ["public long run()"] = function(self)
      local node_count = self:build_tree(max_depth + 1):count_nodes()
      local long_lived = self:build_tree(max_depth)
      for depth = 4, max_depth, 2 do
        for _ = 1, math.floor(2 ^ (max_depth - depth + 4)) do
          node_count = node_count + self:build_tree(depth):count_nodes()
        end
      end
      return node_count + long_lived:count_nodes()
    end,
  })()
  return function() return forest:run() end
end
