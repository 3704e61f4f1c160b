/* Lua's `table` library. */
#include "compiler/intrinsics/intrinsics.h"

/* Inserting in the middle first grows the table, which is the only step that can fail. */
static void translate_insert(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  const Operand *table = specialize_type(t, get_argument_register(t, call, 0), TAG_TABLE);
  if (call->argument_count != 2 || get_known_tag(table) != TAG_TABLE) {
    call_library_function(t, call, intrinsic);
    return;
  }
  const Operand *index = make_integer(t, emit_with_constant(t, IR_ADD, load_table_length(t, table), 1));
  store_table_value(t, table, index, get_register(t, call->first_argument + 1));
  set_results(t, call, nullptr, 0);
}

/* Without a position it takes the entry at the length, even if that is 0. */
static void translate_remove(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  const Operand *table = specialize_type(t, get_argument_register(t, call, 0), TAG_TABLE);
  if (call->argument_count != 1 || get_known_tag(table) != TAG_TABLE) {
    call_library_function(t, call, intrinsic);
    return;
  }
  const Operand *index = make_integer(t, load_table_length(t, table));
  const Operand *value = load_table_value(t, table, index, true);
  store_table_value(t, table, index, make_nil(t));
  set_result(t, call, value);
}

const Intrinsic table_intrinsics[] = {
    {"table", "insert", translate_insert, .data = LIBRARY_WRITES_TABLE | LIBRARY_NO_RESULT},
    {"table", "remove", translate_remove, .data = LIBRARY_WRITES_TABLE},
    {"table", "concat", .translate = call_library_function},
    {"table", "pack", .translate = call_library_function},
    {"table", "unpack", call_library_function, .data = LIBRARY_VARIABLE_RESULTS},
    {},
};
