/* Adds the instance fields of a redefinition. The class and each subclass that is laid out get the layout that a fresh
   definition would have, and every instance is replaced by a copy in that layout. No function is a safepoint. */
#ifndef ALBEDO_MODEL_MIGRATION_H
#define ALBEDO_MODEL_MIGRATION_H

#include "model/redefine.h"

typedef struct FieldMove {
  uint32_t old_offset, new_offset, bytes;
} FieldMove;

typedef VECTOR(FieldMove) FieldMoves;

typedef struct NewLayout NewLayout;

typedef struct Migration {
  const Redefinition *redefinition;
  FieldMoves added_fields;     /* from the draft's layout */
  VECTOR(NewLayout) layouts;   /* each after its superclass's */
  uint64_t first_traversal_id; /* the class of `layouts.items[i]` has this `traversal_id` plus i */
  VECTOR(Object *) instances;
  size_t copy_bytes;
  bool has_failed_allocation;
} Migration;

/* Checks and allocates everything, and changes no class. It follows a successful redefinition_plan. */
[[nodiscard]] Status migration_prepare(Migration *migration, const Redefinition *redefinition);

/* It precedes redefinition_commit. */
void migration_commit(Migration *migration);

/* It follows every migration_prepare. */
void migration_free(Migration *migration);

/* For RedefinitionClient.update_offsets: the new offset of the byte at `offset` in the fields of a `klass`. */
uint32_t migration_map_offset(const Migration *migration, const Class *klass, uint32_t offset);

#endif
