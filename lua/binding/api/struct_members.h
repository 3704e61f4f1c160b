/* The C declarations in a struct's members that are not one field each, such as "int x, y;". */
#ifndef ALBEDO_BINDING_API_STRUCT_MEMBERS_H
#define ALBEDO_BINDING_API_STRUCT_MEMBERS_H

#include "binding/support/binding_state.h"

/* If `header` is a struct's, replaces the table at `members_index` with one in which each listed declaration has one
   member and no braces, and defines the types that had them. */
void separate_struct_members(lua_State *L, BindingState *binding, int loader_index, StringView header,
                             int members_index);

#endif
