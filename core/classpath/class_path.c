#include "classpath/class_path.h"

#include "base/hash_multimap.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct IndexEntry {
  uint64_t key;
  size_t class_index; /* in `jar_classes` */
} IndexEntry;

static const HashMapType INDEX_MAP = {sizeof(IndexEntry), truncate_hash};

ClassPath *class_path_create(Memory *memory, Error *error, unsigned release) {
  ClassPath *class_path = memory_allocate(memory, sizeof *class_path);
  if (class_path) *class_path = (ClassPath){memory, error, release, .jar_class_index = EMPTY_HASH_MAP};
  return class_path;
}

static void destroy_source(ClassPath *class_path, CodeSource *source) {
  jar_destroy(source->jar, class_path->memory);
  jimage_destroy(source->image);
  free(source->path);
  free(source->absolute_path);
}

void class_path_destroy(ClassPath *class_path) {
  if (!class_path) return;
  Memory *memory = class_path->memory;
  for (size_t i = 0; i < class_path->sources.count; i++) destroy_source(class_path, &class_path->sources.items[i]);
  for (size_t i = 0; i < class_path->missing_paths.count; i++) free(class_path->missing_paths.items[i]);
  for (size_t i = 0; i < class_path->defined_files.count; i++)
    memory_free(memory, class_path->defined_files.items[i].bytes);
  VECTOR_FREE(memory, class_path->sources);
  VECTOR_FREE(memory, class_path->unindexed_sources);
  VECTOR_FREE(memory, class_path->jar_classes);
  VECTOR_FREE(memory, class_path->names);
  VECTOR_FREE(memory, class_path->missing_paths);
  VECTOR_FREE(memory, class_path->defined_files);
  hash_map_free(&class_path->jar_class_index, memory);
  free(class_path->jdk_home);
  memory_free(memory, class_path);
}

void class_path_release_files(ClassPath *class_path) {
  for (size_t i = 0; i < class_path->sources.count; i++)
    if (class_path->sources.items[i].jar) jar_release_file(class_path->sources.items[i].jar);
}

Status class_path_add_source(ClassPath *class_path, CodeSource source) {
  size_t index = class_path->sources.count;
  if (VECTOR_RESERVE(class_path->memory, class_path->sources, index + 1) &&
      (source.jar || VECTOR_APPEND(class_path->memory, class_path->unindexed_sources, (uint32_t)index))) {
    class_path->sources.items[class_path->sources.count++] = source;
    return ALBEDO_OK;
  }
  destroy_source(class_path, &source);
  return SET_NO_MEMORY_ERROR(class_path->error);
}

/* The copy of `name` in the first jar from `first_source_index` on that has one, or nullptr. */
static JarClass *find_jar_class(const ClassPath *class_path, StringView name, size_t first_source_index) {
  JarClass *first = nullptr;
  uint64_t key = make_hash_key(string_view_hash(name));
  HASH_MAP_FOR_EACH_WITH_KEY(IndexEntry, entry, &INDEX_MAP, &class_path->jar_class_index, key) {
    JarClass *candidate = &class_path->jar_classes.items[entry->class_index];
    if (candidate->source_index >= first_source_index && (!first || candidate->source_index < first->source_index) &&
        string_view_equals(class_path_get_name(class_path, candidate), name))
      first = candidate;
  }
  return first;
}

/* Whether a class file can have the binary name `name`. No such name leads outside a directory. */
static bool is_class_file_name(StringView name) {
  return name.length <= MAX_NAME_BYTES && is_valid_class_name(name, '.') && !memchr(name.bytes, '\0', name.length);
}

Status class_path_add_jar_class(ClassPath *class_path, StringView name, unsigned release, uint64_t position) {
  Memory *memory = class_path->memory;
  size_t source_index = class_path->sources.count - 1, name_offset = class_path->names.count;
  ASSERT(class_path->sources.items[source_index].jar && is_class_file_name(name));
  JarClass *existing = find_jar_class(class_path, name, source_index);
  if (existing && existing->release <= release) {
    existing->position = position;
    existing->release = (uint8_t)release;
  }
  if (existing) return ALBEDO_OK;
  bool has_capacity = name_offset + name.length < UINT32_MAX &&
                      VECTOR_RESERVE(memory, class_path->names, name_offset + name.length) &&
                      VECTOR_RESERVE(memory, class_path->jar_classes, class_path->jar_classes.count + 1);
  IndexEntry *entry = has_capacity ? hash_map_insert(&INDEX_MAP, &class_path->jar_class_index, memory,
                                                     make_hash_key(string_view_hash(name)))
                                   : nullptr;
  if (!entry) return SET_NO_MEMORY_ERROR(class_path->error);
  memcpy(class_path->names.items + name_offset, name.bytes, name.length);
  class_path->names.count += name.length;
  entry->class_index = class_path->jar_classes.count++;
  class_path->jar_classes.items[entry->class_index] =
      (JarClass){position, (uint32_t)name_offset, (uint32_t)source_index, (uint16_t)name.length, (uint8_t)release};
  return ALBEDO_OK;
}

typedef struct FileName {
  char text[MAX_NAME_BYTES + sizeof ".class"];
} FileName;

static const char *format_file_name(StringView name, FileName *file_name) {
  ASSERT(name.length <= MAX_NAME_BYTES);
  for (size_t i = 0; i < name.length; i++) file_name->text[i] = (char)(name.bytes[i] == '.' ? '/' : name.bytes[i]);
  memcpy(file_name->text + name.length, ".class", sizeof ".class");
  return file_name->text;
}

static Status read_unindexed_class(ClassPath *class_path, StringView name, FoundClass *found) {
  FileName file_name;
  if (found->source->image) {
    const char *dot = memrchr(name.bytes, '.', name.length);
    if (dot)
      TRY(jimage_find_module(found->source->image, (StringView){name.bytes, (size_t)(dot - name.bytes)},
                             &found->module));
    if (!found->module) return ALBEDO_OK;
    return jimage_read_file(found->source->image, found->module, format_file_name(name, &file_name), &found->content);
  }
  char path[PATH_MAX + sizeof file_name];
  snprintf(path, sizeof path, "%s/%s", found->source->absolute_path, format_file_name(name, &file_name));
  return read_file_if_present(path, class_path->error, &found->content);
}

static void select_source(const ClassPath *class_path, uint32_t index, FoundClass *found) {
  *found = (FoundClass){.source = &class_path->sources.items[index], .next_source_index = index + 1};
}

static Status read_next_copy(ClassPath *class_path, StringView name, FoundClass *found) {
  const JarClass *jar_class = find_jar_class(class_path, name, found->next_source_index);
  for (size_t i = 0; i < class_path->unindexed_sources.count; i++) {
    uint32_t index = class_path->unindexed_sources.items[i];
    if (index < found->next_source_index || (jar_class && index > jar_class->source_index)) continue;
    select_source(class_path, index, found);
    TRY(read_unindexed_class(class_path, name, found));
    if (found->content.bytes) return ALBEDO_OK;
  }
  if (!jar_class) return ALBEDO_OK;
  select_source(class_path, jar_class->source_index, found);
  found->release = jar_class->release;
  return jar_read_entry(found->source->jar, jar_class->position, &found->content);
}

Status class_path_find_next(ClassPath *class_path, StringView name, FoundClass *found) {
  buffer_free(&found->content);
  if (!class_path->sources.count || !is_class_file_name(name)) return ALBEDO_OK;
  Status status = read_next_copy(class_path, name, found);
  return status ? found_class_locate_error(found, name, status, class_path->error) : ALBEDO_OK;
}

Status found_class_locate_error(const FoundClass *found, StringView name, Status status, Error *error) {
  if (!found->source) return status;
  char directory[sizeof "META-INF/versions/255/"] = "";
  if (found->release) snprintf(directory, sizeof directory, "META-INF/versions/%u/", found->release);
  return FORMAT_ERROR(error, status, "%s%.400s in %.800s: %s", directory, format_file_name(name, &(FileName){}),
                      found->source->path, error->message);
}

const char *found_class_get_code_source(const FoundClass *found, char buffer[PATH_MAX]) {
  if (!found->module) return found->source ? found->source->path : nullptr;
  snprintf(buffer, PATH_MAX, "jrt:/%s", found->module);
  return buffer;
}
