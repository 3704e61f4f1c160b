#include "codegen/assembler.h"

#include "codegen/dwarf.h"

#include <stdlib.h>

static constexpr size_t INITIAL_CAPACITY = 512;  /* enough for a typical stub */
static constexpr size_t MAX_CAPACITY = 1U << 30; /* every offset and displacement fits in an int32_t */

void assembler_destroy(Assembler *assembler) {
  free(assembler->code.bytes);
  free(assembler->unwind_program.bytes);
  *assembler = (Assembler){};
}

void assembler_reset(Assembler *assembler) {
  assembler->code.length = assembler->unwind_program.length = 0;
  assembler->unwind_code_offset = assembler->unresolved_jump_count = 0;
}

void assembler_fail(Assembler *assembler, const char *reason) {
  if (!assembler->failure_reason) assembler->failure_reason = reason;
}

bool assembler_grow_buffer(Assembler *assembler, CodeBuffer *buffer, size_t byte_count) {
  if (byte_count > MAX_CAPACITY - buffer->length) assembler_fail(assembler, "the code is larger than 1 GiB");
  if (assembler->failure_reason) return false;
  size_t capacity = buffer->capacity ? buffer->capacity : INITIAL_CAPACITY;
  while (capacity < buffer->length + byte_count) capacity *= 2;
  uint8_t *bytes = realloc(buffer->bytes, capacity);
  if (!bytes) {
    assembler_fail(assembler, "the system has no memory left for code");
    return false;
  }
  buffer->bytes = bytes;
  buffer->capacity = (uint32_t)capacity;
  return true;
}

uint32_t assembler_read_u32(const Assembler *assembler, uint32_t offset) {
  uint32_t value = 0;
  if (assembler->failure_reason) return value;
  ASSERT(offset + sizeof value <= assembler->code.length);
  memcpy(&value, assembler->code.bytes + offset, sizeof value);
  return value;
}

void assembler_patch_u32(Assembler *assembler, uint32_t offset, uint32_t value) {
  if (assembler->failure_reason) return;
  ASSERT(offset + sizeof value <= assembler->code.length);
  memcpy(assembler->code.bytes + offset, &value, sizeof value);
}

static void append_unwind_byte(Assembler *assembler, uint8_t byte) {
  assembler_append(assembler, &assembler->unwind_program, &byte, sizeof byte);
}

static void append_uleb128(Assembler *assembler, uint32_t value) {
  for (; value >= 0x80; value >>= 7) append_unwind_byte(assembler, (uint8_t)(value | 0x80));
  append_unwind_byte(assembler, (uint8_t)value);
}

/* Advances the unwind program to the current code offset, and appends `opcode`. */
static void begin_directive(Assembler *assembler, uint8_t opcode) {
  uint32_t delta = assembler->code.length - assembler->unwind_code_offset;
  assembler->unwind_code_offset = assembler->code.length;
  if (delta >= DW_CFA_ADVANCE_LOC) {
    append_unwind_byte(assembler, DW_CFA_ADVANCE_LOC4);
    assembler_append(assembler, &assembler->unwind_program, &delta, sizeof delta);
  } else if (delta) {
    append_unwind_byte(assembler, (uint8_t)(DW_CFA_ADVANCE_LOC | delta));
  }
  append_unwind_byte(assembler, opcode);
}

void unwind_set_cfa_offset(Assembler *assembler, uint32_t cfa_offset) {
  begin_directive(assembler, DW_CFA_DEF_CFA_OFFSET);
  append_uleb128(assembler, cfa_offset);
}

void unwind_set_cfa(Assembler *assembler, unsigned dwarf_register, uint32_t cfa_offset) {
  begin_directive(assembler, DW_CFA_DEF_CFA);
  append_uleb128(assembler, dwarf_register);
  append_uleb128(assembler, cfa_offset);
}

void unwind_save_register(Assembler *assembler, unsigned dwarf_register, uint32_t bytes_below_cfa) {
  ASSERT(bytes_below_cfa > 0 && bytes_below_cfa % DWARF_DATA_ALIGNMENT == 0);
  begin_directive(assembler, DW_CFA_OFFSET_EXTENDED);
  append_uleb128(assembler, dwarf_register);
  append_uleb128(assembler, bytes_below_cfa / DWARF_DATA_ALIGNMENT);
}

void unwind_restore_register(Assembler *assembler, unsigned dwarf_register) {
  begin_directive(assembler, DW_CFA_RESTORE_EXTENDED);
  append_uleb128(assembler, dwarf_register);
}

void unwind_remember_state(Assembler *assembler) { begin_directive(assembler, DW_CFA_REMEMBER_STATE); }

void unwind_restore_state(Assembler *assembler) { begin_directive(assembler, DW_CFA_RESTORE_STATE); }
