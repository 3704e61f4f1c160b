/* Each check reads only through pointers that an earlier one has proved. They run in a Lua state of their own, so
   that they can set hooks and collector parameters. */
#include "binding/internals/layout_check.h"

#include "binding/internals/closures.h"
#include "binding/internals/isolation.h"
#include "binding/internals/resume.h"
#include "binding/internals/strings.h"
#include "binding/internals/tables.h"

#include <lauxlib.h>

static const char TEST_SOURCE[] = "local captured = 42\n"
                                  "return function(first, second)\n"
                                  "  for _ = first, 7 do second = captured + 1234567 end\n"
                                  "  return second\n"
                                  "end";
enum { TEST_FOR_PC = 3, TEST_RETURN_PC = 8, TEST_INSTRUCTIONS = 10 };

static void ignore_hook(lua_State *, lua_Debug *) {}

static bool check_thread(lua_State *L) {
  const LuaState *thread = get_private_state(L);
  lua_sethook(L, ignore_hook, LUA_MASKLINE, 0);
  bool has_mask = thread->hook_mask_ == LUA_MASKLINE;
  lua_sethook(L, nullptr, 0, 0);
  return has_mask && !thread->hook_mask_ && thread->allows_hooks_ == 1;
}

static bool check_global_state(lua_State *L) {
  enum { MINOR_MULTIPLIER = 37 };
  const LuaGlobalState *global = get_private_state(L)->global_;
  lua_gc(L, LUA_GCGEN, MINOR_MULTIPLIER, 0);
  lua_pushliteral(L, "__eq");
  lua_newtable(L);
  const void *metatable = lua_topointer(L, -1);
  lua_setmetatable(L, -2);
  return global->paid_bytes_ + global->debt_ == lua_gc(L, LUA_GCCOUNT) * 1024 + lua_gc(L, LUA_GCCOUNTB) &&
         global->minor_multiplier_ == MINOR_MULTIPLIER && !global->stops_emergency_collection_ &&
         global->metamethod_names_[METAMETHOD_EQ] == lua_topointer(L, -1) &&
         global->type_metatables_[LUA_TSTRING] == metatable;
}

static bool check_table(lua_State *L) {
  lua_createtable(L, 3, 4);
  LuaTable *table = locate_stack_value(L, -1)->value.pointer;
  if (locate_stack_value(L, -1)->tag != TAG_TABLE || table->array_limit_ != 3 || table->last_free_ != table->nodes_ + 4)
    return false;
  lua_pushinteger(L, 7);
  lua_rawseti(L, -2, 2);
  lua_pushinteger(L, 8);
  lua_setfield(L, -2, "__len");
  lua_pushvalue(L, -1);
  lua_setmetatable(L, -2);
  const LuaValue *length = find_metamethod(L, table, METAMETHOD_LEN);
  return table->array_[1].value.integer == 7 && table->metatable_ == table && length && length->value.integer == 8;
}

static bool check_closure(lua_State *L) {
  if (luaL_dostring(L, TEST_SOURCE) || locate_stack_value(L, -1)->tag != TAG_LUA_CLOSURE) return false;
  const LuaClosure *closure = lua_topointer(L, -1);
  if (closure->upvalues_[0] != lua_upvalueid(L, -1, 1) ||
      closure->upvalues_[0]->value_ != &closure->upvalues_[0]->closed_value_ ||
      closure_get_upvalue(closure, 0)->value.integer != 42)
    return false;
  const LuaProto *proto = closure->proto_;
  return proto->parameter_count_ == 2 && proto->upvalue_count_ == 1 && proto->first_line_ == 2 &&
         proto->last_line_ == 5 && proto->instruction_count_ == TEST_INSTRUCTIONS &&
         proto->constants_[0].value.integer == 1234567 && get_jump_target(proto, TEST_FOR_PC) == TEST_RETURN_PC &&
         proto_get_line(proto, TEST_RETURN_PC) == 4 && decode_instruction(proto, TEST_RETURN_PC).opcode == OP_RETURN1 &&
         proto->locals_[1].end_pc_ == TEST_INSTRUCTIONS;
}

/* Resumes the test function, its first argument, at its return instruction. */
static int resume_test_function(lua_State *L) {
  LuaCallInfo *frame = resume_get_frame(L);
  const LuaProto *proto = ((const LuaClosure *)frame->function_->value.pointer)->proto_;
  if (frame->next_instruction_ == proto->code_ + proto->instruction_count_ - 1)
    resume_set_position(frame, lua_topointer(L, 1), TEST_RETURN_PC);
  return 0;
}

static bool check_resumption(lua_State *L) {
  lua_pushcfunction(L, resume_test_function);
  if (locate_stack_value(L, -1)->tag != TAG_C_FUNCTION) return false;
  resume_push_trampoline(L);
  resume_push_placeholder(L);
  lua_pushvalue(L, -2);
  lua_pushinteger(L, 99);
  lua_call(L, 2, 1);
  return lua_tointeger(L, -1) == 99;
}

static int call_argument(lua_State *L) {
  if (lua_gettop(L)) lua_call(L, 0, 0);
  return 0;
}

static int call_in_isolation(lua_State *L, int argument_count) {
  for (int i = 0; i <= argument_count; i++) lua_pushcfunction(L, call_argument);
  Isolation isolation = isolation_begin(L);
  int status = lua_pcall(L, argument_count, 0, 0);
  isolation_end(L, isolation);
  return status;
}

static int run_checks(lua_State *L) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, nullptr);
  lua_pushboolean(L, check_thread(L) && check_global_state(L) && string_check_creation(L) && check_table(L) &&
                         table_check_creation(L) && check_closure(L) && check_resumption(L) &&
                         closure_check_creation(L) && call_in_isolation(L, 0) == LUA_OK &&
                         call_in_isolation(L, 1) == LUA_ERRRUN);
  return 1;
}

bool internals_check(lua_State *L) {
  lua_pushcfunction(L, run_checks);
  bool matches = lua_pcall(L, 0, 1, 0) == LUA_OK && lua_toboolean(L, -1);
  lua_pop(L, 1);
  return matches;
}
