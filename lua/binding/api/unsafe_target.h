/* The owner and the declaration that an unsafe accessor resolves at its first call. */
#ifndef ALBEDO_BINDING_API_UNSAFE_TARGET_H
#define ALBEDO_BINDING_API_UNSAFE_TARGET_H

#include "binding/support/binding_state.h"

/* The user values of an unsafe accessor, until it is resolved. */
enum { UNSAFE_OWNER = 1, UNSAFE_DECLARATION, UNSAFE_LOADER, UNSAFE_USER_VALUES = UNSAFE_LOADER };

/* Checks the arguments of an albedo.unsafe function, and pushes a zeroed userdata of size `bytes` that holds them. */
BindingState *push_unsafe_target(lua_State *L, size_t bytes);

/* Resolves the target of the accessor userdata at `index`, and loads its owner if that was given by name. */
Member *resolve_unsafe_target(lua_State *L, BindingState *binding, int index, MemberKind kind);

#endif
