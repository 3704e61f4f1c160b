/* The remembered set for roots outside the heap. A class whose statics refer to a young object is on the list of its
   `loader_data`. A loader that has such a class, or refers to a young object itself, is on Universe.dirty_loaders. */
#ifndef ALBEDO_MODEL_DIRTY_ROOTS_H
#define ALBEDO_MODEL_DIRTY_ROOTS_H

typedef struct albedo_class Class;
typedef struct albedo_loader Loader;

typedef struct DirtyClassNode {
  Class *next;
  bool is_listed;
} DirtyClassNode;

typedef struct DirtyLoaderNode {
  Loader *next;
  Class *classes;
  bool is_listed;
} DirtyLoaderNode;

#endif
