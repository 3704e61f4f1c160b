/* Keeps a library loaded while a view of a `ref` result may point into it. */
#ifndef ALBEDO_BINDING_MARSHAL_RESULT_ANCHOR_H
#define ALBEDO_BINDING_MARSHAL_RESULT_ANCHOR_H

#include "binding/support/binding_state.h"

/* Creates the module's registry tables. Idempotent. */
void result_anchors_open(lua_State *L);

/* Pushes a value that keeps the class of `method` alive, and the library that its `ref` result may point into loaded.
   No Lua allocation may come between the return of the call and this. */
void push_result_anchor(lua_State *L, BindingState *binding, const Method *method);

#endif
