/* The compiler's interface to the binding's runtime. */
#ifndef ALBEDO_COMPILER_LIFECYCLE_H
#define ALBEDO_COMPILER_LIFECYCLE_H

#include "binding/support/binding_state.h"

/* The compiler takes almost no time or memory until a body is hot. It adds its methods to the runtime's. */
void compiler_create(lua_State *L, BindingState *binding);

/* Reads the options from the settings at `index`. */
void compiler_configure(lua_State *L, BindingState *binding, int index);

/* After a redefinition of the class or of a supertype, and after a full collection. Neither runs a script. */
void compiler_invalidate_class(BindingState *binding, Class *klass);
void compiler_sweep(BindingState *binding);

/* Hooks.first_subtype_added. */
void compiler_invalidate_leaf_class(Universe *universe, Class *klass);

#endif
