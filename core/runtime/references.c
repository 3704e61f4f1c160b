#include "runtime/references.h"

#include "heap/reachability.h"
#include "model/jdk_objects.h"
#include "runtime/runtime.h"

#include <math.h>

Status reference_create(Runtime *runtime, Object *referent, bool is_soft, Object **reference) {
  NO_SAFEPOINT_SCOPE();
  Universe *universe = &runtime->universe;
  Reference *created = (Reference *)heap_allocate(universe->heap, universe->reference_shape, sizeof *created, 0);
  if (!created) return SET_NO_HEAP_ERROR(universe, sizeof *created);
  heap_store(universe->heap, &created->referent, referent);
  ASSERT(runtime->reflection_cache.clock > 0);
  created->last_use_time = is_soft ? runtime->reflection_cache.clock : 0;
  *reference = &created->object;
  return ALBEDO_OK;
}

Object *reference_get_referent(const Runtime *runtime, Object *reference) {
  ASSERT(object_get_shape_index(reference) == runtime->universe.reference_shape);
  if (reference_is_soft(reference)) ((Reference *)reference)->last_use_time = runtime->reflection_cache.clock;
  return ((Reference *)reference)->referent;
}

double runtime_get_soft_clock(const Runtime *runtime) {
  return 1 + gc_history_get_uptime(&runtime->gc_history) * 1e3 + runtime->soft_policy.advanced_ms;
}

void runtime_advance_soft_clock(Runtime *runtime, double milliseconds) {
  ASSERT(milliseconds >= 0);
  runtime->soft_policy.advanced_ms += milliseconds;
}

/* A JDK's young collection clears a SoftReference only if that stays in the young generation. */
static bool is_tenured_after_scavenge(const Universe *universe, const ReflectionData *data) {
  const Object *reference = universe->jdk_profile ? jdk_objects_get_oldest(data->jdk_objects) : nullptr;
  if (!reference) return false;
  unsigned threshold = heap_get_tenuring_threshold(universe->heap, (unsigned)universe->options.tenuring_threshold);
  return !heap_is_young(universe->heap, reference) || object_get_age(reference) >= threshold;
}

static void drop_idle_reflection_data(Runtime *runtime, CollectionState *collection) {
  ReflectionCache *cache = &runtime->reflection_cache;
  for (ReflectionData *data = cache->oldest, *next; data && data->last_use_time < collection->soft_cutoff;
       data = next) {
    next = data->newer;
    if (collection->is_young && is_tenured_after_scavenge(&runtime->universe, data)) continue;
    Class *klass = data->klass;
    bool had_data = cache_clear(cache, data);
    if (accessors_drop(&runtime->call_runtime, klass, false) || had_data) collection->record.cycle.soft_cleared++;
    if (accessors_can_drop(klass))
      cache_touch(cache, data); /* so that a later collection retries the accessors that are in use */
    else
      cache_drop(cache, klass);
  }
}

/* Idle time is measured up to the previous collection, so it is 0 for anything that was used since. */
static double compute_soft_cutoff(const Runtime *runtime) {
  double max_idle_ms =
      (double)(runtime->soft_policy.free_heap_bytes >> 20) * (double)runtime->universe.options.soft_ref_ms_per_mb;
  return fmax(runtime->reflection_cache.clock - max_idle_ms, SOFT_CUTOFF_KEEP_ALL);
}

bool runtime_has_idle_jdk_accessor(const Runtime *runtime) {
  if (!runtime->universe.jdk_profile) return false;
  double cutoff = compute_soft_cutoff(runtime);
  for (const ReflectionData *data = runtime->reflection_cache.oldest; data && data->last_use_time < cutoff;
       data = data->newer)
    if (accessors_can_drop(data->klass) && !is_tenured_after_scavenge(&runtime->universe, data)) return true;
  return false;
}

void runtime_apply_soft_policy(Runtime *runtime, CollectionState *collection) {
  ReflectionCache *cache = &runtime->reflection_cache;
  double cutoff = compute_soft_cutoff(runtime);
  cache->clock = nextafter(fmax(runtime_get_soft_clock(runtime), cache->clock), INFINITY);
  collection->soft_cutoff = collection->clear_soft ? cache->clock : cutoff;
  drop_idle_reflection_data(runtime, collection);
}
