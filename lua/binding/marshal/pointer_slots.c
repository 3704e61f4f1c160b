#include "binding/marshal/pointer_slots.h"

#include "binding/gc/anchors.h"
#include "binding/gc/bridge.h"
#include "binding/gc/handle_table.h"
#include "binding/gc/object_proxy.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/native_symbol.h"
#include "binding/marshal/view_location.h"
#include "binding/marshal/view_table.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/userdata_type.h"
#include "heap/pointers.h"

static_assert(offsetof(StructView, proxy_slot) == offsetof(ObjectProxy, slot) && VIEW_OWNER == PROXY_MIRROR);

/* Pushes the owner of the bytes of `view`, which is at `index`. */
static void push_owner(lua_State *L, const StructView *view, int index) {
  if (view->ownership == VIEW_FREE_STANDING)
    lua_pushvalue(L, index);
  else
    lua_getiuservalue(L, index, VIEW_OWNER);
}

static uint32_t get_proxy_shape(lua_State *L, BindingState *binding) {
  Universe *universe = &binding->runtime->universe;
  if (LIKELY(binding->pointer_slots->proxy_shape)) return binding->pointer_slots->proxy_shape;
  binding->pointer_slots->proxy_shape = heap_add_shape(
      universe->heap, (Shape){.bytes = sizeof(MemoryProxy), .kind = SHAPE_INSTANCE, .owner = universe->object});
  if (!binding->pointer_slots->proxy_shape)
    binding_raise(L, binding,
                  SET_ERROR(universe, ALBEDO_OUT_OF_MEMORY, "cannot allocate the shape of pointer proxies"));
  heap_set_pointer_slots(universe->heap, binding->pointer_slots->proxy_shape, POINTER_SLOTS_EXTERNAL);
  return binding->pointer_slots->proxy_shape;
}

/* Creates a MemoryProxy for `storage`, the free-standing view on top, which becomes the userdata of the proxy's handle.
   Once Lua has collected `storage`, that handle is freed before any collection traces the proxy. */
static void attach_proxy(lua_State *L, BindingState *binding, StructView *storage) {
  ASSERT(storage->ownership == VIEW_FREE_STANDING);
  Universe *universe = &binding->runtime->universe;
  size_t byte_count = get_view_size(storage);
  CHECK(binding, runtime_ensure_capacity(binding->runtime, sizeof(MemoryProxy), 0));
  while (UNLIKELY(!binding->handles->free_count)) handles_refill(L, binding);
  if (storage->proxy_slot) return; /* a finalizer attached one meanwhile */
  NO_SAFEPOINT_SCOPE();
  MemoryProxy *proxy = (MemoryProxy *)heap_allocate(universe->heap, get_proxy_shape(L, binding), sizeof *proxy, 0);
  if (!proxy) binding_raise(L, binding, SET_NO_HEAP_ERROR(universe, sizeof *proxy));
  proxy->start = get_view_address(storage);
  proxy->byte_count = (uint32_t)byte_count;
  proxy->stride = sizeof(void *);
  proxy_attach(L, binding, (ObjectProxy *)storage, storage->length ? USERDATA_INLINE_ARRAY : USERDATA_STRUCT,
               &proxy->object);
}

void declare_pointer_slots(lua_State *L, BindingState *binding, int index) {
  ASSERT_SAFEPOINT_ALLOWED();
  const StructView *view = to_view(L, binding, index);
  if (!view) {
    const ObjectProxy *proxy = test_userdata(L, binding, index, USERDATA_ARRAY);
    if (proxy && heap_is_immovable(binding->runtime->universe.heap, *proxy->slot))
      heap_declare_pointer_slot(*proxy->slot, ((Array *)*proxy->slot)->elements);
    return;
  }
  const Class *type = class_get_base_element(view->class_proxy->klass);
  const char *address = get_view_address(view);
  if (type->has_unaligned_pointers && (uintptr_t)address % sizeof(void *) == 0) address++; /* so the stride is 1 */
  if (view->buffer) heap_declare_pointer_slot(view->buffer, address);
  push_owner(L, view, index);
  StructView *storage = to_view(L, binding, lua_gettop(L));
  if (storage) {
    if (!storage->proxy_slot) attach_proxy(L, binding, storage);
    MemoryProxy *proxy = (MemoryProxy *)*storage->proxy_slot;
    proxy->stride = combine_pointer_stride(proxy->stride, address);
  }
  lua_pop(L, 1);
}

/* The memory of the string, owned pointer or symbol at `index`. Its address is null for any other value. */
static StringView get_target_bytes(lua_State *L, const BindingState *binding, int index) {
  if (lua_type(L, index) == LUA_TSTRING) return check_string(L, index);
  if (test_userdata(L, binding, index, USERDATA_ARRAY)) return (StringView){};
  const OwnedPointer *owned = test_userdata(L, binding, index, USERDATA_OWNED_POINTER);
  if (owned) return (StringView){owned->address, 0};
  if (get_userdata_type(L, index, nullptr) != USERDATA_SYMBOL) return (StringView){};
  return (StringView){(const char *)to_method_implementation(L, index).function, 0};
}

static bool has_owned_pointer(lua_State *L, const BindingState *binding, int view_index) {
  lua_getiuservalue(L, view_index, VIEW_OWNER);
  bool is_owned_pointer = test_userdata(L, binding, lua_gettop(L), USERDATA_OWNED_POINTER) != nullptr;
  lua_pop(L, 1);
  return is_owned_pointer;
}

/* Pushes the Lua value that a pointer to the value at `index` must keep alive, and sets `*bytes` to its memory. Returns
   false and pushes nothing for a buffer (the heap resolves those), a callback (a root while open) or C memory. */
static bool push_pointer_target(lua_State *L, BindingState *binding, int index, StringView *bytes) {
  const StructView *view = to_view(L, binding, index);
  if (!view) {
    *bytes = get_target_bytes(L, binding, index);
    if (bytes->bytes) lua_pushvalue(L, index);
    return bytes->bytes != nullptr;
  }
  if (view->ownership == VIEW_IN_LIBRARY && has_owned_pointer(L, binding, index)) {
    *bytes = (StringView){get_view_address(view), get_view_size(view)};
    lua_pushvalue(L, index);
    return true;
  }
  if (view->ownership < VIEW_OWNED || view->slot || view->buffer) return false;
  push_owner(L, view, index);
  const StructView *storage = to_view(L, binding, lua_gettop(L));
  if (storage) {
    *bytes = (StringView){get_view_address(storage), get_view_size(storage)};
  } else {
    *bytes = class_find_static_data(check_class(L, binding, lua_gettop(L)), get_view_address(view));
  }
  return true;
}

/* REGISTRY_POINTER_TARGETS maps a target to the epoch of its last registration. A collection keeps at most one of
   several registrations of one range. */
static bool is_target_registered(lua_State *L, BindingState *binding) {
  const ClassProxy *class_proxy = test_userdata(L, binding, -1, USERDATA_CLASS);
  if (class_proxy && class_proxy->klass->added_statics) return false; /* it has several ranges */
  registry_push(L, binding, REGISTRY_POINTER_TARGETS);
  lua_pushvalue(L, -2);
  bool is_current = lua_istable(L, -2) && lua_rawget(L, -2) == LUA_TNUMBER &&
                    (uint64_t)lua_tointeger(L, -1) == heap_get_pointer_target_epoch(binding->runtime->universe.heap);
  lua_pop(L, 2);
  return is_current;
}

void register_pointer_target(lua_State *L, BindingState *binding, int index) {
  ASSERT_SAFEPOINT_ALLOWED();
  StringView bytes;
  bool is_string = lua_type(L, index) == LUA_TSTRING; /* equal strings are one key, but may have different addresses */
  if ((!is_string && lua_type(L, index) != LUA_TUSERDATA) || !push_pointer_target(L, binding, index, &bytes)) return;
  bool is_current = !is_string && is_target_registered(L, binding);
  lua_pop(L, 1);
  if (is_current) return;
  if (!lua_istable(binding->registry_thread, REGISTRY_POINTER_TARGETS)) {
    push_weak_table(L, binding, REGISTRY_WEAK_KEYS, 0, 0);
    registry_pop_into(L, binding, REGISTRY_POINTER_TARGETS);
  }
  anchors_ensure_capacity(L, binding, sizeof(Foreign), 0);
  if (!push_pointer_target(L, binding, index, &bytes)) return; /* again, as a finalizer may have detached the view */
  Universe *universe = &binding->runtime->universe;
  if (!heap_add_pointer_target(universe->heap, bytes.bytes, bytes.length, anchor_value(L, binding, -1)))
    binding_raise(L, binding, SET_NO_MEMORY_ERROR(&universe->error));
  if (is_string) {
    lua_pop(L, 1);
    return;
  }
  registry_push(L, binding, REGISTRY_POINTER_TARGETS);
  lua_insert(L, -2);
  lua_pushinteger(L, (lua_Integer)heap_get_pointer_target_epoch(universe->heap));
  lua_rawset(L, -3);
  lua_pop(L, 1);
}
