#include "runtime/profile.h"

#include "model/jdk_objects.h"

static Status start_profile(Runtime *runtime, const JdkProfile *profile) {
  Universe *universe = &runtime->universe;
  Loader *boot = runtime->loader_graph.boot;
  Object **cache_slot = &loader_get_mirror(boot)->jdk_objects, *box_cache;
  NO_SAFEPOINT_SCOPE();
  universe->jdk_profile = profile;
  universe->head.epoch++;
  *cache_slot = nullptr;
  runtime->loader_graph.metaspace.initial_gc_threshold = 0; /* so that the threshold starts again */
  runtime_update_gc_trigger(runtime);
  TRY(metaspace_start_profile(universe, &runtime->loader_graph.metaspace, boot));
  if (!profile) return ALBEDO_OK;
  TRY(box_cache_create(universe, &box_cache));
  heap_store(universe->heap, cache_slot, box_cache);
  return ALBEDO_OK;
}

Status runtime_set_profile(Runtime *runtime, ProfileSettings settings) {
  Metaspace *metaspace = &runtime->loader_graph.metaspace;
  ASSERT(settings.min_metaspace_free_percent <= settings.max_metaspace_free_percent);
  metaspace->min_free_percent = settings.min_metaspace_free_percent;
  metaspace->max_free_percent = settings.max_metaspace_free_percent;
  Status status =
      settings.profile == runtime->universe.jdk_profile ? ALBEDO_OK : start_profile(runtime, settings.profile);
  if (status) TRY(start_profile(runtime, nullptr));
  return status;
}
