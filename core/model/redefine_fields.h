/* The fields of a redefinition. */
#ifndef ALBEDO_MODEL_REDEFINE_FIELDS_H
#define ALBEDO_MODEL_REDEFINE_FIELDS_H

#include "model/redefine.h"

/* Checks the draft's fields, lays them out, and stores their initial values in `draft_block`. Runs hooks. */
[[nodiscard]] Status redefinition_plan_fields(Redefinition *redefinition);

/* Gives the added static fields their addresses, and leaves `draft_block` to the class if there are any. */
void redefinition_commit_statics(Redefinition *redefinition);

/* Fails if `drafted`, a field or method that repeats `existing`, has other annotations. It may omit them. */
[[nodiscard]] Status redefinition_check_annotations(const Member *drafted, const Member *existing);

#endif
