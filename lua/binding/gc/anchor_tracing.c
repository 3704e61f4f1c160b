#include "binding/gc/anchor_tracing.h"

#include "binding/gc/cross_heap_state.h"
#include "binding/gc/handle_table.h"
#include "binding/gc/plain_values.h"
#include "binding/support/binding_state.h"
#include "binding/support/lua_collector.h"
#include "binding/support/module_state.h"
#include "binding/support/protected_call.h"
#include "heap/pages.h"

/* Credits have the unit of the cost that foreign_release_unreachable returns. An automatic Lua cycle traces the heap
   only when `trace_credit` reaches the last `trace_cost`, so tracing is amortized O(1) per cycle and per value. */
static constexpr size_t CREDIT_PER_CYCLE = 2048;
static constexpr size_t CREDIT_PER_VALUE = 32;
static constexpr size_t GROWTH_COST_FACTOR = 3; /* while traces release little, the values double between two */

static size_t count_anchored_values(const Runtime *runtime) {
  size_t count = runtime->foreign.count;
  for (size_t i = 0; i < runtime->loader_graph.loaders.count; i++)
    count -= loader_get_mirror(runtime->loader_graph.loaders.items[i])->embedder_mirror != nullptr;
  return count;
}

/* Whether the values released since there were `previous_value_count` are an eighth of those above the baseline. */
static bool is_productive(const AnchorAccounting *anchors, size_t previous_value_count) {
  size_t released_count = subtract_saturating(previous_value_count, anchors->value_count);
  return 8 * released_count > subtract_saturating(previous_value_count, anchors->baseline_value_count + 1);
}

void anchors_release_unreachable(BindingState *binding) {
  AnchorAccounting *anchors = binding->anchors;
  handles_sweep_all(binding);
  anchors->trace_cost = foreign_release_unreachable(&binding->runtime->foreign);
  anchors->trace_credit = 0;
  size_t previous_value_count = anchors->value_count;
  anchors->value_count = count_anchored_values(binding->runtime);
  anchors->has_turnover |= is_productive(anchors, previous_value_count);
}

/* A run that released few values indicates growing live data, so the threshold for the next run grows faster. */
void anchors_schedule_bridge(lua_State *L, BindingState *binding, size_t previous_value_count) {
  constexpr size_t MIN_GROWTH_BYTES = 8 << 20;
  constexpr size_t RESIDUAL_BYTES_PER_VALUE = 96; /* table entries of a released value, which Lua still counts */
  AnchorAccounting *anchors = binding->anchors;
  if (anchors->value_count) anchors->value_count = count_anchored_values(binding->runtime);
  size_t bytes = get_lua_heap_bytes(L),
         released_count = subtract_saturating(previous_value_count, anchors->value_count);
  size_t live_bytes = subtract_saturating(bytes, released_count * RESIDUAL_BYTES_PER_VALUE);
  anchors->has_turnover = is_productive(anchors, previous_value_count);
  bool is_growing = !anchors->has_turnover && previous_value_count > anchors->baseline_value_count;
  anchors->bridge_threshold = bytes + MIN_GROWTH_BYTES + (is_growing ? 8 * live_bytes : live_bytes / 2);
  anchors->baseline_value_count = anchors->value_count;
  anchors->is_bridge_requested = false;
}

bool anchors_should_run_bridge(lua_State *L, const BindingState *binding) {
  const AnchorAccounting *anchors = binding->anchors;
  if (anchors->is_bridge_requested) return !is_in_finalizer(L);
  size_t threshold = anchors->bridge_threshold + anchors->trace_cost * sizeof(void *);
  return anchors->value_count > anchors->baseline_value_count && get_lua_heap_bytes(L) > threshold &&
         lua_gc(L, LUA_GCISRUNNING) > 0;
}

bool anchors_postpone_bridge(lua_State *L, BindingState *binding) {
  AnchorAccounting *anchors = binding->anchors;
  if (anchors->has_turnover || !anchors_are_plain(L, binding)) return false;
  anchors->bridge_threshold = 4 * get_lua_heap_bytes(L);
  anchors->baseline_value_count = anchors->value_count;
  anchors->is_bridge_requested = false;
  return true;
}

/* Whether the running finalizer was called by collectgarbage("collect"). It is recognized by the address of its C
   function, or, where the global was replaced, by the name that it was called by. */
static bool is_explicit_collection(lua_State *L) {
  lua_Debug caller;
  if (!lua_getstack(L, 1, &caller) || !lua_getinfo(L, "fn", &caller) || !lua_iscfunction(L, -1)) return false;
  lua_pushglobaltable(L);
  lua_pushliteral(L, "collectgarbage");
  lua_rawget(L, -2);
  if (!lua_rawequal(L, -1, -3) && !(caller.name && strcmp(caller.name, "collectgarbage") == 0)) return false;
  return !lua_getlocal(L, &caller, 1) || lua_type(L, -1) != LUA_TSTRING || strcmp(lua_tostring(L, -1), "collect") == 0;
}

static void trace_if_scheduled(BindingState *binding, bool is_explicit) {
  constexpr size_t MIN_NEW_VALUES = 16;
  AnchorAccounting *anchors = binding->anchors;
  if (binding->close_state != RUNTIME_OPEN || !anchors->value_count) return;
  anchors->trace_credit += CREDIT_PER_CYCLE;
  if (!is_explicit && anchors->trace_credit < anchors->trace_cost * (anchors->has_turnover ? 1 : GROWTH_COST_FACTOR))
    return;
  anchors_release_unreachable(binding);
  if (anchors->value_count < anchors->baseline_value_count) anchors->baseline_value_count = anchors->value_count;
  anchors->is_bridge_requested |= is_explicit && anchors->value_count >= anchors->baseline_value_count + MIN_NEW_VALUES;
}

static int trace_after_lua_cycle(lua_State *L);

/* Each cycle gets a new sentinel: in generational mode, a reused one would age and miss the minor collections. */
static void create_cycle_sentinel(lua_State *L, ModuleState *module) {
  push_sentinel(L, trace_after_lua_cycle);
  lua_pop(L, 1);
  module->cross_heap->has_cycle_sentinel = true;
}

static int trace_after_lua_cycle(lua_State *L) {
  ModuleState *module = get_module_state(L);
  bool is_explicit = is_explicit_collection(L), is_needed = false;
  module->cross_heap->has_cycle_sentinel = false;
  for (BindingState *binding = module->first_binding; binding; binding = binding->next_binding) {
    if (!module->cross_heap->bridge_depth)
      trace_if_scheduled(binding, is_explicit); /* an active bridge run traces already */
    is_needed |= binding->anchors->has_held_values;
  }
  if (is_needed) create_cycle_sentinel(L, module);
  return 0;
}

static int create_first_sentinel(lua_State *L) {
  create_cycle_sentinel(L, get_module_state(L));
  return 0;
}

void anchors_track_value(lua_State *L, BindingState *binding) {
  binding->anchors->has_held_values = true;
  binding->anchors->value_count++;
  binding->anchors->trace_credit += CREDIT_PER_VALUE;
  /* If this allocation fails, the next call retries it. */
  if (UNLIKELY(!binding->module->cross_heap->has_cycle_sentinel))
    binding_run_isolated(L, binding, create_first_sentinel, nullptr);
}
