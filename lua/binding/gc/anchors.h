/* Keeps alive the Lua values that heap objects refer to. Each is stored in REGISTRY_ANCHORS under the id of its Foreign
   wrapper, and is a root for Lua's collector. */
#ifndef ALBEDO_BINDING_GC_ANCHORS_H
#define ALBEDO_BINDING_GC_ANCHORS_H

#include "binding/support/binding_state.h"

/* Anchors the value at `index`, and returns its new wrapper. It neither collects nor runs a finalizer. With
   the option `young_unloading` it returns a loader's own object instead, since an anchor would be a root of the
   scavenge that finds the holder dead. */
Object *anchor_value(lua_State *L, BindingState *binding, int index);

/* The same for a loader's userdata or `find`, which only unloading can release. */
Object *anchor_loader_mirror(lua_State *L, BindingState *binding, int index);

/* Makes `wrapper` hold the value at `index` instead. It allocates nothing. */
void anchor_replace(lua_State *L, BindingState *binding, const Object *wrapper, int index);

static inline void push_anchored(lua_State *L, BindingState *binding, const Object *wrapper) {
  ASSERT(object_get_shape_index(wrapper) == binding->runtime->universe.foreign_shape);
  registry_push_item(L, binding, REGISTRY_ANCHORS, (lua_Integer)((const Foreign *)wrapper)->id);
}

/* The core's hooks: the identity of the value with `id`, and the release of its anchor. */
const void *anchor_get_address(Universe *universe, uint32_t id);

void anchor_release(Universe *universe, uint32_t id);

#endif
