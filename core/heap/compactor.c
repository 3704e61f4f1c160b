/* The full collection. Live objects slide in address order to the start of the old space, skipping its pinned ranges.
   An object's new address is computed from the mark bits below it, so one pass both moves objects and updates slots.
   The mark bits of pinned objects are cleared first, since an unmarked object does not move. */
#include "base/clock.h"
#include "base/no_safepoint.h"
#include "heap/allocation.h"
#include "heap/cards.h"
#include "heap/immovables.h"
#include "heap/marker.h"
#include "heap/object_scan.h"
#include "heap/pins.h"

#include <string.h>

static constexpr size_t SHORT_MOVE_BYTES = 64; /* up to this size a loop is faster than memmove */

typedef struct Compactor {
  Tracer tracer;
  HeapState *state;
  char *moving_start; /* nothing below it moves */
  size_t moving_bytes;
  size_t live_bytes;          /* for which no destination is allocated yet */
  size_t passed_pinned_count; /* the leading pinned ranges that have objects placed above them */
  Span used[SPACE_COUNT];     /* before the collection */
} Compactor;

/* Baseline x86-64 has no instruction for this, and the library's function is a call. */
static inline size_t count_bits(uint64_t bits) {
  bits -= bits >> 1 & 0x5555555555555555U;
  bits = (bits & 0x3333333333333333U) + (bits >> 2 & 0x3333333333333333U);
  return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fU) * 0x0101010101010101U >> 56;
}

static size_t get_pinned_shift(const Compactor *compactor, size_t packed_offset) {
  const PinnedRange *pinned_ranges = compactor->state->pinned.items;
  size_t low = 0, high = compactor->passed_pinned_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (pinned_ranges[middle].compacted_offset <= packed_offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low ? pinned_ranges[low - 1].shift : 0;
}

ALWAYS_INLINE Object *get_new_address(const Compactor *compactor, Object *object) {
  if ((uintptr_t)object - (uintptr_t)compactor->moving_start >= compactor->moving_bytes) return object;
  const HeapState *state = compactor->state;
  size_t card = spaces_get_offset(state, object) / CARD_BYTES;
  uint64_t marks = state->marks[card];
  if (UNLIKELY(!(marks & marks_get_bit(object)))) return object;
  size_t packed_offset = state->destinations[card] + count_bits(marks & (marks_get_bit(object) - 1)) * WORD_BYTES;
  if (UNLIKELY(compactor->passed_pinned_count)) packed_offset += get_pinned_shift(compactor, packed_offset);
  return (Object *)(state->spaces[OLD_SPACE].start + packed_offset);
}

static void update_root(Tracer *tracer, Object **slot) { *slot = get_new_address((Compactor *)tracer, *slot); }

ALWAYS_INLINE void update_moved_slot(void *context, Object **slot) {
  Compactor *compactor = context;
  heap_store(&compactor->state->heap, slot, get_new_address(compactor, *slot));
}

static void plan_destinations(Compactor *compactor) {
  HeapState *state = compactor->state;
  size_t packed_offset = 0, dense_prefix_bytes = 0;
  for (const Span *used = compactor->used; used < compactor->used + SPACE_COUNT; used++) {
    size_t end = size_round_up(spaces_get_offset(state, used->end), CARD_BYTES) / CARD_BYTES;
    for (size_t card = spaces_get_offset(state, used->start) / CARD_BYTES; card < end; card++) {
      if (packed_offset == card * CARD_BYTES) dense_prefix_bytes = packed_offset;
      state->destinations[card] = packed_offset;
      packed_offset += count_bits(state->marks[card]) * WORD_BYTES;
    }
  }
  compactor->live_bytes = packed_offset;
  compactor->moving_start = state->spaces[OLD_SPACE].start + dense_prefix_bytes;
  compactor->moving_bytes = spaces_get_bytes(state) - dense_prefix_bytes;
}

/* For each pinned range of the old space, finds the first object that does not fit below it. The result matches what
   space_allocate does in slide_objects. */
static void plan_pinned_ranges(Compactor *compactor) {
  const HeapState *state = compactor->state;
  PinnedRange *pinned_range = state->pinned.items, *end = state->spaces[OLD_SPACE].pinned_end;
  size_t packed_offset = 0, shift = 0;
  for (const Span *used = compactor->used; used < compactor->used + SPACE_COUNT; used++) {
    for (char *cursor = used->start;
         pinned_range != end && (cursor = marks_find_next(state, cursor, used->end)) < used->end;) {
      size_t bytes = get_object_bytes(state, (Object *)cursor);
      for (; pinned_range != end && packed_offset + shift + bytes > spaces_get_offset(state, pinned_range->start);
           pinned_range++) {
        pinned_range->compacted_offset = packed_offset;
        pinned_range->shift = shift = spaces_get_offset(state, pinned_range->end) - packed_offset;
      }
      packed_offset += bytes;
      cursor += bytes;
    }
  }
  compactor->passed_pinned_count = (size_t)(pinned_range - state->pinned.items);
}

/* `to` is below `from` or in another space, so a forward copy is safe. */
ALWAYS_INLINE void move_object(Object *to, const Object *from, size_t bytes) {
  if (bytes > SHORT_MOVE_BYTES)
    memmove(to, from, bytes);
  else
    for (size_t word = 0; word < bytes / WORD_BYTES; word++)
      memcpy((char *)to + word * WORD_BYTES, (const char *)from + word * WORD_BYTES, WORD_BYTES);
}

/* Returns the total size of the objects that moved. */
static size_t slide_objects(Compactor *compactor, Span used, Span *destination) {
  HeapState *state = compactor->state;
  Space *old = &state->spaces[OLD_SPACE];
  ReferenceMapCache reference_maps = {.table = state->reference_maps};
  size_t moved_bytes = 0;
  for (char *cursor = used.start; (cursor = marks_find_next(state, cursor, used.end)) < used.end;) {
    ReferenceMap map = get_reference_map(&reference_maps, ((Object *)cursor)->header);
    size_t bytes = get_bytes_by_map(state, (Object *)cursor, map);
    if (UNLIKELY(span_get_bytes(*destination) < bytes)) {
      compactor->live_bytes += span_get_bytes(*destination);
      space_release_unused(old, destination);
      *destination = space_allocate(old, bytes, compactor->live_bytes);
      ASSERT(destination->start); /* guaranteed by `headroom` */
      compactor->live_bytes -= span_get_bytes(*destination);
    }
    Object *object = (Object *)destination->start;
    ASSERT(object == get_new_address(compactor, (Object *)cursor));
    if (destination->start != cursor) {
      move_object(object, (Object *)cursor, bytes);
      moved_bytes += bytes;
    }
    destination->start += bytes;
    cursor += bytes;
    if (LIKELY(bytes <= CARD_BYTES))
      record_object_start(old->block_offsets, object);
    else
      space_record_object(old, object, bytes);
    scan_slots_by_map(state, object, map, update_moved_slot, compactor);
  }
  return moved_bytes;
}

static void update_pinned_objects(Compactor *compactor) {
  HeapState *state = compactor->state;
  Space *old = &state->spaces[OLD_SPACE];
  for (const PinnedRange *pinned_range = state->pinned.items; pinned_range < state->pinned.items + state->pinned.count;
       pinned_range++) {
    if (space_contains(old, pinned_range->start))
      space_record_object(old, pinned_range->start, (size_t)(pinned_range->end - pinned_range->start));
    scan_object_slots(state, (Object *)pinned_range->start, update_moved_slot, compactor);
  }
}

static void release_tables(const Compactor *compactor) {
  const HeapState *state = compactor->state;
  for (const Span *used = compactor->used; used < compactor->used + SPACE_COUNT; used++)
    pages_release(&state->destinations[spaces_get_offset(state, used->start) / CARD_BYTES],
                  span_get_bytes(*used) / CARD_WORDS);
}

static void compact_spaces(HeapState *state, GcStatistics *statistics) {
  Compactor compactor = {.tracer = {update_root}, .state = state};
  Space *old = &state->spaces[OLD_SPACE], *eden = &state->spaces[EDEN_SPACE];
  PinnedRange *pinned_end = state->pinned.items + state->pinned.count;
  char *eden_top = eden->top;
  for (const PinnedRange *pinned_range = state->pinned.items; pinned_range < pinned_end; pinned_range++)
    marks_write(state, (Span){pinned_range->start, pinned_range->end}, false);
  space_clear_block_offsets(old);
  for (unsigned index = 0; index < SPACE_COUNT; index++) {
    Space *space = &state->spaces[index];
    compactor.used[index] = (Span){space->start, space_reset(space, state->pinned.items, pinned_end)};
  }
  plan_destinations(&compactor);
  plan_pinned_ranges(&compactor);
  old->bytes += compactor.live_bytes;
  for (const RootGroup *group = state->groups; group < state->groups + state->group_count; group++)
    if (group->scan_all) group->scan_all(group->context, &compactor.tracer);

  Span destination = {};
  statistics->copied = slide_objects(&compactor, compactor.used[OLD_SPACE], &destination);
  for (unsigned index = OLD_SPACE + 1; index < SPACE_COUNT; index++)
    statistics->promoted += slide_objects(&compactor, compactor.used[index], &destination);
  statistics->copied += statistics->promoted;
  update_pinned_objects(&compactor);

  marks_clear(state, compactor.used);
  release_tables(&compactor);
  for (unsigned index = 0; index < SPACE_COUNT; index++) space_poison(&state->spaces[index], compactor.used[index].end);
  eden_reopen(state, eden_top);
}

static void mark_live_objects(HeapState *state, const CollectionPlan *plan, GcStatistics *statistics) {
  ReferenceList references = {};
  Marker marker = marker_create(state, plan->soft_cutoff);
  marker.references = &references;
  marker_visit_pins(&marker);
  double start_time = get_monotonic_seconds();
  for (unsigned index = 0; index < state->group_count; index++) {
    const RootGroup *group = &state->groups[index];
    marker.visited = index == CARDS_GROUP ? cards_clean(state) : 0;
    if (group->scan_strong) group->scan_strong(group->context, &marker.tracer);
    double now = get_monotonic_seconds();
    statistics->groups[index] = (GroupTiming){group->name, marker.visited, now - start_time, 1};
    start_time = now;
  }
  marker_finish(&marker);
  statistics->soft_cleared = process_weak_references(state, &references);
}

void heap_collect(Heap *heap, const CollectionPlan *plan, GcStatistics *statistics) {
  HeapState *state = get_heap_state(heap);
  ASSERT(state->phase == PHASE_MUTATING);
  ASSERT_SAFEPOINT_ALLOWED();
  NO_SAFEPOINT_SCOPE();
  const RootGroup *groups_end = state->groups + state->group_count;
  eden_retire(state);
  *statistics = (GcStatistics){.before = heap_get_usage(heap), .group_count = state->group_count};
  state->phase = PHASE_COLLECTING;
  state->transient_root = nullptr;
  state->pinned.count = 0;
  pins_gather(state, (Span){state->spaces[OLD_SPACE].start, state->spaces[HIGH_SURVIVOR].end});
  pins_clear_flags(state, 0);
  mark_live_objects(state, plan, statistics);
  for (const RootGroup *group = state->groups; group < groups_end; group++)
    if (group->sweep_full) group->sweep_full(group->context);

  /* Stores since the cards were cleaned may have dirtied some, at addresses that are about to change. */
  cards_clean(state);
  heap->next_dirty = state->dirty_cards;
  immovables_sweep(state);
  compact_spaces(state, statistics);
  update_old_gc_threshold(state);
  space_trim(&state->spaces[OLD_SPACE], plan->keeps_pages ? state->old_gc_threshold : 0);
  state->buffer_waste = 0;
  state->phase = PHASE_MUTATING;
  for (const RootGroup *group = state->groups; group < groups_end; group++)
    if (group->finish_full) group->finish_full(group->context);
  statistics->after = heap_get_usage(heap);
}
