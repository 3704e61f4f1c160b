/* Makes `pointer` slots keep Lua-owned memory alive: see heap/pointers.h. Buffers and the slots of heap objects need
   nothing from the binding. Lua-owned memory is represented in the heap by a MemoryProxy if it has pointer slots, and
   by a Foreign if it is a pointer's target, so the bridge frees cycles through it. */
#ifndef ALBEDO_BINDING_MARSHAL_POINTER_SLOTS_H
#define ALBEDO_BINDING_MARSHAL_POINTER_SLOTS_H

#include "binding/support/binding_state.h"

typedef struct PointerSlotState {
  uint32_t proxy_shape; /* of a MemoryProxy; 0 until needed */
} PointerSlotState;

/* Makes collections trace the pointers in the buffer, struct or inline array at `index`. A safepoint. */
void declare_pointer_slots(lua_State *L, BindingState *binding, int index);

/* Makes the address of the struct, string, owned pointer or symbol at `index` keep it alive, and ignores other values.
   A safepoint; no other may come between it and the store of that address. */
void register_pointer_target(lua_State *L, BindingState *binding, int index);

#endif
