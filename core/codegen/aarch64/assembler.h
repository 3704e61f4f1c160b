/* The AArch64 instruction encoder. An opcode is an instruction with zeroed operand fields, and operates on 64 bits
   unless its name has another width. A function that takes an arbitrary constant may overwrite the scratch register
   that its comment names. */
#ifndef ALBEDO_CODEGEN_AARCH64_ASSEMBLER_H
#define ALBEDO_CODEGEN_AARCH64_ASSEMBLER_H

#include "codegen/assembler.h"

/* A hardware register number, 0 to 31. The opcode determines whether it is a general or a floating-point register,
   and whether 31 is the stack pointer or the zero register. */
typedef unsigned A64Register;

// clang-format off
enum : A64Register {
  A64_X0, A64_X1, A64_X2, A64_X3, A64_X4, A64_X5, A64_X6, A64_X7,
  A64_X8, A64_X9, A64_X10, A64_X11, A64_X12, A64_X13, A64_X14, A64_X15,
  A64_X16, A64_X17, A64_FP = 29, A64_LR, A64_SP, A64_ZERO = A64_SP,
  A64_D0 = 0, A64_D16 = 16, A64_D30 = 30, A64_D31,
};

/* In hardware order: flipping the low bit negates a condition. */
typedef enum A64Condition : uint8_t {
  A64_EQ, A64_NE, A64_HS, A64_LO, A64_MI, A64_PL, A64_VS, A64_VC, A64_HI, A64_LS, A64_GE, A64_LT, A64_GT, A64_LE,
} A64Condition;
// clang-format on

static inline A64Condition a64_negate_condition(A64Condition condition) { return condition ^ 1; }

static inline unsigned a64_get_float_dwarf_register(A64Register float_register) { return 64 + float_register; }

/* destination, source */
typedef enum A64UnaryOpcode : uint32_t {
  A64_SXTB = 0x93401c00,
  A64_SXTH = 0x93403c00,
  A64_SXTW = 0x93407c00,
  A64_UXTB = 0xd3401c00,
  A64_UXTH = 0xd3403c00,
  A64_UXTW = 0xd3407c00,
  A64_MOV = 0x91000000, /* 31 is the stack pointer */
  A64_SCVTF = 0x9e620000,
  A64_SCVTF_SINGLE = 0x9e220000,
  A64_FCVT_TO_SINGLE = 0x1e624000,
  A64_FCVT_TO_DOUBLE = 0x1e22c000,
  A64_FMOV_TO_GENERAL = 0x9e660000,
  A64_FMOV32_TO_GENERAL = 0x1e260000,
  A64_FMOV_FROM_GENERAL = 0x9e670000,
  A64_FMOV = 0x1e604000,
  A64_FABS = 0x1e60c000,
  A64_FNEG = 0x1e614000,
  A64_FSQRT = 0x1e61c000,
  A64_FRINTP = 0x1e64c000, /* ceil */
  A64_FRINTM = 0x1e654000, /* floor */
  A64_FCVTZS = 0x9e780000, /* truncates and saturates; NaN gives 0 */
} A64UnaryOpcode;

/* destination, left, right. 31 is the zero register. */
typedef enum A64BinaryOpcode : uint32_t {
  A64_ADD = 0x8b000000,
  A64_SUB = 0xcb000000,
  A64_SUBS = 0xeb000000,
  A64_AND = 0x8a000000,
  A64_ORR = 0xaa000000,
  A64_EOR = 0xca000000,
  A64_MUL = 0x9b007c00,
  A64_UMULH = 0x9bc07c00,
  A64_UDIV = 0x9ac00800,
  A64_SDIV = 0x9ac00c00,
  A64_LSL = 0x9ac02000,
  A64_LSR = 0x9ac02400,
  A64_ASR = 0x9ac02800,
  A64_FMUL = 0x1e600800,
  A64_FDIV = 0x1e601800,
  A64_FADD = 0x1e602800,
  A64_FSUB = 0x1e603800,
} A64BinaryOpcode;

/* destination, source, and an immediate that a64_is_bitmask_immediate accepts */
typedef enum A64LogicalOpcode : uint32_t {
  A64_AND_IMM = 0x92000000,
  A64_ORR_IMM = 0xb2000000,
  A64_EOR_IMM = 0xd2000000,
  A64_ANDS_IMM = 0xf2000000,
} A64LogicalOpcode;

/* The top two bits are the base-2 logarithm of the access size. */
typedef enum A64MemoryOpcode : uint32_t {
  A64_LDR = 0xf9400000,
  A64_LDR32 = 0xb9400000,
  A64_LDRH = 0x79400000,
  A64_LDRB = 0x39400000,
  A64_LDRSW = 0xb9800000,
  A64_LDRSH = 0x79800000,
  A64_LDRSB = 0x39800000,
  A64_LDR_SINGLE = 0xbd400000,
  A64_LDR_DOUBLE = 0xfd400000,
  A64_STR = 0xf9000000,
  A64_STR32 = 0xb9000000,
  A64_STRH = 0x79000000,
  A64_STRB = 0x39000000,
  A64_STR_SINGLE = 0xbd000000,
  A64_STR_DOUBLE = 0xfd000000,
  A64_PRFM = 0xf9800000, /* its register operand is the kind of prefetch */
} A64MemoryOpcode;

static inline unsigned a64_get_size_log2(A64MemoryOpcode opcode) { return opcode >> 30; }

typedef enum A64PairOpcode : uint32_t {
  A64_LDP = 0xa9400000,
  A64_STP = 0xa9000000,
  A64_LDP_POST_INDEX = 0xa8c00000, /* loads from `base`, then adds `offset` to it */
  A64_STP_PRE_INDEX = 0xa9800000,  /* adds `offset` to `base`, then stores there */
} A64PairOpcode;

void a64_emit_unary(Assembler *assembler, A64UnaryOpcode opcode, A64Register destination, A64Register source);
void a64_emit_binary(Assembler *assembler, A64BinaryOpcode opcode, A64Register destination, A64Register left,
                     A64Register right);
/* destination = left + (right << shift_count) */
void a64_add_shifted(Assembler *assembler, A64Register destination, A64Register left, A64Register right,
                     unsigned shift_count);
/* `opcode` is A64_LSL, A64_LSR or A64_ASR, and `count` is less than 64. */
void a64_shift_immediate(Assembler *assembler, A64BinaryOpcode opcode, A64Register destination, A64Register source,
                         unsigned count);
bool a64_is_bitmask_immediate(uint64_t value);
void a64_emit_logical(Assembler *assembler, A64LogicalOpcode opcode, A64Register destination, A64Register source,
                      uint64_t mask);

void a64_move_immediate(Assembler *assembler, A64Register destination, uint64_t value);
/* 31 is the stack pointer. Emits nothing for a no-op. Scratch: x16, if |value| >= 2^24. */
void a64_add_immediate(Assembler *assembler, A64Register destination, A64Register source, int64_t value);
/* Scratch: x16. */
void a64_compare_immediate(Assembler *assembler, A64Register reg, int64_t value);
/* fcmp. If an operand is NaN, A64_EQ, A64_MI (less) and A64_LS (less or equal) are all false. */
void a64_compare_floats(Assembler *assembler, A64Register left, A64Register right);
/* Moves the double with these `bits` if one instruction can, and returns whether it did. */
[[nodiscard]] bool a64_try_move_float_immediate(Assembler *assembler, A64Register destination, uint64_t bits);
/* fcsel */
void a64_select_float_if(Assembler *assembler, A64Condition condition, A64Register destination, A64Register if_true,
                         A64Register if_false);
/* csel */
void a64_select_if(Assembler *assembler, A64Condition condition, A64Register destination, A64Register if_true,
                   A64Register if_false);
/* cset */
void a64_set_if(Assembler *assembler, A64Condition condition, A64Register destination);
void a64_read_thread_pointer(Assembler *assembler, A64Register destination);

/* Loads or stores `reg` at [base + offset]. Scratch: x17. */
void a64_access_memory(Assembler *assembler, A64MemoryOpcode opcode, A64Register reg, A64Register base, int64_t offset);
/* Loads or stores `reg` at [base + (index << shift_count)]. `shift_count` is 0 or the logarithm of the access size. */
void a64_access_indexed(Assembler *assembler, A64MemoryOpcode opcode, A64Register reg, A64Register base,
                        A64Register index, unsigned shift_count);
/* `offset` is a multiple of 8 from -512 to 504. */
void a64_access_pair(Assembler *assembler, A64PairOpcode opcode, A64Register first, A64Register second,
                     A64Register base, int32_t offset);

/* A label must be within 1 MiB of every reference to it, or the assembler fails. */
void a64_bind_label(Assembler *assembler, AssemblerLabel *label);
void a64_jump_to_label(Assembler *assembler, AssemblerLabel *label);
void a64_jump_if(Assembler *assembler, A64Condition condition, AssemblerLabel *label);
void a64_jump_if_zero(Assembler *assembler, A64Register reg, AssemblerLabel *label);
void a64_jump_if_nonzero(Assembler *assembler, A64Register reg, AssemblerLabel *label);
void a64_call_label(Assembler *assembler, AssemblerLabel *label);
/* adr */
void a64_load_label_address(Assembler *assembler, A64Register destination, AssemblerLabel *label);
/* Loads the double at `label`, a constant in the code buffer. */
void a64_load_float_literal(Assembler *assembler, A64Register destination, AssemblerLabel *label);

void a64_call_register(Assembler *assembler, A64Register target);
/* Scratch: x16, because a function protected by BTI accepts an indirect jump only through x16 or x17. */
void a64_call_address(Assembler *assembler, uintptr_t address);
void a64_jump_to_address(Assembler *assembler, uintptr_t address);
void a64_emit_return(Assembler *assembler);
/* Pads with NOPs to a multiple of `alignment`, a power of two up to CODE_ALIGNMENT. */
void a64_align_code(Assembler *assembler, uint32_t alignment);

#endif
