#include "binding/support/callback_errors.h"

#include "base/clock.h"
#include "binding/support/binding_state.h"
#include "binding/support/errors.h"
#include "binding/support/protected_call.h"
#include "binding/support/userdata_type.h"

static constexpr double INTERRUPT_GRACE_SECONDS = 0.5;

/* Whether the error on top is Ctrl-C. lua.c and the REPL both raise a string with this suffix, which reflective calls
   wrap as a cause. */
static bool is_interrupt(lua_State *L) {
  constexpr int MAX_CAUSES = 200;
  static constexpr char suffix[] = "interrupted!";
  lua_pushvalue(L, -1);
  for (int i = 0; i < MAX_CAUSES && get_userdata_type(L, -1, nullptr) == USERDATA_ERROR; i++) {
    lua_pushliteral(L, "cause");
    lua_rawget(L, -2);
    lua_replace(L, -2);
  }
  size_t length = 0;
  const char *text = lua_type(L, -1) == LUA_TSTRING ? lua_tolstring(L, -1, &length) : "";
  bool has_suffix = length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
  lua_pop(L, 1);
  return has_suffix;
}

typedef struct ErrorReport {
  BindingState *binding;
  const Upcall *callback;
  bool is_interrupt;
} ErrorReport;

/* The three steps of a report. Each runs in protected mode, with an ErrorReport and the error as its arguments. */

static int classify_error(lua_State *L) {
  ((ErrorReport *)lua_touserdata(L, 1))->is_interrupt = is_interrupt(L);
  return 0;
}

static int print_error(lua_State *L) {
  callback_print_error(((ErrorReport *)lua_touserdata(L, 1))->callback, luaL_tolstring(L, 2, nullptr));
  return 0;
}

static int deliver_error(lua_State *L) {
  const ErrorReport *report = lua_touserdata(L, 1);
  registry_push(L, report->binding, REGISTRY_LUA_FUNCTIONS);
  lua_getfield(L, -1, "deliver");
  registry_push(L, report->binding, REGISTRY_BINDING);
  lua_pushliteral(L, "callback_error");
  lua_pushvalue(L, 2);
  lua_call(L, 3, 0);
  return 0;
}

/* Runs `step` on the error on top. If that fails, it pushes the new error and returns false. */
static bool run_report_step(lua_State *L, ErrorReport *report, lua_CFunction step) {
  lua_pushcfunction(L, step);
  lua_pushlightuserdata(L, report);
  lua_pushvalue(L, -3);
  return binding_pcall(L, report->binding, 2, 0) == LUA_OK;
}

/* Pops the error of a failed step. An interrupt, whose hook may fire in any step, replaces the original error; any
   other error is printed. */
static void handle_failed_step(lua_State *L, ErrorReport *report) {
  while (!run_report_step(L, report, classify_error)) {
    lua_replace(L, -2);
    if (lua_type(L, -1) != LUA_TSTRING) continue;
    report->is_interrupt = is_interrupt(L); /* allocates nothing for a string */
    break;
  }
  if (report->is_interrupt) {
    lua_replace(L, -2);
    return;
  }
  if (!run_report_step(L, report, print_error)) {
    callback_print_error(report->callback, lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "an error object");
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

/* Reports the error on top, and leaves it there unless an interrupt replaces it. Returns whether it is an interrupt.
   Errors of callbacks that a handler causes are printed, so that handlers do not recurse. */
static bool report_error(lua_State *L, BindingState *binding, const Upcall *callback) {
  CallbackSet *callbacks = callback->set;
  ErrorReport report = {binding, callback, false};
  if (!lua_checkstack(L, 6)) return false;
  if (!run_report_step(L, &report, classify_error)) handle_failed_step(L, &report);
  if (report.is_interrupt) return true;
  bool was_reporting = callbacks->is_reporting;
  callbacks->is_reporting = true;
  if (!run_report_step(L, &report, callbacks->has_error_handler && !was_reporting ? deliver_error : print_error))
    handle_failed_step(L, &report);
  callbacks->is_reporting = was_reporting;
  return report.is_interrupt;
}

static void set_pending_error(lua_State *L, BindingState *binding) {
  registry_pop_into(L, binding, REGISTRY_PENDING_ERROR);
  binding->callback_errors->has_failed = true;
  calls_set_pending_exception(&binding->runtime->call_runtime.calls, true);
}

static void push_pending_error(lua_State *L, BindingState *binding) {
  ASSERT(binding->callback_errors->has_failed);
  registry_push(L, binding, REGISTRY_PENDING_ERROR);
  lua_pushnil(L);
  registry_pop_into(L, binding, REGISTRY_PENDING_ERROR);
  binding->callback_errors->has_failed = false;
  binding->runtime->callbacks.interrupted_at = 0;
}

void callback_handle_error(lua_State *L, BindingState *binding, const Upcall *callback) {
  ASSERT_SAFEPOINT_ALLOWED();
  bool was_interrupted = report_error(L, binding, callback);
  if (callback->calls->innermost) {
    if (was_interrupted) callback->set->interrupted_at = get_monotonic_seconds();
    set_pending_error(L, binding);
    return;
  }
  if (was_interrupted) callback_print_error(callback, "interrupted!");
  lua_pop(L, 1);
}

static int create_wrong_thread_error(lua_State *L) {
  lua_pushfstring(L, CALLBACK_REFUSAL_FORMAT, ((const Upcall *)lua_touserdata(L, 1))->name);
  create_error(L, get_status_name(ALBEDO_ILLEGAL_STATE));
  return 1;
}

/* `callback` is still valid, since one that another thread has called is never freed. */
static void push_wrong_thread_error(lua_State *L, BindingState *binding, Upcall *callback) {
  lua_pushcfunction(L, create_wrong_thread_error);
  lua_pushlightuserdata(L, callback);
  binding_pcall(L, binding, 1, 1);
}

/* Without a handler, the calling thread has already printed the message. */
void callback_report_wrong_thread(lua_State *L, BindingState *binding) {
  CallbackSet *callbacks = &binding->runtime->callbacks;
  if (!callbacks->unreported_rejection || callbacks->is_reporting || !lua_checkstack(L, 2)) return;
  Upcall *callback = atomic_exchange(&callbacks->unreported_rejection, nullptr);
  if (!callbacks->has_error_handler) return;
  push_wrong_thread_error(L, binding, callback);
  report_error(L, binding, callback);
  lua_pop(L, 1);
}

PendingError callback_suspend_error(lua_State *L, BindingState *binding) {
  CallState *calls = &binding->runtime->call_runtime.calls;
  if (!calls_have_pending_exception(calls)) return (PendingError){};
  calls_set_pending_exception(calls, false);
  PendingError pending = {binding->callback_errors->has_failed,
                          atomic_exchange(&binding->runtime->callbacks.was_refused_during_call, false)};
  if (pending.has_error) push_pending_error(L, binding);
  return pending;
}

void callback_resume_error(lua_State *L, BindingState *binding, PendingError pending) {
  CallbackSet *callbacks = &binding->runtime->callbacks;
  if (pending.was_rejected) {
    callbacks->was_refused_during_call = true;
    calls_set_pending_exception(&binding->runtime->call_runtime.calls, true);
  }
  if (pending.has_error && callbacks->interrupted_at)
    lua_pop(L, 1);
  else if (pending.has_error)
    set_pending_error(L, binding);
}

bool callback_take_error(lua_State *L, BindingState *binding) {
  PendingError pending = callback_suspend_error(L, binding);
  if (pending.has_error || pending.was_rejected) callback_report_wrong_thread(L, binding);
  if (pending.was_rejected && !pending.has_error)
    error_raise(L, ALBEDO_ILLEGAL_STATE,
                "C called back from another thread, where Lua cannot run; that call returned zero");
  return pending.has_error;
}

static int trigger_call_hook(lua_State *) { return 0; }

/* The hook removes itself. It is set again, so that the resumer stops too. */
bool callback_poll_interrupt(lua_State *L, BindingState *binding, lua_State *main_thread) {
  if (L == main_thread || !has_interrupt_hook(main_thread) || !lua_checkstack(main_thread, 1)) return false;
  lua_Hook hook = lua_gethook(main_thread);
  int mask = lua_gethookmask(main_thread), count = lua_gethookcount(main_thread);
  lua_pushcfunction(main_thread, trigger_call_hook);
  if (binding_pcall(main_thread, binding, 0, 0) == LUA_OK) return false;
  lua_xmove(main_thread, L, 1);
  lua_sethook(main_thread, hook, mask, count);
  return true;
}

void callback_unwind_after_timeout(lua_State *L, BindingState *binding, const CallFrame *frame) {
  ASSERT(binding->runtime->callbacks.interrupted_at);
  if (get_monotonic_seconds() < binding->runtime->callbacks.interrupted_at + INTERRUPT_GRACE_SECONDS ||
      !libraries_is_innermost_call(frame, __builtin_frame_address(0)))
    return;
  calls_set_innermost(&binding->runtime->call_runtime.calls, frame->previous);
  callback_suspend_error(L, binding);
  lua_error(L);
}
