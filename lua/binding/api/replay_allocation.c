#include "binding/api/replay_allocation.h"

#include "binding/gc/safepoint.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/marshal/view_location.h"
#include "binding/support/arguments.h"
#include "binding/support/core_calls.h"
#include "model/instance.h"

int store_byte_array(lua_State *L) {
  BindingState *binding = check_open_runtime(L);
  Universe *universe = &binding->runtime->universe;
  lua_Integer index = check_integer(L, 3), requested_bytes = check_integer(L, 4);
  lua_Integer length = requested_bytes > (lua_Integer)sizeof(Array) ? requested_bytes - (lua_Integer)sizeof(Array) : 0;
  Class *array_class;
  size_t bytes;
  CHECK(binding, array_prepare(universe->primitives[PRIMITIVE_BYTE], length, false, &array_class, &bytes));
  binding_ensure_capacity_slow(L, binding, bytes, 0);

  Elements slots;
  if (!to_elements(L, binding, 2, &slots) || slots.type != universe->object)
    raise_argument_error(L, binding, 2, "an array of Object");
  CHECK(binding, array_check_index(universe, index, 1, slots.length));
  Object *array;
  CHECK(binding, array_create(array_class, (uint64_t)length, false, &array));
  Value value = value_from_reference(array);
  slots.first.address += (size_t)(index - 1) * class_get_slot_size(slots.type);
  CHECK(binding, value_store(slots.type, slots.first, &value));
  return 0;
}

/* A third of the blocks are in the class space, as a third of a small loader's chunks are. */
int allocate_metadata(lua_State *L) {
  constexpr size_t BLOCK_BYTES = 1 << 10;
  BindingState *binding = check_open_runtime(L);
  Universe *universe = &binding->runtime->universe;
  Metaspace *metaspace = &binding->runtime->loader_graph.metaspace;
  size_t bytes = (size_t)check_integer(L, 3);
  binding_ensure_capacity_slow(L, binding, 0, bytes);

  Loader *loader = check_loader(L, binding, 2);
  if (!universe->jdk_profile) raise_argument_error(L, binding, 1, "a runtime with a profile");
  size_t initial_bytes = metaspace->chunk_bytes;
  for (size_t i = 0; metaspace->chunk_bytes - initial_bytes < bytes; i++)
    CHECK(binding,
          metaspace_allocate(universe, metaspace, loader, i % 3 ? METADATA_NON_CLASS : METADATA_CLASS, BLOCK_BYTES));
  lua_pushinteger(L, (lua_Integer)(metaspace->chunk_bytes - initial_bytes));
  return 1;
}
