#include "heap/reachability.h"

#include "base/no_safepoint.h"
#include "heap/marker.h"
#include "heap/pointers.h"

size_t heap_trace_reachability(Heap *heap, void (*sweep)(void *context), void *context) {
  HeapState *state = get_heap_state(heap);
  ASSERT(state->phase == PHASE_MUTATING);
  ASSERT_SAFEPOINT_ALLOWED();
  NO_SAFEPOINT_SCOPE();
  ReferenceList references = {};
  Marker marker = marker_create(state, SOFT_CUTOFF_KEEP_ALL);
  marker.references = &references;
  state->phase = PHASE_COLLECTING;
  marker_visit_pins(&marker);
  for (const RootGroup *group = state->groups; group < state->groups + state->group_count; group++)
    if (group->scan_strong) group->scan_strong(group->context, &marker.tracer);
  marker_finish(&marker);
  process_weak_references(state, &references);
  heap_sweep_pointer_targets(heap);
  sweep(context);
  marks_clear(state, nullptr);
  state->phase = PHASE_MUTATING;
  size_t cost = marker.scanned_words + state->blocks.count * HANDLES_PER_BLOCK + state->immovables.count;
  for (unsigned index = 0; index < SPACE_COUNT; index++) cost += space_get_extent(&state->spaces[index]) / PAGE_BYTES;
  return cost;
}
