/* Fills a class path from the entries that a user gives, as the java launcher and URLClassPath do. */
#ifndef ALBEDO_CLASSPATH_ENTRIES_H
#define ALBEDO_CLASSPATH_ENTRIES_H

#include "classpath/class_path.h"

/* Each entry is a directory, a jar, or a directory followed by a slash and an asterisk, which stands for its jars in
   the order of their names. A jar is followed by the entries of its manifest's Class-Path. An empty entry is the
   working directory. A file that occurs again is skipped, and one that does not exist goes to `missing_paths`. */
[[nodiscard]] Status class_path_add_entries(ClassPath *class_path, const StringView *entries, size_t count);

/* Splits `text` at its colons into entries. It may have the BOM and the line end of a file that it was read from. */
[[nodiscard]] Status class_path_add_text(ClassPath *class_path, StringView text);

/* Adds the classes of the JDK or the JRE in the directory `home`, and sets `class_path->release`. */
[[nodiscard]] Status class_path_add_jdk(ClassPath *class_path, const char *home);

#endif
