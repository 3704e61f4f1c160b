/* A loader owns its classes, and lives exactly as long as its `object`. Class loading is in core/loading. */
#ifndef ALBEDO_MODEL_LOADER_H
#define ALBEDO_MODEL_LOADER_H

#include "model/dirty_roots.h"
#include "model/universe.h"

struct albedo_loader {
  Object *object; /* a LoaderMirror of this loader */
  Class *classes; /* the classes that it defined, newest first */
  struct DictionaryEntry *entries;
  struct Chunk *metaspace_chunks; /* under a profile: see loading/metaspace.h */
  Loader *parent;
  DirtyLoaderNode dirty;
  struct ClassPath *class_path; /* its class files, or nullptr */
  Symbol *name;                 /* nullptr if the loader is unnamed */
  uint64_t serial;
  uint16_t depth; /* of delegation; the boot loader's is 0 */
  bool child_first, has_finder, closed, dead;
  bool is_hidden_class_owner; /* it exists only to own one hidden class, and is not counted as a loader */
  bool holds_stub;            /* it exists only to own one generated accessor */
  bool needs_full_unloading;  /* a class, a constraint or a callback may refer to it, which no scavenge traces */
};

static inline LoaderMirror *loader_get_mirror(const Loader *loader) { return (LoaderMirror *)loader->object; }

/* The name of `loader`, or "loader#" and its serial number. */
DisplayName format_loader_name(const Loader *loader);

static inline void loader_mark_dirty(Universe *universe, Loader *loader) {
  if (loader->dirty.is_listed) return;
  loader->dirty.is_listed = true;
  loader->dirty.next = universe->dirty_loaders;
  universe->dirty_loaders = loader;
}

#endif
