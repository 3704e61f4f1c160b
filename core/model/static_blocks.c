#include "model/static_blocks.h"

#include "heap/pointers.h"
#include "model/layout.h"

Status class_prepare_added_statics(Class *klass) {
  ASSERT(klass->statics);
  if (klass->added_statics) return ALBEDO_OK;
  klass->added_statics = memory_allocate(&klass->universe->memory, sizeof *klass->added_statics);
  if (!klass->added_statics) return SET_NO_METADATA_ERROR(klass->universe);
  klass->added_statics->end_offset = (uint32_t)class_get_static_data_size(klass);
  return ALBEDO_OK;
}

void class_attach_static_block(Class *klass, StaticBlock *block) {
  block->next = klass->added_statics->blocks;
  klass->added_statics->blocks = block;
  for (uint32_t i = 0; i < block->root_count; i++)
    class_store_root(klass, static_block_get_root(block, i), *static_block_get_root(block, i));
}

void class_free_static_block(Class *klass, StaticBlock *block) {
  if (!block) return;
  StaticBlock **link = &klass->added_statics->blocks;
  while (*link && *link != block) link = &(*link)->next;
  if (*link) *link = block->next;
  memory_free(&klass->universe->memory, block->data);
  memory_free(&klass->universe->memory, block);
}

void class_free_added_statics(Class *klass) {
  AddedStatics *added = klass->added_statics;
  Universe *universe = klass->universe;
  if (!added) return;
  while (added->blocks) class_free_static_block(klass, added->blocks);
  for (size_t i = 0; i < added->retired_shapes.count; i++)
    heap_release_shape(universe->heap, added->retired_shapes.items[i]);
  VECTOR_FREE(&universe->memory, added->retired_shapes);
  memory_free(&universe->memory, added);
}

size_t class_get_added_statics_size(const Class *klass) {
  const AddedStatics *added = klass->added_statics;
  size_t bytes = added ? memory_get_block_size(added) + memory_get_block_size(added->retired_shapes.items) : 0;
  FOR_EACH_STATIC_BLOCK(block, klass) bytes += memory_get_block_size(block) + memory_get_block_size(block->data);
  return bytes;
}

static StringView get_block_data(const StaticBlock *block) {
  return (StringView){block->data, (size_t)((const char *)block->root_offsets - block->data)};
}

StringView class_find_static_data(const Class *klass, const void *address) {
  StringView data = {klass->statics, class_get_static_data_size(klass)};
  if ((uintptr_t)address - (uintptr_t)data.bytes <= data.length) return data;
  FOR_EACH_STATIC_BLOCK(block, klass) {
    data = get_block_data(block);
    if ((uintptr_t)address - (uintptr_t)data.bytes <= data.length) return data;
  }
  return (StringView){};
}

void class_trace_static_pointers(const Class *klass, Tracer *tracer) {
  const Heap *heap = klass->universe->heap;
  heap_trace_pointer_range(heap, klass->statics, class_get_static_data_size(klass),
                           class_get_static_pointer_stride(klass), tracer);
  FOR_EACH_STATIC_BLOCK(block, klass)
  heap_trace_pointer_range(heap, block->data, get_block_data(block).length, class_get_static_pointer_stride(klass),
                           tracer);
}
