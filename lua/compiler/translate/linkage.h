/* What names and function values of the binding mean. Only what the interpreter has linked is compiled, since linking
   may load classes and run scripts; where it has not, each function here exits the instruction. */
#ifndef ALBEDO_COMPILER_TRANSLATE_LINKAGE_H
#define ALBEDO_COMPILER_TRANSLATE_LINKAGE_H

#include "binding/call/overloads.h"
#include "compiler/translate/translator.h"

/* The field that the frame's caller means by `name` and may use, or nullptr if it means no field. */
const Field *link_field(Translator *t, Class *klass, AccessMode mode, LuaValue name, bool is_write);

/* The function that indexing gives for a method's name. It lives until the class is redefined. */
LuaValue link_method_function(Translator *t, Class *klass, AccessMode mode, LuaValue name);

/* `Class.static` or `Class.super`. */
LuaValue link_class_property(Translator *t, LuaValue klass, LuaValue name);
Class *get_proxy_class(LuaValue proxy);

/* The class, or the name of a type, in a register. `context` is as for check_type. */
Class *link_type(Translator *t, int index, Class *context);

/* A method of one of the runtime's userdata types, or some value that is no function. */
LuaValue find_userdata_member(Translator *t, UserdataType kind, LuaValue name);

/* What a C closure of the binding calls. */
typedef struct MethodFunction {
  MethodBinding *method_binding; /* of a delegate */
  const LuaValue *receiver;      /* that a delegate is bound to, or nullptr */
  const MemberSet *member_set;   /* of overloads, if it is no delegate */
} MethodFunction;

bool identify_method_function(const Translator *t, LuaValue function, MethodFunction *identified);

/* The constructors of a class, or those of its superclass for `Class.super(...)`. */
const MemberSet *link_constructors(Translator *t, const Class *klass, AccessMode mode);

/* Chooses the overload for `count` arguments from `first_register`, and checks that the caller may call it. */
Method *link_overload(Translator *t, const MemberSet *member_set, const Class *through, int first_register, int count);

/* The method that runs when `method` is called on an instance of `klass`. */
Method *link_target(Translator *t, const Class *klass, Method *method);

/* The Lua function that is the method's body. */
LuaValue link_body(Translator *t, const Method *method);

#endif
