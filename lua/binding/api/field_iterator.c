#include "binding/api/field_iterator.h"

#include "binding/api/operators.h"
#include "binding/call/caller.h"
#include "binding/marshal/callable.h"
#include "binding/marshal/field_access.h"
#include "binding/support/arguments.h"
#include "binding/support/core_calls.h"
#include "model/layout.h"
#include "reflect/access.h"
#include "reflect/direct_access.h"

/* It has member indices and no offsets, so it stays valid when a redefinition adds fields. */
typedef struct FieldCursor {
  Class *klass;
  const Class *caller;
  uint32_t depth, member_index;
} FieldCursor;

/* The upvalues of the iterator, after the BindingState. They keep the cursor's classes alive. */
enum { CURSOR_UPVALUE = 2, INSTANCE_UPVALUE, CALLER_UPVALUE };

static bool has_unique_name(const Class *klass, const Field *field) {
  for (; klass; klass = klass->super) {
    FOR_EACH_MEMBER_WITH_NAME(member, klass, field->member.name) {
      if (member->kind == MEMBER_FIELD && member != &field->member) return false;
    }
  }
  return true;
}

/* Whether the field is accessible, and no other field hides it. */
static bool is_field_selected(lua_State *L, BindingState *binding, const FieldCursor *cursor, Field *field) {
  if (field->is_padding) return false;
  if (has_unique_name(cursor->klass, field)) /* the common case needs no list */
    return member_is_public(&field->member) ||
           direct_choose_field(cursor->caller, cursor->klass, &(Member *){&field->member}, 1);
  MemberList fields = {};
  Status status = direct_list_fields(cursor->klass, field->member.name, false, &fields);
  bool is_selected = !status && direct_choose_field(cursor->caller, cursor->klass, fields.items, fields.count) == field;
  member_list_free(cursor->klass->universe, &fields);
  CHECK(binding, status);
  return is_selected;
}

static Field *advance_cursor(FieldCursor *cursor) {
  for (; cursor->depth <= cursor->klass->depth; cursor->depth++, cursor->member_index = 0) {
    Field *field = class_find_next_field(cursor->klass->display[cursor->depth], cursor->member_index, false);
    if (!field) continue;
    cursor->member_index = field->member.position + 1;
    return field;
  }
  return nullptr;
}

static int push_next_field(lua_State *L) {
  BindingState *binding = binding_enter(L);
  FieldCursor *cursor = lua_touserdata(L, lua_upvalueindex(CURSOR_UPVALUE));
  Field *field;
  do field = advance_cursor(cursor);
  while (field && !is_field_selected(L, binding, cursor, field));
  if (!field) return 0;
  CHECK(binding, field_prepare(field, false));
  lua_settop(L, 0);
  lua_pushvalue(L, lua_upvalueindex(INSTANCE_UPVALUE));
  lua_pushstring(L, field->member.name->text);
  push_field(L, binding, field, 1);
  ASSERT(lua_gettop(L) == 3);
  return 2;
}

int iterate_fields(lua_State *L) {
  BindingState *binding = binding_enter(L);
  ClassProxy *class_proxy = to_instance_class_proxy(L, binding, 1);
  if (!class_proxy) raise_argument_error(L, binding, 1, "an object or a struct");
  lua_settop(L, 1);
  if (class_has_method_named(class_proxy->klass, "__pairs", false))
    return call_special_method(L, binding, class_proxy, "__pairs");
  Class *caller = get_caller_class(L, binding);
  *(FieldCursor *)lua_newuserdatauv(L, sizeof(FieldCursor), 0) = (FieldCursor){class_proxy->klass, caller, 0, 0};
  lua_pushvalue(L, 1);
  push_class(L, binding, caller);
  binding_push_closure(L, binding, push_next_field, CALLER_UPVALUE - 1);
  lua_pushvalue(L, 1);
  return 2;
}
