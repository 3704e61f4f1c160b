#include "binding/inspect/statistics.h"

#include "binding/inspect/histogram.h"
#include "binding/inspect/scope.h"
#include "binding/support/events.h"
#include "heap/replacement.h"

/* A binary search: loaders are listed in order of creation, so their serials ascend. */
static size_t find_loader_index(const ClassLoaderGraph *loader_graph, const Loader *loader) {
  size_t low = 0, high = loader_graph->loaders.count - 1;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (loader_graph->loaders.items[middle]->serial < loader->serial)
      low = middle + 1;
    else
      high = middle;
  }
  ASSERT(loader_graph->loaders.items[low] == loader);
  return low;
}

static void fill_loaders(Histogram *histogram, Runtime *runtime, void *context) {
  const ClassLoaderGraph *loader_graph = &runtime->loader_graph;
  uint32_t *row_ids = context; /* by loader index */
  for (size_t i = 0; i < loader_graph->loaders.count; i++) {
    const Loader *loader = get_loader_prefetching(loader_graph, i);
    uint64_t classes = 0, entries = 0, bytes = memory_get_block_size(loader);
    for (const Class *klass = loader->classes; klass; klass = klass->next, classes++)
      bytes += class_get_metadata_size(klass);
    for (const DictionaryEntry *entry = loader->entries; entry; entry = entry->next_of_loader, entries++)
      bytes += memory_get_block_size(entry);
    DisplayName buffer;
    HistogramItem item = {.names = {get_loader_name(loader, &buffer)},
                          .counts = {!loader->is_hidden_class_owner, loader->closed, classes, entries, bytes}};
    if (loader->parent) item.parent = row_ids[find_loader_index(loader_graph, loader->parent)];
    row_ids[i] = histogram_add(histogram, &item);
    if (!row_ids[i]) return;
  }
}

void statistics_loaders(InspectionScope *scope, Runtime *runtime, size_t limit) {
  static const HistogramType type = {.names = {"name"},
                                     .counts = {"count", "closed", "classes", "entries", "bytes"},
                                     .is_tree = true,
                                     .fill = fill_loaders};
  VECTOR(uint32_t) row_ids = {};
  SCOPE_EXTEND(scope, row_ids, runtime->loader_graph.loaders.count);
  histogram_push(scope, &type, runtime, row_ids.items, limit);
}

static void fill_dictionary(Histogram *histogram, Runtime *runtime, void *) {
  for (size_t i = 0; i < runtime->loader_graph.loaders.count; i++) {
    for (const DictionaryEntry *entry = runtime->loader_graph.loaders.items[i]->entries; entry;
         entry = entry->next_of_loader) {
      bool defining = entry_is_defining(entry);
      DisplayName buffer;
      StringView definer = get_loader_name(defining ? entry->loader : entry->klass->loader, &buffer);
      HistogramItem item = {.names = {symbol_get_text(entry->name), definer}, .counts = {1, defining, !defining}};
      if (!histogram_add(histogram, &item)) return;
    }
  }
}

/* Pushes `{ length, buckets }` for each chain length that occurs in `table`, in ascending order. */
static void push_chains(InspectionScope *scope, const Dictionary *table) {
  VECTOR(uint64_t) buckets_by_length = {};
  for (size_t i = 0; i < table->size; i++) {
    size_t length = 0;
    for (const DictionaryEntry *link = table->buckets[i]; link; link = link->next) length++;
    SCOPE_EXTEND(scope, buckets_by_length, length + 1);
    buckets_by_length.items[length]++;
  }
  lua_newtable(scope->L);
  lua_Integer count = 0;
  for (size_t length = 0; length < buckets_by_length.count; length++) {
    uint64_t buckets = buckets_by_length.items[length];
    if (!buckets) continue;
    lua_newtable(scope->L);
    set_count_field(scope->L, "length", length);
    set_count_field(scope->L, "buckets", buckets);
    lua_rawseti(scope->L, -2, ++count);
  }
}

void statistics_dictionary(InspectionScope *scope, Runtime *runtime, size_t limit) {
  static const HistogramType type = {
      .names = {"class", "loader"}, .counts = {"entries", "defining", "initiating"}, .fill = fill_dictionary};
  histogram_push(scope, &type, runtime, nullptr, limit);
  set_count_field(scope->L, "buckets", runtime->loader_graph.dictionary.size);
  push_chains(scope, &runtime->loader_graph.dictionary);
  lua_setfield(scope->L, -2, "chains");
}

typedef struct ShapeTotal {
  uint64_t bytes, count;
} ShapeTotal;

typedef struct HeapTotals {
  Heap *heap;
  size_t shape_count;
  ShapeTotal *by_shape;
} HeapTotals;

static void update_shape_count(void *context, Object *object) {
  HeapTotals *totals = context;
  if (object_get_shape_index(object) >= totals->shape_count)
    totals->shape_count = (size_t)object_get_shape_index(object) + 1;
}

static void count_object(void *context, Object *object) {
  HeapTotals *totals = context;
  ShapeTotal *total = &totals->by_shape[object_get_shape_index(object)];
  total->bytes += heap_get_object_bytes(totals->heap, object);
  total->count++;
}

/* The name to report for a shape that belongs to no class; else nullptr. */
static const char *get_internal_name(const Shape *shape) {
  switch (shape->kind) {
  case SHAPE_REFERENCE: return "(weak or soft reference)";
  case SHAPE_FOREIGN: return "(Lua value)";
  case SHAPE_LOADER_MIRROR: return "(loader)";
  default: return nullptr;
  }
}

static void fill_histogram(Histogram *histogram, Runtime *runtime, void *context) {
  const HeapTotals *totals = context;
  for (size_t i = 0; i < totals->shape_count; i++) {
    if (!totals->by_shape[i].count || shape_is_retired(&runtime->universe.heap->shapes[i])) continue;
    const Shape *shape = &runtime->universe.heap->shapes[i];
    const char *internal = get_internal_name(shape);
    const Class *klass = shape->owner;
    DisplayName buffer;
    HistogramItem item = {.counts = {totals->by_shape[i].bytes, totals->by_shape[i].count}};
    item.names[0] = internal ? string_view_of(internal) : symbol_get_text(klass->name);
    item.names[1] = get_loader_name(internal ? runtime->loader_graph.boot : klass->loader, &buffer);
    if (!histogram_add(histogram, &item)) return;
  }
}

void statistics_histogram(InspectionScope *scope, Runtime *runtime, size_t limit) {
  static const HistogramType type = {
      .names = {"class", "loader"}, .counts = {"bytes", "count"}, .fill = fill_histogram};
  /* Two heap walks, because growing the vector can raise an error, which must not unwind through the core. */
  HeapTotals totals = {.heap = runtime->universe.heap, .shape_count = 1};
  heap_for_each_object(totals.heap, update_shape_count, &totals);
  VECTOR(ShapeTotal) by_shape = {};
  SCOPE_EXTEND(scope, by_shape, totals.shape_count);
  totals.by_shape = by_shape.items;
  heap_for_each_object(totals.heap, count_object, &totals);
  histogram_push(scope, &type, runtime, &totals, limit);
}

typedef struct IdBuffer {
  InspectionScope *scope;
  VECTOR(char) text; /* only its capacity is used */
} IdBuffer;

static bool add_accessor(Histogram *histogram, Runtime *runtime, IdBuffer *id, const Accessor *accessor) {
  const Member *member = &accessor->descriptor.root->member;
  AccessorStatus status = accessor_get_status(accessor->descriptor.root);
  if (runtime->universe.jdk_profile && !status.calls && !status.loader) return true; /* it has only direct calls */
  size_t length = member_format_id(member, id->text.items, id->text.capacity);
  if (length >= id->text.capacity) {
    SCOPE_RESERVE(id->scope, id->text, length + 1);
    member_format_id(member, id->text.items, id->text.capacity);
  }
  DisplayName buffer;
  HistogramItem item = {.names = {{id->text.items, length}, get_loader_name(member->owner->loader, &buffer)},
                        .note = accessor_get_reason(&runtime->call_runtime, accessor->descriptor.root),
                        .counts = {status.calls, 1, status.code_bytes > 0, status.code_bytes}};
  return histogram_add(histogram, &item);
}

static void fill_accessors(Histogram *histogram, Runtime *runtime, void *context) {
  for (size_t i = 0; i < runtime->loader_graph.loaders.count; i++)
    for (const Class *klass = runtime->loader_graph.loaders.items[i]->classes; klass; klass = klass->next)
      for (const Accessor *accessor = class_get_accessors(klass); accessor; accessor = accessor->next)
        if (!add_accessor(histogram, runtime, context, accessor)) return;
}

void statistics_accessors(InspectionScope *scope, Runtime *runtime, size_t limit) {
  static const HistogramType type = {.names = {"id", "loader"},
                                     .note = "reason",
                                     .counts = {"calls", "count", "generated", "code_bytes"},
                                     .fill = fill_accessors};
  IdBuffer id = {.scope = scope};
  histogram_push(scope, &type, runtime, &id, limit);
}
