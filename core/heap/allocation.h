/* The allocator's interface to the collector. The bytes of all spaces and immovable arrays never exceed `limit`. */
#ifndef ALBEDO_HEAP_ALLOCATION_H
#define ALBEDO_HEAP_ALLOCATION_H

#include "heap/state.h"

/* Returns the unused allocation buffer to eden, so that eden can be iterated or evacuated. */
void eden_retire(HeapState *state);

/* Prepares eden, which holds only pinned objects, for allocation after a collection. `previous_top` is its top before
   the collection.

   Under AddressSanitizer, allocation in a nearly empty eden resumes at `previous_top`. Otherwise, when every allocation
   collects, each object would reuse the previous one's address, and a stale pointer would go undetected. */
void eden_reopen(HeapState *state, char *previous_top);

bool old_exceeds_capacity(const HeapState *state);

/* Lets the old generation double before its next collection, so that garbage is proportional to live data, and
   collection time to the promoted bytes. */
void update_old_gc_threshold(HeapState *state);

#endif
