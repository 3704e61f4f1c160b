/* Maps each method that was called on a class to the method that was selected. A key is a member of that class or of a
   supertype, so it outlives the cache. The cache is cleared whenever the class's `generation` changes. */
#ifndef ALBEDO_MODEL_DISPATCH_CACHE_H
#define ALBEDO_MODEL_DISPATCH_CACHE_H

#include "base/hash_map.h"

typedef struct albedo_method Method;

typedef struct DispatchEntry {
  const Method *method;
  Method *target;
} DispatchEntry;

typedef struct DispatchCache {
  HashMap entries; /* of DispatchEntry */
} DispatchCache;

/* Also initializes a zeroed cache. */
static inline void dispatch_cache_clear(DispatchCache *cache, Memory *memory) {
  hash_map_free(&cache->entries, memory);
}

static inline size_t dispatch_cache_get_size(const DispatchCache *cache) {
  return cache->entries.count ? memory_get_block_size(cache->entries.entries) : 0;
}

#endif
