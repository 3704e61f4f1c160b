#include "binding/api/tostring.h"

#include "binding/api/operators.h"
#include "binding/call/delegate.h"
#include "binding/marshal/callable.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/view_location.h"
#include "binding/marshal/view_table.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/protected_call.h"
#include "binding/support/userdata_type.h"
#include "model/dispatch.h"
#include "model/types.h"
#include "reflect/field.h"

static Method *find_declared_to_string(const Class *klass) {
  const Symbol *name = symbol_find(klass->universe, string_view_of("toString"));
  FOR_EACH_MEMBER_WITH_NAME(member, klass, name) {
    const Method *method = (const Method *)member;
    if (member->kind == MEMBER_METHOD && method_is_virtual(method) && !method->parameter_count) return (Method *)member;
  }
  return nullptr;
}

/* An override from a class file has no body until it is redefined, and then Object's method prints the object. */
static Method *select_to_string(lua_State *L, BindingState *binding, Class *klass, Method *method) {
  Method *target;
  Status status = CALL_CORE(binding, dispatch_select(klass, method, &target));
  if (status == ALBEDO_UNSATISFIED_LINK && target && target->member.owner->from_class_file) return method;
  if (status) binding_raise(L, binding, status);
  return target;
}

int object_to_string(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  const StructView *view = test_userdata(L, binding, 1, USERDATA_STRUCT);
  if (!view) check_userdata(L, binding, 1, USERDATA_OBJECT);
  if (push_if_closed(L, binding, view ? USERDATA_STRUCT : USERDATA_OBJECT)) return 1;
  Universe *universe = &binding_enter(L)->runtime->universe;
  ClassProxy *class_proxy = to_instance_class_proxy(L, binding, 1);
  lua_settop(L, 1);
  if (class_has_method_named(class_proxy->klass, "__tostring", false))
    return call_special_method(L, binding, class_proxy, "__tostring");
  Method *method = find_declared_to_string(view ? class_proxy->klass : universe->object);
  if (!view) method = select_to_string(L, binding, class_proxy->klass, method);
  if (method &&
      method->body.kind == IMPLEMENTATION_BUILTIN) { /* not counted as a call, so that printing changes no statistics */
    Value text;
    CHECK(binding, method->body.builtin(universe, to_value(L, binding, 1).as.object, nullptr, &text));
    push_plain_value(L, &text);
  } else if (method) {
    CHECK(binding, method_resolve(method));
    push_delegate(L, binding, method, 1);
    if (binding_pcall(L, binding, 0, 1) != LUA_OK) return lua_error(L);
    luaL_tolstring(L, -1, nullptr);
  } else if (view) {
    lua_pushfstring(L, "%s: %p", view->class_proxy->klass->name->text, get_view_location(view).address);
  }
  return 1;
}
