/* Reflection in compiled code. Where a guard can prove which member a call uses, the call becomes the direct operation.
   Each check that the interpreter makes is decided by the translator or is a guard, so every error is an exit. */
#ifndef ALBEDO_COMPILER_INTRINSICS_REFLECTION_H
#define ALBEDO_COMPILER_INTRINSICS_REFLECTION_H

#include "binding/api/reflected_member.h"
#include "compiler/translate/calls.h"

/* Returns false if `callee` is no reflective function of the runtime. */
bool translate_reflective_call(Translator *t, const Call *call, LuaValue callee);

/* A method of a class or of a reflected member. The receiver is the call's first argument, and has its userdata type.
   `variant` is one of the enumerations below. */
typedef void ReflectionIntrinsic(Translator *t, const Call *call, int variant);

typedef enum ResultForm : uint8_t { RESULT_PLAIN, RESULT_BOXED } ResultForm;
constexpr int LOOKUP_DECLARED = 1 << 4; /* added to a MemberKind */

ReflectionIntrinsic translate_field_get, translate_field_set;   /* reflected_fields.c */
ReflectionIntrinsic translate_invoke, translate_new_instance;   /* reflected_methods.c */
ReflectionIntrinsic translate_lookup, translate_set_accessible; /* member_lookups.c */

/* Each returns false if `callee` is no such accessor. */
bool translate_unsafe_call(Translator *t, const Call *call, LuaValue callee);
bool translate_field_accessor(Translator *t, const Call *call, LuaValue callee);
bool translate_reference_accessor(Translator *t, const Call *call, LuaValue callee);

/* The memory of the second upvalue of a C closure of this runtime, if `is_accepted` holds for its function. */
void *get_closure_state(const Translator *t, LuaValue closure, bool (*is_accepted)(lua_CFunction));

/* The address of the ReflectedMember in the operand's userdata. */
IrValue *get_reflected_address(Translator *t, const Operand *reflected);

/* The access check of `member` for `receiver`, which is exact, or nullptr for a static member or a constructor. */
void guard_reflective_access(Translator *t, const Operand *reflected, const Member *member, const Operand *receiver);
void guard_no_security_hook(Translator *t);

/* Records the reflective call itself for vm:get_compilation, apart from the method that it calls. */
void report_reflective_call(Translator *t, const char *name, int receiver_count, const char *reason);

/* reflected_fields.c: a field that is known only at run time, or whose accessor is not inlined. `object` is null for a
   static field. Access has been checked. */
const Operand *emit_field_load_call(Translator *t, IrValue *field, IrValue *object);
void emit_field_store_call(Translator *t, IrValue *field, IrValue *object, const Operand *value);

/* Guards that the word at `address` is `field`, and returns true, unless that guard has failed at this instruction. */
bool speculate_field(Translator *t, IrAddress address, const Field *field);

/* field_paths.c. Checks the arguments of an accessor that takes an instance of `root` and then `value_count` values.
   Returns the receiver, or nullptr if `field` is static. */
const Operand *check_accessor_receiver(Translator *t, const Call *call, const Field *field, Class *root,
                                       int value_count);

/* result_uses.c. Whether `instruction`, which reads the register `index`, leaves no other reference to its value. */
typedef bool UsePredicate(const LuaProto *proto, Instruction instruction, int index);

/* Whether the call has one result, which meets no other value in its register and has only such uses. */
bool has_only_uses(Translator *t, const Call *call, UsePredicate *is_allowed);
bool is_constant_named(const LuaProto *proto, int constant_index, const char *name);

#endif
