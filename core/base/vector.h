/* The growable array. A zeroed one is empty. Its storage is counted in a Memory, or not at all if that is null; every
   operation on one vector takes the same. A failed operation changes nothing. */
#ifndef ALBEDO_BASE_VECTOR_H
#define ALBEDO_BASE_VECTOR_H

#include "base/memory.h"

#define VECTOR(Item)                                                                                                   \
  struct {                                                                                                             \
    typeof(Item) *items;                                                                                               \
    size_t count, capacity;                                                                                            \
  }

/* `items_address` is the address of a vector's `items`. The new capacity is uninitialized. */
[[nodiscard]] bool vector_grow(Memory *memory, void *items_address, size_t *capacity, size_t minimum_capacity,
                               size_t item_bytes);

/* Both evaluate to false if allocation fails. */
#define VECTOR_RESERVE(memory, vector, minimum_capacity)                                                               \
  (LIKELY((minimum_capacity) <= (vector).capacity) ||                                                                  \
   vector_grow(memory, &(vector).items, &(vector).capacity, minimum_capacity, sizeof(typeof(*(vector).items))))
#define VECTOR_APPEND(memory, vector, ...)                                                                             \
  (VECTOR_RESERVE(memory, vector, (vector).count + 1) && ((vector).items[(vector).count++] = (__VA_ARGS__), true))

#define VECTOR_FREE(memory, vector) (memory_free(memory, (vector).items), (void)((vector) = (typeof(vector)){}))

#endif
