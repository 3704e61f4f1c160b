/* Lists and reads the entries of a zip file. A message gives the cause; the caller adds the path and the entry. */
#ifndef ALBEDO_CLASSPATH_JAR_H
#define ALBEDO_CLASSPATH_JAR_H

#include "base/memory.h"
#include "classpath/input_file.h"

typedef struct Jar Jar;

/* `position` identifies the entry to jar_read_entry. */
typedef Status (*JarVisitor)(void *context, StringView name, uint64_t position);

/* Borrows `path` and `error`. Call jar_destroy even after a failure. */
[[nodiscard]] Status jar_open(const char *path, Memory *memory, Error *error, Jar **opened);
void jar_destroy(Jar *jar, Memory *memory);

/* Closes the file. A later read opens it again. */
void jar_release_file(Jar *jar);

/* Skips the entries whose names are too long for a class. */
[[nodiscard]] Status jar_visit_entries(Jar *jar, JarVisitor visit, void *context);

/* Verifies the checksum. The caller frees `*content` even after a failure. */
[[nodiscard]] Status jar_read_entry(Jar *jar, uint64_t position, Buffer *content);

#endif
