/* `albedo.unsafe.field(owner, "ref int counter")`: .NET's unsafe accessor that returns a reference. A reference holds
   its receiver's userdata and no address, so it follows the object when that moves. Its memory is a `const Field *`. */
#ifndef ALBEDO_BINDING_API_FIELD_REFERENCE_H
#define ALBEDO_BINDING_API_FIELD_REFERENCE_H

#include "binding/support/metatables.h"

enum { FIELD_REFERENCE_RECEIVER = 1, FIELD_REFERENCE_CLASS, FIELD_REFERENCE_USER_VALUES = FIELD_REFERENCE_CLASS };

/* `albedo.unsafe.field`. */
int create_field_accessor(lua_State *L);

/* The second upvalue of such a closure holds its `const Field *`, which is null until the first call. */
bool is_reference_accessor_function(lua_CFunction function);

/* The checked receiver is on top, or nil for a static field. `field` is prepared. */
void replace_with_field_reference(lua_State *L, BindingState *binding, const Field *field);

extern const MetatableSpec field_reference_spec;

#endif
