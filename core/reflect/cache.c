#include "reflect/cache.h"

#include "model/jdk_objects.h"

static constexpr size_t JDK_MEMBER_BYTES = 96; /* a Method, and its elements in the arrays of members */
/* A SoftReference and a ReflectionData. */
static const JdkAllocation jdk_reflection_data = {.object_bytes = {40, 64}};

bool member_list_add(Universe *universe, MemberList *list, Member *member) {
  return VECTOR_APPEND(&universe->memory, *list, member);
}

void member_list_free(Universe *universe, MemberList *list) { VECTOR_FREE(&universe->memory, *list); }

static void set_reflection_data(Class *klass, ReflectionData *data) {
  klass->attachments.slots[REFLECTION_DATA_ATTACHMENT] = data;
}

static void unlink_data(ReflectionCache *reflection_cache, ReflectionData *data) {
  *(data->older ? &data->older->newer : &reflection_cache->oldest) = data->newer;
  *(data->newer ? &data->newer->older : &reflection_cache->newest) = data->older;
}

static void clear_results(ReflectionCache *reflection_cache, ReflectionData *data) {
  hash_map_free(&data->entries, &reflection_cache->universe->memory);
  for (unsigned i = 0; i < NEGATIVE_ENTRY_COUNT; i++) {
    memory_free(&reflection_cache->universe->memory, data->negative_entries[i]);
    data->negative_entries[i] = nullptr;
  }
  data->resolved_interface_count = 0;
  memset(data->listed, 0, sizeof data->listed);
}

bool cache_clear(ReflectionCache *reflection_cache, ReflectionData *data) {
  bool had_any = data->entries.count;
  for (unsigned kind = 0; kind < MEMBER_KINDS; kind++)
    for (unsigned public_only = 0; public_only < 2; public_only++) {
      had_any |= data->listed[kind][public_only] || data->scanned_counts[kind][public_only];
      data->scanned_counts[kind][public_only] = 0;
      member_list_free(reflection_cache->universe, &data->declared[kind][public_only]);
    }
  clear_results(reflection_cache, data);
  data->jdk_objects = nullptr;
  return had_any;
}

/* Redefinition only appends members, so the hashed cache keeps its lists and extends them. The JDK discards its own. */
static void invalidate_data(ReflectionCache *reflection_cache, ReflectionData *data) {
  if (reflection_cache->universe->options.method_cache == ALBEDO_CACHE_HASHED)
    clear_results(reflection_cache, data);
  else
    cache_clear(reflection_cache, data);
}

static void append_data(ReflectionCache *reflection_cache, ReflectionData *data) {
  data->last_use_time = reflection_cache->clock;
  data->newer = nullptr;
  data->older = reflection_cache->newest;
  *(data->older ? &data->older->newer : &reflection_cache->oldest) = data;
  reflection_cache->newest = data;
}

void cache_touch(ReflectionCache *reflection_cache, ReflectionData *data) {
  unlink_data(reflection_cache, data);
  append_data(reflection_cache, data);
}

/* A cache may be incomplete, so a full heap is no error. */
static void allocate_jdk_objects(ReflectionCache *reflection_cache, ReflectionData *data) {
  Universe *universe = reflection_cache->universe;
  reflection_cache->has_jdk_objects = true;
  Status status = jdk_objects_add_all(universe, &data->jdk_objects, &jdk_reflection_data);
  for (uint32_t i = 0; !status && i < data->klass->members.count; i++)
    status = jdk_objects_add(universe, &data->jdk_objects, JDK_MEMBER_BYTES);
}

void cache_add_jdk_objects(Class *klass, const JdkAllocation *allocation) {
  ReflectionData *data = class_get_reflection_data(klass);
  if (data && data->jdk_objects) (void)jdk_objects_add_all(klass->universe, &data->jdk_objects, allocation);
}

void cache_visit_jdk_objects(ReflectionCache *reflection_cache, Tracer *tracer) {
  if (!reflection_cache->has_jdk_objects) return;
  for (ReflectionData *data = reflection_cache->oldest; data; data = data->newer)
    tracer->visit(tracer, &data->jdk_objects);
}

ReflectionData *cache_open_slow(ReflectionCache *reflection_cache, Class *klass) {
  ReflectionData *data = class_get_reflection_data(klass);
  if (data) {
    unlink_data(reflection_cache, data);
    if (data->generation != klass->generation) invalidate_data(reflection_cache, data);
  } else {
    data = memory_allocate(&reflection_cache->universe->memory, sizeof *data);
    if (!data) return nullptr;
    data->klass = klass;
    data->entries = EMPTY_HASH_MAP;
    set_reflection_data(klass, data);
  }
  data->generation = klass->generation;
  append_data(reflection_cache, data);
  if (reflection_cache->universe->jdk_profile && !data->jdk_objects) allocate_jdk_objects(reflection_cache, data);
  return data;
}

void cache_insert(ReflectionCache *reflection_cache, ReflectionData *data, CacheEntry entry) {
  ASSERT(entry.member && data->generation == data->klass->generation);
  CacheEntry *inserted = hash_map_insert(&LOOKUP_MAP, &data->entries, &reflection_cache->universe->memory, entry.hash);
  if (inserted) inserted->member = entry.member;
}

void cache_drop(ReflectionCache *reflection_cache, Class *klass) {
  ReflectionData *data = class_get_reflection_data(klass);
  if (!data) return;
  cache_clear(reflection_cache, data);
  unlink_data(reflection_cache, data);
  memory_free(&reflection_cache->universe->memory, data);
  set_reflection_data(klass, nullptr);
}
