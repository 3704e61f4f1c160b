/* Building a name's MemberSet takes time linear in its overloads, and each added member discards it. So for a while
   after a redefinition, a name with many overloads gets a function that finds an exact match in the class's member
   table. */
#ifndef ALBEDO_BINDING_CALL_DEFERRED_OVERLOADS_H
#define ALBEDO_BINDING_CALL_DEFERRED_OVERLOADS_H

#include "binding/marshal/class_proxy.h"

/* Pushes that function for the value at `name_index`, or returns false if the MemberSet is to be built. */
bool try_push_deferred_overloads(lua_State *L, BindingState *binding, ClassProxy *class_proxy, AccessMode mode,
                                 int name_index);

#endif
