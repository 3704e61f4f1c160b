#include "binding/api/unsafe_accessor.h"

#include "binding/api/field_reference.h"
#include "binding/api/unsafe_target.h"
#include "binding/call/invoke.h"
#include "binding/call/method_binding.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/functions.h"
#include "binding/support/module_state.h"

[[gnu::noinline]] static MethodBinding *resolve_target(lua_State *L, MemberKind kind) {
  BindingState *binding = binding_enter(L);
  MethodBinding *method_binding =
      get_method_binding(L, binding, (Method *)resolve_unsafe_target(L, binding, lua_upvalueindex(2), kind));
  method_binding->keeps_accessor = true;
  return *(MethodBinding **)lua_touserdata(L, lua_upvalueindex(2)) = method_binding;
}

static int call_method(lua_State *L) {
  MethodBinding *method_binding = *(MethodBinding **)lua_touserdata(L, lua_upvalueindex(2));
  if (UNLIKELY(!method_binding)) method_binding = resolve_target(L, MEMBER_METHOD);
  BindingState *binding = binding_check(L, method_binding->binding);
  const Method *method = method_binding->method;
  /* In .NET a static accessor takes null as its receiver, so a leading nil is allowed here. */
  bool has_receiver =
      !member_is_static(&method->member) || (lua_gettop(L) == method->parameter_count + 1 && lua_isnil(L, 1));
  return call_method_binding(L, binding, method_binding, &method_binding->descriptors[0], has_receiver ? 2 : 1);
}

static int call_unsafe_constructor(lua_State *L) {
  MethodBinding *method_binding = *(MethodBinding **)lua_touserdata(L, lua_upvalueindex(2));
  if (UNLIKELY(!method_binding)) method_binding = resolve_target(L, MEMBER_CONSTRUCTOR);
  lua_pushnil(L);
  lua_insert(L, 1);
  return call_constructor(L, binding_check(L, method_binding->binding), method_binding, 0);
}

bool is_unsafe_call_function(lua_CFunction function) {
  return function == call_method || function == call_unsafe_constructor;
}

static int create_method_accessor(lua_State *L) {
  binding_push_closure(L, push_unsafe_target(L, sizeof(MethodBinding *)), call_method, 1);
  return 1;
}

static int create_constructor_accessor(lua_State *L) {
  binding_push_closure(L, push_unsafe_target(L, sizeof(MethodBinding *)), call_unsafe_constructor, 1);
  return 1;
}

void unsafe_open(lua_State *L) {
  static const FunctionSpec functions[] = {{"field", create_field_accessor, 3},
                                           {"method", create_method_accessor, 3},
                                           {"constructor", create_constructor_accessor, 3},
                                           {}};
  luaL_newlibtable(L, functions);
  push_module_state(L);
  register_functions(L, functions, get_module_state(L)->uses_lua_internals);
  lua_setfield(L, -2, "unsafe");
}
