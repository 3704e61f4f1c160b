#include "compiler/state.h"

bool call_isolated(Compiler *compiler, lua_CFunction function, void *context, int argument_count, int result_count) {
  lua_State *L = compiler->L;
  LuaValue *arguments = stack_get_top(L) - argument_count;
  slots_move(L, arguments, arguments + 2);
  slot_set(&arguments[0], TAG_C_FUNCTION, (RawValue){.pointer = (void *)function});
  slot_set(&arguments[1], TAG_POINTER, (RawValue){.pointer = context});
  Isolation isolation = isolation_begin(L);
  bool has_succeeded = lua_pcall(L, argument_count + 1, result_count, 0) == LUA_OK;
  isolation_end(L, isolation);
  if (!has_succeeded) lua_pop(L, 1);
  return has_succeeded;
}

void set_compiler_value(Compiler *compiler, CompilerValue index, LuaValue value) {
  lua_State *L = compiler->L;
  push_lua_value(L, make_value(TAG_USERDATA, userdata_from_memory(compiler, COMPILER_VALUES)));
  push_lua_value(L, value);
  lua_setiuservalue(L, -2, index);
  lua_pop(L, 1);
}
