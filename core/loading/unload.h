/* A loader is unloaded with all its classes, by the collection that finds its object dead. */
#ifndef ALBEDO_LOADING_UNLOAD_H
#define ALBEDO_LOADING_UNLOAD_H

#include "loading/loader_graph.h"

/* A root group's `sweep_full`, whose context is the ClassLoaderGraph. */
void unload_dead_loaders(void *context);

/* Unloads the `dead_count` loaders that a scavenge has marked dead and removed from the dirty list. The cost depends
   only on the loaders that were created after the oldest of them. */
void unload_young_loaders(ClassLoaderGraph *loader_graph, size_t dead_count);

void unload_all(ClassLoaderGraph *loader_graph);

#endif
