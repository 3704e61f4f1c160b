/* The copies of a class along a chain of loaders. Delegation takes the first, which shadows the others. */
#ifndef ALBEDO_LINKAGE_SHADOWED_COPIES_H
#define ALBEDO_LINKAGE_SHADOWED_COPIES_H

#include "linkage/checker.h"

/* A zeroed one starts a search. */
typedef struct ClassCopy {
  FoundClass found; /* its content is empty if the copy cannot be read */
  Loader *loader;
  size_t loader_index; /* in `search_order` */
} ClassCopy;

/* Advances `*copy`, or returns false after the last. The caller frees `copy->found.content`. */
bool find_next_copy(const LinkageChecker *checker, StringView name, ClassCopy *copy);

const char *intern_code_source(LinkageChecker *checker, const FoundClass *found);

/* Adds to the report the copies of `name` that `first` shadows, where either belongs to the checked loader. `first` is
   zeroed if the class was not loaded from a class path. */
void report_shadowed_copies(LinkageChecker *checker, StringView name, const ClassCopy *first);

/* The code source of a shadowed copy, of the referenced class or of one of its supertypes, with which `reference` would
   link; or nullptr. `target` is the class that was loaded, or nullptr. It overwrites the current message. */
const char *find_working_copy(LinkageChecker *checker, const SymbolicReference *reference, const Class *target);

#endif
