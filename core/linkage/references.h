/* Resolves every reference of one class, and adds those that fail to the report. */
#ifndef ALBEDO_LINKAGE_REFERENCES_H
#define ALBEDO_LINKAGE_REFERENCES_H

#include "linkage/checker.h"

/* Loads the class `name`, whose class file is `parsed->found`. Parses that into `parsed->file` if it is zeroed. Returns
 * only a fatal status. Runs hooks. */
[[nodiscard]] Status check_class_references(LinkageChecker *checker, StringView name, ParsedClass *parsed);

#endif
