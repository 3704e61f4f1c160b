#include "binding/runtime/core_hooks.h"

#include "binding/api/generated_bodies.h"
#include "binding/call/caller.h"
#include "binding/call/invoke.h"
#include "binding/call/lua_method.h"
#include "binding/call/method_binding.h"
#include "binding/gc/anchors.h"
#include "binding/gc/bridge.h"
#include "binding/gc/handle_table.h"
#include "binding/gc/object_proxy.h"
#include "binding/gc/pacing.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/field_access.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/protected_call.h"
#include "binding/support/userdata_type.h"
#include "compiler/lifecycle.h"
#include "model/generated.h"
#include "model/link.h"
#include "model/types.h"

typedef struct FindRequest {
  BindingState *binding;
  Loader *loader;
  StringView name;
  Class *klass; /* the result */
} FindRequest;

/* Whether the error on top is a ClassNotFoundException for `name`. As with loadClass, a finder that delegates to
   another loader reports a missing class by propagating it. */
static bool is_class_not_found_error(lua_State *L, StringView name) {
  const char *kind = get_error_kind(L, -1);
  if (!kind || strcmp(kind, get_status_name(ALBEDO_CLASS_NOT_FOUND)) != 0) return false;
  bool same_name = lua_getfield(L, -1, "class_name") == LUA_TSTRING && string_view_equals(check_string(L, -1), name);
  lua_pop(L, 1);
  return same_name;
}

static int convert_to_string(lua_State *L) {
  luaL_tolstring(L, 1, nullptr);
  return 1;
}

/* Pushes the error on top as a string. As in HotSpot, only that is recorded, since the error could retain loaders. */
static StringView push_failure_reason(lua_State *L, BindingState *binding) {
  lua_pushcfunction(L, convert_to_string);
  lua_pushvalue(L, -2);
  return binding_pcall(L, binding, 1, 1) == LUA_OK ? check_string(L, -1) : string_view_of(luaL_typename(L, -2));
}

typedef struct CausedError {
  Status status, cause_status;
  const char *message;
  StringView reason;
} CausedError;

static int raise_caused_error(lua_State *L) {
  const CausedError *error = lua_touserdata(L, 1);
  lua_pushstring(L, error->message);
  create_error(L, get_status_name(error->status));
  lua_pushlstring(L, error->reason.bytes, error->reason.length);
  create_error(L, get_status_name(error->cause_status));
  lua_setfield(L, -2, "cause");
  return lua_error(L);
}

static Status attach_cause(Universe *universe, Status status, Status cause_status, StringView reason) {
  Error error = universe->error; /* a finalizer or a debug hook may overwrite it */
  return binding_run_hook(get_binding(universe), raise_caused_error,
                          &(CausedError){status, cause_status, error.message, reason});
}

/* Raises the finder's error, which is on top. If the finder had defined the class, first records the failure. */
static int raise_finder_error(lua_State *L, const FindRequest *request) {
  ClassLoaderGraph *loader_graph = &request->binding->runtime->loader_graph;
  if (loader_find_loaded(loader_graph, request->loader, request->name)) {
    loader_record_failure(loader_graph, request->loader, request->name, push_failure_reason(L, request->binding));
    lua_pop(L, 1);
  }
  return lua_error(L);
}

static int run_finder(lua_State *L) {
  FindRequest *request = lua_touserdata(L, 1);
  BindingState *binding = request->binding;
  push_loader(L, binding, request->loader);
  push_loader_finder(L, binding, request->loader);
  lua_pushvalue(L, 2);
  lua_pushlstring(L, request->name.bytes, request->name.length);
  if (binding_pcall(L, binding, 2, 1) != LUA_OK)
    return is_class_not_found_error(L, request->name) ? 0 : raise_finder_error(L, request);
  const ClassProxy *class_proxy = test_userdata(L, binding, 3, USERDATA_CLASS);
  if (!class_proxy && lua_toboolean(L, 3))
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT,
                "the find of loader '%s' must return a class of this runtime or nil, not a %s",
                format_loader_name(request->loader).text, luaL_typename(L, 3));
  request->klass = class_proxy ? class_proxy->klass : nullptr;
  return 0;
}

static Status find_class(Universe *universe, Loader *loader, StringView name, Class **klass) {
  FindRequest request = {get_binding(universe), loader, name, nullptr};
  Status status = binding_run_hook(request.binding, run_finder, &request);
  *klass = request.klass;
  if (status != ALBEDO_STACK_OVERFLOW) return status;
  return SET_ERROR(universe, status, "loading nests too deeply: loader '%s' is asked for %.*s from inside a find",
                   format_loader_name(loader).text, STRING_VIEW_ARGS(name));
}

/* The first field from `member_index` on whose initial value is a Lua value, or nullptr. */
static Field *find_next_initialized_field(const Class *klass, uint32_t member_index) {
  for (; member_index < klass->members.count; member_index++) {
    Field *field = (Field *)klass->members.items[member_index];
    if (field->member.kind != MEMBER_FIELD || !field->has_initial) continue;
    if (!field_is_primitive(field) || field->member.type.resolved->scalar == SCALAR_POINTER) return field;
  }
  return nullptr;
}

static int store_initial_values(lua_State *L) {
  Class *klass = lua_touserdata(L, 1);
  BindingState *binding = get_binding(klass->universe);
  push_class(L, binding, klass);
  lua_getiuservalue(L, 2, CLASS_MEMBERS);
  for (Field *field = find_next_initialized_field(klass, 0); field;
       field = find_next_initialized_field(klass, field->member.position + 1)) {
    CHECK(binding, member_resolve(&field->member));
    CHECK(binding, field_check_layout(field));
    if (klass->state != CLASS_LOADED) return 0; /* a script linked it meanwhile */
    lua_rawgeti(L, 3, field->member.position + 1);
    Value value = prepare_field_value(L, binding, field, 4);
    if (klass->state != CLASS_LOADED) return 0; /* a script linked it at that safepoint */
    char *fields = member_is_static(&field->member) ? klass->statics : klass->instance_template;
    store_field_value(L, binding, field, (FieldLocation){fields + field->offset, nullptr, klass}, &value);
    lua_settop(L, 3);
  }
  /* From here on only the fields reference the initial values. */
  for (Field *field = find_next_initialized_field(klass, 0); field;
       field = find_next_initialized_field(klass, field->member.position + 1)) {
    lua_pushboolean(L, false);
    lua_rawseti(L, 3, field->member.position + 1);
  }
  klass->state = klass->state == CLASS_LOADED ? CLASS_LINKED : klass->state;
  return 0;
}

/* Also creates the class's userdata, so that the class of every object has one. */
static Status initialize_field_defaults(Universe *universe, Class *klass) {
  return !klass->embedder_data || find_next_initialized_field(klass, 0)
             ? binding_run_hook(get_binding(universe), store_initial_values, klass)
             : ALBEDO_OK;
}

/* As on the JVM, an Error propagates unchanged, and any other value is wrapped in ExceptionInInitializerError. */
static int raise_initializer_error(lua_State *L, BindingState *binding, Class *klass) {
  class_record_failure(klass, push_failure_reason(L, binding));
  lua_pop(L, 1);
  const char *kind = get_error_kind(L, -1);
  size_t suffix_length = strlen("Error");
  if (kind && strlen(kind) > suffix_length && strcmp(kind + strlen(kind) - suffix_length, "Error") == 0)
    return lua_error(L);
  const char *description = lua_pushfstring(L, "the initialiser of %s", klass->name->text);
  lua_insert(L, -2);
  error_wrap(L, ALBEDO_INITIALIZER, description);
  return lua_error(L);
}

static int run_initializer(lua_State *L) {
  Class *klass = lua_touserdata(L, 1);
  BindingState *binding = get_binding(klass->universe);
  push_class(L, binding, klass);
  push_caller_marker(L, binding, 2)->is_initializer = true;
  lua_replace(L, 1);
  lua_getiuservalue(L, 2, CLASS_MEMBERS);
  if (!binding->uses_lua_internals) callers_enter(L, binding, 4);
  lua_rawgeti(L, 3, 0);
  lua_pushnil(L);
  lua_rawseti(L, 3, 0);
  lua_pushvalue(L, 2);
  if (binding_pcall(L, binding, 1, 0) == LUA_OK) return 0;
  return raise_initializer_error(L, binding, klass);
}

static Status initialize_class(Universe *universe, Class *klass) {
  return binding_run_hook(get_binding(universe), run_initializer, klass);
}

typedef struct ConstantRequest {
  Field *constant;
  Method *constructor;
  const Value *arguments;
} ConstantRequest;

static int call_constant_constructor(lua_State *L) {
  const ConstantRequest *request = lua_touserdata(L, 1);
  BindingState *binding = get_binding(request->constant->member.owner->universe);
  luaL_checkstack(L, request->constructor->parameter_count + LUA_MINSTACK, nullptr);
  push_unboxed(L, binding, *get_static_reference_slot(request->constant));
  lua_replace(L, 1);
  for (unsigned i = 0; i < request->constructor->parameter_count; i++) push_plain_value(L, &request->arguments[i]);
  get_method_binding(L, binding, request->constructor);
  call_general(L, binding, &(CallDescriptor){request->constructor, CALL_CONSTRUCTOR}, 2, nullptr);
  return 0;
}

static int run_constant_constructor(lua_State *L) {
  Class *klass = ((const ConstantRequest *)lua_touserdata(L, 1))->constant->member.owner;
  BindingState *binding = get_binding(klass->universe);
  lua_pushcfunction(L, call_constant_constructor);
  lua_insert(L, 1);
  return binding_pcall(L, binding, 1, 0) == LUA_OK ? 0 : raise_initializer_error(L, binding, klass);
}

static Status construct_constant(Universe *universe, Field *constant, Method *constructor, Value *arguments) {
  return binding_run_hook(get_binding(universe), run_constant_constructor,
                          &(ConstantRequest){constant, constructor, arguments});
}

typedef struct PermissionRequest {
  const char *permission;
  Class *caller;
} PermissionRequest;

static int call_security_function(lua_State *L) {
  const PermissionRequest *request = lua_touserdata(L, 1);
  BindingState *binding = get_binding(request->caller->universe);
  registry_push(L, binding, REGISTRY_SECURITY_HOOK);
  lua_pushstring(L, request->permission);
  push_class(L, binding, request->caller);
  lua_call(L, 2, 1);
  if (lua_toboolean(L, -1)) return 0;
  error_raise(L, ALBEDO_SECURITY, "access denied: %s does not have the permission %s", request->caller->name->text,
              request->permission);
}

Status run_security_hook(Universe *universe, const char *permission, Class *caller) {
  return binding_run_hook(get_binding(universe), call_security_function, &(PermissionRequest){permission, caller});
}

/* In stress mode a compaction may follow without the bridge, and it must not trace the proxy of a freed struct. */
static void before_scavenge(Universe *universe) {
  (universe->options.stress ? handles_sweep_all : handles_sweep_young)(get_binding(universe));
}

static void members_changed(Universe *universe, Class *klass, bool has_added_members) {
  if (klass->embedder_data)
    (has_added_members ? class_proxy_reset : class_proxy_advance_version)(get_binding(universe), klass->embedder_data);
  compiler_invalidate_class(get_binding(universe), klass);
}

static Status collect_both_heaps(Universe *universe, CollectionState *full) {
  Status status = bridge_collect(universe, full);
  compiler_sweep(get_binding(universe));
  return status;
}

void hooks_install(BindingState *binding) {
  static const MessageTerms terms = {
      "nil", "Class.static", "Class:redefine",
      "instance fields go in the list part, in layout order; write { declaration, value } for an initial value"};
  binding->runtime->universe.terms = &terms;
  binding->runtime->universe.hooks = (Hooks){.find = find_class,
                                             .fill = initialize_field_defaults,
                                             .initialize = initialize_class,
                                             .generate_bodies = generate_lua_bodies,
                                             .construct_constant = construct_constant,
                                             .attach_cause = attach_cause,
                                             .collect = collect_both_heaps,
                                             .release_young_loaders = pacing_release_young_loaders,
                                             .before_scavenge = before_scavenge,
                                             .holds_accessor = method_binding_holds_accessor,
                                             .entry_changed = update_method_binding_entry,
                                             .members_changed = members_changed,
                                             .first_subtype_added = compiler_invalidate_leaf_class,
                                             .foreign_address = anchor_get_address,
                                             .foreign_died = anchor_release};
}
