#include "binding/api/runtime_close.h"

#include "binding/api/owned_pointer.h"
#include "binding/call/caller.h"
#include "binding/call/method_binding.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/events.h"
#include "binding/support/lua_collector.h"
#include "binding/support/protected_call.h"

static void release_runtime(BindingState *binding) {
  if (binding->runtime) {
    unregister_binding(binding);
    binding->close_compiler(binding);
    runtime_close(binding->runtime);
  }
  binding->runtime = nullptr;
  static const RegistryIndex cleared_indices[] = {REGISTRY_ANCHORS, REGISTRY_SECURITY_HOOK, REGISTRY_HANDLE_VALUES,
                                                  REGISTRY_HANDLE_KEYS};
  for (size_t i = 0; i < sizeof cleared_indices / sizeof *cleared_indices; i++) {
    lua_pushnil(binding->registry_thread);
    lua_replace(binding->registry_thread, cleared_indices[i]);
  }
}

static bool is_core_busy(const BindingState *binding) {
  return binding->active_lua_call_count || (binding->runtime && binding->runtime->call_runtime.calls.innermost);
}

/* Runs the destructors of owned pointers, and the Lua function `closed`. If one fails, leaves its error on the stack
   and returns false. */
static bool mark_closed(lua_State *L, BindingState *binding) {
  if (binding->close_state == RUNTIME_CLOSED) return true;
  bool has_closed_pointers = owned_pointers_close(L, binding);
  binding->close_state = RUNTIME_CLOSED;
  if (!binding->runtime) return true;
  binding_update_fast_paths(binding);
  registry_push(L, binding, REGISTRY_LUA_FUNCTIONS);
  lua_getfield(L, -1, "closed");
  registry_push(L, binding, REGISTRY_BINDING);
  lua_remove(L, -3);
  return binding_pcall(L, binding, 1, 0) == LUA_OK && has_closed_pointers;
}

/* Completes a requested close, unless a call into the runtime is still active. */
void binding_try_close(lua_State *L, BindingState *binding) {
  ASSERT(binding->close_state != RUNTIME_OPEN);
  if (is_core_busy(binding) || (binding->close_state == RUNTIME_CLOSE_REQUESTED && find_caller(L, binding))) return;
  luaL_checkstack(L, 4, nullptr);
  bool closed = mark_closed(L, binding);
  if (!is_in_finalizer(L)) release_runtime(binding); /* a finalizer may have interrupted any function */
  if (!closed) lua_error(L);
}

int binding_close(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  bool delivered = true;
  if (binding->close_state == RUNTIME_OPEN) {
    binding->close_state = RUNTIME_CLOSE_REQUESTED;
    binding_update_fast_paths(binding);
    delivered = events_try_deliver(L, binding);
  }
  binding_try_close(L, binding);
  return delivered ? 0 : lua_error(L);
}

/* Whether this finalizer interrupted a function of `binding`. Another finalizer can resurrect a runtime before its own
   has run. */
static bool has_interrupted_binding_function(lua_State *L, BindingState *binding) {
  constexpr int MAX_LEVEL = 3; /* the function, and up to two protected helpers that it called */
  lua_Debug frame;
  for (int level = 1; level <= MAX_LEVEL && lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "f", &frame);
    if (lua_iscfunction(L, -1) && lua_getupvalue(L, -1, 1) &&
        (lua_touserdata(L, -1) == binding || lua_touserdata(L, -1) == binding->module))
      return true;
  }
  return false;
}

int binding_finalize(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  if (check_userdata(L, binding, 1, USERDATA_RUNTIME) && !is_in_finalizer(L)) return binding_close(L);
  if (is_core_busy(binding) || has_interrupted_binding_function(L, binding)) {
    lua_getmetatable(L, 1);
    lua_setmetatable(L, 1); /* marks it for finalization again */
    return 0;
  }
  mark_closed(L, binding);
  release_runtime(binding);
  return 0;
}
