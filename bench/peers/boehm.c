/* Boehm's collector on the tree benchmarks. Nodes come from free lists that the library fills a block at a time. */
#include "serve.h"
#include "trees.h"

#include <gc/gc.h>
#include <gc/gc_inline.h>
#include <string.h>

typedef struct Node {
  struct Node *left, *right;
} Node;

/* A heap that starts at the size of the live data collects far too often. */
enum { INITIAL_HEAP = 128 << 20, WIDE_BYTES = sizeof(Node) + 2 * sizeof(int) };

static void *free_lists[GC_TINY_FREELISTS];
static Node *long_lived;
static double *array;
static double collection_seconds;
static int max_depth;

static inline Node *allocate_node(size_t bytes) {
  void *node;
  GC_MALLOC_WORDS(node, bytes / sizeof(void *), free_lists);
  return node;
}

static inline Node *build_bottom_up(size_t bytes, int depth) {
  if (depth == 0) return allocate_node(bytes);
  Node *left = build_bottom_up(bytes, depth - 1), *right = build_bottom_up(bytes, depth - 1),
       *node = allocate_node(bytes);
  *node = (Node){left, right};
  return node;
}

static inline Node *populate_tree(Node *node, int depth) {
  if (depth == 0) return node;
  *node = (Node){allocate_node(WIDE_BYTES), allocate_node(WIDE_BYTES)};
  populate_tree(node->left, depth - 1);
  populate_tree(node->right, depth - 1);
  return node;
}

static void *build_tree(TreeKind kind, int depth) {
  if (kind == WIDE_TOP_DOWN) return populate_tree(allocate_node(WIDE_BYTES), depth);
  return build_bottom_up(kind == BARE_BOTTOM_UP ? sizeof(Node) : WIDE_BYTES, depth);
}

static inline long count_nodes(void *tree) {
  const Node *node = tree;
  return node->left ? 1 + count_nodes(node->left) + count_nodes(node->right) : 1;
}

static void retain_tree(void *tree) { long_lived = tree; }
static void *get_retained_tree(void) { return long_lived; }
static double get_retained_element(long index) { return array[index]; }

static void retain_array(long length) {
  array = GC_MALLOC_ATOMIC(length * sizeof(double));
  for (long i = 0; i < length / 2; i++) array[i] = (double)i;
}

static void on_event(GC_EventType event) {
  if (event == GC_EVENT_START) collection_seconds -= get_seconds();
  if (event == GC_EVENT_END) collection_seconds += get_seconds();
}

static long run_workload(long count, Sample *sample) {
  long nodes = 0;
  collection_seconds = 0;
  for (long i = 0; i < count; i++) nodes += max_depth ? execute_binary_trees(max_depth) : execute_gcbench();
  sample->collecting = collection_seconds;
  return nodes;
}

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[1], "binary_trees") == 0) max_depth = (int)strtol(argv[2], NULL, 10);
  GC_set_all_interior_pointers(0);
  GC_INIT();
  GC_expand_hp(INITIAL_HEAP);
  GC_set_on_collection_event(on_event);
  serve_requests(run_workload);
}
