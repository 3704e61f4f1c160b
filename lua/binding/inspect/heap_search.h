/* A breadth-first search of both heaps, from the roots. It follows exactly the edges that keep a value alive through a
   full collection. Anchors and handles only represent such edges, so they are not roots. Each node records the edge by
   which it was first reached, and has a higher index than its parent. */
#ifndef ALBEDO_BINDING_INSPECT_HEAP_SEARCH_H
#define ALBEDO_BINDING_INSPECT_HEAP_SEARCH_H

#include "binding/inspect/scope.h"
#include "binding/support/binding_state.h"

/* X(identifier, label, heap, format of the EdgeName) */
#define EDGES(X)                                                                                                       \
  X(ROOT, "root", "lua", TEXT)                                                                                         \
  X(GLOBAL, "global", "lua", TEXT)                                                                                     \
  X(REGISTRY, "registry", "lua", TEXT)                                                                                 \
  X(LOCAL, "local", "lua", VARIABLE)                                                                                   \
  X(RUNNING, "running", "lua", TEXT)                                                                                   \
  X(STACK, "stack", "lua", TEXT)                                                                                       \
  X(FIELD, "field", "lua", TEXT)                                                                                       \
  X(INDEX, "index", "lua", NUMBER)                                                                                     \
  X(VALUE, "value under", "lua", TEXT)                                                                                 \
  X(KEY, "key", "lua", TEXT)                                                                                           \
  X(WEAK_ENTRY, "weak table entry", "lua", TEXT)                                                                       \
  X(METATABLE, "metatable", "lua", TEXT)                                                                               \
  X(UPVALUE, "upvalue", "lua", TEXT)                                                                                   \
  X(USER_VALUE, "user value", "lua", NUMBER)                                                                           \
  X(HOLDS, "holds", "lua", TEXT)                                                                                       \
  X(SAME, "userdata", "lua", TEXT)                                                                                     \
  X(RUNTIME, "runtime", "core", TEXT)                                                                                  \
  X(CALLBACK, "open callback", "core", MEMBER)                                                                         \
  X(OPTION, "option", "core", TEXT)                                                                                    \
  X(SLOT, "field", "core", OFFSET)                                                                                     \
  X(ELEMENT, "element", "core", NUMBER)                                                                                \
  X(POINTER, "pointer", "core", TEXT)                                                                                  \
  X(SOFT, "soft reference", "core", TEXT)                                                                              \
  X(CLASS, "class", "core", TEXT)                                                                                      \
  X(LOADER, "loader", "core", TEXT)                                                                                    \
  X(STATIC, "static", "core", OFFSET)                                                                                  \
  X(PROTOTYPE, "initial value", "core", OFFSET)                                                                        \
  X(INITIAL, "initial value", "core", MEMBER)                                                                          \
  X(BODY, "body", "core", MEMBER)                                                                                      \
  X(INITIALIZER, "initialiser", "core", TEXT)                                                                          \
  X(PARENT, "parent", "core", TEXT)                                                                                    \
  X(FIND, "find", "core", TEXT)                                                                                        \
  X(DEFINED, "defined", "core", TEXT)                                                                                  \
  X(LOADED, "loaded", "core", TEXT)

typedef enum EdgeKind : uint8_t {
#define ENUMERATE(id, label, heap, name_format) EDGE_##id,
  EDGES(ENUMERATE)
#undef ENUMERATE
} EdgeKind;

typedef union EdgeName {
  const char *text; /* or nullptr; a VARIABLE has its source position after the NUL */
  int64_t number;   /* an OFFSET is into the fields or the statics of the edge's source node */
  const Member *member;
} EdgeName;

typedef struct Edge {
  EdgeKind kind;
  EdgeName name;
} Edge;

#define EDGE(id, ...) ((Edge){.kind = EDGE_##id, .name = {__VA_ARGS__}})
#define UNNAMED(id) ((Edge){.kind = EDGE_##id})

/* A loader is represented by its LoaderMirror. */
typedef enum NodeKind : uint8_t {
  NODE_LUA,
  NODE_PROXY,    /* the userdata of an object or a class: it has no edges, but may be a weak key */
  NODE_INTERNAL, /* private to the binding, and omitted from paths */
  NODE_OBJECT,
  NODE_CLASS
} NodeKind;

typedef struct Node {
  union {
    const void *address;
    Object *object;
    Class *klass;
  };
  EdgeName name;
  BindingState *binding; /* of an object or a class */
  uint32_t parent;       /* NO_INDEX for a root */
  EdgeKind edge;
  NodeKind kind;
} Node;

/* An entry of a weak-keyed table whose key has not been reached yet. */
typedef struct PendingEphemeron {
  uint32_t table;    /* a node index */
  uint32_t previous; /* the previous one with the same key, or NO_INDEX */
} PendingEphemeron;

typedef struct Search {
  lua_State *L;
  InspectionScope *scope;
  BindingState *binding;
  const void *goal; /* or nullptr to search for the closed loaders of `binding` */
  size_t remaining_goal_count;
  VECTOR(Node) nodes;
  HashMap reached;      /* an address set of the nodes */
  HashMap goal_indices; /* an index map: address of a goal -> its node */
  uint32_t source_node; /* the node whose edges are being followed */
  int values;           /* the stack index of a table: node index + 1 -> Lua value; it also anchors variable names */
  VECTOR(PendingEphemeron) ephemerons;
  HashMap last_ephemerons;    /* an index map: address of a key -> its last entry in `ephemerons` */
  VECTOR(uint32_t) postponed; /* nodes with edges that count only if no strong path exists */
  bool follows_weak_edges;    /* the second pass, over `postponed`, has begun */
} Search;

/* Pushes the table `search->values`. The frames of the running thread are roots from `first_level` on. */
void search_run(Search *search, InspectionScope *scope, int first_level);

static inline Node *search_get_node(const Search *search, uint32_t index) {
  ASSERT(index < search->nodes.count);
  return &search->nodes.items[index];
}

static inline bool search_has_reached(const Search *search, const void *address) {
  return address_set_contains(&search->reached, address);
}

/* The node of a goal, or NO_INDEX if the search did not reach it. */
static inline uint32_t search_find_goal(const Search *search, const void *address) {
  return index_map_find(&search->goal_indices, (uintptr_t)address);
}

/* Each records an edge from `search->source_node`. search_reach_value pops its target, which may be of any type. */
void search_reach_value(Search *search, Edge edge);
void search_reach_object(Search *search, Edge edge, BindingState *binding, Object *object);
void search_reach_class(Search *search, Edge edge, Class *klass);

/* Returns true in the second pass. In the first, schedules `search->source_node` to be followed again in the second. */
bool search_may_follow_weak_edges(Search *search);

/* Whether Lua's collector can free the value at `index`. False for a string, which references nothing. */
bool search_has_identity(lua_State *L, int index);

/* Stores in `node` the object or the class that the value at `index` represents. Returns false if that is no proxy. */
bool search_resolve_proxy(lua_State *L, int index, Node *node);

/* lua_edges.c. Each follows the edges of the value on top of the stack, and does not pop it. */
void follow_value(Search *search);
void follow_table(Search *search, EdgeKind string_key_edge);
void follow_thread(Search *search, int first_level);
void follow_weak_key(Search *search);

/* core_edges.c */
void follow_runtime(Search *search, BindingState *binding);
void follow_pointers(Search *search, BindingState *binding, const Object *object);
void follow_object(Search *search, BindingState *binding, Object *object);
void follow_class(Search *search, Class *klass);

#endif
