/* The state of a thread and of its collector, and calls during which no script can run. */
#ifndef ALBEDO_BINDING_INTERNALS_ISOLATION_H
#define ALBEDO_BINDING_INTERNALS_ISOLATION_H

#include "binding/internals/lua_value.h"

static inline bool has_debug_hook(lua_State *L) { return get_private_state(L)->hook_mask_; }

/* The collector is due to step when this is positive. */
static inline ptrdiff_t get_collector_debt(lua_State *L) { return get_private_state(L)->global_->debt_; }

/* What isolation_begin replaced. */
typedef struct Isolation {
  uint32_t c_calls;
  uint8_t allows_hooks, stops_emergency_collection;
} Isolation;

constexpr ptrdiff_t SUSPENDED_DEBT = PTRDIFF_MAX / 16;

static inline bool collector_is_suspended(lua_State *L) {
  return get_private_state(L)->global_->debt_ < -SUSPENDED_DEBT / 2;
}

/* Until isolation_end, Lua does not collect, not even when memory is short, and one lua_pcall of a C function is
   possible. Any call that this function makes, of a metamethod for example, fails. So no script can run. */
static inline Isolation isolation_begin(lua_State *L) {
  LuaState *thread = get_private_state(L);
  LuaGlobalState *global = thread->global_;
  Isolation isolation = {thread->c_calls_, thread->allows_hooks_, global->stops_emergency_collection_};
  thread->c_calls_ = (thread->c_calls_ & ~0xffffU) | (C_CALL_LIMIT - 2);
  thread->allows_hooks_ = false;
  global->stops_emergency_collection_ = true;
  global->debt_ -= SUSPENDED_DEBT;
  global->paid_bytes_ += SUSPENDED_DEBT;
  return isolation;
}

static inline void isolation_end(lua_State *L, Isolation isolation) {
  LuaState *thread = get_private_state(L);
  thread->c_calls_ = isolation.c_calls;
  thread->allows_hooks_ = isolation.allows_hooks;
  thread->global_->stops_emergency_collection_ = isolation.stops_emergency_collection;
  thread->global_->debt_ += SUSPENDED_DEBT;
  thread->global_->paid_bytes_ -= SUSPENDED_DEBT;
}

#endif
