#include "binding/api/weak_map.h"

#include "binding/api/reference.h"
#include "binding/gc/anchors.h"
#include "binding/gc/bridge.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "heap/companions.h"

/* The userdata of a class already lives as long as the class. */
static void anchor_key(lua_State *L, BindingState *binding, int index) {
  Universe *universe = &binding->runtime->universe;
  if (test_userdata(L, binding, index, USERDATA_CLASS) ||
      companions_get(universe->heap, to_heap_object(L, binding, index)))
    return;
  anchors_ensure_capacity(L, binding, sizeof(Foreign), 0);
  if (test_userdata(L, binding, index, USERDATA_LOADER)) {
    loader_anchor(L, binding, index);
    return;
  }
  Object *wrapper = anchor_value(L, binding, index);
  if (!companions_set(universe->heap, to_heap_object(L, binding, index), wrapper))
    binding_raise(L, binding, SET_NO_MEMORY_ERROR(&universe->error));
}

/* `__newindex`, which Lua calls only for a key that the map lacks. */
static int add_entry(lua_State *L) {
  BindingState *binding = binding_enter(L);
  if (!lua_istable(L, 1)) raise_argument_error(L, binding, 1, "a weak map");
  lua_settop(L, 3);
  if (lua_isnil(L, 3)) return 0;
  if (!to_heap_object(L, binding, 2))
    raise_argument_error(L, binding, -2, "an object, an array, a class or a loader as the key of a weak map");
  anchor_key(L, binding, 2);
  lua_rawset(L, 1);
  return 0;
}

int create_weak_map(lua_State *L) {
  BindingState *binding = binding_enter(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  lua_newtable(L);
  lua_createtable(L, 0, 2);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  binding_push_closure(L, binding, add_entry, 0);
  lua_setfield(L, -2, "__newindex");
  lua_setmetatable(L, -2);
  return 1;
}
