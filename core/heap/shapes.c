/* The table of shapes. Index 0 belongs to fillers. A released shape stays readable until its index is used again. */
#include "heap/state.h"

/* The header, and a word for each bit of ReferenceMap.references. */
static constexpr size_t MAX_MAPPED_BYTES = sizeof(Object) + 32 * sizeof(Object *);

static bool is_valid_shape(const Shape *shape) {
  uint32_t minimum_offset = sizeof(Object);
  for (uint32_t index = 0; index < shape->reference_count; index++) {
    uint32_t offset = shape->reference_offsets[index];
    if (offset < minimum_offset || offset % WORD_BYTES) return false;
    minimum_offset = offset + WORD_BYTES;
  }
  bool is_aligned = shape->element_bytes || shape->bytes % OBJECT_ALIGNMENT == 0; /* shape_get_bytes aligns an array */
  return is_aligned && shape->bytes >= size_max(minimum_offset, OBJECT_MIN_BYTES);
}

static ReferenceMap create_reference_map(const Shape *shape) {
  if (shape->kind == SHAPE_DATA_ARRAY) return (ReferenceMap){};
  if (shape->kind == SHAPE_REFERENCE_ARRAY || shape->kind == SHAPE_REFERENCE) return (ReferenceMap){.references = true};
  if (shape->bytes > MAX_MAPPED_BYTES) return (ReferenceMap){.references = shape->reference_count > 0};
  ReferenceMap map = {.bytes = (uint16_t)shape->bytes};
  for (uint32_t index = 0; index < shape->reference_count; index++)
    map.references |= UINT32_C(1) << (shape->reference_offsets[index] / WORD_BYTES - 1);
  return map;
}

uint32_t heap_add_shape(Heap *heap, Shape shape) {
  static const uint32_t mirror_offsets[] = {offsetof(LoaderMirror, parent), offsetof(LoaderMirror, embedder_mirror),
                                            offsetof(LoaderMirror, jdk_objects)};
  if (shape.kind == SHAPE_LOADER_MIRROR) {
    shape.reference_offsets = mirror_offsets;
    shape.reference_count = sizeof mirror_offsets / sizeof *mirror_offsets;
  }
  ASSERT(is_valid_shape(&shape));
  HeapState *state = get_heap_state(heap);
  uint32_t index = state->first_released_shape;
  if (index)
    state->first_released_shape = state->reference_maps[index].references;
  else if (state->shape_count < state->shape_limit)
    index = state->shape_count++;
  else
    return 0;
  heap->shapes[index] = shape;
  state->reference_maps[index] = create_reference_map(&shape);
  return index;
}

void heap_release_shape(Heap *heap, uint32_t index) {
  HeapState *state = get_heap_state(heap);
  if (index == 0) return;
  ASSERT(index < state->shape_count && !state->reference_maps[index].released);
  state->reference_maps[index] = (ReferenceMap){.references = state->first_released_shape, .released = true};
  state->first_released_shape = index;
}

uint32_t heap_get_shape_limit(const Heap *heap) { return get_heap_state(heap)->shape_limit; }
