/* Which Lua values can be called. All objects share a metatable that has `__call`, so their class decides. */
#ifndef ALBEDO_BINDING_MARSHAL_CALLABLE_H
#define ALBEDO_BINDING_MARSHAL_CALLABLE_H

#include "binding/marshal/class_proxy.h"

/* The class of the object or struct of this runtime at `index`, or nullptr for any other value. */
ClassProxy *to_instance_class_proxy(lua_State *L, const BindingState *binding, int index);

/* Whether `klass` declares or inherits a method named `name`, static or not as `is_static` says. */
bool class_has_method_named(Class *klass, const char *name, bool is_static);

/* Whether the value at `index` is a function, or has a `__call` metamethod or method. Runs no script. */
bool is_callable(lua_State *L, int index);

#endif
