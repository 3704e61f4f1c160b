#include "binding/call/struct_constructor.h"

#include "binding/call/caller.h"
#include "binding/marshal/array_elements.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/field_access.h"
#include "binding/marshal/view_location.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "model/c_members.h"
#include "model/layout.h"
#include "reflect/access.h"
#include "reflect/direct_access.h"

typedef struct Construction {
  BindingState *binding;
  Class *klass;
  int struct_index;
} Construction;

bool struct_takes_initializers(const Class *klass) {
  if (klass->kind != CLASS_STRUCT) return false;
  FOR_EACH_MEMBER_WITH_NAME(constructor, klass, klass->universe->constructor_name) {
    if (((const Method *)constructor)->body.kind != IMPLEMENTATION_IMPLICIT) return false;
  }
  return true;
}

static void replace_table_with_struct(lua_State *L, BindingState *binding, Class *klass);

/* Replaces the list on top with a copy in which each table has become a struct. Stops past the field's length, which
   the store then reports. */
static void convert_struct_elements(lua_State *L, BindingState *binding, const Field *field) {
  int list_index = lua_gettop(L);
  lua_Integer length = get_list_length(L, list_index);
  if (length > field->inline_length) return;
  lua_newtable(L);
  for (lua_Integer i = 1; i <= length; i++) {
    if (lua_rawgeti(L, list_index, i) == LUA_TTABLE) replace_table_with_struct(L, binding, field->member.type.resolved);
    lua_rawseti(L, -2, i);
  }
  lua_pushinteger(L, length);
  lua_setfield(L, -2, "n");
  lua_replace(L, list_index);
}

/* Pops a value into `field`, which may be final. Nil leaves the field's default. */
static void initialize_field(lua_State *L, const Construction *construction, Field *field) {
  BindingState *binding = construction->binding;
  const Member *member = &field->member;
  int value_index = lua_gettop(L);
  if (!lua_isnil(L, value_index)) {
    const Class *caller = member_is_public(member) ? nullptr : get_caller_class(L, binding);
    if (caller && !access_allows_direct(caller, member, member->owner))
      binding_raise(L, binding, set_access_error(ALBEDO_ILLEGAL_ACCESS, caller, member, member->owner));
    CHECK(binding, field_prepare(field, false));
    if (lua_istable(L, value_index) && member->type.resolved->kind == CLASS_STRUCT) {
      if (field->inline_length)
        convert_struct_elements(L, binding, field);
      else
        replace_table_with_struct(L, binding, member->type.resolved);
    }
    store_field(L, binding, field, construction->struct_index, value_index);
  }
  lua_settop(L, value_index - 1);
}

static lua_Integer count_fields(const Class *klass) {
  lua_Integer field_count = 0;
  FOR_EACH_POSITIONAL_FIELD(field, klass) field_count++;
  return field_count;
}

[[noreturn]] static void raise_excess_value(lua_State *L, const Class *klass, lua_Integer position) {
  lua_Integer field_count = count_fields(klass);
  error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "%s takes at most %lld value%s in field order, and has no field number %lld",
              klass->name->text, field_count, field_count == 1 ? "" : "s", position);
}

/* The field that the key at `key_index` names or numbers. */
static Field *find_keyed_field(lua_State *L, const Construction *construction, int key_index) {
  Class *klass = construction->klass;
  if (lua_isinteger(L, key_index)) {
    lua_Integer position = 0;
    FOR_EACH_POSITIONAL_FIELD(field, klass) if (++position == lua_tointeger(L, key_index)) return field;
    raise_excess_value(L, klass, lua_tointeger(L, key_index));
  }
  if (lua_type(L, key_index) != LUA_TSTRING)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "a key in the initializer of %s is a field's name or number, not a %s",
                klass->name->text, luaL_typename(L, key_index));
  StringView name = check_string(L, key_index);
  const Symbol *symbol = symbol_find(klass->universe, name);
  FOR_EACH_MEMBER_WITH_NAME(member, klass, symbol) {
    if (member->kind == MEMBER_FIELD && !member_is_static(member)) return (Field *)member;
  }
  binding_raise(L, construction->binding, set_missing_member_error(klass, name, false, ALBEDO_NO_SUCH_FIELD_DIRECT));
}

static void check_no_overlap(lua_State *L, const Field *field, int table_index) {
  FOR_EACH_FIELD(other, field->member.owner, false) {
    if (other == field || other->is_padding || !fields_overlap(field, other)) continue;
    lua_pushstring(L, other->member.name->text);
    if (lua_rawget(L, table_index) != LUA_TNIL)
      error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "the initializer of %s gives both %s and %s, which overlap in a union",
                  field->member.owner->name->text, field->member.name->text, other->member.name->text);
    lua_pop(L, 1);
  }
}

static void initialize_from_table(lua_State *L, const Construction *construction, int table_index) {
  for (lua_pushnil(L); lua_next(L, table_index);) {
    Field *field = find_keyed_field(L, construction, -2);
    if (field->is_union_member) check_no_overlap(L, field, table_index);
    if (lua_isinteger(L, -2)) {
      lua_pushstring(L, field->member.name->text);
      if (lua_rawget(L, table_index) != LUA_TNIL)
        error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "the initializer gives %s both by position and by name",
                    format_member_name(&field->member).text);
      lua_pop(L, 1);
    }
    initialize_field(L, construction, field);
  }
}

/* Recurses only as deep as struct types nest. */
static void replace_table_with_struct(lua_State *L, BindingState *binding, Class *klass) {
  int table_index = lua_gettop(L);
  if (!struct_takes_initializers(klass)) return; /* the store rejects the table */
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  push_instance(L, binding, klass);
  initialize_from_table(L, &(Construction){binding, klass, lua_gettop(L)}, table_index);
  lua_replace(L, table_index);
}

static void push_struct_from_arguments(lua_State *L, BindingState *binding, Class *klass) {
  int last_index = lua_gettop(L), index = 2;
  const StructView *original = last_index == 2 ? test_userdata(L, binding, 2, USERDATA_STRUCT) : nullptr;
  if (original && original->class_proxy->klass == klass) {
    normalize_argument(L, binding, 2, &(TypeReference){.resolved = klass});
    return;
  }
  push_instance(L, binding, klass);
  Construction construction = {binding, klass, lua_gettop(L)};
  FOR_EACH_POSITIONAL_FIELD(field, klass) {
    if (index > last_index) break;
    lua_pushvalue(L, index++);
    initialize_field(L, &construction, field);
  }
  if (index <= last_index) raise_excess_value(L, klass, last_index - 1);
}

int construct_struct(lua_State *L, BindingState *binding, Class *klass) {
  ASSERT(lua_gettop(L) > 1 && struct_takes_initializers(klass));
  if (lua_gettop(L) == 2 && lua_istable(L, 2))
    replace_table_with_struct(L, binding, klass);
  else
    push_struct_from_arguments(L, binding, klass);
  events_deliver(L, binding);
  return 1;
}
