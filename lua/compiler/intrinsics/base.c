/* Lua's basic library. */
#include "compiler/intrinsics/intrinsics.h"

static void translate_assert(Translator *t, const Call *call, const Intrinsic *) {
  const Operand *results[MAX_CALL_RESULTS];
  if (call->argument_count > MAX_CALL_RESULTS) exit_instruction(t, EXIT_ARGUMENTS);
  emit_guard(t, test_truth(t, get_register(t, get_argument_register(t, call, 0))), EXIT_FUNCTION);
  for (int i = 0; i < call->argument_count; i++) results[i] = get_register(t, call->first_argument + i);
  set_results(t, call, results, call->argument_count);
}

static void translate_type(Translator *t, const Call *call, const Intrinsic *) {
  const Operand *value = specialize_type(t, get_argument_register(t, call, 0), TAG_TABLE);
  if (value->type.kind == TYPE_OBJECT || value->type.kind == TYPE_STRUCT) {
    const Operand *userdata = make_string_constant(t, "userdata"), *nil = make_string_constant(t, "nil");
    set_result(t, call, make_tagged(t, nil->tag, ir_select(t->ir, test_nil(t, value), nil->bits, userdata->bits)));
    return;
  }
  int type = value->type.kind == TYPE_BOOLEAN ? LUA_TBOOLEAN : get_known_tag(value) & TAG_TYPE_MASK;
  set_result(t, call, make_string_constant(t, lua_typename(t->compiler->L, type)));
}

static void translate_ipairs_step(Translator *t, const Call *call, const Intrinsic *) {
  if (call->end_pc == NO_PC) exit_instruction(t, EXIT_FUNCTION);
  const Operand *list = specialize_type(t, call->first_argument, TAG_TABLE), *value;
  if (list->type.kind == TYPE_OBJECT) list = specialize_class(t, call->first_argument);
  if (is_array_view(t, list)) list = specialize_array_view(t, call->first_argument);
  const Operand *previous = specialize_number(t, call->first_argument + 1, TAG_INTEGER);
  if (previous->type.kind != TYPE_INTEGER) exit_instruction(t, EXIT_CONVERSION);
  const Operand *index = make_integer(t, emit_with_constant(t, IR_ADD, previous->bits, 1));
  if (get_known_tag(list) == TAG_TABLE) {
    value = load_table_value(t, list, index, true);
  } else if (is_array(list)) {
    IrValue *length = load_array_length(t, list);
    IrBlock *join = begin_if(t, ir_compare(t->ir, IR_NOT_BELOW, previous->bits, length), false);
    emit_guard(t, ir_compare(t->ir, IR_EQ, previous->bits, length), EXIT_RANGE);
    jump_to(t, call->end_pc);
    end_if(t, join);
    value = load_element(t, list, previous->bits);
  } else {
    exit_instruction(t, EXIT_METAMETHOD);
  }
  jump_if(t, test_nil(t, value), call->end_pc);
  set_results(t, call, (const Operand *[]){index, value}, 2);
}

static void translate_ipairs(Translator *t, const Call *call, const Intrinsic *) {
  const Operand *results[] = {make_constant(t, get_library_function(translate_ipairs_step)),
                              get_register(t, get_argument_register(t, call, 0)), make_integer(t, emit_integer(t, 0))};
  set_results(t, call, results, 3);
}

static const Operand *specialize_table(Translator *t, const Call *call) {
  const Operand *table = specialize_type(t, get_argument_register(t, call, 0), TAG_TABLE);
  if (get_known_tag(table) != TAG_TABLE) exit_instruction(t, EXIT_METAMETHOD);
  return table;
}

static void translate_next(Translator *t, const Call *call, const Intrinsic *) {
  if (call->result_count == ALL_RESULTS) exit_instruction(t, EXIT_ARGUMENTS);
  const Operand *table = specialize_table(t, call);
  const Operand *key =
      call->argument_count > 1 ? to_lua_value(t, get_register(t, call->first_argument + 1)) : make_nil(t);
  LuaValue sample, entry[2] = {};
  if (get_sample(table, &sample) && sample.tag == TAG_TABLE &&
      !get_next_entry(t->compiler, sample.value.pointer, TAG_NIL, 0))
    memcpy(entry, t->compiler->transfer, sizeof entry);
  IrValue *status = CALL_HELPER(t, get_next_entry, IR_I64, WRITES_TRANSFER, emit_pointer(t, t->compiler), table->bits,
                                get_tag(t, key), get_bits(t, key));
  emit_guard(t, compare_with(t, IR_NE, status, HELPER_FAILED), EXIT_HELPER);
  const Operand *results[2];
  for (int i = 0; i < 2; i++)
    results[i] = add_sample(t, load_slot(t, get_transfer_address(t, i)), is_nil_value(&entry[0]) ? nullptr : &entry[i]);
  set_results(t, call, results, 2);
}

static void translate_pairs(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  if (has_instruction_flag(t, FLAG_VARIABLE_LAYOUT)) {
    call_library_function(t, call, intrinsic);
    return;
  }
  const Operand *table = specialize_table(t, call);
  emit_guard(t, is_pointer_equal(t, load_metatable(t, table), nullptr),
             add_exit_detail(EXIT_SPECULATION, FLAG_VARIABLE_LAYOUT));
  set_results(t, call, (const Operand *[]){make_constant(t, get_library_function(translate_next)), table, make_nil(t)},
              3);
}

static void translate_setmetatable(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  const Operand *table = specialize_table(t, call);
  const Operand *metatable = specialize_type(t, get_argument_register(t, call, 1), TAG_TABLE);
  if (get_known_tag(metatable) != TAG_TABLE || has_instruction_flag(t, FLAG_VARIABLE_LAYOUT)) {
    call_library_function(t, call, intrinsic);
    return;
  }
  allow_forced_exit(t);
  IrValue *status = CALL_HELPER(t, set_first_metatable, IR_I64, 1U << ALIAS_TABLE_LAYOUT, emit_pointer(t, t->compiler),
                                table->bits, metatable->bits);
  ir_guard_uncounted(t->ir, compare_with(t, IR_NE, status, HELPER_FAILED), get_snapshot(t),
                     add_exit_detail(EXIT_SPECULATION, FLAG_VARIABLE_LAYOUT));
  set_result(t, call, table);
}

/* The argument at `position`, from 1, among `count` in registers from `first`. Returns nullptr if they share no type.
 */
static const Operand *select_argument(Translator *t, IrValue *position, int first, int count) {
  StaticType type = get_register(t, first)->type;
  for (int i = 0; i < count; i++) {
    if (!can_join_types(type, get_register(t, first + i)->type)) return nullptr;
    type = join_types(type, get_register(t, first + i)->type);
  }
  emit_guard(t, compare_with(t, IR_BELOW, emit_with_constant(t, IR_SUB, position, 1), count),
             add_exit_detail(EXIT_SPECULATION, FLAG_GENERAL_NUMBER));
  IrValue *selected[MAX_COMPONENTS], *candidate[MAX_COMPONENTS];
  get_components(t, get_register(t, first), type, selected);
  for (int i = 1; i < count; i++)
    for (int j = get_components(t, get_register(t, first + i), type, candidate); j-- > 0;)
      selected[j] = ir_select(t->ir, compare_with(t, IR_EQ, position, i + 1), candidate[j], selected[j]);
  return assemble_operand(t, type, selected);
}

static void translate_select(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  const Operand *selector = specialize_type(t, get_argument_register(t, call, 0), TAG_INTEGER),
                *results[MAX_CALL_RESULTS];
  int first = call->first_argument + 1, count = call->argument_count - 1;
  LuaValue constant;
  bool is_constant = get_constant(selector, &constant), is_integer = selector->type.kind == TYPE_INTEGER;
  if (is_constant && is_string(selector) && *get_string_text(constant.value.pointer) == '#') {
    set_result(t, call, make_integer(t, emit_integer(t, count)));
  } else if (is_constant && is_integer && constant.value.integer > 0 && count <= MAX_CALL_RESULTS) {
    int result_count = 0;
    for (int64_t i = constant.value.integer - 1; i < count; i++)
      results[result_count++] = get_register(t, first + (int)i);
    set_results(t, call, results, result_count);
  } else if (is_integer && count && call->result_count == 1 && !has_instruction_flag(t, FLAG_GENERAL_NUMBER) &&
             (results[0] = select_argument(t, selector->bits, first, count))) {
    set_result(t, call, results[0]);
  } else {
    call_library_function(t, call, intrinsic);
  }
}

const Intrinsic base_intrinsics[] = {
    {"_G", "assert", .translate = translate_assert},
    {"_G", "type", .translate = translate_type},
    {"_G", "ipairs", .translate = translate_ipairs},
    {"_G", "ipairs_iterator", .translate = translate_ipairs_step},
    {"_G", "pairs", translate_pairs, .data = LIBRARY_VARIABLE_RESULTS},
    {"_G", "next", .translate = translate_next},
    {"_G", "tostring", .translate = call_library_function},
    {"_G", "tonumber", .translate = call_library_function},
    {"_G", "rawequal", .translate = call_library_function},
    {"_G", "rawget", .translate = call_library_function},
    {"_G", "rawlen", .translate = call_library_function},
    {"_G", "getmetatable", .translate = call_library_function},
    {"_G", "rawset", call_library_function, .data = LIBRARY_WRITES_TABLE},
    {"_G", "setmetatable", translate_setmetatable, .data = LIBRARY_WRITES_TABLE},
    {"_G", "select", translate_select, .data = LIBRARY_VARIABLE_RESULTS},
    {},
};
