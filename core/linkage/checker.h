/* The state of one linkage check, which its modules share. */
#ifndef ALBEDO_LINKAGE_CHECKER_H
#define ALBEDO_LINKAGE_CHECKER_H

#include "classfile/constant_uses.h"
#include "classpath/class_path.h"
#include "linkage/report.h"
#include "loading/loader_graph.h"

typedef struct LinkageChecker {
  Universe *universe;
  Loader *loader;
  LinkageReport *report;
  const ClassPath *jdk;           /* nullptr without the option */
  VECTOR(Loader *) search_order;  /* `loader` and its ancestors that have a class path, in the order of delegation */
  HashMap load_failures, exports; /* see class_resolution.c */
  HashMap working_copies;         /* see shadowed_copies.c */
} LinkageChecker;

/* Why a reference does not link. It lacks the fields that describe the referrer, and its `kind` is ALBEDO_OK if the
   reference links. Its strings belong to the report. */
typedef albedo_linkage_error Failure;

/* A reference to a class or a member, with what the referrer requires of it. */
typedef struct SymbolicReference {
  StringView referrer_name, class_name;
  unsigned required_class_flags, forbidden_class_flags;
  const Class *referrer;      /* nullptr while it is being defined */
  const MemberSyntax *member; /* nullptr for a reference to a class */
  unsigned use_flags;
} SymbolicReference;

static inline bool has_suitable_flags(const SymbolicReference *reference, unsigned class_flags) {
  return (class_flags & (reference->required_class_flags | reference->forbidden_class_flags)) ==
         reference->required_class_flags;
}

/* These end the check. Any other error is a finding. */
static inline bool is_fatal_status(Status status) {
  return status == ALBEDO_CALLBACK || status == ALBEDO_OUT_OF_MEMORY || status == ALBEDO_STACK_OVERFLOW ||
         status == ALBEDO_ILLEGAL_STATE;
}

static inline const char *intern_symbol(LinkageChecker *checker, const Symbol *symbol) {
  return symbol ? linkage_report_intern(checker->report, symbol_get_text(symbol)) : nullptr;
}

/* A failure with the current message. `target` may be nullptr. */
static inline Failure create_failure(LinkageChecker *checker, Status kind, const Class *target) {
  return (Failure){.kind = kind,
                   .message = linkage_report_intern_string(checker->report, checker->universe->error.message),
                   .target_class = target ? intern_symbol(checker, target->name) : nullptr,
                   .target_source = target ? intern_symbol(checker, target->code_source) : nullptr};
}

/* The kind of a Failure that cannot be judged, because it involves a class of the JDK and the runtime has none. */
constexpr Status NEEDS_JDK = ALBEDO_UNSUPPORTED;

#endif
