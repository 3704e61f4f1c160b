/* Calls random callbacks through libffi, and one from a thread while others are installed. #threads */
#include "stub_values.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct Expected {
  StubSignature signature;
  RawValue arguments[MAX_PARAMETER_COUNT], result;
  int call_count;
  void *outer_return_address;
} Expected;

static uint64_t check_arguments(void *data, const RawValue *arguments) {
  Expected *expected = data;
  CHECK_EQUAL((uintptr_t)__builtin_frame_address(0) % 16, 0);
  for (unsigned i = 0; i < expected->signature.parameter_count; i++)
    CHECK_EQUAL(arguments[i].bits, narrow_to_type(expected->signature.parameters[i], expected->arguments[i].bits));
  CHECK(can_unwind_to(expected->outer_return_address));
  expected->call_count++;
  return expected->result.bits;
}

/* Passes every integer as 64 bits, so that the upper bits of a narrow one are arbitrary. */
[[gnu::noinline]] static void test_random_signature(CodeCache *cache) {
  uint8_t parameters[MAX_PARAMETER_COUNT];
  Expected expected = {.signature = generate_signature(parameters),
                       .outer_return_address = __builtin_return_address(0)};
  const StubSignature *signature = &expected.signature;
  ffi_type *types[MAX_PARAMETER_COUNT];
  void *values[MAX_PARAMETER_COUNT];
  for (unsigned i = 0; i < signature->parameter_count; i++) {
    Scalar passed_type = parameters[i] < SCALAR_F32 ? SCALAR_U64 : parameters[i];
    types[i] = get_ffi_type(passed_type);
    expected.arguments[i] = generate_value(passed_type);
    values[i] = &expected.arguments[i];
  }
  expected.result = generate_value(signature->result);
  ffi_cif cif;
  CodeBlock block;
  RawValue result = {};
  CHECK_EQUAL(ffi_prep_cif(&cif, FFI_DEFAULT_ABI, signature->parameter_count, get_ffi_type(signature->result), types),
              FFI_OK);
  CHECK_EQUAL(stub_generate_callback(cache, "test", signature, check_arguments, &expected, &block), nullptr);
  ffi_call(&cif, FFI_FN(block.entry), &result, values);
  CHECK_EQUAL(expected.call_count, 1);
  CHECK_EQUAL(narrow_to_type(signature->result, result.bits), expected.result.bits);
  code_cache_release(cache, block);
}

static atomic_bool should_stop;
static atomic_int call_count;

static uint64_t add_one(void *, const RawValue *arguments) { return arguments[0].bits + 1; }

static void *call_until_stopped(void *entry) {
  for (int n = 0; !should_stop; n = call_count++) CHECK_EQUAL(((int (*)(int))entry)(n), n + 1);
  return nullptr;
}

static void test_entries_stay_callable(CodeCache *cache) {
  StubSignature signature = {.parameter_count = 1, .parameters = (uint8_t[]){SCALAR_I32}, .result = SCALAR_I32};
  CodeBlock called, callback, stub;
  pthread_t thread;
  CHECK_EQUAL(stub_generate_callback(cache, "test", &signature, add_one, nullptr, &called), nullptr);
  CHECK_EQUAL(pthread_create(&thread, nullptr, call_until_stopped, called.entry), 0);
  Assembler assembler = {};
  assembler_emit_bytes(&assembler, called.entry, called.bytes);
  while (call_count == 0) sched_yield();
  for (int i = 0; i < 2000; i++) {
    CHECK_EQUAL(stub_generate_callback(cache, "test", &signature, add_one, nullptr, &callback), nullptr);
    CHECK_EQUAL(code_cache_install(cache, &assembler, "test", &stub), nullptr);
    CHECK_EQUAL((uintptr_t)callback.entry >> 12, (uintptr_t)called.entry >> 12);
    code_cache_release(cache, callback);
    code_cache_release(cache, stub);
  }
  assembler_destroy(&assembler);
  should_stop = true;
  CHECK_EQUAL(pthread_join(thread, nullptr), 0);
}

int main() {
  CodeCache *cache = code_cache_create();
  for (int i = 0; i < 2000; i++) test_random_signature(cache);
  CHECK_EQUAL(code_cache_get_used_bytes(cache), 0);
  test_entries_stay_callable(cache);
  code_cache_destroy(cache);
  return 0;
}
