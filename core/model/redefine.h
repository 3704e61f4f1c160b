/* Redefinition replaces the bodies of methods, and adds methods and fields. Planning does all that can fail, and leaves
   the class as it was.

   The members are parsed into a draft class, whose fields are laid out and given their initial values as those of any
   class are. Its static data then becomes a block of the redefined class, and its instance template is the source of
   the added instance fields (model/migration.h). */
#ifndef ALBEDO_MODEL_REDEFINE_H
#define ALBEDO_MODEL_REDEFINE_H

#include "model/define.h"
#include "model/value.h"

struct Migration;

/* What an embedder adds to a redefinition. All may be 0. */
typedef struct RedefinitionClient {
  /* Stores the initial value of `specs[spec_index]`, which is not a number or a boolean. A safepoint. */
  Status (*store_initial_value)(const struct RedefinitionClient *client, size_t spec_index, Field *field,
                                FieldLocation location);
  /* Updates the embedder's offsets into instances, with migration_map_offset. Not a safepoint. */
  void (*update_offsets)(const struct RedefinitionClient *client, const struct Migration *migration);
  /* Interrupted code of the embedder may hold the offset of a struct or an inline array, which so cannot move. */
  bool holds_inline_offsets;
} RedefinitionClient;

typedef struct Redefinition {
  Class *klass;
  MemberSpec *specs;
  size_t count;
  const RedefinitionClient *client;
  Class draft;              /* member i is that of `specs[i]` as it was parsed */
  StaticBlock *draft_block; /* the draft's static data; nullptr without fields */
  bool adds_instance_fields, adds_static_fields;
} Redefinition;

/* Checks a redefinition, and sets each spec's `member`: to the existing one that it declares, or to a new one. The
   first four fields are set, and the rest are 0. Runs hooks. */
[[nodiscard]] Status redefinition_plan(Redefinition *redefinition);

static inline bool redefinition_adds_member(const Redefinition *redefinition, const Member *drafted) {
  return redefinition->specs[drafted->position].member == drafted;
}

/* Adds the new members. No safepoint may come between the plan and this. The caller migrates the instances first, and
   replaces the bodies of the existing methods. */
void redefinition_commit(Redefinition *redefinition);

/* Frees what was not committed. It follows every plan. */
void redefinition_free(Redefinition *redefinition);

static inline bool class_has_member(const Class *klass, const Member *member) {
  return member->position < klass->members.count && klass->members.items[member->position] == member;
}

#endif
