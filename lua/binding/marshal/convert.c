#include "binding/marshal/convert.h"

#include "binding/gc/anchors.h"
#include "binding/gc/bridge.h"
#include "binding/gc/object_proxy.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/native_symbol.h"
#include "binding/marshal/pointer_slots.h"
#include "binding/marshal/result_anchor.h"
#include "binding/marshal/struct_view.h"
#include "binding/marshal/view_location.h"
#include "binding/marshal/view_table.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/userdata_type.h"
#include "model/instance.h"

static Value create_foreign_value(const char *type_name) {
  return (Value){.kind = ALBEDO_FOREIGN, .as.text = type_name};
}

static Value create_pointer_value(void *pointer) {
  return value_from_raw(SCALAR_POINTER, (RawValue){.pointer = pointer});
}

static Value convert_userdata(lua_State *L, const BindingState *binding, int index, const void *metatable,
                              void *memory) {
  if (metatable == binding->metatables[USERDATA_OBJECT] || metatable == binding->metatables[USERDATA_ARRAY])
    return value_from_reference(*((ObjectProxy *)memory)->slot);
  if (metatable == binding->metatables[USERDATA_STRUCT] || metatable == binding->metatables[USERDATA_INLINE_ARRAY]) {
    FieldLocation location = get_view_location(memory);
    return (Value){.kind = ALBEDO_STRUCT,
                   .as.pointer = location.address,
                   .type = ((StructView *)memory)->class_proxy->klass,
                   .owner = location.object};
  }
  if (metatable == binding->metatables[USERDATA_OWNED_POINTER]) {
    void *address = ((OwnedPointer *)memory)->address;
    return address ? create_pointer_value(address) : create_foreign_value("a closed pointer");
  }
  BindingState *owner;
  UserdataType kind = get_userdata_type(L, index, &owner);
  if (owner && owner != binding) return create_foreign_value("a value of another runtime");
  albedo_function function = kind == USERDATA_SYMBOL     ? get_symbol_pointer(L, index)
                             : kind == USERDATA_CALLBACK ? get_callback_address(memory)
                                                         : nullptr;
  if (function) return create_pointer_value((void *)function);
  return create_foreign_value(kind == USERDATA_NONE       ? "userdata"
                              : kind == USERDATA_CALLBACK ? "a closed callback"
                                                          : get_userdata_type_name(kind));
}

Value userdata_slot_to_value(lua_State *L, const BindingState *binding, const StackSlot *slot) {
  return convert_userdata(L, binding, (int)(slot - get_stack_slot(L, 0)), slot_get_metatable(slot),
                          slot_get_any_userdata(slot));
}

Value to_value_slow(lua_State *L, const BindingState *binding, int index) {
  NO_SAFEPOINT_SCOPE();
  Value value = {.kind = ALBEDO_NULL};
  int type = lua_type(L, index);
  switch (type) {
  case LUA_TNONE:
  case LUA_TNIL: return value;
  case LUA_TBOOLEAN: return (Value){.kind = lua_toboolean(L, index) ? ALBEDO_TRUE : ALBEDO_FALSE};
  case LUA_TLIGHTUSERDATA: return create_pointer_value(lua_touserdata(L, index));
  case LUA_TUSERDATA:
    return convert_userdata(L, binding, index, get_metatable_address(L, index), lua_touserdata(L, index));
  case LUA_TNUMBER:
    if (lua_isinteger(L, index)) return (Value){.kind = ALBEDO_INTEGER, .as.integer = lua_tointeger(L, index)};
    return (Value){.kind = ALBEDO_REAL, .as.real = lua_tonumber(L, index)};
  case LUA_TSTRING:
    value.kind = ALBEDO_TEXT;
    value.as.text = lua_tolstring(L, index, &value.length);
    return value;
  default: return create_foreign_value(lua_typename(L, type));
  }
}

void push_plain_value(lua_State *L, const Value *value) {
  ASSERT(value->kind != ALBEDO_OBJECT && value->kind != ALBEDO_STRUCT);
  switch (value->kind) {
  case ALBEDO_FALSE:
  case ALBEDO_TRUE: lua_pushboolean(L, value->kind == ALBEDO_TRUE); break;
  case ALBEDO_INTEGER: lua_pushinteger(L, value->as.integer); break;
  case ALBEDO_REAL: lua_pushnumber(L, value->as.real); break;
  case ALBEDO_POINTER: lua_pushlightuserdata(L, value->as.pointer); break;
  case ALBEDO_TEXT: lua_pushlstring(L, value->as.text, value->length); break;
  default: lua_pushnil(L);
  }
}

void push_unboxed(lua_State *L, BindingState *binding, Object *object) {
  const Universe *universe = &binding->runtime->universe;
  if (object && object_get_shape_index(object) == universe->foreign_shape) {
    push_anchored(L, binding, object);
    return;
  }
  Value value = value_unbox(universe, object);
  if (value.kind == ALBEDO_OBJECT)
    push_object(L, binding, object);
  else
    push_plain_value(L, &value);
}

void push_value(lua_State *L, BindingState *binding, const Value *value, int owner_index) {
  if (value->kind == ALBEDO_OBJECT) {
    push_unboxed(L, binding, value->as.object);
  } else if (value->kind != ALBEDO_STRUCT) {
    push_plain_value(L, value);
  } else {
    FieldLocation location = {value->as.pointer, value->owner, nullptr};
    if (owner_index)
      push_view(L, binding, (ValueType){value->type, 0}, location, owner_index);
    else
      push_overlay(L, binding, (ValueType){value->type, 0}, location, 0);
  }
}

/* A struct that is inside no argument may be data of the method's library, so its view keeps that library loaded. */
void push_native_result(lua_State *L, BindingState *binding, const Method *target, const Value *value) {
  if (value->kind != ALBEDO_STRUCT || value->owner) {
    push_value(L, binding, value, 0);
    return;
  }
  push_result_anchor(L, binding, target);
  push_overlay(L, binding, (ValueType){value->type, 0}, (FieldLocation){value->as.pointer, nullptr, nullptr},
               lua_gettop(L));
  lua_remove(L, -2);
}

void push_instance(lua_State *L, BindingState *binding, Class *klass) {
  if (UNLIKELY(!instance_is_ready(klass))) {
    binding_reserve_metadata(L, binding);
    CHECK(binding, instance_prepare(klass));
  }
  if (UNLIKELY(klass->kind == CLASS_STRUCT)) {
    char *bytes = push_struct(L, binding, klass);
    if (klass->instance_template) memcpy(bytes, klass->instance_template, klass->bytes);
    return;
  }
  constexpr size_t MIN_REPORTED_BYTES = 128; /* Lua counts about as much for the userdata itself */
  if (UNLIKELY(klass->instance_bytes > MIN_REPORTED_BYTES)) add_lua_gc_debt(L, binding, klass->instance_bytes);
  binding_ensure_capacity(L, binding, klass->instance_bytes, 0);
  ObjectProxy *proxy = proxy_reserve(L, binding, USERDATA_OBJECT);
  NO_SAFEPOINT_SCOPE();
  Object *object;
  CHECK(binding, instance_create(klass, &object));
  proxy->class_proxy = klass->embedder_data;
  proxy_attach(L, binding, proxy, USERDATA_OBJECT, object);
}

static void copy_struct(lua_State *L, BindingState *binding, int index) {
  const StructView *view = lua_touserdata(L, index);
  char *copy = push_struct(L, binding, view->class_proxy->klass);
  memcpy(copy, get_view_location(view).address, view->class_proxy->klass->bytes);
  lua_replace(L, index);
}

void normalize_argument(lua_State *L, BindingState *binding, int index, const TypeReference *type_reference) {
  Class *type = type_reference->resolved;
  Value value = to_value(L, binding, index);
  index = lua_absindex(L, index);
  if (value.kind == ALBEDO_NULL) return;
  if (type->kind == CLASS_BOX) type = type->universe->primitives[type->primitive];
  if (type->kind == CLASS_PRIMITIVE) {
    RawValue raw_value = {};
    value_to_raw(type, &value, &raw_value);
    value = value_from_raw(type->scalar, raw_value);
    push_plain_value(L, &value);
  } else if (value.kind == ALBEDO_OBJECT) {
    push_unboxed(L, binding, value.as.object);
  } else {
    if (value.kind == ALBEDO_STRUCT && !value.type->element && !type_reference->by_reference)
      copy_struct(L, binding, index);
    return;
  }
  lua_replace(L, index);
}

void wrap_if_foreign(lua_State *L, BindingState *binding, int index, const Class *type, Value *value) {
  if (type == type->universe->object && value_needs_wrapper(value))
    *value = value_from_reference(anchor_value(L, binding, index));
}

Value prepare_value(lua_State *L, BindingState *binding, int index, Class *type) {
  ASSERT_SAFEPOINT_ALLOWED();
  if (type->scalar == SCALAR_POINTER) register_pointer_target(L, binding, index);
  Value value = to_value(L, binding, index);
  if (!class_is_reference(type) || value.kind == ALBEDO_NULL || value.kind == ALBEDO_OBJECT) return value;
  if (value.kind == ALBEDO_STRUCT) normalize_argument(L, binding, index, &(TypeReference){.resolved = type});
  anchors_ensure_capacity(L, binding, get_boxed_size(&value), 0);
  wrap_if_foreign(L, binding, index, type, &value);
  return value;
}

void replace_with_box(lua_State *L, BindingState *binding, int index, Class *type) {
  if (test_userdata(L, binding, index, USERDATA_STRUCT))
    prepare_value(L, binding, index, type->universe->object); /* a wrapped copy */
  if (lua_type(L, index) != LUA_TNUMBER && !lua_isboolean(L, index)) return;
  binding_ensure_capacity(L, binding, BOX_BYTES, 0);
  Value value = to_value(L, binding, index);
  Object *box;
  CHECK(binding, value_to_object(type, &value, &box));
  push_object(L, binding, box);
  lua_replace(L, index);
}
