#include "runtime/collect.h"

#include "base/size.h"
#include "heap/reachability.h"
#include "invoke/library_references.h"
#include "loading/roots.h"
#include "runtime/runtime.h"

const char OLD_GROWTH_CAUSE[] = "Ergonomics";

static void run_collection(Runtime *runtime, CollectionState *collection, bool is_full) {
  ASSERT_SAFEPOINT_ALLOWED();
  Universe *universe = &runtime->universe;
  ClassLoaderGraph *loader_graph = &runtime->loader_graph;
  GcEvent *record = &collection->record;
  size_t loader_count = count_visible_loaders(loader_graph), class_count = loader_graph->class_count;
  size_t dropped_cache_count = record->cycle.soft_cleared;
  CollectionPlan plan = {(unsigned)universe->options.gc_threads, (unsigned)universe->options.tenuring_threshold,
                         collection->soft_cutoff, record->cause == OLD_GROWTH_CAUSE};
  (is_full ? heap_collect : heap_scavenge)(universe->heap, &plan, &record->cycle);
  universe->head.epoch++;
  release_retired_libraries(&runtime->call_runtime);
  size_t used_bytes = get_used_heap_bytes(&record->cycle.after);
  runtime->soft_policy.free_heap_bytes = used_bytes < universe->options.heap ? universe->options.heap - used_bytes : 0;
  record->full = is_full;
  record->workers = is_full ? 1 : plan.workers;
  record->cycle.soft_cleared += dropped_cache_count;
  record->unloaded_loaders = loader_count - count_visible_loaders(loader_graph);
  record->unloaded_classes = class_count - loader_graph->class_count;
  if (!is_full)
    gc_policy_record_promotion(runtime, record->cycle.promoted);
  else if (universe->jdk_profile && universe->jdk_profile->samples_full_promotion)
    gc_policy_record_promotion(runtime, subtract_saturating(record->cycle.after.old, record->cycle.before.old));
  collection_finish(runtime, record);
}

void runtime_finish_full(Runtime *runtime, CollectionState *collection) {
  run_collection(runtime, collection, true);
  gc_policy_record_full_collection(runtime);
}

Status runtime_collect(Runtime *runtime, const char *cause, bool clear_soft, GcEvent *record) {
  ASSERT_SAFEPOINT_ALLOWED();
  if (!heap_reserve_pins(runtime->universe.heap)) return SET_NO_MEMORY_ERROR(&runtime->universe.error);
  CollectionState full;
  full.is_young = false;
  collection_start(runtime, &full.record, cause);
  full.clear_soft = clear_soft;
  if (runtime->universe.hooks.collect) {
    TRY(runtime->universe.hooks.collect(&runtime->universe, &full));
  } else {
    runtime_apply_soft_policy(runtime, &full);
    runtime_finish_full(runtime, &full);
  }
  if (record) *record = full.record;
  return ALBEDO_OK;
}

Status runtime_scavenge(Runtime *runtime, const char *cause, GcEvent *record) {
  ASSERT_SAFEPOINT_ALLOWED();
  /* The embedder's dead values may still hold what this scavenge could free. */
  if (runtime->universe.hooks.release_young_loaders &&
      (roots_has_young_unloadable_loader(&runtime->loader_graph) || runtime_has_idle_jdk_accessor(runtime)))
    runtime->universe.hooks.release_young_loaders(&runtime->universe);
  if (!heap_can_scavenge(runtime->universe.heap)) return runtime_collect(runtime, "Promotion Failure", false, record);
  if (!heap_reserve_pins(runtime->universe.heap)) return SET_NO_MEMORY_ERROR(&runtime->universe.error);
  heap_prepare_scavenge(runtime->universe.heap, (unsigned)runtime->universe.options.gc_threads);
  CollectionState young;
  collection_start(runtime, &young.record, cause);
  if (runtime->universe.hooks.before_scavenge) runtime->universe.hooks.before_scavenge(&runtime->universe);
  young.clear_soft = false;
  young.is_young = true;
  runtime_apply_soft_policy(runtime, &young);
  run_collection(runtime, &young, false);
  if (record) *record = young.record;
  return young.record.cycle.promotion_failed ? runtime_collect(runtime, "Promotion Failure", false, nullptr)
                                             : ALBEDO_OK;
}

void runtime_compact_heap(Runtime *runtime, const char *cause) {
  CollectionState collection = {.soft_cutoff = SOFT_CUTOFF_KEEP_ALL};
  collection_start(runtime, &collection.record, cause);
  runtime->universe.unloading_lock_count++;
  run_collection(runtime, &collection, true);
  runtime->universe.unloading_lock_count--;
}
