/* Resolution for two access modes that bypass reflection, as in .NET: unsafe accessors and compiled paths. Both run
 * hooks. */
#ifndef ALBEDO_REFLECT_UNSAFE_H
#define ALBEDO_REFLECT_UNSAFE_H

#include "model/limits.h"
#include "model/member.h"

/* Searches only `klass`, by exact type or signature, with no access check. */
[[nodiscard]] Status unsafe_resolve(Class *klass, StringView declaration, MemberKind kind, Member **member);

typedef struct FieldPath {
  unsigned count;
  Field *fields[MAX_PATH_FIELDS]; /* resolved instance fields, each of the type before it */
} FieldPath;

[[nodiscard]] Status path_resolve(const Class *caller, Class *klass, StringView text, FieldPath *path);

#endif
