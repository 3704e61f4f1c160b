/* What the compiler needs before its first compilation. */
#ifndef ALBEDO_COMPILER_STARTUP_H
#define ALBEDO_COMPILER_STARTUP_H

#include "compiler/state.h"

/* Whether internals/ describes the Lua of this process. */
bool compiler_check_layout();

/* Checks Lua's layout and creates the user values, unless that was done. Disables the compiler if it cannot run. */
[[nodiscard]] bool compiler_start(Compiler *compiler);

/* Under stress the universe's view of eden is always empty, so that each allocation takes the slow path. */
IrHeap describe_heap(const Universe *universe);

#endif
