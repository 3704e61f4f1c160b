/* Gives lua/albedo/options.lua the defaults and the core's ranges, and reads back the settings that it has validated.
 */
#include "binding/runtime/options.h"

#include "binding/call/method_binding.h"
#include "binding/runtime/core_hooks.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/events.h"
#include "compiler/lifecycle.h"
#include "runtime/options.h"
#include "runtime/profile.h"

static uint64_t read_number(lua_State *L, int index, const char *name) {
  lua_getfield(L, index, name);
  uint64_t number = lua_toboolean(L, -1) ? (uint64_t)check_integer(L, -1) : ALBEDO_NEVER;
  lua_pop(L, 1);
  return number;
}

/* Each is indexed by the option's value. `false` selects the terminating nullptr. */
static const char *const root_scans[] = {"dirty", "loaders", "dictionary", nullptr};
static const char *const method_caches[] = {"hashed", "linear", nullptr};
static const char *const recording_modes[] = {"first", "chain", nullptr};

static int read_choice(lua_State *L, int index, const char *name, const char *const *choices) {
  int choice = 0;
  lua_getfield(L, index, name);
  while (choices[choice] && (!lua_toboolean(L, -1) || strcmp(choices[choice], check_c_string(L, -1)) != 0)) choice++;
  lua_pop(L, 1);
  return choice;
}

void options_read(lua_State *L, int index, albedo_options *options) {
  luaL_checktype(L, index, LUA_TTABLE);
  lua_getfield(L, index, "root_scan");
  int root_scan = luaL_checkoption(L, -1, nullptr, root_scans);
  bool young_unloading = lua_getfield(L, index, "class_unloading") == LUA_TSTRING;
  lua_pop(L, 2);
  *options = (albedo_options){.root_scan = (albedo_root_scan)root_scan,
                              .method_cache = (albedo_cache)read_choice(L, index, "method_cache", method_caches),
                              .class_unloading = young_unloading || get_boolean_option(L, index, "class_unloading"),
                              .young_unloading = young_unloading,
                              .record_chain = read_choice(L, index, "record_initiating", recording_modes) == 1,
                              .stress = get_boolean_option(L, index, "stress")};
  if (lua_getfield(L, index, "jdk") == LUA_TSTRING) options->jdk = check_c_string(L, -1); /* the table anchors it */
  lua_pop(L, 1);
  for (size_t i = 0; i < NUMERIC_OPTION_COUNT; i++)
    *options_locate_value(options, &numeric_options[i]) = read_number(L, index, numeric_options[i].name);
}

static void set_boolean(lua_State *L, const char *name, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, name);
}

/* The options that `albedo_options` lacks, or has in another form. */
static void set_lua_defaults(lua_State *L) {
  set_count_field(L, "min_metaspace_free_ratio", 40);
  set_count_field(L, "max_metaspace_free_ratio", 70);
  set_count_field(L, "compile_threshold", 200);
  set_boolean(L, "inlining", true);
  set_string_field(L, "reflection_profile", "per_site");
  set_boolean(L, "reflection_boxing", false);
  set_boolean(L, "security", false);
  set_boolean(L, "gc_log", false);
  set_string_field(L, "gc_log_format", "jdk8");
  set_boolean(L, "gc_log_roots", false);
  set_boolean(L, "jdk", false);
}

/* Returns a new table of complete settings, so that `albedo.new()` does not need to load the validation code. */
static int get_default_settings(lua_State *L) {
  albedo_options defaults = options_get_defaults();
  lua_createtable(L, 0, 32);
  for (const NumericOption *option = numeric_options; option < numeric_options + NUMERIC_OPTION_COUNT; option++) {
    if (option->default_value == ALBEDO_NEVER)
      set_boolean(L, option->name, false);
    else
      set_count_field(L, option->name, option->default_value);
  }
  set_string_field(L, "root_scan", root_scans[defaults.root_scan]);
  set_string_field(L, "method_cache", method_caches[defaults.method_cache]);
  set_string_field(L, "record_initiating", recording_modes[defaults.record_chain]);
  set_boolean(L, "class_unloading", defaults.class_unloading);
  set_boolean(L, "stress", defaults.stress);
  set_lua_defaults(L);
  return 1;
}

/* Returns a table from the name of each numeric option of the core to its limits, as in `options.list`. */
static int get_option_ranges(lua_State *L) {
  lua_newtable(L);
  for (const NumericOption *option = numeric_options; option < numeric_options + NUMERIC_OPTION_COUNT; option++) {
    lua_newtable(L);
    set_count_field(L, "min", option->minimum);
    set_count_field(L, "max", option->maximum);
    if (option->allows_never) set_boolean(L, "can_be_false", true);
    if (option->is_fixed) set_boolean(L, "fixed", true);
    lua_setfield(L, -2, option->name);
  }
  return 1;
}

/* Returns the default and the maximum of `young` for the heap size at index 1. */
static int get_young_limits(lua_State *L) {
  uint64_t heap_bytes = (uint64_t)luaL_checkinteger(L, 1);
  lua_pushinteger(L, (lua_Integer)options_get_default_young(heap_bytes));
  lua_pushinteger(L, (lua_Integer)options_get_max_young(heap_bytes));
  return 2;
}

void options_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"get_default_settings", get_default_settings},
                                       {"get_option_ranges", get_option_ranges},
                                       {"get_young_limits", get_young_limits},
                                       {}};
  luaL_setfuncs(L, functions, 0);
}

void options_set_security_hook(lua_State *L, BindingState *binding, int index) {
  bool has_hook = lua_getfield(L, index, "security") == LUA_TFUNCTION;
  registry_pop_into(L, binding, REGISTRY_SECURITY_HOOK);
  binding->runtime->universe.hooks.check_permission = has_hook ? run_security_hook : nullptr;
}

void options_set_profile(lua_State *L, BindingState *binding, int index) {
  ProfileSettings settings = {nullptr, (unsigned)read_number(L, index, "min_metaspace_free_ratio"),
                              (unsigned)read_number(L, index, "max_metaspace_free_ratio")};
  if (lua_getfield(L, index, "profile") == LUA_TSTRING) settings.profile = jdk_profile_find(check_c_string(L, -1));
  lua_pop(L, 1);
  if (settings.profile == binding->runtime->universe.jdk_profile && !settings.profile) return;
  CHECK(binding, runtime_set_profile(binding->runtime, settings));
  binding_update_fast_paths(binding);
}

int options_configure(lua_State *L) {
  albedo_options options;
  options_read(L, 2, &options);
  BindingState *binding = check_open_runtime(L);
  CHECK(binding, runtime_configure(binding->runtime, &options));
  options_set_profile(L, binding, 2);
  options_set_security_hook(L, binding, 2);
  compiler_configure(L, binding, 2);
  return 0;
}
