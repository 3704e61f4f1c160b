/* Creates a runtime, and connects the layers of the binding to it. */
#ifndef ALBEDO_BINDING_RUNTIME_CREATE_H
#define ALBEDO_BINDING_RUNTIME_CREATE_H

#include <lauxlib.h>

/* `core.new`. Its arguments are the normalized options and the table of the runtime's Lua functions. */
int binding_new(lua_State *L);

#endif
