#include "binding/support/stack_limit.h"

#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"

static constexpr size_t STACK_MARGIN = 512 << 10; /* for the 200 C calls that Lua may still nest, at up to 2 KB each */
static constexpr size_t STACK_USE_LIMIT = 64 << 20; /* applies even if the system's stack size is unlimited */

/* Calls may nest while the stack pointer is above this address. */
static uintptr_t get_thread_stack_floor() {
  const StackBounds *bounds = get_stack_bounds();
  size_t size = bounds->high - bounds->low, usable_bytes = size < STACK_USE_LIMIT ? size : STACK_USE_LIMIT;
  return bounds->high - usable_bytes + (usable_bytes / 2 < STACK_MARGIN ? usable_bytes / 2 : STACK_MARGIN);
}

uintptr_t get_stack_floor() {
  enum { FOREIGN_STACK_ALLOWANCE = 8 << 10 };
  const void *here = __builtin_frame_address(0);
  return is_on_thread_stack(here) ? get_thread_stack_floor() : (uintptr_t)here - FOREIGN_STACK_ALLOWANCE;
}

/* On a stack that is not the thread's own, such as a fiber's, only Lua's C call count limits nesting. */
bool has_stack_space(lua_State *L) {
  const void *frame_address = __builtin_frame_address(0);
  return (!is_on_thread_stack(frame_address) || (uintptr_t)frame_address > get_thread_stack_floor()) &&
         lua_checkstack(L, LUA_MINSTACK);
}

unsigned reduce_c_call_count(lua_State *L, const BindingState *binding) {
  unsigned call_count = binding->uses_lua_internals ? get_c_call_count(L) : 0;
  const void *frame_address = __builtin_frame_address(0);
  if (call_count <= SHALLOW_C_CALLS || !is_on_thread_stack(frame_address) ||
      (uintptr_t)frame_address <= get_thread_stack_floor())
    return 0;
  add_c_calls(L, -(int)(call_count - SHALLOW_C_CALLS));
  return call_count - SHALLOW_C_CALLS;
}
