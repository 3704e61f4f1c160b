/* The numeric and the generic `for`. Their control registers hold what the interpreter's would. */
#include "compiler/translate/calls.h"

/* A float limit is rounded towards the start, and clipped to the integers. */
static IrValue *convert_limit(Translator *t, const Operand *limit, IrValue *is_ascending) {
  if (limit->type.kind == TYPE_INTEGER) return limit->bits;
  IrValue *rounded =
      ir_select(t->ir, is_ascending, ir_unary(t->ir, IR_FFLOOR, limit->bits), ir_unary(t->ir, IR_FCEIL, limit->bits));
  IrValue *is_unbounded =
      ir_binary(t->ir, IR_AND, is_ascending, ir_compare(t->ir, IR_LE, ir_f64(t->ir, 0x1p63), rounded));
  IrValue *finite = ir_select(t->ir, is_unbounded, ir_f64(t->ir, 0), rounded);
  return ir_select(t->ir, is_unbounded, emit_integer(t, INT64_MAX),
                   to_exact_integer(t, make_float(t, finite), EXIT_RANGE));
}

static void prepare_integer_loop(Translator *t, int base, int exit_pc) {
  IrValue *start = get_register(t, base)->bits, *step = get_register(t, base + 2)->bits;
  if (step == emit_integer(t, 0)) exit_instruction(t, EXIT_RANGE);
  emit_guard(t, compare_with(t, IR_NE, step, 0), EXIT_RANGE);
  IrValue *is_ascending = compare_with(t, IR_NOT_LE, step, 0);
  IrValue *limit = convert_limit(t, get_register(t, base + 1), is_ascending);
  IrValue *low = ir_select(t->ir, is_ascending, start, limit), *high = ir_select(t->ir, is_ascending, limit, start);
  jump_if(t, ir_compare(t->ir, IR_LT, high, low), exit_pc);
  /* The optimizer removes bounds checks from this form. It cannot meet another, so the instruction must have one case.
   */
  const Frame *frame = t->frame;
  if (step == emit_integer(t, 1) && !frame->resumed_case && !frame->pending_cases) {
    set_register(t, base + 1, assemble_operand(t, (StaticType){.kind = TYPE_LIMIT}, &limit));
    return;
  }
  IrValue *stride = ir_select(t->ir, is_ascending, step, ir_binary(t->ir, IR_SUB, emit_integer(t, 0), step));
  IrValue *distance = ir_binary(t->ir, IR_SUB, high, low);
  set_register(t, base + 1,
               make_integer(t, stride == emit_integer(t, 1) ? distance : ir_binary(t->ir, IR_UDIV, distance, stride)));
}

/* Whether `condition` holds between the index and the limit, in the direction of the step. */
static IrValue *compare_in_direction(Translator *t, IrCondition condition, IrValue *left, IrValue *right,
                                     IrValue *step) {
  return ir_select(t->ir, ir_compare(t->ir, IR_LT, ir_f64(t->ir, 0), step), ir_compare(t->ir, condition, left, right),
                   ir_compare(t->ir, condition, right, left));
}

static void prepare_float_loop(Translator *t, int base, int exit_pc) {
  IrValue *values[3];
  for (int i = 0; i < 3; i++) values[i] = to_float(t, get_register(t, base + i));
  emit_guard(t, ir_compare(t->ir, IR_NE, values[2], ir_f64(t->ir, 0)), EXIT_RANGE);
  jump_if(t, compare_in_direction(t, IR_LT, values[1], values[0], values[2]), exit_pc);
  for (int i = 0; i < 3; i++) set_register(t, base + i, make_float(t, values[i]));
}

void translate_for_prepare(Translator *t, Instruction instruction) {
  int base = instruction.a, exit_pc = get_jump_target(t->frame->proto, t->frame->pc);
  for (int i = 0; i < 3; i++) specialize_number(t, base + i, TAG_INTEGER);
  if (get_register(t, base)->type.kind == TYPE_INTEGER && get_register(t, base + 2)->type.kind == TYPE_INTEGER)
    prepare_integer_loop(t, base, exit_pc);
  else
    prepare_float_loop(t, base, exit_pc);
  set_register(t, base + 3, get_register(t, base));
}

/* These two jump past the loop if it ends, and return the next index. */
static const Operand *advance_to_limit(Translator *t, int base) {
  IrValue *index = get_register(t, base)->bits;
  jump_if(t, ir_compare(t->ir, IR_NOT_LT, index, get_register(t, base + 1)->bits), t->frame->pc + 1);
  return make_integer(t, emit_with_constant(t, IR_ADD, index, 1));
}

static const Operand *advance_by_step(Translator *t, int base) {
  const Operand *step = specialize_number(t, base + 2, TAG_INTEGER);
  uint8_t tag = (uint8_t)get_known_tag(step);
  const Operand *index = specialize_number(t, base, tag), *bound = specialize_number(t, base + 1, tag);
  /* All three have one type, so any other combination of their cases is never reached. */
  if (index->type.kind != step->type.kind || bound->type.kind != step->type.kind) exit_instruction(t, EXIT_CONVERSION);
  if (step->type.kind == TYPE_FLOAT) {
    IrValue *next = ir_binary(t->ir, IR_FADD, index->bits, step->bits);
    jump_if(t, ir_not(t->ir, compare_in_direction(t, IR_LE, next, bound->bits, step->bits)), t->frame->pc + 1);
    return make_float(t, next);
  }
  jump_if(t, compare_with(t, IR_EQ, bound->bits, 0), t->frame->pc + 1);
  set_register(t, base + 1, make_integer(t, emit_with_constant(t, IR_SUB, bound->bits, 1)));
  return make_integer(t, ir_binary(t->ir, IR_ADD, index->bits, step->bits));
}

void translate_for_loop(Translator *t, Instruction instruction) {
  int base = instruction.a;
  const Operand *index =
      (get_register(t, base + 1)->type.kind == TYPE_LIMIT ? advance_to_limit : advance_by_step)(t, base);
  set_register(t, base, index);
  set_register(t, base + 3, index);
  jump_to(t, get_jump_target(t->frame->proto, t->frame->pc));
}

/* OP_TFORPREP jumps to the end of its loop, so the first iteration's call is translated before the loop too. */
void translate_iteration(Translator *t, int call_pc) {
  Frame *frame = t->frame;
  Instruction instruction = decode_instruction(frame->proto, call_pc);
  int base = instruction.a, end_pc = call_pc + 2;
  frame->pc = call_pc;
  t->snapshot = nullptr;
  translate_call(t, &(Call){base, base + 1, 2, base + 4, instruction.c, end_pc});
  const Operand *control = get_register(t, base + 4);
  jump_if(t, test_nil(t, control), end_pc);
  set_register(t, base + 2, control);
  jump_to(t, get_jump_target(frame->proto, call_pc + 1));
}
