-- Inserts into and searches an AVL tree: recursion that returns references, and rotations.

---@param model bench.ObjectModel
return function(model)
  local function get_height(node) return node and node.height or 0 end
  local Node
  Node = model.define("public class Node", {
    "public int key",
    "public int height",
    "public Node left",
    "public Node right",
    ["public Node(int)"] = function(self, key)
      self.key, self.height = key, 1
    end,
    ["private Node update_height()"] = function(self)
      self.height = 1 + math.max(get_height(self.left), get_height(self.right))
      return self
    end,
    ["private Node rotate_left()"] = function(self)
      local root = self.right
      self.right = root.left
      root.left = self:update_height()
      return root:update_height()
    end,
    ["private Node rotate_right()"] = function(self)
      local root = self.left
      self.left = root.right
      root.right = self:update_height()
      return root:update_height()
    end,
    ["public Node insert(int)"] = function(self, key)
      if key < self.key then
        self.left = self.left and self.left:insert(key) or Node(key)
      elseif key > self.key then
        self.right = self.right and self.right:insert(key) or Node(key)
      end
      local balance = get_height(self.left) - get_height(self.right)
      if balance > 1 then
        if key > self.left.key then self.left = self.left:rotate_left() end
        return self:rotate_right()
      elseif balance < -1 then
        if key < self.right.key then self.right = self.right:rotate_right() end
        return self:rotate_left()
      end
      return self:update_height()
    end,
    ["public boolean contains(int)"] = function(node, key)
      repeat
        if key == node.key then return true end
        if key < node.key then
          node = node.left
        else
          node = node.right
        end
      until not node
      return false
    end,
  })
  local driver = model.define("public class Driver", {
    ["public int run(int)"] = function(_, key_count)
      local root, seed, found_count = Node(0), 5, 0
      for _ = 1, key_count do
        seed = seed * 16807 % 2147483647
        root = root:insert(seed % 20000)
      end
      for key = 1, 20000 do
        if root:contains(key) then found_count = found_count + 1 end
      end
      return found_count * 100 + root.height
    end,
  })()
  return function() return driver:run(10000) end
end
