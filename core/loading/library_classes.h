/* The few classes of java.lang that enums, records, annotations and proxies need when there is no JDK. Each is defined
   when it is first asked for, so that a new runtime does not pay for them. */
#ifndef ALBEDO_LOADING_LIBRARY_CLASSES_H
#define ALBEDO_LOADING_LIBRARY_CLASSES_H

#include "loading/loader_graph.h"

/* Leaves `*klass` unchanged if `name` is none of them. Runs hooks. */
[[nodiscard]] Status library_class_define(ClassLoaderGraph *loader_graph, StringView name, Class **klass);

#endif
