/* Builds the metatable of a userdata type from lists of its metamethods, methods and properties. */
#ifndef ALBEDO_BINDING_SUPPORT_METATABLES_H
#define ALBEDO_BINDING_SUPPORT_METATABLES_H

#include "binding/support/binding_state.h"
#include "binding/support/functions.h"

/* Each list ends in a null name, and may be null. A property gets the userdata as its first argument. */
typedef struct MetatableSpec {
  const luaL_Reg *metamethods;
  const luaL_Reg *fast_metamethods; /* override `metamethods` if `uses_lua_internals` is set */
  const FunctionSpec *methods[2];
  const FunctionSpec *fast_methods;
  const luaL_Reg *properties[2];
  lua_CFunction index_fallback; /* the `__index` for any other name */
} MetatableSpec;

/* Pushes a new metatable, whose functions have the value on top as their first upvalue. `binding` is null for a type
   that belongs to no runtime. */
void create_metatable(lua_State *L, BindingState *binding, UserdataType kind, const MetatableSpec *spec);

/* Pushes the table of the methods and properties of `kind`. */
void push_type_members(lua_State *L, BindingState *binding, UserdataType kind);

#endif
