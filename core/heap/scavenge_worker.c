/* Serial and parallel copying share this code. `is_parallel` is a constant in the loops, so a serial scavenge does no
   synchronization.

   In parallel, a worker copies an object only while it holds the lock of the object's address region. An atomic
   operation costs as much as a copy, and objects allocated together are usually reached together, so one lock covers
   many copies. A worker holds at most one region, and none while it waits for tasks or runs a root group's code. */
#include "heap/scavenge_worker.h"

#include <stdlib.h>
#include <string.h>

static constexpr size_t REGION_BYTES = 8 << 10;     /* hundreds of objects, but rarely contended */
static constexpr size_t FIRST_BUFFER_BYTES = 512;   /* buffers grow with use, so a small scavenge wastes little */
static constexpr size_t NEAR_BYTES = 64 << 10;      /* the hardware prefetcher covers this distance */
static constexpr size_t PREFETCH_QUEUE_LENGTH = 16; /* about the number of outstanding cache misses per core */
static constexpr size_t PUBLISH_INTERVAL = 256;     /* slots between publications, which may take the mutex */
static constexpr size_t SHORT_OBJECT_BYTES = 512;   /* if this does not fit, the survivor space counts as full */

static constexpr size_t OBJECT_TASK_TAG = 1; /* distinguishes an object on the stack from a slot */

static void lock_pool(ScavengeWorker *worker) {
  if (worker->pool) worker_pool_lock(worker->pool);
}

static void unlock_pool(ScavengeWorker *worker) {
  if (worker->pool) worker_pool_unlock(worker->pool);
}

static void release_buffer(ScavengeWorker *worker, PromotionBuffer *buffer, Space *space) {
  buffer->allocated_bytes -= span_get_bytes(buffer->free);
  size_t waste = space_release_unused(space, &buffer->free);
  if (buffer == &worker->old) worker->waste += waste;
}

static bool refill_buffer(ScavengeWorker *worker, PromotionBuffer *buffer, Space *space, size_t bytes) {
  lock_pool(worker);
  release_buffer(worker, buffer, space);
  size_t requested_bytes = size_round_down(FIRST_BUFFER_BYTES + buffer->allocated_bytes / 4, OBJECT_ALIGNMENT);
  buffer->free = space_allocate(space, bytes, size_min(requested_bytes, PROMOTION_BUFFER_BYTES));
  unlock_pool(worker);
  buffer->allocated_bytes += span_get_bytes(buffer->free);
  return buffer->free.start != nullptr;
}

/* Refills the destination buffer for an object of `bytes`. Returns true if that is the survivor buffer. */
[[gnu::noinline]] static bool ensure_buffer_capacity(ScavengeWorker *worker, bool stays_young, size_t bytes) {
  HeapState *state = worker->state;
  if (stays_young) {
    if (refill_buffer(worker, &worker->survivor, state->to, bytes)) return true;
    if (bytes <= SHORT_OBJECT_BYTES) worker->tenuring_threshold = 0;
  }
  /* `headroom` guarantees that the refill succeeds. */
  if (span_get_bytes(worker->old.free) < bytes &&
      !refill_buffer(worker, &worker->old, &state->spaces[OLD_SPACE], bytes))
    abort();
  return false;
}

/* The last move of a short object may overlap the one before it. */
ALWAYS_INLINE void copy_bytes(char *copy, const char *object, size_t bytes, bool is_short) {
  if (!is_short) {
    memcpy(copy, object, bytes);
    return;
  }
  memcpy(copy, object, OBJECT_MIN_BYTES);
  for (size_t end = bytes; end > OBJECT_MIN_BYTES; end -= OBJECT_MIN_BYTES)
    memcpy(copy + end - OBJECT_MIN_BYTES, object + end - OBJECT_MIN_BYTES, OBJECT_MIN_BYTES);
}

ALWAYS_INLINE bool is_young(const ScavengeWorker *worker, const void *address) {
  return (uintptr_t)address - worker->young_start < worker->young_bytes;
}

/* Pushes the young slots of `copy`, or `copy` itself if its slots must be found through its Shape. */
ALWAYS_INLINE void push_scan_tasks(ScavengeWorker *worker, Object *copy, const Object *object, ReferenceMap map) {
  void **top = worker->top;
  if (!map.bytes) {
    if (map.references) *top++ = (char *)copy + OBJECT_TASK_TAG;
  } else {
    for (uint32_t remaining = map.references; remaining; remaining &= remaining - 1) {
      size_t word = (unsigned)__builtin_ctz(remaining);
      if (is_young(worker, ((Object *const *)(object + 1))[word])) *top++ = (Object **)(copy + 1) + word;
    }
  }
  worker->top = top;
}

ALWAYS_INLINE Object *copy_to_buffer(ScavengeWorker *worker, bool young, Object *object, uint64_t header, size_t bytes,
                                     ReferenceMap map, bool is_parallel) {
  Span *free_span = young ? &worker->survivor.free : &worker->old.free;
  Object *copy = (Object *)free_span->start;
  ASSERT(span_get_bytes(*free_span) >= bytes && (!young || object_get_age(object) < HEADER_MAX_AGE));
  copy_bytes((char *)copy, (char *)object, bytes, map.bytes);
  if (young) copy->header = header + (1 << HEADER_AGE_SHIFT);
  if (is_parallel)
    __atomic_store_n(&object->header, (uintptr_t)copy + HEADER_FORWARDED, __ATOMIC_RELEASE);
  else
    object->header = (uintptr_t)copy + HEADER_FORWARDED;
  free_span->start = (char *)copy + bytes;
  if (young)
    worker->bytes_by_age[(header >> HEADER_AGE_SHIFT & HEADER_MAX_AGE) + 1] += bytes;
  else if (map.bytes)
    record_object_start(worker->block_offsets, copy);
  else
    space_record_object(&worker->state->spaces[OLD_SPACE], copy, bytes);
  push_scan_tasks(worker, copy, object, map);
  return copy;
}

ALWAYS_INLINE Object *copy_object(ScavengeWorker *worker, Object *object, uint64_t header, size_t bytes,
                                  ReferenceMap map, bool is_parallel) {
  bool young = (header >> HEADER_AGE_SHIFT & HEADER_MAX_AGE) < worker->tenuring_threshold;
  if (young ? UNLIKELY(span_get_bytes(worker->survivor.free) < bytes)
            : UNLIKELY(span_get_bytes(worker->old.free) < bytes))
    young = ensure_buffer_capacity(worker, young, bytes);
  if (young) return copy_to_buffer(worker, true, object, header, bytes, map, is_parallel);
  return copy_to_buffer(worker, false, object, header, bytes, map, is_parallel);
}

[[gnu::noinline]] static Object *copy_by_shape(ScavengeWorker *worker, Object *object, uint64_t header) {
  uint32_t shape = (uint32_t)header >> HEADER_SHAPE_SHIFT;
  size_t bytes = shape_get_bytes(&worker->state->heap.shapes[shape], ((Array *)object)->length);
  ReferenceMap map = {.references = worker->reference_maps.last.references};
  return copy_object(worker, object, header, bytes, map, worker->pool != nullptr);
}

ALWAYS_INLINE void unlock_region(ScavengeWorker *worker) {
  if (worker->region_lock) __atomic_store_n(worker->region_lock, false, __ATOMIC_RELEASE);
  worker->region_lock = nullptr;
  worker->region = 0;
}

[[gnu::noinline]] static void lock_region(ScavengeWorker *worker, uintptr_t region) {
  unlock_region(worker);
  worker->region_lock = region_lock_acquire(worker->pool, region);
  worker->region = region;
}

ALWAYS_INLINE uint64_t load_header(const Object *object, bool is_parallel) {
  return is_parallel ? __atomic_load_n(&object->header, __ATOMIC_ACQUIRE) : object->header;
}

/* Copies a condemned object unless it is forwarded or pinned, and returns its new address. */
ALWAYS_INLINE Object *evacuate_object(ScavengeWorker *worker, Object *object, bool is_parallel) {
  constexpr size_t FORWARDED_OR_PINNED = HEADER_FORWARDED | HEADER_PINNED;
  uint64_t header = load_header(object, is_parallel);
  if (is_parallel && UNLIKELY((uintptr_t)object / REGION_BYTES != worker->region) && !(header & FORWARDED_OR_PINNED)) {
    lock_region(worker, (uintptr_t)object / REGION_BYTES);
    header = load_header(object, is_parallel);
  }
  if (UNLIKELY(header & FORWARDED_OR_PINNED)) return header & HEADER_FORWARDED ? get_forwardee(header) : object;
  ReferenceMap map = get_reference_map(&worker->reference_maps, header);
  if (UNLIKELY(!map.bytes)) return copy_by_shape(worker, object, header);
  return copy_object(worker, object, header, map.bytes, map, is_parallel);
}

ALWAYS_INLINE bool is_condemned(const ScavengeWorker *worker, const Object *object) {
  return (uintptr_t)object - worker->condemned_start < worker->condemned_bytes;
}

/* Publishes the older half of the stack: it is nearer the roots, so it leads to more objects. */
ALWAYS_INLINE void publish_periodically(ScavengeWorker *worker) {
  if (LIKELY(--worker->publish_countdown)) return;
  worker->publish_countdown = PUBLISH_INTERVAL;
  unlock_region(worker);
  size_t half = (size_t)(worker->top - worker->bottom) / 2;
  if (half) worker->bottom += worklist_publish(worker->pool, worker->bottom, half);
}

/* The write barrier, for workers that may dirty one card at once. */
static void mark_card_dirty(Heap *heap, Object **slot) {
  uintptr_t card = (uintptr_t)slot >> HEAP_CARD_SHIFT;
  uint8_t *mark = &heap->biased_cards[card];
  if (__atomic_load_n(mark, __ATOMIC_RELAXED) || __atomic_exchange_n(mark, 1, __ATOMIC_RELAXED)) return;
  *__atomic_fetch_add(&heap->next_dirty, sizeof card, __ATOMIC_RELAXED) = card;
}

ALWAYS_INLINE void update_slot(ScavengeWorker *worker, Object **slot, bool is_parallel) {
  Object *object = *slot;
  if (is_condemned(worker, object)) *slot = object = evacuate_object(worker, object, is_parallel);
  if (!is_young(worker, slot) && UNLIKELY(is_young(worker, object))) mark_card_dirty(&worker->state->heap, slot);
}

ALWAYS_INLINE void update_slot_serial(void *worker, Object **slot) { update_slot(worker, slot, false); }

ALWAYS_INLINE void update_slot_parallel(void *worker, Object **slot) {
  update_slot(worker, slot, true);
  publish_periodically(worker);
}

/* Returns true if `reference` was listed for process_weak_references. If the list cannot grow, the reference is strong
   in this collection. */
static bool defer_weak_reference(ScavengeWorker *worker, Reference *reference, Span range) {
  char *slot = (char *)&reference->referent;
  return slot >= range.start && slot < range.end && is_condemned(worker, reference->referent) &&
         VECTOR_APPEND(nullptr, worker->references, reference);
}

static void scan_object(ScavengeWorker *worker, Object *object, Span range) {
  const Shape *shape = heap_get_shape(&worker->state->heap, object);
  if (object_is_weak(shape, object, worker->soft_cutoff) && defer_weak_reference(worker, (Reference *)object, range))
    return;
  if (worker->pool)
    scan_slots_within(shape, object, range, update_slot_parallel, worker);
  else
    scan_slots_within(shape, object, range, update_slot_serial, worker);
}

void scavenge_worker_scan(ScavengeWorker *worker, Object *object, Span range) {
  ASSERT(!is_condemned(worker, object) || object->header & HEADER_PINNED);
  scan_object(worker, object, range);
  unlock_region(worker);
}

/* An object far from the previous one is probably not cached. It is prefetched while its slot waits in a queue, so that
   the cache misses of a scattered graph overlap. */
ALWAYS_INLINE void drain_stack(ScavengeWorker *worker, bool is_parallel) {
  Object **prefetch_queue[PREFETCH_QUEUE_LENGTH];
  size_t enqueued_count = 0, dequeued_count = 0;
  uintptr_t last_address = 0;
  for (;;) {
    Object **slot;
    if (LIKELY(worker->top != worker->bottom)) {
      slot = *--worker->top;
      if (UNLIKELY((uintptr_t)slot & OBJECT_TASK_TAG)) {
        Object *object = (Object *)((char *)slot - OBJECT_TASK_TAG);
        scan_object(worker, object, get_object_span(worker->state, object));
        continue;
      }
      if (UNLIKELY((uintptr_t)*slot - last_address + NEAR_BYTES > 2 * NEAR_BYTES)) {
        __builtin_prefetch(*slot);
        prefetch_queue[enqueued_count++ % PREFETCH_QUEUE_LENGTH] = slot;
        if (enqueued_count - dequeued_count < PREFETCH_QUEUE_LENGTH) continue;
        slot = prefetch_queue[dequeued_count++ % PREFETCH_QUEUE_LENGTH];
      }
    } else if (dequeued_count != enqueued_count) {
      slot = prefetch_queue[dequeued_count++ % PREFETCH_QUEUE_LENGTH];
    } else {
      return;
    }
    last_address = (uintptr_t)*slot;
    update_slot(worker, slot, is_parallel);
    if (is_parallel) publish_periodically(worker);
  }
}

static void visit_root_serial(Tracer *tracer, Object **slot) {
  ScavengeWorker *worker = (ScavengeWorker *)tracer;
  if (is_condemned(worker, *slot)) *slot = evacuate_object(worker, *slot, false);
}

static void visit_root_parallel(Tracer *tracer, Object **slot) {
  ScavengeWorker *worker = (ScavengeWorker *)tracer;
  Object *object = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
  if (!is_condemned(worker, object)) return;
  __atomic_store_n(slot, evacuate_object(worker, object, true), __ATOMIC_RELEASE);
  unlock_region(worker);
  publish_periodically(worker);
}

Span get_condemned_span(const HeapState *state) {
  const Space *eden = &state->spaces[EDEN_SPACE];
  return state->from < eden ? (Span){state->from->start, eden->end} : (Span){eden->start, state->from->end};
}

void scavenge_worker_start(ScavengeWorker *worker, HeapState *state, WorkerPool *pool, const CollectionPlan *plan,
                           void **stack) {
  Span condemned = get_condemned_span(state);
  *worker = (ScavengeWorker){
      .tracer = {pool ? visit_root_parallel : visit_root_serial},
      .state = state,
      .pool = pool,
      .reference_maps = {.table = state->reference_maps},
      .block_offsets = state->spaces[OLD_SPACE].block_offsets,
      .young_start = (uintptr_t)state->heap.young_start,
      .young_bytes = state->heap.young_bytes,
      .condemned_start = (uintptr_t)condemned.start,
      .condemned_bytes = span_get_bytes(condemned),
      .tenuring_threshold = heap_get_tenuring_threshold(&state->heap, plan->tenuring_threshold),
      .publish_countdown = PUBLISH_INTERVAL,
      .soft_cutoff = plan->soft_cutoff,
      .stack = stack,
      .bottom = stack,
      .top = stack,
  };
}

[[gnu::noinline]] static void drain_serial(ScavengeWorker *worker) { drain_stack(worker, false); }

[[gnu::noinline]] static void drain_parallel(ScavengeWorker *worker) {
  do {
    drain_stack(worker, true);
    unlock_region(worker);
    worker->bottom = worker->stack;
    worker->top = worker->stack + worklist_take(worker->pool, worker->stack);
  } while (worker->top != worker->stack);
}

void scavenge_worker_finish(ScavengeWorker *worker) {
  if (worker->pool)
    drain_parallel(worker);
  else
    drain_serial(worker);
  ASSERT(worker->top == worker->bottom && !worker->region_lock);
  lock_pool(worker);
  release_buffer(worker, &worker->survivor, worker->state->to);
  release_buffer(worker, &worker->old, &worker->state->spaces[OLD_SPACE]);
  unlock_pool(worker);
}
