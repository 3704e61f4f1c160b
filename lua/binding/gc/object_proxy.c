#include "binding/gc/object_proxy.h"

#include "binding/gc/handle_table.h"
#include "binding/support/binding_state.h"
#include "binding/support/lua_collector.h"

#include <limits.h>

ObjectProxy *push_existing_proxy(lua_State *L, BindingState *binding, const Object *object) {
  uint32_t number;
  return handles_find(object, &number) && handle_push(L, binding, number) ? lua_touserdata(L, -1) : nullptr;
}

/* `runtime->temporary_root` roots `object` while Lua allocates. If that root is in use, either this runs in a
   finalizer, where no other finalizer can run and move the object, or an error left a stale value in it. */
static ObjectProxy *push_new_proxy(lua_State *L, BindingState *binding, Object *object, UserdataType kind) {
  Runtime *runtime = binding->runtime;
  bool needs_root = !runtime->temporary_root || !is_in_finalizer(L);
  if (needs_root) runtime->temporary_root = object;
  ObjectProxy *proxy = proxy_reserve(L, binding, kind);
  if (needs_root) {
    object = runtime->temporary_root;
    runtime->temporary_root = nullptr;
  }
  NO_SAFEPOINT_SCOPE();
  ObjectProxy *finalizer_proxy = push_existing_proxy(L, binding, object);
  if (finalizer_proxy) {
    lua_replace(L, -2);
    return finalizer_proxy;
  }
  Class *klass = class_of(&runtime->universe, object);
  if (kind == USERDATA_LOADER)
    proxy->loader = ((LoaderMirror *)object)->structure;
  else
    proxy->class_proxy = klass ? klass->embedder_data : nullptr;
  proxy_attach(L, binding, proxy, kind, object);
  return proxy;
}

ObjectProxy *push_object(lua_State *L, BindingState *binding, Object *object) {
  ASSERT_SAFEPOINT_ALLOWED();
  ASSERT(object && object_get_shape_index(object) != binding->runtime->universe.foreign_shape);
  ObjectProxy *proxy = push_existing_proxy(L, binding, object);
  if (proxy) return proxy;
  const Shape *shape = heap_get_shape(binding->runtime->universe.heap, object);
  if (shape->kind == SHAPE_LOADER_MIRROR) return push_new_proxy(L, binding, object, USERDATA_LOADER);
  if (shape->kind == SHAPE_REFERENCE) return push_new_proxy(L, binding, object, USERDATA_REFERENCE);
  return push_new_proxy(L, binding, object, shape->kind == SHAPE_INSTANCE ? USERDATA_OBJECT : USERDATA_ARRAY);
}

void add_lua_gc_debt_slow(lua_State *L, BindingState *binding) {
  size_t kilobytes = binding->handles->pending_gc_debt >> 10;
  binding->handles->pending_gc_debt = 0;
  if (lua_gc(L, LUA_GCISRUNNING) > 0) lua_gc(L, LUA_GCSTEP, kilobytes < INT_MAX ? (int)kilobytes : INT_MAX);
}
