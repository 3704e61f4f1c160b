#include "runtime/foreign.h"

#include "base/no_safepoint.h"
#include "heap/bridge_graph.h"
#include "heap/reachability.h"

static void release_id(ForeignTable *table, uint32_t id) {
  ASSERT(table->count > 0 && id <= table->last_id);
  table->slots.items[id] = (ForeignSlot){nullptr, table->free};
  table->free = id;
  table->count--;
  if (table->universe->hooks.foreign_died) table->universe->hooks.foreign_died(table->universe, id);
}

static void link_if_young(ForeignTable *table, uint32_t id) {
  if (!heap_is_young(table->universe->heap, table->slots.items[id].wrapper)) return;
  table->slots.items[id].next = table->young;
  table->young = id;
}

static void sweep_young(void *context) {
  ForeignTable *table = context;
  uint32_t id = table->young;
  table->young = 0;
  for (uint32_t next; id; id = next) {
    ForeignSlot *slot = &table->slots.items[id];
    next = slot->next;
    if ((slot->wrapper = heap_get_survivor(table->universe->heap, slot->wrapper)))
      link_if_young(table, id);
    else
      release_id(table, id);
  }
}

/* In descending order, so that the lowest ids are reused first. */
static void sweep_full(void *context) {
  ForeignTable *table = context;
  for (uint32_t id = table->last_id; id; id--) {
    Object *wrapper = table->slots.items[id].wrapper;
    if (!wrapper || heap_get_survivor(table->universe->heap, wrapper)) continue;
    ((Foreign *)wrapper)->id = 0; /* it may stay in the heap while its id is reused */
    release_id(table, id);
  }
}

static void rebuild_young_list(void *context) {
  ForeignTable *table = context;
  table->young = 0;
  for (uint32_t id = table->last_id; id; id--) link_if_young(table, id);
}

static void scan_all(void *context, Tracer *tracer) {
  ForeignTable *table = context;
  for (uint32_t id = table->last_id; id; id--) tracer->visit(tracer, &table->slots.items[id].wrapper);
}

void foreign_open(ForeignTable *table, Universe *universe) {
  table->universe = universe;
  heap_add_roots(universe->heap, (RootGroup){"wrappers", table, nullptr, nullptr, scan_all, sweep_young, sweep_full,
                                             rebuild_young_list});
}

size_t foreign_release_unreachable(ForeignTable *table) {
  Universe *universe = table->universe;
  universe->unloading_lock_count++;
  size_t cost = heap_trace_reachability(universe->heap, sweep_full, table);
  universe->unloading_lock_count--;
  rebuild_young_list(table);
  return cost + table->last_id;
}

void foreign_close(ForeignTable *table) { VECTOR_FREE(nullptr, table->slots); }

Status foreign_wrap(ForeignTable *table, Object **wrapper) {
  Universe *universe = table->universe;
  uint32_t id = foreign_next_id(table);
  NO_SAFEPOINT_SCOPE();
  if (id >= BRIDGE_TARGET_FOREIGN || !VECTOR_RESERVE(nullptr, table->slots, id + 1))
    return SET_NO_MEMORY_ERROR(&universe->error);
  *wrapper = heap_allocate(universe->heap, universe->foreign_shape, sizeof(Foreign), 0);
  if (!*wrapper) return SET_NO_HEAP_ERROR(universe, sizeof(Foreign));
  ((Foreign *)*wrapper)->id = id;
  if (table->free)
    table->free = table->slots.items[id].next;
  else
    table->last_id = id;
  table->count++;
  table->slots.items[id].wrapper = *wrapper;
  link_if_young(table, id);
  return ALBEDO_OK;
}
