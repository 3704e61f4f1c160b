#include "binding/marshal/loader_proxy.h"

#include "binding/gc/anchors.h"
#include "binding/gc/bridge.h"
#include "binding/gc/object_proxy.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"

void push_loader(lua_State *L, BindingState *binding, Loader *loader) { push_object(L, binding, loader->object); }

static void anchor_embedder_mirror(lua_State *L, BindingState *binding, const Loader *loader, int index) {
  Object *wrapper = anchor_loader_mirror(L, binding, index);
  heap_store(binding->runtime->universe.heap, &loader_get_mirror(loader)->embedder_mirror, wrapper);
  binding->bridge->has_new_loader |= loader->serial > binding->runtime->loader_graph.app->serial;
}

void loader_anchor(lua_State *L, BindingState *binding, int index) {
  ASSERT(test_userdata(L, binding, index, USERDATA_LOADER));
  index = lua_absindex(L, index);
  Loader *loader = ((ObjectProxy *)lua_touserdata(L, index))->loader;
  const Object *wrapper = loader_get_mirror(loader)->embedder_mirror;
  if (!wrapper) {
    anchor_embedder_mirror(L, binding, loader, index);
  } else if (loader->has_finder) {
    push_loader_finder(L, binding, loader);
    lua_setiuservalue(L, index, LOADER_FIND);
    anchor_replace(L, binding, wrapper, index);
  }
}

void loader_set_finder(lua_State *L, BindingState *binding, int index, int finder_index) {
  Loader *loader = ((ObjectProxy *)lua_touserdata(L, index))->loader;
  ASSERT(!loader_get_mirror(loader)->embedder_mirror && lua_isfunction(L, finder_index));
  anchor_embedder_mirror(L, binding, loader, finder_index);
  loader->has_finder = true;
  if (!binding->runtime->universe.options.young_unloading) loader_anchor(L, binding, index);
}

void push_loader_finder(lua_State *L, BindingState *binding, const Loader *loader) {
  push_anchored(L, binding, loader_get_mirror(loader)->embedder_mirror);
  if (lua_type(L, -1) != LUA_TUSERDATA) return;
  lua_getiuservalue(L, -1, LOADER_FIND);
  lua_replace(L, -2);
}

Loader *push_new_loader(lua_State *L, BindingState *binding, Loader *parent, StringView name) {
  Runtime *runtime = binding->runtime;
  CHECK(binding, loader_check_parent(&runtime->universe, parent));
  anchors_ensure_capacity(L, binding, sizeof(LoaderMirror) + sizeof(Foreign), sizeof(Loader));
  ObjectProxy *proxy = proxy_reserve(L, binding, USERDATA_LOADER);
  NO_SAFEPOINT_SCOPE();
  CHECK(binding, loader_create(&runtime->loader_graph, parent, name, sizeof(Loader), &proxy->loader));
  proxy_attach(L, binding, proxy, USERDATA_LOADER, proxy->loader->object);
  return proxy->loader;
}
