/* Shared by the host tests: a Lua state that finds Albedo through LUA_PATH and LUA_CPATH. */
#ifndef ALBEDO_SPEC_HOST_H
#define ALBEDO_SPEC_HOST_H

#include "check.h"

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

/* Prints the error value on top of the stack unless `status` is LUA_OK. */
static inline void host_check_status(lua_State *L, int status) {
  if (status != LUA_OK) fprintf(stderr, "%s\n", luaL_tolstring(L, -1, nullptr));
  CHECK_EQUAL(status, LUA_OK);
}

static inline void host_run(lua_State *L, const char *code) { host_check_status(L, luaL_dostring(L, code)); }

/* The global `workload` is spec/c/host_workload.lua. */
static inline lua_State *host_open(void) {
  lua_State *L = luaL_newstate();
  CHECK(L);
  luaL_openlibs(L);
  host_run(L, "albedo = require 'albedo'; workload = dofile 'spec/c/host_workload.lua'");
  return L;
}

#endif
