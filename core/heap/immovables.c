#include "heap/immovables.h"

#include <stdlib.h>

void *immovables_allocate(HeapState *state, size_t bytes) {
  ASSERT(bytes >= sizeof(Array));
  Immovable immovable = {calloc(1, bytes), bytes};
  if (!immovable.object || !VECTOR_APPEND(nullptr, state->immovables, immovable)) {
    free(immovable.object);
    return nullptr;
  }
  state->immovable_bytes += bytes;
  state->has_sorted_targets = false;
  return immovable.object;
}

void immovables_sweep(HeapState *state) {
  size_t live_count = 0;
  for (size_t index = 0; index < state->immovables.count; index++) {
    Immovable immovable = state->immovables.items[index];
    if (immovable.object->header & HEADER_MARKED) {
      state->immovables.items[live_count++] = immovable;
    } else {
      state->immovable_bytes -= immovable.bytes;
      free(immovable.object);
    }
  }
  state->immovables.count = live_count;
}

static int compare_immovables(const void *left, const void *right) {
  return compare_words((uintptr_t)((const Immovable *)left)->object, (uintptr_t)((const Immovable *)right)->object);
}

void immovables_sort(HeapState *state) {
  if (state->immovables.count)
    qsort(state->immovables.items, state->immovables.count, sizeof(Immovable), compare_immovables);
}

bool immovables_contain(const HeapState *state, Object *object) {
  Immovable key = {.object = object};
  return state->immovables.count &&
         bsearch(&key, state->immovables.items, state->immovables.count, sizeof key, compare_immovables);
}
