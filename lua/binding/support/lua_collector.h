/* Queries of Lua's collector, and sentinels whose finalizers signal the end of a cycle. */
#ifndef ALBEDO_BINDING_SUPPORT_LUA_COLLECTOR_H
#define ALBEDO_BINDING_SUPPORT_LUA_COLLECTOR_H

#include <lua.h>

static inline bool is_in_finalizer(lua_State *L) { return lua_gc(L, LUA_GCISRUNNING) < 0; }

static inline size_t get_lua_heap_bytes(lua_State *L) {
  int kilobytes = lua_gc(L, LUA_GCCOUNT);
  return kilobytes > 0 ? (size_t)kilobytes << 10 : 0;
}

/* Pushes a userdata whose finalizer is `finalizer`. */
static inline void push_sentinel(lua_State *L, lua_CFunction finalizer) {
  lua_newuserdatauv(L, 0, 0);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, finalizer);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
}

#endif
