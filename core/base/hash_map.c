#include "base/hash_map.h"

const uint64_t hash_map_empty_entry[HASH_MAP_MAX_ENTRY_BYTES / sizeof(uint64_t)];

size_t hash_map_choose_capacity(size_t count) {
  size_t capacity = 4;
  while (capacity < 2 * count) capacity *= 2;
  return capacity;
}

void hash_map_move(const HashMapType *type, HashMap *map, void *storage, size_t capacity) {
  ASSERT(type->entry_bytes <= HASH_MAP_MAX_ENTRY_BYTES && (capacity & (capacity - 1)) == 0);
  ASSERT(capacity >= 2 * (size_t)map->count);
  HashMap moved = {.entries = storage, .mask = (uint32_t)(capacity - 1)};
  for (uint32_t index = 0; moved.count < map->count; index++) {
    const void *entry = hash_map_get_entry(type, map, index);
    uint64_t key = hash_map_get_key(entry);
    if (key) memcpy(hash_map_add(type, &moved, key), entry, type->entry_bytes);
  }
  *map = moved;
}

bool hash_map_resize(const HashMapType *type, HashMap *map, Memory *memory, size_t count) {
  ASSERT(count >= map->count);
  if (count > INT32_MAX) return false;
  size_t capacity = hash_map_choose_capacity(count);
  void *storage = memory_allocate(memory, capacity * type->entry_bytes);
  if (!storage) return false;
  HashMap previous = *map;
  hash_map_move(type, map, storage, capacity);
  hash_map_free(&previous, memory);
  return true;
}

/* Moves back each later entry of the cluster that the gap would separate from its first probe, so no tombstones are
   needed. */
void hash_map_remove(const HashMapType *type, HashMap *map, void *entry) {
  ASSERT(hash_map_get_key(entry));
  uint32_t gap = (uint32_t)((size_t)((char *)entry - (char *)map->entries) / type->entry_bytes);
  for (uint32_t index = gap + 1;; index++) {
    void *next = hash_map_get_entry(type, map, index);
    uint64_t key = hash_map_get_key(next);
    if (!key) break;
    if (((index - type->hash_key(key)) & map->mask) < ((index - gap) & map->mask)) continue;
    memcpy(entry, next, type->entry_bytes);
    entry = next;
    gap = index;
  }
  memset(entry, 0, type->entry_bytes);
  map->count--;
}

void hash_map_free(HashMap *map, Memory *memory) {
  if (map->mask) memory_free(memory, map->entries);
  *map = EMPTY_HASH_MAP;
}
