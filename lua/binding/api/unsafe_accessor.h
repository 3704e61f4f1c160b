/* `albedo.unsafe`: .NET's UnsafeAccessor. An accessor resolves at its first call, and skips only the access checks. */
#ifndef ALBEDO_BINDING_API_UNSAFE_ACCESSOR_H
#define ALBEDO_BINDING_API_UNSAFE_ACCESSOR_H

#include <lauxlib.h>

/* The second upvalue of such a closure holds its `MethodBinding *`, which is null until the first call. */
bool is_unsafe_call_function(lua_CFunction function);

/* Adds `unsafe` to the table on top. */
void unsafe_open(lua_State *L);

#endif
