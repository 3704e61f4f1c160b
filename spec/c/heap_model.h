/* A reference model of a heap, with numbered nodes and edges. A weak root group tracks each node's object, so that
   model and heap can be compared after any collection. Like loaders, mirrors are scavenge roots and own shapes. */
#ifndef ALBEDO_SPEC_HEAP_MODEL_H
#define ALBEDO_SPEC_HEAP_MODEL_H

#include "heap_support.h"

constexpr unsigned NODE_COUNT = 600;
constexpr unsigned MIRROR_SLOT_COUNT = 2;
constexpr unsigned BLOCK_COUNT = 3;
constexpr unsigned HANDLE_COUNT = BLOCK_COUNT * HANDLES_PER_BLOCK;
constexpr unsigned SOFT_CUTOFF = 10;

typedef enum NodeKind : uint8_t {
  PAIR,
  OWNED,
  WIDE,
  BYTES,
  BUFFER,
  ARRAY,
  REFERENCE,
  FOREIGN,
  MIRROR,
  KIND_COUNT
} NodeKind;

/* Node 0 is null. */
typedef struct Node {
  Object *object; /* nullptr if the node is unused, or a collection freed it */
  NodeKind kind;
  unsigned owner; /* the mirror that its shape refers to */
  unsigned edge_count, *edges;
  size_t length;
  double last_use_time;
  uint32_t hash;
  uint32_t shapes[2];               /* of a mirror: its instance shape and its buffer shape */
  Object *slots[MIRROR_SLOT_COUNT]; /* of a mirror: its native references */
} Node;

typedef struct Model {
  Fixture fixture;
  uint64_t random;
  uint32_t wide, mirror; /* shapes */
  Node nodes[NODE_COUNT];
  unsigned roots[16], pins[8], handles[HANDLE_COUNT];
  HandleBlock *blocks[BLOCK_COUNT]; /* all but the first are foreign */
} Model;

/* Too large for a ReferenceMap, and for one card. */
constexpr unsigned WIDE_BYTES = 1200;
static const uint32_t wide_offsets[] = {8, 256, 264, 600, WIDE_BYTES - 8};

static inline unsigned get_random_below(Model *model, size_t bound) {
  model->random = model->random * 6364136223846793005U + 1442695040888963407U;
  return (unsigned)((model->random >> 33) % bound);
}

static inline unsigned choose_live_node(Model *model) {
  unsigned number = get_random_below(model, NODE_COUNT);
  for (unsigned attempt = 0; attempt < 8 && !model->nodes[number].object; attempt++)
    number = get_random_below(model, NODE_COUNT);
  return model->nodes[number].object ? number : 0;
}

static inline Object **get_edge_slot(Node *node, unsigned edge) {
  if (node->kind == MIRROR) return &node->slots[edge];
  if (node->kind == ARRAY) return &get_elements(node->object)[edge];
  if (node->kind == WIDE) return (Object **)((char *)node->object + wide_offsets[edge]);
  return (Object **)object_get_fields(node->object) + edge;
}

static inline void set_edge(Model *model, Node *node, unsigned edge, unsigned target) {
  node->edges[edge] = target;
  if (node->kind == MIRROR)
    node->slots[edge] = model->nodes[target].object;
  else
    heap_store(model->fixture.heap, get_edge_slot(node, edge), model->nodes[target].object);
}

static inline bool is_weak(const Node *node) { return node->kind == REFERENCE && node->last_use_time < SOFT_CUTOFF; }

static inline void mark_reachable(const Model *model, unsigned number, bool reached[NODE_COUNT]) {
  if (!number || reached[number]) return;
  const Node *node = &model->nodes[number];
  reached[number] = true;
  mark_reachable(model, node->owner, reached);
  for (unsigned edge = 0; edge < node->edge_count && !is_weak(node); edge++)
    mark_reachable(model, node->edges[edge], reached);
}

static inline void mark_reachable_from_roots(const Model *model, size_t handle_count, bool reached[NODE_COUNT]) {
  for (size_t index = 0; index < COUNT(model->roots); index++) mark_reachable(model, model->roots[index], reached);
  for (size_t index = 0; index < COUNT(model->pins); index++) mark_reachable(model, model->pins[index], reached);
  for (size_t index = 0; index < handle_count; index++) mark_reachable(model, model->handles[index], reached);
}

static inline void trace_model_mirror(void *, LoaderMirror *mirror, Tracer *tracer) {
  visit_slots(tracer, ((Node *)mirror->structure)->slots, MIRROR_SLOT_COUNT);
}

/* Two groups run this concurrently, so that workers race on the same slots. */
static inline size_t scan_mirrors(void *context, Tracer *tracer) {
  Model *model = context;
  size_t visited = 0;
  for (Node *node = model->nodes; node < model->nodes + NODE_COUNT; node++)
    if (node->kind == MIRROR)
      visited += visit_slots(tracer, &node->object, 1) + visit_slots(tracer, node->slots, MIRROR_SLOT_COUNT);
  return visited;
}

static inline void scan_nodes(void *context, Tracer *tracer) {
  Model *model = context;
  for (Node *node = model->nodes; node < model->nodes + NODE_COUNT; node++) {
    visit_slots(tracer, &node->object, 1);
    visit_slots(tracer, node->slots, MIRROR_SLOT_COUNT);
  }
}

static inline void sweep_nodes(void *context) {
  Model *model = context;
  Heap *heap = model->fixture.heap;
  for (Node *node = model->nodes; node < model->nodes + NODE_COUNT; node++) {
    if (!node->object || (node->object = heap_get_survivor(heap, node->object))) continue;
    for (size_t index = 0; node->kind == MIRROR && index < COUNT(node->shapes); index++)
      heap_release_shape(heap, node->shapes[index]);
    free(node->edges);
    *node = (Node){};
  }
}

static inline Model *model_open(uint64_t seed, size_t heap_bytes, size_t young_bytes) {
  Model *model = calloc(1, sizeof *model);
  CHECK(model);
  model->random = seed;
  fixture_open(&model->fixture, heap_bytes, young_bytes, trace_model_mirror);
  model->fixture.plan.soft_cutoff = SOFT_CUTOFF;
  Heap *heap = model->fixture.heap;
  heap_add_roots(heap, (RootGroup){"nodes", model, scan_mirrors, .scan_all = scan_nodes, sweep_nodes, sweep_nodes});
  heap_add_roots(heap, (RootGroup){"mirrors", model, .scan_young = scan_mirrors});
  model->wide = heap_add_shape(
      heap, (Shape){.bytes = WIDE_BYTES, .reference_count = COUNT(wide_offsets), .reference_offsets = wide_offsets});
  model->mirror = heap_add_shape(heap, (Shape){sizeof(LoaderMirror), .kind = SHAPE_LOADER_MIRROR});
  for (unsigned index = 0; index < BLOCK_COUNT; index++)
    CHECK(model->blocks[index] = handles_add_block(heap, index > 0));
  return model;
}

static inline void model_close(Model *model) {
  heap_destroy(model->fixture.heap);
  for (unsigned number = 0; number < NODE_COUNT; number++) free(model->nodes[number].edges);
  free(model);
}

static inline uint32_t choose_shape(Model *model, Node *node) {
  const Fixture *fixture = &model->fixture;
  const uint32_t shapes[KIND_COUNT] = {fixture->pair,      fixture->pair,    model->wide,
                                       fixture->bytes,     fixture->bytes,   fixture->array,
                                       fixture->reference, fixture->foreign, model->mirror};
  const unsigned edge_counts[KIND_COUNT] = {2, 2, COUNT(wide_offsets), 0, 0, (unsigned)node->length,
                                            1, 0, MIRROR_SLOT_COUNT};
  node->edge_count = edge_counts[node->kind];
  for (unsigned attempt = 0; attempt < 8 && (node->kind == OWNED || node->kind == BUFFER); attempt++) {
    unsigned owner = choose_live_node(model);
    if (!owner || model->nodes[owner].kind != MIRROR) continue;
    node->owner = owner;
    return model->nodes[owner].shapes[node->kind == BUFFER];
  }
  return shapes[node->kind];
}

static inline void fill_node(Model *model, unsigned number) {
  Node *node = &model->nodes[number];
  Heap *heap = model->fixture.heap;
  if (node->kind == PAIR || node->kind == OWNED) ((Pair *)node->object)->value = number;
  if (node->kind == BYTES || node->kind == BUFFER) memset(((Array *)node->object)->elements, (int)number, node->length);
  if (node->kind == FOREIGN) ((Foreign *)node->object)->id = number;
  if (node->kind == REFERENCE)
    ((Reference *)node->object)->last_use_time = node->last_use_time = get_random_below(model, 3) * SOFT_CUTOFF / 2.0;
  if (node->kind != MIRROR) return;
  ((LoaderMirror *)node->object)->structure = node;
  node->object->header |= get_random_below(model, 2) * HEADER_MAX_AGE << HEADER_AGE_SHIFT;
  for (size_t index = 0; index < COUNT(node->shapes); index++) {
    Shape shape = heap->shapes[index ? model->fixture.bytes : model->fixture.pair];
    shape.holder = &node->object;
    CHECK(node->shapes[index] = heap_add_shape(heap, shape));
  }
}

/* Allocates the object of an unused node, without collecting. Returns false if the heap is exhausted. */
static inline bool add_node(Model *model, unsigned number, NodeKind kind, size_t length) {
  Heap *heap = model->fixture.heap;
  Node node = {.kind = kind, .length = kind == BYTES || kind == BUFFER || kind == ARRAY ? length : 0};
  uint32_t shape = choose_shape(model, &node);
  node.object = kind == BUFFER ? heap_allocate_immovable(heap, shape, node.length)
                               : allocate_without_gc(&model->fixture, shape, node.length);
  if (!node.object) return false;
  for (size_t index = node.length ? sizeof(Array) : sizeof(Object); index < heap_get_object_bytes(heap, node.object);
       index += 8)
    CHECK_EQUAL(*(uint64_t *)((char *)node.object + index), 0);
  CHECK(node.edges = calloc(node.edge_count + 1, sizeof *node.edges));
  model->nodes[number] = node;
  fill_node(model, number);
  return true;
}

static inline void set_handle(Model *model, unsigned handle, unsigned number) {
  HandleBlock *block = model->blocks[handle / HANDLES_PER_BLOCK];
  Object *object = model->nodes[number].object;
  handles_detach(block, handle % HANDLES_PER_BLOCK);
  model->handles[handle] = number;
  if (object && get_random_below(model, 2))
    CHECK(handles_attach(model->fixture.heap, block, handle % HANDLES_PER_BLOCK, object));
  else
    handles_set(model->fixture.heap, block, handle % HANDLES_PER_BLOCK, object);
}

static inline void set_root(Model *model, unsigned root, unsigned number) {
  model->fixture.roots[root] = model->nodes[model->roots[root] = number].object;
}

static inline void set_pin(Model *model, unsigned pin, unsigned number) {
  model->fixture.pins[pin] = model->nodes[model->pins[pin] = number].object;
}

#endif
