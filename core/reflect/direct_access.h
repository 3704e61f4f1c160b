/* Resolves a field name in a direct access, such as `obj.x`, which has no static type. For calls see overloads.h. */
#ifndef ALBEDO_REFLECT_DIRECT_ACCESS_H
#define ALBEDO_REFLECT_DIRECT_ACCESS_H

#include "model/value.h"
#include "reflect/cache.h"

/* The instance fields named `name`, nearest first, or the static field that `name` resolves to in `klass`. The caller
   frees the list, even after a failure. */
[[nodiscard]] Status direct_list_fields(Class *klass, const Symbol *name, bool statics, MemberList *list);

/* The field that `caller` means: the one that it declares or inherits, else the nearest that it may use, else nullptr.
 */
Field *direct_choose_field(const Class *caller, const Class *through, Member *const *fields, size_t count);

/* The class of `value` or a superclass, if it has the name of `expected` but is another class; else nullptr. */
const Class *direct_find_same_named_class(const Class *expected, const Value *value);

/* Fails with ALBEDO_LINKAGE if the value is what the caller's loader means by the name of the expected type, and the
   member's loader means another class. The JVM would have refused to link that access. */
[[nodiscard]] Status direct_check_constraint(const Class *caller, const Member *member, const Class *expected,
                                             const Value *value);

/* Sets the error for a `name` that `klass` lacks, with a hint if a member of another kind has that name. */
[[nodiscard]] Status set_missing_member_error(Class *klass, StringView name, bool statics, Status status);

#endif
