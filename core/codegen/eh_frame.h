/* Writes the .eh_frame section (Linux Standard Base, "Exception Frames") for one block of generated code. */
#ifndef ALBEDO_CODEGEN_EH_FRAME_H
#define ALBEDO_CODEGEN_EH_FRAME_H

#include "codegen/assembler.h"

/* A section is one common information entry (CIE), one frame description entry (FDE) at this offset, and a terminator.
 */
constexpr size_t EH_FRAME_FDE_OFFSET = 24;

static inline size_t align_to_word(size_t bytes) { return (bytes + 7) & ~(size_t)7; }

/* Returns a multiple of 8. */
size_t eh_frame_get_size(const Assembler *assembler);
/* `code_distance` is the address of the code minus the address at which the unwinder will find the section. */
void eh_frame_write(void *destination, const Assembler *assembler, int64_t code_distance);

#endif
