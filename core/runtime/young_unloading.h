/* With the option `young_unloading`, decides when the metadata of young loaders warrants a scavenge. Their mirrors are
   small, so eden alone would fill far too late. */
#ifndef ALBEDO_RUNTIME_YOUNG_UNLOADING_H
#define ALBEDO_RUNTIME_YOUNG_UNLOADING_H

#include "runtime/runtime.h"

/* Sets `young_metadata_threshold` from the current size of the metadata, and lowers `metadata_trigger` to it. */
void young_unloading_schedule(Runtime *runtime);

/* Scavenges if `metadata_bytes` more would reach that threshold, and a scavenge may unload a loader. Runs hooks. */
[[nodiscard]] Status young_unloading_ensure_capacity(Runtime *runtime, size_t metadata_bytes);

#endif
