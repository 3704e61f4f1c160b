/* Compares both encoders with the output of GNU as and LLVM, on the operands that have special encodings. */
#include "codegen/aarch64/assembler.h"
#include "codegen/code_cache.h"
#include "codegen/x86_64/assembler.h"
#include "native_check.h"

static Assembler assembler[1];

/* `expected` is the code in hexadecimal, in memory order. */
static void check_encoding(const char *expected, int line) {
  char actual[128] = "";
  CHECK(!assembler->failure_reason);
  CHECK_EQUAL(assembler->unresolved_jump_count, 0);
  CHECK_LESS(assembler->code.length * 2, sizeof actual);
  for (size_t i = 0; i < assembler->code.length; i++)
    (void)snprintf(actual + 2 * i, 3, "%02x", assembler->code.bytes[i]);
  if (strcmp(actual, expected) != 0) {
    (void)fprintf(stderr, "%s:%d: expected %s, got %s\n", __FILE__, line, expected, actual);
    abort();
  }
  assembler_reset(assembler);
}

#define CHECK_ENCODING(emission, expected) ((emission), check_encoding((expected), __LINE__))

static void test_x86_instructions() {
  CHECK_ENCODING(x86_emit_binary(assembler, X86_MOV, X86_RAX, x86_memory(X86_RBP, 0)), "488b4500");
  CHECK_ENCODING(x86_emit_binary(assembler, X86_MOV, X86_R9, x86_memory(X86_R13, 0)), "4d8b4d00");
  CHECK_ENCODING(x86_emit_binary(assembler, X86_STORE32, X86_RCX, x86_memory(X86_R12, 128)), "41898c2480000000");
  CHECK_ENCODING(x86_emit_binary(assembler, X86_LEA, X86_RDX, x86_indexed_memory(X86_R13, X86_R12, 8, 0)),
                 "4b8d54e500");
  CHECK_ENCODING(x86_emit_binary(assembler, X86_LEA, X86_RDX, x86_indexed_memory(X86_NO_REGISTER, X86_RBX, 4, 1)),
                 "488d149d01000000");
  CHECK_ENCODING(x86_emit_binary(assembler, X86_MOV32, X86_RDX, x86_thread_local(-8)), "648b1425f8ffffff");
  CHECK_ENCODING(x86_emit_binary(assembler, X86_STORE8, X86_RSI, x86_memory(X86_RAX, -128)), "40887080");
  CHECK_ENCODING(x86_emit_binary(assembler, X86_MOVZX8, X86_RAX, x86_register(X86_RDI)), "400fb6c7");
  CHECK_ENCODING(x86_emit_binary(assembler, X86_CVTSI2SD, X86_XMM15, x86_register(X86_R8)), "f24d0f2af8");
  CHECK_ENCODING(x86_emit_ternary(assembler, X86_ROUNDSD, 8, x86_register(1), 9), "66440f3a0bc109");
  CHECK_ENCODING(x86_emit_ternary(assembler, X86_IMUL_IMM, X86_RAX, x86_register(X86_RCX), 128), "4869c180000000");
  CHECK_ENCODING(x86_emit_immediate(assembler, X86_SUB_IMM, x86_register(X86_RSP), -128), "4883ec80");
  CHECK_ENCODING(x86_emit_immediate(assembler, X86_CMP16_IMM, x86_memory(X86_R8, 2), 300), "66418178022c01");
  CHECK_ENCODING(x86_emit_unary(assembler, X86_IDIV, x86_register(X86_R11)), "49f7fb");
  CHECK_ENCODING(x86_move_immediate(assembler, X86_R10, UINT32_MAX), "41baffffffff");
  CHECK_ENCODING(x86_move_immediate(assembler, X86_R10, UINT64_MAX), "49c7c2ffffffff");
  CHECK_ENCODING(x86_move_immediate(assembler, X86_R10, 1ULL << 32), "49ba0000000001000000");
  CHECK_ENCODING(x86_set_if(assembler, X86_PARITY, x86_register(X86_RBP)), "400f9ac5");
}

static void test_aarch64_instructions() {
  CHECK_ENCODING(a64_move_immediate(assembler, A64_X1, 0), "010080d2");
  CHECK_ENCODING(a64_move_immediate(assembler, A64_X1, (uint64_t)-2), "21008092");
  CHECK_ENCODING(a64_move_immediate(assembler, A64_X1, 0x5000000070000), "e100a0d2a100e0f2");
  CHECK_ENCODING(a64_move_immediate(assembler, A64_X1, 0xffff0000ffff1234), "61b99d920100c0f2");
  CHECK_ENCODING(a64_add_immediate(assembler, A64_SP, A64_SP, -0x1010), "ff0740d1ff4300d1");
  CHECK_ENCODING(a64_add_immediate(assembler, A64_X2, A64_SP, 1 << 24), "1020a0d2e263308b");
  CHECK_ENCODING(a64_compare_immediate(assembler, A64_X2, -4095), "5ffc3fb1");
  CHECK_ENCODING(a64_compare_immediate(assembler, A64_X2, 4097), "300082d25f0010eb");
  CHECK_ENCODING(a64_access_memory(assembler, A64_LDR, A64_X3, A64_SP, 32760), "e3ff7ff9");
  CHECK_ENCODING(a64_access_memory(assembler, A64_STR32, A64_X3, A64_X4, -256), "830010b8");
  CHECK_ENCODING(a64_access_memory(assembler, A64_LDR_DOUBLE, A64_D31, A64_X4, 257), "312080d29f6871fc");
  CHECK_ENCODING(a64_access_pair(assembler, A64_STP, A64_FP, A64_LR, A64_SP, -512), "fd7b20a9");
  CHECK_ENCODING(a64_emit_logical(assembler, A64_EOR_IMM, A64_X1, A64_X2, 0x8181818181818181), "41c401d2");
  CHECK_ENCODING(a64_emit_logical(assembler, A64_ANDS_IMM, A64_ZERO, A64_X2, 0xff), "5f1c40f2");
  CHECK_ENCODING(a64_set_if(assembler, A64_HI, A64_X5), "e5979f9a");
}

static void test_x86_labels() {
  AssemblerLabel backward = {}, forward = {};
  x86_bind_label(assembler, &backward);
  x86_jump_if(assembler, X86_LESS, &forward);
  x86_emit_rip_relative(assembler, X86_MOVSD, 9, &forward);
  x86_jump_to_label(assembler, &backward);
  x86_align_code(assembler, 8);
  CHECK_ENCODING(x86_bind_label(assembler, &forward), "0f8c12000000"
                                                      "f2440f100d09000000"
                                                      "ebef"
                                                      "0f1f8000000000");
}

static void test_aarch64_labels() {
  AssemblerLabel backward = {}, forward = {};
  a64_bind_label(assembler, &backward);
  a64_jump_if(assembler, A64_LT, &forward);
  a64_jump_to_label(assembler, &forward);
  a64_jump_if_zero(assembler, A64_X3, &forward);
  a64_jump_to_label(assembler, &backward);
  CHECK_ENCODING(a64_bind_label(assembler, &forward), "8b000054"
                                                      "03000014"
                                                      "430000b4"
                                                      "fdffff17");
}

static void test_failure_is_reported_at_installation() {
  AssemblerLabel distant = {};
  CodeCache *cache = code_cache_create();
  CodeBlock block;
  a64_jump_if(assembler, A64_EQ, &distant);
  while (assembler_get_offset(assembler) < 1 << 20) a64_emit_return(assembler);
  a64_bind_label(assembler, &distant);
  const char *reason = code_cache_install(cache, assembler, "test", &block);
  CHECK(reason);
  CHECK_CONTAINS(reason, "more than 1 MiB");
  CHECK(!block.entry);
  code_cache_destroy(cache);
}

/* The architecture has 5,334 of them. */
static void test_all_bitmask_immediates() {
  for (unsigned element_bits = 2; element_bits <= 64; element_bits *= 2)
    for (unsigned one_count = 1; one_count < element_bits; one_count++)
      for (unsigned rotation = 0; rotation < element_bits; rotation++) {
        uint64_t mask = 0;
        for (unsigned bit = 0; bit < 64; bit++) mask |= (uint64_t)((bit + rotation) % element_bits < one_count) << bit;
        a64_emit_logical(assembler, A64_AND_IMM, A64_X0, A64_X0, mask);
        uint32_t fields = assembler_read_u32(assembler, 0) >> 10;
        CHECK_EQUAL((fields >> 6 & 63), rotation);
        CHECK_EQUAL((fields & (element_bits - 1)), one_count - 1);
        assembler_reset(assembler);
      }
  CHECK(!a64_is_bitmask_immediate(0));
  CHECK(!a64_is_bitmask_immediate(UINT64_MAX));
  CHECK(!a64_is_bitmask_immediate(0b101));
}

int main() {
  test_x86_instructions();
  test_x86_labels();
  test_aarch64_instructions();
  test_aarch64_labels();
  test_all_bitmask_immediates();
  test_failure_is_reported_at_installation();
  assembler_destroy(assembler);
  return 0;
}
