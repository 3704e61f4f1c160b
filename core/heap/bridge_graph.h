/* The reachability from foreign handles to Foreign objects, as an acyclic graph that is no larger than the object
   graph. Another collector can mirror it to find garbage cycles that span both heaps. */
#ifndef ALBEDO_HEAP_BRIDGE_GRAPH_H
#define ALBEDO_HEAP_BRIDGE_GRAPH_H

#include "heap/heap.h"

/* A target is a Foreign's id if BRIDGE_TARGET_FOREIGN is set in it, else the index of a node. */
constexpr uint32_t BRIDGE_TARGET_FOREIGN = UINT32_C(1) << 31;

typedef struct BridgeSource {
  uint32_t handle; /* a number in a foreign block */
  uint32_t target;
} BridgeSource;

typedef struct BridgeGraph {
  /* Ids that the heap's own roots reach: pins, scan_strong and blocks that are not foreign. The graph omits them. */
  uint32_t *rooted;
  size_t rooted_count;
  /* Node n points at targets[first_target[n]] up to targets[first_target[n + 1]]: two or more, each an id or an
     earlier node. */
  uint32_t *first_target, *targets;
  size_t node_count;
  /* Only the handles that reach an id that is not rooted. */
  BridgeSource *sources;
  size_t source_count;
} BridgeGraph;

/* Follows the same edges as a full collection with `soft_cutoff`, and moves nothing. `foreign_count` is the number of
   Foreign objects, so that marking can stop once all are rooted. Returns false if allocation fails. */
[[nodiscard]] bool heap_build_bridge_graph(Heap *heap, double soft_cutoff, size_t foreign_count, BridgeGraph *graph);
void bridge_graph_free(BridgeGraph *graph);

#endif
