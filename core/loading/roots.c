#include "loading/roots.h"

#include "loading/unload.h"

typedef struct Scan {
  const Heap *heap;
  Tracer *tracer;
  bool young_only;
  const ClassLoaderGraph *unloading_graph; /* set in a scavenge that may unload */
} Scan;

Status roots_create_mirror(Universe *universe, Loader *loader, const Loader *parent) {
  loader->object = heap_allocate(universe->heap, universe->loader_mirror_shape, sizeof(LoaderMirror), 0);
  if (!loader->object) return SET_NO_HEAP_ERROR(universe, sizeof(LoaderMirror));
  loader_get_mirror(loader)->structure = loader;
  if (parent) heap_store(universe->heap, &loader_get_mirror(loader)->parent, parent->object);
  /* If no scavenge can free the loader, copying it between the survivor spaces would gain nothing, though
     a JDK does. */
  if (!universe->options.young_unloading && !universe->jdk_profile)
    loader->object->header |= HEADER_MAX_AGE << HEADER_AGE_SHIFT;
  loader_mark_dirty(universe, loader);
  return ALBEDO_OK;
}

static bool may_unload(const Universe *universe) {
  return universe->options.class_unloading && !universe->unloading_lock_count;
}

static bool may_unload_young(const Universe *universe) {
  return universe->options.young_unloading && may_unload(universe);
}

static bool is_young_unloadable(const ClassLoaderGraph *loader_graph, const Loader *loader) {
  return heap_is_young(loader_graph->universe.heap, loader->object) && !loader->needs_full_unloading &&
         !loader->holds_stub && loader->serial > loader_graph->app->serial;
}

bool roots_has_young_unloadable_loader(const ClassLoaderGraph *loader_graph) {
  if (!may_unload_young(&loader_graph->universe)) return false;
  for (const Loader *loader = loader_graph->universe.dirty_loaders; loader; loader = loader->dirty.next)
    if (is_young_unloadable(loader_graph, loader)) return true;
  return false;
}

static Scan create_young_scan(const ClassLoaderGraph *loader_graph, Tracer *tracer) {
  const Universe *universe = &loader_graph->universe;
  return (Scan){universe->heap, tracer, true, may_unload_young(universe) ? loader_graph : nullptr};
}

static inline void visit_slot(const Scan *scan, Object **slot) {
  if (!scan->young_only || heap_is_young(scan->heap, *slot)) scan->tracer->visit(scan->tracer, slot);
}

static Object **get_root_slot(const Class *klass, uint32_t i) {
  return (Object **)(klass->statics + klass->root_offsets[i]);
}

static inline void visit_class(const Scan *scan, const Class *klass) {
  for (uint32_t i = 0; i < klass->root_count; i++) visit_slot(scan, get_root_slot(klass, i));
  FOR_EACH_STATIC_BLOCK(block, klass) {
    for (uint32_t i = 0; i < block->root_count; i++) visit_slot(scan, static_block_get_root(block, i));
  }
}

static inline void visit_own_slots(const Scan *scan, Loader *loader) {
  if (UNLIKELY(scan->unloading_graph) && is_young_unloadable(scan->unloading_graph, loader)) return;
  visit_slot(scan, &loader->object);
}

static inline void visit_loader(const Scan *scan, Loader *loader) {
  visit_own_slots(scan, loader);
  for (const Class *klass = loader->classes; klass; klass = klass->next) visit_class(scan, klass);
}

static inline size_t visit_loaders(const Scan *scan, const ClassLoaderGraph *loader_graph) {
  for (size_t i = 0; i < loader_graph->loaders.count; i++) visit_loader(scan, get_loader_prefetching(loader_graph, i));
  return loader_graph->loaders.count;
}

/* Visits the entries by loader. Bucket order would cost a cache miss for each entry. */
static size_t scan_dictionary(void *context, Tracer *tracer) {
  const ClassLoaderGraph *loader_graph = context;
  Scan scan = create_young_scan(loader_graph, tracer);
  size_t visited = 0;
  for (size_t i = 0;
       loader_graph->universe.options.root_scan == ALBEDO_SCAN_DICTIONARY && i < loader_graph->loaders.count; i++) {
    for (const DictionaryEntry *entry = get_loader_prefetching(loader_graph, i)->entries; entry;
         entry = entry->next_of_loader) {
      visit_own_slots(&scan, entry->loader);
      if (entry->klass && entry_is_defining(entry)) visit_class(&scan, entry->klass);
      visited++;
    }
  }
  return visited;
}

/* With ALBEDO_SCAN_DICTIONARY, visits only the loaders that have no entry, so that no slot is visited by two workers.
 */
static size_t scan_loaders(void *context, Tracer *tracer) {
  ClassLoaderGraph *loader_graph = context;
  Scan scan = create_young_scan(loader_graph, tracer);
  if (loader_graph->universe.options.root_scan == ALBEDO_SCAN_LOADERS) return visit_loaders(&scan, loader_graph);
  bool scans_all_dirty = loader_graph->universe.options.root_scan == ALBEDO_SCAN_DIRTY;
  size_t visited = 0;
  for (Loader *loader = loader_graph->universe.dirty_loaders; loader; loader = loader->dirty.next) {
    if (!scans_all_dirty && loader->entries) continue;
    visited++;
    visit_own_slots(&scan, loader);
    for (const Class *klass = loader->dirty.classes; klass; klass = klass->dirty.next) visit_class(&scan, klass);
  }
  return visited;
}

static bool class_points_at_young(const Class *klass) {
  for (uint32_t i = 0; i < klass->root_count; i++)
    if (heap_is_young(klass->universe->heap, *get_root_slot(klass, i))) return true;
  FOR_EACH_STATIC_BLOCK(block, klass) {
    for (uint32_t i = 0; i < block->root_count; i++)
      if (heap_is_young(klass->universe->heap, *static_block_get_root(block, i))) return true;
  }
  return false;
}

static bool loader_points_at_young(const Heap *heap, const Loader *loader) {
  return loader->dirty.classes || heap_is_young(heap, loader->object);
}

static void remove_clean_roots(void *context) {
  Universe *universe = context;
  for (Loader **link = &universe->dirty_loaders, *loader; (loader = *link);) {
    for (Class **class_link = &loader->dirty.classes, *klass; (klass = *class_link);) {
      if ((klass->dirty.is_listed = class_points_at_young(klass)))
        class_link = &klass->dirty.next;
      else
        *class_link = klass->dirty.next;
    }
    if ((loader->dirty.is_listed = loader_points_at_young(universe->heap, loader)))
      link = &loader->dirty.next;
    else
      *link = loader->dirty.next;
  }
}

/* Updates the mirrors that the scavenge did not treat as roots, and unloads the loaders whose mirrors it did not reach.
 */
static void sweep_young_loaders(void *context) {
  ClassLoaderGraph *loader_graph = context;
  Universe *universe = &loader_graph->universe;
  size_t dead_count = 0;
  for (Loader **link = &universe->dirty_loaders, *loader; may_unload_young(universe) && (loader = *link);) {
    loader->object = heap_get_survivor(universe->heap, loader->object);
    loader->dead = !loader->object;
    dead_count += loader->dead;
    if (loader->dead)
      *link = loader->dirty.next;
    else
      link = &loader->dirty.next;
  }
  unload_young_loaders(loader_graph, dead_count);
  remove_clean_roots(universe);
}

static void scan_strong(void *context, Tracer *tracer) {
  ClassLoaderGraph *loader_graph = context;
  bool keep_all = !may_unload(&loader_graph->universe);
  for (size_t i = 0; i < loader_graph->loaders.count &&
                     (keep_all || loader_graph->loaders.items[i]->serial <= loader_graph->app->serial);
       i++)
    tracer->visit(tracer, &loader_graph->loaders.items[i]->object);
}

static void scan_all(void *context, Tracer *tracer) { visit_loaders(&(Scan){.tracer = tracer}, context); }

void roots_register(ClassLoaderGraph *loader_graph) {
  Heap *heap = loader_graph->universe.heap;
  heap_add_roots(heap, (RootGroup){.name = "dictionary", .context = loader_graph, .scan_young = scan_dictionary});
  heap_add_roots(heap, (RootGroup){"loaders", loader_graph, scan_loaders, scan_strong, scan_all,
                                   .sweep_young = sweep_young_loaders, .sweep_full = unload_dead_loaders,
                                   .finish_full = remove_clean_roots});
}

void roots_trace_loader(Loader *loader, Tracer *tracer) {
  visit_loader(&(Scan){.tracer = tracer}, loader);
  for (const DictionaryEntry *entry = loader->entries; entry; entry = entry->next_of_loader)
    if (!entry_is_defining(entry)) tracer->visit(tracer, &entry->klass->loader->object);
}

Status roots_verify(ClassLoaderGraph *loader_graph) {
  Universe *universe = &loader_graph->universe;
  for (size_t i = 0; i < loader_graph->loaders.count; i++) {
    const Loader *loader = loader_graph->loaders.items[i];
    bool is_consistent = loader_get_mirror(loader)->structure == loader &&
                         loader_get_mirror(loader)->parent == (loader->parent ? loader->parent->object : nullptr) &&
                         (loader->dirty.is_listed || !loader_points_at_young(universe->heap, loader));
    for (const Class *klass = loader->classes; klass; klass = klass->next)
      is_consistent &= klass->dirty.is_listed || !class_points_at_young(klass);
    if (!is_consistent)
      return SET_ERROR(universe, ALBEDO_INTERNAL, "loader '%s' has lost its object, or is missing from the dirty list",
                       format_loader_name(loader).text);
  }
  return ALBEDO_OK;
}
