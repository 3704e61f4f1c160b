/* Locates the bytes of a struct view, an inline array or an array. An address inside a movable object is valid only
   until the next safepoint. */
#ifndef ALBEDO_BINDING_MARSHAL_VIEW_LOCATION_H
#define ALBEDO_BINDING_MARSHAL_VIEW_LOCATION_H

#include "binding/marshal/class_proxy.h"
#include "binding/marshal/view_table.h"
#include "binding/support/binding_state.h"
#include "binding/support/userdata_type.h"

static inline char *get_view_address(const StructView *view) {
  return (char *)((view->slot ? (uintptr_t)*view->slot : 0) +
                  view->offset_or_address); /* NOLINT(performance-no-int-to-ptr) */
}

static inline FieldLocation get_view_location(const StructView *view) {
  return (FieldLocation){get_view_address(view), view->slot ? *view->slot : view->buffer, nullptr};
}

static inline size_t get_view_size(const StructView *view) {
  const Class *klass = view->class_proxy->klass;
  return klass->element ? (size_t)klass->element->bytes * view->length : klass->bytes;
}

/* The struct or inline array at `index`, or nullptr. */
static inline StructView *to_view(lua_State *L, const BindingState *binding, int index) {
  StructView *view = test_userdata(L, binding, index, USERDATA_STRUCT);
  return view ? view : test_userdata(L, binding, index, USERDATA_INLINE_ARRAY);
}

/* The key of the part of `parent` at `offset`, without its type. */
static inline StructView locate_in_view(const StructView *parent, uintptr_t offset) {
  return (StructView){.slot = parent->slot,
                      .offset_or_address = parent->offset_or_address + offset,
                      .buffer = parent->buffer,
                      .ownership = parent->ownership < VIEW_OWNED ? parent->ownership : VIEW_OWNED};
}

/* The same for an object or an array, with `offset` counted from its header. */
static inline StructView locate_in_object(const BindingState *binding, Object **slot, uintptr_t offset) {
  ASSERT(*slot && offset >= sizeof(Object));
  if (!heap_is_immovable(binding->runtime->universe.heap, *slot))
    return (StructView){.slot = slot, .offset_or_address = offset, .ownership = VIEW_OWNED};
  return (StructView){.offset_or_address = (uintptr_t)*slot + offset, .buffer = *slot, .ownership = VIEW_OWNED};
}

typedef struct Elements {
  ClassProxy *class_proxy;
  Class *type; /* of an element */
  uint64_t length;
  FieldLocation first;
} Elements;

/* Describes the array or inline array at `index`. Returns false for any other value. */
bool to_elements(lua_State *L, const BindingState *binding, int index, Elements *elements);

/* Sets `*bytes` to the memory of the array, inline array or struct at `index`. Returns false for any other value. */
bool to_bytes(lua_State *L, const BindingState *binding, int index, StringView *bytes);

#endif
