#include "binding/api/generated_bodies.h"

#include "binding/api/class_define.h"
#include "binding/api/reflected_member.h"
#include "binding/call/delegate.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/field_access.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/marshal/native_symbol.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/protected_call.h"
#include "model/generated.h"
#include "model/types.h"
#include "reflect/proxy.h"

/* A list of { name, type }, with the types as written, so that no loader is asked. */
static void push_components(lua_State *L, const Class *klass) {
  lua_newtable(L);
  lua_Integer count = 0;
  FOR_EACH_FIELD(field, klass, false) {
    char type[MAX_NAME_BYTES];
    type_reference_format(&field->member.type, type, sizeof type);
    lua_createtable(L, 0, 2);
    lua_pushstring(L, field->member.name->text);
    lua_setfield(L, -2, "name");
    lua_pushstring(L, type);
    lua_setfield(L, -2, "type");
    lua_rawseti(L, -2, ++count);
  }
}

/* Its upvalues are the BindingState, the bridge, and the bridge's class, which keeps that alive. */
static int bind_bridge_target(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Method *target = get_target_method(lua_touserdata(L, lua_upvalueindex(2)));
  CHECK(binding, method_resolve(target));
  push_delegate(L, binding, target, 0);
  return 1;
}

/* The first call binds the target, since linking a class does not load the types of its methods. */
static void push_bridge_target(lua_State *L, BindingState *binding, Method *bridge) {
  lua_createtable(L, 0, 2);
  lua_pushlightuserdata(L, bridge);
  push_class(L, binding, bridge->member.owner);
  binding_push_closure(L, binding, bind_bridge_target, 2);
  lua_setfield(L, -2, "bind");
  lua_pushinteger(L, bridge->parameter_count);
  lua_setfield(L, -2, "parameter_count");
}

static void push_body(lua_State *L, BindingState *binding, Method *method) {
  static const char *const generator_names[] = {
      [GENERATED_GETTER] = "getter",
      [GENERATED_ENUM_COMPARE] = "enum_compare",
      [GENERATED_ENUM_VALUES] = "enum_values",
      [GENERATED_ENUM_VALUE_OF] = "enum_value_of",
      [GENERATED_RECORD_CONSTRUCTOR] = "record_constructor",
      [GENERATED_RECORD_EQUALS] = "record_equals",
      [GENERATED_RECORD_HASH_CODE] = "record_hash_code",
      [GENERATED_RECORD_TO_STRING] = "record_to_string",
      [GENERATED_PROXY] = "proxy",
      [GENERATED_BRIDGE] = "bridge",
  };
  registry_push(L, binding, REGISTRY_LUA_FUNCTIONS);
  lua_getfield(L, -1, "generate_body");
  lua_replace(L, -2);
  lua_pushstring(L, generator_names[method->generated_body]);
  if (method->generated_body == GENERATED_PROXY)
    push_reflected_member(L, binding, &get_target_method(method)->member);
  else if (method->generated_body == GENERATED_BRIDGE)
    push_bridge_target(L, binding, method);
  else if (method->generated_body == GENERATED_GETTER)
    lua_pushstring(L, get_getter_field(method)->member.name->text);
  else
    push_components(L, method->member.owner);
  push_class(L, binding, method->member.owner);
  registry_push(L, binding, REGISTRY_BINDING);
  lua_call(L, 4, 1);
}

static int install_bodies(lua_State *L) {
  Class *klass = lua_touserdata(L, 1);
  BindingState *binding = get_binding(klass->universe);
  push_class(L, binding, klass);
  push_user_table(L, 2, CLASS_MEMBERS);
  for (uint32_t i = 0; i < klass->members.count; i++, lua_settop(L, 3)) {
    Member *member = klass->members.items[i];
    if (!member_awaits_generated_body(member)) continue;
    push_body(L, binding, (Method *)member);
    if (!member_awaits_generated_body(member)) continue; /* a finalizer has linked or redefined the class */
    MemberSpec spec = {.body.kind = IMPLEMENTATION_EMBEDDER, .member = member};
    set_body(L, 3, &spec);
    ((Method *)member)->body = spec.body;
  }
  return 0;
}

Status generate_lua_bodies(Universe *universe, Class *klass) {
  return binding_run_hook(get_binding(universe), install_bodies, klass);
}

/* Takes a class, or a name that `loader` resolves, and leaves the class on the stack. */
static Class *push_interface(lua_State *L, BindingState *binding, Loader *loader, lua_Integer position) {
  Class *interface;
  const ClassProxy *class_proxy = test_userdata(L, binding, lua_gettop(L), USERDATA_CLASS);
  if (class_proxy) return class_proxy->klass;
  if (lua_type(L, -1) != LUA_TSTRING)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT,
                "interface %lld of the proxy: expected a class of this runtime or its name, got %s",
                (long long)position, luaL_typename(L, -1));
  CHECK(binding, loader_load(&binding->runtime->loader_graph, loader, check_string(L, -1), &interface));
  return interface;
}

int loader_create_proxy(lua_State *L) {
  static const char *const fields[] = {"private final java.lang.Object $handler"};
  BindingState *binding = binding_enter(L);
  Class *interfaces[MAX_INTERFACES + 1], *klass;
  ProxyRequest request = {check_loader(L, binding, 1), interfaces, 0, fields, 1};
  if (!lua_istable(L, 2)) raise_argument_error(L, binding, 2, "a list of interfaces");
  if (to_method_implementation(L, 3).kind != IMPLEMENTATION_EMBEDDER) raise_argument_error(L, binding, 3, "function");
  lua_Unsigned count = lua_rawlen(L, 2);
  for (; request.interface_count < count && request.interface_count <= MAX_INTERFACES; request.interface_count++) {
    lua_Integer position = (lua_Integer)request.interface_count + 1;
    luaL_checkstack(L, LUA_MINSTACK, nullptr);
    lua_rawgeti(L, 2, position);
    interfaces[request.interface_count] = push_interface(L, binding, request.loader, position);
  }
  binding_reserve_metadata(L, binding);
  CHECK(binding, proxy_get_class(&binding->runtime->reflection_cache, &request, &klass));
  push_instance(L, binding, klass);
  int proxy = lua_gettop(L);
  Field *handler = (Field *)klass->members.items[0];
  CHECK(binding, field_prepare(handler, false));
  store_field(L, binding, handler, proxy, 3);
  lua_settop(L, proxy);
  events_deliver(L, binding);
  return 1;
}
