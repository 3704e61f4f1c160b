/* Loaders as roots. Every loader's references are roots of a scavenge; the three scans differ in how they find them.
   With the option `young_unloading`, the mirror of a loader that has only initiated loads is not: every reference to
   such a loader is a slot that holds its mirror, so a scavenge can prove it dead. */
#ifndef ALBEDO_LOADING_ROOTS_H
#define ALBEDO_LOADING_ROOTS_H

#include "loading/loader_graph.h"

/* Registers the groups "dictionary" and "loaders". */
void roots_register(ClassLoaderGraph *loader_graph);

/* Allocates `loader->object`. `parent` may be nullptr. */
[[nodiscard]] Status roots_create_mirror(Universe *universe, Loader *loader, const Loader *parent);

/* Whether the next scavenge will unload some loader unless its mirror is reachable. */
bool roots_has_young_unloadable_loader(const ClassLoaderGraph *loader_graph);

/* Visits what `loader` keeps alive besides its mirror's slots: its classes' statics, and the loaders it delegated to.
 */
void roots_trace_loader(Loader *loader, Tracer *tracer);

[[nodiscard]] Status roots_verify(ClassLoaderGraph *loader_graph);

#endif
