/* The arguments of a parameter that is declared as a C pointer, `T *`. Beside what `pointer` takes, it takes arrays and
   structs that may move, which the call pins, and a pointer to const takes text. Memory whose type is known must be of
   `T`. */
#ifndef ALBEDO_INVOKE_POINTER_ARGUMENT_H
#define ALBEDO_INVOKE_POINTER_ARGUMENT_H

#include "model/value.h"

/* Returns false if `value` does not fit. The text of a `const char *` and the array of a `char **` are left to the
   conversions of String and String[]. */
bool pointer_argument_load(const TypeReference *parameter, const Value *value, RawValue *word, Object **pin);

[[gnu::cold]] Status set_pointer_argument_error(const Method *method, size_t parameter_index, const Value *value);

#endif
