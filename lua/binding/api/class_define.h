/* Defining and redefining classes from Lua's tables of members. */
#ifndef ALBEDO_BINDING_API_CLASS_DEFINE_H
#define ALBEDO_BINDING_API_CLASS_DEFINE_H

#include "binding/support/binding_state.h"
#include "model/define.h"

int loader_define_class(lua_State *L);
int class_redefine(lua_State *L);

/* Pushes a class whose only member is the method `spec`, defined by the loader on top. */
Class *define_method_class(lua_State *L, BindingState *binding, StringView header, MemberSpec *spec, int body_index);

/* Pops the new body into the table at `bodies`, or into the method's MethodBinding if it has one. */
void set_body(lua_State *L, int bodies, const MemberSpec *spec);

#endif
