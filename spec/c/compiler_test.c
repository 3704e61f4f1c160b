/* What the optimizer removes, as its dump shows, and how the compiler fails at its limits and without memory. */
#include "allocator_replacement.h"
#include "compiler/machine.h"
#include "compiler_support.h"

enum { ALIAS_FIELD = IR_ALIAS_FIRST, ALIAS_ELEMENT };

static struct {
  uint32_t reason;
  bool is_out_of_memory;
  TestObject first_object;
} last_exit;

static uint64_t handle_exit(void *, const IrExit *exit) {
  last_exit.reason = exit->reason;
  last_exit.is_out_of_memory = exit->is_out_of_memory;
  const IrExitFrame *frame = exit->frames;
  if (frame->value_count && frame->values[0].type == IR_REF && frame->values[0].reference)
    last_exit.first_object = *(TestObject *)frame->values[0].reference;
  return 1;
}

/* An allocation fails when it decrements this to 0. */
static long allocation_countdown;

REPLACEMENT bool should_fail() { return allocation_countdown && !--allocation_countdown; }
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
REPLACEMENT void *malloc(size_t bytes) { return should_fail() ? nullptr : REAL(malloc)(bytes); }
REPLACEMENT void *calloc(size_t count, size_t bytes) { return should_fail() ? nullptr : REAL(calloc)(count, bytes); }
REPLACEMENT void *realloc(void *block, size_t bytes) { return should_fail() ? nullptr : REAL(realloc)(block, bytes); }
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Building blocks */

static IrSnapshot *capture(IrFunction *function, IrValue *value) {
  return ir_create_snapshot(function, nullptr, 0, &value, 1);
}

static IrAddress get_field(IrValue *object, size_t offset, IrMemoryType type) {
  return (IrAddress){object, .offset = (int32_t)offset, .type = type, .alias = ALIAS_FIELD};
}
static IrAddress get_i64_field(IrValue *object) { return get_field(object, offsetof(TestObject, i64), IR_MEMORY_I64); }
static IrAddress get_i32_field(IrValue *object) { return get_field(object, offsetof(TestObject, i32), IR_MEMORY_I32); }

static IrValue *add_constant(IrFunction *function, IrValue *value, int64_t constant) {
  return ir_binary(function, IR_ADD, value, ir_i64(function, constant));
}

static IrValue *create_object(IrFunction *function, IrValue *i64_field) {
  IrValue *object = ir_allocate(function, 0, ir_i64(function, sizeof(TestObject)), capture(function, nullptr), 1);
  ir_store(function, get_i64_field(object), i64_field);
  return object;
}

/* for index = 1, limit */
typedef struct Loop {
  IrVariable *counter;
  IrValue *index, *limit;
  IrBlock *header, *exit;
} Loop;

static Loop begin_loop(IrFunction *function, IrValue *limit) {
  Loop loop = {ir_create_variable(function, IR_I64), nullptr, limit, ir_create_loop_header(function),
               ir_create_block(function)};
  ir_write_variable(function, loop.counter, ir_i64(function, 1));
  ir_branch(function, ir_compare(function, IR_LE, ir_i64(function, 1), limit), loop.header, loop.exit);
  ir_begin_block(function, loop.header);
  loop.index = ir_read_variable(function, loop.counter);
  return loop;
}

static void end_loop(IrFunction *function, Loop loop) {
  IrBlock *latch = ir_create_block(function);
  ir_branch(function, ir_compare(function, IR_LT, loop.index, loop.limit), latch, loop.exit);
  ir_begin_block(function, latch);
  ir_write_variable(function, loop.counter, add_constant(function, loop.index, 1));
  ir_jump(function, loop.header);
  ir_begin_block(function, loop.exit);
}

static void accumulate(IrFunction *function, IrVariable *sum, IrValue *term) {
  ir_write_variable(function, sum, ir_binary(function, IR_ADD, ir_read_variable(function, sum), term));
}

/* Optimizations */

static char *dump_text;

/* Compiles a function of an object and an integer, and keeps its dump. */
static IrResult (*compile_with_dump(IrBuildFunction *build))(TestObject *, int64_t) {
  size_t length;
  free(dump_text);
  FILE *dump = open_memstream(&dump_text, &length);
  CHECK(dump);
  IrCode *code = compile_or_abort((IrOptions){.dump = dump}, build, nullptr);
  fclose(dump);
  return ir_get_entry(code);
}

/* The lines of the optimized graph that contain `text`. */
static unsigned count_instructions(const char *text, bool only_in_loops) {
  unsigned count = 0;
  bool is_in_loop = false;
  for (const char *line = strstr(dump_text, "optimized:"), *end; (end = strchr(line, '\n')); line = end + 1) {
    if (*line == 'b') is_in_loop = memmem(line, (size_t)(end - line), "loop=", 5);
    count += (is_in_loop || !only_in_loops) && memmem(line, (size_t)(end - line), text, strlen(text));
  }
  return count;
}

/* Each iteration checks the object, reads an invariant field and an element, and writes another field. */
static void build_invariant_loop(IrFunction *function, void *) {
  static const int32_t ELEMENTS[] = {1, 20, 300, 4000};
  IrValue *object = ir_add_parameter(function, IR_REF), *length = ir_add_parameter(function, IR_I64);
  IrVariable *sum = ir_create_variable(function, IR_I64);
  Loop loop = begin_loop(function, length);
  IrSnapshot *snapshot = capture(function, loop.index);
  ir_guard(function, ir_compare(function, IR_NE, object, ir_null(function)), snapshot, 2);
  ir_guard(function, ir_not(function, ir_unary(function, IR_SHAPE, object)), snapshot, 3);
  IrValue *index = add_constant(function, loop.index, -1);
  ir_guard(function, ir_compare(function, IR_BELOW, index, length), snapshot, 4);
  IrValue *element =
      ir_load(function, (IrAddress){ir_pointer(function, ELEMENTS), index, 4, 0, IR_MEMORY_I32, ALIAS_ELEMENT});
  ir_guard(function, ir_compare(function, IR_EQ, element, ir_extend(function, IR_MEMORY_I32, element)), snapshot, 5);
  ir_store(function, get_i32_field(object), element);
  accumulate(function, sum, ir_load(function, get_i32_field(object)));
  accumulate(function, sum, ir_load(function, get_i64_field(object)));
  end_loop(function, loop);
  ir_return(function, ir_read_variable(function, sum));
}

static void test_loop_invariants() {
  auto run = compile_with_dump(build_invariant_loop);
  CHECK(count_instructions("GUARD", true) == 0 && count_instructions("GUARD", false) == 2);
  CHECK(count_instructions("LOAD", true) == 1);
  CHECK(run(&(TestObject){.i64 = 10000}, 4).bits == 44321);
  CHECK(run(nullptr, 0).status == 0); /* a hoisted guard is not speculative */
  CHECK(run(nullptr, 1).status == 1 && last_exit.reason == 2);
}

/* for index = 1, 3: multiplies, and from the second iteration leaves if the product is 20. Returns the product. */
static void build_short_loop(IrFunction *function, void *) {
  ir_add_parameter(function, IR_REF);
  IrValue *factor = ir_add_parameter(function, IR_I64);
  Loop loop = begin_loop(function, ir_i64(function, 3));
  IrValue *product = ir_binary(function, IR_MUL, factor, loop.index);
  IrValue *may_leave = ir_compare(function, IR_LT, ir_i64(function, 1), loop.index);
  IrValue *is_found = ir_compare(function, IR_EQ, product, ir_i64(function, 20));
  IrBlock *rest = ir_create_block(function);
  ir_branch(function, ir_binary(function, IR_AND, may_leave, is_found), loop.exit, rest);
  ir_begin_block(function, rest);
  end_loop(function, loop);
  ir_return(function, product);
}

static void test_unrolling() {
  auto run = compile_with_dump(build_short_loop);
  CHECK(count_instructions("JUMP", true) + count_instructions("BRANCH", true) == 0);
  CHECK(run(nullptr, 10).bits == 20 && run(nullptr, 20).bits == 60);
}

static void build_consumed_load(IrFunction *function, void *) {
  IrValue *object = ir_add_parameter(function, IR_REF);
  Loop loop = begin_loop(function, ir_add_parameter(function, IR_I64));
  ir_consume(function, ir_load(function, get_i64_field(object)), 1 << ALIAS_FIELD);
  end_loop(function, loop);
  ir_return(function, nullptr);
}

static void test_consume() {
  CHECK(compile_with_dump(build_consumed_load)(&(TestObject){}, 3).status == 0);
  CHECK(count_instructions("LOAD", true) == 1);
}

static void build_temporary_objects(IrFunction *function, void *) {
  ir_add_parameter(function, IR_REF);
  IrValue *limit = ir_add_parameter(function, IR_I64), *total = create_object(function, ir_i64(function, 0));
  Loop loop = begin_loop(function, limit);
  IrValue *term = create_object(function, loop.index);
  ir_guard(function, ir_compare(function, IR_LE, loop.index, ir_i64(function, 100)), capture(function, total), 2);
  ir_store(
      function, get_i64_field(total),
      ir_binary(function, IR_ADD, ir_load(function, get_i64_field(total)), ir_load(function, get_i64_field(term))));
  end_loop(function, loop);
  ir_return(function, ir_load(function, get_i64_field(total)));
}

static void test_scalar_replacement() {
  auto run = compile_with_dump(build_temporary_objects);
  CHECK(count_instructions("ALLOCATE", false) + count_instructions("LOAD", false) == 0);
  CHECK(run(nullptr, 100).bits == 5050);
  CHECK(run(nullptr, 101).status == 1 && !last_exit.is_out_of_memory && last_exit.first_object.i64 == 5050);
  heap.is_exhausted = true;
  CHECK(run(nullptr, 101).status == 1 && last_exit.is_out_of_memory);
  heap.is_exhausted = false;
}

/* Each iteration replaces an immutable accumulator by a new one. */
static void build_loop_carried_object(IrFunction *function, void *) {
  ir_add_parameter(function, IR_REF);
  IrValue *limit = ir_add_parameter(function, IR_I64);
  IrVariable *total = ir_create_variable(function, IR_REF);
  ir_write_variable(function, total, create_object(function, ir_i64(function, 0)));
  Loop loop = begin_loop(function, limit);
  IrValue *previous = ir_read_variable(function, total);
  IrSnapshot *snapshot = capture(function, previous);
  ir_guard(function, ir_compare(function, IR_NE, previous, ir_null(function)), snapshot, 2);
  ir_guard(function, ir_not(function, ir_unary(function, IR_SHAPE, previous)), snapshot, 3);
  ir_guard(function, ir_compare(function, IR_LE, loop.index, ir_i64(function, 100)), snapshot, 4);
  ir_write_variable(
      function, total,
      create_object(function, ir_binary(function, IR_ADD, ir_load(function, get_i64_field(previous)), loop.index)));
  end_loop(function, loop);
  ir_return(function, ir_load(function, get_i64_field(ir_read_variable(function, total))));
}

static void test_loop_carried_object() {
  auto run = compile_with_dump(build_loop_carried_object);
  CHECK(count_instructions("ALLOCATE", false) == 0);
  CHECK(run(nullptr, 0).bits == 0 && run(nullptr, 100).bits == 5050);
  CHECK(run(nullptr, 101).status == 1 && last_exit.first_object.i64 == 5050);
}

static void build_linked_pair(IrFunction *function, void *) {
  IrValue *owner = ir_add_parameter(function, IR_REF), *object = create_object(function, ir_i64(function, 7));
  ir_store(function, get_field(object, offsetof(TestObject, references), IR_MEMORY_REF), owner);
  ir_store(function, get_field(owner, offsetof(TestObject, references), IR_MEMORY_REF), object);
  ir_return(function, nullptr);
}

static void test_allocation() {
  auto run = compile_with_dump(build_linked_pair);
  CHECK(count_instructions("WRITE_BARRIER", false) == 1);
  reset_heap();
  TestObject *owner = &heap.old[heap.old_count++];
  *owner = (TestObject){};
  heap.is_exhausted = true;
  CHECK(run(owner, 0).status == 1 && last_exit.reason == 1 && !owner->references[0]);
  heap.is_exhausted = false;
  CHECK(run(owner, 0).status == 0);
  collect_garbage();
  CHECK(owner->references[0]->i64 == 7 && owner->references[0]->references[0] == owner);
}

/* An inlined predicate's result is tested by its caller. */
static void build_inlined_predicate(IrFunction *function, void *) {
  ir_add_parameter(function, IR_REF);
  IrValue *number = ir_add_parameter(function, IR_I64);
  IrVariable *is_negative = ir_create_variable(function, IR_I64);
  IrBlock *negative = ir_create_block(function), *join = ir_create_block(function);
  IrBlock *results[] = {ir_create_block(function), ir_create_block(function)};
  ir_branch(function, ir_compare(function, IR_LT, number, ir_i64(function, 0)), negative, join);
  ir_begin_block(function, negative);
  ir_write_variable(function, is_negative, ir_i64(function, 1));
  ir_jump(function, join);
  ir_begin_block(function, join);
  ir_branch(function, ir_read_variable(function, is_negative), results[1], results[0]);
  for (int i = 0; i < 2; i++) {
    ir_begin_block(function, results[i]);
    ir_return(function, ir_i64(function, 10 + i));
  }
}

static void test_jump_threading() {
  auto run = compile_with_dump(build_inlined_predicate);
  CHECK(count_instructions("BRANCH", false) == 1 && count_instructions("SELECT", false) == 0 &&
        count_instructions("PHI", false) == 0);
  CHECK(run(nullptr, 5).bits == 10 && run(nullptr, -5).bits == 11);
}

/* `x CONDITION constant`, or the reverse */
typedef struct Comparison {
  IrCondition condition;
  bool is_reversed;
  int64_t constant;
} Comparison;

static IrValue *build_comparison(IrFunction *function, Comparison comparison, IrValue *x) {
  IrValue *operands[] = {x, ir_i64(function, comparison.constant)};
  return ir_compare(function, comparison.condition, operands[comparison.is_reversed],
                    operands[!comparison.is_reversed]);
}

static bool evaluate_comparison(Comparison comparison, int64_t x) {
  int64_t a = comparison.is_reversed ? comparison.constant : x, b = comparison.is_reversed ? x : comparison.constant;
  const bool outcomes[] = {a == b, a < b, a <= b, (uint64_t)a < (uint64_t)b};
  return outcomes[comparison.condition / 2] ^ (comparison.condition & 1);
}

enum { COMPARISON_COUNT = 8 * 2 * 4 };
static Comparison get_comparison(unsigned index) { return (Comparison){index % 8, index / 8 % 2, (int)index / 16 - 1}; }

/* Guards two comparisons, and returns a bit for each possible one. */
static void build_implied_comparisons(IrFunction *function, void *guarded) {
  IrValue *x = ir_add_parameter(function, IR_I64), *bits = ir_i64(function, 0);
  for (unsigned i = 0; i < 2; i++)
    ir_guard(function, build_comparison(function, ((Comparison *)guarded)[i], x), capture(function, nullptr), 1);
  for (unsigned i = 0; i < COMPARISON_COUNT; i++)
    bits =
        ir_binary(function, IR_OR, bits,
                  ir_binary(function, IR_SHL, build_comparison(function, get_comparison(i), x), ir_i64(function, i)));
  ir_return(function, bits);
}

static void test_range_facts() {
  static constexpr Comparison FIRST[] = {{IR_NE, false, 100}, {IR_BELOW, false, 3}, {IR_LE, true, -1}};
  for (unsigned i = 0; i < 3 * COMPARISON_COUNT; i++) {
    Comparison guarded[] = {FIRST[i % 3], get_comparison(i / 3)};
    IrCode *code = compile_or_abort((IrOptions){}, build_implied_comparisons, guarded);
    for (int64_t x = -3; x <= 4; x++) {
      IrResult result = ((IrResult (*)(int64_t))ir_get_entry(code))(x);
      CHECK(!result.status == (evaluate_comparison(guarded[0], x) && evaluate_comparison(guarded[1], x)));
      for (unsigned j = 0; j < COMPARISON_COUNT && !result.status; j++)
        CHECK((result.bits >> j & 1) == evaluate_comparison(get_comparison(j), x));
    }
    ir_free_code(code);
  }
}

/* Limits */

static void check_compile_failure(IrBuildFunction *build, uint32_t size, const char *expected_message) {
  Error error;
  IrCode *code;
  size_t code_count = runtime.codes.count;
  CHECK(ir_compile(&runtime, &(IrOptions){.name = "test"}, build, &size, &error, &code) == ALBEDO_UNSUPPORTED);
  CHECK(strstr(error.message, expected_message) && !code && runtime.codes.count == code_count);
}

/* A sequence of conditional updates of one variable, which is read only at the end. */
static void build_conditionals(IrFunction *function, void *count) {
  IrValue *number = ir_add_parameter(function, IR_I64);
  IrVariable *result = ir_create_variable(function, IR_I64);
  for (uint32_t i = 0; i < *(uint32_t *)count; i++) {
    IrBlock *update = ir_create_block(function), *join = ir_create_block(function);
    ir_branch(function, ir_compare(function, IR_EQ, number, ir_i64(function, 2 * i)), update, join);
    ir_begin_block(function, update);
    ir_write_variable(function, result, ir_i64(function, i));
    ir_jump(function, join);
    ir_begin_block(function, join);
  }
  ir_return(function, ir_read_variable(function, result));
}

/* All the values are live at once. */
static void build_live_values(IrFunction *function, void *context) {
  uint32_t count = *(uint32_t *)context;
  IrValue *sum = ir_add_parameter(function, IR_I64), **terms = ir_allocate_memory(function, count * sizeof(IrValue *));
  for (uint32_t i = 0; i < count; i++) terms[i] = ir_binary(function, IR_XOR, sum, ir_i64(function, i));
  for (uint32_t i = 0; i < count; i++) sum = ir_binary(function, IR_ADD, sum, terms[i]);
  ir_return(function, sum);
}

static void build_nested_loops(IrFunction *function, void *context) {
  uint32_t depth = *(uint32_t *)context;
  IrValue *limit = ir_add_parameter(function, IR_I64);
  Loop *loops = ir_allocate_memory(function, depth * sizeof(Loop));
  for (uint32_t i = 0; i < depth; i++) loops[i] = begin_loop(function, limit);
  while (depth) end_loop(function, loops[--depth]);
  ir_return(function, limit);
}

static void build_loop_with_two_entries(IrFunction *function, void *) {
  IrBlock *header = ir_create_loop_header(function), *body = ir_create_block(function);
  ir_branch(function, ir_add_parameter(function, IR_I64), header, body);
  ir_begin_block(function, header);
  ir_jump(function, body);
  ir_begin_block(function, body);
  ir_jump(function, header);
}

static void build_large_allocation(IrFunction *function, void *) { ir_allocate_memory(function, SIZE_MAX); }

static uint64_t compile_and_run(IrBuildFunction *build, uint32_t size, int64_t argument) {
  IrCode *code = compile_or_abort((IrOptions){}, build, &size);
  uint64_t bits = ((IrResult (*)(int64_t))ir_get_entry(code))(argument).bits;
  ir_free_code(code);
  return bits;
}

static void test_limits() {
  CHECK(compile_and_run(build_conditionals, IR_MAX_BLOCKS / 2 - 1, 2468) == 1234);
  check_compile_failure(build_conditionals, IR_MAX_BLOCKS / 2, "more than 8000 basic blocks");
  CHECK(compile_and_run(build_live_values, 2000, 0) == 1999 * 1000);
  check_compile_failure(build_live_values, 5000, "values are live at once");
  check_compile_failure(build_live_values, IR_MAX_VALUES, "more than 60000 IR instructions");
  CHECK(compile_and_run(build_nested_loops, 64, 1) == 1);
  check_compile_failure(build_nested_loops, 65, "nested more than 64 deep");
  check_compile_failure(build_loop_with_two_entries, 0, "more than one entry");
  check_compile_failure(build_large_allocation, 0, "more than 256 MiB");
}

static void test_out_of_memory() {
  size_t code_count = runtime.codes.count;
  Status status = ALBEDO_OUT_OF_MEMORY;
  for (long number = 1; status != ALBEDO_OK; number++) {
    Error error;
    IrCode *code;
    allocation_countdown = number;
    status = ir_compile(&runtime, &(IrOptions){.name = "test"}, build_loop_carried_object, nullptr, &error, &code);
    allocation_countdown = 0;
    CHECK(status == ALBEDO_OK ? number > 1 : !code && strstr(error.message, "memory"));
    CHECK(runtime.codes.count == code_count + (status == ALBEDO_OK));
  }
}

int main() {
  if (!ir_get_machine()) return EXIT_SUCCESS;
  create_runtime(handle_exit);
  test_loop_invariants();
  test_unrolling();
  test_consume();
  test_scalar_replacement();
  test_allocation();
  test_jump_threading();
  test_loop_carried_object();

  test_range_facts();
  test_limits();
  test_out_of_memory();
  free(dump_text);
  destroy_runtime();
}
