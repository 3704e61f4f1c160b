/* Lua's `math` library. */
#include "compiler/intrinsics/intrinsics.h"
#include "compiler/random_numbers.h"

#include <math.h>

static const Operand *get_number(Translator *t, const Call *call, int index, uint8_t likely_tag) {
  return specialize_number(t, get_argument_register(t, call, index), likely_tag);
}

static IrValue *get_float(Translator *t, const Call *call, int index) {
  return to_float(t, get_number(t, call, index, TAG_FLOAT));
}

static void translate_abs(Translator *t, const Call *call, const Intrinsic *) {
  const Operand *number = get_number(t, call, 0, TAG_INTEGER);
  if (number->type.kind == TYPE_FLOAT) {
    set_result(t, call, make_float(t, ir_unary(t->ir, IR_FABS, number->bits)));
    return;
  }
  IrValue *negated = ir_binary(t->ir, IR_SUB, emit_integer(t, 0), number->bits);
  set_result(t, call,
             make_integer(t, ir_select(t->ir, compare_with(t, IR_LT, number->bits, 0), negated, number->bits)));
}

static void translate_rounding(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  const Operand *number = get_number(t, call, 0, TAG_FLOAT);
  if (number->dividend && intrinsic->data == IR_FFLOOR && !has_instruction_flag(t, FLAG_GENERAL_NUMBER)) {
    /* Below this limit, rounding the quotient to a float cannot reach the next integer. */
    constexpr int64_t LIMIT = INT64_C(1) << 52;
    emit_guard(t, compare_with(t, IR_BELOW, emit_with_constant(t, IR_ADD, number->dividend, LIMIT), 2 * LIMIT),
               add_exit_detail(EXIT_SPECULATION, FLAG_GENERAL_NUMBER));
    set_result(t, call, make_integer(t, ir_floor_divide(t->ir, number->dividend, number->divisor)));
    return;
  }
  if (number->type.kind == TYPE_FLOAT) number = make_float(t, ir_unary(t->ir, (IrOpcode)intrinsic->data, number->bits));
  set_result(t, call, make_integer(t, to_exact_integer(t, number, EXIT_RANGE)));
}

static void translate_sqrt(Translator *t, const Call *call, const Intrinsic *) {
  set_result(t, call, make_float(t, ir_unary(t->ir, IR_FSQRT, get_float(t, call, 0))));
}

/* `data` is the C function. With a second argument, `log` and `atan` are other functions. */
static void translate_elementary(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  if (call->argument_count != 1) {
    call_library_function(t, call, nullptr);
    return;
  }
  void *function = (RawValue){.integer = intrinsic->data}.pointer;
  set_result(t, call, make_float(t, CALL_PURE_HELPER(t, function, IR_F64, get_float(t, call, 0))));
}

static void translate_atan(Translator *t, const Call *call, const Intrinsic *) {
  IrValue *y = get_float(t, call, 0), *x = call->argument_count > 1 ? get_float(t, call, 1) : ir_f64(t->ir, 1);
  set_result(t, call, make_float(t, CALL_PURE_HELPER(t, atan2, IR_F64, y, x)));
}

static const Operand *select_number(Translator *t, IrValue *condition, const Operand *first, const Operand *second) {
  if (first->type.kind != second->type.kind)
    return make_tagged(t, ir_select(t->ir, condition, get_tag(t, first), get_tag(t, second)),
                       ir_select(t->ir, condition, get_bits(t, first), get_bits(t, second)));
  IrValue *bits = ir_select(t->ir, condition, first->bits, second->bits);
  return assemble_operand(t, first->type, &bits);
}

/* `data` is true for the maximum. The result keeps the type of the argument that it is. */
static void translate_extremum(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  const Operand *best = get_number(t, call, 0, TAG_INTEGER);
  for (int i = 1; i < call->argument_count; i++) {
    if (best->type.kind == TYPE_TAGGED) {
      call_library_function(t, call, nullptr);
      return;
    }
    const Operand *other = get_number(t, call, i, (uint8_t)get_known_tag(best));
    IrValue *is_better =
        intrinsic->data ? compare_numbers(t, IR_LT, best, other) : compare_numbers(t, IR_LT, other, best);
    best = select_number(t, is_better, other, best);
  }
  set_result(t, call, best);
}

static void translate_fmod(Translator *t, const Call *call, const Intrinsic *) {
  const Operand *dividend = get_number(t, call, 0, TAG_INTEGER), *divisor = get_number(t, call, 1, TAG_INTEGER);
  if (dividend->type.kind == TYPE_FLOAT || divisor->type.kind == TYPE_FLOAT) {
    set_result(t, call, make_float(t, CALL_PURE_HELPER(t, fmod, IR_F64, to_float(t, dividend), to_float(t, divisor))));
    return;
  }
  if (divisor->bits == emit_integer(t, 0)) exit_instruction(t, EXIT_RANGE);
  emit_guard(t, compare_with(t, IR_NE, divisor->bits, 0), EXIT_RANGE);
  IrValue *quotient = ir_binary(t->ir, IR_DIV, dividend->bits, divisor->bits);
  set_result(
      t, call,
      make_integer(t, ir_binary(t->ir, IR_SUB, dividend->bits, ir_binary(t->ir, IR_MUL, quotient, divisor->bits))));
}

static void translate_ult(Translator *t, const Call *call, const Intrinsic *) {
  const Operand *left = get_number(t, call, 0, TAG_INTEGER), *right = get_number(t, call, 1, TAG_INTEGER);
  set_result(t, call,
             make_boolean(t, ir_compare(t->ir, IR_BELOW, to_exact_integer(t, left, EXIT_CONVERSION),
                                        to_exact_integer(t, right, EXIT_CONVERSION))));
}

/* The generator advances before the arguments are checked, so they are checked here, and the call cannot fail. */
static void translate_random(Translator *t, const Call *call, const Intrinsic *) {
  if (call->argument_count > 2) exit_instruction(t, EXIT_ARGUMENTS);
  const Operand *bounds[] = {make_integer(t, emit_integer(t, 1)), make_integer(t, emit_integer(t, 1))};
  for (int i = 0; i < call->argument_count; i++)
    bounds[2 - call->argument_count + i] = get_number(t, call, i, TAG_INTEGER);
  IrValue *low = to_exact_integer(t, bounds[0], EXIT_CONVERSION),
          *high = to_exact_integer(t, bounds[1], EXIT_CONVERSION);
  bool is_full_range = call->argument_count == 1 && high == emit_integer(t, 0);
  if (!is_full_range) emit_guard(t, ir_compare(t->ir, IR_LE, low, high), EXIT_RANGE);
  IrValue *function = get_register(t, call->function)->bits;
  if (is_full_range || !can_draw_random_numbers())
    call_library_function(t, call, nullptr);
  else if (call->argument_count)
    set_result(t, call, make_integer(t, CALL_HELPER(t, draw_random_integer, IR_I64, 0, function, low, high)));
  else
    set_result(t, call, make_float(t, CALL_HELPER(t, draw_random_float, IR_F64, 0, function)));
}

static void translate_number_type(Translator *t, const Call *call, const Intrinsic *) {
  TypeKind kind = specialize_type(t, get_argument_register(t, call, 0), TAG_INTEGER)->type.kind;
  bool is_number = kind == TYPE_INTEGER || kind == TYPE_FLOAT;
  set_result(t, call, is_number ? make_string_constant(t, kind == TYPE_INTEGER ? "integer" : "float") : make_nil(t));
}

static void translate_modf(Translator *t, const Call *call, const Intrinsic *) {
  if (call->result_count == ALL_RESULTS) exit_instruction(t, EXIT_ARGUMENTS);
  call_library_function(t, call, nullptr);
}

const Intrinsic math_intrinsics[] = {
    {"math", "abs", .translate = translate_abs},
    {"math", "floor", translate_rounding, .data = IR_FFLOOR},
    {"math", "ceil", translate_rounding, .data = IR_FCEIL},
    {"math", "sqrt", .translate = translate_sqrt},
    {"math", "sin", translate_elementary, .data = (intptr_t)sin},
    {"math", "cos", translate_elementary, .data = (intptr_t)cos},
    {"math", "tan", translate_elementary, .data = (intptr_t)tan},
    {"math", "asin", translate_elementary, .data = (intptr_t)asin},
    {"math", "acos", translate_elementary, .data = (intptr_t)acos},
    {"math", "exp", translate_elementary, .data = (intptr_t)exp},
    {"math", "log", translate_elementary, .data = (intptr_t)log},
    {"math", "atan", .translate = translate_atan},
    {"math", "min", translate_extremum, .data = false},
    {"math", "max", translate_extremum, .data = true},
    {"math", "fmod", .translate = translate_fmod},
    {"math", "ult", .translate = translate_ult},
    {"math", "random", .translate = translate_random},
    {"math", "modf", .translate = translate_modf},
    {"math", "deg", .translate = call_library_function},
    {"math", "rad", .translate = call_library_function},
    {"math", "tointeger", .translate = call_library_function},
    {"math", "type", .translate = translate_number_type},
    {},
};
