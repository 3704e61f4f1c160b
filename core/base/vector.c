#include "base/vector.h"

#include <stdckdint.h>
#include <string.h>

bool vector_grow(Memory *memory, void *items_address, size_t *capacity, size_t minimum_capacity, size_t item_bytes) {
  constexpr size_t SPARE_ITEMS = 3; /* so that a short vector is allocated once */
  ASSERT(minimum_capacity > *capacity);
  size_t new_capacity = 2 * *capacity, bytes;
  if (new_capacity < minimum_capacity && ckd_add(&new_capacity, minimum_capacity, SPARE_ITEMS)) return false;
  if (ckd_mul(&bytes, new_capacity, item_bytes)) return false;
  void *items;
  memcpy(&items, items_address, sizeof items);
  items = memory_reallocate(memory, items, bytes);
  if (!items) return false;
  memcpy(items_address, &items, sizeof items);
  *capacity = new_capacity;
  return true;
}
