/* Stands in for lua5.4 in sanitizer builds, whose runtime must be in the program itself.
 * Usage: lua5.4 [-e code]... [script [argument]...] */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <string.h>

/* As the stock interpreter's message handler. */
static int add_traceback(lua_State *L) {
  if (luaL_callmeta(L, 1, "__tostring")) return 1;
  luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
  return 1;
}

static int run_script(lua_State *L) {
  int count = (int)lua_tointeger(L, 1), script = 1;
  char **arguments = lua_touserdata(L, 2);
  luaL_openlibs(L);
  lua_gc(L, LUA_GCGEN, 0, 0); /* as the stock interpreter does */

  while (script + 1 < count && strcmp(arguments[script], "-e") == 0) script += 2;
  lua_newtable(L);
  for (int i = 0; i < count; i++) {
    lua_pushstring(L, arguments[i]);
    lua_rawseti(L, -2, i - (script < count ? script : 0));
  }
  lua_setglobal(L, "arg");

  for (int i = 2; i < script; i += 2) {
    if (luaL_loadbuffer(L, arguments[i], strlen(arguments[i]), "=(command line)") != LUA_OK) return lua_error(L);
    lua_call(L, 0, 0);
  }
  if (script == count) return 0;
  if (luaL_loadfile(L, arguments[script]) != LUA_OK) return lua_error(L);
  luaL_checkstack(L, count, "too many arguments");
  for (int i = script + 1; i < count; i++) lua_pushstring(L, arguments[i]);
  lua_call(L, count - script - 1, 0);
  return 0;
}

int main(int count, char **arguments) {
  lua_State *L = luaL_newstate();
  if (!L) return 1;
  lua_pushcfunction(L, add_traceback);
  lua_pushcfunction(L, run_script);
  lua_pushinteger(L, count);
  lua_pushlightuserdata(L, arguments);
  int status = lua_pcall(L, 2, 0, 1);
  if (status != LUA_OK) fprintf(stderr, "lua5.4: %s\n", lua_tostring(L, -1));
  lua_close(L);
  return status != LUA_OK;
}
