/* Reads and writes a field. The caller has resolved and prepared the field, and has checked access to it. */
#ifndef ALBEDO_BINDING_MARSHAL_FIELD_ACCESS_H
#define ALBEDO_BINDING_MARSHAL_FIELD_ACCESS_H

#include "binding/support/binding_state.h"
#include "reflect/field.h"

/* Whether reading the prepared field gives a view. */
static inline bool field_is_read_as_view(const Field *field) {
  return field->inline_length || field->member.type.resolved->kind == CLASS_STRUCT;
}

/* `receiver_index` is the index of a checked receiver, and is ignored for a static field. */
void push_field(lua_State *L, BindingState *binding, const Field *field, int receiver_index);
void store_field(lua_State *L, BindingState *binding, const Field *field, int receiver_index, int value_index);

/* The separate steps of the two functions above. `owner_index` is as for push_value. No Lua allocation may come between
   prepare_field_value and store_field_value. */
void push_field_at(lua_State *L, BindingState *binding, const Field *field, FieldLocation location, int owner_index);
Value prepare_field_value(lua_State *L, BindingState *binding, const Field *field, int index);
void store_field_value(lua_State *L, BindingState *binding, const Field *field, FieldLocation location,
                       const Value *value);

/* Like store_field_value, but first detaches the views of the field. The result is as for views_try_detach. */
[[nodiscard]] bool try_store_field_value(lua_State *L, BindingState *binding, const Field *field,
                                         FieldLocation location, const Value *value, int *storage_index);

#endif
