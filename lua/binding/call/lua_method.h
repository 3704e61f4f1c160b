/* Runs methods whose bodies are Lua functions. While one runs, the C frame below it has its MethodBinding at index 1.
   That anchors the class and identifies the caller, so errors and yields need no bookkeeping. No script can create a
   MethodBinding. */
#ifndef ALBEDO_BINDING_CALL_LUA_METHOD_H
#define ALBEDO_BINDING_CALL_LUA_METHOD_H

#include "binding/call/method_binding.h"
#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"

/* The receiver and the normalized arguments start at `values`. Both functions may yield. */
int run_lua_method(lua_State *L, MethodBinding *method_binding, const CallDescriptor *descriptor, int values);
int run_lua_method_fast(lua_State *L, MethodBinding *method_binding, const CallDescriptor *descriptor,
                        StackSlot *values);

/* The frame holds `method_binding`, a constructor's receiver, and a continuation of compiled code to call as the body.
 */
int resume_lua_method(lua_State *L, MethodBinding *method_binding, unsigned call_flags);

/* Checks and normalizes the top `count` values: the method's result, then one for each primitive ref parameter. */
void check_lua_results(lua_State *L, BindingState *binding, const Method *method, int count, unsigned call_flags);

/* Pushes a MethodBinding with no method, which makes the class at `index` the caller. */
MethodBinding *push_caller_marker(lua_State *L, BindingState *binding, int index);

int run_as_class(lua_State *L);

/* Adjusts the top `results` values as `call_flags` requires, and returns their new count. */
int finish_call_results(lua_State *L, BindingState *binding, const Method *method, unsigned call_flags, int results);

#endif
