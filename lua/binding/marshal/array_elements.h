/* Converts Lua lists, strings and values to the elements of an array. */
#ifndef ALBEDO_BINDING_MARSHAL_ARRAY_ELEMENTS_H
#define ALBEDO_BINDING_MARSHAL_ARRAY_ELEMENTS_H

#include "binding/support/binding_state.h"

bool is_byte_type(const Class *type);

/* Checks the value at `index` against the element `type`, and prepares it as prepare_value does. An error names the
   1-based `element_number`. */
Value prepare_element_value(lua_State *L, BindingState *binding, Class *type, lua_Integer element_number, int index);

/* Returns the field `n` of the list at `index`, as table.pack sets it, or else its raw length. */
lua_Integer get_list_length(lua_State *L, int index);

/* Returns the elements of the string, list or array at `index` in C layout. It may push a value that owns the bytes;
   otherwise they are valid until the next Lua allocation. */
StringView push_element_bytes(lua_State *L, BindingState *binding, Class *element, int index);

#endif
