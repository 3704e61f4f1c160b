/* Checks the members of Lua's private structs that only the compiler uses. */
#ifndef ALBEDO_BINDING_INTERNALS_LAYOUT_CHECK_H
#define ALBEDO_BINDING_INTERNALS_LAYOUT_CHECK_H

#include "binding/internals/lua_value.h"

/* Whether layout.h and bytecode.h describe the running Lua. lua_internals_match() must have passed. `L` is a new
   state, whose settings it changes. */
bool internals_check(lua_State *L);

#endif
