#include "binding/call/method_binding.h"

#include "base/no_safepoint.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/class_proxy.h"
#include "binding/support/binding_state.h"
#include "binding/support/userdata_type.h"

static void refresh_stub_entry(MethodBinding *method_binding) {
  const Method *method = method_binding->method;
  bool is_ready = method->entry && binding_allows_fast_paths(method_binding->binding);
  method_binding->entry = (StubEntry)method->entry;
  method_binding->argument_bytes = is_ready ? method->parameter_count * (ptrdiff_t)sizeof(StackSlot) : PTRDIFF_MAX;
}

void update_method_binding_entry(Universe *, Method *method) {
  if (method->embedder_data) refresh_stub_entry(method->embedder_data);
}

static void refresh_method_bindings(BindingState *binding) {
  const ClassLoaderGraph *loader_graph = &binding->runtime->loader_graph;
  for (size_t i = 0; i < loader_graph->loaders.count; i++)
    for (const Class *klass = loader_graph->loaders.items[i]->classes; klass; klass = klass->next)
      for (const Accessor *accessor = class_get_accessors(klass); accessor; accessor = accessor->next)
        update_method_binding_entry(klass->universe, accessor->descriptor.root);
}

static Scalar get_guarded_result_type(const Method *method) {
  for (unsigned i = 0; i < method->parameter_count; i++)
    if (parameter_is_output(&method->parameters[i])) return SCALAR_NONE;
  return method->member.type.resolved->scalar;
}

/* The MethodBinding replaces the body in the class's CLASS_MEMBERS table, and holds the body as a user value. */
static void create_method_binding(lua_State *L, BindingState *binding, Method *method) {
  ASSERT_SAFEPOINT_ALLOWED();
  ASSERT(method->resolved);
  lua_Integer key = (lua_Integer)method->member.position + 1;
  luaL_checkstack(L, 8, nullptr);
  ClassProxy *class_proxy = push_class(L, binding, method->member.owner);
  push_user_table(L, -1, CLASS_MEMBERS);
  MethodBinding *method_binding =
      create_userdata(L, binding, USERDATA_METHOD_BINDING, sizeof *method_binding, METHOD_BINDING_USER_VALUES);
  if (!method->embedder_data) { /* a finalizer may have created one during the allocations */
    *method_binding = (MethodBinding){.method = method,
                                      .object_metatable = binding->metatables[USERDATA_OBJECT],
                                      .class_proxy = class_proxy,
                                      .binding = binding,
                                      .descriptors = {{method, 0}, {method, CALL_WRAP_EXCEPTIONS}},
                                      .result = get_guarded_result_type(method)};
    refresh_stub_entry(method_binding);
    lua_pushvalue(L, -3);
    lua_setiuservalue(L, -2, METHOD_BINDING_CLASS);
    lua_rawgeti(L, -2, key);
    lua_setiuservalue(L, -2, METHOD_BINDING_BODY);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, key);
    method->embedder_data = method_binding;
  }
  lua_pop(L, 3);
}

MethodBinding *push_method_binding(lua_State *L, BindingState *binding, Method *method) {
  if (!method->embedder_data) create_method_binding(L, binding, method);
  if (binding->uses_lua_internals) {
    stack_push_userdata(L, method->embedder_data, METHOD_BINDING_USER_VALUES);
    return method->embedder_data;
  }
  push_class(L, binding, method->member.owner);
  lua_getiuservalue(L, -1, CLASS_MEMBERS);
  lua_rawgeti(L, -1, (lua_Integer)method->member.position + 1);
  lua_replace(L, -3);
  lua_pop(L, 1);
  return method->embedder_data;
}

/* Replaces the MethodBinding on top with its keepalive token, or pops it and returns false. Allocates nothing. */
static bool replace_with_keepalive(lua_State *L) {
  int method_binding = lua_gettop(L);
  bool has_table = lua_getiuservalue(L, method_binding, METHOD_BINDING_KEEPALIVE) == LUA_TTABLE;
  lua_pushnil(L);
  bool has_token = has_table && lua_next(L, method_binding + 1);
  if (has_token) lua_copy(L, -2, method_binding);
  lua_settop(L, method_binding - !has_token);
  return has_token;
}

bool method_binding_holds_accessor(Universe *universe, Method *method) {
  const MethodBinding *method_binding = method->embedder_data;
  if (!method_binding) return false;
  if (method_binding->keeps_accessor && !accessor_owns_stub(method_get_accessor(method))) return true;
  BindingState *binding = get_binding(universe);
  push_method_binding(binding->registry_thread, binding, method);
  bool has_token = replace_with_keepalive(binding->registry_thread);
  lua_pop(binding->registry_thread, has_token);
  return has_token;
}

void push_accessor_keepalive(lua_State *L, BindingState *binding, Method *method) {
  ASSERT_SAFEPOINT_ALLOWED();
  push_method_binding(L, binding, method);
  if (replace_with_keepalive(L)) return;
  int keepalive = lua_gettop(L) + 1;
  lua_newuserdatauv(L, 0, 1);
  push_weak_table(L, binding, REGISTRY_WEAK_KEYS, 0, 1);
  push_method_binding(L, binding, method);
  if (replace_with_keepalive(L)) { /* a finalizer created one during the allocations */
    lua_replace(L, keepalive);
  } else {
    lua_pushvalue(L, keepalive);
    lua_pushboolean(L, true);
    lua_rawset(L, keepalive + 1);
    push_method_binding(L, binding, method);
    lua_pushvalue(L, keepalive + 1);
    lua_setiuservalue(L, -2, METHOD_BINDING_KEEPALIVE);
    lua_setiuservalue(L, keepalive, 1);
  }
  lua_settop(L, keepalive);
}

void binding_update_fast_paths(BindingState *binding) {
  for (int kind = 0; kind < RUNTIME_TYPE_COUNT; kind++)
    binding->fast_metatables[kind] = binding_allows_fast_paths(binding) ? binding->metatables[kind] : binding;
  if (binding->reflection.is_shared || binding->reflection.boxes_values || binding->runtime->universe.jdk_profile)
    binding->fast_metatables[USERDATA_METHOD] = binding;
  if (binding->reflection.boxes_values) binding->fast_metatables[USERDATA_FIELD] = binding;
  refresh_method_bindings(binding);
}
