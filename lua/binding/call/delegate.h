/* Delegates: Lua functions that each call one method, with no lookup or access check. */
#ifndef ALBEDO_BINDING_CALL_DELEGATE_H
#define ALBEDO_BINDING_CALL_DELEGATE_H

#include "binding/support/binding_state.h"

/* Pushes a delegate of `method`. It is bound to the value at stack index `receiver`, unless that is 0. */
void push_delegate(lua_State *L, BindingState *binding, Method *method, int receiver);

bool is_delegate_function(lua_CFunction function);

#endif
