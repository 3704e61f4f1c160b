#include "model/interface_index.h"

#include "model/limits.h"
#include "model/member.h"

/* A linear scan of this many interfaces is as fast as the index. */
static constexpr uint32_t MAX_UNINDEXED_INTERFACES = 8;

/* Maps (name, upper bound) to the highest interface below that bound that declares the name. */
typedef struct IndexEntry {
  uint64_t key;
  uint32_t interface_number; /* its index + 1 */
} IndexEntry;

static const HashMapType INDEX_MAP = {sizeof(IndexEntry), hash_word};

/* Unique, since the C library allocates below address 2^48. */
static uint64_t make_index_key(const Symbol *name, uint32_t upper_bound) {
  constexpr unsigned BOUND_BITS = 13;
  static_assert(MAX_SUPERINTERFACES < 1 << BOUND_BITS);
  return (uintptr_t)name << BOUND_BITS | upper_bound;
}

static void add_interface(HashMap *map, const InterfaceSet *interfaces, uint32_t interface_index) {
  const Class *interface = interfaces->list[interface_index];
  for (uint32_t i = 0; i < interface->members.count; i++) {
    const Symbol *name = interface->members.items[i]->name;
    uint64_t key = make_index_key(name, interfaces->count);
    IndexEntry *highest = hash_map_find(&INDEX_MAP, map, key);
    if (!highest) highest = hash_map_add(&INDEX_MAP, map, key);
    uint32_t previous_number = highest->interface_number;
    highest->interface_number = interface_index + 1;
    if (!previous_number || previous_number > interface_index) continue;
    IndexEntry *next = hash_map_add(&INDEX_MAP, map, make_index_key(name, interface_index));
    next->interface_number = previous_number;
  }
}

/* The index is built once linear scans have cost as much as building it, so that it is amortized for a class with few
   lookups too. If the allocation fails, scans continue. */
static void count_scan(Class *klass) {
  const InterfaceSet *interfaces = &klass->interfaces;
  size_t member_count = 0;
  for (uint32_t i = 0; i < interfaces->count; i++) member_count += interfaces->list[i]->members.count;
  if ((size_t)++klass->interface_index.scan_count * interfaces->count <= 4 * member_count) return;
  size_t capacity = hash_map_choose_capacity(member_count);
  HashMap *map = memory_allocate(&klass->universe->memory, sizeof *map + capacity * sizeof(IndexEntry));
  klass->interface_index = (InterfaceIndex){.map = map};
  if (!map) return;
  *map = (HashMap){map + 1, (uint32_t)capacity - 1, 0};
  for (uint32_t i = 0; i < interfaces->count; i++) add_interface(map, interfaces, i);
}

Class *interface_index_find_next(Class *klass, const Symbol *name, uint32_t *index) {
  const InterfaceSet *interfaces = &klass->interfaces;
  ASSERT(*index <= interfaces->count);
  if (!name) return nullptr;
  if (!klass->interface_index.map && *index == interfaces->count && *index > MAX_UNINDEXED_INTERFACES)
    count_scan(klass);
  uint32_t number = *index;
  if (klass->interface_index.map) {
    const IndexEntry *entry = hash_map_probe(&INDEX_MAP, klass->interface_index.map, make_index_key(name, *index));
    number = entry->interface_number;
  }
  for (; number && !class_find_first_named(interfaces->list[number - 1], name); number--)
    COUNT_MEMBER_VISIT(klass->universe);
  return number ? interfaces->list[*index = number - 1] : nullptr;
}
