/* Enumerates the classes of a class path. */
#ifndef ALBEDO_CLASSPATH_LISTING_H
#define ALBEDO_CLASSPATH_LISTING_H

#include "classpath/class_path.h"

/* Converts "a/B.class" to "a.B" in `buffer`. The result is empty for any other file, for module-info.class and for
   the files under META-INF. */
StringView get_class_name_of_file(StringView file_name, char buffer[MAX_NAME_BYTES]);

/* Gives `visit` the binary name of each class file in the directories and jars, in order. A name occurs once for each
   of them that has it. */
[[nodiscard]] Status class_path_visit_classes(const ClassPath *class_path,
                                              Status (*visit)(void *context, StringView name), void *context);

#endif
