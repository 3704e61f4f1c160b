#include "binding/support/errno_state.h"

#include "binding/internals/lua_internals.h"
#include "binding/support/lua_collector.h"

/* The public API exposes a running hook only as a frame. The search is bounded, since it runs for every native call
   while a hook is set. */
static bool has_hook_frame(lua_State *L) {
  constexpr int max_level = 32;
  lua_Debug frame;
  for (int level = 0; lua_gethook(L) && level < max_level && lua_getstack(L, level, &frame); level++)
    if (lua_getinfo(L, "n", &frame) && strcmp(frame.namewhat, "hook") == 0) return true;
  return false;
}

int *errno_state_select(lua_State *L, ErrnoState *state, bool uses_lua_internals) {
  if (LIKELY(uses_lua_internals && !is_in_finalizer_or_hook(L))) return &state->script;
  if (is_in_finalizer(L)) return &state->finalizer;
  return uses_lua_internals || has_hook_frame(L) ? &state->debug_hook : &state->script;
}
