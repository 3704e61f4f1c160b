#include "loading/unload.h"

/* Loaders freed between two calls of memory_consolidate. Their metadata still fits in the L2 cache. */
static constexpr size_t CONSOLIDATION_INTERVAL = 128;

static void destroy_loader(ClassLoaderGraph *loader_graph, Loader *loader) {
  Universe *universe = &loader_graph->universe;
  ASSERT(loader->dead);
  for (DictionaryEntry *entry = loader->entries, *next; entry; entry = next) {
    next = entry->next_of_loader;
    memory_free(&universe->memory, entry);
  }
  for (Class *klass = loader->classes, *next; klass; klass = next, loader_graph->class_count--) {
    next = klass->next;
    class_destroy(klass);
  }
  if (loader->class_path) loader_graph->destroy_class_path(loader->class_path);
  loader_graph->hidden_class_owner_count -= loader->is_hidden_class_owner;
  if (loader->metaspace_chunks) metaspace_release_loader(&loader_graph->metaspace, loader);
  symbol_release(universe, loader->name);
  memory_free(&universe->memory, loader);
}

static void shrink_loader_list(ClassLoaderGraph *loader_graph) {
  Memory *memory = &loader_graph->universe.memory;
  typeof(loader_graph->loaders) shrunk = {};
  size_t count = loader_graph->loaders.count;
  if (!count || count * 8 > loader_graph->loaders.capacity || !VECTOR_RESERVE(memory, shrunk, count)) return;
  memcpy(shrunk.items, loader_graph->loaders.items, count * sizeof(Loader *));
  shrunk.count = count;
  VECTOR_FREE(memory, loader_graph->loaders);
  loader_graph->loaders = shrunk;
}

/* Removes every reference to the dead loaders before it frees any of them. */
static void unload_marked(ClassLoaderGraph *loader_graph) {
  Universe *universe = &loader_graph->universe;
  for (Loader **link = &universe->dirty_loaders; *link;) {
    if ((*link)->dead)
      *link = (*link)->dirty.next;
    else
      link = &(*link)->dirty.next;
  }
  dictionary_sweep(loader_graph);
  constraints_sweep(loader_graph);
  loader_graph->before_unloading(loader_graph);
  size_t live_count = 0;
  for (size_t i = 0; i < loader_graph->loaders.count; i++) {
    Loader *loader = get_loader_prefetching(loader_graph, i);
    if (!loader->dead) {
      loader_graph->loaders.items[live_count++] = loader;
      continue;
    }
    destroy_loader(loader_graph, loader);
    if ((i + 1 - live_count) % CONSOLIDATION_INTERVAL == 0) memory_consolidate();
  }
  loader_graph->loaders.count = live_count;
  shrink_loader_list(loader_graph);
  symbol_table_shrink(universe);
}

void unload_dead_loaders(void *context) {
  ClassLoaderGraph *loader_graph = context;
  bool has_dead_loader = false;
  for (size_t i = 0; i < loader_graph->loaders.count; i++)
    has_dead_loader |= loader_graph->loaders.items[i]->dead =
        !heap_get_survivor(loader_graph->universe.heap, loader_graph->loaders.items[i]->object);
  if (has_dead_loader) unload_marked(loader_graph);
}

/* The newest loaders go first, since their entries are nearest to the heads of the dictionary's chains. */
void unload_young_loaders(ClassLoaderGraph *loader_graph, size_t dead_count) {
  Loader **end = loader_graph->loaders.items + loader_graph->loaders.count, **cursor = end, **first_live = end;
  loader_graph->loaders.count -= dead_count;
  while (dead_count) {
    Loader *loader = *--cursor;
    if (!loader->dead) {
      *--first_live = loader;
      continue;
    }
    ASSERT(!loader->needs_full_unloading && !loader->holds_stub && !loader->classes);
    dictionary_unlink_loader(&loader_graph->dictionary, loader);
    destroy_loader(loader_graph, loader);
    dead_count--;
  }
  memmove(cursor, first_live, (size_t)(end - first_live) * sizeof(Loader *));
}

void unload_all(ClassLoaderGraph *loader_graph) {
  for (size_t i = 0; i < loader_graph->loaders.count; i++) loader_graph->loaders.items[i]->dead = true;
  unload_marked(loader_graph);
}
