/* Delivers the core's queued events to their Lua handlers, as tables. Delivery is not reentrant. */
#ifndef ALBEDO_BINDING_SUPPORT_EVENTS_H
#define ALBEDO_BINDING_SUPPORT_EVENTS_H

#include "binding/support/binding_state.h"

void push_gc_event(lua_State *L, const GcEvent *collection);

/* Delivers the queued events. If a handler fails, returns false with the first error on top. */
[[nodiscard]] bool events_try_deliver(lua_State *L, BindingState *binding);

static inline void events_deliver(lua_State *L, BindingState *binding) {
  ASSERT_SAFEPOINT_ALLOWED();
  bool has_event = binding->runtime->loader_graph.events.first ||
                   atomic_load_explicit(&binding->runtime->callbacks.unreported_rejection, memory_order_relaxed);
  if (UNLIKELY(has_event) && !events_try_deliver(L, binding)) lua_error(L);
}

int events_subscribe(lua_State *L);

/* These set the field `name` of the table on top. */
static inline void set_count_field(lua_State *L, const char *name, uint64_t count) {
  lua_pushinteger(L, (lua_Integer)count);
  lua_setfield(L, -2, name);
}

static inline void set_number_field(lua_State *L, const char *name, double number) {
  lua_pushnumber(L, number);
  lua_setfield(L, -2, name);
}

static inline void set_string_field(lua_State *L, const char *name, const char *string) {
  lua_pushstring(L, string);
  lua_setfield(L, -2, name);
}

#endif
