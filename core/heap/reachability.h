/* Marking without a collection: nothing moves, nothing is freed, and no statistic changes. */
#ifndef ALBEDO_HEAP_REACHABILITY_H
#define ALBEDO_HEAP_REACHABILITY_H

#include "heap/heap.h"

/* A soft cutoff after a weak reference's timestamp, 0, and before the clock's start, 1. */
constexpr double SOFT_CUTOFF_KEEP_ALL = 0.5;

/* Marks from the roots of a full collection, with every soft reference strong, and calls `sweep`, which may use
   heap_get_survivor. Weak references to unmarked objects are cleared, so those objects stay unreachable. Returns the
   cost, in words read. */
size_t heap_trace_reachability(Heap *heap, void (*sweep)(void *context), void *context);

#endif
