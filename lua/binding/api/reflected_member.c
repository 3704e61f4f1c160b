#include "binding/api/reflected_member.h"

#include "base/no_safepoint.h"
#include "binding/call/caller.h"
#include "binding/call/method_binding.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/functions.h"
#include "binding/support/userdata_type.h"
#include "reflect/access.h"
#include "reflect/field.h"

void push_reflected_copy(lua_State *L, BindingState *binding, Member *member) {
  ASSERT_SAFEPOINT_ALLOWED();
  static const UserdataType userdata_types[] = {
      [MEMBER_FIELD] = USERDATA_FIELD, [MEMBER_METHOD] = USERDATA_METHOD, [MEMBER_CONSTRUCTOR] = USERDATA_CONSTRUCTOR};
  bool is_field = member->kind == MEMBER_FIELD;
  ReflectedMember *reflected =
      create_userdata(L, binding, userdata_types[member->kind], sizeof *reflected, REFLECTED_MEMBER_USER_VALUES);
  if (is_field)
    push_class(L, binding, member->owner);
  else
    push_accessor_keepalive(L, binding, (Method *)member);
  lua_setiuservalue(L, -2, 1);
  *reflected = (ReflectedMember){member, is_field ? nullptr : ((Method *)member)->embedder_data,
                                 member_is_public(member), false, member_is_static(member)};
}

/* Pushes the table of the members of `klass` that scripts hold. Its values are weak, since each keeps an accessor. */
static void push_shared_members(lua_State *L, BindingState *binding, Class *klass) {
  push_class(L, binding, klass);
  while (lua_getiuservalue(L, -1, CLASS_REFLECTED_MEMBERS) != LUA_TTABLE) {
    lua_pop(L, 1);
    push_weak_table(L, binding, REGISTRY_WEAK_VALUES, (int)klass->members.count, 0);
    bool is_absent = lua_getiuservalue(L, -2, CLASS_REFLECTED_MEMBERS) != LUA_TTABLE; /* a finalizer may have run */
    lua_pop(L, is_absent ? 1 : 2);
    if (is_absent) lua_setiuservalue(L, -2, CLASS_REFLECTED_MEMBERS);
  }
  lua_replace(L, -2);
}

static bool try_push_shared_member(lua_State *L, int shared_members, const Member *member) {
  if (lua_rawgeti(L, shared_members, (lua_Integer)member->position + 1) != LUA_TNIL) return true;
  lua_pop(L, 1);
  return false;
}

/* As push_shared_members and try_push_shared_member, with fewer calls into Lua. */
static bool try_push_shared_member_fast(lua_State *L, const Member *member) {
  const ClassProxy *class_proxy = member->owner->embedder_data;
  if (!class_proxy) return false;
  const StackSlot *shared_members = get_user_value(class_proxy, CLASS_USER_VALUES, CLASS_REFLECTED_MEMBERS);
  if (slot_has_tag(shared_members, TAG_NIL)) return false;
  StackSlot *result = stack_push(L);
  slot_copy(result, shared_members);
  bool is_found = try_push_shared_member(L, -1, member);
  if (is_found) slot_copy(result, result + 1);
  stack_set_top(L, result + is_found);
  return is_found;
}

/* The flag also makes a final instance field writable. */
static bool depends_on_accessible_flag(const Member *member) {
  return !member_is_public(member) ||
         (member->kind == MEMBER_FIELD && (member->modifiers & (MOD_FINAL | MOD_STATIC)) == MOD_FINAL);
}

void push_reflected_member(lua_State *L, BindingState *binding, Member *member) {
  if (depends_on_accessible_flag(member)) {
    push_reflected_copy(L, binding, member);
    return;
  }
  if (binding->uses_lua_internals && try_push_shared_member_fast(L, member)) return;
  push_shared_members(L, binding, member->owner);
  int shared_members = lua_gettop(L);
  if (!try_push_shared_member(L, shared_members, member)) {
    push_reflected_copy(L, binding, member);
    if (!try_push_shared_member(L, shared_members, member)) { /* a finalizer may have looked it up */
      lua_pushvalue(L, -1);
      lua_rawseti(L, shared_members, (lua_Integer)member->position + 1);
    }
  }
  lua_copy(L, -1, shared_members);
  lua_settop(L, shared_members);
}

void check_reflected_access(lua_State *L, BindingState *binding, const ReflectedMember *reflected, int receiver) {
  Universe *universe = &binding->runtime->universe;
  if (reflected->accessible)
    RECORD_STEP(universe, "check", "access to %s: skipped, as it is accessible",
                format_member_name(reflected->member).text);
  if (reflected->accessible ||
      (reflected->skips_access_check && !binding->explain_depth && !(receiver && lua_isnoneornil(L, receiver))))
    return;
  Value value = receiver ? to_value(L, binding, receiver) : value_from_reference(nullptr);
  CHECK(binding, access_check(get_caller_class(L, binding), reflected->member,
                              receiver ? value_get_class(universe, &value) : reflected->member->owner));
}

static ReflectedMember *test_reflected_member(lua_State *L, const BindingState *binding, int index) {
  ReflectedMember *reflected = nullptr;
  for (UserdataType userdata_type = USERDATA_METHOD; !reflected && userdata_type <= USERDATA_FIELD; userdata_type++)
    reflected = test_userdata(L, binding, index, userdata_type);
  return reflected;
}

ReflectedMember *check_reflected_member(lua_State *L) {
  BindingState *binding = binding_enter(L);
  ReflectedMember *reflected = test_reflected_member(L, binding, 1);
  if (!reflected) raise_argument_error(L, binding, 1, "a method, a constructor or a field");
  return reflected;
}

static int get_name(lua_State *L) {
  lua_pushstring(L, check_reflected_member(L)->member->name->text);
  return 1;
}

static int get_class(lua_State *L) {
  push_class(L, get_upvalue_binding(L), check_reflected_member(L)->member->owner);
  return 1;
}

static int get_modifiers(lua_State *L) {
  push_modifiers(L, member_get_written_modifiers(check_reflected_member(L)->member));
  return 1;
}

static int get_flags(lua_State *L) {
  lua_pushinteger(L, check_reflected_member(L)->member->modifiers);
  return 1;
}

int test_member_flag(lua_State *L, Modifier flag) {
  lua_pushboolean(L, check_reflected_member(L)->member->modifiers & flag);
  return 1;
}

static int is_synthetic(lua_State *L) { return test_member_flag(L, MOD_SYNTHETIC); }

static int get_accessible(lua_State *L) {
  lua_pushboolean(L, check_reflected_member(L)->accessible);
  return 1;
}

static int get_id(lua_State *L) {
  const Member *member = check_reflected_member(L)->member;
  size_t length = member_format_id(member, nullptr, 0);
  luaL_Buffer id;
  member_format_id(member, luaL_buffinitsize(L, &id, length + 1), length + 1);
  luaL_pushresultsize(&id, length);
  return 1;
}

static int set_accessible(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  ReflectedMember *reflected = check_reflected_member(L);
  if (!lua_isboolean(L, 2)) raise_argument_error(L, binding, 2, "true or false");
  if (binding->runtime->universe.hooks.check_permission)
    CHECK(binding, check_permission(get_caller_class(L, binding), "suppressAccessChecks"));
  reflected->accessible = lua_toboolean(L, 2);
  reflected->skips_access_check = reflected->accessible || member_is_public(reflected->member);
  lua_settop(L, 1);
  return 1;
}

static int describe_accessor(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  const ReflectedMember *reflected = check_reflected_member(L);
  const Method *method = reflected->method_binding ? reflected->method_binding->method : nullptr;
  AccessorStatus status = method ? accessor_get_status(method) : (AccessorStatus){};
  const char *reason = method ? accessor_get_reason(&binding->runtime->call_runtime, method)
                              : "a field is read by its offset, and needs no stub";
  lua_createtable(L, 0, 4);
  lua_pushstring(L, status.code_bytes ? "generated" : "generic");
  lua_setfield(L, -2, "tier");
  lua_pushinteger(L, (lua_Integer)status.calls);
  lua_setfield(L, -2, "calls");
  lua_pushinteger(L, (lua_Integer)status.code_bytes);
  lua_setfield(L, -2, "code_bytes");
  if (status.loader) push_loader(L, binding, status.loader);
  if (!status.loader) lua_pushstring(L, reason);
  lua_setfield(L, -2, status.loader ? "loader" : "reason");
  return 1;
}

static int compare_members(lua_State *L) {
  const ReflectedMember *a = test_reflected_member(L, get_upvalue_binding(L), 1),
                        *b = test_reflected_member(L, get_upvalue_binding(L), 2);
  lua_pushboolean(L, a && b && a->member == b->member);
  return 1;
}

static int member_to_string(lua_State *L) {
  if (push_if_closed(L, get_upvalue_binding(L),
                     test_reflected_member(L, get_upvalue_binding(L), 1) ? get_userdata_type(L, 1, nullptr)
                                                                         : USERDATA_METHOD))
    return 1;
  const Member *member = check_reflected_member(L)->member;
  push_modifiers(L, member_get_written_modifiers(member));
  lua_pushstring(L, member_get_written_modifiers(member) ? " " : "");
  get_id(L);
  lua_concat(L, 3);
  return 1;
}

const luaL_Reg member_metamethods[] = {{"__eq", compare_members}, {"__tostring", member_to_string}, {}};
const FunctionSpec member_methods[] = {{"set_accessible", set_accessible, 2}, {"accessor", describe_accessor, 1}, {}};
const luaL_Reg member_properties[] = {{"name", get_name},
                                      {"class", get_class},
                                      {"modifiers", get_modifiers},
                                      {"id", get_id},
                                      {"accessible", get_accessible},
                                      {"flags", get_flags},
                                      {"is_synthetic", is_synthetic},
                                      {}};
