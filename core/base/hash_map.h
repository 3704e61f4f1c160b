/* The hash map: open addressing with linear probing, at most half full. An entry is any struct whose first member is
   its key, a nonzero word; an empty entry is all zeroes. To map longer keys, use their hash as the word and compare the
   entries that hash_map_probe and hash_map_probe_next give. Insertion and removal move entries.

   Its storage is counted in a Memory, or not at all if that is null; every operation on one map takes the same. */
#ifndef ALBEDO_BASE_HASH_MAP_H
#define ALBEDO_BASE_HASH_MAP_H

#include "base/memory.h"

#include <string.h>

typedef struct HashMap {
  void *entries; /* never null, so that a lookup needs no test for an empty map */
  uint32_t mask, count;
} HashMap;

/* A constant, so that lookups are specialized when they are inlined. */
typedef struct HashMapType {
  size_t entry_bytes;
  uint32_t (*hash_key)(uint64_t key);
} HashMapType;

constexpr size_t HASH_MAP_MAX_ENTRY_BYTES = 64;
extern const uint64_t hash_map_empty_entry[HASH_MAP_MAX_ENTRY_BYTES / sizeof(uint64_t)];

#define EMPTY_HASH_MAP ((HashMap){.entries = (void *)hash_map_empty_entry})

/* For an address or a counter: the high bits of the product depend on all of the key. */
static inline uint32_t hash_word(uint64_t key) { return (uint32_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32); }

/* For a key that is a hash already. */
static inline uint32_t truncate_hash(uint64_t key) { return (uint32_t)key; }

static inline uint64_t hash_map_get_key(const void *entry) {
  uint64_t key;
  memcpy(&key, entry, sizeof key);
  return key;
}

static inline size_t hash_map_get_capacity(const HashMap *map) { return map->mask ? (size_t)map->mask + 1 : 0; }

[[gnu::always_inline]] static inline void *hash_map_get_entry(const HashMapType *type, const HashMap *map,
                                                              uint32_t index) {
  return (char *)map->entries + (index & map->mask) * type->entry_bytes;
}

[[gnu::always_inline]] static inline void *hash_map_probe_from(const HashMapType *type, const HashMap *map,
                                                               uint64_t key, uint32_t index) {
  void *entry = hash_map_get_entry(type, map, index);
  if (LIKELY(hash_map_get_key(entry) == key)) return entry;
  while (hash_map_get_key(entry) != key && hash_map_get_key(entry)) entry = hash_map_get_entry(type, map, ++index);
  return entry;
}

/* The first entry with this key, or else an empty one, which must not be written. */
[[gnu::always_inline]] static inline void *hash_map_probe(const HashMapType *type, const HashMap *map, uint64_t key) {
  return hash_map_probe_from(type, map, key, type->hash_key(key));
}

/* The next entry with the key of `entry`, or else an empty one. */
[[gnu::always_inline]] static inline void *hash_map_probe_next(const HashMapType *type, const HashMap *map,
                                                               const void *entry) {
  size_t index = (size_t)((const char *)entry - (const char *)map->entries) / type->entry_bytes;
  return hash_map_probe_from(type, map, hash_map_get_key(entry), (uint32_t)index + 1);
}

/* The first entry with this key, or null. */
[[gnu::always_inline]] static inline void *hash_map_find(const HashMapType *type, const HashMap *map, uint64_t key) {
  void *entry = hash_map_probe(type, map, key);
  return hash_map_get_key(entry) ? entry : nullptr;
}

static inline bool hash_map_can_hold(const HashMap *map, size_t count) {
  return 2 * count <= hash_map_get_capacity(map);
}

/* Adds an entry that is zero except for `key`, even if another entry has that key. Requires capacity for one more. */
[[gnu::always_inline]] static inline void *hash_map_add(const HashMapType *type, HashMap *map, uint64_t key) {
  ASSERT(key && hash_map_can_hold(map, (size_t)map->count + 1));
  void *entry = hash_map_probe_from(type, map, 0, type->hash_key(key));
  map->count++;
  return memcpy(entry, &key, sizeof key);
}

/* Resizes to the minimum capacity for `count` entries; `count` is at least `map->count`. Returns false, with the map
   unchanged, if allocation fails. */
[[nodiscard]] bool hash_map_resize(const HashMapType *type, HashMap *map, Memory *memory, size_t count);

/* Like hash_map_add, but grows the map if necessary. Returns nullptr if allocation fails. */
[[gnu::always_inline]] static inline void *hash_map_insert(const HashMapType *type, HashMap *map, Memory *memory,
                                                           uint64_t key) {
  size_t count = (size_t)map->count + 1;
  if (UNLIKELY(!hash_map_can_hold(map, count)) && !hash_map_resize(type, map, memory, count)) return nullptr;
  return hash_map_add(type, map, key);
}

/* A later entry may move to the address of the removed one. */
void hash_map_remove(const HashMapType *type, HashMap *map, void *entry);

/* Leaves the map empty. */
void hash_map_free(HashMap *map, Memory *memory);

/* For an owner that allocates the storage itself: the capacity for `count` entries, and the move of all entries to
   zeroed storage of that capacity. */
size_t hash_map_choose_capacity(size_t count);
void hash_map_move(const HashMapType *type, HashMap *map, void *storage, size_t capacity);

/* Iterates over the entries. The loop body must not insert or remove any. */
#define HASH_MAP_FOR_EACH(Entry, entry, map)                                                                           \
  for (typeof(Entry) *(entry) = (map)->entries; (entry) <= (typeof(Entry) *)(map)->entries + (map)->mask; (entry)++)   \
    if (hash_map_get_key(entry))

#endif
