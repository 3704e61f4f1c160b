/* Raw memory access. A light userdata is trusted; an access to a buffer or a struct is bounds-checked. */
#ifndef ALBEDO_BINDING_API_RAW_MEMORY_H
#define ALBEDO_BINDING_API_RAW_MEMORY_H

#include <lauxlib.h>

int create_struct_overlay(lua_State *L);

/* Adds the functions for raw memory to the table on top. */
void raw_memory_open(lua_State *L);

/* Implements `vm:view_array`. */
int create_array_overlay(lua_State *L);

#endif
