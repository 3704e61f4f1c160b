#include "classpath/listing.h"

#include <errno.h>
#include <fts.h>

StringView get_class_name_of_file(StringView file_name, char buffer[MAX_NAME_BYTES]) {
  constexpr size_t EXTENSION_LENGTH = sizeof ".class" - 1;
  constexpr size_t META_INF_LENGTH = sizeof "META-INF/" - 1;
  if (file_name.length <= EXTENSION_LENGTH) return (StringView){};
  StringView path = {file_name.bytes, file_name.length - EXTENSION_LENGTH};
  if (memcmp(path.bytes + path.length, ".class", EXTENSION_LENGTH) != 0 || path.length > MAX_NAME_BYTES ||
      !is_valid_class_name(path, '/') || memchr(path.bytes, '\0', path.length) ||
      string_view_equals(path, string_view_of("module-info")) ||
      (path.length > META_INF_LENGTH && memcmp(path.bytes, "META-INF/", META_INF_LENGTH) == 0))
    return (StringView){};
  for (size_t i = 0; i < path.length; i++) buffer[i] = (char)(path.bytes[i] == '/' ? '.' : path.bytes[i]);
  return (StringView){buffer, path.length};
}

static int compare_entry_names(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

static Status visit_directory(const ClassPath *class_path, const CodeSource *source,
                              Status (*visit)(void *context, StringView name), void *context) {
  FTS *tree = fts_open((char *[]){source->absolute_path, nullptr}, FTS_LOGICAL | FTS_NOCHDIR, compare_entry_names);
  if (!tree) return SET_IO_ERROR(class_path->error, "%.800s: %m", source->path);
  Status status = ALBEDO_OK;
  size_t root_length = strlen(source->absolute_path);
  for (const FTSENT *entry; !status && (entry = fts_read(tree));) {
    errno = entry->fts_errno;
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
      status = SET_IO_ERROR(class_path->error, "%.800s: %m", entry->fts_path);
    if (entry->fts_info != FTS_F || entry->fts_level == FTS_ROOTLEVEL) continue;
    const char *relative_path = entry->fts_path + root_length;
    char buffer[MAX_NAME_BYTES];
    StringView name = get_class_name_of_file(string_view_of(relative_path + (*relative_path == '/')), buffer);
    if (name.length) status = visit(context, name);
  }
  fts_close(tree);
  return status;
}

Status class_path_visit_classes(const ClassPath *class_path, Status (*visit)(void *context, StringView name),
                                void *context) {
  size_t class_index = 0;
  for (size_t i = 0; i < class_path->sources.count; i++) {
    const CodeSource *source = &class_path->sources.items[i];
    if (!source->jar && !source->image) TRY(visit_directory(class_path, source, visit, context));
    for (; class_index < class_path->jar_classes.count && class_path->jar_classes.items[class_index].source_index == i;
         class_index++)
      TRY(visit(context, class_path_get_name(class_path, &class_path->jar_classes.items[class_index])));
  }
  return ALBEDO_OK;
}
