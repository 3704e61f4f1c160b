/* The list of immovable arrays. They are allocated with malloc, outside the spaces, and marked in their headers. */
#ifndef ALBEDO_HEAP_IMMOVABLES_H
#define ALBEDO_HEAP_IMMOVABLES_H

#include "heap/state.h"

/* Adds a zeroed block of `bytes`, without a header. Returns nullptr if allocation fails. */
void *immovables_allocate(HeapState *state, size_t bytes);

/* Frees the arrays that are not marked. */
void immovables_sweep(HeapState *state);

/* Sorts by address. */
void immovables_sort(HeapState *state);

/* Requires a sorted list. Does not dereference `object`. */
bool immovables_contain(const HeapState *state, Object *object);

#endif
