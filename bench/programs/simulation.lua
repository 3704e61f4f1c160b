-- A discrete event simulation of queueing stations. Events are closures in a priority queue.

---@param model bench.ObjectModel
return function(model)
  local Event = model.define("public class Event", {
    "public double time",
    "public long sequence",
    "public Object action",
    ["public Event(double, long, Object)"] = function(self, time, sequence, action)
      self.time, self.sequence, self.action = time, sequence, action
    end,
    ["public boolean precedes(Event)"] = function(self, other)
      if self.time ~= other.time then return self.time < other.time end
      return self.sequence < other.sequence
    end,
  })
  local Scheduler = model.define("public class Scheduler", {
    "public double now",
    "public long event_count",
    "public long seed",
    "public Object heap",
    ["public Scheduler()"] = function(self)
      self.heap, self.seed = {}, 42
    end,
    ["public double draw_delay(double)"] = function(self, mean)
      self.seed = self.seed * 16807 % 2147483647
      return -mean * math.log(self.seed / 2147483647)
    end,
    ["public void schedule(double, Object)"] = function(self, delay, action)
      self.event_count = self.event_count + 1
      local heap, event = self.heap, Event(self.now + delay, self.event_count, action)
      local index = #heap + 1
      while index > 1 and event:precedes(heap[math.floor(index / 2)]) do
        heap[index], index = heap[math.floor(index / 2)], math.floor(index / 2)
      end
      heap[index] = event
    end,
    ["public Event pop()"] = function(self)
      local heap = self.heap
      local first, last, index = heap[1], table.remove(heap), 1
      if first == last then return first end
      while 2 * index <= #heap do
        local child = 2 * index
        if child < #heap and heap[child + 1]:precedes(heap[child]) then child = child + 1 end
        if last:precedes(heap[child]) then break end
        heap[index], index = heap[child], child
      end
      heap[index] = last
      return first
    end,
    ["public void run(double)"] = function(self, end_time)
      while #self.heap > 0 and self.now < end_time do
        local event = self:pop()
        self.now = event.time
        event.action()
      end
    end,
  })
  local Station = model.define("public class Station", {
    "public Scheduler scheduler",
    "public Station successor",
    "public Object waiting",
    "public boolean is_busy",
    "public double total_wait",
    ["public Station(Scheduler)"] = function(self, scheduler)
      self.scheduler, self.waiting = scheduler, {}
    end,
    ["public void accept(Object)"] = function(self, customer)
      customer.arrival_time = self.scheduler.now
      table.insert(self.waiting, customer)
      if not self.is_busy then self:serve_next() end
    end,
    ["public void serve_next()"] = function(self)
      local customer, scheduler = table.remove(self.waiting, 1), self.scheduler
      self.is_busy = customer ~= nil
      if not customer then return end
      self.total_wait = self.total_wait + scheduler.now - customer.arrival_time
      scheduler:schedule(scheduler:draw_delay(0.8), function()
        if self.successor then self.successor:accept(customer) end
        self:serve_next()
      end)
    end,
  })
  return function()
    local scheduler, entrance = Scheduler(), nil
    for _ = 1, 40 do
      local station = Station(scheduler)
      station.successor, entrance = entrance, station
    end
    local function admit_customer()
      entrance:accept { number = scheduler.event_count }
      scheduler:schedule(scheduler:draw_delay(1), admit_customer)
    end
    admit_customer()
    scheduler:run(600)
    return scheduler.event_count + math.floor(entrance.total_wait)
  end
end
