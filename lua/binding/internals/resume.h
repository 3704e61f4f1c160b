/* Resumes a Lua function at any instruction, and lets its loops call out.

   When one Lua function returns to another, the interpreter reloads the caller's closure and position from its frame.
   So a C function that a Lua trampoline calls can rewrite the frame below that trampoline, and the interpreter
   continues there. Every function here that allocates needs isolation_begin. */
#ifndef ALBEDO_BINDING_INTERNALS_RESUME_H
#define ALBEDO_BINDING_INTERNALS_RESUME_H

#include "binding/internals/prototypes.h"

/* A resumable function leaves registers for a loop stub, and each of its positions fits in an operand. */
enum { MAX_RESUMABLE_REGISTERS = 240, MAX_RESUMABLE_INSTRUCTIONS = 10000 };

/* Replaces the C function on top with a trampoline: a Lua function that passes two arguments on to it. */
void resume_push_trampoline(lua_State *L);

/* Replaces the trampoline on top with a Lua function that calls it from a frame with room for any resumable one. */
void resume_push_placeholder(lua_State *L);

/* In the C function of a trampoline: the frame of the trampoline's caller. */
static inline LuaCallInfo *resume_get_frame(lua_State *L) { return get_private_state(L)->frame_->previous_->previous_; }

/* Makes `frame` run `closure` from `pc`. The caller sets the registers. */
static inline void resume_set_position(LuaCallInfo *frame, const LuaClosure *closure, int pc) {
  copy_value(frame->function_, &(LuaValue){{.pointer = (void *)closure}, TAG_LUA_CLOSURE});
  frame->limit_ = frame->function_ + 1 + closure->proto_->register_count_;
  frame->next_instruction_ = closure->proto_->code_ + pc;
}

/* Precedes resume_set_position for a vararg function that has passed its OP_VARARGPREP. The parameters, the `count`
   varargs and the registers must be fewer than MAX_RESUMABLE_REGISTERS. */
void resume_set_varargs(LuaCallInfo *frame, const LuaProto *proto, const LuaValue *varargs, int count);

/* The positions, ascending, before which an instrumented prototype has a stub. */
typedef struct StubPositions {
  int count;
  const int *pcs;
} StubPositions;

/* Pushes a closure that anchors an instrumented copy of `proto`. Each stub calls `poll(context, pc)`, and if that
   returns a trampoline and two arguments, calls that. `context` is a userdata.

   Both are constants of the copy, which therefore has the same upvalues. string.dump turns such constants into nil,
   and the stubs then do nothing. */
void resume_push_instrumented(lua_State *L, const LuaProto *proto, StubPositions stubs, lua_CFunction poll,
                              LuaValue context);

/* The context of an instrumented prototype, else nullptr. */
static inline const LuaValue *resume_get_context(const LuaProto *proto) {
  const LuaValue *last = proto->constant_count_ ? &proto->constants_[proto->constant_count_ - 1] : nullptr;
  return last && last->tag == TAG_USERDATA ? last : nullptr;
}

/* Where the instruction at `pc` is in the instrumented copy, after its stub if it has one. */
int resume_map_pc(StubPositions stubs, int pc);

/* Makes the stub before `pc` do nothing. */
void resume_disable_stub(const LuaProto *instrumented, StubPositions stubs, int pc);

#endif
