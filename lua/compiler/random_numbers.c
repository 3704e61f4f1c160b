#include "compiler/random_numbers.h"

#include <lualib.h>

enum { STATE_WORDS = 4 };

static bool is_generator_known;

static uint64_t *get_generator_state(const LuaCClosure *function) {
  return get_bare_userdata_memory(c_closure_get_upvalue(function, 0)->value.pointer);
}

static uint64_t rotate_left(uint64_t word, int count) { return word << count | word >> (64 - count); }

static uint64_t draw_word(uint64_t *state) {
  uint64_t result = rotate_left(state[1] * 5, 7) * 9, shifted = state[1] << 17;
  state[2] ^= state[0];
  state[3] ^= state[1];
  state[1] ^= state[2];
  state[0] ^= state[3];
  state[2] ^= shifted;
  state[3] = rotate_left(state[3], 45);
  return result;
}

double draw_random_float(const LuaCClosure *function) {
  return (double)(draw_word(get_generator_state(function)) >> 11) * 0x1p-53;
}

int64_t draw_random_integer(const LuaCClosure *function, int64_t low, int64_t high) {
  uint64_t span = (uint64_t)high - (uint64_t)low, mask = span ? UINT64_MAX >> __builtin_clzll(span) : 0, offset;
  do offset = draw_word(get_generator_state(function)) & mask;
  while (offset > span);
  return (int64_t)((uint64_t)low + offset);
}

/* Calls math.random, which is on top, for a float or for an integer up to `high`, and repeats that draw. */
static bool is_draw_reproduced(lua_State *L, int64_t high) {
  const LuaCClosure *function = lua_topointer(L, -1);
  uint64_t *state = get_generator_state(function), before[STATE_WORDS], after[STATE_WORDS];
  memcpy(before, state, sizeof before);
  lua_pushvalue(L, -1);
  if (high) lua_pushinteger(L, high);
  lua_call(L, high != 0, 1);
  LuaValue expected = pop_lua_value(L);
  memcpy(after, state, sizeof after);
  memcpy(state, before, sizeof before);
  bool is_equal = high ? draw_random_integer(function, 1, high) == expected.value.integer
                       : draw_random_float(function) == expected.value.f64;
  return is_equal && !memcmp(state, after, sizeof after);
}

void check_random_numbers(lua_State *L) {
  enum { DRAW_COUNT = 40 };
  int top = lua_gettop(L);
  lua_getglobal(L, LUA_MATHLIBNAME);
  lua_getfield(L, -1, "random");
  is_generator_known = lua_getupvalue(L, -1, 1) && lua_rawlen(L, -1) == STATE_WORDS * sizeof(uint64_t) &&
                       lua_touserdata(L, -1) == get_generator_state(lua_topointer(L, -2));
  lua_settop(L, top + 2);
  for (int64_t high = 0; high < DRAW_COUNT && is_generator_known; high++)
    is_generator_known = is_draw_reproduced(L, high);
  lua_settop(L, top);
}

bool can_draw_random_numbers() { return is_generator_known; }
