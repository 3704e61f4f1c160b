#include "binding/inspect/class_info.h"

#include "binding/inspect/scope.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/field_access.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/userdata_type.h"
#include "model/link.h"

static BindingState *check_argument_binding(lua_State *L, const char *expected) {
  BindingState *binding;
  get_userdata_type(L, 1, &binding);
  if (!binding) raise_argument_error(L, nullptr, 1, expected);
  return binding_check(L, binding);
}

static void push_type_name(lua_State *L, const TypeReference *type_reference) {
  luaL_Buffer text;
  size_t length = type_reference_format(type_reference, nullptr, 0);
  type_reference_format(type_reference, luaL_buffinitsize(L, &text, length + 1), length + 1);
  luaL_pushresultsize(&text, length);
}

static void push_member_info(lua_State *L, const Member *member) {
  static const char *const kind_names[] = {"field", "method", "constructor"};
  lua_newtable(L);
  set_string_field(L, "kind", kind_names[member->kind]);
  set_string_field(L, "name", member->name->text);
  push_type_name(L, &member->type);
  if (member->kind == MEMBER_FIELD && ((const Field *)member)->inline_length) {
    lua_pushfstring(L, "[%d]", (int)((const Field *)member)->inline_length);
    lua_concat(L, 2);
  }
  if (member->kind == MEMBER_FIELD && ((const Field *)member)->is_bit_field) {
    lua_pushfstring(L, " : %d", ((const Field *)member)->bit_width);
    lua_concat(L, 2);
  }
  lua_setfield(L, -2, "type");
}

static void list_members(InspectionScope *scope) {
  lua_State *L = scope->L;
  const Class *klass = check_class(L, check_argument_binding(L, "class"), 1);
  lua_createtable(L, (int)klass->members.count, 1);
  lua_getfield(L, 1, "kind");
  lua_setfield(L, -2, "kind");
  if (klass->is_union)
    set_string_field(L, "keyword", klass->is_packed ? "packed union" : "union");
  else if (klass->is_packed)
    set_string_field(L, "keyword", "packed struct");
  for (uint32_t i = 0; i < klass->members.count; i++) {
    const Member *member = klass->members.items[i];
    push_member_info(L, member);
    push_modifiers(L, member_get_written_modifiers(member));
    lua_setfield(L, -2, "modifiers");
    lua_newtable(L);
    for (unsigned n = 0; member->kind != MEMBER_FIELD && n < ((const Method *)member)->parameter_count; n++) {
      push_type_name(L, &((const Method *)member)->parameters[n]);
      lua_rawseti(L, -2, n + 1);
    }
    lua_setfield(L, -2, "parameters");
    lua_rawseti(L, -2, i + 1);
  }
}

int list_class_members(lua_State *L) { return run_inspection(L, list_members); }

static void append_to_list(lua_State *L) { lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1); }

static void list_layout(InspectionScope *scope) {
  lua_State *L = scope->L;
  const Class *klass = check_class(L, check_argument_binding(L, "class"), 1);
  size_t header_bytes = klass->kind == CLASS_STRUCT ? 0 : sizeof(Object);
  lua_newtable(L);
  set_string_field(L, "class", klass->name->text);
  set_count_field(L, "size", header_bytes ? klass->instance_bytes : klass->bytes);
  if (header_bytes) {
    lua_newtable(L);
    set_string_field(L, "kind", "header");
    set_count_field(L, "offset", 0);
    set_count_field(L, "size", header_bytes);
    append_to_list(L);
  }
  if (klass->kind == CLASS_BOX && !klass->from_class_file) { /* only a JDK's box declares its field */
    const Class *primitive = klass->universe->primitives[klass->primitive];
    lua_newtable(L);
    set_string_field(L, "kind", "field");
    set_string_field(L, "name", "value");
    set_string_field(L, "type", primitive->name->text);
    set_string_field(L, "class", klass->name->text);
    set_count_field(L, "offset", header_bytes);
    set_count_field(L, "size", primitive->bytes);
    append_to_list(L);
  }
  for (const Class *owner = klass; owner; owner = owner->super) {
    FOR_EACH_FIELD(field, owner, false) {
      push_member_info(L, &field->member);
      set_string_field(L, "class", owner->name->text);
      set_count_field(L, "offset", header_bytes + field->offset);
      set_count_field(L, "size", field_get_bytes(field));
      if (field->is_bit_field) set_count_field(L, "bit_offset", field->bit_offset);
      append_to_list(L);
    }
  }
}

int describe_class_layout(lua_State *L) {
  BindingState *binding = check_argument_binding(L, "class");
  Class *klass = check_class(L, binding, 1);
  if (klass->kind != CLASS_PLAIN && klass->kind != CLASS_BOX && klass->kind != CLASS_STRUCT)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "%s has no fixed layout of fields", klass->name->text);
  CHECK(binding, class_lay_out(klass));
  events_deliver(L, binding);
  return run_inspection(L, list_layout);
}

/* Reads a reference field as an Object, so that its declared type need not be loaded, and a C string as its
   address, which may be invalid. */
static void push_field_value(lua_State *L, BindingState *binding, const Field *field) {
  if (!field->holds_reference && !field->member.type.pointer_kind) {
    push_field(L, binding, field, 1);
    return;
  }
  Value receiver = to_value(L, binding, 1);
  Value value = value_load(field->holds_reference ? binding->runtime->universe.object : field->member.type.resolved,
                           get_field_location(field, &receiver));
  push_value(L, binding, &value, 0);
}

static void list_fields(InspectionScope *scope) {
  static const char expected[] = "an object or a struct";
  lua_State *L = scope->L;
  BindingState *binding = check_argument_binding(L, expected);
  if (!test_userdata(L, binding, 1, USERDATA_OBJECT) && !test_userdata(L, binding, 1, USERDATA_STRUCT))
    raise_argument_error(L, binding, 1, expected);
  Value receiver = to_value(L, binding, 1);
  const Class *klass = value_get_class(&binding->runtime->universe, &receiver);
  lua_newtable(L);
  if (klass->kind == CLASS_BOX) {
    lua_newtable(L);
    set_string_field(L, "name", "value");
    push_unboxed(L, binding, receiver.as.object);
    lua_setfield(L, -2, "value");
    append_to_list(L);
  }
  for (uint32_t depth = 0; depth <= klass->depth; depth++) {
    FOR_EACH_FIELD(field, klass->display[depth], false) {
      if (field->is_padding) continue;
      lua_newtable(L);
      set_string_field(L, "name", field->member.name->text);
      push_field_value(L, binding, field);
      lua_setfield(L, -2, "value");
      append_to_list(L);
    }
  }
}

int list_object_fields(lua_State *L) { return run_inspection(L, list_fields); }
