#include "binding/support/core_calls.h"

#include "binding/support/binding_state.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"

void binding_push_error(lua_State *L, BindingState *binding, Status status) {
  ASSERT(status != ALBEDO_OK);
  if (status == ALBEDO_CALLBACK) return;
  if (status == ALBEDO_OUT_OF_MEMORY && binding->runtime->universe.memory.at_limit)
    runtime_request_full_gc(binding->runtime);
  luaL_checkstack(L, 1, nullptr);
  lua_pushstring(L, binding->runtime->universe.error.message);
  create_error(L, get_status_name(status));
}

void binding_raise(lua_State *L, BindingState *binding, Status status) {
  abandon_no_safepoint_scopes();
  binding_push_error(L, binding, status);
  events_deliver(L, binding);
  lua_error(L);
  unreachable();
}

void binding_check_slow(lua_State *L, BindingState *binding) {
  ASSERT(binding->close_state != RUNTIME_OPEN);
  binding->try_close(L, binding);
  if (binding->close_state == RUNTIME_CLOSED) error_raise(L, ALBEDO_ILLEGAL_STATE, "the runtime is closed");
}
