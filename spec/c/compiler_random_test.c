/* Random programs give the same results, memory, calls and exits when compiled as in a reference evaluator: with and
   without the optimizer, with a moving collector, and with an exit forced at each guard in turn.
   Usage: compiler_random_test [FIRST_SEED [SEED_COUNT]]. A single seed also prints the IR. */
#include "compiler/machine.h"
#include "compiler_support.h"

#include <math.h>

enum { MAX_VARIABLES = 24, MAX_STATEMENTS = 400, FUNCTION_COUNT = 2, MEMORY_BYTES = 256, MAX_FORCED_EXITS = 12 };
enum { ARGUMENT_COUNT = 10, MAX_LOOP_DEPTH = 3, ARRAY_LENGTH = 5, MAX_CALL_COUNT = 6 };
enum { ALIAS_FIELD = IR_ALIAS_FIRST, ALIAS_MEMORY };

typedef union Bits {
  int64_t i64;
  uint64_t u64;
  double f64;
  TestObject *object;
} Bits;

/* A variable, or a constant if `variable_index` is negative. Integer variables from MAX_VARIABLES are loop counters. */
typedef struct Operand {
  IrType type;
  int variable_index;
  Bits constant;
} Operand;

typedef enum Kind {
  KIND_COPY,
  KIND_UNARY,
  KIND_BINARY,
  KIND_FLOOR_DIVISION,
  KIND_EXTEND,
  KIND_COMPARE,
  KIND_SELECT,
  KIND_MEMORY,
  KIND_FIELD,
  KIND_ALLOCATE,
  KIND_GUARD,
  KIND_BOUNDS_CHECK,
  KIND_C_CALL,
  KIND_COMPILED_CALL, /* of the first program */
  KIND_IF,
  KIND_LOOP,
  KIND_LEAVE,
  KIND_COUNT,
} Kind;

enum { LEAVE_BREAK = 1, LEAVE_CONTINUE, LEAVE_RETURN, LEAVE_EXIT };

typedef struct Statement {
  Kind kind;
  unsigned variant; /* an opcode, a memory type, or as the kind says */
  bool flag;        /* a store, a cold block, a safepoint or a modulo */
  bool guards_null; /* a field access exits for null, and is otherwise skipped */
  IrCondition condition;
  uint32_t random_bits;
  Operand result, left, right, compared[2];
  struct Statement *next, *bodies[2];
} Statement;

typedef struct Program {
  Statement statements[MAX_STATEMENTS], *body;
  unsigned statement_count, variable_counts[4], weights[KIND_COUNT];
  uint32_t observed_masks[4]; /* the variables that exits and returns observe */
  IrCode *code;
} Program;

static Program programs[FUNCTION_COUNT];
static uint64_t seed, random_state;
static bool is_focused;

/* What a run can observe. */
static struct {
  uint64_t trace;
  int64_t call_count;
  alignas(8) uint8_t memory[MEMORY_BYTES];
} state;

/* Generator */

static uint64_t draw_word() { return hash_mix(++random_state, seed); }
static unsigned draw_below(unsigned limit) { return (unsigned)(draw_word() % limit); }
#define DRAW_ELEMENT(array) (array)[draw_below(sizeof(array) / sizeof *(array))]

static Bits draw_constant(IrType type) {
  static constexpr int64_t INTEGERS[] = {0,  1,  -1,        2,         3,          7,         8,         -8,
                                         63, 64, 127,       128,       255,        1000,      65535,     10,
                                         -3, 0,  INT32_MAX, INT32_MIN, UINT32_MAX, 1LL << 32, INT64_MAX, INT64_MIN};
  static const double FLOATS[] = {0, -0.0, 1, -1, 0.5, -2.5, 4, 0.1, 1e300, 1e-310, 0x1p63, -0x1p63, INFINITY, NAN};
  if (type == IR_REF) return (Bits){};
  if (type == IR_I64 && is_focused && draw_below(8)) return (Bits){.i64 = (int64_t)draw_below(6) - 1};
  if (type == IR_F64) return (Bits){.f64 = draw_below(3) ? DRAW_ELEMENT(FLOATS) : draw_below(2000) / 8.0 - 100};
  return (Bits){.i64 = draw_below(4) ? DRAW_ELEMENT(INTEGERS) : (int64_t)draw_word() >> draw_below(64)};
}

static Operand draw_variable(const Program *program, IrType type) {
  unsigned first = is_focused && type == IR_I64; /* skips the checksum */
  return (Operand){.type = type, .variable_index = (int)(first + draw_below(program->variable_counts[type] - first))};
}

static Operand draw_operand(const Program *program, IrType type, unsigned loop_depth) {
  if (!draw_below(type == IR_REF ? 10 : 4)) return (Operand){type, -1, draw_constant(type)};
  if (type == IR_I64 && loop_depth && !draw_below(4))
    return (Operand){.type = type, .variable_index = MAX_VARIABLES + (int)draw_below(loop_depth)};
  return draw_variable(program, type);
}

static IrType get_type(char code) { return code == 'i' ? IR_I64 : code == 'f' ? IR_F64 : IR_REF; }

static Kind draw_kind(const Program *program) {
  for (;;) {
    Kind kind = draw_below(KIND_COUNT);
    if (draw_below(8) < program->weights[kind]) return kind;
  }
}

/* Sets the variant, and returns the types of the result and of the operands. */
static void draw_variant(Statement *statement, IrType *result_type, IrType *operand_type) {
  static constexpr IrOpcode UNARY[] = {IR_FNEG,       IR_FABS,       IR_FSQRT,      IR_FFLOOR,      IR_FCEIL,
                                       IR_I64_TO_F64, IR_F64_TO_I64, IR_F64_TO_F32, IR_F64_TO_BITS, IR_BITS_TO_F64};
  static constexpr IrOpcode BINARY[] = {IR_ADD, IR_ADD, IR_SUB, IR_MUL, IR_MUL_HIGH, IR_DIV,  IR_UDIV, IR_AND, IR_OR,
                                        IR_XOR, IR_SHL, IR_SHR, IR_SAR, IR_FADD,     IR_FSUB, IR_FMUL, IR_FDIV};
  static constexpr IrMemoryType FIELDS[] = {IR_MEMORY_REF, IR_MEMORY_REF, IR_MEMORY_I32,
                                            IR_MEMORY_F32, IR_MEMORY_F64, IR_MEMORY_I64};
  *result_type = *operand_type = IR_I64;
  switch (statement->kind) {
  case KIND_UNARY:
  case KIND_BINARY:
    statement->variant = statement->kind == KIND_UNARY ? DRAW_ELEMENT(UNARY) : DRAW_ELEMENT(BINARY);
    *result_type = get_type(IR_OPCODE_INFO[statement->variant].result_type);
    *operand_type = get_type(IR_OPCODE_INFO[statement->variant].operand_types[0]);
    break;
  case KIND_EXTEND: statement->variant = draw_below(IR_MEMORY_I64); break;
  case KIND_MEMORY:
  case KIND_FIELD:
    statement->variant = statement->kind == KIND_FIELD ? DRAW_ELEMENT(FIELDS) : draw_below(IR_MEMORY_REF);
    if (statement->kind == KIND_MEMORY && is_focused) {
      statement->variant = draw_below(2) ? IR_MEMORY_I32 : IR_MEMORY_I64;
      statement->random_bits = (statement->random_bits & 0x1c) | 3 << 8; /* offsets 0 to 12 and scale 4 */
    }
    *result_type = *operand_type = ir_get_loaded_type(statement->variant);
    break;
  case KIND_ALLOCATE: *result_type = *operand_type = IR_REF; break;
  case KIND_COPY:
  case KIND_SELECT:
  case KIND_COMPILED_CALL: *result_type = *operand_type = IR_I64 + draw_below(3); break;
  case KIND_C_CALL: *result_type = IR_F64; break;
  case KIND_LEAVE: statement->variant = LEAVE_BREAK + draw_below(draw_below(4) ? 2 : 4); break;
  default: break;
  }
}

static Statement *draw_statements(Program *program, unsigned count, unsigned depth, unsigned loop_depth) {
  if (!count || program->statement_count == MAX_STATEMENTS) return nullptr;
  Statement *statement = &program->statements[program->statement_count++];
  *statement = (Statement){.kind = draw_kind(program), .flag = draw_below(2), .random_bits = (uint32_t)draw_word()};
  if (statement->kind == KIND_LOOP && loop_depth == MAX_LOOP_DEPTH) statement->kind = KIND_IF;
  IrType result_type, operand_type, compared_type = draw_below(2) ? IR_I64 : IR_I64 + draw_below(3);
  draw_variant(statement, &result_type, &operand_type);
  statement->result = draw_variable(program, result_type);
  statement->left = draw_operand(program, operand_type, loop_depth);
  statement->right = draw_operand(program, operand_type, loop_depth);
  if (statement->kind == KIND_FIELD || statement->kind == KIND_MEMORY) {
    statement->right = draw_operand(program, IR_I64, loop_depth);
    compared_type = IR_REF;
  }
  for (unsigned i = 0; i < 2; i++) statement->compared[i] = draw_operand(program, compared_type, loop_depth);
  statement->condition = draw_below(compared_type == IR_REF ? 2 : compared_type == IR_F64 ? 6 : 8);
  statement->guards_null =
      statement->kind == KIND_FIELD && is_focused && statement->compared[0].variable_index >= 0 && draw_below(2);
  if (statement->kind == KIND_GUARD && draw_below(8)) statement->condition = IR_NE;        /* so that most runs go on */
  if (statement->kind == KIND_SELECT && compared_type == result_type && statement->flag) { /* minimum or maximum */
    statement->left = statement->compared[statement->random_bits & 1];
    statement->right = statement->compared[~statement->random_bits & 1];
  }
  if (statement->kind == KIND_IF && depth < 5)
    for (unsigned i = 0; i < 2; i++)
      statement->bodies[i] = draw_statements(program, draw_below(4), depth + 1, loop_depth);
  if (statement->kind == KIND_LOOP && depth < 5)
    statement->bodies[0] = draw_statements(program, 1 + draw_below(10), depth + 1, loop_depth + 1);
  Statement *last = statement;
  if (is_focused && result_type == IR_I64 && program->statement_count < MAX_STATEMENTS) {
    /* Integer variable 0 sums the results, so that an exit observes one that was overwritten since. */
    Operand checksum = {.type = IR_I64};
    last = statement->next = &program->statements[program->statement_count++];
    *last = (Statement){KIND_BINARY, IR_ADD, .result = checksum, .left = checksum, .right = statement->result};
  }
  last->next = draw_statements(program, count - 1, depth, loop_depth);
  return statement;
}

/* A focused program has few variables, small constants and few addresses, so that its statements interact. */
static void focus_program(Program *program) {
  static constexpr unsigned WEIGHTS[][KIND_COUNT] = {
      {[KIND_ALLOCATE] = 8, [KIND_FIELD] = 8, [KIND_COPY] = 3, [KIND_GUARD] = 2, [KIND_COMPILED_CALL] = 1},
      {[KIND_FIELD] = 8, [KIND_ALLOCATE] = 1, [KIND_COPY] = 1},
      {[KIND_MEMORY] = 8, [KIND_C_CALL] = 1},
      {[KIND_COMPARE] = 8, [KIND_SELECT] = 2, [KIND_EXTEND] = 2, [KIND_BOUNDS_CHECK] = 2, [KIND_FLOOR_DIVISION] = 1},
  };
  memcpy(program->weights, DRAW_ELEMENT(WEIGHTS), sizeof program->weights);
  program->weights[KIND_IF] = program->weights[KIND_LOOP] = program->weights[KIND_BINARY] = 3;
  program->weights[KIND_LEAVE] = draw_below(2);
  for (IrType type = IR_I64; type <= IR_REF; type++) program->variable_counts[type] = 1 + draw_below(4);
  program->variable_counts[IR_I64]++;
  program->observed_masks[IR_I64] |= 1;
}

static void draw_program(Program *program) {
  program->statement_count = 0;
  for (IrType type = IR_I64; type <= IR_REF; type++) {
    program->variable_counts[type] = 1 + draw_below(MAX_VARIABLES);
    program->observed_masks[type] = draw_below(2) ? UINT32_MAX : (uint32_t)draw_word();
  }
  for (Kind kind = 0; kind < KIND_COUNT; kind++) program->weights[kind] = draw_below(3) ? 1 + draw_below(8) : 0;
  program->weights[KIND_BINARY] |= 4;
  program->weights[KIND_LEAVE] /= 4;
  if (is_focused) focus_program(program);
  program->body = draw_statements(program, 1 + draw_below(40), 0, 0);
}

/* Observation */

static void trace_word(uint64_t word) { state.trace = hash_mix(state.trace, word); }
static void trace_float(double value) { trace_word(isnan(value) ? 1 : (Bits){.f64 = value}.u64); }

typedef struct VisitedObjects {
  unsigned count;
  const TestObject *objects[64];
} VisitedObjects;

/* Traces the contents and the identities of the first objects that are reachable. */
static void trace_object(VisitedObjects *visited, const TestObject *object) {
  unsigned index = 0;
  while (index < visited->count && visited->objects[index] != object) index++;
  trace_word(object ? index + 1 : 0);
  if (!object || index < visited->count || index == 64) return;
  visited->objects[visited->count++] = object;
  trace_word(object->header);
  trace_word((uint64_t)object->i32);
  trace_word((uint64_t)object->i64);
  trace_float(object->f32);
  trace_float(object->f64);
  for (unsigned i = 0; i < 2; i++) trace_object(visited, object->references[i]);
}

static void trace_value(VisitedObjects *visited, IrType type, Bits value) {
  if (type == IR_REF) trace_object(visited, value.object);
  if (type == IR_F64) trace_float(value.f64);
  if (type == IR_I64) trace_word(value.u64);
}

static uint64_t handle_exit(void *, const IrExit *exit) {
  CHECK(ir_code_is_active(exit->code) && !exit->is_out_of_memory && exit->frame_count == 3);
  collect_garbage();
  trace_word(exit->reason);
  trace_word(exit->callee_status);
  VisitedObjects visited;
  visited.count = 0;
  for (uint32_t i = 0; i < exit->frame_count; i++) {
    CHECK(exit->frames[i].tag == i + IR_I64);
    for (uint32_t j = 0; j < exit->frames[i].value_count; j++)
      trace_value(&visited, exit->frames[i].values[j].type, (Bits){.i64 = exit->frames[i].values[j].i64});
  }
  return exit->callee_status + 1;
}

/* It has stack arguments of both classes on both processors. */
#define PAIR(n) int64_t i##n, double f##n
static double run_callee(int64_t collects, PAIR(0), PAIR(1), PAIR(2), PAIR(3), PAIR(4), PAIR(5), PAIR(6), PAIR(7),
                         PAIR(8), PAIR(9)) {
  const int64_t integers[] = {i0, i1, i2, i3, i4, i5, i6, i7, i8, i9};
  const double floats[] = {f0, f1, f2, f3, f4, f5, f6, f7, f8, f9};
  for (unsigned i = 0; i < ARGUMENT_COUNT; i++) {
    trace_word((uint64_t)integers[i]);
    trace_float(floats[i]);
  }
  state.memory[(uint64_t)i0 % 32] ^= 1;
  if (collects && runtime.anchor) collect_garbage();
  return f1 + (double)i2;
}

/* What the evaluator and the translator share */

static unsigned get_argument_variable(const Program *program, const Statement *statement, IrType type, unsigned index) {
  return (unsigned)(hash_mix(statement->random_bits, index) % program->variable_counts[type]);
}

static IrType get_parameter_type(unsigned index) { return IR_I64 + index % 3; }

static int32_t get_field_offset(const Statement *statement) {
  switch (statement->variant) {
  case IR_MEMORY_REF: return offsetof(TestObject, references) + (statement->random_bits & 8);
  case IR_MEMORY_I32: return offsetof(TestObject, i32);
  case IR_MEMORY_F32: return offsetof(TestObject, f32);
  case IR_MEMORY_F64: return offsetof(TestObject, f64);
  default: return offsetof(TestObject, i64);
  }
}

/* The index of an access is its right operand under this mask. */
static int64_t get_index_mask(const Statement *statement) {
  if (statement->kind == KIND_MEMORY) return statement->random_bits & 16 ? 7 : 0;
  return statement->variant == IR_MEMORY_REF && !(statement->random_bits & 24);
}
static uint32_t get_scale(const Statement *statement) {
  return statement->kind == KIND_MEMORY ? 1 + (statement->random_bits >> 8) % 16 : sizeof(TestObject *);
}
static int32_t get_offset(const Statement *statement) {
  return statement->kind == KIND_MEMORY ? (int32_t)(statement->random_bits % 16) : get_field_offset(statement);
}
static uint64_t get_header(const Statement *statement) {
  return (uint64_t)(statement->random_bits % 8 == 0) << HEADER_SHAPE_SHIFT;
}
static uint32_t get_reason(const Program *program, const Statement *statement) {
  return (uint32_t)(statement - program->statements);
}

/* Reference evaluator. Its objects never move. */

typedef struct Evaluator {
  const Program *program;
  Bits variables[4][MAX_VARIABLES + MAX_LOOP_DEPTH];
  unsigned loop_depth;
  uint64_t status;
} Evaluator;

static TestObject evaluator_objects[SPACE_OBJECT_COUNT * 8];
static unsigned evaluator_object_count;
static int64_t executed_guard_count, failing_guard_number;

static Bits evaluate_operand(const Evaluator *evaluator, Operand operand) {
  return operand.variable_index < 0 ? operand.constant : evaluator->variables[operand.type][operand.variable_index];
}

static bool evaluate_condition(const Evaluator *evaluator, const Statement *statement) {
  Bits a = evaluate_operand(evaluator, statement->compared[0]), b = evaluate_operand(evaluator, statement->compared[1]);
  const bool integer[] = {a.i64 == b.i64, a.i64 < b.i64, a.i64 <= b.i64, a.u64 < b.u64};
  const bool floating[] = {a.f64 == b.f64, a.f64 < b.f64, a.f64 <= b.f64, false};
  return (statement->compared[0].type == IR_F64 ? floating : integer)[statement->condition / 2] ^
         (statement->condition & 1);
}

static int evaluate_exit(Evaluator *evaluator, uint32_t reason, uint64_t callee_status) {
  trace_word(reason);
  trace_word(callee_status);
  VisitedObjects visited;
  visited.count = 0;
  for (IrType type = IR_I64; type <= IR_REF; type++)
    for (unsigned i = 0; i < evaluator->program->variable_counts[type]; i++)
      if (evaluator->program->observed_masks[type] >> i & 1) trace_value(&visited, type, evaluator->variables[type][i]);
  evaluator->status = callee_status + 1;
  return LEAVE_EXIT;
}

static int evaluate_guard(Evaluator *evaluator, const Statement *statement, bool holds) {
  if (++executed_guard_count == failing_guard_number) return evaluate_exit(evaluator, IR_FORCED_EXIT_REASON, 0);
  return holds ? 0 : evaluate_exit(evaluator, get_reason(evaluator->program, statement), 0);
}

static Bits evaluate_arithmetic(IrOpcode opcode, Bits a, Bits b) {
  switch (opcode) {
  case IR_ADD: return (Bits){.u64 = a.u64 + b.u64};
  case IR_SUB: return (Bits){.u64 = a.u64 - b.u64};
  case IR_MUL: return (Bits){.u64 = a.u64 * b.u64};
  case IR_MUL_HIGH: return (Bits){.u64 = (uint64_t)((__uint128_t)a.u64 * b.u64 >> 64)};
  case IR_DIV: return (Bits){.i64 = (int64_t)((__int128_t)a.i64 / (b.i64 ?: 1))};
  case IR_UDIV: return (Bits){.u64 = a.u64 / (b.u64 ?: 1)};
  case IR_AND: return (Bits){.u64 = a.u64 & b.u64};
  case IR_OR: return (Bits){.u64 = a.u64 | b.u64};
  case IR_XOR: return (Bits){.u64 = a.u64 ^ b.u64};
  case IR_SHL: return (Bits){.u64 = a.u64 << b.u64 % 64};
  case IR_SHR: return (Bits){.u64 = a.u64 >> b.u64 % 64};
  case IR_SAR: return (Bits){.i64 = a.i64 >> b.u64 % 64};
  case IR_FADD: return (Bits){.f64 = a.f64 + b.f64};
  case IR_FSUB: return (Bits){.f64 = a.f64 - b.f64};
  case IR_FMUL: return (Bits){.f64 = a.f64 * b.f64};
  case IR_FDIV: return (Bits){.f64 = a.f64 / b.f64};
  case IR_FNEG: return (Bits){.f64 = -a.f64};
  case IR_FABS: return (Bits){.f64 = fabs(a.f64)};
  case IR_FSQRT: return (Bits){.f64 = sqrt(a.f64)};
  case IR_FFLOOR: return (Bits){.f64 = floor(a.f64)};
  case IR_FCEIL: return (Bits){.f64 = ceil(a.f64)};
  case IR_I64_TO_F64: return (Bits){.f64 = (double)a.i64};
  case IR_F64_TO_I64: return (Bits){.i64 = fabs(a.f64) < 0x1p63 ? (int64_t)a.f64 : INT64_MIN};
  case IR_F64_TO_F32: return (Bits){.f64 = (float)a.f64};
  case IR_F64_TO_BITS: return isnan(a.f64) ? (Bits){} : a;
  default: return (Bits){.u64 = a.u64 & ~(1ULL << 62)}; /* BITS_TO_F64, never of a signaling NaN */
  }
}

static int64_t evaluate_floor_division(int64_t dividend, int64_t divisor, bool is_modulo) {
  __int128_t quotient = (__int128_t)dividend / divisor;
  if (quotient * divisor != dividend && (dividend < 0) != (divisor < 0)) quotient--;
  return (int64_t)(is_modulo ? dividend - quotient * divisor : quotient);
}

static Bits evaluate_load(const void *address, IrMemoryType type) {
  Bits raw = {};
  float narrow;
  memcpy(&raw, address, ir_get_memory_bytes(type));
  memcpy(&narrow, &raw, sizeof narrow);
  if (type == IR_MEMORY_F32) return (Bits){.f64 = narrow};
  if (type == IR_MEMORY_I8) return (Bits){.i64 = (int8_t)raw.i64};
  if (type == IR_MEMORY_I16) return (Bits){.i64 = (int16_t)raw.i64};
  return type == IR_MEMORY_I32 ? (Bits){.i64 = (int32_t)raw.i64} : raw;
}

static void evaluate_access(Evaluator *evaluator, const Statement *statement, Bits *result) {
  char *address = statement->kind == KIND_MEMORY ? (char *)state.memory
                                                 : (char *)evaluate_operand(evaluator, statement->compared[0]).object;
  if (!address) return;
  address += (evaluate_operand(evaluator, statement->right).i64 & get_index_mask(statement)) * get_scale(statement) +
             get_offset(statement);
  Bits value = evaluate_operand(evaluator, statement->left);
  if (statement->kind == KIND_MEMORY && statement->left.type == IR_F64 && isnan(value.f64)) value.f64 = 0;
  float narrow = (float)value.f64;
  if (statement->flag)
    memcpy(address, statement->variant == IR_MEMORY_F32 ? (void *)&narrow : &value,
           ir_get_memory_bytes(statement->variant));
  else
    *result = evaluate_load(address, statement->variant);
}

static double evaluate_c_call(const Evaluator *evaluator, const Statement *statement) {
#define ARGUMENT(type, n) evaluator->variables[type][get_argument_variable(evaluator->program, statement, type, n)]
#define PAIR_OF(n) ARGUMENT(IR_I64, n).i64, ARGUMENT(IR_F64, n).f64
  return run_callee(false, PAIR_OF(0), PAIR_OF(1), PAIR_OF(2), PAIR_OF(3), PAIR_OF(4), PAIR_OF(5), PAIR_OF(6),
                    PAIR_OF(7), PAIR_OF(8), PAIR_OF(9));
}

static IrResult evaluate_program(const Program *program, const Bits *arguments);
static int evaluate_statements(Evaluator *evaluator, const Statement *statement);

static int evaluate_compiled_call(Evaluator *evaluator, const Statement *statement) {
  if (++state.call_count > MAX_CALL_COUNT) return 0;
  Bits arguments[3 * ARGUMENT_COUNT];
  for (unsigned i = 0; i < 3 * ARGUMENT_COUNT; i++) arguments[i] = ARGUMENT(get_parameter_type(i), i);
  IrResult result = evaluate_program(&programs[0], arguments);
  if (result.status) return evaluate_exit(evaluator, get_reason(evaluator->program, statement), result.status);
  evaluator->variables[IR_REF][0].u64 = result.bits;
  return 0;
}

static int evaluate_loop(Evaluator *evaluator, const Statement *statement) {
  int64_t limit = evaluate_operand(evaluator, statement->left).i64 & 3;
  Bits *counter = &evaluator->variables[IR_I64][MAX_VARIABLES + evaluator->loop_depth++];
  int outcome = 0;
  for (counter->i64 = statement->flag; counter->i64 <= limit; counter->i64++) {
    outcome = evaluate_statements(evaluator, statement->bodies[0]);
    if (outcome && outcome != LEAVE_CONTINUE) break;
  }
  evaluator->loop_depth--;
  return outcome >= LEAVE_RETURN ? outcome : 0;
}

/* Returns 0, or how control leaves. */
static int evaluate_statement(Evaluator *evaluator, const Statement *statement) {
  Bits *result = &evaluator->variables[statement->result.type][statement->result.variable_index];
  Bits left = evaluate_operand(evaluator, statement->left), right = evaluate_operand(evaluator, statement->right);
  bool holds = evaluate_condition(evaluator, statement);
  switch (statement->kind) {
  case KIND_COPY: *result = left; break;
  case KIND_UNARY:
  case KIND_BINARY: *result = evaluate_arithmetic(statement->variant, left, right); break;
  case KIND_FLOOR_DIVISION: result->i64 = evaluate_floor_division(left.i64, right.i64 ?: 1, statement->flag); break;
  case KIND_EXTEND: *result = evaluate_load(&left, statement->variant); break;
  case KIND_COMPARE: result->i64 = holds; break;
  case KIND_SELECT: *result = holds ? left : right; break;
  case KIND_MEMORY:
  case KIND_FIELD:
    if (statement->guards_null &&
        evaluate_guard(evaluator, statement, evaluate_operand(evaluator, statement->compared[0]).object))
      return LEAVE_EXIT;
    evaluate_access(evaluator, statement, result);
    break;
  case KIND_ALLOCATE:
    CHECK(evaluator_object_count < sizeof evaluator_objects / sizeof *evaluator_objects);
    result->object = &evaluator_objects[evaluator_object_count++];
    *result->object =
        (TestObject){.header = get_header(statement), .references[0] = statement->flag ? left.object : nullptr};
    break;
  case KIND_GUARD: return evaluate_guard(evaluator, statement, holds);
  case KIND_BOUNDS_CHECK:
    if (statement->left.variable_index < MAX_VARIABLES) return evaluate_guard(evaluator, statement, true);
    return evaluate_guard(evaluator, statement,
                          left.u64 - statement->flag < (right.u64 & 3) + statement->random_bits % 4);
  case KIND_C_CALL: result->f64 = evaluate_c_call(evaluator, statement); break;
  case KIND_COMPILED_CALL: return evaluate_compiled_call(evaluator, statement);
  case KIND_IF: return evaluate_statements(evaluator, statement->bodies[!holds]);
  case KIND_LOOP: return evaluate_loop(evaluator, statement);
  default:
    if (!holds || (statement->variant < LEAVE_RETURN && !evaluator->loop_depth)) break;
    if (statement->variant == LEAVE_EXIT) return evaluate_exit(evaluator, get_reason(evaluator->program, statement), 0);
    return (int)statement->variant;
  }
  return 0;
}

static int evaluate_statements(Evaluator *evaluator, const Statement *statement) {
  int outcome = 0;
  for (; statement && !outcome; statement = statement->next) outcome = evaluate_statement(evaluator, statement);
  return outcome;
}

/* The first program returns its first reference. The last one ends in an exit, which observes its variables. */
static IrResult evaluate_program(const Program *program, const Bits *arguments) {
  Evaluator evaluator = {.program = program};
  for (unsigned i = 0; i < 3 * ARGUMENT_COUNT; i++)
    evaluator.variables[get_parameter_type(i)][i / 3 % program->variable_counts[get_parameter_type(i)]] = arguments[i];
  if (!evaluate_statements(&evaluator, program->body) && program != programs)
    evaluate_exit(&evaluator, MAX_STATEMENTS, 0);
  return (IrResult){evaluator.variables[IR_REF][0].u64, evaluator.status};
}

/* Translator */

typedef struct Translator {
  IrFunction *function;
  const Program *program;
  IrVariable *variables[4][MAX_VARIABLES + MAX_LOOP_DEPTH];
  unsigned loop_depth;
  IrBlock *break_target, *continue_target;
} Translator;

static IrValue *translate_operand(Translator *translator, Operand operand) {
  IrFunction *function = translator->function;
  if (operand.variable_index >= 0)
    return ir_read_variable(function, translator->variables[operand.type][operand.variable_index]);
  if (operand.type == IR_REF) return ir_null(function);
  return operand.type == IR_F64 ? ir_f64(function, operand.constant.f64) : ir_i64(function, operand.constant.i64);
}

static IrValue *translate_condition(Translator *translator, const Statement *statement) {
  return ir_compare(translator->function, statement->condition, translate_operand(translator, statement->compared[0]),
                    translate_operand(translator, statement->compared[1]));
}

/* One frame for each type. */
static IrSnapshot *create_snapshot(Translator *translator) {
  IrSnapshot *snapshot = nullptr;
  for (IrType type = IR_I64; type <= IR_REF; type++) {
    IrValue *values[MAX_VARIABLES] = {};
    for (unsigned i = 0; i < translator->program->variable_counts[type]; i++)
      if (translator->program->observed_masks[type] >> i & 1)
        values[i] = ir_read_variable(translator->function, translator->variables[type][i]);
    snapshot =
        ir_create_snapshot(translator->function, snapshot, type, values, translator->program->variable_counts[type]);
  }
  return snapshot;
}

static IrValue *apply_constant(IrFunction *function, IrOpcode opcode, IrValue *left, int64_t right) {
  return ir_binary(function, opcode, left, ir_i64(function, right));
}

static IrValue *replace_nan(IrFunction *function, IrValue *value) {
  return ir_select(function, ir_compare(function, IR_EQ, value, value), value, ir_f64(function, 0));
}

static IrValue *replace_zero(IrFunction *function, IrValue *value) {
  return ir_select(function, value, value, ir_i64(function, 1));
}

static IrValue *translate_unary(IrFunction *function, IrOpcode opcode, IrValue *operand) {
  if (opcode == IR_F64_TO_BITS) operand = replace_nan(function, operand);
  if (opcode == IR_BITS_TO_F64) operand = apply_constant(function, IR_AND, operand, ~(1LL << 62));
  IrValue *result = ir_unary(function, opcode, operand);
  return opcode == IR_F64_TO_F32 ? ir_unary(function, IR_F32_TO_F64, result) : result;
}

/* Continues where `condition` holds, and returns the block that end_conditional takes. */
static IrBlock *begin_conditional(IrFunction *function, IrValue *condition) {
  IrBlock *body = ir_create_block(function), *join = ir_create_block(function);
  ir_branch(function, condition, body, join);
  ir_begin_block(function, body);
  return join;
}

static void end_conditional(IrFunction *function, IrBlock *join) {
  ir_jump(function, join);
  ir_begin_block(function, join);
}

static void write_result(Translator *translator, const Statement *statement, IrValue *value) {
  ir_write_variable(translator->function,
                    translator->variables[statement->result.type][statement->result.variable_index], value);
}

static void translate_access(Translator *translator, const Statement *statement, IrValue *value, IrValue *index) {
  IrFunction *function = translator->function;
  bool is_field = statement->kind == KIND_FIELD;
  static constexpr int32_t BIASES[] = {0, 0, 0, 300, -300, 40000, -(1 << 30)};
  int32_t bias = is_field ? 0 : BIASES[(statement->random_bits >> 16) % (sizeof BIASES / sizeof *BIASES)];
  IrValue *base = is_field ? translate_operand(translator, statement->compared[0])
                           : ir_i64(function, (intptr_t)state.memory - bias);
  IrValue *is_valid = is_field ? ir_compare(function, IR_NE, base, ir_null(function)) : base;
  if (statement->guards_null)
    ir_guard(function, is_valid, create_snapshot(translator), get_reason(translator->program, statement));
  IrBlock *join = begin_conditional(function, is_valid);
  IrAddress address = {base,
                       apply_constant(function, IR_AND, index, get_index_mask(statement)),
                       get_scale(statement),
                       get_offset(statement) + bias,
                       statement->variant,
                       is_field ? ALIAS_FIELD : ALIAS_MEMORY};
  if (statement->flag)
    ir_store(function, address, !is_field && ir_get_type(value) == IR_F64 ? replace_nan(function, value) : value);
  else
    write_result(translator, statement, ir_load(function, address));
  end_conditional(function, join);
}

static IrValue *translate_allocation(Translator *translator, const Statement *statement, IrValue *child) {
  IrFunction *function = translator->function;
  IrValue *object = ir_allocate(function, get_header(statement), ir_i64(function, sizeof(TestObject)),
                                create_snapshot(translator), 0);
  IrAddress field = {object, .offset = offsetof(TestObject, references), .type = IR_MEMORY_REF, .alias = ALIAS_FIELD};
  if (statement->flag) ir_store(function, field, child);
  return object;
}

static IrValue *read_argument(Translator *translator, const Statement *statement, IrType type, unsigned index) {
  return ir_read_variable(
      translator->function,
      translator->variables[type][get_argument_variable(translator->program, statement, type, index)]);
}

static IrValue *translate_c_call(Translator *translator, const Statement *statement) {
  static void *const target = run_callee;
  IrFunction *function = translator->function;
  IrValue *arguments[1 + 2 * ARGUMENT_COUNT] = {ir_i64(function, statement->flag)};
  for (unsigned i = 0; i < 2 * ARGUMENT_COUNT; i++)
    arguments[1 + i] = read_argument(translator, statement, IR_I64 + i % 2, i / 2);
  IrValue *address = statement->random_bits & 1
                         ? ir_pointer(function, target)
                         : ir_load(function, (IrAddress){ir_pointer(function, &target), .type = IR_MEMORY_I64});
  return ir_call(function, &(IrCall){address, arguments, 1 + 2 * ARGUMENT_COUNT, IR_F64, 1 << ALIAS_MEMORY,
                                     .is_safepoint = statement->flag});
}

static void translate_compiled_call(Translator *translator, const Statement *statement) {
  IrFunction *function = translator->function;
  IrAddress counter = {ir_pointer(function, &state.call_count), .type = IR_MEMORY_I64, .alias = ALIAS_MEMORY};
  IrValue *count = apply_constant(function, IR_ADD, ir_load(function, counter), 1), *arguments[3 * ARGUMENT_COUNT];
  ir_store(function, counter, count);
  IrBlock *join = begin_conditional(function, ir_compare(function, IR_LE, count, ir_i64(function, MAX_CALL_COUNT)));
  for (unsigned i = 0; i < 3 * ARGUMENT_COUNT; i++)
    arguments[i] = read_argument(translator, statement, get_parameter_type(i), i);
  IrValue *target = translator->program == programs ? nullptr : ir_pointer(function, ir_get_entry(programs[0].code));
  IrValue *result =
      ir_call_compiled(function, &(IrCall){target, arguments, 3 * ARGUMENT_COUNT, IR_REF, .writes = IR_WRITES_ALL},
                       create_snapshot(translator), get_reason(translator->program, statement));
  ir_write_variable(function, translator->variables[IR_REF][0], result);
  end_conditional(function, join);
}

static void translate_statements(Translator *translator, const Statement *statement);

static void translate_if(Translator *translator, const Statement *statement) {
  IrFunction *function = translator->function;
  IrBlock *sides[] = {ir_create_block(function), ir_create_block(function)}, *join = ir_create_block(function);
  if (statement->flag && statement->random_bits & 2) ir_mark_cold(sides[statement->random_bits & 1]);
  ir_branch(function, translate_condition(translator, statement), sides[0], sides[1]);
  for (unsigned i = 0; i < 2; i++) {
    ir_begin_block(function, sides[i]);
    translate_statements(translator, statement->bodies[i]);
    ir_jump(function, join);
  }
  ir_begin_block(function, join);
}

/* The test is at the top with several back edges, or at the bottom before or after the increment. */
static void translate_loop(Translator *translator, const Statement *statement, IrValue *limit) {
  IrFunction *function = translator->function;
  Translator inner = *translator;
  IrVariable *counter = inner.variables[IR_I64][MAX_VARIABLES + inner.loop_depth++];
  IrBlock *header = ir_create_loop_header(function), *exit = inner.break_target = ir_create_block(function);
  unsigned form = statement->random_bits % 3;
  inner.continue_target = form ? ir_create_block(function) : header;
  IrValue *first = ir_i64(function, statement->flag - !form);
  ir_write_variable(function, counter, first);
  ir_branch(function, ir_compare(function, IR_LE, first, limit), header, exit);
  ir_begin_block(function, header);
  if (form) {
    translate_statements(&inner, statement->bodies[0]);
    end_conditional(function, inner.continue_target);
  }
  IrValue *index = ir_read_variable(function, counter), *next = apply_constant(function, IR_ADD, index, 1);
  IrBlock *continuation = form == 1 ? header : ir_create_block(function);
  ir_write_variable(function, counter, next);
  ir_branch(function, form == 1 ? ir_compare(function, IR_LE, next, limit) : ir_compare(function, IR_LT, index, limit),
            continuation, exit);
  if (form != 1) ir_begin_block(function, continuation);
  if (!form) translate_statements(&inner, statement->bodies[0]);
  ir_jump(function, header);
  ir_begin_block(function, exit);
}

static void translate_return(Translator *translator) {
  ir_return(translator->function, ir_read_variable(translator->function, translator->variables[IR_REF][0]));
}

static void translate_leave(Translator *translator, const Statement *statement) {
  IrFunction *function = translator->function;
  if (statement->variant < LEAVE_RETURN && !translator->loop_depth) return;
  IrBlock *join = begin_conditional(function, translate_condition(translator, statement));
  if (statement->variant == LEAVE_EXIT)
    ir_exit(function, create_snapshot(translator), get_reason(translator->program, statement));
  else if (statement->variant == LEAVE_RETURN)
    translate_return(translator);
  else
    ir_jump(function, statement->variant == LEAVE_BREAK ? translator->break_target : translator->continue_target);
  end_conditional(function, join);
}

static IrValue *translate_bounds_check(IrFunction *function, const Statement *statement, IrValue *index,
                                       IrValue *length) {
  if (statement->left.variable_index < MAX_VARIABLES) return ir_i64(function, 1);
  length = apply_constant(function, IR_ADD, apply_constant(function, IR_AND, length, 3), statement->random_bits % 4);
  return ir_compare(function, IR_BELOW, apply_constant(function, IR_SUB, index, statement->flag), length);
}

/* Returns the value of the result, or nullptr. */
static IrValue *translate_statement(Translator *translator, const Statement *statement) {
  IrFunction *function = translator->function;
  IrValue *left = translate_operand(translator, statement->left),
          *right = translate_operand(translator, statement->right);
  switch (statement->kind) {
  case KIND_COPY: return left;
  case KIND_UNARY: return translate_unary(function, statement->variant, left);
  case KIND_BINARY:
    if (statement->variant == IR_DIV || statement->variant == IR_UDIV) right = replace_zero(function, right);
    return ir_binary(function, statement->variant, left, right);
  case KIND_FLOOR_DIVISION:
    return (statement->flag ? ir_floor_modulo : ir_floor_divide)(function, left, replace_zero(function, right));
  case KIND_EXTEND: return ir_extend(function, statement->variant, left);
  case KIND_COMPARE: return translate_condition(translator, statement);
  case KIND_SELECT: return ir_select(function, translate_condition(translator, statement), left, right);
  case KIND_MEMORY:
  case KIND_FIELD: translate_access(translator, statement, left, right); break;
  case KIND_ALLOCATE: return translate_allocation(translator, statement, left);
  case KIND_GUARD:
  case KIND_BOUNDS_CHECK:
    ir_guard(function,
             statement->kind == KIND_GUARD ? translate_condition(translator, statement)
                                           : translate_bounds_check(function, statement, left, right),
             create_snapshot(translator), get_reason(translator->program, statement));
    break;
  case KIND_C_CALL: return translate_c_call(translator, statement);
  case KIND_COMPILED_CALL: translate_compiled_call(translator, statement); break;
  case KIND_IF: translate_if(translator, statement); break;
  case KIND_LOOP: translate_loop(translator, statement, apply_constant(function, IR_AND, left, 3)); break;
  default: translate_leave(translator, statement);
  }
  return nullptr;
}

static void translate_statements(Translator *translator, const Statement *statement) {
  for (; statement; statement = statement->next) {
    IrValue *result = translate_statement(translator, statement);
    if (result) write_result(translator, statement, result);
  }
}

static void translate_program(IrFunction *function, void *context) {
  const Program *program = context;
  Translator translator = {.function = function, .program = program};
  for (IrType type = IR_I64; type <= IR_REF; type++)
    for (unsigned i = 0; i < MAX_VARIABLES + MAX_LOOP_DEPTH; i++)
      translator.variables[type][i] = ir_create_variable(function, type);
  for (unsigned i = 0; i < 3 * ARGUMENT_COUNT; i++) {
    IrType type = get_parameter_type(i);
    ir_write_variable(function, translator.variables[type][i / 3 % program->variable_counts[type]],
                      ir_add_parameter(function, type));
  }
  translate_statements(&translator, program->body);
  if (program != programs) ir_exit(function, create_snapshot(&translator), MAX_STATEMENTS);
  translate_return(&translator);
}

/* Comparison */

static IrResult call_compiled(const Bits *arguments) {
#define TYPES int64_t, double, TestObject *
#define TRIPLE(n) arguments[3 * (n)].i64, arguments[3 * (n) + 1].f64, arguments[3 * (n) + 2].object
  IrResult (*entry)(TYPES, TYPES, TYPES, TYPES, TYPES, TYPES, TYPES, TYPES, TYPES, TYPES) =
      ir_get_entry(programs[FUNCTION_COUNT - 1].code);
  return entry(TRIPLE(0), TRIPLE(1), TRIPLE(2), TRIPLE(3), TRIPLE(4), TRIPLE(5), TRIPLE(6), TRIPLE(7), TRIPLE(8),
               TRIPLE(9));
}

/* Returns the trace of a run in which guard number `guard_number` fails; none does if that is 0. */
static uint64_t run_program(bool is_compiled, uint64_t input_seed, int64_t guard_number) {
  reset_heap();
  memset(&state, 0, sizeof state);
  evaluator_object_count = 0;
  executed_guard_count = 0;
  runtime.guard_countdown = failing_guard_number = guard_number;
  random_state = input_seed << 32;
  Bits arguments[3 * ARGUMENT_COUNT];
  for (unsigned i = 0; i < 3 * ARGUMENT_COUNT; i++) {
    arguments[i] = draw_constant(get_parameter_type(i));
    if (get_parameter_type(i) != IR_REF || !draw_below(8)) continue;
    arguments[i].object = i > 3 && !draw_below(3)
                              ? arguments[i - 3].object
                              : (TestObject *)allocate_object(nullptr, 0, sizeof(TestObject), false);
  }
  IrResult result = is_compiled ? call_compiled(arguments) : evaluate_program(&programs[FUNCTION_COUNT - 1], arguments);
  CHECK(!runtime.anchor);
  trace_word(result.status);
  if (!result.status) trace_object(&(VisitedObjects){}, (Bits){.u64 = result.bits}.object);
  trace_word(string_view_hash((StringView){(const char *)state.memory, MEMORY_BYTES}));
  return state.trace;
}

static void compare_runs(IrOptions options, uint64_t input_seed, int64_t guard_number) {
  if (run_program(false, input_seed, guard_number) == run_program(true, input_seed, guard_number)) return;
  fprintf(stderr, "seed %ju differs: input %ju, failing guard %jd, skips_optimizer %d\n", (uintmax_t)seed,
          (uintmax_t)input_seed, (intmax_t)guard_number, options.skips_optimizer);
  exit(EXIT_FAILURE);
}

static void check_programs(IrOptions options) {
  for (unsigned i = 0; i < FUNCTION_COUNT; i++)
    programs[i].code = compile_or_abort(options, translate_program, &programs[i]);
  for (uint64_t input_seed = 1; input_seed <= 4; input_seed++) compare_runs(options, input_seed, 0);
  run_program(false, 1, 0);
  int64_t guard_count = options.counts_guards ? executed_guard_count : 0;
  for (int64_t number = 1; number <= guard_count; number += 1 + guard_count / MAX_FORCED_EXITS)
    compare_runs(options, 1, number);
  for (unsigned i = 0; i < FUNCTION_COUNT; i++) ir_free_code(programs[i].code);
}

int main(int argument_count, char **arguments) {
  if (!ir_get_machine()) return EXIT_SUCCESS;
  uint64_t first_seed = argument_count > 1 ? strtoull(arguments[1], nullptr, 10) : 1;
  uint64_t seed_count = argument_count > 2 ? strtoull(arguments[2], nullptr, 10) : argument_count > 1 ? 1 : 300;
  FILE *dump = seed_count == 1 ? stderr : nullptr;
  create_runtime(handle_exit);
  for (seed = first_seed; seed < first_seed + seed_count; seed++) {
    random_state = 0;
    is_focused = seed % 3;
    for (unsigned i = 0; i < FUNCTION_COUNT; i++) draw_program(&programs[i]);
    check_programs((IrOptions){.dump = dump, .skips_optimizer = true});
    check_programs((IrOptions){.dump = dump});
    check_programs((IrOptions){.dump = dump, .counts_guards = true});
  }
  CHECK(heap.collection_count > 0);
  destroy_runtime();
}
