/* Accessors for the call frames of a Lua thread. All but get_calling_frame require lua_internals_match(). */
#ifndef ALBEDO_BINDING_INTERNALS_CALL_FRAMES_H
#define ALBEDO_BINDING_INTERNALS_CALL_FRAMES_H

#include "binding/internals/lua_internals.h"

/* Advances `frame` to its caller, which is at `level`. Returns false if there is none. Through the public API this
   takes time proportional to `level`. */
static inline bool get_calling_frame(lua_State *thread, bool uses_lua_internals, int level, lua_Debug *frame) {
  if (!uses_lua_internals) return lua_getstack(thread, level, frame);
  LuaCallInfo *caller = ((LuaCallInfo *)frame->i_ci)->previous_;
  frame->i_ci = (void *)caller;
  return caller->previous_ != nullptr;
}

static inline LuaCallInfo *get_running_frame(lua_State *L) { return get_private_state(L)->frame_; }

/* Null for a coroutine's base frame. */
static inline LuaCallInfo *frame_get_previous(const LuaCallInfo *frame) { return frame->previous_; }
static inline bool frame_is_c(const LuaCallInfo *frame) { return frame->status_ & FRAME_IS_C; }

/* Index 0 is the frame's function. */
static inline StackSlot *frame_get_slot(const LuaCallInfo *frame, int index) { return frame->function_ + index; }

/* The end of the slots that the frame may use. */
static inline StackSlot *frame_get_limit(const LuaCallInfo *frame) { return frame->limit_; }

/* A Lua function's frame has one word that Albedo may use until the call ends. */
static inline bool frame_has_cache(const LuaCallInfo *frame) { return frame->status_ & FRAME_HAS_CALLER_CACHE; }
static inline uintptr_t frame_get_cache(const LuaCallInfo *frame) { return frame->caller_cache_; }

static inline void frame_set_cache(LuaCallInfo *frame, uintptr_t word) {
  ASSERT(!frame_is_c(frame));
  frame->status_ |= FRAME_HAS_CALLER_CACHE;
  frame->caller_cache_ = word;
}

#endif
