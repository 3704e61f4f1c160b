#include "binding/support/errors.h"

#include "binding/support/binding_state.h"
#include "binding/support/error_handler.h"
#include "binding/support/module_state.h"
#include "binding/support/userdata_type.h"

#include <stdarg.h>
#include <stdio.h>

/* Registry keys. The second metatable's `__tostring` appends the traceback. */
static const char metatable_key, traceback_metatable_key;

static constexpr int MAX_POSITION_LEVELS = 32;
static constexpr int MAX_CAUSES_SHOWN = 8;

/* Pushes "file:line" of the innermost Lua frame outside Albedo's own files, or nil. */
static void push_position(lua_State *L) {
  const char *source_prefix = get_module_state(L)->source_prefix;
  lua_Debug frame;
  for (int level = 0; level < MAX_POSITION_LEVELS && lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    if (frame.currentline <= 0 || (*source_prefix && strncmp(frame.source, source_prefix, strlen(source_prefix)) == 0))
      continue;
    lua_pushfstring(L, "%s:%d", frame.short_src, frame.currentline);
    return;
  }
  lua_pushnil(L);
}

/* Replaces the message on top with an error that has no metatable yet. */
static void create_error_table(lua_State *L, const char *kind) {
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  lua_createtable(L, 0, 4);
  lua_insert(L, -2);
  lua_setfield(L, -2, "message");
  lua_pushstring(L, kind);
  lua_setfield(L, -2, "kind");
  push_position(L);
  lua_setfield(L, -2, "where");
}

/* Sets the traceback and the metatable of the error on top. It reuses the traceback of the error at `cause_index`,
   unless that is 0, so a chain of causes builds only one. A traceback is slow to build, so an error that `pcall` will
   catch has none. */
static void finish_error(lua_State *L, int cause_index) {
  ErrorHandler handler = find_error_handler(L);
  if (handler != HANDLER_PCALL) {
    if (!cause_index || lua_getfield(L, cause_index, "traceback") != LUA_TSTRING) {
      lua_pop(L, cause_index != 0);
      luaL_traceback(L, L, nullptr, 0);
    }
    lua_setfield(L, -2, "traceback");
  }
  lua_rawgetp(L, LUA_REGISTRYINDEX, handler == HANDLER_TRACEBACK ? &traceback_metatable_key : &metatable_key);
  lua_setmetatable(L, -2);
}

void create_error(lua_State *L, const char *kind) {
  create_error_table(L, kind);
  finish_error(L, 0);
}

void error_raise(lua_State *L, Status status, const char *format, ...) {
  ASSERT(status != ALBEDO_OK);
  abandon_no_safepoint_scopes();
  char message[ERROR_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  luaL_checkstack(L, 1, nullptr);
  lua_pushstring(L, message);
  create_error(L, get_status_name(status));
  lua_error(L);
  unreachable();
}

static const char *get_string_field(lua_State *L, int error_index, const char *name) {
  const char *text = lua_getfield(L, error_index, name) == LUA_TSTRING ? lua_tostring(L, -1) : nullptr;
  lua_pop(L, 1);
  return text;
}

const char *get_error_kind(lua_State *L, int index) {
  return get_userdata_type(L, index, nullptr) == USERDATA_ERROR ? get_string_field(L, index, "kind") : nullptr;
}

void error_wrap(lua_State *L, Status status, const char *thrower_name) {
  luaL_checkstack(L, 4, nullptr);
  const char *kind = get_error_kind(L, -1);
  if (lua_type(L, -1) == LUA_TSTRING)
    lua_pushfstring(L, "%s threw: %s", thrower_name, lua_tostring(L, -1));
  else
    lua_pushfstring(L, "%s threw %s%s", thrower_name, kind ? "" : "a ", kind ? kind : luaL_typename(L, -1));
  create_error_table(L, get_status_name(status));
  finish_error(L, kind ? lua_absindex(L, -2) : 0);
  lua_insert(L, -2);
  lua_setfield(L, -2, "cause");
}

static void push_summary(lua_State *L, int error_index, const char *prefix) {
  const char *position = get_string_field(L, error_index, "where"), *kind = get_string_field(L, error_index, "kind");
  const char *message = get_string_field(L, error_index, "message");
  char heading[sizeof(DisplayName)]; /* copied before any allocation, since a finalizer could change the fields */
  snprintf(heading, sizeof heading, "%s%s%s%s", prefix, position ? position : "", position ? ": " : "",
           kind ? kind : "error");
  lua_getfield(L, error_index, "message");
  lua_pushfstring(L, "%s: %s", heading, message ? message : "");
  lua_remove(L, -2);
}

/* `__tostring`. Of a long chain, it shows the first MAX_CAUSES_SHOWN causes and the last. */
static int format_error(lua_State *L) {
  constexpr int MAX_CHAIN_LENGTH = 1 << 20;
  if (get_userdata_type(L, 1, nullptr) != USERDATA_ERROR)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "argument 1: expected error, got %s", luaL_typename(L, 1));
  lua_settop(L, 1);
  push_summary(L, 1, "");
  int cause_count = 0;
  for (; lua_getfield(L, 1, "cause") != LUA_TNIL && get_userdata_type(L, 3, nullptr) == USERDATA_ERROR &&
         cause_count < MAX_CHAIN_LENGTH;
       cause_count++) {
    lua_replace(L, 1);
    if (cause_count >= MAX_CAUSES_SHOWN) continue;
    push_summary(L, 1, "\ncaused by: ");
    lua_concat(L, 2);
  }
  if (cause_count > MAX_CAUSES_SHOWN) push_summary(L, 1, "\nroot cause: ");
  if (get_userdata_type(L, 3, nullptr) != USERDATA_ERROR &&
      luaL_getmetafield(L, 3, "__tostring") != LUA_TNIL) { /* a script's error object */
    lua_pushvalue(L, 3);
    bool is_formatted = lua_pcall(L, 1, 1, 0) == LUA_OK && lua_type(L, -1) == LUA_TSTRING;
    lua_pushfstring(L, "\ncaused by: %s", is_formatted ? lua_tostring(L, -1) : luaL_typename(L, 3));
    lua_replace(L, -2);
  }
  lua_remove(L, 3);
  lua_concat(L, lua_gettop(L) - 1);
  return 1;
}

static int format_with_traceback(lua_State *L) {
  lua_settop(L, 1);
  lua_pushcfunction(L, format_error);
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  lua_pushliteral(L, "\n");
  if (lua_getfield(L, 1, "traceback") == LUA_TSTRING)
    lua_concat(L, 3);
  else
    lua_settop(L, 2);
  return 1;
}

static int concatenate_error(lua_State *L) {
  lua_settop(L, 2);
  luaL_tolstring(L, 1, nullptr);
  luaL_tolstring(L, 2, nullptr);
  lua_concat(L, 2);
  return 1;
}

/* Calls upvalue 1, a function of the string library, with the text of the error in place of the error. */
static int call_string_method(lua_State *L) {
  luaL_checkany(L, 1);
  luaL_tolstring(L, 1, nullptr);
  lua_replace(L, 1);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

/* Pushes the `__index` of errors. It is a table, so that reading an absent field of an error calls nothing. */
static void push_string_methods(lua_State *L) {
  lua_newtable(L);
  int methods_index = lua_gettop(L);
  lua_pushliteral(L, "");
  if (luaL_getmetafield(L, -1, "__index") == LUA_TTABLE)
    for (lua_pushnil(L); lua_next(L, -2); lua_rawset(L, methods_index)) {
      lua_pushcclosure(L, call_string_method, 1);
      lua_pushvalue(L, -2);
      lua_insert(L, -2);
    }
  lua_settop(L, methods_index);
}

/* The string methods are on top. */
static void register_metatable(lua_State *L, const void *key, lua_CFunction format) {
  const luaL_Reg metamethods[] = {{"__tostring", format}, {"__concat", concatenate_error}, {nullptr, nullptr}};
  luaL_newlibtable(L, metamethods);
  luaL_setfuncs(L, metamethods, 0);
  lua_pushvalue(L, -2);
  lua_setfield(L, -2, "__index");
  mark_metatable(L, nullptr, USERDATA_ERROR);
  lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

void errors_open(lua_State *L) {
  error_handler_open(L);
  push_string_methods(L);
  register_metatable(L, &metatable_key, format_error);
  register_metatable(L, &traceback_metatable_key, format_with_traceback);
  lua_pop(L, 1);
}
