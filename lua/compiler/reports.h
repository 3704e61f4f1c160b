/* What scripts can learn of the compiler. */
#ifndef ALBEDO_COMPILER_REPORTS_H
#define ALBEDO_COMPILER_REPORTS_H

#include "compiler/state.h"

/* vm:get_compilation. */
int compiler_get_compilation(lua_State *L);

/* Adds its functions to the module on top. */
void compiler_open(lua_State *L);

#endif
