/* The module albedo.terminal: line editing and Ctrl-C handling for the REPL. It does not depend on the core. */
#ifndef ALBEDO_TERMINAL_H
#define ALBEDO_TERMINAL_H

#include <lauxlib.h>
#include <lua.h>

int terminal_create_editor(lua_State *L);
int terminal_catch_interrupts(lua_State *L);
int terminal_xpcall(lua_State *L);
int terminal_enter_coroutine(lua_State *L);

#endif
