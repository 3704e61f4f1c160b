/* The userdata of a loader. It refers to the userdata of its classes and to its `find` function, and is anchored once
   it has either. An anchored userdata is a root of every scavenge, so with the option `young_unloading` a loader that
   has no class anchors only its `find`. */
#ifndef ALBEDO_BINDING_MARSHAL_LOADER_PROXY_H
#define ALBEDO_BINDING_MARSHAL_LOADER_PROXY_H

#include "binding/gc/object_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"

/* The caller keeps the loader alive. */
void push_loader(lua_State *L, BindingState *binding, Loader *loader);
Loader *push_new_loader(lua_State *L, BindingState *binding, Loader *parent, StringView name);

/* Anchors the loader userdata at `index`, so that it lives as long as the loader. Idempotent. */
void loader_anchor(lua_State *L, BindingState *binding, int index);

/* Gives the new loader at `index` the function at `finder_index`. */
void loader_set_finder(lua_State *L, BindingState *binding, int index, int finder_index);

/* Pushes the `find` of `loader`, or nil. The loader has an `embedder_mirror`. */
void push_loader_finder(lua_State *L, BindingState *binding, const Loader *loader);

static inline Loader *check_loader(lua_State *L, BindingState *binding, int index) {
  return ((ObjectProxy *)check_userdata(L, binding, index, USERDATA_LOADER))->loader;
}

#endif
