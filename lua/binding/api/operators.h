/* Lua's operators on objects and structs. All instances share one metatable, whose metamethods call the method of the
   same name in the operand's class. */
#ifndef ALBEDO_BINDING_API_OPERATORS_H
#define ALBEDO_BINDING_API_OPERATORS_H

#include "binding/marshal/class_proxy.h"

/* Adds the metamethods to the table on top. */
void add_operator_metamethods(lua_State *L, BindingState *binding);

/* Calls the instance method `name`, which the class has, with the whole frame as its receiver and arguments. The caller
   is a C function that returns the result at once. May yield. */
int call_special_method(lua_State *L, BindingState *binding, ClassProxy *class_proxy, const char *name);

#endif
