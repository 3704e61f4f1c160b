#include "binding/api/loader.h"

#include "binding/api/class_define.h"
#include "binding/api/class_files.h"
#include "binding/api/generated_bodies.h"
#include "binding/call/caller.h"
#include "binding/gc/object_proxy.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/functions.h"
#include "binding/support/metatables.h"
#include "binding/support/protected_call.h"
#include "binding/support/userdata_type.h"
#include "classpath/class_path.h"
#include "loading/jdk_footprint.h"
#include "model/link.h"
#include "reflect/access.h"

static void check_caller_permission(lua_State *L, BindingState *binding, const char *permission) {
  if (binding->runtime->universe.hooks.check_permission)
    CHECK(binding, check_permission(get_caller_class(L, binding), permission));
}

/* Pushes nil, or one function that tries the option `path` and then the option `find`. */
static void push_finder(lua_State *L, BindingState *binding, int options) {
  push_option(L, options, "find", LUA_TFUNCTION);
  if (!push_option(L, options, "path", LUA_TSTRING)) {
    lua_pop(L, 1);
    return;
  }
  registry_push(L, binding, REGISTRY_LUA_FUNCTIONS);
  lua_getfield(L, -1, "path_finder");
  lua_replace(L, -2);
  lua_insert(L, -3);
  if (binding_pcall(L, binding, 2, 1) != LUA_OK) lua_error(L);
}

static bool read_child_first(lua_State *L, int options) {
  if (!push_option(L, options, "order", LUA_TSTRING)) return false;
  StringView order = check_string(L, -1);
  if (string_view_equals(order, string_view_of("child-first"))) return true;
  if (string_view_equals(order, string_view_of("parent-first"))) return false;
  error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "option 'order' is 'parent-first' or 'child-first', not '%.*s'",
              STRING_VIEW_ARGS(order));
}

int loader_new(lua_State *L) {
  static const char *const option_names[] = {"name", "parent", "order", "path", "find", "classpath", nullptr};
  BindingState *binding = binding_enter(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  Loader *parent = binding->runtime->loader_graph.app;
  StringView name = {};
  bool child_first = false, has_finder = false;
  int class_path_index = 0;
  if (check_options(L, 2, option_names)) {
    if (push_option(L, 2, "name", LUA_TSTRING)) name = check_string(L, -1);
    lua_pushliteral(L, "parent");
    if (lua_rawget(L, 2) != LUA_TNIL) {
      const ObjectProxy *proxy = test_userdata(L, binding, -1, USERDATA_LOADER);
      if (!proxy) error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "option 'parent': expected a loader of this runtime");
      parent = proxy->loader;
    }
    child_first = read_child_first(L, 2);
    lua_pushliteral(L, "classpath");
    if (lua_rawget(L, 2) != LUA_TNIL) class_path_index = lua_gettop(L);
    push_finder(L, binding, 2);
    has_finder = !lua_isnil(L, -1);
  }
  check_caller_permission(L, binding, "createClassLoader");
  Loader *loader = class_path_index ? push_class_path_loader(L, binding, parent, name, class_path_index)
                                    : push_new_loader(L, binding, parent, name);
  CHECK(binding, jdk_allocate_loader(&binding->runtime->universe, loader));
  loader->child_first = child_first;
  if (has_finder) loader_set_finder(L, binding, -1, -2);
  return 1;
}

static Loader *check_self_loader(lua_State *L) { return check_loader(L, binding_enter(L), 1); }

static int load_class(lua_State *L) {
  static const char *const option_names[] = {"initialize", nullptr};
  BindingState *binding = get_upvalue_binding(L);
  Loader *loader = check_self_loader(L);
  StringView name = check_string(L, 2);
  bool initialize = check_options(L, 3, option_names) && get_boolean_option(L, 3, "initialize");
  Class *klass;
  binding_ensure_capacity(L, binding, 0, sizeof(DictionaryEntry));
  Status status = CALL_CORE(binding, loader_load(&binding->runtime->loader_graph, loader, name, &klass));
  if (status == ALBEDO_CLASS_NOT_FOUND) { /* tells a delegating finder which class is missing */
    binding_push_error(L, binding, status);
    lua_pushvalue(L, 2);
    lua_setfield(L, -2, "class_name");
    status = ALBEDO_CALLBACK;
  }
  if (status) binding_raise(L, binding, status);
  if (initialize) CHECK(binding, class_initialize(klass));
  push_class(L, binding, klass);
  events_deliver(L, binding);
  return 1;
}

static int find_loaded(lua_State *L) {
  const Loader *loader = check_self_loader(L);
  BindingState *binding = get_upvalue_binding(L);
  Class *klass = loader_find_loaded(&binding->runtime->loader_graph, loader, check_string(L, 2));
  if (klass) push_class(L, binding, klass);
  if (!klass) lua_pushnil(L);
  return 1;
}

static int close_loader(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  check_userdata(L, binding, 1, USERDATA_LOADER);
  if (binding->close_state == RUNTIME_CLOSED) return 0;
  Loader *loader = check_self_loader(L);
  if (loader == binding->runtime->loader_graph.boot || loader == binding->runtime->loader_graph.app)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "the %s loader cannot be closed; close its runtime", loader->name->text);
  check_caller_permission(L, binding, "closeClassLoader");
  loader->closed = true;
  if (loader->class_path) class_path_release_files(loader->class_path);
  return 0;
}

static int get_name(lua_State *L) {
  const Loader *loader = check_self_loader(L);
  lua_pushstring(L, loader->name ? loader->name->text : format_loader_name(loader).text);
  return 1;
}

static int get_parent(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  Loader *parent = check_self_loader(L)->parent;
  if (!parent) return 0;
  if (binding->runtime->universe.hooks.check_permission)
    CHECK(binding, check_loader_permission(get_caller_class(L, binding), parent));
  push_loader(L, binding, parent);
  return 1;
}

static int get_closed(lua_State *L) {
  lua_pushboolean(L, check_self_loader(L)->closed);
  return 1;
}

static int loader_to_string(lua_State *L) {
  if (push_if_closed(L, get_upvalue_binding(L), USERDATA_LOADER)) return 1;
  const Loader *loader = check_self_loader(L);
  lua_pushfstring(L, loader->name ? "loader '%s'" : "%s", format_loader_name(loader).text);
  return 1;
}

static const luaL_Reg metamethods[] = {{"__tostring", loader_to_string}, {"__close", close_loader}, {}};
static const FunctionSpec methods[] = {{"define", loader_define_class, 4},
                                       {"define_class_file", loader_define_class_file, 2},
                                       {"check_linkage", loader_check_linkage, 1},
                                       {"create_proxy", loader_create_proxy, 3},
                                       {"load", load_class, 3},
                                       {"find_loaded", find_loaded, 2},
                                       {"close", close_loader, 1},
                                       {}};
static const luaL_Reg properties[] = {{"name", get_name}, {"parent", get_parent}, {"closed", get_closed}, {}};

const MetatableSpec loader_spec = {.metamethods = metamethods, .methods = {methods}, .properties = {properties}};
