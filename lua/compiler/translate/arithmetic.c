/* Lua's operators on numbers, and its comparisons. */
#include "compiler/translate/translator.h"

static IrValue *shift_left(Translator *t, IrValue *value, IrValue *count) {
  IrValue *opposite = ir_binary(t->ir, IR_SUB, emit_integer(t, 0), count);
  IrValue *right = ir_select(t->ir, compare_with(t, IR_BELOW, opposite, 64), ir_binary(t->ir, IR_SHR, value, opposite),
                             emit_integer(t, 0));
  return ir_select(t->ir, compare_with(t, IR_BELOW, count, 64), ir_binary(t->ir, IR_SHL, value, count), right);
}

static IrValue *compute_bitwise(Translator *t, Opcode opcode, IrValue *left, IrValue *right) {
  if (opcode == OP_SHL) return shift_left(t, left, right);
  if (opcode == OP_SHR) return shift_left(t, left, ir_binary(t->ir, IR_SUB, emit_integer(t, 0), right));
  return ir_binary(t->ir, opcode == OP_BAND ? IR_AND : opcode == OP_BOR ? IR_OR : IR_XOR, left, right);
}

static IrValue *compute_integer(Translator *t, Opcode opcode, IrValue *left, IrValue *right) {
  if (opcode <= OP_MUL)
    return ir_binary(t->ir, opcode == OP_ADD ? IR_ADD : opcode == OP_SUB ? IR_SUB : IR_MUL, left, right);
  int64_t divisor;
  if (ir_get_constant(right, &divisor) && !divisor) exit_instruction(t, EXIT_RANGE);
  emit_guard(t, compare_with(t, IR_NE, right, 0), EXIT_RANGE);
  return opcode == OP_MOD ? ir_floor_modulo(t->ir, left, right) : ir_floor_divide(t->ir, left, right);
}

static IrValue *compute_float(Translator *t, Opcode opcode, IrValue *left, IrValue *right) {
  switch (opcode) {
  case OP_ADD: return ir_binary(t->ir, IR_FADD, left, right);
  case OP_SUB: return ir_binary(t->ir, IR_FSUB, left, right);
  case OP_MUL: return ir_binary(t->ir, IR_FMUL, left, right);
  case OP_DIV: return ir_binary(t->ir, IR_FDIV, left, right);
  case OP_IDIV: return ir_unary(t->ir, IR_FFLOOR, ir_binary(t->ir, IR_FDIV, left, right));
  case OP_MOD: return CALL_PURE_HELPER(t, compute_float_modulo, IR_F64, left, right);
  default:
    if (right == ir_f64(t->ir, 2)) return ir_binary(t->ir, IR_FMUL, left, left);
    return CALL_PURE_HELPER(t, compute_power, IR_F64, left, right);
  }
}

/* `opcode` is from OP_ADD to OP_SHR. */
static const Operand *compute_binary(Translator *t, Opcode opcode, const Operand *left, const Operand *right) {
  if (opcode >= OP_BAND)
    return make_integer(t, compute_bitwise(t, opcode, to_exact_integer(t, left, EXIT_CONVERSION),
                                           to_exact_integer(t, right, EXIT_CONVERSION)));
  if (left->type.kind == TYPE_INTEGER && right->type.kind == TYPE_INTEGER && opcode != OP_POW && opcode != OP_DIV)
    return make_integer(t, compute_integer(t, opcode, left->bits, right->bits));
  const Operand *result = make_float(t, compute_float(t, opcode, to_float(t, left), to_float(t, right)));
  int64_t divisor;
  if (opcode != OP_DIV || left->type.kind != TYPE_INTEGER || right->type.kind != TYPE_INTEGER ||
      !ir_get_constant(right->bits, &divisor) || divisor <= 0 || divisor > INT32_MAX)
    return result;
  Operand *quotient = copy_operand(t, result);
  quotient->dividend = left->bits;
  quotient->divisor = right->bits;
  return quotient;
}

/* An operand of unknown type is most likely of the other's. */
static uint8_t guess_number_tag(const Operand *other) {
  return other->type.kind == TYPE_FLOAT ? TAG_FLOAT : TAG_INTEGER;
}

void translate_arithmetic(Translator *t, Instruction instruction) {
  Opcode opcode = instruction.opcode;
  const Operand *right = opcode >= OP_ADD ? get_register(t, instruction.c)
                         : opcode >= OP_ADDK && opcode <= OP_BXORK
                             ? make_constant(t, proto_get_constant(t->frame->proto, instruction.c))
                             : make_integer(t, emit_integer(t, instruction.signed_c));
  if (holds_instance(t, instruction.b, guess_number_tag(right)) ||
      (opcode >= OP_ADD && holds_instance(t, instruction.c, guess_number_tag(get_register(t, instruction.b))))) {
    set_register(t, instruction.a, apply_arithmetic_operator(t, instruction));
    return;
  }
  const Operand *left = specialize_number(t, instruction.b, guess_number_tag(right));
  if (opcode >= OP_ADD) right = specialize_number(t, instruction.c, guess_number_tag(left));
  if (opcode >= OP_ADDK && opcode <= OP_BXORK) opcode += OP_ADD - OP_ADDK;
  set_register(t, instruction.a,
               opcode == OP_SHLI ? compute_binary(t, OP_SHL, right, left)
                                 : compute_binary(t,
                                                  opcode == OP_ADDI   ? OP_ADD
                                                  : opcode == OP_SHRI ? OP_SHR
                                                                      : opcode,
                                                  left, right));
}

void translate_unary(Translator *t, Instruction instruction) {
  if (holds_instance(t, instruction.b, TAG_INTEGER)) {
    set_register(t, instruction.a,
                 apply_unary_operator(t, instruction.opcode == OP_UNM ? METAMETHOD_UNM : METAMETHOD_BNOT, instruction));
    return;
  }
  const Operand *operand = specialize_number(t, instruction.b, TAG_INTEGER), *result;
  if (instruction.opcode == OP_BNOT)
    result = make_integer(t, emit_with_constant(t, IR_XOR, to_exact_integer(t, operand, EXIT_CONVERSION), -1));
  else if (operand->type.kind == TYPE_INTEGER)
    result = make_integer(t, ir_binary(t->ir, IR_SUB, emit_integer(t, 0), operand->bits));
  else
    result = make_float(t, ir_unary(t->ir, IR_FNEG, operand->bits));
  set_register(t, instruction.a, result);
}

IrValue *compare_numbers(Translator *t, IrCondition condition, const Operand *left, const Operand *right) {
  if (left->type.kind == right->type.kind) return ir_compare(t->ir, condition, left->bits, right->bits);
  guard_exact_as_float(t, (left->type.kind == TYPE_INTEGER ? left : right)->bits);
  return ir_compare(t->ir, condition, to_float(t, left), to_float(t, right));
}

static bool is_number(const Operand *operand) {
  return operand->type.kind == TYPE_INTEGER || operand->type.kind == TYPE_FLOAT;
}

static IrValue *test_identity(Translator *t, const Operand *left, const Operand *right) {
  return ir_binary(t->ir, IR_AND, ir_compare(t->ir, IR_EQ, get_tag(t, left), get_tag(t, right)),
                   ir_compare(t->ir, IR_EQ, get_bits(t, left), get_bits(t, right)));
}

static IrValue *call_equality_helper(Translator *t, const Operand *left, const Operand *right) {
  IrValue *result = CALL_HELPER(t, are_values_equal, IR_I64, 0, emit_pointer(t, t->compiler), get_tag(t, left),
                                get_bits(t, left), get_tag(t, right), get_bits(t, right));
  emit_guard(t, compare_with(t, IR_NE, result, HELPER_FAILED), EXIT_METAMETHOD);
  return result;
}

/* `right` is TYPE_TAGGED or TYPE_MIXED, and either may be an object or its userdata. */
static IrValue *test_general_equality(Translator *t, const Operand *left, const Operand *right) {
  bool has_object = left->object || right->object;
  IrValue *is_same, *is_decided;
  if (has_object) {
    IrValue *left_object = find_object(t, left), *right_object = find_object(t, right);
    is_same = ir_compare(t->ir, IR_EQ, left_object, right_object);
    is_decided = ir_binary(t->ir, IR_AND, is_not_null(t, left_object), is_not_null(t, right_object));
  } else {
    IrValue *tag = get_tag(t, left);
    is_same = ir_compare(t->ir, IR_EQ, get_bits(t, left), get_bits(t, right));
    is_decided = ir_binary(t->ir, IR_AND, ir_compare(t->ir, IR_EQ, tag, right->tag),
                           ir_binary(t->ir, IR_OR, compare_with(t, IR_EQ, tag, TAG_INTEGER),
                                     compare_with(t, IR_EQ, tag, TAG_SHORT_STRING)));
  }
  IrVariable *result = create_initialized_variable(t, is_same);
  IrBlock *join = begin_if(t, ir_not(t->ir, is_decided), false);
  ir_write_variable(t->ir, result, call_equality_helper(t, left, right));
  end_if(t, join);
  return ir_read_variable(t->ir, result);
}

static IrValue *test_equality(Translator *t, const Operand *left, const Operand *right) {
  if (left->type.kind > right->type.kind) return test_equality(t, right, left);
  if (left->type.kind == TYPE_NIL) return test_nil(t, right);
  if (left->type.kind == TYPE_STRUCT || right->type.kind == TYPE_STRUCT)
    return test_equality(t, to_lua_value(t, left), to_lua_value(t, right));
  if (is_number(left) && is_number(right)) return compare_numbers(t, IR_EQ, left, right);
  if (right->type.kind < TYPE_TAGGED) {
    if (left->type.kind != right->type.kind) return emit_integer(t, false);
    return left->object ? ir_compare(t->ir, IR_EQ, left->object, right->object)
                        : ir_compare(t->ir, IR_EQ, left->bits, right->bits);
  }
  if (left->type.kind == TYPE_BOOLEAN) return ir_compare(t->ir, IR_EQ, get_tag(t, left), right->tag);
  if (get_known_tag(left) == TAG_SHORT_STRING || get_known_tag(right) == TAG_SHORT_STRING)
    return test_identity(t, left, right);
  return test_general_equality(t, left, right);
}

static IrValue *compare_order(Translator *t, IrCondition condition, int left_register, int right_register) {
  const Operand *left = specialize_type(t, left_register, guess_number_tag(get_register(t, right_register)));
  if (!is_string(left) &&
      (holds_instance(t, left_register, TAG_INTEGER) || holds_instance(t, right_register, guess_number_tag(left))))
    return test_truth(t, apply_binary_operator(t, condition == IR_LT ? METAMETHOD_LT : METAMETHOD_LE, left_register,
                                               right_register, false));
  if (is_number(left))
    return compare_numbers(t, condition, left, specialize_number(t, right_register, guess_number_tag(left)));
  if (!is_string(left)) exit_instruction(t, EXIT_METAMETHOD);
  /* Strings are totally ordered, so `left <= right` is `not (right < left)`. */
  const Operand *operands[] = {to_lua_value(t, left), to_lua_value(t, get_register(t, right_register))};
  bool is_strict = condition == IR_LT;
  const Operand *first = operands[!is_strict], *second = operands[is_strict];
  IrValue *result = CALL_HELPER(t, is_string_less, IR_I64, 0, emit_pointer(t, t->compiler), get_tag(t, first),
                                get_bits(t, first), get_tag(t, second), get_bits(t, second));
  emit_guard(t, compare_with(t, IR_NE, result, HELPER_FAILED), EXIT_METAMETHOD);
  return compare_with(t, IR_EQ, result, is_strict);
}

IrValue *translate_comparison(Translator *t, Instruction instruction) {
  Opcode opcode = instruction.opcode;
  int a = instruction.a;
  if (opcode == OP_EQ) return test_equality(t, get_register(t, a), get_register(t, instruction.b));
  if (opcode == OP_EQK)
    return test_equality(t, get_register(t, a), make_constant(t, proto_get_constant(t->frame->proto, instruction.b)));
  if (opcode == OP_LT || opcode == OP_LE) return compare_order(t, opcode == OP_LT ? IR_LT : IR_LE, a, instruction.b);
  const Operand *immediate = make_integer(t, emit_integer(t, instruction.signed_b));
  if (opcode == OP_EQI) return test_equality(t, get_register(t, a), immediate);
  const Operand *number = specialize_number(t, a, TAG_INTEGER);
  IrCondition condition = opcode == OP_LTI || opcode == OP_GTI ? IR_LT : IR_LE;
  return opcode <= OP_LEI ? compare_numbers(t, condition, number, immediate)
                          : compare_numbers(t, condition, immediate, number);
}
