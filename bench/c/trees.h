/* binary-trees and GCBench, for any collector. Each returns how many nodes it found in the trees that it counted.
   The includer defines the functions declared here. */
#ifndef BENCH_TREES_H
#define BENCH_TREES_H

#include <stddef.h>

enum { MIN_TREE_DEPTH = 4, GCBENCH_STRETCH_DEPTH = 18, GCBENCH_MAX_DEPTH = 16, GCBENCH_ARRAY_LENGTH = 500000 };

/* binary-trees has nodes of two references. GCBench adds two ints, and also builds from the root down. */
typedef enum TreeKind { BARE_BOTTOM_UP, WIDE_BOTTOM_UP, WIDE_TOP_DOWN } TreeKind;

/* The returned pointer is valid until the next allocation. */
static void *build_tree(TreeKind kind, int depth);
static inline long count_nodes(void *tree);
/* One tree and one array outlive the others. The array's first half holds its own indices. */
static void retain_tree(void *tree);
static void *get_retained_tree(void);
static void retain_array(long length);
static double get_retained_element(long index);

static long get_tree_node_count(int depth) { return (2L << depth) - 1; }

static long execute_binary_trees(int max_depth) {
  long nodes = count_nodes(build_tree(BARE_BOTTOM_UP, max_depth + 1));
  retain_tree(build_tree(BARE_BOTTOM_UP, max_depth));
  for (int depth = MIN_TREE_DEPTH; depth <= max_depth; depth += 2)
    for (long i = 1L << (max_depth - depth + MIN_TREE_DEPTH); i > 0; i--)
      nodes += count_nodes(build_tree(BARE_BOTTOM_UP, depth));
  nodes += count_nodes(get_retained_tree());
  retain_tree(NULL);
  return nodes;
}

static long execute_gcbench(void) {
  long nodes = count_nodes(build_tree(WIDE_BOTTOM_UP, GCBENCH_STRETCH_DEPTH));
  retain_tree(build_tree(WIDE_TOP_DOWN, GCBENCH_MAX_DEPTH));
  retain_array(GCBENCH_ARRAY_LENGTH);
  for (int depth = MIN_TREE_DEPTH; depth <= GCBENCH_MAX_DEPTH; depth += 2)
    for (TreeKind kind = WIDE_BOTTOM_UP; kind <= WIDE_TOP_DOWN; kind++) {
      void *last = NULL;
      for (long i = 2 * get_tree_node_count(GCBENCH_STRETCH_DEPTH) / get_tree_node_count(depth); i > 0; i--)
        last = build_tree(kind, depth);
      nodes += count_nodes(last);
    }
  nodes += count_nodes(get_retained_tree());
  retain_tree(NULL);
  return get_retained_element(1000) == 1000 ? nodes : -1;
}

#endif
