/* The young collection. Workers claim root groups and copy what those reach, which leaves only pinned objects in eden
   and the `from` survivor space. Its cost does not depend on the size of the old generation. */
#include "base/clock.h"
#include "base/no_safepoint.h"
#include "heap/allocation.h"
#include "heap/cards.h"
#include "heap/object_scan.h"
#include "heap/pins.h"
#include "heap/scavenge_worker.h"

#include <stdatomic.h>
#include <string.h>

static constexpr size_t MIN_POPULATED_BYTES = 32 << 10; /* for less, a few page faults cost little */
static constexpr size_t MAX_POPULATED_OLD_BYTES = 64 << 20;

typedef struct Scavenge {
  HeapState *state;
  const CollectionPlan *plan;
  GcStatistics *statistics;
  WorkerPool *pool;
  Space old;          /* a snapshot from before any promotion */
  size_t dirty_count; /* the list's prefix to scan; cards that this scavenge dirties follow it */
  size_t first_young_pinned;
  atomic_uint next_group;
  size_t bytes_by_age[HEADER_MAX_AGE + 1];
  ReferenceList references[HEAP_MAX_WORKERS];
  unsigned finished_count;
} Scavenge;

static void scan_card(const Scavenge *scavenge, ScavengeWorker *worker, uintptr_t card) {
  const Space *old = &scavenge->old;
  char *start = old->start + ((card << HEAP_CARD_SHIFT) - (uintptr_t)old->start);
  Span range = {start, start + CARD_BYTES};
  char *end = range.end < old->top ? range.end : old->top;
  for (char *cursor = start < end ? space_find_object_before(old, card) : end; cursor < end;) {
    Object *object = (Object *)cursor;
    cursor += get_object_or_filler_bytes(scavenge->state, object);
    if (cursor > start && !object_is_filler(object)) scavenge_worker_scan(worker, object, range);
  }
  for (const PinnedRange *pinned_range = old->next_pinned;
       pinned_range != old->pinned_end && pinned_range->start < range.end; pinned_range++)
    if (pinned_range->end > start) scavenge_worker_scan(worker, (Object *)pinned_range->start, range);
}

static size_t scan_group(Scavenge *scavenge, ScavengeWorker *worker, unsigned index) {
  const HeapState *state = scavenge->state;
  const RootGroup *group = &state->groups[index];
  if (index != CARDS_GROUP) return group->scan_young ? group->scan_young(group->context, &worker->tracer) : 0;
  for (size_t i = 0; i < scavenge->dirty_count; i++) scan_card(scavenge, worker, state->dirty_cards[i]);
  return scavenge->dirty_count;
}

static void claim_groups(Scavenge *scavenge, ScavengeWorker *worker, unsigned worker_index) {
  const HeapState *state = scavenge->state;
  double start_time = get_monotonic_seconds();
  for (unsigned index; (index = scavenge->next_group++) < state->group_count;) {
    size_t visited = scan_group(scavenge, worker, index);
    double now = get_monotonic_seconds();
    scavenge->statistics->groups[index] =
        (GroupTiming){state->groups[index].name, visited, now - start_time, worker_index + 1};
    start_time = now;
  }
}

static void add_totals(Scavenge *scavenge, const ScavengeWorker *worker) {
  HeapState *state = scavenge->state;
  if (scavenge->pool) worker_pool_lock(scavenge->pool);
  for (unsigned age = 0; age <= HEADER_MAX_AGE; age++) scavenge->bytes_by_age[age] += worker->bytes_by_age[age];
  ASSERT(scavenge->finished_count < HEAP_MAX_WORKERS);
  scavenge->references[scavenge->finished_count++] = worker->references;
  scavenge->statistics->copied += worker->survivor.allocated_bytes + worker->old.allocated_bytes;
  scavenge->statistics->promoted += worker->old.allocated_bytes;
  state->to->bytes += worker->survivor.allocated_bytes;
  state->spaces[OLD_SPACE].bytes += worker->old.allocated_bytes;
  state->buffer_waste += worker->waste;
  if (scavenge->pool) worker_pool_unlock(scavenge->pool);
}

static void run_worker(void *context, unsigned worker_index, void **stack) {
  Scavenge *scavenge = context;
  HeapState *state = scavenge->state;
  ScavengeWorker worker;
  scavenge_worker_start(&worker, state, scavenge->pool, scavenge->plan, stack);
  for (size_t index = scavenge->first_young_pinned; worker_index == 0 && index < state->pinned.count; index++) {
    const PinnedRange *pinned_range = &state->pinned.items[index];
    scavenge_worker_scan(&worker, (Object *)pinned_range->start, (Span){pinned_range->start, pinned_range->end});
  }
  if (worker_index == 0) worker.tracer.visit(&worker.tracer, &state->transient_root);
  claim_groups(scavenge, &worker, worker_index);
  scavenge_worker_finish(&worker);
  add_totals(scavenge, &worker);
}

/* Replaces the young pinned ranges with the currently pinned objects, plus those that earlier pins left in `to`. That
   space is not condemned, so its objects are roots in this scavenge. Returns the index of the first young range. */
static size_t choose_pinned_ranges(HeapState *state) {
  PinnedRange *first = state->spaces[OLD_SPACE].pinned_end;
  size_t kept_count = (size_t)(state->to->pinned_end - state->to->next_pinned);
  memmove(first, state->to->next_pinned, kept_count * sizeof *first);
  state->pinned.count = (size_t)(first - state->pinned.items) + kept_count;
  pins_gather(state, get_condemned_span(state));
  space_reset(state->to, first, state->pinned.items + state->pinned.count);
  return (size_t)(first - state->pinned.items);
}

/* As in HotSpot: the lowest age at which the cumulative survivor bytes exceed half of the survivor space. */
static unsigned compute_tenuring_threshold(const Scavenge *scavenge) {
  size_t total = 0, desired = space_get_capacity(scavenge->state->to) / 2;
  unsigned age = 1;
  while (age < HEADER_MAX_AGE && (total += scavenge->bytes_by_age[age]) <= desired) age++;
  return age;
}

static void reset_condemned_spaces(HeapState *state, size_t first_pinned) {
  PinnedRange *pinned_ranges = state->pinned.items + first_pinned, *end = state->pinned.items + state->pinned.count;
  Space *eden = &state->spaces[EDEN_SPACE], *emptied = state->from;
  char *eden_top = eden->top;
  space_poison(eden, space_reset(eden, pinned_ranges, end));
  eden_reopen(state, eden_top);
  space_poison(emptied, space_reset(emptied, pinned_ranges, end));
  state->from = state->to;
  state->to = emptied;
}

static void copy_survivors(Scavenge *scavenge) {
  HeapState *state = scavenge->state;
  Heap *heap = &state->heap;
  scavenge->dirty_count = cards_clean(state);
  unsigned worker_count = worker_pool_start(&state->pool, scavenge->plan->workers, heap->young_bytes / WORD_BYTES);
  scavenge->pool = worker_count > 1 ? state->pool : nullptr;
  if (scavenge->pool)
    worker_pool_run(scavenge->pool, worker_count, run_worker, scavenge, state->stack);
  else
    run_worker(scavenge, 0, state->stack);
  heap->next_dirty -= scavenge->dirty_count;
  memmove(state->dirty_cards, state->dirty_cards + scavenge->dirty_count,
          (size_t)(heap->next_dirty - state->dirty_cards) * sizeof *state->dirty_cards);
}

void heap_prepare_scavenge(Heap *heap, unsigned worker_count) {
  HeapState *state = get_heap_state(heap);
  HeapUsage usage = heap_get_usage(heap);
  size_t young_bytes = usage.eden + usage.survivor;
  worker_pool_start(&state->pool, worker_count, heap->young_bytes / WORD_BYTES);
  if (young_bytes < MIN_POPULATED_BYTES) return;
  if (state->to->populated_end == state->to->start) pages_populate(state->stack, PAGE_BYTES);
  /* An old generation that may fill its capacity would soon use the pages anyway. */
  size_t max_promoted_bytes = state->ignores_old_gc_threshold ? MAX_POPULATED_OLD_BYTES : usage.survivor_capacity;
  space_populate(state->to, young_bytes);
  space_populate(&state->spaces[OLD_SPACE], size_min(young_bytes, max_promoted_bytes));
}

void heap_scavenge(Heap *heap, const CollectionPlan *plan, GcStatistics *statistics) {
  HeapState *state = get_heap_state(heap);
  ASSERT(state->phase == PHASE_MUTATING && heap_can_scavenge(heap));
  ASSERT_SAFEPOINT_ALLOWED();
  NO_SAFEPOINT_SCOPE();
  eden_retire(state);
  *statistics = (GcStatistics){.before = heap_get_usage(heap), .group_count = state->group_count};
  state->phase = PHASE_SCAVENGING;
  Scavenge scavenge = {.state = state, .plan = plan, .statistics = statistics, .old = state->spaces[OLD_SPACE]};
  scavenge.first_young_pinned = choose_pinned_ranges(state);
  copy_survivors(&scavenge);
  state->transient_root = nullptr;

  for (unsigned index = 0; index < scavenge.finished_count; index++)
    statistics->soft_cleared += process_weak_references(state, &scavenge.references[index]);
  for (const RootGroup *group = state->groups; group < state->groups + state->group_count; group++)
    if (group->sweep_young) group->sweep_young(group->context);

  pins_clear_flags(state, scavenge.first_young_pinned);
  state->adaptive_tenuring_threshold = compute_tenuring_threshold(&scavenge);
  reset_condemned_spaces(state, scavenge.first_young_pinned);
  state->phase = PHASE_MUTATING;
  statistics->after = heap_get_usage(heap);
  statistics->promotion_failed = old_exceeds_capacity(state);
}
