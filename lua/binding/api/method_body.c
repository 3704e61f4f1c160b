#include "binding/api/method_body.h"

#include "binding/api/reflected_member.h"
#include "binding/call/delegate.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/core_calls.h"
#include "binding/support/events.h"
#include "invoke/invoke.h"
#include "model/link.h"

/* Pushes a declaration with the name of `method` and `parameter_count` placeholders. */
static StringView push_placeholder_declaration(lua_State *L, const Method *method, unsigned parameter_count) {
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  luaL_addstring(&text, "public static int ");
  luaL_addstring(&text, method->member.kind == MEMBER_CONSTRUCTOR ? "construct" : method->member.name->text);
  luaL_addchar(&text, '(');
  for (unsigned i = 0; i < parameter_count; i++) luaL_addstring(&text, i ? ", int" : "int");
  luaL_addchar(&text, ')');
  luaL_pushresult(&text);
  return check_string(L, -1);
}

/* The types are copied as classes, since the name of a hidden class resolves in no loader. */
static void copy_signature(Method *copy, Method *method) {
  Class *owner = method->member.owner;
  unsigned receiver_count = copy->parameter_count - method->parameter_count;
  if (receiver_count)
    copy->parameters[0] = (TypeReference){.resolved = owner, .by_reference = owner->kind == CLASS_STRUCT};
  for (unsigned i = 0; i <= method->parameter_count; i++) {
    TypeReference *type = get_signature_type(copy, receiver_count + i);
    *type = *get_signature_type(method, i);
    type->name = nullptr;
  }
  copy->variadic = method->variadic;
  copy->fixed_count = (uint8_t)(method->fixed_count + receiver_count);
}

/* As an imported function is, the C function is the static method of a class in a loader of its own. That keeps its
   library loaded, and lets a redefinition see that it depends on the receiver's layout. */
static bool try_push_c_body(lua_State *L, BindingState *binding, Method *method) {
  Loader *loader = push_new_loader(L, binding, method->member.owner->loader_data, string_view_of("import"));
  unsigned parameter_count = method->parameter_count + !member_is_static(&method->member);
  StringView declaration = push_placeholder_declaration(L, method, parameter_count);
  binding_ensure_capacity(L, binding, 0, estimate_class_metadata(1));
  if (method->body.kind != IMPLEMENTATION_NATIVE) return false; /* a handler or a finalizer has redefined it */
  MemberSpec spec = {.declaration = declaration, .body = method->body};
  Class *klass;
  CHECK(binding,
        runtime_define(binding->runtime, loader, string_view_of("public final class C"), &spec, 1, loader, &klass));
  copy_signature((Method *)spec.member, method);
  CHECK(binding, call_prepare((Method *)spec.member, false));
  push_delegate(L, binding, (Method *)spec.member, 0);
  events_deliver(L, binding);
  return true;
}

int get_method_body(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const ReflectedMember *reflected = test_userdata(L, binding, 1, USERDATA_CONSTRUCTOR);
  if (!reflected) reflected = check_userdata(L, binding, 1, USERDATA_METHOD);
  check_reflected_access(L, binding, reflected, 0);
  Method *method = reflected->method_binding->method;
  if (method->generated_body) CHECK(binding, class_link(method->member.owner));
  if (method->body.kind == IMPLEMENTATION_NATIVE && try_push_c_body(L, binding, method)) return 1;
  push_method_binding(L, binding, method);
  lua_getiuservalue(L, -1, METHOD_BINDING_BODY);
  if (method->body.kind != IMPLEMENTATION_EMBEDDER) lua_pushnil(L);
  return 1;
}
