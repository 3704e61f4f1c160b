#include "binding/inspect/retention_path.h"

#include "binding/api/reflected_member.h"
#include "binding/gc/object_proxy.h"
#include "binding/inspect/heap_search.h"
#include "binding/inspect/scope.h"
#include "binding/marshal/class_proxy.h"
#include "binding/support/binding_state.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/userdata_type.h"
#include "model/layout.h"

/* vm:leaks truncates each path, since loaders that leak through each other would otherwise make it quadratic. */
static constexpr uint32_t MAX_LEAK_STEPS = 40;
static constexpr uint32_t LEAK_PREFIX_STEPS = 8;

typedef enum EdgeNameFormat : uint8_t {
  FORMAT_TEXT,
  FORMAT_VARIABLE,
  FORMAT_NUMBER,
  FORMAT_OFFSET,
  FORMAT_MEMBER
} EdgeNameFormat;

static const struct {
  const char *label, *heap;
  EdgeNameFormat name_format;
} edges[] = {
#define DESCRIBE(id, label, heap, name_format) {label, heap, FORMAT_##name_format},
    EDGES(DESCRIBE)
#undef DESCRIBE
};

/* The path to a node. Its steps are its nodes, except for roots and internal nodes. */
typedef struct PathSummary {
  uint32_t last_step;  /* the last step, which may be the node itself; NO_INDEX if there is none */
  uint32_t depth;      /* the number of steps */
  uint32_t prefix_end; /* step number LEAK_PREFIX_STEPS, or the last if there are fewer */
} PathSummary;

typedef struct PathBuilder {
  Search search;
  VECTOR(PathSummary) summaries; /* by node index */
  int steps; /* the stack index of a table: node index -> step table, shared by all paths through it */
} PathBuilder;

static void push_core_description(lua_State *L, const Node *node) {
  if (node->kind == NODE_CLASS) {
    lua_pushfstring(L, "class %s", node->klass->name->text);
    return;
  }
  const Shape *shape = heap_get_shape(node->binding->runtime->universe.heap, node->object);
  if (shape->kind == SHAPE_LOADER_MIRROR) {
    const Loader *loader = ((LoaderMirror *)node->object)->structure;
    lua_pushfstring(L, loader->name ? "loader '%s'" : "%s", format_loader_name(loader).text);
  } else if (shape->kind == SHAPE_REFERENCE) {
    lua_pushliteral(L, "reference");
  } else {
    lua_pushstring(L, ((Class *)shape->owner)->name->text);
  }
}

static void push_lua_description(lua_State *L, int index) {
  BindingState *binding;
  Node target_node;
  UserdataType userdata_type = get_userdata_type(L, index, &binding);
  if (search_resolve_proxy(L, index, &target_node)) {
    push_core_description(L, &target_node);
  } else if (userdata_type >= USERDATA_METHOD && userdata_type <= USERDATA_FIELD && binding->runtime) {
    lua_pushfstring(L, "%s %s", get_userdata_type_name(userdata_type),
                    format_member_name(((ReflectedMember *)lua_touserdata(L, index))->member).text);
  } else if (userdata_type != USERDATA_NONE) {
    lua_pushstring(L, get_userdata_type_name(userdata_type));
  } else if (lua_isfunction(L, index)) {
    lua_Debug function;
    lua_pushvalue(L, index);
    lua_getinfo(L, ">S", &function);
    lua_pushfstring(L, *function.what == 'C' ? "C function" : "function at %s:%d", function.short_src,
                    function.linedefined);
  } else if (luaL_getmetafield(L, index, "__name") != LUA_TSTRING) {
    lua_pushstring(L, lua_isthread(L, index) ? "coroutine" : luaL_typename(L, index));
  }
}

static void set_description(const Search *search, const char *field, uint32_t index) {
  lua_State *L = search->L;
  const Node *node = search_get_node(search, index);
  int table = lua_gettop(L);
  if (node->kind == NODE_OBJECT || node->kind == NODE_CLASS) {
    push_core_description(L, node);
  } else {
    lua_rawgeti(L, search->values, (lua_Integer)index + 1);
    push_lua_description(L, table + 1);
  }
  lua_setfield(L, table, field);
  lua_settop(L, table);
}

/* Pushes the name of the reference field whose offset is the name of `node`'s edge, or nil. */
static void push_field_name(const Search *search, const Node *node) {
  const Node *source = search_get_node(search, node->parent);
  bool is_static = node->edge == EDGE_STATIC;
  const Class *klass =
      source->kind == NODE_CLASS ? source->klass : class_of(&source->binding->runtime->universe, source->object);
  for (; klass; klass = klass->super) {
    FOR_EACH_FIELD(field, klass, is_static) {
      if (!field->holds_reference || field->offset != node->name.number) continue;
      lua_pushfstring(search->L, "%s%s%s", is_static ? klass->name->text : "", is_static ? "." : "",
                      field->member.name->text);
      return;
    }
  }
  lua_pushnil(search->L);
}

static void push_step(const PathBuilder *builder, uint32_t index) {
  const Search *search = &builder->search;
  lua_State *L = search->L;
  if (lua_rawgeti(L, builder->steps, index) != LUA_TNIL) return;
  lua_pop(L, 1);
  const Node *node = search_get_node(search, index);
  lua_createtable(L, 0, 4);
  set_string_field(L, "edge", edges[node->edge].label);
  set_string_field(L, "heap", edges[node->edge].heap);
  switch (edges[node->edge].name_format) {
  case FORMAT_VARIABLE: set_string_field(L, "where", strchr(node->name.text, '\0') + 1); [[fallthrough]];
  case FORMAT_TEXT: lua_pushstring(L, node->name.text); break;
  case FORMAT_NUMBER: lua_pushinteger(L, node->name.number); break;
  case FORMAT_OFFSET: push_field_name(search, node); break;
  case FORMAT_MEMBER: lua_pushstring(L, format_member_name(node->name.member).text); break;
  }
  lua_setfield(L, -2, "name");
  set_description(search, "value", index);
  lua_pushvalue(L, -1);
  lua_rawseti(L, builder->steps, index);
}

static PathSummary get_path_summary(const PathBuilder *builder, uint32_t index) {
  ASSERT(index == NO_INDEX || index < builder->summaries.count);
  return index == NO_INDEX ? (PathSummary){NO_INDEX, 0, NO_INDEX} : builder->summaries.items[index];
}

/* One pass suffices, because a node has a higher index than its parent. */
static void summarize_paths(PathBuilder *builder) {
  const Search *search = &builder->search;
  SCOPE_RESERVE(search->scope, builder->summaries, search->nodes.count);
  for (uint32_t i = 0; i < search->nodes.count; i++) {
    const Node *node = search_get_node(search, i);
    PathSummary summary = get_path_summary(builder, node->parent);
    if (node->edge != EDGE_ROOT && node->edge != EDGE_SAME && node->kind != NODE_INTERNAL) {
      summary.last_step = i;
      if (++summary.depth <= LEAK_PREFIX_STEPS) summary.prefix_end = i;
    }
    SCOPE_APPEND(search->scope, builder->summaries, summary);
  }
}

/* Sets elements `first` to `last` of the path table on top to the steps that end at node `index`. */
static void set_steps(const PathBuilder *builder, uint32_t index, uint32_t first, uint32_t last) {
  ASSERT(first > 0);
  for (uint32_t step_number = last; step_number >= first; step_number--) {
    push_step(builder, index);
    lua_rawseti(builder->search.L, -2, step_number);
    index = get_path_summary(builder, search_get_node(&builder->search, index)->parent).last_step;
  }
}

static void push_path(const PathBuilder *builder, uint32_t index, uint32_t max_steps) {
  lua_State *L = builder->search.L;
  PathSummary summary = get_path_summary(builder, index);
  uint32_t count = summary.depth < max_steps ? summary.depth : max_steps;
  lua_createtable(L, (int)count, 2);
  set_description(&builder->search, "target", index);
  if (summary.depth <= max_steps) {
    set_steps(builder, index, 1, count ? count : 1); /* the path to a root has that root as its only step */
    return;
  }
  set_steps(builder, summary.prefix_end, 1, LEAK_PREFIX_STEPS);
  lua_newtable(L);
  lua_pushfstring(L, "... %I more steps", (lua_Integer)summary.depth - max_steps + 1);
  lua_setfield(L, -2, "edge");
  lua_rawseti(L, -2, LEAK_PREFIX_STEPS + 1);
  set_steps(builder, index, LEAK_PREFIX_STEPS + 2, max_steps);
}

static void run_search(PathBuilder *builder, InspectionScope *scope, int first_level) {
  search_run(&builder->search, scope, first_level);
  summarize_paths(builder);
  lua_newtable(scope->L);
  builder->steps = lua_gettop(scope->L);
}

/* The address to search for, or nullptr if the value at `target` is a cleared reference. */
static const void *get_goal(lua_State *L, int target) {
  if (!search_has_identity(L, target))
    error_raise(
        L, ALBEDO_ILLEGAL_ARGUMENT,
        "vm:why takes an object, a class, a loader, a reference, or a Lua value that can be collected, not a %s%s",
        lua_isfunction(L, target) ? "plain C " : "", lua_isnoneornil(L, target) ? "nil" : luaL_typename(L, target));
  Node target_node;
  if (!search_resolve_proxy(L, target, &target_node)) return lua_topointer(L, target);
  if (get_userdata_type(L, target, nullptr) != USERDATA_REFERENCE) return target_node.address;
  const ClassProxy *class_proxy = ((ObjectProxy *)lua_touserdata(L, target))->class_proxy;
  const Object *referent = ((Reference *)target_node.object)->referent;
  return referent && class_proxy ? (const void *)class_proxy->klass : referent;
}

void push_retention_path(InspectionScope *scope, BindingState *binding, int target, int first_level) {
  PathBuilder builder = {.search = {.binding = binding, .goal = get_goal(scope->L, target)}};
  builder.search.remaining_goal_count = builder.search.goal != nullptr;
  run_search(&builder, scope, first_level);
  uint32_t index = search_find_goal(&builder.search, builder.search.goal);
  if (index == NO_INDEX)
    lua_pushnil(scope->L);
  else
    push_path(&builder, index, UINT32_MAX);
}

void push_loader_leaks(InspectionScope *scope, BindingState *binding, int first_level) {
  const ClassLoaderGraph *loader_graph = &binding->runtime->loader_graph;
  PathBuilder builder = {.search = {.binding = binding}};
  for (size_t i = 0; i < loader_graph->loaders.count; i++)
    builder.search.remaining_goal_count += loader_graph->loaders.items[i]->closed;
  run_search(&builder, scope, first_level);
  lua_newtable(scope->L);
  lua_Integer count = 0;
  for (size_t i = 0; i < loader_graph->loaders.count; i++) {
    const Loader *loader = loader_graph->loaders.items[i];
    uint32_t index = loader->closed ? search_find_goal(&builder.search, loader->object) : NO_INDEX;
    if (index == NO_INDEX) continue;
    DisplayName buffer;
    push_path(&builder, index, MAX_LEAK_STEPS);
    set_text_field(scope->L, "loader", get_loader_name(loader, &buffer));
    lua_rawseti(scope->L, -2, ++count);
  }
}
