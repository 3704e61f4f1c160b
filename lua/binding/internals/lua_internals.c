/* Checks the layout that the binding uses. Each check dereferences only pointers that an earlier one has
   validated. */
#include "binding/internals/lua_internals.h"

#include <lauxlib.h>

/* More than a new frame has, so that luaL_checkstack sets the frame's limit to a known value. */
static constexpr int CHECKED_SLOTS = 2 * LUA_MINSTACK;

static bool check_state_layout(lua_State *L) {
  lua_Debug frame;
  if (!lua_getstack(L, 0, &frame) || (void *)frame.i_ci != get_private_state(L)->frame_) return false;
  const StackSlot *initial_top = get_private_state(L)->top_;
  lua_pushnil(L);
  bool has_advanced = get_private_state(L)->top_ == initial_top + 1;
  lua_pop(L, 1);
  return has_advanced && get_private_state(L)->frame_->limit_ == initial_top + CHECKED_SLOTS &&
         get_stack_slot(L, lua_gettop(L) + 1) == initial_top && (get_private_state(L)->frame_->status_ & FRAME_IS_C);
}

static bool top_has_tag(lua_State *L, uint8_t tag) {
  const StackSlot *top = get_stack_slot(L, lua_gettop(L));
  const void *address = lua_topointer(L, -1);
  return top->tag == tag && (!address || tag == TAG_USERDATA || top->value.pointer == address);
}

static bool check_string_layout(lua_State *L, size_t length, uint8_t tag) {
  char bytes[SHORT_STRING_BYTES + 1] = {};
  const char *text = lua_pushlstring(L, bytes, length);
  if (!top_has_tag(L, tag)) return false;
  StringView slot_string = slot_get_string(get_stack_slot(L, lua_gettop(L)));
  return slot_string.bytes == text && slot_string.length == length;
}

static bool check_value_layout(lua_State *L) {
  const StackSlot *first = get_private_state(L)->top_;
  lua_pushnil(L);
  lua_pushboolean(L, false);
  lua_pushboolean(L, true);
  lua_pushinteger(L, INT64_MIN + 7);
  lua_pushnumber(L, 0.1);
  lua_pushlightuserdata(L, L);
  return first[0].tag == TAG_NIL && first[1].tag == TAG_FALSE && first[2].tag == TAG_TRUE &&
         first[3].tag == TAG_INTEGER && first[3].value.integer == INT64_MIN + 7 && first[4].tag == TAG_FLOAT &&
         first[4].value.f64 == 0.1 && top_has_tag(L, TAG_POINTER) &&
         check_string_layout(L, SHORT_STRING_BYTES, TAG_SHORT_STRING) &&
         check_string_layout(L, SHORT_STRING_BYTES + 1, TAG_LONG_STRING);
}

static int count_c_calls(lua_State *L) {
  const LuaCallInfo *lua_frame = get_private_state(L)->frame_->previous_;
  lua_Debug caller;
  bool is_linked =
      lua_getstack(L, 1, &caller) && (void *)caller.i_ci == lua_frame && !(lua_frame->status_ & FRAME_IS_C);
  lua_pushinteger(L, is_linked ? get_c_call_count(L) : 0);
  return 1;
}

static bool check_userdata_layout(lua_State *L) {
  void *memory = lua_newuserdatauv(L, 8, 2);
  if (!top_has_tag(L, TAG_USERDATA)) return false;
  const LuaUdata *userdata = get_stack_slot(L, lua_gettop(L))->value.pointer;
  if (userdata->value_count_ != 2 || userdata_get_memory(userdata, 2) != memory) return false;
  lua_newtable(L);
  const void *metatable = lua_topointer(L, -1);
  lua_setmetatable(L, -2);
  lua_pushinteger(L, 42);
  lua_setiuservalue(L, -2, 2);
  if (userdata->metatable_ != metatable || userdata->values_[1].value.integer != 42) return false;
  lua_pushcclosure(L, count_c_calls, 1);
  return top_has_tag(L, TAG_C_CLOSURE) &&
         slot_get_upvalue(get_stack_slot(L, lua_gettop(L)), 1)->value.pointer == userdata;
}

/* A collection between the two allocations may mark either object, so the check is retried. */
static bool check_new_objects_are_white(lua_State *L) {
  constexpr int MAX_ATTEMPTS = 16;
  bool is_white = false;
  for (int i = 0; i < MAX_ATTEMPTS && !is_white; i++, lua_pop(L, 2)) {
    lua_newtable(L);
    lua_newuserdatauv(L, 0, 1);
    const LuaTable *table = lua_topointer(L, -2);
    is_white = (table->color_ & COLOR_WHITE) &&
               may_link_without_barrier(table, get_stack_slot(L, lua_gettop(L))->value.pointer);
  }
  return is_white;
}

static bool check_table_layout(lua_State *L) {
  lua_createtable(L, 1, 2);
  const LuaTable *table = lua_topointer(L, -1);
  lua_newuserdatauv(L, 0, 1);
  const LuaUdata *key = get_stack_slot(L, lua_gettop(L))->value.pointer;
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  if (table->log_node_count_ != 1) return false;
  const LuaNode *node = &table->nodes_[node_is_empty(&table->nodes_[0])],
                *other = &table->nodes_[node == table->nodes_];
  return node->key_.pointer == key && node->key_tag_ == TAG_USERDATA && node->value_tag_ == TAG_TRUE &&
         node_is_empty(other) && check_new_objects_are_white(L);
}

/* A call from Lua into C does not change the count, and this lua_call increments it. */
static bool check_c_call_count(lua_State *L) {
  if (luaL_loadstring(L, "return ((...)())") != LUA_OK) lua_error(L);
  lua_pushcfunction(L, count_c_calls);
  lua_call(L, 1, 1);
  return lua_tointeger(L, -1) == get_c_call_count(L) + 1;
}

static bool check_finalizer_flags(lua_State *L) {
  bool is_flagged = get_private_state(L)->global_->gc_stop_flags_ & GC_STOPPED_FOR_FINALIZER;
  return is_flagged == (lua_gc(L, LUA_GCISRUNNING) < 0) && get_private_state(lua_newthread(L))->allows_hooks_;
}

/* Fills the caller cache of the calling Lua frame, and returns whether it was already filled. */
static int fill_caller_cache(lua_State *L) {
  LuaCallInfo *frame = get_private_state(L)->frame_->previous_;
  lua_pushboolean(L, (frame->status_ & FRAME_HAS_CALLER_CACHE) && frame->caller_cache_ == UINTPTR_MAX);
  frame->status_ |= FRAME_HAS_CALLER_CACHE;
  frame->caller_cache_ = UINTPTR_MAX;
  return 1;
}

/* The cache must last exactly as long as the call, and leave the call's varargs intact. */
static bool check_caller_cache(lua_State *L) {
  if (luaL_loadstring(L, "local fill = ... "
                         "local function check(...) return not fill() and fill() and ... end "
                         "return check(true) and check(true)") != LUA_OK)
    lua_error(L);
  lua_pushcfunction(L, fill_caller_cache);
  lua_call(L, 1, 1);
  return lua_toboolean(L, -1);
}

bool lua_internals_match(lua_State *L) {
  int top = lua_gettop(L);
  luaL_checkstack(L, CHECKED_SLOTS, nullptr);
  bool matches = check_state_layout(L) && check_value_layout(L) && check_userdata_layout(L) && check_table_layout(L) &&
                 check_c_call_count(L) && check_finalizer_flags(L) && check_caller_cache(L);
  lua_settop(L, top);
  return matches;
}
