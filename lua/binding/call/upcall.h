/* C function pointers to methods. Each pair of a method and a receiver has at most one open Upcall, which counts its
   open userdata. Lua's registry holds its Lua values, so it keeps its runtime alive. For errors, see
   callback_errors.h. */
#ifndef ALBEDO_BINDING_CALL_UPCALL_H
#define ALBEDO_BINDING_CALL_UPCALL_H

#include "binding/call/method_binding.h"
#include "binding/support/binding_state.h"
#include "binding/support/metatables.h"

/* Pushes the receiver that an open callback is bound to, or a light userdata if it has none. */
void push_callback_receiver(lua_State *L, const Upcall *callback);

/* Implements `method:pointer()`, whose arguments are on the stack. `receiver` is the index of the checked receiver, or
   0. */
int push_callback(lua_State *L, BindingState *binding, MethodBinding *method_binding, int receiver);

extern const MetatableSpec callback_spec;

#endif
