/* Seeded random programs against the model. After any collection all that is reachable is intact, and after a full
   one nothing else is left. #threads */
#include "heap_model.h"

typedef struct Coverage {
  size_t scavenges, collections, promotion_failures, exhaustions, soft_cleared, young_pins, old_pins;
} Coverage;

static Coverage coverage;

static void check_node(Model *model, unsigned number) {
  Node *node = &model->nodes[number];
  Heap *heap = model->fixture.heap;
  for (unsigned edge = 0; edge < node->edge_count; edge++) {
    CHECK_EQUAL(*get_edge_slot(node, edge), model->nodes[node->edges[edge]].object);
    CHECK(!node->edges[edge] || *get_edge_slot(node, edge));
  }
  if (node->kind == PAIR || node->kind == OWNED) CHECK_EQUAL(((Pair *)node->object)->value, number);
  if (node->kind == FOREIGN) CHECK_EQUAL(((Foreign *)node->object)->id, number);
  if (node->kind == MIRROR) CHECK_EQUAL(((LoaderMirror *)node->object)->structure, node);
  if (node->kind == REFERENCE) CHECK_EQUAL(((Reference *)node->object)->last_use_time, node->last_use_time);
  if (node->length) {
    const Array *array = (Array *)node->object;
    CHECK_EQUAL(array->length, node->length);
    if (node->kind != ARRAY) {
      CHECK_EQUAL(array->elements[0], (char)number);
      CHECK(!memcmp(array->elements, array->elements + 1, node->length - 1));
    }
  }
  CHECK_EQUAL(heap_is_immovable(heap, node->object), (node->kind == BUFFER));
  CHECK(!node->hash || handles_get_identity_hash(heap, node->object) == node->hash);
}

static void check_roots(const Model *model) {
  const Node *nodes = model->nodes;
  for (size_t index = 0; index < COUNT(model->roots); index++)
    CHECK_EQUAL(model->fixture.roots[index], nodes[model->roots[index]].object);
  for (size_t index = 0; index < HANDLE_COUNT; index++)
    CHECK_EQUAL(model->blocks[index / HANDLES_PER_BLOCK]->slots[index % HANDLES_PER_BLOCK],
                nodes[model->handles[index]].object);
  /* No group updates the pins, so these are the addresses that C code would hold. */
  for (size_t index = 0; index < COUNT(model->pins); index++) {
    CHECK_EQUAL(model->fixture.pins[index], nodes[model->pins[index]].object);
    if (model->pins[index])
      ++*(heap_is_young(model->fixture.heap, model->fixture.pins[index]) ? &coverage.young_pins : &coverage.old_pins);
  }
}

static void add_bytes(void *context, Object *object) {
  void **heap_and_total = context;
  *(size_t *)heap_and_total[1] += heap_get_object_bytes(heap_and_total[0], object);
}

/* The heap iterates over exactly the model's objects, and their sizes sum to `usage`. */
static void check_usage(Model *model, HeapUsage usage) {
  size_t listed = 0, expected = 0;
  heap_for_each_object(model->fixture.heap, add_bytes, (void *[]){model->fixture.heap, &listed});
  for (const Node *node = model->nodes; node < model->nodes + NODE_COUNT; node++)
    if (node->object) expected += heap_get_object_bytes(model->fixture.heap, node->object);
  CHECK_EQUAL(listed, expected);
  CHECK_EQUAL(usage.eden + usage.survivor + usage.old, expected);
}

static bool is_pinned(const Model *model, unsigned number) {
  for (size_t index = 0; index < COUNT(model->pins); index++)
    if (model->pins[index] == number) return true;
  return false;
}

static bool collect_and_check(Model *model, bool full) {
  bool reached[NODE_COUNT] = {};
  mark_reachable_from_roots(model, HANDLE_COUNT, reached);
  GcStatistics statistics = full ? run_full_collection(&model->fixture) : run_scavenge(&model->fixture);
  size_t soft_cleared = 0;
  for (unsigned number = 1; number < NODE_COUNT; number++) {
    Node *node = &model->nodes[number];
    CHECK(node->object ? reached[number] || !full : !reached[number]);
    if (!node->object) continue;
    if (is_weak(node) && node->edges[0] && !model->nodes[node->edges[0]].object) {
      node->edges[0] = 0;
      soft_cleared += node->last_use_time > 0;
    }
    check_node(model, number);
    HeapSpace space = heap_get_space(model->fixture.heap, node->object);
    CHECK(space == SPACE_OLD || (space == SPACE_SURVIVOR && !full) || is_pinned(model, number));
  }
  CHECK_EQUAL(statistics.soft_cleared, soft_cleared);
  CHECK_LESS_EQUAL(statistics.promoted, statistics.copied);
  CHECK(full || statistics.after.old == statistics.before.old + statistics.promoted);
  check_roots(model);
  check_usage(model, statistics.after);
  verify_heap(&model->fixture);
  ++*(full ? &coverage.collections : &coverage.scavenges);
  coverage.soft_cleared += soft_cleared;
  coverage.promotion_failures += statistics.promotion_failed;
  return statistics.promotion_failed;
}

static void clear_random_roots(Model *model) {
  for (unsigned index = 0; index < HANDLE_COUNT; index++)
    if (model->handles[index] && get_random_below(model, 4)) set_handle(model, index, 0);
  for (unsigned index = 0; index < COUNT(model->roots); index++)
    if (get_random_below(model, 4)) set_root(model, index, 0);
}

static void add_random_edge(Model *model, unsigned target) {
  Node *node = &model->nodes[choose_live_node(model)];
  if (node->edge_count) set_edge(model, node, get_random_below(model, node->edge_count), target);
}

static void create_random_node(Model *model, size_t maximum_length) {
  unsigned number = 1;
  while (number < NODE_COUNT && model->nodes[number].object) number++;
  Heap *heap = model->fixture.heap;
  NodeKind kind = get_random_below(model, KIND_COUNT);
  size_t length = get_random_below(model, get_random_below(model, 4) ? 20
                                          : kind == ARRAY            ? maximum_length / 32
                                                                     : maximum_length);
  if (number == NODE_COUNT) {
    clear_random_roots(model);
    collect_and_check(model, true);
    return;
  }
  /* Sometimes skips the required collection, which a runtime may also do. */
  if (!heap_has_capacity(heap, length + WIDE_BYTES) && get_random_below(model, 4) &&
      (!heap_scavenge_can_free(heap, length + WIDE_BYTES) || collect_and_check(model, false)) &&
      get_random_below(model, 4))
    collect_and_check(model, true);
  if (!add_node(model, number, kind, length)) {
    coverage.exhaustions++;
    clear_random_roots(model);
    collect_and_check(model, true);
    return;
  }
  Node *node = &model->nodes[number];
  if (node->edge_count) set_edge(model, node, get_random_below(model, node->edge_count), choose_live_node(model));
  if (get_random_below(model, 4)) add_random_edge(model, number);
  if (!get_random_below(model, 8)) set_handle(model, get_random_below(model, HANDLE_COUNT), number);
  if (!get_random_below(model, 60)) set_pin(model, get_random_below(model, COUNT(model->pins)), number);
}

static void run_random_step(Model *model, size_t maximum_length) {
  unsigned choice = get_random_below(model, 1000), number = choose_live_node(model);
  Node *node = &model->nodes[number];
  if (choice < 600) {
    create_random_node(model, maximum_length);
  } else if (choice < 850) {
    add_random_edge(model, number);
  } else if (choice < 900) {
    set_root(model, get_random_below(model, COUNT(model->roots)), number);
  } else if (choice < 930) {
    set_handle(model, get_random_below(model, HANDLE_COUNT), number);
  } else if (choice < 970) {
    if (number && !node->hash) node->hash = handles_get_identity_hash(model->fixture.heap, node->object);
    CHECK(!number || (node->hash > 0 && node->hash <= INT32_MAX));
  } else if (choice < 984) {
    set_pin(model, get_random_below(model, COUNT(model->pins)),
            get_random_below(model, 2) ? number : model->pins[0] * get_random_below(model, 2));
  } else {
    model->fixture.plan.tenuring_threshold = get_random_below(model, HEADER_MAX_AGE + 1);
    collect_and_check(model, choice >= 998);
  }
}

/* Arguments: the first seed, and how many to run. */
int main(int count, char **arguments) {
  static const unsigned workers[] = {1, 2, 5};
  static const struct {
    size_t heap, young, maximum_length;
  } sizes[] = {
      {64 * MIB, MIB, 4 * KIB}, {MIB, 64 * KIB, 12 * KIB}, {512 * KIB, 256 * KIB, 40 * KIB}, {MIB, 64 * KIB, 600}};
  uint64_t first = count > 1 ? strtoull(arguments[1], nullptr, 10) : 0;
  uint64_t seeds = count > 2 ? strtoull(arguments[2], nullptr, 10) : COUNT(workers) * COUNT(sizes);
  for (uint64_t seed = first; seed < first + seeds; seed++) {
    Model *model = model_open(seed, sizes[seed % COUNT(sizes)].heap, sizes[seed % COUNT(sizes)].young);
    model->fixture.plan.workers = workers[seed % COUNT(workers)];
    for (unsigned steps = 0; steps < 4000; steps++) run_random_step(model, sizes[seed % COUNT(sizes)].maximum_length);
    model_close(model);
  }
  CHECK(coverage.scavenges);
  CHECK(coverage.collections);
  CHECK(coverage.promotion_failures);
  CHECK(coverage.exhaustions);
  CHECK(coverage.soft_cleared);
  CHECK(coverage.young_pins);
  CHECK(coverage.old_pins);
  return 0;
}
