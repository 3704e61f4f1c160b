#include "heap/companions.h"

#include <stdlib.h>

static HandleBlock *find_handle(const Heap *heap, const Object *object, unsigned *index) {
  uint32_t number;
  if (!handles_find(object, &number)) return nullptr;
  *index = number % HANDLES_PER_BLOCK;
  return handles_get_block(heap, number / HANDLES_PER_BLOCK);
}

Object **companions_find_slot(const Heap *heap, const Object *object) {
  unsigned index;
  const HandleBlock *block = find_handle(heap, object, &index);
  return block && block->companions ? &block->companions[index] : nullptr;
}

bool companions_set(Heap *heap, const Object *object, Object *companion) {
  unsigned index = 0;
  HandleBlock *block = find_handle(heap, object, &index);
  ASSERT(block);
  if (!block->companions) block->companions = calloc(HANDLES_PER_BLOCK, sizeof(Object *));
  if (!block->companions) return false;
  block->companions[index] = companion;
  if (heap_is_young(heap, companion)) handles_mark_block_young(heap, block);
  return true;
}

bool companions_scan_young(const Heap *heap, HandleBlock *block, Tracer *tracer) {
  bool has_young = false;
  for (unsigned index = 0; block->companions && index < HANDLES_PER_BLOCK; index++) {
    Object **slot = &block->companions[index];
    if (tracer && heap_is_young(heap, *slot)) tracer->visit(tracer, slot);
    has_young |= heap_is_young(heap, *slot);
  }
  return has_young;
}

void companions_scan_all(HandleBlock *block, Tracer *tracer) {
  for (unsigned index = 0; block->companions && index < HANDLES_PER_BLOCK; index++)
    if (block->companions[index]) tracer->visit(tracer, &block->companions[index]);
}
