/* Runs Lua code from the binding or from a hook of the core, so that no error unwinds through the core. */
#ifndef ALBEDO_BINDING_SUPPORT_PROTECTED_CALL_H
#define ALBEDO_BINDING_SUPPORT_PROTECTED_CALL_H

#include "binding/support/binding_state.h"

/* Like lua_pcall, but defers vm:close() until it returns, and preserves the caller's albedo.errno(). */
int binding_pcall(lua_State *L, BindingState *binding, int argument_count, int result_count);

/* Runs `function` on `binding->L`, with `data` as a light userdata. On ALBEDO_CALLBACK its error is on the stack. */
[[nodiscard]] Status binding_run_hook(BindingState *binding, lua_CFunction function, void *data);

/* Runs `function`, with `data` as a light userdata, so that no script can run: Lua's collector is stopped, and a
   separate thread without a debug hook is used, since removing and restoring the hook of `L` would reset its
   instruction count. An error is discarded. */
void binding_run_isolated(lua_State *L, BindingState *binding, lua_CFunction function, void *data);

#endif
