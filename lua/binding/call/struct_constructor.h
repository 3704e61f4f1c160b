/* `Vec(1, 2)` and `Vec { x = 1 }`, which initialize a struct's fields as a C initializer list does. */
#ifndef ALBEDO_BINDING_CALL_STRUCT_CONSTRUCTOR_H
#define ALBEDO_BINDING_CALL_STRUCT_CONSTRUCTOR_H

#include "binding/support/binding_state.h"

/* Whether `klass` is a struct that declares no constructor. */
bool struct_takes_initializers(const Class *klass);

/* The `__call` of such a class. The class is at index 1, and at least one argument follows. */
int construct_struct(lua_State *L, BindingState *binding, Class *klass);

#endif
