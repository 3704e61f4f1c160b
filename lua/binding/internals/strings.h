/* Lua's strings, and its table of short ones. */
#ifndef ALBEDO_BINDING_INTERNALS_STRINGS_H
#define ALBEDO_BINDING_INTERNALS_STRINGS_H

#include "binding/internals/lua_value.h"

static inline uint32_t get_string_hash(const LuaString *short_string) { return short_string->hash_; }

/* The functions below fail where Lua would collect or grow its table of short strings. A result is on no stack. */

/* Returns nil if it fails. */
LuaValue create_lua_string(lua_State *L, StringView text);

/* Concatenates strings and integers. Returns nil if it fails, or meets any other value. */
LuaValue concatenate_lua_strings(lua_State *L, const LuaValue *parts, int count);

/* The start of the state of an iterator that string.gmatch has returned. */
typedef struct MatchPosition {
  const char *subject_, *pattern_, *last_match_;
} MatchPosition;

static inline MatchPosition *get_match_position(const LuaCClosure *iterator) {
  return get_bare_userdata_memory(iterator->upvalues_[2].value.pointer);
}

/* Part of internals_check: whether Lua makes strings as create_lua_string does. */
bool string_check_creation(lua_State *L);

#endif
