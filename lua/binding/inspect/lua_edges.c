/* The edges of Lua's heap, as its collector traverses them. */
#include "binding/call/method_binding.h"
#include "binding/inspect/heap_search.h"
#include "binding/inspect/scope.h"
#include "binding/internals/call_frames.h"
#include "binding/marshal/view_table.h"
#include "binding/support/binding_state.h"
#include "binding/support/userdata_type.h"

/* The edge to the table value on top of the stack, whose key is below it. */
static Edge get_entry_edge(lua_State *L, EdgeKind string_key_edge) {
  if (lua_type(L, -2) == LUA_TSTRING) return (Edge){string_key_edge, {.text = lua_tostring(L, -2)}};
  if (string_key_edge != EDGE_FIELD) return (Edge){.kind = string_key_edge};
  return lua_isinteger(L, -2) ? EDGE(INDEX, .number = lua_tointeger(L, -2)) : EDGE(VALUE, .text = luaL_typename(L, -2));
}

static void add_pending_ephemeron(Search *search, const void *key) {
  PendingEphemeron ephemeron = {search->source_node, index_map_find(&search->last_ephemerons, (uintptr_t)key)};
  SCOPE_APPEND(search->scope, search->ephemerons, ephemeron);
  index_map_set(search->scope, &search->last_ephemerons, (uintptr_t)key, search->ephemerons.count - 1);
}

void follow_weak_key(Search *search) {
  lua_State *L = search->L;
  uint32_t index = index_map_find(&search->last_ephemerons, (uintptr_t)lua_topointer(L, -1));
  while (index != NO_INDEX) {
    PendingEphemeron ephemeron = search->ephemerons.items[index];
    lua_rawgeti(L, search->values, (lua_Integer)ephemeron.table + 1);
    lua_pushvalue(L, -2);
    lua_rawget(L, -2);
    search_reach_value(search, UNNAMED(WEAK_ENTRY));
    lua_pop(L, 1);
    index = ephemeron.previous;
  }
}

static void follow_metatable(Search *search) {
  if (lua_getmetatable(search->L, -1)) search_reach_value(search, UNNAMED(METATABLE));
}

void follow_table(Search *search, EdgeKind string_key_edge) {
  lua_State *L = search->L;
  int table = lua_gettop(L);
  const char *mode = luaL_getmetafield(L, table, "__mode") == LUA_TSTRING ? lua_tostring(L, -1) : "";
  bool weak_keys = strchr(mode, 'k'), weak_values = strchr(mode, 'v');
  lua_settop(L, table);
  for (lua_pushnil(L); lua_next(L, table); lua_settop(L, table + 1)) {
    if (!weak_keys && search_has_identity(L, -2)) {
      lua_pushvalue(L, -2);
      search_reach_value(search, UNNAMED(KEY));
    }
    if (weak_values || !search_has_identity(L, -1)) continue;
    if (!weak_keys || !search_has_identity(L, -2))
      search_reach_value(search, get_entry_edge(L, string_key_edge));
    else if (search_has_reached(search, lua_topointer(L, -2)))
      search_reach_value(search, UNNAMED(WEAK_ENTRY));
    else
      add_pending_ephemeron(search, lua_topointer(L, -2));
  }
  follow_metatable(search);
}

static void follow_function(Search *search) {
  lua_State *L = search->L;
  bool is_internal = false;
  const char *name;
  for (int n = 1; (name = lua_getupvalue(L, -1, n)); n++) {
    if (n == 1) is_internal = lua_iscfunction(L, -2) && get_userdata_type(L, -1, nullptr) == USERDATA_RUNTIME;
    search_reach_value(search, is_internal ? UNNAMED(HOLDS) : EDGE(UPVALUE, .text = *name ? name : nullptr));
  }
}

static void follow_userdata(Search *search) {
  lua_State *L = search->L;
  BindingState *binding;
  UserdataType userdata_type = get_userdata_type(L, -1, &binding);
  if (userdata_type == USERDATA_RUNTIME) {
    follow_runtime(search, binding);
    return;
  }
  if (userdata_type == USERDATA_METHOD_BINDING && binding->runtime &&
      ((MethodBinding *)lua_touserdata(L, -1))->method) {
    const Member *member = &((MethodBinding *)lua_touserdata(L, -1))->method->member;
    lua_getiuservalue(L, -1, METHOD_BINDING_BODY);
    search_reach_value(search, EDGE(BODY, .member = member));
  }
  const StructView *view =
      userdata_type == USERDATA_STRUCT || userdata_type == USERDATA_INLINE_ARRAY ? lua_touserdata(L, -1) : nullptr;
  if (view && view->proxy_slot && binding->runtime) follow_pointers(search, binding, *view->proxy_slot);
  bool is_internal =
      userdata_type != USERDATA_NONE || search_get_node(search, search->source_node)->kind == NODE_INTERNAL;
  for (int n = 1; lua_getiuservalue(L, -1, n) != LUA_TNONE; n++)
    search_reach_value(search, is_internal ? UNNAMED(HOLDS) : EDGE(USER_VALUE, .number = n));
  lua_pop(L, 1);
  if (!binding) follow_metatable(search);
  if (!binding) return;
  registry_push(L, binding, REGISTRY_BINDING); /* its metatable references only the runtime */
  search_reach_value(search, UNNAMED(RUNTIME));
}

/* The variable's value is on top. */
static void follow_variable(Search *search, const lua_Debug *frame, const char *name) {
  lua_State *L = search->L;
  if (!search_has_identity(L, -1)) {
    lua_pop(L, 1);
    return;
  }
  const char *label = lua_pushfstring(L, "%s%c%s:%d", name, '\0', frame->short_src, frame->currentline);
  lua_rawsetp(L, search->values, label);
  search_reach_value(search, EDGE(LOCAL, .text = label));
}

/* The temporaries of the running thread's Lua frames, such as the argument of vm:why, are not roots. */
static void follow_frame(Search *search, lua_State *thread, lua_Debug *frame) {
  lua_State *L = search->L;
  lua_getinfo(thread, "Slf", frame);
  lua_xmove(thread, L, 1);
  const char *name;
  for (int step = 1; step >= -1; step -= 2) { /* varargs count down from -1 */
    for (int n = step; (name = lua_getlocal(thread, frame, n)); n += step) {
      lua_xmove(thread, L, 1);
      if (!strstr(name, "temporary)"))
        follow_variable(search, frame, step < 0 ? "..." : name);
      else if (thread != L || *frame->what == 'C')
        search_reach_value(search, UNNAMED(STACK));
      else
        lua_pop(L, 1);
    }
  }
  search_reach_value(search, UNNAMED(RUNNING));
}

void follow_thread(Search *search, int first_level) {
  lua_State *L = search->L, *thread = lua_tothread(L, -1);
  ASSERT(thread);
  if (!lua_checkstack(thread, 1)) luaL_error(L, "not enough memory");
  lua_Debug frame;
  bool has_frame = lua_getstack(thread, first_level, &frame);
  for (int i = 1; !has_frame && thread != L && i <= lua_gettop(thread); i++) { /* not started, or dead */
    lua_pushvalue(thread, i);
    lua_xmove(thread, L, 1);
    search_reach_value(search, UNNAMED(STACK));
  }
  for (int level = first_level; has_frame;
       has_frame = get_calling_frame(thread, search->binding->uses_lua_internals, ++level, &frame))
    follow_frame(search, thread, &frame);
}

void follow_value(Search *search) {
  switch (lua_type(search->L, -1)) {
  case LUA_TTABLE: follow_table(search, EDGE_FIELD); break;
  case LUA_TFUNCTION: follow_function(search); break;
  case LUA_TUSERDATA: follow_userdata(search); break;
  default: follow_thread(search, 0);
  }
}
