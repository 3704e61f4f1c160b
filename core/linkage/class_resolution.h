/* Resolves references to classes, as in section 5.4.3.1 of the JVM specification. Each function runs hooks, and returns
   only a fatal status: a linkage error goes to `*failure`, which is zeroed otherwise. */
#ifndef ALBEDO_LINKAGE_CLASS_RESOLUTION_H
#define ALBEDO_LINKAGE_CLASS_RESOLUTION_H

#include "linkage/checker.h"

/* If the class does not load, the target of the failure is the class at fault, which may be one of its supertypes. */
[[nodiscard]] Status load_checked_class(LinkageChecker *checker, StringView name, Class **klass, Failure *failure);

/* Also checks the access to the class, and its flags. */
[[nodiscard]] Status resolve_class(LinkageChecker *checker, const SymbolicReference *reference, Class **klass,
                                   Failure *failure);

/* Checks what defining `klass` from `file` has not: that their modules export its supertypes. */
[[nodiscard]] Status resolve_supertypes(LinkageChecker *checker, const ClassFile *file, const Class *klass,
                                        Failure *failure);

void class_resolution_free_caches(LinkageChecker *checker);

#endif
