#include "binding/marshal/class_proxy.h"

#include "binding/gc/object_proxy.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/userdata_type.h"
#include "model/types.h"

void class_proxy_advance_version(BindingState *binding, ClassProxy *class_proxy) {
  class_proxy->version = ++binding->class_proxies->last_version;
}

void class_proxy_reset(BindingState *binding, ClassProxy *class_proxy) {
  class_proxy_advance_version(binding, class_proxy);
  class_proxy->deferred_access_count = 0;
  for (int mode = 0; mode < ACCESS_MODE_COUNT; mode++) class_proxy->member_cache[mode] = EMPTY_HASH_MAP;
  class_proxy->constructors = class_proxy->super_constructors = nullptr;
  class_proxy->constructor = nullptr;
  class_proxy->resolved_members_stale = true;
}

void push_user_table(lua_State *L, int index, int user_value_index) {
  index = lua_absindex(L, index);
  if (lua_getiuservalue(L, index, user_value_index) == LUA_TTABLE) return;
  lua_pop(L, 1);
  lua_newtable(L);
  if (lua_getiuservalue(L, index, user_value_index) == LUA_TTABLE) { /* a finalizer created one during the allocation */
    lua_replace(L, -2);
    return;
  }
  lua_copy(L, -2, -1);
  lua_setiuservalue(L, index, user_value_index);
}

ClassProxy *class_proxy_create(lua_State *L, BindingState *binding, int loader_index) {
  loader_index = lua_absindex(L, loader_index);
  loader_anchor(L, binding, loader_index);
  ClassProxy *class_proxy = create_userdata(L, binding, USERDATA_CLASS, sizeof *class_proxy, CLASS_USER_VALUES);
  class_proxy_reset(binding, class_proxy);
  lua_pushvalue(L, loader_index);
  lua_setiuservalue(L, -2, CLASS_LOADER);
  push_user_table(L, loader_index, LOADER_CLASSES);
  lua_pushvalue(L, -2);
  lua_rawsetp(L, -2, class_proxy);
  lua_pop(L, 1);
  return class_proxy;
}

void class_proxy_discard(lua_State *L, int loader_index, ClassProxy *class_proxy) {
  lua_getiuservalue(L, loader_index, LOADER_CLASSES);
  lua_pushnil(L);
  lua_rawsetp(L, -2, class_proxy);
  lua_pop(L, 1);
}

ClassProxy *push_class(lua_State *L, BindingState *binding, Class *klass) {
  if (klass->embedder_data && binding->uses_lua_internals) {
    stack_push_userdata(L, klass->embedder_data, CLASS_USER_VALUES);
    return klass->embedder_data;
  }
  luaL_checkstack(L, 8, nullptr);
  push_loader(L, binding, klass->loader_data);
  if (!klass->embedder_data) {
    ClassProxy *class_proxy = class_proxy_create(L, binding, -1);
    class_proxy->klass = klass;
    if (!klass->embedder_data) klass->embedder_data = class_proxy; /* unless a finalizer has set it */
    lua_pop(L, 1);
  }
  lua_getiuservalue(L, -1, LOADER_CLASSES);
  lua_rawgetp(L, -1, klass->embedder_data);
  lua_replace(L, -3);
  lua_pop(L, 1);
  return klass->embedder_data;
}

Class *check_type(lua_State *L, BindingState *binding, int index, Class *context) {
  Class *type;
  StringView name;
  if (test_string(L, binding, index, &name)) {
    CHECK(binding, type_parse(&binding->runtime->universe, binding->runtime->loader_graph.app, context, name, &type));
    return type;
  }
  const ClassProxy *class_proxy = test_userdata(L, binding, index, USERDATA_CLASS);
  if (!class_proxy) raise_argument_error(L, binding, index, "a class or a type's name");
  return class_proxy->klass;
}

void push_modifiers(lua_State *L, unsigned modifiers) {
  char text[MODIFIERS_TEXT_BYTES];
  declaration_format_modifiers(modifiers, text);
  lua_pushstring(L, text);
}
