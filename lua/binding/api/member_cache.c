#include "binding/api/member_cache.h"

#include "binding/internals/lua_internals.h"

const void *find_method_closure(const ClassProxy *class_proxy, AccessMode mode, const void *name) {
  const MemberCacheEntry *entry = probe_member_cache(&class_proxy->member_cache[mode], name);
  if (entry->read != MEMBER_CACHE_METHOD)
    entry = probe_member_cache(&class_proxy->member_cache[mode], get_shadowed_method_key(name));
  return entry->read == MEMBER_CACHE_METHOD ? entry->field_or_closure : nullptr;
}

/* The storage is anchored in CLASS_RESOLVED_MEMBERS, which also keeps the names and the closures alive. */
static void grow_member_cache(lua_State *L, BindingState *binding, ClassProxy *class_proxy, HashMap *member_cache) {
  ASSERT_SAFEPOINT_ALLOWED();
  size_t capacity = hash_map_choose_capacity(member_cache->count + 2), bytes = capacity * sizeof(MemberCacheEntry);
  push_class(L, binding, class_proxy->klass);
  void *storage = memset(lua_newuserdatauv(L, bytes, 0), 0, bytes);
  if (member_cache->count * 2 < capacity && !class_proxy->resolved_members_stale) { /* a finalizer may change either */
    HashMap grown = *member_cache;
    hash_map_move(&member_cache_type, &grown, storage, capacity);
    lua_getiuservalue(L, -2, CLASS_RESOLVED_MEMBERS);
    lua_pushvalue(L, -2);
    lua_rawsetp(L, -2, member_cache);
    lua_pop(L, 1);
    *member_cache = grown;
  }
  lua_pop(L, 2);
}

void push_accessed_members(lua_State *L, Access *access) {
  access->member_set = push_member_set(L, access->binding, access->class_proxy, access->mode, access->name_index);
  access->generation = access->class_proxy->klass->generation;
}

void cache_member(lua_State *L, const Access *access, MemberCacheEntry entry) {
  ClassProxy *class_proxy = access->class_proxy;
  HashMap *member_cache = &class_proxy->member_cache[access->mode];
  ASSERT(lua_type(L, access->name_index) == LUA_TSTRING);
  if (!access->binding->uses_lua_internals || lua_rawlen(L, access->name_index) > SHORT_STRING_BYTES) return;
  if (!hash_map_can_hold(member_cache, member_cache->count + 1))
    grow_member_cache(L, access->binding, class_proxy, member_cache);
  entry.name = lua_topointer(L, access->name_index);
  if (entry.read == MEMBER_CACHE_METHOD && access->member_set->field_count)
    entry.name = get_shadowed_method_key(entry.name);
  if (hash_map_can_hold(member_cache, member_cache->count + 1) &&
      class_proxy->klass->generation == access->generation && !probe_member_cache(member_cache, entry.name)->name)
    *(MemberCacheEntry *)hash_map_add(&member_cache_type, member_cache, (uintptr_t)entry.name) = entry;
}

void push_accessed_method(lua_State *L, const Access *access) {
  push_member_function(L, access->binding, -1);
  const Member *field = access->member_set->field_count == 1 ? access->member_set->members[0] : nullptr;
  cache_member(L, access,
               (MemberCacheEntry){.read = MEMBER_CACHE_METHOD,
                                  .write = MEMBER_CACHE_NOTHING,
                                  .owner_access = MEMBER_CACHE_NOTHING,
                                  .offset = field && (field->modifiers & MOD_PRIVATE) ? (uintptr_t)field : 0,
                                  .field_or_closure = (void *)lua_topointer(L, -1)});
}
