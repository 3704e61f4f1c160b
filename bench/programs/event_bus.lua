-- Dispatches events to closures: Lua tables, closures and calls of unknown functions.

---@param model bench.ObjectModel
return function(model)
  local handlers
  local bus = model.define("public class EventBus", {
    "public int delivery_count",
    ["public void subscribe(String, Object)"] = function(_, topic, handler)
      handlers[topic] = handlers[topic] or {}
      table.insert(handlers[topic], handler)
    end,
    ["public long run(int)"] = function(self, event_count)
      local topics, totals = { "open", "read", "write", "close" }, {}
      handlers, self.delivery_count = {}, 0
      for index = 1, 10 do
        local topic = topics[index % #topics + 1]
        self:subscribe(topic, function(event) totals[topic] = (totals[topic] or 0) + event.size * index end)
      end
      for index = 1, event_count do
        local event = { topic = topics[index % #topics + 1], size = index % 100 }
        for _, handler in ipairs(handlers[event.topic]) do
          handler(event)
          self.delivery_count = self.delivery_count + 1
        end
      end
      local checksum = self.delivery_count
      for topic, total in pairs(totals) do
        checksum = checksum + #topic * total
      end
      return checksum
    end,
  })()
  return function() return bus:run(40000) end
end
