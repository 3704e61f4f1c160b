#include "model/interface_set.h"

#include "model/class.h"
#include "model/limits.h"

/* Stops at one more than MAX_SUPERINTERFACES, which the caller reports. */
static void add_interface(InterfaceSet *set, Class *interface) {
  ASSERT(interface->kind == CLASS_INTERFACE);
  if (set->count > MAX_SUPERINTERFACES || interface_set_contains(set, interface)) return;
  hash_map_add(&INTERFACE_MAP, &set->map, (uintptr_t)interface);
  set->list[set->count++] = interface;
}

static void add_interfaces(InterfaceSet *set, const InterfaceSet *source) {
  for (uint32_t i = 0; i < source->count; i++) add_interface(set, source->list[i]);
}

Status interface_set_build(Class *klass) {
  Universe *universe = klass->universe;
  InterfaceSet *set = &klass->interfaces;
  *set = klass->super ? klass->super->interfaces : (InterfaceSet){.map = EMPTY_HASH_MAP};
  set->owns_storage = false;
  if (!klass->direct_interface_count) return ALBEDO_OK;
  size_t max_count = set->count;
  for (unsigned i = 0; i < klass->direct_interface_count; i++)
    max_count += klass->supertypes[i].supertype->interfaces.count + 1;
  if (max_count > MAX_SUPERINTERFACES) max_count = MAX_SUPERINTERFACES + 1;
  size_t capacity = hash_map_choose_capacity(max_count);
  Class **storage = memory_allocate(&universe->memory, (max_count + capacity) * sizeof(Class *));
  if (!storage) return SET_NO_METADATA_ERROR(universe);
  *set = (InterfaceSet){.list = storage, .map = {storage + max_count, (uint32_t)capacity - 1, 0}, .owns_storage = true};
  if (klass->super) add_interfaces(set, &klass->super->interfaces);
  for (unsigned i = 0; i < klass->direct_interface_count; i++) {
    add_interfaces(set, &klass->supertypes[i].supertype->interfaces);
    add_interface(set, klass->supertypes[i].supertype);
  }
  if (set->count <= MAX_SUPERINTERFACES) return ALBEDO_OK;
  return SET_ERROR(universe, ALBEDO_LINKAGE, "%s has more than the limit of %d interfaces", klass->name->text,
                   MAX_SUPERINTERFACES);
}
