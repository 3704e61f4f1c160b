-- Interprets bytecode: a dispatch chain, and state that lives in fields.

---@param model bench.ObjectModel
return function(model)
  local PUSH, LOAD, STORE, ADD, MULTIPLY, MODULO, JUMP_IF_LESS, HALT = 1, 2, 3, 4, 5, 6, 7, 8
  local machine = model.define("public class Machine", {
    "public int[] code",
    "public long[] stack",
    "public long[] variables",
    "private int top",
    "private int counter",
    ["private int fetch()"] = function(self)
      self.counter = self.counter + 1
      return self.code[self.counter]
    end,
    ["private void push(long)"] = function(self, value)
      self.top = self.top + 1
      self.stack[self.top] = value
    end,
    ["private long pop()"] = function(self)
      self.top = self.top - 1
      return self.stack[self.top + 1]
    end,
    ["public long run()"] = function(self)
      self.counter, self.variables[1], self.variables[2] = 0, 0, 1
      while true do
        local opcode = self:fetch()
        if opcode == PUSH then
          self:push(self:fetch())
        elseif opcode == LOAD then
          self:push(self.variables[self:fetch()])
        elseif opcode == STORE then
          self.variables[self:fetch()] = self:pop()
        elseif opcode == ADD then
          self:push(self:pop() + self:pop())
        elseif opcode == MULTIPLY then
          self:push(self:pop() * self:pop())
        elseif opcode == MODULO then
          local divisor = self:pop()
          self:push(self:pop() % divisor)
        elseif opcode == JUMP_IF_LESS then
          local target, limit = self:fetch(), self:pop()
          if self:pop() < limit then self.counter = target end
        else
          return self.variables[2]
        end
      end
    end,
  })()
  -- stylua: ignore
  local code = {
    LOAD, 2, PUSH, 31, MULTIPLY, LOAD, 1, ADD, PUSH, 1000003, MODULO, STORE, 2,
    LOAD, 1, PUSH, 1, ADD, STORE, 1,
    LOAD, 1, PUSH, 10000, JUMP_IF_LESS, 0,
    HALT,
  }
  machine.code = model.create_array("int", #code)
  for index, word in ipairs(code) do
    machine.code[index] = word
  end
  machine.stack, machine.variables = model.create_array("long", 8), model.create_array("long", 2)
  return function() return machine:run() end
end
