/* Stubs with random signatures call libffi closures, with the slot layouts of Lua and of the C API. */
#include "stub_values.h"

#include <errno.h>
#include <signal.h>

enum { ENTERED_GENERIC = 100, ENTERED_SCRIPT, FINISHED, INVALID_TAG = 77, SIGNATURE_COUNT = 1500 };

static const SlotLayout LAYOUTS[] = {
    {16, 8, 0, 1, 17, 3, 19, 2, 16, 1, 0},
    {sizeof(albedo_value), offsetof(albedo_value, kind), ALBEDO_NULL, ALBEDO_FALSE, ALBEDO_TRUE, ALBEDO_INTEGER,
     ALBEDO_REAL, ALBEDO_POINTER, 16, 0, 0},
};

struct albedo_method {
  char before[200];
  void *function;
};

static struct {
  void *before[2];
  albedo_value *cursor;
} context;

static CallState calls;
static CallFrame outer_frame;
static int near_errno;
static Convention convention;
static StubSignature signature;
static albedo_method method;
static albedo_value slots[MAX_PARAMETER_COUNT], results[2];
static RawValue expected_arguments[MAX_PARAMETER_COUNT], callee_result;
static char descriptor, receiver, objects[MAX_PARAMETER_COUNT];
static unsigned native_call_count;
static bool sets_pending_exception, is_single_stepping;
static void *outer_return_address; /* of the stub's caller */

static albedo_value *get_slot(unsigned i) { return (albedo_value *)((char *)slots + i * convention.slots.bytes); }

static void set_slot(unsigned i, uint8_t tag, RawValue value) {
  get_slot(i)->as.integer = value.integer;
  get_slot(i)->kind = tag;
}

static void check_entry(void *actual_context, void *arguments, const CallDescriptor *actual_route,
                        albedo_method *target, void *actual_receiver) {
  CHECK_EQUAL(actual_context, &context);
  CHECK_EQUAL(arguments, slots);
  CHECK_EQUAL(actual_route, (CallDescriptor *)&descriptor);
  CHECK_EQUAL(target, &method);
  CHECK_EQUAL(actual_receiver, &receiver);
  CHECK_EQUAL(calls.innermost, &outer_frame);
  CHECK_EQUAL((uintptr_t)__builtin_frame_address(0) % 16, 0);
}

static void check_frame(const CallFrame *frame) {
  CHECK(is_single_stepping || can_unwind_to(outer_return_address));
  CHECK_EQUAL(frame->previous, &outer_frame);
  CHECK_EQUAL(frame->context, &context);
  CHECK_EQUAL(frame->descriptor, (CallDescriptor *)&descriptor);
  CHECK_EQUAL(frame->target, &method);
  CHECK_EQUAL(frame->receiver, &receiver);
  CHECK_EQUAL((uintptr_t)__builtin_frame_address(0) % 16, 0);
}

static int enter_generic(void *actual_context, void *arguments, const CallDescriptor *actual_route,
                         albedo_method *target, void *actual_receiver) {
  check_entry(actual_context, arguments, actual_route, target, actual_receiver);
  return ENTERED_GENERIC;
}

static int enter_script(void *actual_context, void *arguments, const CallDescriptor *actual_route,
                        albedo_method *target, void *actual_receiver) {
  check_entry(actual_context, arguments, actual_route, target, actual_receiver);
  for (unsigned i = 0; i < signature.parameter_count; i++) {
    Scalar type = signature.parameters[i];
    if (type != SCALAR_F32 && type != SCALAR_F64) continue;
    CHECK_EQUAL(get_slot(i)->kind, convention.slots.float_tag);
    CHECK_EQUAL(get_slot(i)->as.real, (type == SCALAR_F32 ? expected_arguments[i].f32 : expected_arguments[i].f64));
  }
  return ENTERED_SCRIPT;
}

static bool load_parameter(const CallFrame *frame, void *slot, unsigned parameter, RawValue *word,
                           albedo_object **pin) {
  check_frame(frame);
  CHECK_EQUAL(calls.innermost, &outer_frame);
  CHECK_EQUAL(slot, get_slot(parameter));
  word->integer = ~get_slot(parameter)->as.integer;
  *pin = (albedo_object *)&objects[parameter];
  return get_slot(parameter)->kind == convention.slots.pointer_tag;
}

static int finish_call(const CallFrame *frame, uint64_t result, void *) {
  check_frame(frame);
  CHECK_EQUAL(calls.innermost, &outer_frame);
  CHECK_EQUAL(narrow_to_type(signature.result, result), narrow_to_type(signature.result, callee_result.bits));
  calls.has_pending_exception = false;
  return FINISHED;
}

static void check_native_call(ffi_cif *, void *result, void **arguments, void *) {
  CHECK_EQUAL(errno, 0);
  check_frame(calls.innermost);
  if (signature.has_receiver) CHECK_EQUAL(*(void **)*arguments++, &receiver);
  size_t pin_count = 0;
  for (unsigned i = 0; i < signature.parameter_count; i++) {
    CHECK(memcmp(arguments[i], &expected_arguments[i], get_ffi_type(signature.parameters[i])->size) == 0);
    if (signature.parameters[i] >= SCALAR_POINTER)
      CHECK_EQUAL((char *)frame_get_pins(calls.innermost)[pin_count++], &objects[i]);
  }
  CHECK_EQUAL(calls.innermost->pin_count, pin_count);
  memcpy(result, &callee_result, signature.result == SCALAR_F32 ? sizeof(float) : sizeof callee_result);
  calls.has_pending_exception = sets_pending_exception;
  context.cursor = results; /* as when Lua's stack moves during a call */
  errno = (int)++native_call_count;
}

static void choose_argument(unsigned i) {
  const SlotLayout *layout = &convention.slots;
  Scalar type = signature.parameters[i];
  expected_arguments[i] = generate_value(type);
  if (type == SCALAR_BOOL) {
    set_slot(i, expected_arguments[i].bits ? layout->true_tag : layout->false_tag, (RawValue){.bits = random_word()});
  } else if (type >= SCALAR_POINTER) {
    set_slot(i, layout->pointer_tag, (RawValue){.bits = ~expected_arguments[i].bits});
  } else if (type < SCALAR_F32) {
    set_slot(i, layout->integer_tag, expected_arguments[i]);
  } else if (random_below(4)) {
    RawValue real = generate_value(SCALAR_F64);
    set_slot(i, layout->float_tag, real);
    expected_arguments[i] = type == SCALAR_F32 ? (RawValue){.f32 = (float)real.f64} : real;
  } else {
    /* The constant rounds up as a float, but down if it is converted to double first. */
    RawValue integer = {.bits = random_below(3) ? generate_boundary_bits() : (1ULL << 60) + (1ULL << 36) + 1};
    set_slot(i, layout->integer_tag, integer);
    expected_arguments[i] =
        type == SCALAR_F32 ? (RawValue){.f32 = (float)integer.integer} : (RawValue){.f64 = (double)integer.integer};
  }
}

static void invalidate_argument(unsigned i) {
  Scalar type = signature.parameters[i];
  if (type < SCALAR_I8 || type > SCALAR_U32 || random_below(3) == 0) {
    bool uses_float_tag = type < SCALAR_F32 && random_below(2);
    get_slot(i)->kind = uses_float_tag    ? convention.slots.float_tag
                        : random_below(2) ? INVALID_TAG
                                          : convention.slots.null_tag;
    return;
  }
  uint64_t bits = generate_boundary_bits();
  while (narrow_to_type(type, bits) == bits) bits = generate_boundary_bits();
  get_slot(i)->as.integer = (int64_t)bits;
}

static void check_result(int status) {
  const SlotLayout *layout = &convention.slots;
  Scalar type = signature.result;
  RawValue value = {.bits = narrow_to_type(type, callee_result.bits)};
  if (sets_pending_exception || type == SCALAR_NONE || type == SCALAR_VOID) {
    CHECK_EQUAL(status, (sets_pending_exception || type == SCALAR_NONE ? FINISHED : layout->without_result));
    CHECK_EQUAL(context.cursor, results);
    CHECK_EQUAL(results->kind, INVALID_TAG);
    return;
  }
  CHECK_EQUAL(status, layout->with_result);
  CHECK_EQUAL((char *)context.cursor, (char *)results + layout->bytes);
  if (type == SCALAR_BOOL)
    CHECK_EQUAL(results->kind, (value.bits ? layout->true_tag : layout->false_tag));
  else if (type == SCALAR_POINTER) {
    CHECK_EQUAL(results->kind, (value.bits ? layout->pointer_tag : layout->null_tag));
    CHECK_EQUAL(results->as.pointer, value.pointer);
  } else if (type >= SCALAR_F32) {
    CHECK_EQUAL(results->kind, layout->float_tag);
    CHECK_EQUAL(results->as.real, (type == SCALAR_F32 ? value.f32 : value.f64));
  } else {
    CHECK_EQUAL(results->kind, layout->integer_tag);
    CHECK_EQUAL(results->as.integer, value.integer);
  }
}

#if CODEGEN_X86_64
static CodeBlock running_block;
static unsigned stepped_instruction_count;

/* A profiler may interrupt a stub at any instruction. */
[[maybe_unused]] static void check_unwinding_at_step(int, siginfo_t *, void *signal_context) {
  uintptr_t address = (uintptr_t)((ucontext_t *)signal_context)->uc_mcontext.gregs[REG_RIP];
  if (address - (uintptr_t)running_block.entry >= running_block.bytes) return;
  CHECK(can_unwind_to(outer_return_address));
  stepped_instruction_count++;
}

[[gnu::naked]] static void toggle_trap_flag() { __asm__("pushfq; xorq $0x100, (%rsp); popfq; ret"); }
#endif

static void toggle_single_stepping([[maybe_unused]] CodeBlock block) {
#if CODEGEN_X86_64
  running_block = block;
  if (is_single_stepping) toggle_trap_flag();
#endif
}

[[gnu::noinline]] static int call_stub(CodeBlock block, void *function) {
  outer_return_address = __builtin_return_address(0);
  method.function = function;
  calls.innermost = &outer_frame;
  results->kind = INVALID_TAG;
  errno = EDOM;
  toggle_single_stepping(block);
  int status = ((StubEntry)block.entry)(&context, slots, (CallDescriptor *)&descriptor, &method, &receiver);
  toggle_single_stepping(block);
  CHECK_EQUAL(calls.innermost, &outer_frame);
  return status;
}

static void test_calls(CodeBlock block, void *function) {
  for (int round = 0; round < 12; round++) {
    unsigned before = native_call_count;
    bool floating = signature.result == SCALAR_F32 || signature.result == SCALAR_F64;
    for (unsigned i = 0; i < signature.parameter_count; i++) choose_argument(i);
    callee_result = generate_value(floating ? signature.result : SCALAR_U64);
    sets_pending_exception = round == 0;
    context.cursor = nullptr;
    if (round < 6) {
      check_result(call_stub(block, function));
      CHECK_EQUAL(native_call_count, before + 1);
      CHECK_EQUAL(*convention.error_number, (int)native_call_count);
    } else if (round < 8 || signature.parameter_count == 0) {
      CHECK_EQUAL(call_stub(block, nullptr), ENTERED_SCRIPT);
    } else {
      invalidate_argument(random_below(signature.parameter_count));
      CHECK_EQUAL(call_stub(block, round % 2 ? function : nullptr), ENTERED_GENERIC);
      CHECK_EQUAL(native_call_count, before);
    }
  }
}

/* The closure returns every integer as 64 bits, so that the upper bits of a narrow result are arbitrary. */
static void test_random_signature(CodeCache *cache) {
  static uint8_t parameters[MAX_PARAMETER_COUNT];
  signature = generate_signature(parameters);
  signature.has_receiver = random_below(2);
  ffi_type *types[MAX_PARAMETER_COUNT + 1] = {&ffi_type_pointer};
  for (unsigned i = 0; i < signature.parameter_count; i++)
    types[signature.has_receiver + i] = get_ffi_type(parameters[i]);
  ffi_type *result = get_ffi_type(signature.result < SCALAR_F32 ? SCALAR_U64 : signature.result);
  ffi_cif cif;
  void *function = nullptr;
  ffi_closure *closure = ffi_closure_alloc(sizeof *closure, &function);
  CHECK_EQUAL(ffi_prep_cif(&cif, FFI_DEFAULT_ABI, signature.has_receiver + signature.parameter_count, result, types),
              FFI_OK);
  CHECK(closure);
  CHECK_EQUAL(ffi_prep_closure_loc(closure, &cif, check_native_call, nullptr, function), FFI_OK);
  CodeBlock block;
  CHECK_EQUAL(stub_generate(cache, "test", &convention, &signature, nullptr, &block), nullptr);
  if (!is_single_stepping || signature.parameter_count <= 10) test_calls(block, function);
  code_cache_release(cache, block);
  ffi_closure_free(closure);
}

static void test_variadic_promotion(CodeCache *cache) {
  enum { FIXED = 3, COUNT = FIXED + 2 * 12 };
  uint8_t parameters[COUNT] = {SCALAR_POINTER, SCALAR_U64, SCALAR_POINTER};
  char text[1024], expected[1024] = "", format[256] = "", *format_end = format, *end = expected;
  for (unsigned i = FIXED; i < COUNT; i += 2) {
    double real = 1.0 / i;
    parameters[i] = i % 3 ? SCALAR_F32 : SCALAR_F64;
    parameters[i + 1] = SCALAR_I8;
    set_slot(i, convention.slots.float_tag, (RawValue){.f64 = real});
    set_slot(i + 1, convention.slots.integer_tag, (RawValue){.integer = -(int64_t)i});
    format_end = stpcpy(format_end, "%a %d ");
    end += sprintf(end, "%a %d ", i % 3 ? (float)real : real, -(int)i);
  }
  set_slot(0, convention.slots.pointer_tag, (RawValue){.bits = ~(uintptr_t)text});
  set_slot(1, convention.slots.integer_tag, (RawValue){.bits = sizeof text});
  set_slot(2, convention.slots.pointer_tag, (RawValue){.bits = ~(uintptr_t)format});
  signature = (StubSignature){false, true, FIXED, COUNT, parameters, SCALAR_I32};
  CodeBlock block;
  CHECK_EQUAL(stub_generate(cache, "test", &convention, &signature, nullptr, &block), nullptr);
  context.cursor = results;
  CHECK_EQUAL(call_stub(block, (void *)snprintf), convention.slots.with_result);
  CHECK_TEXT_EQUAL(text, expected);
  CHECK_EQUAL(results->as.integer, end - expected);
  code_cache_release(cache, block);
}

static void test_unwinding_at_every_instruction([[maybe_unused]] CodeCache *cache) {
#if CODEGEN_X86_64 && !defined(__SANITIZE_THREAD__) /* its signal handling is not reentrant */
  CHECK_EQUAL(
      sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = check_unwinding_at_step, .sa_flags = SA_SIGINFO}, nullptr),
      0);
  is_single_stepping = true;
  while (stepped_instruction_count < 4000) test_random_signature(cache);
  is_single_stepping = false;
#endif
}

int main() {
  CodeCache *cache = code_cache_create();
  int far_errno = 0;
  for (int i = 0; i < 2; i++) {
    convention = (Convention){
        LAYOUTS[i],   &calls,         i ? &far_errno : &near_errno, offsetof(albedo_method, function), enter_generic,
        enter_script, load_parameter, .finish_call = finish_call};
    for (int n = 0; n < SIGNATURE_COUNT; n++) test_random_signature(cache);
    test_variadic_promotion(cache);
  }
  test_unwinding_at_every_instruction(cache);
  CodeBlock block;
  signature = (StubSignature){.parameter_count = MAX_PARAMETER_COUNT + 1};
  const char *reason = stub_generate(cache, "test", &convention, &signature, nullptr, &block);
  CHECK(reason);
  CHECK_CONTAINS(reason, "255");
  CHECK(!block.entry);
  CHECK_EQUAL(code_cache_get_used_bytes(cache), 0);
  code_cache_destroy(cache);
  convention.error_number = nullptr;
  return 0;
}
