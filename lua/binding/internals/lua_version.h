/* Checks the release of the running Lua interpreter. */
#ifndef ALBEDO_BINDING_INTERNALS_LUA_VERSION_H
#define ALBEDO_BINDING_INTERNALS_LUA_VERSION_H

#include <lua.h>

/* Raises an error unless the running Lua is 5.4.4 or a later 5.4. */
void check_lua_version(lua_State *L);

#endif
