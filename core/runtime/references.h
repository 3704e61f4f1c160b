/* Weak and soft references, and the policy that clears soft ones. Cached reflection data follows the same policy. Each
   use is stamped with the soft clock's value at the last collection, as in HotSpot's LRUMaxHeapPolicy. */
#ifndef ALBEDO_RUNTIME_REFERENCES_H
#define ALBEDO_RUNTIME_REFERENCES_H

#include "runtime/gc_history.h"

typedef struct SoftPolicy {
  size_t free_heap_bytes; /* after the last collection */
  double advanced_ms;     /* the sum of the arguments of runtime_advance_soft_clock */
} SoftPolicy;

/* The caller has ensured capacity for a Reference. `referent` may be nullptr. The new object has no class. */
Status reference_create(Runtime *runtime, Object *referent, bool is_soft, Object **reference);

/* Returns nullptr once `reference` is cleared. It counts as a use of a soft reference. */
Object *reference_get_referent(const Runtime *runtime, Object *reference);

static inline bool reference_is_soft(const Object *reference) {
  return ((const Reference *)reference)->last_use_time > 0;
}
static inline bool reference_is_cleared(const Object *reference) { return !((const Reference *)reference)->referent; }

/* In milliseconds; always above 0. */
double runtime_get_soft_clock(const Runtime *runtime);
void runtime_advance_soft_clock(Runtime *runtime, double milliseconds);

/* Sets `collection->soft_cutoff`, and drops the reflection data that was last used before it, with the accessors that
   only that data holds. */
void runtime_apply_soft_policy(Runtime *runtime, CollectionState *collection);

/* Under a profile: whether the next scavenge will drop some accessor, unless the embedder still holds its method. */
bool runtime_has_idle_jdk_accessor(const Runtime *runtime);

#endif
