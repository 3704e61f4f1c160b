/* An ordered list of directories, jars and JDK images, in which class files are found by binary name. It knows nothing
   of loaders. Jars are indexed when they are added; directories are read on demand. */
#ifndef ALBEDO_CLASSPATH_CLASS_PATH_H
#define ALBEDO_CLASSPATH_CLASS_PATH_H

#include "base/hash_map.h"
#include "classfile/class_file.h"
#include "classpath/jar.h"
#include "classpath/jimage.h"

#include <limits.h>

/* A directory, unless it has a jar or an image. */
typedef struct CodeSource {
  char *path;          /* as the user wrote it */
  char *absolute_path; /* stays right if the working directory changes */
  Jar *jar;
  Jimage *image;
} CodeSource;

/* A class in a jar. */
typedef struct JarClass {
  uint64_t position;
  uint32_t name_offset, source_index;
  uint16_t name_length;
  uint8_t release; /* of its directory under META-INF/versions, or 0 */
} JarClass;

typedef struct ParsedClass ParsedClass;

typedef struct ClassPath {
  Memory *memory;
  Error *error;
  unsigned release; /* of the JDK, which selects among the entries of a multi-release jar */
  char *jdk_home;   /* nullptr unless it is the class path of a JDK */
  VECTOR(CodeSource) sources;
  VECTOR(uint32_t) unindexed_sources; /* the indices of the directories and images */
  VECTOR(JarClass) jar_classes;
  VECTOR(char) names;
  HashMap jar_class_index;
  VECTOR(char *) missing_paths; /* were given, but do not exist */
  VECTOR(Buffer) defined_files; /* class files that were given as bytes, which no search finds */
  /* While this is set, it is offered the file of each class that is defined from the class path, and returns whether it
     takes ownership. */
  bool (*take_parsed_class)(void *context, const ParsedClass *parsed);
  void *take_context;
} ClassPath;

/* A class file that a search has found. A zeroed one starts a search. */
typedef struct FoundClass {
  Buffer content;           /* empty once the search has ended */
  const CodeSource *source; /* nullptr if the class file was given as bytes */
  const char *module;       /* in an image */
  uint32_t next_source_index;
  uint8_t release;
} FoundClass;

struct ParsedClass {
  FoundClass found;
  ClassFile file;
};

static inline void parsed_class_free(ParsedClass *parsed) {
  class_file_free(&parsed->file);
  buffer_free(&parsed->found.content);
}

/* The result borrows `error`, and reports every later failure there. Returns nullptr if allocation fails. */
ClassPath *class_path_create(Memory *memory, Error *error, unsigned release);
void class_path_destroy(ClassPath *class_path);

/* Closes the jars. A later search opens them again. */
void class_path_release_files(ClassPath *class_path);

/* Adds a directory, a jar or an image, which takes ownership of `source` even after a failure. */
[[nodiscard]] Status class_path_add_source(ClassPath *class_path, CodeSource source);

/* Records a class of the last source, a jar, unless it has a copy for a later release. */
[[nodiscard]] Status class_path_add_jar_class(ClassPath *class_path, StringView name, unsigned release,
                                              uint64_t position);

static inline StringView class_path_get_name(const ClassPath *class_path, const JarClass *jar_class) {
  return (StringView){class_path->names.items + jar_class->name_offset, jar_class->name_length};
}

/* Replaces `*found` by the next copy of the class `name`. The caller frees its content, even after a failure, after
   which the search can continue. */
[[nodiscard]] Status class_path_find_next(ClassPath *class_path, StringView name, FoundClass *found);

/* Prefixes the current message with the file and the entry of `found`, and returns `status`. */
[[nodiscard]] Status found_class_locate_error(const FoundClass *found, StringView name, Status status, Error *error);

/* The path of the jar or the directory, or "jrt:/" and the module. The result may be in `buffer`. */
const char *found_class_get_code_source(const FoundClass *found, char buffer[PATH_MAX]);

#endif
