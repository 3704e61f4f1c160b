/* Limits the nesting of calls by the free space on the C stack. */
#ifndef ALBEDO_BINDING_SUPPORT_STACK_LIMIT_H
#define ALBEDO_BINDING_SUPPORT_STACK_LIMIT_H

#include "base/thread_stack.h"
#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"

/* Lua limits nested C calls to 200, because it does not know the stack's size. While the C stack has free space,
   reduce_c_call_count lowers Lua's count to this value, and returns the difference for restore_c_call_count. */
constexpr int SHALLOW_C_CALLS = 16;

bool has_stack_space(lua_State *L);
unsigned reduce_c_call_count(lua_State *L, const BindingState *binding);

static inline void restore_c_call_count(lua_State *L, unsigned removed_c_calls) {
  if (removed_c_calls) add_c_calls(L, (int)removed_c_calls);
}

/* The lowest address that the running C stack may grow to. */
uintptr_t get_stack_floor();

#endif
