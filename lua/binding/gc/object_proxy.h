/* The userdata of heap objects. An object has at most one at a time, which refers to it through a handle. */
#ifndef ALBEDO_BINDING_GC_OBJECT_PROXY_H
#define ALBEDO_BINDING_GC_OBJECT_PROXY_H

#include "binding/gc/handle_table.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"

typedef struct ClassProxy ClassProxy;

/* The userdata of an object, an array, a reference or a loader. */
typedef struct ObjectProxy {
  Object **slot;
  union {
    ClassProxy *class_proxy; /* of an object's or an array's class */
    Loader *loader;
  };
} ObjectProxy;

/* User value indices. PROXY_MIRROR holds the bridge's mirrored references; only a loader has the others. */
constexpr int PROXY_MIRROR = 1;
constexpr int PROXY_USER_VALUES = 1;
constexpr int LOADER_CLASSES = 2;
constexpr int LOADER_FIND = 3;
constexpr int LOADER_USER_VALUES = 3;

/* Pushes a userdata that has no object yet. No Lua allocation may come between this and proxy_attach. */
static inline ObjectProxy *proxy_reserve(lua_State *L, BindingState *binding, UserdataType kind) {
  ObjectProxy *proxy =
      lua_newuserdatauv(L, sizeof *proxy, kind == USERDATA_LOADER ? LOADER_USER_VALUES : PROXY_USER_VALUES);
  while (UNLIKELY(!binding->handles->free_count)) handles_refill(L, binding);
  return proxy;
}

/* Makes `proxy`, which proxy_reserve pushed and which is on top, the userdata of `object`. */
static inline void proxy_attach(lua_State *L, BindingState *binding, ObjectProxy *proxy, UserdataType kind,
                                Object *object) {
  NO_SAFEPOINT_SCOPE();
  ASSERT(binding->handles->free_count > 0 && lua_touserdata(L, -1) == proxy);
  unsigned index = binding->handles->free_slots[binding->handles->free_count - 1];
  if (UNLIKELY(!handles_attach(binding->runtime->universe.heap, binding->handles->open_block, index, object)))
    binding_raise(L, binding, SET_NO_MEMORY_ERROR(&binding->runtime->universe.error));
  binding->handles->free_count--;
  proxy->slot = &binding->handles->open_block->slots[index];
  handle_bind(L, binding, index, kind);
}

/* Pushes the userdata of `object`, even for a box. `object` must not be a string or a Foreign. A safepoint. */
ObjectProxy *push_object(lua_State *L, BindingState *binding, Object *object);
/* Allocates nothing. Returns nullptr, with nothing pushed, if the object has no userdata. */
ObjectProxy *push_existing_proxy(lua_State *L, BindingState *binding, const Object *object);

/* Reports `bytes` of heap memory to Lua's collector, which sees only the fixed size of a userdata. May run
   finalizers. */
void add_lua_gc_debt_slow(lua_State *L, BindingState *binding);
static inline void add_lua_gc_debt(lua_State *L, BindingState *binding, size_t bytes) {
  ASSERT_SAFEPOINT_ALLOWED();
  constexpr size_t GC_DEBT_STEP_BYTES = 256 << 10;
  if (UNLIKELY((binding->handles->pending_gc_debt += bytes) >= GC_DEBT_STEP_BYTES)) add_lua_gc_debt_slow(L, binding);
}

#endif
