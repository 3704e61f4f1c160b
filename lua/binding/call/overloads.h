/* Overloaded calls. A MemberSet holds all the members that one name can refer to in one class; the caller and the
   arguments select among them. */
#ifndef ALBEDO_BINDING_CALL_OVERLOADS_H
#define ALBEDO_BINDING_CALL_OVERLOADS_H

#include "binding/marshal/class_proxy.h"
#include "binding/support/binding_state.h"
#include "reflect/overloads.h"

typedef struct MemberSet {
  Class *klass;          /* the class that was searched: for ACCESS_SUPER, the superclass */
  const Class *subclass; /* for ACCESS_SUPER */
  AccessMode mode;
  uint32_t field_count, method_count;
  const OverloadSet *overloads; /* stored after `members` */
  Member *members[];            /* the fields, then the most derived method */
} MemberSet;

enum { MEMBER_SET_CLASS = 1, MEMBER_SET_FUNCTION, MEMBER_SET_USER_VALUES = MEMBER_SET_FUNCTION };

/* Pushes the MemberSet for the string at stack index `name`. It is empty if the class has no such member. */
MemberSet *push_member_set(lua_State *L, BindingState *binding, ClassProxy *class_proxy, AccessMode mode, int name);

/* Pushes the function that calls the methods of the MemberSet at `index`. */
void push_member_function(lua_State *L, BindingState *binding, int index);

/* Whether it is the C function of a name whose second upvalue is a MemberSet. */
bool is_overloaded_function(lua_CFunction function);

/* The `__call` of a class, and of its `super`. */
int construct_instance(lua_State *L);
int construct_instance_fast(lua_State *L);
int construct_superclass(lua_State *L);

#endif
