/* Releases the anchors of unreachable objects between Albedo's collections, so that their Lua values are finalized and
   freed at the rate of Lua's own collector. No object moves, no class unloads, and no collection is counted.

   Once a runtime has anchored a value, a sentinel's finalizer traces the heap after each Lua cycle. It cannot free a
   value that refers to the object that stores it: that needs the bridge, which a later safepoint runs. */
#ifndef ALBEDO_BINDING_GC_ANCHOR_TRACING_H
#define ALBEDO_BINDING_GC_ANCHOR_TRACING_H

#include "binding/support/binding_state.h"

/* Counts anchored values, excluding the userdata of loaders. */
typedef struct AnchorAccounting {
  size_t value_count; /* an upper bound */
  size_t trace_credit, trace_cost;
  size_t baseline_value_count; /* the minimum of `value_count` since the last run of the bridge */
  size_t bridge_threshold;     /* the size of Lua's heap that starts the next run */
  unsigned added_count;        /* anchors added since anchors_ensure_capacity last checked Lua's heap size */
  bool has_held_values, is_bridge_requested;
  bool has_turnover; /* the last run of the bridge, or a trace since, released many values */
} AnchorAccounting;

/* Counts a value that is about to be anchored. It runs no finalizer. */
void anchors_track_value(lua_State *L, BindingState *binding);

/* Releases the anchors that no root reaches. Every loader is a root. It allocates nothing in Lua. */
void anchors_release_unreachable(BindingState *binding);

/* Schedules the next run of the bridge, after one that began with `previous_value_count` values. */
void anchors_schedule_bridge(lua_State *L, BindingState *binding, size_t previous_value_count);

/* Whether enough values have accumulated to amortize a run of the bridge. */
bool anchors_should_run_bridge(lua_State *L, const BindingState *binding);

/* Postpones that run and returns true if the values are accumulating as live data, and none can be part of a cycle. */
bool anchors_postpone_bridge(lua_State *L, BindingState *binding);

#endif
