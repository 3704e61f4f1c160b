#include "heap/space.h"

#include <string.h>

Space space_create(char *start, size_t bytes) {
  return (Space){start, start, start + bytes, .used_end = start, .high_water_mark = start, .populated_end = start};
}

static void write_fillers(Space *space, char *start, const char *end) {
  while (start < end) {
    size_t words = size_min((size_t)(end - start) / WORD_BYTES, UINT32_MAX);
    ASAN_UNPOISON_MEMORY_REGION(start, sizeof(Object));
    ((Object *)start)->header = (uint64_t)words << HEADER_TAG_SHIFT;
    if (space->block_offsets) space_record_object(space, start, words * WORD_BYTES);
    start += words * WORD_BYTES;
  }
}

static void raise_top(Space *space, char *top) {
  space->top = top;
  if (space->used_end < top) space->used_end = top;
  if (space->high_water_mark < top) space->high_water_mark = top;
}

/* The free memory below `pinned_range`, or below `end` if `pinned_range` is `pinned_end`. */
static Span get_gap_before(const Space *space, const PinnedRange *pinned_range, char *end) {
  return (Span){pinned_range == space->next_pinned ? space->top : pinned_range[-1].end,
                pinned_range == space->pinned_end ? end : pinned_range->start};
}

void space_skip_to(Space *space, char *address) {
  ASSERT(space->top <= address && address <= get_gap_before(space, space->next_pinned, space->end).end);
  write_fillers(space, space->top, address);
  raise_top(space, address);
}

Span space_allocate(Space *space, size_t minimum_bytes, size_t requested_bytes) {
  ASSERT(minimum_bytes % OBJECT_ALIGNMENT == 0 && requested_bytes % OBJECT_ALIGNMENT == 0);
  PinnedRange *next = space->next_pinned;
  Span gap;
  for (; span_get_bytes(gap = get_gap_before(space, next, space->end)) < minimum_bytes; next++)
    if (next == space->pinned_end) return (Span){};
  for (; space->next_pinned != next; space->next_pinned++) {
    space_skip_to(space, space->next_pinned->start);
    space->top = space->next_pinned->end;
  }
  gap.end = gap.start + size_min(span_get_bytes(gap), size_max(minimum_bytes, requested_bytes));
  raise_top(space, gap.end);
  ASAN_UNPOISON_MEMORY_REGION(gap.start, span_get_bytes(gap));
  return gap;
}

size_t space_release_unused(Space *space, Span *unused) {
  Span span = *unused;
  *unused = (Span){};
  ASAN_POISON_MEMORY_REGION(span.start, span_get_bytes(span));
  if (span.end != space->top) {
    write_fillers(space, span.start, span.end);
    return span_get_bytes(span);
  }
  space->top = span.start;
  return 0;
}

char *space_reset(Space *space, PinnedRange *pinned_ranges, PinnedRange *end) {
  char *previous_used_end = space->used_end;
  while (pinned_ranges != end && pinned_ranges->start < space->start) pinned_ranges++;
  space->top = space->used_end = space->start;
  space->bytes = 0;
  for (space->next_pinned = pinned_ranges; pinned_ranges != end && pinned_ranges->start < space->end; pinned_ranges++) {
    space->bytes += (size_t)(pinned_ranges->end - pinned_ranges->start);
    space->used_end = pinned_ranges->end;
  }
  space->pinned_end = pinned_ranges;
  return previous_used_end;
}

void space_poison(Space *space, char *previous_used_end) {
  if (!PAGES_POISONED) return;
  for (const PinnedRange *pinned_range = space->next_pinned; pinned_range <= space->pinned_end; pinned_range++) {
    Span gap = get_gap_before(space, pinned_range, previous_used_end);
    if (gap.start < gap.end) ASAN_POISON_MEMORY_REGION(gap.start, span_get_bytes(gap));
  }
}

static char *get_mapped_end(const Space *space) {
  return space->populated_end > space->high_water_mark ? space->populated_end : space->high_water_mark;
}

void space_populate(Space *space, size_t bytes) {
  char *start = get_mapped_end(space);
  char *end = space->top + size_min(bytes, (size_t)(space->end - space->top));
  if (end <= start) return;
  pages_populate(start, (size_t)(end - start));
  if (space->block_offsets)
    pages_populate(&space->block_offsets[(uintptr_t)start >> HEAP_CARD_SHIFT], (size_t)(end - start) / CARD_BYTES);
  space->populated_end = address_round_up(end, PAGE_BYTES);
}

void space_trim(Space *space, size_t kept_bytes) {
  for (const PinnedRange *pinned_range = space->next_pinned; pinned_range != space->pinned_end; pinned_range++) {
    Span gap = get_gap_before(space, pinned_range, space->end);
    pages_release(gap.start, span_get_bytes(gap));
  }
  /* Only whole huge pages are released, so that none is split. */
  char *kept_end = address_round_up(space->start + size_max(space_get_extent(space), kept_bytes), HUGE_PAGE_BYTES);
  char *end = address_round_up(get_mapped_end(space), HUGE_PAGE_BYTES);
  if (kept_end >= end || !pages_release(kept_end, (size_t)(end - kept_end))) return;
  ASAN_UNPOISON_MEMORY_REGION(kept_end, (size_t)(end - kept_end));
  if (space->high_water_mark > kept_end) space->high_water_mark = kept_end;
  space->populated_end = kept_end;
}

void space_record_object(Space *space, const void *object, size_t bytes) {
  ASSERT(space->block_offsets && space_contains(space, object));
  record_object_start(space->block_offsets, object);
  uintptr_t first = (uintptr_t)object >> HEAP_CARD_SHIFT, last = ((uintptr_t)object + bytes - 1) >> HEAP_CARD_SHIFT;
  for (size_t power = 1, distance = 2; first + distance < last; power++, distance *= 2)
    memset(&space->block_offsets[first + distance], (int)(CARD_WORDS + power),
           size_min(distance, last - first - distance));
}

void space_clear_block_offsets(Space *space) {
  pages_clear(&space->block_offsets[(uintptr_t)space->start >> HEAP_CARD_SHIFT],
              space_get_extent(space) / CARD_BYTES + 1);
}

char *space_find_object_before(const Space *space, uintptr_t card) {
  uintptr_t first = (uintptr_t)space->start >> HEAP_CARD_SHIFT;
  for (uintptr_t current = card - 1; current >= first;) {
    size_t entry = space->block_offsets[current];
    if (entry && entry <= CARD_WORDS) return space->start + (current - first) * CARD_BYTES + (entry - 1) * WORD_BYTES;
    current -= entry ? (uintptr_t)1 << (entry - CARD_WORDS) : 1;
  }
  return space->start;
}
