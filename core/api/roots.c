/* albedo.h: handles, local roots, and weak and soft references. */
#include "api/api.h"

/* The number of blocks that start at or before `address`. */
static size_t count_blocks_before(const HandlePool *pool, const void *address) {
  size_t low = 0, high = pool->blocks.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if ((uintptr_t)pool->blocks.items[middle] <= (uintptr_t)address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool add_handle_block(Universe *universe, HandlePool *pool) {
  size_t block_count = pool->blocks.count + 1;
  if (!VECTOR_RESERVE(&universe->memory, pool->blocks, block_count) ||
      !VECTOR_RESERVE(&universe->memory, pool->free_slots, block_count * HANDLES_PER_BLOCK))
    return false;
  HandleBlock *block = handles_add_block(universe->heap, false);
  if (!block) return false;
  size_t index = count_blocks_before(pool, block);
  HandleBlock **blocks = pool->blocks.items;
  memmove(blocks + index + 1, blocks + index, (pool->blocks.count++ - index) * sizeof(HandleBlock *));
  blocks[index] = block;
  for (unsigned i = HANDLES_PER_BLOCK; i-- > 0;) pool->free_slots.items[pool->free_slots.count++] = &block->slots[i];
  return true;
}

albedo_handle *albedo_hold(Runtime *runtime, Object *object) {
  HandlePool *pool = &get_c_runtime(runtime)->handles;
  if (!pool->free_slots.count && !add_handle_block(&runtime->universe, pool)) return nullptr;
  albedo_handle *handle = (albedo_handle *)pool->free_slots.items[--pool->free_slots.count];
  albedo_rehold(runtime, handle, object);
  return handle;
}

void albedo_rehold(Runtime *runtime, albedo_handle *handle, Object *object) {
  Object **slot = (Object **)handle;
  Heap *heap = runtime->universe.heap;
  bool is_block_dirty = heap_is_young(heap, *slot);
  *slot = object;
  if (is_block_dirty || !heap_is_young(heap, object)) return;
  const HandlePool *pool = &get_c_runtime(runtime)->handles;
  HandleBlock *block = pool->blocks.items[count_blocks_before(pool, slot) - 1];
  ASSERT((size_t)(slot - block->slots) < HANDLES_PER_BLOCK);
  handles_set(heap, block, (unsigned)(slot - block->slots), object);
}

void albedo_release(Runtime *runtime, albedo_handle *handle) {
  if (!handle) return;
  HandlePool *pool = &get_c_runtime(runtime)->handles;
  ASSERT(pool->free_slots.count < pool->blocks.count * HANDLES_PER_BLOCK);
  *(Object **)handle = nullptr;
  pool->free_slots.items[pool->free_slots.count++] = (Object **)handle;
}

Object **albedo_push(Runtime *runtime, Object *object) {
  return LIKELY(runtime->locals_top - runtime->locals < MAX_LOCALS) ? push_local_root(runtime, object) : nullptr;
}

void albedo_pop(Runtime *runtime, size_t count) {
  ASSERT(count <= (size_t)(runtime->locals_top - runtime->locals));
  runtime->locals_top -= count;
}

/* An albedo_weak is a handle of a Reference, which has no class and so is never exposed as an object. */
static Status create_reference(Runtime *runtime, Object *const *referent, bool is_soft, albedo_weak **weak) {
  Object *reference;
  TRY(runtime_ensure_capacity(runtime, sizeof(Reference), 0));
  TRY(reference_create(runtime, *referent, is_soft, &reference));
  albedo_handle *handle = albedo_hold(runtime, reference);
  if (!handle) return SET_NO_METADATA_ERROR(&runtime->universe);
  *weak = (albedo_weak *)handle;
  return ALBEDO_OK;
}

Status albedo_new_weak(Runtime *runtime, Object *object, albedo_weak **weak) {
  RETURN_WITH_ROOT(runtime, object, create_reference(runtime, root, false, weak));
}

Status albedo_new_soft(Runtime *runtime, Object *object, albedo_weak **soft) {
  RETURN_WITH_ROOT(runtime, object, create_reference(runtime, root, true, soft));
}

Object *albedo_get_referent(Runtime *runtime, const albedo_weak *weak) {
  return reference_get_referent(runtime, albedo_held((const albedo_handle *)weak));
}

void albedo_release_weak(Runtime *runtime, albedo_weak *weak) { albedo_release(runtime, (albedo_handle *)weak); }
