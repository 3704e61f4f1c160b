/* `method:get_body()`: a method's current body as a function, which a body that replaces it can call. */
#ifndef ALBEDO_BINDING_API_METHOD_BODY_H
#define ALBEDO_BINDING_API_METHOD_BODY_H

#include <lua.h>

int get_method_body(lua_State *L);

#endif
