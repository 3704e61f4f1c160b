#include "binding/marshal/array_elements.h"

#include "binding/marshal/convert.h"
#include "binding/marshal/struct_view.h"
#include "binding/marshal/view_location.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "model/instance.h"
#include "model/limits.h"

bool is_byte_type(const Class *type) { return type->scalar == SCALAR_I8 || type->scalar == SCALAR_U8; }

Value prepare_element_value(lua_State *L, BindingState *binding, Class *type, lua_Integer element_number, int index) {
  Value value = to_value(L, binding, index);
  CHECK(binding, array_check_store(type, element_number, &value));
  return type_needs_preparation(type) ? prepare_value(L, binding, index, type) : value;
}

lua_Integer get_list_length(lua_State *L, int index) {
  int is_integer = true;
  lua_Integer length =
      push_option(L, index, "n", LUA_TNUMBER) ? lua_tointegerx(L, -1, &is_integer) : (lua_Integer)lua_rawlen(L, index);
  if (!is_integer)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "the list's length 'n': expected an integer, got %s", lua_tostring(L, -1));
  lua_pop(L, 1);
  return length;
}

StringView push_element_bytes(lua_State *L, BindingState *binding, Class *element, int index) {
  ASSERT(!class_is_reference(element));
  Elements source;
  StringView bytes;
  index = lua_absindex(L, index);
  if (lua_type(L, index) == LUA_TSTRING && is_byte_type(element)) return check_string(L, index);
  if (to_elements(L, binding, index, &source) && source.type == element && to_bytes(L, binding, index, &bytes))
    return bytes;
  lua_Integer length = lua_istable(L, index) ? get_list_length(L, index) : -1;
  if (length < 0 || length > MAX_INLINE_LENGTH)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT,
                "an inline array of %s takes a list or an array of them%s that fits, not this %s", element->name->text,
                is_byte_type(element) ? ", or a string," : "", luaL_typename(L, index));
  if (!length) return string_view_of("");
  char *copy = push_storage(L, binding, (ValueType){element, (uint32_t)length});
  for (lua_Integer i = 0; i < length; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, index, i + 1);
    Value value = prepare_element_value(L, binding, element, i + 1, lua_gettop(L));
    CHECK(binding, value_store(element, (FieldLocation){copy + i * element->bytes, nullptr, nullptr}, &value));
  }
  return (StringView){copy, (size_t)length * element->bytes};
}
