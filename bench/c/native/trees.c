/* The tree benchmarks on Albedo's heap. Slots of the root stack, one pair for each depth, are pushed once and reused.
 */
#include "trees.h"
#include "native.h"

typedef struct Node {
  albedo_object *left, *right;
} Node;

enum { MAX_DEPTH = 32 };

static albedo_class *bare_class, *wide_class, *double_type;
static albedo_object **left_roots[MAX_DEPTH], **right_roots[MAX_DEPTH], **long_lived, **array;

static void prepare_fixtures(void) {
  const albedo_member references[] = {{.declaration = "Node left"}, {.declaration = "Node right"}};
  const albedo_member numbers[] = {{.declaration = "int i"}, {.declaration = "int j"}};
  bare_class = define_class(NULL, "public class Node", references, 2);
  wide_class = define_class(NULL, "public class WideNode extends Node", numbers, 2);
  check_status(albedo_type(vm, albedo_app_loader(vm), "double", &double_type));
  for (int depth = 0; depth < MAX_DEPTH; depth++) {
    left_roots[depth] = albedo_push(vm, NULL);
    right_roots[depth] = albedo_push(vm, NULL);
  }
  long_lived = albedo_push(vm, NULL);
  array = albedo_push(vm, NULL);
}

static inline Node *get_node(albedo_object *object) { return albedo_fields(object); }

static inline albedo_object *allocate_node(albedo_class *klass) {
  albedo_object *object;
  check_status(albedo_allocate(vm, klass, &object));
  return object;
}

static inline albedo_object *build_bottom_up(albedo_class *klass, int depth) {
  if (depth == 0) return allocate_node(klass);
  /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `depth` is below MAX_DEPTH */
  albedo_object **left = left_roots[depth], **right = right_roots[depth];
  *left = build_bottom_up(klass, depth - 1);
  *right = build_bottom_up(klass, depth - 1);
  albedo_object *node = allocate_node(klass);
  albedo_store(vm, &get_node(node)->left, *left);
  albedo_store(vm, &get_node(node)->right, *right);
  *left = *right = NULL;
  return node;
}

static inline albedo_object *populate_tree(albedo_object *node, int depth) {
  if (depth == 0) return node;
  albedo_object **self = left_roots[depth];
  *self = node;
  albedo_object *child = allocate_node(wide_class);
  albedo_store(vm, &get_node(*self)->left, child);
  child = allocate_node(wide_class);
  albedo_store(vm, &get_node(*self)->right, child);
  populate_tree(get_node(*self)->left, depth - 1);
  populate_tree(get_node(*self)->right, depth - 1);
  node = *self;
  *self = NULL;
  return node;
}

static void *build_tree(TreeKind kind, int depth) {
  if (kind == WIDE_TOP_DOWN) return populate_tree(allocate_node(wide_class), depth);
  return build_bottom_up(kind == BARE_BOTTOM_UP ? bare_class : wide_class, depth);
}

static inline long count_nodes(void *tree) {
  const Node *node = get_node(tree);
  return node->left ? 1 + count_nodes(node->left) + count_nodes(node->right) : 1;
}

static void retain_tree(void *tree) { *long_lived = tree; }
static void *get_retained_tree(void) { return *long_lived; }
static double get_retained_element(long index) { return ((double *)albedo_elements(*array))[index]; }

static void retain_array(long length) {
  check_status(albedo_new_array(vm, double_type, length, array));
  double *elements = albedo_elements(*array);
  for (long i = 0; i < length / 2; i++) elements[i] = (double)i;
}

LOOP(binary_trees, prepare_fixtures, execute_binary_trees((int)get_setting("size", 0)))
LOOP(gcbench, prepare_fixtures, execute_gcbench())
LOOP(copy, prepare_fixtures, measure_young_pause();
     retain_tree(build_tree(BARE_BOTTOM_UP, (int)get_setting("size", 0))); sample->seconds += measure_young_pause();
     long nodes = count_nodes(get_retained_tree()); retain_tree(NULL); nodes)
