/* One worker of a scavenge. An object is copied when it is first reached, and the original's header then holds the
   copy's address. The copy's slots are pushed on the worker's stack, so copying is depth first. */
#ifndef ALBEDO_HEAP_SCAVENGE_WORKER_H
#define ALBEDO_HEAP_SCAVENGE_WORKER_H

#include "heap/object_scan.h"
#include "heap/survivors.h"
#include "heap/worker_pool.h"

typedef struct PromotionBuffer {
  Span free;
  size_t allocated_bytes; /* from its space, minus the released bytes */
} PromotionBuffer;

typedef struct ScavengeWorker {
  Tracer tracer;
  HeapState *state;
  WorkerPool *pool; /* nullptr in a serial scavenge */
  ReferenceMapCache reference_maps;
  uint8_t *block_offsets;
  uintptr_t young_start;
  size_t young_bytes;
  uintptr_t condemned_start; /* eden and the `from` survivor space */
  size_t condemned_bytes;
  unsigned tenuring_threshold; /* objects of this age are promoted */
  unsigned publish_countdown;
  uintptr_t region; /* the locked region, or 0 */
  bool *region_lock;
  double soft_cutoff;
  void **stack, **bottom, **top; /* the tasks below `bottom` were published */
  PromotionBuffer survivor, old;
  size_t waste;                            /* fillers left in the old space */
  size_t bytes_by_age[HEADER_MAX_AGE + 1]; /* copied to the survivor space */
  ReferenceList references;                /* weak ones, whose referents are condemned */
} ScavengeWorker;

static inline Object *get_forwardee(uint64_t header) { return (Object *)(uintptr_t)(header - HEADER_FORWARDED); }

/* Eden and the survivor space in use. */
Span get_condemned_span(const HeapState *state);

void scavenge_worker_start(ScavengeWorker *worker, HeapState *state, WorkerPool *pool, const CollectionPlan *plan,
                           void **stack);

/* Treats as roots the slots of `object` within `range`. `object` must not move in this scavenge. */
void scavenge_worker_scan(ScavengeWorker *worker, Object *object, Span range);

/* Copies everything reachable from the visited slots, together with the other workers, and releases the buffers. */
void scavenge_worker_finish(ScavengeWorker *worker);

#endif
