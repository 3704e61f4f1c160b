/* A space allocates by bumping `top`. Below `top`, objects and fillers are contiguous. Above it there are only pinned
   ranges: objects that were pinned when the space was last evacuated, which allocation skips. */
#ifndef ALBEDO_HEAP_SPACE_H
#define ALBEDO_HEAP_SPACE_H

#include "heap/heap.h"
#include "heap/pages.h"

constexpr size_t CARD_BYTES = 1 << HEAP_CARD_SHIFT;
constexpr size_t WORD_BYTES = 8;
constexpr size_t CARD_WORDS = CARD_BYTES / WORD_BYTES;

typedef struct Span {
  char *start, *end;
} Span;

typedef struct PinnedRange {
  char *start, *end;
  /* In a compaction, an object whose offset without pinned ranges would be `compacted_offset` or more is placed `shift`
     bytes higher. */
  size_t compacted_offset, shift;
} PinnedRange;

typedef struct Space {
  char *start, *top, *end;
  char *used_end;                        /* no object lies beyond it */
  char *high_water_mark;                 /* memory beyond it is zero */
  char *populated_end;                   /* of the pages that space_populate has mapped */
  PinnedRange *next_pinned, *pinned_end; /* the pinned ranges above `top`, ascending */
  size_t bytes;                          /* of objects, without fillers; the callers maintain it */
  uint8_t *block_offsets;                /* of the old space only: see record_object_start */
} Space;

static inline size_t span_get_bytes(Span span) { return (size_t)(span.end - span.start); }
static inline size_t space_get_capacity(const Space *space) { return (size_t)(space->end - space->start); }
static inline size_t space_get_extent(const Space *space) { return (size_t)(space->used_end - space->start); }

static inline bool space_contains(const Space *space, const void *address) {
  return (uintptr_t)address - (uintptr_t)space->start < space_get_capacity(space);
}

/* A filler is a header with shape 0, and its length in words as the tag. */
static inline bool object_is_filler(const Object *object) { return object_get_shape_index(object) == 0; }
static inline size_t filler_get_bytes(const Object *filler) {
  return (filler->header >> HEADER_TAG_SHIFT) * WORD_BYTES;
}

Space space_create(char *start, size_t bytes);

/* Allocates at least `minimum_bytes`, and up to `requested_bytes`. Returns an empty span if no gap is large enough. */
Span space_allocate(Space *space, size_t minimum_bytes, size_t requested_bytes);

/* Covers the memory from `top` to `address` with fillers. It must contain no pinned range. */
void space_skip_to(Space *space, char *address);

/* Returns the tail of an allocated span to the space, and empties `*unused`. The result is the bytes lost to a
   filler. */
size_t space_release_unused(Space *space, Span *unused);

/* Empties the space except for the ascending `pinned_ranges` that lie in it. Returns the previous `used_end`. */
char *space_reset(Space *space, PinnedRange *pinned_ranges, PinnedRange *end);

/* After space_reset: has AddressSanitizer report accesses to the free memory below `previous_used_end`. */
void space_poison(Space *space, char *previous_used_end);

/* Maps the pages of the next `bytes` above `top`, so that allocating them causes no page fault. */
void space_populate(Space *space, size_t bytes);

/* Returns free pages to the system, except those of the first `kept_bytes`. */
void space_trim(Space *space, size_t kept_bytes);

/* Updates the block offset table, in which each card's entry leads to an object that starts in or before the card: 1 to
   CARD_WORDS is a word of the card, CARD_WORDS + n means 2^n cards back, and 0 means one card back. */
static inline void record_object_start(uint8_t *block_offsets, const void *object) {
  uintptr_t address = (uintptr_t)object;
  __atomic_store_n(&block_offsets[address >> HEAP_CARD_SHIFT], address / WORD_BYTES % CARD_WORDS + 1, __ATOMIC_RELAXED);
}

/* Like record_object_start, for an object that may span many cards. */
void space_record_object(Space *space, const void *object, size_t bytes);
void space_clear_block_offsets(Space *space);

/* Returns an object or filler that starts at or before `card`, which begins below `top`. */
char *space_find_object_before(const Space *space, uintptr_t card);

#endif
