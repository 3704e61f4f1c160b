/* Generates stubs, which call a C function with arguments read from tagged slots, and callbacks, which C calls. A stub
   contains only guards and the fast path: a failed guard jumps to the generic tier, so conversions and errors are
   implemented once. */
#ifndef ALBEDO_STUBS_STUB_GENERATOR_H
#define ALBEDO_STUBS_STUB_GENERATOR_H

#include "codegen/code_cache.h"
#include "ffi/abi.h"
#include "ffi/native_frame.h"

/* The signature of a stub. `arguments` is the slot of the first parameter. The caller has checked the argument count
   and the receiver, and `target` is the method that dispatch selected. */
typedef int (*StubEntry)(void *context, void *arguments, const CallDescriptor *descriptor, albedo_method *target,
                         void *receiver);

/* A slot has a 64-bit value at offset 0, and a tag byte. A boolean is encoded by its tag alone. */
typedef struct SlotLayout {
  uint8_t bytes, tag_offset;
  uint8_t null_tag, false_tag, true_tag, integer_tag, float_tag, pointer_tag;
  uint8_t cursor_offset; /* in the context, of the pointer to the result slot; read after the call, then advanced */
  uint8_t with_result, without_result; /* the stub's return values */
} SlotLayout;

/* The calling convention between a stub and its caller. */
typedef struct Convention {
  SlotLayout slots;
  CallState *calls;
  int *error_number;        /* receives errno after each call; errno is cleared before it */
  uint32_t function_offset; /* in `target`, of its C function pointer, which may be null */
  StubEntry generic_entry;  /* tail-called when a guard fails */
  StubEntry script_entry;   /* tail-called when all guards pass and `target` has no C function */
  /* Checks a SCALAR_POINTER or SCALAR_NONE parameter. Stores the C argument (or the struct or the output's initial
     value) at `word`, and the object to pin (or nullptr) at `pin`. Returning false fails the guard. `frame` is
     initialized but not yet linked. */
  bool (*load_parameter)(const CallFrame *frame, void *slot, unsigned parameter_index, RawValue *word,
                         albedo_object **pin);
  /* Completes the call, with `frame` unlinked, if the result is SCALAR_NONE, there are outputs or
     `has_pending_exception` is set. `result` is the raw result register, whose upper bits may be undefined, or the
     address of a struct result. `arguments` is defined only if there are outputs. The stub returns its return value. It
     may exit non-locally. */
  int (*finish_call)(const CallFrame *frame, uint64_t result, void *arguments);
  StubEntry script_struct_entry; /* replaces `script_entry` if a parameter is a struct by value */
  bool loads_result; /* whether `load_parameter` also guards a struct result, as an extra parameter without a slot */
} Convention;

typedef struct StubSignature {
  bool has_receiver; /* whether the C function takes `receiver` as its first argument */
  bool variadic;     /* if set, parameters from index `fixed_count` on get C's default argument promotions */
  unsigned fixed_count, parameter_count;
  const uint8_t *parameters; /* Scalar values */
  Scalar result;
} StubSignature;

/* Generates an StubEntry, which debuggers and profilers show as "stub:<name>". Its guards:
   - an integer type accepts an integer slot in its range (a 64-bit type accepts any integer);
   - a boolean accepts the two boolean tags;
   - a floating-point type accepts a float or an integer. An integer slot is overwritten with the converted value,
     rounded only once if the type is SCALAR_F32.
   `argument_classes` is nullptr, or has an element for each parameter and then one for the result.
   Returns nullptr, or a string constant with the failure reason. */
[[nodiscard]] const char *stub_generate(CodeCache *cache, const char *name, const Convention *convention,
                                        const StubSignature *signature, const ArgumentClass *argument_classes,
                                        CodeBlock *block);

/* Receives each argument of a call from C as a RawValue, and returns the bits of the result's RawValue. */
typedef uint64_t (*CallbackHandler)(void *data, const RawValue *arguments);

/* Generates a C function, shown as "callback:<name>", that calls `handler`. `signature` has no receiver and is not
   variadic; SCALAR_NONE means a pointer. Any thread may call the function. */
[[nodiscard]] const char *stub_generate_callback(CodeCache *cache, const char *name, const StubSignature *signature,
                                                 CallbackHandler handler, void *data, CodeBlock *block);

#endif
