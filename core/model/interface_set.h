/* All the interfaces of a class, direct or inherited. The set never changes once it is built. */
#ifndef ALBEDO_MODEL_INTERFACE_SET_H
#define ALBEDO_MODEL_INTERFACE_SET_H

#include "base/hash_map.h"

typedef struct albedo_class Class;

typedef struct InterfaceSet {
  Class **list; /* those of the superclass first, and each interface after its superinterfaces */
  HashMap map;  /* of the same pointers; its storage follows `list` in one block */
  uint32_t count;
  bool owns_storage; /* false if the class adds no interface, and shares the storage of its superclass */
} InterfaceSet;

static const HashMapType INTERFACE_MAP = {sizeof(Class *), hash_word};

/* Builds `klass->interfaces` from the direct supertypes. Requires interface_set_free even after a failure. */
[[nodiscard]] Status interface_set_build(Class *klass);

static inline bool interface_set_contains(const InterfaceSet *set, const Class *interface) {
  return hash_map_find(&INTERFACE_MAP, &set->map, (uintptr_t)interface);
}

static inline void interface_set_free(InterfaceSet *set, Memory *memory) {
  if (set->owns_storage) memory_free(memory, set->list);
}

static inline size_t interface_set_get_size(const InterfaceSet *set) {
  return set->owns_storage ? memory_get_block_size(set->list) : 0;
}

#endif
