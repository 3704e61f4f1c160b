/* The data of reports and retention paths, as plain Lua values. None of them keeps a loader alive. */
#ifndef ALBEDO_BINDING_INSPECT_H
#define ALBEDO_BINDING_INSPECT_H

#include <lua.h>

/* Adds the functions to the table on top of the stack. */
void inspect_open(lua_State *L);

#endif
