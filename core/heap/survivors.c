#include "heap/survivors.h"

#include "heap/marker.h"
#include "heap/scavenge_worker.h"

Object *heap_get_survivor(const Heap *heap, Object *object) {
  const HeapState *state = get_heap_state(heap);
  if (!object || state->phase == PHASE_MUTATING) return object;
  if (state->phase == PHASE_COLLECTING) return object_is_marked(state, object) ? object : nullptr;
  if (!heap_is_young(heap, object) || space_contains(state->to, object)) return object;
  if (object->header & HEADER_FORWARDED) return get_forwardee(object->header);
  return object->header & HEADER_PINNED ? object : nullptr;
}

size_t process_weak_references(HeapState *state, ReferenceList *references) {
  ASSERT(state->phase != PHASE_MUTATING);
  size_t soft_cleared = 0;
  for (size_t index = 0; index < references->count; index++) {
    Reference *reference = references->items[index];
    Object *survivor = heap_get_survivor(&state->heap, reference->referent);
    soft_cleared += reference->referent && !survivor && reference->last_use_time != 0;
    heap_store(&state->heap, &reference->referent, survivor);
  }
  VECTOR_FREE(nullptr, *references);
  return soft_cleared;
}
