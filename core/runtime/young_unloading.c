#include "runtime/young_unloading.h"

#include "base/size.h"
#include "loading/roots.h"

/* Bounds on the metadata that is allocated between two scavenges. The maximum is about 70,000 dictionary entries. */
static constexpr size_t MIN_GROWTH_BYTES = 8 << 10;
static constexpr size_t MAX_GROWTH_BYTES = 4 << 20;

/* Half of the distance to the next full collection, so that a scavenge always precedes it. */
void young_unloading_schedule(Runtime *runtime) {
  GcPolicy *policy = &runtime->gc_policy;
  size_t bytes = runtime->universe.memory.bytes;
  size_t growth_bytes = subtract_saturating(policy->metaspace_gc_threshold, bytes) / 2;
  policy->young_metadata_threshold = runtime->universe.options.young_unloading
                                         ? bytes + size_min(size_max(growth_bytes, MIN_GROWTH_BYTES), MAX_GROWTH_BYTES)
                                         : SIZE_MAX;
  policy->metadata_trigger =
      runtime->universe.options.stress ? 0 : size_min(policy->metaspace_gc_threshold, policy->young_metadata_threshold);
}

Status young_unloading_ensure_capacity(Runtime *runtime, size_t metadata_bytes) {
  if (runtime->universe.memory.bytes + metadata_bytes < runtime->gc_policy.young_metadata_threshold) return ALBEDO_OK;
  runtime->gc_policy.young_metadata_threshold = SIZE_MAX; /* a finalizer that allocates must not nest a scavenge */
  Status status = roots_has_young_unloadable_loader(&runtime->loader_graph)
                      ? runtime_scavenge(runtime, "Metadata GC Threshold", nullptr)
                      : ALBEDO_OK;
  young_unloading_schedule(runtime);
  return status;
}
