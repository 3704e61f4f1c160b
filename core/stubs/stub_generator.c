/* The processor-independent structure of a stub: the fast path is straight-line code, and the slow paths follow it. */
#include "stubs/stub_emitter.h"

#if CODEGEN_X86_64 || CODEGEN_AARCH64

static constexpr uint32_t MAX_FRAME_WORDS = 2 * MAX_PARAMETERS; /* pins and parameter words */
static constexpr char TOO_MANY_PARAMETERS[] = "a stub takes at most 255 parameters";

static_assert(8 * MAX_FRAME_WORDS < 4096, "a stack pointer adjustment must not skip a guard page");

static uint32_t get_aligned_stack_bytes(uint32_t word_count) { return (word_count + 1) / 2 * 16; }

/* Whether a parameter of this type goes through the convention's `load_parameter`. */
static bool is_loaded(Scalar type) { return type == SCALAR_POINTER || type == SCALAR_NONE; }

static bool is_promoted_to_double(const StubSignature *signature, uint32_t slot) {
  return signature->variadic && slot >= signature->fixed_count && signature->parameters[slot] == SCALAR_F32;
}

/* `index` is `parameter_count` for the result. */
static ArgumentClass get_argument_class(const StubEmitter *emitter, uint32_t index) {
  return emitter->argument_classes ? emitter->argument_classes[index] : (ArgumentClass){};
}

/* Returns false if the frame is too large. */
static bool lay_out_frame(StubEmitter *emitter, const StubSignature *signature) {
  uint32_t parameter_count = signature->parameter_count,
           result_bytes = get_argument_class(emitter, parameter_count).bytes;
  emitter->load_count = emitter->convention->loads_result && result_bytes;
  for (uint32_t i = 0; i < parameter_count; i++) {
    emitter->load_count += is_loaded(signature->parameters[i]);
    emitter->output_count += get_argument_class(emitter, i).is_output;
  }
  uint32_t next_output_word = emitter->load_count, word_count = emitter->load_count + emitter->output_count;
  for (uint32_t i = 0; i < parameter_count && word_count <= MAX_FRAME_WORDS; i++) {
    ArgumentClass argument = get_argument_class(emitter, i);
    ASSERT(is_loaded(signature->parameters[i]) || (!argument.bytes && !argument.is_output));
    if (!is_loaded(signature->parameters[i])) continue;
    emitter->word_offsets[i] = get_pin_offset(argument.is_output ? next_output_word++ : word_count);
    word_count += argument.bytes ? abi_count_words(argument.bytes) : !argument.is_output;
  }
  if (result_bytes) {
    emitter->result_offset = emitter->word_offsets[parameter_count] = get_pin_offset(word_count);
    word_count += result_bytes / 8 + 2; /* the last part is stored as eight bytes, even at an unaligned offset */
  }
  emitter->arguments_offset = sizeof(CallFrame) + get_aligned_stack_bytes(word_count);
  return word_count + parameter_count - emitter->load_count <= MAX_FRAME_WORDS; /* also bounds the stack arguments */
}

static void guard_floats(StubEmitter *emitter, const StubSignature *signature, AssemblerLabel *convert) {
  for (uint32_t i = 0; i < signature->parameter_count; i++)
    if (scalar_is_floating(signature->parameters[i]))
      emit_jump_on_tag(emitter, i, emitter->convention->slots.float_tag, false, convert);
}

static void convert_integers_to_floats(StubEmitter *emitter, const StubSignature *signature, AssemblerLabel *failed) {
  for (uint32_t i = 0; i < signature->parameter_count; i++) {
    if (!scalar_is_floating(signature->parameters[i])) continue;
    AssemblerLabel next = {};
    emit_jump_on_tag(emitter, i, emitter->convention->slots.float_tag, true, &next);
    emit_jump_on_tag(emitter, i, emitter->convention->slots.integer_tag, false, failed);
    emit_integer_to_float(emitter, i, signature->parameters[i]);
    emit_label(emitter, &next);
  }
}

static void guard_integers_and_booleans(StubEmitter *emitter, const StubSignature *signature, AssemblerLabel *failed) {
  const SlotLayout *slots = &emitter->convention->slots;
  for (uint32_t i = 0; i < signature->parameter_count; i++) {
    Scalar type = signature->parameters[i];
    if (type == SCALAR_BOOL) {
      AssemblerLabel next = {};
      emit_jump_on_tag(emitter, i, slots->true_tag, true, &next);
      emit_jump_on_tag(emitter, i, slots->false_tag, false, failed);
      emit_label(emitter, &next);
    } else if (!scalar_is_floating(type) && !is_loaded(type)) {
      emit_jump_on_tag(emitter, i, slots->integer_tag, false, failed);
      if (type != SCALAR_I64 && type != SCALAR_U64) emit_check_range(emitter, i, type, failed);
    }
  }
}

static void load_parameters(StubEmitter *emitter, const StubSignature *signature, AssemblerLabel *failed) {
  for (uint32_t i = 0, load_index = 0; load_index < emitter->load_count; i++)
    if (i == signature->parameter_count || is_loaded(signature->parameters[i]))
      emit_load_parameter(emitter, i, load_index++, failed);
  emit_restore_arguments(emitter);
}

static void pass_struct(StubEmitter *emitter, ArgumentClass argument, uint32_t frame_offset, AbiAllocator *allocator) {
  RegisterParts parts = abi_split_struct(argument);
  if (ABI_PASSES_LARGE_STRUCTS_BY_ADDRESS && !parts.count)
    emit_pass_address(emitter, frame_offset, abi_allocate_scalar(allocator, SCALAR_POINTER));
  else if (abi_try_register_parts(allocator, parts))
    for (uint32_t i = 0; i < parts.count; i++)
      emit_pass_word(emitter, frame_offset + i * parts.part_bytes, abi_allocate_part(allocator, parts, i));
  else
    for (uint32_t offset = 0; offset < argument.bytes; offset += 8)
      emit_pass_word(emitter, frame_offset + offset, abi_allocate_stack_word(allocator));
}

static AbiAllocator pass_arguments(StubEmitter *emitter, const StubSignature *signature) {
  ArgumentClass result = get_argument_class(emitter, signature->parameter_count);
  bool returns_in_memory = result.bytes && !abi_split_struct(result).count;
  AbiAllocator allocator = {.integer_count = returns_in_memory && ABI_RESULT_ADDRESS_REGISTER == 0};
  if (signature->has_receiver) emit_pass_receiver(emitter, abi_allocate_scalar(&allocator, SCALAR_POINTER));
  if (returns_in_memory)
    emit_pass_address(emitter, emitter->result_offset,
                      (AbiLocation){ABI_INTEGER_REGISTER, ABI_RESULT_ADDRESS_REGISTER});
  for (uint32_t i = 0; i < signature->parameter_count; i++) {
    Scalar type = is_promoted_to_double(signature, i) ? SCALAR_F64 : signature->parameters[i];
    ArgumentClass argument = get_argument_class(emitter, i);
    if (argument.bytes)
      pass_struct(emitter, argument, emitter->word_offsets[i], &allocator);
    else if (argument.is_output)
      emit_pass_address(emitter, emitter->word_offsets[i], abi_allocate_scalar(&allocator, type));
    else if (is_loaded(type))
      emit_pass_word(emitter, emitter->word_offsets[i], abi_allocate_scalar(&allocator, type));
    else
      emit_pass_slot(emitter, i, type, abi_allocate_scalar(&allocator, type));
  }
  return allocator;
}

/* Counts the stack arguments by emitting the argument moves, and then discards that code. */
static uint32_t measure_stack_arguments(StubEmitter *emitter, const StubSignature *signature) {
  ASSERT(assembler_get_offset(emitter->assembler) == 0);
  uint32_t word_count = pass_arguments(emitter, signature).stack_word_count;
  assembler_reset(emitter->assembler);
  return get_aligned_stack_bytes(word_count);
}

static void call_function(StubEmitter *emitter, const StubSignature *signature) {
  for (uint32_t i = 0; i < signature->parameter_count; i++)
    if (is_promoted_to_double(signature, i)) emit_round_to_single(emitter, i);
  if (!emitter->load_count) emit_open_frame(emitter);
  emit_prepare_call(emitter);
  emit_call(emitter, signature->variadic, pass_arguments(emitter, signature).float_count);
  RegisterParts parts = abi_split_struct(get_argument_class(emitter, signature->parameter_count));
  AbiAllocator allocator = {};
  for (uint32_t i = 0; i < parts.count; i++)
    emit_store_result_part(emitter, emitter->result_offset + i * parts.part_bytes,
                           abi_allocate_part(&allocator, parts, i));
  emit_end_call(emitter);
}

static void return_result(StubEmitter *emitter, Scalar result) {
  if (result != SCALAR_NONE && !emitter->output_count) {
    const SlotLayout *slots = &emitter->convention->slots;
    AssemblerLabel slow_path = {};
    emit_check_pending_exception(emitter, &slow_path);
    if (result != SCALAR_VOID) emit_store_result(emitter, result);
    emit_return(emitter, result == SCALAR_VOID ? slots->without_result : slots->with_result);
    emit_out_of_line_label(emitter, &slow_path, true);
  }
  emit_finish_call(emitter, result);
}

/* A script reads its arguments from the slots, so SCALAR_F32 parameters are rounded in place. */
static void call_script(StubEmitter *emitter, const StubSignature *signature) {
  StubEntry entry = emitter->convention->script_entry;
  if (emitter->load_count) emit_close_frame(emitter);
  for (uint32_t i = 0; i < signature->parameter_count; i++) {
    if (signature->parameters[i] == SCALAR_F32) emit_round_to_single(emitter, i);
    if (get_argument_class(emitter, i).bytes) entry = emitter->convention->script_struct_entry;
  }
  emit_tail_call(emitter, entry);
}

static void assemble_stub(StubEmitter *emitter, const StubSignature *signature) {
  AssemblerLabel convert = {}, converted = {}, failed = {}, load_failed = {}, has_no_function = {};
  emitter->stack_bytes = measure_stack_arguments(emitter, signature);
  guard_floats(emitter, signature, &convert);
  emit_label(emitter, &converted);
  guard_integers_and_booleans(emitter, signature, &failed);
  if (emitter->load_count) {
    emit_open_frame(emitter);
    load_parameters(emitter, signature, &load_failed);
  }
  emit_fetch_function(emitter, &has_no_function);
  call_function(emitter, signature);
  return_result(emitter, signature->result);

  emit_out_of_line_label(emitter, &has_no_function, emitter->load_count > 0);
  call_script(emitter, signature);
  if (assembler_label_has_pending_jumps(&convert)) {
    emit_out_of_line_label(emitter, &convert, false);
    convert_integers_to_floats(emitter, signature, &failed);
    emit_jump(emitter, &converted);
  }
  if (emitter->load_count) {
    emit_out_of_line_label(emitter, &load_failed, true);
    emit_restore_arguments(emitter);
    emit_close_frame(emitter);
  }
  emit_label(emitter, &failed);
  emit_tail_call(emitter, emitter->convention->generic_entry);
}

static void assemble_callback(StubEmitter *emitter, const StubSignature *signature, CallbackHandler handler,
                              void *data) {
  AbiAllocator allocator = {};
  emitter->stack_bytes = get_aligned_stack_bytes(signature->parameter_count);
  emit_callback_prologue(emitter);
  for (uint32_t i = 0; i < signature->parameter_count; i++)
    emit_callback_argument(emitter, i, signature->parameters[i],
                           abi_allocate_scalar(&allocator, signature->parameters[i]));
  emit_callback_epilogue(emitter, handler, data, signature->result);
}

typedef struct SymbolName {
  char text[256];
} SymbolName;

/* Truncates a long `name`. */
static SymbolName format_symbol_name(const char *prefix, const char *name) {
  SymbolName symbol = {};
  char *end = stpcpy(symbol.text, prefix);
  memcpy(end, name, strnlen(name, sizeof symbol.text - 1 - strlen(prefix)));
  return symbol;
}

const char *stub_generate(CodeCache *cache, const char *name, const Convention *convention,
                          const StubSignature *signature, const ArgumentClass *argument_classes, CodeBlock *block) {
  Assembler assembler = {};
  StubEmitter emitter = {.assembler = &assembler, .convention = convention, .argument_classes = argument_classes};
  *block = (CodeBlock){};
  if (signature->parameter_count > MAX_PARAMETERS) return TOO_MANY_PARAMETERS;
  if (!lay_out_frame(&emitter, signature)) return "its structs by value do not fit a stub's frame of 4 KB";
  assemble_stub(&emitter, signature);
  const char *reason = code_cache_install(cache, &assembler, format_symbol_name("stub:", name).text, block);
  assembler_destroy(&assembler);
  return reason;
}

const char *stub_generate_callback(CodeCache *cache, const char *name, const StubSignature *signature,
                                   CallbackHandler handler, void *data, CodeBlock *block) {
  ASSERT(!signature->has_receiver && !signature->variadic);
  Assembler assembler = {};
  *block = (CodeBlock){};
  if (signature->parameter_count > MAX_PARAMETERS) return TOO_MANY_PARAMETERS;
  assemble_callback(&(StubEmitter){.assembler = &assembler}, signature, handler, data);
  const char *reason = code_cache_install_shared(cache, &assembler, format_symbol_name("callback:", name).text, block);
  assembler_destroy(&assembler);
  return reason;
}

#else

static constexpr char UNSUPPORTED_PROCESSOR[] = "there is no stub generator for this processor";

const char *stub_generate(CodeCache *, const char *, const Convention *, const StubSignature *, const ArgumentClass *,
                          CodeBlock *block) {
  *block = (CodeBlock){};
  return UNSUPPORTED_PROCESSOR;
}

const char *stub_generate_callback(CodeCache *, const char *, const StubSignature *, CallbackHandler, void *,
                                   CodeBlock *block) {
  *block = (CodeBlock){};
  return UNSUPPORTED_PROCESSOR;
}

#endif
