/* Heap creation and destruction, and the queries that are valid between collections. */
#include "base/no_safepoint.h"
#include "heap/allocation.h"
#include "heap/immovables.h"
#include "heap/object_scan.h"
#include "heap/worker_pool.h"

#include <stdlib.h>

static constexpr size_t MAX_SHAPES = 1 << 21;      /* gigabytes of classes; a larger table would waste address space */
static constexpr size_t SURVIVOR_UNIT = 64 << 10;  /* HotSpot rounds a survivor space down to this */
static constexpr size_t YOUNG_MIN_BYTES = 4 << 10; /* leaves each young space a card or more */
static constexpr size_t EDEN_TO_LARGE_OBJECT_RATIO = 8; /* by default, a larger object would not fit a survivor space */
static constexpr size_t OBJECTS_PER_STACK_ENTRY = 8;    /* also bounds the number of rescans after stack overflow */
static constexpr size_t MAX_GAP_BYTES = 128 << 20;      /* keeps a default heap's reservation under 2 GiB */
static constexpr size_t ADDRESS_BITS = 47;              /* the user address space; sums of such sizes cannot overflow */

typedef struct Arena {
  char *base; /* nullptr in the pass that only computes the size */
  size_t used;
} Arena;

static void *allocate_table(Arena *arena, size_t count, size_t item_bytes) {
  size_t offset = arena->used;
  arena->used += size_round_up(count * item_bytes, PAGE_BYTES);
  return arena->base ? arena->base + offset : nullptr;
}

/* Allocates the side tables for spaces that total `bytes`. */
static void allocate_side_tables(HeapState *state, Arena *arena, size_t bytes) {
  size_t card_count = bytes / CARD_BYTES + 1;
  state->heap.shapes = allocate_table(arena, state->shape_limit, sizeof(Shape));
  state->reference_maps = allocate_table(arena, state->shape_limit, sizeof(ReferenceMap));
  state->stack = allocate_table(arena, state->stack_capacity, sizeof(Object *));
  state->marks = allocate_table(arena, card_count, sizeof *state->marks);
  state->destinations = allocate_table(arena, card_count, sizeof *state->destinations);
  state->dirty_cards =
      allocate_table(arena, 2 * card_count, sizeof *state->dirty_cards); /* a scavenge can list a card twice */
  state->heap.next_dirty = state->dirty_cards;
  state->heap.biased_cards = allocate_table(arena, card_count, 1);
  state->spaces[OLD_SPACE].block_offsets = allocate_table(arena, card_count, 1);
}

static void create_spaces(HeapState *state, char *start, size_t old_bytes, uint64_t survivor_ratio) {
  size_t young = state->heap.young_bytes, survivor = young / (size_min(survivor_ratio, young) + 2);
  survivor = size_max(size_round_down(survivor, survivor < SURVIVOR_UNIT ? CARD_BYTES : SURVIVOR_UNIT), CARD_BYTES);
  uint8_t *block_offsets = state->spaces[OLD_SPACE].block_offsets;
  const size_t sizes[SPACE_COUNT] = {old_bytes, survivor, young - 2 * survivor, survivor};
  uintptr_t first_card = (uintptr_t)start >> HEAP_CARD_SHIFT;
  for (unsigned index = 0; index < SPACE_COUNT; start += sizes[index++])
    state->spaces[index] = space_create(start, sizes[index]);
  state->spaces[OLD_SPACE].block_offsets = block_offsets - first_card;
  state->heap.biased_cards -= first_card;
  state->from = &state->spaces[LOW_SURVIVOR];
  state->to = &state->spaces[HIGH_SURVIVOR];
  state->heap.young_start = state->from->start;
  ASSERT((uintptr_t)state->heap.young_start % ALBEDO_GENERATION_ALIGNMENT == 0);
  state->large_object_bytes = size_round_down(sizes[EDEN_SPACE] / EDEN_TO_LARGE_OBJECT_RATIO, OBJECT_ALIGNMENT);
}

static bool reserve_address_space(HeapState *state, uint64_t survivor_ratio) {
  /* An object may not fit in the gap below a pinned one. */
  size_t gap_bytes = size_min(state->limit, MAX_GAP_BYTES);
  size_t old_bytes = size_round_up(state->limit + gap_bytes + state->headroom, HUGE_PAGE_BYTES);
  size_t bytes = old_bytes + size_round_up(state->heap.young_bytes, HUGE_PAGE_BYTES);
  Arena arena = {};
  allocate_side_tables(state, &arena, bytes);
  state->reservation_bytes = arena.used + HUGE_PAGE_BYTES + bytes;
  state->reservation = pages_reserve(state->reservation_bytes);
  if (!state->reservation) return false;
  arena = (Arena){.base = state->reservation};
  allocate_side_tables(state, &arena, bytes);
  create_spaces(state, address_round_up(arena.base + arena.used, HUGE_PAGE_BYTES), old_bytes, survivor_ratio);
  return true;
}

Status heap_create(const albedo_options *options, HeapClient client, Error *error, Heap **heap) {
  if (options->young < YOUNG_MIN_BYTES || options->young >= options->heap || options->survivor_ratio == 0)
    return FORMAT_ERROR(error, ALBEDO_ILLEGAL_ARGUMENT,
                        "young must be at least %zu bytes and less than heap, and survivor_ratio at least 1",
                        YOUNG_MIN_BYTES);
  HeapState *state = calloc(1, sizeof *state);
  if (!state) return SET_NO_MEMORY_ERROR(error);
  size_t young = size_round_down(options->young, CARD_BYTES), maximum_object_count = options->heap / OBJECT_MIN_BYTES;
  state->heap.young_bytes = young;
  state->limit = options->heap;
  /* A scavenge may waste as much as it promotes, and a full collection must still fit after it. */
  state->headroom = 3 * young + (size_t)HEAP_MAX_WORKERS * PROMOTION_BUFFER_BYTES;
  state->shape_count = 1;
  state->shape_limit = (uint32_t)size_min(maximum_object_count, MAX_SHAPES);
  state->stack_capacity = size_max(young / WORD_BYTES, maximum_object_count / OBJECTS_PER_STACK_ENTRY);
  state->adaptive_tenuring_threshold = HEADER_MAX_AGE;
  state->client = client;
  if (options->heap >> ADDRESS_BITS || !reserve_address_space(state, options->survivor_ratio)) {
    size_t reservation_bytes = state->reservation_bytes;
    free(state);
    return FORMAT_ERROR(error, ALBEDO_OUT_OF_MEMORY,
                        "the system refuses the address space for a heap of %llu bytes, %zu in all; try a smaller heap",
                        (unsigned long long)options->heap, reservation_bytes);
  }
  update_old_gc_threshold(state);
  heap_add_roots(&state->heap, handles_create_root_group(&state->heap));
  heap_add_roots(&state->heap, (RootGroup){.name = "cards"});
  *heap = &state->heap;
  return ALBEDO_OK;
}

void heap_destroy(Heap *heap) {
  if (!heap) return;
  HeapState *state = get_heap_state(heap);
  ASSERT(state->phase == PHASE_MUTATING);
  worker_pool_stop(state->pool);
  handles_free_all(heap);
  immovables_sweep(state);
  VECTOR_FREE(nullptr, state->immovables);
  VECTOR_FREE(nullptr, state->pinned);
  VECTOR_FREE(nullptr, state->pointer_targets);
  for (const Space *space = state->spaces; space < state->spaces + SPACE_COUNT; space++)
    ASAN_UNPOISON_MEMORY_REGION(space->start, (size_t)(space->high_water_mark - space->start));
  pages_free(state->reservation, state->reservation_bytes);
  free(state);
}

void heap_add_roots(Heap *heap, RootGroup group) {
  HeapState *state = get_heap_state(heap);
  ASSERT(state->group_count < HEAP_MAX_GROUPS);
  state->groups[state->group_count++] = group;
}

Object **heap_get_transient_root(Heap *heap) { return &get_heap_state(heap)->transient_root; }

HeapUsage heap_get_usage(const Heap *heap) {
  const HeapState *state = get_heap_state(heap);
  size_t ready = (size_t)(heap->limit - heap->top);
  return (HeapUsage){
      .eden = state->spaces[EDEN_SPACE].bytes - ready,
      .survivor = state->from->bytes + state->to->bytes,
      .old = state->spaces[OLD_SPACE].bytes + state->immovable_bytes,
      .eden_capacity = space_get_capacity(&state->spaces[EDEN_SPACE]),
      .survivor_capacity = space_get_capacity(state->from),
      .old_capacity = state->limit - heap->young_bytes,
      .allocated = state->allocated - ready,
  };
}

unsigned heap_get_tenuring_threshold(const Heap *heap, unsigned max_threshold) {
  return (unsigned)size_min(max_threshold, get_heap_state(heap)->adaptive_tenuring_threshold);
}

HeapSpace heap_get_space(const Heap *heap, const Object *object) {
  if (!heap_is_young(heap, object)) return SPACE_OLD;
  return space_contains(&get_heap_state(heap)->spaces[EDEN_SPACE], object) ? SPACE_EDEN : SPACE_SURVIVOR;
}

size_t heap_get_object_bytes(const Heap *heap, const Object *object) {
  return get_object_bytes(get_heap_state(heap), object);
}

void heap_for_each_object(Heap *heap, void (*visit)(void *context, Object *object), void *context) {
  HeapState *state = get_heap_state(heap);
  ASSERT(state->phase == PHASE_MUTATING);
  NO_SAFEPOINT_SCOPE();
  eden_retire(state);
  for (const Space *space = state->spaces; space < state->spaces + SPACE_COUNT; space++) {
    const PinnedRange *pinned_range = space->next_pinned;
    for (char *cursor = space->start, *top = space->top; cursor < top;
         cursor += get_object_or_filler_bytes(state, (Object *)cursor))
      if (!object_is_filler((Object *)cursor)) visit(context, (Object *)cursor);
    for (; pinned_range != space->pinned_end; pinned_range++) visit(context, (Object *)pinned_range->start);
  }
  for (size_t index = 0; index < state->immovables.count; index++)
    visit(context, state->immovables.items[index].object);
}
