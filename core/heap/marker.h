/* Marking sets the bit of an object's first word when the object is reached, and the bits of its other words when it is
   scanned. It cannot fail: after the mark stack overflows, the marked objects are rescanned. */
#ifndef ALBEDO_HEAP_MARKER_H
#define ALBEDO_HEAP_MARKER_H

#include "heap/state.h"
#include "heap/survivors.h"

typedef struct Marker {
  Tracer tracer;
  HeapState *state;
  double soft_cutoff;
  size_t visited; /* slots given to the tracer */
  size_t scanned_words;
  void **top;
  bool overflowed;
  ReferenceList *references; /* receives the weak references; may be nullptr */
  /* Optional. Called once for each reachable Foreign; marking stops when it returns true. */
  bool (*on_foreign)(struct Marker *marker, Foreign *foreign);
} Marker;

Marker marker_create(HeapState *state, double soft_cutoff);
void marker_visit_pins(Marker *marker);

/* Marks everything reachable from the slots that `marker->tracer` has visited. */
void marker_finish(Marker *marker);

/* Clears every mark. `used` is the extent of each space at marking time, or nullptr for the current extents. */
void marks_clear(HeapState *state, const Span *used);

static inline uint64_t *marks_get_word(const HeapState *state, const void *address) {
  ASSERT(spaces_contain(state, address));
  return &state->marks[spaces_get_offset(state, address) / CARD_BYTES];
}

static inline uint64_t marks_get_bit(const void *address) {
  return UINT64_C(1) << (uintptr_t)address / WORD_BYTES % CARD_WORDS;
}

static inline bool object_is_marked(const HeapState *state, const Object *object) {
  return spaces_contain(state, object) ? *marks_get_word(state, object) & marks_get_bit(object)
                                       : object->header & HEADER_MARKED;
}

/* Sets or clears the bits of all the words of a span. */
static inline void marks_write(const HeapState *state, Span span, bool marked) {
  uint64_t *word = marks_get_word(state, span.start), *last = marks_get_word(state, span.end - WORD_BYTES);
  uint64_t bits = -marks_get_bit(span.start);
  for (; UNLIKELY(word < last); word++, bits = UINT64_MAX) *word = marked ? *word | bits : *word & ~bits;
  bits &= 2 * marks_get_bit(span.end - WORD_BYTES) - 1;
  *word = marked ? *word | bits : *word & ~bits;
}

/* Returns the first marked word at or after `cursor`; if there is none, an address at or after `end`. */
static inline char *marks_find_next(const HeapState *state, char *cursor, const char *end) {
  if (cursor >= end) return cursor;
  const uint64_t *word = marks_get_word(state, cursor);
  if (LIKELY(*word & marks_get_bit(cursor))) return cursor;
  uint64_t bits = *word & -marks_get_bit(cursor);
  for (cursor -= (uintptr_t)cursor % CARD_BYTES; !bits; bits = *++word)
    if ((cursor += CARD_BYTES) >= end) return cursor;
  return cursor + (size_t)__builtin_ctzll(bits) * WORD_BYTES;
}

#endif
