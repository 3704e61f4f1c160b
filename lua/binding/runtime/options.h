/* The options of a runtime. */
#ifndef ALBEDO_BINDING_RUNTIME_OPTIONS_H
#define ALBEDO_BINDING_RUNTIME_OPTIONS_H

#include "binding/support/binding_state.h"

/* Adds the functions that give defaults and limits to the module's table, which is on top. */
void options_open(lua_State *L);

/* Fills in options from the Lua layer's settings at `index`. */
void options_read(lua_State *L, int index, albedo_options *options);

void options_set_security_hook(lua_State *L, BindingState *binding, int index);

int options_configure(lua_State *L);

/* Applies `profile` and the options that only a profile reads, from the settings at `index`. */
void options_set_profile(lua_State *L, BindingState *binding, int index);

#endif
