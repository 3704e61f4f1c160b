/* Finds the innermost method of a coroutine, in amortized constant time at any stack depth.

   With Lua's internals, the stack is searched for the nearest C frame that has a MethodBinding at index 1, and a long
   search caches its result in the Lua frames that it passed. On the public API, where even one step of that search is
   linear in the depth, each call records its MethodBinding instead, and a to-be-closed slot restores the previous. */
#ifndef ALBEDO_BINDING_CALL_CALLER_H
#define ALBEDO_BINDING_CALL_CALLER_H

#include "binding/call/method_binding.h"
#include "binding/internals/call_frames.h"
#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"

/* The method of the innermost active call in the coroutine `L`, or nullptr. */
const MethodBinding *find_caller(lua_State *L, const BindingState *binding);

/* A search visits this many frames before it uses the cache, and leaves about this many between two cache entries. */
constexpr unsigned CALLER_CACHE_INTERVAL = 8;

static inline const MethodBinding *frame_get_method_binding(const LuaCallInfo *frame, const BindingState *binding) {
  bool has_method_binding =
      frame_is_c(frame) && slot_has_metatable(frame_get_slot(frame, 1), binding->metatables[USERDATA_METHOD_BINDING]);
  return has_method_binding ? slot_get_userdata(frame_get_slot(frame, 1), METHOD_BINDING_USER_VALUES) : nullptr;
}

/* Continues a search at `start`. */
const MethodBinding *callers_search_cached(LuaCallInfo *start, const BindingState *binding);

static inline const MethodBinding *find_caller_fast(lua_State *L, const BindingState *binding) {
  LuaCallInfo *frame = frame_get_previous(get_running_frame(L));
  for (unsigned i = 0; frame; frame = frame_get_previous(frame), i++) {
    const MethodBinding *method_binding = frame_get_method_binding(frame, binding);
    if (method_binding) return method_binding;
    if (UNLIKELY(i == CALLER_CACHE_INTERVAL)) return callers_search_cached(frame, binding);
  }
  return nullptr;
}

static inline Class *get_caller_class(lua_State *L, const BindingState *binding) {
  const MethodBinding *method_binding = find_caller(L, binding);
  return method_binding ? method_binding->class_proxy->klass : binding->runtime->top_level_class;
}

/* These three are for the public API only. */
void callers_open(lua_State *L, BindingState *binding);

/* Makes the MethodBinding at index 1 the caller until the running C function ends, and inserts a to-be-closed slot at
   `index`. */
void callers_enter(lua_State *L, BindingState *binding, int index);

/* Restores the previous caller now, and removes the slot at `index`. */
void callers_leave(lua_State *L, BindingState *binding, int index);

#endif
