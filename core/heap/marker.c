#include "heap/marker.h"

#include "heap/object_scan.h"

ALWAYS_INLINE void mark_slot(void *context, Object **slot) {
  Marker *marker = context;
  const HeapState *state = marker->state;
  Object *object = *slot;
  if (!object) return;
  if (LIKELY(spaces_contain(state, object))) {
    uint64_t *word = marks_get_word(state, object);
    if (*word & marks_get_bit(object)) return;
    *word |= marks_get_bit(object);
    __builtin_prefetch(object);
  } else {
    if (object->header & HEADER_MARKED) return;
    object->header |= HEADER_MARKED;
  }
  if (LIKELY(marker->top < state->stack + state->stack_capacity))
    *marker->top++ = object;
  else
    marker->overflowed = true;
}

static void visit_root(Tracer *tracer, Object **slot) {
  ((Marker *)tracer)->visited++;
  mark_slot(tracer, slot);
}

Marker marker_create(HeapState *state, double soft_cutoff) {
  heap_sort_pointer_targets(&state->heap);
  return (Marker){.tracer = {visit_root}, .state = state, .soft_cutoff = soft_cutoff, .top = state->stack};
}

void marker_visit_pins(Marker *marker) {
  const HeapClient *client = &marker->state->client;
  if (client->trace_pins) client->trace_pins(client->context, &marker->tracer);
}

/* Returns false if the list cannot grow; the reference is then strong in this collection. */
static bool defer_weak_reference(Marker *marker, Reference *reference) {
  return !marker->references || !reference->referent || VECTOR_APPEND(nullptr, *marker->references, reference);
}

/* Returns false if `on_foreign` stops the marking. */
ALWAYS_INLINE bool scan_object(Marker *marker, Object *object, ReferenceMapCache *reference_maps) {
  const HeapState *state = marker->state;
  ReferenceMap map = get_reference_map(reference_maps, object->header);
  const Shape *shape = &state->heap.shapes[reference_maps->shape];
  /* If the second word is marked, this is a rescan after an overflow. */
  if (UNLIKELY(shape->kind == SHAPE_FOREIGN) && marker->on_foreign && !object_is_marked(state, object + 1) &&
      marker->on_foreign(marker, (Foreign *)object))
    return false;
  if (LIKELY(spaces_contain(state, object))) {
    size_t bytes = get_bytes_by_map(state, object, map);
    marks_write(state, (Span){(char *)object, (char *)object + bytes}, true);
    marker->scanned_words += map.references ? bytes / WORD_BYTES : 1 + bytes / CARD_BYTES;
  }
  scan_implicit_references(state, shape, object, &marker->tracer, mark_slot);
  if (UNLIKELY(map.pointer_slots || !spaces_contain(state, object)))
    heap_trace_pointers(&state->heap, object, &marker->tracer);
  if (!object_is_weak(shape, object, marker->soft_cutoff) || !defer_weak_reference(marker, (Reference *)object))
    scan_slots_by_map(state, object, map, mark_slot, marker);
  return true;
}

static bool drain_stack(Marker *marker) {
  ReferenceMapCache reference_maps = {.table = marker->state->reference_maps};
  while (marker->top != marker->state->stack)
    if (!scan_object(marker, *--marker->top, &reference_maps)) return false;
  return true;
}

static bool rescan_object(Marker *marker, Object *object) {
  ASSERT(marker->top == marker->state->stack);
  *marker->top++ = object;
  return drain_stack(marker);
}

static bool rescan_marked_objects(Marker *marker) {
  const HeapState *state = marker->state;
  for (const Space *space = state->spaces; space < state->spaces + SPACE_COUNT; space++)
    for (char *cursor = space->start; (cursor = marks_find_next(state, cursor, space->used_end)) < space->used_end;
         cursor += get_object_bytes(state, (Object *)cursor))
      if (!rescan_object(marker, (Object *)cursor)) return false;
  for (size_t index = 0; index < state->immovables.count; index++) {
    Object *object = state->immovables.items[index].object;
    if (object->header & HEADER_MARKED && !rescan_object(marker, object)) return false;
  }
  return true;
}

void marker_finish(Marker *marker) {
  for (bool continues = drain_stack(marker); continues && marker->overflowed; continues = rescan_marked_objects(marker))
    marker->overflowed = false;
  /* Popped entries are not cleared, so a non-null entry shows that the stack grew beyond KEPT_ENTRIES. */
  constexpr size_t KEPT_ENTRIES = PAGE_BYTES / sizeof(Object *);
  const HeapState *state = marker->state;
  if (state->stack_capacity > KEPT_ENTRIES && state->stack[KEPT_ENTRIES])
    pages_release(state->stack + KEPT_ENTRIES, (state->stack_capacity - KEPT_ENTRIES) * sizeof(Object *));
}

void marks_clear(HeapState *state, const Span *used) {
  for (unsigned index = 0; index < SPACE_COUNT; index++) {
    size_t bytes = used ? span_get_bytes(used[index]) : space_get_extent(&state->spaces[index]);
    pages_clear(marks_get_word(state, state->spaces[index].start), size_round_up(bytes, CARD_BYTES) / CARD_WORDS);
  }
  for (size_t index = 0; index < state->immovables.count; index++)
    state->immovables.items[index].object->header &= ~HEADER_MARKED;
}
