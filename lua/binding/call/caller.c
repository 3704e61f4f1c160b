#include "binding/call/caller.h"

#include "binding/call/method_binding.h"
#include "binding/internals/call_frames.h"
#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"
#include "binding/support/userdata_type.h"

/* A cache entry is the address of the frame that holds the MethodBinding, or, if there is none, that of the
   BindingState plus this tag. The frames below a live frame never change, so an entry is valid while its own frame is
   live. */
static constexpr uintptr_t NO_CALLER_TAG = 1;

/* The cache entry of `frame` for `binding`, or 0. Another runtime's entry is ignored, and never overwritten. */
static uintptr_t get_frame_cache_entry(const LuaCallInfo *frame, const BindingState *binding) {
  if (!frame_has_cache(frame)) return frame_get_method_binding(frame, binding) ? (uintptr_t)frame : 0;
  uintptr_t entry = frame_get_cache(frame);
  if (entry & NO_CALLER_TAG) return entry == (uintptr_t)binding + NO_CALLER_TAG ? entry : 0;
  return frame_get_method_binding((const LuaCallInfo *)entry, binding) ? entry
                                                                       : 0; /* NOLINT(performance-no-int-to-ptr) */
}

const MethodBinding *callers_search_cached(LuaCallInfo *start, const BindingState *binding) {
  ASSERT(binding->uses_lua_internals);
  uintptr_t entry = 0;
  LuaCallInfo *end = start;
  while (end && !(entry = get_frame_cache_entry(end, binding))) end = frame_get_previous(end);
  if (!end) entry = (uintptr_t)binding + NO_CALLER_TAG;
  unsigned distance = 0;
  for (LuaCallInfo *frame = start; frame != end; frame = frame_get_previous(frame)) {
    if (++distance < CALLER_CACHE_INTERVAL || frame_is_c(frame) || frame_has_cache(frame)) continue;
    frame_set_cache(frame, entry);
    distance = 0;
  }
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  return entry & NO_CALLER_TAG ? nullptr : frame_get_method_binding((const LuaCallInfo *)entry, binding);
}

/* Pushes on the registry thread the MethodBinding of the innermost method of `L`, or the table of callers if there is
   none. */
static void load_caller(lua_State *L, const BindingState *binding) {
  lua_pushthread(L);
  lua_xmove(L, binding->registry_thread, 1);
  if (lua_rawget(binding->registry_thread, REGISTRY_CALLERS) == LUA_TNIL)
    lua_copy(binding->registry_thread, REGISTRY_CALLERS, -1);
}

static void store_caller(lua_State *L, BindingState *binding, int index) {
  registry_push(L, binding, REGISTRY_CALLERS);
  lua_pushthread(L);
  lua_pushvalue(L, index);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

const MethodBinding *find_caller(lua_State *L, const BindingState *binding) {
  if (LIKELY(binding->uses_lua_internals)) return find_caller_fast(L, binding);
  load_caller(L, binding);
  const MethodBinding *method_binding = lua_touserdata(binding->registry_thread, -1);
  lua_pop(binding->registry_thread, 1);
  return method_binding;
}

/* The `__close` metamethod of a MethodBinding and of the table of callers. */
static int restore_caller(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  if (test_userdata(L, binding, 1, USERDATA_METHOD_BINDING) || lua_istable(L, 1)) store_caller(L, binding, 1);
  return 0;
}

void callers_open(lua_State *L, BindingState *binding) {
  binding_push_closure(L, binding, restore_caller, 0);
  registry_push(L, binding, REGISTRY_METATABLES + USERDATA_METHOD_BINDING);
  lua_pushvalue(L, -2);
  lua_setfield(L, -2, "__close");
  lua_pop(L, 1);
  lua_newtable(L);
  lua_createtable(L, 0, 2);
  lua_rotate(L, -3, -1);
  lua_setfield(L, -2, "__close");
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  registry_pop_into(L, binding, REGISTRY_CALLERS);
}

void callers_enter(lua_State *L, BindingState *binding, int index) {
  ASSERT(!binding->uses_lua_internals && test_userdata(L, binding, 1, USERDATA_METHOD_BINDING));
  load_caller(L, binding);
  lua_xmove(binding->registry_thread, L, 1);
  lua_insert(L, index);
  lua_toclose(L, index);
  store_caller(L, binding, 1);
}

void callers_leave(lua_State *L, BindingState *binding, int index) {
  ASSERT(!binding->uses_lua_internals);
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  store_caller(L, binding, index); /* a debug hook may raise an error before `__close` runs */
  lua_closeslot(L, index);
  lua_remove(L, index);
}
