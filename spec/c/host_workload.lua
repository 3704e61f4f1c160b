-- Creates a live value of every kind in `vm`. Returns a function that uses them all and checks the results.
local albedo = require "albedo"

return function(vm)
  local Node
  Node = vm:loader():define("public class Node", {
    "public int id",
    "public Object next",
    ["public Node(int, Object)"] = function(self, id, next)
      self.id, self.next = id, next
    end,
    ["public int sum()"] = function(self) return self.id + (self.next and self.next[1]:sum() or 0) end,
    ["public static int depth(int)"] = function(n) return n == 0 and 0 or 1 + Node.static.depth(n - 1) end,
    ["public static void wait()"] = function() coroutine.yield() end,
    ["public static double fabs(double)"] = albedo.library("m").fabs,
  })
  local list = Node(0, nil)
  for id = 1, 10 do
    list = Node(id, { list })
  end
  local sum, fabs, weak = Node:get_method "sum", Node:get_method("fabs", "double"):bind(), vm:weak(list)
  local buffer, callback = vm:buffer("int", { 7 }), Node:get_method("depth", "int"):pointer()
  local suspended = coroutine.wrap(Node.static.wait)
  suspended()

  local function run_workload()
    for _ = 1, 20 do
      assert(sum:invoke(list) == 55 and fabs(-2) == 2 and buffer[1] == 7)
    end
    vm:churn "256k"
    vm:scavenge()
    vm:collect()
    assert(weak:get() == list and vm:verify())
    return Node, sum, callback, suspended
  end
  run_workload()
  return run_workload
end
