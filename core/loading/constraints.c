#include "loading/constraints.h"

#include "base/hash_multimap.h"
#include "loading/loader_graph.h"

/* The loaders that must agree on a name form a ring, whose `klass` is set once one of them has loaded it. */
typedef struct Constraint {
  Loader *loader;
  Symbol *name;
  Class *klass;
  struct Constraint *next, *previous;
} Constraint;

typedef struct ConstraintEntry {
  uint64_t key;
  Constraint *constraint;
} ConstraintEntry;

static const HashMapType CONSTRAINT_MAP = {sizeof(ConstraintEntry), truncate_hash};

static Constraint *find_constraint(const ClassLoaderGraph *loader_graph, const Loader *loader, const Symbol *name) {
  uint64_t key = make_hash_key(dictionary_hash(loader, name));
  HASH_MAP_FOR_EACH_WITH_KEY(ConstraintEntry, entry, &CONSTRAINT_MAP, &loader_graph->constraints.entries, key) {
    if (entry->constraint->loader == loader && entry->constraint->name == name) return entry->constraint;
  }
  return nullptr;
}

static Constraint *ensure_constraint(ClassLoaderGraph *loader_graph, Loader *loader, Symbol *name) {
  Memory *memory = &loader_graph->universe.memory;
  Constraint *constraint = find_constraint(loader_graph, loader, name);
  if (constraint) return constraint;
  constraint = memory_allocate(memory, sizeof *constraint);
  if (!constraint) return nullptr;
  uint64_t key = make_hash_key(dictionary_hash(loader, name));
  ConstraintEntry *entry = hash_map_insert(&CONSTRAINT_MAP, &loader_graph->constraints.entries, memory, key);
  if (!entry) {
    memory_free(memory, constraint);
    return nullptr;
  }
  *constraint =
      (Constraint){loader, symbol_retain(name), dictionary_find(loader_graph, loader, name), constraint, constraint};
  return entry->constraint = constraint;
}

static void bind_ring(Constraint *ring, Class *klass) {
  ASSERT(klass->name == ring->name && (!ring->klass || ring->klass == klass));
  for (Constraint *member = ring; member->klass != klass; member = member->next) member->klass = klass;
}

/* Traverses both rings in step, so the cost is the size of the smaller one. */
static bool is_same_ring(const Constraint *a, const Constraint *b) {
  for (const Constraint *from_a = a->next, *from_b = b->next;; from_a = from_a->next, from_b = from_b->next) {
    if (from_a == b || from_b == a) return true;
    if (from_a == a || from_b == b) return false;
  }
}

Status constraints_impose(Universe *universe, Symbol *name, const Method *method, const Method *overridden) {
  ClassLoaderGraph *loader_graph = get_loader_graph(universe);
  if (is_platform_name(symbol_get_text(name))) return ALBEDO_OK;
  Constraint *a = ensure_constraint(loader_graph, method->member.owner->loader, name);
  Constraint *b = a ? ensure_constraint(loader_graph, overridden->member.owner->loader, name) : nullptr;
  if (!b) return SET_NO_METADATA_ERROR(universe);
  if (a->klass && b->klass && a->klass != b->klass)
    return SET_ERROR(
        universe, ALBEDO_LINKAGE,
        "loader constraint violation: %s (loader '%s') overrides %s (loader '%s'), but one means %s and the "
        "other %s",
        format_member_name(&method->member).text, format_loader_name(a->loader).text,
        format_member_name(&overridden->member).text, format_loader_name(b->loader).text,
        format_class_name(a->klass, b->klass).text, format_class_name(b->klass, a->klass).text);
  if (a->klass) bind_ring(b, a->klass);
  if (b->klass) bind_ring(a, b->klass);
  if (is_same_ring(a, b)) return ALBEDO_OK;
  a->next->previous = b->previous;
  b->previous->next = a->next;
  a->next = b;
  b->previous = a;
  return ALBEDO_OK;
}

Status constraints_admit(ClassLoaderGraph *loader_graph, Loader *loader, Class *klass) {
  Constraint *constraint = find_constraint(loader_graph, loader, klass->name);
  if (constraint && constraint->klass && constraint->klass != klass)
    return SET_ERROR(
        &loader_graph->universe, ALBEDO_LINKAGE,
        "loader constraint violation: loader '%s' wants to load %s, but a method's signature constrains it to %s",
        format_loader_name(loader).text, format_class_name(klass, constraint->klass).text,
        format_class_name(constraint->klass, klass).text);
  if (constraint) bind_ring(constraint, klass);
  return ALBEDO_OK;
}

static bool free_if_dead(void *context, void *entry) {
  Universe *universe = context;
  Constraint *constraint = ((ConstraintEntry *)entry)->constraint;
  if (constraint->klass && constraint->klass->loader->dead) constraint->klass = nullptr;
  if (!constraint->loader->dead) return false;
  constraint->previous->next = constraint->next;
  constraint->next->previous = constraint->previous;
  symbol_release(universe, constraint->name);
  memory_free(&universe->memory, constraint);
  return true;
}

void constraints_sweep(ClassLoaderGraph *loader_graph) {
  Universe *universe = &loader_graph->universe;
  hash_map_remove_if(&CONSTRAINT_MAP, &loader_graph->constraints.entries, &universe->memory, free_if_dead, universe);
}
