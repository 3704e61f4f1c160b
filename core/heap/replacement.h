/* Replaces objects with copies of another shape, between collections. Each copy takes over every reference to its
   original, and its handle and identity hash. */
#ifndef ALBEDO_HEAP_REPLACEMENT_H
#define ALBEDO_HEAP_REPLACEMENT_H

#include "heap/heap.h"

typedef struct Replacement {
  Object **originals; /* none is pinned or immovable */
  size_t count;
  void *context;
  uint32_t (*get_shape)(void *context, const Object *original); /* a SHAPE_INSTANCE */
  /* Fills the zeroed `copy`, and needs no write barrier. */
  void (*copy_fields)(void *context, Object *original, Object *copy);
} Replacement;

/* Requires that heap_can_hold all the copies. They are old, so that no slot needs a barrier to refer to one. The caller
   then retires the shape of each original. Takes time linear in the heap, unless `count` is 0. */
void heap_replace_objects(Heap *heap, const Replacement *replacement);

/* Makes the objects of a shape, which are all unreachable, garbage without references or an owner. */
void heap_retire_shape(Heap *heap, uint32_t index);

static inline bool shape_is_retired(const Shape *shape) { return shape->kind == SHAPE_INSTANCE && !shape->owner; }

/* Visits the objects that native code points at. A slot may hold nullptr. */
void heap_trace_pins(Heap *heap, Tracer *tracer);

#endif
