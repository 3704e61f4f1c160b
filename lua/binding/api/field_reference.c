#include "binding/api/field_reference.h"

#include "binding/api/field_path.h"
#include "binding/api/unsafe_target.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/field_access.h"
#include "binding/support/arguments.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/userdata_type.h"
#include "parser/declaration.h"

void replace_with_field_reference(lua_State *L, BindingState *binding, const Field *field) {
  const Field **reference =
      create_userdata(L, binding, USERDATA_FIELD_REFERENCE, sizeof(Field *), FIELD_REFERENCE_USER_VALUES);
  *reference = field;
  lua_insert(L, -2);
  lua_setiuservalue(L, -2, FIELD_REFERENCE_RECEIVER);
  push_class(L, binding, field->member.owner);
  lua_setiuservalue(L, -2, FIELD_REFERENCE_CLASS);
}

static int call_reference_accessor(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Field **resolved = lua_touserdata(L, lua_upvalueindex(2));
  Field *field = *resolved ? *resolved : (Field *)resolve_unsafe_target(L, binding, lua_upvalueindex(2), MEMBER_FIELD);
  bool is_static = member_is_static(&field->member);
  if (!*resolved || is_static) CHECK(binding, field_prepare(field, false));
  *resolved = field;
  if (lua_gettop(L) > 1)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "wrong number of arguments for the accessor of %s: expected %d, got %d",
                format_member_name(&field->member).text, !is_static, lua_gettop(L));
  if (is_static) lua_settop(L, 0);
  lua_settop(L, 1);
  Value receiver = to_value(L, binding, 1);
  if (!is_static) CHECK(binding, receiver_check(&field->member, &receiver));
  replace_with_field_reference(L, binding, field);
  return 1;
}

bool is_reference_accessor_function(lua_CFunction function) { return function == call_reference_accessor; }

/* If the declaration at `index` has `ref` before its type, replaces it with one that has not, and returns true. */
static bool remove_ref_keyword(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING) return false;
  StringView declaration = check_string(L, index), keyword = declaration_find_ref(declaration);
  if (!keyword.length) return false;
  size_t start = (size_t)(keyword.bytes - declaration.bytes), end = start + keyword.length;
  lua_pushlstring(L, declaration.bytes, start);
  lua_pushlstring(L, declaration.bytes + end, declaration.length - end);
  lua_concat(L, 2);
  lua_replace(L, index);
  return true;
}

int create_field_accessor(lua_State *L) {
  if (!remove_ref_keyword(L, 2)) return create_unsafe_field_accessors(L);
  binding_push_closure(L, push_unsafe_target(L, sizeof(Field *)), call_reference_accessor, 1);
  return 1;
}

/* Checks the reference and the key, and replaces the key with the receiver. */
static const Field *check_value_access(lua_State *L, BindingState *binding) {
  const Field *const *reference = check_userdata(L, binding, 1, USERDATA_FIELD_REFERENCE);
  if (lua_type(L, 2) != LUA_TSTRING || !string_view_equals(check_string(L, 2), string_view_of("value")))
    error_raise(L, ALBEDO_NO_SUCH_FIELD, "a field reference has only the field 'value'");
  lua_getiuservalue(L, 1, FIELD_REFERENCE_RECEIVER);
  lua_replace(L, 2);
  return *reference;
}

static int get_value(lua_State *L) {
  BindingState *binding = binding_enter(L);
  push_field(L, binding, check_value_access(L, binding), 2);
  return 1;
}

static int set_value(lua_State *L) {
  BindingState *binding = binding_enter(L);
  lua_settop(L, 3);
  store_field(L, binding, check_value_access(L, binding), 2, 3);
  return 0;
}

static int format_reference(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  if (push_if_closed(L, binding, USERDATA_FIELD_REFERENCE)) return 1;
  const Field *const *reference = check_userdata(L, binding, 1, USERDATA_FIELD_REFERENCE);
  lua_pushfstring(L, "ref %s", format_member_name(&(*reference)->member).text);
  return 1;
}

static const luaL_Reg metamethods[] = {
    {"__index", get_value}, {"__newindex", set_value}, {"__tostring", format_reference}, {}};

const MetatableSpec field_reference_spec = {.metamethods = metamethods};
