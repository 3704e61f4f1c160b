/* The card table. A card is dirty if and only if it is on the dirty card list, except during a collection. */
#ifndef ALBEDO_HEAP_CARDS_H
#define ALBEDO_HEAP_CARDS_H

#include "heap/state.h"

/* Cleans every dirty card, without removing it from the list. Returns the number of cards. */
static inline size_t cards_clean(HeapState *state) {
  for (const uintptr_t *card = state->dirty_cards; card < state->heap.next_dirty; card++)
    state->heap.biased_cards[*card] = 0;
  return (size_t)(state->heap.next_dirty - state->dirty_cards);
}

#endif
