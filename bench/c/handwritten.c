/* The baseline, a typical hand-written binding, and the lower bound: empty functions called the same way. */
#include "bodies.h"
#include "serve.h"

#include <lauxlib.h>
#include <string.h>

#define POINT "Point"

static int bind_add(lua_State *L) {
  lua_pushinteger(L, add((int)luaL_checkinteger(L, 1), (int)luaL_checkinteger(L, 2)));
  return 1;
}

static int bind_mixed(lua_State *L) {
  lua_pushnumber(L, mixed((int)luaL_checkinteger(L, 1), luaL_checknumber(L, 2), luaL_checkinteger(L, 3),
                          (float)luaL_checknumber(L, 4), lua_toboolean(L, 5), luaL_checknumber(L, 6)));
  return 1;
}

static int bind_new(lua_State *L) {
  int x = (int)luaL_checkinteger(L, 1), y = (int)luaL_checkinteger(L, 2);
  point_init(lua_newuserdatauv(L, sizeof(Point), 0), x, y);
  luaL_setmetatable(L, POINT);
  return 1;
}

static int bind_step(lua_State *L) {
  lua_pushinteger(L, point_step(luaL_checkudata(L, 1, POINT), (int)luaL_checkinteger(L, 2)));
  return 1;
}

/* The method table is the upvalue. */
static int bind_index(lua_State *L) {
  const Point *self = luaL_checkudata(L, 1, POINT);
  const char *key = luaL_checkstring(L, 2);
  if (strcmp(key, "x") == 0)
    lua_pushinteger(L, self->x);
  else if (strcmp(key, "y") == 0)
    lua_pushinteger(L, self->y);
  else
    lua_rawget(L, lua_upvalueindex(1));
  return 1;
}

static int bind_newindex(lua_State *L) {
  Point *self = luaL_checkudata(L, 1, POINT);
  const char *key = luaL_checkstring(L, 2);
  if (strcmp(key, "x") == 0)
    self->x = (int)luaL_checkinteger(L, 3);
  else if (strcmp(key, "y") == 0)
    self->y = (int)luaL_checkinteger(L, 3);
  else
    return luaL_error(L, "no field %s", key);
  return 0;
}

/* A C callback has no argument for its context. The Lua function is in this state's registry. */
static lua_State *callback_state;
static int callback_reference;

static int bind_entry(int value) {
  lua_State *L = callback_state;
  lua_rawgeti(L, LUA_REGISTRYINDEX, callback_reference);
  lua_pushinteger(L, value);
  lua_call(L, 1, 1);
  value = (int)luaL_checkinteger(L, -1);
  lua_pop(L, 1);
  return value;
}

static int empty_entry(int value) {
  lua_rawgeti(callback_state, LUA_REGISTRYINDEX, callback_reference);
  lua_call(callback_state, 0, 0);
  return value + 1;
}

static int repeat_through(lua_State *L, int (*entry)(int)) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  int times = (int)luaL_checkinteger(L, 2);
  callback_state = L;
  lua_pushvalue(L, 1);
  callback_reference = luaL_ref(L, LUA_REGISTRYINDEX);
  lua_pushinteger(L, repeat_call(entry, times));
  luaL_unref(L, LUA_REGISTRYINDEX, callback_reference);
  return 1;
}

static int bind_repeat(lua_State *L) { return repeat_through(L, bind_entry); }
static int empty_repeat(lua_State *L) { return repeat_through(L, empty_entry); }

/* Returns its last argument. */
static int empty_function(lua_State *L) {
  (void)L;
  return 1;
}

static int empty_index(lua_State *L) {
  lua_pushcfunction(L, empty_function);
  return 1;
}

/* The metatable is the upvalue. */
static int empty_new(lua_State *L) {
  lua_newuserdatauv(L, sizeof(Point), 0);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_setmetatable(L, -2);
  return 1;
}

static int empty_class(lua_State *L) {
  lua_pushcclosure(L, empty_new, 1);
  return 1;
}

static int read_clock(lua_State *L) {
  lua_pushnumber(L, get_seconds());
  return 1;
}

int luaopen_handwritten(lua_State *L) {
  static const luaL_Reg methods[] = {{"step", bind_step}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__index", bind_index}, {"__newindex", bind_newindex}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"add", bind_add},
                                       {"mixed", bind_mixed},
                                       {"Point", bind_new},
                                       {"repeat_call", bind_repeat},
                                       {"empty", empty_function},
                                       {"empty_index", empty_index},
                                       {"empty_class", empty_class},
                                       {"empty_repeat", empty_repeat},
                                       {"clock", read_clock},
                                       {NULL, NULL}};
  luaL_newmetatable(L, POINT);
  luaL_newlib(L, methods);
  luaL_setfuncs(L, metamethods, 1);
  luaL_newlib(L, functions);
  return 1;
}
