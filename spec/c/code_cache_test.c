/* The block cache: reuse, protection, release, unwinder registration, forks, and denied executable memory. */
#include "codegen/code_cache.h"
#include "native_check.h"

#include "../fixtures/native_sandbox.c" // NOLINT(bugprone-suspicious-include): the Lua specs load the same block

#include <sys/wait.h>
#include <unistd.h>

enum { MAX_CODE_BYTES = 10000, STUB_BYTES = 250 };

typedef const char *(*InstallFunction)(CodeCache *, const Assembler *, const char *, CodeBlock *);

/* Assembles a function that returns `value`, padded to `bytes` with a pattern that depends on `value`. */
static const Assembler *assemble_constant_function(uint16_t value, size_t bytes) {
  static uint8_t buffer[MAX_CODE_BYTES];
  static Assembler assembler;
  assembler.code = (CodeBuffer){buffer, bytes, sizeof buffer};
  memset(buffer, value, bytes);
#ifdef __x86_64__
  memcpy(buffer, (uint8_t[]){0xb8, value & 0xff, value >> 8, 0, 0, 0xc3}, 6);
#else
  memcpy(buffer, (uint32_t[]){0x52800000U | value << 5, 0xd65f03c0U}, 8);
#endif
  return &assembler;
}

static CodeBlock install_constant_function(CodeCache *cache, InstallFunction install, uint16_t value, size_t bytes) {
  CodeBlock block;
  CHECK_EQUAL(install(cache, assemble_constant_function(value, bytes), "test", &block), nullptr);
  CHECK_EQUAL(block.bytes, bytes);
  return block;
}

static void check_code(CodeBlock block, uint16_t value) {
  CHECK_EQUAL(((int (*)())block.entry)(), value);
  CHECK(memcmp(block.entry, assemble_constant_function(value, block.bytes)->code.bytes, block.bytes) == 0);
}

static void test_blocks_never_overlap(CodeCache *cache) {
  enum { BLOCK_COUNT = 300 };
  CodeBlock blocks[BLOCK_COUNT] = {};
  uint16_t values[BLOCK_COUNT];
  size_t total_bytes = 0, writable_and_executable = count_mappings(" rwx");
  for (uint16_t step = 0; step < 5000; step++) {
    unsigned i = random_below(BLOCK_COUNT);
    if (blocks[i].entry) check_code(blocks[i], values[i]);
    code_cache_release(cache, blocks[i]);
    total_bytes -= blocks[i].bytes;
    size_t bytes = random_below(20)  ? 8 + random_below(600)
                   : random_below(2) ? 4096
                                     : 8 + random_below(MAX_CODE_BYTES - 8);
    blocks[i] = install_constant_function(cache, random_below(4) ? code_cache_install : code_cache_install_shared,
                                          values[i] = step, bytes);
    CHECK_EQUAL(code_cache_get_used_bytes(cache), (total_bytes += bytes));
  }
  CHECK_EQUAL(count_mappings(" rwx"), writable_and_executable);
  for (unsigned i = 0; i < BLOCK_COUNT; i++) check_code(blocks[i], values[i]);
}

static bool is_resident(CodeBlock block) {
  uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
  unsigned char resident = 0;
  return mincore((void *)((uintptr_t)block.entry & -page), page, &resident) == 0 && resident & 1;
}

static void test_memory_is_reused_and_released(CodeCache *cache) {
  enum { BLOCK_COUNT = 40000, KEPT_INDEX = 7 }; /* more than two chunks */
  static CodeBlock blocks[BLOCK_COUNT];
  size_t mapping_count = count_mappings(" r-x");
  for (unsigned i = 0; i < BLOCK_COUNT; i++)
    blocks[i] = install_constant_function(cache, code_cache_install, i, STUB_BYTES);
  CHECK_LESS(count_mappings(" r-x"), mapping_count + 10);

  void *released_entry = blocks[KEPT_INDEX + 1].entry;
  code_cache_release(cache, blocks[KEPT_INDEX + 1]);
  blocks[KEPT_INDEX + 1] = install_constant_function(cache, code_cache_install, 0, STUB_BYTES);
  CHECK_EQUAL(blocks[KEPT_INDEX + 1].entry, released_entry);

  CHECK(is_resident(blocks[1000]));
  CHECK(is_resident(blocks[BLOCK_COUNT / 2]));
  for (unsigned i = 0; i < BLOCK_COUNT; i++)
    if (i != KEPT_INDEX) code_cache_release(cache, blocks[i]);
  CHECK(!is_resident(blocks[1000]));
  CHECK(!is_resident(blocks[BLOCK_COUNT / 2]));
  CHECK_EQUAL(code_cache_get_used_bytes(cache), STUB_BYTES);
  check_code(blocks[KEPT_INDEX], KEPT_INDEX);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libgcc exports it, but has no header */
const void *_Unwind_Find_FDE(void *address, void *bases);

static bool has_unwind_tables(CodeBlock block) { return _Unwind_Find_FDE(block.entry, (uintptr_t[3]){}) != nullptr; }

static void test_unwind_tables_are_removed(CodeCache *cache) {
  CodeCache *other_cache = code_cache_create();
  CodeBlock released = install_constant_function(cache, code_cache_install, 1, STUB_BYTES),
            kept = install_constant_function(cache, code_cache_install_shared, 2, MAX_CODE_BYTES);
  CodeBlock destroyed = install_constant_function(other_cache, code_cache_install, 3, STUB_BYTES);
  CHECK(has_unwind_tables(released));
  CHECK(has_unwind_tables(kept));
  CHECK(has_unwind_tables(destroyed));
  code_cache_release(cache, released);
  code_cache_destroy(other_cache);
  CHECK(!has_unwind_tables(released));
  CHECK(has_unwind_tables(kept));
  CHECK(!has_unwind_tables(destroyed));
}

static bool refuse_nothing() { return true; }

static void run_in_child(CodeCache *cache, bool (*refuse)()) {
  CodeBlock old = install_constant_function(cache, code_cache_install, 1, STUB_BYTES),
            shared = install_constant_function(cache, code_cache_install_shared, 2, STUB_BYTES), block;
  pid_t child = fork();
  if (child == 0) {
    if (refuse == refuse_nothing) {
      code_cache_release(cache, old);
      old = install_constant_function(cache, code_cache_install, 1, 8);
      check_code(install_constant_function(cache, code_cache_install_shared, 3, STUB_BYTES), 3);
    } else if (refuse()) {
      const char *reasons[] = {
          code_cache_install(cache, assemble_constant_function(4, 8), "test", &block),
          code_cache_install_shared(cache, assemble_constant_function(4, 8), "test", &block),
          code_cache_install(cache, assemble_constant_function(4, MAX_CODE_BYTES), "test", &block),
          code_cache_install(code_cache_create(), assemble_constant_function(4, 8), "test", &block)};
      for (int i = 0; i < 4; i++) {
        CHECK(reasons[i]);
        CHECK_CONTAINS(reasons[i], "refuses executable memory");
        CHECK(!block.entry);
      }
    }
    check_code(old, 1);
    check_code(shared, 2);
    _exit(0);
  }
  int status = -1;
  CHECK_EQUAL(waitpid(child, &status, 0), child);
  CHECK_EQUAL(status, 0);
  check_code(old, 1);
}

static void test_forked_children(CodeCache *cache) {
  run_in_child(cache, refuse_nothing);
  run_in_child(cache, refuse_by_seccomp);
  run_in_child(cache, refuse_by_prctl);
}

int main() {
  void (*tests[])(CodeCache *) = {test_blocks_never_overlap, test_memory_is_reused_and_released,
                                  test_unwind_tables_are_removed, test_forked_children};
  size_t mapping_count = count_mappings(" r-x");
  for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
    CodeCache *cache = code_cache_create();
    tests[i](cache);
    code_cache_destroy(cache);
    CHECK_EQUAL(count_mappings(" r-x"), mapping_count);
  }
  return 0;
}
