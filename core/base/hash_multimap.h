/* A HashMap whose real keys are longer than a word. Each entry's key is the hash of its real key, so several entries
   may share one, and the user compares the candidates. */
#ifndef ALBEDO_BASE_HASH_MULTIMAP_H
#define ALBEDO_BASE_HASH_MULTIMAP_H

#include "base/hash_map.h"

/* Nonzero, and with the low bits of `hash`, for truncate_hash. */
static inline uint64_t make_hash_key(uint64_t hash) { return hash | UINT64_C(1) << 63; }

/* Declares `entry` and gives it each entry that has `key`. The map must not change meanwhile. */
#define HASH_MAP_FOR_EACH_WITH_KEY(Entry, entry, type, map, key)                                                       \
  for (typeof(Entry) *(entry) = hash_map_probe(type, map, key); hash_map_get_key(entry);                               \
       (entry) = hash_map_probe_next(type, map, entry))

/* Reduces the capacity if at most an eighth of it is used and memory allows. */
static inline void hash_map_shrink(const HashMapType *type, HashMap *map, Memory *memory) {
  if (!map->count)
    hash_map_free(map, memory);
  else if (8 * (size_t)map->count <= hash_map_get_capacity(map))
    (void)hash_map_resize(type, map, memory, map->count);
}

/* Removes each entry for which `should_remove` is true, and shrinks the map. A kept entry may be tested twice. */
static inline void hash_map_remove_if(const HashMapType *type, HashMap *map, Memory *memory,
                                      bool (*should_remove)(void *context, void *entry), void *context) {
  for (size_t i = 0; i < hash_map_get_capacity(map); i++) {
    void *entry = hash_map_get_entry(type, map, (uint32_t)i);
    while (hash_map_get_key(entry) && should_remove(context, entry)) hash_map_remove(type, map, entry);
  }
  hash_map_shrink(type, map, memory);
}

#endif
