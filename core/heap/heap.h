/* The generational heap. Allocation never collects: objects move only inside heap_scavenge and heap_collect. */
#ifndef ALBEDO_HEAP_HEAP_H
#define ALBEDO_HEAP_HEAP_H

#include "base/error.h"
#include "heap/object.h"

constexpr int HEAP_MAX_GROUPS = 8;
constexpr int HEAP_MAX_WORKERS = 64;
constexpr int HEAP_CARD_SHIFT = 9;

/* The fields that the inline functions use. It is the first member of the private HeapState. */
typedef struct Heap {
  char *top, *limit; /* the allocation buffer: zeroed eden memory */
  char *young_start;
  size_t young_bytes;
  uint8_t *biased_cards; /* indexed by an old slot's address >> HEAP_CARD_SHIFT; set only by heap_store */
  Shape *shapes;         /* never moves */
  uintptr_t *next_dirty; /* the end of the dirty card list, which has capacity for every card */
} Heap;

/* The visitor that root scans call. One slot may be visited more than once, and by several workers concurrently. */
typedef struct Tracer Tracer;
struct Tracer {
  void (*visit)(Tracer *tracer, Object **slot); /* the slot may hold nullptr */
};

/* References from outside the heap. Any function may be nullptr. */
typedef struct RootGroup {
  const char *name;
  void *context;
  /* Visits the roots of a scavenge, and returns the number of entries examined. It runs on one worker, concurrently
     with other groups. */
  size_t (*scan_young)(void *context, Tracer *tracer);
  /* The roots of a full collection. */
  void (*scan_strong)(void *context, Tracer *tracer);
  /* Visits every slot exactly once, including weak ones. Compaction and verification use it. */
  void (*scan_all)(void *context, Tracer *tracer);
  /* Called after tracing, on the collecting thread, in registration order. They query heap_get_survivor, and may still
     read dead objects. `sweep_full` runs before compaction, and may release the shapes of dead objects. */
  void (*sweep_young)(void *context);
  void (*sweep_full)(void *context);
  /* Called after compaction. Only pinned objects can still be young. */
  void (*finish_full)(void *context);
} RootGroup;

typedef struct HeapClient {
  void *context;
  /* Visits the references of `mirror->structure`. The slots are only read, and a scavenge never calls it. */
  void (*trace_loader_mirror)(void *context, LoaderMirror *mirror, Tracer *tracer);
  /* Visits the objects that native code points at. They are roots, and do not move. */
  void (*trace_pins)(void *context, Tracer *tracer);
} HeapClient;

typedef struct HeapUsage {
  size_t eden, survivor, old; /* bytes in use; `old` counts immovable arrays too */
  size_t eden_capacity, survivor_capacity, old_capacity;
  uint64_t allocated; /* bytes since heap_create */
} HeapUsage;

typedef struct GroupTiming {
  const char *name;
  size_t visited;
  double seconds;
  unsigned worker; /* from 1 */
} GroupTiming;

typedef struct GcStatistics {
  HeapUsage before, after;
  size_t copied, promoted; /* bytes moved, and those of them that left the young generation */
  size_t soft_cleared;
  bool promotion_failed; /* the old generation exceeds its capacity: a full collection must follow */
  unsigned group_count;
  GroupTiming groups[HEAP_MAX_GROUPS]; /* every group in both kinds of collection, "handles" and "cards" too */
} GcStatistics;

typedef struct CollectionPlan {
  unsigned workers;
  unsigned tenuring_threshold; /* the maximum; lowered, as in HotSpot, while a survivor space is over half full */
  double soft_cutoff;          /* a reference last used before this is weak */
  bool keeps_pages;            /* keep the old space's free pages, up to the next full collection's threshold */
} CollectionPlan;

typedef enum HeapSpace : uint8_t { SPACE_EDEN, SPACE_SURVIVOR, SPACE_OLD } HeapSpace;

/* Reserves the address space and touches none of it. Reads `heap`, `young` and `survivor_ratio`. */
[[nodiscard]] Status heap_create(const albedo_options *options, HeapClient client, Error *error, Heap **heap);
void heap_destroy(Heap *heap);
void heap_add_roots(Heap *heap, RootGroup group);

/* Returns the shape's index, or 0 if the table is full. Only its `holder` and `owner` may change afterwards. The
   heap supplies the reference offsets of a LoaderMirror. */
[[nodiscard]] uint32_t heap_add_shape(Heap *heap, Shape shape);
void heap_release_shape(Heap *heap, uint32_t index);
uint32_t heap_get_shape_limit(const Heap *heap);

/* Whether objects totalling `bytes` fit without a collection: in eden, or in the old generation if large. */
bool heap_has_capacity_slow(Heap *heap, size_t bytes);
static inline bool heap_has_capacity(Heap *heap, size_t bytes) {
  return LIKELY((size_t)(heap->limit - heap->top) >= bytes) || heap_has_capacity_slow(heap, bytes);
}

/* Whether a scavenge could free enough for an allocation of `bytes`. If not, only a full collection can. */
bool heap_scavenge_can_free(const Heap *heap, size_t bytes);

/* Whether the old generation exceeds the threshold for a full collection, which may be below its capacity. */
bool heap_exceeds_old_threshold(const Heap *heap);

/* Turns that threshold on, which is the default, or off. */
void heap_set_growth_limited(Heap *heap, bool is_limited);

/* Whether `bytes` more, in any space, stay within the heap's limit. */
bool heap_can_hold(const Heap *heap, size_t bytes);

/* Returns a zeroed object, in the old generation if it is large or eden is full; nullptr if the heap's limit would be
   exceeded. `bytes` is shape_get_bytes(shape, length), and `length` is 0 except for an array. */
Object *heap_allocate_slow(Heap *heap, uint32_t shape, size_t bytes, uint64_t length);
static inline Object *heap_allocate(Heap *heap, uint32_t shape, size_t bytes, uint64_t length) {
  ASSERT(shape != 0 && bytes == shape_get_bytes(&heap->shapes[shape], length));
  if (UNLIKELY((size_t)(heap->limit - heap->top) < bytes)) return heap_allocate_slow(heap, shape, bytes, length);
  char *memory = heap->top;
  heap->top += bytes;
  return object_write_header(memory, shape, length);
}

/* As heap_allocate, always in the old generation. */
Object *heap_allocate_old(Heap *heap, uint32_t shape, size_t bytes, uint64_t length);

/* Allocates a SHAPE_DATA_ARRAY that never moves. It counts as old, and only a full collection frees it. Returns nullptr
   if the heap's limit would be exceeded. */
Object *heap_allocate_immovable(Heap *heap, uint32_t shape, uint64_t length);
bool heap_is_immovable(const Heap *heap, const Object *object);

static inline const Shape *heap_get_shape(const Heap *heap, const Object *object) {
  return &heap->shapes[object_get_shape_index(object)];
}

static inline bool heap_is_young(const Heap *heap, const void *address) {
  return (uintptr_t)address - (uintptr_t)heap->young_start < heap->young_bytes;
}

/* The write barrier, for a slot inside an object. */
static inline void heap_store(Heap *heap, Object **slot, Object *value) {
  *slot = value;
  if (heap_is_young(heap, slot) || !heap_is_young(heap, value)) return;
  uintptr_t card = (uintptr_t)slot >> HEAP_CARD_SHIFT;
  if (heap->biased_cards[card]) return;
  heap->biased_cards[card] = 1;
  *heap->next_dirty++ = card;
}

/* A slot that is a root of the next scavenge only. Every collection clears it. */
Object **heap_get_transient_root(Heap *heap);

/* Reserves a PinnedRange for each object that is pinned now. Returns false if allocation fails. */
[[nodiscard]] bool heap_reserve_pins(Heap *heap);

/* Maps the pages that the next scavenge will probably copy to, and starts its threads. These are costs of first use,
   which would otherwise make the first pauses the longest. */
void heap_prepare_scavenge(Heap *heap, unsigned worker_count);

/* The collections cannot fail. Both require heap_reserve_pins first, and heap_scavenge requires heap_can_scavenge. */
bool heap_can_scavenge(const Heap *heap);
void heap_scavenge(Heap *heap, const CollectionPlan *plan, GcStatistics *statistics);
void heap_collect(Heap *heap, const CollectionPlan *plan, GcStatistics *statistics);

/* For sweep callbacks: returns the current address of `object`, or nullptr if it is dead. */
Object *heap_get_survivor(const Heap *heap, Object *object);

HeapUsage heap_get_usage(const Heap *heap);
/* The age at which the next scavenge promotes an object, given the maximum of its plan. */
unsigned heap_get_tenuring_threshold(const Heap *heap, unsigned max_threshold);
HeapSpace heap_get_space(const Heap *heap, const Object *object);
size_t heap_get_object_bytes(const Heap *heap, const Object *object);

/* Visits every object that has not been freed, reachable or not. `visit` must not allocate in this heap or collect. */
void heap_for_each_object(Heap *heap, void (*visit)(void *context, Object *object), void *context);

/* Checks headers, references, cards, handle blocks and each group's slots. Fails with ALBEDO_INTERNAL. */
[[nodiscard]] Status heap_verify(Heap *heap, Error *error);

#endif
