/* All the loaders of a runtime, and delegation between them. A loader always returns the same class for a name. */
#ifndef ALBEDO_LOADING_LOADER_GRAPH_H
#define ALBEDO_LOADING_LOADER_GRAPH_H

#include "base/vector.h"
#include "diagnostics/events.h"
#include "loading/constraints.h"
#include "loading/dictionary.h"
#include "loading/metaspace.h"
#include "model/define.h"

/* A definition whose supertypes are being loaded. It lives on the C stack. */
typedef struct Placeholder {
  struct Placeholder *previous;
  Loader *loader;
  StringView name;
} Placeholder;

typedef struct ClassLoaderGraph {
  Universe universe; /* first, for get_loader_graph */
  Dictionary dictionary;
  ConstraintTable constraints;
  Metaspace metaspace;
  VECTOR(Loader *) loaders; /* oldest first */
  size_t hidden_class_owner_count, class_count;
  uint64_t last_serial;
  Loader *boot, *app;
  Placeholder *defining;
  EventQueue events;
  void (*destroy_class_path)(struct ClassPath *class_path);
  /* Frees the state that higher layers attached to the loaders that are marked dead, and to their classes. */
  void (*before_unloading)(struct ClassLoaderGraph *loader_graph);
  /* Defines the class `name` if the class path of `loader` has it. Runs hooks. */
  Status (*find_on_class_path)(struct ClassLoaderGraph *loader_graph, Loader *loader, StringView name, Class **klass);
} ClassLoaderGraph;

/* Initializes the tables of a zeroed graph. loader_graph_close frees them once all loaders and symbols are released,
   and is required even after a failure. */
[[nodiscard]] Status loader_graph_open(ClassLoaderGraph *loader_graph);
void loader_graph_close(ClassLoaderGraph *loader_graph);

static inline ClassLoaderGraph *get_loader_graph(Universe *universe) { return (ClassLoaderGraph *)universe; }

/* The class path of the option `jdk`, or nullptr. */
static inline const struct ClassPath *loader_graph_get_jdk(const ClassLoaderGraph *loader_graph) {
  return loader_graph->universe.options.jdk ? loader_graph->boot->class_path : nullptr;
}

static inline size_t count_visible_loaders(const ClassLoaderGraph *loader_graph) {
  return loader_graph->loaders.count - loader_graph->hidden_class_owner_count;
}

static inline void loader_mark_hidden_class_owner(ClassLoaderGraph *loader_graph, Loader *loader) {
  ASSERT(!loader->is_hidden_class_owner);
  loader->is_hidden_class_owner = true;
  loader_graph->hidden_class_owner_count++;
}

/* Only the boot loader may define such a class. */
static inline bool is_platform_name(StringView name) { return name.length > 5 && memcmp(name.bytes, "java.", 5) == 0; }

/* Returns the loader at `index`. For a pass over all loaders, it prefetches later ones, and their first entries and
 * classes. */
static inline Loader *get_loader_prefetching(const ClassLoaderGraph *loader_graph, size_t index) {
  constexpr size_t PREFETCH_DISTANCE = 16;
  ASSERT(index < loader_graph->loaders.count);
  if (index + 2 * PREFETCH_DISTANCE < loader_graph->loaders.count) {
    __builtin_prefetch(loader_graph->loaders.items[index + 2 * PREFETCH_DISTANCE]);
    __builtin_prefetch(loader_graph->loaders.items[index + PREFETCH_DISTANCE]->entries);
    __builtin_prefetch(loader_graph->loaders.items[index + PREFETCH_DISTANCE]->classes);
  }
  return loader_graph->loaders.items[index];
}

/* `bytes` is at least the size of a Loader, for an owner that extends it. `name` may have no bytes. */
[[nodiscard]] Status loader_create(ClassLoaderGraph *loader_graph, Loader *parent, StringView name, size_t bytes,
                                   Loader **created);

/* Fails if a child of `parent` would exceed MAX_DELEGATION_DEPTH. */
[[nodiscard]] Status loader_check_parent(Universe *universe, const Loader *parent);

/* These run hooks. The first leaves `*klass` nullptr if no loader has it. The second is Class.forName: it also takes an
   array's name, and a name of java.lang without its package. A `loader_data` other than the loader makes a hidden
   class. */
[[nodiscard]] Status loader_try_load(Universe *universe, Loader *loader, StringView name, Class **klass);
[[nodiscard]] Status loader_load(ClassLoaderGraph *loader_graph, Loader *loader, StringView name, Class **klass);
[[nodiscard]] Status loader_define_parsed(ClassLoaderGraph *loader_graph, Loader *loader,
                                          const ClassDefinition *definition, Loader *loader_data, Class **klass);
[[nodiscard]] Status loader_define(ClassLoaderGraph *loader_graph, Loader *loader, StringView text, MemberSpec *specs,
                                   size_t count, Loader *loader_data, Class **klass);

/* The finder of `loader` has failed for `name`. If it had defined that class, which cannot be undone, every later
   attempt to load it fails, with the first `reason` as the cause. */
void loader_record_failure(ClassLoaderGraph *loader_graph, const Loader *loader, StringView name, StringView reason);

/* The class that the dictionary has for `name`, or nullptr. A name of java.lang may lack its package. */
Class *loader_find_loaded(const ClassLoaderGraph *loader_graph, const Loader *loader, StringView name);

/* Transfers ownership of `klass` to its `loader_data`, and records it in the dictionary unless it is hidden. */
[[nodiscard]] Status loader_register_class(ClassLoaderGraph *loader_graph, Class *klass);

#endif
