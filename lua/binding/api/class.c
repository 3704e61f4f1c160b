#include "binding/api/class.h"

#include "binding/api/annotations.h"
#include "binding/api/class_define.h"
#include "binding/api/class_metadata.h"
#include "binding/api/field_path.h"
#include "binding/api/member_access.h"
#include "binding/api/raw_memory.h"
#include "binding/api/reflect_lookup.h"
#include "binding/call/caller.h"
#include "binding/call/overloads.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/functions.h"
#include "binding/support/metatables.h"
#include "binding/support/userdata_type.h"
#include "model/instance.h"
#include "model/link.h"
#include "model/types.h"
#include "reflect/access.h"

static const char *get_kind_name(const Class *klass) {
  static const char *const kind_names[] = {"class", "interface", "array", "class", "class", "struct", "primitive"};
  return kind_names[klass->kind];
}

static int get_name(lua_State *L) {
  lua_pushstring(L, check_self_class(L)->name->text);
  return 1;
}

static int get_kind(lua_State *L) {
  lua_pushstring(L, get_kind_name(check_self_class(L)));
  return 1;
}

static int get_loader(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Loader *loader = check_self_class(L)->loader;
  if (binding->runtime->universe.hooks.check_permission)
    CHECK(binding, check_loader_permission(get_caller_class(L, binding), loader));
  push_loader(L, binding, loader);
  return 1;
}

static int get_code_source(lua_State *L) {
  const Symbol *code_source = check_self_class(L)->code_source;
  lua_pushstring(L, code_source ? code_source->text : nullptr);
  return 1;
}

static int get_superclass(lua_State *L) {
  Class *super = check_self_class(L)->super;
  if (super) push_class(L, get_upvalue_binding(L), super);
  return super != nullptr;
}

static int get_interfaces(lua_State *L) {
  const Class *klass = check_self_class(L);
  lua_createtable(L, klass->direct_interface_count, 0);
  for (int i = 0; i < klass->direct_interface_count; i++) {
    push_class(L, get_upvalue_binding(L), klass->supertypes[i].supertype);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int get_modifiers(lua_State *L) {
  push_modifiers(L, check_self_class(L)->source_modifiers);
  return 1;
}

static int get_redefinitions(lua_State *L) {
  lua_pushinteger(L, check_self_class(L)->redefinitions);
  return 1;
}

static int get_size(lua_State *L) {
  Class *klass = check_self_class(L);
  CHECK(get_upvalue_binding(L), class_lay_out(klass));
  lua_pushinteger(L, klass->bytes);
  return 1;
}

static int push_class_view(lua_State *L, UserdataType userdata_type) {
  BindingState *binding = binding_enter(L);
  ClassProxy *class_proxy = check_userdata(L, binding, 1, USERDATA_CLASS),
             ***cached = userdata_type == USERDATA_SUPER ? &class_proxy->super : &class_proxy->statics;
  if (*cached && binding->uses_lua_internals) {
    stack_push_userdata(L, *cached, CLASS_VIEW_USER_VALUES);
    return 1;
  }
  push_user_table(L, 1, CLASS_EXTRAS);
  int extras = lua_gettop(L);
  ClassProxy **view =
      *cached ? nullptr : create_userdata(L, binding, userdata_type, sizeof(ClassProxy *), CLASS_VIEW_USER_VALUES);
  if (view && !*cached) { /* a finalizer may have created one during the allocations */
    *view = class_proxy;
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    lua_rawseti(L, extras, userdata_type);
    *cached = view;
  }
  lua_rawgeti(L, extras, userdata_type);
  return 1;
}

static int get_static(lua_State *L) { return push_class_view(L, USERDATA_STATICS); }
static int get_super(lua_State *L) { return push_class_view(L, USERDATA_SUPER); }

static int allocate_instance(lua_State *L) {
  push_instance(L, get_upvalue_binding(L), check_self_class(L));
  events_deliver(L, get_upvalue_binding(L));
  return 1;
}

int class_test_instance(lua_State *L) {
  const Class *klass = check_self_class(L);
  Value value = to_value(L, get_upvalue_binding(L), 2);
  lua_pushboolean(L, value_is_instance(klass, &value));
  return 1;
}

static int is_assignable_from(lua_State *L) {
  Class *klass = check_self_class(L);
  lua_pushboolean(L, class_is_subtype(check_type(L, get_upvalue_binding(L), 2, klass), klass));
  return 1;
}

int class_cast(lua_State *L) {
  const Class *klass = check_self_class(L);
  lua_settop(L, 2);
  Value value = to_value(L, get_upvalue_binding(L), 2);
  if (value.kind == ALBEDO_NULL || value_is_instance(klass, &value)) return 1;
  const Class *actual = value_get_class(klass->universe, &value);
  error_raise(L, ALBEDO_CLASS_CAST, "%s cannot be cast to %s",
              value.kind == ALBEDO_FOREIGN ? value.as.text : format_class_name(actual, klass).text,
              format_class_name(klass, actual).text);
}

static int class_to_string(lua_State *L) {
  if (push_if_closed(L, get_upvalue_binding(L), USERDATA_CLASS)) return 1;
  const Class *klass = check_self_class(L);
  if (klass->kind == CLASS_PRIMITIVE || klass->kind == CLASS_ARRAY) return get_name(L);
  lua_pushfstring(L, "%s %s", get_kind_name(klass), klass->name->text);
  return 1;
}

/* Java's syntax for a static member is `Class.name`, so this raises an error that shows `Class.static.name` instead of
   returning nil. */
static int index_missing_member(lua_State *L) {
  if (get_upvalue_binding(L)->close_state == RUNTIME_CLOSED || lua_type(L, 2) != LUA_TSTRING) return 0;
  const Class *klass = check_self_class(L);
  const Symbol *name = symbol_find(klass->universe, check_string(L, 2));
  for (const Class *owner = klass; owner; owner = owner->super) {
    FOR_EACH_MEMBER_WITH_NAME(member, owner, name) {
      if (member_is_static(member))
        error_raise(L, ALBEDO_NO_SUCH_FIELD_DIRECT, "%s is static, so write Class.static.%s",
                    format_member_name(member).text, name->text);
    }
  }
  return 0;
}

static const luaL_Reg metamethods[] = {{"__call", construct_instance}, {"__tostring", class_to_string}, {}};

static const FunctionSpec methods[] = {{"allocate", allocate_instance, 1},
                                       {"is_instance", class_test_instance, 2},
                                       {"is_assignable_from", is_assignable_from, 2},
                                       {"cast", class_cast, 2},
                                       {"redefine", class_redefine, 2},
                                       {"compile", compile_field_path, 2},
                                       {"at", create_struct_overlay, 3},
                                       ANNOTATION_METHODS,
                                       {"get_enum_constants", get_enum_constants, 1},
                                       {"get_record_components", get_record_components, 1},
                                       {}};

static const luaL_Reg properties[] = {{"name", get_name},
                                      {"kind", get_kind},
                                      {"loader", get_loader},
                                      {"code_source", get_code_source},
                                      {"superclass", get_superclass},
                                      {"interfaces", get_interfaces},
                                      {"modifiers", get_modifiers},
                                      {"redefinitions", get_redefinitions},
                                      {"size", get_size},
                                      {"static", get_static},
                                      {"super", get_super},
                                      {}};

static const luaL_Reg fast_metamethods[] = {{"__call", construct_instance_fast}, {}};

const MetatableSpec class_spec = {.index_fallback = index_missing_member,
                                  .fast_metamethods = fast_metamethods,
                                  .metamethods = metamethods,
                                  .methods = {methods, lookup_methods},
                                  .properties = {properties, class_metadata_properties}};
