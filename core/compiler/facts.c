#include "compiler/facts.h"

#include "base/string_view.h"

#include <stdckdint.h>

/* A list is newest first, and also has facts of blocks that do not dominate. The bound keeps a lookup constant. */
static constexpr uint32_t MAX_PROBE_COUNT = 16;
static constexpr IrRange FULL_RANGE = {INT64_MIN, INT64_MAX};

typedef struct ExpressionFact {
  struct ExpressionFact *next;
  const IrValue *expression;
  IrValue *value;
  IrBlock *block;
} ExpressionFact;

typedef struct IrRangeFact {
  struct IrRangeFact *next;
  IrRange range;
  IrBlock *block;
} IrRangeFact;

typedef struct IrFacts {
  uint32_t bucket_mask;
  ExpressionFact *buckets[];
} IrFacts;

static int64_t get_minimum(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t get_maximum(int64_t a, int64_t b) { return a > b ? a : b; }

void ir_create_facts(IrFunction *function, uint32_t value_count) {
  uint32_t bucket_count = 16;
  while (bucket_count < value_count) bucket_count *= 2;
  function->facts = ir_allocate_memory(function, sizeof(IrFacts) + bucket_count * sizeof(ExpressionFact *));
  function->facts->bucket_mask = bucket_count - 1;
}

static ExpressionFact **get_bucket(const IrFunction *function, const IrValue *expression) {
  uint64_t hash = (uint64_t)expression->immediate << 8 | expression->opcode;
  for (uint32_t i = 0; i < expression->operand_count; i++) hash = hash_mix(hash, (uintptr_t)expression->operands[i]);
  return &function->facts->buckets[hash & function->facts->bucket_mask];
}

static bool are_expressions_equal(const IrValue *a, const IrValue *b) {
  if (a->opcode != b->opcode || a->type != b->type || a->immediate != b->immediate || a->condition != b->condition ||
      a->memory_type != b->memory_type || a->scale_shift != b->scale_shift || a->operand_count != b->operand_count)
    return false;
  for (uint32_t i = 0; i < a->operand_count; i++)
    if (a->operands[i] != b->operands[i]) return false;
  return true;
}

IrValue *ir_find_expression(const IrFunction *function, const IrValue *expression) {
  if (!function->facts) return nullptr;
  const ExpressionFact *fact = *get_bucket(function, expression);
  for (uint32_t i = 0; fact && i < MAX_PROBE_COUNT; i++, fact = fact->next)
    if (are_expressions_equal(fact->expression, expression) && ir_dominates_position(function, fact->block))
      return fact->value;
  return nullptr;
}

void ir_record_expression(IrFunction *function, const IrValue *expression, IrValue *value) {
  if (!function->facts || !function->current_block) return;
  ExpressionFact **bucket = get_bucket(function, expression), *fact = IR_NEW(function, ExpressionFact, 1);
  *fact = (ExpressionFact){*bucket, expression, value, function->current_block};
  *bucket = fact;
}

IrRange ir_get_range(const IrFunction *function, const IrValue *value) {
  if (ir_is_constant(value)) return (IrRange){value->immediate, value->immediate};
  const IrRangeFact *fact = value->ranges;
  for (uint32_t i = 0; fact && i < MAX_PROBE_COUNT; i++, fact = fact->next)
    if (fact->block == value->block || ir_dominates_position(function, fact->block)) return fact->range;
  return FULL_RANGE;
}

void ir_narrow_range(IrFunction *function, IrValue *value, IrRange range) {
  if (!function->facts || !function->current_block || ir_is_constant(value)) return;
  IrRange old = ir_get_range(function, value);
  range = (IrRange){get_maximum(old.minimum, range.minimum), get_minimum(old.maximum, range.maximum)};
  if (range.minimum > range.maximum || (range.minimum == old.minimum && range.maximum == old.maximum)) return;
  IrRangeFact *fact = IR_NEW(function, IrRangeFact, 1);
  *fact = (IrRangeFact){value->ranges, range, function->current_block};
  value->ranges = fact;
}

IrRange ir_get_memory_range(IrMemoryType type) {
  static constexpr IrRange RANGES[] = {{INT8_MIN, INT8_MAX}, {0, UINT8_MAX},         {INT16_MIN, INT16_MAX},
                                       {0, UINT16_MAX},      {INT32_MIN, INT32_MAX}, {0, UINT32_MAX}};
  return type < IR_MEMORY_I64 ? RANGES[type] : FULL_RANGE;
}

static IrRange multiply_ranges(IrRange a, IrRange b) {
  IrRange result = {INT64_MAX, INT64_MIN};
  for (unsigned corner = 0; corner < 4; corner++) {
    int64_t product;
    if (ckd_mul(&product, corner & 1 ? a.maximum : a.minimum, corner & 2 ? b.maximum : b.minimum)) return FULL_RANGE;
    result = (IrRange){get_minimum(result.minimum, product), get_maximum(result.maximum, product)};
  }
  return result;
}

static IrRange shift_range(IrOpcode opcode, IrRange a, unsigned count) {
  if (opcode == IR_SHL) return count < 63 ? multiply_ranges(a, (IrRange){1LL << count, 1LL << count}) : FULL_RANGE;
  if (opcode == IR_SAR || a.minimum >= 0 || !count) return (IrRange){a.minimum >> count, a.maximum >> count};
  return (IrRange){0, (int64_t)(UINT64_MAX >> count)};
}

static int64_t multiply_high(int64_t a, int64_t b) { return (int64_t)((__uint128_t)(uint64_t)a * (uint64_t)b >> 64); }

static IrRange infer_binary_range(IrOpcode opcode, IrRange a, IrRange b) {
  IrRange result;
  switch (opcode) {
  case IR_ADD:
    if (ckd_add(&result.minimum, a.minimum, b.minimum) || ckd_add(&result.maximum, a.maximum, b.maximum)) break;
    return result;
  case IR_SUB:
    if (ckd_sub(&result.minimum, a.minimum, b.maximum) || ckd_sub(&result.maximum, a.maximum, b.minimum)) break;
    return result;
  case IR_MUL: return multiply_ranges(a, b);
  case IR_MUL_HIGH:
    if (a.minimum < 0 || b.minimum != b.maximum) break;
    return (IrRange){multiply_high(a.minimum, b.minimum), multiply_high(a.maximum, b.minimum)};
  case IR_AND:
    if (a.minimum < 0 && b.minimum < 0) break;
    return (IrRange){0, get_minimum(a.minimum < 0 ? INT64_MAX : a.maximum, b.minimum < 0 ? INT64_MAX : b.maximum)};
  case IR_OR:
  case IR_XOR:
    if (a.minimum < 0 || b.minimum < 0) break;
    return (IrRange){0, (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)(a.maximum | b.maximum | 1)))};
  case IR_SHL:
  case IR_SHR:
  case IR_SAR:
    if (b.minimum != b.maximum) break;
    return shift_range(opcode, a, b.minimum & 63);
  default: break;
  }
  return FULL_RANGE;
}

static IrRange unite_ranges(const IrFunction *function, IrValue *const *values, uint32_t count) {
  IrRange result = {INT64_MAX, INT64_MIN};
  for (uint32_t i = 0; i < count; i++) {
    IrRange range = ir_get_range(function, values[i]);
    result = (IrRange){get_minimum(result.minimum, range.minimum), get_maximum(result.maximum, range.maximum)};
  }
  return result;
}

IrRange ir_infer_range(const IrFunction *function, const IrValue *expression) {
  IrValue *const *operands = expression->operands;
  switch (expression->opcode) {
  case IR_LOAD:
  case IR_EXTEND: return ir_get_memory_range(expression->memory_type);
  case IR_SHAPE: return (IrRange){0, UINT32_MAX >> HEADER_SHAPE_SHIFT};
  case IR_COMPARE: return (IrRange){0, 1};
  case IR_SELECT: return unite_ranges(function, operands + 2, 2);
  case IR_PHI: return unite_ranges(function, operands, expression->operand_count);
  default:
    if (expression->opcode < IR_ADD || expression->opcode > IR_SAR) return FULL_RANGE;
    return infer_binary_range(expression->opcode, ir_get_range(function, operands[0]),
                              ir_get_range(function, operands[1]));
  }
}

/* The key of a condition's outcome is that of a GUARD with the condition not negated. */
static IrValue get_condition_key(IrCondition condition, IrValue **operands) {
  return (IrValue){.opcode = IR_GUARD, .condition = condition & ~1, .operand_count = 2, .operands = operands};
}

/* `condition` is EQ, LT or BELOW. */
static IrTruth compare_ranges(IrCondition condition, IrRange a, IrRange b) {
  if (condition == IR_EQ) {
    if (a.maximum < b.minimum || b.maximum < a.minimum) return IR_FALSE;
    return a.minimum == a.maximum && b.minimum == b.maximum ? IR_TRUE : IR_UNKNOWN;
  }
  if (condition == IR_BELOW) {
    if ((a.minimum ^ a.maximum) < 0 || (b.minimum ^ b.maximum) < 0) return IR_UNKNOWN;
    if ((a.minimum ^ b.minimum) < 0) return b.minimum < 0 ? IR_TRUE : IR_FALSE;
  }
  return a.maximum < b.minimum ? IR_TRUE : a.minimum >= b.maximum ? IR_FALSE : IR_UNKNOWN;
}

static IrTruth find_outcome(const IrFunction *function, IrCondition condition, IrValue *left, IrValue *right) {
  if (left->type == IR_I64) {
    IrTruth truth = compare_ranges(condition, ir_get_range(function, left), ir_get_range(function, right));
    if (truth != IR_UNKNOWN) return truth;
  }
  IrValue *operands[] = {left, right}, key = get_condition_key(condition, operands);
  const IrValue *outcome = ir_find_expression(function, &key);
  return outcome ? (IrTruth)outcome->immediate : IR_UNKNOWN;
}

/* Whether 0 <= index < length follows from signed facts. An index of the form `i - 1` also needs only i <= length. */
static bool is_within_bounds(const IrFunction *function, IrValue *index, IrValue *length) {
  if (ir_get_range(function, index).minimum < 0) return false;
  if (find_outcome(function, IR_LT, index, length) == IR_TRUE) return true;
  return index->opcode == IR_ADD && ir_is_constant(index->operands[1]) && index->operands[1]->immediate < 0 &&
         ir_get_range(function, index->operands[0]).minimum >= 0 &&
         find_outcome(function, IR_LT, length, index->operands[0]) == IR_FALSE;
}

IrTruth ir_find_condition(const IrFunction *function, const IrValue *test) {
  IrCondition condition = test->condition & ~1;
  IrTruth truth = find_outcome(function, condition, test->operands[0], test->operands[1]);
  if (truth == IR_UNKNOWN && condition == IR_BELOW && is_within_bounds(function, test->operands[0], test->operands[1]))
    truth = IR_TRUE;
  return truth == IR_UNKNOWN ? truth : truth ^ (test->condition & 1);
}

/* Records lower + gap <= upper. */
static void record_order(IrFunction *function, IrValue *lower, IrValue *upper, int64_t gap) {
  int64_t bound;
  if (!ckd_sub(&bound, ir_get_range(function, upper).maximum, gap))
    ir_narrow_range(function, lower, (IrRange){INT64_MIN, bound});
  if (!ckd_add(&bound, ir_get_range(function, lower).minimum, gap))
    ir_narrow_range(function, upper, (IrRange){bound, INT64_MAX});
}

static void narrow_operands(IrFunction *function, IrCondition condition, IrValue *left, IrValue *right) {
  IrRange left_range = ir_get_range(function, left), right_range = ir_get_range(function, right);
  switch (condition) {
  case IR_EQ:
    ir_narrow_range(function, left, right_range);
    ir_narrow_range(function, right, left_range);
    break;
  case IR_NE:
    if (right_range.maximum == left_range.minimum) record_order(function, right, left, 1);
    if (right_range.minimum == left_range.maximum) record_order(function, left, right, 1);
    break;
  case IR_LT: record_order(function, left, right, 1); break;
  case IR_NOT_LT: record_order(function, right, left, 0); break;
  case IR_BELOW:
    if (right_range.minimum >= 0) ir_narrow_range(function, left, (IrRange){0, right_range.maximum - 1});
    break;
  default:
    if (left_range.minimum >= 0) ir_narrow_range(function, right, (IrRange){0, left_range.maximum});
  }
}

void ir_record_condition(IrFunction *function, const IrValue *test, bool holds) {
  if (!function->facts) return;
  IrCondition condition = test->condition ^ !holds;
  IrValue key = get_condition_key(condition, test->operands);
  ir_record_expression(function, ir_create_value(function, &key), ir_i64(function, !(condition & 1)));
  if (test->operands[0]->type == IR_I64) narrow_operands(function, condition, test->operands[0], test->operands[1]);
}
