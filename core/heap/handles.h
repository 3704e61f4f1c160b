/* Handles are root slots at fixed addresses, in blocks. Every block that points at a young object is on the young list,
   and a scavenge reads only those. The creator of a block tracks its free slots; a free slot holds nullptr. */
#ifndef ALBEDO_HEAP_HANDLES_H
#define ALBEDO_HEAP_HANDLES_H

#include "heap/heap.h"

constexpr int HANDLES_PER_BLOCK = 256;

typedef struct HandleBlock {
  Object *slots[HANDLES_PER_BLOCK];
  uint32_t *hashes;    /* identity hashes that handle numbers displaced; nullptr until one is needed */
  Object **companions; /* see companions.h; nullptr until one is needed */
  struct HandleBlock *next_young;
  uint32_t number; /* blocks are numbered densely from 0; a handle's number is number * HANDLES_PER_BLOCK + index */
  bool young;      /* on the list that the next scavenge reads */
  bool foreign;    /* the embedded language owns the slots: see heap/bridge_graph.h */
} HandleBlock;

/* Returns nullptr if allocation fails. Blocks are freed only with the heap. */
HandleBlock *handles_add_block(Heap *heap, bool foreign);
HandleBlock *handles_get_block(const Heap *heap, uint32_t number);
HandleBlock *handles_get_first_young_block(const Heap *heap);
void handles_mark_block_young(Heap *heap, HandleBlock *block);

static inline void handles_set(Heap *heap, HandleBlock *block, unsigned index, Object *object) {
  ASSERT(index < HANDLES_PER_BLOCK);
  block->slots[index] = object;
  if (UNLIKELY(!block->young) && heap_is_young(heap, object)) handles_mark_block_young(heap, block);
}

/* Sets the slot, and stores the handle's number in the header of `object`. Returns false if allocation fails. */
[[nodiscard]] bool handles_attach(Heap *heap, HandleBlock *block, unsigned index, Object *object);
void handles_detach(HandleBlock *block, unsigned index);

static inline bool handles_find(const Object *object, uint32_t *number) {
  *number = (uint32_t)(object->header >> HEADER_TAG_SHIFT);
  return object->header & HEADER_HAS_HANDLE;
}

/* Returns a positive 31-bit hash that never changes for `object`, or 0 if allocation fails. */
uint32_t handles_get_identity_hash(Heap *heap, Object *object);

/* For the collector. */
RootGroup handles_create_root_group(Heap *heap);
void handles_scan_block(HandleBlock *block, Tracer *tracer);
void handles_free_all(Heap *heap);

#endif
