/* All spaces share one limit: eden allocates less once the old generation exceeds its own capacity, so nearly the whole
   heap can hold live data. */
#include "heap/allocation.h"

#include "heap/immovables.h"

#include <string.h>

static constexpr size_t FIRST_STEP_BYTES =
    512; /* eden is zeroed in growing steps, so frequent collections waste little */
static constexpr size_t SMALL_HEAP_BYTES = 2 << 20;  /* huge pages are requested only after this much allocation */
static constexpr size_t QUARANTINE_BYTES = 64 << 10; /* of eden, at most: see eden_reopen */
static constexpr size_t INITIAL_OLD_GC_THRESHOLD = 128 << 20;

static size_t get_old_unused_bytes(const HeapState *state) {
  const Space *old = &state->spaces[OLD_SPACE];
  return (size_t)(old->end - old->used_end);
}

static size_t get_available_bytes(const HeapState *state) {
  HeapUsage usage = heap_get_usage(&state->heap);
  size_t young = usage.eden + usage.survivor;
  return size_min(subtract_saturating(state->limit, usage.old + young),
                  subtract_saturating(get_old_unused_bytes(state), state->headroom + young));
}

static size_t get_old_available_bytes(const HeapState *state) {
  HeapUsage usage = heap_get_usage(&state->heap);
  return subtract_saturating(usage.old_capacity, usage.old);
}

bool old_exceeds_capacity(const HeapState *state) {
  HeapUsage usage = heap_get_usage(&state->heap);
  return usage.old + state->buffer_waste > usage.old_capacity;
}

void update_old_gc_threshold(HeapState *state) {
  state->old_gc_threshold = size_max(INITIAL_OLD_GC_THRESHOLD, 2 * heap_get_usage(&state->heap).old);
}

bool heap_exceeds_old_threshold(const Heap *heap) {
  const HeapState *state = get_heap_state(heap);
  return !state->ignores_old_gc_threshold && heap_get_usage(heap).old > state->old_gc_threshold;
}

void heap_set_growth_limited(Heap *heap, bool is_limited) {
  get_heap_state(heap)->ignores_old_gc_threshold = !is_limited;
}

bool heap_can_hold(const Heap *heap, size_t bytes) { return bytes <= get_available_bytes(get_heap_state(heap)); }

bool heap_can_scavenge(const Heap *heap) {
  return get_old_unused_bytes(get_heap_state(heap)) >= get_heap_state(heap)->headroom;
}

bool heap_scavenge_can_free(const Heap *heap, size_t bytes) {
  const HeapState *state = get_heap_state(heap);
  return bytes < state->large_object_bytes && heap_can_scavenge(heap) &&
         bytes <= subtract_saturating(state->limit, heap_get_usage(heap).old);
}

static void count_allocated(HeapState *state, size_t bytes) {
  state->allocated += bytes;
  if (state->uses_huge_pages || state->allocated <= SMALL_HEAP_BYTES) return;
  state->uses_huge_pages = true;
  pages_prefer_huge(state->spaces[OLD_SPACE].start, size_round_up(spaces_get_bytes(state), HUGE_PAGE_BYTES));
}

/* Memory above `high_water_mark` is already zero, and is not written. */
static Span allocate_zeroed(HeapState *state, Space *space, size_t minimum_bytes, size_t requested_bytes) {
  char *high_water_mark = space->high_water_mark;
  Span span = space_allocate(space, minimum_bytes, requested_bytes);
  space->bytes += span_get_bytes(span);
  count_allocated(state, span_get_bytes(span));
  if (span.start && span.start < high_water_mark)
    memset(span.start, 0, size_min(span_get_bytes(span), (size_t)(high_water_mark - span.start)));
  return span;
}

void eden_retire(HeapState *state) {
  Span buffer = {state->heap.top, state->heap.limit};
  state->heap.top = state->heap.limit = nullptr;
  state->allocated -= span_get_bytes(buffer);
  state->spaces[EDEN_SPACE].bytes -= span_get_bytes(buffer);
  space_release_unused(&state->spaces[EDEN_SPACE], &buffer);
}

void eden_reopen(HeapState *state, char *previous_top) {
  Space *eden = &state->spaces[EDEN_SPACE];
  ASSERT(!state->heap.top && eden->top == eden->start);
  bool has_pins = eden->next_pinned != eden->pinned_end;
  state->eden_quota = has_pins ? space_get_capacity(eden) / 2 + eden->bytes : 0;
  if (PAGES_POISONED && !has_pins &&
      (size_t)(previous_top - eden->start) < size_min(QUARANTINE_BYTES, state->large_object_bytes))
    space_skip_to(eden, previous_top);
}

static bool eden_refill(HeapState *state, size_t bytes) {
  eden_retire(state);
  size_t maximum_bytes =
      size_round_down(size_min(get_available_bytes(state), state->large_object_bytes - 1), OBJECT_ALIGNMENT);
  if (bytes > maximum_bytes) return false;
  Space *eden = &state->spaces[EDEN_SPACE];
  size_t step = size_min(FIRST_STEP_BYTES + eden->bytes, ALBEDO_EDEN_STEP);
  Span span = allocate_zeroed(state, eden, size_round_up(bytes, OBJECT_ALIGNMENT), size_min(maximum_bytes, step));
  state->heap.top = span.start;
  state->heap.limit = span.end;
  return span.start != nullptr;
}

bool heap_has_capacity_slow(Heap *heap, size_t bytes) {
  HeapState *state = get_heap_state(heap);
  if (bytes < state->large_object_bytes) {
    if (eden_refill(state, bytes)) return true;
    if (state->spaces[EDEN_SPACE].bytes >= state->eden_quota) return false;
  }
  return bytes <= get_old_available_bytes(state) && bytes <= get_available_bytes(state) &&
         !heap_exceeds_old_threshold(heap);
}

Object *heap_allocate_slow(Heap *heap, uint32_t shape, size_t bytes, uint64_t length) {
  HeapState *state = get_heap_state(heap);
  ASSERT(state->phase == PHASE_MUTATING);
  if (bytes < state->large_object_bytes && eden_refill(state, bytes)) {
    heap->top += bytes;
    return object_write_header(heap->top - bytes, shape, length);
  }
  return heap_allocate_old(heap, shape, bytes, length);
}

Object *heap_allocate_old(Heap *heap, uint32_t shape, size_t bytes, uint64_t length) {
  HeapState *state = get_heap_state(heap);
  Space *old = &state->spaces[OLD_SPACE];
  char *memory = bytes <= get_available_bytes(state) ? allocate_zeroed(state, old, bytes, bytes).start : nullptr;
  if (!memory) return nullptr;
  state->eden_quota = subtract_saturating(state->eden_quota, bytes);
  space_record_object(old, memory, bytes);
  return object_write_header(memory, shape, length);
}

Object *heap_allocate_immovable(Heap *heap, uint32_t shape, uint64_t length) {
  HeapState *state = get_heap_state(heap);
  ASSERT(state->phase == PHASE_MUTATING && heap->shapes[shape].kind == SHAPE_DATA_ARRAY);
  if (length > state->limit / size_max(heap->shapes[shape].element_bytes, 1)) return nullptr;
  size_t bytes = shape_get_bytes(&heap->shapes[shape], length);
  if (bytes > get_available_bytes(state)) return nullptr;
  void *memory = immovables_allocate(state, bytes);
  if (!memory) return nullptr;
  state->allocated += bytes;
  return object_write_header(memory, shape, length);
}

bool heap_is_immovable(const Heap *heap, const Object *object) { return !spaces_contain(get_heap_state(heap), object); }
