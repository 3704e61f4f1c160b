/* Proxies, and the bodies of model/generated.h. They are Lua functions, from albedo/generated_bodies.lua, so that they
   yield, compile and inline as a script's own do. */
#ifndef ALBEDO_BINDING_API_GENERATED_BODIES_H
#define ALBEDO_BINDING_API_GENERATED_BODIES_H

#include "binding/support/binding_state.h"

/* The `generate_bodies` hook. */
[[nodiscard]] Status generate_lua_bodies(Universe *universe, Class *klass);

int loader_create_proxy(lua_State *L);

#endif
