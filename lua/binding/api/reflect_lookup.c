#include "binding/api/reflect_lookup.h"

#include "binding/api/reflected_member.h"
#include "binding/call/caller.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/class_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/events.h"
#include "binding/support/functions.h"
#include "binding/support/protected_call.h"
#include "reflect/lookup.h"

#include "reflect/access.h"

static Class *check_lookup_class(lua_State *L, BindingState *binding, bool declared) {
  Class *klass = check_class(L, binding, 1);
  if (declared && klass->universe->hooks.check_permission)
    CHECK(binding, check_declared_members_permission(get_caller_class(L, binding), klass));
  return klass;
}

static int find_member(lua_State *L, MemberKind kind, bool declared, bool required) {
  BindingState *binding = binding_enter(L);
  int first = kind == MEMBER_CONSTRUCTOR ? 2 : 3, count = lua_gettop(L) - first + 1;
  Class *klass = check_lookup_class(L, binding, declared), *types[MAX_PARAMETERS + 1];
  Query query = {kind, declared, string_view_of("<init>"), types, 0};
  if (kind != MEMBER_CONSTRUCTOR && !test_string(L, binding, 2, &query.name))
    raise_argument_error(L, nullptr, 2, "string");
  for (int i = 0; i < count && i <= MAX_PARAMETERS; i++)
    types[query.parameter_count++] = check_type(L, binding, first + i, klass);
  Member *member = lookup_cached(&binding->runtime->reflection_cache, klass, &query);
  if (!member) {
    binding_reserve_metadata(L, binding);
    CHECK(binding, lookup_uncached(&binding->runtime->reflection_cache, klass, &query, &member));
  }
  if (!member && required) binding_raise(L, binding, set_lookup_error(klass, &query));
  if (member) push_reflected_member(L, binding, member);
  if (!member) lua_pushnil(L);
  events_deliver(L, binding);
  return 1;
}

static int push_reflected_members(lua_State *L) {
  const MemberList *list = lua_touserdata(L, 2);
  lua_createtable(L, (int)list->count, 0);
  for (size_t i = 0; i < list->count; i++) {
    push_reflected_member(L, lua_touserdata(L, 1), list->items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int list_members(lua_State *L, MemberKind kind, bool declared) {
  BindingState *binding = binding_enter(L);
  Class *klass = check_lookup_class(L, binding, declared);
  binding_reserve_metadata(L, binding);
  MemberList list = {};
  Status status = CALL_CORE(binding, search_list(&binding->runtime->reflection_cache, klass, kind, declared, &list));
  if (!status) {
    lua_pushcfunction(L, push_reflected_members);
    lua_pushlightuserdata(L, binding);
    lua_pushlightuserdata(L, &list);
    if (binding_pcall(L, binding, 2, 1) != LUA_OK) status = ALBEDO_CALLBACK;
  }
  member_list_free(klass->universe, &list);
  if (status) binding_raise(L, binding, status);
  events_deliver(L, binding);
  return 1;
}

#define LOOKUPS(noun, kind)                                                                                            \
  static int get_##noun(lua_State *L) { return find_member(L, kind, false, true); }                                    \
  static int get_declared_##noun(lua_State *L) { return find_member(L, kind, true, true); }                            \
  static int get_##noun##s(lua_State *L) { return list_members(L, kind, false); }                                      \
  static int get_declared_##noun##s(lua_State *L) { return list_members(L, kind, true); }

LOOKUPS(method, MEMBER_METHOD)
LOOKUPS(field, MEMBER_FIELD)
LOOKUPS(constructor, MEMBER_CONSTRUCTOR)

static int find_method(lua_State *L) { return find_member(L, MEMBER_METHOD, false, false); }
static int find_field(lua_State *L) { return find_member(L, MEMBER_FIELD, false, false); }

const FunctionSpec lookup_methods[] = {{"get_method", get_method, UNLIMITED_ARGUMENTS},
                                       {"get_methods", get_methods, 1},
                                       {"get_declared_method", get_declared_method, UNLIMITED_ARGUMENTS},
                                       {"get_declared_methods", get_declared_methods, 1},
                                       {"get_field", get_field, 2},
                                       {"get_fields", get_fields, 1},
                                       {"get_declared_field", get_declared_field, 2},
                                       {"get_declared_fields", get_declared_fields, 1},
                                       {"get_constructor", get_constructor, UNLIMITED_ARGUMENTS},
                                       {"get_constructors", get_constructors, 1},
                                       {"get_declared_constructor", get_declared_constructor, UNLIMITED_ARGUMENTS},
                                       {"get_declared_constructors", get_declared_constructors, 1},
                                       {"find_method", find_method, UNLIMITED_ARGUMENTS},
                                       {"find_field", find_field, 2},
                                       {}};
