local albedo = require "albedo"
local support = require "spec.support"

describe("the opening example", function()
  it("inflates a method, grows the dictionary and unloads the loaders #nostress", function()
    local vm = support.create_runtime { profile = "jdk7" }
    local libm = albedo.library "m"
    local Point = vm.app:define("public class geo.Point", {
      "public int x",
      "private int y",
      ["public Point(int, int)"] = function(self, x, y)
        self.x, self.y = x, y
      end,
      ["private int sum()"] = function(self) return self.x + self.y end,
      ["public static double cos(double)"] = libm.cos,
    })

    local p = Point(3, 4)
    local sum = Point:get_declared_method("sum"):set_accessible(true)
    for _ = 1, 16 do
      assert.equal(7, sum:invoke(p))
    end
    assert.equal("generated", sum:accessor().tier)
    assert.equal(math.cos(1), Point.static.cos(1))

    for _ = 1, 100000 do
      vm:loader():load "geo.Point"
    end
    assert.near(100050, vm:scavenge().roots.dictionary.visited, 50)
    assert.equal(100000, vm:collect().unloaded_loaders)
  end)
end)
