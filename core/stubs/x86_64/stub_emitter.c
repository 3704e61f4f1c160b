/* Stubs for x86-64 System V. The StubEntry arguments are in rdi, rsi, rdx, rcx and r8; rax and xmm15 are scratch. While
   arguments are passed, r10 holds `arguments` and r11 the C function. After the call, rsi holds the CallState. */
#include "stubs/stub_emitter.h"

#if CODEGEN_X86_64

#include "codegen/x86_64/assembler.h"

static constexpr uint8_t INTEGER_ARGUMENT_REGISTERS[ABI_INTEGER_REGISTER_COUNT] = {X86_RDI, X86_RSI, X86_RDX,
                                                                                   X86_RCX, X86_R8,  X86_R9};
static constexpr uint32_t RETURN_ADDRESS_BYTES = 8;

/* Returns the move that extends `type` to 64 bits. */
static X86Opcode get_extending_move(Scalar type) {
  switch (type) {
  case SCALAR_I8: return X86_MOVSX8;
  case SCALAR_BOOL:
  case SCALAR_U8: return X86_MOVZX8;
  case SCALAR_I16: return X86_MOVSX16;
  case SCALAR_U16: return X86_MOVZX16;
  case SCALAR_I32: return X86_MOVSX32;
  case SCALAR_U32:
  case SCALAR_F32: return X86_MOV32;
  default: return X86_MOV;
  }
}

static X86Operand get_stack_operand(uint32_t offset) { return x86_memory(X86_RSP, (int32_t)offset); }

static X86Operand get_slot_operand(const StubEmitter *emitter, X86Register base, uint32_t slot) {
  return x86_memory(base, (int32_t)get_slot_offset(emitter, slot));
}

static X86Operand get_tag_operand(const StubEmitter *emitter, X86Register base, uint32_t slot) {
  return x86_memory(base, (int32_t)get_tag_offset(emitter, slot));
}

static X86Operand get_errno_operand() { return x86_thread_local((int32_t)get_errno_offset()); }

static void set_cfa_offset(StubEmitter *emitter, uint32_t cfa_offset) {
  if (cfa_offset != emitter->cfa_offset) unwind_set_cfa_offset(emitter->assembler, cfa_offset);
  emitter->cfa_offset = cfa_offset;
}

static void record_push(StubEmitter *emitter) { set_cfa_offset(emitter, emitter->cfa_offset + 8); }

static void push_register(StubEmitter *emitter, X86Register reg) {
  x86_push_register(emitter->assembler, reg);
  record_push(emitter);
}

/* Moves rsp to `cfa_offset` bytes below the CFA. */
static void move_stack_pointer(StubEmitter *emitter, uint32_t cfa_offset) {
  int32_t delta = (int32_t)(emitter->cfa_offset - cfa_offset);
  if (delta) x86_emit_immediate(emitter->assembler, X86_ADD_IMM, x86_register(X86_RSP), delta);
  set_cfa_offset(emitter, cfa_offset);
}

/* A conversion preserves the upper bits of `xmm`. Clearing it first breaks that false dependency. */
static void convert_slot(StubEmitter *emitter, X86Opcode conversion, X86Register xmm, X86Register base, uint32_t slot) {
  x86_emit_binary(emitter->assembler, X86_XORPS, xmm, x86_register(xmm));
  x86_emit_binary(emitter->assembler, conversion, xmm, get_slot_operand(emitter, base, slot));
}

void emit_label(StubEmitter *emitter, AssemblerLabel *label) { x86_bind_label(emitter->assembler, label); }

void emit_out_of_line_label(StubEmitter *emitter, AssemblerLabel *label, bool is_frame_open) {
  set_cfa_offset(emitter, is_frame_open ? get_frame_bytes(emitter) : RETURN_ADDRESS_BYTES);
  emit_label(emitter, label);
}

void emit_jump(StubEmitter *emitter, AssemblerLabel *label) { x86_jump_to_label(emitter->assembler, label); }

void emit_tail_call(StubEmitter *emitter, StubEntry entry) {
  ASSERT(emitter->cfa_offset == RETURN_ADDRESS_BYTES);
  x86_jump_to_address(emitter->assembler, (uintptr_t)entry, X86_RAX);
}

void emit_jump_on_tag(StubEmitter *emitter, uint32_t slot, uint8_t tag, bool if_equal, AssemblerLabel *label) {
  x86_emit_immediate(emitter->assembler, X86_CMP8_IMM, get_tag_operand(emitter, X86_RSI, slot), tag);
  x86_jump_if(emitter->assembler, if_equal ? X86_EQUAL : X86_NOT_EQUAL, label);
}

void emit_check_range(StubEmitter *emitter, uint32_t slot, Scalar integer_type, AssemblerLabel *failed) {
  X86Operand value = get_slot_operand(emitter, X86_RSI, slot);
  x86_emit_binary(emitter->assembler, get_extending_move(integer_type), X86_RAX, value);
  x86_emit_binary(emitter->assembler, X86_CMP, X86_RAX, value);
  x86_jump_if(emitter->assembler, X86_NOT_EQUAL, failed);
}

static void rewrite_slot(StubEmitter *emitter, uint32_t slot, X86Opcode conversion) {
  convert_slot(emitter, conversion, X86_XMM15, X86_RSI, slot);
  if (conversion != X86_CVTSI2SD) x86_emit_binary(emitter->assembler, X86_CVTSS2SD, X86_XMM15, x86_register(X86_XMM15));
  x86_emit_binary(emitter->assembler, X86_MOVSD_STORE, X86_XMM15, get_slot_operand(emitter, X86_RSI, slot));
}

void emit_integer_to_float(StubEmitter *emitter, uint32_t slot, Scalar float_type) {
  rewrite_slot(emitter, slot, float_type == SCALAR_F32 ? X86_CVTSI2SS : X86_CVTSI2SD);
  x86_emit_immediate(emitter->assembler, X86_STORE8_IMM, get_tag_operand(emitter, X86_RSI, slot),
                     emitter->convention->slots.float_tag);
}

void emit_round_to_single(StubEmitter *emitter, uint32_t slot) { rewrite_slot(emitter, slot, X86_CVTSD2SS); }

void emit_fetch_function(StubEmitter *emitter, AssemblerLabel *if_null) {
  Assembler *assembler = emitter->assembler;
  x86_emit_binary(assembler, X86_MOV, X86_R11, x86_memory(X86_RCX, (int32_t)emitter->convention->function_offset));
  x86_emit_binary(assembler, X86_TEST, X86_R11, x86_register(X86_R11));
  x86_jump_if(assembler, X86_EQUAL, if_null);
}

void emit_open_frame(StubEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  emitter->cfa_offset = RETURN_ADDRESS_BYTES;
  push_register(emitter, X86_RSI);
  move_stack_pointer(emitter, get_frame_bytes(emitter) - sizeof(CallFrame));
  x86_push_immediate(assembler, (int32_t)emitter->load_count);
  record_push(emitter);
  push_register(emitter, X86_R8);
  push_register(emitter, X86_RCX);
  push_register(emitter, X86_RDX);
  push_register(emitter, X86_RDI);
  x86_move_immediate(assembler, X86_RAX, (uintptr_t)emitter->convention->calls);
  x86_emit_unary(assembler, X86_PUSH, x86_memory(X86_RAX, offsetof(CallState, innermost)));
  record_push(emitter);
  ASSERT(emitter->cfa_offset == get_frame_bytes(emitter));
}

void emit_close_frame(StubEmitter *emitter) { move_stack_pointer(emitter, RETURN_ADDRESS_BYTES); }

void emit_load_parameter(StubEmitter *emitter, uint32_t slot, uint32_t load_index, AssemblerLabel *failed) {
  Assembler *assembler = emitter->assembler;
  x86_emit_binary(assembler, X86_MOV, X86_RDI, x86_register(X86_RSP));
  if (load_index > 0) x86_emit_binary(assembler, X86_MOV, X86_RSI, get_stack_operand(emitter->arguments_offset));
  if (slot > 0)
    x86_emit_immediate(assembler, X86_ADD_IMM, x86_register(X86_RSI), (int32_t)get_slot_offset(emitter, slot));
  x86_move_immediate(assembler, X86_RDX, slot);
  x86_emit_binary(assembler, X86_LEA, X86_RCX, get_stack_operand(emitter->word_offsets[slot]));
  x86_emit_binary(assembler, X86_LEA, X86_R8, get_stack_operand(get_pin_offset(load_index)));
  x86_call_address(assembler, (uintptr_t)emitter->convention->load_parameter, X86_RAX);
  x86_emit_binary(assembler, X86_TEST8, X86_RAX, x86_register(X86_RAX));
  x86_jump_if(assembler, X86_EQUAL, failed);
}

void emit_restore_arguments(StubEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  x86_emit_binary(assembler, X86_MOV, X86_RDI, get_stack_operand(offsetof(CallFrame, context)));
  x86_emit_binary(assembler, X86_MOV, X86_RSI, get_stack_operand(emitter->arguments_offset));
  x86_emit_binary(assembler, X86_MOV, X86_RDX, get_stack_operand(offsetof(CallFrame, descriptor)));
  x86_emit_binary(assembler, X86_MOV, X86_RCX, get_stack_operand(offsetof(CallFrame, target)));
  x86_emit_binary(assembler, X86_MOV, X86_R8, get_stack_operand(offsetof(CallFrame, receiver)));
}

void emit_prepare_call(StubEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  if (emitter->load_count) x86_move_immediate(assembler, X86_RAX, (uintptr_t)emitter->convention->calls);
  x86_emit_binary(assembler, X86_STORE, X86_RSP, x86_memory(X86_RAX, offsetof(CallState, innermost)));
  x86_emit_immediate(assembler, X86_STORE32_IMM, get_errno_operand(), 0);
  move_stack_pointer(emitter, get_frame_bytes(emitter) + emitter->stack_bytes);
  x86_emit_binary(assembler, X86_MOV, X86_R10, x86_register(X86_RSI));
}

/* A stack argument is staged in a scratch register. */
static X86Register get_integer_register(AbiLocation location) {
  ASSERT(location.kind != ABI_FLOAT_REGISTER);
  return location.kind == ABI_STACK ? X86_RAX : INTEGER_ARGUMENT_REGISTERS[location.index];
}

static void store_if_on_stack(StubEmitter *emitter, X86Opcode store, X86Register reg, AbiLocation location) {
  if (location.kind == ABI_STACK)
    x86_emit_binary(emitter->assembler, store, reg, get_stack_operand(8 * location.index));
}

void emit_pass_receiver(StubEmitter *emitter, AbiLocation location) {
  ASSERT(location.kind == ABI_INTEGER_REGISTER);
  x86_emit_binary(emitter->assembler, X86_MOV, get_integer_register(location), x86_register(X86_R8));
}

static void pass_float_slot(StubEmitter *emitter, uint32_t slot, Scalar type, AbiLocation location) {
  X86Register xmm = location.kind == ABI_STACK ? X86_XMM15 : location.index;
  if (type == SCALAR_F32)
    convert_slot(emitter, X86_CVTSD2SS, xmm, X86_R10, slot);
  else
    x86_emit_binary(emitter->assembler, X86_MOVSD, xmm, get_slot_operand(emitter, X86_R10, slot));
  store_if_on_stack(emitter, X86_MOVSD_STORE, xmm, location);
}

static void pass_integer_slot(StubEmitter *emitter, uint32_t slot, Scalar type, AbiLocation location) {
  Assembler *assembler = emitter->assembler;
  X86Register reg = get_integer_register(location);
  if (type == SCALAR_BOOL) {
    x86_emit_immediate(assembler, X86_CMP8_IMM, get_tag_operand(emitter, X86_R10, slot),
                       emitter->convention->slots.true_tag);
    x86_set_if(assembler, X86_EQUAL, x86_register(X86_RAX));
    x86_emit_binary(assembler, X86_MOVZX8, reg, x86_register(X86_RAX));
  } else {
    x86_emit_binary(assembler, X86_MOV, reg, get_slot_operand(emitter, X86_R10, slot));
  }
  store_if_on_stack(emitter, X86_STORE, reg, location);
}

void emit_pass_slot(StubEmitter *emitter, uint32_t slot, Scalar type, AbiLocation location) {
  (scalar_is_floating(type) ? pass_float_slot : pass_integer_slot)(emitter, slot, type, location);
}

void emit_pass_word(StubEmitter *emitter, uint32_t frame_offset, AbiLocation location) {
  X86Operand word = get_stack_operand(emitter->stack_bytes + frame_offset);
  if (location.kind == ABI_FLOAT_REGISTER)
    x86_emit_binary(emitter->assembler, X86_MOVSD, location.index, word);
  else
    x86_emit_binary(emitter->assembler, X86_MOV, get_integer_register(location), word);
  store_if_on_stack(emitter, X86_STORE, X86_RAX, location);
}

void emit_pass_address(StubEmitter *emitter, uint32_t frame_offset, AbiLocation location) {
  x86_emit_binary(emitter->assembler, X86_LEA, get_integer_register(location),
                  get_stack_operand(emitter->stack_bytes + frame_offset));
  store_if_on_stack(emitter, X86_STORE, X86_RAX, location);
}

void emit_call(StubEmitter *emitter, bool variadic, uint32_t float_register_count) {
  ASSERT(emitter->cfa_offset % 16 == 0);
  if (variadic) x86_move_immediate(emitter->assembler, X86_RAX, float_register_count);
  x86_emit_unary(emitter->assembler, X86_CALL, x86_register(X86_R11));
  move_stack_pointer(emitter, get_frame_bytes(emitter));
}

void emit_store_result_part(StubEmitter *emitter, uint32_t frame_offset, AbiLocation location) {
  ASSERT(location.kind != ABI_STACK && location.index < 2);
  if (location.kind == ABI_FLOAT_REGISTER)
    x86_emit_binary(emitter->assembler, X86_MOVSD_STORE, location.index, get_stack_operand(frame_offset));
  else
    x86_emit_binary(emitter->assembler, X86_STORE, location.index ? X86_RDX : X86_RAX, get_stack_operand(frame_offset));
}

void emit_end_call(StubEmitter *emitter) {
  Assembler *assembler = emitter->assembler;
  uintptr_t calls = (uintptr_t)emitter->convention->calls, error_number = (uintptr_t)emitter->convention->error_number;
  int64_t distance = (int64_t)(error_number - calls);
  x86_move_immediate(assembler, X86_RSI, calls);
  x86_emit_binary(assembler, X86_MOV32, X86_RDX, get_errno_operand());
  if (distance == (int32_t)distance) {
    x86_emit_binary(assembler, X86_STORE32, X86_RDX, x86_memory(X86_RSI, (int32_t)distance));
  } else {
    x86_move_immediate(assembler, X86_RCX, error_number);
    x86_emit_binary(assembler, X86_STORE32, X86_RDX, x86_memory(X86_RCX, 0));
  }
  x86_emit_binary(assembler, X86_MOV, X86_RDX, get_stack_operand(offsetof(CallFrame, previous)));
  x86_emit_binary(assembler, X86_STORE, X86_RDX, x86_memory(X86_RSI, offsetof(CallState, innermost)));
}

void emit_check_pending_exception(StubEmitter *emitter, AssemblerLabel *if_set) {
  x86_emit_immediate(emitter->assembler, X86_CMP8_IMM, x86_memory(X86_RSI, offsetof(CallState, has_pending_exception)),
                     0);
  x86_jump_if(emitter->assembler, X86_NOT_EQUAL, if_set);
}

/* Tags the slot at rdx according to whether `test` finds rax to be zero. */
static void select_result_tag(StubEmitter *emitter, X86Opcode test, uint8_t zero_tag, uint8_t nonzero_tag) {
  Assembler *assembler = emitter->assembler;
  x86_move_immediate(assembler, X86_RCX, zero_tag);
  x86_move_immediate(assembler, X86_RSI, nonzero_tag);
  x86_emit_binary(assembler, test, X86_RAX, x86_register(X86_RAX));
  x86_move_if(assembler, X86_NOT_EQUAL, X86_RCX, x86_register(X86_RSI));
  x86_emit_binary(assembler, X86_STORE8, X86_RCX, get_tag_operand(emitter, X86_RDX, 0));
}

void emit_store_result(StubEmitter *emitter, Scalar type) {
  Assembler *assembler = emitter->assembler;
  const SlotLayout *slots = &emitter->convention->slots;
  X86Operand cursor = x86_memory(X86_RDI, slots->cursor_offset);
  X86Operand value = get_slot_operand(emitter, X86_RDX, 0), tag = get_tag_operand(emitter, X86_RDX, 0);
  x86_emit_binary(assembler, X86_MOV, X86_RDI, get_stack_operand(offsetof(CallFrame, context)));
  x86_emit_binary(assembler, X86_MOV, X86_RDX, cursor);
  if (type == SCALAR_BOOL) {
    select_result_tag(emitter, X86_TEST8, slots->false_tag, slots->true_tag);
  } else if (type == SCALAR_POINTER) {
    x86_emit_binary(assembler, X86_STORE, X86_RAX, value);
    select_result_tag(emitter, X86_TEST, slots->null_tag, slots->pointer_tag);
  } else if (scalar_is_floating(type)) {
    if (type == SCALAR_F32) x86_emit_binary(assembler, X86_CVTSS2SD, X86_XMM0, x86_register(X86_XMM0));
    x86_emit_binary(assembler, X86_MOVSD_STORE, X86_XMM0, value);
    x86_emit_immediate(assembler, X86_STORE8_IMM, tag, slots->float_tag);
  } else {
    X86Opcode extension = get_extending_move(type);
    if (extension != X86_MOV) x86_emit_binary(assembler, extension, X86_RAX, x86_register(X86_RAX));
    x86_emit_binary(assembler, X86_STORE, X86_RAX, value);
    x86_emit_immediate(assembler, X86_STORE8_IMM, tag, slots->integer_tag);
  }
  x86_emit_immediate(assembler, X86_ADD_IMM, x86_register(X86_RDX), slots->bytes);
  x86_emit_binary(assembler, X86_STORE, X86_RDX, cursor);
}

void emit_return(StubEmitter *emitter, uint8_t value) {
  x86_move_immediate(emitter->assembler, X86_RAX, value);
  emit_close_frame(emitter);
  x86_emit_return(emitter->assembler);
}

void emit_finish_call(StubEmitter *emitter, Scalar result) {
  Assembler *assembler = emitter->assembler;
  X86Operand saved_arguments = get_stack_operand(emitter->arguments_offset);
  x86_emit_binary(assembler, X86_MOV, X86_RDI, x86_register(X86_RSP));
  if (emitter->result_offset)
    x86_emit_binary(assembler, X86_LEA, X86_RSI, get_stack_operand(emitter->result_offset));
  else if (scalar_is_floating(result))
    x86_emit_binary(assembler, X86_MOVQ_FROM_XMM, X86_XMM0, x86_register(X86_RSI));
  else
    x86_emit_binary(assembler, X86_MOV, X86_RSI, x86_register(X86_RAX));
  if (emitter->output_count) x86_emit_binary(assembler, X86_MOV, X86_RDX, saved_arguments);
  x86_move_immediate(assembler, X86_RCX, (uintptr_t)emitter->convention->finish_call);
  x86_emit_binary(assembler, X86_STORE, X86_RBP, saved_arguments);
  x86_emit_binary(assembler, X86_LEA, X86_RBP, saved_arguments);
  unwind_save_register(assembler, x86_get_dwarf_register(X86_RBP), 16);
  x86_jump_to_address(assembler, (uintptr_t)stub_finish_trampoline, X86_RAX);
  unwind_restore_register(assembler, x86_get_dwarf_register(X86_RBP));
}

DEFINE_FINISH_TRAMPOLINE(".cfi_def_cfa %rbp, 16; .cfi_offset %rbp, -16\n"
                         "call *%rcx; leave\n"
                         ".cfi_def_cfa %rsp, 8; .cfi_restore %rbp; ret");

/* The frame is the argument array, eight bytes of alignment padding, and the return address. */
void emit_callback_prologue(StubEmitter *emitter) {
  emitter->cfa_offset = RETURN_ADDRESS_BYTES;
  move_stack_pointer(emitter, emitter->stack_bytes + 16);
}

void emit_callback_argument(StubEmitter *emitter, uint32_t argument_index, Scalar type, AbiLocation location) {
  Assembler *assembler = emitter->assembler;
  X86Operand rax = x86_register(X86_RAX);
  if (location.kind == ABI_STACK)
    x86_emit_binary(assembler, get_extending_move(type), X86_RAX,
                    get_stack_operand(emitter->cfa_offset + 8 * location.index));
  else if (location.kind == ABI_FLOAT_REGISTER)
    x86_emit_binary(assembler, type == SCALAR_F32 ? X86_MOVD_FROM_XMM : X86_MOVQ_FROM_XMM, location.index, rax);
  else
    x86_emit_binary(assembler, get_extending_move(type), X86_RAX, x86_register(get_integer_register(location)));
  if (type == SCALAR_BOOL) {
    x86_emit_binary(assembler, X86_TEST8, X86_RAX, rax);
    x86_set_if(assembler, X86_NOT_EQUAL, rax);
  }
  x86_emit_binary(assembler, X86_STORE, X86_RAX, get_stack_operand(8 * argument_index));
}

void emit_callback_epilogue(StubEmitter *emitter, CallbackHandler handler, void *data, Scalar result) {
  Assembler *assembler = emitter->assembler;
  x86_move_immediate(assembler, X86_RDI, (uintptr_t)data);
  x86_emit_binary(assembler, X86_MOV, X86_RSI, x86_register(X86_RSP));
  x86_call_address(assembler, (uintptr_t)handler, X86_RAX);
  if (scalar_is_floating(result)) x86_emit_binary(assembler, X86_MOVQ_TO_XMM, X86_XMM0, x86_register(X86_RAX));
  emit_close_frame(emitter);
  x86_emit_return(assembler);
}

#endif
