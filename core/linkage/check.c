#include "linkage/check.h"

#include "classpath/listing.h"
#include "linkage/class_resolution.h"
#include "linkage/references.h"
#include "linkage/shadowed_copies.h"

#include <stdlib.h>

/* A class of the class path, and the range of the report's errors that its check added. */
typedef struct ListedClass {
  const char *name; /* interned in the report */
  size_t first_error, error_count;
  bool is_checked;
} ListedClass;

typedef struct NameEntry {
  uint64_t key; /* the address of the name */
  size_t class_index;
} NameEntry;

static const HashMapType NAME_MAP = {sizeof(NameEntry), hash_word};

/* Checking one class loads others. Their files stay parsed until their own checks, so that each is read only once. */
typedef struct ClassList {
  LinkageChecker *checker;
  VECTOR(ListedClass) classes;
  HashMap class_indices;
  VECTOR(ParsedClass) parsed_classes;
  size_t parsed_bytes, checked_count, total_count;
  size_t loader_index; /* of the checked loader, in `search_order` */
  albedo_progress_callback on_progress;
  void *progress_data;
} ClassList;

static Status add_class_name(void *context, StringView name) {
  ClassList *list = context;
  const char *interned = linkage_report_intern(list->checker->report, name);
  if (hash_map_find(&NAME_MAP, &list->class_indices, (uintptr_t)interned)) return ALBEDO_OK;
  NameEntry *entry = VECTOR_APPEND(nullptr, list->classes, (ListedClass){.name = interned})
                         ? hash_map_insert(&NAME_MAP, &list->class_indices, nullptr, (uintptr_t)interned)
                         : nullptr;
  if (!entry) return SET_NO_MEMORY_ERROR(&list->checker->universe->error);
  entry->class_index = list->classes.count - 1;
  return ALBEDO_OK;
}

static bool take_parsed_class(void *context, const ParsedClass *parsed) {
  constexpr size_t MAX_PARSED_BYTES = 8 << 20;
  ClassList *list = context;
  if (list->parsed_bytes > MAX_PARSED_BYTES || !VECTOR_APPEND(nullptr, list->parsed_classes, *parsed)) return false;
  list->parsed_bytes += parsed->found.content.length;
  return true;
}

static bool append_search_order(ClassList *list, Loader *loader) {
  LinkageChecker *checker = list->checker;
  if (!loader) return true;
  if (!loader->child_first && !append_search_order(list, loader->parent)) return false;
  if (loader == checker->loader) list->loader_index = checker->search_order.count;
  if (loader->class_path && !VECTOR_APPEND(nullptr, checker->search_order, loader)) return false;
  return !loader->child_first || append_search_order(list, loader->parent);
}

static Status report_progress(ClassList *list) {
  return list->on_progress ? list->on_progress(list->progress_data, list->checked_count++, list->total_count)
                           : ALBEDO_OK;
}

/* `first` is the copy that delegation takes, or is zeroed. `parsed` is that copy if the checked loader defines it. */
static Status check_copy(ClassList *list, ListedClass *listed, const ClassCopy *first, ParsedClass *parsed) {
  LinkageChecker *checker = list->checker;
  listed->is_checked = true;
  TRY(report_progress(list));
  report_shadowed_copies(checker, string_view_of(listed->name), first);
  listed->first_error = checker->report->errors.count;
  if (parsed) TRY(check_class_references(checker, string_view_of(listed->name), parsed));
  listed->error_count = checker->report->errors.count - listed->first_error;
  return ALBEDO_OK;
}

static Status check_parsed_classes(ClassList *list) {
  Status status = ALBEDO_OK;
  while (!status && list->parsed_classes.count) {
    ParsedClass parsed = list->parsed_classes.items[--list->parsed_classes.count];
    list->parsed_bytes -= parsed.found.content.length;
    const char *name = linkage_report_intern(list->checker->report, parsed.file.name);
    const NameEntry *entry = hash_map_find(&NAME_MAP, &list->class_indices, (uintptr_t)name);
    ListedClass *listed = entry ? &list->classes.items[entry->class_index] : nullptr;
    if (listed && !listed->is_checked)
      status = check_copy(list, listed, &(ClassCopy){parsed.found, list->checker->loader, list->loader_index}, &parsed);
    parsed_class_free(&parsed);
  }
  return status;
}

static Status check_listed_class(ClassList *list, ListedClass *listed) {
  LinkageChecker *checker = list->checker;
  StringView name = string_view_of(listed->name);
  Class *klass = nullptr;
  Failure failure;
  if (!listed->is_checked) TRY(load_checked_class(checker, name, &klass, &failure));
  TRY(check_parsed_classes(list));
  if (listed->is_checked) return ALBEDO_OK;
  ClassCopy first = {};
  bool is_own = (!klass || klass->code_source) && find_next_copy(checker, name, &first) &&
                first.loader == checker->loader && (!klass || klass->loader == checker->loader);
  ParsedClass parsed = {.found = first.found};
  Status status = check_copy(list, listed, &first, is_own ? &parsed : nullptr);
  parsed_class_free(&parsed);
  return status;
}

/* Puts the errors in the order of the class path, so that the report does not depend on what was loaded before. */
static Status sort_errors(const ClassList *list) {
  LinkageReport *report = list->checker->report;
  typeof(report->errors) sorted = {};
  if (!VECTOR_RESERVE(nullptr, sorted, report->errors.count))
    return SET_NO_MEMORY_ERROR(&list->checker->universe->error);
  for (size_t i = 0; sorted.items && i < list->classes.count; i++)
    for (size_t j = 0; j < list->classes.items[i].error_count; j++)
      sorted.items[sorted.count++] = report->errors.items[list->classes.items[i].first_error + j];
  VECTOR_FREE(nullptr, report->errors);
  report->errors = sorted;
  return ALBEDO_OK;
}

static Status check_listed_classes(ClassList *list, ClassPath *class_path) {
  ClassPath outer = *class_path; /* a finder may run a check inside this one */
  class_path->take_parsed_class = take_parsed_class;
  class_path->take_context = list;
  Status status = ALBEDO_OK;
  for (size_t i = 0; !status && i < list->classes.count; i++)
    status = check_listed_class(list, &list->classes.items[i]);
  class_path->take_parsed_class = outer.take_parsed_class;
  class_path->take_context = outer.take_context;
  while (list->parsed_classes.count) parsed_class_free(&list->parsed_classes.items[--list->parsed_classes.count]);
  return status ? status : sort_errors(list);
}

static Status check_defined_file(ClassList *list, Buffer content) {
  TRY(report_progress(list));
  if (!content.bytes) return ALBEDO_OK;
  ParsedClass parsed = {.found.content = content};
  Status status = class_file_parse(buffer_get_view(content), &list->checker->universe->error, &parsed.file);
  if (!status) status = check_class_references(list->checker, parsed.file.name, &parsed);
  class_file_free(&parsed.file);
  return status;
}

static int compare_shadowed_classes(const void *a, const void *b) {
  const albedo_shadowed_class *first = a, *second = b;
  int order = strcmp(first->name, second->name);
  return order ? order : strcmp(first->shadowed_source, second->shadowed_source);
}

static Status check_classes(ClassList *list) {
  LinkageChecker *checker = list->checker;
  LinkageReport *report = checker->report;
  ClassPath *class_path = checker->loader->class_path;
  if (!class_path) return ALBEDO_OK;
  if (!append_search_order(list, checker->loader)) return SET_NO_MEMORY_ERROR(&checker->universe->error);
  if (class_path != checker->jdk) {
    for (size_t i = 0; i < class_path->missing_paths.count; i++)
      LINKAGE_REPORT_APPEND(report, missing_paths,
                            linkage_report_intern_string(report, class_path->missing_paths.items[i]));
    TRY(class_path_visit_classes(class_path, add_class_name, list));
  }
  size_t defined_count = class_path->defined_files.count;
  list->total_count = list->classes.count + defined_count;
  TRY(check_listed_classes(list, class_path));
  for (size_t i = 0; i < defined_count; i++) TRY(check_defined_file(list, class_path->defined_files.items[i]));
  if (report->shadowed_classes.count)
    qsort(report->shadowed_classes.items, report->shadowed_classes.count, sizeof(albedo_shadowed_class),
          compare_shadowed_classes);
  return report_progress(list);
}

Status check_linkage(Universe *universe, Loader *loader, albedo_progress_callback on_progress, void *data,
                     LinkageReport **report) {
  ASSERT_SAFEPOINT_ALLOWED();
  LinkageChecker checker = {.universe = universe,
                            .loader = loader,
                            .report = linkage_report_create(),
                            .jdk = loader_graph_get_jdk(get_loader_graph(universe)),
                            .load_failures = EMPTY_HASH_MAP,
                            .exports = EMPTY_HASH_MAP,
                            .working_copies = EMPTY_HASH_MAP};
  if (!checker.report) return SET_NO_MEMORY_ERROR(&universe->error);
  ClassList list = {
      .checker = &checker, .class_indices = EMPTY_HASH_MAP, .on_progress = on_progress, .progress_data = data};
  Status status = check_classes(&list);
  if (!status) status = linkage_report_finish(checker.report, &universe->error);
  VECTOR_FREE(nullptr, list.classes);
  VECTOR_FREE(nullptr, list.parsed_classes);
  hash_map_free(&list.class_indices, nullptr);
  VECTOR_FREE(nullptr, checker.search_order);
  class_resolution_free_caches(&checker);
  hash_map_free(&checker.working_copies, nullptr);
  if (status) linkage_report_destroy(checker.report);
  *report = status ? nullptr : checker.report;
  return status;
}
