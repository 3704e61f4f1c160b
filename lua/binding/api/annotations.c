#include "binding/api/annotations.h"

#include "binding/api/reflected_member.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/protected_call.h"
#include "model/generated.h"
#include "model/link.h"
#include "model/types.h"

static void push_element(lua_State *L, BindingState *binding, const AnnotationElement *element);

/* The `__index` of `values`. Its upvalue maps the name of each element that failed to its status and its message. */
static int raise_element_error(lua_State *L) {
  lua_settop(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) == LUA_TNIL) return 1;
  lua_rawgeti(L, 2, 1);
  lua_rawgeti(L, 2, 2);
  error_raise(L, (Status)lua_tointeger(L, -2), "%s", lua_tostring(L, -1));
}

/* As in the JDK, a value that no longer fits raises only when it is read. */
static void defer_element_errors(lua_State *L, const AnnotationElement *annotation) {
  lua_createtable(L, 0, 1);
  lua_newtable(L);
  for (const AnnotationElement *element = annotation->elements; element < annotation->elements + annotation->count;
       element++) {
    if (element->kind != ALBEDO_ELEMENT_ERROR) continue;
    lua_createtable(L, 2, 0);
    lua_pushinteger(L, element->status);
    lua_rawseti(L, -2, 1);
    lua_pushstring(L, element->message);
    lua_rawseti(L, -2, 2);
    lua_setfield(L, -2, element->name);
  }
  lua_pushcclosure(L, raise_element_error, 1);
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
}

static void push_annotation(lua_State *L, BindingState *binding, const AnnotationElement *annotation) {
  bool has_errors = false;
  lua_createtable(L, 0, 2);
  push_class(L, binding, annotation->type);
  lua_setfield(L, -2, "type");
  lua_createtable(L, 0, (int)annotation->count);
  for (size_t i = 0; i < annotation->count; i++) {
    push_element(L, binding, &annotation->elements[i]);
    lua_setfield(L, -2, annotation->elements[i].name);
    has_errors |= annotation->elements[i].kind == ALBEDO_ELEMENT_ERROR;
  }
  if (has_errors) defer_element_errors(L, annotation);
  lua_setfield(L, -2, "values");
}

static void push_element(lua_State *L, BindingState *binding, const AnnotationElement *element) {
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  switch (element->kind) {
  case ALBEDO_ELEMENT_VALUE: push_plain_value(L, &element->value); break;
  case ALBEDO_ELEMENT_CLASS: push_class(L, binding, element->type); break;
  case ALBEDO_ELEMENT_ENUM:
    CHECK(binding, class_initialize(element->type));
    push_unboxed(L, binding, *get_static_reference_slot(element->constant));
    break;
  case ALBEDO_ELEMENT_ANNOTATION: push_annotation(L, binding, element); break;
  case ALBEDO_ELEMENT_ARRAY:
    lua_createtable(L, (int)element->count, 0);
    for (size_t i = 0; i < element->count; i++) {
      push_element(L, binding, &element->elements[i]);
      lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    break;
  case ALBEDO_ELEMENT_ERROR: lua_pushnil(L); break;
  }
}

static int convert_list(lua_State *L) {
  push_element(L, lua_touserdata(L, 1), lua_touserdata(L, 2));
  return 1;
}

void push_annotations(lua_State *L, BindingState *binding, AnnotationElement *list) {
  if (!list->count) {
    lua_newtable(L);
    return;
  }
  lua_pushcfunction(L, convert_list);
  lua_pushlightuserdata(L, binding);
  lua_pushlightuserdata(L, list);
  int status = binding_pcall(L, binding, 2, 1);
  annotations_free(list);
  if (status != LUA_OK) lua_error(L);
}

static Class *check_annotation_type(lua_State *L, BindingState *binding, Class *context) {
  Class *type = nullptr;
  if (lua_type(L, 2) == LUA_TSTRING && declaration_is_class_name(check_string(L, 2)))
    CHECK(binding, annotation_type_find(context, check_string(L, 2), false, &type));
  if (!type) type = check_type(L, binding, 2, context);
  if (type->modifiers & MOD_ANNOTATION) return type;
  error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "%s is not an annotation type", type->name->text);
}

static void push_subject_annotations(lua_State *L, bool with_inherited, bool has_type) {
  BindingState *binding = binding_enter(L);
  const ClassProxy *class_proxy = test_userdata(L, binding, 1, USERDATA_CLASS);
  const Member *member = class_proxy ? nullptr : check_reflected_member(L)->member;
  Class *klass = class_proxy ? class_proxy->klass : member->owner, *type = nullptr;
  binding_reserve_metadata(L, binding);
  if (has_type) type = check_annotation_type(L, binding, klass);
  AnnotationElement list;
  CHECK(binding, member ? member_get_annotations(member, type, &list)
                        : class_get_annotations(klass, with_inherited, type, &list));
  push_annotations(L, binding, &list);
  events_deliver(L, binding);
}

int get_annotations(lua_State *L) {
  push_subject_annotations(L, true, false);
  return 1;
}

int get_declared_annotations(lua_State *L) {
  push_subject_annotations(L, false, false);
  return 1;
}

int get_annotation(lua_State *L) {
  push_subject_annotations(L, true, true);
  lua_rawgeti(L, -1, 1);
  return 1;
}

int get_parameter_annotations(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  const Method *method = check_reflected_method(L);
  lua_createtable(L, method->parameter_count, 0);
  for (unsigned i = 0; i < method->parameter_count; i++) {
    AnnotationElement list;
    CHECK(binding, parameter_get_annotations(method, i, &list));
    push_annotations(L, binding, &list);
    lua_rawseti(L, -2, i + 1);
  }
  events_deliver(L, binding);
  return 1;
}
