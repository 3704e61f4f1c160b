/* Runs one collection. Objects move and classes unload nowhere else. gc_policy.h decides when. */
#ifndef ALBEDO_RUNTIME_COLLECT_H
#define ALBEDO_RUNTIME_COLLECT_H

#include "runtime/gc_history.h"

/* The cause of a full collection that the growth of the old generation starts; HotSpot's term. Compared by address. */
extern const char OLD_GROWTH_CAUSE[];

/* Both run hooks. A scavenge is followed by a full collection if the old generation overflows. `record` may be nullptr.
 */
Status runtime_scavenge(Runtime *runtime, const char *cause, GcEvent *record);
Status runtime_collect(Runtime *runtime, const char *cause, bool clear_soft, GcEvent *record);

/* The last step of a full collection, after collection_start and runtime_apply_soft_policy. The `collect` hook calls
   it, so that the embedder's collector can run between the steps. */
void runtime_finish_full(Runtime *runtime, CollectionState *collection);

/* A full collection that moves objects, but unloads no class and clears no soft reference. */
void runtime_compact_heap(Runtime *runtime, const char *cause);

#endif
