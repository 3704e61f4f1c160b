/* `tostring` of an object or a struct: the result of its class's `__tostring` method, or else of its toString. */
#ifndef ALBEDO_BINDING_API_TOSTRING_H
#define ALBEDO_BINDING_API_TOSTRING_H

#include <lauxlib.h>

int object_to_string(lua_State *L);

#endif
