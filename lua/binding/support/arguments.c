#include "binding/support/arguments.h"

#include "binding/support/binding_state.h"
#include "binding/support/errors.h"
#include "binding/support/userdata_type.h"

StringView check_string(lua_State *L, int index) {
  StringView text;
  if (lua_type(L, index) != LUA_TSTRING) raise_argument_error(L, nullptr, index, "string");
  text.bytes = lua_tolstring(L, index, &text.length);
  return text;
}

const char *check_c_string(lua_State *L, int index) {
  StringView text = check_string(L, index);
  if (strlen(text.bytes) != text.length) raise_argument_error(L, nullptr, index, "a string with no NUL inside");
  return text.bytes;
}

lua_Integer check_integer(lua_State *L, int index) {
  int is_integer = 0;
  lua_Integer integer = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &is_integer) : 0;
  if (!is_integer) raise_argument_error(L, nullptr, index, "an integer");
  return integer;
}

bool check_options(lua_State *L, int index, const char *const *names) {
  ASSERT(index > 0);
  if (lua_isnoneornil(L, index)) return false;
  if (!lua_istable(L, index)) raise_argument_error(L, nullptr, index, "a table of options");
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    const char *const *name = names;
    while (*name && (lua_type(L, -2) != LUA_TSTRING || !string_view_equals(string_view_of(*name), check_string(L, -2))))
      name++;
    if (*name) continue;
    const char *key = luaL_tolstring(L, -2, nullptr);
    luaL_Buffer name_list;
    luaL_buffinit(L, &name_list);
    for (name = names; *name; name++) {
      luaL_addstring(&name_list, name == names ? "" : ", ");
      luaL_addstring(&name_list, *name);
    }
    luaL_pushresult(&name_list);
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "unknown option '%s'; the options are: %s", key, lua_tostring(L, -1));
  }
  return true;
}

bool push_option(lua_State *L, int table_index, const char *name, int type) {
  ASSERT(table_index > 0 && lua_istable(L, table_index));
  lua_pushstring(L, name);
  int actual_type = lua_rawget(L, table_index);
  if (actual_type != LUA_TNIL && actual_type != type)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "option '%s': expected %s, got %s", name, lua_typename(L, type),
                lua_typename(L, actual_type));
  return actual_type != LUA_TNIL;
}

bool get_boolean_option(lua_State *L, int table_index, const char *name) {
  bool is_set = push_option(L, table_index, name, LUA_TBOOLEAN) && lua_toboolean(L, -1);
  lua_pop(L, 1);
  return is_set;
}

void raise_argument_error(lua_State *L, const BindingState *binding, int index, const char *expected) {
  abandon_no_safepoint_scopes();
  BindingState *owner;
  UserdataType kind = get_userdata_type(L, index, &owner);
  const char *actual = kind == USERDATA_NONE ? luaL_typename(L, index) : get_userdata_type_name(kind);
  const char *runtime_note = owner && binding && owner != binding ? " of another runtime" : "";
  lua_Debug call;
  if (index < 0)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "expected %s, got %s%s", expected, actual,
                runtime_note); /* not an argument */
  if (!lua_getstack(L, 0, &call) || !lua_getinfo(L, "n", &call) || !call.name)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "argument %d: expected %s, got %s%s", index, expected, actual,
                runtime_note);
  int argument_number = index - (strcmp(call.namewhat, "method") == 0);
  if (argument_number == 0)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "the receiver of %s: expected %s, got %s%s", call.name, expected, actual,
                runtime_note);
  error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "argument %d of %s: expected %s, got %s%s%s", argument_number, call.name,
              expected, actual, runtime_note,
              binding && index == 1 && strcmp(call.namewhat, "field") == 0 ? "; a method is called with ':'" : "");
}

BindingState *check_runtime(lua_State *L, int index) {
  BindingState *binding;
  if (get_userdata_type(L, index, &binding) != USERDATA_RUNTIME) raise_argument_error(L, nullptr, index, "runtime");
  return binding;
}
