/* Before 5.4.4, Lua's collector can be re-entered from a finalizer, and lua_gc does not report that one is running. The
   API has no release number, and the headers may be newer than the interpreter, so a temporary state tests that
   behaviour. */
#include "binding/internals/lua_version.h"

#include <lauxlib.h>

static_assert(LUA_VERSION_NUM == 504 && LUA_VERSION_RELEASE_NUM >= 50404, "Albedo needs Lua 5.4.4 or a later 5.4");

static int record_collector_state(lua_State *L) {
  **(int **)lua_touserdata(L, 1) = lua_gc(L, LUA_GCISRUNNING);
  return 0;
}

/* Creates a userdata whose finalizer writes to the address at index 1. */
static int create_probe(lua_State *L) {
  *(int **)lua_newuserdatauv(L, sizeof(int *), 0) = lua_touserdata(L, 1);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, record_collector_state);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  return 0;
}

void check_lua_version(lua_State *L) {
  constexpr int NOT_RECORDED = 2;
  luaL_checkversion(L);
  int collector_state = NOT_RECORDED;
  lua_State *probe_state = luaL_newstate();
  if (probe_state) {
    lua_pushcfunction(probe_state, create_probe);
    lua_pushlightuserdata(probe_state, &collector_state);
    lua_pcall(probe_state, 1, 0, 0);
    lua_close(probe_state);
  }
  if (collector_state == NOT_RECORDED) luaL_error(L, "not enough memory");
  if (collector_state >= 0) luaL_error(L, "Albedo needs Lua 5.4.4 or a later 5.4, and this Lua is 5.4.3 or earlier");
}
