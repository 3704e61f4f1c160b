/* Lists the members of a class and the fields of an object, with no access check, no lookup and no change to any
   counter. Each function takes the class or the object as its first argument. */
#ifndef ALBEDO_BINDING_INSPECT_CLASS_INFO_H
#define ALBEDO_BINDING_INSPECT_CLASS_INFO_H

#include <lua.h>

int list_class_members(lua_State *L);
int list_object_fields(lua_State *L);

/* Unlike the others, this may load the types of fields. */
int describe_class_layout(lua_State *L);

#endif
