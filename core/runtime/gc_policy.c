#include "runtime/gc_policy.h"

#include "base/size.h"
#include "model/jdk_objects.h"
#include "runtime/runtime.h"
#include "runtime/young_unloading.h"

/* The metadata that a lookup or a link may allocate without a safepoint. Collecting this far below max_metaspace makes
   a collection precede an OutOfMemoryError. */
static constexpr size_t METADATA_SLACK = 16 << 10;
static constexpr size_t LIBRARY_GC_THRESHOLD = 64 << 20;
static constexpr size_t MIN_CLASSES_PER_GC = 256;
static constexpr size_t PROMOTION_WEIGHT_PERCENT = 10; /* of the newest sample: AdaptiveSizePolicyWeight */
static constexpr size_t PROMOTION_PADDING = 3;         /* deviations above the average: PromotedPadding */
static constexpr uint64_t SCAVENGES_PER_STRESS_COMPACTION = 8;

static size_t compute_metadata_threshold(const albedo_options *options, size_t live_bytes) {
  size_t threshold = options->metaspace > live_bytes * 2 ? options->metaspace : live_bytes * 2;
  /* Once the live metadata is within the slack, the next collection starts when half of `free_bytes` is used. */
  size_t free_bytes = options->max_metaspace > live_bytes ? options->max_metaspace - live_bytes : 0;
  size_t max_threshold = options->max_metaspace - (free_bytes / 2 < METADATA_SLACK ? free_bytes / 2 : METADATA_SLACK);
  return threshold < max_threshold ? threshold : max_threshold;
}

static void apply_metaspace_options(Metaspace *metaspace, const albedo_options *options) {
  if (metaspace->initial_gc_threshold != options->metaspace)
    metaspace->gc_threshold = metaspace->initial_gc_threshold = options->metaspace;
  /* Fragmentation alone may have passed the limit, and must not make every commit start a collection. */
  size_t max_threshold = metaspace->committed_bytes > options->max_metaspace
                             ? metaspace->committed_bytes + METASPACE_MIN_EXPANSION_BYTES
                             : options->max_metaspace;
  metaspace->gc_threshold = size_min(metaspace->gc_threshold, max_threshold);
}

/* Under a profile the options limit the JDK's metaspace, and not Albedo's own metadata. */
void runtime_update_gc_trigger(Runtime *runtime) {
  static const albedo_heap_head exhausted_heap;
  const albedo_options *options = &runtime->universe.options;
  GcPolicy *policy = &runtime->gc_policy;
  bool has_profile = runtime->universe.jdk_profile != nullptr;
  apply_metaspace_options(&runtime->loader_graph.metaspace, options);
  heap_set_growth_limited(runtime->universe.heap, !has_profile);
  runtime->universe.memory.limit = has_profile ? SIZE_MAX : options->max_metaspace;
  policy->metaspace_gc_threshold =
      has_profile ? SIZE_MAX : compute_metadata_threshold(options, policy->live_metadata_bytes);
  young_unloading_schedule(runtime);
  runtime->universe.head.heap =
      options->stress ? (albedo_heap_head *)&exhausted_heap : (albedo_heap_head *)runtime->universe.heap;
}

void gc_policy_record_full_collection(Runtime *runtime) {
  runtime->gc_policy = (GcPolicy){.live_metadata_bytes = runtime->universe.memory.bytes,
                                  .live_class_count = runtime->loader_graph.class_count,
                                  .promotion = runtime->gc_policy.promotion};
  metaspace_purge(&runtime->loader_graph.metaspace);
  metaspace_resize(&runtime->loader_graph.metaspace);
  runtime_update_gc_trigger(runtime);
}

static size_t update_average(size_t average, size_t sample, size_t weight_percent) {
  return (average * (100 - weight_percent) + sample * weight_percent) / 100;
}

/* The first samples weigh equally. As in HotSpot, a sample of 0 leaves the deviation unchanged. */
void gc_policy_record_promotion(Runtime *runtime, size_t promoted_bytes) {
  PromotionStatistics *promotion = &runtime->gc_policy.promotion;
  size_t weight_percent = size_max(100 / ++promotion->sample_count, PROMOTION_WEIGHT_PERCENT);
  size_t average = promotion->average = update_average(promotion->average, promoted_bytes, weight_percent);
  size_t distance = size_max(average, promoted_bytes) - size_min(average, promoted_bytes);
  if (promoted_bytes) promotion->deviation = update_average(promotion->deviation, distance, weight_percent);
}

void runtime_add_external_bytes(Runtime *runtime, size_t library_bytes) {
  GcPolicy *policy = &runtime->gc_policy;
  size_t shape_limit = heap_get_shape_limit(runtime->universe.heap), live_count = policy->live_class_count;
  bool is_short_of_shapes = live_count + MIN_CLASSES_PER_GC < shape_limit &&
                            runtime->loader_graph.class_count > (live_count + shape_limit) / 2;
  policy->library_bytes += library_bytes;
  if (is_short_of_shapes || policy->library_bytes > LIBRARY_GC_THRESHOLD) runtime_request_full_gc(runtime);
}

/* A scavenge moves only young objects. The compaction unloads nothing, so that stress changes no class count. */
static Status run_stress_collection(Runtime *runtime) {
  TRY(runtime_scavenge(runtime, "Stress", nullptr));
  if (runtime->gc_history.young_count % SCAVENGES_PER_STRESS_COMPACTION == 0) runtime_compact_heap(runtime, "Stress");
  return runtime_verify(runtime);
}

static Status ensure_metadata_capacity(Runtime *runtime, size_t bytes) {
  const Memory *memory = &runtime->universe.memory;
  if (memory->bytes + bytes < runtime->gc_policy.metaspace_gc_threshold) return ALBEDO_OK;
  TRY(runtime_collect(runtime, "Metadata GC Threshold", false, nullptr));
  if (memory->bytes + bytes + METADATA_SLACK < memory->limit) return ALBEDO_OK;
  return runtime_collect(runtime, "Last ditch collection", true, nullptr); /* the allocation may still fail */
}

/* A block may need a chunk of twice its size. */
static bool is_metaspace_exhausted(const Runtime *runtime, size_t bytes) {
  return runtime->loader_graph.metaspace.chunk_bytes + 2 * bytes + METADATA_SLACK / 2 >
         runtime->universe.options.max_metaspace;
}

static Status ensure_metaspace_capacity(Runtime *runtime, size_t bytes) {
  const JdkProfile *profile = runtime->universe.jdk_profile;
  bool is_requested = !runtime->gc_policy.metaspace_gc_threshold;
  if (!is_requested && !runtime->loader_graph.metaspace.needs_collection && !is_metaspace_exhausted(runtime, bytes))
    return ALBEDO_OK;
  TRY(runtime_collect(runtime, profile->metadata_cause, false, nullptr));
  if (!is_metaspace_exhausted(runtime, bytes)) return ALBEDO_OK;
  return runtime_collect(runtime, profile->last_resort_metadata_cause, true, nullptr);
}

/* HotSpot runs a full collection instead of a young one whose promotions would probably not fit. */
static bool is_scavenge_unsafe(const Runtime *runtime) {
  if (!runtime->universe.jdk_profile) return false;
  HeapUsage usage = heap_get_usage(runtime->universe.heap);
  const PromotionStatistics *promotion = &runtime->gc_policy.promotion;
  return subtract_saturating(usage.old_capacity, usage.old) <
         size_min(promotion->average + PROMOTION_PADDING * promotion->deviation, usage.eden + usage.survivor);
}

static Status ensure_heap_capacity(Runtime *runtime, size_t bytes, bool is_immovable) {
  Universe *universe = &runtime->universe;
  Heap *heap = universe->heap;
  if (is_immovable ? heap_can_hold(heap, bytes) && !heap_exceeds_old_threshold(heap) : heap_has_capacity(heap, bytes))
    return ALBEDO_OK;
  if (bytes > universe->options.heap) return SET_NO_HEAP_ERROR(universe, bytes);
  uint64_t initial_full_count = runtime->gc_history.full_count;
  bool needs_scavenge = !is_immovable && heap_scavenge_can_free(heap, bytes);
  if (needs_scavenge && is_scavenge_unsafe(runtime)) {
    /* The abandoned scavenge counts as one that promoted nothing, so that scavenges resume. */
    if (!universe->jdk_profile->samples_full_promotion) gc_policy_record_promotion(runtime, 0);
  } else if (needs_scavenge) {
    TRY(runtime_scavenge(runtime, "Allocation Failure", nullptr));
    if (!heap_exceeds_old_threshold(heap) && heap_has_capacity(heap, bytes)) return ALBEDO_OK;
  }
  const char *cause =
      heap_exceeds_old_threshold(heap) && heap_can_hold(heap, bytes) ? OLD_GROWTH_CAUSE : "Allocation Failure";
  if (runtime->gc_history.full_count == initial_full_count) TRY(runtime_collect(runtime, cause, false, nullptr));
  const char *last_resort_cause = universe->jdk_profile ? "Allocation Failure" : "Last ditch collection";
  if (!heap_can_hold(heap, bytes)) TRY(runtime_collect(runtime, last_resort_cause, true, nullptr));
  return heap_can_hold(heap, bytes) ? ALBEDO_OK : SET_NO_HEAP_ERROR(universe, bytes);
}

Status runtime_ensure_capacity_slow(Runtime *runtime, size_t heap_bytes, size_t metadata_bytes) {
  ASSERT_SAFEPOINT_ALLOWED();
  TRY(young_unloading_ensure_capacity(runtime, metadata_bytes));
  /* Under stress, a gc handler that allocates would cause an unbounded series of gc events. */
  const EventQueue *events = &runtime->loader_graph.events;
  if (runtime->universe.options.stress && heap_bytes && !(events->delivering && events->is_subscribed[EVENT_GC]))
    TRY(run_stress_collection(runtime));
  if (metadata_bytes || !runtime->gc_policy.metaspace_gc_threshold)
    TRY((runtime->universe.jdk_profile ? ensure_metaspace_capacity : ensure_metadata_capacity)(runtime,
                                                                                               metadata_bytes));
  if (metadata_bytes && runtime->universe.jdk_profile) heap_bytes += JDK_OPERATION_BYTES;
  return ensure_heap_capacity(runtime, heap_bytes, false);
}

Status runtime_ensure_immovable_capacity(Runtime *runtime, size_t bytes) {
  TRY(runtime_ensure_capacity(runtime, OBJECT_MIN_BYTES, 0));
  return ensure_heap_capacity(runtime, bytes, true);
}
