/* Liveness queries and weak references. They are valid after tracing, and before dead objects are freed. */
#ifndef ALBEDO_HEAP_SURVIVORS_H
#define ALBEDO_HEAP_SURVIVORS_H

#include "heap/state.h"

typedef VECTOR(Reference *) ReferenceList;

/* Updates or clears each referent, and frees `references`. Returns the number of soft references cleared. */
size_t process_weak_references(HeapState *state, ReferenceList *references);

#endif
