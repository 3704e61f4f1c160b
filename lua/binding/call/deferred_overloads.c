#include "binding/call/deferred_overloads.h"

#include "binding/call/invoke.h"
#include "binding/call/overloads.h"
#include "binding/marshal/convert.h"
#include "binding/support/functions.h"
#include "model/types.h"
#include "reflect/access.h"

static constexpr unsigned MIN_DEFERRED_OVERLOADS = 32;
static constexpr int MAX_DEFERRED_ARGUMENTS = 16;

/* The upvalues of the function, after the BindingState. */
enum { CLASS_UPVALUE = 2, NAME_UPVALUE, MODE_UPVALUE };

/* The only one of `klass` and its supertypes that declares `name`, if it is a class and has no such field; else
   nullptr. No overriding and no caller can then affect an exact match. */
static Class *find_sole_declarer(Class *klass, const Symbol *name) {
  Class *declarer = nullptr;
  for (Class *owner = klass; owner; owner = owner->super) {
    if (!class_find_first_named(owner, name)) continue;
    if (declarer) return nullptr;
    declarer = owner;
  }
  FOR_EACH_INTERFACE_DECLARING(interface, klass, name) return nullptr;
  return declarer && !member_table_find_by_signature(&declarer->members, name, FIELD_SIGNATURE_HASH, nullptr) ? declarer
                                                                                                              : nullptr;
}

static bool has_many_overloads(const Class *declarer, const Symbol *name, bool is_static) {
  unsigned count = 0;
  FOR_EACH_MEMBER_WITH_NAME(member, declarer, name) {
    if (member->kind != MEMBER_METHOD || member_is_static(member) != is_static) return false;
    if (++count == MIN_DEFERRED_OVERLOADS) return true;
  }
  return false;
}

/* The public method whose parameters are the exact types of the arguments from index `first` on, or nullptr. */
static Method *find_exact_method(lua_State *L, BindingState *binding, Class *klass, bool is_static, int first) {
  const Symbol *name = symbol_find(klass->universe, check_string(L, lua_upvalueindex(NAME_UPVALUE)));
  Class *declarer = find_sole_declarer(klass, name);
  const Class *types[MAX_DEFERRED_ARGUMENTS];
  int count = lua_gettop(L) - first + 1;
  if (!declarer || count < 0 || count > MAX_DEFERRED_ARGUMENTS) return nullptr;
  for (int i = 0; i < count; i++) {
    Value value = to_value(L, binding, first + i);
    if (!(types[i] = overloads_get_exact_type(klass->universe, &value))) return nullptr;
  }
  uint32_t hash = hash_parameter_types(types, (size_t)count);
  Member *member = member_table_find_by_signature(&declarer->members, name, hash, nullptr);
  if (!member || member_table_find_by_signature(&declarer->members, name, hash, member)) return nullptr;
  Method *method = (Method *)member;
  if (member->kind != MEMBER_METHOD || !member_is_public(member) || member_is_static(member) != is_static ||
      method->parameter_count != count)
    return nullptr;
  for (int i = 0; i < count; i++) {
    CHECK(binding, type_try_resolve(declarer, &method->parameters[i]));
    if (method->parameters[i].resolved != types[i]) return nullptr;
  }
  CHECK(binding, method_resolve(method));
  return method;
}

static int call_deferred(lua_State *L) {
  BindingState *binding = binding_enter(L);
  ClassProxy *class_proxy = lua_touserdata(L, lua_upvalueindex(CLASS_UPVALUE));
  AccessMode mode = (AccessMode)lua_tointeger(L, lua_upvalueindex(MODE_UPVALUE));
  int first = mode == ACCESS_STATIC ? 1 : 2;
  Method *method = find_exact_method(L, binding, class_proxy->klass, mode == ACCESS_STATIC, first);
  if (method) {
    MethodBinding *method_binding = get_method_binding(L, binding, method);
    method_binding->keeps_accessor = true;
    return call_method_binding(L, binding, method_binding, &method_binding->descriptors[0], first);
  }
  class_proxy->deferred_access_count = UINT32_MAX;
  push_member_set(L, binding, class_proxy, mode, lua_upvalueindex(NAME_UPVALUE));
  push_member_function(L, binding, -1);
  lua_remove(L, -2);
  lua_insert(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, return_all_values);
  return lua_gettop(L);
}

bool try_push_deferred_overloads(lua_State *L, BindingState *binding, ClassProxy *class_proxy, AccessMode mode,
                                 int name_index) {
  Class *klass = class_proxy->klass;
  if (!klass->generation || mode == ACCESS_SUPER || lua_type(L, name_index) != LUA_TSTRING) return false;
  const Symbol *name = symbol_find(klass->universe, check_string(L, name_index));
  const Class *declarer = find_sole_declarer(klass, name);
  /* By then the accesses have taken about as long as building the set does. */
  if (!declarer || class_proxy->deferred_access_count >= declarer->members.count / 4 ||
      !has_many_overloads(declarer, name, mode == ACCESS_STATIC))
    return false;
  class_proxy->deferred_access_count++;
  push_class(L, binding, klass);
  lua_pushvalue(L, name_index);
  lua_pushinteger(L, mode);
  binding_push_closure(L, binding, call_deferred, MODE_UPVALUE - 1);
  return true;
}
