/* Calls and returns. A call of a Lua function is inlined, or calls another unit directly. Any other callee is compiled
   only if it is a method or has an intrinsic. */
#ifndef ALBEDO_COMPILER_TRANSLATE_CALLS_H
#define ALBEDO_COMPILER_TRANSLATE_CALLS_H

#include "compiler/translate/translator.h"

/* Where a call's values are, by register. */
typedef struct Call {
  int function, first_argument, argument_count;
  int first_result, result_count; /* or ALL_RESULTS */
  int end_pc;                     /* for the iterator of a `for`, where the loop ends; else NO_PC */
} Call;

/* instructions.c */
void translate_call(Translator *t, const Call *call);

void translate_return(Translator *t, int first, int count);

/* The last thing that the translation of a call does. It adjusts the results to the count that the call takes. */
void set_results(Translator *t, const Call *call, const Operand *const *results, int count);
static inline void set_result(Translator *t, const Call *call, const Operand *result) {
  set_results(t, call, &result, 1);
}

/* The same call without its first `count` arguments. */
Call skip_arguments(Translator *t, const Call *call, int count);

/* A Lua function to run, with the values that it will see. */
typedef struct LuaCallee {
  const Operand *closure;
  const Operand *const *arguments;
  int argument_count;
  Method *method; /* whose body it is, or nullptr */
  CalleeDescription description;
} LuaCallee;

/* Writes at most MAX_CALL_RESULTS results, and returns their count. `result_count` may be ALL_RESULTS. */
int call_lua_function(Translator *t, const LuaCallee *callee, int result_count, const Operand **results);

/* `closure` is constant, or has a `function`. */
void call_plain_function(Translator *t, const Call *call, const Operand *closure);

/* Records a call for vm:get_compilation. `reason` says why it is not inlined, and is nullptr if it is. */
void report_call_site(Translator *t, const char *name, const char *reason);
void add_call_site(Translator *t, uintptr_t key, const char *name, int receiver_count, const char *reason);

/* A value in a transfer slot, where an object has TAG_OBJECT. It is no struct. */
void transfer_result(Translator *t, int index, const Operand *result);
const Operand *load_transferred_result(Translator *t, int index);

/* methods.c. The call's arguments are those of the method, without any receiver. */

/* Calls `method` as dispatch selects it. `receiver` is exact, or nullptr for a static method. Access is checked. */
void call_method(Translator *t, const Call *call, Method *method, const Operand *receiver, unsigned call_flags);
/* Creates an instance of the constructor's class. */
void call_constructor_method(Translator *t, const Call *call, Method *constructor, unsigned call_flags);
/* An instance on which no constructor has run. */
const Operand *allocate_instance(Translator *t, Class *klass);
/* The exact receiver in a register. */
const Operand *specialize_receiver(Translator *t, int index);
/* Returns false if the constant is none of the binding's ways to call a method or a constructor. */
bool translate_method_call(Translator *t, const Call *call, LuaValue callee);

/* operators.c: the callee is an object or a struct. */
void apply_call_operator(Translator *t, const Call *call);

/* native_calls.c: `target` has a C body. */
void call_native_method(Translator *t, const Call *call, const Method *target, const Operand *receiver);

#endif
