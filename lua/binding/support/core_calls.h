/* Calls from the binding into the core: checks that the runtime is open, and raises a failed Status as a Lua error. */
#ifndef ALBEDO_BINDING_SUPPORT_CORE_CALLS_H
#define ALBEDO_BINDING_SUPPORT_CORE_CALLS_H

#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"

/* Performs a requested close if possible, and raises if the runtime is closed. */
void binding_check_slow(lua_State *L, BindingState *binding);

static inline BindingState *binding_check(lua_State *L, BindingState *binding) {
  if (UNLIKELY(binding->close_state != RUNTIME_OPEN)) binding_check_slow(L, binding);
  calls_record_thread(&binding->runtime->call_runtime.calls);
  return binding;
}

static inline BindingState *binding_enter(lua_State *L) { return binding_check(L, get_upvalue_binding(L)); }

/* The state of the runtime at index 1. */
static inline BindingState *check_open_runtime(lua_State *L) { return binding_check(L, check_runtime(L, 1)); }

/* Raises the core's last error, or for ALBEDO_CALLBACK the value on top. */
[[noreturn]] void binding_raise(lua_State *L, BindingState *binding, Status status);

/* Pushes the core's last error. For ALBEDO_CALLBACK it is on top already. */
void binding_push_error(lua_State *L, BindingState *binding, Status status);

/* Evaluates `call`, a call into the core, with the local `L` as the thread for its hooks. */
#define CALL_CORE(binding, call) ((binding)->L = L, (call))

/* The same, and raises if the Status is not ALBEDO_OK. */
#define CHECK(binding, call)                                                                                           \
  do {                                                                                                                 \
    Status call_status = CALL_CORE(binding, call);                                                                     \
    if (UNLIKELY(call_status != ALBEDO_OK)) binding_raise(L, (binding), call_status);                                  \
  } while (0)

#endif
