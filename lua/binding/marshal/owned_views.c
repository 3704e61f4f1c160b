#include "binding/marshal/owned_views.h"

#include "binding/marshal/native_symbol.h"
#include "binding/marshal/view_table.h"
#include "binding/support/errors.h"

/* The key in Lua's registry of the metatable of closed views, which no function accepts as an argument. */
static const char metatable_key;

static int raise_closed_error(lua_State *L) {
  error_raise(L, ALBEDO_ILLEGAL_STATE, "the owned pointer of this view is closed");
}

static void create_closed_metatable(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__index", raise_closed_error},
                                         {"__newindex", raise_closed_error},
                                         {"__len", raise_closed_error},
                                         {"__pairs", raise_closed_error},
                                         {}};
  lua_newtable(L);
  luaL_setfuncs(L, metamethods, 0);
  lua_pushliteral(L, "closed view");
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "__name");
  lua_setfield(L, -2, "__metatable");
  lua_rawsetp(L, LUA_REGISTRYINDEX, &metatable_key);
}

void owned_views_prepare(lua_State *L, BindingState *binding, int owner_index) {
  int top = lua_gettop(L);
  if (lua_getiuservalue(L, owner_index, OWNED_POINTER_VIEWS) == LUA_TNIL) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_key) == LUA_TNIL) create_closed_metatable(L);
    push_weak_table(L, binding, REGISTRY_WEAK_KEYS, 0, 1);
    bool has_views = lua_getiuservalue(L, owner_index, OWNED_POINTER_VIEWS) != LUA_TNIL; /* from a finalizer */
    lua_pop(L, 1);
    if (!has_views) lua_setiuservalue(L, owner_index, OWNED_POINTER_VIEWS);
  }
  lua_settop(L, top);
}

void owned_views_add(lua_State *L, int owner_index, int view_index) {
  lua_getiuservalue(L, owner_index, OWNED_POINTER_VIEWS);
  ASSERT(lua_istable(L, -1));
  lua_pushvalue(L, view_index);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void owned_views_close(lua_State *L, BindingState *binding, int owner_index) {
  int top = lua_gettop(L);
  if (lua_getiuservalue(L, owner_index, OWNED_POINTER_VIEWS) == LUA_TTABLE) {
    for (lua_pushnil(L); lua_next(L, top + 1); lua_settop(L, top + 2)) {
      lua_getiuservalue(L, top + 2, VIEW_OWNER);
      if (!lua_rawequal(L, -1, owner_index)) continue; /* it has been detached, or its address has been reused */
      view_table_close(binding, lua_touserdata(L, top + 2));
      lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_key);
      lua_setmetatable(L, top + 2);
    }
  }
  lua_settop(L, top);
}
