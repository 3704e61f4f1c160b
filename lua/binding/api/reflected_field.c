/* Reflected fields: get, set and get_boxed. */
#include "binding/api/reflected_field.h"

#include "binding/api/annotations.h"
#include "binding/api/reflected_member.h"
#include "binding/gc/object_proxy.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/boxes.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/field_access.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/functions.h"
#include "binding/support/metatables.h"

/* Checks a call of `get`, or of `set` if `is_write`. */
static Field *check_field_use(lua_State *L, BindingState *binding, bool is_write) {
  const ReflectedMember *reflected = check_userdata(L, binding, 1, USERDATA_FIELD);
  int argument_count = is_write ? 3 : 2;
  if (is_write && lua_gettop(L) < argument_count)
    raise_argument_error(L, binding, lua_gettop(L) + 1, "a receiver or nil, then a value");
  check_argument_count(L, is_write ? "set" : "get", argument_count);
  lua_settop(L, argument_count);
  check_reflected_access(L, binding, reflected, 2); /* it finds the caller only if access depends on that */
  Field *field = (Field *)reflected->member;
  FieldUse write_use = reflected->accessible ? FIELD_WRITE_ACCESSIBLE : FIELD_WRITE;
  Value receiver = to_value(L, binding, 2);
  CHECK(binding, field_check_use(field, nullptr, &receiver, is_write ? write_use : FIELD_READ));
  return field;
}

static int get_field(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const Field *field = check_field_use(L, binding, false);
  push_field(L, binding, field, 2);
  if (binding->reflection.boxes_values && !field->inline_length)
    pass_through_box(L, binding, 3, field->member.type.resolved);
  return 1;
}

static int get_field_boxed(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const Field *field = check_field_use(L, binding, false);
  Value receiver = to_value(L, binding, 2);
  Object *referent = field->holds_reference ? *(Object **)get_field_location(field, &receiver).address : nullptr;
  if (referent && class_of(&binding->runtime->universe, referent)->kind == CLASS_BOX) {
    push_object(L, binding, referent);
    return 1;
  }
  push_field(L, binding, field, 2);
  replace_with_box(L, binding, 3, field->member.type.resolved);
  return 1;
}

static int set_field(lua_State *L) {
  BindingState *binding = binding_enter(L);
  store_field(L, binding, check_field_use(L, binding, true), 2, 3);
  return 0;
}

/* The field's address, or nullptr unless the call has `argument_count` arguments and needs no further check. */
static inline char *get_fast_address(lua_State *L, int argument_count, const Field **field) {
  const StackSlot *function = get_stack_slot(L, 0);
  const BindingState *binding = get_upvalue_memory(function, 1, BINDING_USER_VALUES);
  if (stack_get_top(L) != function + 1 + argument_count ||
      !slot_has_metatable(function + 1, binding->fast_metatables[USERDATA_FIELD]) ||
      !slot_has_metatable(function + 2, binding->fast_metatables[USERDATA_OBJECT]))
    return nullptr;
  const ReflectedMember *reflected = slot_get_userdata(function + 1, REFLECTED_MEMBER_USER_VALUES);
  const ObjectProxy *proxy = slot_get_userdata(function + 2, PROXY_USER_VALUES);
  *field = (Field *)reflected->member;
  bool is_plain = reflected->skips_access_check && field_is_plain_in(*field, proxy->class_proxy->klass);
  return is_plain ? object_get_fields(*proxy->slot) + (*field)->offset : nullptr;
}

static int get_field_fast(lua_State *L) {
  const Field *field;
  const char *address = get_fast_address(L, 2, &field);
  if (UNLIKELY(!address)) return get_field(L);
  if (field->holds_reference)
    push_unboxed(L, get_upvalue_memory(get_stack_slot(L, 0), 1, BINDING_USER_VALUES), *(Object *const *)address);
  else
    slot_load(get_stack_slot(L, 2), field->member.type.resolved->scalar, address);
  return 1;
}

static int set_field_fast(lua_State *L) {
  const Field *field;
  char *address = get_fast_address(L, 3, &field);
  bool is_stored = address && !field->holds_reference && !(field->member.modifiers & MOD_FINAL) &&
                   slot_store(get_stack_slot(L, 3), field->member.type.resolved->scalar, address);
  return LIKELY(is_stored) ? 0 : set_field(L);
}

static int get_type(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const Field *field = (Field *)((ReflectedMember *)check_userdata(L, binding, 1, USERDATA_FIELD))->member;
  Class *type;
  CHECK(binding, class_array_of(field->member.type.resolved, field->inline_length != 0, &type));
  push_class(L, binding, type);
  return 1;
}

static int is_enum_constant(lua_State *L) { return test_member_flag(L, MOD_ENUM); }

static const FunctionSpec methods[] = {{"get", get_field, UNLIMITED_ARGUMENTS},
                                       {"get_boxed", get_field_boxed, 2},
                                       ANNOTATION_METHODS,
                                       {"set", set_field, UNLIMITED_ARGUMENTS},
                                       {}};
static const FunctionSpec fast_methods[] = {
    {"get", get_field_fast, UNLIMITED_ARGUMENTS}, {"set", set_field_fast, UNLIMITED_ARGUMENTS}, {}};
static const luaL_Reg properties[] = {{"type", get_type}, {"is_enum_constant", is_enum_constant}, {}};

const MetatableSpec field_spec = {
    member_metamethods, nullptr, {member_methods, methods}, fast_methods, {member_properties, properties}, nullptr};
