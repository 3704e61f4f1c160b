/* A Lua value as the compiler reads and writes it, in any of Lua's memory. */
#ifndef ALBEDO_BINDING_INTERNALS_LUA_VALUE_H
#define ALBEDO_BINDING_INTERNALS_LUA_VALUE_H

#include "binding/internals/lua_internals.h"

static inline LuaValue make_value(uint8_t tag, const void *pointer) {
  return (LuaValue){{.pointer = (void *)pointer}, tag};
}

static inline void copy_value(LuaValue *to, const LuaValue *from) {
  to->value = from->value;
  to->tag = from->tag;
}

static inline bool is_nil_value(const LuaValue *value) { return !(value->tag & TAG_TYPE_MASK); }
static inline bool is_function_value(const LuaValue *value) { return (value->tag & TAG_TYPE_MASK) == LUA_TFUNCTION; }

static inline const void *get_value_metatable(const LuaValue *userdata) {
  return ((const LuaUdata *)userdata->value.pointer)->metatable_;
}

static inline bool value_has_metatable(const LuaValue *value, const void *metatable) {
  return value->tag == TAG_USERDATA && get_value_metatable(value) == metatable;
}

static inline StringView get_value_text(const LuaValue *string) { return slot_get_string(string); }

static inline const char *get_string_text(const LuaString *string) { return string->text_; }

/* These two take the address that a value holds. */
static inline LuaValue *get_user_values(const void *userdata) { return ((LuaUdata *)userdata)->values_; }

static inline void *get_userdata_memory(const void *userdata) {
  return userdata_get_memory(userdata, ((const LuaUdata *)userdata)->value_count_);
}

/* Of a userdata without user values, whose header is shorter. */
static inline void *get_bare_userdata_memory(const void *userdata) {
  return (char *)userdata + offsetof(LuaUdata, gray_);
}

static inline LuaValue *locate_user_value(const void *memory, int value_count, int index) {
  return &get_user_values(userdata_from_memory(memory, value_count))[index - 1];
}

/* The stack of the running C function, which has free slots. `index` is as in Lua's API, but for 0. */
static inline LuaValue *locate_stack_value(lua_State *L, int index) {
  return index > 0 ? get_stack_slot(L, index) : stack_get_top(L) + index;
}

static inline int count_stack_values(lua_State *L) { return (int)(stack_get_top(L) - get_stack_slot(L, 1)); }
static inline ptrdiff_t count_free_slots(lua_State *L) {
  return get_private_state(L)->frame_->limit_ - stack_get_top(L);
}
static inline void push_lua_value(lua_State *L, LuaValue value) { slot_set(stack_push(L), value.tag, value.value); }

/* It loads the tag alone: a wider load would stall on the byte that was just stored. */
static inline LuaValue pop_lua_value(lua_State *L) {
  const LuaValue *top = stack_pop(L);
  return (LuaValue){top->value, top->tag};
}

static inline void drop_lua_values(lua_State *L, int count) { stack_set_top(L, stack_get_top(L) - count); }

#endif
