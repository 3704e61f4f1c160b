/* Reads and copies function prototypes. */
#ifndef ALBEDO_BINDING_INTERNALS_PROTOTYPES_H
#define ALBEDO_BINDING_INTERNALS_PROTOTYPES_H

#include "binding/internals/bytecode.h"

/* Returns -1 for a function without debug information. */
int proto_get_line(const LuaProto *proto, int pc);

/* The name of its file or chunk. */
const char *proto_get_source_name(const LuaProto *proto);

/* Pushes a closure of a new prototype that equals `proto`, which need not be in Lua's heap. */
void proto_push_clone(lua_State *L, const LuaProto *proto);

/* Pushes a closure of `proto` itself, with new upvalues. It keeps the prototype alive, and nothing else. */
void proto_push_anchor(lua_State *L, const LuaProto *proto);

#endif
