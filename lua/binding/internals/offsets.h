/* Where compiled code finds the members of Lua's private structs. lua_internals.h has those that stubs use too. */
#ifndef ALBEDO_BINDING_INTERNALS_OFFSETS_H
#define ALBEDO_BINDING_INTERNALS_OFFSETS_H

#include "binding/internals/lua_value.h"

constexpr size_t VALUE_BITS_OFFSET = offsetof(LuaValue, value);
constexpr size_t OBJECT_COLOR_OFFSET = offsetof(LuaObject, color_);
constexpr size_t USERDATA_METATABLE_OFFSET = offsetof(LuaUdata, metatable_);
constexpr size_t STRING_SHORT_LENGTH_OFFSET = offsetof(LuaString, short_length_);
constexpr size_t STRING_LONG_LENGTH_OFFSET = offsetof(LuaString, long_length_);
constexpr size_t STRING_HASH_OFFSET = offsetof(LuaString, hash_);
constexpr size_t STRING_TEXT_OFFSET = offsetof(LuaString, text_);
constexpr size_t NODE_KEY_TAG_OFFSET = offsetof(LuaNode, key_tag_);
constexpr size_t NODE_KEY_OFFSET = offsetof(LuaNode, key_);
constexpr size_t TABLE_LOG_NODE_COUNT_OFFSET = offsetof(LuaTable, log_node_count_);
constexpr size_t TABLE_ARRAY_LIMIT_OFFSET = offsetof(LuaTable, array_limit_);
constexpr size_t TABLE_ARRAY_OFFSET = offsetof(LuaTable, array_);
constexpr size_t TABLE_NODES_OFFSET = offsetof(LuaTable, nodes_);
constexpr size_t TABLE_METATABLE_OFFSET = offsetof(LuaTable, metatable_);
constexpr size_t CLOSURE_PROTO_OFFSET = offsetof(LuaClosure, proto_);
constexpr size_t C_CLOSURE_FUNCTION_OFFSET = offsetof(LuaCClosure, function_);
constexpr size_t UPVALUE_VALUE_OFFSET = offsetof(LuaUpvalue, value_);
constexpr size_t UPVALUE_CLOSED_VALUE_OFFSET = offsetof(LuaUpvalue, closed_value_);
constexpr size_t FRAME_FUNCTION_OFFSET = offsetof(LuaCallInfo, function_);
constexpr size_t STATE_HOOK_MASK_OFFSET = offsetof(LuaState, hook_mask_);

constexpr size_t NODE_BYTES = sizeof(LuaNode);

/* `index` counts from 0. */
static inline size_t get_closure_upvalue_offset(int index) {
  return offsetof(LuaClosure, upvalues_) + (size_t)index * sizeof(LuaUpvalue *);
}

/* `index` counts from 1. */
static inline size_t get_user_value_offset(int index) {
  return offsetof(LuaUdata, values_) + (size_t)(index - 1) * sizeof(LuaValue);
}

static inline size_t get_userdata_memory_offset(int user_value_count) {
  return get_user_value_offset(user_value_count + 1);
}

#endif
