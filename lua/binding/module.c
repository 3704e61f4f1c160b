/* The native module albedo.core, on which lua/albedo builds the public module. */
#include "base/clock.h"
#include "binding/api/class_files.h"
#include "binding/api/import.h"
#include "binding/api/library.h"
#include "binding/api/raw_memory.h"
#include "binding/api/replay_allocation.h"
#include "binding/api/standard_streams.h"
#include "binding/api/unsafe_accessor.h"
#include "binding/gc/cross_heap_state.h"
#include "binding/inspect/explain.h"
#include "binding/inspect/inspect.h"
#include "binding/internals/lua_internals.h"
#include "binding/internals/lua_version.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/runtime/create.h"
#include "binding/runtime/options.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/functions.h"
#include "binding/support/metatables.h"
#include "binding/support/module_state.h"
#include "binding/support/userdata_type.h"
#include "compiler/reports.h"

#include <stdlib.h>

static int get_runtime_state(lua_State *L) {
  registry_push(L, check_runtime(L, 1), REGISTRY_STATE);
  return 1;
}

static int check_runtime_open(lua_State *L) {
  check_open_runtime(L);
  return 0;
}

static int get_value_runtime(lua_State *L) {
  BindingState *binding;
  get_userdata_type(L, 1, &binding);
  if (binding) registry_push(L, binding, REGISTRY_BINDING);
  if (!binding) lua_pushnil(L);
  return 1;
}

static int get_value_kind(lua_State *L) {
  UserdataType userdata_type = get_userdata_type(L, 1, nullptr);
  lua_pushstring(L, userdata_type == USERDATA_NONE ? nullptr : get_userdata_type_name(userdata_type));
  return 1;
}

static int list_exports(lua_State *L) {
  static const UserdataType userdata_types[] = {
      USERDATA_RUNTIME, USERDATA_LOADER, USERDATA_CLASS,     USERDATA_METHOD,   USERDATA_CONSTRUCTOR,
      USERDATA_FIELD,   USERDATA_ARRAY,  USERDATA_REFERENCE, USERDATA_CALLBACK, USERDATA_OWNED_POINTER};
  BindingState *binding = check_runtime(L, 1);
  lua_newtable(L);
  for (size_t i = 0; i < sizeof userdata_types / sizeof *userdata_types; i++) {
    lua_newtable(L);
    push_type_members(L, binding, userdata_types[i]);
    lua_pushnil(L);
    for (lua_Integer count = 1; lua_next(L, -2); lua_rawseti(L, -4, count++)) lua_copy(L, -2, -1);
    lua_pop(L, 1);
    lua_setfield(L, -2, get_userdata_type_name(userdata_types[i]));
  }
  return 1;
}

static int raise_named_error(lua_State *L) {
  const char *name = check_c_string(L, 1);
  check_string(L, 2);
  lua_settop(L, 2);
  create_error(L, name);
  return lua_error(L);
}

static int get_value_class(lua_State *L) {
  BindingState *binding;
  UserdataType userdata_type = get_userdata_type(L, 1, &binding);
  if (userdata_type < USERDATA_OBJECT || userdata_type > USERDATA_INLINE_ARRAY)
    raise_argument_error(L, nullptr, 1, "an object, an array or a struct");
  Value value = to_value(L, binding_check(L, binding), 1);
  push_class(L, binding, value_get_class(&binding->runtime->universe, &value));
  return 1;
}

static int read_clock(lua_State *L) {
  lua_pushnumber(L, get_monotonic_seconds());
  return 1;
}

/* The directory of the Lua file that requires this module, if that file is part of Albedo; else an empty string. */
static StringView get_source_prefix(lua_State *L) {
  static const char directory[] = "albedo/";
  lua_Debug requirer;
  if (!lua_getstack(L, 2, &requirer) || !lua_getinfo(L, "S", &requirer)) return string_view_of("");
  const char *slash = strrchr(requirer.source, '/');
  size_t length = slash ? (size_t)(slash + 1 - requirer.source) : 0;
  bool is_albedo_source =
      length >= strlen(directory) && strncmp(slash + 1 - strlen(directory), directory, strlen(directory)) == 0;
  return is_albedo_source ? (StringView){requirer.source, length} : string_view_of("");
}

static void create_module(lua_State *L) {
  StringView prefix = get_source_prefix(L);
  const char *public_only = getenv("ALBEDO_PUBLIC_API");
  bool uses_lua_internals = (!public_only || strcmp(public_only, "1") != 0) && lua_internals_match(L);
  CrossHeapState *cross_heap = memset(lua_newuserdatauv(L, sizeof *cross_heap, 0), 0, sizeof *cross_heap);
  size_t bytes = sizeof(ModuleState) + prefix.length + 1;
  ModuleState *module = memset(lua_newuserdatauv(L, bytes, 1), 0, bytes);
  lua_insert(L, -2);
  lua_setiuservalue(L, -2, 1);
  module->cross_heap = cross_heap;
  module->uses_lua_internals = uses_lua_internals;
  memcpy(module->source_prefix, prefix.bytes, prefix.length);
  errors_open(L);
  register_module_state(L);
}

ALBEDO_API int luaopen_albedo_core(lua_State *L) {
  static const FunctionSpec functions[] = {{"configure", options_configure, 2},
                                           {"state", get_runtime_state, 1},
                                           {"check", check_runtime_open, 1},
                                           {"runtime_of", get_value_runtime, 1},
                                           {"kind", get_value_kind, 1},
                                           {"exports", list_exports, 1},
                                           {"raise", raise_named_error, 2},
                                           {"subscribe", events_subscribe, 3},
                                           {"explain", explain_call, UNLIMITED_ARGUMENTS},
                                           {"class_of", get_value_class, 1},
                                           {"clock", read_clock, 0},
                                           {"get_real_path", get_real_path, 1},
                                           {"store_byte_array", store_byte_array, 4},
                                           {"allocate_metadata", allocate_metadata, 3},
                                           {}};
  check_lua_version(L);
  if (!get_module_state(L)) create_module(L);
  luaL_newlibtable(L, functions);
  push_module_state(L);
  register_functions(L, functions, get_module_state(L)->uses_lua_internals);
  /* The module state is not its upvalue, so that unreachable runtimes may be finalized inside it. */
  lua_pushcfunction(L, binding_new);
  lua_setfield(L, -2, "new");
  lua_pushliteral(L, ALBEDO_VERSION);
  lua_setfield(L, -2, "version");
  lua_pushboolean(L, get_module_state(L)->uses_lua_internals);
  lua_setfield(L, -2, "uses_lua_internals");
  options_open(L);
  libraries_open(L);
  raw_memory_open(L);
  c_declarations_open(L);
  unsafe_open(L);
  inspect_open(L);
  compiler_open(L);
  standard_streams_open(L);
  return 1;
}
