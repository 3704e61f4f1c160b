/* Raw C pointers as edges of a full collection. A word that may hold a pointer keeps alive the immovable array or the
   registered target that contains its address, from the first byte to one past the last. Neither kind dies in a
   scavenge, so storing or copying a pointer needs no write barrier. */
#ifndef ALBEDO_HEAP_POINTERS_H
#define ALBEDO_HEAP_POINTERS_H

#include "heap/heap.h"

typedef enum PointerSlots : uint8_t {
  POINTER_SLOTS_NONE,
  POINTER_SLOTS_INLINE,    /* any aligned word of the object may be a pointer */
  POINTER_SLOTS_UNALIGNED, /* a pointer may start at any byte */
  POINTER_SLOTS_EXTERNAL,  /* the object is a MemoryProxy */
} PointerSlots;

/* Represents memory outside the heap that has pointer slots. It must be unreachable once that memory is freed. */
typedef struct MemoryProxy {
  Object object;
  const char *start;
  uint32_t byte_count;
  uint32_t stride; /* the distance between possible slots */
} MemoryProxy;

void heap_set_pointer_slots(Heap *heap, uint32_t shape, PointerSlots slots);

/* The stride that covers a slot at `address`, and the slots of `stride`, which is 0 if there were none. */
static inline unsigned combine_pointer_stride(unsigned stride, const void *address) {
  return stride == 1 || (uintptr_t)address % sizeof(void *) ? 1 : sizeof(void *);
}

/* Declares a pointer slot at `address` in an immovable array, whatever its element type. */
void heap_declare_pointer_slot(Object *immovable, const void *address);

/* Makes pointers into the `byte_count` bytes at `start`, outside the heap, keep `object` alive. The registration ends
   with the first full collection that finds `object` dead. Returns false if allocation fails. */
[[nodiscard]] bool heap_add_pointer_target(Heap *heap, const void *start, size_t byte_count, Object *object);

/* A RootGroup's scan_young, scan_all and sweep_full for the registered targets. */
void heap_scan_young_pointer_targets(Heap *heap, Tracer *tracer);
void heap_scan_all_pointer_targets(Heap *heap, Tracer *tracer);
void heap_sweep_pointer_targets(Heap *heap);

/* The number of sweeps so far. A registration lasts at least until it changes. */
uint64_t heap_get_pointer_target_epoch(const Heap *heap);

/* Must be called after the last new immovable array or target, and before the functions below. */
void heap_sort_pointer_targets(Heap *heap);

/* Both visit the objects that the pointers resolve to. `tracer` receives temporary slots. */
void heap_trace_pointer_range(const Heap *heap, const char *start, size_t byte_count, unsigned stride, Tracer *tracer);
void heap_trace_pointers(const Heap *heap, const Object *object, Tracer *tracer);

/* An immovable array's index among all of them, in address order. */
size_t heap_get_immovable_index(const Heap *heap, const Object *immovable);

bool heap_has_pointer_slots(const Heap *heap, const Object *object);

#endif
