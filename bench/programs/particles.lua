-- Moves particles whose position and velocity are struct fields.

---@param model bench.ObjectModel
return function(model)
  model.define("public struct Pair", { "public double x", "public double y" })
  local Particle = model.define("public class Particle", {
    "public Pair position",
    "public Pair velocity",
    ["public void advance(double)"] = function(self, seconds)
      local position, velocity = self.position, self.velocity
      velocity.y = velocity.y - 9.75 * seconds
      position.x = position.x + velocity.x * seconds
      position.y = position.y + velocity.y * seconds
      if self.position.y < 0 then
        self.position.y, self.velocity.y = -self.position.y, -self.velocity.y * 0.875
      end
    end,
  })
  local world = model.define("public class World", {
    ["public double simulate(Particle[], int)"] = function(_, particles, step_count)
      for index = 1, #particles do
        local particle = particles[index]
        particle.position.x, particle.position.y = 0.0, 10.0 + index % 13
        particle.velocity.x, particle.velocity.y = index % 7 * 0.5, 0.0
      end
      for _ = 1, step_count do
        for index = 1, #particles do
          particles[index]:advance(0.015625)
        end
      end
      local total = 0.0
      for index = 1, #particles do
        total = total + particles[index].position.x + particles[index].position.y
      end
      return total
    end,
  })()
  local particles = model.create_array("Particle", 200)
  for index = 1, #particles do
    particles[index] = Particle()
  end
  return function() return math.floor(world:simulate(particles, 1000)) end
end
