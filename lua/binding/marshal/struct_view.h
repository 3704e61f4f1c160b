/* Structs and inline arrays as Lua values. Reading one gives the interned view of its bytes. Assigning a whole one
   first detaches the live views of it and of its parts: they move to a private copy of the old contents. */
#ifndef ALBEDO_BINDING_MARSHAL_STRUCT_VIEW_H
#define ALBEDO_BINDING_MARSHAL_STRUCT_VIEW_H

#include "binding/marshal/view_table.h"
#include "binding/support/binding_state.h"

/* The struct `element` if `length` is 0, else an inline array of `length` elements. */
typedef struct ValueType {
  Class *element;
  uint32_t length;
} ValueType;

static inline size_t get_value_type_size(ValueType type) {
  return (size_t)type.element->bytes * (type.length ? type.length : 1);
}

/* If false, a whole struct can be stored in `owner` by a plain copy. A view of a movable object holds its handle.
   `owner` is nullptr for memory outside the heap. */
static inline bool views_may_exist(const BindingState *binding, const Object *owner) {
  return binding->views->count &&
         (!owner || owner->header & HEADER_HAS_HANDLE || heap_is_immovable(binding->runtime->universe.heap, owner));
}

/* Pushes the interned view of `location`. `owner_index` is the index of the value that contains it, or 0. */
void push_view(lua_State *L, BindingState *binding, ValueType type, FieldLocation location, int owner_index);

/* The same after view_table_load has failed, for the array at `index`, with `offset` counted from its header. It may
   push an extra value below the view. */
void push_element_view(lua_State *L, BindingState *binding, Class *type, int index, size_t offset);

/* Pushes a view of an address from C. If that is inside an argument of the running function, the view keeps
   that argument alive; otherwise it keeps the value at `library_index` alive, unless that is 0. */
void push_overlay(lua_State *L, BindingState *binding, ValueType type, FieldLocation location, int library_index);

/* Pushes a zeroed free-standing struct or inline array, and returns its bytes. A safepoint. */
char *push_storage(lua_State *L, BindingState *binding, ValueType type);

/* Detaches the views of `location` before it is overwritten with the bytes at `source`, which may be null.
   `*storage_index` is 0 in the first call. Returns false if it had to allocate: the caller then recomputes `location`
   and `source`, and calls again. */
[[nodiscard]] bool views_try_detach(lua_State *L, BindingState *binding, ValueType type, FieldLocation location,
                                    const void *source, int *storage_index);

/* The `__eq` of structs. */
int compare_views(lua_State *L);

#endif
