-- An entity system: components under string keys, behaviors behind an interface, and a spatial hash.

---@param model bench.ObjectModel
return function(model)
  model.define("public interface Behavior", { "void update(World, Entity)" })
  local Position = model.define("public class Position", { "public double x", "public double y" })
  local Health = model.define("public class Health", { "public int points" })
  local Entity = model.define("public class Entity", {
    "public String name",
    "public Object components",
    "public Object behaviors",
    ["public Entity(String)"] = function(self, name)
      self.name, self.components, self.behaviors = name, {}, {}
    end,
    ["public Object attach(String, Object)"] = function(self, key, component)
      self.components[key] = component
      return component
    end,
    ["public Object get(String)"] = function(self, key) return self.components[key] end,
    ["public String get_cell()"] = function(self)
      local position = self:get "position"
      return math.floor(position.x / 10) .. ":" .. math.floor(position.y / 10)
    end,
  })
  local Wander = model.define("public class Wander implements Behavior", {
    "public double angle",
    ["public void update(World, Entity)"] = function(self, _, entity)
      local position = entity:get "position"
      self.angle = self.angle + 0.05
      position.x, position.y = (position.x + math.cos(self.angle)) % 100, (position.y + math.sin(self.angle)) % 100
    end,
  })
  local Attack = model.define("public class Attack implements Behavior", {
    ["public void update(World, Entity)"] = function(_, world, entity)
      for _, other in ipairs(world.cells[entity:get_cell()] or {}) do
        local health = other ~= entity and other:get "health"
        if health then
          health.points = health.points - 1
          world:count "hit"
        end
      end
    end,
  })
  local Regenerate = model.define("public class Regenerate implements Behavior", {
    ["public void update(World, Entity)"] = function(_, world, entity)
      local health = entity:get "health"
      health.points = math.min(health.points + 1, 30)
      if health.points <= 0 then
        world.entities[entity.name] = nil
        world:count "death"
      end
    end,
  })
  local World = model.define("public class World", {
    "public Object entities",
    "public Object cells",
    "public Object counters",
    "public int spawn_count",
    ["public World()"] = function(self)
      self.entities, self.counters = {}, {}
    end,
    ["public void count(String)"] = function(self, name) self.counters[name] = (self.counters[name] or 0) + 1 end,
    ["public void spawn()"] = function(self)
      self.spawn_count = self.spawn_count + 1
      local number = self.spawn_count
      local entity, wander = Entity(("entity-%d"):format(number)), Wander()
      local position = entity:attach("position", Position())
      position.x, position.y, wander.angle = number * 37 % 100, number * 61 % 97, number
      if number % 4 ~= 0 then entity:attach("health", Health()).points = 30 end
      table.insert(entity.behaviors, wander)
      table.insert(entity.behaviors, number % 4 == 0 and Attack() or Regenerate())
      self.entities[entity.name] = entity
    end,
    ["public void step()"] = function(self)
      local cells, active = {}, {}
      for number = 1, self.spawn_count do
        local entity = self.entities["entity-" .. number]
        if entity then
          local cell = entity:get_cell()
          cells[cell] = cells[cell] or {}
          table.insert(cells[cell], entity)
          active[#active + 1] = entity
        end
      end
      self.cells = cells
      for _, entity in ipairs(active) do
        for _, behavior in ipairs(entity.behaviors) do
          behavior:update(self, entity)
        end
      end
    end,
  })
  return function()
    local world = World()
    for frame = 1, 60 do
      for _ = 1, frame == 1 and 300 or 2 do
        world:spawn()
      end
      world:step()
    end
    return world.counters.hit * 1000 + (world.counters.death or 0)
  end
end
