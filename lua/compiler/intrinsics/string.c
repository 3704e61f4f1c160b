/* Lua's `string` library. */
#include "compiler/intrinsics/intrinsics.h"

static const Operand *get_string(Translator *t, const Call *call) {
  const Operand *string = specialize_type(t, get_argument_register(t, call, 0), TAG_SHORT_STRING);
  if (!is_string(string)) exit_instruction(t, EXIT_CONVERSION);
  return string;
}

static void translate_len(Translator *t, const Call *call, const Intrinsic *) {
  set_result(t, call, make_integer(t, load_string_length(t, get_string(t, call))));
}

static void translate_byte(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  if (call->argument_count > 2 || has_instruction_flag(t, FLAG_GENERAL_NUMBER)) {
    call_library_function(t, call, intrinsic);
    return;
  }
  const Operand *string = get_string(t, call);
  IrValue *position =
      call->argument_count < 2
          ? emit_integer(t, 1)
          : to_exact_integer(t, specialize_number(t, call->first_argument + 1, TAG_INTEGER), EXIT_CONVERSION);
  IrValue *index = emit_with_constant(t, IR_SUB, position, 1);
  emit_guard(t, ir_compare(t->ir, IR_BELOW, index, load_string_length(t, string)),
             add_exit_detail(EXIT_SPECULATION, FLAG_GENERAL_NUMBER));
  IrAddress address = {string->bits, index, 1, STRING_TEXT_OFFSET, IR_MEMORY_U8, IR_ALIAS_IMMUTABLE};
  set_result(t, call, make_integer(t, ir_load(t->ir, address)));
}

/* The result is `found`, a short string that a helper has made. If that is nullptr, it calls the function itself. */
static void set_short_result(Translator *t, const Call *call, IrValue *found, const Operand *const *arguments,
                             int count) {
  IrVariable *tag = create_initialized_variable(t, emit_integer(t, TAG_SHORT_STRING));
  IrVariable *bits = create_initialized_variable(t, found);
  IrBlock *join = begin_if(t, ir_not(t->ir, found), false);
  LuaValue function;
  get_constant(get_register(t, call->function), &function);
  emit_c_function_call(t, function, arguments, count, 0);
  const Operand *created = load_slot(t, get_transfer_address(t, 0));
  ir_write_variable(t->ir, tag, created->tag);
  ir_write_variable(t->ir, bits, created->bits);
  end_if(t, join);
  set_result(t, call, make_tagged(t, ir_read_variable(t->ir, tag), ir_read_variable(t->ir, bits)));
}

/* `data` is 1 for string.upper. */
static void translate_case_conversion(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  const Operand *string = specialize_type(t, get_argument_register(t, call, 0), TAG_SHORT_STRING);
  if (get_known_tag(string) != TAG_SHORT_STRING) {
    call_library_function(t, call, nullptr);
    return;
  }
  IrValue *found = CALL_HELPER(t, convert_case, IR_I64, 0, emit_pointer(t, t->compiler), string->bits,
                               emit_integer(t, intrinsic->data));
  set_short_result(t, call, found, &string, 1);
}

static void translate_sub(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  const Operand *arguments[3];
  arguments[2] = make_integer(t, emit_integer(t, -1));
  bool is_usual = call->argument_count == 2 || call->argument_count == 3;
  for (int i = 0; i < call->argument_count && is_usual; i++) {
    arguments[i] = specialize_type(t, call->first_argument + i, i ? TAG_INTEGER : TAG_SHORT_STRING);
    is_usual = i ? arguments[i]->type.kind == TYPE_INTEGER : is_string(arguments[i]);
  }
  if (!is_usual) {
    call_library_function(t, call, intrinsic);
    return;
  }
  IrValue *found = CALL_HELPER(t, create_substring, IR_I64, 0, emit_pointer(t, t->compiler), arguments[0]->tag,
                               arguments[0]->bits, arguments[1]->bits, arguments[2]->bits);
  set_short_result(t, call, found, arguments, 3);
}

void translate_match_iteration(Translator *t, const Call *call, const Intrinsic *) {
  if (call->result_count == ALL_RESULTS || call->result_count > MAX_CALL_RESULTS) exit_instruction(t, EXIT_ARGUMENTS);
  allow_forced_exit(t);
  guard_helper_status(t, CALL_HELPER(t, find_next_match, IR_I64, WRITES_TRANSFER, emit_pointer(t, t->compiler),
                                     get_register(t, call->function)->bits));
  const Operand *results[MAX_CALL_RESULTS];
  for (int i = 0; i < call->result_count; i++) results[i] = load_slot(t, get_transfer_address(t, i));
  set_results(t, call, results, call->result_count);
}

const Intrinsic string_intrinsics[] = {
    {"string", "len", .translate = translate_len},
    {"string", "byte", translate_byte, .data = LIBRARY_VARIABLE_RESULTS},
    {"string", "char", .translate = call_library_function},
    {"string", "format", .translate = call_library_function},
    {"string", "gmatch", .translate = call_library_function},
    {"_G", "gmatch_iterator", .translate = translate_match_iteration},
    {"string", "lower", translate_case_conversion, .data = 0},
    {"string", "upper", translate_case_conversion, .data = 1},
    {"string", "rep", .translate = call_library_function},
    {"string", "reverse", .translate = call_library_function},
    {"string", "sub", .translate = translate_sub},
    {"string", "pack", .translate = call_library_function},
    {"string", "find", call_library_function, .data = LIBRARY_VARIABLE_RESULTS},
    {"string", "match", call_library_function, .data = LIBRARY_VARIABLE_RESULTS},
    {"string", "gsub", call_library_function, .data = LIBRARY_VARIABLE_RESULTS},
    {"string", "unpack", call_library_function, .data = LIBRARY_VARIABLE_RESULTS},
    {},
};
