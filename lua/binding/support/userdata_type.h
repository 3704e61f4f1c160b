/* Identifies the type of a userdata by its metatable. Each runtime has its own metatables, so test_userdata rejects the
   userdata of another runtime. */
#ifndef ALBEDO_BINDING_SUPPORT_USERDATA_TYPE_H
#define ALBEDO_BINDING_SUPPORT_USERDATA_TYPE_H

#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"

/* Marks the table on top as the metatable of `kind`. `binding` is null for a type that belongs to no runtime. */
void mark_metatable(lua_State *L, BindingState *binding, UserdataType kind);

const char *get_userdata_type_name(UserdataType kind);

/* Returns the type of the value at `index`. Unless `binding` is null, sets `*binding` to the value's runtime, or to
   null. */
UserdataType get_userdata_type(lua_State *L, int index, BindingState **binding);

static inline const void *get_metatable_address(lua_State *L, int index) {
  if (!lua_getmetatable(L, index)) return nullptr;
  const void *address = lua_topointer(L, -1);
  lua_pop(L, 1);
  return address;
}

/* Returns the memory of the value at `index` if it is a `kind` of this runtime, else null. */
static inline void *test_userdata(lua_State *L, const BindingState *binding, int index, UserdataType kind) {
  ASSERT(kind < RUNTIME_TYPE_COUNT);
  if (LIKELY(binding->uses_lua_internals && index > 0)) {
    const StackSlot *slot = get_stack_slot(L, index);
    if (slot >= stack_get_top(L) || !slot_has_metatable(slot, binding->metatables[kind])) return nullptr;
    return slot_get_any_userdata(slot);
  }
  bool matches = lua_type(L, index) == LUA_TUSERDATA && get_metatable_address(L, index) == binding->metatables[kind];
  return matches ? lua_touserdata(L, index) : nullptr;
}

/* Pushes a zeroed userdata. */
void *create_userdata(lua_State *L, BindingState *binding, UserdataType kind, size_t bytes, int user_value_count);

/* For `__tostring`: if the runtime is closed, pushes a description that says so and returns true. */
bool push_if_closed(lua_State *L, const BindingState *binding, UserdataType kind);

#endif
