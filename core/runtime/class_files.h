/* Defines classes from class files: those that a loader's class path has, and those that are given as bytes. */
#ifndef ALBEDO_RUNTIME_CLASS_FILES_H
#define ALBEDO_RUNTIME_CLASS_FILES_H

#include "classpath/class_path.h"
#include "runtime/runtime.h"

/* An empty class path for a loader of `runtime`. The caller owns it until it becomes `Loader.class_path`. */
[[nodiscard]] Status runtime_create_class_path(Runtime *runtime, ClassPath **class_path);

/* Gives the boot loader the classes of the JDK in the directory `home`. */
[[nodiscard]] Status runtime_open_jdk(Runtime *runtime, const char *home);

/* ClassLoaderGraph.find_on_class_path. */
[[nodiscard]] Status find_on_class_path(ClassLoaderGraph *loader_graph, Loader *loader, StringView name, Class **klass);

/* Keeps a copy of `bytes` for the linkage check. Runs hooks. */
[[nodiscard]] Status runtime_define_class_file(Runtime *runtime, Loader *loader, StringView bytes, Class **klass);

#endif
