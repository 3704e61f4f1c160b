/* Lua's API, with ASSERT_SAFEPOINT_ALLOWED in each function that may run Lua's collector or a script. Either may run a
   collection of Albedo's, so these are safepoints. Growing a table or the stack runs no finalizer, and is not one. */
#ifndef ALBEDO_BINDING_SUPPORT_CHECKED_LUA_API_H
#define ALBEDO_BINDING_SUPPORT_CHECKED_LUA_API_H

#include "base/no_safepoint.h"

#include <lauxlib.h>

#if ALBEDO_ASSERTIONS
#define AS_SAFEPOINT(call) (ASSERT_SAFEPOINT_ALLOWED(), call)
#define lua_callk(...) AS_SAFEPOINT(lua_callk(__VA_ARGS__))
#define lua_concat(...) AS_SAFEPOINT(lua_concat(__VA_ARGS__))
#define lua_createtable(...) AS_SAFEPOINT(lua_createtable(__VA_ARGS__))
#define lua_newthread(...) AS_SAFEPOINT(lua_newthread(__VA_ARGS__))
#define lua_newuserdatauv(...) AS_SAFEPOINT(lua_newuserdatauv(__VA_ARGS__))
#define lua_pcallk(...) AS_SAFEPOINT(lua_pcallk(__VA_ARGS__))
#define lua_pushcclosure(...) AS_SAFEPOINT(lua_pushcclosure(__VA_ARGS__))
#define lua_pushfstring(...) AS_SAFEPOINT(lua_pushfstring(__VA_ARGS__))
#define lua_pushlstring(...) AS_SAFEPOINT(lua_pushlstring(__VA_ARGS__))
#define lua_pushstring(...) AS_SAFEPOINT(lua_pushstring(__VA_ARGS__))
#define luaL_tolstring(...) AS_SAFEPOINT(luaL_tolstring(__VA_ARGS__))
#endif

#endif
