/* Tarjan's algorithm, with explicit stacks, over the objects that only foreign handles reach. A marked object is
   finished: it is rooted, or its strongly connected component is complete. */
#include "heap/bridge_graph.h"

#include "base/hash_map.h"
#include "heap/marker.h"
#include "heap/object_scan.h"

#include <stdlib.h>

typedef VECTOR(uint32_t) NumberList;

typedef struct RootMarker {
  Marker marker;
  NumberList ids;
  size_t foreign_count;
  bool failed;
} RootMarker;

typedef struct SearchFrame {
  uint32_t position; /* in `component_stack`, from 1 */
  uint32_t low_link; /* the lowest position that it is known to reach */
  size_t first_edge, first_successor;
} SearchFrame;

typedef struct GraphBuilder {
  Tracer tracer;
  HeapState *state;
  double soft_cutoff;
  bool failed;
  /* One label per object: 0 until it is visited, then its position in `component_stack`. Once it is marked, the label
     is its target + 1, or 0 if it reaches no Foreign. */
  uint32_t *labels;
  size_t first_label[SPACE_COUNT + 1]; /* the last is for immovable arrays */
  VECTOR(SearchFrame) path;
  VECTOR(Object *) component_stack, edges; /* objects of incomplete components; pending edges */
  NumberList successors;                   /* the labels of the finished objects that incomplete components point at */
  VECTOR(uint64_t) set_storage;            /* reused by remove_duplicates */
  NumberList first_target, targets;
  VECTOR(BridgeSource) sources;
} GraphBuilder;

#define APPEND(builder, list, item) ((builder)->failed |= !VECTOR_APPEND(nullptr, (builder)->list, item))

static bool record_rooted_id(Marker *marker, Foreign *foreign) {
  RootMarker *roots = (RootMarker *)marker;
  roots->failed |= !VECTOR_APPEND(nullptr, roots->ids, (uint32_t)foreign->id);
  return roots->failed || roots->ids.count >= roots->foreign_count;
}

static void mark_rooted(RootMarker *roots) {
  Marker *marker = &roots->marker;
  const HeapState *state = marker->state;
  marker->on_foreign = record_rooted_id;
  marker_visit_pins(marker);
  for (size_t number = 0; number < state->blocks.count; number++)
    if (!state->blocks.items[number]->foreign) handles_scan_block(state->blocks.items[number], &marker->tracer);
  for (unsigned index = 0; index < state->group_count; index++) {
    const RootGroup *group = &state->groups[index];
    if (index != HANDLES_GROUP && group->scan_strong) group->scan_strong(group->context, &marker->tracer);
  }
  marker_finish(marker);
}

static uint32_t *get_label_slot(const GraphBuilder *builder, const Object *object) {
  if (UNLIKELY(!spaces_contain(builder->state, object)))
    return &builder
                ->labels[builder->first_label[SPACE_COUNT] + heap_get_immovable_index(&builder->state->heap, object)];
  unsigned space = spaces_get_index(builder->state, object);
  size_t offset = (size_t)((const char *)object - builder->state->spaces[space].start);
  return &builder->labels[builder->first_label[space] + offset / OBJECT_MIN_BYTES];
}

/* An immovable array without pointer slots has at most one edge, so its shape's LoaderMirror replaces it. */
static Object *get_vertex(const HeapState *state, Object *object) {
  if (!object || LIKELY(spaces_contain(state, object)) || heap_has_pointer_slots(&state->heap, object) ||
      companions_get(&state->heap, object))
    return object;
  Object **mirror_slot = heap_get_shape(&state->heap, object)->holder;
  return mirror_slot ? *mirror_slot : nullptr;
}

ALWAYS_INLINE void add_edge(void *context, Object **slot) {
  GraphBuilder *builder = context;
  Object *object = get_vertex(builder->state, *slot);
  if (object) APPEND(builder, edges, object);
}

static void add_traced_edge(Tracer *tracer, Object **slot) { add_edge(tracer, slot); }

static void enter_vertex(GraphBuilder *builder, Object *object) {
  const HeapState *state = builder->state;
  const Shape *shape = heap_get_shape(&state->heap, object);
  APPEND(builder, component_stack, object);
  builder->failed |= builder->component_stack.count >= BRIDGE_TARGET_FOREIGN;
  uint32_t position = *get_label_slot(builder, object) = (uint32_t)builder->component_stack.count;
  APPEND(builder, path, ((SearchFrame){position, position, builder->edges.count, builder->successors.count}));
  if (shape->kind == SHAPE_FOREIGN)
    APPEND(builder, successors, ((uint32_t)((Foreign *)object)->id | BRIDGE_TARGET_FOREIGN) + 1);
  scan_implicit_references(state, shape, object, &builder->tracer, add_edge);
  heap_trace_pointers(&state->heap, object, &builder->tracer);
  if (!object_is_weak(shape, object, builder->soft_cutoff)) scan_object_slots(state, object, add_edge, builder);
}

/* Moves the distinct `labels`, which are nonzero, to the front. Returns their number, or 0 if allocation fails. */
static size_t remove_duplicates(GraphBuilder *builder, uint32_t *labels, size_t count) {
  static const HashMapType set_type = {sizeof(uint64_t), hash_word};
  if (count < 2) return count;
  size_t capacity = hash_map_choose_capacity(count), distinct_count = 0;
  builder->failed |= count > INT32_MAX || !VECTOR_RESERVE(nullptr, builder->set_storage, capacity);
  if (builder->failed) return 0;
  HashMap set = EMPTY_HASH_MAP;
  hash_map_move(&set_type, &set, memset(builder->set_storage.items, 0, capacity * sizeof(uint64_t)), capacity);
  for (size_t index = 0; index < count; index++) {
    if (hash_map_find(&set_type, &set, labels[index])) continue;
    hash_map_add(&set_type, &set, labels[index]);
    labels[distinct_count++] = labels[index];
  }
  return distinct_count;
}

/* Pops the successors from index `first` on, and returns their component's label. Only a component with two or more
   distinct successors needs a node. */
static uint32_t condense_component(GraphBuilder *builder, size_t first) {
  if (first == builder->successors.count) return 0;
  uint32_t *successors = builder->successors.items + first;
  size_t count = remove_duplicates(builder, successors, builder->successors.count - first);
  builder->successors.count = first;
  if (count < 2) return successors[0];
  for (size_t index = 0; index < count; index++) APPEND(builder, targets, successors[index] - 1);
  builder->failed |= builder->targets.count > UINT32_MAX;
  APPEND(builder, first_target, (uint32_t)builder->targets.count);
  return (uint32_t)builder->first_target.count - 1;
}

static void leave_vertex(GraphBuilder *builder) {
  SearchFrame frame = builder->path.items[--builder->path.count];
  if (frame.low_link < frame.position) {
    ASSERT(builder->path.count > 0);
    SearchFrame *parent = &builder->path.items[builder->path.count - 1];
    if (frame.low_link < parent->low_link) parent->low_link = frame.low_link;
    return;
  }
  uint32_t label = condense_component(builder, frame.first_successor);
  while (builder->component_stack.count >= frame.position) {
    Object *member = builder->component_stack.items[--builder->component_stack.count];
    if (LIKELY(spaces_contain(builder->state, member)))
      *marks_get_word(builder->state, member) |= marks_get_bit(member);
    else
      member->header |= HEADER_MARKED;
    *get_label_slot(builder, member) = label;
  }
  if (label && builder->path.count) APPEND(builder, successors, label);
}

static void follow_edge(GraphBuilder *builder, SearchFrame *frame, Object *object) {
  uint32_t label = *get_label_slot(builder, object);
  if (object_is_marked(builder->state, object)) {
    if (label) APPEND(builder, successors, label);
  } else if (!label) {
    enter_vertex(builder, object);
  } else if (label < frame->low_link) {
    frame->low_link = label;
  }
}

static void add_handle_to_graph(GraphBuilder *builder, uint32_t handle, Object *object) {
  if (!object_is_marked(builder->state, object)) enter_vertex(builder, object);
  while (builder->path.count && !builder->failed) {
    SearchFrame *frame = &builder->path.items[builder->path.count - 1];
    if (builder->edges.count > frame->first_edge)
      follow_edge(builder, frame, builder->edges.items[--builder->edges.count]);
    else
      leave_vertex(builder);
  }
  uint32_t label = *get_label_slot(builder, object);
  if (label) APPEND(builder, sources, ((BridgeSource){handle, label - 1}));
}

static void add_handles_to_graph(GraphBuilder *builder) {
  const HeapState *state = builder->state;
  size_t label_count = 0;
  for (unsigned space = 0; space < SPACE_COUNT; space++) {
    builder->first_label[space] = label_count;
    label_count += space_get_extent(&state->spaces[space]) / OBJECT_MIN_BYTES + 1;
  }
  builder->first_label[SPACE_COUNT] = label_count;
  builder->labels = calloc(label_count + state->immovables.count, sizeof *builder->labels);
  builder->failed |= !builder->labels;
  for (size_t number = 0; number < state->blocks.count; number++) {
    const HandleBlock *block = state->blocks.items[number];
    for (unsigned index = 0; block->foreign && index < HANDLES_PER_BLOCK && !builder->failed; index++) {
      Object *object = get_vertex(state, block->slots[index]);
      if (object) add_handle_to_graph(builder, block->number * HANDLES_PER_BLOCK + index, object);
    }
  }
  free(builder->labels);
  VECTOR_FREE(nullptr, builder->path);
  VECTOR_FREE(nullptr, builder->component_stack);
  VECTOR_FREE(nullptr, builder->edges);
  VECTOR_FREE(nullptr, builder->successors);
  VECTOR_FREE(nullptr, builder->set_storage);
}

bool heap_build_bridge_graph(Heap *heap, double soft_cutoff, size_t foreign_count, BridgeGraph *graph) {
  HeapState *state = get_heap_state(heap);
  ASSERT(state->phase == PHASE_MUTATING);
  RootMarker roots = {.marker = marker_create(state, soft_cutoff), .foreign_count = foreign_count};
  if (foreign_count) mark_rooted(&roots);
  GraphBuilder builder = {
      .tracer = {add_traced_edge}, .state = state, .soft_cutoff = soft_cutoff, .failed = roots.failed};
  APPEND(&builder, first_target, 0);
  if (roots.ids.count < foreign_count) add_handles_to_graph(&builder);
  if (foreign_count) marks_clear(state, nullptr);
  *graph = (BridgeGraph){
      .rooted = roots.ids.items,
      .rooted_count = roots.ids.count,
      .first_target = builder.first_target.items,
      .targets = builder.targets.items,
      .node_count = builder.first_target.count - 1,
      .sources = builder.sources.items,
      .source_count = builder.sources.count,
  };
  if (builder.failed) bridge_graph_free(graph);
  return !builder.failed;
}

void bridge_graph_free(BridgeGraph *graph) {
  free(graph->rooted);
  free(graph->first_target);
  free(graph->targets);
  free(graph->sources);
  *graph = (BridgeGraph){};
}
