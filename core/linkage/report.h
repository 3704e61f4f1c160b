/* Builds an albedo_linkage_report. It owns its strings, so it outlives its runtime. */
#ifndef ALBEDO_LINKAGE_REPORT_H
#define ALBEDO_LINKAGE_REPORT_H

#include "base/hash_map.h"
#include "base/string_view.h"
#include "base/vector.h"

typedef struct LinkageReport {
  albedo_linkage_report result; /* first; linkage_report_finish sets its arrays */
  VECTOR(albedo_linkage_error) errors;
  VECTOR(albedo_shadowed_class) shadowed_classes;
  VECTOR(const char *) missing_paths;
  HashMap strings;
  bool is_out_of_memory; /* a failed allocation is reported once, by linkage_report_finish */
} LinkageReport;

/* Returns nullptr if allocation fails. */
LinkageReport *linkage_report_create();
void linkage_report_destroy(LinkageReport *report);

/* Equal texts give the same pointer. The second returns nullptr for nullptr. */
const char *linkage_report_intern(LinkageReport *report, StringView text);
const char *linkage_report_intern_string(LinkageReport *report, const char *string);

#define LINKAGE_REPORT_APPEND(report, list, ...)                                                                       \
  ((void)((report)->is_out_of_memory |= !VECTOR_APPEND(nullptr, (report)->list, __VA_ARGS__)))

[[nodiscard]] Status linkage_report_finish(LinkageReport *report, Error *error);

#endif
