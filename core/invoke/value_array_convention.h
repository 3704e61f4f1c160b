/* The convention for stubs whose arguments are an array of values: the C interface's, and any embedder's that cannot
   show a stub its own stack. */
#ifndef ALBEDO_INVOKE_VALUE_ARRAY_CONVENTION_H
#define ALBEDO_INVOKE_VALUE_ARRAY_CONVENTION_H

#include "invoke/native_call.h"

/* A stub's context. It returns a Status. */
typedef struct ValueCall {
  Value *result;
  CallRuntime *call_runtime;
} ValueCall;

/* `generic` takes the calls whose guards fail, and those of bodies that are not C's. */
Convention create_value_array_convention(CallRuntime *call_runtime, int *error_number, StubEntry generic);

#endif
