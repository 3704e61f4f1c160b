/* Accessors for Lua's private structs. They may be called only if lua_internals_match() has confirmed the layout
   against values made through the public API. */
#ifndef ALBEDO_BINDING_INTERNALS_LUA_INTERNALS_H
#define ALBEDO_BINDING_INTERNALS_LUA_INTERNALS_H

#include "binding/internals/layout.h"

/* A value in Lua's memory, which the binding reads and writes through the accessors below. */
typedef LuaValue StackSlot;

/* Whether the running Lua has the layout of layout.h. May raise a memory error. */
bool lua_internals_match(lua_State *L);

static inline LuaState *get_private_state(lua_State *L) { return (LuaState *)L; }

static inline unsigned get_c_call_count(lua_State *L) { return get_private_state(L)->c_calls_ & 0xffff; }

static inline bool is_in_finalizer_or_hook(lua_State *L) {
  return !get_private_state(L)->allows_hooks_ ||
         get_private_state(L)->global_->gc_stop_flags_ & GC_STOPPED_FOR_FINALIZER;
}

/* Index 0 is the running function. */
static inline StackSlot *get_stack_slot(lua_State *L, int index) {
  return get_private_state(L)->frame_->function_ + index;
}

static inline void slot_set(StackSlot *slot, uint8_t tag, RawValue value) {
  slot->value = value;
  slot->tag = tag;
}

static inline bool slot_has_tag(const StackSlot *slot, uint8_t tag) { return slot->tag == tag; }
static inline RawValue slot_get_value(const StackSlot *slot) { return slot->value; }

static inline void slot_copy(StackSlot *to, const StackSlot *from) { slot_set(to, from->tag, from->value); }

static inline void *userdata_get_memory(const void *userdata, int user_value_count) {
  ASSERT(((const LuaUdata *)userdata)->value_count_ == user_value_count);
  return ((LuaUdata *)userdata)->values_ + user_value_count;
}

static inline LuaUdata *userdata_from_memory(const void *memory, int user_value_count) {
  return (LuaUdata *)((StackSlot *)memory - user_value_count) - 1;
}

static inline const void *slot_get_metatable(const StackSlot *slot) {
  ASSERT(slot->tag == TAG_USERDATA);
  return ((const LuaUdata *)slot->value.pointer)->metatable_;
}

static inline bool slot_has_metatable(const StackSlot *slot, const void *metatable) {
  return LIKELY(slot->tag == TAG_USERDATA) && LIKELY(slot_get_metatable(slot) == metatable);
}

static inline const StackSlot *slot_get_upvalue(const StackSlot *function, int upvalue) {
  ASSERT(function->tag == TAG_C_CLOSURE && upvalue >= 1);
  return &((const LuaCClosure *)function->value.pointer)->upvalues_[upvalue - 1];
}

static inline void *get_upvalue_memory(const StackSlot *function, int upvalue, int user_value_count) {
  return userdata_get_memory(slot_get_upvalue(function, upvalue)->value.pointer, user_value_count);
}

static inline StringView slot_get_string(const StackSlot *slot) {
  ASSERT(slot->tag == TAG_SHORT_STRING || slot->tag == TAG_LONG_STRING);
  const LuaString *string = slot->value.pointer;
  return (StringView){string->text_, slot->tag == TAG_SHORT_STRING ? string->short_length_ : string->long_length_};
}

/* Moves the slots from `first` to the top so that they start at `to`. They must fit below the frame's limit. */
static inline void slots_move(lua_State *L, StackSlot *first, StackSlot *to) {
  ptrdiff_t count = get_private_state(L)->top_ - first;
  ASSERT(count >= 0 && to + count <= get_private_state(L)->frame_->limit_);
  if (LIKELY(to > first))
    for (ptrdiff_t i = count; i-- > 0;) slot_copy(to + i, first + i);
  else
    for (ptrdiff_t i = 0; i < count; i++) slot_copy(to + i, first + i);
  get_private_state(L)->top_ = to + count;
}

static inline bool slot_is_function(const StackSlot *slot) { return (slot->tag & 0xf) == LUA_TFUNCTION; }

/* Whether `table` may refer to `userdata` without Lua's write barrier. */
static inline bool may_link_without_barrier(const LuaTable *table, const LuaUdata *userdata) {
  return !(table->color_ & COLOR_BLACK) && (userdata->color_ & COLOR_WHITE);
}

/* Makes `node` the entry `[key] = true`. It is not linked into a collision chain, so lookups of `key` do not find
   it. */
static inline void node_set_key(LuaNode *node, LuaUdata *key) {
  *node = (LuaNode){.value_tag_ = TAG_TRUE, .key_tag_ = TAG_USERDATA, .key_.pointer = key};
}

static inline bool node_is_empty(const LuaNode *node) { return !(node->value_tag_ & 0xf); }

static inline void slot_set_raw(StackSlot *slot, Scalar scalar, RawValue raw_value) {
  static const uint8_t tags[] = {[ALBEDO_NULL] = TAG_NIL,   [ALBEDO_FALSE] = TAG_FALSE,
                                 [ALBEDO_TRUE] = TAG_TRUE,  [ALBEDO_INTEGER] = TAG_INTEGER,
                                 [ALBEDO_REAL] = TAG_FLOAT, [ALBEDO_POINTER] = TAG_POINTER};
  Value value = value_from_raw(scalar, raw_value);
  slot_set(slot, tags[value.kind], (RawValue){.integer = value.as.integer});
}

/* Loads the `scalar` at `address`. SCALAR_I32 is tested first, since a jump table costs as much as the rest of a field
   read. */
static inline void slot_load(StackSlot *slot, Scalar scalar, const void *address) {
  if (LIKELY(scalar == SCALAR_I32))
    slot_set(slot, TAG_INTEGER, raw_value_load(SCALAR_I32, address));
  else
    slot_set_raw(slot, scalar, raw_value_load(scalar, address));
}

/* Whether the slot holds a value of type `scalar` that needs no conversion. */
static inline bool slot_has_exact_type(const StackSlot *slot, Scalar scalar) {
  if (LIKELY(slot->tag == TAG_INTEGER))
    return LIKELY(scalar == SCALAR_I32) ? scalar_can_represent(SCALAR_I32, slot->value.integer)
                                        : scalar_can_represent(scalar, slot->value.integer);
  if (slot->tag == TAG_FLOAT) return scalar == SCALAR_F64;
  return scalar == SCALAR_BOOL && (slot->tag == TAG_TRUE || slot->tag == TAG_FALSE);
}

static inline RawValue slot_get_raw(const StackSlot *slot, Scalar scalar) {
  return scalar == SCALAR_BOOL ? (RawValue){.integer = slot->tag == TAG_TRUE} : slot->value;
}

/* Stores the slot's value as a `scalar`. Returns false, and stores nothing, if the slow path must convert or reject
   it. */
static inline bool slot_store(const StackSlot *slot, Scalar scalar, void *address) {
  if (LIKELY(scalar == SCALAR_I32 && slot_has_exact_type(slot, SCALAR_I32))) {
    raw_value_store(SCALAR_I32, address, slot->value);
    return true;
  }
  RawValue raw_value = slot_get_raw(slot, scalar);
  if (!slot_has_exact_type(slot, scalar)) {
    Value number = {.kind = slot->tag == TAG_FLOAT ? ALBEDO_REAL : ALBEDO_INTEGER, .as.integer = slot->value.integer};
    if ((slot->tag != TAG_FLOAT && slot->tag != TAG_INTEGER) || !value_to_scalar(scalar, &number, &raw_value))
      return false;
  }
  raw_value_store(scalar, address, raw_value);
  return true;
}

/* For generated code. */
constexpr size_t SLOT_TAG_OFFSET = offsetof(StackSlot, tag);
constexpr size_t STATE_TOP_OFFSET = offsetof(LuaState, top_);

/* The first free slot. */
static inline StackSlot *stack_get_top(lua_State *L) { return get_private_state(L)->top_; }

static inline void stack_set_top(lua_State *L, StackSlot *top) {
  ASSERT(top > get_stack_slot(L, 0) && top <= get_private_state(L)->frame_->limit_);
  get_private_state(L)->top_ = top;
}

static inline StackSlot *stack_push(lua_State *L) {
  stack_set_top(L, stack_get_top(L) + 1);
  return stack_get_top(L) - 1;
}

static inline StackSlot *stack_pop(lua_State *L) {
  stack_set_top(L, stack_get_top(L) - 1);
  return stack_get_top(L);
}

static inline void add_c_calls(lua_State *L, int count) { get_private_state(L)->c_calls_ += (uint32_t)count; }

/* The functions below identify a userdata by its memory, as lua_touserdata returns it, and its user value count. */
static inline void *slot_get_userdata(const StackSlot *slot, int user_value_count) {
  ASSERT(slot->tag == TAG_USERDATA);
  return userdata_get_memory(slot->value.pointer, user_value_count);
}

static inline void *slot_get_any_userdata(const StackSlot *slot) {
  return slot_get_userdata(slot, ((const LuaUdata *)slot->value.pointer)->value_count_);
}

static inline void slot_set_userdata(StackSlot *slot, const void *memory, int user_value_count) {
  ASSERT(userdata_from_memory(memory, user_value_count)->value_count_ == user_value_count);
  slot_set(slot, TAG_USERDATA, (RawValue){.pointer = userdata_from_memory(memory, user_value_count)});
}

static inline void stack_push_userdata(lua_State *L, const void *memory, int user_value_count) {
  slot_set_userdata(stack_push(L), memory, user_value_count);
}

static inline const StackSlot *get_user_value(const void *memory, int user_value_count, int index) {
  ASSERT(index >= 1 && index <= userdata_from_memory(memory, user_value_count)->value_count_);
  return &userdata_from_memory(memory, user_value_count)->values_[index - 1];
}

/* For a new userdata, which needs no write barrier, and a metatable without `__gc`. */
static inline void userdata_set_metatable(LuaUdata *userdata, const void *metatable) {
  ASSERT(metatable);
  userdata->metatable_ = metatable;
}

static inline LuaNode *table_get_node(const LuaTable *table, size_t index) {
  ASSERT(index >> table->log_node_count_ == 0);
  return &table->nodes_[index];
}

/* These require a node whose key is a userdata. */
static inline void *node_get_userdata(const LuaNode *node, int user_value_count) {
  ASSERT(!node_is_empty(node) && node->key_tag_ == TAG_USERDATA);
  return userdata_get_memory(node->key_.pointer, user_value_count);
}

static inline void slot_set_key(StackSlot *slot, const LuaNode *node) {
  ASSERT(!node_is_empty(node) && node->key_tag_ == TAG_USERDATA);
  slot_set(slot, TAG_USERDATA, node->key_);
}

static inline void stack_push_key(lua_State *L, const LuaNode *node) { slot_set_key(stack_push(L), node); }

#endif
