#include "binding/internals/tables.h"

#include "binding/internals/isolation.h"
#include "binding/internals/objects.h"

#include <limits.h>
#include <math.h>

/* A copy of a table of Lua's making, for its type, its flags and the address of the shared empty hash part. */
static LuaTable empty_table;

static size_t count_table_bytes(uint32_t array_size, uint32_t node_count) {
  return sizeof(LuaTable) + array_size * sizeof(LuaValue) + node_count * sizeof(LuaNode);
}

LuaTable *table_create(lua_State *L, uint32_t array_size, uint32_t node_count) {
  LuaTable *table = create_lua_object(L, TAG_TABLE, sizeof *table);
  if (!table) return nullptr;
  memcpy(&table->flags_, &empty_table.flags_, sizeof *table - offsetof(LuaTable, flags_));
  if (array_size && !table_grow_array(L, table, array_size)) return nullptr;
  if (!node_count) return table;
  LuaNode *nodes = resize_lua_block(L, nullptr, 0, node_count * sizeof *nodes);
  if (!nodes) return nullptr;
  for (uint32_t i = 0; i < node_count; i++) nodes[i] = (LuaNode){.value_tag_ = TAG_EMPTY};
  table->nodes_ = nodes;
  table->last_free_ = nodes + node_count;
  table->log_node_count_ = (uint8_t)__builtin_ctz(node_count);
  return table;
}

bool table_grow_array(lua_State *L, LuaTable *table, uint32_t size) {
  uint32_t old_size = table_get_array_size(table);
  if (size <= old_size) return true;
  LuaValue *array =
      table->last_free_ ? nullptr : resize_lua_block(L, table->array_, old_size * sizeof *array, size * sizeof *array);
  if (!array) return false;
  for (uint32_t i = old_size; i < size; i++) array[i].tag = TAG_EMPTY;
  table->array_ = array;
  table->array_limit_ = size;
  table->flags_ &= (uint8_t)~TABLE_HAS_LOWERED_LIMIT;
  return true;
}

LuaValue *table_append_item(lua_State *L, LuaTable *table, uint64_t key) {
  enum { MAX_SIZE = 1 << 30 };
  if (table->last_free_ || key > MAX_SIZE || key != table_get_array_size(table) + 1) return nullptr;
  for (uint32_t i = 0; i + 1 < key; i++)
    if (is_nil_value(&table->array_[i])) return nullptr;
  return table_grow_array(L, table, round_up_to_power_of_two((uint32_t)key)) ? &table->array_[key - 1] : nullptr;
}

static uint64_t hash_float(double number) {
  int exponent;
  double scaled = frexp(number, &exponent) * -(double)INT_MIN;
  unsigned hash = isfinite(scaled) ? (unsigned)exponent + (unsigned)(int64_t)scaled : 0;
  return hash <= INT_MAX ? hash : ~hash;
}

LuaNode *table_find_node(const LuaTable *table, LuaValue key) {
  if (key.tag == TAG_SHORT_STRING) return table_find_string(table, key.value.pointer);
  if ((key.tag & TAG_TYPE_MASK) <= LUA_TBOOLEAN) return nullptr;
  uint64_t hash = key.tag == TAG_INTEGER ? key.value.bits
                  : key.tag == TAG_FLOAT ? hash_float(key.value.f64)
                                         : (uint32_t)key.value.bits;
  uint32_t modulus = ((1U << table->log_node_count_) - 1) | 1;
  LuaNode *node = &table->nodes_[hash >> 32 ? hash % modulus : (uint32_t)hash % modulus]; /* the second is faster */
  for (; node->key_tag_ != key.tag || node->key_.bits != key.value.bits; node += node->next_)
    if (!node->next_) return nullptr;
  return node;
}

bool table_get_next(const LuaTable *table, LuaValue key, LuaValue entry[static 2]) {
  uint32_t size = table_get_array_size(table);
  size_t index = key.tag == TAG_NIL ? 0 : key.value.bits;
  if (key.tag != TAG_NIL && (key.tag != TAG_INTEGER || index - 1 >= size)) {
    const LuaNode *node = table_find_node(table, key);
    if (!node) return false;
    index = size + table_get_node_index(table, node) + 1;
  }
  for (; index < size; index++) {
    if (is_nil_value(&table->array_[index])) continue;
    entry[0] = (LuaValue){{.bits = index + 1}, TAG_INTEGER};
    copy_value(&entry[1], &table->array_[index]);
    return true;
  }
  for (index -= size; !(index >> table->log_node_count_); index++) {
    const LuaNode *node = &table->nodes_[index];
    if (node_is_empty(node)) continue;
    entry[0] = (LuaValue){node->key_, node->key_tag_};
    copy_value(&entry[1], (const LuaValue *)node);
    return true;
  }
  entry[0] = entry[1] = (LuaValue){};
  return true;
}

bool table_set_metatable(lua_State *L, LuaTable *table, const LuaTable *metatable) {
  if (table->metatable_ || table_is_black(table) || find_metamethod(L, metatable, METAMETHOD_GC)) return false;
  table->metatable_ = metatable;
  return true;
}

/* Returns a table that Lua made, if it was linked and counted as table_create assumes. */
static const LuaTable *push_reference_table(lua_State *L, uint32_t array_size, uint32_t node_count) {
  const LuaGlobalState *global = get_private_state(L)->global_;
  const void *previous = global->newest_object_;
  ptrdiff_t expected_debt = global->debt_ + (ptrdiff_t)count_table_bytes(array_size, node_count);
  Isolation isolation = isolation_begin(L);
  lua_createtable(L, (int)array_size, (int)node_count);
  isolation_end(L, isolation);
  const LuaTable *table = lua_topointer(L, -1);
  bool matches = global->newest_object_ == table && table->next_object_ == previous && global->debt_ == expected_debt &&
                 table->color_ == (global->current_white_ & COLOR_WHITE);
  return matches ? table : nullptr;
}

/* `#` of a table with three items and room for four lowers its limit. */
static bool check_lowered_limit(lua_State *L) {
  lua_newtable(L);
  for (int key = 1; key <= 3; key++) {
    lua_pushboolean(L, true);
    lua_rawseti(L, -2, key);
  }
  const LuaTable *table = lua_topointer(L, -1);
  return table->array_limit_ == 4 && lua_rawlen(L, -1) == 3 && table_get_array_size(table) == 4;
}

bool table_check_creation(lua_State *L) {
  const LuaGlobalState *global = get_private_state(L)->global_;
  void *context;
  if (lua_getallocf(L, &context) != global->allocate_ || context != global->allocator_context_) return false;
  const LuaTable *empty = push_reference_table(L, 0, 0), *sized = push_reference_table(L, 3, 4);
  if (!empty || !sized || !check_lowered_limit(L)) return false;
  empty_table = *empty;
  return sized->flags_ == empty->flags_ && sized->log_node_count_ == 2 && sized->array_[2].tag == TAG_EMPTY &&
         sized->nodes_[3].value_tag_ == TAG_EMPTY && sized->nodes_[3].key_tag_ == TAG_NIL && !sized->nodes_[3].next_;
}
