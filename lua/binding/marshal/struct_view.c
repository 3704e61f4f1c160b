#include "binding/marshal/struct_view.h"

#include "base/assert.h"
#include "binding/gc/object_proxy.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/owned_views.h"
#include "binding/marshal/pointer_slots.h"
#include "binding/marshal/view_location.h"
#include "binding/marshal/view_table.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/userdata_type.h"
#include "model/layout.h"

/* During a native call, the VIEW_CLASS user value of the storage of detached views is a table with these indices. */
static constexpr int STORAGE_CLASS = 1;
static constexpr int STORAGE_FORMER_OWNER = 2;

static ClassProxy *get_value_type_proxy(lua_State *L, BindingState *binding, ValueType type) {
  Class *klass = type.element;
  if (type.length) CHECK(binding, class_array_of(klass, 1, &klass));
  return get_class_proxy(L, binding, klass);
}

static StructView *push_new_view(lua_State *L, BindingState *binding, ClassProxy *class_proxy, size_t payload_bytes) {
  UserdataType kind = class_proxy->klass->element ? USERDATA_INLINE_ARRAY : USERDATA_STRUCT;
  StructView *view = create_userdata(L, binding, kind, sizeof *view + payload_bytes, VIEW_USER_VALUES);
  view->class_proxy = class_proxy;
  push_class(L, binding, class_proxy->klass);
  lua_setiuservalue(L, -2, VIEW_CLASS);
  return view;
}

char *push_storage(lua_State *L, BindingState *binding, ValueType type) {
  StructView *view = push_new_view(L, binding, get_value_type_proxy(L, binding, type), get_value_type_size(type));
  view->offset_or_address = (uintptr_t)(view + 1);
  view->length = type.length;
  view->ownership = VIEW_FREE_STANDING;
  if (class_has_pointers(type.element)) declare_pointer_slots(L, binding, lua_gettop(L));
  return (char *)(view + 1);
}

/* A location that stays valid across allocations, which may move an object or detach a view. */
typedef struct ViewOrigin {
  int index;                /* of the value that owns the bytes; 0 for none */
  const StructView *parent; /* that value, if it is a view */
  Object **slot;            /* its handle, if it is an object */
  uintptr_t offset;         /* from `parent` or the object; with neither, an address */
  ViewOwnership ownership;
} ViewOrigin;

static ViewOrigin get_view_origin(int index, const StructView *parent, const char *address) {
  return (ViewOrigin){index, parent, .offset = (uintptr_t)address - (uintptr_t)get_view_address(parent)};
}

static ViewOrigin push_object_origin(lua_State *L, BindingState *binding, FieldLocation location) {
  uintptr_t offset = (uintptr_t)location.address - (uintptr_t)location.object;
  Object **slot = push_object(L, binding, location.object)->slot;
  return (ViewOrigin){lua_gettop(L), .slot = slot, .offset = offset};
}

static ViewOrigin push_statics_origin(lua_State *L, BindingState *binding, FieldLocation location) {
  ASSERT(location.statics_of);
  push_class(L, binding, location.statics_of);
  return (ViewOrigin){lua_gettop(L), .offset = (uintptr_t)location.address, .ownership = VIEW_OWNED};
}

static inline StructView create_view_key(const BindingState *binding, const ViewOrigin *origin, ClassProxy *class_proxy,
                                         uint32_t length) {
  StructView key = origin->parent ? locate_in_view(origin->parent, origin->offset)
                   : origin->slot ? locate_in_object(binding, origin->slot, origin->offset)
                                  : (StructView){.offset_or_address = origin->offset, .ownership = origin->ownership};
  key.class_proxy = class_proxy;
  key.length = length;
  return key;
}

/* Sets the owner of `view`, which is on top, if `key` has a higher ownership, or the same from an owned pointer. C
   memory may have been freed, and its address reused for memory with another owner. */
static void upgrade_view_owner(lua_State *L, const BindingState *binding, StructView *view, const StructView *key,
                               const ViewOrigin *origin) {
  bool is_same_ownership = view->ownership == key->ownership;
  if (view->ownership > key->ownership || (is_same_ownership && key->ownership != VIEW_IN_LIBRARY)) return;
  if (origin->parent && origin->parent->ownership != VIEW_FREE_STANDING)
    lua_getiuservalue(L, origin->index, VIEW_OWNER);
  else
    lua_pushvalue(L, origin->index);
  bool has_owned_pointer =
      key->ownership == VIEW_IN_LIBRARY && test_userdata(L, binding, lua_gettop(L), USERDATA_OWNED_POINTER);
  if (is_same_ownership && !has_owned_pointer) {
    lua_pop(L, 1);
    return;
  }
  if (has_owned_pointer) owned_views_add(L, lua_gettop(L), lua_gettop(L) - 1);
  view->ownership = key->ownership;
  view->buffer = key->buffer;
  lua_setiuservalue(L, -2, VIEW_OWNER);
}

/* Creates and interns a view, unless one with its key exists by then. In that case the existing view is pushed above
   the unused new one. */
static void push_created_view(lua_State *L, BindingState *binding, ClassProxy *class_proxy, uint32_t length,
                              const ViewOrigin *origin) {
  StructView *created = push_new_view(L, binding, class_proxy, 0);
  view_table_reserve(L, binding);
  /* The key is computed after the allocations, since a finalizer may have detached the parent. */
  StructView key = create_view_key(binding, origin, class_proxy, length);
  StructView *view = view_table_find(L, binding, &key);
  if (!view) {
    view = created;
    *view = (StructView){
        .class_proxy = class_proxy, .slot = key.slot, .offset_or_address = key.offset_or_address, .length = length};
    view_table_insert(L, binding, view);
  }
  upgrade_view_owner(L, binding, view, &key, origin);
}

static void push_interned_view(lua_State *L, BindingState *binding, ValueType type, const ViewOrigin *origin) {
  ClassProxy *class_proxy = get_value_type_proxy(L, binding, type);
  StructView key = create_view_key(binding, origin, class_proxy, type.length);
  if (origin->parent && view_matches_key(origin->parent, &key)) {
    lua_pushvalue(L, origin->index);
    return;
  }
  StructView *view = view_table_find(L, binding, &key);
  if (view)
    upgrade_view_owner(L, binding, view, &key, origin);
  else
    push_created_view(L, binding, class_proxy, type.length, origin);
}

/* Removes the values between index `top` and the value on top. */
static void collapse_stack(lua_State *L, int top) {
  lua_copy(L, -1, top + 1);
  lua_settop(L, top + 1);
}

void push_view(lua_State *L, BindingState *binding, ValueType type, FieldLocation location, int owner_index) {
  int top = lua_gettop(L);
  const StructView *parent = owner_index && !location.statics_of ? to_view(L, binding, owner_index) : nullptr;
  ViewOrigin origin = parent            ? get_view_origin(owner_index, parent, location.address)
                      : location.object ? push_object_origin(L, binding, location)
                                        : push_statics_origin(L, binding, location);
  ASSERT(!parent || origin.offset <= get_view_size(parent));
  push_interned_view(L, binding, type, &origin);
  collapse_stack(L, top);
}

void push_element_view(lua_State *L, BindingState *binding, Class *type, int index, size_t offset) {
  ViewOrigin origin = {index, .slot = ((ObjectProxy *)lua_touserdata(L, index))->slot, .offset = offset};
  push_created_view(L, binding, get_class_proxy(L, binding, type), 0, &origin);
}

/* Replaces `view`, which is on top, with the current or former owner of its bytes, or else with a value that has no
   bytes. */
static void replace_with_owner(lua_State *L, const StructView *view) {
  int index = lua_gettop(L);
  if (view->ownership != VIEW_FREE_STANDING)
    lua_getiuservalue(L, index, VIEW_OWNER);
  else if (lua_getiuservalue(L, index, VIEW_CLASS) == LUA_TTABLE)
    lua_rawgeti(L, -1, STORAGE_FORMER_OWNER);
  collapse_stack(L, index - 1);
}

/* Pushes the argument, or an argument's owner, that contains `address`. Returns false and pushes nothing if there is
   none. */
static bool push_container(lua_State *L, const BindingState *binding, const void *address) {
  NO_SAFEPOINT_SCOPE();
  for (int index = lua_gettop(L); index; index--) {
    StringView bytes;
    lua_pushvalue(L, index);
    while (to_bytes(L, binding, lua_gettop(L), &bytes)) {
      if ((uintptr_t)address - (uintptr_t)bytes.bytes < bytes.length) return true;
      const StructView *view = to_view(L, binding, lua_gettop(L));
      if (!view) break;
      replace_with_owner(L, view);
    }
    lua_pop(L, 1);
  }
  return false;
}

static ViewOrigin push_overlay_origin(lua_State *L, BindingState *binding, FieldLocation location, int library_index) {
  if (!location.object && push_container(L, binding, location.address)) {
    const StructView *parent = to_view(L, binding, lua_gettop(L));
    if (parent) return get_view_origin(lua_gettop(L), parent, location.address);
    location.object = *((ObjectProxy *)lua_touserdata(L, -1))->slot;
  }
  if (location.object) return push_object_origin(L, binding, location);
  return (ViewOrigin){library_index, .offset = (uintptr_t)location.address,
                      .ownership = library_index ? VIEW_IN_LIBRARY : VIEW_UNOWNED};
}

void push_overlay(lua_State *L, BindingState *binding, ValueType type, FieldLocation location, int library_index) {
  int top = lua_gettop(L);
  ViewOrigin origin = push_overlay_origin(L, binding, location, library_index);
  push_interned_view(L, binding, type, &origin);
  collapse_stack(L, top);
  if (class_has_pointers(type.element)) declare_pointer_slots(L, binding, top + 1);
}

typedef struct Detachment {
  lua_State *L;
  BindingState *binding;
  StructView base;   /* the location of the value that is overwritten */
  int storage_index; /* 0 to search for views without detaching them */
  const StructView *storage;
} Detachment;

/* Makes the storage keep the former owner of `view`, which is on top, alive: a native call may still point at the old
   bytes, and `view` may have been their only reference. */
static void keep_former_owner(lua_State *L, const StructView *view, int storage_index) {
  if (view->ownership == VIEW_UNOWNED || view->slot || view->buffer) return; /* a call pins heap objects itself */
  if (lua_getiuservalue(L, storage_index, VIEW_CLASS) == LUA_TTABLE) {
    lua_getiuservalue(L, -2, VIEW_OWNER);
    lua_rawseti(L, -2, STORAGE_FORMER_OWNER);
  }
  lua_pop(L, 1);
}

/* Returns whether a view of exactly `klass` and `length` exists at `offset`. Detaches it if `detachment` has
   storage. */
static bool visit_view(const Detachment *detachment, const Class *klass, uint32_t length, size_t offset) {
  if (!klass || !klass->embedder_data) return false;
  lua_State *L = detachment->L;
  StructView key = locate_in_view(&detachment->base, offset);
  key.class_proxy = klass->embedder_data;
  key.length = length;
  StructView *view = view_table_find(L, detachment->binding, &key);
  if (!view) return false;
  if (detachment->storage) {
    ASSERT(offset + get_view_size(view) <= get_view_size(detachment->storage));
    keep_former_owner(L, view, detachment->storage_index);
    view_table_relocate(detachment->binding, view, get_view_address(detachment->storage) + offset);
    view->ownership = VIEW_OWNED;
    lua_pushvalue(L, detachment->storage_index);
    lua_setiuservalue(L, -2, VIEW_OWNER);
  }
  lua_pop(L, 1);
  return true;
}

/* Visits the value at `offset` and all its parts, so the time depends on the type and not on the number of views. */
static bool visit_views(const Detachment *detachment, ValueType type, size_t offset) {
  NO_SAFEPOINT_SCOPE();
  Class *element = type.element;
  bool is_found = visit_view(detachment, type.length ? element->array_class : element, type.length, offset);
  if (element->kind != CLASS_STRUCT || (is_found && !detachment->storage)) return is_found;
  for (size_t index = 0; index < type.length; index++)
    is_found |= visit_views(detachment, (ValueType){element, 0}, offset + index * element->bytes);
  if (type.length) return is_found;
  FOR_EACH_FIELD(field, element, false) {
    ValueType field_type = {field->member.type.resolved, field->inline_length};
    if (field_type.length || field_type.element->kind == CLASS_STRUCT)
      is_found |= visit_views(detachment, field_type, offset + field->offset);
  }
  return is_found;
}

static StructView create_location_key(const BindingState *binding, FieldLocation location) {
  uint32_t number;
  if (!location.object || !handles_find(location.object, &number))
    return (StructView){.offset_or_address = (uintptr_t)location.address};
  Object **slot = &handles_get_block(binding->runtime->universe.heap, number / HANDLES_PER_BLOCK)
                       ->slots[number % HANDLES_PER_BLOCK];
  return locate_in_object(binding, slot, (uintptr_t)location.address - (uintptr_t)location.object);
}

static void push_detached_storage(lua_State *L, BindingState *binding, ValueType type) {
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  push_storage(L, binding, type);
  if (!binding->runtime->call_runtime.calls.innermost) return;
  lua_createtable(L, STORAGE_FORMER_OWNER, 0);
  lua_getiuservalue(L, -2, VIEW_CLASS);
  lua_rawseti(L, -2, STORAGE_CLASS);
  lua_setiuservalue(L, -2, VIEW_CLASS);
}

/* Pushes storage that has no views. Its address may be that of freed C memory whose views are still interned, and their
   keys must not collide with those of the detached views. */
static void push_unviewed_storage(lua_State *L, BindingState *binding, ValueType type) {
  Detachment search = {L, binding, .storage_index = 0};
  do {
    push_detached_storage(L, binding, type);
    search.base = locate_in_view(lua_touserdata(L, -1), 0);
  } while (UNLIKELY(visit_views(&search, type, 0)));
}

bool views_try_detach(lua_State *L, BindingState *binding, ValueType type, FieldLocation location, const void *source,
                      int *storage_index) {
  if (source == location.address || !views_may_exist(binding, location.object)) return true;
  Detachment detachment = {L, binding, create_location_key(binding, location), *storage_index, nullptr};
  if (*storage_index) {
    detachment.storage = lua_touserdata(L, *storage_index);
    ASSERT(get_view_size(detachment.storage) == get_value_type_size(type));
    memcpy(get_view_address(detachment.storage), location.address, get_value_type_size(type));
  }
  if (!visit_views(&detachment, type, 0) || *storage_index) return true;
  push_unviewed_storage(L, binding, type);
  *storage_index = lua_gettop(L);
  return false;
}

/* Interning makes equal views identical, except a free-standing struct and a view made from its bare address. */
int compare_views(lua_State *L) {
  const BindingState *binding = get_upvalue_binding(L);
  const StructView *left = to_view(L, binding, 1), *right = to_view(L, binding, 2);
  lua_pushboolean(L, left && right && view_matches_key(left, right));
  return 1;
}
