/* Turns the frames of an exit into a continuation: a callable value that resumes them in Lua's interpreter.

   A frame that was calling another resumes at its call instruction, with the callee's continuation in place of the
   function. So the interpreter rebuilds the very frames that it would have had, and errors, tracebacks, yields and
   access checks need no special case. */
#ifndef ALBEDO_COMPILER_EXITS_H
#define ALBEDO_COMPILER_EXITS_H

#include "compiler/state.h"

/* IrRuntime.handle_exit. After the outermost native frame, the continuation is on top of Lua's stack, unless
   Compiler.exit_failure is set. */
uint64_t handle_exit(void *context, const IrExit *exit);

void push_continuation_metatable(lua_State *L);
void push_operand_metatable(lua_State *L);

/* Makes `frame`, which is below a trampoline, run the continuation at `index`. */
void install_continuation(lua_State *L, int index, LuaCallInfo *frame);

#endif
