/* The record of each collection: its timing and statistics, the totals, and the most recent records. Ids are
   consecutive from 1. */
#ifndef ALBEDO_RUNTIME_GC_HISTORY_H
#define ALBEDO_RUNTIME_GC_HISTORY_H

#include "diagnostics/events.h"

typedef struct albedo_runtime Runtime;

/* Enough to chart a long experiment, and under 100 KB. */
constexpr uint64_t RECENT_COLLECTIONS = 256;

typedef struct GcHistory {
  double start_seconds; /* get_monotonic_seconds when the runtime opened */
  uint64_t young_count, full_count;
  double total_seconds;
  GcEvent *recent; /* a ring buffer, indexed by id modulo RECENT_COLLECTIONS */
} GcHistory;

/* A collection in progress. */
typedef struct CollectionState {
  GcEvent record;
  double soft_cutoff; /* soft references that were last used before it are cleared */
  bool clear_soft, is_young;
} CollectionState;

/* Returns false if the system has no memory. */
[[nodiscard]] bool gc_history_open(GcHistory *history);
void gc_history_close(GcHistory *history);

/* The seconds since the runtime opened. */
double gc_history_get_uptime(const GcHistory *history);

/* The bytes of class metadata in use: under a profile, those of its metaspace. */
size_t runtime_get_metadata_bytes(const Runtime *runtime);

/* Initializes `record` and starts its timers. `cause` is a static string. */
void collection_start(Runtime *runtime, GcEvent *record, const char *cause);

/* Completes `record`, adds it to the history, and posts its event. */
void collection_finish(Runtime *runtime, GcEvent *record);

uint64_t runtime_count_collections(const Runtime *runtime);

/* The collection with `id`, or nullptr if it is not among the recent ones. */
const GcEvent *runtime_find_gc_event(const Runtime *runtime, uint64_t id);

#endif
