/* Finds an object's size and reference slots. The visitors are inlined into these loops. */
#ifndef ALBEDO_HEAP_OBJECT_SCAN_H
#define ALBEDO_HEAP_OBJECT_SCAN_H

#include "heap/companions.h"
#include "heap/state.h"

typedef void SlotVisitor(void *context, Object **slot);

/* Caches the last ReferenceMap, since adjacent objects usually share a shape. With a predicted branch the processor can
   continue before the header is loaded; a table lookup would depend on that load. */
typedef struct ReferenceMapCache {
  const ReferenceMap *table;
  uint32_t shape;
  ReferenceMap last;
} ReferenceMapCache;

ALWAYS_INLINE ReferenceMap get_reference_map(ReferenceMapCache *cache, uint64_t header) {
  uint32_t shape = (uint32_t)header >> HEADER_SHAPE_SHIFT;
  if (UNLIKELY(shape != cache->shape)) {
    cache->shape = shape;
    cache->last = cache->table[shape];
  }
  return cache->last;
}

ALWAYS_INLINE size_t get_bytes_by_map(const HeapState *state, const Object *object, ReferenceMap map) {
  if (LIKELY(map.bytes)) return map.bytes;
  return shape_get_bytes(heap_get_shape(&state->heap, object), ((const Array *)object)->length);
}

static inline size_t get_object_bytes(const HeapState *state, const Object *object) {
  return get_bytes_by_map(state, object, state->reference_maps[object_get_shape_index(object)]);
}

/* The distance to the next object of a space. */
static inline size_t get_object_or_filler_bytes(const HeapState *state, const Object *object) {
  return object_is_filler(object) ? filler_get_bytes(object) : get_object_bytes(state, object);
}

/* Visits the slots within `range`, including a Reference's referent. */
ALWAYS_INLINE void scan_slots_within(const Shape *shape, Object *object, Span range, SlotVisitor *visit,
                                     void *context) {
  if (shape->kind == SHAPE_REFERENCE_ARRAY || shape->kind == SHAPE_REFERENCE) {
    bool is_array = shape->kind == SHAPE_REFERENCE_ARRAY;
    Object **slot =
        (Object **)((char *)object + (is_array ? offsetof(Array, elements) : offsetof(Reference, referent)));
    Object **end = slot + (is_array ? ((Array *)object)->length : 1);
    if ((char *)slot < range.start) slot = (Object **)range.start;
    if ((char *)end > range.end) end = (Object **)range.end;
    for (; slot < end; slot++) visit(context, slot);
    return;
  }
  for (uint32_t index = 0; index < shape->reference_count; index++) {
    char *slot = (char *)object + shape->reference_offsets[index];
    if (slot >= range.end) break;
    if (slot >= range.start) visit(context, (Object **)slot);
  }
}

static inline Span get_object_span(const HeapState *state, Object *object) {
  return (Span){(char *)object, (char *)object + get_object_bytes(state, object)};
}

ALWAYS_INLINE void scan_slots_by_map(const HeapState *state, Object *object, ReferenceMap map, SlotVisitor *visit,
                                     void *context) {
  if (LIKELY(map.bytes)) {
    for (uint32_t remaining = map.references; remaining; remaining &= remaining - 1)
      visit(context, (Object **)(object + 1) + __builtin_ctz(remaining));
  } else if (map.references) {
    scan_slots_within(heap_get_shape(&state->heap, object), object, get_object_span(state, object), visit, context);
  }
}

ALWAYS_INLINE void scan_object_slots(const HeapState *state, Object *object, SlotVisitor *visit, void *context) {
  scan_slots_by_map(state, object, state->reference_maps[object_get_shape_index(object)], visit, context);
}

/* Whether this is a Reference that does not keep its referent alive. */
static inline bool object_is_weak(const Shape *shape, const Object *object, double soft_cutoff) {
  if (LIKELY(shape->kind != SHAPE_REFERENCE)) return false;
  double last_use_time = ((const Reference *)object)->last_use_time;
  return last_use_time == 0 || last_use_time < soft_cutoff;
}

/* Visits the edges of a full collection that are not slots of `object`: its shape's LoaderMirror, its companion, and a
   mirror's native references. `visit` is the inlined equivalent of `tracer->visit`. */
ALWAYS_INLINE void scan_implicit_references(const HeapState *state, const Shape *shape, Object *object, Tracer *tracer,
                                            SlotVisitor *visit) {
  if (shape->holder) visit(tracer, shape->holder);
  Object **companion = object->header & HEADER_HAS_HANDLE ? companions_find_slot(&state->heap, object) : nullptr;
  if (companion) visit(tracer, companion);
  if (UNLIKELY(shape->kind == SHAPE_LOADER_MIRROR) && state->client.trace_loader_mirror)
    state->client.trace_loader_mirror(state->client.context, (LoaderMirror *)object, tracer);
}

#endif
