/* Follows the control flow of machine code that a C compiler made. */
#ifndef ALBEDO_CODEGEN_CONTROL_FLOW_H
#define ALBEDO_CODEGEN_CONTROL_FLOW_H

#include "codegen/assembler.h"

/* Where execution may go after one instruction. Either is nullptr where it cannot. */
typedef struct Successors {
  const uint8_t *next, *target;
} Successors;

/* Each processor defines it. Fails for an indirect jump or call, a system call, and whatever it does not know. */
[[nodiscard]] bool decode_successors(const uint8_t *instruction, Successors *successors);

/* Whether the function provably calls no function pointer, directly or through others. A large one is not examined. */
bool has_only_direct_calls(const void *function);

#endif
