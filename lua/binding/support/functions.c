#include "binding/support/functions.h"

#include "binding/internals/lua_internals.h"
#include "binding/support/errors.h"

void check_argument_count(lua_State *L, const char *function_name, int max_count) {
  ASSERT(max_count >= 0);
  int count = lua_gettop(L);
  while (count > max_count && lua_isnil(L, count)) count--;
  lua_settop(L, count);
  if (count <= max_count) return;
  lua_Debug call;
  int receiver_count = lua_getstack(L, 0, &call) && lua_getinfo(L, "n", &call) && strcmp(call.namewhat, "method") == 0;
  error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "too many arguments for %s: expected at most %d, got %d", function_name,
              max_count - receiver_count, count - receiver_count);
}

static int call_checked(lua_State *L) {
  const FunctionSpec *spec = lua_touserdata(L, lua_upvalueindex(2));
  check_argument_count(L, spec->name, spec->max_argument_count);
  return spec->function(L);
}

static int call_checked_fast(lua_State *L) {
  const StackSlot *function = get_stack_slot(L, 0);
  const FunctionSpec *spec = slot_get_value(slot_get_upvalue(function, 2)).pointer;
  return LIKELY(stack_get_top(L) <= function + 1 + spec->max_argument_count) ? spec->function(L) : call_checked(L);
}

bool is_checked_function(lua_CFunction function) { return function == call_checked_fast; }

void register_functions(lua_State *L, const FunctionSpec *functions, bool uses_lua_internals) {
  for (const FunctionSpec *spec = functions; spec && spec->name; spec++) {
    lua_pushvalue(L, -1);
    if (spec->max_argument_count == UNLIMITED_ARGUMENTS) {
      lua_pushcclosure(L, spec->function, 1);
    } else {
      lua_pushlightuserdata(L, (void *)spec);
      lua_pushcclosure(L, uses_lua_internals ? call_checked_fast : call_checked, 2);
    }
    lua_setfield(L, -3, spec->name);
  }
  lua_pop(L, 1);
}
