/* Records the objects that native code points at in `state->pinned`, which stays sorted by address. */
#ifndef ALBEDO_HEAP_PINS_H
#define ALBEDO_HEAP_PINS_H

#include "heap/state.h"

/* Adds the pinned objects within `range`, and sets HEADER_PINNED in them. Requires heap_reserve_pins. */
void pins_gather(HeapState *state, Span range);

/* Clears HEADER_PINNED in the objects from index `first_pinned` on. */
void pins_clear_flags(HeapState *state, size_t first_pinned);

#endif
