/* Operations on all the functions that the compiler knows. */
#ifndef ALBEDO_COMPILER_SWEEP_H
#define ALBEDO_COMPILER_SWEEP_H

#include "compiler/state.h"

/* Frees the functions whose records Lua has freed. No compiled code is running. It allocates nothing. */
void sweep_functions(Compiler *compiler);
void free_all_functions(Compiler *compiler);

void discard_all_code(Compiler *compiler, const char *reason);

#endif
