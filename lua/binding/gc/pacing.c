#include "binding/gc/pacing.h"

#include "binding/gc/cross_heap_state.h"
#include "binding/support/binding_state.h"
#include "binding/support/lua_collector.h"
#include "binding/support/module_state.h"
#include "loading/roots.h"

/* With a smaller Lua heap, Lua's own cycles leave less garbage than fits in a survivor space. */
static bool should_pace(lua_State *L, const BindingState *binding) {
  constexpr size_t MIN_LARGE_BYTES = 4 << 20;
  size_t bytes = get_lua_heap_bytes(L);
  return bytes > MIN_LARGE_BYTES && bytes > binding->runtime->universe.options.young / 4 &&
         lua_gc(L, LUA_GCISRUNNING) > 0;
}

static void run_minor_collection(lua_State *L, ModuleState *module) {
  lua_gc(L, LUA_GCSTEP, 0);
  /* That step resets Lua's debt and is never a major collection, so Lua might never start one itself. */
  size_t bytes = get_lua_heap_bytes(L);
  if (module->cross_heap->paced_lua_bytes && bytes > 2 * module->cross_heap->paced_lua_bytes) {
    lua_gc(L, LUA_GCCOLLECT);
    module->cross_heap->paced_lua_bytes = get_lua_heap_bytes(L);
  } else if (!module->cross_heap->paced_lua_bytes || bytes < module->cross_heap->paced_lua_bytes) {
    module->cross_heap->paced_lua_bytes = bytes;
  }
}

/* With young loaders the hook runs the minor collection. A second would make every live userdata old for Lua. */
void pacing_prepare_scavenge(lua_State *L, BindingState *binding) {
  ASSERT_SAFEPOINT_ALLOWED();
  if (should_pace(L, binding) && !roots_has_young_unloadable_loader(&binding->runtime->loader_graph))
    run_minor_collection(L, binding->module);
}

/* A small Lua heap gets a whole cycle: its minor collections are so frequent that short-lived userdata become old. */
void pacing_release_young_loaders(Universe *universe) {
  ASSERT_SAFEPOINT_ALLOWED();
  BindingState *binding = get_binding(universe);
  lua_State *L = binding->L;
  if (lua_gc(L, LUA_GCISRUNNING) <= 0) return;
  binding->active_lua_call_count++;
  if (!should_pace(L, binding))
    lua_gc(L, LUA_GCCOLLECT);
  else if (lua_gc(L, LUA_GCGEN, 0, 0) == LUA_GCGEN) /* a change of mode is itself a whole cycle */
    run_minor_collection(L, binding->module);
  binding->active_lua_call_count--;
  binding->L = L;
}

/* Incremental mode has no minor collections. Promoted garbage then causes full collections, each of which runs whole
   Lua cycles without interruption, so after the first of them generational mode has the shorter pauses too. */
void pacing_review_full_collection(lua_State *L, BindingState *binding, const GcEvent *collection) {
  ASSERT_SAFEPOINT_ALLOWED();
  size_t before = collection->cycle.before.old, after = collection->cycle.after.old;
  bool was_mostly_garbage = before > 2 * after + binding->runtime->universe.options.young;
  bool is_explicit = strcmp(collection->cause, "System.gc()") == 0;
  if (was_mostly_garbage && !is_explicit && should_pace(L, binding)) lua_gc(L, LUA_GCGEN, 0, 0);
}
