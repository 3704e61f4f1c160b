/* The C functions whose calls are compiled. Each file here has one table of them. A call is recognized by the address
   of the C function, so a script that replaces or renames one changes nothing. */
#ifndef ALBEDO_COMPILER_INTRINSICS_INTRINSICS_H
#define ALBEDO_COMPILER_INTRINSICS_INTRINSICS_H

#include "compiler/translate/calls.h"

typedef struct Intrinsic Intrinsic;

/* It ends in set_results, or exits the instruction. The callee, in `call->function`, is constant. */
typedef void IntrinsicFunction(Translator *t, const Call *call, const Intrinsic *intrinsic);

/* A table of them ends in one without `translate`. */
struct Intrinsic {
  const char *library, *name; /* of a function of Lua's standard library */
  IntrinsicFunction *translate;
  intptr_t data; /* for `translate` */
  lua_CFunction
      function; /* in place of the names: a function of the binding, whose first upvalue is its BindingState */
};

extern const Intrinsic array_intrinsics[], base_intrinsics[], error_intrinsics[], math_intrinsics[],
    string_intrinsics[], table_intrinsics[], type_test_intrinsics[];

/* Finds the standard functions in `L`, a new state, for the whole process. */
[[nodiscard]] bool find_library_functions(lua_State *L);

const Intrinsic *find_intrinsic(const Compiler *compiler, LuaValue function, int argument_count);

/* The standard function that an intrinsic with this `translate` stands for. */
LuaValue get_library_function(IntrinsicFunction *translate);

/* The register of an argument that the call must have, from 0. */
int get_argument_register(Translator *t, const Call *call, int index);

/* Flags in the `data` of call_library_function. */
enum {
  LIBRARY_VARIABLE_RESULTS = 1, /* it has no effect, and may return any number of results; else it returns one */
  LIBRARY_NO_RESULT = 2,
  LIBRARY_WRITES_TABLE = 4, /* it changes its first argument, which must then have no metatable */
};

/* Calls the function itself, in isolation. If it raises an error or calls anything, it must have had no effect. */
IntrinsicFunction call_library_function;

/* The callee is a closure that string.gmatch has returned, and need not be constant. */
IntrinsicFunction translate_match_iteration;

#endif
