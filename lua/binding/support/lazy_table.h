/* Tables that are created on first use, and stored under a light userdata key. */
#ifndef ALBEDO_BINDING_SUPPORT_LAZY_TABLE_H
#define ALBEDO_BINDING_SUPPORT_LAZY_TABLE_H

#include <lua.h>

/* The stack ends with a parent table, the nil that was read from `parent[key]`, and a new table. Stores the new table
   there, unless a finalizer stored one during its allocation, and replaces the last two values with `parent[key]`. */
static inline void install_lazy_table(lua_State *L, const void *key) {
  if (lua_rawgetp(L, -3, key) == LUA_TNIL) lua_copy(L, -2, -1);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, -5, key);
  lua_replace(L, -3);
  lua_pop(L, 1);
}

#endif
