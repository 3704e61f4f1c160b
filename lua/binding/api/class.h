/* The methods and properties of a class. */
#ifndef ALBEDO_BINDING_API_CLASS_H
#define ALBEDO_BINDING_API_CLASS_H

#include "binding/support/metatables.h"

extern const MetatableSpec class_spec;

/* Class:is_instance and Class:cast. */
int class_test_instance(lua_State *L);
int class_cast(lua_State *L);

#endif
