/* Errors of callbacks. Each is reported immediately, to the `callback_error` handlers or else to standard error. The
   first error during a native call also stays pending until that call returns, and is then raised. No error unwinds C
   frames, except Ctrl-C when C keeps calling back. */
#ifndef ALBEDO_BINDING_SUPPORT_CALLBACK_ERRORS_H
#define ALBEDO_BINDING_SUPPORT_CALLBACK_ERRORS_H

#include "binding/support/binding_state.h"

typedef struct CallbackErrorState {
  bool has_failed; /* REGISTRY_PENDING_ERROR holds an error */
} CallbackErrorState;

/* Reports the error on top, which `callback` raised, and pops it. */
void callback_handle_error(lua_State *L, BindingState *binding, const Upcall *callback);

/* Reports to the handlers that a callback was called from another thread, if one was. */
void callback_report_wrong_thread(lua_State *L, BindingState *binding);

/* Native calls made by a later callback must not raise the pending error. callback_suspend_error pushes and clears that
   error, if there is one; callback_resume_error pops it and makes it pending again. */
typedef struct PendingError {
  bool has_error, was_rejected;
} PendingError;
PendingError callback_suspend_error(lua_State *L, BindingState *binding);
void callback_resume_error(lua_State *L, BindingState *binding, PendingError pending);

/* Call after a native call returns. Pushes its pending error and returns true, or raises if a callback was called from
   another thread, or returns false without running Lua code. */
bool callback_take_error(lua_State *L, BindingState *binding);

/* On SIGINT, lua.c sets a hook with every event on the main thread only, which does not run during a coroutine. */
static inline bool has_interrupt_hook(lua_State *main_thread) {
  return lua_gethookmask(main_thread) == (LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT);
}

/* Runs that hook for a callback in the coroutine `L`. If it raises, pushes the error onto `L` and returns true. */
bool callback_poll_interrupt(lua_State *L, BindingState *binding, lua_State *main_thread);

/* After Ctrl-C, callbacks return zero without running, so that the native call can return. If it has not returned
   within a grace period, this raises the interrupt through the C frames of `frame`, whose Lua thread is `L`. */
void callback_unwind_after_timeout(lua_State *L, BindingState *binding, const CallFrame *frame);

#endif
