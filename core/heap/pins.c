#include "heap/pins.h"

#include "heap/object_scan.h"

#include <stdlib.h>

typedef struct PinGatherer {
  Tracer tracer;
  HeapState *state;
  Span range;
  size_t count;
} PinGatherer;

static void add_pinned_range(Tracer *tracer, Object **slot) {
  PinGatherer *gatherer = (PinGatherer *)tracer;
  HeapState *state = gatherer->state;
  Object *object = *slot;
  if ((uintptr_t)object - (uintptr_t)gatherer->range.start >= span_get_bytes(gatherer->range)) return;
  if (object->header & HEADER_PINNED) return;
  ASSERT(state->pinned.count < state->pinned.capacity);
  gatherer->count++;
  object->header |= HEADER_PINNED;
  Span span = get_object_span(state, object);
  state->pinned.items[state->pinned.count++] = (PinnedRange){.start = span.start, .end = span.end};
}

static int compare_pinned_ranges(const void *left, const void *right) {
  return compare_words((uintptr_t)((const PinnedRange *)left)->start, (uintptr_t)((const PinnedRange *)right)->start);
}

static void count_pin(Tracer *tracer, Object **slot) { ((PinGatherer *)tracer)->count += *slot != nullptr; }

bool heap_reserve_pins(Heap *heap) {
  HeapState *state = get_heap_state(heap);
  PinGatherer counter = {.tracer = {count_pin}};
  if (state->client.trace_pins) state->client.trace_pins(state->client.context, &counter.tracer);
  /* A scavenge keeps the ranges of the spaces that it does not evacuate. */
  size_t required_count = state->pinned.count + counter.count + 1;
  if (required_count <= state->pinned.capacity) return true;
  /* The spaces point into the vector, which may move. */
  ptrdiff_t next_indices[SPACE_COUNT], end_indices[SPACE_COUNT];
  for (unsigned index = 0; index < SPACE_COUNT; index++) {
    next_indices[index] = state->spaces[index].next_pinned - state->pinned.items;
    end_indices[index] = state->spaces[index].pinned_end - state->pinned.items;
  }
  if (!VECTOR_RESERVE(nullptr, state->pinned, required_count)) return false;
  for (unsigned index = 0; index < SPACE_COUNT; index++) {
    state->spaces[index].next_pinned = state->pinned.items + next_indices[index];
    state->spaces[index].pinned_end = state->pinned.items + end_indices[index];
  }
  return true;
}

void pins_gather(HeapState *state, Span range) {
  size_t sorted_count = 0;
  while (sorted_count < state->pinned.count && state->pinned.items[sorted_count].start < range.start) sorted_count++;
  PinGatherer gatherer = {{add_pinned_range}, state, range, 0};
  if (state->client.trace_pins) state->client.trace_pins(state->client.context, &gatherer.tracer);
  if (gatherer.count)
    qsort(state->pinned.items + sorted_count, state->pinned.count - sorted_count, sizeof(PinnedRange),
          compare_pinned_ranges);
}

void pins_clear_flags(HeapState *state, size_t first_pinned) {
  for (size_t index = first_pinned; index < state->pinned.count; index++)
    ((Object *)state->pinned.items[index].start)->header &= ~HEADER_PINNED;
}
