/* Converts between Lua values and the core's Values. The core decides whether a Value is assignable to a type. A Value
   that refers to a heap object is valid only until the next safepoint. */
#ifndef ALBEDO_BINDING_MARSHAL_CONVERT_H
#define ALBEDO_BINDING_MARSHAL_CONVERT_H

#include "binding/gc/object_proxy.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/struct_view.h"
#include "binding/support/binding_state.h"

/* These allocate nothing. to_value_slow accepts a null `binding` unless the value is a full userdata. */
Value to_value_slow(lua_State *L, const BindingState *binding, int index);

/* `slot` is a full userdata. */
Value userdata_slot_to_value(lua_State *L, const BindingState *binding, const StackSlot *slot);

static inline Value slot_to_value(lua_State *L, const BindingState *binding, const StackSlot *slot) {
  if (slot_has_tag(slot, TAG_INTEGER))
    return (Value){.kind = ALBEDO_INTEGER, .as.integer = slot_get_value(slot).integer};
  if (slot_has_tag(slot, TAG_FLOAT)) return (Value){.kind = ALBEDO_REAL, .as.real = slot_get_value(slot).f64};
  if (slot_has_tag(slot, TAG_USERDATA) && (slot_get_metatable(slot) == binding->metatables[USERDATA_OBJECT] ||
                                           slot_get_metatable(slot) == binding->metatables[USERDATA_ARRAY]))
    return (Value){.kind = ALBEDO_OBJECT,
                   .as.object = *((ObjectProxy *)slot_get_userdata(slot, PROXY_USER_VALUES))->slot};
  if (slot_has_tag(slot, TAG_USERDATA)) return userdata_slot_to_value(L, binding, slot);
  if (slot_has_tag(slot, TAG_POINTER)) return value_from_raw(SCALAR_POINTER, slot_get_value(slot));
  if (!slot_has_tag(slot, TAG_SHORT_STRING) && !slot_has_tag(slot, TAG_LONG_STRING))
    return to_value_slow(L, binding, (int)(slot - get_stack_slot(L, 0)));
  StringView text = slot_get_string(slot);
  return (Value){.kind = ALBEDO_TEXT, .as.text = text.bytes, .length = text.length};
}

static inline Value to_value(lua_State *L, const BindingState *binding, int index) {
  bool uses_lua_internals = binding->uses_lua_internals && index > 0 && get_stack_slot(L, index) < stack_get_top(L);
  return LIKELY(uses_lua_internals) ? slot_to_value(L, binding, get_stack_slot(L, index))
                                    : to_value_slow(L, binding, index);
}

static inline void to_values(lua_State *L, const BindingState *binding, int first_index, int count, Value *values) {
  NO_SAFEPOINT_SCOPE();
  for (int i = 0; i < count; i++) values[i] = to_value(L, binding, first_index + i);
}

/* Pushes a value that is neither an object nor a struct. */
void push_plain_value(lua_State *L, const Value *value);

/* Pushes `object`, converting a box, a string or a Foreign to its Lua value. */
void push_unboxed(lua_State *L, BindingState *binding, Object *object);

/* For a struct outside any object, `owner_index` is the index of the value that keeps its bytes alive, or 0 for an
   address from C. */
void push_value(lua_State *L, BindingState *binding, const Value *value, int owner_index);

void push_native_result(lua_State *L, BindingState *binding, const Method *target, const Value *value);

/* Pushes a zeroed free-standing struct of the linked class `type`, and returns its bytes. A safepoint. */
static inline char *push_struct(lua_State *L, BindingState *binding, Class *type) {
  return push_storage(L, binding, (ValueType){type, 0});
}

/* Pushes a new object or struct without running a constructor. */
void push_instance(lua_State *L, BindingState *binding, Class *klass);

/* Converts the value at `index`, which is assignable to `type_reference`, to the form that a Lua body receives: a
   number is converted to the type, a box is unboxed, and a by-value struct is copied. */
void normalize_argument(lua_State *L, BindingState *binding, int index, const TypeReference *type_reference);

/* If the core cannot box `*value`, anchors the value at `index` and sets `*value` to its wrapper. The caller has
   ensured heap capacity, and has copied a by-value struct. */
void wrap_if_foreign(lua_State *L, BindingState *binding, int index, const Class *type, Value *value);

/* Prepares the value at `index`, which is assignable to `type`, for value_store. A safepoint; no Lua allocation may
   come between it and the store. */
Value prepare_value(lua_State *L, BindingState *binding, int index, Class *type);

/* If false, prepare_value is equivalent to to_value. */
static inline bool type_needs_preparation(const Class *type) {
  return class_is_reference(type) || type->scalar == SCALAR_POINTER;
}

/* Replaces a number or a boolean at `index`, which is assignable to `type`, with the userdata of a box. */
void replace_with_box(lua_State *L, BindingState *binding, int index, Class *type);

#endif
