/* A companion is an object that the object of a handle refers to, as if through one more field. It lasts until the
   handle is detached. A scavenge treats it as a root, as it does the handle; marking reaches it only from its object.
 */
#ifndef ALBEDO_HEAP_COMPANIONS_H
#define ALBEDO_HEAP_COMPANIONS_H

#include "heap/handles.h"

/* Returns nullptr unless `object` has a handle in a block with companions. The slot may hold nullptr. */
Object **companions_find_slot(const Heap *heap, const Object *object);

static inline Object *companions_get(const Heap *heap, const Object *object) {
  Object **slot = companions_find_slot(heap, object);
  return slot ? *slot : nullptr;
}

/* `object` has a handle. Returns false if allocation fails. */
[[nodiscard]] bool companions_set(Heap *heap, const Object *object, Object *companion);

/* For the collector. Visits the young companions unless `tracer` is nullptr, and returns whether any is still young. */
bool companions_scan_young(const Heap *heap, HandleBlock *block, Tracer *tracer);
void companions_scan_all(HandleBlock *block, Tracer *tracer);

#endif
