#include "classpath/entries.h"

#include "base/ascii.h"
#include "base/hash_multimap.h"
#include "classpath/listing.h"
#include "classpath/manifest.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

typedef struct PendingPath {
  char *path;
  bool is_from_manifest;
} PendingPath;

typedef struct VisitedFile {
  uint64_t key;
  dev_t device;
  ino_t inode;
} VisitedFile;

static const HashMapType VISITED_MAP = {sizeof(VisitedFile), truncate_hash};

typedef struct ClassPathBuilder {
  ClassPath *class_path;
  VECTOR(PendingPath) pending; /* a stack, since a chain of manifests may be long */
  HashMap visited_files;
} ClassPathBuilder;

/* The state of one pass over the entries of a jar. */
typedef struct JarScan {
  ClassPath *class_path;
  bool is_versioned_pass, has_versions, has_manifest;
  uint64_t manifest_position;
} JarScan;

static Status push_path(ClassPathBuilder *builder, StringView directory, StringView name, bool is_from_manifest) {
  char *path;
  if (!VECTOR_RESERVE(nullptr, builder->pending, builder->pending.count + 1) ||
      asprintf(&path, "%.*s%.*s", (int)directory.length, directory.bytes, (int)name.length, name.bytes) < 0)
    return SET_NO_MEMORY_ERROR(builder->class_path->error);
  builder->pending.items[builder->pending.count++] = (PendingPath){path, is_from_manifest};
  return ALBEDO_OK;
}

/* Makes the paths that were pushed from `first_index` on be popped in the order of their pushes. */
static void reverse_pending_paths(ClassPathBuilder *builder, size_t first_index) {
  for (size_t end = builder->pending.count; first_index + 1 < end; first_index++, end--) {
    PendingPath path = builder->pending.items[first_index];
    builder->pending.items[first_index] = builder->pending.items[end - 1];
    builder->pending.items[end - 1] = path;
  }
}

/* Removes "META-INF/versions/N/" from `*name` and returns N, or returns 0. */
static unsigned remove_version_directory(StringView *name) {
  constexpr char PREFIX[] = "META-INF/versions/";
  size_t length = sizeof PREFIX - 1;
  unsigned release = 0;
  if (name->length < length || memcmp(name->bytes, PREFIX, length) != 0) return 0;
  for (; length < name->length && is_digit(name->bytes[length]) && release <= UINT8_MAX; length++)
    release = release * 10 + (unsigned)(name->bytes[length] - '0');
  if (!release || length == name->length || name->bytes[length++] != '/') return 0;
  *name = (StringView){name->bytes + length, name->length - length};
  return release;
}

static Status index_jar_entry(void *context, StringView file_name, uint64_t position) {
  constexpr char MANIFEST_NAME[] = "META-INF/MANIFEST.MF";
  constexpr unsigned FIRST_VERSIONED_RELEASE = 8;
  JarScan *scan = context;
  if (file_name.length == sizeof MANIFEST_NAME - 1 && !strncasecmp(file_name.bytes, MANIFEST_NAME, file_name.length)) {
    scan->has_manifest = true;
    scan->manifest_position = position;
  }
  unsigned release = remove_version_directory(&file_name);
  if (release && (release < FIRST_VERSIONED_RELEASE || release > scan->class_path->release)) return ALBEDO_OK;
  scan->has_versions |= release != 0;
  char buffer[MAX_NAME_BYTES];
  StringView name = get_class_name_of_file(file_name, buffer);
  if (!name.length || (release != 0) != scan->is_versioned_pass) return ALBEDO_OK;
  return class_path_add_jar_class(scan->class_path, name, release, position);
}

/* The URLs are relative to the jar's real location, as for `java -cp`. */
static Status push_manifest_paths(ClassPathBuilder *builder, Manifest *manifest, const char *jar_path) {
  char real_path[PATH_MAX], path[PATH_MAX];
  if (!manifest->class_path.length) return ALBEDO_OK;
  if (!realpath(jar_path, real_path)) return SET_IO_ERROR(builder->class_path->error, "%m");
  size_t first_index = builder->pending.count, directory_length = (size_t)(strrchr(real_path, '/') + 1 - real_path);
  while (manifest_read_next_path(manifest, path, sizeof path))
    TRY(push_path(builder, (StringView){real_path, *path == '/' ? 0 : directory_length}, string_view_of(path), true));
  reverse_pending_paths(builder, first_index);
  return ALBEDO_OK;
}

static Status index_jar(ClassPathBuilder *builder, const CodeSource *source) {
  constexpr unsigned FIRST_MULTI_RELEASE_JDK = 9;
  ClassPath *class_path = builder->class_path;
  JarScan scan = {.class_path = class_path};
  TRY(jar_visit_entries(source->jar, index_jar_entry, &scan));
  if (!scan.has_manifest) return ALBEDO_OK;
  Buffer text;
  Status status = jar_read_entry(source->jar, scan.manifest_position, &text);
  if (status) error_format(class_path->error, "META-INF/MANIFEST.MF: %s", class_path->error->message);
  Manifest manifest = status ? (Manifest){} : manifest_parse(text);
  if (!status) status = push_manifest_paths(builder, &manifest, source->absolute_path);
  buffer_free(&text);
  if (status || !manifest.is_multi_release || !scan.has_versions || class_path->release < FIRST_MULTI_RELEASE_JDK)
    return status;
  scan.is_versioned_pass = true;
  return jar_visit_entries(source->jar, index_jar_entry, &scan);
}

typedef enum SourceKind : uint8_t { SOURCE_DIRECTORY, SOURCE_JAR, SOURCE_IMAGE } SourceKind;

static Status add_source(ClassPath *class_path, const char *path, SourceKind kind) {
  /* A directory's links are followed at each search, but its path must not depend on the working directory. */
  char *path_copy = strdup(path), *absolute_path = *path == '/' ? strdup(path) : realpath(path, nullptr);
  Jar *jar = nullptr;
  Jimage *image = nullptr;
  Status status = path_copy && absolute_path ? ALBEDO_OK : SET_IO_ERROR(class_path->error, "%m");
  if (!status && kind == SOURCE_JAR) status = jar_open(absolute_path, class_path->memory, class_path->error, &jar);
  if (!status && kind == SOURCE_IMAGE) status = jimage_open(absolute_path, class_path->error, &image);
  TRY(class_path_add_source(class_path, (CodeSource){path_copy, absolute_path, jar, image}));
  return status;
}

static Status mark_visited(ClassPathBuilder *builder, const struct stat *file, bool *was_visited) {
  uint64_t key = make_hash_key(hash_mix(file->st_dev, file->st_ino));
  *was_visited = false;
  HASH_MAP_FOR_EACH_WITH_KEY(VisitedFile, visited, &VISITED_MAP, &builder->visited_files, key) {
    *was_visited |= visited->device == file->st_dev && visited->inode == file->st_ino;
  }
  if (*was_visited) return ALBEDO_OK;
  VisitedFile *added = hash_map_insert(&VISITED_MAP, &builder->visited_files, nullptr, key);
  if (!added) return SET_NO_MEMORY_ERROR(builder->class_path->error);
  *added = (VisitedFile){key, file->st_dev, file->st_ino};
  return ALBEDO_OK;
}

static Status record_missing_path(ClassPath *class_path, const char *path) {
  if (errno != ENOENT && errno != ENOTDIR) return SET_IO_ERROR(class_path->error, "%m");
  char *copy = strdup(path);
  if (copy && VECTOR_APPEND(class_path->memory, class_path->missing_paths, copy)) return ALBEDO_OK;
  free(copy);
  return SET_NO_MEMORY_ERROR(class_path->error);
}

static int has_jar_extension(const struct dirent *entry) {
  const char *extension = strrchr(entry->d_name, '.');
  return extension && (strcmp(extension, ".jar") == 0 || strcmp(extension, ".JAR") == 0);
}

static int compare_file_names(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

static Status expand_wildcard(ClassPathBuilder *builder, const char *pattern) {
  StringView directory = {pattern, strlen(pattern) - 1};
  char directory_path[PATH_MAX + 1];
  snprintf(directory_path, sizeof directory_path, "%.*s.", (int)directory.length, directory.bytes);
  struct dirent **jars;
  int count = scandir(directory_path, &jars, has_jar_extension, compare_file_names);
  if (count < 0) return record_missing_path(builder->class_path, pattern);
  Status status = ALBEDO_OK;
  while (count-- > 0) {
    if (!status) status = push_path(builder, directory, string_view_of(jars[count]->d_name), false);
    free(jars[count]);
  }
  free((void *)jars);
  return status;
}

static Status add_path(ClassPathBuilder *builder, PendingPath pending) {
  ClassPath *class_path = builder->class_path;
  const char *last_slash = strrchr(pending.path, '/'), *file_name = last_slash ? last_slash + 1 : pending.path;
  if (!pending.is_from_manifest && strcmp(file_name, "*") == 0) return expand_wildcard(builder, pending.path);
  struct stat file;
  if (stat(pending.path, &file) != 0)
    return pending.is_from_manifest ? ALBEDO_OK : record_missing_path(class_path, pending.path);
  bool is_directory = S_ISDIR(file.st_mode), was_visited;
  if (pending.is_from_manifest && is_directory && *file_name) return ALBEDO_OK; /* a directory's URL ends in a slash */
  TRY(mark_visited(builder, &file, &was_visited));
  if (was_visited) return ALBEDO_OK;
  TRY(add_source(class_path, pending.path, is_directory ? SOURCE_DIRECTORY : SOURCE_JAR));
  return is_directory ? ALBEDO_OK : index_jar(builder, &class_path->sources.items[class_path->sources.count - 1]);
}

static Status push_entry(ClassPathBuilder *builder, StringView entry) {
  if (entry.length >= PATH_MAX || memchr(entry.bytes, '\0', entry.length))
    return FORMAT_ERROR(builder->class_path->error, ALBEDO_ILLEGAL_ARGUMENT,
                        "an entry of a classpath has under %d bytes, and no NUL", PATH_MAX);
  return push_path(builder, string_view_of(entry.length ? "" : "."), entry, false);
}

Status class_path_add_entries(ClassPath *class_path, const StringView *entries, size_t count) {
  ClassPathBuilder builder = {.class_path = class_path, .visited_files = EMPTY_HASH_MAP};
  Status status = ALBEDO_OK;
  while (!status && count > 0) status = push_entry(&builder, entries[--count]);
  while (builder.pending.count) {
    PendingPath pending = builder.pending.items[--builder.pending.count];
    if (!status && (status = add_path(&builder, pending)))
      error_format(class_path->error, "%.800s: %s", pending.path, class_path->error->message);
    free(pending.path);
  }
  VECTOR_FREE(nullptr, builder.pending);
  hash_map_free(&builder.visited_files, nullptr);
  return status;
}

Status class_path_add_text(ClassPath *class_path, StringView text) {
  constexpr size_t BOM_BYTES = 3;
  if (text.length >= BOM_BYTES && memcmp(text.bytes, "\xef\xbb\xbf", BOM_BYTES) == 0)
    text = (StringView){text.bytes + BOM_BYTES, text.length - BOM_BYTES};
  while (text.length && (text.bytes[text.length - 1] == '\n' || text.bytes[text.length - 1] == '\r')) text.length--;
  VECTOR(StringView) entries = {};
  bool has_memory = true;
  for (size_t start = 0, end = 0; has_memory && end <= text.length; end++) {
    if (end < text.length && text.bytes[end] != ':') continue;
    has_memory = VECTOR_APPEND(nullptr, entries, (StringView){text.bytes + start, end - start});
    start = end + 1;
  }
  Status status = has_memory ? class_path_add_entries(class_path, entries.items, entries.count)
                             : SET_NO_MEMORY_ERROR(class_path->error);
  VECTOR_FREE(nullptr, entries);
  return status;
}

static bool find_file(char path[PATH_MAX], const char *home, const char *relative_path) {
  struct stat file;
  return snprintf(path, PATH_MAX, "%s/%s", home, relative_path) < PATH_MAX && stat(path, &file) == 0;
}

/* The boot class path of JDK 8, and then its extensions. */
static Status add_runtime_jars(ClassPath *class_path, const char *rt_jar_path) {
  static const char *const names[] = {"rt.jar", "jsse.jar", "jce.jar", "charsets.jar", "jfr.jar", "ext/*"};
  int directory_length = (int)(strlen(rt_jar_path) - strlen(names[0]));
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    char path[PATH_MAX + sizeof "charsets.jar"];
    snprintf(path, sizeof path, "%.*s%s", directory_length, rt_jar_path, names[i]);
    StringView entry = string_view_of(path);
    TRY(class_path_add_entries(class_path, &entry, 1));
  }
  return ALBEDO_OK;
}

static Status read_release(ClassPath *class_path, const char *home) {
  StringView name = string_view_of("java.lang.Object");
  FoundClass found = {};
  ClassFile file = {};
  Status status = class_path_find_next(class_path, name, &found);
  if (!status && !found.content.bytes)
    status = SET_IO_ERROR(class_path->error, "the JDK in %.800s has no java.lang.Object", home);
  if (!status && (status = class_file_parse(buffer_get_view(found.content), class_path->error, &file)))
    status = found_class_locate_error(&found, name, status, class_path->error);
  class_path->release = file.version - CLASS_FILE_VERSION(0);
  class_file_free(&file);
  buffer_free(&found.content);
  return status;
}

Status class_path_add_jdk(ClassPath *class_path, const char *home) {
  char path[PATH_MAX];
  if (!(class_path->jdk_home = strdup(home))) return SET_NO_MEMORY_ERROR(class_path->error);
  if (find_file(path, home, "lib/modules")) {
    Status status = add_source(class_path, path, SOURCE_IMAGE);
    if (status) return FORMAT_ERROR(class_path->error, status, "%.800s: %s", path, class_path->error->message);
  } else if (find_file(path, home, "jre/lib/rt.jar") || find_file(path, home, "lib/rt.jar")) {
    TRY(add_runtime_jars(class_path, path));
  } else {
    return FORMAT_ERROR(
        class_path->error, ALBEDO_ILLEGAL_ARGUMENT,
        "option jdk: %.800s is not the home directory of a JDK: it has no lib/modules, jre/lib/rt.jar or "
        "lib/rt.jar",
        home);
  }
  return read_release(class_path, home);
}
