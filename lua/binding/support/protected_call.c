#include "binding/support/protected_call.h"

#include "binding/support/binding_state.h"
#include "binding/support/errno_state.h"
#include "binding/support/stack_limit.h"

int binding_pcall(lua_State *L, BindingState *binding, int argument_count, int result_count) {
  unsigned removed_c_calls = reduce_c_call_count(L, binding);
  ErrnoState errno_state = binding->module->errno_state;
  binding->active_lua_call_count++;
  int status = lua_pcall(L, argument_count, result_count, 0);
  binding->module->errno_state = errno_state;
  binding->active_lua_call_count--;
  restore_c_call_count(L, removed_c_calls);
  binding->L = L;
  return status;
}

Status binding_run_hook(BindingState *binding, lua_CFunction function, void *data) {
  ASSERT_SAFEPOINT_ALLOWED();
  lua_State *L = binding->L;
  if (!has_stack_space(L))
    return SET_ERROR(&binding->runtime->universe, ALBEDO_STACK_OVERFLOW, "hooks nest too deeply");
  lua_pushcfunction(L, function);
  lua_pushlightuserdata(L, data);
  return binding_pcall(L, binding, 1, 0) == LUA_OK ? ALBEDO_OK : ALBEDO_CALLBACK;
}

void binding_run_isolated(lua_State *L, BindingState *binding, lua_CFunction function, void *data) {
  /* No finalizer or script runs here, so this is no safepoint. The enclosing scopes resume on return. */
  NO_SAFEPOINT_SCOPE();
  abandon_no_safepoint_scopes();
  lua_State *thread = lua_tothread(binding->registry_thread, REGISTRY_ISOLATED_THREAD);
  ASSERT(lua_gettop(thread) == 0);
  bool was_running = lua_gc(L, LUA_GCISRUNNING) > 0;
  if (was_running) lua_gc(L, LUA_GCSTOP);
  lua_pushcfunction(thread, function);
  lua_pushlightuserdata(thread, data);
  lua_pcall(thread, 1, 0, 0);
  lua_settop(thread, 0);
  if (was_running) lua_gc(L, LUA_GCRESTART);
}
