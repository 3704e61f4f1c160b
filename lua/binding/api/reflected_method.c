/* Reflected methods and constructors: invoke, new_instance, bind and pointer. */
#include "binding/api/reflected_method.h"

#include "binding/api/annotations.h"
#include "binding/api/method_body.h"
#include "binding/api/reflected_member.h"
#include "binding/call/delegate.h"
#include "binding/call/invoke.h"
#include "binding/call/lua_method.h"
#include "binding/call/method_binding.h"
#include "binding/call/upcall.h"
#include "binding/gc/safepoint.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/events.h"
#include "binding/support/functions.h"
#include "binding/support/metatables.h"
#include "binding/support/userdata_type.h"
#include "model/instance.h"
#include "reflect/field.h"

/* Boxes the arguments into a heap array, as the JDK's caller does, and replaces them with the unboxed values. */
[[gnu::noinline]] static void pass_through_boxes(lua_State *L, BindingState *binding, const Method *method) {
  int count = lua_gettop(L) - 2;
  if (count != method->parameter_count) return;
  Value values[count + 1];
  to_values(L, binding, 3, count, values);
  binding_ensure_capacity(L, binding, get_argument_array_size(values, (size_t)count), 0);
  to_values(L, binding, 3, count, values);
  Object *array;
  CHECK(binding, call_box_arguments(method, values, (size_t)count, &array));
  for (int i = 0; i < count; i++) {
    Object *box = ((Object **)((Array *)array)->elements)[i];
    if (!box || values[i].kind == ALBEDO_OBJECT || values[i].kind == ALBEDO_TEXT) continue;
    push_unboxed(L, binding, box);
    lua_replace(L, 3 + i);
  }
}

/* Under a profile, reflective calls are counted apart from direct ones, so the call's own tier cannot do it. */
static void count_reflective_call(lua_State *L, BindingState *binding, Method *method) {
  if (LIKELY(!accessor_counts_reflective_calls(method))) return;
  CHECK(binding, call_prepare(method, true));
  binding_reserve_metadata(L, binding);
  CHECK(binding, accessor_count_reflective_call(&binding->runtime->call_runtime, method));
  events_deliver(L, binding);
}

static int invoke_with_boxes(lua_State *L, unsigned result_flags) {
  BindingState *binding = binding_enter(L);
  const ReflectedMember *reflected = check_userdata(L, binding, 1, USERDATA_METHOD);
  CallDescriptor descriptor = {reflected->method_binding->method, CALL_WRAP_EXCEPTIONS | result_flags};
  if (lua_gettop(L) < 2) lua_settop(L, 2);
  check_reflected_access(L, binding, reflected, 2);
  record_accessor(&binding->reflection, descriptor.root);
  count_reflective_call(L, binding, descriptor.root);
  pass_through_boxes(L, binding, descriptor.root);
  return finish_call_results(L, binding, descriptor.root, descriptor.call_flags,
                             call_method_binding(L, binding, reflected->method_binding, &descriptor, 3));
}

static int invoke_boxed(lua_State *L) { return invoke_with_boxes(L, CALL_BOX_RESULT); }

static int invoke_method(lua_State *L) {
  BindingState *binding = binding_enter(L);
  if (binding->reflection.boxes_values) return invoke_with_boxes(L, CALL_BOX_RESULT | CALL_UNBOX_RESULT);
  const ReflectedMember *reflected = check_userdata(L, binding, 1, USERDATA_METHOD);
  check_reflected_access(L, binding, reflected, 2);
  record_accessor(&binding->reflection, reflected->method_binding->method);
  count_reflective_call(L, binding, reflected->method_binding->method);
  return call_method_binding(L, binding, reflected->method_binding,
                             &reflected->method_binding->descriptors[CALL_WRAP_EXCEPTIONS], 3);
}

static int invoke_fast(lua_State *L) {
  StackSlot *function = get_stack_slot(L, 0), *arguments = function + 3;
  const BindingState *binding = get_upvalue_memory(function, 1, BINDING_USER_VALUES);
  if (UNLIKELY(stack_get_top(L) < arguments ||
               !slot_has_metatable(function + 1, binding->fast_metatables[USERDATA_METHOD])))
    return invoke_method(L);
  const ReflectedMember *reflected = slot_get_userdata(function + 1, REFLECTED_MEMBER_USER_VALUES);
  MethodBinding *method_binding = reflected->method_binding;
  if (UNLIKELY(!reflected->skips_access_check || !is_stub_ready(L, method_binding, arguments))) return invoke_method(L);
  char *fields = nullptr;
  Method *target =
      reflected->is_static ? method_binding->method : select_cached_target(method_binding, arguments, &fields);
  return LIKELY(target)
             ? method_binding->entry(L, arguments, &method_binding->descriptors[CALL_WRAP_EXCEPTIONS], target, fields)
             : invoke_method(L);
}

static int create_instance(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const ReflectedMember *reflected = check_userdata(L, binding, 1, USERDATA_CONSTRUCTOR);
  check_reflected_access(L, binding, reflected, 0);
  count_reflective_call(L, binding, reflected->method_binding->method);
  return call_constructor(L, binding, reflected->method_binding, CALL_WRAP_EXCEPTIONS);
}

/* The checks of `bind` and `pointer`. Returns the stack index of the receiver, or 0 if there is none. */
static int check_bound_receiver(lua_State *L, BindingState *binding, const ReflectedMember *reflected) {
  int receiver = reflected->is_static || lua_isnoneornil(L, 2) ? 0 : 2;
  check_reflected_access(L, binding, reflected, receiver);
  Value value = to_value(L, binding, 2);
  if (receiver) CHECK(binding, receiver_check(reflected->member, &value));
  return receiver;
}

static int bind_method(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const ReflectedMember *reflected = check_userdata(L, binding, 1, USERDATA_METHOD);
  push_delegate(L, binding, reflected->method_binding->method, check_bound_receiver(L, binding, reflected));
  return 1;
}

static int get_method_pointer(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const ReflectedMember *reflected = check_userdata(L, binding, 1, USERDATA_METHOD);
  binding_reserve_metadata(L, binding);
  return push_callback(L, binding, reflected->method_binding, check_bound_receiver(L, binding, reflected));
}

const Method *check_reflected_method(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const ReflectedMember *reflected = test_userdata(L, binding, 1, USERDATA_CONSTRUCTOR);
  return (reflected ? reflected : (ReflectedMember *)check_userdata(L, binding, 1, USERDATA_METHOD))
      ->method_binding->method;
}

static int get_parameter_types(lua_State *L) {
  const Method *method = check_reflected_method(L);
  lua_createtable(L, method->parameter_count, 0);
  for (int i = 0; i < method->parameter_count; i++) {
    push_class(L, get_upvalue_binding(L), method->parameters[i].resolved);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int get_return_type(lua_State *L) {
  push_class(L, get_upvalue_binding(L), check_reflected_method(L)->member.type.resolved);
  return 1;
}

/* As in the JDK, a parameter without a name is "arg" and its index. */
static int get_parameter_names(lua_State *L) {
  const Method *method = check_reflected_method(L);
  lua_createtable(L, method->parameter_count, 0);
  for (int i = 0; i < method->parameter_count; i++) {
    if (!lua_pushstring(L, method_get_parameter_name(method, (size_t)i))) {
      lua_pop(L, 1);
      lua_pushfstring(L, "arg%d", i);
    }
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int has_parameter_names(lua_State *L) {
  const Method *method = check_reflected_method(L);
  size_t named_count = 0;
  while (named_count < method->parameter_count && method_get_parameter_name(method, named_count)) named_count++;
  lua_pushboolean(L, named_count == method->parameter_count);
  return 1;
}

static int is_bridge(lua_State *L) { return test_member_flag(L, MOD_BRIDGE); }
static int is_varargs(lua_State *L) { return test_member_flag(L, MOD_VARARGS); }

static const luaL_Reg signature_properties[] = {{"parameter_types", get_parameter_types},
                                                {"return_type", get_return_type},
                                                {"parameter_names", get_parameter_names},
                                                {"has_parameter_names", has_parameter_names},
                                                {"is_bridge", is_bridge},
                                                {"is_varargs", is_varargs},
                                                {}};
static const FunctionSpec methods[] = {{"invoke", invoke_method, UNLIMITED_ARGUMENTS},
                                       {"invoke_boxed", invoke_boxed, UNLIMITED_ARGUMENTS},
                                       {"bind", bind_method, 2},
                                       {"get_body", get_method_body, 1},
                                       {"pointer", get_method_pointer, 2},
                                       {"get_parameter_annotations", get_parameter_annotations, 1},
                                       ANNOTATION_METHODS,
                                       {}};
static const FunctionSpec fast_methods[] = {{"invoke", invoke_fast, UNLIMITED_ARGUMENTS}, {}};
static const FunctionSpec constructor_methods[] = {{"new_instance", create_instance, UNLIMITED_ARGUMENTS},
                                                   {"get_body", get_method_body, 1},
                                                   {"get_parameter_annotations", get_parameter_annotations, 1},
                                                   ANNOTATION_METHODS,
                                                   {}};

const MetatableSpec method_spec = {member_metamethods,
                                   nullptr,
                                   {member_methods, methods},
                                   fast_methods,
                                   {member_properties, signature_properties},
                                   nullptr};
const MetatableSpec constructor_spec = {member_metamethods,
                                        nullptr,
                                        {member_methods, constructor_methods},
                                        nullptr,
                                        {member_properties, signature_properties},
                                        nullptr};
