#include "codegen/aarch64/assembler.h"

enum : uint32_t {
  MOVN = 0x92800000,
  MOVZ = 0xd2800000,
  MOVK = 0xf2800000,
  ADD_IMMEDIATE = 0x91000000,
  SUB_IMMEDIATE = 0xd1000000,
  ADD_EXTENDED = 0x8b206000, /* with UXTX: unlike A64_ADD, it accepts the stack pointer */
  SET_FLAGS = 1 << 29,
  SHIFT_IMMEDIATE_BY_12 = 1 << 22,
  UBFM = 0xd3400000,
  SBFM = 0x93400000,
  FCMP = 0x1e602000,
  FCSEL = 0x1e600c00,
  FMOV_IMMEDIATE = 0x1e601000,
  CSEL = 0x9a800000,
  CSINC = 0x9a800400,
  MRS_TPIDR_EL0 = 0xd53bd040,
  SCALED_OFFSET_FORM = 1 << 24, /* set in every A64MemoryOpcode; without it, the offset is a signed 9-bit byte count */
  REGISTER_OFFSET_FORM = 0x00206800,
  SCALE_INDEX = 1 << 12,
  LDR_DOUBLE_LITERAL = 0x5c000000,
  ADR = 0x10000000,
  NOP = 0xd503201f,
  B = 0x14000000,
  BL = 0x94000000,
  B_COND = 0x54000000,
  CBZ = 0xb4000000,
  CBNZ = 0xb5000000,
  BR = 0xd61f0000,
  BLR = 0xd63f0000,
  RET = 0xd65f03c0,
};

static constexpr uint32_t INSTRUCTION_BYTES = 4;
static constexpr uint32_t MAX_IMMEDIATE12 = 0xfff;
static constexpr int64_t MAX_BRANCH_BYTES = (1 << 20) - INSTRUCTION_BYTES;
static constexpr uint32_t DISPLACEMENT26_MASK = (1 << 26) - 1;
static constexpr uint32_t DISPLACEMENT19_MASK = ((1 << 19) - 1) << 5;

static void emit_instruction(Assembler *assembler, uint32_t opcode, A64Register rd, A64Register rn, A64Register rm) {
  ASSERT(rd <= A64_SP && rn <= A64_SP && rm <= A64_SP);
  assembler_emit_u32(assembler, opcode | rm << 16 | rn << 5 | rd);
}

void a64_emit_unary(Assembler *assembler, A64UnaryOpcode opcode, A64Register destination, A64Register source) {
  emit_instruction(assembler, opcode, destination, source, 0);
}

void a64_emit_binary(Assembler *assembler, A64BinaryOpcode opcode, A64Register destination, A64Register left,
                     A64Register right) {
  emit_instruction(assembler, opcode, destination, left, right);
}

void a64_add_shifted(Assembler *assembler, A64Register destination, A64Register left, A64Register right,
                     unsigned shift_count) {
  ASSERT(shift_count < 64);
  emit_instruction(assembler, A64_ADD | shift_count << 10, destination, left, right);
}

/* Each shift is an alias of a bitfield move. */
void a64_shift_immediate(Assembler *assembler, A64BinaryOpcode opcode, A64Register destination, A64Register source,
                         unsigned count) {
  ASSERT((opcode == A64_LSL || opcode == A64_LSR || opcode == A64_ASR) && count < 64);
  unsigned rotation = opcode == A64_LSL ? -count & 63 : count, top_bit = opcode == A64_LSL ? 63 - count : 63;
  emit_instruction(assembler, (opcode == A64_ASR ? SBFM : UBFM) | rotation << 16 | top_bit << 10, destination, source,
                   0);
}

static uint64_t rotate_right(uint64_t value, unsigned count) { return value >> (count & 63) | value << (-count & 63); }

/* A bitmask immediate is a rotated run of ones in an element of 2 to 64 bits, repeated to fill 64 bits. Returns its
   N:immr:imms fields, or -1 if `value` is not one. */
static int encode_bitmask(uint64_t value) {
  if (value == 0 || value == UINT64_MAX) return -1;
  unsigned element_bits = 64;
  while (rotate_right(value, element_bits / 2) == value) element_bits /= 2;
  unsigned run_start = (unsigned)__builtin_ctzll(value & ~rotate_right(value, 63));
  uint64_t run = rotate_right(value, run_start) & UINT64_MAX >> (64 - element_bits);
  if (run & (run + 1)) return -1;
  unsigned imms = (-2 * element_bits | (unsigned)(__builtin_popcountll(run) - 1)) & 63;
  return (int)((element_bits == 64) << 12 | (-run_start & (element_bits - 1)) << 6 | imms);
}

bool a64_is_bitmask_immediate(uint64_t value) { return encode_bitmask(value) >= 0; }

void a64_emit_logical(Assembler *assembler, A64LogicalOpcode opcode, A64Register destination, A64Register source,
                      uint64_t mask) {
  ASSERT(a64_is_bitmask_immediate(mask));
  emit_instruction(assembler, opcode | (uint32_t)encode_bitmask(mask) << 10, destination, source, 0);
}

static unsigned count_nonzero_halfwords(uint64_t value) {
  unsigned count = 0;
  for (; value; value >>= 16) count += (uint16_t)value != 0;
  return count;
}

static void emit_wide_move(Assembler *assembler, uint32_t opcode, A64Register destination, uint64_t value,
                           unsigned halfword) {
  emit_instruction(assembler, opcode | halfword << 21 | (uint32_t)(uint16_t)(value >> 16 * halfword) << 5, destination,
                   0, 0);
}

void a64_move_immediate(Assembler *assembler, A64Register destination, uint64_t value) {
  bool is_inverted = count_nonzero_halfwords(~value) < count_nonzero_halfwords(value);
  uint64_t pattern = is_inverted ? ~value : value; /* its nonzero halfwords each need an instruction */
  unsigned first = pattern ? (unsigned)__builtin_ctzll(pattern) / 16 : 0;
  emit_wide_move(assembler, is_inverted ? MOVN : MOVZ, destination, pattern, first);
  for (unsigned halfword = first + 1; halfword < 4; halfword++)
    if ((uint16_t)(pattern >> 16 * halfword)) emit_wide_move(assembler, MOVK, destination, value, halfword);
}

static uint64_t get_magnitude(int64_t value) { return value < 0 ? -(uint64_t)value : (uint64_t)value; }

void a64_add_immediate(Assembler *assembler, A64Register destination, A64Register source, int64_t value) {
  uint32_t opcode = value < 0 ? SUB_IMMEDIATE : ADD_IMMEDIATE;
  uint64_t magnitude = get_magnitude(value);
  if (magnitude >> 24) {
    ASSERT(source != A64_X16);
    a64_move_immediate(assembler, A64_X16, (uint64_t)value);
    emit_instruction(assembler, ADD_EXTENDED, destination, source, A64_X16);
    return;
  }
  uint32_t high = (uint32_t)magnitude >> 12, low = magnitude & MAX_IMMEDIATE12;
  if (high) {
    emit_instruction(assembler, opcode | SHIFT_IMMEDIATE_BY_12 | high << 10, destination, source, 0);
    source = destination;
  }
  if (low || source != destination) emit_instruction(assembler, opcode | low << 10, destination, source, 0);
}

void a64_compare_immediate(Assembler *assembler, A64Register reg, int64_t value) {
  uint64_t magnitude = get_magnitude(value);
  if (magnitude <= MAX_IMMEDIATE12) {
    uint32_t opcode = (value < 0 ? ADD_IMMEDIATE : SUB_IMMEDIATE) | SET_FLAGS;
    emit_instruction(assembler, opcode | (uint32_t)magnitude << 10, A64_ZERO, reg, 0);
    return;
  }
  ASSERT(reg != A64_X16);
  a64_move_immediate(assembler, A64_X16, (uint64_t)value);
  a64_emit_binary(assembler, A64_SUBS, A64_ZERO, reg, A64_X16);
}

void a64_compare_floats(Assembler *assembler, A64Register left, A64Register right) {
  emit_instruction(assembler, FCMP, 0, left, right);
}

/* An 8-bit immediate holds the sign, an exponent from -3 to 4, and the top four bits of the fraction. */
bool a64_try_move_float_immediate(Assembler *assembler, A64Register destination, uint64_t bits) {
  int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
  if (bits == 0) {
    a64_emit_unary(assembler, A64_FMOV_FROM_GENERAL, destination, A64_ZERO);
    return true;
  }
  if (bits << 16 || exponent < -3 || exponent > 4) return false;
  uint32_t immediate = (uint32_t)(bits >> 63 << 7 | (bits >> 48 & 0x7f));
  emit_instruction(assembler, FMOV_IMMEDIATE | immediate << 13, destination, 0, 0);
  return true;
}

void a64_select_float_if(Assembler *assembler, A64Condition condition, A64Register destination, A64Register if_true,
                         A64Register if_false) {
  emit_instruction(assembler, FCSEL | (uint32_t)condition << 12, destination, if_true, if_false);
}

void a64_select_if(Assembler *assembler, A64Condition condition, A64Register destination, A64Register if_true,
                   A64Register if_false) {
  emit_instruction(assembler, CSEL | (uint32_t)condition << 12, destination, if_true, if_false);
}

void a64_set_if(Assembler *assembler, A64Condition condition, A64Register destination) {
  emit_instruction(assembler, CSINC | (uint32_t)a64_negate_condition(condition) << 12, destination, A64_ZERO, A64_ZERO);
}

void a64_read_thread_pointer(Assembler *assembler, A64Register destination) {
  emit_instruction(assembler, MRS_TPIDR_EL0, destination, 0, 0);
}

void a64_access_memory(Assembler *assembler, A64MemoryOpcode opcode, A64Register reg, A64Register base,
                       int64_t offset) {
  unsigned size_log2 = a64_get_size_log2(opcode);
  if (offset >= 0 && offset % (1 << size_log2) == 0 && offset >> size_log2 <= MAX_IMMEDIATE12) {
    emit_instruction(assembler, opcode | (uint32_t)(offset >> size_log2) << 10, reg, base, 0);
  } else if (offset >= -256 && offset < 256) {
    emit_instruction(assembler, (opcode & ~SCALED_OFFSET_FORM) | ((uint32_t)offset & 0x1ff) << 12, reg, base, 0);
  } else {
    ASSERT(base != A64_X17);
    a64_move_immediate(assembler, A64_X17, (uint64_t)offset);
    a64_access_indexed(assembler, opcode, reg, base, A64_X17, 0);
  }
}

void a64_access_indexed(Assembler *assembler, A64MemoryOpcode opcode, A64Register reg, A64Register base,
                        A64Register index, unsigned shift_count) {
  ASSERT(shift_count == 0 || shift_count == a64_get_size_log2(opcode));
  emit_instruction(assembler, (opcode & ~SCALED_OFFSET_FORM) | REGISTER_OFFSET_FORM | (shift_count ? SCALE_INDEX : 0),
                   reg, base, index);
}

void a64_access_pair(Assembler *assembler, A64PairOpcode opcode, A64Register first, A64Register second,
                     A64Register base, int32_t offset) {
  ASSERT(offset % 8 == 0 && offset >= -512 && offset <= 504);
  emit_instruction(assembler, opcode | ((uint32_t)(offset / 8) & 0x7f) << 15 | second << 10, first, base, 0);
}

/* Every other instruction that refers to a label has a 19-bit displacement. */
static bool is_unconditional_branch(uint32_t instruction) {
  uint32_t opcode = instruction & ~DISPLACEMENT26_MASK;
  return opcode == B || opcode == BL;
}

static uint32_t set_displacement(Assembler *assembler, uint32_t instruction, int64_t bytes) {
  if (get_magnitude(bytes) > MAX_BRANCH_BYTES) assembler_fail(assembler, "a branch spans more than 1 MiB of code");
  uint32_t count = (uint32_t)(bytes / INSTRUCTION_BYTES);
  if (is_unconditional_branch(instruction)) return (instruction & ~DISPLACEMENT26_MASK) | (count & DISPLACEMENT26_MASK);
  return (instruction & ~DISPLACEMENT19_MASK) | (count << 5 & DISPLACEMENT19_MASK);
}

/* The displacement of an unresolved branch is the distance back to the previous reference to its label, or 0. */
static uint32_t get_link_distance(uint32_t instruction) {
  uint32_t count = is_unconditional_branch(instruction) ? instruction & DISPLACEMENT26_MASK
                                                        : (instruction & DISPLACEMENT19_MASK) >> 5;
  return count * INSTRUCTION_BYTES;
}

static void emit_label_reference(Assembler *assembler, uint32_t instruction, AssemblerLabel *label) {
  int64_t offset = assembler_get_offset(assembler), end_offset = offset + INSTRUCTION_BYTES;
  int64_t bytes = label->is_bound ? label->offset - offset : label->offset ? end_offset - label->offset : 0;
  assembler_emit_u32(assembler, set_displacement(assembler, instruction, bytes));
  if (label->is_bound) return;
  label->offset = (uint32_t)end_offset;
  assembler->unresolved_jump_count++;
}

void a64_bind_label(Assembler *assembler, AssemblerLabel *label) {
  ASSERT(!label->is_bound);
  uint32_t target_offset = assembler_get_offset(assembler);
  for (uint32_t end_offset = label->offset; end_offset;) {
    uint32_t offset = end_offset - INSTRUCTION_BYTES, instruction = assembler_read_u32(assembler, offset);
    uint32_t link_distance = get_link_distance(instruction);
    assembler_patch_u32(assembler, offset, set_displacement(assembler, instruction, target_offset - offset));
    assembler->unresolved_jump_count--;
    end_offset = link_distance ? end_offset - link_distance : 0;
  }
  *label = (AssemblerLabel){true, target_offset};
}

void a64_jump_to_label(Assembler *assembler, AssemblerLabel *label) { emit_label_reference(assembler, B, label); }

void a64_jump_if(Assembler *assembler, A64Condition condition, AssemblerLabel *label) {
  emit_label_reference(assembler, B_COND | condition, label);
}

void a64_jump_if_zero(Assembler *assembler, A64Register reg, AssemblerLabel *label) {
  emit_label_reference(assembler, CBZ | reg, label);
}

void a64_jump_if_nonzero(Assembler *assembler, A64Register reg, AssemblerLabel *label) {
  emit_label_reference(assembler, CBNZ | reg, label);
}

void a64_call_label(Assembler *assembler, AssemblerLabel *label) { emit_label_reference(assembler, BL, label); }

void a64_load_label_address(Assembler *assembler, A64Register destination, AssemblerLabel *label) {
  emit_label_reference(assembler, ADR | destination, label);
}

void a64_load_float_literal(Assembler *assembler, A64Register destination, AssemblerLabel *label) {
  emit_label_reference(assembler, LDR_DOUBLE_LITERAL | destination, label);
}

void a64_call_register(Assembler *assembler, A64Register target) { emit_instruction(assembler, BLR, 0, target, 0); }

void a64_call_address(Assembler *assembler, uintptr_t address) {
  a64_move_immediate(assembler, A64_X16, address);
  a64_call_register(assembler, A64_X16);
}

void a64_jump_to_address(Assembler *assembler, uintptr_t address) {
  a64_move_immediate(assembler, A64_X16, address);
  emit_instruction(assembler, BR, 0, A64_X16, 0);
}

void a64_emit_return(Assembler *assembler) { assembler_emit_u32(assembler, RET); }

void a64_align_code(Assembler *assembler, uint32_t alignment) {
  ASSERT(__builtin_popcount(alignment) == 1 && alignment <= CODE_ALIGNMENT);
  uint32_t padding = -assembler_get_offset(assembler) & (alignment - 1);
  for (uint32_t i = 0; i < padding / INSTRUCTION_BYTES; i++) assembler_emit_u32(assembler, NOP);
}
