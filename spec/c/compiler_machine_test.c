/* The processor's lowering at the boundaries of its immediate and displacement encodings, and its unwind tables. */
#include "compiler/machine.h"
#include "compiler_support.h"

#include <math.h>

typedef IrResult (*Function)(int64_t first, int64_t second);

static void *outer_return_address;
static unsigned unwind_count;

static void check_unwinding() {
  CHECK(can_unwind_to(outer_return_address));
  unwind_count++;
}

static uint64_t handle_exit(void *, const IrExit *) {
  check_unwinding();
  return 1;
}

[[gnu::noinline]] static IrResult compile_and_call(IrBuildFunction *build, void *context, int64_t first,
                                                   int64_t second) {
  outer_return_address = __builtin_return_address(0);
  IrCode *code = compile_or_abort((IrOptions){.skips_optimizer = true}, build, context);
  IrResult result = ((Function)ir_get_entry(code))(first, second);
  ir_free_code(code);
  return result;
}

typedef struct Operation {
  IrOpcode opcode; /* IR_COMPARE means signed less-than */
  uint64_t constant;
} Operation;

static void build_operation(IrFunction *function, void *context) {
  const Operation *operation = context;
  IrValue *left = ir_add_parameter(function, IR_I64), *right = ir_i64(function, (int64_t)operation->constant);
  ir_return(function, operation->opcode == IR_COMPARE ? ir_compare(function, IR_LT, left, right)
                                                      : ir_binary(function, operation->opcode, left, right));
}

static void check_operation(IrOpcode opcode, uint64_t left, uint64_t constant, uint64_t expected) {
  CHECK(compile_and_call(build_operation, &(Operation){opcode, constant}, (int64_t)left, 0).bits == expected);
}

static void check_integer_immediate(uint64_t constant) {
  uint64_t left = random_word();
  check_operation(IR_ADD, left, constant, left + constant);
  check_operation(IR_SUB, left, constant, left - constant);
  check_operation(IR_AND, left, constant, left & constant);
  check_operation(IR_XOR, left, constant, left ^ constant);
  check_operation(IR_COMPARE, constant, constant, false);
  check_operation(IR_COMPARE, constant - 1, constant, (int64_t)constant != INT64_MIN);
}

static void test_integer_immediates() {
  for (unsigned bit = 0; bit < 64; bit++)
    for (uint64_t constant = (1ULL << bit) - 1; constant <= (1ULL << bit) + 1; constant++) {
      check_integer_immediate(constant);
      check_integer_immediate(-constant);
    }
}

static void build_float_addition(IrFunction *function, void *constant) {
  IrValue *left = ir_unary(function, IR_I64_TO_F64, ir_add_parameter(function, IR_I64));
  ir_return(function, ir_binary(function, IR_FADD, left, ir_f64(function, *(double *)constant)));
}

/* AArch64 encodes n / 16 * 2^e for 16 <= |n| <= 31 and -3 <= e <= 4. */
static void test_float_immediates() {
  for (int exponent = -4; exponent <= 5; exponent++)
    for (int numerator = -63; numerator <= 63; numerator += 3) {
      double constant = ldexp(numerator / 32.0, exponent), sum;
      IrResult result = compile_and_call(build_float_addition, &constant, 1, 0);
      memcpy(&sum, &result.bits, sizeof sum);
      CHECK(sum == 1 + constant);
    }
}

static void build_increment(IrFunction *function, void *context) {
  IrAddress address = *(IrAddress *)context;
  address.base = ir_add_parameter(function, IR_I64);
  if (address.scale) address.index = ir_add_parameter(function, IR_I64);
  ir_store(function, address, ir_binary(function, IR_ADD, ir_load(function, address), ir_i64(function, 1)));
  ir_return(function, nullptr);
}

static void test_displacements() {
  static constexpr int32_t OFFSETS[] = {INT32_MIN, -32768, -257, -256, -129, -128, -1,    0,     1,        127,
                                        128,       255,    256,  257,  4095, 4096, 32760, 32768, INT32_MAX};
  constexpr int64_t INDEX = -3;
  for (size_t i = 0; i < sizeof OFFSETS / sizeof *OFFSETS; i++)
    for (IrMemoryType type = IR_MEMORY_I8; type <= IR_MEMORY_I64; type++)
      for (uint32_t scale = 0; scale <= 8; scale = scale ? 2 * scale : 1) {
        int64_t words[] = {0, 41, 0};
        IrAddress address = {.scale = scale, .offset = OFFSETS[i], .type = type, .alias = IR_ALIAS_FIRST};
        compile_and_call(build_increment, &address, (intptr_t)&words[1] - OFFSETS[i] - INDEX * scale, INDEX);
        CHECK(words[0] == 0 && words[1] == 42 && words[2] == 0);
      }
}

/* Calls C, then recurses until the parameter is 0, and then exits from every frame. */
static void build_recursion(IrFunction *function, void *frame_bytes) {
  IrValue *depth = ir_add_parameter(function, IR_I64);
  IrSnapshot *snapshot = ir_create_snapshot(function, nullptr, 0, &depth, 1);
  ir_reserve_stack(function, *(uint32_t *)frame_bytes);
  ir_call(function, &(IrCall){.target = ir_pointer(function, (void *)check_unwinding), .is_safepoint = true});
  ir_guard(function, depth, snapshot, 0);
  IrValue *next_depth = ir_binary(function, IR_SUB, depth, ir_i64(function, 1));
  IrCall call = {.arguments = &next_depth, .argument_count = 1, .result_type = IR_I64};
  ir_return(function, ir_call_compiled(function, &call, snapshot, 0));
}

static void test_unwinding() {
  for (uint32_t frame_bytes = 16; frame_bytes < IR_MAX_FRAME_BYTES; frame_bytes *= 4) {
    unwind_count = 0;
    CHECK(compile_and_call(build_recursion, &frame_bytes, 2, 0).status == 1);
    CHECK(unwind_count == 6); /* a call and an exit in each of three frames */
  }
}

int main() {
  if (!ir_get_machine()) return EXIT_SUCCESS;
  create_runtime(handle_exit);
  test_integer_immediates();
  test_float_immediates();
  test_displacements();
  test_unwinding();
  destroy_runtime();
}
