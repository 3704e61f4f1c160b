/* The operations that stubs are composed of. stub_generator.c sequences them, and each processor's stub_emitter.c
   encodes them. Before emit_prepare_call, an operation preserves the five StubEntry arguments in their registers unless
   its comment says otherwise.

   Frame layout, from the stack pointer up: the CallFrame; a pin for each loaded parameter; a word for each output; the
   words of the other loaded parameters and of a struct result; the `arguments` pointer; the return address. The total
   is a multiple of 16 bytes, as both ABIs require. */
#ifndef ALBEDO_STUBS_STUB_EMITTER_H
#define ALBEDO_STUBS_STUB_EMITTER_H

#include "parser/declaration.h"
#include "stubs/stub_generator.h"

#include <errno.h>

static_assert(offsetof(CallFrame, previous) == 0 && offsetof(CallFrame, context) == sizeof(void *) &&
                  offsetof(CallFrame, descriptor) == 2 * sizeof(void *) &&
                  offsetof(CallFrame, target) == 3 * sizeof(void *) &&
                  offsetof(CallFrame, receiver) == 4 * sizeof(void *) && sizeof(CallFrame) == 6 * sizeof(void *),
              "both stub emitters depend on the field order of CallFrame");

typedef struct StubEmitter {
  Assembler *assembler;
  const Convention *convention; /* nullptr for a callback */
  const ArgumentClass *argument_classes;
  uint32_t load_count; /* of calls to the convention's `load_parameter` */
  uint32_t output_count;
  uint32_t stack_bytes; /* for outgoing stack arguments, or a callback's argument array; a multiple of 16 */
  uint32_t word_offsets[MAX_PARAMETERS + 1]; /* the frame offset of each loaded parameter */
  uint32_t result_offset;                    /* the frame offset of a struct result, or 0 */
  uint32_t arguments_offset;                 /* the frame offset of the saved `arguments` pointer */
  uint32_t cfa_offset;                       /* from the stack pointer, at the current instruction */
} StubEmitter;

static inline uint32_t get_slot_offset(const StubEmitter *emitter, uint32_t slot) {
  return slot * emitter->convention->slots.bytes;
}

static inline uint32_t get_tag_offset(const StubEmitter *emitter, uint32_t slot) {
  return get_slot_offset(emitter, slot) + emitter->convention->slots.tag_offset;
}

static inline uint32_t get_pin_offset(uint32_t load_index) { return sizeof(CallFrame) + 8 * load_index; }

/* Includes the return address. */
static inline uint32_t get_frame_bytes(const StubEmitter *emitter) { return emitter->arguments_offset + 16; }

#if CODEGEN_X86_64 || CODEGEN_AARCH64
/* libc uses static thread-local storage, so errno has the same offset from every thread's thread pointer. */
static inline intptr_t get_errno_offset() { return (intptr_t)&errno - (intptr_t)__builtin_thread_pointer(); }
#endif

void emit_label(StubEmitter *emitter, AssemblerLabel *label);
/* Binds a label that is reached only by jumps, and declares to the unwinder whether the frame is open there. */
void emit_out_of_line_label(StubEmitter *emitter, AssemblerLabel *label, bool is_frame_open);
void emit_jump(StubEmitter *emitter, AssemblerLabel *label);
void emit_tail_call(StubEmitter *emitter, StubEntry entry);

void emit_jump_on_tag(StubEmitter *emitter, uint32_t slot, uint8_t tag, bool if_equal, AssemblerLabel *label);
void emit_check_range(StubEmitter *emitter, uint32_t slot, Scalar integer_type, AssemblerLabel *failed);
/* These two overwrite the slot. */
void emit_integer_to_float(StubEmitter *emitter, uint32_t slot, Scalar float_type);
void emit_round_to_single(StubEmitter *emitter, uint32_t slot);
/* Loads the target's C function for emit_call. emit_load_parameter must not come between the two. */
void emit_fetch_function(StubEmitter *emitter, AssemblerLabel *if_null);

void emit_open_frame(StubEmitter *emitter);
void emit_close_frame(StubEmitter *emitter);
/* Clobbers the five StubEntry arguments; emit_restore_arguments reloads them from the open frame. */
void emit_load_parameter(StubEmitter *emitter, uint32_t slot, uint32_t load_index, AssemblerLabel *failed);
void emit_restore_arguments(StubEmitter *emitter);

/* Links the open frame, clears errno and reserves `stack_bytes`. If `load_count` is 0, it must directly follow
   emit_open_frame. A receiver must be the first argument passed. */
void emit_prepare_call(StubEmitter *emitter);
void emit_pass_receiver(StubEmitter *emitter, AbiLocation location);
void emit_pass_slot(StubEmitter *emitter, uint32_t slot, Scalar type, AbiLocation location);
/* These two pass the eight bytes at `frame_offset`, and their address, respectively. */
void emit_pass_word(StubEmitter *emitter, uint32_t frame_offset, AbiLocation location);
void emit_pass_address(StubEmitter *emitter, uint32_t frame_offset, AbiLocation location);
/* System V passes `float_register_count` to a variadic callee. */
void emit_call(StubEmitter *emitter, bool variadic, uint32_t float_register_count);
/* Stores all eight bytes of a result register at `frame_offset`. Must precede emit_end_call. */
void emit_store_result_part(StubEmitter *emitter, uint32_t frame_offset, AbiLocation location);
/* Saves errno and unlinks the frame. */
void emit_end_call(StubEmitter *emitter);
void emit_check_pending_exception(StubEmitter *emitter, AssemblerLabel *if_set);
void emit_store_result(StubEmitter *emitter, Scalar type);
void emit_return(StubEmitter *emitter, uint8_t value);
/* `finish_call` may raise the embedder's error, which can be a C++ exception. That must work even with a
   statically linked unwinder, which does not see registered frames. The stub therefore turns its top two words into a
   standard frame record and jumps to stub_finish_trampoline, which has static unwind tables and makes the call. */
void emit_finish_call(StubEmitter *emitter, Scalar result);
[[gnu::visibility("hidden")]] void stub_finish_trampoline();

#define DEFINE_FINISH_TRAMPOLINE(instructions)                                                                         \
  __asm__(".pushsection .text; .p2align 4; .globl stub_finish_trampoline; .hidden stub_finish_trampoline\n"            \
          ".type stub_finish_trampoline, %function; stub_finish_trampoline: .cfi_startproc\n" instructions             \
          "\n.cfi_endproc; .size stub_finish_trampoline, . - stub_finish_trampoline; .popsection")

void emit_callback_prologue(StubEmitter *emitter);
void emit_callback_argument(StubEmitter *emitter, uint32_t argument_index, Scalar type, AbiLocation location);
/* Calls `handler` and returns its result. */
void emit_callback_epilogue(StubEmitter *emitter, CallbackHandler handler, void *data, Scalar result);

#endif
