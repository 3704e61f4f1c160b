#include "binding/gc/anchors.h"

#include "binding/gc/anchor_tracing.h"
#include "binding/gc/object_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"

static void store_anchor(lua_State *L, BindingState *binding, uint64_t id, int index) {
  index = lua_absindex(L, index);
  registry_push(L, binding, REGISTRY_ANCHORS);
  lua_pushvalue(L, index);
  lua_rawseti(L, -2, (lua_Integer)id);
  lua_pop(L, 1);
}

void anchor_replace(lua_State *L, BindingState *binding, const Object *wrapper, int index) {
  store_anchor(L, binding, ((const Foreign *)wrapper)->id, index);
}

Object *anchor_loader_mirror(lua_State *L, BindingState *binding, int index) {
  ForeignTable *table = &binding->runtime->foreign;
  uint32_t id = foreign_next_id(table);
  store_anchor(L, binding, id, index);
  Object *wrapper;
  Status status = foreign_wrap(table, &wrapper);
  if (status) {
    anchor_release(table->universe, id);
    binding_raise(L, binding, status);
  }
  binding->anchors->added_count++;
  ASSERT(((const Foreign *)wrapper)->id == id);
  return wrapper;
}

Object *anchor_value(lua_State *L, BindingState *binding, int index) {
  const ObjectProxy *loader_proxy =
      binding->runtime->universe.options.young_unloading ? test_userdata(L, binding, index, USERDATA_LOADER) : nullptr;
  if (loader_proxy) return loader_proxy->loader->object;
  anchors_track_value(L, binding);
  return anchor_loader_mirror(L, binding, index);
}

const void *anchor_get_address(Universe *universe, uint32_t id) {
  lua_State *registry_thread = get_binding(universe)->registry_thread;
  lua_rawgeti(registry_thread, REGISTRY_ANCHORS, id);
  const void *address = lua_topointer(registry_thread, -1);
  lua_pop(registry_thread, 1);
  return address;
}

/* Stores false, not nil, so that the key remains and restoring the anchor allocates nothing. */
void anchor_release(Universe *universe, uint32_t id) {
  ASSERT(id > 0);
  lua_State *registry_thread = get_binding(universe)->registry_thread;
  lua_pushboolean(registry_thread, false);
  lua_rawseti(registry_thread, REGISTRY_ANCHORS, id);
}
