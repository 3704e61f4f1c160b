/* Maps each handle to its userdata, and frees the handle once Lua has collected that userdata.

   Each block of handles has a Lua table with their userdata as weak keys. Lua clears a key only after all finalizers
   that can reach it have run, so a handle is a root until its key is cleared. With `uses_lua_internals`, handle i is
   node i of that table, accessed directly and never by lookup. Otherwise a second, weak-valued table maps each handle
   to its userdata. Such a userdata starts with the address of its handle. */
#ifndef ALBEDO_BINDING_GC_HANDLE_TABLE_H
#define ALBEDO_BINDING_GC_HANDLE_TABLE_H

#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"

typedef struct HandleAllocator {
  HandleBlock *open_block;   /* new handles come from this block */
  const LuaTable *open_keys; /* its table of weak keys; null on the public API */
  uint32_t block_count;
  uint32_t sweep_index;  /* the next block to sweep for free slots */
  uint32_t opened_count; /* the blocks opened in this pass over all of them */
  unsigned free_count;
  uint8_t free_slots[HANDLES_PER_BLOCK]; /* indices in `open_block` */
  size_t pending_gc_debt;                /* heap bytes of new objects, not yet reported to Lua's collector */
} HandleAllocator;

/* Opens a block and refills `free_slots`. It may run finalizers, which may use up those slots. */
void handles_refill(lua_State *L, BindingState *binding);

/* Sets the metatable of the userdata on top, and makes it the userdata of handle `index` of `open_block`. Allocates
   nothing. */
void handle_bind_slow(lua_State *L, BindingState *binding, unsigned index, UserdataType kind);

static inline void handle_bind(lua_State *L, BindingState *binding, unsigned index, UserdataType kind) {
  ASSERT(index < HANDLES_PER_BLOCK && binding->handles->open_block->slots[index]);
  const LuaTable *keys = binding->handles->open_keys;
  LuaUdata *userdata = LIKELY(keys) ? slot_get_value(stack_get_top(L) - 1).pointer : nullptr;
  if (UNLIKELY(!keys || !may_link_without_barrier(keys, userdata))) handle_bind_slow(L, binding, index, kind);
  if (UNLIKELY(!keys)) return;
  userdata_set_metatable(userdata, binding->metatables[kind]);
  ASSERT(node_is_empty(table_get_node(keys, index)));
  node_set_key(table_get_node(keys, index), userdata);
}

/* Pushes a handle's userdata. If Lua has collected it, pushes nothing, frees the handle and returns false. */
bool handle_push(lua_State *L, BindingState *binding, uint32_t number);

/* Free the handles whose userdata Lua has collected. They allocate nothing, and run no script. */
void handles_sweep_young(BindingState *binding);
void handles_sweep_all(BindingState *binding);

#endif
