#include "binding/internals/closures.h"

#include "binding/internals/isolation.h"
#include "binding/internals/objects.h"

#include <lauxlib.h>

static size_t count_closure_bytes(int upvalue_count) {
  return sizeof(LuaClosure) + (size_t)upvalue_count * sizeof(LuaUpvalue *);
}

LuaClosure *closure_create(lua_State *L, const LuaProto *proto, LuaUpvalue *const *upvalues) {
  LuaClosure *closure = create_lua_object(L, TAG_LUA_CLOSURE, count_closure_bytes(proto->upvalue_count_));
  if (!closure) return nullptr;
  closure->proto_ = proto;
  closure->upvalue_count_ = (uint8_t)proto->upvalue_count_;
  for (int i = 0; i < proto->upvalue_count_; i++) closure->upvalues_[i] = upvalues[i];
  return closure;
}

LuaClosure *closure_copy(lua_State *L, const LuaClosure *closure, const LuaProto *proto) {
  ASSERT(closure->upvalue_count_ == proto->upvalue_count_);
  return closure_create(L, proto, closure->upvalues_);
}

LuaUpvalue *upvalue_create_closed(lua_State *L, LuaValue value) {
  LuaUpvalue *upvalue = create_lua_object(L, TAG_UPVALUE, sizeof *upvalue);
  if (!upvalue) return nullptr;
  upvalue->value_ = &upvalue->closed_value_;
  copy_value(upvalue->value_, &value);
  return upvalue;
}

/* The link to the first open upvalue at or below `slot`. */
static LuaUpvalue **find_open_link(lua_State *L, const LuaValue *slot) {
  LuaUpvalue **link = &get_private_state(L)->open_upvalues_;
  while (*link && (*link)->value_ > slot) link = &(*link)->next_open_;
  return link;
}

void upvalue_reopen(lua_State *L, LuaUpvalue *upvalue, LuaValue *slot) {
  LuaState *thread = get_private_state(L);
  LuaUpvalue **link = find_open_link(L, slot);
  ASSERT(upvalue->value_ == &upvalue->closed_value_ && (!*link || (*link)->value_ != slot));
  copy_value(slot, upvalue->value_);
  upvalue->value_ = slot;
  upvalue->color_ &= (uint8_t)~COLOR_BLACK; /* a marked open upvalue is gray, since stores to a stack have no barrier */
  upvalue->next_open_ = *link;
  upvalue->previous_open_ = link;
  if (*link) (*link)->previous_open_ = &upvalue->next_open_;
  *link = upvalue;
  if (thread->next_with_upvalues_ != thread) return;
  thread->next_with_upvalues_ = thread->global_->threads_with_upvalues_;
  thread->global_->threads_with_upvalues_ = thread;
}

LuaUpvalue *upvalue_get_open(lua_State *L, LuaValue *slot) {
  LuaUpvalue *upvalue = *find_open_link(L, slot);
  if (upvalue && upvalue->value_ == slot) return upvalue;
  upvalue = upvalue_create_closed(L, *slot);
  if (upvalue) upvalue_reopen(L, upvalue, slot);
  return upvalue;
}

/* The thread yields before and after it creates a closure with two open upvalues, in a frame with three varargs. */
static const char TEST_SOURCE[] = "local yield, low, high = ... yield() yield(function() return high, low end)";

static int yield_arguments(lua_State *L) { return lua_yield(L, lua_gettop(L)); }

bool closure_check_creation(lua_State *L) {
  lua_gc(L, LUA_GCSTOP);
  lua_State *coroutine = lua_newthread(L);
  const LuaState *thread = get_private_state(coroutine);
  int result_count;
  if (luaL_loadstring(coroutine, TEST_SOURCE) != LUA_OK) return false;
  lua_pushcfunction(coroutine, yield_arguments);
  lua_settop(coroutine, 4);
  if (lua_resume(coroutine, L, 3, &result_count) != LUA_YIELD || thread->next_with_upvalues_ != thread) return false;
  ptrdiff_t expected_debt = get_collector_debt(L) + (ptrdiff_t)(count_closure_bytes(2) + 2 * sizeof(LuaUpvalue));
  if (lua_resume(coroutine, L, 0, &result_count) != LUA_YIELD || get_collector_debt(L) != expected_debt) return false;
  const LuaClosure *closure = lua_topointer(coroutine, -1);
  const LuaUpvalue *high = closure->upvalues_[0], *low = closure->upvalues_[1];
  return closure->upvalue_count_ == 2 && thread->frame_->previous_->vararg_count_ == 3 &&
         thread->global_->threads_with_upvalues_ == thread && thread->open_upvalues_ == high &&
         high->type_ == (TAG_UPVALUE & ~TAG_COLLECTABLE) && high->next_open_ == low &&
         low->previous_open_ == &high->next_open_;
}
