#include "codegen/x86_64/assembler.h"

enum : uint8_t { REX = 0x40, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, FS_PREFIX = 0x64 };
enum : uint8_t { MOD_NO_DISPLACEMENT, MOD_DISPLACEMENT8, MOD_DISPLACEMENT32, MOD_REGISTER };
/* Register numbers with a special meaning in the ModRM and SIB bytes. */
enum : uint8_t { RM_HAS_SIB = X86_RSP, RM_RIP_RELATIVE = X86_RBP, SIB_NO_INDEX = X86_RSP, SIB_NO_BASE = X86_RBP };

static bool fits_int8(int64_t value) { return value == (int8_t)value; }

static bool byte_register_needs_rex(X86Register reg) { return reg >= X86_RSP; }

/* Returns the end of the code, with space for the longest instruction, so that the `encode_` functions need no check
   for each byte. Each returns the advanced cursor. Returns nullptr after a failure. */
static inline uint8_t *begin_instruction(Assembler *assembler) {
  constexpr size_t MAX_INSTRUCTION_BYTES = 15;
  CodeBuffer *code = &assembler->code;
  bool has_space = LIKELY(code->capacity - code->length >= MAX_INSTRUCTION_BYTES) ||
                   assembler_grow_buffer(assembler, code, MAX_INSTRUCTION_BYTES);
  return has_space ? code->bytes + code->length : nullptr;
}

static inline void end_instruction(Assembler *assembler, const uint8_t *cursor) {
  assembler->code.length = (uint32_t)(cursor - assembler->code.bytes);
}

/* The prefixes and the opcode bytes. */
[[gnu::always_inline]] static inline uint8_t *encode_opcode(uint8_t *cursor, uint32_t opcode, X86Register reg,
                                                            X86Operand operand) {
  ASSERT(reg < X86_NO_REGISTER && operand.base <= X86_NO_REGISTER && operand.index <= X86_NO_REGISTER);
  uint8_t prefix = (uint8_t)(opcode >> 8);
  uint8_t rex = (opcode & X86_REX_W ? REX_W : 0) | (reg & 8 ? REX_R : 0) | (operand.index & 8 ? REX_X : 0) |
                (operand.base & 8 ? REX_B : 0);
  if (opcode & X86_BYTE_REG && byte_register_needs_rex(reg)) rex |= REX;
  if (opcode & X86_BYTE_RM && operand.kind == X86_OPERAND_REGISTER && byte_register_needs_rex(operand.base)) rex |= REX;
  if (operand.kind == X86_OPERAND_THREAD_LOCAL) *cursor++ = FS_PREFIX;
  if (prefix) *cursor++ = prefix;
  if (rex) *cursor++ = REX | rex;
  if (opcode & X86_ESCAPE_0F) *cursor++ = 0x0f;
  if ((opcode & X86_ESCAPE_0F3A) == X86_ESCAPE_0F3A) *cursor++ = 0x3a;
  *cursor++ = (uint8_t)opcode;
  return cursor;
}

/* The ModRM and SIB bytes both have fields of 2, 3 and 3 bits. */
static uint8_t pack_fields(unsigned high, unsigned middle, unsigned low) {
  return (uint8_t)(high << 6 | (middle & 7) << 3 | (low & 7));
}

static uint8_t *encode_memory_operand(uint8_t *cursor, X86Register reg, X86Operand operand) {
  ASSERT(operand.index != X86_RSP);
  ASSERT(operand.scale == 1 || operand.scale == 2 || operand.scale == 4 || operand.scale == 8);
  bool has_base = operand.base != X86_NO_REGISTER, has_index = operand.index != X86_NO_REGISTER;
  bool omits_displacement = operand.displacement == 0 && (operand.base & 7) != RM_RIP_RELATIVE;
  unsigned mod = !has_base || omits_displacement   ? MOD_NO_DISPLACEMENT
                 : fits_int8(operand.displacement) ? MOD_DISPLACEMENT8
                                                   : MOD_DISPLACEMENT32;
  bool has_sib = has_index || !has_base || (operand.base & 7) == RM_HAS_SIB;
  *cursor++ = pack_fields(mod, reg, has_sib ? RM_HAS_SIB : operand.base);
  if (has_sib)
    *cursor++ = pack_fields((unsigned)__builtin_ctz(operand.scale), has_index ? operand.index : SIB_NO_INDEX,
                            has_base ? operand.base : SIB_NO_BASE);
  if (mod == MOD_DISPLACEMENT8) *cursor++ = (uint8_t)operand.displacement;
  if (mod == MOD_DISPLACEMENT32 || !has_base)
    cursor = mempcpy(cursor, &operand.displacement, sizeof operand.displacement);
  return cursor;
}

static void emit_instruction(Assembler *assembler, uint32_t opcode, X86Register reg, X86Operand operand) {
  uint8_t *cursor = begin_instruction(assembler);
  if (!cursor) return;
  cursor = encode_opcode(cursor, opcode, reg, operand);
  if (operand.kind == X86_OPERAND_REGISTER)
    *cursor++ = pack_fields(MOD_REGISTER, reg, operand.base);
  else
    cursor = encode_memory_operand(cursor, reg, operand);
  end_instruction(assembler, cursor);
}

static void emit_with_immediate(Assembler *assembler, uint32_t opcode, X86Register reg, X86Operand operand,
                                int32_t immediate) {
  ASSERT(!(opcode & X86_IMM8) || (immediate >= INT8_MIN && immediate <= UINT8_MAX));
  ASSERT(!(opcode & X86_IMM16) || (immediate >= INT16_MIN && immediate <= UINT16_MAX));
  if (opcode & X86_SHORT_FORM && fits_int8(immediate)) opcode = (opcode + 2) | X86_IMM8;
  emit_instruction(assembler, opcode, reg, operand);
  assembler_emit_bytes(assembler, &immediate, opcode & X86_IMM8 ? 1 : opcode & X86_IMM16 ? 2 : 4);
}

/* For the opcodes whose low three bits are a register number. */
static void emit_opcode_with_register(Assembler *assembler, uint32_t opcode, X86Register reg) {
  uint8_t *cursor = begin_instruction(assembler);
  if (cursor) end_instruction(assembler, encode_opcode(cursor, opcode | (reg & 7), 0, x86_register(reg)));
}

/* Emits the 32-bit displacement to `label` that ends an instruction. */
static void emit_label_displacement(Assembler *assembler, AssemblerLabel *label) {
  uint32_t end_offset = assembler_get_offset(assembler) + 4;
  assembler_emit_u32(assembler, label->is_bound ? label->offset - end_offset : label->offset);
  if (label->is_bound) return;
  label->offset = end_offset;
  assembler->unresolved_jump_count++;
}

void x86_emit_binary(Assembler *assembler, X86Opcode opcode, X86Register reg, X86Operand operand) {
  emit_instruction(assembler, opcode, reg, operand);
}

void x86_emit_unary(Assembler *assembler, X86UnaryOpcode opcode, X86Operand operand) {
  emit_instruction(assembler, opcode, opcode >> X86_EXTENSION_SHIFT, operand);
}

void x86_emit_immediate(Assembler *assembler, X86ImmediateOpcode opcode, X86Operand operand, int32_t immediate) {
  emit_with_immediate(assembler, opcode, opcode >> X86_EXTENSION_SHIFT, operand, immediate);
}

void x86_emit_ternary(Assembler *assembler, X86TernaryOpcode opcode, X86Register reg, X86Operand operand,
                      int32_t immediate) {
  emit_with_immediate(assembler, opcode, reg, operand, immediate);
}

void x86_emit_rip_relative(Assembler *assembler, X86Opcode opcode, X86Register reg, AssemblerLabel *label) {
  uint8_t *cursor = begin_instruction(assembler);
  if (!cursor) return;
  cursor = encode_opcode(cursor, opcode, reg, x86_memory(X86_NO_REGISTER, 0));
  *cursor++ = pack_fields(MOD_NO_DISPLACEMENT, reg, RM_RIP_RELATIVE);
  end_instruction(assembler, cursor);
  emit_label_displacement(assembler, label);
}

void x86_move_immediate(Assembler *assembler, X86Register destination, uint64_t value) {
  if (value <= UINT32_MAX) {
    emit_opcode_with_register(assembler, 0xb8, destination);
    assembler_emit_u32(assembler, (uint32_t)value);
  } else if ((int64_t)value == (int32_t)value) {
    x86_emit_immediate(assembler, X86_STORE_IMM, x86_register(destination), (int32_t)value);
  } else {
    emit_opcode_with_register(assembler, X86_REX_W | 0xb8, destination);
    assembler_emit_u64(assembler, value);
  }
}

void x86_move_if(Assembler *assembler, X86Condition condition, X86Register destination, X86Operand source) {
  emit_instruction(assembler, X86_REX_W | X86_ESCAPE_0F | 0x40 | condition, destination, source);
}

void x86_set_if(Assembler *assembler, X86Condition condition, X86Operand destination) {
  emit_instruction(assembler, X86_BYTE_RM | X86_ESCAPE_0F | 0x90 | condition, 0, destination);
}

void x86_push_register(Assembler *assembler, X86Register reg) { emit_opcode_with_register(assembler, 0x50, reg); }

void x86_push_immediate(Assembler *assembler, int32_t value) {
  assembler_emit_u8(assembler, fits_int8(value) ? 0x6a : 0x68);
  assembler_emit_bytes(assembler, &value, fits_int8(value) ? 1 : 4);
}

void x86_pop_register(Assembler *assembler, X86Register reg) { emit_opcode_with_register(assembler, 0x58, reg); }

void x86_emit_cqo(Assembler *assembler) { assembler_emit_bytes(assembler, "\x48\x99", 2); }

void x86_emit_return(Assembler *assembler) { assembler_emit_u8(assembler, 0xc3); }

void x86_align_code(Assembler *assembler, uint32_t alignment) {
  /* The recommended NOP of each length from 1 to 8 (Intel SDM, volume 2, "NOP"). */
  static constexpr uint8_t NOPS[8][8] = {
      {0x90},
      {0x66, 0x90},
      {0x0f, 0x1f, 0x00},
      {0x0f, 0x1f, 0x40},
      {0x0f, 0x1f, 0x44},
      {0x66, 0x0f, 0x1f, 0x44},
      {0x0f, 0x1f, 0x80},
      {0x0f, 0x1f, 0x84},
  };
  ASSERT(__builtin_popcount(alignment) == 1 && alignment <= CODE_ALIGNMENT);
  for (uint32_t padding = -assembler_get_offset(assembler) & (alignment - 1), length; padding; padding -= length) {
    length = padding < 8 ? padding : 8;
    assembler_emit_bytes(assembler, NOPS[length - 1], length);
  }
}

void x86_bind_label(Assembler *assembler, AssemblerLabel *label) {
  ASSERT(!label->is_bound);
  uint32_t target_offset = assembler_get_offset(assembler);
  for (uint32_t end_offset = label->offset, previous_end; end_offset; end_offset = previous_end) {
    previous_end = assembler_read_u32(assembler, end_offset - 4);
    assembler_patch_u32(assembler, end_offset - 4, target_offset - end_offset);
    assembler->unresolved_jump_count--;
  }
  *label = (AssemblerLabel){true, target_offset};
}

static void emit_jump(Assembler *assembler, uint8_t short_opcode, uint32_t near_opcode, AssemblerLabel *label) {
  int64_t short_displacement = (int64_t)label->offset - (assembler_get_offset(assembler) + 2);
  if (label->is_bound && fits_int8(short_displacement)) {
    assembler_emit_u8(assembler, short_opcode);
    assembler_emit_u8(assembler, (uint8_t)short_displacement);
  } else {
    emit_opcode_with_register(assembler, near_opcode, 0);
    emit_label_displacement(assembler, label);
  }
}

void x86_jump_to_label(Assembler *assembler, AssemblerLabel *label) { emit_jump(assembler, 0xeb, 0xe9, label); }

void x86_jump_if(Assembler *assembler, X86Condition condition, AssemblerLabel *label) {
  emit_jump(assembler, 0x70 | condition, X86_ESCAPE_0F | 0x80 | condition, label);
}

void x86_call_label(Assembler *assembler, AssemblerLabel *label) {
  assembler_emit_u8(assembler, 0xe8);
  emit_label_displacement(assembler, label);
}

void x86_call_address(Assembler *assembler, uintptr_t address, X86Register scratch) {
  x86_move_immediate(assembler, scratch, address);
  x86_emit_unary(assembler, X86_CALL, x86_register(scratch));
}

void x86_jump_to_address(Assembler *assembler, uintptr_t address, X86Register scratch) {
  x86_move_immediate(assembler, scratch, address);
  x86_emit_unary(assembler, X86_JMP, x86_register(scratch));
}
