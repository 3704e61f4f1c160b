/* The processor-independent part of an assembler: a growable code buffer, labels, and unwind directives. The encoders
   in x86_64/ and aarch64/ append to it. A failure is sticky: later writes are harmless, and code_cache_install reports
   it, so that emitting needs no error checks. */
#ifndef ALBEDO_CODEGEN_ASSEMBLER_H
#define ALBEDO_CODEGEN_ASSEMBLER_H

#include "base/error.h"

#include <string.h>

/* The processor that generated code runs on. Both are 0 where Albedo generates no code. */
#if defined(__linux__) && defined(__LP64__) && defined(__x86_64__)
#define CODEGEN_X86_64 1
#else
#define CODEGEN_X86_64 0
#endif
#if defined(__linux__) && defined(__LP64__) && defined(__AARCH64EL__)
#define CODEGEN_AARCH64 1
#else
#define CODEGEN_AARCH64 0
#endif

/* Installed code starts at a multiple of this: a cache line, so that a stub occupies as few as possible. */
constexpr uint32_t CODE_ALIGNMENT = 64;

typedef struct CodeBuffer {
  uint8_t *bytes;
  uint32_t length, capacity;
} CodeBuffer;

/* Starts zeroed. */
typedef struct Assembler {
  CodeBuffer code;
  CodeBuffer unwind_program;      /* DWARF call frame instructions for `code` */
  uint32_t unwind_code_offset;    /* the offset in `code` that `unwind_program` has advanced to */
  uint32_t unresolved_jump_count; /* references to labels that are not bound yet */
  const char *failure_reason;     /* the first failure, or nullptr */
} Assembler;

/* Starts zeroed. Until it is bound, the references to it form a linked list through their displacement fields. */
typedef struct AssemblerLabel {
  bool is_bound;
  uint32_t offset; /* if bound, its offset in the code; otherwise the end offset of the last reference, or 0 */
} AssemblerLabel;

static inline bool assembler_label_has_pending_jumps(const AssemblerLabel *label) {
  return !label->is_bound && label->offset;
}

/* Frees the buffers, and leaves the assembler zeroed. */
void assembler_destroy(Assembler *assembler);
/* Discards the code and the unwind directives, and keeps the buffers. */
void assembler_reset(Assembler *assembler);
/* Records `reason`, a string constant, unless an earlier failure is recorded. */
void assembler_fail(Assembler *assembler, const char *reason);
/* Makes `buffer` large enough for `byte_count` more bytes. On failure, records it and returns false. */
[[nodiscard]] bool assembler_grow_buffer(Assembler *assembler, CodeBuffer *buffer, size_t byte_count);

static inline uint32_t assembler_get_offset(const Assembler *assembler) { return assembler->code.length; }

static inline void assembler_append(Assembler *assembler, CodeBuffer *buffer, const void *bytes, size_t byte_count) {
  if (UNLIKELY(byte_count > buffer->capacity - buffer->length) && !assembler_grow_buffer(assembler, buffer, byte_count))
    return;
  memcpy(buffer->bytes + buffer->length, bytes, byte_count);
  buffer->length += (uint32_t)byte_count;
}

static inline void assembler_emit_bytes(Assembler *assembler, const void *bytes, size_t byte_count) {
  if (byte_count) assembler_append(assembler, &assembler->code, bytes, byte_count);
}

static inline void assembler_emit_u8(Assembler *assembler, uint8_t value) {
  assembler_emit_bytes(assembler, &value, sizeof value);
}

static inline void assembler_emit_u32(Assembler *assembler, uint32_t value) {
  assembler_emit_bytes(assembler, &value, sizeof value);
}

static inline void assembler_emit_u64(Assembler *assembler, uint64_t value) {
  assembler_emit_bytes(assembler, &value, sizeof value);
}

/* Access four bytes that were already emitted. After a failure, reads return 0 and writes do nothing. */
uint32_t assembler_read_u32(const Assembler *assembler, uint32_t offset);
void assembler_patch_u32(Assembler *assembler, uint32_t offset, uint32_t value);

/* Unwind directives, like GNU as's .cfi_*. Each describes the frame from the current offset on, in layout order (not in
   control flow order). The CFA (canonical frame address) is the stack pointer before the call instruction: at entry it
   is rsp + 8 on x86-64, and sp + 0 on AArch64. `dwarf_register` comes from x86_get_dwarf_register, or is AArch64's own
   number (64 + n for dn). */

/* CFA = the current CFA register (initially the stack pointer) + `cfa_offset`. */
void unwind_set_cfa_offset(Assembler *assembler, uint32_t cfa_offset);
/* CFA = `dwarf_register` + `cfa_offset`. */
void unwind_set_cfa(Assembler *assembler, unsigned dwarf_register, uint32_t cfa_offset);
/* The caller's value of the register is stored at CFA - `bytes_below_cfa`, a multiple of 8. */
void unwind_save_register(Assembler *assembler, unsigned dwarf_register, uint32_t bytes_below_cfa);
/* The register holds the caller's value again. */
void unwind_restore_register(Assembler *assembler, unsigned dwarf_register);
/* Push and pop all rules, the CFA included. They bracket an epilogue that more code follows. */
void unwind_remember_state(Assembler *assembler);
void unwind_restore_state(Assembler *assembler);

#endif
