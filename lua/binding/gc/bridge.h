/* Collects cycles that run through both Lua's heap and Albedo's. An anchor is a root for Lua and a handle is a root for
   Albedo, so neither collector can free such a cycle alone. */
#ifndef ALBEDO_BINDING_GC_BRIDGE_H
#define ALBEDO_BINDING_GC_BRIDGE_H

#include "binding/support/binding_state.h"

typedef struct BridgeState {
  size_t lua_bytes_after_full_gc; /* the size of Lua's heap after the last full collection */
  bool has_new_loader;            /* a loader that can unload has anchored a value since then */
  bool may_unload_as_peer;        /* set by its own full collection, cleared by one that a peer causes */
} BridgeState;

/* Frees the Lua values, cyclic ones included, that only unreachable objects hold, in every runtime of `binding`'s Lua
   state. It collects no heap, and runs finalizers. `binding` need not have a runtime yet. */
void bridge_collect_values(lua_State *L, BindingState *binding);

/* The safepoint before anchor_value. Anchors may be the only roots of Lua's garbage, so it runs the bridge as Lua's
   heap grows. It runs a full collection if that heap has doubled since the last one, and grown by more than the
   `metaspace` option, or by a fraction of it if new loaders may hold the garbage. */
void anchors_ensure_capacity(lua_State *L, BindingState *binding, size_t heap_bytes, size_t metadata_bytes);

/* The core's hook for a full collection. */
[[nodiscard]] Status bridge_collect(Universe *universe, CollectionState *full);

#endif
