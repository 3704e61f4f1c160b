/* The x86-64 instruction encoder. Operands are in Intel order: an opcode's `reg` operand is the destination unless its
   name says STORE or its comment says otherwise. Opcodes operate on 64 bits unless their name has another width. */
#ifndef ALBEDO_CODEGEN_X86_64_ASSEMBLER_H
#define ALBEDO_CODEGEN_X86_64_ASSEMBLER_H

#include "codegen/assembler.h"

/* A hardware register number, 0 to 15. The opcode determines whether it is a general or an XMM register. */
typedef unsigned X86Register;

// clang-format off
enum : X86Register {
  X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP, X86_RSI, X86_RDI,
  X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
  X86_NO_REGISTER,
  X86_XMM0 = 0, X86_XMM15 = 15,
};

/* In hardware order: flipping the low bit negates a condition. */
typedef enum X86Condition : uint8_t {
  X86_OVERFLOW, X86_NO_OVERFLOW, X86_BELOW, X86_ABOVE_OR_EQUAL, X86_EQUAL, X86_NOT_EQUAL, X86_BELOW_OR_EQUAL, X86_ABOVE,
  X86_SIGN, X86_NO_SIGN, X86_PARITY, X86_NO_PARITY, X86_LESS, X86_GREATER_OR_EQUAL, X86_LESS_OR_EQUAL, X86_GREATER,
} X86Condition;
// clang-format on

static inline unsigned x86_get_dwarf_register(X86Register general_register) {
  static constexpr uint8_t FIRST_EIGHT[] = {0, 2, 1, 3, 7, 6, 4, 5};
  return general_register < X86_R8 ? FIRST_EIGHT[general_register] : general_register;
}

/* The r/m operand of an instruction. */
typedef struct X86Operand {
  enum : uint8_t { X86_OPERAND_REGISTER, X86_OPERAND_MEMORY, X86_OPERAND_THREAD_LOCAL } kind;
  uint8_t base, index, scale;
  int32_t displacement;
} X86Operand;

static inline X86Operand x86_register(X86Register reg) {
  return (X86Operand){X86_OPERAND_REGISTER, (uint8_t)reg, X86_NO_REGISTER, 1, 0};
}

/* [base + index * scale + displacement]. `scale` is 1, 2, 4 or 8. Either register may be X86_NO_REGISTER. */
static inline X86Operand x86_indexed_memory(X86Register base, X86Register index, unsigned scale, int32_t displacement) {
  return (X86Operand){X86_OPERAND_MEMORY, (uint8_t)base, (uint8_t)index, (uint8_t)scale, displacement};
}

static inline X86Operand x86_memory(X86Register base, int32_t displacement) {
  return x86_indexed_memory(base, X86_NO_REGISTER, 1, displacement);
}

/* fs:[displacement] */
static inline X86Operand x86_thread_local(int32_t displacement) {
  return (X86Operand){X86_OPERAND_THREAD_LOCAL, X86_NO_REGISTER, X86_NO_REGISTER, 1, displacement};
}

/* An opcode is its last byte combined with these fields. */
enum : uint32_t {
  X86_PREFIX_66 = 0x66 << 8,
  X86_PREFIX_F2 = 0xf2 << 8,
  X86_PREFIX_F3 = 0xf3 << 8,
  X86_REX_W = 1 << 16,
  X86_ESCAPE_0F = 1 << 17,
  X86_ESCAPE_0F3A = X86_ESCAPE_0F | 1 << 18,
  X86_BYTE_REG = 1 << 19, /* the reg operand is a byte register, so spl to dil need a REX prefix */
  X86_BYTE_RM = 1 << 20,  /* likewise the r/m operand */
  X86_IMM8 = 1 << 21,
  X86_IMM16 = 1 << 22,      /* with neither, an immediate has 32 bits */
  X86_SHORT_FORM = 1 << 23, /* opcode + 2 takes a sign-extended 8-bit immediate */
  X86_EXTENSION_SHIFT = 24, /* of the opcode extension (/digit) that replaces the reg operand */
};

#define X86_EXTENSION(digit) ((uint32_t)(digit) << X86_EXTENSION_SHIFT)

/* reg, r/m */
typedef enum X86Opcode : uint32_t {
  X86_MOV = X86_REX_W | 0x8b,
  X86_MOV32 = 0x8b, /* zero-extends */
  X86_MOVZX8 = X86_BYTE_RM | X86_ESCAPE_0F | 0xb6,
  X86_MOVZX16 = X86_ESCAPE_0F | 0xb7,
  X86_MOVSX8 = X86_REX_W | X86_ESCAPE_0F | 0xbe,
  X86_MOVSX16 = X86_REX_W | X86_ESCAPE_0F | 0xbf,
  X86_MOVSX32 = X86_REX_W | 0x63,
  X86_STORE = X86_REX_W | 0x89,
  X86_STORE32 = 0x89,
  X86_STORE16 = X86_PREFIX_66 | 0x89,
  X86_STORE8 = X86_BYTE_REG | X86_BYTE_RM | 0x88,
  X86_LEA = X86_REX_W | 0x8d,
  X86_ADD = X86_REX_W | 0x03,
  X86_OR = X86_REX_W | 0x0b,
  X86_AND = X86_REX_W | 0x23,
  X86_SUB = X86_REX_W | 0x2b,
  X86_XOR = X86_REX_W | 0x33,
  X86_CMP = X86_REX_W | 0x3b,
  X86_TEST = X86_REX_W | 0x85,
  X86_TEST8 = X86_BYTE_REG | X86_BYTE_RM | 0x84,
  X86_IMUL = X86_REX_W | X86_ESCAPE_0F | 0xaf,

  X86_MOVAPS = X86_ESCAPE_0F | 0x28,
  X86_MOVSD = X86_PREFIX_F2 | X86_ESCAPE_0F | 0x10,
  X86_MOVSD_STORE = X86_PREFIX_F2 | X86_ESCAPE_0F | 0x11,
  X86_MOVSS = X86_PREFIX_F3 | X86_ESCAPE_0F | 0x10,
  X86_MOVSS_STORE = X86_PREFIX_F3 | X86_ESCAPE_0F | 0x11,
  X86_MOVQ_TO_XMM = X86_PREFIX_66 | X86_REX_W | X86_ESCAPE_0F | 0x6e,
  X86_MOVQ_FROM_XMM = X86_PREFIX_66 | X86_REX_W | X86_ESCAPE_0F | 0x7e, /* reg is the XMM source */
  X86_MOVD_FROM_XMM = X86_PREFIX_66 | X86_ESCAPE_0F | 0x7e,             /* reg is the XMM source */
  X86_ADDSD = X86_PREFIX_F2 | X86_ESCAPE_0F | 0x58,
  X86_MULSD = X86_PREFIX_F2 | X86_ESCAPE_0F | 0x59,
  X86_SUBSD = X86_PREFIX_F2 | X86_ESCAPE_0F | 0x5c,
  X86_MINSD = X86_PREFIX_F2 | X86_ESCAPE_0F | 0x5d,
  X86_DIVSD = X86_PREFIX_F2 | X86_ESCAPE_0F | 0x5e,
  X86_MAXSD = X86_PREFIX_F2 | X86_ESCAPE_0F | 0x5f,
  X86_SQRTSD = X86_PREFIX_F2 | X86_ESCAPE_0F | 0x51,
  X86_UCOMISD = X86_PREFIX_66 | X86_ESCAPE_0F | 0x2e,
  X86_ANDPS = X86_ESCAPE_0F | 0x54, /* a memory operand of these two must be 16-byte aligned */
  X86_XORPS = X86_ESCAPE_0F | 0x57,
  X86_CVTSI2SD = X86_PREFIX_F2 | X86_REX_W | X86_ESCAPE_0F | 0x2a,
  X86_CVTSI2SS = X86_PREFIX_F3 | X86_REX_W | X86_ESCAPE_0F | 0x2a,
  X86_CVTTSD2SI = X86_PREFIX_F2 | X86_REX_W | X86_ESCAPE_0F | 0x2c,
  X86_CVTSD2SS = X86_PREFIX_F2 | X86_ESCAPE_0F | 0x5a,
  X86_CVTSS2SD = X86_PREFIX_F3 | X86_ESCAPE_0F | 0x5a,
} X86Opcode;

/* r/m */
typedef enum X86UnaryOpcode : uint32_t {
  X86_NEG = X86_EXTENSION(3) | X86_REX_W | 0xf7,
  X86_MUL_WIDE = X86_EXTENSION(4) | X86_REX_W | 0xf7, /* rdx:rax = rax * r/m */
  X86_DIV = X86_EXTENSION(6) | X86_REX_W | 0xf7,
  X86_IDIV = X86_EXTENSION(7) | X86_REX_W | 0xf7,
  X86_SHL_CL = X86_EXTENSION(4) | X86_REX_W | 0xd3,
  X86_SHR_CL = X86_EXTENSION(5) | X86_REX_W | 0xd3,
  X86_SAR_CL = X86_EXTENSION(7) | X86_REX_W | 0xd3,
  X86_CALL = X86_EXTENSION(2) | 0xff,
  X86_JMP = X86_EXTENSION(4) | 0xff,
  X86_PUSH = X86_EXTENSION(6) | 0xff,
  X86_PREFETCHT1 = X86_EXTENSION(2) | X86_ESCAPE_0F | 0x18,
} X86UnaryOpcode;

/* r/m, immediate. A 64-bit operation sign-extends the immediate. */
typedef enum X86ImmediateOpcode : uint32_t {
  X86_ADD_IMM = X86_EXTENSION(0) | X86_SHORT_FORM | X86_REX_W | 0x81,
  X86_OR_IMM = X86_EXTENSION(1) | X86_SHORT_FORM | X86_REX_W | 0x81,
  X86_AND_IMM = X86_EXTENSION(4) | X86_SHORT_FORM | X86_REX_W | 0x81,
  X86_SUB_IMM = X86_EXTENSION(5) | X86_SHORT_FORM | X86_REX_W | 0x81,
  X86_XOR_IMM = X86_EXTENSION(6) | X86_SHORT_FORM | X86_REX_W | 0x81,
  X86_CMP_IMM = X86_EXTENSION(7) | X86_SHORT_FORM | X86_REX_W | 0x81,
  X86_CMP16_IMM = X86_EXTENSION(7) | X86_SHORT_FORM | X86_IMM16 | X86_PREFIX_66 | 0x81,
  X86_CMP8_IMM = X86_EXTENSION(7) | X86_IMM8 | X86_BYTE_RM | 0x80,
  X86_STORE_IMM = X86_REX_W | 0xc7,
  X86_STORE32_IMM = 0xc7,
  X86_STORE16_IMM = X86_IMM16 | X86_PREFIX_66 | 0xc7,
  X86_STORE8_IMM = X86_IMM8 | X86_BYTE_RM | 0xc6,
  X86_SHL_IMM = X86_EXTENSION(4) | X86_IMM8 | X86_REX_W | 0xc1,
  X86_SHR_IMM = X86_EXTENSION(5) | X86_IMM8 | X86_REX_W | 0xc1,
  X86_SAR_IMM = X86_EXTENSION(7) | X86_IMM8 | X86_REX_W | 0xc1,
} X86ImmediateOpcode;

/* reg, r/m, immediate */
typedef enum X86TernaryOpcode : uint32_t {
  X86_IMUL_IMM = X86_SHORT_FORM | X86_REX_W | 0x69,
  X86_ROUNDSD = X86_IMM8 | X86_PREFIX_66 | X86_ESCAPE_0F3A | 0x0b, /* SSE4.1. Immediate 9 is floor, 10 is ceil */
} X86TernaryOpcode;

void x86_emit_binary(Assembler *assembler, X86Opcode opcode, X86Register reg, X86Operand operand);
void x86_emit_unary(Assembler *assembler, X86UnaryOpcode opcode, X86Operand operand);
void x86_emit_immediate(Assembler *assembler, X86ImmediateOpcode opcode, X86Operand operand, int32_t immediate);
void x86_emit_ternary(Assembler *assembler, X86TernaryOpcode opcode, X86Register reg, X86Operand operand,
                      int32_t immediate);
/* The r/m operand is [rip + label]: a constant in the code buffer, or with X86_LEA the address of the label. */
void x86_emit_rip_relative(Assembler *assembler, X86Opcode opcode, X86Register reg, AssemblerLabel *label);

/* Uses the shortest encoding that preserves the flags. */
void x86_move_immediate(Assembler *assembler, X86Register destination, uint64_t value);
/* cmovcc */
void x86_move_if(Assembler *assembler, X86Condition condition, X86Register destination, X86Operand source);
/* setcc, which writes only the low byte. */
void x86_set_if(Assembler *assembler, X86Condition condition, X86Operand destination);
void x86_push_register(Assembler *assembler, X86Register reg);
void x86_push_immediate(Assembler *assembler, int32_t value);
void x86_pop_register(Assembler *assembler, X86Register reg);
void x86_emit_cqo(Assembler *assembler);
void x86_emit_return(Assembler *assembler);
/* Pads with multi-byte NOPs to a multiple of `alignment`, a power of two up to CODE_ALIGNMENT. */
void x86_align_code(Assembler *assembler, uint32_t alignment);

void x86_bind_label(Assembler *assembler, AssemblerLabel *label);
/* A jump to a bound label takes the 8-bit form if that reaches. */
void x86_jump_to_label(Assembler *assembler, AssemblerLabel *label);
void x86_jump_if(Assembler *assembler, X86Condition condition, AssemblerLabel *label);
void x86_call_label(Assembler *assembler, AssemblerLabel *label);
/* Code is position-independent, so these load the absolute `address` into `scratch`. */
void x86_call_address(Assembler *assembler, uintptr_t address, X86Register scratch);
void x86_jump_to_address(Assembler *assembler, uintptr_t address, X86Register scratch);

#endif
