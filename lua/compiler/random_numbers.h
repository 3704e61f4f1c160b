/* math.random for compiled code. It advances the generator of Lua's own function, xoshiro256**, as that would. */
#ifndef ALBEDO_COMPILER_RANDOM_NUMBERS_H
#define ALBEDO_COMPILER_RANDOM_NUMBERS_H

#include "binding/internals/closures.h"

/* Compares the functions below with math.random in `L`, a new state, for the whole process. */
void check_random_numbers(lua_State *L);
bool can_draw_random_numbers();

/* `function` is math.random, and `low` is at most `high`. */
double draw_random_float(const LuaCClosure *function);
int64_t draw_random_integer(const LuaCClosure *function, int64_t low, int64_t high);

#endif
