#include "heap/replacement.h"

#include "base/no_safepoint.h"
#include "heap/object_scan.h"

/* An original keeps its shape, so that its space can be iterated. Its first word of fields points at the copy. */
static Object **get_forwarding_slot(Object *original) { return (Object **)object_get_fields(original); }

static void apply_write_barrier(void *heap, Object **slot) { heap_store(heap, slot, *slot); }

static void copy_object(Heap *heap, const Replacement *replacement, Object *original) {
  constexpr uint64_t IDENTITY_BITS = UINT64_MAX << HEADER_TAG_SHIFT | HEADER_HAS_HANDLE;
  uint32_t shape = replacement->get_shape(replacement->context, original);
  Object *copy = heap_allocate_old(heap, shape, heap->shapes[shape].bytes, 0);
  ASSERT(copy && !(original->header & HEADER_FORWARDED));
  replacement->copy_fields(replacement->context, original, copy);
  scan_object_slots(get_heap_state(heap), copy, apply_write_barrier, heap);
  copy->header |= original->header & IDENTITY_BITS;
  original->header = (original->header & ~IDENTITY_BITS) | HEADER_FORWARDED;
  *get_forwarding_slot(original) = copy;
}

ALWAYS_INLINE void forward_slot(void *, Object **slot) {
  if (*slot && (*slot)->header & HEADER_FORWARDED) *slot = *get_forwarding_slot(*slot);
}

static void forward_root(Tracer *tracer, Object **slot) { forward_slot(tracer, slot); }

/* Unreachable objects too: the verifier and a dirty card's scan read them. */
static void forward_fields(void *state, Object *object) {
  if (!(object->header & HEADER_FORWARDED)) scan_object_slots(state, object, forward_slot, nullptr);
}

void heap_replace_objects(Heap *heap, const Replacement *replacement) {
  NO_SAFEPOINT_SCOPE();
  HeapState *state = get_heap_state(heap);
  if (!replacement->count) return;
  for (size_t i = 0; i < replacement->count; i++) copy_object(heap, replacement, replacement->originals[i]);
  for (const RootGroup *group = state->groups; group < state->groups + state->group_count; group++)
    if (group->scan_all) group->scan_all(group->context, &(Tracer){forward_root});
  heap_for_each_object(heap, forward_fields, state);
  for (size_t i = 0; i < replacement->count; i++) replacement->originals[i]->header &= ~(uint64_t)HEADER_FORWARDED;
}

void heap_retire_shape(Heap *heap, uint32_t index) {
  Shape *shape = &heap->shapes[index];
  ReferenceMap *map = &get_heap_state(heap)->reference_maps[index];
  ASSERT(shape->kind == SHAPE_INSTANCE && !map->released);
  shape->reference_count = map->references = 0;
  shape->reference_offsets = shape->owner = nullptr;
  map->pointer_slots = POINTER_SLOTS_NONE;
}

void heap_trace_pins(Heap *heap, Tracer *tracer) {
  const HeapClient *client = &get_heap_state(heap)->client;
  if (client->trace_pins) client->trace_pins(client->context, tracer);
}
