#include "binding/api/field_path.h"

#include "binding/api/unsafe_target.h"
#include "binding/call/caller.h"
#include "binding/gc/object_proxy.h"
#include "binding/gc/safepoint.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/field_access.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "reflect/unsafe.h"

static void initialize_path(lua_State *L, BindingState *binding, CompiledPath *path, Class *root, bool ignores_final) {
  const Field *last = path->fields[path->prefix_length];
  const ClassProxy *class_proxy = get_class_proxy(L, binding, root);
  path->root_proxy = class_proxy;
  path->root = root;
  path->last = last;
  path->writable = ignores_final || !(last->member.modifiers & MOD_FINAL);
  path->scalar =
      field_is_primitive(last) && !member_is_static(&last->member) ? last->member.type.resolved->scalar : SCALAR_NONE;
}

static CompiledPath *get_resolved_path(lua_State *L, BindingState *binding) {
  CompiledPath *path = lua_touserdata(L, lua_upvalueindex(2));
  if (!path->root) {
    Field *field = (Field *)resolve_unsafe_target(L, binding, lua_upvalueindex(2), MEMBER_FIELD);
    CHECK(binding, field_prepare(field, false));
    path->fields[0] = field;
    initialize_path(L, binding, path, field->member.owner, true);
  }
  if (member_is_static(&path->fields[0]->member)) CHECK(binding, field_prepare(path->fields[0], false));
  return path;
}

static FieldLocation follow_path(lua_State *L, BindingState *binding, const CompiledPath *path) {
  Value receiver = to_value(L, binding, 1);
  const Member *first = &path->fields[0]->member;
  if (!member_is_static(first)) {
    CHECK(binding, receiver_check(first, &receiver));
    if (!value_is_assignable(path->root, &receiver))
      binding_raise(L, binding, set_type_mismatch_error(path->root, &receiver, "the start of a path"));
  }
  for (unsigned i = 0; i < path->prefix_length; i++) {
    const Field *field = path->fields[i];
    receiver = value_load(field->member.type.resolved, get_field_location(field, &receiver));
    if (receiver.kind == ALBEDO_NULL)
      error_raise(L, ALBEDO_NULL_POINTER, "cannot reach '%s', because '%s' is nil (%s)",
                  path->fields[i + 1]->member.name->text, field->member.name->text,
                  format_member_name(&field->member).text);
  }
  return get_field_location(path->fields[path->prefix_length], &receiver);
}

/* The accessors of a static field need no receiver, and ignore one that is passed. */
static void check_accessor_arguments(lua_State *L, const CompiledPath *path, int value_count) {
  const Member *member = &path->fields[0]->member;
  int count = lua_gettop(L);
  if (count == value_count + 1 || (count == value_count && (member_is_static(member) || !value_count))) return;
  error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "wrong number of arguments for the %s of %s: expected %d, got %d",
              value_count ? "setter" : "getter", format_member_name(member).text,
              value_count + !member_is_static(member), count);
}

static int get_path_value(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const CompiledPath *path = get_resolved_path(L, binding);
  check_accessor_arguments(L, path, 0);
  push_field_at(L, binding, path->fields[path->prefix_length], follow_path(L, binding, path), 1);
  return 1;
}

static int set_path_value(lua_State *L) {
  BindingState *binding = binding_enter(L);
  const CompiledPath *path = get_resolved_path(L, binding);
  const Field *field = path->fields[path->prefix_length];
  check_accessor_arguments(L, path, 1);
  follow_path(L, binding, path);
  if (!path->writable) CHECK(binding, field_check_final(field, false));
  int value_index = lua_gettop(L), storage_index = 0;
  Value value;
  do value = prepare_field_value(L, binding, field, value_index);
  while (!try_store_field_value(L, binding, field, follow_path(L, binding, path), &value, &storage_index));
  return 0;
}

static inline char *get_field_address_fast(lua_State *L, const StackSlot *function, const CompiledPath *path,
                                           int argument_count) {
  const BindingState *binding = get_upvalue_memory(function, 1, BINDING_USER_VALUES);
  if (UNLIKELY(stack_get_top(L) != function + 1 + argument_count ||
               !slot_has_metatable(function + 1, binding->fast_metatables[USERDATA_OBJECT])))
    return nullptr;
  const ObjectProxy *proxy = slot_get_userdata(function + 1, PROXY_USER_VALUES);
  if (UNLIKELY(proxy->class_proxy != path->root_proxy) &&
      !(path->root && class_extends(proxy->class_proxy->klass, path->root)))
    return nullptr;
  char *fields = object_get_fields(*proxy->slot);
  for (unsigned i = 0; UNLIKELY(i < path->prefix_length); i++) {
    fields += path->fields[i]->offset;
    if (!path->fields[i]->holds_reference) continue;
    if (!*(Object **)fields) return nullptr;
    fields = object_get_fields(*(Object **)fields);
  }
  return fields + path->last->offset;
}

[[gnu::noinline]] static int get_non_primitive(lua_State *L, const CompiledPath *path, const char *address) {
  const Field *field = path->last;
  if (!field->holds_reference || member_is_static(&field->member)) return get_path_value(L);
  push_unboxed(L, get_upvalue_binding(L), *(Object *const *)address);
  return 1;
}

static int get_path_value_fast(lua_State *L) {
  StackSlot *function = get_stack_slot(L, 0);
  const CompiledPath *path = get_upvalue_memory(function, 2, UNSAFE_USER_VALUES);
  const char *address = get_field_address_fast(L, function, path, 1);
  if (UNLIKELY(!address)) return get_path_value(L);
  if (UNLIKELY(path->scalar == SCALAR_NONE)) return get_non_primitive(L, path, address);
  slot_load(function + 1, path->scalar, address);
  return 1;
}

static int set_path_value_fast(lua_State *L) {
  const StackSlot *function = get_stack_slot(L, 0);
  const CompiledPath *path = get_upvalue_memory(function, 2, UNSAFE_USER_VALUES);
  char *address = get_field_address_fast(L, function, path, 2);
  return LIKELY(address && path->writable && slot_store(function + 2, path->scalar, address)) ? 0 : set_path_value(L);
}

bool is_path_getter_function(lua_CFunction function) { return function == get_path_value_fast; }
bool is_path_setter_function(lua_CFunction function) { return function == set_path_value_fast; }

/* Replaces the CompiledPath on top with its getter and its setter. */
static int push_accessors(lua_State *L, BindingState *binding) {
  lua_pushvalue(L, -1);
  binding_push_closure(L, binding, binding->uses_lua_internals ? get_path_value_fast : get_path_value, 1);
  lua_insert(L, -2);
  binding_push_closure(L, binding, binding->uses_lua_internals ? set_path_value_fast : set_path_value, 1);
  return 2;
}

int compile_field_path(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Class *klass = check_class(L, binding, 1);
  FieldPath resolved;
  binding_reserve_metadata(L, binding);
  CHECK(binding, path_resolve(get_caller_class(L, binding), klass, check_string(L, 2), &resolved));
  size_t bytes = resolved.count * sizeof(Field *);
  ASSERT(resolved.count > 0);
  CompiledPath *path = lua_newuserdatauv(L, sizeof *path + bytes, UNSAFE_USER_VALUES);
  path->prefix_length = resolved.count - 1;
  memcpy(path->fields, resolved.fields, bytes);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, UNSAFE_OWNER);
  initialize_path(L, binding, path, klass, false);
  return push_accessors(L, binding);
}

int create_unsafe_field_accessors(lua_State *L) {
  return push_accessors(L, push_unsafe_target(L, sizeof(CompiledPath) + sizeof(Field *)));
}
