#include "loading/metaspace.h"

#include "base/size.h"

#include <stdlib.h>

static constexpr size_t MIN_CHUNK_BYTES = 1 << 10;

/* Only sizes are read, so a region accounts for its address range and does not map it: a chunk's memory is a block of
   the C library. */
typedef struct Region {
  struct Region *next;
  size_t capacity, committed_bytes, carved_bytes;
  size_t used_chunk_count;
} Region;

/* The header of `bytes` of memory. As in HotSpot's elastic metaspace, the header is not counted. */
typedef struct Chunk {
  struct Chunk *next; /* of its loader, newest first, or in a free list */
  Region *region;
  size_t bytes, used_bytes;
  MetadataKind kind;
  uint8_t sequence_index; /* among its loader's chunks of this kind */
  alignas(void *) char memory[];
} Chunk;

/* Returns nullptr if chunks of `bytes` are not reused. */
static Chunk **find_free_list(RegionList *list, size_t bytes) {
  for (size_t i = 0; i < METASPACE_FREE_LIST_COUNT; i++)
    if (bytes == MIN_CHUNK_BYTES << i) return &list->free_chunks[i];
  return nullptr;
}

static Region *add_region(RegionList *list, size_t capacity) {
  Region *region = malloc(sizeof *region);
  if (!region) return nullptr;
  *region = (Region){.next = list->regions, .capacity = capacity};
  return list->regions = region;
}

/* A request that exceeds a region has one of its own. */
static Region *select_region(RegionList *list, const MetaspaceGeometry *geometry, size_t bytes) {
  if (list->current && list->current->capacity - list->current->carved_bytes >= bytes) return list->current;
  size_t capacity = list->current ? geometry->region_bytes : geometry->first_region_bytes;
  if (bytes > capacity) return add_region(list, size_round_up(bytes, geometry->min_commit_bytes));
  Region *region = add_region(list, capacity);
  if (region) list->current = region;
  return region;
}

/* Commits the preferred amount, or less near the threshold. */
static void commit_carved_bytes(Metaspace *metaspace, const MetaspaceGeometry *geometry, Region *region) {
  if (region->carved_bytes <= region->committed_bytes) return;
  size_t needed_bytes = region->carved_bytes - region->committed_bytes;
  size_t allowed_bytes = subtract_saturating(metaspace->gc_threshold, metaspace->committed_bytes);
  size_t bytes = size_round_down(size_min(geometry->preferred_commit_bytes, allowed_bytes), geometry->min_commit_bytes);
  bytes = size_max(bytes, size_round_up(needed_bytes, geometry->min_commit_bytes));
  bytes = size_min(bytes, region->capacity - region->committed_bytes);
  region->committed_bytes += bytes;
  metaspace->committed_bytes += bytes;
  metaspace->needs_collection |= bytes > allowed_bytes;
}

static Chunk *carve_chunk(Metaspace *metaspace, RegionList *list, const MetaspaceGeometry *geometry, size_t bytes) {
  Region *region = select_region(list, geometry, bytes);
  Chunk *chunk = region ? malloc(sizeof *chunk + bytes) : nullptr;
  if (!chunk) return nullptr;
  *chunk = (Chunk){.region = region, .bytes = bytes};
  region->carved_bytes += bytes;
  commit_carved_bytes(metaspace, geometry, region);
  return chunk;
}

static Status add_chunk(Universe *universe, Metaspace *metaspace, Loader *loader, MetadataKind kind, size_t bytes) {
  RegionList *list = &metaspace->lists[kind];
  Chunk **free_list = find_free_list(list, bytes), *chunk = free_list ? *free_list : nullptr;
  if (chunk)
    *free_list = chunk->next;
  else if (!(chunk = carve_chunk(metaspace, list, &universe->jdk_profile->metaspace[kind], bytes)))
    return SET_NO_MEMORY_ERROR(&universe->error);
  *chunk = (Chunk){loader->metaspace_chunks, chunk->region, bytes, .kind = kind};
  loader->metaspace_chunks = chunk;
  chunk->region->used_chunk_count++;
  metaspace->chunk_bytes += bytes;
  return ALBEDO_OK;
}

/* Moves the newest chunk of `kind` to the front of the loader's list, so that the two that are being filled stay among
   the first few. Returns nullptr if there is none. */
static Chunk *find_current_chunk(Loader *loader, MetadataKind kind) {
  for (Chunk **link = &loader->metaspace_chunks, *chunk; (chunk = *link); link = &chunk->next) {
    if (chunk->kind != kind) continue;
    *link = chunk->next;
    chunk->next = loader->metaspace_chunks;
    return loader->metaspace_chunks = chunk;
  }
  return nullptr;
}

static void record_block(Metaspace *metaspace, Chunk *chunk, size_t bytes) {
  ASSERT(bytes <= chunk->bytes - chunk->used_bytes);
  chunk->used_bytes += bytes;
  metaspace->used_bytes += bytes;
}

static Status grow_arena(Universe *universe, Metaspace *metaspace, Loader *loader, MetadataKind kind, size_t bytes) {
  const JdkProfile *profile = universe->jdk_profile;
  const uint8_t *sequence =
      profile->metaspace[kind].chunk_kibibytes[loader->holds_stub || loader->is_hidden_class_owner];
  const Chunk *previous = find_current_chunk(loader, kind);
  uint8_t index = previous ? previous->sequence_index : 0;
  if (previous && index + 1U < JDK_CHUNK_SEQUENCE_LENGTH && sequence[index + 1]) index++;
  size_t chunk_bytes = (size_t)sequence[index] << 10;
  while (chunk_bytes && chunk_bytes < bytes) chunk_bytes *= 2;
  size_t free_bytes = subtract_saturating(universe->options.max_metaspace, metaspace->chunk_bytes);
  while (chunk_bytes > free_bytes && chunk_bytes / 2 >= size_max(bytes, MIN_CHUNK_BYTES)) chunk_bytes /= 2;
  chunk_bytes = size_max(chunk_bytes, bytes);
  if (chunk_bytes > free_bytes)
    return SET_ERROR(universe, ALBEDO_OUT_OF_MEMORY, "%s: %zu bytes of metadata are in use, and max_metaspace is %zu",
                     profile->metaspace_name, metaspace->chunk_bytes, (size_t)universe->options.max_metaspace);
  TRY(add_chunk(universe, metaspace, loader, kind, chunk_bytes));
  loader->metaspace_chunks->sequence_index = index;
  return ALBEDO_OK;
}

Status metaspace_allocate(Universe *universe, Metaspace *metaspace, Loader *loader, MetadataKind kind, size_t bytes) {
  ASSERT(universe->jdk_profile && bytes > 0);
  bytes = size_round_up(bytes, sizeof(void *));
  const Chunk *current = find_current_chunk(loader, kind);
  if (!current || current->bytes - current->used_bytes < bytes)
    TRY(grow_arena(universe, metaspace, loader, kind, bytes));
  Chunk *chunk = loader->metaspace_chunks;
  memset(chunk->memory + chunk->used_bytes, 0, bytes);
  record_block(metaspace, chunk, bytes);
  return ALBEDO_OK;
}

Status metaspace_start_profile(Universe *universe, Metaspace *metaspace, Loader *boot) {
  metaspace_release_loader(metaspace, boot);
  for (unsigned kind = 0; kind < METADATA_KIND_COUNT; kind++) metaspace->lists[kind].current = nullptr;
  metaspace_purge(metaspace);
  for (unsigned kind = 0; universe->jdk_profile && kind < METADATA_KIND_COUNT; kind++) {
    const MetaspaceGeometry *geometry = &universe->jdk_profile->metaspace[kind];
    TRY(add_chunk(universe, metaspace, boot, (MetadataKind)kind, geometry->boot_chunk_bytes));
    record_block(metaspace, boot->metaspace_chunks, geometry->boot_used_bytes);
  }
  metaspace->needs_collection = false;
  return ALBEDO_OK;
}

void metaspace_release_loader(Metaspace *metaspace, Loader *loader) {
  for (Chunk *chunk; (chunk = loader->metaspace_chunks);) {
    loader->metaspace_chunks = chunk->next;
    metaspace->used_bytes -= chunk->used_bytes;
    metaspace->chunk_bytes -= chunk->bytes;
    chunk->region->used_chunk_count--;
    Chunk **free_list = find_free_list(&metaspace->lists[chunk->kind], chunk->bytes);
    if (free_list) {
      chunk->next = *free_list;
      *free_list = chunk;
    } else {
      free(chunk);
    }
  }
}

static bool is_releasable(const RegionList *list, const Region *region) {
  return !region->used_chunk_count && region != list->current;
}

static void free_releasable_chunks(const RegionList *list, Chunk **link) {
  for (Chunk *chunk; (chunk = *link);) {
    if (is_releasable(list, chunk->region)) {
      *link = chunk->next;
      free(chunk);
    } else {
      link = &chunk->next;
    }
  }
}

static void purge_list(Metaspace *metaspace, RegionList *list) {
  for (size_t i = 0; i < METASPACE_FREE_LIST_COUNT; i++) free_releasable_chunks(list, &list->free_chunks[i]);
  for (Region **link = &list->regions, *region; (region = *link);) {
    if (is_releasable(list, region)) {
      *link = region->next;
      metaspace->committed_bytes -= region->committed_bytes;
      free(region);
    } else {
      link = &region->next;
    }
  }
}

void metaspace_purge(Metaspace *metaspace) {
  for (unsigned kind = 0; kind < METADATA_KIND_COUNT; kind++) purge_list(metaspace, &metaspace->lists[kind]);
}

/* The threshold at which `free_percent` of it is uncommitted. */
static size_t compute_threshold(const Metaspace *metaspace, unsigned free_percent) {
  size_t bytes = free_percent < 100 ? metaspace->committed_bytes * 100 / (100 - free_percent) : SIZE_MAX;
  return size_max(bytes, metaspace->initial_gc_threshold);
}

/* Consecutive collections remove 0%, 10%, 40% and then all of the excess, so that one burst does not undo the growth.
 */
static void shrink_threshold(Metaspace *metaspace, size_t excess_bytes, unsigned shrink_percent) {
  size_t bytes = excess_bytes / 100 * shrink_percent;
  if (bytes >= METASPACE_MIN_EXPANSION_BYTES) metaspace->gc_threshold -= bytes;
  metaspace->shrink_percent = shrink_percent ? (unsigned)size_min(shrink_percent * 4UL, 100) : 10;
}

void metaspace_resize(Metaspace *metaspace) {
  size_t min_threshold = compute_threshold(metaspace, metaspace->min_free_percent);
  size_t max_threshold = compute_threshold(metaspace, metaspace->max_free_percent);
  unsigned shrink_percent = metaspace->shrink_percent;
  metaspace->shrink_percent = 0;
  if (min_threshold >= metaspace->gc_threshold + METASPACE_MIN_EXPANSION_BYTES)
    metaspace->gc_threshold = min_threshold;
  else if (metaspace->gc_threshold > max_threshold)
    shrink_threshold(metaspace, metaspace->gc_threshold - max_threshold, shrink_percent);
  /* The allocation that started the collection must succeed. */
  if (metaspace->gc_threshold < metaspace->chunk_bytes)
    metaspace->gc_threshold = metaspace->committed_bytes + METASPACE_MIN_EXPANSION_BYTES;
  metaspace->needs_collection = false;
}

void metaspace_close(Metaspace *metaspace) {
  for (unsigned kind = 0; kind < METADATA_KIND_COUNT; kind++) metaspace->lists[kind].current = nullptr;
  metaspace_purge(metaspace);
  ASSERT(!metaspace->committed_bytes && !metaspace->chunk_bytes && !metaspace->used_bytes);
}
