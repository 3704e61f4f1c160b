#include "binding/call/delegate.h"

#include "binding/call/invoke.h"
#include "binding/call/method_binding.h"
#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"

/* A delegate's upvalues are its BindingState, its MethodBinding and, if it is bound, its receiver. */
[[gnu::noinline, gnu::cold]] static int enter_general(lua_State *L) {
  BindingState *binding = binding_enter(L);
  MethodBinding *method_binding = lua_touserdata(L, lua_upvalueindex(2));
  return call_general(L, binding, &method_binding->descriptors[0],
                      member_is_static(&method_binding->method->member) ? 1 : 2, nullptr);
}

static int enter_general_bound(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(3));
  lua_insert(L, 1);
  return enter_general(L);
}

static int enter_static(lua_State *L) {
  StackSlot *function = get_stack_slot(L, 0);
  MethodBinding *method_binding = get_upvalue_memory(function, 2, METHOD_BINDING_USER_VALUES);
  if (UNLIKELY(!is_stub_ready(L, method_binding, function + 1))) return enter_general(L);
  return method_binding->entry(L, function + 1, &method_binding->descriptors[0], method_binding->method, nullptr);
}

static int enter_instance(lua_State *L) {
  StackSlot *function = get_stack_slot(L, 0);
  MethodBinding *method_binding = get_upvalue_memory(function, 2, METHOD_BINDING_USER_VALUES);
  char *fields;
  Method *target = LIKELY(is_stub_ready(L, method_binding, function + 2))
                       ? select_cached_target(method_binding, function + 2, &fields)
                       : nullptr;
  return LIKELY(target) ? method_binding->entry(L, function + 2, &method_binding->descriptors[0], target, fields)
                        : enter_general(L);
}

static int enter_bound(lua_State *L) {
  StackSlot *function = get_stack_slot(L, 0);
  slots_move(L, function + 1, function + 2);
  slot_copy(function + 1, slot_get_upvalue(function, 3));
  return enter_instance(L);
}

bool is_delegate_function(lua_CFunction function) {
  return function == enter_static || function == enter_instance || function == enter_bound;
}

void push_delegate(lua_State *L, BindingState *binding, Method *method, int receiver) {
  push_method_binding(L, binding, method)->keeps_accessor = true;
  if (receiver) lua_pushvalue(L, receiver);
  lua_CFunction fast = member_is_static(&method->member) ? enter_static : receiver ? enter_bound : enter_instance;
  lua_CFunction general = receiver ? enter_general_bound : enter_general;
  binding_push_closure(L, binding, binding->uses_lua_internals ? fast : general, receiver ? 2 : 1);
}
