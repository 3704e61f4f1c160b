/* Libraries and their symbols. They belong to no runtime, and each holds one reference to the loaded library. */
#ifndef ALBEDO_BINDING_API_LIBRARY_H
#define ALBEDO_BINDING_API_LIBRARY_H

#include <lauxlib.h>

/* Adds the functions for libraries to the table on top. */
void libraries_open(lua_State *L);

#endif
