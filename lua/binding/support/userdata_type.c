#include "binding/support/userdata_type.h"

#include "binding/support/binding_state.h"

/* Their addresses are metatable keys that no script can create. */
static const char kind_key, binding_key;

void mark_metatable(lua_State *L, BindingState *binding, UserdataType kind) {
  lua_pushfstring(L, "albedo.%s", get_userdata_type_name(kind));
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "__name");
  lua_setfield(L, -2, "__metatable");
  lua_pushinteger(L, kind);
  lua_rawsetp(L, -2, &kind_key);
  lua_pushlightuserdata(L, binding);
  lua_rawsetp(L, -2, &binding_key);
}

const char *get_userdata_type_name(UserdataType kind) {
  static const char *const names[] = {"runtime",        "loader",          "class",         "method",  "constructor",
                                      "field",          "object",          "array",         "struct",  "array",
                                      "reference",      "callback",        "owned pointer", "statics", "super",
                                      "method binding", "field reference", "library",       "symbol",  "error"};
  static_assert(sizeof names / sizeof *names == USERDATA_NONE);
  ASSERT(kind < USERDATA_NONE);
  return names[kind];
}

UserdataType get_userdata_type(lua_State *L, int index, BindingState **binding) {
  int type = lua_type(L, index);
  if (binding) *binding = nullptr;
  if ((type != LUA_TUSERDATA && type != LUA_TTABLE) || !lua_getmetatable(L, index)) return USERDATA_NONE;
  UserdataType kind = lua_rawgetp(L, -1, &kind_key) == LUA_TNUMBER ? (UserdataType)lua_tointeger(L, -1) : USERDATA_NONE;
  if ((type == LUA_TTABLE) != (kind == USERDATA_ERROR)) kind = USERDATA_NONE;
  lua_rawgetp(L, -2, &binding_key);
  if (binding && kind != USERDATA_NONE) *binding = lua_touserdata(L, -1);
  lua_pop(L, 3);
  return kind;
}

void *create_userdata(lua_State *L, BindingState *binding, UserdataType kind, size_t bytes, int user_value_count) {
  ASSERT(kind < RUNTIME_TYPE_COUNT);
  void *memory = memset(lua_newuserdatauv(L, bytes, user_value_count), 0, bytes);
  registry_push(L, binding, REGISTRY_METATABLES + (int)kind);
  lua_setmetatable(L, -2);
  return memory;
}

bool push_if_closed(lua_State *L, const BindingState *binding, UserdataType kind) {
  if (binding->close_state == RUNTIME_CLOSED)
    lua_pushfstring(L, "%s of a closed runtime", get_userdata_type_name(kind));
  return binding->close_state == RUNTIME_CLOSED;
}
