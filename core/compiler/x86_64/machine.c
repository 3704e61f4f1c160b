/* The lowering for x86-64 with the System V ABI. It needs SSE4.1. The scratch registers are rax, r11 and xmm15. */
#include "compiler/machine.h"

#if CODEGEN_X86_64

#include "codegen/x86_64/assembler.h"

#include <stdckdint.h>
#include <sys/platform/x86.h>

enum { ROUND_DOWN = 9, ROUND_UP = 10 }; /* the immediates of roundsd */

/* Operands */

static bool is_register(IrLocation location, X86Register reg) {
  return location.kind == IR_IN_REGISTER && ir_get_register_number(location) == reg;
}

static bool get_immediate(const IrEmitter *emitter, IrLocation location, int32_t *immediate) {
  return location.kind == IR_IN_CONSTANT && !ckd_add(immediate, ir_get_constant_bits(emitter, location), 0);
}

/* `location` is a register or a frame slot. */
static X86Operand get_operand(IrLocation location) {
  ASSERT(location.kind == IR_IN_REGISTER || location.kind == IR_IN_FRAME);
  return location.kind == IR_IN_REGISTER ? x86_register(ir_get_register_number(location))
                                         : x86_memory(X86_RBP, location.index);
}

/* A constant operand is read from the pool. */
static void emit_binary(IrEmitter *emitter, X86Opcode opcode, X86Register reg, IrLocation operand) {
  if (operand.kind == IR_IN_CONSTANT)
    x86_emit_rip_relative(emitter->assembler, opcode, reg, ir_get_constant_label(emitter, operand));
  else
    x86_emit_binary(emitter->assembler, opcode, reg, get_operand(operand));
}

/* It preserves the flags, as does move_to_float. */
static void move_to_general(IrEmitter *emitter, X86Register reg, IrLocation source) {
  if (source.kind == IR_IN_CONSTANT)
    x86_move_immediate(emitter->assembler, reg, (uint64_t)ir_get_constant_bits(emitter, source));
  else if (ir_is_float_register(source))
    x86_emit_binary(emitter->assembler, X86_MOVQ_FROM_XMM, ir_get_register_number(source), x86_register(reg));
  else if (!is_register(source, reg))
    emit_binary(emitter, X86_MOV, reg, source);
}

static void move_to_float(IrEmitter *emitter, X86Register reg, IrLocation source) {
  if (source.kind != IR_IN_REGISTER)
    emit_binary(emitter, X86_MOVSD, reg, source);
  else if (!ir_is_float_register(source))
    emit_binary(emitter, X86_MOVQ_TO_XMM, reg, source);
  else if (!is_register(source, reg))
    emit_binary(emitter, X86_MOVAPS, reg, source);
}

/* These two return the register of `location`, or load it into `scratch`. */
static X86Register load_general(IrEmitter *emitter, IrLocation location, X86Register scratch) {
  if (location.kind == IR_IN_REGISTER) return ir_get_register_number(location);
  move_to_general(emitter, scratch, location);
  return scratch;
}

static X86Register load_float(IrEmitter *emitter, IrLocation location, X86Register scratch) {
  if (location.kind == IR_IN_REGISTER) return ir_get_register_number(location);
  move_to_float(emitter, scratch, location);
  return scratch;
}

static X86Operand load_if_constant(IrEmitter *emitter, IrLocation location, X86Register scratch) {
  return location.kind == IR_IN_CONSTANT ? x86_register(load_general(emitter, location, scratch))
                                         : get_operand(location);
}

/* Stores and loads */

/* It may use rax. */
static void store_value(IrEmitter *emitter, X86Operand address, IrMemoryType type, IrLocation value) {
  static constexpr X86Opcode FROM_REGISTER[] = {X86_STORE8, X86_STORE16, X86_STORE32, X86_STORE};
  static constexpr X86ImmediateOpcode FROM_IMMEDIATE[] = {X86_STORE8_IMM, X86_STORE16_IMM, X86_STORE32_IMM,
                                                          X86_STORE_IMM};
  Assembler *assembler = emitter->assembler;
  int width = __builtin_ctz(ir_get_memory_bytes(type));
  int32_t immediate;
  if (type == IR_MEMORY_F32) {
    move_to_float(emitter, X86_XMM15, value);
    x86_emit_binary(assembler, X86_CVTSD2SS, X86_XMM15, x86_register(X86_XMM15));
    x86_emit_binary(assembler, X86_MOVSS_STORE, X86_XMM15, address);
  } else if (ir_is_float_register(value)) {
    x86_emit_binary(assembler, X86_MOVSD_STORE, ir_get_register_number(value), address);
  } else if (get_immediate(emitter, value, &immediate)) {
    immediate = width == 0 ? (int8_t)immediate : width == 1 ? (int16_t)immediate : immediate;
    x86_emit_immediate(assembler, FROM_IMMEDIATE[width], address, immediate);
  } else {
    x86_emit_binary(assembler, FROM_REGISTER[width], load_general(emitter, value, X86_RAX), address);
  }
}

static void emit_move(IrEmitter *emitter, IrLocation destination, IrLocation source) {
  if (destination.kind == IR_IN_FRAME)
    store_value(emitter, get_operand(destination), IR_MEMORY_I64, source);
  else if (ir_is_float_register(destination))
    move_to_float(emitter, ir_get_register_number(destination), source);
  else
    move_to_general(emitter, ir_get_register_number(destination), source);
}

/* The result may use r11, and never rax. */
static X86Operand load_address(IrEmitter *emitter, const IrValue *access, const IrLocation *operands) {
  X86Register base = load_general(emitter, operands[0], X86_R11);
  if (operands[1].kind == IR_NOWHERE) return x86_memory(base, (int32_t)access->immediate);
  X86Register index = load_general(emitter, operands[1], base == X86_R11 ? X86_RAX : X86_R11);
  X86Operand address = x86_indexed_memory(base, index, 1U << access->scale_shift, (int32_t)access->immediate);
  if (index != X86_RAX) return address;
  x86_emit_binary(emitter->assembler, X86_LEA, X86_R11, address);
  return x86_memory(X86_R11, 0);
}

static void load_value(IrEmitter *emitter, X86Register result, IrMemoryType type, X86Operand source) {
  static constexpr X86Opcode OPCODES[] = {X86_MOVSX8, X86_MOVZX8, X86_MOVSX16, X86_MOVZX16, X86_MOVSX32,
                                          X86_MOV32,  X86_MOV,    X86_MOVSS,   X86_MOVSD,   X86_MOV};
  x86_emit_binary(emitter->assembler, OPCODES[type], result, source);
  if (type == IR_MEMORY_F32) x86_emit_binary(emitter->assembler, X86_CVTSS2SD, result, x86_register(result));
}

/* Conditions */

static bool needs_parity_check(IrCondition condition, IrLocation left) {
  return left.type == IR_F64 && condition <= IR_NE;
}

/* Sets the flags, and returns the condition code that says whether `condition` holds. It may use rax. */
static X86Condition emit_comparison(IrEmitter *emitter, IrCondition condition, IrLocation left, IrLocation right) {
  /* By condition / 2. The operands of floats are always swapped, since "above" is false for NaN. */
  static constexpr X86Condition FLOAT[] = {X86_EQUAL, X86_ABOVE, X86_ABOVE_OR_EQUAL};
  static constexpr X86Condition INTEGER[2][4] = {{X86_EQUAL, X86_LESS, X86_LESS_OR_EQUAL, X86_BELOW},
                                                 {X86_EQUAL, X86_GREATER, X86_GREATER_OR_EQUAL, X86_ABOVE}};
  if (left.type == IR_F64) {
    emit_binary(emitter, X86_UCOMISD, load_float(emitter, right, X86_XMM15), left);
    return FLOAT[condition / 2] ^ (condition & 1);
  }
  bool is_swapped = left.kind == IR_IN_CONSTANT;
  IrLocation first = is_swapped ? right : left, second = is_swapped ? left : right;
  int32_t immediate;
  if (!get_immediate(emitter, second, &immediate))
    emit_binary(emitter, X86_CMP, load_general(emitter, first, X86_RAX), second);
  else if (!immediate && first.kind == IR_IN_REGISTER)
    emit_binary(emitter, X86_TEST, ir_get_register_number(first), first);
  else
    x86_emit_immediate(emitter->assembler, X86_CMP_IMM, load_if_constant(emitter, first, X86_RAX), immediate);
  return INTEGER[is_swapped][condition / 2] ^ (condition & 1);
}

static void emit_branch(IrEmitter *emitter, IrCondition condition, IrLocation left, IrLocation right,
                        AssemblerLabel *label) {
  X86Condition code = emit_comparison(emitter, condition, left, right);
  AssemblerLabel unordered = {};
  if (needs_parity_check(condition, left))
    x86_jump_if(emitter->assembler, X86_PARITY, condition == IR_NE ? label : &unordered);
  x86_jump_if(emitter->assembler, code, label);
  x86_bind_label(emitter->assembler, &unordered);
}

static void emit_branching_select(IrEmitter *emitter, IrCondition condition, IrLocation result,
                                  const IrLocation *operands) {
  AssemblerLabel holds = {}, done = {};
  emit_branch(emitter, condition, operands[0], operands[1], &holds);
  emit_move(emitter, result, operands[3]);
  x86_jump_to_label(emitter->assembler, &done);
  x86_bind_label(emitter->assembler, &holds);
  emit_move(emitter, result, operands[2]);
  x86_bind_label(emitter->assembler, &done);
}

static void emit_float_arithmetic(IrEmitter *emitter, X86Opcode opcode, X86Register result, IrLocation left,
                                  IrLocation right) {
  X86Register target = is_register(right, result) && !is_register(left, result) ? X86_XMM15 : result;
  move_to_float(emitter, target, left);
  emit_binary(emitter, opcode, target, right);
  if (target != result) x86_emit_binary(emitter->assembler, X86_MOVAPS, result, x86_register(target));
}

static bool is_same_pair(const IrLocation *pair, IrLocation first, IrLocation second) {
  return ir_is_same_location(pair[0], first) && ir_is_same_location(pair[1], second);
}

static void emit_select(IrEmitter *emitter, IrCondition condition, IrLocation result, const IrLocation *operands) {
  IrLocation if_true = operands[2], if_false = operands[3];
  X86Register reg = ir_get_register_number(result);
  if (ir_is_float_register(result) && condition == IR_LT && is_same_pair(operands, if_true, if_false)) {
    emit_float_arithmetic(emitter, X86_MINSD, reg, if_true, if_false);
  } else if (ir_is_float_register(result) && condition == IR_LT && is_same_pair(operands, if_false, if_true)) {
    emit_float_arithmetic(emitter, X86_MAXSD, reg, if_true, if_false);
  } else if (ir_is_float_register(result) || needs_parity_check(condition, operands[0])) {
    emit_branching_select(emitter, condition, result, operands);
  } else {
    X86Condition code = emit_comparison(emitter, condition, operands[0], operands[1]);
    bool is_negated = is_register(if_true, reg);
    move_to_general(emitter, reg, is_negated ? if_true : if_false);
    x86_move_if(emitter->assembler, code ^ is_negated, reg,
                load_if_constant(emitter, is_negated ? if_false : if_true, X86_RAX));
  }
}

static void emit_compare(IrEmitter *emitter, IrCondition condition, IrLocation result, const IrLocation *operands) {
  if (needs_parity_check(condition, operands[0])) {
    IrLocation select[] = {operands[0], operands[1], ir_locate_integer(emitter, 1), ir_locate_integer(emitter, 0)};
    emit_branching_select(emitter, condition, result, select);
  } else {
    x86_set_if(emitter->assembler, emit_comparison(emitter, condition, operands[0], operands[1]), get_operand(result));
    emit_binary(emitter, X86_MOVZX8, ir_get_register_number(result), result);
  }
}

/* Arithmetic */

static void emit_integer_arithmetic(IrEmitter *emitter, const IrValue *instruction, X86Register result, IrLocation left,
                                    IrLocation right) {
  /* NOLINTBEGIN(bugprone-invalid-enum-default-initialization): only the listed opcodes are looked up */
  static constexpr X86Opcode OPCODES[] = {[IR_ADD] = X86_ADD, [IR_SUB] = X86_SUB, [IR_MUL] = X86_IMUL,
                                          [IR_AND] = X86_AND, [IR_OR] = X86_OR,   [IR_XOR] = X86_XOR};
  static constexpr X86ImmediateOpcode WITH_IMMEDIATE[] = {[IR_ADD] = X86_ADD_IMM,
                                                          [IR_SUB] = X86_SUB_IMM,
                                                          [IR_AND] = X86_AND_IMM,
                                                          [IR_OR] = X86_OR_IMM,
                                                          [IR_XOR] = X86_XOR_IMM};
  /* NOLINTEND(bugprone-invalid-enum-default-initialization) */
  Assembler *assembler = emitter->assembler;
  IrOpcode opcode = instruction->opcode;
  int32_t immediate = 0;
  bool has_immediate = get_immediate(emitter, right, &immediate);
  if (is_register(right, result) && opcode != IR_SUB) {
    emit_binary(emitter, OPCODES[opcode], result, left);
  } else if (opcode == IR_ADD && left.kind == IR_IN_REGISTER && !is_register(left, result) &&
             (has_immediate || right.kind == IR_IN_REGISTER)) {
    X86Register index = has_immediate ? X86_NO_REGISTER : ir_get_register_number(right);
    x86_emit_binary(assembler, X86_LEA, result,
                    x86_indexed_memory(ir_get_register_number(left), index, 1, has_immediate ? immediate : 0));
  } else if (opcode == IR_MUL && has_immediate) {
    x86_emit_ternary(assembler, X86_IMUL_IMM, result, load_if_constant(emitter, left, X86_RAX), immediate);
  } else {
    X86Register target = is_register(right, result) ? X86_RAX : result;
    move_to_general(emitter, target, left);
    if (has_immediate)
      x86_emit_immediate(assembler, WITH_IMMEDIATE[opcode], x86_register(target), immediate);
    else
      emit_binary(emitter, OPCODES[opcode], target, right);
    move_to_general(emitter, result, ir_in_register(target));
  }
}

static void emit_shift(IrEmitter *emitter, IrOpcode opcode, X86Register result, IrLocation value, IrLocation count) {
  static constexpr X86ImmediateOpcode BY_IMMEDIATE[] = {X86_SHL_IMM, X86_SHR_IMM, X86_SAR_IMM};
  static constexpr X86UnaryOpcode BY_CL[] = {X86_SHL_CL, X86_SHR_CL, X86_SAR_CL};
  if (count.kind == IR_IN_CONSTANT) {
    move_to_general(emitter, result, value);
    x86_emit_immediate(emitter->assembler, BY_IMMEDIATE[opcode - IR_SHL], x86_register(result),
                       ir_get_constant_bits(emitter, count) & 63);
    return;
  }
  move_to_general(emitter, X86_RAX, value);
  move_to_general(emitter, X86_R11, ir_in_register(X86_RCX));
  move_to_general(emitter, X86_RCX, count);
  x86_emit_unary(emitter->assembler, BY_CL[opcode - IR_SHL], x86_register(X86_RAX));
  move_to_general(emitter, X86_RCX, ir_in_register(X86_R11));
  move_to_general(emitter, result, ir_in_register(X86_RAX));
}

/* These instructions overwrite rdx, whose value waits in r11 meanwhile. */
static void emit_wide_multiplication(IrEmitter *emitter, X86Register result, IrLocation left, IrLocation right) {
  move_to_general(emitter, X86_RAX, right);
  move_to_general(emitter, X86_R11, ir_in_register(X86_RDX));
  x86_emit_unary(emitter->assembler, X86_MUL_WIDE, load_if_constant(emitter, left, X86_RDX));
  move_to_general(emitter, result, ir_in_register(X86_RDX));
  if (result != X86_RDX) move_to_general(emitter, X86_RDX, ir_in_register(X86_R11));
}

static void emit_division(IrEmitter *emitter, bool is_signed, X86Register result, IrLocation left, IrLocation right) {
  Assembler *assembler = emitter->assembler;
  /* The divisor goes to the result's register, or to r11 if that is rdx. */
  X86Register divisor = result == X86_RDX ? X86_R11 : result;
  move_to_general(emitter, X86_RAX, left);
  move_to_general(emitter, divisor, right);
  if (result != X86_RDX) move_to_general(emitter, X86_R11, ir_in_register(X86_RDX));
  AssemblerLabel divides = {}, done = {};
  if (is_signed) { /* idiv faults on INT64_MIN / -1 */
    x86_emit_immediate(assembler, X86_CMP_IMM, x86_register(divisor), -1);
    x86_jump_if(assembler, X86_NOT_EQUAL, &divides);
    x86_emit_unary(assembler, X86_NEG, x86_register(X86_RAX));
    x86_jump_to_label(assembler, &done);
    x86_bind_label(assembler, &divides);
    x86_emit_cqo(assembler);
  } else {
    x86_move_immediate(assembler, X86_RDX, 0);
  }
  x86_emit_unary(assembler, is_signed ? X86_IDIV : X86_DIV, x86_register(divisor));
  x86_bind_label(assembler, &done);
  if (result != X86_RDX) move_to_general(emitter, X86_RDX, ir_in_register(X86_R11));
  move_to_general(emitter, result, ir_in_register(X86_RAX));
}

/* These instructions merge into their destination. Copying the operand there first avoids a false dependency. */
static void emit_float_unary(IrEmitter *emitter, IrOpcode opcode, X86Register result, IrLocation operand) {
  Assembler *assembler = emitter->assembler;
  move_to_float(emitter, result, operand);
  if (opcode == IR_FNEG || opcode == IR_FABS) {
    move_to_float(emitter, X86_XMM15, ir_locate_integer(emitter, opcode == IR_FNEG ? INT64_MIN : INT64_MAX));
    x86_emit_binary(assembler, opcode == IR_FNEG ? X86_XORPS : X86_ANDPS, result, x86_register(X86_XMM15));
  } else if (opcode == IR_FFLOOR || opcode == IR_FCEIL) {
    x86_emit_ternary(assembler, X86_ROUNDSD, result, x86_register(result), opcode == IR_FFLOOR ? ROUND_DOWN : ROUND_UP);
  } else {
    X86Opcode encoding = opcode == IR_FSQRT ? X86_SQRTSD : opcode == IR_F64_TO_F32 ? X86_CVTSD2SS : X86_CVTSS2SD;
    x86_emit_binary(assembler, encoding, result, x86_register(result));
  }
}

static void emit_operation(IrEmitter *emitter, const IrValue *instruction, IrLocation result,
                           const IrLocation *operands) {
  static constexpr X86Opcode FLOAT_ARITHMETIC[] = {X86_ADDSD, X86_SUBSD, X86_MULSD, X86_DIVSD};
  Assembler *assembler = emitter->assembler;
  IrOpcode opcode = instruction->opcode;
  X86Register reg = ir_get_register_number(result);
  switch (opcode) {
  case IR_ADD:
  case IR_SUB:
  case IR_MUL:
  case IR_AND:
  case IR_OR:
  case IR_XOR: emit_integer_arithmetic(emitter, instruction, reg, operands[0], operands[1]); break;
  case IR_MUL_HIGH: emit_wide_multiplication(emitter, reg, operands[0], operands[1]); break;
  case IR_DIV:
  case IR_UDIV: emit_division(emitter, opcode == IR_DIV, reg, operands[0], operands[1]); break;
  case IR_SHL:
  case IR_SHR:
  case IR_SAR: emit_shift(emitter, opcode, reg, operands[0], operands[1]); break;
  case IR_EXTEND:
    load_value(emitter, reg, instruction->memory_type, load_if_constant(emitter, operands[0], X86_RAX));
    break;
  case IR_FADD:
  case IR_FSUB:
  case IR_FMUL:
  case IR_FDIV:
    emit_float_arithmetic(emitter, FLOAT_ARITHMETIC[opcode - IR_FADD], reg, operands[0], operands[1]);
    break;
  case IR_FNEG:
  case IR_FABS:
  case IR_FSQRT:
  case IR_FFLOOR:
  case IR_FCEIL:
  case IR_F64_TO_F32:
  case IR_F32_TO_F64: emit_float_unary(emitter, opcode, reg, operands[0]); break;
  case IR_I64_TO_F64:
    emit_binary(emitter, X86_XORPS, reg, result);
    emit_binary(emitter, X86_CVTSI2SD, reg, operands[0]);
    break;
  case IR_F64_TO_I64: emit_binary(emitter, X86_CVTTSD2SI, reg, operands[0]); break;
  case IR_SHAPE:
    load_value(emitter, reg, IR_MEMORY_U32, x86_memory(load_general(emitter, operands[0], X86_R11), 0));
    x86_emit_immediate(assembler, X86_SHR_IMM, x86_register(reg), HEADER_SHAPE_SHIFT);
    break;
  case IR_COMPARE: emit_compare(emitter, instruction->condition, result, operands); break;
  case IR_SELECT: emit_select(emitter, instruction->condition, result, operands); break;
  case IR_STACK_ADDRESS:
    x86_emit_binary(assembler, X86_LEA, reg, x86_memory(X86_RBP, (int32_t)instruction->immediate));
    break;
  case IR_LOAD: load_value(emitter, reg, instruction->memory_type, load_address(emitter, instruction, operands)); break;
  case IR_STORE:
    store_value(emitter, load_address(emitter, instruction, operands), instruction->memory_type, operands[2]);
    break;
  default: ASSERT(opcode >= IR_F64_TO_BITS && opcode <= IR_BITS_TO_REF); emit_move(emitter, result, operands[0]);
  }
}

static void emit_allocation(IrEmitter *emitter, IrLocation result, IrLocation bytes, IrLocation header,
                            AssemblerLabel *slow_path) {
  Assembler *assembler = emitter->assembler;
  x86_move_immediate(assembler, X86_R11, (uintptr_t)emitter->function->runtime->heap.top);
  x86_emit_binary(assembler, X86_MOV, ir_get_register_number(result), x86_memory(X86_R11, 0));
  emit_integer_arithmetic(emitter, &(IrValue){.opcode = IR_ADD}, X86_RAX, result, bytes);
  x86_emit_binary(assembler, X86_CMP, X86_RAX, x86_memory(X86_R11, sizeof(char *)));
  x86_jump_if(assembler, X86_ABOVE, slow_path);
  x86_emit_binary(assembler, X86_STORE, X86_RAX, x86_memory(X86_R11, 0));
  store_value(emitter, x86_memory(ir_get_register_number(result), 0), IR_MEMORY_I64, header);
  x86_emit_unary(assembler, X86_PREFETCHT1, x86_memory(X86_RAX, ALBEDO_EDEN_STEP)); /* as in albedo_inline.h */
}

/* Frames and calls */

static void transfer_saved_registers(IrEmitter *emitter, bool is_saving) {
  int32_t offset = emitter->saved_offset;
  for (IrRegisterSet remaining = emitter->saved_registers; remaining; remaining &= remaining - 1, offset += 8) {
    X86Register reg = (X86Register)__builtin_ctzll(remaining);
    x86_emit_binary(emitter->assembler, is_saving ? X86_STORE : X86_MOV, reg, x86_memory(X86_RBP, offset));
    if (is_saving)
      unwind_save_register(emitter->assembler, x86_get_dwarf_register(reg), (uint32_t)(IR_FRAME_RECORD_BYTES - offset));
  }
}

static void emit_prologue(IrEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  x86_push_register(assembler, X86_RBP);
  unwind_set_cfa_offset(assembler, IR_FRAME_RECORD_BYTES);
  unwind_save_register(assembler, x86_get_dwarf_register(X86_RBP), IR_FRAME_RECORD_BYTES);
  x86_emit_binary(assembler, X86_MOV, X86_RBP, x86_register(X86_RSP));
  unwind_set_cfa(assembler, x86_get_dwarf_register(X86_RBP), IR_FRAME_RECORD_BYTES);
  if (emitter->frame_bytes)
    x86_emit_immediate(assembler, X86_SUB_IMM, x86_register(X86_RSP), (int32_t)emitter->frame_bytes);
  transfer_saved_registers(emitter, true);
}

static void emit_epilogue(IrEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  transfer_saved_registers(emitter, false);
  if (emitter->frame_bytes)
    x86_emit_immediate(assembler, X86_ADD_IMM, x86_register(X86_RSP), (int32_t)emitter->frame_bytes);
  x86_pop_register(assembler, X86_RBP);
  unwind_remember_state(assembler);
  unwind_set_cfa(assembler, x86_get_dwarf_register(X86_RSP), sizeof(void *));
  x86_emit_return(assembler);
  unwind_restore_state(assembler);
}

static void emit_call(IrEmitter *emitter, IrLocation target, uint32_t float_register_count) {
  X86Register reg = load_general(emitter, target, X86_R11);
  /* A variadic callee reads an upper bound of that count in al. */
  x86_move_immediate(emitter->assembler, X86_RAX, float_register_count);
  x86_emit_unary(emitter->assembler, X86_CALL, x86_register(reg));
}

static X86Operand get_anchor_member(const IrEmitter *emitter, size_t offset) {
  return x86_memory(X86_RBP, emitter->anchor_offset + (int32_t)offset);
}

static void emit_anchor_push(IrEmitter *emitter, AssemblerLabel *return_address) {
  Assembler *assembler = emitter->assembler;
  x86_move_immediate(assembler, X86_R11, (uintptr_t)&emitter->function->runtime->anchor);
  x86_emit_binary(assembler, X86_MOV, X86_RAX, x86_memory(X86_R11, 0));
  x86_emit_binary(assembler, X86_STORE, X86_RAX, get_anchor_member(emitter, offsetof(IrAnchor, previous)));
  x86_emit_binary(assembler, X86_STORE, X86_RBP, get_anchor_member(emitter, offsetof(IrAnchor, frame_pointer)));
  x86_emit_rip_relative(assembler, X86_LEA, X86_RAX, return_address);
  x86_emit_binary(assembler, X86_STORE, X86_RAX, get_anchor_member(emitter, offsetof(IrAnchor, return_address)));
  x86_emit_immediate(assembler, X86_STORE_IMM, get_anchor_member(emitter, offsetof(IrAnchor, trap)), 0);
  x86_emit_binary(assembler, X86_LEA, X86_RAX, get_anchor_member(emitter, 0));
  x86_emit_binary(assembler, X86_STORE, X86_RAX, x86_memory(X86_R11, 0));
}

static void emit_anchor_pop(IrEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  x86_move_immediate(assembler, X86_R11, (uintptr_t)&emitter->function->runtime->anchor);
  x86_emit_binary(assembler, X86_MOV, X86_RCX, get_anchor_member(emitter, offsetof(IrAnchor, previous)));
  x86_emit_binary(assembler, X86_STORE, X86_RCX, x86_memory(X86_R11, 0));
}

/* Shared by all functions. It takes the IrCode in r11, and lays the registers out by their numbers. */
[[gnu::visibility("hidden")]] void ir_trap_trampoline();
__asm__(".pushsection .text\n"
        ".macro transfer_register name, number, is_saving\n"
        "  .if \\is_saving; movq %\\name, 8 * \\number(%rsp); .else; movq 8 * \\number(%rsp), %\\name; .endif\n"
        ".endm\n"
        ".macro transfer_registers is_saving\n"
        "  transfer_register rcx, 1, \\is_saving; transfer_register rdx, 2, \\is_saving\n"
        "  transfer_register rbx, 3, \\is_saving; transfer_register rsi, 6, \\is_saving\n"
        "  transfer_register rdi, 7, \\is_saving\n"
        "  .irp n, 8, 9, 10, 12, 13, 14, 15; transfer_register r\\n, \\n, \\is_saving; .endr\n"
        "  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14\n"
        "    transfer_register xmm\\n, (32+\\n), \\is_saving\n"
        "  .endr\n"
        ".endm\n"
        ".p2align 4; .globl ir_trap_trampoline; .hidden ir_trap_trampoline; .type ir_trap_trampoline, @function\n"
        "ir_trap_trampoline: .cfi_startproc\n"
        "  push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
        "  mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
        "  sub $512, %rsp\n"
        "  transfer_registers 1\n"
        "  mov %r11, %rdi; mov %rsp, %rsi; mov 8(%rbp), %rdx; mov (%rbp), %rcx\n"
        "  call *(%rdi)\n"
        "  transfer_registers 0\n"
        "  leave; .cfi_def_cfa %rsp, 8\n"
        "  ret\n"
        ".cfi_endproc; .size ir_trap_trampoline, . - ir_trap_trampoline\n"
        ".purgem transfer_register; .purgem transfer_registers; .popsection");

static void emit_trap_entry(IrEmitter *emitter, IrCode *code) {
  x86_move_immediate(emitter->assembler, X86_R11, (uintptr_t)code);
  x86_jump_to_address(emitter->assembler, (uintptr_t)ir_trap_trampoline, X86_RAX);
}

const IrMachine *ir_get_machine() {
  enum { XMM = IR_FIRST_FLOAT_REGISTER };
  constexpr IrRegisterSet RESERVED = 1 << X86_RAX | 1 << X86_RSP | 1 << X86_RBP | 1 << X86_R11;
  static const IrMachine MACHINE = {
      .allocatable_registers = (0xffff & ~RESERVED) | 0x7fffULL << XMM,
      .callee_saved_registers = 1 << X86_RBX | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 | 1 << X86_R15,
      .argument_registers = {{X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9},
                             {XMM, XMM + 1, XMM + 2, XMM + 3, XMM + 4, XMM + 5, XMM + 6, XMM + 7}},
      .argument_register_counts = {6, 8},
      .result_registers = {X86_RAX, XMM},
      .status_register = X86_RDX,
      .call_target_register = X86_R10,
      .cycle_register = X86_R11,
      .bind_label = x86_bind_label,
      .emit_jump = x86_jump_to_label,
      .emit_local_call = x86_call_label,
      .align_code = x86_align_code,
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
  /* __builtin_cpu_supports would run cpuid when the library loads, and each cpuid exits a virtual machine. */
  return CPU_FEATURE_ACTIVE(SSE4_1) ? &MACHINE : nullptr;
}

#endif
