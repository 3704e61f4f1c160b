/* Looks one member up, through the hashed result cache if that is enabled. A lookup runs hooks. */
#ifndef ALBEDO_REFLECT_LOOKUP_H
#define ALBEDO_REFLECT_LOOKUP_H

#include "reflect/search.h"

/* The top three bits encode `kind` and `declared`, so equal hashes imply that those are equal. Never 0. */
static inline uint64_t query_hash(const Query *query) {
  uint64_t hash = string_view_hash(query->name);
  for (size_t i = 0; i < query->parameter_count; i++) hash = hash_mix(hash, (uintptr_t)query->parameters[i]);
  return hash >> 3 | (uint64_t)(query->kind * 2 + query->declared + 1) << 61;
}

static inline void lookup_count_hit(ReflectionCache *reflection_cache, const Class *klass, const Query *query) {
  reflection_cache->hits++;
  RECORD_STEP(klass->universe, "lookup", "%.*s in %s: cache hit", STRING_VIEW_ARGS(query->name), klass->name->text);
}

/* Returns the cached member, or nullptr. Not a safepoint. */
[[gnu::always_inline]] static inline Member *lookup_cached(ReflectionCache *reflection_cache, Class *klass,
                                                           const Query *query) {
  if (klass->universe->options.method_cache != ALBEDO_CACHE_HASHED) return nullptr;
  const ReflectionData *data = cache_open(reflection_cache, klass);
  if (!data) return nullptr;
  const CacheEntry *entry = hash_map_probe(&LOOKUP_MAP, &data->entries, query_hash(query));
  Member *member = entry->member;
  while (member && UNLIKELY(!query_matches(query, member))) {
    entry = hash_map_probe_next(&LOOKUP_MAP, &data->entries, entry);
    member = entry->member;
  }
  if (!member) return nullptr;
  if (member->owner != klass) cache_open(reflection_cache, member->owner); /* its data retains the accessor */
  lookup_count_hit(reflection_cache, klass, query);
  return member;
}

/* The slow path, after lookup_cached returned nullptr. Sets `*member` to nullptr if there is no such member. */
[[nodiscard]] Status lookup_uncached(ReflectionCache *reflection_cache, Class *klass, const Query *query,
                                     Member **member);

/* Sets the error for a `query` that found no member. */
[[nodiscard]] Status set_lookup_error(Class *klass, const Query *query);

#endif
