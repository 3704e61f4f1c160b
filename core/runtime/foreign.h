/* Wrappers for values of the embedded language. The embedder keeps each value under its id until the
   `foreign_died` hook reports that id. */
#ifndef ALBEDO_RUNTIME_FOREIGN_H
#define ALBEDO_RUNTIME_FOREIGN_H

#include "base/vector.h"
#include "model/universe.h"

typedef struct ForeignSlot {
  Object *wrapper; /* weak; nullptr if the id is free */
  uint32_t next;   /* on the free list or the young list; 0 ends both */
} ForeignSlot;

typedef struct ForeignTable {
  Universe *universe;
  VECTOR(ForeignSlot) slots; /* indexed by id, from 1 to `last_id`; only its capacity is used */
  uint32_t last_id, count;
  uint32_t free, young;
} ForeignTable;

void foreign_open(ForeignTable *table, Universe *universe);
void foreign_close(ForeignTable *table);

/* The id that the next wrapper will have. */
static inline uint32_t foreign_next_id(const ForeignTable *table) {
  return table->free ? table->free : table->last_id + 1;
}

/* The caller has ensured capacity for a Foreign. */
Status foreign_wrap(ForeignTable *table, Object **wrapper);

/* Releases the ids of the wrappers that no root reaches, with every loader a root, and sets their `id` to 0. It does
   not collect. Returns the cost, in words read. */
size_t foreign_release_unreachable(ForeignTable *table);

#endif
