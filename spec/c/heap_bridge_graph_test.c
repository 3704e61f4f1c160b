/* Compares the bridge graph of seeded random heaps with reachability computed by brute force. */
#include "heap/bridge_graph.h"
#include "heap_model.h"

static size_t total_node_count, total_source_count, early_exit_count;

static void expand_target(const BridgeGraph *graph, uint32_t target, bool ids[NODE_COUNT], bool expanded[NODE_COUNT]) {
  if (target & BRIDGE_TARGET_FOREIGN) {
    ids[target & ~BRIDGE_TARGET_FOREIGN] = true;
    return;
  }
  CHECK_LESS(target, graph->node_count);
  if (expanded[target]) return;
  expanded[target] = true;
  for (uint32_t index = graph->first_target[target]; index < graph->first_target[target + 1]; index++)
    expand_target(graph, graph->targets[index], ids, expanded);
}

static void check_nodes(const BridgeGraph *graph) {
  for (size_t node = 0; node < graph->node_count; node++) {
    uint32_t first = graph->first_target[node], end = graph->first_target[node + 1];
    CHECK_GREATER_EQUAL(end - first, 2);
    for (uint32_t index = first; index < end; index++) {
      CHECK(graph->targets[index] & BRIDGE_TARGET_FOREIGN || graph->targets[index] < node);
      for (uint32_t other = first; other < index; other++)
        CHECK_NOT_EQUAL(graph->targets[other], graph->targets[index]);
    }
  }
}

static void check_bridge_graph(Model *model) {
  bool rooted[NODE_COUNT] = {};
  mark_reachable_from_roots(model, HANDLES_PER_BLOCK, rooted);
  size_t foreign_count = 0, rooted_count = 0, source = 0;
  for (unsigned number = 0; number < NODE_COUNT; number++) {
    foreign_count += model->nodes[number].kind == FOREIGN;
    rooted_count += model->nodes[number].kind == FOREIGN && rooted[number];
  }
  BridgeGraph graph;
  CHECK(heap_build_bridge_graph(model->fixture.heap, SOFT_CUTOFF, foreign_count, &graph));
  CHECK_EQUAL(graph.rooted_count, rooted_count);
  for (size_t index = 0; index < rooted_count; index++) CHECK(rooted[graph.rooted[index]]);
  check_nodes(&graph);
  for (unsigned handle = HANDLES_PER_BLOCK; handle < HANDLE_COUNT; handle++) {
    if (!model->handles[handle]) continue;
    bool reached[NODE_COUNT] = {}, ids[NODE_COUNT] = {}, expanded[NODE_COUNT] = {};
    mark_reachable(model, model->handles[handle], reached);
    if (source < graph.source_count && graph.sources[source].handle == handle)
      expand_target(&graph, graph.sources[source++].target, ids, expanded);
    for (unsigned number = 0; number < NODE_COUNT; number++)
      CHECK_EQUAL(ids[number], (model->nodes[number].kind == FOREIGN && reached[number] && !rooted[number]));
  }
  CHECK_EQUAL(source, graph.source_count);
  total_node_count += graph.node_count;
  total_source_count += source;
  early_exit_count += rooted_count == foreign_count;
  bridge_graph_free(&graph);
  verify_heap(&model->fixture);
}

static void test_random_graph(uint64_t seed) {
  Model *model = model_open(seed, 16 * MIB, MIB);
  unsigned count = 2 + get_random_below(model, seed % 2 ? 20 : NODE_COUNT - 2),
           density = 3 + get_random_below(model, 8);
  for (unsigned number = 1; number < count; number++)
    CHECK(add_node(model, number, get_random_below(model, KIND_COUNT), get_random_below(model, 6)));
  for (Node *node = model->nodes; node < model->nodes + count; node++)
    for (unsigned edge = 0; edge < node->edge_count; edge++)
      if (get_random_below(model, 10) < density) set_edge(model, node, edge, get_random_below(model, count));
  for (unsigned remaining = 20; remaining > 0; remaining--)
    set_handle(model, HANDLES_PER_BLOCK + get_random_below(model, HANDLE_COUNT - HANDLES_PER_BLOCK),
               get_random_below(model, count));
  if (!get_random_below(model, 3)) set_root(model, 0, get_random_below(model, count));
  if (!get_random_below(model, 3)) set_pin(model, 0, get_random_below(model, count));
  if (!get_random_below(model, 3)) set_handle(model, 0, get_random_below(model, count));
  check_bridge_graph(model);
  run_scavenge(&model->fixture);
  check_bridge_graph(model);
  run_full_collection(&model->fixture);
  check_bridge_graph(model);
  model_close(model);
}

/* No recursion, and a chain with one id at its end needs no node. */
static void test_long_chain() {
  Fixture fixture;
  fixture_open(&fixture, 64 * MIB, MIB, nullptr);
  fixture.roots[0] = allocate_with_gc(&fixture, fixture.foreign, 0);
  ((Foreign *)fixture.roots[0])->id = 7;
  for (unsigned value = 0; value < 200000; value++) CHECK(prepend_pair(&fixture, 0, value));
  handles_set(fixture.heap, handles_add_block(fixture.heap, true), 3, fixture.roots[0]);
  fixture.roots[0] = nullptr;
  BridgeGraph graph;
  CHECK(heap_build_bridge_graph(fixture.heap, 1, 1, &graph));
  CHECK_EQUAL(graph.node_count, 0);
  CHECK_EQUAL(graph.rooted_count, 0);
  CHECK_EQUAL(graph.source_count, 1);
  CHECK_EQUAL(graph.sources[0].handle, 3);
  CHECK_EQUAL(graph.sources[0].target, (7 | BRIDGE_TARGET_FOREIGN));
  bridge_graph_free(&graph);
  heap_destroy(fixture.heap);
}

/* ID_COUNT exceeds the mark stack capacity of this heap. */
static void test_each_rooted_id_is_listed_once() {
  constexpr unsigned ID_COUNT = 20000;
  Fixture fixture;
  fixture_open(&fixture, MIB, 64 * KIB, nullptr);
  fixture.roots[0] = allocate_with_gc(&fixture, fixture.array, ID_COUNT);
  for (unsigned id = 0; id < ID_COUNT; id++) {
    Object *foreign = allocate_with_gc(&fixture, fixture.foreign, 0);
    ((Foreign *)foreign)->id = id;
    heap_store(fixture.heap, &get_elements(fixture.roots[0])[id], foreign);
  }
  BridgeGraph graph;
  static bool listed[ID_COUNT];
  CHECK(heap_build_bridge_graph(fixture.heap, 1, ID_COUNT, &graph));
  CHECK_EQUAL(graph.rooted_count, ID_COUNT);
  for (unsigned index = 0; index < ID_COUNT; index++) {
    CHECK(!listed[graph.rooted[index]]);
    listed[graph.rooted[index]] = true;
  }
  bridge_graph_free(&graph);
  heap_destroy(fixture.heap);
}

int main() {
  for (uint64_t seed = 0; seed < 60; seed++) test_random_graph(seed);
  CHECK(total_node_count);
  CHECK(total_source_count);
  CHECK(early_exit_count);
  test_long_chain();
  test_each_rooted_id_is_listed_once();
  return 0;
}
