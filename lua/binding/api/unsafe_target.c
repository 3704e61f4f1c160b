#include "binding/api/unsafe_target.h"

#include "base/no_safepoint.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/userdata_type.h"
#include "reflect/unsafe.h"

BindingState *push_unsafe_target(lua_State *L, size_t bytes) {
  BindingState *binding;
  bool by_name = lua_type(L, 1) == LUA_TSTRING;
  if (by_name && get_userdata_type(L, 3, &binding) != USERDATA_LOADER)
    raise_argument_error(L, nullptr, 3, "the loader that knows the owner's name");
  if (!by_name && get_userdata_type(L, 1, &binding) != USERDATA_CLASS)
    raise_argument_error(L, nullptr, 1, "a class or its name");
  check_string(L, 2);
  binding_check(L, binding);
  lua_settop(L, UNSAFE_USER_VALUES);
  memset(lua_newuserdatauv(L, bytes, UNSAFE_USER_VALUES), 0, bytes);
  for (int value = 1; value <= UNSAFE_USER_VALUES; value++) {
    lua_pushvalue(L, value);
    lua_setiuservalue(L, -2, value);
  }
  return binding;
}

Member *resolve_unsafe_target(lua_State *L, BindingState *binding, int index, MemberKind kind) {
  ASSERT_SAFEPOINT_ALLOWED();
  int top = lua_gettop(L);
  Class *owner;
  Member *member;
  binding_reserve_metadata(L, binding);
  for (int value = 1; value <= UNSAFE_USER_VALUES; value++) lua_getiuservalue(L, index, value);
  if (lua_type(L, top + UNSAFE_OWNER) == LUA_TSTRING)
    CHECK(binding, loader_load(&binding->runtime->loader_graph, check_loader(L, binding, top + UNSAFE_LOADER),
                               check_string(L, top + UNSAFE_OWNER), &owner));
  else
    owner = check_class(L, binding, top + UNSAFE_OWNER);
  CHECK(binding, unsafe_resolve(owner, check_string(L, top + UNSAFE_DECLARATION), kind, &member));
  lua_settop(L, top);
  return member;
}
