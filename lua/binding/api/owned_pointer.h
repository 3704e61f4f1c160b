/* Pointers with a destructor, which runs once: at `close`, at collection, or when the runtime closes. */
#ifndef ALBEDO_BINDING_API_OWNED_POINTER_H
#define ALBEDO_BINDING_API_OWNED_POINTER_H

#include "binding/support/metatables.h"

/* Implements `vm:create_owned_pointer`. */
int create_owned_pointer(lua_State *L);

/* Closes those that are still owners, newest first, while their destructors can still call the runtime. If one fails,
   the rest still run, the first error is left on the stack, and the result is false. */
bool owned_pointers_close(lua_State *L, BindingState *binding);

extern const MetatableSpec owned_pointer_spec;

#endif
