/* Describes generated code to debuggers through GDB's JIT interface: a process-wide list of in-memory ELF files, which
   a debugger reads when it attaches or opens a core dump. The caller serializes the calls. */
#ifndef ALBEDO_CODEGEN_GDB_JIT_H
#define ALBEDO_CODEGEN_GDB_JIT_H

#include "codegen/assembler.h"

/* The layout is GDB's `struct jit_code_entry`. */
typedef struct GdbJitEntry {
  struct GdbJitEntry *next, *previous;
  const void *symbol_file;
  uint64_t symbol_file_bytes;
} GdbJitEntry;

size_t gdb_jit_get_symbol_file_size(const Assembler *assembler, const char *name);
/* Writes an ELF file with the symbol `name` at `code`, to the 8-byte aligned `symbol_file`. Returns the address of the
   file's .eh_frame section, which is valid in place. */
const void *gdb_jit_write_symbol_file(void *symbol_file, const Assembler *assembler, const char *name,
                                      const void *code);

void gdb_jit_register(GdbJitEntry *entry);
void gdb_jit_unregister(GdbJitEntry *entry);

#endif
