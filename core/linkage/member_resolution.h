/* Resolves references to fields and methods, as in sections 5.4.3.2 to 5.4.4 of the JVM specification, and applies the
   linking checks of the instructions that use them. Statuses and failures are as in class_resolution.h. */
#ifndef ALBEDO_LINKAGE_MEMBER_RESOLUTION_H
#define ALBEDO_LINKAGE_MEMBER_RESOLUTION_H

#include "linkage/checker.h"

/* `target` is the resolved class of the reference, or Object if `is_array`. */
[[nodiscard]] Status resolve_member(LinkageChecker *checker, const SymbolicReference *reference, Class *target,
                                    bool is_array, Failure *failure);

/* Checks the loader constraints that `member` imposes by overriding. */
[[nodiscard]] Status check_overriding_constraints(LinkageChecker *checker, Member *member, Failure *failure);

#endif
