/* Weak and soft references. One to a class is one to its loader, which lives exactly as long. */
#ifndef ALBEDO_BINDING_API_REFERENCE_H
#define ALBEDO_BINDING_API_REFERENCE_H

#include "binding/support/binding_state.h"
#include "binding/support/metatables.h"

int create_weak_reference(lua_State *L);
int create_soft_reference(lua_State *L);

/* The heap object that an object, an array, a class or a loader stands on; else nullptr. */
Object *to_heap_object(lua_State *L, const BindingState *binding, int index);

extern const MetatableSpec reference_spec;

#endif
