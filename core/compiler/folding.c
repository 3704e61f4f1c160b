/* Constant folding, algebraic simplification and strength reduction. Both the builder and the optimizer use them. */
#include "compiler/facts.h"

#include <math.h>
#include <stdckdint.h>

static double get_double(const IrValue *constant) {
  double value;
  memcpy(&value, &constant->immediate, sizeof value);
  return value;
}

static bool is_power_of_two(uint64_t value) { return value && !(value & (value - 1)); }

static void swap_operands(IrValue *instruction) {
  IrValue *first = instruction->operands[0];
  instruction->operands[0] = instruction->operands[1];
  instruction->operands[1] = first;
}

/* Puts a constant second, and other operands in the order of their definitions. */
static void order_operands(IrValue *instruction) {
  const IrValue *left = instruction->operands[0], *right = instruction->operands[1];
  if (!ir_is_constant(right) && (ir_is_constant(left) || left->id > right->id)) swap_operands(instruction);
}

static IrValue *add_with_constant(IrFunction *function, IrOpcode opcode, IrValue *left, uint64_t right) {
  return ir_binary(function, opcode, left, ir_i64(function, (int64_t)right));
}

static uint64_t evaluate_integer(IrOpcode opcode, uint64_t a, uint64_t b) {
  switch (opcode) {
  case IR_ADD: return a + b;
  case IR_SUB: return a - b;
  case IR_MUL: return a * b;
  case IR_MUL_HIGH: return (uint64_t)((__uint128_t)a * b >> 64);
  case IR_DIV: return !b ? 0 : b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
  case IR_UDIV: return b ? a / b : 0;
  case IR_AND: return a & b;
  case IR_OR: return a | b;
  case IR_XOR: return a ^ b;
  case IR_SHL: return a << (b & 63);
  case IR_SHR: return a >> (b & 63);
  default: return (uint64_t)((int64_t)a >> (b & 63));
  }
}

/* Multiplies by the reciprocal, rounded up: exact for a dividend below 2^63 (Granlund and Montgomery, theorem 4.2). */
static IrValue *divide_nonnegative(IrFunction *function, IrValue *dividend, uint64_t divisor) {
  unsigned shift = 63 - (unsigned)__builtin_clzll(divisor);
  if (!is_power_of_two(divisor))
    dividend =
        add_with_constant(function, IR_MUL_HIGH, dividend, (uint64_t)(((__uint128_t)1 << (64 + shift)) / divisor) + 1);
  return add_with_constant(function, IR_SHR, dividend, shift);
}

static bool is_addition_of_constant(const IrValue *value) {
  return value->opcode == IR_ADD && ir_is_constant(value->operands[1]);
}

static IrValue *fold_constant_operand(IrFunction *function, IrOpcode opcode, IrValue *left, uint64_t right) {
  switch (opcode) {
  case IR_ADD:
    if (is_addition_of_constant(left))
      return add_with_constant(function, IR_ADD, left->operands[0], (uint64_t)left->operands[1]->immediate + right);
    return right ? nullptr : left;
  case IR_SUB: return add_with_constant(function, IR_ADD, left, -right);
  case IR_MUL:
    if (!right) return ir_i64(function, 0);
    return is_power_of_two(right) ? add_with_constant(function, IR_SHL, left, (uint64_t)__builtin_ctzll(right))
                                  : nullptr;
  case IR_DIV:
  case IR_UDIV:
    if (right == 1) return left;
    if ((int64_t)right <= 0 || ir_get_range(function, left).minimum < 0) return nullptr;
    return divide_nonnegative(function, left, right);
  case IR_AND: {
    IrRange range = ir_get_range(function, left);
    bool keeps_range = is_power_of_two(right + 1) && range.minimum >= 0 && (uint64_t)range.maximum <= right;
    return !right ? ir_i64(function, 0) : right == UINT64_MAX || keeps_range ? left : nullptr;
  }
  case IR_XOR:
    if (right == 1 && left->opcode == IR_COMPARE) return ir_not(function, left);
    [[fallthrough]];
  case IR_OR: return right ? nullptr : left;
  case IR_SHL:
  case IR_SHR:
  case IR_SAR: return right & 63 ? nullptr : left;
  default: return nullptr;
  }
}

static IrValue *fold_integer(IrFunction *function, IrOpcode opcode, IrValue *left, IrValue *right) {
  if (ir_is_constant(right)) {
    if (!ir_is_constant(left)) return fold_constant_operand(function, opcode, left, (uint64_t)right->immediate);
    return ir_i64(function, (int64_t)evaluate_integer(opcode, (uint64_t)left->immediate, (uint64_t)right->immediate));
  }
  if (left != right) return nullptr;
  if (opcode == IR_SUB || opcode == IR_XOR) return ir_i64(function, 0);
  return opcode == IR_AND || opcode == IR_OR ? left : nullptr;
}

static IrValue *fold_float(IrFunction *function, IrOpcode opcode, IrValue *left, IrValue *right) {
  if (!ir_is_constant(right)) return nullptr;
  double b = get_double(right);
  if (ir_is_constant(left)) {
    double a = get_double(left);
    return ir_f64(function, opcode == IR_FADD ? a + b : opcode == IR_FSUB ? a - b : opcode == IR_FMUL ? a * b : a / b);
  }
  int exponent;
  bool has_exact_reciprocal = opcode == IR_FDIV && fabs(frexp(b, &exponent)) == 0.5 && isnormal(1 / b);
  return has_exact_reciprocal ? ir_binary(function, IR_FMUL, left, ir_f64(function, 1 / b)) : nullptr;
}

static int64_t evaluate_extension(IrMemoryType type, int64_t value) {
  unsigned shift = 64 - 8 * ir_get_memory_bytes(type);
  uint64_t high = (uint64_t)value << shift;
  return ir_get_memory_range(type).minimum < 0 ? (int64_t)high >> shift : (int64_t)(high >> shift);
}

static IrValue *evaluate_unary(IrFunction *function, const IrValue *instruction, const IrValue *constant) {
  double a = get_double(constant);
  switch (instruction->opcode) {
  case IR_EXTEND: return ir_i64(function, evaluate_extension(instruction->memory_type, constant->immediate));
  case IR_FNEG: return ir_f64(function, -a);
  case IR_FABS: return ir_f64(function, fabs(a));
  case IR_FSQRT: return a >= 0 ? ir_f64(function, sqrt(a)) : nullptr;
  case IR_FFLOOR: return ir_f64(function, floor(a));
  case IR_FCEIL: return ir_f64(function, ceil(a));
  case IR_I64_TO_F64: return ir_f64(function, (double)constant->immediate);
  case IR_F64_TO_I64: return ir_i64(function, a >= -0x1p63 && a < 0x1p63 ? (int64_t)a : INT64_MIN);
  case IR_F64_TO_BITS:
  case IR_BITS_TO_F64: return ir_create_constant(function, instruction->type, constant->immediate);
  default: return nullptr;
  }
}

static IrValue *fold_unary(IrFunction *function, const IrValue *instruction, IrValue *operand) {
  if (ir_is_constant(operand)) return evaluate_unary(function, instruction, operand);
  switch (instruction->opcode) {
  case IR_EXTEND: {
    IrRange range = ir_get_range(function, operand), bounds = ir_get_memory_range(instruction->memory_type);
    return range.minimum >= bounds.minimum && range.maximum <= bounds.maximum ? operand : nullptr;
  }
  case IR_F64_TO_BITS: return operand->opcode == IR_BITS_TO_F64 ? operand->operands[0] : nullptr;
  case IR_BITS_TO_F64: return operand->opcode == IR_F64_TO_BITS ? operand->operands[0] : nullptr;
  case IR_SHAPE:
    if (operand->opcode != IR_ALLOCATE && operand->opcode != IR_VIRTUAL_OBJECT) return nullptr;
    return ir_i64(function, object_get_shape_index(&(Object){(uint64_t)operand->immediate}));
  default: return nullptr;
  }
}

static IrValue *fold_conditional(IrFunction *function, IrValue *instruction) {
  IrTruth truth = ir_simplify_condition(function, instruction);
  if (instruction->opcode == IR_COMPARE) return truth == IR_UNKNOWN ? nullptr : ir_i64(function, truth);
  IrValue *if_true = instruction->operands[2], *if_false = instruction->operands[3];
  if (truth != IR_UNKNOWN || if_true == if_false) return truth == IR_FALSE ? if_false : if_true;
  if (if_true->type != IR_I64 || !ir_is_constant(if_true) || !ir_is_constant(if_false) ||
      (if_true->immediate | if_false->immediate) != 1)
    return nullptr;
  IrValue *holds = ir_compare(function, instruction->condition, instruction->operands[0], instruction->operands[1]);
  return if_true->immediate ? holds : ir_not(function, holds);
}

/* Returns a simpler value that equals `instruction`, or nullptr. */
static IrValue *fold_instruction(IrFunction *function, IrValue *instruction) {
  IrOpcode opcode = instruction->opcode;
  IrValue **operands = instruction->operands;
  if (ir_has_flag(instruction, IR_CONDITIONAL)) return fold_conditional(function, instruction);
  if (opcode < IR_ADD || opcode > IR_SHAPE) return nullptr;
  if (instruction->operand_count == 1) return fold_unary(function, instruction, operands[0]);
  /* The order of float operands determines the sign of a NaN result. */
  if (instruction->type == IR_F64) return fold_float(function, opcode, operands[0], operands[1]);
  if (ir_has_flag(instruction, IR_COMMUTATIVE)) order_operands(instruction);
  return fold_integer(function, opcode, operands[0], operands[1]);
}

IrValue *ir_add_expression(IrFunction *function, IrValue *instruction) {
  bool is_pure = ir_has_flag(instruction, IR_PURE) || instruction->is_pure ||
                 (instruction->opcode == IR_LOAD && instruction->alias == IR_ALIAS_IMMUTABLE);
  IrValue *value = fold_instruction(function, instruction);
  if (!value && is_pure) value = ir_find_expression(function, instruction);
  if (value) return value;
  if (function->facts && instruction->type == IR_I64) {
    IrRange range = ir_infer_range(function, instruction);
    if (range.minimum == range.maximum) return ir_i64(function, range.minimum);
    value = ir_append(function, instruction);
    ir_narrow_range(function, value, range);
  } else {
    value = ir_append(function, instruction);
  }
  if (is_pure) ir_record_expression(function, value, value);
  return value;
}

/* Replaces a test of a COMPARE's result, or of a SELECT of constants, by the condition of that instruction. */
static void fuse_comparison(IrValue *test) {
  const IrValue *left = test->operands[0], *right = test->operands[1];
  if (test->condition > IR_NE || left->type != IR_I64 || !ir_is_constant(right)) return;
  int64_t if_true = 1, if_false = 0;
  if (left->opcode != IR_COMPARE && (left->opcode != IR_SELECT || !ir_get_constant(left->operands[2], &if_true) ||
                                     !ir_get_constant(left->operands[3], &if_false)))
    return;
  if (right->immediate != if_true && right->immediate != if_false) return;
  test->condition = left->condition ^ ((test->condition == IR_EQ) != (right->immediate == if_true));
  test->operands[0] = left->operands[0];
  test->operands[1] = left->operands[1];
}

/* Whether `object` is an allocation that is newer than `other`. */
static bool is_newer_allocation(const IrValue *object, const IrValue *other) {
  return object->opcode == IR_ALLOCATE && (ir_is_constant(other) || other->id < object->id);
}

bool ir_are_distinct_objects(const IrValue *a, const IrValue *b) {
  if (a->opcode == IR_VIRTUAL_OBJECT || b->opcode == IR_VIRTUAL_OBJECT) return a != b;
  return is_newer_allocation(a, b) || is_newer_allocation(b, a);
}

static IrTruth evaluate_condition(IrCondition condition, const IrValue *left, const IrValue *right) {
  if (left->type == IR_F64) {
    if (!ir_is_constant(left) || !ir_is_constant(right)) return IR_UNKNOWN;
    double a = get_double(left), b = get_double(right);
    return condition == IR_EQ ? a == b : condition == IR_LT ? a < b : a <= b;
  }
  if (left == right) return condition == IR_EQ;
  return ir_are_distinct_objects(left, right) ? IR_FALSE : IR_UNKNOWN;
}

IrTruth ir_simplify_condition(IrFunction *function, IrValue *test) {
  if (test->condition <= IR_NE) order_operands(test);
  fuse_comparison(test);
  if (test->operands[0]->type == IR_I64 && (test->condition & ~1) == IR_LE) {
    test->condition = test->condition == IR_LE ? IR_NOT_LT : IR_LT;
    swap_operands(test);
  }
  IrTruth truth = evaluate_condition(test->condition & ~1, test->operands[0], test->operands[1]);
  return truth == IR_UNKNOWN ? ir_find_condition(function, test) : truth ^ (test->condition & 1);
}

static bool add_to_offset(IrValue *access, const IrValue *constant, unsigned shift) {
  int32_t term, offset;
  if (ckd_mul(&term, constant->immediate, 1 << shift) || ckd_add(&offset, access->immediate, term)) return false;
  access->immediate = offset;
  return true;
}

void ir_simplify_address(IrValue *access) {
  IrValue **base = &access->operands[0], **index = &access->operands[1];
  if (is_addition_of_constant(*base) && add_to_offset(access, (*base)->operands[1], 0)) *base = (*base)->operands[0];
  if (!*index) return;
  if (is_addition_of_constant(*index) && add_to_offset(access, (*index)->operands[1], access->scale_shift)) {
    *index = (*index)->operands[0];
  } else if (ir_is_constant(*index) && add_to_offset(access, *index, access->scale_shift)) {
    *index = nullptr;
    access->scale_shift = 0;
  }
}

IrValue *ir_convert_stored_value(IrFunction *function, IrMemoryType type, IrValue *value) {
  if (type == IR_MEMORY_F32) return ir_unary(function, IR_F32_TO_F64, ir_unary(function, IR_F64_TO_F32, value));
  return type < IR_MEMORY_I64 ? ir_extend(function, type, value) : value;
}

static bool is_positive_constant(const IrValue *value) { return ir_is_constant(value) && value->immediate > 0; }

/* The quotient that rounds down is the truncated one plus the result: -1 or 0. */
static IrValue *compute_floor_correction(IrFunction *function, IrValue *remainder, IrValue *divisor) {
  IrValue *sign_difference = add_with_constant(function, IR_SAR, ir_binary(function, IR_XOR, remainder, divisor), 63);
  return ir_select(function, remainder, sign_difference, remainder);
}

static IrValue *compute_remainder(IrFunction *function, IrValue *dividend, IrValue *divisor, IrValue *quotient) {
  return ir_binary(function, IR_SUB, dividend, ir_binary(function, IR_MUL, quotient, divisor));
}

IrValue *ir_floor_divide(IrFunction *function, IrValue *dividend, IrValue *divisor) {
  if (is_positive_constant(divisor)) {
    uint64_t constant = (uint64_t)divisor->immediate;
    if (is_power_of_two(constant))
      return add_with_constant(function, IR_SAR, dividend, (uint64_t)__builtin_ctzll(constant));
    /* For a negative n, floor(n / d) is ~(~n / d). */
    IrValue *sign = add_with_constant(function, IR_SAR, dividend, 63);
    IrValue *magnitude = ir_binary(function, IR_XOR, dividend, sign);
    return ir_binary(function, IR_XOR, divide_nonnegative(function, magnitude, constant), sign);
  }
  IrValue *quotient = ir_binary(function, IR_DIV, dividend, divisor);
  IrValue *remainder = compute_remainder(function, dividend, divisor, quotient);
  return ir_binary(function, IR_ADD, quotient, compute_floor_correction(function, remainder, divisor));
}

IrValue *ir_floor_modulo(IrFunction *function, IrValue *dividend, IrValue *divisor) {
  if (is_positive_constant(divisor)) {
    uint64_t constant = (uint64_t)divisor->immediate;
    if (is_power_of_two(constant)) return add_with_constant(function, IR_AND, dividend, constant - 1);
    return compute_remainder(function, dividend, divisor, ir_floor_divide(function, dividend, divisor));
  }
  IrValue *remainder = compute_remainder(function, dividend, divisor, ir_binary(function, IR_DIV, dividend, divisor));
  IrValue *correction = compute_floor_correction(function, remainder, divisor);
  return ir_binary(function, IR_ADD, remainder, ir_binary(function, IR_AND, divisor, correction));
}
