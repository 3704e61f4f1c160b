/* A plain value is a tree of tables without metatables, whose leaves are strings, numbers and booleans. It cannot refer
   to the object that stores it, so tracing the heap releases it without the bridge. */
#ifndef ALBEDO_BINDING_GC_PLAIN_VALUES_H
#define ALBEDO_BINDING_GC_PLAIN_VALUES_H

#include "binding/support/binding_state.h"

/* Whether every anchored value is plain, or a loader. It is conservative for deep or shared tables, so that its time is
   linear in Lua's heap. It runs no finalizer. */
bool anchors_are_plain(lua_State *L, BindingState *binding);

#endif
