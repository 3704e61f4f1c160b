/* The heap's private state. One reservation holds the side tables, the old space, a survivor space, eden and the other
   survivor space, in this order, so that the spaces that a scavenge evacuates are always contiguous. */
#ifndef ALBEDO_HEAP_STATE_H
#define ALBEDO_HEAP_STATE_H

#include "base/vector.h"
#include "heap/handles.h"
#include "heap/pointers.h"
#include "heap/space.h"

#define ALWAYS_INLINE [[gnu::always_inline]] static inline

/* The collector's header bits. Both are clear between collections. */
constexpr uint64_t HEADER_MARKED = 1 << 6; /* immovable arrays only: other objects are marked in a bitmap */
constexpr uint64_t HEADER_PINNED = 1 << 7;

/* In address order. */
typedef enum SpaceIndex : unsigned { OLD_SPACE, LOW_SURVIVOR, EDEN_SPACE, HIGH_SURVIVOR, SPACE_COUNT } SpaceIndex;

/* Indices of the root groups that heap_create registers. */
constexpr unsigned HANDLES_GROUP = 0;
constexpr unsigned CARDS_GROUP = 1;

/* The maximum that a scavenge worker allocates from a space at once. */
constexpr size_t PROMOTION_BUFFER_BYTES = 64 << 10;

/* A Shape condensed to one word, for the per-object loops. */
typedef struct ReferenceMap {
  /* Bit n is set if word n + 1 is a reference. If `bytes` is 0: nonzero if there are any references. If `released`: the
     index of the next released shape. */
  uint32_t references;
  uint16_t bytes; /* 0 if the Shape must be read: an array, a Reference, or a large instance */
  bool released;
  PointerSlots pointer_slots;
} ReferenceMap;

typedef struct Immovable {
  Object *object;
  size_t bytes; /* stored because the shape may be released before the array is freed */
} Immovable;

typedef struct PointerTarget {
  const char *start;
  size_t byte_count;
  Object *object;
  uint64_t serial;
} PointerTarget;

typedef enum Phase : uint8_t { PHASE_MUTATING, PHASE_SCAVENGING, PHASE_COLLECTING } Phase;

typedef struct HeapState {
  Heap heap;
  Space spaces[SPACE_COUNT];
  Space *from, *to;          /* the survivor spaces; between collections `to` holds only pinned objects */
  size_t limit;              /* the maximum total bytes of objects */
  size_t old_gc_threshold;   /* old generation bytes at which a full collection starts */
  size_t large_object_bytes; /* objects of at least this size are allocated in the old space */
  size_t headroom;           /* bytes of the old space that are reserved so that a collection always completes */
  size_t buffer_waste;       /* fillers that workers left in the old space since it was compacted */
  uint64_t allocated;        /* bytes; includes the unused allocation buffer */
  /* While eden holds fewer bytes than this, an object that fits no gap between its pinned objects is allocated in the
     old space, and lowers the quota. So at least half an eden is allocated between collections. */
  size_t eden_quota;
  bool uses_huge_pages;
  bool ignores_old_gc_threshold;

  /* Maintained by shapes.c. */
  ReferenceMap *reference_maps;
  uint32_t shape_count, shape_limit, first_released_shape;

  HeapClient client;
  RootGroup groups[HEAP_MAX_GROUPS];
  unsigned group_count;
  Object *transient_root;

  /* Maintained by handles.c. */
  VECTOR(HandleBlock *) blocks;
  HandleBlock *young_blocks;
  uint64_t hash_count;

  /* Maintained by immovables.c. */
  VECTOR(Immovable) immovables;
  size_t immovable_bytes;

  /* Maintained by pointers.c. */
  VECTOR(PointerTarget) pointer_targets;
  size_t old_pointer_target_count; /* a prefix that a scavenge skips */
  uint64_t pointer_target_serial, pointer_target_epoch;
  bool has_sorted_targets; /* the immovable arrays too */

  uintptr_t *dirty_cards;     /* up to heap.next_dirty: each dirty card, once */
  VECTOR(PinnedRange) pinned; /* of all spaces, ascending */
  uint64_t *marks;            /* a bit for each word of the spaces; all clear between uses */
  size_t *destinations;       /* in a compaction: the live bytes below each card */
  void **stack;               /* of pending scan tasks; it has capacity for every young slot */
  size_t stack_capacity;

  Phase phase;
  unsigned adaptive_tenuring_threshold; /* computed from the last scavenge's age table */
  struct WorkerPool *pool;              /* nullptr until the first parallel scavenge */
  void *reservation;
  size_t reservation_bytes;
} HeapState;

static inline HeapState *get_heap_state(const Heap *heap) { return (HeapState *)heap; }

/* From the start of the old space to the end of the young generation. */
static inline size_t spaces_get_bytes(const HeapState *state) {
  return (size_t)(state->spaces[HIGH_SURVIVOR].end - state->spaces[OLD_SPACE].start);
}

static inline size_t spaces_get_offset(const HeapState *state, const void *address) {
  return (uintptr_t)address - (uintptr_t)state->spaces[OLD_SPACE].start;
}

static inline bool spaces_contain(const HeapState *state, const void *address) {
  return spaces_get_offset(state, address) < spaces_get_bytes(state);
}

/* The space that contains `address`. */
static inline SpaceIndex spaces_get_index(const HeapState *state, const void *address) {
  ASSERT(spaces_contain(state, address));
  SpaceIndex index = OLD_SPACE;
  while ((const char *)address >= state->spaces[index].end) index++;
  return index;
}

#endif
