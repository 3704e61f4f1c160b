/* Finds the handler that will catch an error. Lua's message handlers add a traceback only to strings, so an error
   object must carry its own traceback for them. */
#ifndef ALBEDO_BINDING_SUPPORT_ERROR_HANDLER_H
#define ALBEDO_BINDING_SUPPORT_ERROR_HANDLER_H

#include <lua.h>

typedef enum ErrorHandler : unsigned char {
  HANDLER_PCALL,
  HANDLER_TRACEBACK, /* xpcall with debug.traceback, or the embedding program */
  HANDLER_OTHER,     /* another message handler, or coroutine.resume */
} ErrorHandler;

/* Records the standard library's pcall, xpcall and debug.traceback, before a script can replace them. */
void error_handler_open(lua_State *L);

/* Returns the handler of an error that the running function raises. Requires LUA_MINSTACK free slots. */
ErrorHandler find_error_handler(lua_State *L);

#endif
