/* `vm:create_weak_map()`: a Lua table with weak keys, each of whose userdata lives as long as its object does. Lua's
   collector then treats an entry as an ephemeron, and the bridge extends that across both heaps. */
#ifndef ALBEDO_BINDING_API_WEAK_MAP_H
#define ALBEDO_BINDING_API_WEAK_MAP_H

#include <lua.h>

int create_weak_map(lua_State *L);

#endif
