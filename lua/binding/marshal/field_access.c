#include "binding/marshal/field_access.h"

#include "binding/marshal/array_elements.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/pointer_slots.h"
#include "binding/marshal/struct_view.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "model/c_members.h"

void push_field_at(lua_State *L, BindingState *binding, const Field *field, FieldLocation location, int owner_index) {
  ASSERT(field->member.type.resolved && location.address);
  Class *type = field->member.type.resolved;
  if (field_is_read_as_view(field)) {
    push_view(L, binding, (ValueType){type, field->inline_length}, location, owner_index);
  } else {
    Value value = field_load(field, location);
    if (UNLIKELY(field_is_c_string(field)) && value.kind == ALBEDO_POINTER)
      lua_pushstring(L, value.as.pointer);
    else
      push_value(L, binding, &value, 0);
  }
}

static FieldLocation locate_field(lua_State *L, BindingState *binding, const Field *field, int receiver_index) {
  Value value = member_is_static(&field->member) ? value_from_reference(nullptr) : to_value(L, binding, receiver_index);
  return get_field_location(field, &value);
}

void push_field(lua_State *L, BindingState *binding, const Field *field, int receiver_index) {
  push_field_at(L, binding, field, locate_field(L, binding, field, receiver_index), receiver_index);
}

/* An inline array accepts a string, a list or an array of at most its length. The remaining elements are zeroed. */
Value prepare_field_value(lua_State *L, BindingState *binding, const Field *field, int index) {
  Class *type = field->member.type.resolved;
  if (field->inline_length) {
    StringView bytes = push_element_bytes(L, binding, type, index);
    CHECK(binding, field_check_inline_bytes(field, bytes.length));
    return (Value){.kind = ALBEDO_TEXT, .as.text = bytes.bytes, .length = bytes.length};
  }
  Value value = to_value(L, binding, index);
  if (value.kind == ALBEDO_TEXT && field->member.type.pointer_kind) {
    if (field_is_c_string(field) && strlen(value.as.text) != value.length)
      error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "the value of %s: a C string cannot have a NUL inside",
                  format_member_name(&field->member).text);
    register_pointer_target(L, binding, index);
    return (Value){.kind = ALBEDO_POINTER, .as = value.as};
  }
  CHECK(binding, field_check_value(field, &value));
  return type_needs_preparation(type) ? prepare_value(L, binding, index, type) : value;
}

void store_field_value(lua_State *L, BindingState *binding, const Field *field, FieldLocation location,
                       const Value *value) {
  NO_SAFEPOINT_SCOPE();
  CHECK(binding, field_store(field, location, value));
}

bool try_store_field_value(lua_State *L, BindingState *binding, const Field *field, FieldLocation location,
                           const Value *value, int *storage_index) {
  if (field_is_read_as_view(field)) {
    ValueType type = {field->member.type.resolved, field->inline_length};
    bool is_whole = !type.length || value->length == get_value_type_size(type);
    if (!views_try_detach(L, binding, type, location, is_whole ? value->as.pointer : nullptr, storage_index))
      return false;
  }
  store_field_value(L, binding, field, location, value);
  return true;
}

void store_field(lua_State *L, BindingState *binding, const Field *field, int receiver_index, int value_index) {
  int storage_index = 0;
  Value prepared;
  do prepared = prepare_field_value(L, binding, field, value_index);
  while (!try_store_field_value(L, binding, field, locate_field(L, binding, field, receiver_index), &prepared,
                                &storage_index));
}
