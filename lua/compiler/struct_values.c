#include "compiler/struct_values.h"

#include "binding/marshal/convert.h"
#include "binding/marshal/view_location.h"

static bool is_temporary(const Compiler *compiler, const Object *object) {
  return object && object_get_shape_index(object) == compiler->temporary_shape;
}

static FieldLocation locate_struct(const StructValue *value) {
  return (FieldLocation){(RawValue){.bits = (uintptr_t)value->object + value->offset}.pointer, value->object, nullptr};
}

/* Pushes the free-standing struct, and returns its bytes. */
static char *push_temporary(lua_State *L, Compiler *compiler, const TemporaryStruct *temporary) {
  push_lua_value(L, make_value(TAG_USERDATA, userdata_from_memory(compiler, COMPILER_VALUES)));
  push_user_table(L, -1, COMPILER_TEMPORARIES);
  if (lua_rawgetp(L, -1, temporary) == LUA_TNIL) {
    lua_pop(L, 1);
    memcpy(push_struct(L, compiler->binding, temporary->type), temporary->bytes, temporary->type->bytes);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, -3, temporary);
  }
  return get_view_address(lua_touserdata(L, -1));
}

void forget_temporaries(Compiler *compiler) {
  locate_user_value(compiler, COMPILER_VALUES, COMPILER_TEMPORARIES)->tag = TAG_NIL;
}

void push_struct_value(lua_State *L, Compiler *compiler, const StructValue *value) {
  int top = lua_gettop(L);
  FieldLocation location = locate_struct(value);
  if (!location.address) {
    lua_pushnil(L);
    return;
  }
  if (is_temporary(compiler, value->object)) {
    char *bytes = push_temporary(L, compiler, (const TemporaryStruct *)value->object);
    location = (FieldLocation){bytes + value->offset - offsetof(TemporaryStruct, bytes), nullptr, nullptr};
  } else if (value->anchor) {
    push_lua_value(L, make_value(TAG_USERDATA, value->anchor));
    const ClassProxy *class_proxy = test_userdata(L, compiler->binding, top + 1, USERDATA_CLASS);
    if (class_proxy) location.statics_of = class_proxy->klass;
  }
  push_view(L, compiler->binding, value->type, location, lua_gettop(L) > top ? lua_gettop(L) : 0);
  lua_copy(L, -1, top + 1);
  lua_settop(L, top + 1);
}

static StructValue read_struct_arguments(lua_State *L) {
  const LuaValue *arguments = locate_stack_value(L, 2);
  return (StructValue){{arguments[0].value.pointer, (uint32_t)arguments[1].value.integer},
                       arguments[2].value.pointer,
                       arguments[3].value.bits,
                       arguments[4].value.object};
}

int push_struct_result(lua_State *L) {
  Compiler *compiler = lua_touserdata(L, 1);
  StructValue value = read_struct_arguments(L);
  forget_temporaries(compiler);
  push_struct_value(L, compiler, &value);
  forget_temporaries(compiler);
  return 1;
}

int push_struct_view(lua_State *L) {
  return is_temporary(lua_touserdata(L, 1), read_struct_arguments(L).object) ? lua_error(L) : push_struct_result(L);
}

typedef struct StructAssignment {
  StructValue target;
  const void *source;
} StructAssignment;

static int detach_views(lua_State *L) {
  const StructAssignment *assignment = lua_touserdata(L, 1);
  const StructValue *target = &assignment->target;
  BindingState *binding = get_binding(target->type.element->universe);
  int storage_index = 0;
  while (!views_try_detach(L, binding, target->type, locate_struct(target), assignment->source, &storage_index)) {
  }
  return 0;
}

int64_t prepare_struct_assignment(Compiler *compiler, Class *type, Object *object, int64_t offset, const void *source) {
  StructAssignment assignment = {{{type, 0}, nullptr, (uintptr_t)offset, object}, source};
  return !compiler->struct_holding_call_count &&
         (!views_may_exist(compiler->binding, object) || call_isolated(compiler, detach_views, &assignment, 0, 0));
}
