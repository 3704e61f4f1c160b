/* The methods and properties of a loader. */
#ifndef ALBEDO_BINDING_API_LOADER_H
#define ALBEDO_BINDING_API_LOADER_H

#include "binding/support/metatables.h"

int loader_new(lua_State *L);

extern const MetatableSpec loader_spec;

#endif
