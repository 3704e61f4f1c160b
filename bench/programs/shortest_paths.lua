-- Runs Dijkstra's algorithm with a binary heap on a graph of linked edges.

---@param model bench.ObjectModel
return function(model)
  local Vertex = model.define("public class Vertex", { "public Edge edges", "public int distance" })
  local Edge = model.define("public class Edge", { "public Vertex target", "public int weight", "public Edge next" })
  local Entry = model.define("public class Entry", {
    "public Vertex vertex",
    "public int priority",
    ["public Entry(Vertex, int)"] = function(self, vertex, priority)
      self.vertex, self.priority = vertex, priority
    end,
  })
  local queue = model.define("public class Queue", {
    "public Entry[] entries",
    "private int count",
    ["public boolean is_empty()"] = function(self) return self.count == 0 end,
    ["public void push(Entry)"] = function(self, entry)
      self.count = self.count + 1
      local entries, index = self.entries, self.count
      while index > 1 do
        local parent = math.floor(index / 2)
        if entries[parent].priority <= entry.priority then break end
        entries[index], index = entries[parent], parent
      end
      entries[index] = entry
    end,
    ["public Entry pop()"] = function(self)
      local entries, count = self.entries, self.count - 1
      local first, last, index = entries[1], entries[count + 1], 1
      while 2 * index <= count do
        local child = 2 * index
        if child < count and entries[child + 1].priority < entries[child].priority then child = child + 1 end
        if last.priority <= entries[child].priority then break end
        entries[index], index = entries[child], child
      end
      entries[index], self.count = last, count
      return first
    end,
  })()
  local graph = model.define("public class Graph", {
    "public Vertex[] vertices",
    ["public long sum_distances(int, Queue)"] = function(self, source_index, pending)
      for _, vertex in ipairs(self.vertices) do
        vertex.distance = 1000000000
      end
      local source, total = self.vertices[source_index], 0
      source.distance = 0
      pending:push(Entry(source, 0))
      while not pending:is_empty() do
        local entry = pending:pop()
        local edge = entry.priority == entry.vertex.distance and entry.vertex.edges
        if edge then total = total + entry.priority end
        while edge do
          local distance = entry.priority + edge.weight
          if distance < edge.target.distance then
            edge.target.distance = distance
            pending:push(Entry(edge.target, distance))
          end
          edge = edge.next
        end
      end
      return total
    end,
  })()
  local vertices, seed = model.create_array("Vertex", 2000), 3
  for index = 1, #vertices do
    vertices[index] = Vertex()
  end
  for index = 1, 6 * #vertices do
    seed = seed * 16807 % 2147483647
    local source, edge = vertices[index % #vertices + 1], Edge()
    edge.target, edge.weight, edge.next = vertices[seed % #vertices + 1], seed % 97 + 1, source.edges
    source.edges = edge
  end
  graph.vertices, queue.entries = vertices, model.create_array("Entry", 6 * #vertices)
  return function()
    local total = 0
    for source_index = 1, 8 do
      total = total + graph:sum_distances(source_index, queue)
    end
    return total
  end
end
