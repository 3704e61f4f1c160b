/* The binding's part of a redefinition: initial values, the views of fields that move, and the profiles of replaced
 * bodies. */
#ifndef ALBEDO_BINDING_API_REDEFINITION_H
#define ALBEDO_BINDING_API_REDEFINITION_H

#include "binding/support/binding_state.h"

/* As runtime_redefine, and raises if it fails. Element i + 1 of the table at `values_index` is the value of spec i. */
void redefine_with_values(lua_State *L, BindingState *binding, Class *klass, MemberSpec *specs, size_t count,
                          int values_index);

#endif
