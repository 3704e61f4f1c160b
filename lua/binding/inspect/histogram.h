/* Sums items into a bounded number of rows. Above the limit, names that differ only in their digits share a row; if
   there are still too many rows, the smallest are merged into the last. Every item is counted in exactly one row. */
#ifndef ALBEDO_BINDING_INSPECT_HISTOGRAM_H
#define ALBEDO_BINDING_INSPECT_HISTOGRAM_H

#include "binding/inspect/scope.h"
#include "runtime/runtime.h"

constexpr int HISTOGRAM_NAMES = 2;
constexpr int HISTOGRAM_COUNTS = 5;

typedef struct HistogramItem {
  StringView names[HISTOGRAM_NAMES];
  const char *note; /* a constant, or nullptr; items with different notes never share a row */
  uint32_t parent;  /* in a tree, the id of the parent row; else 0 */
  uint64_t counts[HISTOGRAM_COUNTS];
} HistogramItem;

typedef struct Histogram Histogram;

typedef struct HistogramType {
  /* The field names of a row's Lua table, or nullptr if unused. Rows are sorted by the first count. */
  const char *names[HISTOGRAM_NAMES], *note, *counts[HISTOGRAM_COUNTS];
  bool is_tree;
  /* Adds every item. It may be called twice, and may return as soon as histogram_add returns 0. */
  void (*fill)(Histogram *histogram, Runtime *runtime, void *context);
} HistogramType;

/* Returns the 1-based id of the item's row, or 0 if the row limit aborts this pass. */
uint32_t histogram_add(Histogram *histogram, const HistogramItem *item);

/* Pushes at most `limit` rows in descending order. A tree's rows have `id` and `parent_id`, and follow their
   parents. */
void histogram_push(InspectionScope *scope, const HistogramType *type, Runtime *runtime, void *context, size_t limit);

#endif
