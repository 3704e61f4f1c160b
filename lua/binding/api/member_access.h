/* `obj.x`, `obj:m` and `Class.static.x`. The general path finds the name's MemberSet. If the result is the same for
   every caller, except possibly the declaring class, it is stored in the class's member cache for the fast path. */
#ifndef ALBEDO_BINDING_API_MEMBER_ACCESS_H
#define ALBEDO_BINDING_API_MEMBER_ACCESS_H

#include "binding/api/member_cache.h"
#include "binding/marshal/class_proxy.h"
#include "binding/support/binding_state.h"
#include "binding/support/metatables.h"

/* `Class.static` and `Class.super` hold a pointer to the ClassProxy, and the class as their user value. */
constexpr int CLASS_VIEW_USER_VALUES = 1;

/* The receiver is at index 1 and the name at 2. */
int index_instance_member(lua_State *L, BindingState *binding, ClassProxy *class_proxy);

extern const MetatableSpec object_spec, struct_spec, statics_spec, super_spec;

#endif
