#include "binding/api/class_metadata.h"

#include "binding/api/annotations.h"
#include "binding/api/reflected_member.h"
#include "binding/call/caller.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/support/events.h"
#include "binding/support/protected_call.h"
#include "model/generated.h"
#include "model/link.h"
#include "model/nest.h"
#include "model/types.h"
#include "reflect/access.h"

static int return_after_events(lua_State *L) {
  events_deliver(L, get_upvalue_binding(L));
  return 1;
}

static int return_nil(lua_State *L) {
  lua_pushnil(L);
  return 1;
}

static int return_boolean(lua_State *L, bool value) {
  lua_pushboolean(L, value);
  return 1;
}

int get_enum_constants(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  Class *klass = check_self_class(L);
  if (!class_is_enum(klass)) return return_nil(L);
  binding_reserve_metadata(L, binding);
  CHECK(binding, class_initialize(klass));
  lua_newtable(L);
  lua_Integer count = 0;
  FOR_EACH_ENUM_CONSTANT(constant, klass) {
    push_unboxed(L, binding, *get_static_reference_slot(constant));
    lua_rawseti(L, -2, ++count);
  }
  return return_after_events(L);
}

/* A class file may name a component that has no such member. */
static void set_component_member(lua_State *L, BindingState *binding, const char *key, Member *member) {
  if (!member) return;
  CHECK(binding, member_resolve(member));
  push_reflected_member(L, binding, member);
  lua_setfield(L, -2, key);
  push_class(L, binding, member->type.resolved);
  lua_setfield(L, -2, "type");
}

int get_record_components(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  Class *klass = check_self_class(L);
  if (!class_is_record(klass)) return return_nil(L);
  if (klass->universe->hooks.check_permission)
    CHECK(binding, check_declared_members_permission(get_caller_class(L, binding), klass));
  binding_reserve_metadata(L, binding);
  lua_newtable(L);
  const char *name;
  for (size_t i = 0; (name = record_get_component_name(klass, i)); i++) {
    lua_createtable(L, 0, 5);
    lua_pushstring(L, name);
    lua_setfield(L, -2, "name");
    set_component_member(L, binding, "accessor", (Member *)class_find_getter(klass, string_view_of(name)));
    set_component_member(L, binding, "field", (Member *)class_find_field(klass, string_view_of(name)));
    AnnotationElement annotations;
    CHECK(binding, record_component_get_annotations(klass, i, &annotations));
    push_annotations(L, binding, &annotations);
    lua_setfield(L, -2, "annotations");
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return return_after_events(L);
}

static int convert_class_list(lua_State *L) {
  const ClassList *list = lua_touserdata(L, 2);
  lua_createtable(L, (int)list->count, 0);
  for (size_t i = 0; i < list->count; i++) {
    push_class(L, lua_touserdata(L, 1), list->items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int return_class_list(lua_State *L, Status (*list_classes)(Class *, ClassList *)) {
  BindingState *binding = get_upvalue_binding(L);
  ClassList list = {};
  Status status = CALL_CORE(binding, list_classes(check_self_class(L), &list));
  if (!status) {
    lua_pushcfunction(L, convert_class_list);
    lua_pushlightuserdata(L, binding);
    lua_pushlightuserdata(L, &list);
    if (binding_pcall(L, binding, 2, 1) != LUA_OK) status = ALBEDO_CALLBACK;
  }
  VECTOR_FREE(nullptr, list);
  if (status) binding_raise(L, binding, status);
  return return_after_events(L);
}

static int get_nest_members(lua_State *L) { return return_class_list(L, class_list_nest_members); }

static int get_permitted_subclasses(lua_State *L) {
  return class_is_sealed(check_self_class(L)) ? return_class_list(L, class_list_permitted_subclasses) : return_nil(L);
}

static int get_nest_host(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  Class *host;
  CHECK(binding, class_get_nest_host(check_self_class(L), &host));
  push_class(L, binding, host);
  return return_after_events(L);
}

static int get_component_type(lua_State *L) {
  Class *element = check_self_class(L)->element;
  if (element) push_class(L, get_upvalue_binding(L), element);
  return element != nullptr;
}

static int get_flags(lua_State *L) {
  lua_pushinteger(L, check_self_class(L)->source_modifiers);
  return 1;
}

static int is_enum(lua_State *L) { return return_boolean(L, class_is_enum(check_self_class(L))); }
static int is_record(lua_State *L) { return return_boolean(L, class_is_record(check_self_class(L))); }
static int is_annotation(lua_State *L) {
  return return_boolean(L, check_self_class(L)->source_modifiers & MOD_ANNOTATION);
}
static int is_synthetic(lua_State *L) {
  return return_boolean(L, check_self_class(L)->source_modifiers & MOD_SYNTHETIC);
}
static int is_sealed(lua_State *L) { return return_boolean(L, class_is_sealed(check_self_class(L))); }
static int is_proxy(lua_State *L) { return return_boolean(L, check_self_class(L)->is_proxy); }

const luaL_Reg class_metadata_properties[] = {{"flags", get_flags},
                                              {"component_type", get_component_type},
                                              {"nest_host", get_nest_host},
                                              {"nest_members", get_nest_members},
                                              {"permitted_subclasses", get_permitted_subclasses},
                                              {"is_enum", is_enum},
                                              {"is_record", is_record},
                                              {"is_annotation", is_annotation},
                                              {"is_synthetic", is_synthetic},
                                              {"is_sealed", is_sealed},
                                              {"is_proxy", is_proxy},
                                              {}};
