/* The main section of a jar's META-INF/MANIFEST.MF. */
#ifndef ALBEDO_CLASSPATH_MANIFEST_H
#define ALBEDO_CLASSPATH_MANIFEST_H

#include "classpath/input_file.h"

typedef struct Manifest {
  StringView class_path; /* URLs, separated by spaces */
  bool is_multi_release;
} Manifest;

/* Joins the continuation lines in `text`, which the result borrows. */
Manifest manifest_parse(Buffer text);

/* Removes the next URL from `manifest->class_path` and decodes it into `path`, which has `capacity` bytes. Skips any
   that is too long or is not a local file. Returns false after the last. */
bool manifest_read_next_path(Manifest *manifest, char *path, size_t capacity);

#endif
