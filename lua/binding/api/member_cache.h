/* Each class's map from an interned name to a member, for the names that mean the same to every caller, except possibly
   the declaring class. */
#ifndef ALBEDO_BINDING_API_MEMBER_CACHE_H
#define ALBEDO_BINDING_API_MEMBER_CACHE_H

#include "binding/call/overloads.h"
#include "binding/marshal/class_proxy.h"

/* The access kind of a primitive field is its Scalar. No field is void, so an empty entry permits no access. */
enum : uint8_t {
  MEMBER_CACHE_NOTHING = SCALAR_VOID,
  MEMBER_CACHE_OTHER_FIELD = SCALAR_NONE,
  MEMBER_CACHE_STRUCT_FIELD,
  MEMBER_CACHE_METHOD
};

typedef struct MemberCacheEntry {
  const void *name;
  uint8_t read, write;    /* the access kinds for any caller */
  uint8_t owner_access;   /* the access kind for the declaring class: for reads, and for writes unless it is final */
  uintptr_t offset;       /* the offset of an instance field, or the address of a static one */
  void *field_or_closure; /* a Field, or a method's closure */
} MemberCacheEntry;

static inline uint32_t hash_name(uint64_t address) { return (uint32_t)(address >> 4 ^ address >> 9); }

static const HashMapType member_cache_type = {sizeof(MemberCacheEntry), hash_name};

/* The entry for the interned `name`, or else an empty one. */
[[gnu::always_inline]] static inline MemberCacheEntry *probe_member_cache(const HashMap *member_cache,
                                                                          const void *name) {
  return hash_map_probe(&member_cache_type, member_cache, (uintptr_t)name);
}

/* Where a field shares the name of a method, as in a record, the method's entry has this key. Its `offset` is the Field
   if that is the only one and is private, and otherwise 0. */
static inline const void *get_shadowed_method_key(const void *name) { return (const char *)name + 1; }

/* The closure that the interned `name` has been found to mean for a caller that may access no such field, or nullptr.
 */
const void *find_method_closure(const ClassProxy *class_proxy, AccessMode mode, const void *name);

typedef struct Access {
  BindingState *binding;
  ClassProxy *class_proxy;
  AccessMode mode;
  int name_index;
  const MemberSet *member_set;
  uint32_t generation;
} Access;

/* Pushes the MemberSet of the string at `access->name_index`, and completes `access`. */
void push_accessed_members(lua_State *L, Access *access);

/* Caches `entry` for the name, unless the class was redefined since push_accessed_members. */
void cache_member(lua_State *L, const Access *access, MemberCacheEntry entry);

/* Pushes and caches the function that calls the methods of the MemberSet on top, which is that of `access`. */
void push_accessed_method(lua_State *L, const Access *access);

#endif
