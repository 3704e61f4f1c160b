/* Lua tables. An access first expects its key where the sample table has it, with guards that can leave a loop. Once
   that has failed, it calls a helper. */
#include "compiler/translate/translator.h"

static const uint32_t VARIABLE_LAYOUT = EXIT_SPECULATION | FLAG_VARIABLE_LAYOUT << 8;

static const LuaTable *get_sample_table(const Operand *table) {
  LuaValue sample;
  return get_sample(table, &sample) && sample.tag == TAG_TABLE ? sample.value.pointer : nullptr;
}

/* The value that the sample table has for the sample key, or else for a key that is not constant any of its values. */
static bool find_sample_value(Translator *t, const Operand *table, const Operand *key, LuaValue *value) {
  const LuaTable *sample = get_sample_table(table);
  LuaValue sample_key;
  if (!sample) return false;
  const LuaValue *found = get_sample(key, &sample_key) && sample_key.tag != TAG_OBJECT
                              ? get_table_value(t->compiler, sample, sample_key.tag, sample_key.value.integer)
                              : nullptr;
  *value = found ? *found : (LuaValue){};
  if (is_nil_value(value) && !get_constant(key, &sample_key) && !get_next_entry(t->compiler, sample, TAG_NIL, 0))
    *value = t->compiler->transfer[1];
  return !is_nil_value(value);
}

IrValue *load_metatable(Translator *t, const Operand *table) {
  return load_word(t, table->bits, TABLE_METATABLE_OFFSET, ALIAS_TABLE_LAYOUT);
}

static IrValue *test_present(Translator *t, const Operand *value) {
  return compare_with(t, IR_NE, emit_with_constant(t, IR_AND, value->tag, TAG_TYPE_MASK), LUA_TNIL);
}

static IrValue *test_in_array(Translator *t, const Operand *table, IrValue *key) {
  IrAddress limit = make_address(table->bits, TABLE_ARRAY_LIMIT_OFFSET, IR_MEMORY_U32, ALIAS_TABLE_LAYOUT);
  return ir_compare(t->ir, IR_BELOW, emit_with_constant(t, IR_SUB, key, 1), ir_load(t->ir, limit));
}

static IrAddress get_item_address(Translator *t, const Operand *table, IrValue *key) {
  IrValue *array = load_word(t, table->bits, TABLE_ARRAY_OFFSET, ALIAS_TABLE_LAYOUT);
  return (IrAddress){array, key, sizeof(LuaValue), -(int32_t)sizeof(LuaValue), IR_MEMORY_I64, ALIAS_TABLE_ITEM};
}

static bool guard_node(Translator *t, const Operand *table, const void *key, IrAddress *address) {
  const LuaTable *sample = get_sample_table(table);
  const LuaNode *node = sample ? table_find_string(sample, key) : nullptr;
  if (!node || node_is_empty(node)) return false;
  size_t offset = table_get_node_index(sample, node) * NODE_BYTES;
  if (offset > INT32_MAX / 2) return false;
  int log_node_count = 0;
  while (table_get_node_index(sample, node) >> log_node_count) log_node_count++;
  IrValue *actual = load_byte(t, table->bits, TABLE_LOG_NODE_COUNT_OFFSET, ALIAS_TABLE_LAYOUT);
  emit_guard(t, compare_with(t, IR_NOT_LT, actual, log_node_count), VARIABLE_LAYOUT);
  IrValue *nodes = load_word(t, table->bits, TABLE_NODES_OFFSET, ALIAS_TABLE_LAYOUT);
  IrValue *key_tag = load_byte(t, nodes, offset + NODE_KEY_TAG_OFFSET, ALIAS_TABLE_LAYOUT);
  emit_guard(t, compare_with(t, IR_EQ, key_tag, TAG_SHORT_STRING), VARIABLE_LAYOUT);
  emit_guard(t, is_pointer_equal(t, load_word(t, nodes, offset + NODE_KEY_OFFSET, ALIAS_TABLE_LAYOUT), key),
             VARIABLE_LAYOUT);
  *address = make_address(nodes, offset, IR_MEMORY_I64, ALIAS_TABLE_VALUE);
  return true;
}

/* Guards where the key is, if that is worth expecting. The entry may still be empty. */
static bool guard_entry(Translator *t, const Operand *table, const Operand *key, IrAddress *address) {
  LuaValue constant;
  if (has_instruction_flag(t, FLAG_VARIABLE_LAYOUT)) return false;
  if (get_constant(key, &constant) && constant.tag == TAG_SHORT_STRING)
    return guard_node(t, table, constant.value.pointer, address);
  const LuaTable *sample = get_sample_table(table);
  if (key->type.kind != TYPE_INTEGER || !sample || !table_get_array_limit(sample)) return false;
  emit_guard(t, test_in_array(t, table, key->bits), VARIABLE_LAYOUT);
  *address = get_item_address(t, table, key->bits);
  return true;
}

/* The address of the node at which the search for a short string starts. */
static IrValue *compute_main_node(Translator *t, const Operand *table, const Operand *key) {
  LuaValue constant;
  IrValue *hash = get_constant(key, &constant)
                      ? emit_integer(t, get_string_hash(constant.value.pointer))
                      : ir_load(t->ir, make_address(key->bits, STRING_HASH_OFFSET, IR_MEMORY_U32, IR_ALIAS_IMMUTABLE));
  IrValue *log_node_count = load_byte(t, table->bits, TABLE_LOG_NODE_COUNT_OFFSET, ALIAS_TABLE_LAYOUT);
  IrValue *mask = emit_with_constant(t, IR_SUB, ir_binary(t->ir, IR_SHL, emit_integer(t, 1), log_node_count), 1);
  IrValue *offset = emit_with_constant(t, IR_MUL, ir_binary(t->ir, IR_AND, hash, mask), NODE_BYTES);
  return ir_binary(t->ir, IR_ADD, load_word(t, table->bits, TABLE_NODES_OFFSET, ALIAS_TABLE_LAYOUT), offset);
}

static IrValue *test_node_key(Translator *t, IrValue *node, const Operand *key) {
  IrValue *tag = load_byte(t, node, NODE_KEY_TAG_OFFSET, ALIAS_TABLE_LAYOUT);
  IrValue *bits = load_word(t, node, NODE_KEY_OFFSET, ALIAS_TABLE_LAYOUT);
  return ir_binary(t->ir, IR_AND, compare_with(t, IR_EQ, tag, TAG_SHORT_STRING),
                   ir_compare(t->ir, IR_EQ, bits, key->bits));
}

/* It tries an integer in the array part and a short string in its main node, and then calls a helper. */
static const Operand *look_up_value(Translator *t, const Operand *table, const Operand *key) {
  IrVariable *tag = create_initialized_variable(t, emit_integer(t, TAG_NIL));
  IrVariable *bits = create_initialized_variable(t, emit_integer(t, 0));
  IrValue *node = get_known_tag(key) == TAG_SHORT_STRING ? compute_main_node(t, table, key) : nullptr;
  if (node || key->type.kind == TYPE_INTEGER) {
    IrBlock *join = begin_if(t, node ? test_node_key(t, node, key) : test_in_array(t, table, key->bits), false);
    const Operand *entry = load_slot(t, node ? make_address(node, 0, IR_MEMORY_I64, ALIAS_TABLE_VALUE)
                                             : get_item_address(t, table, key->bits));
    ir_write_variable(t->ir, tag, entry->tag);
    ir_write_variable(t->ir, bits, entry->bits);
    end_if(t, join);
  }
  IrValue *is_absent = ir_not(t->ir, test_present(t, make_tagged(t, ir_read_variable(t->ir, tag), nullptr)));
  IrBlock *join = begin_if(t, is_absent, key->type.kind == TYPE_INTEGER);
  IrValue *slot = CALL_HELPER(t, get_table_value, IR_I64, 0, emit_pointer(t, t->compiler), table->bits, get_tag(t, key),
                              get_bits(t, key));
  emit_guard(t, slot, EXIT_METAMETHOD);
  const Operand *value = load_slot(t, make_address(slot, 0, IR_MEMORY_I64, IR_ALIAS_VOLATILE));
  ir_write_variable(t->ir, tag, value->tag);
  ir_write_variable(t->ir, bits, value->bits);
  end_if(t, join);
  return make_tagged(t, ir_read_variable(t->ir, tag), ir_read_variable(t->ir, bits));
}

/* A function, a table or a userdata under a constant key of a constant table, such as a global, rarely changes. */
static bool is_likely_constant(const Translator *t, const Operand *table, const Operand *key, LuaValue value) {
  LuaValue constant;
  return get_constant(table, &constant) && get_constant(key, &constant) && (value.tag & TAG_TYPE_MASK) > LUA_TSTRING &&
         !has_instruction_flag(t, FLAG_VARIABLE_VALUE);
}

const Operand *load_table_value(Translator *t, const Operand *table, const Operand *key, bool may_be_absent) {
  key = to_lua_value(t, key);
  LuaValue sample;
  IrAddress address;
  bool has_sample = find_sample_value(t, table, key, &sample);
  bool is_in_place = !may_be_absent && guard_entry(t, table, key, &address);
  const Operand *value = is_in_place ? load_slot(t, address) : look_up_value(t, table, key);
  if (has_sample && is_likely_constant(t, table, key, sample))
    return guard_constant(t, value, sample, add_exit_detail(EXIT_SPECULATION, FLAG_VARIABLE_VALUE));
  if (is_in_place) emit_guard(t, test_present(t, value), VARIABLE_LAYOUT);
  return add_sample(t, value, has_sample ? &sample : nullptr);
}

IrValue *test_needs_barrier(Translator *t, IrValue *container, const Operand *value) {
  if (value->type.kind < TYPE_TAGGED) return emit_integer(t, false);
  IrValue *color = load_byte(t, container, OBJECT_COLOR_OFFSET, IR_ALIAS_VOLATILE);
  static_assert(TAG_COLLECTABLE == 2 * COLOR_BLACK);
  IrValue *both = ir_binary(t->ir, IR_AND, emit_with_constant(t, IR_SHR, value->tag, 1), color);
  return compare_with(t, IR_NE, emit_with_constant(t, IR_AND, both, COLOR_BLACK), 0);
}

static IrValue *call_store_helper(Translator *t, const Operand *table, const Operand *key, const Operand *value,
                                  uint64_t writes) {
  store_slot(t, get_transfer_address(t, 0), value);
  return CALL_HELPER(t, set_table_value, IR_I64, writes, emit_pointer(t, t->compiler), table->bits, get_tag(t, key),
                     get_bits(t, key));
}

/* The helper stores the same value again, with the barrier. */
static void store_in_place(Translator *t, const Operand *table, const Operand *key, IrAddress address,
                           const Operand *value) {
  store_slot(t, address, value);
  IrBlock *join = begin_if(t, test_needs_barrier(t, table->bits, value), true);
  call_store_helper(t, table, key, value, 0);
  end_if(t, join);
}

void store_table_item(Translator *t, const Operand *table, int64_t index, const Operand *value) {
  const Operand *key = make_integer(t, emit_integer(t, index));
  value = to_lua_value(t, value);
  emit_guard(t, test_in_array(t, table, key->bits), EXIT_RANGE);
  store_in_place(t, table, key, get_item_address(t, table, key->bits), value);
}

void store_table_value(Translator *t, const Operand *table, const Operand *key, const Operand *value) {
  key = to_lua_value(t, key);
  value = to_lua_value(t, value);
  IrAddress address;
  if (guard_entry(t, table, key, &address)) {
    IrValue *is_raw = key->type.kind == TYPE_INTEGER ? is_pointer_equal(t, load_metatable(t, table), nullptr)
                                                     : test_present(t, load_slot(t, address));
    emit_guard(t, is_raw, VARIABLE_LAYOUT);
    store_in_place(t, table, key, address, value);
    return;
  }
  IrVariable *is_stored = create_initialized_variable(t, emit_integer(t, false));
  if (key->type.kind == TYPE_INTEGER) {
    IrValue *is_raw = is_pointer_equal(t, load_metatable(t, table), nullptr);
    IrBlock *join = begin_if(t, ir_binary(t->ir, IR_AND, test_in_array(t, table, key->bits), is_raw), false);
    store_in_place(t, table, key, get_item_address(t, table, key->bits), value);
    ir_write_variable(t->ir, is_stored, emit_integer(t, true));
    end_if(t, join);
  }
  IrBlock *join = begin_if(t, ir_not(t->ir, ir_read_variable(t->ir, is_stored)), key->type.kind == TYPE_INTEGER);
  allow_forced_exit(t);
  guard_helper_status(t, call_store_helper(t, table, key, value, WRITES_TABLES | WRITES_TRANSFER));
  end_if(t, join);
}

/* Finding the length may lower `array_limit`, which leaves an earlier value of it valid. */
IrValue *load_table_length(Translator *t, const Operand *table) {
  IrValue *length = CALL_HELPER(t, get_table_length, IR_I64, 0, emit_pointer(t, t->compiler), table->bits);
  emit_guard(t, compare_with(t, IR_NE, length, HELPER_FAILED), EXIT_METAMETHOD);
  return length;
}
