-- An LRU cache: chained hash buckets and a doubly linked recency list, with evictions that allocate.

---@param model bench.ObjectModel
return function(model)
  local BUCKET_COUNT, CAPACITY = 256, 500
  local Entry = model.define("public class Entry", {
    "public int key",
    "public long value",
    "public Entry chain",
    "public Entry older",
    "public Entry newer",
  })
  local Cache = model.define("public class Cache", {
    "private Entry[] buckets",
    "private Entry sentinel",
    "private int size",
    ["public Cache()"] = function(self)
      local sentinel = Entry()
      sentinel.older, sentinel.newer = sentinel, sentinel
      self.buckets, self.sentinel = model.create_array("Entry", BUCKET_COUNT), sentinel
    end,
    ["private void unlink(Entry)"] = function(_, entry)
      entry.older.newer, entry.newer.older = entry.newer, entry.older
    end,
    ["private void link_as_newest(Entry)"] = function(self, entry)
      local sentinel = self.sentinel
      entry.older, entry.newer = sentinel.older, sentinel
      sentinel.older.newer = entry
      sentinel.older = entry
    end,
    ["private void evict_oldest()"] = function(self)
      local oldest = self.sentinel.newer
      local index = oldest.key % BUCKET_COUNT + 1
      self:unlink(oldest)
      local previous = self.buckets[index]
      if previous == oldest then
        self.buckets[index] = oldest.chain
      else
        while previous.chain ~= oldest do
          previous = previous.chain
        end
        previous.chain = oldest.chain
      end
      self.size = self.size - 1
    end,
    ["public long get_or_compute(int)"] = function(self, key)
      local index = key % BUCKET_COUNT + 1
      local entry = self.buckets[index]
      while entry and entry.key ~= key do
        entry = entry.chain
      end
      if entry then
        self:unlink(entry)
        entry.value = entry.value + 1
      else
        if self.size == CAPACITY then self:evict_oldest() end
        entry = Entry()
        entry.key, entry.value, entry.chain = key, key * 3, self.buckets[index] or nil
        self.buckets[index], self.size = entry, self.size + 1
      end
      self:link_as_newest(entry)
      return entry.value
    end,
  })
  local driver = model.define("public class Driver", {
    ["public long run(int)"] = function(_, request_count)
      local cache, seed, total = Cache(), 11, 0
      for _ = 1, request_count do
        seed = seed * 16807 % 2147483647
        total = total + cache:get_or_compute(seed % 900)
      end
      return total
    end,
  })()
  return function() return driver:run(100000) end
end
