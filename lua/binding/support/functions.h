/* Registers Albedo's C functions, with a wrapper that rejects extra arguments. */
#ifndef ALBEDO_BINDING_SUPPORT_FUNCTIONS_H
#define ALBEDO_BINDING_SUPPORT_FUNCTIONS_H

#include <lua.h>

/* For a function that takes any number of arguments, or checks their number itself. */
constexpr int UNLIMITED_ARGUMENTS = -1;

typedef struct FunctionSpec {
  const char *name;
  lua_CFunction function;
  int max_argument_count; /* including a method's receiver, excluding trailing nils */
} FunctionSpec;

/* Drops trailing nils past `max_count`, and raises if more arguments than that remain. */
void check_argument_count(lua_State *L, const char *function_name, int max_count);

/* Pops a value, and adds the functions to the table below it, with that value as their first upvalue. The list ends
   with a null name, and may be null. */
void register_functions(lua_State *L, const FunctionSpec *functions, bool uses_lua_internals);

/* Whether a closure of this C function has a FunctionSpec as its second upvalue, and calls the function of that. */
bool is_checked_function(lua_CFunction function);

/* A continuation that returns the whole frame. */
static inline int return_all_values(lua_State *L, int, lua_KContext) { return lua_gettop(L); }

#endif
