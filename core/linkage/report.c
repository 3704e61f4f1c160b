#include "linkage/report.h"

#include "base/hash_multimap.h"

#include <stdlib.h>

typedef struct StringEntry {
  uint64_t key;
  char *text;
} StringEntry;

static const HashMapType STRING_MAP = {sizeof(StringEntry), truncate_hash};

LinkageReport *linkage_report_create() {
  LinkageReport *report = calloc(1, sizeof *report);
  if (report) report->strings = EMPTY_HASH_MAP;
  return report;
}

void linkage_report_destroy(LinkageReport *report) {
  if (!report) return;
  HASH_MAP_FOR_EACH(StringEntry, entry, &report->strings) free(entry->text);
  hash_map_free(&report->strings, nullptr);
  VECTOR_FREE(nullptr, report->errors);
  VECTOR_FREE(nullptr, report->shadowed_classes);
  VECTOR_FREE(nullptr, report->missing_paths);
  free(report);
}

const char *linkage_report_intern(LinkageReport *report, StringView text) {
  uint64_t key = make_hash_key(string_view_hash(text));
  HASH_MAP_FOR_EACH_WITH_KEY(StringEntry, entry, &STRING_MAP, &report->strings, key) {
    if (string_view_equals(string_view_of(entry->text), (StringView){text.bytes, strnlen(text.bytes, text.length)}))
      return entry->text;
  }
  char *copy = strndup(text.bytes, text.length);
  StringEntry *entry = copy ? hash_map_insert(&STRING_MAP, &report->strings, nullptr, key) : nullptr;
  if (entry) return entry->text = copy;
  free(copy);
  report->is_out_of_memory = true;
  return "";
}

const char *linkage_report_intern_string(LinkageReport *report, const char *string) {
  return string ? linkage_report_intern(report, string_view_of(string)) : nullptr;
}

Status linkage_report_finish(LinkageReport *report, Error *error) {
  albedo_linkage_report *result = &report->result;
  result->errors = report->errors.items;
  result->error_count = report->errors.count;
  result->shadowed_classes = report->shadowed_classes.items;
  result->shadowed_class_count = report->shadowed_classes.count;
  result->missing_paths = report->missing_paths.items;
  result->missing_path_count = report->missing_paths.count;
  return report->is_out_of_memory ? SET_NO_MEMORY_ERROR(error) : ALBEDO_OK;
}
