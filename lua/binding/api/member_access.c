#include "binding/api/member_access.h"

#include "base/no_safepoint.h"
#include "binding/api/field_iterator.h"
#include "binding/api/operators.h"
#include "binding/api/tostring.h"
#include "binding/call/caller.h"
#include "binding/call/deferred_overloads.h"
#include "binding/call/method_binding.h"
#include "binding/call/overloads.h"
#include "binding/gc/object_proxy.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/callable.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/field_access.h"
#include "binding/marshal/struct_view.h"
#include "binding/marshal/view_location.h"
#include "binding/marshal/view_table.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/metatables.h"
#include "binding/support/userdata_type.h"
#include "model/link.h"
#include "model/nest.h"
#include "reflect/access.h"
#include "reflect/direct_access.h"

static void cache_field(lua_State *L, const Access *access, Field *field) {
  const Member *member = &field->member;
  bool is_static = member_is_static(member), is_final = member->modifiers & MOD_FINAL;
  if (access->member_set->field_count > 1 || (is_static && member->owner->state != CLASS_INITIALIZED)) return;
  uint8_t access_kind =
      field->inline_length || field_has_custom_access(field) ? MEMBER_CACHE_OTHER_FIELD : member->type.resolved->scalar;
  uint8_t public_access = member_is_public(member) ? access_kind : MEMBER_CACHE_NOTHING;
  uintptr_t offset = is_static ? (uintptr_t)field_get_static_address(field) : field->offset;
  bool is_public_struct =
      public_access != MEMBER_CACHE_NOTHING && field_is_read_as_view(field) && !field->inline_length;
  cache_member(L, access,
               (MemberCacheEntry){nullptr, is_public_struct ? MEMBER_CACHE_STRUCT_FIELD : public_access,
                                  is_final ? MEMBER_CACHE_NOTHING : public_access, access_kind, offset, field});
}

/* Pushes the MemberSet of the key at index 2. Returns false, with nothing pushed, if the key names no member and the
   class has the method `fallback_name` for such keys. */
static bool push_members_of_key(lua_State *L, Access *access, const char *fallback_name) {
  Class *klass = access->class_proxy->klass;
  bool is_string = lua_type(L, 2) == LUA_TSTRING;
  if (is_string) push_accessed_members(L, access);
  if (is_string && access->member_set->field_count + access->member_set->method_count) return true;
  if (access->mode == ACCESS_INSTANCE && class_has_method_named(klass, fallback_name, false)) {
    lua_pop(L, is_string);
    return false;
  }
  if (!is_string)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "a member of %s is named by a string, not a %s", klass->name->text,
                luaL_typename(L, 2));
  return true;
}

/* Returns nullptr if the name refers to a method. */
static Field *resolve_member(lua_State *L, const Access *access, bool is_write) {
  BindingState *binding = access->binding;
  Class *klass = access->class_proxy->klass;
  const MemberSet *member_set = access->member_set;
  bool has_method =
      member_set->method_count && !is_write && member_set->members[member_set->field_count]->kind == MEMBER_METHOD;
  bool ignores_caller =
      !binding->explain_depth &&
      (!member_set->field_count || (member_set->field_count == 1 && member_is_public(member_set->members[0])));
  const Class *caller = ignores_caller ? binding->runtime->top_level_class : get_caller_class(L, binding);
  Field *field = direct_choose_field(caller, klass, member_set->members, member_set->field_count);
  if (!field && has_method) return nullptr;
  if (!field && member_set->field_count)
    binding_raise(L, binding, set_access_error(ALBEDO_ILLEGAL_ACCESS, caller, member_set->members[0], klass));
  Status missing_status = access->mode == ACCESS_SUPER ? ALBEDO_NO_SUCH_METHOD_DIRECT : ALBEDO_NO_SUCH_FIELD_DIRECT;
  if (!field)
    binding_raise(
        L, binding,
        set_missing_member_error(member_set->klass, check_string(L, 2), access->mode == ACCESS_STATIC, missing_status));
  CHECK(binding, field_prepare(field, false));
  RECORD_STEP(klass->universe, "check", "direct access from %s to %s", caller->name->text,
              format_member_name(&field->member).text);
  cache_field(L, access, field);
  return field;
}

static int index_general(lua_State *L, BindingState *binding, ClassProxy *class_proxy, AccessMode mode) {
  Access access = {.binding = binding, .class_proxy = class_proxy, .mode = mode, .name_index = 2};
  lua_settop(L, 2);
  if (class_proxy->klass->kind == CLASS_BOX && mode == ACCESS_INSTANCE && lua_type(L, 2) == LUA_TSTRING &&
      string_view_equals(check_string(L, 2), string_view_of("value"))) {
    push_unboxed(L, binding, to_value(L, binding, 1).as.object);
    return 1;
  }
  if (try_push_deferred_overloads(L, binding, class_proxy, mode, 2)) return 1;
  if (!push_members_of_key(L, &access, "__index")) return call_special_method(L, binding, class_proxy, "__index");
  const Field *field = resolve_member(L, &access, false);
  if (field)
    push_field(L, binding, field, 1);
  else
    push_accessed_method(L, &access);
  return 1;
}

static inline FieldWriter get_field_writer(const MethodBinding *caller) {
  return caller ? (FieldWriter){caller->class_proxy->klass, caller->method, caller->is_initializer} : (FieldWriter){};
}

static int assign_general(lua_State *L, BindingState *binding, ClassProxy *class_proxy, AccessMode mode) {
  Access access = {.binding = binding, .class_proxy = class_proxy, .mode = mode, .name_index = 2};
  lua_settop(L, 3);
  if (!push_members_of_key(L, &access, "__newindex")) return call_special_method(L, binding, class_proxy, "__newindex");
  const Field *field = resolve_member(L, &access, true);
  const Member *member = &field->member;
  if (member->modifiers & MOD_FINAL)
    CHECK(binding, field_check_direct_write(field, get_field_writer(find_caller(L, binding))));
  Value value = to_value(L, binding, 3);
  const MethodBinding *caller = value.kind == ALBEDO_OBJECT && !value_is_assignable(member->type.resolved, &value)
                                    ? find_caller(L, binding)
                                    : nullptr;
  if (caller)
    CHECK(binding, direct_check_constraint(caller->class_proxy->klass, member, member->type.resolved, &value));
  store_field(L, binding, field, 1, 3);
  return 0;
}

int index_instance_member(lua_State *L, BindingState *binding, ClassProxy *class_proxy) {
  return index_general(L, binding, class_proxy, ACCESS_INSTANCE);
}

static inline ClassProxy *get_owner_class_proxy(void *memory, UserdataType userdata_type) {
  if (userdata_type == USERDATA_OBJECT) return ((ObjectProxy *)memory)->class_proxy;
  return userdata_type == USERDATA_STRUCT ? ((StructView *)memory)->class_proxy : *(ClassProxy **)memory;
}

static inline AccessMode get_access_mode(UserdataType userdata_type) {
  return userdata_type == USERDATA_STATICS ? ACCESS_STATIC
         : userdata_type == USERDATA_SUPER ? ACCESS_SUPER
                                           : ACCESS_INSTANCE;
}

static ClassProxy *check_owner_class_proxy(lua_State *L, BindingState *binding, UserdataType userdata_type) {
  return get_owner_class_proxy(check_userdata(L, binding, 1, userdata_type), userdata_type);
}

[[gnu::noinline, gnu::cold]] static int index_uncached(lua_State *L, UserdataType userdata_type) {
  BindingState *binding = binding_enter(L);
  return index_general(L, binding, check_owner_class_proxy(L, binding, userdata_type), get_access_mode(userdata_type));
}

[[gnu::noinline, gnu::cold]] static int assign_uncached(lua_State *L, UserdataType userdata_type) {
  BindingState *binding = binding_enter(L);
  return assign_general(L, binding, check_owner_class_proxy(L, binding, userdata_type), get_access_mode(userdata_type));
}

/* The guards of both fast paths. A script may call a metamethod directly, with any arguments. */
[[gnu::always_inline]] static inline const MemberCacheEntry *
find_member_cache_entry(lua_State *L, const StackSlot *function, int argument_count, UserdataType userdata_type,
                        char **address) {
  const BindingState *binding = get_upvalue_memory(function, 1, BINDING_USER_VALUES);
  if (UNLIKELY(stack_get_top(L) != function + 1 + argument_count) ||
      !slot_has_metatable(function + 1, binding->fast_metatables[userdata_type]) ||
      UNLIKELY(!slot_has_tag(function + 2, TAG_SHORT_STRING)))
    return nullptr;
  void *memory = slot_get_userdata(function + 1, userdata_type == USERDATA_STRUCT ? VIEW_USER_VALUES : 1);
  const MemberCacheEntry *entry =
      probe_member_cache(&get_owner_class_proxy(memory, userdata_type)->member_cache[get_access_mode(userdata_type)],
                         slot_get_value(function + 2).pointer);
  uintptr_t base = userdata_type == USERDATA_OBJECT   ? (uintptr_t)object_get_fields(*((ObjectProxy *)memory)->slot)
                   : userdata_type == USERDATA_STRUCT ? (uintptr_t)get_view_address(memory)
                                                      : 0;
  *address = (char *)(base + entry->offset); /* NOLINT(performance-no-int-to-ptr) */
  return entry;
}

static inline bool is_owner_access(lua_State *L, const BindingState *binding, const MemberCacheEntry *entry,
                                   bool is_write) {
  const MethodBinding *caller = entry->owner_access == MEMBER_CACHE_NOTHING ? nullptr : find_caller_fast(L, binding);
  const Member *member = entry->field_or_closure;
  if (!caller || caller->class_proxy->klass != member->owner) return false;
  return !is_write || field_is_writable_by(entry->field_or_closure, get_field_writer(caller));
}

/* The accessor of a record's component, for a caller outside its nest. */
static int index_shadowed_method(lua_State *L, const BindingState *binding, UserdataType userdata_type) {
  if (userdata_type != USERDATA_OBJECT) return index_uncached(L, userdata_type);
  const ObjectProxy *proxy = slot_get_userdata(get_stack_slot(L, 1), PROXY_USER_VALUES);
  const MemberCacheEntry *entry =
      probe_member_cache(&proxy->class_proxy->member_cache[ACCESS_INSTANCE],
                         get_shadowed_method_key(slot_get_value(get_stack_slot(L, 2)).pointer));
  const Member *field = (const Member *)entry->offset; /* NOLINT(performance-no-int-to-ptr) */
  const MethodBinding *caller = field ? find_caller_fast(L, binding) : nullptr;
  if (!field || (caller && class_has_nestmate(caller->class_proxy->klass, field->owner)))
    return index_uncached(L, userdata_type);
  slot_set(get_stack_slot(L, 2), TAG_C_CLOSURE, (RawValue){.pointer = entry->field_or_closure});
  return 1;
}

[[gnu::noinline]] static int index_cached(lua_State *L, UserdataType userdata_type, const MemberCacheEntry *entry,
                                          char *address) {
  BindingState *binding = get_upvalue_memory(get_stack_slot(L, 0), 1, BINDING_USER_VALUES);
  if (entry->read == MEMBER_CACHE_NOTHING && !is_owner_access(L, binding, entry, false))
    return index_shadowed_method(L, binding, userdata_type);
  const Field *field = entry->field_or_closure;
  if (entry->owner_access != MEMBER_CACHE_OTHER_FIELD)
    slot_load(get_stack_slot(L, 2), entry->owner_access, address);
  else if (field->holds_reference)
    push_unboxed(L, binding, *(Object **)address);
  else
    push_field(L, binding, field, 1);
  return 1;
}

/* Reads a struct-typed field, whose view may be interned already. */
[[gnu::always_inline]] static inline int index_struct_field(lua_State *L, UserdataType userdata_type,
                                                            const MemberCacheEntry *entry, char *address) {
  StackSlot *function = get_stack_slot(L, 0);
  const BindingState *binding = get_upvalue_memory(function, 1, BINDING_USER_VALUES);
  StructView key = {.offset_or_address = entry->offset, .ownership = VIEW_OWNED};
  if (LIKELY(userdata_type == USERDATA_OBJECT)) {
    key.slot = ((ObjectProxy *)slot_get_userdata(function + 1, PROXY_USER_VALUES))->slot;
    key.offset_or_address += sizeof(Object);
  } else if (userdata_type == USERDATA_STRUCT) {
    key = locate_in_view(slot_get_userdata(function + 1, VIEW_USER_VALUES), entry->offset);
  }
  key.class_proxy = ((const Member *)entry->field_or_closure)->type.resolved->embedder_data;
  return LIKELY(view_table_load(binding->views, &key, function + 2)) ? 1
                                                                     : index_cached(L, userdata_type, entry, address);
}

[[gnu::always_inline]] static inline int index_fast(lua_State *L, UserdataType userdata_type) {
  StackSlot *function = get_stack_slot(L, 0);
  char *address;
  const MemberCacheEntry *entry = find_member_cache_entry(L, function, 2, userdata_type, &address);
  if (UNLIKELY(!entry)) return index_uncached(L, userdata_type);
  if (LIKELY(entry->read == MEMBER_CACHE_METHOD))
    slot_set(function + 2, TAG_C_CLOSURE, (RawValue){.pointer = entry->field_or_closure});
  else if (LIKELY(entry->read == SCALAR_I32))
    slot_load(function + 2, SCALAR_I32, address);
  else if (entry->read == SCALAR_F64)
    slot_load(function + 2, SCALAR_F64, address);
  else if (entry->read == MEMBER_CACHE_STRUCT_FIELD)
    return index_struct_field(L, userdata_type, entry, address);
  else
    return index_cached(L, userdata_type, entry, address);
  return 1;
}

[[gnu::noinline]] static int assign_cached(lua_State *L, UserdataType userdata_type, const MemberCacheEntry *entry,
                                           char *address) {
  BindingState *binding = get_upvalue_memory(get_stack_slot(L, 0), 1, BINDING_USER_VALUES);
  if (entry->write == MEMBER_CACHE_NOTHING && !is_owner_access(L, binding, entry, true))
    return assign_uncached(L, userdata_type);
  const Field *field = entry->field_or_closure;
  const StackSlot *value = get_stack_slot(L, 3);
  if (field->holds_reference && slot_has_metatable(value, binding->metatables[USERDATA_OBJECT])) {
    const ObjectProxy *proxy = slot_get_userdata(value, PROXY_USER_VALUES);
    if (!class_is_subtype(proxy->class_proxy->klass, field->member.type.resolved))
      return assign_uncached(L, userdata_type);
    if (userdata_type == USERDATA_OBJECT) {
      heap_store(binding->runtime->universe.heap, (Object **)address, *proxy->slot);
      return 0;
    }
  }
  if (entry->owner_access == MEMBER_CACHE_OTHER_FIELD || !slot_store(value, entry->owner_access, address))
    store_field(L, binding, field, 1, 3);
  return 0;
}

[[gnu::always_inline]] static inline int assign_fast(lua_State *L, UserdataType userdata_type) {
  StackSlot *function = get_stack_slot(L, 0);
  char *address;
  const MemberCacheEntry *entry = find_member_cache_entry(L, function, 3, userdata_type, &address);
  if (UNLIKELY(!entry)) return assign_uncached(L, userdata_type);
  if (LIKELY(entry->write == SCALAR_I32) && LIKELY(slot_has_exact_type(function + 3, SCALAR_I32)))
    raw_value_store(SCALAR_I32, address, slot_get_value(function + 3));
  else if (entry->write == SCALAR_F64 && slot_has_tag(function + 3, TAG_FLOAT))
    raw_value_store(SCALAR_F64, address, slot_get_value(function + 3));
  else
    return assign_cached(L, userdata_type, entry, address);
  return 0;
}

static int class_view_to_string(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  UserdataType userdata_type = test_userdata(L, binding, 1, USERDATA_SUPER) ? USERDATA_SUPER : USERDATA_STATICS;
  if (!push_if_closed(L, binding, userdata_type))
    lua_pushfstring(L, "%s.%s", check_owner_class_proxy(L, binding, userdata_type)->klass->name->text,
                    userdata_type == USERDATA_SUPER ? "super" : "static");
  return 1;
}

#define DEFINE_MEMBER_ACCESS(name, userdata_type, to_string, ...)                                                      \
  static int index_##name(lua_State *L) { return index_uncached(L, userdata_type); }                                   \
  static int assign_##name(lua_State *L) { return assign_uncached(L, userdata_type); }                                 \
  static int index_##name##_fast(lua_State *L) { return index_fast(L, userdata_type); }                                \
  static int assign_##name##_fast(lua_State *L) { return assign_fast(L, userdata_type); }                              \
  static const luaL_Reg name##_general[] = {                                                                           \
      {"__index", index_##name}, {"__newindex", assign_##name}, {"__tostring", to_string}, __VA_ARGS__};               \
  static const luaL_Reg name##_fast[] = {{"__index", index_##name##_fast}, {"__newindex", assign_##name##_fast}, {}};  \
  const MetatableSpec name##_spec = {.metamethods = name##_general, .fast_metamethods = name##_fast};

DEFINE_MEMBER_ACCESS(object, USERDATA_OBJECT, object_to_string, {"__pairs", iterate_fields}, {})
DEFINE_MEMBER_ACCESS(struct, USERDATA_STRUCT, object_to_string, {"__pairs", iterate_fields}, {"__eq", compare_views},
                     {})
DEFINE_MEMBER_ACCESS(statics, USERDATA_STATICS, class_view_to_string, {})
DEFINE_MEMBER_ACCESS(super, USERDATA_SUPER, class_view_to_string, {"__call", construct_superclass}, {})
