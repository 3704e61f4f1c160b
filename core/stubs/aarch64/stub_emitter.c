/* Stubs for AArch64 Linux. The StubEntry arguments are in x0 to x4; x9, x10, x16, x17 and d16 are scratch. While
   arguments are passed, x11 holds `arguments` and x12 the C function. After the call, x13 holds the CallState. */
#include "stubs/stub_emitter.h"

#if CODEGEN_AARCH64

#include "codegen/aarch64/assembler.h"

static constexpr int32_t MAX_STACK_ADJUSTMENT = 4080; /* the largest multiple of 16 that one instruction can add */

static void emit_extension(Assembler *assembler, A64Register destination, A64Register source, Scalar type) {
  switch (type) {
  case SCALAR_I8: a64_emit_unary(assembler, A64_SXTB, destination, source); break;
  case SCALAR_U8: a64_emit_unary(assembler, A64_UXTB, destination, source); break;
  case SCALAR_I16: a64_emit_unary(assembler, A64_SXTH, destination, source); break;
  case SCALAR_U16: a64_emit_unary(assembler, A64_UXTH, destination, source); break;
  case SCALAR_I32: a64_emit_unary(assembler, A64_SXTW, destination, source); break;
  case SCALAR_U32:
  case SCALAR_F32: a64_emit_unary(assembler, A64_UXTW, destination, source); break;
  default:
    if (destination != source) a64_emit_unary(assembler, A64_MOV, destination, source);
  }
}

static void test_low_byte(Assembler *assembler, A64Register reg) {
  a64_emit_logical(assembler, A64_ANDS_IMM, A64_ZERO, reg, UINT8_MAX);
}

static void access_slot(StubEmitter *emitter, A64MemoryOpcode opcode, A64Register reg, A64Register base,
                        uint32_t slot) {
  a64_access_memory(emitter->assembler, opcode, reg, base, get_slot_offset(emitter, slot));
}

static void access_stack(StubEmitter *emitter, A64MemoryOpcode opcode, A64Register reg, uint32_t offset) {
  a64_access_memory(emitter->assembler, opcode, reg, A64_SP, offset);
}

static void access_errno(Assembler *assembler, A64MemoryOpcode opcode, A64Register reg) {
  a64_read_thread_pointer(assembler, A64_X10);
  a64_access_memory(assembler, opcode, reg, A64_X10, get_errno_offset());
}

static void compare_tag(StubEmitter *emitter, A64Register base, uint32_t slot, uint8_t tag) {
  a64_access_memory(emitter->assembler, A64_LDRB, A64_X9, base, get_tag_offset(emitter, slot));
  a64_compare_immediate(emitter->assembler, A64_X9, tag);
}

static void store_tag(StubEmitter *emitter, A64Register base, uint32_t slot, uint8_t tag) {
  a64_move_immediate(emitter->assembler, A64_X9, tag);
  a64_access_memory(emitter->assembler, A64_STRB, A64_X9, base, get_tag_offset(emitter, slot));
}

static void set_cfa_offset(StubEmitter *emitter, uint32_t cfa_offset) {
  if (cfa_offset != emitter->cfa_offset) unwind_set_cfa_offset(emitter->assembler, cfa_offset);
  emitter->cfa_offset = cfa_offset;
}

/* Moves sp to `cfa_offset` bytes below the CFA, with an unwind directive after each instruction. */
static void move_stack_pointer(StubEmitter *emitter, uint32_t cfa_offset) {
  ASSERT(cfa_offset % 16 == 0);
  while (emitter->cfa_offset != cfa_offset) {
    int32_t delta = (int32_t)(emitter->cfa_offset - cfa_offset);
    if (delta > MAX_STACK_ADJUSTMENT) delta = MAX_STACK_ADJUSTMENT;
    if (delta < -MAX_STACK_ADJUSTMENT) delta = -MAX_STACK_ADJUSTMENT;
    a64_add_immediate(emitter->assembler, A64_SP, A64_SP, delta);
    set_cfa_offset(emitter, emitter->cfa_offset - (uint32_t)delta);
  }
}

/* The return address is the top word of the frame. */
static void allocate_frame(StubEmitter *emitter, uint32_t frame_bytes) {
  ASSERT(emitter->cfa_offset == 0);
  move_stack_pointer(emitter, frame_bytes);
  access_stack(emitter, A64_STR, A64_LR, frame_bytes - 8);
  unwind_save_register(emitter->assembler, A64_LR, 8);
}

void emit_close_frame(StubEmitter *emitter) {
  access_stack(emitter, A64_LDR, A64_LR, emitter->cfa_offset - 8);
  unwind_restore_register(emitter->assembler, A64_LR);
  move_stack_pointer(emitter, 0);
}

void emit_label(StubEmitter *emitter, AssemblerLabel *label) { a64_bind_label(emitter->assembler, label); }

void emit_out_of_line_label(StubEmitter *emitter, AssemblerLabel *label, bool is_frame_open) {
  set_cfa_offset(emitter, is_frame_open ? get_frame_bytes(emitter) : 0);
  if (is_frame_open)
    unwind_save_register(emitter->assembler, A64_LR, 8);
  else
    unwind_restore_register(emitter->assembler, A64_LR);
  emit_label(emitter, label);
}

void emit_jump(StubEmitter *emitter, AssemblerLabel *label) { a64_jump_to_label(emitter->assembler, label); }

void emit_tail_call(StubEmitter *emitter, StubEntry entry) {
  ASSERT(emitter->cfa_offset == 0);
  a64_jump_to_address(emitter->assembler, (uintptr_t)entry);
}

void emit_jump_on_tag(StubEmitter *emitter, uint32_t slot, uint8_t tag, bool if_equal, AssemblerLabel *label) {
  compare_tag(emitter, A64_X1, slot, tag);
  a64_jump_if(emitter->assembler, if_equal ? A64_EQ : A64_NE, label);
}

void emit_check_range(StubEmitter *emitter, uint32_t slot, Scalar integer_type, AssemblerLabel *failed) {
  access_slot(emitter, A64_LDR, A64_X9, A64_X1, slot);
  emit_extension(emitter->assembler, A64_X10, A64_X9, integer_type);
  a64_emit_binary(emitter->assembler, A64_SUBS, A64_ZERO, A64_X9, A64_X10);
  a64_jump_if(emitter->assembler, A64_NE, failed);
}

void emit_integer_to_float(StubEmitter *emitter, uint32_t slot, Scalar float_type) {
  access_slot(emitter, A64_LDR, A64_X9, A64_X1, slot);
  a64_emit_unary(emitter->assembler, float_type == SCALAR_F32 ? A64_SCVTF_SINGLE : A64_SCVTF, A64_D16, A64_X9);
  if (float_type == SCALAR_F32) a64_emit_unary(emitter->assembler, A64_FCVT_TO_DOUBLE, A64_D16, A64_D16);
  access_slot(emitter, A64_STR_DOUBLE, A64_D16, A64_X1, slot);
  store_tag(emitter, A64_X1, slot, emitter->convention->slots.float_tag);
}

void emit_round_to_single(StubEmitter *emitter, uint32_t slot) {
  access_slot(emitter, A64_LDR_DOUBLE, A64_D16, A64_X1, slot);
  a64_emit_unary(emitter->assembler, A64_FCVT_TO_SINGLE, A64_D16, A64_D16);
  a64_emit_unary(emitter->assembler, A64_FCVT_TO_DOUBLE, A64_D16, A64_D16);
  access_slot(emitter, A64_STR_DOUBLE, A64_D16, A64_X1, slot);
}

void emit_fetch_function(StubEmitter *emitter, AssemblerLabel *if_null) {
  a64_access_memory(emitter->assembler, A64_LDR, A64_X12, A64_X3, emitter->convention->function_offset);
  a64_jump_if_zero(emitter->assembler, A64_X12, if_null);
}

void emit_open_frame(StubEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  allocate_frame(emitter, get_frame_bytes(emitter));
  if (emitter->load_count) access_stack(emitter, A64_STR, A64_X1, emitter->arguments_offset);
  a64_move_immediate(assembler, A64_X13, (uintptr_t)emitter->convention->calls);
  a64_access_memory(assembler, A64_LDR, A64_X9, A64_X13, offsetof(CallState, innermost));
  if (emitter->load_count) a64_move_immediate(assembler, A64_X10, emitter->load_count);
  a64_access_pair(assembler, A64_STP, A64_X9, A64_X0, A64_SP, offsetof(CallFrame, previous));
  a64_access_pair(assembler, A64_STP, A64_X2, A64_X3, A64_SP, offsetof(CallFrame, descriptor));
  a64_access_pair(assembler, A64_STP, A64_X4, emitter->load_count ? A64_X10 : A64_ZERO, A64_SP,
                  offsetof(CallFrame, receiver));
}

void emit_load_parameter(StubEmitter *emitter, uint32_t slot, uint32_t load_index, AssemblerLabel *failed) {
  Assembler *assembler = emitter->assembler;
  a64_emit_unary(assembler, A64_MOV, A64_X0, A64_SP);
  if (load_index > 0) access_stack(emitter, A64_LDR, A64_X1, emitter->arguments_offset);
  a64_add_immediate(assembler, A64_X1, A64_X1, get_slot_offset(emitter, slot));
  a64_move_immediate(assembler, A64_X2, slot);
  a64_add_immediate(assembler, A64_X3, A64_SP, emitter->word_offsets[slot]);
  a64_add_immediate(assembler, A64_X4, A64_SP, get_pin_offset(load_index));
  a64_call_address(assembler, (uintptr_t)emitter->convention->load_parameter);
  test_low_byte(assembler, A64_X0);
  a64_jump_if(assembler, A64_EQ, failed);
}

void emit_restore_arguments(StubEmitter *emitter) {
  a64_access_pair(emitter->assembler, A64_LDP, A64_X0, A64_X2, A64_SP, offsetof(CallFrame, context));
  a64_access_pair(emitter->assembler, A64_LDP, A64_X3, A64_X4, A64_SP, offsetof(CallFrame, target));
  access_stack(emitter, A64_LDR, A64_X1, emitter->arguments_offset);
}

void emit_prepare_call(StubEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  if (emitter->load_count) a64_move_immediate(assembler, A64_X13, (uintptr_t)emitter->convention->calls);
  a64_emit_unary(assembler, A64_MOV, A64_X9, A64_SP);
  a64_access_memory(assembler, A64_STR, A64_X9, A64_X13, offsetof(CallState, innermost));
  access_errno(assembler, A64_STR32, A64_ZERO);
  move_stack_pointer(emitter, get_frame_bytes(emitter) + emitter->stack_bytes);
  a64_emit_unary(assembler, A64_MOV, A64_X11, A64_X1);
}

void emit_pass_receiver(StubEmitter *emitter, AbiLocation location) {
  ASSERT(location.kind == ABI_INTEGER_REGISTER);
  a64_emit_unary(emitter->assembler, A64_MOV, location.index, A64_X4);
}

/* A stack argument is staged in `scratch`. */
static A64Register get_argument_register(AbiLocation location, A64Register scratch) {
  return location.kind == ABI_STACK ? scratch : location.index;
}

static void store_if_on_stack(StubEmitter *emitter, A64MemoryOpcode store, A64Register reg, AbiLocation location) {
  if (location.kind == ABI_STACK) access_stack(emitter, store, reg, 8 * location.index);
}

void emit_pass_slot(StubEmitter *emitter, uint32_t slot, Scalar type, AbiLocation location) {
  bool is_floating = scalar_is_floating(type);
  A64Register reg = get_argument_register(location, is_floating ? A64_D16 : A64_X9);
  if (type == SCALAR_BOOL) {
    compare_tag(emitter, A64_X11, slot, emitter->convention->slots.true_tag);
    a64_set_if(emitter->assembler, A64_EQ, reg);
  } else {
    access_slot(emitter, is_floating ? A64_LDR_DOUBLE : A64_LDR, reg, A64_X11, slot);
    if (type == SCALAR_F32) a64_emit_unary(emitter->assembler, A64_FCVT_TO_SINGLE, reg, reg);
  }
  store_if_on_stack(emitter, is_floating ? A64_STR_DOUBLE : A64_STR, reg, location);
}

void emit_pass_word(StubEmitter *emitter, uint32_t frame_offset, AbiLocation location) {
  A64Register reg = get_argument_register(location, A64_X9);
  access_stack(emitter, location.kind == ABI_FLOAT_REGISTER ? A64_LDR_DOUBLE : A64_LDR, reg,
               emitter->stack_bytes + frame_offset);
  store_if_on_stack(emitter, A64_STR, reg, location);
}

void emit_pass_address(StubEmitter *emitter, uint32_t frame_offset, AbiLocation location) {
  A64Register reg = get_argument_register(location, A64_X9);
  a64_add_immediate(emitter->assembler, reg, A64_SP, emitter->stack_bytes + frame_offset);
  store_if_on_stack(emitter, A64_STR, reg, location);
}

/* On Linux, variadic arguments are passed like fixed ones. */
void emit_call(StubEmitter *emitter, [[maybe_unused]] bool variadic, [[maybe_unused]] uint32_t float_register_count) {
  a64_call_register(emitter->assembler, A64_X12);
  move_stack_pointer(emitter, get_frame_bytes(emitter));
}

void emit_store_result_part(StubEmitter *emitter, uint32_t frame_offset, AbiLocation location) {
  ASSERT(location.kind != ABI_STACK);
  access_stack(emitter, location.kind == ABI_FLOAT_REGISTER ? A64_STR_DOUBLE : A64_STR, location.index, frame_offset);
}

void emit_end_call(StubEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  uintptr_t calls = (uintptr_t)emitter->convention->calls;
  a64_move_immediate(assembler, A64_X13, calls);
  access_errno(assembler, A64_LDR32, A64_X9);
  a64_access_memory(assembler, A64_STR32, A64_X9, A64_X13,
                    (int64_t)((uintptr_t)emitter->convention->error_number - calls));
  /* Also loads `context` into x2, for emit_store_result. */
  a64_access_pair(assembler, A64_LDP, A64_X9, A64_X2, A64_SP, offsetof(CallFrame, previous));
  a64_access_memory(assembler, A64_STR, A64_X9, A64_X13, offsetof(CallState, innermost));
}

void emit_check_pending_exception(StubEmitter *emitter, AssemblerLabel *if_set) {
  a64_access_memory(emitter->assembler, A64_LDRB, A64_X9, A64_X13, offsetof(CallState, has_pending_exception));
  a64_jump_if_nonzero(emitter->assembler, A64_X9, if_set);
}

/* Tags the slot at x3 according to the Z flag. */
static void select_result_tag(StubEmitter *emitter, uint8_t zero_tag, uint8_t nonzero_tag) {
  Assembler *assembler = emitter->assembler;
  a64_move_immediate(assembler, A64_X9, zero_tag);
  a64_move_immediate(assembler, A64_X10, nonzero_tag);
  a64_select_if(assembler, A64_EQ, A64_X9, A64_X9, A64_X10);
  a64_access_memory(assembler, A64_STRB, A64_X9, A64_X3, get_tag_offset(emitter, 0));
}

void emit_store_result(StubEmitter *emitter, Scalar type) {
  Assembler *assembler = emitter->assembler;
  const SlotLayout *slots = &emitter->convention->slots;
  a64_access_memory(assembler, A64_LDR, A64_X3, A64_X2, slots->cursor_offset);
  if (type == SCALAR_BOOL) {
    test_low_byte(assembler, A64_X0);
    select_result_tag(emitter, slots->false_tag, slots->true_tag);
  } else if (type == SCALAR_POINTER) {
    access_slot(emitter, A64_STR, A64_X0, A64_X3, 0);
    a64_compare_immediate(assembler, A64_X0, 0);
    select_result_tag(emitter, slots->null_tag, slots->pointer_tag);
  } else if (scalar_is_floating(type)) {
    if (type == SCALAR_F32) a64_emit_unary(assembler, A64_FCVT_TO_DOUBLE, A64_D0, A64_D0);
    access_slot(emitter, A64_STR_DOUBLE, A64_D0, A64_X3, 0);
    store_tag(emitter, A64_X3, 0, slots->float_tag);
  } else {
    emit_extension(assembler, A64_X0, A64_X0, type);
    access_slot(emitter, A64_STR, A64_X0, A64_X3, 0);
    store_tag(emitter, A64_X3, 0, slots->integer_tag);
  }
  a64_add_immediate(assembler, A64_X3, A64_X3, slots->bytes);
  a64_access_memory(assembler, A64_STR, A64_X3, A64_X2, slots->cursor_offset);
}

void emit_return(StubEmitter *emitter, uint8_t value) {
  a64_move_immediate(emitter->assembler, A64_X0, value);
  emit_close_frame(emitter);
  a64_emit_return(emitter->assembler);
}

void emit_finish_call(StubEmitter *emitter, Scalar result) {
  Assembler *assembler = emitter->assembler;
  if (emitter->result_offset)
    a64_add_immediate(assembler, A64_X1, A64_SP, emitter->result_offset);
  else
    a64_emit_unary(assembler, scalar_is_floating(result) ? A64_FMOV_TO_GENERAL : A64_MOV, A64_X1, A64_X0); /* or d0 */
  a64_emit_unary(assembler, A64_MOV, A64_X0, A64_SP);
  if (emitter->output_count) access_stack(emitter, A64_LDR, A64_X2, emitter->arguments_offset);
  a64_move_immediate(assembler, A64_X3, (uintptr_t)emitter->convention->finish_call);
  access_stack(emitter, A64_STR, A64_FP, emitter->arguments_offset);
  unwind_save_register(assembler, A64_FP, 16);
  a64_add_immediate(assembler, A64_FP, A64_SP, emitter->arguments_offset);
  a64_jump_to_address(assembler, (uintptr_t)stub_finish_trampoline);
  unwind_restore_register(assembler, A64_FP);
}

/* `hint 34` is the BTI landing pad. */
DEFINE_FINISH_TRAMPOLINE(".cfi_def_cfa x29, 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
                         "hint 34; blr x3; mov sp, x29; ldp x29, x30, [sp], 16\n"
                         ".cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30; ret");

/* The frame is the argument array, eight bytes of alignment padding, and the return address. */
void emit_callback_prologue(StubEmitter *emitter) { allocate_frame(emitter, emitter->stack_bytes + 16); }

void emit_callback_argument(StubEmitter *emitter, uint32_t argument_index, Scalar type, AbiLocation location) {
  Assembler *assembler = emitter->assembler;
  A64Register source = get_argument_register(location, A64_X9);
  if (location.kind == ABI_STACK) access_stack(emitter, A64_LDR, source, emitter->cfa_offset + 8 * location.index);
  if (location.kind == ABI_FLOAT_REGISTER) {
    a64_emit_unary(assembler, type == SCALAR_F32 ? A64_FMOV32_TO_GENERAL : A64_FMOV_TO_GENERAL, A64_X9, source);
  } else if (type == SCALAR_BOOL) {
    test_low_byte(assembler, source);
    a64_set_if(assembler, A64_NE, A64_X9);
  } else {
    emit_extension(assembler, A64_X9, source, type);
  }
  access_stack(emitter, A64_STR, A64_X9, 8 * argument_index);
}

void emit_callback_epilogue(StubEmitter *emitter, CallbackHandler handler, void *data, Scalar result) {
  Assembler *assembler = emitter->assembler;
  a64_move_immediate(assembler, A64_X0, (uintptr_t)data);
  a64_emit_unary(assembler, A64_MOV, A64_X1, A64_SP);
  a64_call_address(assembler, (uintptr_t)handler);
  if (scalar_is_floating(result)) a64_emit_unary(assembler, A64_FMOV_FROM_GENERAL, A64_D0, A64_X0);
  emit_close_frame(emitter);
  a64_emit_return(assembler);
}

#endif
