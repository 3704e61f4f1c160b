#include "binding/call/lua_method.h"

#include "binding/call/caller.h"
#include "binding/call/method_binding.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/boxes.h"
#include "binding/marshal/callable.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/stack_limit.h"
#include "binding/support/userdata_type.h"

static int count_results(const Method *method) {
  int count = method->member.type.resolved->scalar != SCALAR_VOID;
  for (unsigned i = 0; i < method->parameter_count; i++) count += parameter_is_output(&method->parameters[i]);
  return count;
}

static void check_result(lua_State *L, BindingState *binding, const Method *method, int index,
                         const TypeReference *type_reference) {
  Value value = to_value(L, binding, index);
  if (!is_applicable_argument(type_reference->resolved, &value))
    binding_raise(L, binding,
                  set_type_mismatch_error(type_reference->resolved, &value, "%s of %s",
                                          type_reference == &method->member.type ? "the result" : "a ref result",
                                          format_member_name(&method->member).text));
  normalize_argument(L, binding, index, type_reference);
}

void check_lua_results(lua_State *L, BindingState *binding, const Method *method, int count, unsigned call_flags) {
  int index = lua_gettop(L) - count + 1;
  if (method->member.type.resolved->scalar != SCALAR_VOID)
    check_result(L, binding, method, index++, &method->member.type);
  for (unsigned i = 0; i < method->parameter_count; i++) {
    if (!parameter_is_output(&method->parameters[i])) continue;
    if (!(call_flags & CALL_HAS_NULL_OUTPUT) || !lua_isnil(L, index))
      check_result(L, binding, method, index, &method->parameters[i]);
    index++;
  }
}

/* The frame holds the MethodBinding, a constructor's receiver, and the results. The body may have closed the
   runtime. */
[[gnu::noinline]] static int finish_body_general(lua_State *L, const MethodBinding *method_binding, int status,
                                                 unsigned call_flags) {
  BindingState *binding = method_binding->binding;
  bool is_open = binding->close_state != RUNTIME_CLOSED;
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  if (!binding->uses_lua_internals) callers_leave(L, binding, call_flags & CALL_CONSTRUCTOR ? 3 : 2);
  if (status > LUA_YIELD) {
    error_wrap(L, ALBEDO_INVOCATION_TARGET,
               is_open ? format_member_name(&method_binding->method->member).text : "a method");
    return lua_error(L);
  }
  int results = lua_gettop(L) - (call_flags & CALL_CONSTRUCTOR ? 2 : 1);
  if (is_open) check_lua_results(L, binding, method_binding->method, results, call_flags);
  if (call_flags & CALL_CONSTRUCTOR) lua_copy(L, 2, 1);
  return results;
}

static int continue_after_yield(lua_State *L, int status, lua_KContext call_flags) {
  const MethodBinding *method_binding = lua_touserdata(L, 1);
  return finish_call_results(L, method_binding->binding, method_binding->method, (unsigned)call_flags,
                             finish_body_general(L, method_binding, status, (unsigned)call_flags));
}

/* Free Lua stack slots, so that StackOverflowError is raised before Lua's own overflow error. */
static constexpr int LUA_STACK_MARGIN = 1024;

[[gnu::noinline]] static unsigned check_stack_overflow(lua_State *L, const BindingState *binding) {
  bool has_lua_stack = lua_checkstack(L, binding->uses_lua_internals ? LUA_STACK_MARGIN : 2 * LUA_MINSTACK);
  if (!has_lua_stack || !has_stack_space(L)) error_raise(L, ALBEDO_STACK_OVERFLOW, "methods nest too deeply");
  return reduce_c_call_count(L, binding);
}

/* The body and its `count` values are on top. */
[[gnu::always_inline]] static inline int call_body(lua_State *L, MethodBinding *method_binding, unsigned call_flags,
                                                   int count, bool uses_lua_internals) {
  Scalar result = method_binding->result;
  int results = UNLIKELY(result == SCALAR_NONE) ? count_results(method_binding->method) : result != SCALAR_VOID,
      status = LUA_OK;
  if (UNLIKELY(results > 1)) luaL_checkstack(L, results, nullptr);
  bool is_deep = !uses_lua_internals || get_c_call_count(L) > SHALLOW_C_CALLS;
  unsigned removed_c_calls = UNLIKELY(is_deep) ? check_stack_overflow(L, method_binding->binding) : 0;
  if (!uses_lua_internals) callers_enter(L, method_binding->binding, call_flags & CALL_CONSTRUCTOR ? 3 : 2);
  if (uses_lua_internals && method_binding->binding->run_compiled_body)
    count = method_binding->binding->run_compiled_body(L, method_binding, count);
  bool is_interpreted = count != BODY_HAS_RETURNED;
  if (is_interpreted && (call_flags & CALL_WRAP_EXCEPTIONS))
    status = lua_pcallk(L, count, results, 0, call_flags, continue_after_yield);
  else if (is_interpreted)
    lua_callk(L, count, results, call_flags, continue_after_yield);
  restore_c_call_count(L, removed_c_calls);
  if (UNLIKELY(status != LUA_OK || !uses_lua_internals))
    return finish_body_general(L, method_binding, status, call_flags);
  if (is_interpreted && result != SCALAR_VOID && UNLIKELY(!slot_has_exact_type(stack_get_top(L) - 1, result)))
    return finish_body_general(L, method_binding, status, call_flags);
  if (call_flags & CALL_CONSTRUCTOR) slot_copy(get_stack_slot(L, 1), get_stack_slot(L, 2));
  return results;
}

int resume_lua_method(lua_State *L, MethodBinding *method_binding, unsigned call_flags) {
  return call_body(L, method_binding, call_flags, 0, true);
}

[[gnu::always_inline]] static inline int enter_lua_body_fast(lua_State *L, MethodBinding *method_binding,
                                                             unsigned call_flags, StackSlot *values) {
  StackSlot *function = get_stack_slot(L, 0), *body = function + (call_flags & CALL_CONSTRUCTOR ? 3 : 2);
  ASSERT(values > function && values <= stack_get_top(L));
  int count = (int)(stack_get_top(L) - values);
  slots_move(L, values, body + 1);
  if (call_flags & CALL_CONSTRUCTOR) slot_copy(function + 2, body + 1);
  slot_set_userdata(function + 1, method_binding, METHOD_BINDING_USER_VALUES);
  slot_copy(body, get_user_value(method_binding, METHOD_BINDING_USER_VALUES, METHOD_BINDING_BODY));
  return call_body(L, method_binding, call_flags, count, true);
}

/* Specializes on the common call flags, so that slot addresses do not depend on a load. */
int run_lua_method_fast(lua_State *L, MethodBinding *method_binding, const CallDescriptor *descriptor,
                        StackSlot *values) {
  if (LIKELY(descriptor->call_flags == 0)) return enter_lua_body_fast(L, method_binding, 0, values);
  if (descriptor->call_flags == CALL_CONSTRUCTOR)
    return enter_lua_body_fast(L, method_binding, CALL_CONSTRUCTOR, values);
  return enter_lua_body_fast(L, method_binding, descriptor->call_flags, values);
}

int run_lua_method(lua_State *L, MethodBinding *method_binding, const CallDescriptor *descriptor, int values) {
  if (method_binding->binding->uses_lua_internals)
    return run_lua_method_fast(L, method_binding, descriptor, get_stack_slot(L, values));
  int count = lua_gettop(L) - values + 1, prefix_count = 2;
  push_method_binding(L, method_binding->binding, method_binding->method);
  if ((descriptor->call_flags & CALL_CONSTRUCTOR) && prefix_count++) lua_pushvalue(L, 1);
  lua_getiuservalue(L, 1 - prefix_count, METHOD_BINDING_BODY);
  lua_rotate(L, values, prefix_count);
  lua_rotate(L, 1, 1 - values);
  lua_pop(L, values - 1);
  return call_body(L, method_binding, descriptor->call_flags, count, false);
}

MethodBinding *push_caller_marker(lua_State *L, BindingState *binding, int index) {
  ASSERT(test_userdata(L, binding, index, USERDATA_CLASS));
  MethodBinding *method_binding =
      create_userdata(L, binding, USERDATA_METHOD_BINDING, sizeof *method_binding, METHOD_BINDING_USER_VALUES);
  method_binding->binding = binding;
  method_binding->class_proxy = lua_touserdata(L, index);
  lua_pushvalue(L, index);
  lua_setiuservalue(L, -2, METHOD_BINDING_CLASS);
  return method_binding;
}

static int finish_run_as_class(lua_State *L, int, lua_KContext) {
  BindingState *binding = get_upvalue_binding(L);
  if (!binding->uses_lua_internals) callers_leave(L, binding, 3);
  return lua_gettop(L) - 2;
}

int run_as_class(lua_State *L) {
  BindingState *binding = binding_enter(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  check_class(L, binding, 2);
  if (!is_callable(L, 3)) raise_argument_error(L, binding, 3, "function");
  push_caller_marker(L, binding, 2);
  lua_replace(L, 1);
  unsigned removed_c_calls = check_stack_overflow(L, binding);
  int argument_count = lua_gettop(L) - 3;
  if (!binding->uses_lua_internals) callers_enter(L, binding, 3);
  lua_callk(L, argument_count, LUA_MULTRET, 0, finish_run_as_class);
  restore_c_call_count(L, removed_c_calls);
  return finish_run_as_class(L, LUA_OK, 0);
}

int finish_call_results(lua_State *L, BindingState *binding, const Method *method, unsigned call_flags, int results) {
  if (call_flags & CALL_CONSTRUCTOR) {
    lua_pushvalue(L, 1);
    lua_insert(L, -1 - results);
    return results + 1;
  }
  if (!(call_flags & CALL_BOX_RESULT) || !results || binding->close_state == RUNTIME_CLOSED) return results;
  Class *type = method->member.type.resolved;
  if (call_flags & CALL_UNBOX_RESULT)
    pass_through_box(L, binding, lua_gettop(L) - results + 1, type);
  else if (type->scalar != SCALAR_VOID)
    replace_with_box(L, binding, lua_gettop(L) - results + 1, type);
  return results;
}
