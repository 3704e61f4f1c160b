/* When a function is compiled, and how the interpreter enters its code. */
#ifndef ALBEDO_COMPILER_ENTRY_H
#define ALBEDO_COMPILER_ENTRY_H

#include "compiler/state.h"

/* BindingState.run_compiled_body. */
int compiler_run_body(lua_State *L, MethodBinding *method_binding, int count);

/* What a stub calls, and the C function of the trampoline that this may return. Both take a function record and a pc.
 */
int poll_loop(lua_State *L);
int enter_loop(lua_State *L);

/* vm:compile_function. */
int compiler_compile_function(lua_State *L);

#endif
