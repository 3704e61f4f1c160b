-- Traces rays through spheres with immutable vectors: many temporary objects.

---@param model bench.ObjectModel
return function(model)
  local Vector
  Vector = model.define("public class Vector", {
    "public double x",
    "public double y",
    "public double z",
    ["public Vector(double, double, double)"] = function(self, x, y, z)
      self.x, self.y, self.z = x, y, z
    end,
    ["public Vector add(Vector)"] = function(a, b) return Vector(a.x + b.x, a.y + b.y, a.z + b.z) end,
    ["public Vector subtract(Vector)"] = function(a, b) return Vector(a.x - b.x, a.y - b.y, a.z - b.z) end,
    ["public Vector scale(double)"] = function(a, factor) return Vector(a.x * factor, a.y * factor, a.z * factor) end,
    ["public double dot(Vector)"] = function(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end,
    ["public Vector normalize()"] = function(a) return a:scale(1 / math.sqrt(a:dot(a))) end,
  })
  local Sphere = model.define("public class Sphere", {
    "public Vector center",
    "public double radius",
    ["public double intersect(Vector, Vector)"] = function(self, origin, direction)
      local offset = self.center:subtract(origin)
      local projection = offset:dot(direction)
      local discriminant = self.radius * self.radius - offset:dot(offset) + projection * projection
      if discriminant < 0 then return -1.0 end
      return projection - math.sqrt(discriminant)
    end,
  })
  local scene = model.define("public class Scene", {
    "public Sphere[] spheres",
    "public Vector light",
    ["public double trace(Vector, Vector, int)"] = function(self, origin, direction, depth)
      local nearest, nearest_distance = nil, math.huge
      for index = 1, #self.spheres do
        local distance = self.spheres[index]:intersect(origin, direction)
        if distance > 1e-6 and distance < nearest_distance then
          nearest, nearest_distance = self.spheres[index], distance
        end
      end
      if not nearest then return 0.125 end
      local point = origin:add(direction:scale(nearest_distance))
      local normal = point:subtract(nearest.center):normalize()
      local brightness = math.max(0.0, normal:dot(self.light))
      if depth == 0 then return brightness end
      local reflected = direction:subtract(normal:scale(2 * direction:dot(normal)))
      return brightness + 0.5 * self:trace(point, reflected, depth - 1)
    end,
    ["public double render(int)"] = function(self, size)
      local total = 0.0
      for row = 1, size do
        for column = 1, size do
          local direction = Vector(column / size - 0.5, row / size - 0.5, 1.0):normalize()
          total = total + self:trace(Vector(0.0, 0.0, 0.0), direction, 2)
        end
      end
      return total
    end,
  })()
  scene.light, scene.spheres = Vector(1.0, 2.0, -2.0):normalize(), model.create_array("Sphere", 6)
  for index = 1, #scene.spheres do
    local sphere = Sphere()
    sphere.center, sphere.radius = Vector(index - 3.5, index % 3 - 1.0, 6.0 + index % 2), 0.75
    scene.spheres[index] = sphere
  end
  return function() return math.floor(scene:render(80)) end
end
