#include "binding/inspect/explain.h"

#include "binding/call/method_binding.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/events.h"
#include "binding/support/protected_call.h"

/* Steps are buffered in C memory, because the core records them where Lua allocation is unsafe. */
static void record_step(Universe *universe, const char *step, const char *detail) {
  constexpr int MAX_STEP_BYTES = 8 << 20; /* about 100,000 steps */
  BindingState *binding = get_binding(universe);
  ExplainState *state = binding->explain;
  if (state->steps.count > MAX_STEP_BYTES) return;
  size_t end = state->steps.count + strlen(step) + strlen(detail) + 2;
  if (end > MAX_STEP_BYTES) {
    step = "limit";
    detail = "the steps after this were not recorded";
  }
  if (!VECTOR_RESERVE(nullptr, state->steps, end + sizeof(DisplayName))) return;
  stpcpy(stpcpy(state->steps.items + state->steps.count, step) + 1, detail);
  state->steps.count = end > MAX_STEP_BYTES ? MAX_STEP_BYTES + 1 : end;
}

/* Takes a StringView as a light userdata. */
static int copy_steps(lua_State *L) {
  const StringView *steps = lua_touserdata(L, 1);
  lua_pushlstring(L, steps->bytes, steps->length);
  return 1;
}

/* Pushes the steps from byte `offset` on as one string, or else an error. Returns the status of lua_pcall. */
static int push_recorded_steps(lua_State *L, const ExplainState *state, size_t offset) {
  ASSERT(offset <= state->steps.count);
  StringView steps = {state->steps.items ? state->steps.items + offset : "", state->steps.count - offset};
  lua_pushcfunction(L, copy_steps);
  lua_pushlightuserdata(L, &steps);
  return lua_pcall(L, 1, 1, 0);
}

static void adjust_explain_depth(BindingState *binding, int delta) {
  ASSERT(delta > 0 || binding->explain_depth > 0);
  binding->explain_depth += (unsigned)delta;
  binding->runtime->universe.hooks.step = binding->explain_depth ? record_step : nullptr;
  binding_update_fast_paths(binding);
}

int explain_call(lua_State *L) {
  BindingState *binding = check_open_runtime(L);
  if (!lua_isfunction(L, 2)) raise_argument_error(L, binding, 2, "function");
  size_t offset = binding->explain->steps.count;
  adjust_explain_depth(binding, 1);
  int status = binding_pcall(L, binding, lua_gettop(L) - 2, LUA_MULTRET);
  adjust_explain_depth(binding, -1);
  bool has_stack = status == LUA_OK && lua_checkstack(L, LUA_MINSTACK);
  if (has_stack) status = push_recorded_steps(L, binding->explain, offset);
  if (!binding->explain_depth) VECTOR_FREE(nullptr, binding->explain->steps);
  if (status != LUA_OK) return lua_error(L);
  if (!has_stack) return luaL_error(L, "stack overflow");
  const char *steps = lua_tostring(L, -1);
  const char *end = steps + lua_rawlen(L, -1);
  lua_newtable(L);
  for (lua_Integer count = 1; steps < end; count++) {
    const char *detail = steps + strlen(steps) + 1;
    lua_createtable(L, 0, 2);
    set_string_field(L, "step", steps);
    set_string_field(L, "detail", detail);
    lua_rawseti(L, -2, count);
    steps = strcmp(steps, "limit") == 0 ? end : detail + strlen(detail) + 1;
  }
  lua_replace(L, 1);
  lua_pop(L, 1);
  return lua_gettop(L);
}
