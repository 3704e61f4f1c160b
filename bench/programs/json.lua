-- Tokenizes and parses JSON into objects, and then sums and serializes them.

---@param model bench.ObjectModel
return function(model)
  local Value = model.define("public class Value", {
    "public String key",
    "public Value next",
    ["public double sum()"] = function() return 0 end,
    ["public void write(Object)"] = function(_, parts) parts[#parts + 1] = "null" end,
  })
  local Scalar = model.define("public class Scalar extends Value", {
    "public Object content",
    ["public Scalar(Object)"] = function(self, content) self.content = content end,
    ["public double sum()"] = function(self)
      local content = self.content
      return type(content) == "number" and content or type(content) == "string" and #content or 1
    end,
    ["public void write(Object)"] = function(self, parts)
      local content = self.content
      table.insert(parts, type(content) == "string" and '"' .. content .. '"' or tostring(content))
    end,
  })
  local Container = model.define("public class Container extends Value", {
    "public boolean is_object",
    "public Object items",
    ["public Container(boolean)"] = function(self, is_object)
      self.is_object, self.items = is_object, {}
    end,
    ["public double sum()"] = function(self)
      local total = 0
      for _, item in ipairs(self.items) do
        total = total + item:sum()
      end
      return total
    end,
    ["public void write(Object)"] = function(self, parts)
      parts[#parts + 1] = self.is_object and "{" or "["
      for index, item in ipairs(self.items) do
        if index > 1 then parts[#parts + 1] = "," end
        if item.key then parts[#parts + 1] = ("%q:"):format(item.key) end
        item:write(parts)
      end
      parts[#parts + 1] = self.is_object and "}" or "]"
    end,
  })
  local KEYWORDS = { ["true"] = true, ["false"] = false }
  local Parser = model.define("public class Parser", {
    "public String text",
    "public int position",
    "public String kind",
    "public Object token",
    ["public Parser(String)"] = function(self, text)
      self.text, self.position = text, 1
    end,
    ["public void advance()"] = function(self)
      local text = self.text
      local first = text:find("%S", self.position) or #text + 1
      local character = text:sub(first, first)
      local word
      if character == '"' then
        word = text:match('^"[^"]*"', first)
        self.kind, self.token = "scalar", word:sub(2, -2)
      elseif character:find "[%d-]" then
        word = text:match("^-?[%d.]+", first)
        self.kind, self.token = "scalar", tonumber(word)
      elseif character:find "%l" then
        word = text:match("^%l+", first)
        self.kind, self.token = word == "null" and word or "scalar", KEYWORDS[word]
      else
        word, self.kind = character, character
      end
      self.position = first + #word
    end,
    ["public void expect(String)"] = function(self, kind)
      if self.kind ~= kind then error(("expected %s at offset %d"):format(kind, self.position)) end
      self:advance()
    end,
    ["public Value parse_value()"] = function(self)
      local kind, token = self.kind, self.token
      self:advance()
      if kind == "scalar" then return Scalar(token) end
      if kind == "null" then return Value() end
      local container, closer = Container(kind == "{"), kind == "{" and "}" or "]"
      while self.kind ~= closer do
        local key = container.is_object and self.token or nil
        if key then
          self:expect "scalar"
          self:expect ":"
        end
        local item = self:parse_value()
        item.key = key
        table.insert(container.items, item)
        if self.kind ~= closer then self:expect "," end
      end
      self:advance()
      return container
    end,
  })
  local records = {}
  for index = 1, 300 do
    local template =
      '{"id": %d, "name": "user%d", "active": %s, "scores": [%d, %d.5, null], "address": {"zip": "%05d"}}'
    records[index] = template:format(index, index, tostring(index % 3 == 0), index % 17, index % 5, index * 37)
  end
  local text = "[" .. table.concat(records, ",\n") .. "]"
  return function()
    local parser, parts = Parser(text), {}
    parser:advance()
    local document = parser:parse_value()
    document:write(parts)
    return math.floor(document:sum()) + #table.concat(parts)
  end
end
