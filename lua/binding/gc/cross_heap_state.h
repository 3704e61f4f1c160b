/* The state of gc/ that all runtimes of one Lua state share. */
#ifndef ALBEDO_BINDING_GC_CROSS_HEAP_STATE_H
#define ALBEDO_BINDING_GC_CROSS_HEAP_STATE_H

#include <stddef.h>

typedef struct CrossHeapState {
  struct Bridge *bridge;   /* the run of the bridge that has dropped its anchors, if any */
  unsigned bridge_depth;   /* active runs of the bridge; a finalizer may nest one */
  size_t paced_lua_bytes;  /* the smallest size of Lua's heap since pacing last ran a major collection */
  bool has_cycle_sentinel; /* a finalizer will trace the heaps after Lua's next cycle */
} CrossHeapState;

#endif
