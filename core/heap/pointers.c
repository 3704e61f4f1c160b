#include "heap/pointers.h"

#include "heap/immovables.h"
#include "heap/object_scan.h"

#include <stdlib.h>
#include <string.h>

void heap_set_pointer_slots(Heap *heap, uint32_t shape, PointerSlots slots) {
  ASSERT(shape != 0 && shape < get_heap_state(heap)->shape_count);
  get_heap_state(heap)->reference_maps[shape].pointer_slots = slots;
}

/* An immovable array never ages, so its age bits hold the stride of its declared slots. */
void heap_declare_pointer_slot(Object *immovable, const void *address) {
  uint64_t stride = combine_pointer_stride(object_get_age(immovable), address);
  constexpr uint64_t AGE_MASK = HEADER_MAX_AGE << HEADER_AGE_SHIFT;
  immovable->header = (immovable->header & ~AGE_MASK) | stride << HEADER_AGE_SHIFT;
}

/* 0 if the object has no pointer slots. */
static unsigned get_pointer_stride(const HeapState *state, const Object *object) {
  if (state->reference_maps[object_get_shape_index(object)].pointer_slots == POINTER_SLOTS_UNALIGNED) return 1;
  if (!spaces_contain(state, object) && object_get_age(object) == 1) return 1;
  bool is_declared = !spaces_contain(state, object) && object_get_age(object);
  return is_declared || state->reference_maps[object_get_shape_index(object)].pointer_slots ? sizeof(void *) : 0;
}

bool heap_has_pointer_slots(const Heap *heap, const Object *object) {
  return get_pointer_stride(get_heap_state(heap), object) != 0;
}

bool heap_add_pointer_target(Heap *heap, const void *start, size_t byte_count, Object *object) {
  HeapState *state = get_heap_state(heap);
  PointerTarget target = {start, byte_count, object, state->pointer_target_serial++};
  state->has_sorted_targets = false;
  return VECTOR_APPEND(nullptr, state->pointer_targets, target);
}

void heap_scan_young_pointer_targets(Heap *heap, Tracer *tracer) {
  HeapState *state = get_heap_state(heap);
  PointerTarget *targets = state->pointer_targets.items;
  size_t count = state->pointer_targets.count, index = state->old_pointer_target_count;
  while (index < count && !heap_is_young(heap, targets[index].object)) index++;
  state->old_pointer_target_count = index;
  for (; index < count; index++) tracer->visit(tracer, &targets[index].object);
}

void heap_scan_all_pointer_targets(Heap *heap, Tracer *tracer) {
  HeapState *state = get_heap_state(heap);
  for (size_t index = 0; index < state->pointer_targets.count; index++)
    tracer->visit(tracer, &state->pointer_targets.items[index].object);
}

void heap_sweep_pointer_targets(Heap *heap) {
  HeapState *state = get_heap_state(heap);
  ASSERT(state->phase == PHASE_COLLECTING);
  PointerTarget *targets = state->pointer_targets.items;
  size_t live_count = 0;
  for (size_t index = 0; index < state->pointer_targets.count; index++)
    if (heap_get_survivor(heap, targets[index].object)) targets[live_count++] = targets[index];
  state->pointer_targets.count = live_count;
  state->pointer_target_epoch++;
  state->old_pointer_target_count = 0;
}

uint64_t heap_get_pointer_target_epoch(const Heap *heap) { return get_heap_state(heap)->pointer_target_epoch; }

/* The order is total, so the bridge graph and the following collection choose the same one of two equal ranges. */
static int compare_targets(const void *left_item, const void *right_item) {
  const PointerTarget *left = left_item, *right = right_item;
  int order = compare_words((uintptr_t)left->start, (uintptr_t)right->start);
  if (!order) order = compare_words(left->byte_count, right->byte_count);
  return order ? order : compare_words(left->serial, right->serial);
}

void heap_sort_pointer_targets(Heap *heap) {
  HeapState *state = get_heap_state(heap);
  if (state->has_sorted_targets) return;
  state->has_sorted_targets = true;
  immovables_sort(state);
  if (state->pointer_targets.count)
    qsort(state->pointer_targets.items, state->pointer_targets.count, sizeof(PointerTarget), compare_targets);
  state->old_pointer_target_count = 0;
}

/* Both kinds of item start with an address and a size. */
static_assert(offsetof(Immovable, bytes) == sizeof(uintptr_t));
static_assert(offsetof(PointerTarget, byte_count) == sizeof(uintptr_t));

/* The last item that starts at or below `address`, if it contains it; else nullptr. */
static const void *find_range(const void *items, size_t count, size_t item_bytes, uintptr_t address) {
  uintptr_t range[2];
  if (!count) return nullptr;
  const char *item = items;
  while (count > 1) {
    size_t half = count / 2;
    memcpy(range, item + half * item_bytes, sizeof *range);
    if (range[0] <= address) item += half * item_bytes;
    count -= half;
  }
  memcpy(range, item, sizeof range);
  return address - range[0] <= range[1] ? item : nullptr;
}

static const Immovable *find_immovable(const HeapState *state, uintptr_t address) {
  return find_range(state->immovables.items, state->immovables.count, sizeof(Immovable), address);
}

size_t heap_get_immovable_index(const Heap *heap, const Object *immovable) {
  const HeapState *state = get_heap_state(heap);
  const Immovable *entry = find_immovable(state, (uintptr_t)immovable);
  ASSERT(entry && entry->object == immovable);
  return (size_t)(entry - state->immovables.items);
}

static Object *resolve_pointer(const HeapState *state, uintptr_t address) {
  const Immovable *immovable = find_immovable(state, address);
  if (immovable) return immovable->object;
  const PointerTarget *target =
      find_range(state->pointer_targets.items, state->pointer_targets.count, sizeof *target, address);
  return target ? target->object : nullptr;
}

void heap_trace_pointer_range(const Heap *heap, const char *start, size_t byte_count, unsigned stride, Tracer *tracer) {
  const HeapState *state = get_heap_state(heap);
  if (!state->immovables.count && !state->pointer_targets.count) return;
  ASSERT(state->has_sorted_targets && (stride > 0 || byte_count == 0));
  for (size_t offset = 0; offset + sizeof(uintptr_t) <= byte_count; offset += stride) {
    uintptr_t address;
    memcpy(&address, start + offset, sizeof address);
    Object *target = address ? resolve_pointer(state, address) : nullptr;
    if (target) tracer->visit(tracer, &target);
  }
}

void heap_trace_pointers(const Heap *heap, const Object *object, Tracer *tracer) {
  const HeapState *state = get_heap_state(heap);
  unsigned stride = get_pointer_stride(state, object);
  if (state->reference_maps[object_get_shape_index(object)].pointer_slots == POINTER_SLOTS_EXTERNAL) {
    const MemoryProxy *proxy = (const MemoryProxy *)object;
    heap_trace_pointer_range(heap, proxy->start, proxy->byte_count, proxy->stride, tracer);
  } else if (stride) {
    size_t byte_count = get_object_bytes(state, object) - sizeof *object;
    heap_trace_pointer_range(heap, (const char *)(object + 1), byte_count, stride, tracer);
  }
}
