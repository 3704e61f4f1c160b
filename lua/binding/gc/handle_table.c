#include "binding/gc/handle_table.h"

#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"
#include "binding/support/errors.h"

/* Returns the weak-keyed table of `block`, or null if the block is empty and its tables were released. */
static const LuaTable *get_key_table(const BindingState *binding, const HandleBlock *block) {
  lua_rawgeti(binding->registry_thread, REGISTRY_HANDLE_KEYS, block->number + 1);
  const LuaTable *keys = lua_topointer(binding->registry_thread, -1);
  lua_pop(binding->registry_thread, 1);
  return keys;
}

static void push_block_tables(const BindingState *binding, const HandleBlock *block) {
  lua_rawgeti(binding->registry_thread, REGISTRY_HANDLE_VALUES, block->number + 1);
  lua_rawgeti(binding->registry_thread, REGISTRY_HANDLE_KEYS, block->number + 1);
}

/* Sets `is_live[i]` for each handle that has a userdata, through the public API. It also restores the weak value of a
   userdata that only a finalizer can reach. */
static void find_live_handles(const BindingState *binding, const HandleBlock *block, bool *is_live) {
  lua_State *registry_thread = binding->registry_thread;
  push_block_tables(binding, block);
  for (lua_pushnil(registry_thread); lua_next(registry_thread, -2);) {
    ptrdiff_t index = *(Object ***)lua_touserdata(registry_thread, -2) - block->slots;
    ASSERT(index >= 0 && (size_t)index < HANDLES_PER_BLOCK);
    is_live[index] = true;
    lua_copy(registry_thread, -2, -1);
    lua_rawseti(registry_thread, -4, index + 1);
  }
  lua_pop(registry_thread, 2);
}

/* Frees the handles of `block` whose userdata Lua has collected. Returns the block's free slot count. */
static unsigned sweep_block(const BindingState *binding, HandleBlock *block) {
  NO_SAFEPOINT_SCOPE();
  const LuaTable *keys = get_key_table(binding, block);
  bool is_live[HANDLES_PER_BLOCK] = {};
  unsigned free_count = 0;
  if (!keys) return HANDLES_PER_BLOCK;
  if (!binding->uses_lua_internals) find_live_handles(binding, block, is_live);
  for (unsigned i = 0; i < HANDLES_PER_BLOCK; i++) {
    if (binding->uses_lua_internals ? !node_is_empty(table_get_node(keys, i)) : is_live[i]) continue;
    if (block->slots[i]) handles_detach(block, i);
    free_count++;
  }
  return free_count;
}

void handles_sweep_young(BindingState *binding) {
  for (HandleBlock *block = handles_get_first_young_block(binding->runtime->universe.heap); block;
       block = block->next_young)
    sweep_block(binding, block);
}

void handles_sweep_all(BindingState *binding) {
  for (uint32_t number = 0; number < binding->handles->block_count; number++) {
    HandleBlock *block = handles_get_block(binding->runtime->universe.heap, number);
    if (sweep_block(binding, block) < HANDLES_PER_BLOCK || block == binding->handles->open_block) continue;
    for (int registry_index = REGISTRY_HANDLE_VALUES; registry_index <= REGISTRY_HANDLE_KEYS; registry_index++) {
      lua_pushboolean(binding->registry_thread, false);
      lua_rawseti(binding->registry_thread, registry_index, number + 1);
    }
  }
}

static bool try_push_userdata(lua_State *L, const BindingState *binding, const HandleBlock *block, unsigned index) {
  const LuaTable *keys = get_key_table(binding, block);
  if (!keys) return false;
  if (binding->uses_lua_internals) {
    if (node_is_empty(table_get_node(keys, index))) return false;
    stack_push_key(L, table_get_node(keys, index));
    return true;
  }
  lua_rawgeti(binding->registry_thread, REGISTRY_HANDLE_VALUES, block->number + 1);
  bool is_present = lua_rawgeti(binding->registry_thread, -1, index + 1) != LUA_TNIL;
  lua_remove(binding->registry_thread, -2);
  if (!is_present) lua_pop(binding->registry_thread, 1);
  if (is_present) lua_xmove(binding->registry_thread, L, 1);
  return is_present;
}

bool handle_push(lua_State *L, BindingState *binding, uint32_t number) {
  NO_SAFEPOINT_SCOPE();
  ASSERT(number / HANDLES_PER_BLOCK < binding->handles->block_count);
  HandleBlock *block = handles_get_block(binding->runtime->universe.heap, number / HANDLES_PER_BLOCK);
  unsigned index = number % HANDLES_PER_BLOCK;
  if (try_push_userdata(L, binding, block, index)) return true;
  if (!block->slots[index]) return false;
  sweep_block(binding, block);
  return try_push_userdata(L, binding, block, index);
}

void handle_bind_slow(lua_State *L, BindingState *binding, unsigned index, UserdataType kind) {
  lua_State *registry_thread = binding->registry_thread;
  lua_pushvalue(L, -1);
  lua_xmove(L, registry_thread, 1);
  lua_pushvalue(registry_thread, REGISTRY_METATABLES + (int)kind);
  lua_setmetatable(registry_thread, -2);
  if (binding->uses_lua_internals) { /* the store only triggers Lua's write barrier */
    lua_rawseti(registry_thread, REGISTRY_OPEN_KEYS, 1);
    lua_pushnil(registry_thread);
    lua_rawseti(registry_thread, REGISTRY_OPEN_KEYS, 1);
    return;
  }
  lua_pushvalue(registry_thread, -1);
  lua_rawseti(registry_thread, REGISTRY_OPEN_VALUES, index + 1);
  lua_pushboolean(registry_thread, true);
  lua_rawset(registry_thread, REGISTRY_OPEN_KEYS);
}

/* Returns a block with at least HANDLES_PER_BLOCK / 2 free slots. Sweeps blocks round-robin from `sweep_index`. At the
   end of a pass it adds new blocks until `opened_count` exceeds `block_count / 3`, and only then restarts at block 0.
   Sweeping is therefore amortized O(1) per handle, and `block_count` stays proportional to the live handle count. */
static HandleBlock *choose_block(lua_State *L, BindingState *binding) {
  Heap *heap = binding->runtime->universe.heap;
  while (binding->handles->sweep_index < binding->handles->block_count ||
         binding->handles->opened_count > binding->handles->block_count / 3) {
    if (binding->handles->sweep_index == binding->handles->block_count)
      binding->handles->sweep_index = binding->handles->opened_count = 0;
    HandleBlock *block = handles_get_block(heap, binding->handles->sweep_index++);
    if (sweep_block(binding, block) < HANDLES_PER_BLOCK / 2) continue;
    binding->handles->opened_count++;
    return block;
  }
  for (int registry_index = REGISTRY_HANDLE_VALUES; registry_index <= REGISTRY_HANDLE_KEYS; registry_index++) {
    registry_push(L, binding, registry_index);
    lua_pushboolean(L, false);
    lua_rawseti(L, -2, binding->handles->block_count + 1);
    lua_pop(L, 1);
  }
  HandleBlock *block = handles_add_block(heap, true);
  if (!block) error_raise(L, ALBEDO_OUT_OF_MEMORY, "cannot allocate a block of handles");
  binding->handles->sweep_index = ++binding->handles->block_count;
  binding->handles->opened_count++;
  return block;
}

static void ensure_key_table(lua_State *L, BindingState *binding, const HandleBlock *block) {
  if (get_key_table(binding, block)) return;
  push_weak_table(L, binding, REGISTRY_WEAK_KEYS, 1, HANDLES_PER_BLOCK);
  lua_xmove(L, binding->registry_thread, 1);
  if (get_key_table(binding, block)) /* a finalizer has used the block */
    lua_pop(binding->registry_thread, 1);
  else
    lua_rawseti(binding->registry_thread, REGISTRY_HANDLE_KEYS, block->number + 1);
}

/* Through the public API, inserting into a table with dead keys may rehash it. The block therefore gets a new key table
   with free nodes for all its handles, so that handle_bind_slow allocates nothing. */
static void replace_block_tables(lua_State *L, BindingState *binding, const HandleBlock *block) {
  lua_State *registry_thread = binding->registry_thread;
  if (registry_push_item(L, binding, REGISTRY_HANDLE_VALUES, block->number + 1) != LUA_TTABLE) {
    lua_pop(L, 1);
    push_weak_table(L, binding, REGISTRY_WEAK_VALUES, HANDLES_PER_BLOCK, 0);
  }
  push_weak_table(L, binding, REGISTRY_WEAK_KEYS, 0, HANDLES_PER_BLOCK);
  lua_xmove(L, registry_thread, 2);
  if (get_key_table(binding, block)) { /* checked after the allocations: a finalizer may have used the block */
    push_block_tables(binding, block);
    lua_copy(registry_thread, -2, -4);
    for (lua_pushnil(registry_thread); lua_next(registry_thread, -2); lua_rawset(registry_thread, -6)) {
      lua_pushvalue(registry_thread, -2);
      lua_insert(registry_thread, -2);
    }
    lua_pop(registry_thread, 2);
  }
  lua_rawseti(registry_thread, REGISTRY_HANDLE_KEYS, block->number + 1);
  lua_rawseti(registry_thread, REGISTRY_HANDLE_VALUES, block->number + 1);
}

void handles_refill(lua_State *L, BindingState *binding) {
  ASSERT_SAFEPOINT_ALLOWED();
  luaL_checkstack(L, 4, nullptr);
  HandleBlock *block = choose_block(L, binding);
  (binding->uses_lua_internals ? ensure_key_table : replace_block_tables)(L, binding, block);
  push_block_tables(binding, block);
  lua_replace(binding->registry_thread, REGISTRY_OPEN_KEYS);
  lua_replace(binding->registry_thread, REGISTRY_OPEN_VALUES);
  binding->handles->open_block = block;
  binding->handles->open_keys = binding->uses_lua_internals ? get_key_table(binding, block) : nullptr;
  unsigned count = 0;
  for (unsigned i = HANDLES_PER_BLOCK; i-- > 0;)
    if (!block->slots[i]) binding->handles->free_slots[count++] = (uint8_t)i;
  binding->handles->free_count = count;
}
