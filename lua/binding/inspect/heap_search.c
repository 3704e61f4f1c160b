#include "binding/inspect/heap_search.h"

#include "binding/gc/anchors.h"
#include "binding/gc/object_proxy.h"
#include "binding/inspect/scope.h"
#include "binding/marshal/class_proxy.h"
#include "binding/support/binding_state.h"
#include "binding/support/userdata_type.h"
#include "heap/pointers.h"

bool search_has_identity(lua_State *L, int index) {
  int type = lua_type(L, index);
  if (!lua_iscfunction(L, index)) return type >= LUA_TTABLE;
  if (!lua_getupvalue(L, index, 1)) return false;
  lua_pop(L, 1);
  return true;
}

bool search_resolve_proxy(lua_State *L, int index, Node *node) {
  UserdataType userdata_type = get_userdata_type(L, index, &node->binding);
  if (!node->binding || !node->binding->runtime) return false;
  node->kind = userdata_type == USERDATA_CLASS ? NODE_CLASS : NODE_OBJECT;
  if (userdata_type == USERDATA_CLASS)
    return (node->klass = ((ClassProxy *)lua_touserdata(L, index))->klass) != nullptr;
  if (userdata_type != USERDATA_OBJECT && userdata_type != USERDATA_ARRAY && userdata_type != USERDATA_LOADER &&
      userdata_type != USERDATA_REFERENCE)
    return false;
  const ObjectProxy *proxy = lua_touserdata(L, index);
  return proxy->slot && (node->object = *proxy->slot) != nullptr;
}

static void mark_last_node_as_goal(Search *search) {
  size_t index = search->nodes.count - 1;
  index_map_set(search->scope, &search->goal_indices, (uintptr_t)search->nodes.items[index].address, index);
  search->remaining_goal_count--;
}

static Node *add_node(Search *search, Edge edge, NodeKind node_kind, const void *address) {
  ASSERT(!search_has_reached(search, address));
  size_t index = search->nodes.count;
  SCOPE_APPEND(
      search->scope, search->nodes,
      (Node){
          .address = address, .name = edge.name, .parent = search->source_node, .edge = edge.kind, .kind = node_kind});
  address_set_add(search->scope, &search->reached, address);
  if (address == search->goal) mark_last_node_as_goal(search);
  return &search->nodes.items[index];
}

/* Whether the value on top is a MethodBinding, or a userdata with no metatable that only the binding references. */
static bool is_internal_value(lua_State *L, Edge edge) {
  if (get_userdata_type(L, -1, nullptr) == USERDATA_METHOD_BINDING) return true;
  return edge.kind == EDGE_HOLDS && lua_type(L, -1) == LUA_TUSERDATA && !get_metatable_address(L, -1);
}

void search_reach_value(Search *search, Edge edge) {
  lua_State *L = search->L;
  if (!search_has_identity(L, -1) || search_has_reached(search, lua_topointer(L, -1))) {
    lua_pop(L, 1);
    return;
  }
  Node referent;
  bool is_proxy = search_resolve_proxy(L, -1, &referent);
  add_node(search, edge,
           is_proxy                     ? NODE_PROXY
           : is_internal_value(L, edge) ? NODE_INTERNAL
                                        : NODE_LUA,
           lua_topointer(L, -1));
  lua_rawseti(L, search->values, (lua_Integer)search->nodes.count);
  if (is_proxy && referent.kind == NODE_CLASS) search_reach_class(search, edge, referent.klass);
  if (is_proxy && referent.kind == NODE_OBJECT) search_reach_object(search, edge, referent.binding, referent.object);
}

void search_reach_object(Search *search, Edge edge, BindingState *binding, Object *object) {
  if (!object) return;
  const Shape *shape = heap_get_shape(binding->runtime->universe.heap, object);
  if (shape->kind == SHAPE_FOREIGN) {
    push_anchored(search->L, binding, object);
    search_reach_value(search, edge);
    return;
  }
  /* Most objects of a large heap reference only their class, and need no node once that is reached. */
  bool is_leaf = shape->kind == SHAPE_DATA_ARRAY || (shape->kind == SHAPE_INSTANCE && !shape->reference_count);
  is_leaf &= !heap_has_pointer_slots(binding->runtime->universe.heap, object);
  if (is_leaf && object != search->goal && search_has_reached(search, shape->owner)) return;
  if (search_has_reached(search, object)) return;
  add_node(search, edge, NODE_OBJECT, object)->binding = binding;
  if (!search->goal && binding == search->binding && shape->kind == SHAPE_LOADER_MIRROR &&
      ((Loader *)((LoaderMirror *)object)->structure)->closed)
    mark_last_node_as_goal(search);
}

void search_reach_class(Search *search, Edge edge, Class *klass) {
  if (klass && !search_has_reached(search, klass))
    add_node(search, edge, NODE_CLASS, klass)->binding = get_binding(klass->universe);
}

bool search_may_follow_weak_edges(Search *search) {
  if (!search->follows_weak_edges) SCOPE_APPEND(search->scope, search->postponed, search->source_node);
  return search->follows_weak_edges;
}

static void follow_node(Search *search, uint32_t index) {
  Node node = *search_get_node(search, index);
  search->source_node = index;
  if (node.kind == NODE_OBJECT) {
    follow_object(search, node.binding, node.object);
  } else if (node.kind == NODE_CLASS) {
    follow_class(search, node.klass);
  } else {
    lua_rawgeti(search->L, search->values, (lua_Integer)index + 1);
    if (node.kind != NODE_PROXY) follow_value(search);
    follow_weak_key(search);
    lua_pop(search->L, 1);
  }
}

/* Follows the nodes from index `next` on, until every goal is reached. Returns the first index not followed. */
static uint32_t follow_queued_nodes(Search *search, uint32_t next) {
  while (search->remaining_goal_count && next < search->nodes.count) follow_node(search, next++);
  return next;
}

/* The values of each type other than table and userdata share one metatable, which the Lua state references. */
static void follow_shared_metatables(Search *search) {
  lua_State *L = search->L;
  int top = lua_gettop(L);
  lua_pushnil(L);
  lua_pushboolean(L, false);
  lua_pushlightuserdata(L, nullptr);
  lua_pushinteger(L, 0);
  lua_pushliteral(L, "");
  lua_pushcfunction(L, lua_error);
  lua_pushthread(L);
  for (; lua_gettop(L) > top; lua_pop(L, 1)) {
    Edge edge = EDGE(METATABLE, .text = luaL_typename(L, -1));
    if (lua_getmetatable(L, -1)) search_reach_value(search, edge);
  }
}

/* This order breaks ties between paths of equal length. */
enum { ROOT_GLOBALS, ROOT_RUNNING, ROOT_RUNTIME, ROOT_REGISTRY, ROOT_MAIN };

/* Returns the number of root nodes. */
static uint32_t follow_roots(Search *search, int first_level) {
  static const char *const names[] = {"globals", "running coroutine", "runtime", "registry", "main coroutine"};
  lua_State *L = search->L;
  lua_pushglobaltable(L);
  lua_pushthread(L);
  registry_push(L, search->binding, REGISTRY_BINDING);
  lua_pushvalue(L, LUA_REGISTRYINDEX);
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  search->source_node = NO_INDEX;
  for (int root = 0; root <= ROOT_MAIN; root++) {
    lua_pushvalue(L, search->values + 1 + root);
    search_reach_value(search, EDGE(ROOT, .text = names[root]));
  }
  uint32_t count = (uint32_t)search->nodes.count; /* the running and the main coroutine may be the same */
  ASSERT(count == ROOT_MAIN || count == ROOT_MAIN + 1);
  for (search->source_node = 0; search->source_node < count; search->source_node++) {
    lua_pushvalue(L, search->values + 1 + (int)search->source_node);
    switch (search->source_node) {
    case ROOT_GLOBALS: follow_table(search, EDGE_GLOBAL); break;
    case ROOT_REGISTRY: follow_table(search, EDGE_REGISTRY); break;
    case ROOT_RUNNING: follow_thread(search, first_level); break;
    default: follow_value(search);
    }
    lua_pop(L, 1);
  }
  lua_settop(L, search->values);
  search->source_node = ROOT_REGISTRY;
  follow_shared_metatables(search);
  return count;
}

void search_run(Search *search, InspectionScope *scope, int first_level) {
  lua_State *L = search->L = scope->L;
  luaL_checkstack(L, 2 * LUA_MINSTACK, nullptr);
  lua_newtable(L);
  search->values = lua_gettop(L);
  search->scope = scope;
  search->reached = search->goal_indices = search->last_ephemerons = EMPTY_HASH_MAP;
  if (!search->remaining_goal_count) return;

  uint32_t next = follow_queued_nodes(search, follow_roots(search, first_level));
  search->follows_weak_edges = true;
  for (uint32_t i = 0; search->remaining_goal_count && i < search->postponed.count; i++)
    follow_node(search, search->postponed.items[i]);
  follow_queued_nodes(search, next);
}
