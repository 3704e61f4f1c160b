/* The heap objects and the metaspace that a JDK allocates for loaders and classes. Without a profile, each function
   does nothing. None collects. */
#ifndef ALBEDO_LOADING_JDK_FOOTPRINT_H
#define ALBEDO_LOADING_JDK_FOOTPRINT_H

#include "loading/loader_graph.h"

[[nodiscard]] Status jdk_allocate_loader(Universe *universe, Loader *loader);

/* Call it before `klass` is on its loader's list. The boot loader's classes are part of the JDK's startup. */
[[nodiscard]] Status jdk_allocate_class(ClassLoaderGraph *loader_graph, const Class *klass);

/* The DelegatingClassLoader and the class of one inflation or, if `loader` owns a hidden class, a LambdaForm's class.
   It requires a profile. */
[[nodiscard]] Status jdk_allocate_generated_accessor(ClassLoaderGraph *loader_graph, Loader *loader);

/* The String that a JDK passes to loadClass. */
void jdk_allocate_class_name(Universe *universe, StringView name);

#endif
