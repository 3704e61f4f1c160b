/* Verifies a heap that may be corrupt. The first pass marks the object starts, and the second checks every reference
   against those marks. No pointer is dereferenced before it is checked. */
#include "heap/allocation.h"
#include "heap/immovables.h"
#include "heap/marker.h"
#include "heap/object_scan.h"

typedef struct Verifier {
  Tracer tracer;
  HeapState *state;
  Error *error;
  Status status;          /* of the visitors, which cannot return one */
  const char *slot_owner; /* describes the slots being checked, for messages */
} Verifier;

#define REPORT_CORRUPTION(verifier, ...)                                                                               \
  FORMAT_ERROR((verifier)->error, ALBEDO_INTERNAL, "the heap is corrupt: " __VA_ARGS__)

static bool is_object(const HeapState *state, Object *object) {
  if (spaces_contain(state, object))
    return (uintptr_t)object % OBJECT_ALIGNMENT == 0 && object_is_marked(state, object);
  return immovables_contain(state, object);
}

/* `maximum_bytes` is the distance from `object` to the end of the used memory. */
static Status check_header(Verifier *verifier, Object *object, size_t maximum_bytes, size_t *bytes) {
  const HeapState *state = verifier->state;
  uint32_t index = object_get_shape_index(object), number;
  if (object->header & (HEADER_FORWARDED | HEADER_MARKED | HEADER_PINNED))
    return REPORT_CORRUPTION(verifier, "object %p has a collector's bit in its header", (void *)object);
  if (index == 0 || index >= state->shape_count || state->reference_maps[index].released)
    return REPORT_CORRUPTION(verifier, "object %p has shape %u, which is not in use", (void *)object, index);
  const Shape *shape = &state->heap.shapes[index];
  if (maximum_bytes < OBJECT_MIN_BYTES ||
      (shape->element_bytes && ((Array *)object)->length > maximum_bytes / shape->element_bytes) ||
      (*bytes = get_object_bytes(state, object)) > maximum_bytes)
    return REPORT_CORRUPTION(verifier, "object %p runs past the end of its space", (void *)object);
  if (!handles_find(object, &number)) return ALBEDO_OK;
  const HandleBlock *block = handles_get_block(&state->heap, number / HANDLES_PER_BLOCK);
  if (!block || block->slots[number % HANDLES_PER_BLOCK] != object)
    return REPORT_CORRUPTION(verifier, "object %p names handle %u, which does not point at it", (void *)object, number);
  return ALBEDO_OK;
}

static Status mark_object_starts(Verifier *verifier, const Space *space) {
  size_t total = 0, bytes = 0;
  const PinnedRange *pinned_range = space->next_pinned;
  for (char *cursor = space->start; cursor < space->top || pinned_range != space->pinned_end; cursor += bytes) {
    char *end = space->top;
    if (cursor >= end) {
      cursor = pinned_range->start;
      end = pinned_range++->end;
    }
    Object *object = (Object *)cursor;
    if ((uint32_t)object->header == 0) {
      bytes = filler_get_bytes(object);
      if (bytes == 0 || bytes > (size_t)(end - cursor))
        return REPORT_CORRUPTION(verifier, "there is no header at %p", (void *)cursor);
      continue;
    }
    TRY(check_header(verifier, object, (size_t)(end - cursor), &bytes));
    *marks_get_word(verifier->state, object) |= marks_get_bit(object);
    total += bytes;
  }
  if (total != space->bytes)
    return REPORT_CORRUPTION(verifier, "a space holds %zu bytes, and counts %zu", total, space->bytes);
  return ALBEDO_OK;
}

static void check_root(Tracer *tracer, Object **slot) {
  Verifier *verifier = (Verifier *)tracer;
  if (*slot && verifier->status == ALBEDO_OK && !is_object(verifier->state, *slot))
    verifier->status = REPORT_CORRUPTION(verifier, "slot %p of %s holds %p, which is not an object", (void *)slot,
                                         verifier->slot_owner, (void *)*slot);
}

static void check_field(void *context, Object **slot) {
  Verifier *verifier = context;
  const Heap *heap = &verifier->state->heap;
  check_root(&verifier->tracer, slot);
  if (verifier->status == ALBEDO_OK && heap_is_young(heap, *slot) && !heap_is_young(heap, slot) &&
      !heap->biased_cards[(uintptr_t)slot >> HEAP_CARD_SHIFT])
    verifier->status =
        REPORT_CORRUPTION(verifier, "old slot %p holds a young object, but its card is clean", (void *)slot);
}

static void check_object(void *context, Object *object) {
  Verifier *verifier = context;
  Object **mirror_slot = heap_get_shape(&verifier->state->heap, object)->holder;
  verifier->slot_owner = "a shape";
  if (mirror_slot) check_root(&verifier->tracer, mirror_slot);
  verifier->slot_owner = "an object";
  scan_object_slots(verifier->state, object, check_field, verifier);
}

static Status check_cards(Verifier *verifier) {
  const HeapState *state = verifier->state;
  const Space *old = &state->spaces[OLD_SPACE];
  size_t dirty_count = 0, listed_count = (size_t)(state->heap.next_dirty - state->dirty_cards);
  for (char *cursor = old->start; cursor < old->used_end; cursor += CARD_BYTES) {
    uintptr_t card = (uintptr_t)cursor >> HEAP_CARD_SHIFT;
    if (!state->heap.biased_cards[card]) continue;
    dirty_count++;
    Object *start = cursor < old->top ? (Object *)space_find_object_before(old, card) : nullptr;
    if (start && !is_object(verifier->state, start) && !object_is_filler(start))
      return REPORT_CORRUPTION(verifier, "the card at %p leads to no object", (void *)cursor);
  }
  for (size_t index = 0; index < listed_count; index++)
    if (!state->heap.biased_cards[state->dirty_cards[index]])
      return REPORT_CORRUPTION(verifier, "a clean card is listed as dirty");
  return dirty_count == listed_count
             ? ALBEDO_OK
             : REPORT_CORRUPTION(verifier, "%zu cards are dirty, and %zu are listed", dirty_count, listed_count);
}

static Status check_blocks(Verifier *verifier) {
  const HeapState *state = verifier->state;
  size_t flagged_count = 0, listed_count = 0;
  for (size_t number = 0; number < state->blocks.count; number++) {
    const HandleBlock *block = state->blocks.items[number];
    flagged_count += block->young;
    for (unsigned index = 0; !block->young && index < HANDLES_PER_BLOCK; index++)
      if (heap_is_young(&state->heap, block->slots[index]))
        return REPORT_CORRUPTION(verifier, "handle block %zu holds a young object, but is not listed as young", number);
  }
  const HandleBlock *block = state->young_blocks;
  for (; block && block->young && listed_count < flagged_count; block = block->next_young) listed_count++;
  return !block && listed_count == flagged_count
             ? ALBEDO_OK
             : REPORT_CORRUPTION(verifier, "the list of young handle blocks is inconsistent");
}

static Status check_heap(Verifier *verifier) {
  HeapState *state = verifier->state;
  for (const Space *space = state->spaces; space < state->spaces + SPACE_COUNT; space++)
    TRY(mark_object_starts(verifier, space));
  immovables_sort(state);
  for (size_t index = 0, bytes; index < state->immovables.count; index++)
    TRY(check_header(verifier, state->immovables.items[index].object, state->immovables.items[index].bytes, &bytes));
  heap_for_each_object(&state->heap, check_object, verifier);
  for (const RootGroup *group = state->groups; group < state->groups + state->group_count; group++) {
    verifier->slot_owner = group->name;
    if (group->scan_all) group->scan_all(group->context, &verifier->tracer);
  }
  verifier->slot_owner = "the pins";
  if (state->client.trace_pins) state->client.trace_pins(state->client.context, &verifier->tracer);
  TRY(verifier->status);
  TRY(check_cards(verifier));
  return check_blocks(verifier);
}

Status heap_verify(Heap *heap, Error *error) {
  Verifier verifier = {.tracer = {check_root}, .state = get_heap_state(heap), .error = error};
  ASSERT(verifier.state->phase == PHASE_MUTATING);
  eden_retire(verifier.state);
  Status status = check_heap(&verifier);
  marks_clear(verifier.state, nullptr);
  return status;
}
