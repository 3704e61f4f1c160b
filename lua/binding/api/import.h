/* C functions and callbacks without a class. Each is the only method of a class with a loader of its own, so that it is
   unloaded once it is unreachable. */
#ifndef ALBEDO_BINDING_API_IMPORT_H
#define ALBEDO_BINDING_API_IMPORT_H

#include "binding/support/binding_state.h"

/* Implement `vm:import` and `vm:create_callback`. */
int import_function(lua_State *L);
int create_callback(lua_State *L);

/* Pushes a Lua function that calls the symbol or light userdata at `index`. It may push other values below that. */
void push_import(lua_State *L, BindingState *binding, int index, StringView declaration, Loader *parent);

/* Adds the functions that albedo.header needs to the table on top. */
void c_declarations_open(lua_State *L);

#endif
