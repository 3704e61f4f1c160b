/* Decides when to collect. Allocation never collects: a caller first ensures capacity, which is a safepoint. The inline
   fast path of that is runtime_ensure_capacity, in runtime.h. */
#ifndef ALBEDO_RUNTIME_GC_POLICY_H
#define ALBEDO_RUNTIME_GC_POLICY_H

#include "runtime/gc_history.h"

/* The exponential averages, in bytes, from which HotSpot predicts the next promotion. */
typedef struct PromotionStatistics {
  size_t average, deviation, sample_count;
} PromotionStatistics;

typedef struct GcPolicy {
  size_t metadata_trigger;         /* the lower threshold, but 0 under stress, so that one comparison tests all */
  size_t young_metadata_threshold; /* see young_unloading.h */
  size_t metaspace_gc_threshold;   /* the metadata size that starts a full collection */
  size_t live_metadata_bytes, live_class_count; /* after the last full collection */
  size_t library_bytes;                         /* mapped for the classes that were defined since then */
  PromotionStatistics promotion;
} GcPolicy;

/* Recomputes the thresholds after the options have changed. */
void runtime_update_gc_trigger(Runtime *runtime);

/* Recomputes the thresholds from what a full collection has left. */
void gc_policy_record_full_collection(Runtime *runtime);

void gc_policy_record_promotion(Runtime *runtime, size_t promoted_bytes);

/* Call it after a definition. Only unloading frees a class's libraries and its shape, so a shortage of either makes the
   next safepoint run a full collection. */
void runtime_add_external_bytes(Runtime *runtime, size_t library_bytes);

/* Each collects if necessary: for `heap_bytes` and about `metadata_bytes`, or for an object of `bytes` that never
   moves. Both run hooks. */
Status runtime_ensure_capacity_slow(Runtime *runtime, size_t heap_bytes, size_t metadata_bytes);
Status runtime_ensure_immovable_capacity(Runtime *runtime, size_t bytes);

#endif
