/* Access control for members, and permission checks through the security hook. */
#ifndef ALBEDO_REFLECT_ACCESS_H
#define ALBEDO_REFLECT_ACCESS_H

#include "model/member.h"

static inline bool member_is_public(const Member *member) {
  return member->modifiers & member->owner->modifiers & MOD_PUBLIC;
}

/* JLS 8.4.8: whether `type` declares or inherits `member`. Like javac, it compares packages by name alone. */
bool access_is_member_of(const Class *type, const Member *member);

/* The check that applies to compiled code: the member may be named through any visible supertype of `through` that has
 * it. */
bool access_allows_direct(const Class *caller, const Member *member, const Class *through);

/* Fails with `status` and the reason. */
[[nodiscard]] Status set_access_error(Status status, const Class *caller, const Member *member, const Class *receiver);

/* The check of Method.invoke, Field.get and the rest for a member that was not made accessible. */
[[nodiscard]] Status access_check(const Class *caller, const Member *member, const Class *receiver);

/* These call the security hook where the JDK calls its SecurityManager, and so run hooks. */
[[nodiscard]] Status check_permission(Class *caller, const char *permission);
[[nodiscard]] Status check_declared_members_permission(Class *caller, const Class *klass);
[[nodiscard]] Status check_loader_permission(Class *caller, const Loader *loader);

#endif
