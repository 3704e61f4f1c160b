/* Arrays, buffers and inline arrays. */
#ifndef ALBEDO_BINDING_API_ARRAY_H
#define ALBEDO_BINDING_API_ARRAY_H

#include "binding/support/metatables.h"

int array_new(lua_State *L);
int buffer_new(lua_State *L);

extern const MetatableSpec array_spec, inline_array_spec;

#endif
