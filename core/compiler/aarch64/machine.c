/* The lowering for AArch64 with the AAPCS64 ABI. Operands that are not in registers are loaded into x14 and x15, or d30
   and d31. The assembler uses x16 and x17 for large immediates, and x18 is left to the platform. */
#include "compiler/machine.h"

#if CODEGEN_AARCH64

#include "codegen/aarch64/assembler.h"

static constexpr A64Register FIRST_SCRATCH = A64_X14, SECOND_SCRATCH = A64_X15;
static constexpr A64Register FIRST_FLOAT_SCRATCH = A64_D30, SECOND_FLOAT_SCRATCH = A64_D31;

/* Operands */

/* `frame_offset` is relative to the frame pointer. An offset from the stack pointer is positive, and so has a much
   larger range in one instruction. */
static void access_frame(IrEmitter *emitter, A64MemoryOpcode opcode, A64Register reg, int32_t frame_offset) {
  a64_access_memory(emitter->assembler, opcode, reg, A64_SP, (int64_t)emitter->frame_bytes + frame_offset);
}

static bool is_zero_constant(const IrEmitter *emitter, IrLocation location) {
  return location.kind == IR_IN_CONSTANT && ir_get_constant_bits(emitter, location) == 0;
}

/* Preserves the flags, as does move_to_float. */
static void move_to_general(IrEmitter *emitter, A64Register destination, IrLocation source) {
  Assembler *assembler = emitter->assembler;
  if (source.kind == IR_IN_CONSTANT)
    a64_move_immediate(assembler, destination, (uint64_t)ir_get_constant_bits(emitter, source));
  else if (source.kind == IR_IN_FRAME)
    access_frame(emitter, A64_LDR, destination, source.index);
  else if (ir_is_float_register(source))
    a64_emit_unary(assembler, A64_FMOV_TO_GENERAL, destination, ir_get_register_number(source));
  else if (ir_get_register_number(source) != destination) /* unlike A64_MOV, this form is eliminated in renaming */
    a64_emit_binary(assembler, A64_ORR, destination, A64_ZERO, ir_get_register_number(source));
}

static void move_to_float(IrEmitter *emitter, A64Register destination, IrLocation source) {
  Assembler *assembler = emitter->assembler;
  if (source.kind == IR_IN_CONSTANT) {
    if (!a64_try_move_float_immediate(assembler, destination, (uint64_t)ir_get_constant_bits(emitter, source)))
      a64_load_float_literal(assembler, destination, ir_get_constant_label(emitter, source));
  } else if (source.kind == IR_IN_FRAME) {
    access_frame(emitter, A64_LDR_DOUBLE, destination, source.index);
  } else if (!ir_is_float_register(source)) {
    a64_emit_unary(assembler, A64_FMOV_FROM_GENERAL, destination, ir_get_register_number(source));
  } else if (ir_get_register_number(source) != destination) {
    a64_emit_unary(assembler, A64_FMOV, destination, ir_get_register_number(source));
  }
}

/* These three return the register of `location`, or load it into `scratch`. */
static A64Register load_general(IrEmitter *emitter, IrLocation location, A64Register scratch) {
  ASSERT(location.kind != IR_NOWHERE && !ir_is_float_register(location));
  if (location.kind == IR_IN_REGISTER) return ir_get_register_number(location);
  move_to_general(emitter, scratch, location);
  return scratch;
}

/* Only for an operand in which register 31 is the zero register. */
static A64Register load_general_or_zero(IrEmitter *emitter, IrLocation location, A64Register scratch) {
  return is_zero_constant(emitter, location) ? A64_ZERO : load_general(emitter, location, scratch);
}

static A64Register load_float(IrEmitter *emitter, IrLocation location, A64Register scratch) {
  if (ir_is_float_register(location)) return ir_get_register_number(location);
  move_to_float(emitter, scratch, location);
  return scratch;
}

/* Does not use SECOND_SCRATCH, which is the cycle register. */
static void emit_move(IrEmitter *emitter, IrLocation destination, IrLocation source) {
  if (ir_is_float_register(destination))
    move_to_float(emitter, ir_get_register_number(destination), source);
  else if (destination.kind == IR_IN_REGISTER)
    move_to_general(emitter, ir_get_register_number(destination), source);
  else if (ir_is_float_register(source))
    access_frame(emitter, A64_STR_DOUBLE, ir_get_register_number(source), destination.index);
  else
    access_frame(emitter, A64_STR, load_general_or_zero(emitter, source, FIRST_SCRATCH), destination.index);
}

/* Loads and stores */

/* base + (index << shift_count) if `has_index`, and otherwise base + offset. */
typedef struct Address {
  A64Register base, index;
  bool has_index;
  unsigned shift_count;
  int64_t offset;
} Address;

/* The result may use FIRST_SCRATCH, and uses SECOND_SCRATCH only if `may_use_second_scratch`. */
static Address load_address(IrEmitter *emitter, const IrValue *access, const IrLocation *operands,
                            bool may_use_second_scratch) {
  A64Register base = load_general(emitter, operands[0], FIRST_SCRATCH);
  if (operands[1].kind == IR_NOWHERE) return (Address){.base = base, .offset = access->immediate};
  A64Register index = load_general(emitter, operands[1], SECOND_SCRATCH);
  bool has_valid_scale = !access->scale_shift || 1U << access->scale_shift == ir_get_memory_bytes(access->memory_type);
  if (has_valid_scale && !access->immediate && (may_use_second_scratch || index != SECOND_SCRATCH))
    return (Address){.base = base, .index = index, .has_index = true, .shift_count = access->scale_shift};
  a64_add_shifted(emitter->assembler, FIRST_SCRATCH, base, index, access->scale_shift);
  return (Address){.base = FIRST_SCRATCH, .offset = access->immediate};
}

static void access_address(IrEmitter *emitter, A64MemoryOpcode opcode, A64Register reg, Address address) {
  if (address.has_index)
    a64_access_indexed(emitter->assembler, opcode, reg, address.base, address.index, address.shift_count);
  else
    a64_access_memory(emitter->assembler, opcode, reg, address.base, address.offset);
}

static void emit_load(IrEmitter *emitter, const IrValue *load, A64Register result, const IrLocation *operands) {
  static constexpr A64MemoryOpcode OPCODES[] = {[IR_MEMORY_I8] = A64_LDRSB,       [IR_MEMORY_U8] = A64_LDRB,
                                                [IR_MEMORY_I16] = A64_LDRSH,      [IR_MEMORY_U16] = A64_LDRH,
                                                [IR_MEMORY_I32] = A64_LDRSW,      [IR_MEMORY_U32] = A64_LDR32,
                                                [IR_MEMORY_I64] = A64_LDR,        [IR_MEMORY_F32] = A64_LDR_SINGLE,
                                                [IR_MEMORY_F64] = A64_LDR_DOUBLE, [IR_MEMORY_REF] = A64_LDR};
  access_address(emitter, OPCODES[load->memory_type], result, load_address(emitter, load, operands, true));
  if (load->memory_type == IR_MEMORY_F32) a64_emit_unary(emitter->assembler, A64_FCVT_TO_DOUBLE, result, result);
}

static void emit_store(IrEmitter *emitter, const IrValue *store, const IrLocation *operands) {
  static constexpr A64MemoryOpcode BY_SIZE_LOG2[] = {A64_STRB, A64_STRH, A64_STR32, A64_STR};
  IrLocation value = operands[2];
  Address address = load_address(emitter, store, operands, value.kind == IR_IN_REGISTER);
  if (store->memory_type == IR_MEMORY_F32) {
    a64_emit_unary(emitter->assembler, A64_FCVT_TO_SINGLE, FIRST_FLOAT_SCRATCH,
                   load_float(emitter, value, FIRST_FLOAT_SCRATCH));
    access_address(emitter, A64_STR_SINGLE, FIRST_FLOAT_SCRATCH, address);
  } else if (ir_is_float_register(value)) {
    access_address(emitter, A64_STR_DOUBLE, ir_get_register_number(value), address);
  } else {
    access_address(emitter, BY_SIZE_LOG2[__builtin_ctz(ir_get_memory_bytes(store->memory_type))],
                   load_general_or_zero(emitter, value, SECOND_SCRATCH), address);
  }
}

/* Conditions */

/* Sets the flags, and returns the condition code that says whether `condition` holds. */
static A64Condition emit_comparison(IrEmitter *emitter, IrCondition condition, IrLocation left, IrLocation right) {
  /* Indexed by condition / 2, and for integers first by whether the operands are swapped. */
  static constexpr A64Condition FLOAT[] = {A64_EQ, A64_MI, A64_LS};
  static constexpr A64Condition INTEGER[2][4] = {{A64_EQ, A64_LT, A64_LE, A64_LO}, {A64_EQ, A64_GT, A64_GE, A64_HI}};
  Assembler *assembler = emitter->assembler;
  if (left.type == IR_F64) {
    A64Register left_register = load_float(emitter, left, FIRST_FLOAT_SCRATCH);
    a64_compare_floats(assembler, left_register, load_float(emitter, right, SECOND_FLOAT_SCRATCH));
    return FLOAT[condition / 2] ^ (condition & 1);
  }
  bool is_swapped = left.kind == IR_IN_CONSTANT;
  A64Register first = load_general(emitter, is_swapped ? right : left, FIRST_SCRATCH);
  IrLocation second = is_swapped ? left : right;
  if (second.kind == IR_IN_CONSTANT)
    a64_compare_immediate(assembler, first, ir_get_constant_bits(emitter, second));
  else
    a64_emit_binary(assembler, A64_SUBS, A64_ZERO, first, load_general(emitter, second, SECOND_SCRATCH));
  return INTEGER[is_swapped][condition / 2] ^ (condition & 1);
}

static void emit_branch(IrEmitter *emitter, IrCondition condition, IrLocation left, IrLocation right,
                        AssemblerLabel *label) {
  if (left.type != IR_F64 && (condition == IR_EQ || condition == IR_NE) && is_zero_constant(emitter, right))
    (condition == IR_EQ ? a64_jump_if_zero : a64_jump_if_nonzero)(emitter->assembler,
                                                                  load_general(emitter, left, FIRST_SCRATCH), label);
  else
    a64_jump_if(emitter->assembler, emit_comparison(emitter, condition, left, right), label);
}

static void emit_select(IrEmitter *emitter, IrCondition condition, IrLocation result, const IrLocation *operands) {
  A64Condition code = emit_comparison(emitter, condition, operands[0], operands[1]);
  A64Register destination = ir_get_register_number(result);
  if (ir_is_float_register(result)) {
    A64Register if_true = load_float(emitter, operands[2], FIRST_FLOAT_SCRATCH);
    a64_select_float_if(emitter->assembler, code, destination, if_true,
                        load_float(emitter, operands[3], SECOND_FLOAT_SCRATCH));
  } else {
    A64Register if_true = load_general_or_zero(emitter, operands[2], FIRST_SCRATCH);
    a64_select_if(emitter->assembler, code, destination, if_true,
                  load_general_or_zero(emitter, operands[3], SECOND_SCRATCH));
  }
}

/* Arithmetic */

static constexpr A64BinaryOpcode BINARY_OPCODES[] = {
    [IR_ADD] = A64_ADD,   [IR_SUB] = A64_SUB,   [IR_MUL] = A64_MUL,   [IR_MUL_HIGH] = A64_UMULH,
    [IR_DIV] = A64_SDIV,  [IR_UDIV] = A64_UDIV, [IR_AND] = A64_AND,   [IR_OR] = A64_ORR,
    [IR_XOR] = A64_EOR,   [IR_SHL] = A64_LSL,   [IR_SHR] = A64_LSR,   [IR_SAR] = A64_ASR,
    [IR_FADD] = A64_FADD, [IR_FSUB] = A64_FSUB, [IR_FMUL] = A64_FMUL, [IR_FDIV] = A64_FDIV};

/* Returns false, and emits nothing, if `opcode` has no form that takes `immediate`. */
static bool try_emit_with_immediate(Assembler *assembler, IrOpcode opcode, A64Register result, A64Register left,
                                    uint64_t immediate) {
  static constexpr A64LogicalOpcode LOGICAL_OPCODES[] = {
      [IR_AND] = A64_AND_IMM, [IR_OR] = A64_ORR_IMM, [IR_XOR] = A64_EOR_IMM};
  if (opcode == IR_ADD || opcode == IR_SUB)
    a64_add_immediate(assembler, result, left, (int64_t)(opcode == IR_ADD ? immediate : -immediate));
  else if (opcode == IR_SHL || opcode == IR_SHR || opcode == IR_SAR)
    a64_shift_immediate(assembler, BINARY_OPCODES[opcode], result, left, immediate % 64);
  else if ((opcode == IR_AND || opcode == IR_OR || opcode == IR_XOR) && a64_is_bitmask_immediate(immediate))
    a64_emit_logical(assembler, LOGICAL_OPCODES[opcode], result, left, immediate);
  else
    return false;
  return true;
}

static void emit_integer_arithmetic(IrEmitter *emitter, IrOpcode opcode, A64Register result, IrLocation left,
                                    IrLocation right) {
  bool is_right_constant = right.kind == IR_IN_CONSTANT;
  A64Register first = (is_right_constant ? load_general : load_general_or_zero)(emitter, left, FIRST_SCRATCH);
  if (is_right_constant && try_emit_with_immediate(emitter->assembler, opcode, result, first,
                                                   (uint64_t)ir_get_constant_bits(emitter, right)))
    return;
  a64_emit_binary(emitter->assembler, BINARY_OPCODES[opcode], result, first,
                  load_general(emitter, right, SECOND_SCRATCH));
}

static void emit_float_arithmetic(IrEmitter *emitter, IrOpcode opcode, A64Register result, IrLocation left,
                                  IrLocation right) {
  A64Register first = load_float(emitter, left, FIRST_FLOAT_SCRATCH);
  a64_emit_binary(emitter->assembler, BINARY_OPCODES[opcode], result, first,
                  load_float(emitter, right, SECOND_FLOAT_SCRATCH));
}

static void emit_float_unary(IrEmitter *emitter, IrOpcode opcode, A64Register result, IrLocation operand) {
  static constexpr A64UnaryOpcode OPCODES[] = {[IR_FNEG] = A64_FNEG,
                                               [IR_FABS] = A64_FABS,
                                               [IR_FSQRT] = A64_FSQRT,
                                               [IR_FFLOOR] = A64_FRINTM,
                                               [IR_FCEIL] = A64_FRINTP,
                                               [IR_F64_TO_F32] = A64_FCVT_TO_SINGLE,
                                               [IR_F32_TO_F64] = A64_FCVT_TO_DOUBLE};
  a64_emit_unary(emitter->assembler, OPCODES[opcode], result, load_float(emitter, operand, result));
}

static void emit_extension(IrEmitter *emitter, IrMemoryType type, A64Register result, IrLocation operand) {
  static constexpr A64UnaryOpcode OPCODES[] = {
      [IR_MEMORY_I8] = A64_SXTB,  [IR_MEMORY_U8] = A64_UXTB,  [IR_MEMORY_I16] = A64_SXTH, [IR_MEMORY_U16] = A64_UXTH,
      [IR_MEMORY_I32] = A64_SXTW, [IR_MEMORY_U32] = A64_UXTW, [IR_MEMORY_I64] = A64_MOV};
  ASSERT(type <= IR_MEMORY_I64);
  a64_emit_unary(emitter->assembler, OPCODES[type], result, load_general(emitter, operand, result));
}

/* fcvtzs saturates, which gives INT64_MIN only below the range. NaN and values from 2^63 up need the select. */
static void emit_truncation(IrEmitter *emitter, A64Register result, IrLocation operand) {
  Assembler *assembler = emitter->assembler;
  A64Register value = load_float(emitter, operand, FIRST_FLOAT_SCRATCH);
  move_to_float(emitter, SECOND_FLOAT_SCRATCH, ir_in_constant(ir_f64(emitter->function, 0x1p63)));
  a64_emit_unary(assembler, A64_FCVTZS, result, value);
  a64_compare_floats(assembler, value, SECOND_FLOAT_SCRATCH);
  a64_move_immediate(assembler, FIRST_SCRATCH, (uint64_t)INT64_MIN);
  a64_select_if(assembler, A64_MI, result, result, FIRST_SCRATCH);
}

static void emit_operation(IrEmitter *emitter, const IrValue *instruction, IrLocation result,
                           const IrLocation *operands) {
  Assembler *assembler = emitter->assembler;
  IrOpcode opcode = instruction->opcode;
  A64Register reg = ir_get_register_number(result);
  switch (opcode) {
  case IR_ADD:
  case IR_SUB:
  case IR_MUL:
  case IR_MUL_HIGH:
  case IR_DIV:
  case IR_UDIV:
  case IR_AND:
  case IR_OR:
  case IR_XOR:
  case IR_SHL:
  case IR_SHR:
  case IR_SAR: emit_integer_arithmetic(emitter, opcode, reg, operands[0], operands[1]); break;
  case IR_EXTEND: emit_extension(emitter, instruction->memory_type, reg, operands[0]); break;
  case IR_FADD:
  case IR_FSUB:
  case IR_FMUL:
  case IR_FDIV: emit_float_arithmetic(emitter, opcode, reg, operands[0], operands[1]); break;
  case IR_FNEG:
  case IR_FABS:
  case IR_FSQRT:
  case IR_FFLOOR:
  case IR_FCEIL:
  case IR_F64_TO_F32:
  case IR_F32_TO_F64: emit_float_unary(emitter, opcode, reg, operands[0]); break;
  case IR_I64_TO_F64:
    a64_emit_unary(assembler, A64_SCVTF, reg, load_general(emitter, operands[0], FIRST_SCRATCH));
    break;
  case IR_F64_TO_I64: emit_truncation(emitter, reg, operands[0]); break;
  case IR_SHAPE:
    a64_access_memory(assembler, A64_LDR32, reg, load_general(emitter, operands[0], reg), 0);
    a64_shift_immediate(assembler, A64_LSR, reg, reg, HEADER_SHAPE_SHIFT);
    break;
  case IR_COMPARE:
    a64_set_if(assembler, emit_comparison(emitter, instruction->condition, operands[0], operands[1]), reg);
    break;
  case IR_SELECT: emit_select(emitter, instruction->condition, result, operands); break;
  case IR_STACK_ADDRESS: a64_add_immediate(assembler, reg, A64_FP, instruction->immediate); break;
  case IR_LOAD: emit_load(emitter, instruction, reg, operands); break;
  case IR_STORE: emit_store(emitter, instruction, operands); break;
  default: ASSERT(opcode >= IR_F64_TO_BITS && opcode <= IR_BITS_TO_REF); emit_move(emitter, result, operands[0]);
  }
}

static void emit_allocation(IrEmitter *emitter, IrLocation result, IrLocation bytes, IrLocation header,
                            AssemblerLabel *slow_path) {
  Assembler *assembler = emitter->assembler;
  A64Register object = ir_get_register_number(result), new_top = SECOND_SCRATCH, limit = A64_X16;
  a64_move_immediate(assembler, FIRST_SCRATCH, (uintptr_t)emitter->function->runtime->heap.top);
  a64_access_memory(assembler, A64_LDR, object, FIRST_SCRATCH, 0);
  emit_integer_arithmetic(emitter, IR_ADD, new_top, result,
                          bytes); /* preserves FIRST_SCRATCH: `result` is a register */
  a64_access_memory(assembler, A64_LDR, limit, FIRST_SCRATCH, sizeof(char *));
  a64_emit_binary(assembler, A64_SUBS, A64_ZERO, new_top, limit);
  a64_jump_if(assembler, A64_HI, slow_path);
  a64_access_memory(assembler, A64_STR, new_top, FIRST_SCRATCH, 0);
  a64_access_memory(assembler, A64_STR, load_general(emitter, header, SECOND_SCRATCH), object, 0);
  constexpr int PSTL2KEEP = 0x13;
  a64_access_memory(assembler, A64_PRFM, (A64Register)PSTL2KEEP, object, ALBEDO_EDEN_STEP); /* as in albedo_inline.h */
}

/* Frames and calls */

static void transfer_saved_registers(IrEmitter *emitter, bool is_saving) {
  int32_t offset = emitter->saved_offset;
  for (IrRegisterSet remaining = emitter->saved_registers; remaining; remaining &= remaining - 1, offset += 8) {
    IrLocation saved = ir_in_register((unsigned)__builtin_ctzll(remaining)), slot = {IR_IN_FRAME, saved.type, offset};
    emit_move(emitter, is_saving ? slot : saved, is_saving ? saved : slot);
    A64Register reg = ir_get_register_number(saved);
    unsigned dwarf_register = ir_is_float_register(saved) ? a64_get_float_dwarf_register(reg) : reg;
    if (is_saving)
      unwind_save_register(emitter->assembler, dwarf_register, (uint32_t)(IR_FRAME_RECORD_BYTES - offset));
    else
      unwind_restore_register(emitter->assembler, dwarf_register);
  }
}

static void emit_prologue(IrEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  a64_access_pair(assembler, A64_STP_PRE_INDEX, A64_FP, A64_LR, A64_SP, -IR_FRAME_RECORD_BYTES);
  unwind_set_cfa_offset(assembler, IR_FRAME_RECORD_BYTES);
  unwind_save_register(assembler, A64_FP, IR_FRAME_RECORD_BYTES);
  unwind_save_register(assembler, A64_LR, IR_FRAME_RECORD_BYTES - 8);
  a64_emit_unary(assembler, A64_MOV, A64_FP, A64_SP);
  unwind_set_cfa(assembler, A64_FP, IR_FRAME_RECORD_BYTES);
  a64_add_immediate(assembler, A64_SP, A64_SP, -(int64_t)emitter->frame_bytes);
  transfer_saved_registers(emitter, true);
}

static void emit_epilogue(IrEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  unwind_remember_state(assembler);
  transfer_saved_registers(emitter, false);
  if (emitter->frame_bytes) a64_emit_unary(assembler, A64_MOV, A64_SP, A64_FP);
  a64_access_pair(assembler, A64_LDP_POST_INDEX, A64_FP, A64_LR, A64_SP, IR_FRAME_RECORD_BYTES);
  unwind_set_cfa(assembler, A64_SP, 0);
  unwind_restore_register(assembler, A64_FP);
  unwind_restore_register(assembler, A64_LR);
  a64_emit_return(assembler);
  unwind_restore_state(assembler);
}

/* On Linux, variadic arguments are passed like fixed ones. */
static void emit_call(IrEmitter *emitter, IrLocation target, [[maybe_unused]] uint32_t float_register_count) {
  a64_call_register(emitter->assembler, load_general(emitter, target, FIRST_SCRATCH));
}

static_assert(offsetof(IrAnchor, previous) == 0 && offsetof(IrAnchor, frame_pointer) == 8 &&
                  offsetof(IrAnchor, trap) == offsetof(IrAnchor, return_address) + 8,
              "emit_anchor_push stores the members in pairs");

static void emit_anchor_push(IrEmitter *emitter, AssemblerLabel *return_address) {
  Assembler *assembler = emitter->assembler;
  A64Register list_head = FIRST_SCRATCH, anchor = SECOND_SCRATCH, member = A64_X16;
  a64_move_immediate(assembler, list_head, (uintptr_t)&emitter->function->runtime->anchor);
  a64_add_immediate(assembler, anchor, A64_FP, emitter->anchor_offset);
  a64_access_memory(assembler, A64_LDR, member, list_head, 0);
  a64_access_pair(assembler, A64_STP, member, A64_FP, anchor, offsetof(IrAnchor, previous));
  a64_load_label_address(assembler, member, return_address);
  a64_access_pair(assembler, A64_STP, member, A64_ZERO, anchor, offsetof(IrAnchor, return_address));
  a64_access_memory(assembler, A64_STR, anchor, list_head, 0);
}

static void emit_anchor_pop(IrEmitter *emitter) {
  a64_move_immediate(emitter->assembler, FIRST_SCRATCH, (uintptr_t)&emitter->function->runtime->anchor);
  access_frame(emitter, A64_LDR, SECOND_SCRATCH, emitter->anchor_offset + (int32_t)offsetof(IrAnchor, previous));
  a64_access_memory(emitter->assembler, A64_STR, SECOND_SCRATCH, FIRST_SCRATCH, 0);
}

/* Shared by all functions. It takes the IrCode in x17, and lays the registers out by their numbers. `hint 34` is the
   BTI landing pad. */
[[gnu::visibility("hidden")]] void ir_trap_trampoline();
__asm__(".pushsection .text\n"
        ".macro transfer_pair operation, class, first, second, first_index\n"
        "  \\operation \\class\\first, \\class\\second, [sp, 8 * (\\first_index + \\first)]\n"
        ".endm\n"
        ".macro transfer_pairs operation, class, first_index, first, second, others:vararg\n"
        "  transfer_pair \\operation, \\class, \\first, \\second, \\first_index\n"
        "  .ifnb \\others; transfer_pairs \\operation, \\class, \\first_index, \\others; .endif\n"
        ".endm\n"
        ".macro transfer_registers operation\n"
        "  transfer_pairs \\operation, x, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13\n"
        "  transfer_pairs \\operation, x, 0, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28\n"
        "  transfer_pairs \\operation, d, 32, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "  transfer_pairs \\operation, d, 32, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29\n"
        ".endm\n"
        ".p2align 4; .globl ir_trap_trampoline; .hidden ir_trap_trampoline; .type ir_trap_trampoline, %function\n"
        "ir_trap_trampoline: .cfi_startproc\n"
        "  hint 34\n"
        "  stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
        "  mov x29, sp; .cfi_def_cfa_register x29\n"
        "  sub sp, sp, 512\n"
        "  transfer_registers stp\n"
        "  mov x0, x17; mov x1, sp; mov x2, x30; ldr x3, [x29]\n"
        "  ldr x16, [x0]; blr x16\n"
        "  transfer_registers ldp\n"
        "  mov sp, x29\n"
        "  ldp x29, x30, [sp], 16; .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30\n"
        "  ret\n"
        ".cfi_endproc; .size ir_trap_trampoline, . - ir_trap_trampoline\n"
        ".purgem transfer_pair; .purgem transfer_pairs; .purgem transfer_registers; .popsection");

static void emit_trap_entry(IrEmitter *emitter, IrCode *code) {
  a64_move_immediate(emitter->assembler, A64_X17, (uintptr_t)code);
  a64_jump_to_address(emitter->assembler, (uintptr_t)ir_trap_trampoline);
}

#define REGISTER_RANGE(first, last) ((2ULL << (last)) - (1ULL << (first)))

const IrMachine *ir_get_machine() {
  enum { D0 = IR_FIRST_FLOAT_REGISTER };
  static const IrMachine MACHINE = {
      .allocatable_registers = REGISTER_RANGE(0, 13) | REGISTER_RANGE(19, 28) | REGISTER_RANGE(D0, D0 + 29),
      .callee_saved_registers = REGISTER_RANGE(19, 28) | REGISTER_RANGE(D0 + 8, D0 + 15),
      .argument_registers = {{A64_X0, A64_X1, A64_X2, A64_X3, A64_X4, A64_X5, A64_X6, A64_X7},
                             {D0, D0 + 1, D0 + 2, D0 + 3, D0 + 4, D0 + 5, D0 + 6, D0 + 7}},
      .argument_register_counts = {8, 8},
      .result_registers = {A64_X0, D0},
      .status_register = A64_X1,
      .call_target_register = A64_X9,
      .cycle_register = SECOND_SCRATCH,
      .bind_label = a64_bind_label,
      .emit_jump = a64_jump_to_label,
      .emit_local_call = a64_call_label,
      .align_code = a64_align_code,
      .emit_prologue = emit_prologue,
      .emit_epilogue = emit_epilogue,
      .emit_move = emit_move,
      .emit_operation = emit_operation,
      .emit_branch = emit_branch,
      .emit_allocation = emit_allocation,
      .emit_call = emit_call,
      .emit_anchor_push = emit_anchor_push,
      .emit_anchor_pop = emit_anchor_pop,
      .emit_trap_entry = emit_trap_entry,
  };
  return &MACHINE;
}

#endif
