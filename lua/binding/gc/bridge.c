/* The algorithm of Mono's GC bridge: mirror the heap's paths from each userdata to anchored values as Lua references,
   drop the anchors, run Lua's collector, anchor the survivors, and only then mark and compact the heap. A cycle may run
   through several runtimes of the Lua state, so the others are mirrored too, as peers. */
#include "binding/gc/bridge.h"

#include "base/size.h"
#include "binding/gc/anchor_tracing.h"
#include "binding/gc/anchors.h"
#include "binding/gc/cross_heap_state.h"
#include "binding/gc/handle_table.h"
#include "binding/gc/object_proxy.h"
#include "binding/gc/pacing.h"
#include "binding/gc/safepoint.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/events.h"
#include "binding/support/lua_collector.h"
#include "binding/support/module_state.h"
#include "binding/support/protected_call.h"
#include "heap/bridge_graph.h"
#include "heap/reachability.h"

#include <stdlib.h>

/* Only a full collection releases the bodies and the static values of a dropped loader. A profile leaves that to the
   policy of its JDK. */
static bool may_have_dropped_loaders(const BindingState *binding) {
  const Universe *universe = &binding->runtime->universe;
  return binding->bridge->has_new_loader && universe->options.class_unloading && !universe->jdk_profile;
}

static bool has_lua_heap_grown(lua_State *L, const BindingState *binding) {
  constexpr size_t MIN_PROFILE_GROWTH_BYTES = 256 << 20; /* a JDK has no such cause, and a small `metaspace` */
  constexpr size_t MIN_LOADER_GROWTH_BYTES = 16 << 20;
  constexpr size_t METASPACE_TO_LOADER_GROWTH_RATIO = 16; /* so that a very large `metaspace` still disables this */
  size_t bytes = get_lua_heap_bytes(L), previous_bytes = binding->bridge->lua_bytes_after_full_gc;
  size_t min_growth_bytes = binding->runtime->universe.options.metaspace;
  if (binding->runtime->universe.jdk_profile) min_growth_bytes = size_max(min_growth_bytes, MIN_PROFILE_GROWTH_BYTES);
  if (may_have_dropped_loaders(binding) && min_growth_bytes > MIN_LOADER_GROWTH_BYTES)
    min_growth_bytes = size_max(min_growth_bytes / METASPACE_TO_LOADER_GROWTH_RATIO, MIN_LOADER_GROWTH_BYTES);
  return bytes > 2 * previous_bytes && bytes - previous_bytes > min_growth_bytes;
}

void anchors_ensure_capacity(lua_State *L, BindingState *binding, size_t heap_bytes, size_t metadata_bytes) {
  ASSERT_SAFEPOINT_ALLOWED();
  constexpr unsigned ANCHORS_PER_HEAP_CHECK = 16;
  if (binding->anchors->added_count >= ANCHORS_PER_HEAP_CHECK) {
    binding->anchors->added_count = 0;
    bool needs_bridge = anchors_should_run_bridge(L, binding);
    if (has_lua_heap_grown(L, binding) || (needs_bridge && may_have_dropped_loaders(binding))) {
      CHECK(binding, runtime_collect(binding->runtime, "Lua Heap Growth", false, nullptr));
      events_deliver(L, binding);
    } else if (needs_bridge && !anchors_postpone_bridge(L, binding)) {
      bridge_collect_values(L, binding);
    }
  }
  binding_ensure_capacity(L, binding, heap_bytes, metadata_bytes);
}

/* A runtime whose heap is mirrored. */
typedef struct Participant {
  BindingState *binding;
  BridgeGraph graph;
} Participant;

typedef struct Bridge {
  BindingState *binding;
  CollectionState *full; /* of `binding`; nullptr if no heap is to be collected */
  Participant *participants;
  size_t participant_count;
  bool is_finished;
} Bridge;

/* Anchors the survivors and removes the mirror. */
static void restore_anchors(const Participant *participant) {
  NO_SAFEPOINT_SCOPE();
  BindingState *binding = participant->binding;
  lua_State *registry_thread = binding->registry_thread;
  if (lua_istable(registry_thread, REGISTRY_SURVIVORS))
    for (lua_pushnil(registry_thread); lua_next(registry_thread, REGISTRY_SURVIVORS); lua_pop(registry_thread, 1)) {
      lua_rawgeti(registry_thread, -2, 1);
      lua_rawseti(registry_thread, REGISTRY_ANCHORS, lua_tointeger(registry_thread, -2));
    }
  lua_pushnil(registry_thread);
  lua_replace(registry_thread, REGISTRY_SURVIVORS);
  for (size_t i = 0; i < participant->graph.source_count; i++) {
    if (!handle_push(registry_thread, binding, participant->graph.sources[i].handle)) continue;
    lua_pushnil(registry_thread);
    lua_setiuservalue(registry_thread, -2, PROXY_MIRROR);
    lua_pop(registry_thread, 1);
  }
}

static bool has_wrapper_without_value(const BindingState *binding) {
  const ForeignTable *table = &binding->runtime->foreign;
  for (uint32_t id = 1; id <= table->last_id; id++) {
    if (!table->slots.items[id].wrapper) continue;
    bool has_value = lua_rawgeti(binding->registry_thread, REGISTRY_ANCHORS, id) != LUA_TBOOLEAN;
    lua_pop(binding->registry_thread, 1);
    if (!has_value) return true;
  }
  return false;
}

/* A peer's heap is collected only if a loader has lost a Lua value, and must therefore unload. */
static void finish_peer(BindingState *peer, const Bridge *bridge) {
  anchors_release_unreachable(peer);
  if (!bridge->full || !peer->bridge->may_unload_as_peer || !has_wrapper_without_value(peer)) return;
  if (!heap_reserve_pins(peer->runtime->universe.heap)) return; /* then add_peers made its loaders roots */
  CollectionState full = {.soft_cutoff = SOFT_CUTOFF_KEEP_ALL};
  collection_start(peer->runtime, &full.record, bridge->full->record.cause);
  runtime_finish_full(peer->runtime, &full);
  peer->bridge->may_unload_as_peer = false;
}

/* Applies the result of Lua's collection to each participant's heap. It allocates nothing in Lua, and is idempotent. */
static void finish_bridge_collection(Bridge *bridge) {
  BindingState *collected_binding = bridge->full ? bridge->binding : nullptr;
  if (bridge->is_finished) return;
  bridge->is_finished = true;
  if (bridge->binding->module->cross_heap->bridge == bridge) bridge->binding->module->cross_heap->bridge = nullptr;
  for (size_t i = 0; i < bridge->participant_count; i++) {
    Participant *participant = &bridge->participants[i];
    restore_anchors(participant);
    bridge_graph_free(&participant->graph);
    if (participant->binding != collected_binding) finish_peer(participant->binding, bridge);
  }
  free(bridge->participants);
  if (!collected_binding) return;
  handles_sweep_all(collected_binding);
  runtime_finish_full(collected_binding->runtime, bridge->full);
}

/* Lua finalizes the newest object first, so this runs before any script can see a value that lost its anchor. */
static int finish_before_finalizers(lua_State *L) {
  Bridge *bridge = get_module_state(L)->cross_heap->bridge;
  if (bridge) finish_bridge_collection(bridge);
  return 0;
}

/* Stack indices in drop_anchors and its callees. */
typedef enum MirrorStackIndex {
  CANARY_INDEX = 2, /* a weak table that is empty once an emergency collection has run */
  CELLS_INDEX,      /* anchor id -> its liveness cell, or false if the heap's roots reach it */
  NODES_INDEX,      /* graph node + 1 -> the list of its targets */
  SURVIVORS_INDEX,  /* liveness cell (weak) -> anchor id */
} MirrorStackIndex;

static void push_target(lua_State *L, uint32_t target) {
  bool is_foreign = target & BRIDGE_TARGET_FOREIGN;
  lua_rawgeti(L, is_foreign ? CELLS_INDEX : NODES_INDEX, is_foreign ? target & ~BRIDGE_TARGET_FOREIGN : target + 1);
}

/* Creates a liveness cell, a table with the anchored value, for each anchor that the heap's roots do not reach. The
   anchor is restored if its cell survives Lua's collection. */
static void create_liveness_cells(lua_State *L, const Participant *participant) {
  const ForeignTable *table = &participant->binding->runtime->foreign;
  for (size_t i = 0; i < participant->graph.rooted_count; i++) {
    lua_pushboolean(L, false);
    lua_rawseti(L, CELLS_INDEX, participant->graph.rooted[i]);
  }
  for (uint32_t id = 1; id <= table->last_id; id++, lua_settop(L, SURVIVORS_INDEX)) {
    if (!table->slots.items[id].wrapper || lua_rawgeti(L, CELLS_INDEX, id) != LUA_TNIL) continue;
    lua_createtable(L, 1, 0);
    registry_push_item(L, participant->binding, REGISTRY_ANCHORS, id);
    lua_rawseti(L, -2, 1);
    lua_pushvalue(L, -1);
    lua_rawseti(L, CELLS_INDEX, id);
    lua_pushinteger(L, id);
    lua_rawset(L, SURVIVORS_INDEX);
  }
}

static void mirror_graph(lua_State *L, const Participant *participant) {
  const BridgeGraph *graph = &participant->graph;
  for (size_t node = 0; node < graph->node_count; node++) {
    uint32_t first = graph->first_target[node], count = graph->first_target[node + 1] - first;
    lua_createtable(L, (int)count, 0);
    for (uint32_t i = 0; i < count; i++) {
      push_target(L, graph->targets[first + i]);
      lua_rawseti(L, -2, i + 1);
    }
    lua_rawseti(L, NODES_INDEX, (lua_Integer)node + 1);
  }
  for (size_t i = 0; i < graph->source_count; i++, lua_settop(L, SURVIVORS_INDEX)) {
    if (!handle_push(L, participant->binding, graph->sources[i].handle)) continue;
    push_target(L, graph->sources[i].target);
    lua_setiuservalue(L, -2, PROXY_MIRROR);
  }
}

static void mirror_participant(lua_State *L, const Participant *participant) {
  ASSERT(lua_gettop(L) == CANARY_INDEX);
  BindingState *binding = participant->binding;
  const ForeignTable *table = &binding->runtime->foreign;
  lua_createtable(L, (int)table->last_id, 0);
  lua_createtable(L, (int)participant->graph.node_count, 0);
  push_weak_table(L, binding, REGISTRY_WEAK_KEYS, 0, (int)(table->count - participant->graph.rooted_count));
  create_liveness_cells(L, participant);
  mirror_graph(L, participant);
  registry_pop_into(L, binding, REGISTRY_SURVIVORS);
  lua_settop(L, CANARY_INDEX);
}

/* Lua's collector is stopped, but a failed allocation still runs an emergency collection. That may queue finalizers
   ahead of finish_before_finalizers, so the anchors are kept if the canary was collected. */
static int drop_anchors(lua_State *L) {
  Bridge *bridge = lua_touserdata(L, 1);
  push_weak_table(L, bridge->binding, REGISTRY_WEAK_KEYS, 0, 1);
  lua_newtable(L);
  lua_pushboolean(L, true);
  lua_rawset(L, CANARY_INDEX);
  for (size_t i = 0; i < bridge->participant_count; i++) mirror_participant(L, &bridge->participants[i]);
  push_sentinel(L, finish_before_finalizers);
  lua_pushnil(L);
  if (!lua_next(L, CANARY_INDEX)) return 0;
  for (size_t i = 0; i < bridge->participant_count; i++, lua_pop(L, 1)) {
    BindingState *binding = bridge->participants[i].binding;
    registry_push(L, binding, REGISTRY_SURVIVORS);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
      anchor_release(&binding->runtime->universe, (uint32_t)lua_tointeger(L, -1));
  }
  bridge->binding->module->cross_heap->bridge = bridge;
  return 0;
}

/* Adds `binding` if it has an anchor that its own roots do not reach. Returns whether a userdata reaches such an
   anchor, without which no cycle runs through this heap. */
static bool add_participant(Bridge *bridge, BindingState *binding, double soft_cutoff) {
  ASSERT(bridge->participant_count <= binding->module->runtime_count);
  Runtime *runtime = binding->runtime;
  ASSERT(runtime);
  BridgeGraph graph;
  if (!runtime->foreign.count) return false;
  handles_sweep_all(binding);
  if (!heap_build_bridge_graph(runtime->universe.heap, soft_cutoff, runtime->foreign.count, &graph)) return false;
  if (graph.rooted_count == runtime->foreign.count) {
    bridge_graph_free(&graph);
    return false;
  }
  bridge->participants[bridge->participant_count++] = (Participant){binding, graph};
  return graph.source_count;
}

/* A peer's loaders are roots unless `may_unload_as_peer` is set, so other runtimes cause at most one full collection of
   the peer for each of its own. */
static void add_peers(Bridge *bridge) {
  for (BindingState *peer = bridge->binding->module->first_binding; peer; peer = peer->next_binding) {
    if ((bridge->full && peer == bridge->binding) || peer->close_state != RUNTIME_OPEN) continue;
    bool keeps_loaders =
        !bridge->full || !peer->bridge->may_unload_as_peer || !heap_reserve_pins(peer->runtime->universe.heap);
    if (keeps_loaders && !peer->anchors->value_count) continue;
    peer->runtime->universe.unloading_lock_count += keeps_loaders;
    add_participant(bridge, peer, SOFT_CUTOFF_KEEP_ALL);
    peer->runtime->universe.unloading_lock_count -= keeps_loaders;
  }
}

/* Requires that no finalizer is pending. If an allocation fails, all anchors are kept. */
static void mark_cross_heap_references(lua_State *L, Bridge *bridge) {
  BindingState *binding = bridge->binding;
  bridge->participants = calloc(binding->module->runtime_count + 1, sizeof *bridge->participants);
  if (!bridge->participants) return;
  if (!bridge->full || add_participant(bridge, binding, bridge->full->soft_cutoff)) add_peers(bridge);
  if (bridge->participant_count) binding_run_isolated(L, binding, drop_anchors, bridge);
  if (binding->module->cross_heap->bridge) lua_gc(L, LUA_GCCOLLECT);
}

/* Returns whether Lua's collector ran, which is impossible inside a finalizer. */
static bool run_bridge(lua_State *L, BindingState *binding, CollectionState *full) {
  ASSERT_SAFEPOINT_ALLOWED();
  Bridge bridge = {.binding = binding, .full = full};
  bool can_collect_lua = !is_in_finalizer(L) && lua_checkstack(L, 2);
  size_t value_count = binding->anchors->value_count;
  binding->module->cross_heap->bridge_depth++;
  binding->active_lua_call_count++;
  if (can_collect_lua) {
    if (binding->runtime) binding->runtime->temporary_root = nullptr;
    lua_gc(L, LUA_GCCOLLECT); /* a pending finalizer could change a heap after it was mirrored */
  }
  if (full) runtime_apply_soft_policy(binding->runtime, full);
  if (can_collect_lua) mark_cross_heap_references(L, &bridge);
  finish_bridge_collection(&bridge);
  ASSERT(binding->module->cross_heap->bridge != &bridge);
  if (can_collect_lua && full) pacing_review_full_collection(L, binding, &full->record);
  if (can_collect_lua && binding->runtime) anchors_schedule_bridge(L, binding, value_count);
  binding->active_lua_call_count--;
  binding->module->cross_heap->bridge_depth--;
  binding->L = L;
  return can_collect_lua;
}

void bridge_collect_values(lua_State *L, BindingState *binding) { run_bridge(L, binding, nullptr); }

Status bridge_collect(Universe *universe, CollectionState *full) {
  BindingState *binding = get_binding(universe);
  if (run_bridge(binding->L, binding, full)) {
    binding->bridge->lua_bytes_after_full_gc = get_lua_heap_bytes(binding->L);
    binding->bridge->has_new_loader = false;
  }
  binding->bridge->may_unload_as_peer = true;
  return ALBEDO_OK;
}
