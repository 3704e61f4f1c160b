#include "binding/marshal/callable.h"

#include "binding/gc/object_proxy.h"
#include "binding/marshal/view_table.h"
#include "binding/support/userdata_type.h"
#include "model/member.h"

ClassProxy *to_instance_class_proxy(lua_State *L, const BindingState *binding, int index) {
  const ObjectProxy *proxy = test_userdata(L, binding, index, USERDATA_OBJECT);
  if (proxy) return proxy->class_proxy;
  const StructView *view = test_userdata(L, binding, index, USERDATA_STRUCT);
  return view ? view->class_proxy : nullptr;
}

static bool declares_method(const Class *klass, const Symbol *name, bool is_static) {
  FOR_EACH_MEMBER_WITH_NAME(member, klass, name) {
    if (member->kind == MEMBER_METHOD && member_is_static(member) == is_static) return true;
  }
  return false;
}

bool class_has_method_named(Class *klass, const char *name, bool is_static) {
  const Symbol *symbol = symbol_find(klass->universe, string_view_of(name));
  if (!symbol) return false;
  for (const Class *owner = klass; owner; owner = owner->super)
    if (declares_method(owner, symbol, is_static)) return true;
  if (is_static) return false;
  FOR_EACH_INTERFACE_DECLARING(interface, klass, symbol) {
    if (declares_method(interface, symbol, false)) return true;
  }
  return false;
}

bool is_callable(lua_State *L, int index) {
  int type = lua_type(L, index);
  if (type != LUA_TTABLE && type != LUA_TUSERDATA) return type == LUA_TFUNCTION;
  BindingState *owner;
  get_userdata_type(L, index, &owner);
  if (owner && owner->close_state == RUNTIME_CLOSED) return false;
  const ClassProxy *class_proxy = owner ? to_instance_class_proxy(L, owner, index) : nullptr;
  if (class_proxy) return class_has_method_named(class_proxy->klass, "__call", false);
  if (!lua_getmetatable(L, index)) return false;
  bool has_metamethod = false;
  /* Pushing the name may run a finalizer, so this compares the keys instead. */
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    has_metamethod |= lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), "__call") == 0;
  lua_pop(L, 1);
  return has_metamethod;
}
