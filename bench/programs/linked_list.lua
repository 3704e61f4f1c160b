-- Builds, merge-sorts and reverses a linked list: allocation, pointer chasing and reference stores.

---@param model bench.ObjectModel
return function(model)
  local Cell = model.define("public class Cell", {
    "public int value",
    "public Cell next",
    ["public Cell(int, Cell)"] = function(self, value, next_cell)
      self.value, self.next = value, next_cell
    end,
  })
  local lists = model.define("public class Lists", {
    ["public Cell merge(Cell, Cell)"] = function(_, first, second)
      local head = Cell(0, nil)
      local tail = head
      while first and second do
        if first.value <= second.value then
          tail.next, first = first, first.next
        else
          tail.next, second = second, second.next
        end
        tail = tail.next
      end
      tail.next = first or second
      return head.next
    end,
    ["public Cell sort(Cell)"] = function(self, list)
      if list.next == nil then return list end
      local middle, fast = list, list.next
      while fast and fast.next do
        middle, fast = middle.next, fast.next.next
      end
      local second = middle.next
      middle.next = nil
      return self:merge(self:sort(list), self:sort(second))
    end,
    ["public Cell reverse(Cell)"] = function(_, list)
      local reversed = nil
      while list do
        local rest = list.next
        list.next, reversed, list = reversed, list, rest
      end
      return reversed
    end,
    ["public long run(int, int)"] = function(self, round_count, length)
      local seed, checksum = 7, 0
      for _ = 1, round_count do
        local list = nil
        for _ = 1, length do
          seed = seed * 16807 % 2147483647
          list = Cell(seed % 10000, list)
        end
        list = self:reverse(self:sort(list))
        while list do
          checksum, list = (checksum * 31 + list.value) % 1000003, list.next
        end
      end
      return checksum
    end,
  })()
  return function() return lists:run(30, 1000) end
end
