#include "binding/support/module_state.h"

static const char module_key;

void push_module_state(lua_State *L) { lua_rawgetp(L, LUA_REGISTRYINDEX, &module_key); }

ModuleState *get_module_state(lua_State *L) {
  push_module_state(L);
  ModuleState *module = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return module;
}

void register_module_state(lua_State *L) { lua_rawsetp(L, LUA_REGISTRYINDEX, &module_key); }

lua_State *get_main_thread(lua_State *L) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State *main_thread = lua_tothread(L, -1);
  lua_pop(L, 1);
  return main_thread;
}
