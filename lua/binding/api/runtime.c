#include "binding/api/runtime.h"

#include "binding/api/array.h"
#include "binding/api/class_define.h"
#include "binding/api/import.h"
#include "binding/api/loader.h"
#include "binding/api/owned_pointer.h"
#include "binding/api/raw_memory.h"
#include "binding/api/reference.h"
#include "binding/api/runtime_close.h"
#include "binding/api/weak_map.h"
#include "binding/call/lua_method.h"
#include "binding/gc/safepoint.h"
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
#include "binding/support/protected_call.h"
#include "runtime/churn.h"

static BindingState *check_self_runtime(lua_State *L) {
  BindingState *binding = binding_enter(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  return binding;
}

static int get_boot(lua_State *L) {
  BindingState *binding = check_self_runtime(L);
  push_loader(L, binding, binding->runtime->loader_graph.boot);
  return 1;
}

static int get_app(lua_State *L) {
  BindingState *binding = check_self_runtime(L);
  push_loader(L, binding, binding->runtime->loader_graph.app);
  return 1;
}

static int report_collection(lua_State *L, BindingState *binding, const GcEvent *collection) {
  push_gc_event(L, collection);
  events_deliver(L, binding);
  return 1;
}

static int run_scavenge(lua_State *L) {
  BindingState *binding = check_self_runtime(L);
  GcEvent collection;
  CHECK(binding, runtime_scavenge(binding->runtime, "Explicit", &collection));
  return report_collection(L, binding, &collection);
}

static int run_full_collection(lua_State *L) {
  BindingState *binding = check_self_runtime(L);
  GcEvent collection;
  CHECK(binding, runtime_collect(binding->runtime, "System.gc()", false, &collection));
  return report_collection(L, binding, &collection);
}

static int list_recent_events(lua_State *L) {
  BindingState *binding = check_self_runtime(L);
  const Runtime *runtime = binding->runtime;
  uint64_t last = runtime_count_collections(runtime);
  registry_push(L, binding, REGISTRY_LUA_FUNCTIONS);
  lua_getfield(L, -1, "create_event_report");
  lua_newtable(L);
  for (uint64_t id = last > RECENT_COLLECTIONS ? last - RECENT_COLLECTIONS + 1 : 1; id <= last; id++) {
    if (!runtime_find_gc_event(runtime, id)) continue;
    GcEvent collection = *runtime_find_gc_event(runtime, id);
    push_gc_event(L, &collection);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  return binding_pcall(L, binding, 1, 1) == LUA_OK ? 1 : lua_error(L);
}

static int allocate_garbage(lua_State *L) {
  constexpr lua_Integer BATCH_BYTES = 1 << 20;            /* events are delivered between batches */
  constexpr lua_Integer MAX_BYTES = (lua_Integer)1 << 40; /* takes minutes */
  BindingState *binding = check_self_runtime(L);
  double survival_rate = lua_isnoneornil(L, 3) ? 0 : lua_type(L, 3) == LUA_TNUMBER ? lua_tonumber(L, 3) : -1;
  if (!(survival_rate >= 0 && survival_rate <= 1)) raise_argument_error(L, binding, 3, "a survival rate from 0 to 1");
  lua_settop(L, 2);
  registry_push(L, binding, REGISTRY_LUA_FUNCTIONS);
  lua_getfield(L, 3, "size");
  lua_pushvalue(L, 2);
  if (binding_pcall(L, binding, 1, 1) != LUA_OK) return lua_error(L);
  lua_Integer bytes = lua_isinteger(L, -1) ? lua_tointeger(L, -1) : -1;
  if (bytes < 0 || bytes > MAX_BYTES)
    raise_argument_error(L, binding, 2, "a size such as 4096 or \"64m\", of at most 1024g");
  for (; bytes > 0; bytes -= BATCH_BYTES) {
    CHECK(binding, runtime_churn(binding->runtime, bytes < BATCH_BYTES ? (uint64_t)bytes : BATCH_BYTES, survival_rate));
    events_deliver(L, binding);
    if (!lua_gethook(L)) continue;
    lua_getfield(L, 3, "run_debug_hooks");
    if (binding_pcall(L, binding, 0, 0) != LUA_OK) return lua_error(L);
  }
  return 0;
}

static int intern_string(lua_State *L) {
  BindingState *binding = check_self_runtime(L);
  Value text = {.kind = ALBEDO_TEXT, .length = check_string(L, 2).length};
  Object *string;
  binding_ensure_capacity(L, binding, get_boxed_size(&text), sizeof(InternedString));
  CHECK(binding, strings_intern(&binding->runtime->strings, check_string(L, 2), &string));
  lua_settop(L, 2);
  return 1;
}

static int create_box(lua_State *L) {
  BindingState *binding = check_self_runtime(L);
  Class *type = check_type(L, binding, 2, nullptr);
  if (type->primitive < PRIMITIVE_BOOLEAN || type->primitive > PRIMITIVE_DOUBLE)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "only Java's eight primitives have boxes, not %s", type->name->text);
  type = type->universe->primitives[type->primitive];
  lua_settop(L, 3);
  Value value = to_value(L, binding, 3);
  if (!value_is_assignable(type, &value))
    binding_raise(L, binding, set_type_mismatch_error(type, &value, "the value of a box"));
  normalize_argument(L, binding, 3, &(TypeReference){.resolved = type});
  replace_with_box(L, binding, 3, type);
  return 1;
}

static int get_stats(lua_State *L) {
  albedo_stats statistics = runtime_get_stats(check_self_runtime(L)->runtime);
  lua_createtable(L, 0, 13);
#define COUNT(name) set_count_field(L, #name, statistics.name)
  COUNT(loaders);
  COUNT(classes);
  COUNT(dictionary_entries);
  COUNT(allocated_bytes);
  COUNT(heap_bytes);
  COUNT(metadata_bytes);
  COUNT(code_bytes);
  COUNT(inflations);
  COUNT(cache_hits);
  COUNT(cache_misses);
  COUNT(young_collections);
  COUNT(full_collections);
#undef COUNT
  set_number_field(L, "collection_seconds", statistics.collection_seconds);
  return 1;
}

static int get_object_space(lua_State *L) {
  static const char *const spaces[] = {"eden", "survivor", "old"};
  BindingState *binding = check_self_runtime(L);
  const Object *object = to_heap_object(L, binding, 2);
  if (!object) raise_argument_error(L, binding, 2, "an object, a class or a loader");
  unsigned age = heap_is_immovable(binding->runtime->universe.heap, object) ? 0 : object_get_age(object);
  lua_pushstring(L, spaces[heap_get_space(binding->runtime->universe.heap, object)]);
  lua_pushinteger(L, age);
  return 2;
}

static int verify_heap(lua_State *L) {
  BindingState *binding = check_self_runtime(L);
  CHECK(binding, runtime_verify(binding->runtime));
  lua_pushboolean(L, true);
  return 1;
}

static int advance_clock(lua_State *L) {
  constexpr double MAX_MILLISECONDS = 1e15; /* keeps the clock's milliseconds exact */
  BindingState *binding = check_self_runtime(L);
  double milliseconds = lua_tonumber(L, 2);
  if (lua_type(L, 2) != LUA_TNUMBER) raise_argument_error(L, binding, 2, "milliseconds");
  if (!(milliseconds >= 0 && milliseconds <= MAX_MILLISECONDS))
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "advance takes from 0 to 1e15 milliseconds, not %g", milliseconds);
  runtime_advance_soft_clock(binding->runtime, milliseconds);
  return 0;
}

static int runtime_to_string(lua_State *L) {
  const BindingState *binding = check_userdata(L, get_upvalue_binding(L), 1, USERDATA_RUNTIME);
  lua_pushfstring(L, "%sruntime: %p", binding->close_state == RUNTIME_CLOSED ? "closed " : "", (const void *)binding);
  return 1;
}

static const luaL_Reg metamethods[] = {
    {"__gc", binding_finalize}, {"__close", binding_close}, {"__tostring", runtime_to_string}, {}};

static const FunctionSpec methods[] = {{"loader", loader_new, 2},
                                       {"array", array_new, 3},
                                       {"buffer", buffer_new, 3},
                                       {"box", create_box, 3},
                                       {"as", run_as_class, UNLIMITED_ARGUMENTS},
                                       {"import", import_function, 4},
                                       {"create_callback", create_callback, 4},
                                       {"create_owned_pointer", create_owned_pointer, 3},
                                       {"view_array", create_array_overlay, 4},
                                       {"scavenge", run_scavenge, 1},
                                       {"collect", run_full_collection, 1},
                                       {"events", list_recent_events, 1},
                                       {"churn", allocate_garbage, 3},
                                       {"intern", intern_string, 2},
                                       {"weak", create_weak_reference, 2},
                                       {"soft", create_soft_reference, 2},
                                       {"create_weak_map", create_weak_map, 1},
                                       {"stats", get_stats, 1},
                                       {"where", get_object_space, 2},
                                       {"verify", verify_heap, 1},
                                       {"advance", advance_clock, 2},
                                       {"close", binding_close, 1},
                                       {}};

static const luaL_Reg properties[] = {{"boot", get_boot}, {"app", get_app}, {}};

const MetatableSpec runtime_spec = {.metamethods = metamethods, .methods = {methods}, .properties = {properties}};
