/* Closes a runtime. Its memory is freed only when no function of the binding can be active. */
#ifndef ALBEDO_BINDING_API_RUNTIME_CLOSE_H
#define ALBEDO_BINDING_API_RUNTIME_CLOSE_H

#include "binding/support/binding_state.h"

/* `vm:close()`, and the runtime's finalizer. */
int binding_close(lua_State *L);
int binding_finalize(lua_State *L);

/* A BindingState's `try_close`. */
void binding_try_close(lua_State *L, BindingState *binding);

#endif
