#include "runtime/gc_history.h"

#include "base/clock.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <sys/resource.h>

bool gc_history_open(GcHistory *history) {
  *history = (GcHistory){get_monotonic_seconds(), .recent = malloc(RECENT_COLLECTIONS * sizeof(GcEvent))};
  return history->recent != nullptr;
}

void gc_history_close(GcHistory *history) { free(history->recent); }

double gc_history_get_uptime(const GcHistory *history) { return get_monotonic_seconds() - history->start_seconds; }

static double convert_to_seconds(struct timeval time) { return (double)time.tv_sec + (double)time.tv_usec * 1e-6; }

/* Processor times cost a system call, so they are measured only while gc events have a subscriber. */
static void add_processor_time(const Runtime *runtime, GcEvent *record, double sign) {
  struct rusage usage;
  if (!record->timed || getrusage(runtime->universe.options.gc_threads > 1 ? RUSAGE_SELF : RUSAGE_THREAD, &usage))
    return;
  record->user_seconds += sign * convert_to_seconds(usage.ru_utime);
  record->system_seconds += sign * convert_to_seconds(usage.ru_stime);
}

size_t runtime_get_metadata_bytes(const Runtime *runtime) {
  return runtime->universe.jdk_profile ? runtime->loader_graph.metaspace.used_bytes : runtime->universe.memory.bytes;
}

/* HotSpot has neither of these causes. Only its test interface can request a young collection. */
static const char *get_hotspot_cause(const char *cause) {
  if (strcmp(cause, "Explicit") == 0) return "WhiteBox Initiated Young GC";
  return strcmp(cause, "Promotion Failure") == 0 ? "Allocation Failure" : cause;
}

void collection_start(Runtime *runtime, GcEvent *record, const char *cause) {
  struct timespec date;
  clock_gettime(CLOCK_REALTIME, &date);
  *record = (GcEvent){.cause = runtime->universe.jdk_profile ? get_hotspot_cause(cause) : cause,
                      .date = (double)date.tv_sec + (double)date.tv_nsec * 1e-9,
                      .metadata_before = runtime_get_metadata_bytes(runtime),
                      .timed = runtime->loader_graph.events.is_subscribed[EVENT_GC]};
  add_processor_time(runtime, record, -1);
  record->time = gc_history_get_uptime(&runtime->gc_history);
}

void collection_finish(Runtime *runtime, GcEvent *record) {
  GcHistory *history = &runtime->gc_history;
  ASSERT(record->cause && record->id == 0);
  ++*(record->full ? &history->full_count : &history->young_count);
  record->id = runtime_count_collections(runtime);
  record->metadata_bytes = runtime_get_metadata_bytes(runtime);
  record->dictionary_entries = runtime->loader_graph.dictionary.count;
  record->seconds = gc_history_get_uptime(history) - record->time;
  add_processor_time(runtime, record, 1);
  history->total_seconds += record->seconds;
  history->recent[record->id % RECENT_COLLECTIONS] = *record;
  events_post_collection(&runtime->loader_graph.events, record);
}

uint64_t runtime_count_collections(const Runtime *runtime) {
  return runtime->gc_history.young_count + runtime->gc_history.full_count;
}

const GcEvent *runtime_find_gc_event(const Runtime *runtime, uint64_t id) {
  uint64_t last_id = runtime_count_collections(runtime);
  bool is_recent = id >= 1 && id <= last_id && last_id - id < RECENT_COLLECTIONS;
  return is_recent ? &runtime->gc_history.recent[id % RECENT_COLLECTIONS] : nullptr;
}
