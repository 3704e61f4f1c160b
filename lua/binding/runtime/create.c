#include "binding/runtime/create.h"

#include "binding/api/array.h"
#include "binding/api/class.h"
#include "binding/api/field_reference.h"
#include "binding/api/loader.h"
#include "binding/api/member_access.h"
#include "binding/api/operators.h"
#include "binding/api/owned_pointer.h"
#include "binding/api/reference.h"
#include "binding/api/reflected_field.h"
#include "binding/api/reflected_method.h"
#include "binding/api/runtime.h"
#include "binding/api/runtime_close.h"
#include "binding/call/caller.h"
#include "binding/call/method_binding.h"
#include "binding/call/stub_convention.h"
#include "binding/call/upcall.h"
#include "binding/gc/anchor_tracing.h"
#include "binding/gc/bridge.h"
#include "binding/gc/handle_table.h"
#include "binding/inspect/explain.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/pointer_slots.h"
#include "binding/marshal/view_table.h"
#include "binding/runtime/core_hooks.h"
#include "binding/runtime/options.h"
#include "binding/support/binding_state.h"
#include "binding/support/callback_errors.h"
#include "binding/support/errors.h"
#include "binding/support/lua_collector.h"
#include "binding/support/metatables.h"
#include "binding/support/module_state.h"
#include "binding/support/userdata_type.h"
#include "compiler/lifecycle.h"

#include <stdlib.h>

typedef struct RuntimeUserdata {
  BindingState binding;
  HandleAllocator handles;
  ViewTable views;
  CallbackErrorState callback_errors;
  AnchorAccounting anchors;
  BridgeState bridge;
  ClassProxyState class_proxies;
  PointerSlotState pointer_slots;
  ExplainState explain;
} RuntimeUserdata;

static BindingState *push_runtime_userdata(lua_State *L) {
  RuntimeUserdata *userdata = lua_newuserdatauv(L, sizeof *userdata, BINDING_USER_VALUES);
  *userdata = (RuntimeUserdata){.binding = {.try_close = binding_try_close,
                                            .callback_errors = &userdata->callback_errors,
                                            .handles = &userdata->handles,
                                            .anchors = &userdata->anchors,
                                            .bridge = &userdata->bridge,
                                            .class_proxies = &userdata->class_proxies,
                                            .views = &userdata->views,
                                            .pointer_slots = &userdata->pointer_slots,
                                            .explain = &userdata->explain}};
  return &userdata->binding;
}

static void store_table(lua_State *L, BindingState *binding, int registry_index, const char *mode) {
  lua_newtable(L);
  if (mode) {
    lua_pushstring(L, mode);
    lua_setfield(L, -2, "__mode");
  }
  registry_pop_into(L, binding, registry_index);
}

/* A new thread inherits the debug hook of `L`, so this removes it from the new thread. */
static void store_thread(lua_State *L, BindingState *binding, int registry_index) {
  lua_sethook(lua_newthread(L), nullptr, 0, 0);
  registry_pop_into(L, binding, registry_index);
}

/* Adds the functions that are written in Lua to the members of `userdata_type`. */
static void extend_members(lua_State *L, BindingState *binding, UserdataType userdata_type, int lua_functions) {
  push_type_members(L, binding, userdata_type);
  lua_getfield(L, lua_functions, get_userdata_type_name(userdata_type));
  luaL_checktype(L, -1, LUA_TTABLE);
  for (lua_pushnil(L); lua_next(L, -2); lua_rawset(L, -5)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
  }
  lua_pop(L, 2);
}

static void create_metatables(lua_State *L, BindingState *binding, int lua_functions) {
  static const MetatableSpec method_binding_spec;
  static const MetatableSpec *const specs[RUNTIME_TYPE_COUNT] = {
      &runtime_spec,       &loader_spec,  &class_spec,  &method_spec,         &constructor_spec,    &field_spec,
      &object_spec,        &array_spec,   &struct_spec, &inline_array_spec,   &reference_spec,      &callback_spec,
      &owned_pointer_spec, &statics_spec, &super_spec,  &method_binding_spec, &field_reference_spec};
  for (int userdata_type = 0; userdata_type < RUNTIME_TYPE_COUNT; userdata_type++) {
    create_metatable(L, binding, (UserdataType)userdata_type, specs[userdata_type]);
    if (userdata_type == USERDATA_OBJECT || userdata_type == USERDATA_STRUCT) add_operator_metamethods(L, binding);
    binding->metatables[userdata_type] = lua_topointer(L, -1);
    registry_pop_into(L, binding, REGISTRY_METATABLES + userdata_type);
  }
  extend_members(L, binding, USERDATA_RUNTIME, lua_functions);
  extend_members(L, binding, USERDATA_CLASS, lua_functions);
}

/* Pushes a BindingState with its registry and metatables. Its finalizer is set before it owns any native memory. */
static BindingState *push_binding_state(lua_State *L, int lua_functions) {
  BindingState *binding = push_runtime_userdata(L);
  binding->module = get_module_state(L);
  binding->uses_lua_internals = binding->module->uses_lua_internals;
  binding->registry_thread = lua_newthread(L);
  lua_setiuservalue(L, -2, 1);
  if (!lua_checkstack(binding->registry_thread, REGISTRY_END + LUA_MINSTACK))
    error_raise(L, ALBEDO_OUT_OF_MEMORY, "Lua has no memory left");
  lua_settop(binding->registry_thread, REGISTRY_END - 1);
  lua_pushvalue(L, -1);
  registry_pop_into(L, binding, REGISTRY_BINDING);
  lua_pushvalue(L, lua_functions);
  registry_pop_into(L, binding, REGISTRY_LUA_FUNCTIONS);
  store_thread(L, binding, REGISTRY_CALLBACK_THREAD);
  store_thread(L, binding, REGISTRY_ISOLATED_THREAD);
  static const RegistryIndex tables[] = {REGISTRY_STATE, REGISTRY_ANCHORS, REGISTRY_HANDLE_VALUES,
                                         REGISTRY_HANDLE_KEYS};
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) store_table(L, binding, tables[i], nullptr);
  store_table(L, binding, REGISTRY_WEAK_VALUES, "v");
  store_table(L, binding, REGISTRY_WEAK_KEYS, "k");
  create_metatables(L, binding, lua_functions);
  compiler_create(L, binding);
  if (!binding->uses_lua_internals) callers_open(L, binding);
  registry_push(L, binding, REGISTRY_METATABLES + USERDATA_RUNTIME);
  lua_setmetatable(L, -2);
  return binding;
}

/* Lua's collector does not count the heaps of unreachable runtimes, so this runs it whenever the number of runtimes has
   doubled. */
static void collect_unreachable_runtimes(lua_State *L, ModuleState *module) {
  constexpr int RUNTIME_COUNT_MARGIN = 8;
  if (module->runtime_count >= module->runtime_gc_threshold + RUNTIME_COUNT_MARGIN && lua_gc(L, LUA_GCISRUNNING) > 0) {
    lua_gc(L, LUA_GCCOLLECT);
    module->runtime_gc_threshold = 2 * module->runtime_count;
  }
  if (module->runtime_gc_threshold > 2 * module->runtime_count)
    module->runtime_gc_threshold = 2 * module->runtime_count;
}

int binding_new(lua_State *L) {
  collect_unreachable_runtimes(L, get_module_state(L));
  albedo_options options;
  options_read(L, 1, &options);
  luaL_checktype(L, 2, LUA_TTABLE);
  BindingState *binding = push_binding_state(L, 2);
  Error error;
  Status status = runtime_open(&options, sizeof(Runtime), &error, &binding->runtime);
  if (status == ALBEDO_OUT_OF_MEMORY &&
      binding->module->runtime_count) { /* unreachable runtimes may hold the address space */
    bridge_collect_values(L, binding);
    status = runtime_open(&options, sizeof(Runtime), &error, &binding->runtime);
  }
  if (status) error_raise(L, status, "%s", error.message);
  register_binding(binding);
  binding->runtime->universe.embedder = binding;
  hooks_install(binding);
  binding->runtime->call_runtime.convention = create_stub_convention(binding);
  binding_update_fast_paths(binding);
  options_set_profile(L, binding, 1);
  options_set_security_hook(L, binding, 1);
  compiler_configure(L, binding, 1);
  binding->bridge->lua_bytes_after_full_gc = get_lua_heap_bytes(L);
  anchors_schedule_bridge(L, binding, 0);
  for (Class *klass = binding->runtime->loader_graph.boot->classes; klass; klass = klass->next)
    get_class_proxy(L, binding, klass);
  get_class_proxy(L, binding, binding->runtime->universe.object->array_class);
  return 1;
}
