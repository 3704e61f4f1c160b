/* HotSpot's metaspace, under a profile. A loader that defines a class takes whole chunks, which return to free lists
   when it unloads, and only a region with no chunk in use returns to the system. So the committed size, which starts
   collections, depends on the number of loaders and on fragmentation more than on the size of the classes. The blocks
   have the sizes of HotSpot's structures; Albedo's own are in Universe.memory, as if in HotSpot's C heap. */
#ifndef ALBEDO_LOADING_METASPACE_H
#define ALBEDO_LOADING_METASPACE_H

#include "model/jdk_profile.h"
#include "model/loader.h"

/* One free list for each power of two from 1 KiB to 64 KiB. */
constexpr size_t METASPACE_FREE_LIST_COUNT = 7;
constexpr size_t METASPACE_MIN_EXPANSION_BYTES = 332 << 10; /* of the threshold: MinMetaspaceExpansion */

typedef struct RegionList {
  struct Region *regions; /* newest first */
  struct Region *current; /* supplies new chunks; never released by metaspace_purge */
  struct Chunk *free_chunks[METASPACE_FREE_LIST_COUNT];
} RegionList;

typedef struct Metaspace {
  RegionList lists[METADATA_KIND_COUNT];
  size_t used_bytes, chunk_bytes, committed_bytes; /* in blocks, in the chunks of loaders, and in regions */
  size_t gc_threshold;                             /* of `committed_bytes` */
  size_t initial_gc_threshold;                     /* the option `metaspace` that it started from */
  unsigned min_free_percent, max_free_percent;     /* MinMetaspaceFreeRatio and MaxMetaspaceFreeRatio */
  unsigned shrink_percent;                         /* of the excess, for the next metaspace_resize */
  bool needs_collection;                           /* a commit has passed `gc_threshold` */
} Metaspace;

/* Allocates a block that lasts as long as `loader`. Fails if the chunks in use would exceed `max_metaspace`. */
[[nodiscard]] Status metaspace_allocate(Universe *universe, Metaspace *metaspace, Loader *loader, MetadataKind kind,
                                        size_t bytes);

/* Replaces the chunks of `boot` with those of the current profile, or with none. */
[[nodiscard]] Status metaspace_start_profile(Universe *universe, Metaspace *metaspace, Loader *boot);

void metaspace_release_loader(Metaspace *metaspace, Loader *loader);

/* Releases the regions that have no chunk in use. */
void metaspace_purge(Metaspace *metaspace);

/* Moves `gc_threshold` after a full collection, as MetaspaceGC::compute_new_size does. */
void metaspace_resize(Metaspace *metaspace);

/* Every loader must have been released. */
void metaspace_close(Metaspace *metaspace);

#endif
