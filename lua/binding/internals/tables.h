/* Reads, writes and creates Lua tables where no error may be raised. Through the API that needs a protected call,
   which costs as much as a table does. */
#ifndef ALBEDO_BINDING_INTERNALS_TABLES_H
#define ALBEDO_BINDING_INTERNALS_TABLES_H

#include "binding/internals/lua_value.h"

typedef enum Metamethod : uint8_t {
  METAMETHOD_INDEX,
  METAMETHOD_NEWINDEX,
  METAMETHOD_GC,
  METAMETHOD_LEN = 4,
  METAMETHOD_EQ,
  METAMETHOD_ADD, /* the operators of OP_ADD to OP_SHR follow in that order */
  METAMETHOD_MUL = METAMETHOD_ADD + 2,
  METAMETHOD_BAND = METAMETHOD_ADD + 7,
  METAMETHOD_BXOR = METAMETHOD_BAND + 2,
  METAMETHOD_UNM = METAMETHOD_ADD + 12,
  METAMETHOD_BNOT,
  METAMETHOD_LT,
  METAMETHOD_LE,
  METAMETHOD_CALL = METAMETHOD_LE + 2,
} Metamethod;

static inline const LuaString *get_metamethod_name(lua_State *L, Metamethod metamethod) {
  return get_private_state(L)->global_->metamethod_names_[metamethod];
}

/* The address of the metatable that all values of a basic type share. */
static inline const LuaTable *const *locate_type_metatable(lua_State *L, int type) {
  return &get_private_state(L)->global_->type_metatables_[type];
}

static inline const LuaTable *table_get_metatable(const LuaTable *table) { return table->metatable_; }
static inline uint32_t table_get_array_limit(const LuaTable *table) { return table->array_limit_; }
static inline LuaValue *table_get_array(const LuaTable *table) { return table->array_; }
static inline size_t table_get_node_index(const LuaTable *table, const LuaNode *node) {
  return (size_t)(node - table->nodes_);
}
static inline bool table_is_black(const LuaTable *table) { return table->color_ & COLOR_BLACK; }

static inline LuaNode *table_get_main_node(const LuaTable *table, const void *short_string) {
  return &table->nodes_[((const LuaString *)short_string)->hash_ & ((1U << table->log_node_count_) - 1)];
}

/* Gives an interned key that the table lacks its main node, as Lua does if that is empty; else returns nullptr. */
static inline LuaNode *table_claim_main_node(LuaTable *table, const void *key) {
  LuaNode *node = table_get_main_node(table, key);
  if (!table->last_free_ || !node_is_empty(node)) return nullptr;
  node->key_tag_ = TAG_SHORT_STRING;
  node->key_.pointer = (void *)key;
  return node;
}

/* The node with this interned key, whose value may be empty; else nullptr. */
static inline LuaNode *table_find_string(const LuaTable *table, const void *key) {
  LuaNode *node = table_get_main_node(table, key);
  for (; node->key_tag_ != TAG_SHORT_STRING || node->key_.pointer != key; node += node->next_)
    if (!node->next_) return nullptr;
  return node;
}

/* The node with this key, whose value may be empty. Unless the key is a short string, it may miss the node. */
LuaNode *table_find_node(const LuaTable *table, LuaValue key);

static inline uint32_t round_up_to_power_of_two(uint32_t size) {
  return size < 2 ? size : 2U << (31 - __builtin_clz(size - 1));
}

static inline uint32_t table_get_array_size(const LuaTable *table) {
  return table->flags_ & TABLE_HAS_LOWERED_LIMIT ? round_up_to_power_of_two(table->array_limit_) : table->array_limit_;
}

static inline bool table_has_nodes(const LuaTable *table) { return table->last_free_; }

/* The entry of `key` in the array part, else nullptr. It raises the limit to the key as Lua does, which `#` reflects.
 */
static inline LuaValue *table_find_item(const LuaTable *table, uint64_t key) {
  if (key - 1 >= table_get_array_size(table)) return nullptr;
  if (key > table->array_limit_) ((LuaTable *)table)->array_limit_ = (uint32_t)key;
  return &table->array_[key - 1];
}

/* Gives the array part at least `size` entries. Fails if it must grow and the table has a hash part. */
[[nodiscard]] bool table_grow_array(lua_State *L, LuaTable *table, uint32_t size);

/* The new entry for the key after a full array part, which grows as in Lua's rehash; else nullptr. */
LuaValue *table_append_item(lua_State *L, LuaTable *table, uint64_t key);

/* As `next`, with two nils at the end. Fails if it does not find `key`. */
[[nodiscard]] bool table_get_next(const LuaTable *table, LuaValue key, LuaValue entry[static 2]);

/* Fails if the table has a metatable, or the collector would have to know. */
[[nodiscard]] bool table_set_metatable(lua_State *L, LuaTable *table, const LuaTable *metatable);

/* `metatable` may be nullptr. Returns nullptr if it has no such metamethod. */
static inline const LuaValue *find_metamethod(lua_State *L, const LuaTable *metatable, Metamethod metamethod) {
  if (!metatable) return nullptr;
  const LuaNode *node = table_find_string(metatable, get_private_state(L)->global_->metamethod_names_[metamethod]);
  return node && !node_is_empty(node) ? (const LuaValue *)node : nullptr;
}

/* Whether one more key fits without a rehash. It advances `last_free` as Lua's own search does. */
static inline bool table_has_free_node(LuaTable *table) {
  while (table->last_free_ && table->last_free_ > table->nodes_) {
    if (table->last_free_[-1].key_tag_ == TAG_NIL) return true;
    table->last_free_--;
  }
  return false;
}

/* Part of internals_check: whether table_create does what lua_createtable does. It must precede any table_create. */
bool table_check_creation(lua_State *L);

/* `node_count` is 0 or a power of two. The table is on no stack. Returns nullptr when memory is short. */
LuaTable *table_create(lua_State *L, uint32_t array_size, uint32_t node_count);

#endif
