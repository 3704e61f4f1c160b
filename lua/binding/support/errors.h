/* Creates and raises error objects: tables with `kind`, `message`, `where`, and optionally `cause` and `traceback`. */
#ifndef ALBEDO_BINDING_SUPPORT_ERRORS_H
#define ALBEDO_BINDING_SUPPORT_ERRORS_H

#include "base/error.h"

#include <lauxlib.h>

void errors_open(lua_State *L);

/* Replaces the message on top with an error object of `kind`. */
void create_error(lua_State *L, const char *kind);

[[noreturn]] PRINTF_LIKE(3) void error_raise(lua_State *L, Status status, const char *format, ...);

/* Replaces the value on top with an error whose `cause` is that value, and whose message names `thrower_name`. */
void error_wrap(lua_State *L, Status status, const char *thrower_name);

/* Returns the `kind` of the error object at `index`, or null for another value. The error object owns the string. */
const char *get_error_kind(lua_State *L, int index);

#endif
