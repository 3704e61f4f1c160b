-- Counts words and formats a report: strings, Lua tables and the standard library.

---@param model bench.ObjectModel
return function(model)
  local counter = model.define("public class WordCounter", {
    "public int longest_length",
    ["public int summarize(String)"] = function(self, text)
      local counts, words, lines = {}, {}, {}
      for word in text:gmatch "%a+" do
        word = word:lower()
        if not counts[word] then words[#words + 1] = word end
        counts[word] = (counts[word] or 0) + 1
        if #word > self.longest_length then self.longest_length = #word end
      end
      table.sort(words, function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end)
      for rank, word in ipairs(words) do
        lines[rank] = ("%d. %s: %d"):format(rank, word:sub(1, 1):upper() .. word:sub(2), counts[word])
      end
      return #table.concat(lines, "\n") + self.longest_length
    end,
  })()
  local syllables, words, seed = { "ka", "Lo", "mi", "nur", "Pe", "sto", "vi" }, {}, 9
  for index = 1, 30000 do
    seed = seed * 16807 % 2147483647
    words[index] = syllables[seed % 7 + 1] .. syllables[seed % 11 % 7 + 1] .. syllables[seed % 13 % 7 + 1]:rep(seed % 3)
  end
  local text = table.concat(words, " ")
  return function() return counter:summarize(text) end
end
