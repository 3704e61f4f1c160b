#include "binding/api/class_files.h"

#include "base/clock.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/protected_call.h"
#include "classpath/entries.h"
#include "linkage/check.h"
#include "runtime/class_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Pushes the storage of the result. Its strings are valid until the next Lua allocation, since a finalizer may then
   modify the list. */
static StringView *read_entries(lua_State *L, int list, size_t *count) {
  *count = lua_rawlen(L, list);
  size_t key_count = 0;
  for (lua_pushnil(L); lua_next(L, list); lua_pop(L, 1)) key_count++;
  if (key_count != *count) error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "option 'classpath': expected a list of strings");
  StringView *entries = lua_newuserdatauv(L, *count * sizeof *entries, 0);
  for (size_t i = 0; i < *count; i++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, list, (lua_Integer)i + 1) != LUA_TSTRING)
      error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "option 'classpath': entry %zu is a %s, not a string", i + 1,
                  luaL_typename(L, -1));
    entries[i] = check_string(L, -1);
  }
  return entries;
}

static ClassPath *create_class_path(lua_State *L, BindingState *binding, int index) {
  bool is_list = lua_istable(L, index);
  if (!is_list && lua_type(L, index) != LUA_TSTRING)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "option 'classpath': expected a string or a list of strings, got %s",
                luaL_typename(L, index));
  size_t count = 0;
  const StringView *entries = is_list ? read_entries(L, index, &count) : nullptr;
  ClassPath *class_path;
  CHECK(binding, runtime_create_class_path(binding->runtime, &class_path));
  Status status = is_list ? class_path_add_entries(class_path, entries, count)
                          : class_path_add_text(class_path, check_string(L, index));
  if (!status) return class_path;
  class_path_destroy(class_path);
  binding_raise(L, binding, status);
}

typedef struct LoaderRequest {
  BindingState *binding;
  Loader *parent;
  StringView name;
} LoaderRequest;

static int create_loader(lua_State *L) {
  const LoaderRequest *request = lua_touserdata(L, 1);
  push_new_loader(L, request->binding, request->parent, request->name);
  return 1;
}

Loader *push_class_path_loader(lua_State *L, BindingState *binding, Loader *parent, StringView name, int index) {
  int top = lua_gettop(L);
  ClassPath *class_path = create_class_path(L, binding, index);
  lua_settop(L, top);
  lua_pushcfunction(L, create_loader);
  lua_pushlightuserdata(L, &(LoaderRequest){binding, parent, name});
  if (binding_pcall(L, binding, 1, 1) != LUA_OK) {
    class_path_destroy(class_path);
    lua_error(L);
  }
  Loader *loader = check_loader(L, binding, -1);
  loader->class_path = class_path;
  return loader;
}

int loader_define_class_file(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Loader *loader = check_loader(L, binding, 1);
  Class *klass;
  CHECK(binding, runtime_define_class_file(binding->runtime, loader, check_string(L, 2), &klass));
  push_class(L, binding, klass);
  events_deliver(L, binding);
  return 1;
}

typedef struct Progress {
  BindingState *binding;
  lua_State *L;
  bool is_on_terminal;
  double next_update_seconds;
} Progress;

static int run_debug_hooks(lua_State *L) {
  registry_push(L, lua_touserdata(L, 1), REGISTRY_LUA_FUNCTIONS);
  lua_getfield(L, -1, "run_debug_hooks");
  lua_call(L, 0, 0);
  return 0;
}

/* Also lets Ctrl-C interrupt the check. */
static Status show_progress(void *data, size_t checked_count, size_t total_count) {
  constexpr double UPDATE_INTERVAL_SECONDS = 0.1;
  Progress *progress = data;
  if (progress->is_on_terminal && get_monotonic_seconds() >= progress->next_update_seconds) {
    progress->next_update_seconds = get_monotonic_seconds() + UPDATE_INTERVAL_SECONDS;
    fprintf(stderr, "\rChecking linkage: %zu of %zu classes", checked_count, total_count);
  }
  return lua_gethook(progress->L) ? binding_run_hook(progress->binding, run_debug_hooks, progress->binding) : ALBEDO_OK;
}

static void push_error_row(lua_State *L, const albedo_linkage_error *error) {
  lua_createtable(L, 0, 8);
  set_string_field(L, "kind", get_status_name(error->kind));
  set_string_field(L, "message", error->message);
  set_string_field(L, "class", error->referrer_class);
  set_string_field(L, "method", error->referrer_method);
  set_string_field(L, "code_source", error->referrer_source);
  set_string_field(L, "target_class", error->target_class);
  set_string_field(L, "target_member", error->target_member);
  set_string_field(L, "target_source", error->target_source);
  set_string_field(L, "working_copy", error->working_copy);
}

static void push_shadowed_row(lua_State *L, const albedo_shadowed_class *shadowed) {
  lua_createtable(L, 0, 4);
  set_string_field(L, "class", shadowed->name);
  set_string_field(L, "code_source", shadowed->code_source);
  set_string_field(L, "shadowed_source", shadowed->shadowed_source);
  lua_pushboolean(L, shadowed->is_identical);
  lua_setfield(L, -2, "is_identical");
}

static int push_report_data(lua_State *L) {
  const albedo_linkage_report *report = lua_touserdata(L, 1);
  lua_newtable(L);
  for (size_t i = 0; i < report->error_count; i++) {
    push_error_row(L, &report->errors[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_newtable(L);
  for (size_t i = 0; i < report->shadowed_class_count; i++) {
    push_shadowed_row(L, &report->shadowed_classes[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "shadowed");
  lua_newtable(L);
  for (size_t i = 0; i < report->missing_path_count; i++) {
    lua_pushstring(L, report->missing_paths[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "missing_paths");
  set_count_field(L, "class_count", report->class_count);
  set_count_field(L, "reference_count", report->reference_count);
  set_count_field(L, "unchecked_count", report->unchecked_count);
  return 1;
}

int loader_check_linkage(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Loader *loader = check_loader(L, binding, 1);
  Progress progress = {binding, L, isatty(STDERR_FILENO), 0};
  LinkageReport *report;
  Status status =
      CALL_CORE(binding, check_linkage(&binding->runtime->universe, loader, show_progress, &progress, &report));
  if (progress.next_update_seconds > 0) fputs("\r\033[K", stderr);
  if (status) binding_raise(L, binding, status);
  registry_push(L, binding, REGISTRY_LUA_FUNCTIONS);
  lua_pushcfunction(L, push_report_data);
  lua_pushlightuserdata(L, &report->result);
  int result = binding_pcall(L, binding, 1, 1);
  linkage_report_destroy(report);
  if (result != LUA_OK) return lua_error(L);
  lua_getfield(L, -2, "create_linkage_report");
  lua_insert(L, -2);
  if (binding_pcall(L, binding, 1, 1) != LUA_OK) return lua_error(L);
  events_deliver(L, binding);
  return 1;
}

int get_real_path(lua_State *L) {
  char path[PATH_MAX];
  lua_pushstring(L, realpath(check_c_string(L, 1), path));
  return 1;
}
