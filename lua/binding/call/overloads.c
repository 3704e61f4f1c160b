#include "binding/call/overloads.h"

#include "base/no_safepoint.h"
#include "binding/call/caller.h"
#include "binding/call/delegate.h"
#include "binding/call/invoke.h"
#include "binding/call/method_binding.h"
#include "binding/call/struct_constructor.h"
#include "binding/gc/object_proxy.h"
#include "binding/gc/safepoint.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/protected_call.h"
#include "binding/support/userdata_type.h"
#include "model/instance.h"
#include "model/types.h"
#include "reflect/access.h"
#include "reflect/direct_access.h"
#include "reflect/field.h"

typedef struct Candidates {
  MemberList fields;
  OverloadSet *overloads;
} Candidates;

static int copy_candidates(lua_State *L) {
  const Candidates *candidates = lua_touserdata(L, 1);
  size_t field_count = candidates->fields.count, set_bytes = overloads_get_size(candidates->overloads);
  MemberSet *member_set = lua_newuserdatauv(L, sizeof *member_set + (field_count + 1) * sizeof(Member *) + set_bytes,
                                            MEMBER_SET_USER_VALUES);
  member_set->field_count = (uint32_t)field_count;
  member_set->method_count = candidates->overloads->count;
  for (size_t i = 0; i < field_count; i++) member_set->members[i] = candidates->fields.items[i];
  member_set->members[field_count] =
      member_set->method_count ? &candidates->overloads->items[0].method->member : nullptr;
  member_set->overloads = memcpy(&member_set->members[field_count + 1], candidates->overloads, set_bytes);
  return 1;
}

static MemberSet *push_new_member_set(lua_State *L, BindingState *binding, Class *klass, AccessMode mode,
                                      StringView name) {
  static const CallKind call_kinds[] = {
      [ACCESS_INSTANCE] = CALL_VIRTUAL, [ACCESS_STATIC] = CALL_STATIC, [ACCESS_SUPER] = CALL_SUPER};
  Universe *universe = klass->universe;
  Candidates candidates = {};
  Symbol *symbol = symbol_find(universe, name);
  Status status =
      mode == ACCESS_SUPER ? ALBEDO_OK : direct_list_fields(klass, symbol, mode == ACCESS_STATIC, &candidates.fields);
  if (!status) status = CALL_CORE(binding, overloads_create(klass, symbol, call_kinds[mode], &candidates.overloads));
  if (!status) {
    lua_pushcfunction(L, copy_candidates);
    lua_pushlightuserdata(L, &candidates);
    if (binding_pcall(L, binding, 1, 1) != LUA_OK) status = ALBEDO_CALLBACK;
  }
  member_list_free(universe, &candidates.fields);
  memory_free(&universe->memory, candidates.overloads);
  if (status) binding_raise(L, binding, status);
  MemberSet *member_set = lua_touserdata(L, -1);
  member_set->klass = klass;
  member_set->mode = mode;
  return member_set;
}

/* Pushes the class's table from names to MemberSets for `mode`. CLASS_RESOLVED_MEMBERS holds one for each mode. */
static void push_resolved_members(lua_State *L, int class_index, ClassProxy *class_proxy, AccessMode mode) {
  if (class_proxy->resolved_members_stale) {
    class_proxy->resolved_members_stale = false;
    lua_pushnil(L);
    lua_setiuservalue(L, class_index, CLASS_RESOLVED_MEMBERS);
  }
  push_user_table(L, class_index, CLASS_RESOLVED_MEMBERS);
  if (lua_rawgeti(L, -1, mode + 1) != LUA_TTABLE) {
    lua_pop(L, 1);
    lua_newtable(L);
    if (lua_rawgeti(L, -2, mode + 1) == LUA_TTABLE)
      lua_replace(L, -2);
    else
      lua_pop(L, 1);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, mode + 1);
  }
  lua_replace(L, -2);
}

MemberSet *push_member_set(lua_State *L, BindingState *binding, ClassProxy *class_proxy, AccessMode mode, int name) {
  ASSERT_SAFEPOINT_ALLOWED();
  Class *klass = class_proxy->klass;
  if (mode == ACCESS_SUPER && !klass->super)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "%s has no superclass", klass->name->text);
  name = lua_absindex(L, name);
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  push_class(L, binding, klass);
  bool has_reserved_metadata = false;
  for (int class_index = lua_gettop(L);; lua_settop(L, class_index)) {
    uint32_t generation = klass->generation;
    push_resolved_members(L, class_index, class_proxy, mode);
    lua_pushvalue(L, name);
    MemberSet *member_set = (lua_rawget(L, -2), lua_touserdata(L, -1));
    if (!member_set) {
      if (!has_reserved_metadata)
        binding_reserve_metadata(L,
                                 binding); /* only once, since its event handlers may redefine the class every time */
      has_reserved_metadata = true;
      member_set =
          push_new_member_set(L, binding, mode == ACCESS_SUPER ? klass->super : klass, mode, check_string(L, name));
      member_set->subclass = klass;
      lua_pushvalue(L, class_index);
      lua_setiuservalue(L, -2, MEMBER_SET_CLASS);
      lua_pushvalue(L, name);
      if (lua_rawget(L, class_index + 1) != LUA_TNIL) continue; /* a script created one meanwhile */
      lua_copy(L, name, -1);
      lua_pushvalue(L, -2);
      if (member_set->field_count + member_set->method_count) lua_rawset(L, class_index + 1);
      lua_settop(L, class_index + 3);
    }
    if (generation != klass->generation) continue;
    lua_replace(L, class_index);
    lua_settop(L, class_index);
    return member_set;
  }
}

[[gnu::noinline]] static Method *choose_by_arguments(lua_State *L, BindingState *binding, const OverloadSet *set,
                                                     const Class *receiver_class, int first, int count) {
  if (count > MAX_PARAMETERS) count = MAX_PARAMETERS + 1;
  Value values[count + 1];
  OverloadQuery query = {set->ignores_caller ? nullptr : get_caller_class(L, binding), receiver_class, values,
                         (size_t)count, 0};
  Method *chosen = nullptr;
  while (!chosen) {
    to_values(L, binding, first, count, values);
    CHECK(binding, overloads_choose(set, &query, &chosen));
  }
  CHECK(binding, method_resolve(chosen));
  return chosen;
}

static inline const Overload *find_exact_overload(lua_State *L, const BindingState *binding, const OverloadSet *set,
                                                  int first, size_t count) {
  constexpr size_t MAX_EXACT_ARGUMENTS = 16; /* bounds this frame, which stays on the C stack while the body runs */
  const Class *types[MAX_EXACT_ARGUMENTS];
  if (count > MAX_EXACT_ARGUMENTS) return nullptr;
  for (size_t i = 0; i < count; i++) {
    Value value = to_value(L, binding, first + (int)i);
    if (!(types[i] = overloads_get_exact_type(&binding->runtime->universe, &value))) return nullptr;
  }
  return overloads_find_exact(set, types, count);
}

/* `receiver_class` is the receiver's class, for the check of protected access. */
static inline MethodBinding *choose_overload(lua_State *L, BindingState *binding, const MemberSet *member_set,
                                             const Class *receiver_class, int first) {
  const OverloadSet *set = member_set->overloads;
  int count = lua_gettop(L) - first + 1;
  const Overload *match = overloads_find_by_arity(set, (size_t)count);
  if (!match) match = find_exact_overload(L, binding, set, first, (size_t)count);
  bool is_chosen =
      match && match->method->resolved &&
      (match->ignores_caller || overloads_confirm_match(set, match, get_caller_class(L, binding), receiver_class));
  Method *chosen =
      is_chosen ? match->method : choose_by_arguments(L, binding, set, receiver_class, first, count < 0 ? 0 : count);
  MethodBinding *method_binding = get_method_binding(L, binding, chosen);
  method_binding->keeps_accessor = true;
  return method_binding;
}

/* Calls the superclass's implementation, even if the receiver's class overrides it. */
static int call_super(lua_State *L, BindingState *binding, const MemberSet *member_set, int first) {
  ASSERT(member_set->mode == ACCESS_SUPER);
  const Class *subclass = member_set->subclass;
  if (lua_gettop(L) < first - 1) lua_settop(L, first - 1);
  MethodBinding *method_binding = choose_overload(L, binding, member_set, subclass, first);
  Method *target;
  Value receiver = to_value(L, binding, first - 1);
  if (receiver.kind == ALBEDO_NULL) CHECK(binding, receiver_check(&method_binding->method->member, &receiver));
  if (!value_is_assignable(subclass, &receiver))
    binding_raise(
        L, binding,
        set_type_mismatch_error(subclass, &receiver, "the receiver of a call through %s.super", subclass->name->text));
  CHECK(binding, dispatch_select(member_set->klass, method_binding->method, &target));
  receiver = to_value(L, binding, first - 1);
  if (!binding->uses_lua_internals || receiver.kind != ALBEDO_OBJECT ||
      !is_stub_ready(L, method_binding, get_stack_slot(L, first)))
    return call_general(L, binding, &method_binding->descriptors[0], first, target);
  if (is_object_constructor(target)) return 0;
  return method_binding->entry(L, get_stack_slot(L, first), &method_binding->descriptors[0], target,
                               object_get_fields(receiver.as.object));
}

static int call_overloaded(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const MemberSet *member_set = lua_touserdata(L, lua_upvalueindex(2));
  if (member_set->mode == ACCESS_SUPER) return call_super(L, binding, member_set, 2);
  int first = member_set->mode == ACCESS_STATIC ? 1 : 2;
  const ObjectProxy *receiver = first == 2 ? test_userdata(L, binding, 1, USERDATA_OBJECT) : nullptr;
  MethodBinding *method_binding =
      choose_overload(L, binding, member_set, receiver ? receiver->class_proxy->klass : member_set->klass, first);
  return call_method_binding(L, binding, method_binding, &method_binding->descriptors[0], first);
}

bool is_overloaded_function(lua_CFunction function) { return function == call_overloaded; }

void push_member_function(lua_State *L, BindingState *binding, int index) {
  index = lua_absindex(L, index);
  if (lua_getiuservalue(L, index, MEMBER_SET_FUNCTION) == LUA_TFUNCTION) return;
  lua_pop(L, 1);
  const MemberSet *member_set = lua_touserdata(L, index);
  ASSERT(member_set->method_count > 0);
  Method *method = (Method *)member_set->members[member_set->field_count];
  if (member_set->method_count == 1 && member_set->mode != ACCESS_SUPER && member_is_public(&method->member)) {
    CHECK(binding, method_resolve(method));
    push_delegate(L, binding, method, 0);
  } else {
    lua_pushvalue(L, index);
    binding_push_closure(L, binding, call_overloaded, 1);
  }
  /* A finalizer may have created the function meanwhile, and the member cache may point at that one. */
  if (lua_getiuservalue(L, index, MEMBER_SET_FUNCTION) == LUA_TFUNCTION) {
    lua_replace(L, -2);
    return;
  }
  lua_copy(L, -2, -1);
  lua_setiuservalue(L, index, MEMBER_SET_FUNCTION);
}

/* Replaces index 1 with the MemberSet of the constructors. That anchors the class, and the set itself, which a
   redefinition may drop from the class. */
static const MemberSet *load_constructors(lua_State *L, BindingState *binding, ClassProxy *class_proxy,
                                          AccessMode mode) {
  const MemberSet **cached = mode == ACCESS_SUPER ? &class_proxy->super_constructors : &class_proxy->constructors;
  if (LIKELY(*cached && binding->uses_lua_internals)) {
    slot_set_userdata(get_stack_slot(L, 1), *cached, MEMBER_SET_USER_VALUES);
    return *cached;
  }
  lua_pushliteral(L, "<init>");
  const MemberSet *member_set = push_member_set(L, binding, class_proxy, mode, -1);
  lua_replace(L, 1);
  lua_pop(L, 1);
  if (member_set->method_count) return *cached = member_set;
  CHECK(binding, instance_prepare(member_set->klass));
  binding_raise(
      L, binding,
      set_missing_member_error(member_set->klass, string_view_of("<init>"), false, ALBEDO_NO_SUCH_METHOD_DIRECT));
}

int construct_instance(lua_State *L) {
  BindingState *binding = binding_enter(L);
  ClassProxy *class_proxy = check_userdata(L, binding, 1, USERDATA_CLASS);
  Class *klass = class_proxy->klass;
  if (klass->modifiers & MOD_ABSTRACT) CHECK(binding, instance_prepare(klass));
  if (lua_gettop(L) > 1 && struct_takes_initializers(klass)) return construct_struct(L, binding, klass);
  const MemberSet *member_set = load_constructors(L, binding, class_proxy, ACCESS_INSTANCE);
  MethodBinding *method_binding = choose_overload(L, binding, member_set, klass, 2);
  if (member_set == class_proxy->constructors && member_is_public(&method_binding->method->member) &&
      overloads_find_by_arity(member_set->overloads, method_binding->method->parameter_count))
    class_proxy->constructor = method_binding;
  return call_constructor(L, binding, method_binding, 0);
}

int construct_instance_fast(lua_State *L) {
  StackSlot *function = get_stack_slot(L, 0);
  BindingState *binding = get_upvalue_memory(function, 1, BINDING_USER_VALUES);
  if (UNLIKELY(stack_get_top(L) < function + 2 ||
               !slot_has_metatable(function + 1, binding->fast_metatables[USERDATA_CLASS])))
    return construct_instance(L);
  MethodBinding *method_binding = ((ClassProxy *)slot_get_userdata(function + 1, CLASS_USER_VALUES))->constructor;
  return LIKELY(method_binding) && is_stub_ready(L, method_binding, function + 2)
             ? call_constructor(L, binding, method_binding, 0)
             : construct_instance(L);
}

int construct_superclass(lua_State *L) {
  BindingState *binding = binding_enter(L);
  ClassProxy *class_proxy = *(ClassProxy **)check_userdata(L, binding, 1, USERDATA_SUPER);
  return call_super(L, binding, load_constructors(L, binding, class_proxy, ACCESS_SUPER), 3);
}
