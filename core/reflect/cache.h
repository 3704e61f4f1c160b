/* Each class's cached reflection data. It is held softly: a collection drops what has been idle too long. It names only
   members of the class and its supertypes, so it keeps no loader alive and cannot outlive what it names. */
#ifndef ALBEDO_REFLECT_CACHE_H
#define ALBEDO_REFLECT_CACHE_H

#include "base/hash_multimap.h"
#include "base/vector.h"
#include "model/member.h"

typedef VECTOR(Member *) MemberList;

typedef struct CacheEntry {
  uint64_t hash; /* from query_hash */
  Member *member;
} CacheEntry;

static const HashMapType LOOKUP_MAP = {sizeof(CacheEntry), truncate_hash};

/* A query that found nothing. Its types are compared and never dereferenced. A type that is unloaded
   is in no signature of this class. */
typedef struct NegativeCacheEntry {
  uint64_t hash;
  size_t name_bytes, type_bytes;
  char key[]; /* the name, then the parameter types */
} NegativeCacheEntry;

/* The set of absent names is unbounded, so a class caches only a few. */
constexpr unsigned NEGATIVE_ENTRY_COUNT = 4;
constexpr unsigned MEMBER_KINDS = MEMBER_CONSTRUCTOR + 1;

typedef struct ReflectionData {
  Class *klass;
  struct ReflectionData *older, *newer;
  double last_use_time;
  uint32_t generation; /* `klass->generation` when the data was cached */
  Object *jdk_objects; /* under a profile, the JDK's ReflectionData and its members, or nullptr */
  HashMap entries;     /* of CacheEntry */
  NegativeCacheEntry *negative_entries[NEGATIVE_ENTRY_COUNT];
  MemberList declared[MEMBER_KINDS][2];     /* all, then only the public ones */
  uint32_t scanned_counts[MEMBER_KINDS][2]; /* of the class's members that each list covers */
  uint32_t resolved_interface_count;        /* the leading interfaces whose public methods are all resolved */
  bool listed[MEMBER_KINDS][2];
} ReflectionData;

typedef struct ReflectionCache {
  Universe *universe;
  ReflectionData *oldest, *newest;
  double clock; /* the soft references' clock as of the last collection, in milliseconds, as HotSpot keeps it */
  uint64_t hits, misses;
  bool has_jdk_objects; /* some data has had them */
} ReflectionCache;

constexpr unsigned REFLECTION_DATA_ATTACHMENT = 0;

/* May be nullptr, or of an earlier generation. */
static inline ReflectionData *class_get_reflection_data(const Class *klass) {
  return klass->attachments.slots[REFLECTION_DATA_ATTACHMENT];
}

/* Returns the data of `klass`, created or invalidated if necessary, and marked as used; nullptr if allocation fails. */
ReflectionData *cache_open_slow(ReflectionCache *reflection_cache, Class *klass);
static inline ReflectionData *cache_open(ReflectionCache *reflection_cache, Class *klass) {
  ReflectionData *data = class_get_reflection_data(klass);
  if (LIKELY(data && data->generation == klass->generation && data->last_use_time == reflection_cache->clock))
    return data;
  return cache_open_slow(reflection_cache, klass);
}

/* Marks `data` as used now. */
void cache_touch(ReflectionCache *reflection_cache, ReflectionData *data);

/* Under a profile: allocates objects that last as long as the reflection data of `klass`, if it has any. */
void cache_add_jdk_objects(Class *klass, const JdkAllocation *allocation);

void cache_visit_jdk_objects(ReflectionCache *reflection_cache, Tracer *tracer);

void cache_insert(ReflectionCache *reflection_cache, ReflectionData *data, CacheEntry entry);

/* Returns whether `data` held any result. */
bool cache_clear(ReflectionCache *reflection_cache, ReflectionData *data);
void cache_drop(ReflectionCache *reflection_cache, Class *klass);

bool member_list_add(Universe *universe, MemberList *list, Member *member);
void member_list_free(Universe *universe, MemberList *list);

#endif
