#include "heap/handles.h"

#include "base/string_view.h"
#include "heap/companions.h"
#include "heap/state.h"

#include <stdlib.h>

/* A handle's number fits the header's tag. */
static constexpr size_t MAX_BLOCKS = (UINT64_C(1) << 32) / HANDLES_PER_BLOCK;

HandleBlock *handles_add_block(Heap *heap, bool foreign) {
  HeapState *state = get_heap_state(heap);
  HandleBlock *block = state->blocks.count < MAX_BLOCKS ? calloc(1, sizeof *block) : nullptr;
  if (!block || !VECTOR_APPEND(nullptr, state->blocks, block)) {
    free(block);
    return nullptr;
  }
  block->number = (uint32_t)state->blocks.count - 1;
  block->foreign = foreign;
  return block;
}

HandleBlock *handles_get_block(const Heap *heap, uint32_t number) {
  const HeapState *state = get_heap_state(heap);
  return number < state->blocks.count ? state->blocks.items[number] : nullptr;
}

HandleBlock *handles_get_first_young_block(const Heap *heap) { return get_heap_state(heap)->young_blocks; }

void handles_mark_block_young(Heap *heap, HandleBlock *block) {
  HeapState *state = get_heap_state(heap);
  if (block->young) return;
  block->young = true;
  block->next_young = state->young_blocks;
  state->young_blocks = block;
}

static void set_tag(Object *object, uint32_t tag, uint32_t has_handle) {
  uint32_t low = (uint32_t)object->header & ~(uint32_t)HEADER_HAS_HANDLE;
  object->header = (uint64_t)tag << HEADER_TAG_SHIFT | low | has_handle;
}

static uint32_t get_displaced_hash(const HandleBlock *block, unsigned index) {
  return block->hashes ? block->hashes[index] : 0;
}

static bool displace_hash(HandleBlock *block, unsigned index, uint32_t hash) {
  if (hash && !block->hashes) block->hashes = calloc(HANDLES_PER_BLOCK, sizeof *block->hashes);
  if (block->hashes) block->hashes[index] = hash;
  return block->hashes || !hash;
}

/* Returns 0 if no hash has been assigned. */
static uint32_t get_assigned_hash(const Heap *heap, const Object *object) {
  uint32_t tag;
  if (!handles_find(object, &tag)) return tag;
  return get_displaced_hash(handles_get_block(heap, tag / HANDLES_PER_BLOCK), tag % HANDLES_PER_BLOCK);
}

bool handles_attach(Heap *heap, HandleBlock *block, unsigned index, Object *object) {
  ASSERT(object && block == handles_get_block(heap, block->number));
  if (!displace_hash(block, index, get_assigned_hash(heap, object))) return false;
  set_tag(object, block->number * HANDLES_PER_BLOCK + index, HEADER_HAS_HANDLE);
  handles_set(heap, block, index, object);
  return true;
}

/* A later attach may have given the object another handle, which it keeps. */
void handles_detach(HandleBlock *block, unsigned index) {
  ASSERT(index < HANDLES_PER_BLOCK);
  Object *object = block->slots[index];
  uint32_t number;
  block->slots[index] = nullptr;
  if (block->companions) block->companions[index] = nullptr;
  if (object && handles_find(object, &number) && number == block->number * HANDLES_PER_BLOCK + index)
    set_tag(object, get_displaced_hash(block, index), 0);
}

uint32_t handles_get_identity_hash(Heap *heap, Object *object) {
  uint32_t hash = get_assigned_hash(heap, object), number;
  if (hash) return hash;
  while (!hash) hash = (uint32_t)hash_mix(++get_heap_state(heap)->hash_count, 0) & INT32_MAX;
  if (!handles_find(object, &number)) {
    set_tag(object, hash, 0);
    return hash;
  }
  HandleBlock *block = handles_get_block(heap, number / HANDLES_PER_BLOCK);
  return displace_hash(block, number % HANDLES_PER_BLOCK, hash) ? hash : 0;
}

void handles_scan_block(HandleBlock *block, Tracer *tracer) {
  for (unsigned index = 0; index < HANDLES_PER_BLOCK; index++)
    if (block->slots[index]) tracer->visit(tracer, &block->slots[index]);
}

static void scan_every_block(void *context, Tracer *tracer) {
  HeapState *state = context;
  for (size_t number = 0; number < state->blocks.count; number++)
    handles_scan_block(state->blocks.items[number], tracer);
}

static void scan_blocks_and_companions(void *context, Tracer *tracer) {
  const HeapState *state = context;
  scan_every_block(context, tracer);
  for (size_t number = 0; number < state->blocks.count; number++)
    companions_scan_all(state->blocks.items[number], tracer);
}

/* Visits the young slots, unless `tracer` is nullptr, and unlinks the blocks that have none left. Returns the number of
   non-null slots in the scanned blocks. */
static size_t scan_young_blocks(void *context, Tracer *tracer) {
  HeapState *state = context;
  const Heap *heap = &state->heap;
  size_t visited = 0;
  for (HandleBlock **link = &state->young_blocks, *block; (block = *link);) {
    bool young = companions_scan_young(heap, block, tracer);
    for (Object **slot = block->slots; slot < block->slots + HANDLES_PER_BLOCK; slot++) {
      visited += *slot != nullptr;
      if (!heap_is_young(heap, *slot)) continue;
      if (tracer) tracer->visit(tracer, slot);
      young |= heap_is_young(heap, *slot);
    }
    block->young = young;
    if (young)
      link = &block->next_young;
    else
      *link = block->next_young;
  }
  return visited;
}

static void unlink_old_blocks(void *context) { scan_young_blocks(context, nullptr); }

RootGroup handles_create_root_group(Heap *heap) {
  return (RootGroup){.name = "handles",
                     .context = get_heap_state(heap),
                     .scan_young = scan_young_blocks,
                     .scan_strong = scan_every_block,
                     .scan_all = scan_blocks_and_companions,
                     .finish_full = unlink_old_blocks};
}

void handles_free_all(Heap *heap) {
  HeapState *state = get_heap_state(heap);
  for (size_t number = 0; number < state->blocks.count; number++) {
    free(state->blocks.items[number]->hashes);
    free(state->blocks.items[number]->companions);
    free(state->blocks.items[number]);
  }
  VECTOR_FREE(nullptr, state->blocks);
}
