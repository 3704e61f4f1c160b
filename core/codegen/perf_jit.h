/* Describes generated code to Linux perf, if the environment has ALBEDO_PERF=1. perf reads both files after the process
   has exited, so they stay on disk:
   - /tmp/perf-PID.map has names, for a plain `perf report`;
   - /tmp/jit-PID.dump also has code, unwind tables and timestamps, for `perf inject --jit`. */
#ifndef ALBEDO_CODEGEN_PERF_JIT_H
#define ALBEDO_CODEGEN_PERF_JIT_H

#include "codegen/assembler.h"

bool perf_jit_is_enabled();
/* perf assumes that unwind tables follow the code in memory. Returns the size of both together: no other code may be
   installed within that many bytes of the entry. */
size_t perf_jit_get_mapped_size(const Assembler *assembler);
/* Appends to both files, and ignores I/O errors. The caller serializes the calls. */
void perf_jit_record_code(const Assembler *assembler, const char *name, const void *code);

#endif
