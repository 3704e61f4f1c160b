/* Finds the interfaces of a class that declare a name, without visiting the others. The index is cleared whenever one
   of those interfaces gains a member. */
#ifndef ALBEDO_MODEL_INTERFACE_INDEX_H
#define ALBEDO_MODEL_INTERFACE_INDEX_H

#include "model/symbol.h"

typedef struct albedo_class Class;

/* A zeroed index is not built yet. */
typedef struct InterfaceIndex {
  HashMap *map;        /* nullptr until lookups justify it; its storage follows it in one block */
  uint32_t scan_count; /* of the linear scans made without `map` */
} InterfaceIndex;

/* Lowers `*index` to that of the next interface in `klass->interfaces.list` that declares `name`, and returns it, or
   returns nullptr. The only state is `*index`, so hooks may run between two calls. */
Class *interface_index_find_next(Class *klass, const Symbol *name, uint32_t *index);

static inline void interface_index_clear(InterfaceIndex *index, Memory *memory) {
  memory_free(memory, index->map);
  *index = (InterfaceIndex){};
}

/* Visits a subinterface before its superinterfaces. */
#define FOR_EACH_INTERFACE_DECLARING(interface, klass, name)                                                           \
  for (uint32_t interface##_index = (klass)->interfaces.count; interface##_index; interface##_index = 0)               \
    for (Class * (interface); ((interface) = interface_index_find_next(klass, name, &interface##_index));)

#endif
