/* `core.consume(value)`, JMH's blackhole, for the timing loop of vm:bench. It compiles to no instruction, but its value
   must be computed, and no read of an object or a table moves across it. */
#ifndef ALBEDO_COMPILER_INTRINSICS_BLACKHOLE_H
#define ALBEDO_COMPILER_INTRINSICS_BLACKHOLE_H

#include "compiler/intrinsics/intrinsics.h"

int consume_value(lua_State *L);

/* Returns false if `callee` is another function. */
bool translate_consume_call(Translator *t, const Call *call, LuaValue callee);

#endif
